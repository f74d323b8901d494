//! Installing the pinned dsh from its makers' wheel, with whichever installer the machine has.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use tokio::process::Command;

use super::runtime::{PINNED, executable_in, install_folder};
use crate::base::files;
use crate::base::paths::Paths;
use crate::harness::child::{Child, Line, Lines};
use crate::tr;

const PACKAGE: &str = "deepseek-harness-runtime-bin";
const INSTALLERS: [(&str, &[&str]); 4] = [
    ("uv", &["pip", "install"]),
    ("python3", &["-m", "pip", "install", "--disable-pip-version-check", "--no-input"]),
    // Python's installer for Windows puts only this on PATH.
    ("py", &["-m", "pip", "install", "--disable-pip-version-check", "--no-input"]),
    ("pip", &["install", "--disable-pip-version-check", "--no-input"]),
];
/// An installer is silent while it downloads, so the time is reported instead.
const TICK: Duration = Duration::from_secs(2);

/// The runtime appears whole or not at all, so an interrupted install can simply be repeated.
pub async fn install(paths: &Paths, progress: impl Fn(String)) -> anyhow::Result<()> {
    let folder = install_folder(paths);
    let staging = folder.with_file_name("partial");
    files::create_private_folder(&staging).with_context(|| tr!("cannot create %s", staging.display()))?;
    let lock = File::create(folder.with_file_name("install.lock"))?;
    while let Err(TryLockError::WouldBlock) = lock.try_lock() {
        progress(tr!("Waiting for another dtui to finish installing"));
        tokio::time::sleep(TICK).await;
    }
    if executable_in(&folder).is_some() {
        return Ok(());
    }
    for left_over in fs::read_dir(&staging)?.flatten() {
        // A leftover that cannot be removed only wastes space, since each attempt has a folder of its own.
        drop(fs::remove_dir_all(left_over.path()));
    }
    let mut failures = Vec::new();
    for (name, arguments) in INSTALLERS {
        let Ok(program) = which::which(name) else { continue };
        progress(tr!("Installing dsh %s with %s", PINNED, name));
        let attempt = tempfile::tempdir_in(&staging)?;
        let target = attempt.path().join("dsh");
        let mut command = Command::new(program);
        // Installers read settings, and Python imports modules, from the folder that they start in.
        command.current_dir(attempt.path()).args(arguments).args(["--no-deps", "--only-binary", ":all:"]);
        command.arg("--target").arg(&target).arg(format!("{PACKAGE}=={PINNED}"));
        match run(command, &target, &progress).await {
            Ok(()) => {
                // What is there has no executable.
                drop(fs::remove_dir_all(&folder));
                return fs::rename(target, &folder)
                    .with_context(|| tr!("cannot create %s", folder.display()));
            }
            Err(error) => failures.push(format!("{name}: {error:#}")),
        }
    }
    if failures.is_empty() {
        bail!(tr!("Installing dsh needs uv or pip. Install either one, then run `dtui setup`."));
    }
    bail!(tr!("Cannot install dsh %s. Run `dtui setup` to try again.\n%s", PINNED, failures.join("\n")))
}

async fn run(command: Command, target: &Path, progress: &impl Fn(String)) -> anyhow::Result<()> {
    let (mut child, output) = Child::spawn_merged(command)?;
    let mut lines = Lines::new(output, 4096);
    let started = Instant::now();
    let mut said = Vec::new();
    loop {
        match tokio::time::timeout(TICK, lines.next()).await {
            Ok(None) => break,
            Ok(Some(Line::Text(line))) if !line.trim().is_empty() => {
                said.push(line.trim().to_owned());
                progress(line.trim().to_owned());
            }
            Ok(Some(_)) => {}
            Err(_) => progress(tr!("Installing dsh %s: %s s", PINNED, started.elapsed().as_secs())),
        }
    }
    let status = child.process.wait().await?;
    if !status.success() {
        bail!("{status}\n{}", said[said.len().saturating_sub(6)..].join("\n"));
    }
    executable_in(target).map(drop).context(tr!("the package has no runtime for this machine"))
}
