//! What happened in a session, in dtui's own words, whichever agent it came from.

mod ask;
mod event;
mod fact;
mod journal;
mod text;
mod tool;
mod transcript;
mod turn;

pub use ask::*;
pub use event::*;
pub use fact::*;
pub use journal::{Cursor, Journal};
pub use text::Text;
pub use tool::*;
pub use transcript::{Body, Entry, EntryId, MessageKind, Transcript};
pub use turn::{ChangedLines, Turn, TurnFiles, Work};
