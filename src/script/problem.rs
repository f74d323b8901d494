//! A mistake in the config: where it is, what is wrong and what to try.

use std::fmt;

use super::data::Origin;
use crate::base::fuzzy;

/// More than anyone will read of one config. Looking for more would only delay these.
pub(super) const MOST_PROBLEMS: usize = 100;
/// Bytes of an unknown name that are repeated to the user.
const LONGEST_NAME: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub(super) origin: Origin,
    /// The line of the origin's file, where Lua knows it.
    pub(super) line: Option<u32>,
    /// The key, as Lua would write it. Empty for the file as a whole.
    pub(super) path: String,
    pub(super) message: String,
}

impl Problem {
    pub(super) fn new(origin: &Origin, path: &[&str], message: impl Into<String>) -> Self {
        Self { origin: origin.clone(), line: None, path: key_path(path), message: message.into() }
    }

    /// The plugin that is to blame, if one is.
    pub fn plugin(&self) -> Option<&str> {
        self.origin.plugin.as_deref()
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let separator = if self.path.is_empty() { "" } else { ": " };
        let text = format!("{}{line}: {}{separator}{}", self.origin.file, self.path, self.message);
        out.write_str(&crate::render::sanitize(&text))
    }
}

/// `keys.composer["ctrl-s"]`
pub(super) fn key_path(parts: &[impl AsRef<str>]) -> String {
    let mut path = String::new();
    for part in parts.iter().map(AsRef::as_ref) {
        let word = part.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        path += &match part.chars().next() {
            _ if part.parse::<usize>().is_ok() => format!("[{part}]"),
            Some(first) if word && !first.is_ascii_digit() && path.is_empty() => part.to_owned(),
            Some(first) if word && !first.is_ascii_digit() => format!(".{part}"),
            _ => format!("[{part:?}]"),
        };
    }
    path
}

/// `no command "turn.stear"; try "turn.steer"`. With nothing near, a short list is given whole.
pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let (name, known) = (&name[..name.floor_char_boundary(LONGEST_NAME)], Vec::from_iter(known));
    match fuzzy::nearest(name, known.iter().copied()).first() {
        Some(nearest) => format!("no {what} {name:?}; try {nearest:?}"),
        None if (1..=12).contains(&known.len()) => format!("no {what} {name:?}; try {}", known.join(", ")),
        None => format!("no {what} {name:?}"),
    }
}
