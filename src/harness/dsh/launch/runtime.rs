//! Which dsh to run, and whether this dtui can speak to it.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use crate::base::paths::Paths;
use crate::base::system;
use crate::harness::Launch;
use crate::harness::child::{Child, Line, Lines};
use crate::tr;

/// The version that dtui installs and is tested against.
pub const PINNED: &str = "0.2.1rc2";
/// The gateway is dsh's internal API, so only builds of one release are accepted.
const RELEASE: &str = "0.2.1";
const VERSION_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct Runtime {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// The setting that names it. dtui never falls back from a dsh that the user chose.
    pub chosen_by: Option<&'static str>,
}

impl Runtime {
    /// The programs to try, best first.
    pub fn candidates(launch: &Launch) -> Vec<Self> {
        let chosen = |program: &str, arguments: &[String], setting| {
            let program = if program.contains(std::path::is_separator) {
                launch.resolve(program.as_ref())
            } else {
                system::program(program, &launch.cwd)
            };
            vec![Self { program, arguments: arguments.to_vec(), chosen_by: Some(setting) }]
        };
        if let Some(program) = launch.variable("DTUI_DSH") {
            return chosen(&program, &[], "DTUI_DSH");
        }
        if let [program, arguments @ ..] = &launch.spec.command[..] {
            return chosen(program, arguments, "the agent's `command`");
        }
        let found = match executable_in(&install_folder(&launch.paths)) {
            Some(installed) => vec![installed],
            None => {
                // pipx and uv link to dtui from outside its environment, and macOS reports the link.
                let dtui = std::env::current_exe().and_then(dunce::canonicalize);
                let beside = dtui
                    .map(|dtui| dtui.with_file_name("dsh").with_extension(std::env::consts::EXE_EXTENSION));
                beside.into_iter().filter(|dsh| dsh.is_file()).chain(which::which("dsh")).collect()
            }
        };
        found.into_iter().map(|program| Self { program, arguments: Vec::new(), chosen_by: None }).collect()
    }

    pub fn unsupported(&self, version: &str) -> String {
        tr!("%s is dsh %s, and this dtui needs dsh %s.", self.program.display(), version, PINNED)
    }
}

pub(super) async fn version(mut command: Command) -> Option<String> {
    command.arg("--version").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = Child::spawn(&mut command).ok()?;
    let mut lines = Lines::new(child.process.stdout.take()?, 200);
    let Line::Text(line) = tokio::time::timeout(VERSION_TIMEOUT, lines.next()).await.ok()?? else {
        return None;
    };
    let is_version =
        |word: &&str| word.starts_with(|first: char| first.is_ascii_digit()) && word.contains('.');
    line.split_whitespace().find(is_version).map(str::to_owned)
}

pub fn is_supported(version: &str) -> bool {
    version.strip_prefix(RELEASE).is_some_and(|rest| !rest.starts_with(|next: char| next.is_ascii_digit()))
}

pub(super) fn install_folder(paths: &Paths) -> PathBuf {
    paths.data.join("runtime").join(format!("dsh-{PINNED}"))
}

/// The executable in an unpacked wheel. Its name ends in the platform, and its helpers' names extend it.
pub(super) fn executable_in(folder: &Path) -> Option<PathBuf> {
    let files = std::fs::read_dir(folder.join("deepseek_harness_runtime").join("runtime")).ok()?.flatten();
    let named = files.filter(|file| file.file_name().to_string_lossy().starts_with("deepseek-harness-"));
    named.map(|file| file.path()).min_by_key(|path| path.as_os_str().len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_builds_of_the_pinned_release_are_supported() {
        assert!([PINNED, "0.2.1-rc.2", "0.2.1"].into_iter().all(is_supported));
        assert!(!["0.1.5-rc.1", "0.2.10", "0.3.0", ""].into_iter().any(is_supported));
    }

    #[test]
    fn the_executable_is_told_from_its_helpers_in_the_wheel_for_windows() {
        let wheel = tempfile::tempdir().unwrap();
        let named =
            |end| wheel.path().join(format!("deepseek_harness_runtime/runtime/deepseek-harness-{end}"));
        for end in ["sdk-runtime-win-x64-rg.exe", "sdk-runtime-win-x64.exe"] {
            crate::base::files::write_private(&named(end), b"").unwrap();
        }
        assert_eq!(executable_in(wheel.path()), Some(named("sdk-runtime-win-x64.exe")));
    }

    #[test]
    fn the_wheel_depends_on_the_pinned_version() {
        assert!(include_str!("../../../../pyproject.toml").contains(&format!("-bin=={PINNED}\"")));
    }
}
