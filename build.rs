//! Embeds the Lua that ships with dtui: as bytecode, so that starting parses none of it, and as source.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const FOLDERS: [&str; 4] = ["keymaps", "lua", "runtime/dtui", "themes"];

fn main() -> Result<(), Box<dyn Error>> {
    let mut paths = Vec::new();
    for folder in FOLDERS {
        println!("cargo::rerun-if-changed={folder}");
        find_lua(folder, &mut paths)?;
    }
    paths.sort();

    let lua = mlua::Lua::new();
    let (mut index, mut bytecode, mut sources) = (String::new(), Vec::new(), String::new());
    for path in paths {
        let source = fs::read_to_string(&path)?;
        let chunk = lua.load(&source).set_name(format!("@dtui:{path}"));
        let compiled = chunk.into_function().map_err(|error| error.to_string())?.dump(false);
        let (code, text) = (bytecode.len(), sources.len());
        bytecode.extend(compiled);
        sources.push_str(&source);
        let (code, text) = (code..bytecode.len(), text..sources.len());
        writeln!(index, "File {{ path: {path:?}, bytecode: {code:?}, source: {text:?} }},")?;
    }

    let output = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(output.join("index.rs"), format!("&[{index}]"))?;
    fs::write(output.join("bytecode"), bytecode)?;
    fs::write(output.join("sources"), sources)?;
    Ok(())
}

fn find_lua(folder: &str, found: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = format!("{folder}/{}", entry?.file_name().to_string_lossy());
        if Path::new(&path).is_dir() {
            find_lua(&path, found)?;
        } else if path.ends_with(".lua") && !path.contains("/templates/") {
            found.push(path);
        }
    }
    Ok(())
}
