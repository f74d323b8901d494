//! The append-only log of one session, shared between the UI thread and the Lua threads that fold it.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::RwLock;

use super::Record;

#[derive(Clone, Default)]
pub struct Journal(Arc<RwLock<Pages>>);

#[derive(Default)]
struct Pages {
    records: VecDeque<Arc<Record>>,
    /// Counts the times that positions changed meaning: history was replaced or extended backwards.
    epoch: u64,
}

/// How far a reader has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    epoch: u64,
    position: usize,
}

impl Journal {
    pub fn append(&self, record: Arc<Record>) {
        self.0.write().records.push_back(record);
    }

    pub fn prepend(&self, records: &[Arc<Record>]) {
        let mut pages = self.0.write();
        records.iter().rev().for_each(|record| pages.records.push_front(record.clone()));
        pages.epoch += 1;
    }

    pub fn clear(&self) {
        let mut pages = self.0.write();
        pages.records.clear();
        pages.epoch += 1;
    }

    /// The records after `cursor` whose kind is `wanted`, and whether they start over from the
    /// beginning, in which case whatever was derived from earlier reads must be thrown away.
    pub fn read(&self, cursor: &mut Cursor, wanted: impl Fn(&str) -> bool) -> (Vec<Arc<Record>>, bool) {
        let pages = self.0.read();
        let restarted = cursor.epoch != pages.epoch;
        let unread = pages.records.range(if restarted { 0 } else { cursor.position }..);
        *cursor = Cursor { epoch: pages.epoch, position: pages.records.len() };
        (unread.filter(|record| wanted(record.event.kind())).cloned().collect(), restarted)
    }
}
