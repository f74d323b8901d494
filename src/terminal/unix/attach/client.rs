//! The client's side of the socket.

use std::io::{IoSlice, IsTerminal, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

use super::registry::Registry;
use super::{Activity, Answer, Hello, Request, Running, VERSION, guard};
use crate::base::paths::Paths;
use crate::terminal::Environment;
use crate::terminal::system::Tty;
use crate::terminal::system::foreground::Foreground;
use crate::terminal::system::link::Link;

const ANSWER_WAIT: Duration = Duration::from_secs(5);
const END_WAIT: Duration = Duration::from_secs(20);

/// The engines that are running. The sockets of those that were killed are removed on the way.
pub fn list(paths: &Paths) -> anyhow::Result<Vec<Running>> {
    let registry = Registry::open(paths)?;
    let mut all = Vec::new();
    for name in registry.names()? {
        if let Some(engine) = registry.connect(&name)? {
            let activity = Activity { state: "not answering".into(), ..Activity::default() };
            all.push(ask(&engine, Request::Describe, &[]).unwrap_or(Running {
                name,
                attached: false,
                activity,
            }));
        }
    }
    Ok(all)
}

/// Hands this terminal to an engine until it detaches or ends. Returns the exit status.
pub fn attach(paths: &Paths, name: Option<&str>, takeover: bool) -> anyhow::Result<u8> {
    ensure!(std::io::stdout().is_terminal(), "attach needs a terminal; over ssh, use `ssh -t`");
    let name = name.map_or_else(|| only_candidate(paths, takeover), |name| Ok(name.to_owned()))?;
    let device = Tty::open()?;
    let foreground = Foreground::new(&device)?;
    let engine = connect(paths, &name)?;
    let request = Request::Attach { takeover, environment: Environment::current() };
    ask(&engine, request, &[device.as_fd(), rustix::stdio::stderr()])?;
    Ok(foreground.serve(Link::new(engine))?)
}

/// Ends an engine as quitting does, and waits for it.
pub fn kill(paths: &Paths, name: &str) -> anyhow::Result<()> {
    let mut engine = connect(paths, name)?;
    ask(&engine, Request::Kill, &[])?;
    // macOS refuses this once the engine has gone.
    let _ = engine.set_read_timeout(Some(END_WAIT));
    engine.read_to_end(&mut Vec::new()).map(drop).with_context(|| format!("{name} has not ended yet"))
}

/// With no name: the one engine that is detached, or else the one that is running.
fn only_candidate(paths: &Paths, takeover: bool) -> anyhow::Result<String> {
    let mut all = list(paths)?;
    if !takeover && all.iter().any(|engine| !engine.attached) {
        all.retain(|engine| !engine.attached);
    }
    let mut names: Vec<_> = all.into_iter().map(|engine| engine.name).collect();
    ensure!(names.len() < 2, "several sessions are running; name one of {}", names.join(", "));
    names.pop().context("no session is running; `dtui --continue` resumes the last one in this folder")
}

fn connect(paths: &Paths, name: &str) -> anyhow::Result<UnixStream> {
    let registry = Registry::open(paths)?;
    let known = registry.names()?.into_iter().find(|known| *known == name.to_lowercase());
    let engine = known.map(|name| registry.connect(&name)).transpose()?.flatten();
    engine.with_context(|| format!("no session named {name:?} is running; `dtui list` shows those that are"))
}

fn ask(mut engine: &UnixStream, request: Request, descriptors: &[BorrowedFd]) -> anyhow::Result<Running> {
    ensure!(guard::is_same_user(engine), "this session belongs to another user");
    engine.set_read_timeout(Some(ANSWER_WAIT))?;
    let hello = serde_json::to_vec(&Hello { version: VERSION.to_owned(), request })?;
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() {
        control.push(SendAncillaryMessage::ScmRights(descriptors));
    }
    sendmsg(engine, &[IoSlice::new(&hello)], &mut control, SendFlags::empty())?;
    // A byte at a time, since what follows the answer belongs to the link.
    let (mut line, mut byte) = (Vec::new(), [0]);
    while byte != *b"\n" {
        engine.read_exact(&mut byte).context("the session does not answer")?;
        line.extend(byte);
    }
    match serde_json::from_slice(&line).context("the session's answer makes no sense to this dtui")? {
        Answer::Accepted(running) => Ok(running),
        Answer::Refused(reason) => bail!("{}", crate::render::sanitize(&reason)),
    }
}
