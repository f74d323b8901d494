//! Feeds output to the emulator: text and colours by a fast path, and all else through vte.
//!
//! A flood is nearly all printable ASCII, line ends and colour changes, which vte would take a byte at a time.
//! The fast path is right only while vte is between sequences, and a whole CSI sequence always leaves it there.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use alacritty_terminal::Term;
use alacritty_terminal::event::{Event, EventListener};
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Column;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{
    Attr, CharsetIndex, Color, Handler, Processor, Rgb, StandardCharset, Timeout,
};
use memchr::{memchr, memchr3, memmem};

use crate::base::width::is_ambiguous;

const ESC: u8 = 0x1b;
const BEGIN_UPDATE: &[u8] = b"\x1b[?2026h";
const END_UPDATE: &[u8] = b"\x1b[?2026l";
const LONGEST_UPDATE: (Duration, usize) = (Duration::from_millis(150), 1 << 20);
const LONGEST_CSI: usize = 128;
/// vte keeps a string for as long as it grows.
const LONGEST_OSC: usize = 8192;
/// alacritty panics when its own stack of 4,096 is full.
const DEEPEST_KEYBOARD_STACK: u16 = 64;

#[derive(Clone)]
pub struct Listener(pub Sender<Event>);

impl EventListener for Listener {
    fn send_event(&self, event: Event) {
        if !matches!(event, Event::MouseCursorDirty | Event::CursorBlinkingChange) {
            self.0.send(event).ok();
        }
    }
}

pub struct Parser {
    vte: Processor<Unbuffered>,
    listener: Listener,
    state: State,
    /// The start of a sequence or a synchronized update, whose end is yet to come.
    held: Vec<u8>,
    update_began: Option<Instant>,
    /// On the main screen and on the alternate one.
    keyboard_depths: [u16; 2],
    /// Characters of ambiguous width take two cells, as they do in the user's terminal.
    pub ambiguous_is_wide: bool,
}

/// What is known of vte's state.
#[derive(Clone, Copy, PartialEq)]
enum State {
    Ground,
    /// In an OSC string, which has this many bytes so far.
    Osc(usize),
    Unknown,
}

/// Keeps vte from holding back synchronized updates itself, which the fast path would overtake.
#[derive(Default)]
struct Unbuffered;

impl Timeout for Unbuffered {
    fn set_timeout(&mut self, _: Duration) {}

    fn clear_timeout(&mut self) {}

    fn pending_timeout(&self) -> bool {
        false
    }
}

struct Discard;

impl Handler for Discard {}

