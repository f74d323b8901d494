//! Keeps typing that was meant for the composer from answering an ask.
//!
//! No fixed delay can do that, since a person may go on typing for any length of time. An ask takes
//! keys only once the keyboard has rested, and a letter answers only if no other key follows it.

use std::time::{Duration, Instant};

use crate::script::Binding;
use crate::terminal::Key;

/// Nobody has read a request sooner than this.
const TIME_TO_READ: Duration = Duration::from_millis(500);
/// Longer than a typist's pause between two words.
const REST: Duration = Duration::from_millis(1500);
/// Longer than the time between two letters of a word.
const ALONE: Duration = Duration::from_millis(600);

pub struct Guard {
    takes_keys_at: Instant,
    held: Option<Held>,
}

/// A letter that is either an answer or the start of a sentence.
pub struct Held {
    pub key: Key,
    pub binding: Binding,
    answers_at: Instant,
}

impl Guard {
    pub fn new(shown: Instant) -> Self {
        Self { takes_keys_at: shown + TIME_TO_READ, held: None }
    }

    /// Notes a key that went somewhere else.
    pub fn typed(&mut self, at: Instant) {
        self.takes_keys_at = self.takes_keys_at.max(at + REST);
    }

    pub fn takes_keys(&self, now: Instant) -> bool {
        now >= self.takes_keys_at
    }

    /// `drafting` says that the composer has text, whose writer may only be thinking of the next letter.
    pub fn hold(&mut self, key: Key, binding: Binding, drafting: bool, now: Instant) {
        self.held = Some(Held { key, binding, answers_at: now + if drafting { REST } else { ALONE } });
    }

    pub fn held(&self) -> Option<&Held> {
        self.held.as_ref()
    }

    /// Gives back the held letter, because another key came after it.
    pub fn release(&mut self) -> Option<Held> {
        self.held.take()
    }

    /// The held letter, once it has stood alone for long enough.
    pub fn answer(&mut self, now: Instant) -> Option<Held> {
        self.held.take_if(|held| now >= held.answers_at)
    }

    /// When something next changes by itself. `is_waiting` says that only the guard keeps keys from the ask.
    pub fn deadline(&self, is_waiting: bool) -> Option<Instant> {
        self.held.as_ref().map(|held| held.answers_at).or(is_waiting.then_some(self.takes_keys_at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typing_keeps_the_keys_however_long_it_goes_on() {
        let mut now = Instant::now();
        let mut guard = Guard::new(now);
        let mut random = fastrand::Rng::with_seed(1);
        guard.typed(now);
        for _ in 0..10_000 {
            now += Duration::from_millis(random.u64(20..1400));
            assert!(!guard.takes_keys(now));
            guard.typed(now);
        }
        assert!(guard.takes_keys(now + REST));
    }

    #[test]
    fn a_letter_answers_only_once_it_has_stood_alone() {
        let now = Instant::now();
        let mut guard = Guard::new(now);
        guard.hold("y".parse().unwrap(), Binding::new("approval.allow"), false, now);
        assert!(guard.answer(now + ALONE / 2).is_none());
        assert!(guard.answer(now + ALONE).is_some());
    }
}
