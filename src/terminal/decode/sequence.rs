//! Reads one control character or escape sequence.

use super::keys;
use crate::terminal::{Input, Key, KeyCode, KeyModifiers};

/// Far above any key or reply. A sequence that runs on is dropped at this length.
const LONGEST: usize = 4096;
const WINDOWS_TERMINAL_FEATURES: &str = ";21;22;23;24;28;32;42";

/// What a terminal says about itself.
#[derive(Debug, PartialEq)]
pub enum Reply {
    Background {
        light: bool,
    },
    /// The terminal switched between light and dark.
    ColorsChanged,
    KittyKeyboard,
    Name(String),
    /// Primary device attributes, which every terminal answers, and in order.
    Attributes {
        sixel: bool,
        /// They are those of Windows Terminal, which has no other way to tell its name.
        windows_terminal: bool,
    },
    /// The cursor's column, counted from one.
    Column(u32),
}

pub enum Parsed {
    Input(Input),
    /// What a key typed, where that is not the key itself.
    Text(String),
    PasteStart,
    Reply(Reply),
    Unknown,
}

impl From<Option<Key>> for Parsed {
    fn from(key: Option<Key>) -> Self {
        key.filter(keys::is_real).map_or(Self::Unknown, |key| Self::Input(Input::Key(key)))
    }
}

/// What `bytes` start with, and its length; `None` if it is not all there yet.
pub fn parse(bytes: &[u8]) -> Option<(Parsed, usize)> {
    let key = |key: Key, length| Some((Some(key).into(), length));
    let parsed = match *bytes {
        [] | [0x1b] | [0x1b, b'[' | b']' | b'O' | b'P' | 0x1b] | [0x1b, 0x1b, b'['] => None,
        // Option-arrow in macOS's Terminal, and Alt-arrow in rxvt.
        [0x1b, 0x1b, b'[', letter @ b'A'..=b'D', ..] => {
            key(keys::with_alt(keys::lettered(letter)?.into()), 4)
        }
        [0x1b, 0x1b, ..] => key(KeyCode::Esc.into(), 1),
        // The Linux console's first function keys.
        [0x1b, b'[', b'[', letter @ b'A'..=b'E', ..] => key(KeyCode::F(letter - b'A' + 1).into(), 4),
        [0x1b, b'[', b'['] => None,
        [0x1b, b'[', b'M', ..] => {
            let report = bytes.get(3..6)?;
            let number = |index: usize| u32::from(report[index].saturating_sub(32));
            Some((mouse(number(0), number(1), number(2), false), 6))
        }
        [0x1b, b'[', 0x20..=0x7e, ..] => control_sequence(bytes),
        [0x1b, b'O', b'M', ..] => key(KeyCode::Enter.into(), 3),
        [0x1b, b'O', letter @ b'A'..=b'Z', ..] => Some((keys::lettered(letter).map(Key::from).into(), 3)),
        [0x1b, b']', b'0'..=b'9', ..]
        | [0x1b, b'P', b'>' | b'!' | b'0' | b'1', ..]
        | [0x1b, b'_', b'G', ..] => string(bytes),
        [0x1b, ref rest @ ..] => {
            let chunk = rest[..rest.len().min(4)].utf8_chunks().next()?;
            match chunk.valid().chars().next() {
                Some(character) => key(keys::with_alt(keys::plain(character)), 1 + character.len_utf8()),
                None if chunk.invalid().len() == rest.len() => None,
                None => key(KeyCode::Esc.into(), 1),
            }
        }
        [byte, ..] => key(keys::plain(byte.into()), 1),
    };
    parsed.or((bytes.len() > LONGEST).then_some((Parsed::Unknown, bytes.len())))
}

fn control_sequence(bytes: &[u8]) -> Option<(Parsed, usize)> {
    // rxvt ends Shift-Delete and its like with `$`, which elsewhere comes before the final byte.
    let is_last = |byte: &u8| !(0x20..0x40).contains(byte) || (*byte == b'$' && bytes[2] != b'?');
    let end = 2 + bytes[2..].iter().position(is_last)?;
    if !bytes[end].is_ascii_graphic() {
        return Some((Parsed::Unknown, end));
    }
    let body = str::from_utf8(&bytes[2..end]).unwrap_or_default();
    Some((interpret(body, bytes[end]).unwrap_or(Parsed::Unknown), end + 1))
}

