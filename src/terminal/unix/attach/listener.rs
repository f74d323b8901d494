//! The engine's side of the socket. A thread serves clients, so that a slow one never holds up a frame.

use std::io::IoSliceMut;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use parking_lot::Mutex;
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

use super::registry::Registry;
use super::{Answer, Hello, Request, Running, VERSION, guard};
use crate::base::Sink;
use crate::base::paths::Paths;
use crate::terminal::system::link::{self, Link};
use crate::terminal::system::{TerminalHandle, Tty};

const HELLO_WAIT: Duration = Duration::from_secs(1);
const LARGEST_HELLO: usize = 16 << 10;

pub struct AttachRequest {
    pub handle: TerminalHandle,
    pub standard_error: OwnedFd,
}

pub struct Listener {
    registry: Registry,
    pub running: Arc<Mutex<Running>>,
}

impl Listener {
    pub fn start(
        paths: &Paths,
        workspace: &Path,
        attached: bool,
        requests: Sink<AttachRequest>,
    ) -> anyhow::Result<Self> {
        let registry = Registry::open(paths)?;
        let (name, socket) = registry.bind(workspace).context("cannot create the socket for attaching")?;
        let listener = Self {
            registry,
            running: Arc::new(Mutex::new(Running { name, attached, ..Running::default() })),
        };
        let running = listener.running.clone();
        std::thread::Builder::new().name("attach".into()).spawn(move || {
            for client in socket.incoming() {
                match client {
                    Ok(client) => {
                        if let Err(reason) = serve(&client, &running, &requests) {
                            link::send(&client, &Answer::Refused(reason.to_string()));
                        }
                    }
                    // Out of descriptors, most likely, which may pass.
                    Err(_) => std::thread::sleep(HELLO_WAIT),
                }
            }
        })?;
        Ok(listener)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.registry.remove(&self.running.lock().name);
    }
}

fn serve(
    client: &UnixStream,
    running: &Mutex<Running>,
    requests: &Sink<AttachRequest>,
) -> anyhow::Result<()> {
    ensure!(guard::is_same_user(client), "this session belongs to another user");
    // Before reading, so that the client has no time to pass its process id on.
    let is_outsider = guard::is_outsider(client);
    let (hello, descriptors) = read_hello(client)?;
    let mut running = running.lock();
    let (name, accepted) = (running.name.clone(), Answer::Accepted(running.clone()));
    match hello.request {
        Request::Describe => link::send(client, &accepted),
        _ if !is_outsider => {
            bail!(
                "a program started by an agent or in a pane cannot control {name}; use a terminal of your own"
            )
        }
        Request::Kill => {
            // The client knows that the engine has ended when this closes.
            std::mem::forget(client.try_clone()?);
            link::send(client, &accepted);
            crate::base::system::ask_self_to_stop();
        }
        Request::Attach { takeover, environment } => {
            ensure!(
                hello.version == VERSION,
                "{name} runs dtui {VERSION} and this is dtui {}; attach with that version, or run `dtui kill {name}` \
                 and resume the session",
                hello.version
            );
            ensure!(
                takeover || !running.attached,
                "{name} is open in another terminal; `dtui attach {name} --takeover` moves it here"
            );
            let [device, standard_error] =
                <[OwnedFd; 2]>::try_from(descriptors).ok().context("no terminal was sent")?;
            ensure!(rustix::termios::isatty(&device), "no terminal was sent");
            let handle =
                TerminalHandle { tty: Tty(device), link: Link::new(client.try_clone()?), environment };
            running.attached = true;
            link::send(client, &accepted);
            requests.send(AttachRequest { handle, standard_error });
        }
    }
    Ok(())
}

fn read_hello(client: &UnixStream) -> anyhow::Result<(Hello, Vec<OwnedFd>)> {
    let mut bytes = vec![0; LARGEST_HELLO];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    #[cfg(target_os = "linux")]
    let flags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = RecvFlags::empty();
    client.set_read_timeout(Some(HELLO_WAIT))?;
    let length = recvmsg(client, &mut [IoSliceMut::new(&mut bytes)], &mut control, flags)?.bytes;
    let mut descriptors = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(sent) = message {
            descriptors.extend(sent);
        }
    }
    // No child of the engine may inherit the user's terminal.
    descriptors.iter().try_for_each(|descriptor| fcntl_setfd(descriptor, FdFlags::CLOEXEC))?;
    let hello = serde_json::from_slice(&bytes[..length]);
    Ok((hello.with_context(|| format!("dtui {VERSION} does not understand this request"))?, descriptors))
}
