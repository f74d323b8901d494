//! Letting go of the terminal while the engine runs on, and taking another.

use std::path::Path;

use super::attach::{Activity, Arrival, Listener};
use super::link::ToForeground;
use super::{Input, Terminal, os};
use crate::base::paths::Paths;

impl Terminal {
    /// Makes this engine known to `dtui list` and `dtui attach`. Returns its name there.
    pub fn listen(&mut self, paths: &Paths, workspace: &Path) -> anyhow::Result<String> {
        let (listener, _) = match self.listener.take() {
            Some(listening) => self.listener.insert(listening),
            None => {
                let (sink, arrivals) = self.waker.channel();
                self.listener.insert((Listener::start(paths, workspace, self.is_attached(), sink)?, arrivals))
            }
        };
        Ok(listener.running.lock().name.clone())
    }

    pub fn set_activity(&mut self, activity: Activity) {
        if let Some((listener, _)) = &self.listener {
            listener.running.lock().activity = activity;
        }
    }

    /// Whether there is a terminal, even if the shell or an editor has it for now.
    pub fn is_attached(&self) -> bool {
        self.device.is_some()
    }

    /// Returns the terminal to its shell, which is shown `message`. [`Input::Attached`] follows `dtui attach`.
    pub fn detach(&mut self, message: &str) {
        self.set_attached(false);
        self.dismiss(message);
    }

    fn dismiss(&mut self, message: &str) {
        self.end_loan();
        self.close();
        let _ = os::close_standard_streams();
        if let Some(link) = self.link.take() {
            link.send(&ToForeground::Leave { message: message.to_owned() });
        }
        // Whatever that terminal sent last, whole or in part, no longer has a say.
        let mut inputs = std::mem::take(&mut self.decoder).inputs;
        inputs.retain(|input| {
            !matches!(input, Input::Key(_) | Input::Paste(_) | Input::Mouse(_) | Input::Hangup)
        });
        self.decoder.inputs = inputs;
    }

    pub(super) fn admit_arrivals(&mut self) {
        while let Some((listener, arrivals)) = &self.listener
            && let Ok(Arrival { seat, standard_error }) = arrivals.try_recv()
        {
            let name = listener.running.lock().name.clone();
            self.dismiss(&format!("dtui: {name} was taken over by another terminal."));
            self.set_attached(true);
            let _ = rustix::stdio::dup2_stdout(&standard_error);
            let _ = rustix::stdio::dup2_stderr(&standard_error);
            self.emit(Input::Attached);
            self.seat(seat).unwrap_or_else(|_| self.hang_up());
        }
    }

    fn set_attached(&self, attached: bool) {
        if let Some((listener, _)) = &self.listener {
            listener.running.lock().attached = attached;
        }
    }
}
