//! Messages in the user's language. A message is translated where it is put together, by its template.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

use parking_lot::RwLock;

/// Translations by their English.
pub type Strings = Arc<HashMap<String, String>>;

static IN_USE: RwLock<Option<Strings>> = RwLock::new(None);

/// Translates an English template, and replaces each `%s` with the next value.
#[macro_export]
macro_rules! tr {
    ($english:literal $(, $value:expr)* $(,)?) => {
        $crate::base::language::format($english, &[$(&$value),*])
    };
}

/// Sets the language of every thread's messages. Until then they are English, as scripts expect.
pub fn set(strings: Strings) {
    *IN_USE.write() = Some(strings);
}

pub fn format(english: &str, values: &[&dyn Display]) -> String {
    let strings = IN_USE.read().clone();
    let translated = strings.as_ref().and_then(|strings| strings.get(english));
    fill(translated.map_or(english, String::as_str), values)
}

/// Replaces each `%s` of `template` with the next of `values`.
pub fn fill(template: &str, values: &[&dyn Display]) -> String {
    let mut parts = template.split("%s");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.zip(values).fold(first, |text, (part, value)| format!("{text}{value}{part}"))
}
