//! A part of a panel that may be taller than its room. It is laid out only as far as it has been scrolled.

use super::window::Room;
use super::{Node, layout};
use crate::render::{Piece, Row, highlight, truncate};

/// The most rows that one move lays out, so that no key stalls on a huge text.
const LONGEST_MOVE: usize = 2000;

#[derive(Debug)]
pub struct Scroll {
    node: Node,
    /// Rows scrolled from the start, or from the end if that is where the node is anchored.
    offset: usize,
    width: usize,
    rows: Vec<Row>,
    /// How many rows were asked for; with fewer, `rows` is all of them.
    asked: usize,
    /// The highlighter's epoch, if colours were missing.
    waiting: Option<u64>,
}

pub fn follows_end(node: &Node) -> bool {
    matches!(node, Node::Output { window, .. } | Node::Code { window, .. } | Node::Diff { window, .. } if window.from_end)
}

impl Scroll {
    pub fn new(node: &Node) -> Self {
        Self { node: node.clone(), offset: 0, width: 0, rows: Vec::new(), asked: 0, waiting: None }
    }

    pub fn forget_rows(&mut self) {
        self.asked = 0;
    }

    pub fn rewind(&mut self) {
        self.offset = 0;
    }

    pub fn overflows(&self, height: usize) -> bool {
        self.rows.len() > height
    }

    pub fn step(&mut self, down: isize) {
        let away = if follows_end(&self.node) { down.saturating_neg() } else { down };
        self.offset = self.offset.saturating_add_signed(away).min(self.rows.len() + LONGEST_MOVE);
    }

    /// How many rows `node` has, counting no further than is needed to fill `room`.
    pub fn height(&mut self, node: &Node, room: Room) -> usize {
        // Output that is being read above its end holds still until the reader comes back.
        let held = self.offset > 0 && follows_end(&self.node) && follows_end(node);
        if !held && self.node != *node {
            self.node = node.clone();
            self.forget_rows();
        }
        if self.width != room.width || self.waiting.is_some_and(|epoch| highlight::epoch() > epoch) {
            self.width = room.width;
            self.forget_rows();
        }
        let needed = self.offset + room.rows + 1;
        if self.asked < needed && self.rows.len() >= self.asked {
            self.asked = needed + needed.min(LONGEST_MOVE) / 2;
            let room = Room { rows: self.asked, ..room };
            (self.rows, self.waiting) = highlight::watch(|| layout::page(&self.node, room).rows);
        }
        self.rows.len()
    }

    /// At most `room.rows` rows, the last of which says if there is more below.
    pub fn rows(&mut self, node: &Node, room: Room) -> Vec<Row> {
        let spare = self.height(node, room).saturating_sub(room.rows);
        self.offset = self.offset.min(spare);
        let top = if follows_end(&self.node) { spare - self.offset } else { self.offset };
        let mut rows: Vec<_> = self.rows[top..].iter().take(room.rows).cloned().collect();
        if top < spare
            && let [_, _, .., last] = rows.as_mut_slice()
        {
            let text = format!("{} {}", room.theme.glyph("down"), room.theme.translate("more below"));
            *last = truncate(&[Piece::decoration(text, room.theme.tone("muted"))], room.width);
        }
        rows
    }
}
