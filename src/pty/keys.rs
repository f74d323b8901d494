//! The bytes that a program reads for a key or a paste: xterm's, or kitty's protocol once it asks for that.

use alacritty_terminal::term::TermMode;

use crate::terminal::{Key, KeyCode, KeyModifiers};

/// Kitty's code for F13; the higher ones follow it.
const F13: u32 = 57376;

pub fn encode(key: Key, mode: TermMode) -> String {
    let kitty = mode.intersects(TermMode::DISAMBIGUATE_ESC_CODES | TermMode::REPORT_ALL_KEYS_AS_ESC);
    let modifiers = parameter(key.modifiers);
    let letter = |letter: char, single_shift: bool| match modifiers {
        1 if single_shift && !kitty => format!("\x1bO{letter}"),
        1 => format!("\x1b[{letter}"),
        _ => format!("\x1b[1;{modifiers}{letter}"),
    };
    let numbered = |number: u32, end: char| match modifiers {
        1 => format!("\x1b[{number}{end}"),
        _ => format!("\x1b[{number};{modifiers}{end}"),
    };
    let cursor = |name: char| letter(name, mode.contains(TermMode::APP_CURSOR));
    let all_keys = mode.contains(TermMode::REPORT_ALL_KEYS_AS_ESC);
    let character = match key.code {
        KeyCode::Up => return cursor('A'),
        KeyCode::Down => return cursor('B'),
        KeyCode::Right => return cursor('C'),
        KeyCode::Left => return cursor('D'),
        KeyCode::End => return cursor('F'),
        KeyCode::Home => return cursor('H'),
        KeyCode::Insert => return numbered(2, '~'),
        KeyCode::Delete => return numbered(3, '~'),
        KeyCode::PageUp => return numbered(5, '~'),
        KeyCode::PageDown => return numbered(6, '~'),
        // `CSI R` would read as a cursor position report.
        KeyCode::F(3) if kitty => return numbered(13, '~'),
        KeyCode::F(number @ 1..=4) => return letter(char::from(b'O' + number), true),
        KeyCode::F(number @ 5..=12) => {
            return numbered([15, 17, 18, 19, 20, 21, 23, 24][usize::from(number - 5)], '~');
        }
        KeyCode::F(number @ 13..) if kitty => return numbered(F13 + u32::from(number - 13), 'u'),
        KeyCode::F(number @ 13..) => {
            return encode(Key::new(KeyCode::F(number - 12), key.modifiers | KeyModifiers::SHIFT), mode);
        }
        KeyCode::Enter => '\r',
        KeyCode::Tab => '\t',
        KeyCode::Backspace => '\x7f',
        KeyCode::Esc => '\x1b',
        KeyCode::Char(character) => character,
        _ => return String::new(),
    };
    let ambiguous = modifiers != 1 || key.code == KeyCode::Esc;
    if all_keys || (kitty && ambiguous) {
        unambiguous(character, key, mode)
    } else {
        legacy(character, key, mode)
    }
}

fn parameter(modifiers: KeyModifiers) -> u8 {
    let order = [KeyModifiers::SHIFT, KeyModifiers::ALT, KeyModifiers::CONTROL, KeyModifiers::SUPER];
    1 + order.iter().enumerate().map(|(bit, held)| u8::from(modifiers.contains(*held)) << bit).sum::<u8>()
}

fn unambiguous(character: char, key: Key, mode: TermMode) -> String {
    let base = character.to_lowercase().next().unwrap_or(character);
    let shifted = key.modifiers.contains(KeyModifiers::SHIFT) || base != character;
    let upper = base.to_uppercase().next().unwrap_or(base);
    let mut sequence = format!("\x1b[{}", u32::from(base));
    if shifted && upper != base && mode.contains(TermMode::REPORT_ALTERNATE_KEYS) {
        sequence += &format!(":{}", u32::from(upper));
    }
    let modifiers = parameter(if shifted { key.modifiers | KeyModifiers::SHIFT } else { key.modifiers });
    match key.text().filter(|_| mode.contains(TermMode::REPORT_ASSOCIATED_TEXT)) {
        Some(text) => format!("{sequence};{modifiers};{}u", u32::from(text)),
        None if modifiers == 1 => sequence + "u",
        None => format!("{sequence};{modifiers}u"),
    }
}

