//! Inline mode. What has settled is printed into the terminal's scrollback, and only a few rows under it are
//! drawn again. Whatever needs the whole screen borrows the alternate one for as long as it is open.

use std::time::Instant;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{Areas, panel};
use crate::app::input::Focus;
use crate::app::panels::Content;
use crate::app::{App, Damage, presence};
use crate::harness::Slot;
use crate::log::ToolStatus;
use crate::render::transcript::Scene;
use crate::render::{self, Canvas, Piece, Row};
use crate::script::Place;

/// Room for the keys that may follow the start of a sequence.
const SEQUENCE_ROWS: u16 = 12;

#[derive(Default)]
pub struct Inline {
    /// The user's choice since launch, which outranks the document's.
    pub chosen: Option<bool>,
    /// The rows above the composer, while the last frame was drawn inline.
    tail: Option<Vec<Row>>,
    /// The tab whose rows were printed last.
    printed_from: Option<Slot>,
    /// Settled rows may be left for another frame.
    backlog: bool,
}

impl Inline {
    pub fn is_drawn(&self) -> bool {
        self.tail.is_some()
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.backlog.then(Instant::now)
    }
}

impl App {
    pub(in crate::app) fn is_inline(&self) -> bool {
        self.inline.chosen.unwrap_or(self.document.settings.inline)
    }

    pub(in crate::app) fn tick_inline(&mut self) {
        if std::mem::take(&mut self.inline.backlog) {
            self.damage(Damage::Transcript);
            self.pacing.hurry();
        }
    }

    /// Before quitting: the live tail stays in the scrollback as it is.
    pub(in crate::app) fn leave_inline(&mut self) {
        if self.is_inline() && self.terminal.is_shown() {
            self.terminal.set_inline(Some(1));
            while self.print_settled(true) {}
        }
    }

    fn needs_whole_screen(&self) -> bool {
        let tab = self.current();
        let mut opened = tab.panels.iter().filter(|panel| !panel.standing).chain(tab.panels.focused());
        opened.any(|panel| panel.content == Content::Tree && panel.place != Place::Composer)
            || tab.transcript.is_browsed()
            || tab.panes.is_shown()
            || self.panes.prefixed
    }

    /// Picks the screen for the frame that has been laid out. Inline, prints what has settled and packs the
    /// frame into the rows that it needs.
    pub(super) fn choose_screen(&mut self) {
        if !self.is_inline() || self.needs_whole_screen() {
            self.inline.tail = None;
            self.terminal.set_inline(None);
            return;
        }
        if !self.inline.is_drawn() {
            self.terminal.set_inline(Some(1));
        }
        // Until a session is open, its history may yet be put in front of what there is.
        self.inline.backlog = self.current().session.id.is_some() && self.print_settled(false);

        let (size, heading) = (self.terminal.size(), self.tab_heading());
        let (tab, theme, areas) = (&mut self.tabs[self.current], &*self.theme, &mut self.areas);
        let scene = Scene { transcript: &tab.session.transcript, cards: &tab.cards, theme };
        let screen = Rect { y: 0, height: size.height, ..areas.composer };
        // Rows that a narrower window wraps past its top cannot be erased, so leave room for them.
        let most = areas.body.height.min(size.height / 3);
        let mut tail = tab.transcript.live_tail(scene, screen, most.into());
        let mut body = 0;
        areas.panels.retain(|(name, area)| match self.document.panels.get(name).zip(tab.panels.get(name)) {
            Some((spec, panel)) if spec.place == Place::Full && tail.is_empty() => {
                body = body.max(panel::height(spec, panel, area.width, areas.body.height, theme));
                true
            }
            found => found.is_some_and(|(spec, _)| spec.place == Place::Composer),
        });
        if body == 0 {
            tail.splice(0..0, heading);
            body = tail.len() as u16;
        }
        if !self.keys.pending.is_empty() {
            body = body.max(SEQUENCE_ROWS.min(areas.body.height));
        }
        let is_strip =
            |name: &str| self.document.panels.get(name).is_some_and(|spec| spec.place == Place::Composer);
        let height = pack(areas, body, self.tabs.len() > 1, is_strip, size.height);
        self.inline.tail = Some(tail);
        self.terminal.set_inline(Some(height));
    }

