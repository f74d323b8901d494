//! Throwaway copies of what shells and prompts write under the home folder, mounted over the originals in a sandbox.
//!
//! The paths stay the same, so any config works unchanged, and nothing real becomes writable. The home folder itself
//! is never covered: a file that is moved there would be lost with the copy.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::base::lease::Lease;
use crate::base::paths::Paths;
use crate::base::{files, system};
use crate::tr;

/// The shells that write in their folder of the config, and the name of that folder.
const SHELLS: [(&str, &str); 2] = [("fish", "fish"), ("nu", "nushell")];
/// How the names start of what they write there. The rest is config, and an edit to it must fail and not vanish.
const STATE_IN_CONFIG: [&str; 2] = ["fish_variables", "history."];
/// Programs that a prompt runs after each command, and that keep a database in the data folder.
const HOOKS: [&str; 3] = ["atuin", "mcfly", "zoxide"];
const HOME_FILES: [&str; 3] = [".bash_history", ".oh-my-posh.nu", ".zoxide.nu"];
/// Each entry of a folder is copied only if it is within these limits. A larger one stays, read-only.
const MOST_FILES: u64 = 100;
const LARGEST_CACHE: u64 = 1 << 20;
const LARGEST_STATE: u64 = 128 << 20;
/// Each entry may need a mount, and bubblewrap takes only so many arguments.
const MOST_ENTRIES: usize = 500;
/// bubblewrap's `/dev` is a file system of the sandbox's own, under every policy.
const MEMORY: &str = "/dev/shm";
const ZSH_FOLDER: &str = "/dev/shm/dtui-zsh";
const ZSH_FILES: [(&str, &str); 2] = [
    (".zshenv", include_str!("../../runtime/zsh/env.zsh")),
    (".zshrc", include_str!("../../runtime/zsh/rc.zsh")),
];

/// One pane's copies. Dropping it deletes them.
pub struct Scratch {
    lease: Option<Lease>,
    root: PathBuf,
    workspace: PathBuf,
    /// bubblewrap's options so far.
    options: Vec<String>,
}

impl Scratch {
    /// Adds the copies to the sandbox that `argv` starts. `None` if that is not bubblewrap, since no other can mount.
    /// `command` is what runs inside, and `more` are further paths to copy.
    pub fn mount(
        argv: &mut Vec<String>,
        command: &[String],
        more: &[PathBuf],
        paths: &Paths,
        workspace: &Path,
    ) -> anyhow::Result<Option<Self>> {
        // Before the policy's own mounts, so that those win where they overlap.
        let policy = argv.iter().position(|word| matches!(word.as_str(), "--tmpfs" | "--bind" | "--"));
        let Some(at) = policy.filter(|_| Path::new(&argv[0]).ends_with("bwrap")) else { return Ok(None) };
        let parent = paths.state.join("panes");
        let folders = fs::read_dir(&parent).into_iter().flatten().flatten();
        for abandoned in folders.filter_map(|entry| Lease::take(entry.path())) {
            abandoned.remove();
        }
        let failed = || tr!("cannot write %s", parent.display());
        let lease = Lease::create(&parent).with_context(failed)?;
        let (root, workspace) = (dunce::canonicalize(&lease.path)?, dunce::canonicalize(workspace)?);
        let mut scratch = Self { lease: Some(lease), root, workspace, options: Vec::new() };
        scratch.cover_all(command, more, paths).and_then(|()| scratch.redirect_zsh()).with_context(failed)?;
        // A policy with no `/tmp` to write in would fail here-documents, and prompts that start from a temporary file.
        if argv[at] != "--tmpfs" {
            scratch.set("TMPDIR", MEMORY);
            scratch.set("TMPPREFIX", &format!("{MEMORY}/zsh"));
        }
        argv.splice(at..at, scratch.options.drain(..));
        Ok(Some(scratch))
    }

    fn cover_all(&mut self, command: &[String], more: &[PathBuf], paths: &Paths) -> io::Result<()> {
        let xdg = |variable: &str, usual: &str| {
            let set = std::env::var_os(variable).map(PathBuf::from);
            set.filter(|folder| folder.is_absolute()).unwrap_or_else(|| paths.home.join(usual))
        };
        let config = xdg("XDG_CONFIG_HOME", ".config");
        let data = xdg("XDG_DATA_HOME", ".local/share");
        let cache = xdg("XDG_CACHE_HOME", ".cache");
        // A mount needs a folder to go on. If one cannot be made, the shell would fail outside the sandbox too.
        drop(files::create_private_folder(&cache));
        self.cover(&cache, LARGEST_CACHE, |_| true)?;
        // fish makes a pipe there, or without one in `/tmp`.
        match std::env::var_os("XDG_RUNTIME_DIR") {
            Some(runtime) => self.cover(runtime.as_ref(), 0, |_| false)?,
            None => self.set("XDG_RUNTIME_DIR", MEMORY),
        }
        for (program, name) in SHELLS {
            let (config, data) = (config.join(name), data.join(name));
            if command.iter().any(|word| Path::new(word).ends_with(program)) {
                drop((files::create_private_folder(&config), files::create_private_folder(&data)));
            }
            self.cover(&config, LARGEST_STATE, |name| {
                STATE_IN_CONFIG.iter().any(|start| name.starts_with(start))
            })?;
            self.cover(&data, LARGEST_STATE, |_| true)?;
        }
        let others =
            HOOKS.map(|name| data.join(name)).into_iter().chain(HOME_FILES.map(|name| paths.home.join(name)));
        for path in others.chain(more.iter().map(|path| paths.expand(path))) {
            self.cover(&path, LARGEST_STATE, |_| true)?;
        }
        Ok(())
    }

