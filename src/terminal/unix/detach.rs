//! Detaching from the terminal while the engine runs on, and attaching to another.

use std::path::Path;

use super::attach::{AttachRequest, Listener};
use super::link::ToForeground;
use super::tty;
use crate::base::paths::Paths;
use crate::terminal::attach::Activity;
use crate::terminal::{Input, Terminal};

impl Terminal {
    /// Makes this engine known to `dtui list` and `dtui attach`. Returns its name there.
    pub fn listen(&mut self, paths: &Paths, workspace: &Path) -> anyhow::Result<String> {
        let (listener, _) = match self.host.listener.take() {
            Some(listening) => self.host.listener.insert(listening),
            None => {
                let (sink, requests) = self.waker.channel();
                self.host
                    .listener
                    .insert((Listener::start(paths, workspace, self.is_attached(), sink)?, requests))
            }
        };
        Ok(listener.running.lock().name.clone())
    }

    pub fn set_activity(&mut self, activity: Activity) {
        if let Some((listener, _)) = &self.host.listener {
            listener.running.lock().activity = activity;
        }
    }

    /// Returns the terminal to its shell, which is shown `message`. [`Input::Attached`] follows `dtui attach`.
    pub fn detach(&mut self, message: &str) {
        self.set_attached(false);
        self.disconnect(message);
    }

    fn disconnect(&mut self, message: &str) {
        self.abandon_external();
        self.close();
        let _ = tty::close_standard_streams();
        if let Some(link) = self.host.link.take() {
            link.send(&ToForeground::Leave { message: message.to_owned() });
        }
        // Input from that terminal that has not been handled is dropped, with any partial sequence.
        let mut inputs = std::mem::take(&mut self.decoder).inputs;
        inputs.retain(|input| {
            !matches!(input, Input::Key(_) | Input::Paste(_) | Input::Mouse(_) | Input::Hangup)
        });
        self.decoder.inputs = inputs;
    }

    pub(in crate::terminal) fn accept_attach_requests(&mut self) {
        while let Some((listener, requests)) = &self.host.listener
            && let Ok(AttachRequest { handle, standard_error }) = requests.try_recv()
        {
            let name = listener.running.lock().name.clone();
            self.disconnect(&format!("dtui: {name} was taken over by another terminal."));
            self.set_attached(true);
            let _ = rustix::stdio::dup2_stdout(&standard_error);
            let _ = rustix::stdio::dup2_stderr(&standard_error);
            self.emit(Input::Attached);
            self.connect(handle).unwrap_or_else(|_| self.hang_up());
        }
    }

    fn set_attached(&self, attached: bool) {
        if let Some((listener, _)) = &self.host.listener {
            listener.running.lock().attached = attached;
        }
    }
}
