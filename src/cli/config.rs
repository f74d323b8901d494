//! `dtui config`: check, start, explain and take over parts of the preference document.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, anyhow, bail};

use super::dry_run::{SAMPLE, read_log};
use crate::base::files;
use crate::base::paths::Paths;
use crate::harness::exposure;
use crate::render::{reveal, sanitize};
use crate::script::{self, Options, Problem, embedded, spell, unknown};
use crate::terminal::Key;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Load the config, draw every view from a sample session, and list all that is wrong
    Check,
    /// Write a starter init.lua, and the types that give an editor completion
    Init,
    /// Let the files of your config run that changed while an agent could write them
    Trust,
    /// Show the values under a key, and the file that set each
    Explain {
        /// Such as theme, keys.global or panels.jobs.place; with none, everything
        key: Option<String>,
    },
    /// Copy a stock module into your config folder, where it takes the stock one's place
    Eject {
        /// Such as panels.jobs, themes.ember or keymaps.vim; with none, list them
        module: Option<String>,
    },
}

pub fn run(command: Command, options: Options) -> anyhow::Result<()> {
    let out = &mut io::stdout().lock();
    match command {
        Command::Check => check(options, out),
        Command::Init => init(&options.paths.config, out),
        Command::Trust => trust(&options.paths, out),
        Command::Explain { key } => explain(options, &key.unwrap_or_default(), out),
        Command::Eject { module: Some(module) } => eject(&options.paths.config, &module, out),
        Command::Eject { module: None } => Ok(modules().try_for_each(|(name, _)| writeln!(out, "{name}"))?),
    }
}

/// All of them as one error, a line each.
pub fn rejection(problems: Vec<Problem>) -> anyhow::Error {
    let count = if problems.len() == 1 { "1 problem".into() } else { format!("{} problems", problems.len()) };
    anyhow!(
        "the config has {count}:{}",
        problems.iter().map(|problem| format!("\n  {problem}")).collect::<String>()
    )
}

fn check(options: Options, out: &mut impl Write) -> anyhow::Result<()> {
    let folder = options.paths.config.clone();
    let loaded = script::dry_run(options, read_log(SAMPLE)?).map_err(rejection)?;
    if !loaded.faults.is_empty() {
        return Err(rejection(loaded.faults));
    }
    loaded.notes.iter().for_each(|note| super::warn(note));
    for (context, bound) in loaded.document.keymap.bindings() {
        if bound.chosen && bound.keys.iter().any(Key::needs_modern_keyboard) {
            let key = spell(&bound.keys);
            writeln!(
                out,
                "Note: {key} ({context}) works only in terminals with the kitty keyboard protocol."
            )?;
        }
    }
    match folder.join("init.lua").exists() {
        true => writeln!(out, "The config in {} is valid.", folder.display())?,
        false => writeln!(
            out,
            "The config is valid. {} has no init.lua; `dtui config init` writes one.",
            folder.display()
        )?,
    }
    Ok(())
}

fn trust(paths: &Paths, out: &mut impl Write) -> anyhow::Result<()> {
    let changes = exposure::changes(paths);
    if changes.is_empty() {
        return Ok(writeln!(out, "No change to your config is waiting to be trusted.")?);
    }
    exposure::trust(paths, changes.clone())?;
    writeln!(out, "Trusted these files as they are now:")?;
    for path in changes.keys() {
        writeln!(out, "  {}", reveal(&path.to_string_lossy()))?;
    }
    Ok(())
}

fn init(folder: &Path, out: &mut impl Write) -> anyhow::Result<()> {
    write_types(folder)?;
    let path = folder.join("init.lua");
    let created = create(&path, include_str!("../../runtime/dtui/templates/config.lua"))?;
    match created {
        true => writeln!(out, "Wrote {}, with types for lua-language-server.", path.display())?,
        false => writeln!(out, "Kept {}, and brought the types beside it up to date.", path.display())?,
    }
    Ok(())
}

