//! Embeds the Lua that ships with dtui: as bytecode, so that starting parses none of it, and as source.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{fs, io};

use mlua::{Function, Lua, LuaOptions, StdLib};

const FOLDERS: [&str; 4] = ["keymaps", "lua", "runtime/dtui", "themes"];

pub fn embed(output: &Path) -> Result<(), Box<dyn Error>> {
    let mut files = BTreeMap::new();
    for folder in FOLDERS {
        println!("cargo::rerun-if-changed={folder}");
        read_lua(folder, &mut files)?;
    }
    // Without `io` and `os`, the defaults cannot come to depend on the machine that builds them.
    let lua =
        Lua::new_with(StdLib::STRING | StdLib::TABLE | StdLib::MATH | StdLib::UTF8, LuaOptions::default())?;
    let outline = outline(&lua, files.clone()).unwrap_or_else(|error| panic!("{error}"));
    fs::write(output.join("outline.rs"), outline)?;

    let (mut index, mut bytecode, mut sources) = (String::new(), Vec::new(), String::new());
    for (path, source) in &files {
        let (code, text) = (bytecode.len(), sources.len());
        bytecode.extend(compile(&lua, path, source).unwrap_or_else(|error| panic!("{error}")).dump(false));
        sources.push_str(source);
        let (code, text) = (code..bytecode.len(), text..sources.len());
        writeln!(index, "File {{ path: {path:?}, bytecode: {code:?}, source: {text:?} }},")?;
    }

    fs::write(output.join("index.rs"), format!("&[{index}]"))?;
    fs::write(output.join("bytecode"), bytecode)?;
    fs::write(output.join("sources"), sources)?;
    Ok(())
}

fn read_lua(folder: &str, files: &mut BTreeMap<String, String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = format!("{folder}/{}", entry?.file_name().to_string_lossy());
        if Path::new(&path).is_dir() && !path.ends_with("/templates") {
            read_lua(&path, files)?;
        } else if path.ends_with(".lua") {
            files.insert(path.clone(), fs::read_to_string(path)?);
        }
    }
    Ok(())
}

fn compile(lua: &Lua, path: &str, source: &str) -> mlua::Result<Function> {
    lua.load(source).set_name(format!("@dtui:{path}")).into_function()
}

fn outline(lua: &Lua, files: BTreeMap<String, String>) -> mlua::Result<String> {
    let program = compile(lua, "build/outline.lua", include_str!("outline.lua"))?;
    program.call(lua.create_function(move |lua, module: String| {
        let name = module.replace('.', "/");
        let paths =
            [format!("lua/{name}.lua"), format!("lua/{name}/init.lua"), format!("runtime/{name}.lua")];
        let found = paths.iter().find_map(|path| files.get_key_value(path));
        let (path, source) = found.ok_or_else(|| mlua::Error::runtime(format!("no module {module}")))?;
        Ok((format!("dtui:{path}"), compile(lua, path, source)?))
    })?)
}