impl Parser {
    pub fn new(listener: Listener, ambiguous_is_wide: bool) -> Self {
        Self {
            vte: Processor::new(),
            listener,
            state: State::Ground,
            held: Vec::new(),
            update_began: None,
            keyboard_depths: [0; 2],
            ambiguous_is_wide,
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.update_began.map(|began| began + LONGEST_UPDATE.0)
    }

    pub fn advance(&mut self, term: &mut Term<Listener>, bytes: &[u8]) {
        let mut held = std::mem::take(&mut self.held);
        held.extend_from_slice(bytes);
        let left = self.parse(term, &held).len();
        held.drain(..held.len() - left);
        self.held = held;
    }

    /// Returns what must wait for more.
    fn parse<'a>(&mut self, term: &mut Term<Listener>, mut rest: &'a [u8]) -> &'a [u8] {
        loop {
            if self.state == State::Ground && takes_fast_path(term) {
                rest = self.fast_path(term, rest);
            }
            let taken = match rest {
                [] | [ESC] => return rest,
                [ESC, b'[', body @ ..] => {
                    match body.iter().take(LONGEST_CSI).position(|byte| !matches!(byte, b' '..=b'?')) {
                        Some(end) if matches!(body[end], b'@'..=b'~') => {
                            if rest.starts_with(BEGIN_UPDATE) && self.holds_update(rest) {
                                return rest;
                            }
                            self.csi(term, &rest[..end + 3])
                        }
                        None if body.len() < LONGEST_CSI => return rest,
                        _ => self.pass(term, &rest[..2], State::Unknown),
                    }
                }
                [ESC, b']', ..] => self.pass(term, &rest[..2], State::Osc(0)),
                [ESC, b'\\' | b'7' | b'8' | b'=' | b'>' | b'M', ..] => {
                    self.pass(term, &rest[..2], State::Ground)
                }
                [ESC, ..] => self.pass(term, &rest[..1], State::Unknown),
                _ if self.ambiguous_is_wide && is_cut_character(rest) => return rest,
                _ => self.text(term, &rest[..memchr(ESC, rest).unwrap_or(rest.len())]),
            };
            rest = &rest[taken..];
        }
    }

    fn holds_update(&mut self, update: &[u8]) -> bool {
        let began = self.update_began.take().unwrap_or_else(Instant::now);
        let waits = memmem::find(update, END_UPDATE).is_none()
            && began.elapsed() < LONGEST_UPDATE.0
            && update.len() < LONGEST_UPDATE.1;
        self.update_began = waits.then_some(began);
        waits
    }

    fn pass(&mut self, term: &mut Term<Listener>, bytes: &[u8], then: State) -> usize {
        self.vte.advance(term, bytes);
        self.state = then;
        bytes.len()
    }

    /// Takes the start of `bytes`, which hold no ESC.
    fn text(&mut self, term: &mut Term<Listener>, bytes: &[u8]) -> usize {
        if let State::Osc(length) = self.state {
            // BEL ends the string; CAN and SUB cancel it.
            let end = memchr3(0x07, 0x18, 0x1a, bytes).unwrap_or(bytes.len());
            let kept = end.min(LONGEST_OSC - length);
            self.pass(term, &bytes[..kept], State::Osc(length + kept));
            return end + bytes.get(end..=end).map_or(0, |last| self.pass(term, last, State::Ground));
        }
        let line = &bytes[..memchr(b'\n', bytes).map_or(bytes.len(), |end| end + 1)];
        if self.ambiguous_is_wide
            && self.state == State::Ground
            && let Some(chunk) = line.utf8_chunks().next().filter(|chunk| !chunk.valid().is_empty())
        {
            for part in chunk.valid().split_inclusive(is_ambiguous) {
                let (plain, ambiguous) = part.split_at(part.trim_end_matches(is_ambiguous).len());
                self.vte.advance(term, plain.as_bytes());
                if let Some(character) = ambiguous.chars().next() {
                    print_wide(term, character);
                }
            }
            return chunk.valid().len();
        }
        let whole = line.last().is_some_and(u8::is_ascii) || str::from_utf8(line).is_ok();
        self.pass(term, line, if whole { self.state } else { State::Unknown })
    }

    /// Takes a whole CSI sequence. Those that alacritty lacks or gets wrong are made up for here.
    fn csi(&mut self, term: &mut Term<Listener>, sequence: &[u8]) -> usize {
        // vte goes first, since the ESC also ends whatever it was in.
        let passed = match &sequence[2..] {
            b"?u" => b"\x1b\\",
            b"?47h" | b"?1047h" => &b"\x1b[?1049h"[..],
            b"?47l" | b"?1047l" => b"\x1b[?1049l",
            _ => sequence,
        };
        self.pass(term, passed, State::Ground);
        let mode = *term.mode();
        let depth = &mut self.keyboard_depths[usize::from(mode.contains(TermMode::ALT_SCREEN))];
        match &sequence[2..] {
            b"?u" => {
                let flags = (mode & TermMode::KITTY_KEYBOARD_PROTOCOL).bits();
                self.reply(format!("\x1b[?{}u", flags / TermMode::DISAMBIGUATE_ESC_CODES.bits()));
            }
            b">q" | b">0q" => self.reply(format!("\x1bP>|dtui {}\x1b\\", env!("CARGO_PKG_VERSION"))),
            [b'<', body @ ..] if body.ends_with(b"u") => {
                *depth = depth.saturating_sub(numbers(body).map_or(1, |(numbers, ..)| numbers[0].max(1)));
            }
            [b'>', .., b'u'] if *depth < DEEPEST_KEYBOARD_STACK => *depth += 1,
            [b'>', .., b'u'] => {
                term.pop_keyboard_modes(2);
                self.vte.advance(term, sequence);
            }
            _ => {}
        }
        sequence.len()
    }

    fn reply(&self, text: String) {
        self.listener.send_event(Event::PtyWrite(text));
    }

    /// Returns the bytes from the first that it cannot take.
    fn fast_path<'a>(&mut self, term: &mut Term<Listener>, mut rest: &'a [u8]) -> &'a [u8] {
        let mut last_printed: &[u8] = &[];
        loop {
            let taken = match rest {
                [b' '..=b'~', ..] => {
                    let printed = print(term, rest);
                    last_printed = &rest[printed - 1..printed];
                    printed
                }
                [b'\r', ..] => {
                    term.carriage_return();
                    1
                }
                [b'\n', ..] => {
                    term.linefeed();
                    1
                }
                [ESC, b'[', body @ ..] => match color(body) {
                    Some((attribute, length)) => {
                        term.terminal_attribute(attribute);
                        length + 2
                    }
                    None => break,
                },
                _ => break,
            };
            rest = &rest[taken..];
        }
        // vte must know it, in case the program asks to repeat it.
        self.vte.advance(&mut Discard, last_printed);
        rest
    }
}

