//! A pane's screen. All of a program's output ends here, as cells: none of its bytes go further.

mod colors;
mod draw;
mod extract;
mod parser;
mod scrollback;
#[cfg(test)]
mod tests;

use std::sync::mpsc::{Receiver, channel};
use std::time::Instant;

use alacritty_terminal::Term;
use alacritty_terminal::event::{Event, WindowSize};
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::term::{Config, Osc52, TermMode};
use alacritty_terminal::vte::ansi::{CursorShape, CursorStyle};
use ratatui::layout::Size;

pub use colors::Colors;
pub use draw::Cursor;
use parser::{Listener, Parser};
pub use scrollback::{Motion, SelectionKind};

const SCROLLBACK_LINES: usize = 5000;
/// No program can ask for this shape, so it stands for the user's own.
const DEFAULT_CURSOR: CursorStyle = CursorStyle { shape: CursorShape::HollowBlock, blinking: false };

pub struct Emulator {
    term: Term<Listener>,
    parser: Parser,
    events: Receiver<Event>,
    search: Option<regex::bytes::Regex>,
    /// Whether the last drawing had a selection or matches.
    drawn_marked: bool,
    /// What to answer when the program asks for its default colours.
    pub colors: Colors,
}

/// What some output asks for besides drawing.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Effects {
    pub replies: String,
    pub bell: bool,
    pub title: Option<String>,
}

struct Cells(Size);

impl Dimensions for Cells {
    fn total_lines(&self) -> usize {
        self.screen_lines()
    }

    fn screen_lines(&self) -> usize {
        self.0.height.max(1).into()
    }

    fn columns(&self) -> usize {
        self.0.width.max(2).into()
    }
}

impl Emulator {
    pub(super) fn new(size: Size) -> Self {
        let config = Config {
            scrolling_history: SCROLLBACK_LINES,
            default_cursor_style: DEFAULT_CURSOR,
            kitty_keyboard: true,
            osc52: Osc52::Disabled,
            ..Config::default()
        };
        let (sender, events) = channel();
        let listener = Listener(sender);
        let term = Term::new(config, &Cells(size), listener.clone());
        Self {
            term,
            parser: Parser::new(listener, crate::base::width::ambiguous_is_wide()),
            events,
            search: None,
            drawn_marked: false,
            colors: Colors::default(),
        }
    }

    pub(super) fn feed(&mut self, bytes: &[u8]) -> Effects {
        self.parser.advance(&mut self.term, bytes);
        let mut effects = Effects::default();
        for event in self.events.try_iter() {
            match event {
                Event::PtyWrite(reply) => effects.replies += &reply,
                Event::ColorRequest(index, reply) => {
                    effects.replies += &reply(self.term.colors()[index].unwrap_or(self.colors.get(index)));
                }
                Event::TextAreaSizeRequest(reply) => {
                    // Zero pixels says that the size is unknown, as the PTY does.
                    let unknown = WindowSize { num_lines: 0, num_cols: 0, cell_width: 0, cell_height: 0 };
                    effects.replies += &reply(unknown);
                }
                Event::Bell => effects.bell = true,
                Event::Title(title) => effects.title = Some(title),
                Event::ResetTitle => effects.title = Some(String::new()),
                _ => {}
            }
        }
        effects
    }

    /// When to feed it again, if only with nothing, to show a synchronized update that was never ended.
    pub(super) fn deadline(&self) -> Option<Instant> {
        self.parser.deadline()
    }

    pub(super) fn resize(&mut self, size: Size) {
        self.term.resize(Cells(size));
    }

    pub(super) fn mode(&self) -> TermMode {
        *self.term.mode()
    }

    pub fn size(&self) -> Size {
        Size::new(self.term.columns() as u16, self.term.screen_lines() as u16)
    }

    /// Whether the mouse is the program's, rather than a means to scroll and select.
    pub fn wants_mouse(&self) -> bool {
        self.mode().intersects(TermMode::MOUSE_MODE) && !self.is_browsing()
    }

    pub fn wants_mouse_motion(&self) -> bool {
        self.mode().contains(TermMode::MOUSE_MOTION) && !self.is_browsing()
    }
}