    /// The rows that part the current tab's conversation from another's that was printed above it.
    fn tab_heading(&self) -> Vec<Row> {
        let tab = self.current();
        if self.inline.printed_from.is_none_or(|last| last == tab.slot) {
            return Vec::new();
        }
        let rule = self.theme.glyph("border.horizontal").repeat(2);
        let number = if self.tabs.len() > 1 { format!("{} ", self.current + 1) } else { String::new() };
        let heading = format!(" {rule} {number}{} {rule}", presence::name(tab));
        let heading = Piece::new(heading, self.theme.tone("accent"));
        vec![Row::default(), render::truncate(&[heading], self.areas.composer.width.into())]
    }

    /// Returns whether there was anything to print.
    fn print_settled(&mut self, force: bool) -> bool {
        let heading = self.tab_heading();
        let (tab, theme) = (&mut self.tabs[self.current], &*self.theme);
        let scene = Scene { transcript: &tab.session.transcript, cards: &tab.cards, theme };
        let has_card = |id| {
            tab.shown_cards
                .get(&id)
                .is_some_and(|(props, answered)| *answered && props.call.status != ToolStatus::Running)
        };
        let Rect { x, width, .. } = self.areas.composer;
        let mut rows = tab.transcript.take_settled(scene, width, has_card, force);
        if rows.is_empty() {
            return false;
        }
        self.inline.printed_from = Some(tab.slot);
        rows.splice(0..0, heading);
        for rows in rows.chunks(u8::MAX.into()) {
            let mut buffer = Buffer::empty(Rect::new(0, 0, self.terminal.size().width, rows.len() as u16));
            let (area, spinner) = (Rect { x, width, ..buffer.area }, theme.glyph("stopped"));
            render::paint_rows(rows, area, &mut buffer, &mut Canvas { spinner, spinning: false });
            self.terminal.print(&buffer);
        }
        true
    }

    /// Finishes an inline frame. Returns whether the tail has a spinner.
    pub(super) fn paint_tail(&mut self, damage: Damage, now: Instant) -> bool {
        let is_composing = self.focus() != Focus::Composer || !self.current().composer.is_empty();
        let Some(tail) = self.inline.tail.as_ref().filter(|tail| !tail.is_empty()) else { return false };
        let (buffer, frames) = (self.terminal.buffer(), self.theme.spinner());
        let spinner = &frames[self.pacing.spins(now) as usize % frames.len()];
        let mut canvas = Canvas { spinner, spinning: false };
        if damage == Damage::All && self.keys.pending.is_empty() {
            render::paint_rows(tail, self.areas.body, buffer, &mut canvas);
        }
        // A hidden cursor rests on our first row, where a resize in mid-frame cannot make us lose our place.
        if let Some(caret) = self.areas.caret.take_if(|_| !is_composing) {
            buffer.set_style(Rect::new(caret.x, caret.y, 1, 1), Style::new().reversed());
        }
        canvas.spinning
    }
}

/// Stacks the areas from the top, with `body` rows for the tail, and returns their height. The header is worth
/// its row only for tabs, and goes below, so that nothing parts the tail from what was printed.
fn pack(areas: &mut Areas, body: u16, with_header: bool, is_strip: impl Fn(&str) -> bool, most: u16) -> u16 {
    let mut next = 0;
    let mut place = |area: &mut Rect| {
        (area.y, area.height) = (next, area.height.min(most - next));
        next += area.height;
    };
    let mut gap = Rect { height: u16::from(areas.body.height > body), ..areas.body };
    areas.body.height = body;
    areas.header.height *= u16::from(with_header);
    place(&mut areas.body);
    place(&mut gap);
    for (name, area) in &mut areas.panels {
        if is_strip(name) { place(area) } else { *area = areas.body }
    }
    [
        &mut areas.ask,
        &mut areas.notices,
        &mut areas.composer,
        &mut areas.popup,
        &mut areas.header,
        &mut areas.status,
    ]
    .into_iter()
    .for_each(&mut place);
    areas.transcript = Rect::default();
    next
}
