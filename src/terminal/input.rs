//! What the terminal, and the processes around it, tell the app.

use super::crash::Report;
use super::{Key, MouseEvent};
use crate::base::system::Stop;

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Key(Key),
    /// Pasted text, with `\n` for every line end. It may hold control characters.
    Paste(String),
    /// The `!` just before came together with other text, so it was not typed by hand.
    Burst,
    Mouse(MouseEvent),
    Focus(bool),
    /// The buffer is blank and may have a new size: draw everything again.
    Resize,
    /// The terminal told its background colour, or changed it.
    Background {
        light: bool,
    },
    /// The terminal told something new about itself.
    Capabilities,
    /// How a copy ended.
    Copied(Copied),
    /// A paste of more than `limit` bytes was dropped.
    PasteTooLarge {
        limit: usize,
    },
    /// The external command has ended, or could not be started.
    ExternalEnded(Result<(), String>),
    /// Writing a frame panicked.
    FrameLost(Report),
    /// dtui is asked to end.
    Stop(Stop),
    /// The terminal has gone, and nothing is drawn until another is attached.
    Hangup,
    /// Another terminal has taken its place, with other capabilities. [`Input::Resize`] follows.
    Attached,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Copied {
    /// The system's clipboard took the text.
    System,
    /// tmux took the text into its buffer.
    Tmux,
    /// The text was sent to the terminal, which never says whether it took it.
    Unconfirmed,
    /// The text says why no clipboard could be reached.
    Failed(String),
}