fn interpret(body: &str, last: u8) -> Option<Parsed> {
    let numbers = body.trim_start_matches(['<', '=', '>', '?']);
    let marker = &body[..body.len() - numbers.len()];
    let part = |field, part| numbers.split(';').nth(field)?.split(':').nth(part)?.parse::<u32>().ok();
    let number = |field| part(field, 0);
    let modifiers = keys::modifiers(number(1));
    let key = |code: Option<KeyCode>, modifiers| Parsed::from(code.map(|code| Key::new(code, modifiers)));
    Some(match (marker, number(0), last) {
        ("<", Some(code), b'M' | b'm') => mouse(code, number(1)?, number(2)?, last == b'm'),
        ("?", _, b'u') => Parsed::Reply(Reply::KittyKeyboard),
        ("?", Some(997), b'n') => Parsed::Reply(Reply::ColorsChanged),
        ("?", _, b'c') => {
            let sixel = numbers.split(';').skip(1).any(|n| n == "4");
            let windows_terminal = numbers.starts_with("61;") && numbers.contains(WINDOWS_TERMINAL_FEATURES);
            Parsed::Reply(Reply::Attributes { sixel, windows_terminal })
        }
        // A key's release, from a terminal that another program left reporting them.
        ("", ..) if part(1, 1) == Some(3) => return None,
        ("", None, b'I' | b'O') => Parsed::Input(Input::Focus(last == b'I')),
        ("", Some(200), b'~') => Parsed::PasteStart,
        ("", Some(27), b'~') => keys::coded(number(2)?, None, None, modifiers).into(),
        ("", Some(code), b'u') => {
            let text: String = (0..).map_while(|at| char::from_u32(part(2, at)?)).collect();
            // A chord that comes with other text than its key's is a layout's third level, as AltGr-Q is `@`.
            let is_own = |letter: char| {
                letter.to_lowercase().eq(char::from_u32(code)) || Some(letter.into()) == part(0, 1)
            };
            if text.chars().all(is_own) || text.contains(char::is_control) {
                keys::coded(code, part(0, 1), part(0, 2), modifiers).into()
            } else {
                Parsed::Text(text)
            }
        }
        ("", Some(code), b'~') => key(keys::numbered(code), modifiers),
        ("", Some(code), b'$') => key(keys::numbered(code), KeyModifiers::SHIFT),
        ("", Some(code), b'^') => key(keys::numbered(code), KeyModifiers::CONTROL),
        // `R` also ends a report of the cursor's position, which is more likely than a modified F3.
        ("", _, b'R') => Parsed::Reply(Reply::Column(number(1)?)),
        ("", None | Some(1), letter) => key(keys::lettered(letter), modifiers),
        _ => return None,
    })
}

fn mouse(code: u32, column: u32, row: u32, released: bool) -> Parsed {
    keys::mouse(code, column, row, released)
        .map_or(Parsed::Unknown, |event| Parsed::Input(Input::Mouse(event)))
}

/// An OSC, DCS or APC string. Any control character but its terminator cuts it short.
fn string(bytes: &[u8]) -> Option<(Parsed, usize)> {
    let end = 2 + bytes[2..].iter().position(u8::is_ascii_control)?;
    let length = match bytes[end..] {
        [0x1b] => return None,
        [0x1b, b'\\', ..] => end + 2,
        [0x07, ..] => end + 1,
        _ => return Some((Parsed::Unknown, end)),
    };
    let text = str::from_utf8(&bytes[1..end]).unwrap_or_default();
    let name = text.strip_prefix("P>|").map(|name| Reply::Name(name.to_owned()));
    let reply = name.or_else(|| Some(Reply::Background { light: is_light(text.strip_prefix("]11;")?)? }));
    Some((reply.map_or(Parsed::Unknown, Parsed::Reply), length))
}

/// `color` is X11's `rgb:R/G/B`, with one to four hexadecimal digits in each.
fn is_light(color: &str) -> Option<bool> {
    let mut channels = color.split_once(':')?.1.split('/').map(|digits| {
        let value = u16::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= 4)?;
        Some(f32::from(value) / ((1u32 << (4 * digits.len())) - 1) as f32)
    });
    Some(0.299 * channels.next()?? + 0.587 * channels.next()?? + 0.114 * channels.next()?? > 0.5)
}
