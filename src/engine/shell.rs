//! `!` lines: a command that the user typed, run as them and outside any sandbox.
//!
//! This is no named command, so that nothing but a front end's own keyboard can reach it.

use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStdout, Command};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

use super::event::Message;
use super::session::{Ending, post};
use super::state::Engine;
use crate::base::{Sink, system};
use crate::checkpoint::{self, Time};
use crate::harness::child::{Child, Secrets, env_files};
use crate::harness::{Mask, SessionId};
use crate::tr;

const MOST_SHELLS: usize = 8;
/// Output is passed on at most this often.
const PERIOD: Duration = Duration::from_millis(50);
/// How long an interrupted command has to clean up, as Git does with its lock.
const GRACE: Duration = Duration::from_millis(500);
/// The variable by which the processes of an interrupted command are found, even those that have left its tree.
const MARK: &str = "DTUI_COMMAND";

/// What the thread of a command reports.
pub enum Progress {
    Printed(String),
    /// With the time at which it began.
    Ended(Ending, Time),
}

impl Engine {
    /// Runs `line`, which starts with `!`, or with `!!` to keep it from the agent. The user must have typed that.
    pub fn run_shell(&mut self, session: SessionId, line: &str) -> anyhow::Result<()> {
        let line = line.strip_prefix('!').unwrap_or(line);
        let private = line.strip_prefix('!');
        let line = private.unwrap_or(line).trim().to_owned();
        ensure!(!line.is_empty(), tr!("Type a command after the !"));
        let (keys, mailbox) = (self.keys_to_mask(session), self.mailbox.clone());
        let conversation = self.conversation_mut(session)?;
        ensure!(
            conversation.session.running_shells() < MOST_SHELLS,
            tr!("%s commands are already running in this tab", MOST_SHELLS)
        );
        let (id, title) = (uuid::Uuid::new_v4().to_string(), keys.scrub(line.clone()));
        let (folder, mark, start) = (conversation.cwd().to_owned(), id.clone(), checkpoint::now());
        let report = mailbox.adapt({
            let id = id.clone();
            move |progress| Message::Shell(session, id.clone(), progress)
        });
        let (alive, interrupted) = oneshot::channel();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let work = move || {
            env_files::watch(&folder);
            let ended = runtime.block_on(run(&line, &folder, &mark, Output::new(keys, &report), interrupted));
            report.send(Progress::Ended(
                ended.unwrap_or_else(|error| Ending::Failed(format!("{error:#}"))),
                start,
            ));
        };
        std::thread::Builder::new().name("shell".into()).spawn(work)?;
        conversation.checkpoints.user_command(start, None);
        conversation.session.shell_started(id, title, private.is_some(), alive);
        Ok(())
    }

    pub(super) fn take_shell(&mut self, session: SessionId, id: &str, progress: Progress) {
        match progress {
            Progress::Printed(text) => {
                if let Ok(conversation) = self.conversation_mut(session) {
                    conversation.session.shell_printed(id, text);
                }
            }
            Progress::Ended(ending, start) => {
                let keys = self.keys_to_mask(session);
                let Ok(conversation) = self.conversation_mut(session) else { return };
                conversation.checkpoints.user_command(start, Some(checkpoint::now()));
                conversation.session.shell_ended(id, ending, |text| keys.scrub(text));
                self.refresh_git(session);
            }
        }
    }

    /// The keys that are masked in a conversation.
    pub(super) fn keys_to_mask(&self, session: SessionId) -> Secrets {
        let launch = self.conversation(session).ok().and_then(|conversation| self.launch_for(conversation));
        Secrets::keys_of(&launch.map(|launch| launch.spec).unwrap_or_default())
    }
}

async fn run(
    line: &str,
    folder: &Path,
    mark: &str,
    mut output: Output<'_>,
    mut interrupted: oneshot::Receiver<()>,
) -> anyhow::Result<Ending> {
    let argv = system::user_shell(line);
    let mut command = Command::new(system::program(&argv[0], folder));
    command.args(&argv[1..]).current_dir(folder).env(MARK, mark);
    let (mut child, mut pipe) = Child::spawn_merged(command)
        .with_context(|| tr!("Cannot run %s in %s", argv[0], folder.display()))?;
    let status = tokio::select! {
        status = child.process.wait() => Some(status?),
        _ = &mut interrupted => None,
        error = async {
            output.read(&mut pipe).await?;
            // It may close its output and go on.
            std::future::pending::<io::Result<()>>().await
        } => return error.map(|()| Ending::Interrupted).map_err(Into::into),
    };
    match status {
        // What it left in the background would hold the pipe open.
        Some(_) => child.kill(),
        None => child.terminate(),
    }
    // The pipe closes when all its writers have gone. A daemon may keep it, so this does not wait for ever.
    drop(tokio::time::timeout(GRACE, output.read(&mut pipe)).await);
    child.kill();
    output.finish();
    let Some(status) = status else {
        system::kill_marked(MARK, mark);
        child.process.wait().await?;
        return Ok(Ending::Interrupted);
    };
    let signal = system::ending_signal(status).map(|(signal, _)| 128 + signal);
    Ok(Ending::Exited(status.code().or(signal).unwrap_or(-1)))
}

/// Decodes and masks what a command prints, and passes it on in batches.
struct Output<'a> {
    keys: Secrets,
    report: &'a Sink<Progress>,
    decoder: encoding_rs::Decoder,
    mask: Mask,
    unreported: String,
    due: Instant,
}

impl<'a> Output<'a> {
    fn new(keys: Secrets, report: &'a Sink<Progress>) -> Self {
        let (decoder, due) = (encoding_rs::UTF_8.new_decoder(), Instant::now());
        Self { keys, report, decoder, mask: Mask::default(), unreported: String::new(), due }
    }

    /// Reads to the end. Cancelling it loses nothing.
    async fn read(&mut self, pipe: &mut ChildStdout) -> io::Result<()> {
        let mut chunk = vec![0; 64 << 10];
        loop {
            tokio::select! {
                count = pipe.read(&mut chunk) => match count? {
                    0 => break,
                    count => self.take(&chunk[..count], false),
                },
                () = sleep_until(self.due), if !self.unreported.is_empty() => self.pass_on(),
            }
            // A flood would otherwise keep the runtime from its timers and from an interrupt.
            tokio::task::yield_now().await;
        }
        self.pass_on();
        Ok(())
    }

    fn take(&mut self, bytes: &[u8], is_last: bool) {
        let mut text =
            String::with_capacity(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let _all_of_it = self.decoder.decode_to_string(bytes, &mut text, is_last);
        // The command may have just written the secret that it prints.
        env_files::refresh();
        self.unreported += &self.mask.feed(&self.keys, text);
        post::keep_end(&mut self.unreported);
    }

    fn pass_on(&mut self) {
        if !self.unreported.is_empty() {
            self.report.send(Progress::Printed(std::mem::take(&mut self.unreported)));
            self.due = Instant::now() + PERIOD;
        }
    }

    fn finish(mut self) {
        self.take(&[], true);
        self.unreported += &self.mask.finish(&self.keys);
        self.pass_on();
    }
}
