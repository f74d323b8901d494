//! Detaching from the terminal while the engine runs on, and attaching to another.

use std::path::Path;

use super::attach::{AttachRequest, Listener};
use super::host::Host;
use super::link::ToForeground;
use super::{TerminalHandle, tty};
use crate::base::paths::Paths;
use crate::terminal::attach::Running;
use crate::terminal::waker::Waker;

impl Host {
    pub fn listen(
        &mut self,
        paths: &Paths,
        workspace: &Path,
        attached: bool,
        waker: &Waker,
    ) -> anyhow::Result<String> {
        let (listener, _) = match self.listener.take() {
            Some(listening) => self.listener.insert(listening),
            None => {
                let (sink, requests) = waker.channel();
                self.listener.insert((Listener::start(paths, workspace, attached, sink)?, requests))
            }
        };
        Ok(listener.running.lock().name.clone())
    }

    /// Changes this engine's row in `dtui list`.
    pub fn update_listing(&self, change: impl FnOnce(&mut Running)) {
        if let Some((listener, _)) = &self.listener {
            change(&mut listener.running.lock());
        }
    }

    /// Lets go of the shell's job, which shows `message` if it still runs.
    pub fn leave(&mut self, message: &str) {
        let _ = tty::close_standard_streams();
        if let Some(link) = self.link.take() {
            link.send(&ToForeground::Leave { message: message.to_owned() });
        }
    }

    /// The next request to attach, and this engine's name.
    pub fn attach_request(&self) -> Option<(AttachRequest, String)> {
        let (listener, requests) = self.listener.as_ref()?;
        Some((requests.try_recv().ok()?, listener.running.lock().name.clone()))
    }

    pub fn accept(&self, AttachRequest { handle, standard_error }: AttachRequest) -> TerminalHandle {
        self.update_listing(|running| running.attached = true);
        let _ = rustix::stdio::dup2_stdout(&standard_error);
        let _ = rustix::stdio::dup2_stderr(&standard_error);
        handle
    }
}
