//! The addresses that links such as `[text][label]` stand for, from lines such as `[label]: address`.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use crate::render::sanitize;

/// `file:` is left out: a terminal may run what it points to, and the model chose it.
const SCHEMES: [&str; 3] = ["https://", "http://", "mailto:"];

#[derive(Clone, Debug, Default)]
pub struct References {
    addresses: HashMap<String, Arc<str>>,
    /// The label that was defined last, and where its line starts.
    newest: Option<(String, usize)>,
}

impl References {
    pub fn address(&self, label: &str) -> Option<&str> {
        self.addresses.get(&label.to_lowercase()).map(|address| &**address)
    }

    /// Takes in the line at `start`, if it is the first to define its label. `[^1]:` starts a footnote, and only
    /// an address that can be a link counts: `[WARN]: retrying` is a line of a log.
    pub fn read(&mut self, line: &str, start: usize) {
        let Some((label, rest)) = line.strip_prefix('[').and_then(|line| line.split_once("]:")) else {
            return;
        };
        let rest = sanitize(rest);
        let address = rest.split_whitespace().next().and_then(|word| safe(word.trim_matches(['<', '>'])));
        if let Some(address) = address.filter(|_| !label.is_empty() && !label.starts_with('^'))
            && let Entry::Vacant(entry) = self.addresses.entry(label.to_lowercase())
        {
            self.newest = Some((entry.key().clone(), start));
            entry.insert(address);
        }
    }

    /// Whether a line from `offset` on has defined a label.
    pub fn any_from(&self, offset: usize) -> bool {
        self.newest.as_ref().is_some_and(|&(_, start)| start >= offset)
    }

    /// Forgets what the last line defined, which starts at `offset`. Says whether there was anything.
    pub fn forget_from(&mut self, offset: usize) -> bool {
        let unfinished = self.newest.take_if(|(_, start)| *start >= offset);
        unfinished.and_then(|(label, _)| self.addresses.remove(&label)).is_some()
    }
}

pub fn safe(target: &str) -> Option<Arc<str>> {
    let has =
        |scheme: &&str| target.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme));
    SCHEMES.iter().any(has).then(|| target.into())
}
