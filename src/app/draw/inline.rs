//! Inline mode. What has settled is printed into the terminal's scrollback, and only a few rows under it are
//! drawn again. Whatever needs the whole screen borrows the alternate one for as long as it is open.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::app::areas::Areas;
use crate::app::context::Context;
use crate::app::panels::{Content, chrome};
use crate::app::tab::Tab;
use crate::harness::SessionId;
use crate::render::transcript::{Scene, WantedCard};
use crate::render::{self, Canvas, Piece, Row};
use crate::script::Place;

/// Room for the keys that may follow the start of a sequence.
const SEQUENCE_ROWS: u16 = 12;

#[derive(Default)]
pub struct Inline {
    /// The rows above the composer, while the last frame was drawn inline.
    tail: Option<Vec<Row>>,
    /// The tab whose rows were printed last.
    printed_from: Option<SessionId>,
    /// Settled rows may be left for another frame.
    pub has_backlog: bool,
}

impl Inline {
    pub fn is_drawn(&self) -> bool {
        self.tail.is_some()
    }

    pub fn tail(&self) -> &[Row] {
        self.tail.as_deref().unwrap_or_default()
    }

    /// Before quitting: the live tail stays in the scrollback as it is.
    pub fn leave(&mut self, tab: &mut Tab, cx: &mut Context) {
        if cx.is_inline() && cx.terminal.is_shown() {
            cx.terminal.set_inline(Some(1));
            while self.print_settled(true, tab, cx) {}
        }
    }

    /// Picks the screen for the frame whose areas have been worked out. Inline, prints what has settled and packs
    /// the areas into the rows that they need.
    pub fn choose_screen(&mut self, tab: &mut Tab, cx: &mut Context) {
        if !cx.is_inline() || needs_whole_screen(tab) || cx.keyboard.prefixed {
            self.tail = None;
            self.has_backlog = false;
            cx.terminal.set_inline(None);
            return;
        }
        if !self.is_drawn() {
            cx.terminal.set_inline(Some(1));
        }
        // Until a session is open, its history may yet be put in front of what there is.
        self.has_backlog = cx.engine.current().session.id.is_some() && self.print_settled(false, tab, cx);

        let (size, heading) = (cx.terminal.size(), self.tab_heading(cx));
        let (theme, areas, specs) = (&*cx.theme, &mut cx.areas, &cx.engine.document.panels);
        let (view, scene) = tab.transcript.with(&cx.engine.current().session.transcript, theme);
        let screen = Rect { y: 0, height: size.height, ..areas.composer };
        // Rows that a narrower window wraps past its top cannot be erased, so leave room for them.
        let most = areas.body.height.min(size.height / 3);
        let mut tail = view.live_tail(scene, screen, most.into());
        let mut body = 0;
        areas.panels.retain(|(name, area)| match specs.get(name).zip(tab.panels.get_mut(name)) {
            Some((spec, panel)) if spec.place == Place::Full && tail.is_empty() => {
                body = body.max(chrome::height(spec, panel, area.width, areas.body.height, theme));
                true
            }
            found => found.is_some_and(|(spec, _)| spec.place == Place::Composer),
        });
        if body == 0 {
            tail.splice(0..0, heading);
            body = tail.len() as u16;
        }
        if !cx.keyboard.pending.is_empty() {
            body = body.max(SEQUENCE_ROWS.min(areas.body.height));
        }
        let is_strip = |name: &str| specs.get(name).is_some_and(|spec| spec.place == Place::Composer);
        let height = pack(areas, body, cx.engine.conversations().len() > 1, is_strip, size.height);
        self.tail = Some(tail);
        cx.terminal.set_inline(Some(height));
    }

    /// The rows that part the current tab's conversation from another's that was printed above it.
    fn tab_heading(&self, cx: &Context) -> Vec<Row> {
        let current = cx.engine.current();
        if self.printed_from.is_none_or(|last| last == current.id) {
            return Vec::new();
        }
        let rule = cx.theme.glyph("border.horizontal").repeat(2);
        let number = match cx.engine.position(current.id) {
            Ok(at) if cx.engine.conversations().len() > 1 => format!("{} ", at + 1),
            _ => String::new(),
        };
        let heading =
            Piece::new(format!(" {rule} {number}{} {rule}", current.name()), cx.theme.tone("accent"));
        vec![Row::default(), render::truncate(&[heading], cx.areas.composer.width.into())]
    }

    /// Returns whether there was anything to print.
    fn print_settled(&mut self, force: bool, tab: &mut Tab, cx: &mut Context) -> bool {
        let (heading, layer) = (self.tab_heading(cx), &mut tab.transcript);
        let transcript = &cx.engine.current().session.transcript;
        let scene = Scene { transcript, cards: &layer.requests.cards, theme: &cx.theme };
        let is_drawn = |card: &WantedCard| layer.requests.is_drawn(card, transcript);
        let Rect { x, width, .. } = cx.areas.composer;
        let mut rows = layer.view.take_settled(scene, width, is_drawn, force);
        if rows.is_empty() {
            return false;
        }
        self.printed_from = Some(tab.session);
        rows.splice(0..0, heading);
        // What still runs goes on in the background, unless dtui is ending.
        let spinner = cx.theme.glyph(if force { "stopped" } else { "pending" });
        for rows in rows.chunks(u8::MAX.into()) {
            let mut buffer = Buffer::empty(Rect::new(0, 0, cx.terminal.size().width, rows.len() as u16));
            let area = Rect { x, width, ..buffer.area };
            render::paint_rows(rows, area, &mut buffer, &mut Canvas { spinner, spinning: false });
            cx.terminal.print(&buffer);
        }
        true
    }
}

fn needs_whole_screen(tab: &Tab) -> bool {
    let mut opened = tab.panels.iter().filter(|panel| !panel.pinned).chain(tab.panels.focused());
    opened.any(|panel| panel.content == Content::Tree && panel.place != Place::Composer)
        || tab.transcript.view.is_browsed()
        || tab.panes.set.is_shown()
}

/// Stacks the areas from the top, with `body` rows for the tail, and returns their height. The header is worth
/// its row only for tabs, and goes below, so that nothing parts the tail from what was printed.
fn pack(areas: &mut Areas, body: u16, with_header: bool, is_strip: impl Fn(&str) -> bool, most: u16) -> u16 {
    let mut next = 0;
    let mut place = |area: &mut Rect| {
        area.y = next;
        area.height = area.height.min(most - next);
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
    let Areas { ask, notices, composer, popup, header, status, .. } = areas;
    for area in [ask, notices, composer, popup, header, status] {
        place(area);
    }
    areas.transcript = Rect::default();
    next
}
