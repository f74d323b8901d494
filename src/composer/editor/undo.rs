//! The changes made to a text, in steps that can be taken back and made again.

use std::collections::VecDeque;

const STEPS: usize = 2_000;
/// The newest step is kept whatever its size.
const BYTES: usize = 128 << 20;

#[derive(Clone, Debug)]
pub struct Change {
    pub at: usize,
    pub removed: String,
    pub inserted: String,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub changes: Vec<Change>,
    /// Where the caret was before the first change.
    pub caret: usize,
}

impl Change {
    fn bytes(&self) -> usize {
        self.removed.len() + self.inserted.len()
    }
}

impl Step {
    fn bytes(&self) -> usize {
        self.changes.iter().map(Change::bytes).sum()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Undo {
    done: VecDeque<Step>,
    undone: Vec<Step>,
    /// The size of the texts in `done` and `undone` together.
    bytes: usize,
}

impl Undo {
    /// Records `change` as a step of its own, or as part of the last one.
    pub fn record(&mut self, change: Change, caret: usize, join: bool) {
        self.bytes -= self.undone.drain(..).map(|step| step.bytes()).sum::<usize>();
        self.bytes += change.bytes();
        match self.done.back_mut() {
            Some(step) if join => step.changes.push(change),
            _ => self.done.push_back(Step { changes: vec![change], caret }),
        }
        while self.done.len() > if self.bytes > BYTES { 1 } else { STEPS } {
            self.bytes -= self.done.pop_front().as_ref().map_or(0, Step::bytes);
        }
    }

    /// The step to take back.
    pub fn back(&mut self) -> Option<Step> {
        let step = self.done.pop_back()?;
        self.undone.push(step.clone());
        Some(step)
    }

    /// The step to make again.
    pub fn forward(&mut self) -> Option<Step> {
        let step = self.undone.pop()?;
        self.done.push_back(step.clone());
        Some(step)
    }
}
