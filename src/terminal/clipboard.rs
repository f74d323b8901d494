//! The clipboards that can confirm a copy: tmux's and the system's. Both can be slow, so a thread serves them.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Sender};

use super::Copied;
use super::capabilities::Environment;
use crate::base::Sink;

pub struct Clipboard(Sender<(String, Environment)>);

impl Clipboard {
    /// `done` gets each text back, with how its copy ended.
    pub fn start(done: Sink<(String, Copied)>) -> io::Result<Self> {
        let (sender, copies) = mpsc::channel::<(String, Environment)>();
        std::thread::Builder::new().name("clipboard".into()).spawn(move || {
            // On X11 and Wayland the text is on offer only while this lives.
            let mut system = None;
            for (text, environment) in copies {
                let in_tmux = environment.get("TMUX").is_some_and(|server| to_tmux(server, &text));
                // Over ssh, this machine's clipboard is not the user's.
                let is_local = environment.get("SSH_CONNECTION").or(environment.get("SSH_TTY")).is_none();
                if is_local && system.is_none() {
                    system = arboard::Clipboard::new().ok();
                }
                let copied = match system.as_mut().filter(|_| is_local).map(|system| system.set_text(&text)) {
                    Some(Ok(())) => Copied::System,
                    _ if in_tmux => Copied::Tmux,
                    _ => Copied::Unconfirmed,
                };
                done.send((text, copied));
            }
        })?;
        Ok(Self(sender))
    }

    pub fn copy(&self, text: String, environment: Environment) {
        // The thread ends only when this sender is dropped.
        let _ = self.0.send((text, environment));
    }
}

fn to_tmux(server: &str, text: &str) -> bool {
    let load = |arguments: &[&str]| -> io::Result<bool> {
        let mut command = Command::new("tmux");
        command.args(arguments).env("TMUX", server);
        let mut tmux = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let written = tmux.stdin.take().is_some_and(|mut stdin| stdin.write_all(text.as_bytes()).is_ok());
        Ok(tmux.wait()?.success() && written)
    };
    // `-w` passes the text on to the terminal around tmux. It came with tmux 3.2.
    load(&["load-buffer", "-w", "-"]).unwrap_or(false) || load(&["load-buffer", "-"]).unwrap_or(false)
}
