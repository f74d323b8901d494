//! `dtui plugin`: installs plugins, pins them in the lockfile, and asks for what they need.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, bail, ensure};

use super::config::{create, rejection, write_types};
use super::dry_run::{SAMPLE, plugin_alone, plugin_name, read_log};
use super::render;
use crate::base::files;
use crate::render::sanitize;
use crate::script::plugins::{Declared, Lock, Pin, check_name, describe};
use crate::script::{self, Options, unknown};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Install a plugin from a Git repository, or use one in a folder
    Add {
        #[arg(value_name = "GIT-URL|PATH")]
        source: String,
        /// Its name, if that is not the repository's or the folder's less "dtui-"
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Show each plugin, its pin and its grants
    List,
    /// Fetch the plugins that are missing here, at their pinned commits
    Install(Consent),
    /// Move a plugin, or all, to the newest commit
    Update {
        name: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Remove a plugin and what was downloaded for it
    Remove { name: String },
    /// Start a plugin, with a test, in a new folder
    New { folder: PathBuf },
}

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Consent {
    /// Grant what it needs without asking
    #[arg(short, long)]
    yes: bool,
}

pub fn run(command: Command, options: &Options) -> anyhow::Result<()> {
    match command {
        Command::Add { source, name, consent } => add(options, &source, name, consent),
        Command::List => list(options),
        Command::Install(consent) => refresh(options, None, false, consent),
        Command::Update { name, consent } => refresh(options, name, true, consent),
        Command::Remove { name } => remove(options, &name),
        Command::New { folder } => scaffold(options, &options.cwd.join(folder)),
    }
}

fn print(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", sanitize(text))
}

/// A plugin of the lockfile or of `init.lua`.
struct Known {
    pin: Pin,
    declared: Declared,
    /// Why it is not running.
    trouble: Option<String>,
}

fn known(options: &Options) -> anyhow::Result<BTreeMap<String, Known>> {
    let lock = Lock::read(&options.paths)?;
    // A broken init.lua must not stand in the way of mending or removing a plugin.
    let loaded =
        script::load(options.clone()).map_err(|problems| super::warn(&rejection(problems).to_string())).ok();
    let mut declared = loaded.as_ref().map(script::Loaded::declared_plugins).unwrap_or_default();
    for name in lock.plugins.iter().filter(|(_, pin)| !pin.declared || loaded.is_none()).map(|(name, _)| name)
    {
        declared.entry(name.clone()).or_insert(Some(Declared::default()));
    }
    let describe = |(name, declared): (String, Option<Declared>)| {
        let fault =
            loaded.iter().flat_map(|loaded| &loaded.faults).find(|fault| fault.plugin() == Some(&name));
        let trouble =
            declared.is_none().then(|| "switched off in init.lua".into()).or(fault.map(ToString::to_string));
        let declared = declared.unwrap_or_default();
        (name.clone(), Known { pin: Pin::combine(&declared, lock.plugins.get(&name)), declared, trouble })
    };
    Ok(declared.into_iter().filter(|(name, _)| check_name(name).is_ok()).map(describe).collect())
}

fn source(pin: &Pin) -> String {
    let commit = pin.commit.as_ref().map(|commit| format!(" at {}", commit.get(..10).unwrap_or(commit)));
    let place = pin.git.clone().or(pin.path.as_ref().map(|path| path.display().to_string()));
    place.unwrap_or_default() + &commit.unwrap_or_default()
}

fn list(options: &Options) -> anyhow::Result<()> {
    let plugins = known(options)?;
    if plugins.is_empty() {
        print("No plugins. `dtui plugin add GIT-URL|PATH` adds one.")?;
    }
    for (name, Known { pin, trouble, .. }) in plugins {
        let grants = if pin.allow.is_empty() { "none".into() } else { pin.allow.join(", ") };
        print(&format!("{name}  {}\n  grants: {grants}", source(&pin)))?;
        trouble.map(|trouble| print(&format!("  {trouble}"))).transpose()?;
    }
    Ok(())
}

fn add(options: &Options, source: &str, given: Option<String>, consent: Consent) -> anyhow::Result<()> {
    let (pin, whole) = match dunce::canonicalize(options.cwd.join(source)) {
        Ok(folder) => (Pin { path: Some(folder.clone()), ..Pin::default() }, folder.display().to_string()),
        Err(_) if source.contains(':') => {
            (Pin { git: Some(source.to_owned()), ..Pin::default() }, source.to_owned())
        }
        Err(error) => bail!("{source} is neither a Git URL nor a folder: {error}"),
    };
    let name = plugin_name(given, &whole)?;
    if let Some(taken) = known(options)?.get(&name) {
        bail!("{name} is already a plugin, from {}; update it, or remove it first", self::source(&taken.pin));
    }
    install(options, &name, pin, &Declared::default(), consent)
}

fn refresh(options: &Options, only: Option<String>, newest: bool, consent: Consent) -> anyhow::Result<()> {
    let mut plugins = known(options)?;
    if let Some(name) = only {
        ensure!(plugins.contains_key(&name), unknown("plugin", &name, plugins.keys().map(String::as_str)));
        plugins.retain(|known, _| *known == name);
    }
    let mut failed = Vec::new();
    for (name, Known { mut pin, declared, .. }) in plugins {
        pin.commit.take_if(|_| newest);
        let sourced = pin.git.is_some() || pin.path.is_some();
        if let Some(Err(error)) = sourced.then(|| install(options, &name, pin, &declared, consent)) {
            super::warn(&format!("{name}: {error:#}"));
            failed.push(name);
        }
    }
    ensure!(failed.is_empty(), "left as it was: {}", failed.join(", "));
    Ok(())
}

/// Fetches the plugin if need be, checks it, asks for the grants that it lacks, and only then pins it.
fn install(
    options: &Options,
    name: &str,
    mut pin: Pin,
    declared: &Declared,
    consent: Consent,
) -> anyhow::Result<()> {
    let (paths, store) = (&options.paths, options.paths.data.join("plugins"));
    let mut download = None;
    let folder =
        match (pin.folder(paths, name).filter(|folder| folder.exists() || pin.git.is_none()), &pin.git) {
            (Some(folder), _) => folder,
            (None, url) => {
                files::create_private_folder(&store)?;
                let scratch = download.insert(tempfile::tempdir_in(&store)?).path().join("checkout");
                pin.commit =
                    Some(fetch(url.as_deref().unwrap_or_default(), pin.commit.as_deref(), &scratch)?);
                scratch
            }
        };

    let needs = script::plugin_needs(options, name, &folder).map_err(rejection)?;
    let loaded = script::dry_run(plugin_alone(options, name, &folder, &needs), read_log(SAMPLE)?);
    let mut faults = loaded.map_err(rejection)?.faults;
    faults.retain(|fault| fault.plugin().is_some());
    ensure!(faults.is_empty(), rejection(faults));
    let lacking: Vec<_> = needs.iter().filter(|grant| !pin.allow.contains(grant)).collect();
    if !lacking.is_empty() {
        ensure!(
            declared.allow.is_none(),
            "it also needs {lacking:?}; add that to plugins.{name}.allow in init.lua"
        );
        ask(name, &pin, &lacking, consent)?;
    }
    pin.allow = needs;

    let target = pin.folder(paths, name).context("the lockfile's commit is not a commit")?;
    let mut lock = Lock::read(paths)?;
    let before = lock.plugins.insert(name.to_owned(), pin.clone());
    let write_lock = || match before.as_ref() == Some(&pin) {
        true => Ok(()),
        false => lock.write(paths).context("cannot write the lockfile"),
    };
    if download.is_some() && !target.exists() {
        files::with_folders(&store.join(name), || {
            fs::rename(&folder, &target)?;
            write_lock().inspect_err(|_| drop(fs::remove_dir_all(&target)))
        })?;
    } else {
        write_lock()?;
    }
    let replaced = before.as_ref().filter(|old| old.git.is_some()).and_then(|old| old.folder(paths, name));
    replaced
        .filter(|old| *old != target && old.starts_with(&store) && old.exists())
        .map(fs::remove_dir_all)
        .transpose()?;
    let verb = before.map_or("Added", |old| if old == pin { "Up to date:" } else { "Updated" });
    Ok(print(&format!("{verb} {name}, from {}", source(&pin)))?)
}

fn ask(name: &str, pin: &Pin, grants: &[&String], consent: Consent) -> anyhow::Result<()> {
    print(&format!("{name}, from {}, asks to:", source(pin)))?;
    for grant in grants {
        print(&format!("  {grant:10}  {}", describe(grant).unwrap_or_default()))?;
    }
    if consent.yes {
        return Ok(());
    }
    ensure!(io::stdin().is_terminal(), "there is no terminal to ask in; --yes grants this");
    write!(io::stdout(), "Allow this? [y/N] ").and_then(|()| io::stdout().flush())?;
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    ensure!(
        matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"),
        "not allowed, so nothing was changed"
    );
    Ok(())
}

/// Puts the files of `commit`, or of the newest, in `folder`, and gives the commit.
fn fetch(url: &str, commit: Option<&str>, folder: &Path) -> anyhow::Result<String> {
    let git = |arguments: &[&str]| {
        let mut command = std::process::Command::new("git");
        // As plain files, a repository's links cannot lead out of it.
        command.args(["-c", "core.symlinks=false", "-c", "protocol.ext.allow=never"]).args(arguments);
        command
            .current_dir(folder)
            .env_remove("GIT_DIR")
            .env_remove("GIT_WORK_TREE")
            .env_remove("GIT_INDEX_FILE");
        let output = command.stdin(Stdio::null()).output().context("cannot run git")?;
        ensure!(output.status.success(), "git: {}", sanitize(files::decode(&output.stderr).trim()));
        Ok(files::decode(&output.stdout).trim().to_owned())
    };
    fs::create_dir(folder)?;
    git(&["clone", "--quiet", "--no-checkout", "--", url, "."])?;
    let wanted = format!("{}^{{commit}}", commit.unwrap_or("HEAD"));
    let found = git(&["rev-parse", "--verify", "--end-of-options", &wanted]);
    let commit = found.with_context(|| format!("{url} has no commit {}", commit.unwrap_or("yet")))?;
    git(&["checkout", "--quiet", "--detach", &commit])?;
    fs::remove_dir_all(folder.join(".git"))?;
    Ok(commit)
}

fn remove(options: &Options, name: &str) -> anyhow::Result<()> {
    let (plugins, mut lock) = (known(options)?, Lock::read(&options.paths)?);
    let written =
        plugins.get(name).is_some_and(|known| known.declared.git.is_some() || known.declared.path.is_some());
    ensure!(
        !written,
        "{name} comes from `plugins` in your init.lua, which dtui never rewrites; delete it there first"
    );
    if lock.plugins.remove(name).is_none() {
        bail!(unknown("plugin", name, lock.plugins.keys().map(String::as_str)));
    }
    lock.write(&options.paths).context("cannot write the lockfile")?;
    let downloads = options.paths.data.join("plugins").join(name);
    if check_name(name).is_ok() && downloads.exists() {
        fs::remove_dir_all(downloads)?;
    }
    Ok(print(&format!("Removed {name}."))?)
}

fn scaffold(options: &Options, folder: &Path) -> anyhow::Result<()> {
    let whole = std::path::absolute(folder)?;
    let name = plugin_name(None, &whole.components().collect::<PathBuf>().to_string_lossy())?;
    files::with_folders(folder, || {
        let entries = || fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()));
        ensure!(entries()?.next().is_none(), "{} is not empty", folder.display());
        let written = write_plugin(options, folder, &name);
        if written.is_err() {
            // It was empty, so all that is in it was written just now.
            for path in entries()?.flatten().map(|entry| entry.path()) {
                drop(if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) });
            }
        }
        written
    })?;
    let shown = folder.strip_prefix(&options.cwd).unwrap_or(folder).display();
    Ok(print(&format!(
        "Started the plugin {name}.\n  Try it:   dtui plugin add {shown}\n  Test it:  {shown}/test/run"
    ))?)
}

fn write_plugin(options: &Options, folder: &Path, name: &str) -> anyhow::Result<()> {
    let fill = |template: &str| template.replace("NAME", name);
    create(&folder.join("init.lua"), &fill(include_str!("../../runtime/dtui/templates/plugin.lua")))?;
    create(&folder.join("test/run"), &fill(include_str!("../../runtime/dtui/templates/plugin-test.sh")))?;
    crate::base::system::make_executable(&folder.join("test/run"))?;
    create(&folder.join("test/session.jsonl"), SAMPLE)?;
    create(&folder.join(".gitignore"), "/.types\n")?;
    write_types(folder)?;

    let arguments = render::Arguments {
        panel: Some(name.to_owned()),
        plugin: Some(folder.to_owned()),
        allow: vec!["events".into(), "composer".into()],
        size: ratatui::layout::Rect::new(0, 0, 40, 6),
        ..Default::default()
    };
    let drawn = render::draw(arguments, options.clone())
        .with_context(|| format!("a plugin cannot be called {name}"))?;
    create(&folder.join("test/expected.txt"), &drawn).map(drop)
}
