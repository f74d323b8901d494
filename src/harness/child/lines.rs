//! Lines from a pipe, in bounded memory whatever is written to it.

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

/// The longest message an agent may send.
pub const LINE_LIMIT: usize = 64 << 20;

#[derive(Debug, PartialEq)]
pub enum Line {
    Text(String),
    /// Given as soon as the limit is passed. The rest of that line is skipped.
    TooLong,
}

pub struct Lines<R> {
    reader: BufReader<R>,
    partial: Vec<u8>,
    skipping: bool,
    limit: usize,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R, limit: usize) -> Self {
        Self {
            reader: BufReader::with_capacity(64 << 10, reader),
            partial: Vec::new(),
            skipping: false,
            limit,
        }
    }

    /// The next line without its ending; `None` once the pipe has closed. Safe to cancel.
    pub async fn next(&mut self) -> Option<Line> {
        loop {
            let bytes = self.reader.fill_buf().await.unwrap_or_default();
            if bytes.is_empty() {
                return (!self.partial.is_empty()).then(|| self.take());
            }
            let end = memchr::memchr(b'\n', bytes);
            let length = end.unwrap_or(bytes.len());
            let skipped = self.skipping;
            let too_long = !skipped && self.partial.len() + length > self.limit;
            if !skipped && !too_long {
                self.partial.extend_from_slice(&bytes[..length]);
            }
            self.reader.consume(length + usize::from(end.is_some()));
            self.skipping = (skipped || too_long) && end.is_none();
            if too_long {
                self.partial = Vec::new();
                return Some(Line::TooLong);
            }
            if end.is_some() && !skipped {
                return Some(self.take());
            }
        }
    }

    fn take(&mut self) -> Line {
        let mut bytes = std::mem::take(&mut self.partial);
        bytes.pop_if(|last| *last == b'\r');
        Line::Text(
            String::from_utf8(bytes)
                .unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into_owned()),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_line_past_the_limit_is_skipped_and_its_neighbours_survive() {
        let input = format!("one\r\n{}\n\ntorn", "x".repeat(200_000));
        let mut lines = Lines::new(input.as_bytes(), 10);
        let text = |text: &str| Some(Line::Text(text.into()));
        for expected in [text("one"), Some(Line::TooLong), text(""), text("torn"), None] {
            assert_eq!(lines.next().await, expected);
        }
    }
}