/// Writes a new file, and says whether it did: one that exists is left as it is.
pub fn create(path: &Path, text: &str) -> anyhow::Result<bool> {
    match files::create(path, text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && path.symlink_metadata().is_ok() => {
            Ok(false)
        }
        created => created.map(|()| true).with_context(|| format!("cannot write {}", path.display())),
    }
}

/// Lets lua-language-server complete and check the Lua in `folder`.
pub fn write_types(folder: &Path) -> anyhow::Result<()> {
    let types = folder.join(".types/dtui");
    for file in embedded::FILES {
        if let Some(name) = file.path.strip_prefix("runtime/dtui/").filter(|name| !name.contains('/')) {
            let written = files::replace(&types.join(name), file.source().as_bytes());
            written.with_context(|| format!("cannot write to {}", types.display()))?;
        }
    }
    create(&folder.join(".luarc.json"), include_str!("../../runtime/dtui/templates/luarc.json"))?;
    Ok(())
}

fn explain(options: Options, key: &str, out: &mut impl Write) -> anyhow::Result<()> {
    let loaded = script::load(options).map_err(rejection)?;
    loaded.notes.iter().for_each(|note| super::warn(note));
    // `keys.global["Ctrl+P"]` and `keys.global.ctrl-p` are one key.
    let steps = key.split(['.', '[', ']', '"', '\'']).filter(|step| !step.is_empty());
    let respelled = |step: &str| match step.split(' ').map(str::parse).collect::<Result<Vec<Key>, _>>() {
        Ok(keys) if key.starts_with("keys") => spell(&keys),
        _ => step.to_owned(),
    };
    let wanted: String = steps.map(|step| respelled(step) + ".").collect();
    let settings = loaded.settings();
    let dotted: Vec<_> = settings.iter().map(|setting| setting.path.join(".") + ".").collect();
    let found = settings.iter().zip(&dotted).filter(|(_, path)| path.starts_with(&wanted));
    let lines: Vec<_> =
        found.map(|(setting, _)| (format!("{} = {}", setting.key, setting.value), &setting.source)).collect();
    if lines.is_empty() {
        let prefixes = dotted.iter().flat_map(|path| path.match_indices('.').map(|(end, _)| &path[..end]));
        bail!("{}", unknown("value is set for", key, prefixes));
    }
    let width =
        lines.iter().map(|(line, _)| line.chars().count()).filter(|width| *width <= 72).max().unwrap_or(0);
    for (line, source) in lines {
        writeln!(out, "{}", sanitize(&format!("{line:width$}  -- {source}")))?;
    }
    Ok(())
}

/// The stock modules, by the names that `require` takes.
fn modules() -> impl Iterator<Item = (String, &'static embedded::File)> {
    embedded::FILES
        .iter()
        .filter(|file| !file.path.starts_with("runtime/"))
        .map(|file| (module_name(file.path), file))
}

fn module_name(path: &str) -> String {
    path.trim_start_matches("lua/").trim_end_matches(".lua").trim_end_matches("/init").replace('/', ".")
}

fn eject(folder: &Path, module: &str, out: &mut impl Write) -> anyhow::Result<()> {
    let all: Vec<_> = modules().collect();
    let Some((_, file)) = all.iter().find(|(name, _)| *name == module_name(module)) else {
        let names = all.iter().map(|(name, _)| name.as_str());
        let ending: Vec<_> = names.clone().filter(|name| name.ends_with(&format!(".{module}"))).collect();
        let mistake = unknown("module", module, if ending.is_empty() { names.collect() } else { ending });
        bail!("{mistake} (`dtui config eject` lists them)");
    };
    let path = folder.join(file.path);
    if !create(&path, file.source())? {
        bail!("{} is already there; move it away for a fresh copy", path.display());
    }
    Ok(writeln!(out, "Wrote {}. It now takes the place of the stock one.", path.display())?)
}
