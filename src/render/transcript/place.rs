//! Places in the laid-out transcript.

use std::sync::Arc;

use crate::log::EntryId;
use crate::render::Row;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub entry: EntryId,
    pub block: usize,
    pub row: usize,
}

/// A place, with the rows of its block.
#[derive(Clone)]
pub struct Spot {
    pub place: Place,
    pub rows: Arc<[Row]>,
}

impl Spot {
    pub fn row(&self) -> &Row {
        &self.rows[self.place.row]
    }

    /// Whether this is the blank row that sets an entry apart from the one before.
    pub fn is_gap(&self) -> bool {
        (self.place.block, self.place.row) == (0, 0) && self.row().pieces.is_empty()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Toward {
    Start,
    End,
}

impl Toward {
    pub fn of(distance: i32) -> Self {
        if distance < 0 { Self::Start } else { Self::End }
    }
}
