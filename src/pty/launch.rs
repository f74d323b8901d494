//! What a pane's program is given, and what it is not: environment, sandbox and private state.

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};

use crate::base::{files, system};
use crate::tr;

pub const STATE_FOLDER: &str = ".dsh-terminal";

/// Variables that describe the terminal around dtui, and would mislead a program inside it.
const OUTER_NAMES: [&str; 8] =
    ["COLUMNS", "LINES", "STY", "TERMCAP", "WINDOWID", "VTE_VERSION", "TMUX", "TMUX_PANE"];
const OUTER_PREFIXES: [&str; 10] = [
    "TERM_",
    "LC_TERMINAL",
    "ALACRITTY_",
    "GHOSTTY_",
    "ITERM_",
    "KITTY_",
    "KONSOLE_",
    "WEZTERM_",
    "WT_",
    "ZELLIJ",
];
const MODEL_KEY: &str = "DEEPSEEK_API_KEY";

/// dtui's own environment, less its model key. Keys from `.env` or the credentials store are never in it.
pub fn environment() -> Vec<(OsString, OsString)> {
    let is_kept = |name: &str| {
        !name.eq_ignore_ascii_case(MODEL_KEY)
            && !OUTER_NAMES.contains(&name)
            && !OUTER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    };
    let ours = [
        ("TERM", "xterm-256color"),
        ("COLORTERM", "truecolor"),
        ("TERM_PROGRAM", "dtui"),
        ("TERM_PROGRAM_VERSION", env!("CARGO_PKG_VERSION")),
    ];
    let inherited = std::env::vars_os().filter(|(name, _)| is_kept(&name.to_string_lossy()));
    inherited.chain(ours.map(|(name, value)| (name.into(), value.into()))).collect()
}

/// bubblewrap shares its program's process group and dies of the Ctrl-C meant for it, taking the pane along.
/// So the sandbox is started with those signals ignored, and [`inside_sandbox`] gives them back.
pub fn outside_sandbox(argv: Vec<String>) -> Vec<String> {
    through_shell("trap '' INT QUIT", argv)
}

pub fn inside_sandbox(argv: Vec<String>) -> Vec<String> {
    through_shell(r#"set -- env --default-signal=INT,QUIT "$@""#, argv)
}

/// A shell cannot reset a signal that it inherits ignored, so both steps depend on an `env` that can.
fn through_shell(step: &str, argv: Vec<String>) -> Vec<String> {
    if cfg!(windows) {
        return argv;
    }
    let script = format!(r#"env --default-signal=INT true 2>/dev/null && {step}; exec "$@""#);
    ["/bin/sh".into(), "-c".into(), script, "sh".into()].into_iter().chain(argv).collect()
}

/// The private folder `.dsh-terminal/NAME` of `workspace`, created if need be.
///
/// An agent runs the hooks and servers that its settings name, so a folder that someone else filled is refused.
pub fn state_folder(workspace: &Path, name: &str) -> anyhow::Result<PathBuf> {
    let is_plain = |letter: char| letter.is_alphanumeric() || matches!(letter, '-' | '_');
    ensure!(!name.is_empty() && name.chars().all(is_plain), "{name:?} cannot name a state folder");
    let root = workspace.join(STATE_FOLDER);
    let folder = root.join(name);
    ensure!(
        !is_tracked(workspace),
        "{STATE_FOLDER} is tracked by Git, so it came with the repository; remove it"
    );
    for path in [&root, &folder] {
        let shown = path.strip_prefix(workspace)?.display();
        match fs::symlink_metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => bail!("cannot read {shown}: {error}"),
            Ok(found) if found.is_symlink() => bail!("{shown} is a symbolic link; remove it"),
            Ok(found) => ensure!(
                found.is_dir() && system::is_private(&found),
                "{shown} is not a folder private to you, so dtui did not make it; remove it"
            ),
        }
    }
    files::create_private_folder(&folder)
        .and_then(|()| files::write_private(&root.join(".gitignore"), b"*\n"))
        .with_context(|| tr!("cannot create %s", folder.display()))?;
    Ok(folder)
}

fn is_tracked(workspace: &Path) -> bool {
    let mut git = Command::new("git");
    // A monitor is a command from the repository's own config, which would run outside the sandbox.
    git.args(["-c", "core.fsmonitor=false", "ls-files", "--", &format!(":(icase){STATE_FOLDER}")]);
    git.current_dir(workspace).stdin(Stdio::null()).output().is_ok_and(|listed| !listed.stdout.is_empty())
}
