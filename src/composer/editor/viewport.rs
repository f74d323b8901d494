//! The part of the text that is in view, and what is known of its wrapping.

use std::collections::BTreeSet;

/// The width assumed until the editor is first laid out.
const DEFAULT_WIDTH: usize = 80;

#[derive(Clone, Debug)]
pub struct Viewport {
    pub width: usize,
    /// A position in the first row shown.
    pub top: usize,
    /// Known starts of wrapped rows, from which wrapping can resume in the middle of a long line.
    pub starts: BTreeSet<usize>,
}

impl Default for Viewport {
    fn default() -> Self {
        Self { width: DEFAULT_WIDTH, top: 0, starts: BTreeSet::new() }
    }
}

impl Viewport {
    /// Forgets what a change at `at` may move. That includes rows just before it, which a word may now fit.
    pub fn forget_from(&mut self, at: usize) {
        self.starts.split_off(&at);
        for _ in 0..3 {
            self.starts.pop_last();
        }
    }
}
