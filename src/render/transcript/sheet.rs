//! The layout of entries, made a block at a time and kept only for those near the view.
//!
//! An entry's first block is its head: the gap above it, and its title or card. If its text is open, the
//! blocks of that follow. The last block is its foot.

use std::collections::HashMap;
use std::sync::Arc;

use super::entry::{self, Form, Look};
use super::source::{Words, is_markdown};
use super::{Scene, TranscriptView};
use crate::log::{Body, EntryId};
use crate::render::markdown::Outline;
use crate::render::{Row, highlight};

/// Past this many laid-out rows or entries, those that the last frame did not use are dropped.
const KEPT_ROWS: usize = 3000;
const KEPT_SHEETS: usize = 500;

#[derive(Default)]
pub struct Sheets {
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

impl TranscriptView {
    /// The entry's sheet, brought up to date.
    pub(super) fn sheet(&mut self, scene: Scene, id: EntryId) -> Option<&mut Sheet> {
        let entry = scene.transcript.get(id)?;
        let look = self.look(scene, id, entry);
        let sheet = self.sheets.sheets.entry(id).or_insert_with(|| Sheet::new(look.clone(), &entry.body));
        if sheet.look != look {
            *sheet = Sheet::new(look, &entry.body);
        }
        if let Some(words) = Words::of(&entry.body).filter(|words| words.len() != sheet.length) {
            sheet.grow(words);
        }
        sheet.used = self.sheets.frame;
        Some(sheet)
    }

    pub(super) fn block_count(&mut self, scene: Scene, id: EntryId) -> usize {
        self.sheet(scene, id).map_or(0, |sheet| match sheet.look.form {
            Form::Hidden => 0,
            Form::Open => sheet.outline.blocks().len() + 2,
            Form::Folded | Form::Live => 2,
        })
    }

    /// `block` is less than [`Self::block_count`]. It may have no rows.
    pub(super) fn block(&mut self, scene: Scene, id: EntryId, block: usize) -> Arc<[Row]> {
        let (width, frame) = (self.sheets.width, self.sheets.frame);
        let (Some(entry), Some(sheet)) = (scene.transcript.get(id), self.sheet(scene, id)) else {
            return Arc::default();
        };
        let is_current = |laid: &&mut Laid| laid.provisional.is_none_or(|epoch| epoch == highlight::epoch());
        if let Some(laid) = sheet.blocks.get_mut(&block).filter(is_current) {
            laid.used = frame;
            return laid.rows.clone();
        }
        let layout =
            entry::Layout { scene, id, body: &entry.body, look: &sheet.look, outline: &sheet.outline, width };
        let (rows, provisional) = highlight::watch(|| Arc::<[Row]>::from(layout.block(block)));
        sheet.blocks.insert(block, Laid { rows: rows.clone(), provisional, used: frame });
        self.sheets.added += rows.len();
        rows
    }
}
