//! The terminal that a test sits at: vt100, plus the modes and answers of a real one.

use std::collections::BTreeSet;
use std::num::NonZeroU16;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use memchr::memmem;

const BEGIN_UPDATE: &[u8] = b"\x1b[?2026h";
const END_UPDATE: &[u8] = b"\x1b[?2026l";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Profile {
    /// A dark terminal that answers queries and has the kitty keyboard protocol.
    #[default]
    Modern,
    /// The same, with a white background.
    Light,
    /// Answers only device attributes and the cursor position, and sends legacy keys.
    Legacy,
    /// Answers nothing.
    Silent,
}

/// What vt100 itself does not keep.
#[derive(Default)]
pub struct Extras {
    profile: Profile,
    pub replies: Vec<u8>,
    pub bells: usize,
    pub copies: Vec<String>,
    pub modes: BTreeSet<u16>,
    /// The kitty keyboard flags that were pushed, on the main screen and on the alternate one.
    pub keyboards: [Vec<u16>; 2],
    pub modify_other_keys: bool,
}

pub struct Emulator {
    pub parser: vt100::Parser<Extras>,
    /// The start of a synchronized update, which is shown only once it is whole.
    held: Vec<u8>,
}

impl Emulator {
    pub fn new(columns: u16, rows: u16, profile: Profile) -> Self {
        let extras = Extras { profile, ..Extras::default() };
        let parser = vt100::Parser::new_with_callbacks(nonzero(rows), nonzero(columns), 10_000, extras);
        Self { parser, held: Vec::new() }
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.parser.set_size(nonzero(rows), nonzero(columns));
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.held.extend(bytes);
        let open = memmem::rfind(&self.held, BEGIN_UPDATE)
            .filter(|&start| memmem::find(&self.held[start..], END_UPDATE).is_none());
        let cut = (1..BEGIN_UPDATE.len()).find(|&length| self.held.ends_with(&BEGIN_UPDATE[..length]));
        let shown = open.unwrap_or(self.held.len() - cut.unwrap_or(0));
        self.parser.process(&self.held[..shown]);
        self.held.drain(..shown);
    }

    pub fn has_modern_keyboard(&self) -> bool {
        let stack = &self.parser.callbacks().keyboards[usize::from(self.parser.screen().alternate_screen())];
        stack.last().is_some_and(|flags| flags & 1 != 0)
    }

    /// Each way in which the terminal differs from how a shell expects it.
    pub fn changes(&self) -> Vec<String> {
        let (screen, extras) = (self.parser.screen(), self.parser.callbacks());
        let changes = [
            ("alternate screen", screen.alternate_screen()),
            ("hidden cursor", screen.hide_cursor()),
            ("cursor shape", screen.cursor_style() != vt100::CursorStyle::Default),
            ("bracketed paste", screen.bracketed_paste()),
            ("mouse", screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None),
            ("application cursor", screen.application_cursor()),
            ("kitty keyboard", extras.keyboards.iter().any(|stack| !stack.is_empty())),
            ("modifyOtherKeys", extras.modify_other_keys),
            ("focus reports", extras.modes.contains(&1004)),
            ("colour scheme reports", extras.modes.contains(&2031)),
            ("open synchronized update", self.held.starts_with(BEGIN_UPDATE)),
        ];
        changes.into_iter().filter(|(_, changed)| *changed).map(|(name, _)| name.to_owned()).collect()
    }
}

fn nonzero(cells: u16) -> NonZeroU16 {
    NonZeroU16::new(cells).unwrap()
}

impl Extras {
    fn modern(&self) -> bool {
        matches!(self.profile, Profile::Modern | Profile::Light)
    }

    fn reply(&mut self, text: &str) {
        if self.profile != Profile::Silent {
            self.replies.extend(text.as_bytes());
        }
    }
}

impl vt100::Callbacks for Extras {
    fn audible_bell(&mut self, _: &mut vt100::Screen) {
        self.bells += 1;
    }

    fn copy_to_clipboard(&mut self, _: &mut vt100::Screen, _: &[u8], data: &[u8]) {
        self.copies.push(String::from_utf8_lossy(&BASE64_STANDARD.decode(data).unwrap()).into_owned());
    }

    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        first: Option<u8>,
        second: Option<u8>,
        parameters: &[&[u16]],
        action: char,
    ) {
        let numbers: Vec<u16> = parameters.iter().map(|parameter| parameter[0]).collect();
        let number = numbers.first().copied().unwrap_or(0);
        let modern = self.modern();
        let keyboard = &mut self.keyboards[usize::from(screen.alternate_screen())];
        match (first, second, action) {
            (Some(b'?'), None, 'h') => self.modes.extend(numbers),
            (Some(b'?'), None, 'l') => self.modes.retain(|mode| !numbers.contains(mode)),
            (Some(b'>'), None, 'm') if number == 4 => {
                self.modify_other_keys = numbers.get(1).is_some_and(|&level| level > 0);
            }
            (None, None, 'c') => self.reply("\x1b[?62;22c"),
            (None, None, 'n') if number == 5 => self.reply("\x1b[0n"),
            (None, None, 'n') if number == 6 => {
                let (row, column) = screen.cursor_position();
                self.reply(&format!("\x1b[{};{}R", row + 1, column + 1));
            }
            _ if !modern => {}
            (Some(b'>'), None, 'u') => keyboard.push(number),
            (Some(b'<'), None, 'u') => keyboard.truncate(keyboard.len().saturating_sub(number.max(1).into())),
            (Some(b'?'), None, 'u') => {
                let flags = keyboard.last().copied().unwrap_or(0);
                self.reply(&format!("\x1b[?{flags}u"));
            }
            (Some(b'?'), Some(b'$'), 'p') => {
                let known = [1004, 1006, 2004, 2026].contains(&number);
                self.reply(&format!("\x1b[?{number};{}$y", if known { 2 } else { 0 }));
            }
            (None, None, 't') if number == 16 => self.reply("\x1b[6;20;10t"),
            _ => {}
        }
    }

    fn unhandled_osc(&mut self, _: &mut vt100::Screen, parameters: &[&[u8]]) {
        let (dark, light) = ("1010/1010/1010", "ffff/ffff/ffff");
        let (text, background) = if self.profile == Profile::Light { (dark, light) } else { (light, dark) };
        match parameters {
            [b"10", b"?"] if self.modern() => self.reply(&format!("\x1b]10;rgb:{text}\x1b\\")),
            [b"11", b"?"] if self.modern() => self.reply(&format!("\x1b]11;rgb:{background}\x1b\\")),
            _ => {}
        }
    }
}