    /// Covers a file, or a folder with those of its entries that `is_written` picks by name.
    fn cover(&mut self, path: &Path, largest: u64, is_written: impl Fn(&str) -> bool) -> io::Result<()> {
        let Ok(path) = dunce::canonicalize(path) else { return Ok(()) };
        // An agent could swap what is in the workspace for a link while this runs.
        if path.starts_with(&self.workspace) || path.to_str().is_none() {
            return Ok(());
        }
        let stand_in = self.root.join(self.options.len().to_string());
        let Ok(entries) = fs::read_dir(&path) else {
            if self.is_small(&path, largest) && copy(&path, &stand_in).is_ok() {
                self.add("--bind", &stand_in, &path);
            }
            return Ok(());
        };
        let entries: Vec<_> = entries.flatten().take(MOST_ENTRIES + 1).collect();
        if entries.len() > MOST_ENTRIES {
            return Ok(());
        }
        files::create_private_folder(&stand_in)?;
        self.add("--bind", &stand_in, &path);
        for entry in entries {
            let (original, name) = (entry.path(), entry.file_name());
            // A mount would follow a link, and the link's copy leads to the same place.
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            let is_wanted =
                is_link || (is_written(&name.to_string_lossy()) && self.is_small(&original, largest));
            let is_copied = is_wanted && copy(&original, &stand_in.join(name)).is_ok();
            // bubblewrap would fail on what cannot be reached, such as a mount that has lost its server.
            if !is_copied && original.exists() {
                self.add("--ro-bind-try", &original, &original);
            }
        }
        Ok(())
    }

    fn is_small(&self, path: &Path, largest: u64) -> bool {
        let (mut waiting, mut bytes, mut count) = (vec![path.to_owned()], 0, 0);
        while let Some(path) = waiting.pop() {
            let Ok(found) = path.symlink_metadata() else { return false };
            bytes += found.len();
            count += 1;
            if bytes > largest || count > MOST_FILES || path == self.workspace || path == self.root {
                return false;
            }
            if found.is_dir() {
                let entries = fs::read_dir(&path).into_iter().flatten().flatten();
                waiting.extend(entries.take(MOST_FILES as usize).map(|entry| entry.path()));
            }
        }
        true
    }

    /// zsh locks its history with a file beside it, usually in the home folder, so that has to move.
    fn redirect_zsh(&mut self) -> io::Result<()> {
        let folder = self.root.join("zsh");
        for (name, text) in ZSH_FILES {
            files::write_private(&folder.join(name), text.as_bytes())?;
        }
        self.add("--bind", &folder, ZSH_FOLDER.as_ref());
        if let Ok(own) = std::env::var("ZDOTDIR") {
            self.set("DTUI_ZDOTDIR", &own);
        }
        self.set("ZDOTDIR", ZSH_FOLDER);
        Ok(())
    }

    fn set(&mut self, variable: &str, value: &str) {
        self.options.extend(["--setenv", variable, value].map(String::from));
    }

    fn add(&mut self, option: &str, source: &Path, target: &Path) {
        if let (Some(source), Some(target)) = (source.to_str(), target.to_str()) {
            self.options.extend([option, source, target].map(String::from));
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Some(lease) = self.lease.take() {
            lease.remove();
        }
    }
}

/// Keeps links as links, and the times by which shells tell whether a cache is fresh.
fn copy(original: &Path, target: &Path) -> io::Result<()> {
    let found = original.symlink_metadata()?;
    if found.is_symlink() {
        return system::link(&fs::read_link(original)?, target);
    }
    if found.is_dir() {
        files::create_private_folder(target)?;
        for entry in fs::read_dir(original)? {
            let entry = entry?;
            copy(&entry.path(), &target.join(entry.file_name()))?;
        }
        return Ok(());
    }
    let mut source = files::open_regular(original)?;
    let mut file = File::create_new(target)?;
    io::copy(&mut source, &mut file)?;
    file.set_permissions(found.permissions())?;
    file.set_modified(found.modified()?)
}