fn is_cut_character(bytes: &[u8]) -> bool {
    bytes.len() < 4
        && str::from_utf8(bytes).is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
}

/// alacritty measures each character itself, so it is given a wide one, which is then replaced.
fn print_wide(term: &mut Term<Listener>, character: char) {
    const WIDE_SPACE: char = '\u{3000}';
    term.input(WIDE_SPACE);
    let grid = term.grid_mut();
    let (point, back) = (grid.cursor.point, if grid.cursor.input_needs_wrap { 1 } else { 2 });
    let cell = &mut grid[point.line][Column(point.column.0.saturating_sub(back))];
    if cell.c == WIDE_SPACE {
        cell.c = character;
    }
}

fn takes_fast_path(term: &Term<Listener>) -> bool {
    let cursor = &term.grid().cursor;
    !term.mode().contains(TermMode::INSERT)
        && cursor.template.extra.is_none()
        && [CharsetIndex::G0, CharsetIndex::G1]
            .iter()
            .all(|&set| cursor.charsets[set] == StandardCharset::Ascii)
}

/// Prints the ASCII that `bytes` starts with, up to the end of the row. Returns how much, at least one.
fn print(term: &mut Term<Listener>, bytes: &[u8]) -> usize {
    let grid = term.grid_mut();
    let (point, columns) = (grid.cursor.point, grid.columns());
    let Cell { fg, bg, flags, .. } = grid.cursor.template;
    // The last column is left to alacritty, which knows how to wrap.
    let room = if grid.cursor.input_needs_wrap { 0 } else { columns - 1 - point.column.0 };
    let length = bytes.iter().take(room).take_while(|byte| matches!(byte, b' '..=b'~')).count();
    let cells = &mut grid[point.line][point.column..Column(point.column.0 + length)];
    let mut printed = 0;
    for (cell, &byte) in cells.iter_mut().zip(bytes) {
        if cell.flags.intersects(Flags::WIDE_CHAR | Flags::WIDE_CHAR_SPACER) {
            break;
        }
        *cell = Cell { c: byte.into(), fg, bg, flags, extra: None };
        printed += 1;
    }
    grid.cursor.point.column += printed;
    if printed == 0 {
        term.input(bytes[0].into());
    }
    printed.max(1)
}

/// The reset or the one colour that a CSI sequence sets, and the length of the sequence after `ESC [`.
fn color(body: &[u8]) -> Option<(Attr, usize)> {
    let (numbers, count, length) = numbers(body).filter(|&(_, _, length)| body[length] == b'm')?;
    let byte = |number: u16| u8::try_from(number).ok();
    let color = match numbers[..count] {
        [0] => return Some((Attr::Reset, length + 1)),
        [38 | 48, 5, index] => Color::Indexed(byte(index)?),
        [38 | 48, 2, r, g, b] => Color::Spec(Rgb { r: byte(r)?, g: byte(g)?, b: byte(b)? }),
        _ => return None,
    };
    Some((if numbers[0] == 38 { Attr::Foreground(color) } else { Attr::Background(color) }, length + 1))
}

/// Up to five parameters, how many there are, and the offset of the byte that follows them.
fn numbers(body: &[u8]) -> Option<([u16; 5], usize, usize)> {
    let (mut numbers, mut count, mut number) = ([0; 5], 0, 0u32);
    for (offset, &byte) in body.iter().enumerate() {
        if byte.is_ascii_digit() {
            number = (number * 10 + u32::from(byte - b'0')).min(u16::MAX.into());
            continue;
        }
        *numbers.get_mut(count)? = std::mem::take(&mut number) as u16;
        count += 1;
        if byte != b';' {
            return Some((numbers, count, offset));
        }
    }
    None
}
