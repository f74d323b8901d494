//! The layout of entries, made a block at a time and kept only for those near the view.
//!
//! An entry's first block is its head: the gap above it, and its title or card. If its text is open, the
//! blocks of that follow. The last block is its foot.

use std::collections::HashMap;
use std::sync::Arc;

use super::entry::{self, Form, Look, Scene};
use super::fold::Folds;
use super::place::{Place, Spot, Toward};
use super::source::{Words, is_markdown};
use crate::log::{Body, EntryId};
use crate::render::markdown::Outline;
use crate::render::{Row, highlight};

/// Past this many laid-out rows or entries, those that the last frame did not use are dropped.
const KEPT_ROWS: usize = 3000;
const KEPT_SHEETS: usize = 500;

#[derive(Default)]
pub struct Sheets {
    pub folds: Folds,
    width: usize,
    sheets: HashMap<EntryId, Sheet>,
    /// Rows laid out since the last eviction.
    added: usize,
    frame: u64,
}

pub struct Sheet {
    look: Look,
    /// Of the text that `outline` has taken in.
    length: usize,
    /// Empty while the text is folded.
    pub outline: Outline,
    blocks: HashMap<usize, Laid>,
    used: u64,
}

struct Laid {
    rows: Arc<[Row]>,
    /// Set if it lacked colours, which a later epoch of the highlighter may have.
    provisional: Option<u64>,
    used: u64,
}

impl Sheets {
    pub fn clear(&mut self) {
        self.sheets.values_mut().for_each(|sheet| sheet.blocks.clear());
    }

    /// Says whether the width changed. Outlines hold at any width.
    pub fn set_width(&mut self, width: usize) -> bool {
        let changed = std::mem::replace(&mut self.width, width) != width;
        if changed {
            self.clear();
        }
        changed
    }

    #[cfg(test)]
    pub fn rows_held(&self) -> usize {
        self.sheets.values().flat_map(|sheet| sheet.blocks.values()).map(|laid| laid.rows.len()).sum()
    }

    /// Whether a block that is laid out will look different once the highlighter has caught up.
    pub fn lacks_colors(&self, id: EntryId, block: usize) -> bool {
        self.sheets
            .get(&id)
            .and_then(|sheet| sheet.blocks.get(&block))
            .is_some_and(|laid| laid.provisional.is_some())
    }

    /// Ends a frame.
    pub fn trim(&mut self) {
        if self.added > KEPT_ROWS || self.sheets.len() > KEPT_SHEETS {
            self.added = 0;
            self.sheets.retain(|_, sheet| {
                sheet.blocks.retain(|_, laid| laid.used == self.frame);
                sheet.used == self.frame
            });
        }
        self.frame += 1;
    }

    /// The entry's sheet, brought up to date.
    pub fn sheet(&mut self, scene: Scene, id: EntryId) -> Option<&mut Sheet> {
        let entry = scene.transcript.get(id)?;
        let look = self.folds.look(scene, id, entry);
        let sheet = self.sheets.entry(id).or_insert_with(|| Sheet::new(look.clone(), &entry.body));
        if sheet.look != look {
            *sheet = Sheet::new(look, &entry.body);
        }
        if let Some(words) = Words::of(&entry.body).filter(|words| words.len() != sheet.length) {
            sheet.grow(words);
        }
        sheet.used = self.frame;
        Some(sheet)
    }

    pub fn block_count(&mut self, scene: Scene, id: EntryId) -> usize {
        self.sheet(scene, id).map_or(0, |sheet| match sheet.look.form {
            Form::Hidden => 0,
            Form::Open => sheet.outline.blocks().len() + 2,
            Form::Folded | Form::Live => 2,
        })
    }

