//! Which key or mouse event a byte or the numbers of a sequence stand for.

use crate::terminal::{Key, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

/// The first of kitty's private-use codes for the keypad, and the keys from there on.
const KEYPAD: u32 = 57399;
const KEYPAD_TEXT: &str = "0123456789./*-+\r=,";
const KEYPAD_MOVES: [KeyCode; 10] = {
    use KeyCode::*;
    [Left, Right, Up, Down, PageUp, PageDown, Home, End, Insert, Delete]
};

/// A character sent as itself.
pub fn plain(character: char) -> Key {
    let control = |character| Key::new(KeyCode::Char(character), KeyModifiers::CONTROL);
    match character {
        '\r' => KeyCode::Enter.into(),
        '\t' => KeyCode::Tab.into(),
        '\x1b' => KeyCode::Esc.into(),
        '\x7f' => KeyCode::Backspace.into(),
        '\0' => control(' '),
        '\x01'..='\x1f' => control(char::from(character as u8 + 0x40).to_ascii_lowercase()),
        _ => KeyCode::Char(character).into(),
    }
}

/// The character that [`plain`] makes `key` of, or that a terminal with no keyboard protocol sends for it.
pub fn character(key: Key) -> Option<char> {
    match key.code {
        KeyCode::Char(letter @ ('a'..='z' | '@'..='_')) if key.modifiers == KeyModifiers::CONTROL => {
            Some(char::from(letter as u8 & 0x1f))
        }
        _ => key.text().or_else(|| ('\0'..='\x7f').find(|&control| plain(control) == key)),
    }
}

/// No key types a C1 control: it is part of some sequence that dtui does not know.
pub fn is_real(key: &Key) -> bool {
    !matches!(key.code, KeyCode::Char(character) if character.is_control())
}

pub fn with_alt(key: Key) -> Key {
    Key::new(key.code, key.modifiers | KeyModifiers::ALT)
}

/// xterm's and kitty's modifier parameter: one more than a set of bits. The locks are left out.
pub fn modifiers(parameter: Option<u32>) -> KeyModifiers {
    let bits = parameter.unwrap_or(1).saturating_sub(1);
    flags(bits, &[KeyModifiers::SHIFT, KeyModifiers::ALT, KeyModifiers::CONTROL, KeyModifiers::SUPER])
}

fn flags(bits: u32, meanings: &[KeyModifiers]) -> KeyModifiers {
    meanings.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, flag)| *flag).collect()
}

/// The key that a sequence's final letter names.
pub fn lettered(letter: u8) -> Option<KeyCode> {
    Some(match letter {
        b'A' => KeyCode::Up,
        b'B' => KeyCode::Down,
        b'C' => KeyCode::Right,
        b'D' => KeyCode::Left,
        b'F' => KeyCode::End,
        b'H' => KeyCode::Home,
        b'P'..=b'S' => KeyCode::F(letter - b'P' + 1),
        b'Z' => KeyCode::BackTab,
        _ => return None,
    })
}

/// The key of `CSI number ~`.
pub fn numbered(number: u32) -> Option<KeyCode> {
    const FUNCTIONS: [u32; 20] =
        [11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24, 25, 26, 28, 29, 31, 32, 33, 34];
    Some(match number {
        1 | 7 => KeyCode::Home,
        2 => KeyCode::Insert,
        3 => KeyCode::Delete,
        4 | 8 => KeyCode::End,
        5 => KeyCode::PageUp,
        6 => KeyCode::PageDown,
        _ => KeyCode::F(FUNCTIONS.iter().position(|known| *known == number)? as u8 + 1),
    })
}

/// A key named by its code point. Kitty may add the `shifted` character, and the key's place on a US `base`
/// layout, so that Ctrl-C is Ctrl-C on a Cyrillic one.
pub fn coded(code: u32, shifted: Option<u32>, base: Option<u32>, mut modifiers: KeyModifiers) -> Option<Key> {
    let is_chord = !(modifiers - KeyModifiers::SHIFT).is_empty();
    let mut character = match code {
        57376..=57387 => return Some(Key::new(KeyCode::F((code - 57376) as u8 + 13), modifiers)),
        KEYPAD..=57416 => KEYPAD_TEXT.chars().nth((code - KEYPAD) as usize)?,
        57417..=57426 => return Some(Key::new(KEYPAD_MOVES[(code - 57417) as usize], modifiers)),
        57344..=63743 => return None,
        8 => '\x7f',
        128.. if is_chord => char::from_u32(base.unwrap_or(code))?,
        _ => char::from_u32(code)?,
    };
    let shifted = shifted.and_then(char::from_u32).or(character.is_ascii_punctuation().then_some(character));
    if let Some(symbol) = shifted.filter(|_| !character.is_alphabetic()) {
        if modifiers.contains(KeyModifiers::SHIFT) {
            character = symbol;
        }
        modifiers -= KeyModifiers::SHIFT;
    }
    if !modifiers.contains(KeyModifiers::SHIFT) && is_chord {
        // xterm applies Caps Lock to the letter of a chord.
        character.make_ascii_lowercase();
    }
    let key = plain(character);
    Some(Key::new(key.code, key.modifiers | modifiers))
}

/// `column` and `row` count from one.
pub fn mouse(code: u32, column: u32, row: u32, released: bool) -> Option<MouseEvent> {
    use MouseEventKind::*;
    let button = [MouseButton::Left, MouseButton::Middle, MouseButton::Right].get(code as usize & 3).copied();
    let kind = match (code >> 5, button) {
        (0, Some(button)) if released => Up(button),
        (0, Some(button)) => Down(button),
        // The oldest encoding does not say which button was let go.
        (0, None) => Up(MouseButton::Left),
        (1, Some(button)) => Drag(button),
        (1, None) => Moved,
        (2, _) if !released => [ScrollUp, ScrollDown, ScrollLeft, ScrollRight][code as usize & 3],
        _ => return None,
    };
    let cell = |number: u32| u16::try_from(number.saturating_sub(1)).ok();
    let modifiers = flags(code >> 2, &[KeyModifiers::SHIFT, KeyModifiers::ALT, KeyModifiers::CONTROL]);
    Some(MouseEvent { kind, column: cell(column)?, row: cell(row)?, modifiers })
}
