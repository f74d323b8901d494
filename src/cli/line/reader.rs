//! Lines from standard input: edited at a terminal, or taken in order from a pipe.

use std::io::{self, IsTerminal, Read, Write};
use std::sync::mpsc::{self, Receiver, Sender};

use rustyline::error::ReadlineError;
use rustyline::history::{History, MemHistory};
use rustyline::{Config, Editor};

use super::shell::ShellLines;
use crate::base::Sink;
use crate::base::system::{self, Keyboard};
use crate::engine::session::MESSAGE_LIMIT;

pub const MESSAGE_PROMPT: &str = "> ";

pub enum Input {
    Line(String),
    /// A line that starts with a `!` which was typed by hand.
    ShellLine(String),
    /// Ctrl-C, while a line is being edited.
    Interrupt,
    End,
    Failed(String),
}

pub struct Reader {
    wanted: Sender<&'static str>,
    /// Its modes are the editor's for as long as that waits for a line.
    keyboard: Option<Keyboard>,
    edits: bool,
}

impl Reader {
    pub fn start(sink: Sink<Input>) -> Self {
        let (wanted, prompts) = mpsc::channel();
        let keyboard = Keyboard::find();
        let prompts_shown = keyboard.is_some();
        let edits = prompts_shown && io::stdout().is_terminal() && system::understands_escapes();
        std::thread::spawn(move || {
            let read = if edits { edit(&prompts, &sink) } else { split(&prompts, &sink, prompts_shown) };
            sink.send(read.map_or_else(
                |error| Input::Failed(format!("cannot read standard input: {error}")),
                |()| Input::End,
            ));
        });
        Self { wanted, keyboard, edits }
    }

    /// Whether a person is typing, who must see a prompt before their line can mean anything.
    pub fn is_terminal(&self) -> bool {
        self.keyboard.is_some()
    }

    /// What asks for one more line. Nothing is read until it is called.
    pub fn request(&self, prompt: &'static str) -> impl FnOnce() + Send + use<> {
        let wanted = self.wanted.clone();
        // After the end of input there is nobody to ask.
        move || wanted.send(prompt).unwrap_or_default()
    }

    /// What was typed before an approval was shown must not answer it.
    pub fn discard_typed_ahead(&self) {
        // A pipe's lines are meant to be early.
        if let Some(keyboard) = &self.keyboard {
            keyboard.discard_typed().unwrap_or_default();
        }
    }

    /// Gives the terminal back while a line is still being waited for.
    pub fn abandon(&self) {
        if let Some(keyboard) = self.keyboard.as_ref().filter(|_| self.edits) {
            // The terminal may be gone.
            keyboard.restore().unwrap_or_default();
            io::stdout().write_all(b"\x1b[?2004l\n").unwrap_or_default();
        }
    }
}

fn edit(prompts: &Receiver<&'static str>, sink: &Sink<Input>) -> io::Result<()> {
    let (mut history, mut shell_lines) = (MemHistory::new(), ShellLines::default());
    for prompt in prompts {
        // Lines typed during a turn are whole already, and the editor would keep only the first.
        let mut line = String::new();
        let read = if system::has_typed_line()? {
            match io::stdin().read_line(&mut line)? {
                0 => Err(ReadlineError::Eof),
                _ => Ok(line.trim_end().to_owned()),
            }
        } else {
            // An editor takes SIGINT for as long as it lives, and between prompts that must stop the turn.
            let mut editor = Editor::with_history(Config::default(), history).map_err(io::Error::other)?;
            // An answer to a question is never for the shell.
            editor.set_helper((prompt == MESSAGE_PROMPT).then(|| std::mem::take(&mut shell_lines)));
            let read = editor.readline(prompt);
            history = std::mem::take(editor.history_mut());
            if let Some(helper) = editor.helper_mut() {
                shell_lines = std::mem::take(helper);
            }
            read
        };
        let is_shell_line = shell_lines.take(read.as_deref().unwrap_or_default());
        sink.send(match read {
            Ok(line) => {
                history.add(&line).map_err(io::Error::other)?;
                if is_shell_line { Input::ShellLine(line) } else { Input::Line(line) }
            }
            Err(ReadlineError::Interrupted) => Input::Interrupt,
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(io::Error::other(error)),
        });
    }
    Ok(())
}

fn split(prompts: &Receiver<&'static str>, sink: &Sink<Input>, prompts_shown: bool) -> io::Result<()> {
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let (mut text, mut chunk, mut ended) = (String::new(), [0; 8192], false);
    for prompt in prompts {
        if prompts_shown {
            io::stderr().write_all(prompt.as_bytes())?;
        }
        let mut searched = 0;
        let end = loop {
            match text[searched..].find(['\n', '\r']) {
                // After a carriage return, the line feed makes a blank line, which means nothing.
                Some(newline) => break searched + newline + 1,
                None if ended && text.is_empty() => return Ok(()),
                None if ended => break text.len(),
                None if text.len() > MESSAGE_LIMIT => {
                    return Err(io::Error::other(format!(
                        "a line is longer than {} MiB",
                        MESSAGE_LIMIT >> 20
                    )));
                }
                None => searched = text.len(),
            }
            let count = io::stdin().read(&mut chunk)?;
            ended = count == 0;
            text.reserve(decoder.max_utf8_buffer_length(count).unwrap_or_default());
            let _all_of_it = decoder.decode_to_string(&chunk[..count], &mut text, ended);
        };
        sink.send(Input::Line(text.drain(..end).as_str().trim_end().to_owned()));
    }
    Ok(())
}