    /// `block` is less than [`Self::block_count`]. It may have no rows.
    pub fn block(&mut self, scene: Scene, id: EntryId, block: usize) -> Arc<[Row]> {
        let (width, frame) = (self.width, self.frame);
        let (Some(entry), Some(sheet)) = (scene.transcript.get(id), self.sheet(scene, id)) else {
            return Arc::default();
        };
        let is_current = |laid: &&mut Laid| laid.provisional.is_none_or(|epoch| epoch == highlight::epoch());
        if let Some(laid) = sheet.blocks.get_mut(&block).filter(is_current) {
            laid.used = frame;
            return laid.rows.clone();
        }
        let layout =
            entry::Layout { scene, body: &entry.body, look: &sheet.look, outline: &sheet.outline, width };
        let (rows, provisional) = highlight::watch(|| Arc::<[Row]>::from(layout.block(block)));
        sheet.blocks.insert(block, Laid { rows: rows.clone(), provisional, used: frame });
        self.added += rows.len();
        rows
    }

    /// The last `rows` rows.
    pub fn tail(&mut self, scene: Scene, rows: usize) -> Vec<Spot> {
        let last = self.enter(scene, scene.transcript.ids().end - 1, None, Toward::Start);
        let mut spots = last.map(|last| self.stretch(scene, last, Toward::Start, rows)).unwrap_or_default();
        spots.reverse();
        spots
    }

    /// Up to `count` rows, from `first` on.
    pub fn stretch(&mut self, scene: Scene, first: Spot, toward: Toward, count: usize) -> Vec<Spot> {
        let mut spots = vec![first];
        while spots.len() < count
            && let Some(next) = self.step(scene, &spots[spots.len() - 1], toward)
        {
            spots.push(next);
        }
        spots.truncate(count);
        spots
    }

    /// The row that is `rows` after `spot`, or as near to it as there is one.
    pub fn walk(&mut self, scene: Scene, mut spot: Spot, rows: i32) -> Spot {
        for _ in 0..rows.unsigned_abs() {
            let Some(next) = self.step(scene, &spot, Toward::of(rows)) else { break };
            spot = next;
        }
        spot
    }

    fn step(&mut self, scene: Scene, spot: &Spot, toward: Toward) -> Option<Spot> {
        let Place { entry, block, row } = spot.place;
        let within = |row| Some(Spot { place: Place { row, ..spot.place }, rows: spot.rows.clone() });
        match toward {
            Toward::End if row + 1 < spot.rows.len() => within(row + 1),
            Toward::End => self.enter(scene, entry, Some(block + 1), toward),
            Toward::Start if row > 0 => within(row - 1),
            Toward::Start if block > 0 => self.enter(scene, entry, Some(block - 1), toward),
            Toward::Start => self.enter(scene, entry - 1, None, toward),
        }
    }

    /// The first row met on going into `entry`, at `block` or else at its near end, or into those beyond it.
    pub fn enter(
        &mut self,
        scene: Scene,
        mut entry: EntryId,
        mut block: Option<usize>,
        toward: Toward,
    ) -> Option<Spot> {
        let ids = self.folds.ids(scene.transcript);
        while ids.contains(&entry) {
            let count = self.block_count(scene, entry);
            let mut blocks = match (toward, block.take()) {
                (Toward::End, block) => block.unwrap_or(0)..count,
                (Toward::Start, block) => 0..block.map_or(count, |block| count.min(block + 1)),
            };
            while let Some(block) = if toward == Toward::End { blocks.next() } else { blocks.next_back() } {
                let rows = self.block(scene, entry, block);
                if let Some(last) = rows.len().checked_sub(1) {
                    let row = if toward == Toward::End { 0 } else { last };
                    return Some(Spot { place: Place { entry, block, row }, rows });
                }
            }
            entry += if toward == Toward::End { 1 } else { -1 };
        }
        None
    }
}

impl Sheet {
    fn new(look: Look, body: &Body) -> Self {
        let outline = if is_markdown(body) { Outline::default() } else { Outline::literal() };
        Self { look, length: 0, outline, blocks: HashMap::new(), used: 0 }
    }

    pub fn is_open(&self) -> bool {
        self.look.form == Form::Open
    }

    fn grow(&mut self, words: Words) {
        self.length = words.len();
        let unchanged = match self.look.form {
            Form::Open | Form::Live => self.outline.extend(&words.slice(0..words.len())),
            Form::Folded | Form::Hidden => 0,
        };
        // The head of an open entry does not depend on its text, once there is some.
        let kept = if self.is_open() && unchanged > 0 { unchanged + 1 } else { 0 };
        self.blocks.retain(|&block, _| block < kept);
    }
}
