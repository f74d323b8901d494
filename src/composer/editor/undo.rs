//! The changes made to a text, in steps that can be taken back and made again.

use std::collections::VecDeque;

const STEPS: usize = 2_000;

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

#[derive(Clone, Debug, Default)]
pub struct Undo {
    done: VecDeque<Step>,
    undone: Vec<Step>,
}

impl Undo {
    /// Records `change` as a step of its own, or as part of the last one.
    pub fn record(&mut self, change: Change, caret: usize, join: bool) {
        self.undone.clear();
        match self.done.back_mut() {
            Some(step) if join => step.changes.push(change),
            _ => self.done.push_back(Step { changes: vec![change], caret }),
        }
        if self.done.len() > STEPS {
            self.done.pop_front();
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
