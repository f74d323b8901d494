//! Turns the bytes a terminal sends into input and replies, however they are split over reads.
//!
//! No parser on offer fits: crossterm's types a late colour reply into the draft and lacks modifyOtherKeys,
//! and vte's grammar is that of output, where Alt-Enter and Alt-X are not keys.

mod burst;
mod keys;
mod paste;
mod sequence;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use burst::Burst;
use paste::{LARGEST_PASTE, bracketed};
use sequence::Parsed;
pub use sequence::Reply;

use super::Input;

/// How long ESC, or ESC and one letter, may be the start of a sequence rather than a key.
const ESCAPE_WAIT: Duration = Duration::from_millis(25);
/// The same while a reply is pending, which a slow link may cut anywhere.
const ESCAPE_WAIT_FOR_REPLY: Duration = Duration::from_millis(250);
/// How long the rest of a sequence or a paste may take to arrive.
const REST_WAIT: Duration = Duration::from_secs(3);
const PASTE_END: &[u8] = b"\x1b[201~";
/// Nobody types these, so they are one sequence even when the ESC came long before the rest.
const UNTYPED_STARTS: [&[u8]; 5] = [b"\x1b]11;", b"\x1b[?", b"\x1b[<", b"\x1bP>|", b"\x1b[200~"];

#[derive(Default)]
pub struct Decoder {
    pub inputs: Vec<Input>,
    pub replies: Vec<Reply>,
    /// Bytes that are not yet a whole character, sequence or paste.
    unread: Vec<u8>,
    /// When the last bytes arrived.
    arrived: Option<Instant>,
    /// Set when `unread` is inside a bracketed paste: how many bytes of it were dropped for its size.
    pasting: Option<usize>,
    /// An ESC that was given up on and reported as a key.
    abandoned: Vec<u8>,
    burst: Burst,
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8], now: Instant) {
        let pause = self.arrived.replace(now).map_or(Duration::MAX, |last| now - last);
        if pause > ESCAPE_WAIT
            && self.unread == b"\x1b"
            && !bytes.starts_with(b"[")
            && !is_reply(b"\x1b", bytes)
        {
            self.abandon();
        }
        let abandoned = std::mem::take(&mut self.abandoned);
        if !abandoned.is_empty() && pause < REST_WAIT && bytes.len() > 1 && is_reply(&abandoned, bytes) {
            self.unread = abandoned;
        }
        let mut searched = self.unread.len().saturating_sub(PASTE_END.len());
        let mut unread = std::mem::take(&mut self.unread);
        unread.extend_from_slice(bytes);
        let mut used = 0;
        while used < unread.len() {
            let rest = &unread[used..];
            match if self.pasting.is_some() { self.paste(rest, searched) } else { self.next(rest, now) } {
                0 => break,
                length => (used, searched) = (used + length, 0),
            }
        }
        unread.drain(..used);
        if unread.is_empty() {
            unread.shrink_to(64);
        }
        self.unread = unread;
    }

    /// When [`Self::expire`] has something to decide, if no more bytes come.
    pub fn deadline(&self, reply_pending: bool) -> Option<Instant> {
        let wait = match (self.may_be_key(), reply_pending) {
            _ if self.unread.is_empty() && self.pasting.is_none() => None,
            (true, true) => Some(ESCAPE_WAIT_FOR_REPLY),
            (true, false) => Some(ESCAPE_WAIT),
            (false, _) => Some(REST_WAIT),
        };
        let unread = self.arrived.zip(wait).map(|(arrived, wait)| arrived + wait);
        self.burst.deadline().or(unread)
    }

    /// Decodes what was held back, once [`Self::deadline`] has passed.
    pub fn expire(&mut self) {
        if self.burst.deadline().is_some() {
            self.burst.end(&mut self.inputs);
        } else if self.may_be_key() {
            self.abandon();
        } else {
            let unread = std::mem::take(&mut self.unread);
            self.end_paste(&unread);
        }
    }

    fn may_be_key(&self) -> bool {
        self.pasting.is_none() && matches!(self.unread[..], [0x1b] | [0x1b, ..0x80])
    }

    fn abandon(&mut self) {
        self.burst.end(&mut self.inputs);
        self.abandoned = std::mem::take(&mut self.unread);
        match self.abandoned[..] {
            [_, 0x1b] => {
                self.inputs.extend([0x1b, 0x1b].map(|code| Input::Key(keys::plain(char::from(code)))))
            }
            [_, byte] => self.inputs.push(Input::Key(keys::with_alt(keys::plain(byte.into())))),
            _ => self.inputs.push(Input::Key(keys::plain('\x1b'))),
        }
    }

    /// Decodes the start of `bytes`. Returns how many it used, which is none if it needs more.
    fn next(&mut self, bytes: &[u8], now: Instant) -> usize {
        let is_text = |byte: &u8| !byte.is_ascii_control() || b"\r\n\t".contains(byte);
        let run = &bytes[..bytes.iter().take_while(|byte| is_text(byte)).count()];
        if let Some(chunk) = run.utf8_chunks().next() {
            if chunk.valid().is_empty() {
                let is_cut = str::from_utf8(bytes).is_err_and(|error| error.error_len().is_none());
                return if is_cut { 0 } else { chunk.invalid().len() };
            }
            self.burst.push(chunk.valid(), now, &mut self.inputs);
            return chunk.valid().len();
        }
        let Some((parsed, length)) = sequence::parse(bytes) else { return 0 };
        match parsed {
            // These are text in a paste without markers, however they are spelled.
            Parsed::Input(Input::Key(key)) if ['\r', '\n', '\t'].map(keys::plain).contains(&key) => {
                self.burst.push(&String::from_iter(keys::character(key)), now, &mut self.inputs);
            }
            Parsed::Text(text) => self.burst.push(&text, now, &mut self.inputs),
            Parsed::Input(input) => {
                self.burst.end(&mut self.inputs);
                self.inputs.push(input);
            }
            Parsed::PasteStart => {
                self.burst.end(&mut self.inputs);
                self.pasting = Some(0);
            }
            Parsed::Reply(reply) => self.replies.push(reply),
            Parsed::Unknown => {}
        }
        length
    }

    /// As [`Self::next`], inside a paste whose end is not in the first `searched` bytes.
    fn paste(&mut self, bytes: &[u8], searched: usize) -> usize {
        if let Some(end) = memchr::memmem::find(&bytes[searched..], PASTE_END) {
            self.end_paste(&bytes[..searched + end]);
            return searched + end + PASTE_END.len();
        }
        let Some(dropped) = self.pasting.as_mut().filter(|_| bytes.len() > LARGEST_PASTE + PASTE_END.len())
        else {
            return 0;
        };
        *dropped += bytes.len() - PASTE_END.len();
        bytes.len() - PASTE_END.len()
    }

    fn end_paste(&mut self, bytes: &[u8]) {
        let Some(dropped) = self.pasting.take() else { return };
        self.inputs.push(if dropped + bytes.len() > LARGEST_PASTE {
            Input::PasteTooLarge { limit: LARGEST_PASTE }
        } else {
            bracketed(&crate::base::files::decode(bytes))
        });
    }
}

/// Whether `start` and `rest` together begin, or are on their way to, one of [`UNTYPED_STARTS`].
fn is_reply(start: &[u8], rest: &[u8]) -> bool {
    UNTYPED_STARTS.iter().any(|known| start.iter().chain(rest).zip(*known).all(|(a, b)| a == b))
}
