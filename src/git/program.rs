//! Starting Git, and ending it if it hangs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use anyhow::{Context, bail};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::runtime::Runtime;

use super::Repository;
use crate::base::project::{Project, canonical};
use crate::base::system::Family;
use crate::tr;

const MOST_OUTPUT: u64 = 256 << 20;

pub struct Git<'a> {
    pub repository: &'a Repository,
    program: PathBuf,
    runtime: Runtime,
}

impl<'a> Git<'a> {
    pub fn new(repository: &'a Repository) -> anyhow::Result<Self> {
        let program = super::program(&repository.top, &repository.home)
            .with_context(|| tr!("Git is not installed."))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { repository, program, runtime })
    }

    /// Git at the top of the working tree, without the inherited variables that would turn it to another repository.
    pub fn command(&self, keeps_user_config: bool) -> Command {
        let mut command = Command::new(&self.program);
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy().to_ascii_uppercase();
            if text.starts_with("GIT_") && !(keeps_user_config && text.starts_with("GIT_CONFIG_")) {
                command.env_remove(name);
            }
        }
        command
            .current_dir(&self.repository.top)
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_NO_LAZY_FETCH", "1");
        command
    }

    /// Asks the repository itself, so `args` must read neither the index nor an object. Git finds it as usual, and so
    /// refuses one that another user owns. These commands exit with 1 when there is no such name or setting.
    pub fn ask(&self, args: &[&str]) -> anyhow::Result<Vec<u8>> {
        let mut command = self.command(true);
        command.envs(self.repository.top.parent().map(|above| ("GIT_CEILING_DIRECTORIES", above)));
        self.wait(self.output(command.args(args), &[], &[0, 1]))
    }

    /// What `command` prints for `input`, if it exits with one of `codes`.
    pub async fn output(
        &self,
        command: &mut Command,
        input: &[u8],
        codes: &[i32],
    ) -> anyhow::Result<Vec<u8>> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let Output { status, stdout, stderr } =
            communicate(command, input).await.with_context(|| tr!("Git could not be run"))?;
        if !status.code().is_some_and(|code| codes.contains(&code)) {
            bail!("git: {}", String::from_utf8_lossy(&stderr).trim());
        }
        Ok(stdout)
    }

    /// Waits for `work`, or drops it after the time limit, which kills its programs.
    pub fn wait<T>(&self, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
        let limit = self.repository.timeout;
        let finished = self.runtime.block_on(async { tokio::time::timeout(limit, work).await });
        finished.ok().with_context(|| tr!("Git did not answer within %s seconds.", limit.as_secs()))?
    }
}

/// The first Git in `search` that is not in the project, where a virtual environment often puts a folder of PATH.
pub fn find_outside(project: &Project, search: &OsStr) -> Option<PathBuf> {
    let is_inside = |path: &Path| project.folders.iter().any(|own| path.starts_with(own));
    let is_outside = |path: &Path| path.is_absolute() && !is_inside(path) && !is_inside(&canonical(path));
    let folders = std::env::split_paths(search).filter(|folder| is_outside(folder));
    which::which_in_global("git", std::env::join_paths(folders).ok())
        .ok()?
        .find(|program| is_outside(program))
}

async fn communicate(command: &mut Command, input: &[u8]) -> std::io::Result<Output> {
    let (mut child, _family) = Family::spawn(command)?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let feed = async move {
        if let Some(mut stdin) = stdin {
            // If Git exits without reading it all, its status says why.
            drop(stdin.write_all(input).await);
        }
        Ok(())
    };
    let ((), stdout, stderr, status) =
        tokio::try_join!(feed, collect(stdout), collect(stderr), child.wait())?;
    Ok(Output { status, stdout, stderr })
}

async fn collect(pipe: Option<impl AsyncRead + Unpin>) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(MOST_OUTPUT + 1).read_to_end(&mut bytes).await?;
    }
    if bytes.len() as u64 > MOST_OUTPUT {
        return Err(std::io::ErrorKind::FileTooLarge.into());
    }
    Ok(bytes)
}
