//! Entries of dtui's own. They are in the transcript and not in the log, so no hook, fold or checkpoint sees them.

use std::sync::Arc;

use super::{Change, Session};
use crate::log::{Text, ToolCall};

/// A post keeps this much of the end of its output.
pub const OUTPUT_KEPT: usize = 256 << 10;

impl Session {
    /// Adds an entry, or replaces the one with its id. `added` is what is new of its output.
    pub(in crate::engine) fn post(&mut self, call: ToolCall, added: String) {
        let call = Arc::new(ToolCall { posted: true, ..call });
        self.transcript.post(call.clone());
        self.changes.push(Change::Posted(call, added));
    }
}

pub fn append(call: &mut ToolCall, more: &str) {
    let mut output = call.output.read().into_owned() + more;
    keep_end(&mut output);
    call.output = Text::transient(output);
}

/// Puts a line with an ellipsis in place of what is too much.
pub fn keep_end(output: &mut String) {
    if output.len() > OUTPUT_KEPT {
        let start = output.ceil_char_boundary(output.len() - OUTPUT_KEPT);
        output.replace_range(..start, "…\n");
    }
}
