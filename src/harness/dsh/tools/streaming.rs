//! Calls whose arguments are still arriving. Each byte is looked at once, and only short values are kept.

use std::collections::HashMap;

use crate::harness::dsh::folder::Folder;
use crate::log::{Pending, ToolCall};

/// How many bytes of arguments are kept to find a call's title in.
const KEPT: usize = 8 << 10;
/// A longer argument is a file's content, a plan or a script, and no title.
const LONGEST_ARGUMENT: usize = 2 << 10;

/// The calls of one request to the model, by their place in its answer.
#[derive(Default)]
pub struct StreamingCalls(HashMap<u64, Streaming>);

#[derive(Default)]
struct Streaming {
    call: ToolCall,
    scanner: Scanner,
}

impl StreamingCalls {
    /// Takes the next piece of a call, and returns the call if it now looks different.
    pub fn feed(
        &mut self,
        index: u64,
        id: &str,
        name: &str,
        piece: &str,
        folder: &Folder,
    ) -> Option<ToolCall> {
        let Streaming { call, scanner } = self.0.entry(index).or_default();
        let before = (scanner.short.len(), call.pending);
        scanner.feed(piece);
        if call.id.is_empty() {
            call.id = id.to_owned();
        }
        if !name.is_empty() {
            call.name = Some(name.to_owned());
        }
        if call.id.is_empty() || call.name.is_none() {
            return None;
        }
        let is_retitled = call.pending.is_none() || scanner.short.len() != before.0;
        if is_retitled {
            let input = format!("{{{}}}", scanner.short);
            let shown = super::start(call.id.clone(), call.name.clone()?, input).shown(folder);
            *call = ToolCall { diffs: Vec::new(), ..shown };
        }
        call.pending = Some(Pending { lines: scanner.lines, whole: scanner.is_whole });
        (is_retitled || call.pending != before.1).then(|| call.clone())
    }
}

/// Reads a JSON object in pieces.
#[derive(Default)]
struct Scanner {
    /// The short members that are complete, with commas between them. Half a value could be half a secret.
    short: String,
    /// The member that is being read, unless it has grown too long.
    member: String,
    depth: u32,
    in_string: bool,
    after_backslash: bool,
    /// The line breaks in its strings.
    lines: u32,
    is_whole: bool,
}

impl Scanner {
    fn feed(&mut self, piece: &str) {
        for letter in piece.chars() {
            let was_inside = self.depth > 0;
            if std::mem::take(&mut self.after_backslash) {
                self.lines = self.lines.saturating_add(u32::from(letter == 'n'));
            } else if self.in_string {
                self.after_backslash = letter == '\\';
                self.in_string = letter != '"';
            } else {
                match letter {
                    '"' => self.in_string = true,
                    '{' | '[' => self.depth = self.depth.saturating_add(1),
                    '}' | ']' => self.depth = self.depth.saturating_sub(1),
                    _ => {}
                }
                self.is_whole |= was_inside && self.depth == 0;
                if self.is_whole || (letter == ',' && self.depth == 1) {
                    self.end_member();
                    continue;
                }
            }
            if was_inside && self.member.len() <= LONGEST_ARGUMENT {
                self.member.push(letter);
            }
        }
    }

    fn end_member(&mut self) {
        let member = std::mem::take(&mut self.member);
        if (1..=LONGEST_ARGUMENT).contains(&member.len()) && self.short.len() < KEPT {
            if !self.short.is_empty() {
                self.short.push(',');
            }
            self.short.push_str(&member);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shown(input: &str, size: usize) -> Vec<ToolCall> {
        let (mut calls, folder) = (StreamingCalls::default(), Folder::of("/work".as_ref()));
        let letters: Vec<_> = input.chars().collect();
        let pieces = letters.chunks(size).map(String::from_iter);
        pieces.filter_map(|piece| calls.feed(0, "id", "write", &piece, &folder)).collect()
    }

    #[test]
    fn a_title_is_found_wherever_it_comes_and_never_shown_in_part() {
        let (path, content) = (r#""file_path": "/work/src/a,\"}.rs""#, json!("x = \"{\\n\",\n".repeat(500)));
        for input in
            [format!(r#"{{{path}, "content": {content}}}"#), format!(r#"{{"content": {content}, {path}}}"#)]
        {
            for size in [1, 7, 100_000] {
                let calls = shown(&input, size);
                assert!(calls.iter().all(|call| ["", "src/a,\"}.rs"].contains(&call.title.as_str())));
                let last = calls.last().unwrap();
                assert_eq!(last.title, "src/a,\"}.rs");
                assert_eq!(last.pending, Some(Pending { lines: 500, whole: true }));
            }
        }
    }

    #[test]
    fn a_long_argument_is_neither_kept_nor_reported_for_each_piece() {
        let calls = shown(&format!(r#"{{"file_path": "a", "content": "{}"#, "x".repeat(1 << 20)), 4);
        assert_eq!(calls.iter().map(|call| &*call.title).collect::<Vec<_>>(), ["", "a"]);
        assert!(calls.iter().all(|call| call.input.len() < 20 && call.diffs.is_empty()));
    }
}
