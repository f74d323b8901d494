//! Follows the line editor, to tell a `!` that was typed from one that was pasted, and shows which it is.

use std::cell::RefCell;
use std::collections::HashSet;
use std::time::{Duration, Instant};

use rustyline::completion::Completer;
use rustyline::highlight::Highlighter;
use rustyline::hint::{Hint, Hinter};
use rustyline::validate::Validator;
use rustyline::{Context, Helper};

/// The editor takes a paste without markers letter by letter, but much faster than anybody types.
const GAP: Duration = Duration::from_millis(15);

#[derive(Default)]
pub struct ShellLines {
    line: RefCell<Line>,
    /// Those that have been run, and so run again when they are recalled.
    known: HashSet<String>,
}

#[derive(Default)]
struct Line {
    /// When it became a lone `!`, while it still is.
    lone_since: Option<Instant>,
    is_command: bool,
    /// How far back in the history it is.
    depth: usize,
}

impl ShellLines {
    /// Whether `text`, which has just been entered, is for the shell.
    pub fn take(&mut self, text: &str) -> bool {
        let is_command = self.line.take().is_command && text.starts_with('!');
        if is_command {
            self.known.insert(text.to_owned());
        }
        is_command
    }
}

impl Hinter for ShellLines {
    type Hint = Label;

    /// The editor calls this after each change.
    fn hint(&self, text: &str, _: usize, context: &Context) -> Option<Label> {
        let (mut line, depth) = (self.line.borrow_mut(), context.history().len() - context.history_index());
        if depth != line.depth {
            *line = Line { lone_since: None, is_command: self.known.contains(text), depth };
        } else if text == "!" {
            line.lone_since = Some(Instant::now());
            line.is_command = true;
        } else {
            let is_burst = line.lone_since.take().is_some_and(|since| since.elapsed() < GAP);
            line.is_command &= text.starts_with('!') && !is_burst;
        }
        line.is_command.then_some(Label)
    }
}

pub struct Label;

impl Hint for Label {
    fn display(&self) -> &str {
        "  (runs in your shell)"
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Completer for ShellLines {
    type Candidate = String;
}

impl Highlighter for ShellLines {}
impl Validator for ShellLines {}
impl Helper for ShellLines {}
