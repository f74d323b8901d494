//! The bytes that a terminal sends for a key. Written apart from dtui's own encoder, as a second opinion.

const SHIFT: u8 = 1;
const ALT: u8 = 2;
const CONTROL: u8 = 4;

/// `name` is like `a`, `G`, `ctrl-x`, `shift-enter` or `f5`; `modern` is whether kitty's protocol is on.
pub fn encode(name: &str, modern: bool) -> String {
    let (mut key, mut modifiers) = (name, 0);
    while let Some((prefix, rest)) = key.split_once('-').filter(|(_, rest)| !rest.is_empty()) {
        modifiers |= match prefix {
            "shift" => SHIFT,
            "alt" => ALT,
            "ctrl" => CONTROL,
            _ => panic!("no modifier {prefix:?} in {name:?}"),
        };
        key = rest;
    }
    let letter = |letter: char| match modifiers {
        0 => format!("\x1b[{letter}"),
        _ => format!("\x1b[1;{}{letter}", modifiers + 1),
    };
    let tilde = |number: u8| match modifiers {
        0 => format!("\x1b[{number}~"),
        _ => format!("\x1b[{number};{}~", modifiers + 1),
    };
    match key {
        "up" => letter('A'),
        "down" => letter('B'),
        "right" => letter('C'),
        "left" => letter('D'),
        "end" => letter('F'),
        "home" => letter('H'),
        "insert" => tilde(2),
        "delete" => tilde(3),
        "pageup" => tilde(5),
        "pagedown" => tilde(6),
        "enter" => character('\r', modifiers, modern),
        "tab" => character('\t', modifiers, modern),
        "esc" => character('\x1b', modifiers, modern),
        "space" => character(' ', modifiers, modern),
        "backspace" => character('\x7f', modifiers, modern),
        _ if key.chars().count() == 1 => character(key.chars().next().unwrap(), modifiers, modern),
        _ => match key.strip_prefix('f').and_then(|number| number.parse::<usize>().ok()) {
            Some(number @ 1..=12) => tilde([11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24][number - 1]),
            _ => panic!("no key called {name:?}"),
        },
    }
}

fn character(key: char, modifiers: u8, modern: bool) -> String {
    let is_text = modifiers & !SHIFT == 0 && !key.is_control();
    let kitty = format!("\x1b[{};{}u", u32::from(key), modifiers + 1);
    if modern && !is_text && (modifiers != 0 || key == '\x1b') {
        return kitty.replace(";1u", "u");
    }
    let legacy = match (key, modifiers & !ALT) {
        (_, 0) => key.to_string(),
        ('\t', SHIFT) => "\x1b[Z".to_owned(),
        (_, SHIFT) if !key.is_control() => key.to_uppercase().to_string(),
        ('a'..='z' | '@'..='_' | ' ', CONTROL) => char::from(key as u8 & 0x1f).to_string(),
        // There are no legacy bytes for it, and the test means this very key.
        _ => return kitty,
    };
    if modifiers & ALT == 0 { legacy } else { format!("\x1b{legacy}") }
}