fn legacy(character: char, key: Key, mode: TermMode) -> String {
    let held = |modifier| key.modifiers.contains(modifier);
    let (control, shift) = (held(KeyModifiers::CONTROL), held(KeyModifiers::SHIFT));
    let plain = match character {
        // Typing the bare letter for Cmd-K would be worse than nothing.
        _ if held(KeyModifiers::SUPER) => return String::new(),
        '\t' if shift => "\x1b[Z".into(),
        '\r' if mode.contains(TermMode::LINE_FEED_NEW_LINE) => "\r\n".into(),
        _ if control => control_code(character).into(),
        _ if shift => character.to_uppercase().collect(),
        _ => character.to_string(),
    };
    if held(KeyModifiers::ALT) { format!("\x1b{plain}") } else { plain }
}

fn control_code(character: char) -> char {
    match character {
        'a'..='z' | '@'..='_' => char::from(character as u8 & 0x1f),
        ' ' | '2' => '\0',
        '3'..='7' => char::from(character as u8 - b'3' + 0x1b),
        '~' => '\x1e',
        '/' | '-' => '\x1f',
        '8' | '?' => '\x7f',
        '\x7f' => '\x08',
        _ => character,
    }
}

/// Control characters are left out, so a paste can neither end its own brackets nor send a signal.
pub fn paste(text: &str, mode: TermMode) -> String {
    let kept = text.chars().filter(|character| !character.is_control() || matches!(character, '\n' | '\t'));
    let text: String = kept.map(|character| if character == '\n' { '\r' } else { character }).collect();
    if mode.contains(TermMode::BRACKETED_PASTE) { format!("\x1b[200~{text}\x1b[201~") } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(mode: TermMode, table: &[(&str, &str)]) {
        for (name, bytes) in table {
            assert_eq!(encode(name.parse().unwrap(), mode), *bytes, "{name}");
        }
    }

    #[test]
    fn a_program_that_asked_for_nothing_gets_xterms_bytes() {
        check(TermMode::default(), &[("é", "é"), ("G", "G"), ("esc", "\x1b"), ("shift-enter", "\r")]);
        check(TermMode::default(), &[("ctrl-c", "\x03"), ("ctrl-space", "\0"), ("ctrl-_", "\x1f")]);
        check(TermMode::default(), &[("alt-shift-b", "\x1bB"), ("ctrl-alt-h", "\x1b\x08"), ("super-k", "")]);
        check(
            TermMode::default(),
            &[("up", "\x1b[A"), ("shift-tab", "\x1b[Z"), ("ctrl-delete", "\x1b[3;5~")],
        );
        check(TermMode::default(), &[("f3", "\x1bOR"), ("f11", "\x1b[23~"), ("f13", "\x1b[1;2P")]);
        check(TermMode::APP_CURSOR, &[("up", "\x1bOA"), ("home", "\x1bOH"), ("ctrl-up", "\x1b[1;5A")]);
    }

    #[test]
    fn kittys_flags_each_add_their_detail() {
        let first = TermMode::DISAMBIGUATE_ESC_CODES;
        check(first, &[("G", "G"), ("enter", "\r"), ("shift-enter", "\x1b[13;2u"), ("esc", "\x1b[27u")]);
        check(first, &[("ctrl-i", "\x1b[105;5u"), ("f3", "\x1b[13~"), ("f14", "\x1b[57377u")]);
        check(first | TermMode::REPORT_ALTERNATE_KEYS, &[("ctrl-shift-a", "\x1b[97:65;6u")]);
        let all = TermMode::REPORT_ALL_KEYS_AS_ESC;
        check(all, &[("a", "\x1b[97u"), ("A", "\x1b[97;2u"), ("enter", "\x1b[13u")]);
        check(all | TermMode::REPORT_ASSOCIATED_TEXT, &[("A", "\x1b[97;2;65u"), ("ctrl-a", "\x1b[97;5u")]);
    }

    #[test]
    fn a_paste_cannot_close_its_own_brackets() {
        assert_eq!(paste("a\x1b[201~\nb", TermMode::BRACKETED_PASTE), "\x1b[200~a[201~\rb\x1b[201~");
        assert_eq!(paste("a\x03\tb", TermMode::default()), "a\tb");
    }
}
