//! The message of a run: its words, standard input, or both.

use std::io::{IsTerminal, Read, stdin};

use anyhow::Context;

use crate::base::{files, system};
use crate::cli::args::{Flags, usage};
use crate::cli::output::warn;
use crate::engine::session::MESSAGE_LIMIT;

pub fn read(flags: &Flags) -> anyhow::Result<String> {
    let Some(at) = flags.input_word else {
        let missing = "there is no message; give it as arguments or on standard input";
        return flags.message().map_or_else(|| read_input(missing), Ok);
    };
    let input =
        read_input("the word - stands for standard input, which is empty; quote the message to keep a dash")?;
    let mut parts = vec![flags.words[..at].join(" "), input, flags.words[at + 1..].join(" ")];
    parts.retain(|part| !part.is_empty());
    Ok(parts.join("\n\n"))
}

/// Fails with `missing` if there is none.
fn read_input(missing: &str) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    if !stdin().is_terminal() {
        stdin()
            .take(MESSAGE_LIMIT as u64 + 1)
            .read_to_end(&mut bytes)
            .context("cannot read standard input")?;
    }
    if bytes.len() > MESSAGE_LIMIT {
        return Err(usage(&format!("the message is larger than {} MiB", MESSAGE_LIMIT >> 20)).into());
    }
    let text = files::decode(&bytes).replace("\r\n", "\n");
    // Blank lines around it go; the first line's indentation stays.
    let first = text.find(|letter: char| !letter.is_whitespace()).ok_or_else(|| usage(missing))?;
    Ok(text[text[..first].rfind('\n').map_or(0, |newline| newline + 1)..].trim_end().to_owned())
}

/// Says so if input is waiting that the message left out, and returns whether it did.
pub fn warn_of_unread_input() -> bool {
    let is_unread = !stdin().is_terminal() && system::has_unread_input();
    if is_unread {
        warn(
            "standard input was left unread, because the message is in the arguments; add the word - to include it",
        );
    }
    is_unread
}
