//! What reading the transcript needs of the app: the mouse, the agent's images and the terminal's scrollback.

use std::collections::{HashMap, HashSet};

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use serde_json::Value;

use super::input::WHEEL_ROWS;
use super::{App, Damage};
use crate::harness::{Query, Slot};
use crate::log::{Body, EntryId, Level};
use crate::render::transcript::{Release, Scene, TranscriptView, is_settled, source};
use crate::render::{self, Canvas, Piece, Row, Theme};
use crate::terminal::{MouseButton, MouseEvent, MouseEventKind};

/// Rows written to the scrollback between two looks at the keyboard.
const PRINTED_AT_ONCE: usize = 1000;
/// Of each tool result, in the scrollback.
const PRINTED_ROWS: usize = 20;

#[derive(Default)]
pub struct Reading {
    /// The button went down on the transcript, and is still down.
    is_dragging: bool,
    /// The images that the agent has been asked for, and those that it owes, by the query's ticket.
    asked: HashSet<(EntryId, usize)>,
    owed: HashMap<u64, (EntryId, usize)>,
    /// The first entry that has not been written to the scrollback.
    unprinted: Option<EntryId>,
}

impl App {
    /// Acts on a tab's view of its transcript.
    pub(super) fn read<T>(
        &mut self,
        slot: Slot,
        action: impl FnOnce(&mut TranscriptView, Scene) -> T,
    ) -> anyhow::Result<T> {
        let theme = self.theme.clone();
        let tab = self.tab(slot)?;
        Ok(action(
            &mut tab.transcript,
            Scene { transcript: &tab.session.transcript, cards: &tab.cards, theme: &theme },
        ))
    }

    /// Returns whether the event was the transcript's.
    pub(super) fn mouse_on_transcript(&mut self, event: MouseEvent) -> bool {
        let at = Position::new(event.column, event.row);
        let is_over = self.areas.transcript.contains(at)
            && self.areas.panel_at(at).is_none()
            && !self.areas.ask.contains(at);
        let tab = &mut self.tabs[self.current];
        let scene = Scene { transcript: &tab.session.transcript, cards: &tab.cards, theme: &self.theme };
        match event.kind {
            MouseEventKind::ScrollUp if is_over => tab.transcript.scroll(scene, -WHEEL_ROWS),
            MouseEventKind::ScrollDown if is_over => tab.transcript.scroll(scene, WHEEL_ROWS),
            MouseEventKind::Down(MouseButton::Left) => {
                tab.reading.is_dragging = is_over;
                if !is_over {
                    return false;
                }
                tab.panels.blur();
                tab.transcript.press(at);
            }
            MouseEventKind::Drag(MouseButton::Left) if tab.reading.is_dragging => {
                tab.transcript.drag(scene, at)
            }
            MouseEventKind::Up(_) if std::mem::take(&mut tab.reading.is_dragging) => {
                if tab.transcript.release(scene) == Release::Selected
                    && let Some(text) = tab.transcript.selected_text(scene)
                {
                    self.terminal.copy(text);
                }
            }
            _ => return false,
        }
        self.damage(Damage::All);
        true
    }

    /// Carries on, after a frame, with what the transcript in it still lacks.
    pub(super) fn keep_reading(&mut self) {
        let tab = self.current();
        if tab.transcript.wants_frame(&tab.session.transcript) {
            self.pacing.hurry();
        }
        self.request_images();
    }

    /// Asks the agent for the images in view that it holds.
    fn request_images(&mut self) {
        let tab = &mut self.tabs[self.current];
        if !render::image::can_show(&self.theme) || tab.session.id.is_none() {
            return;
        }
        for id in tab.transcript.entries_shown() {
            let Some(Body::User { images, .. }) = tab.session.transcript.get(id).map(|entry| &entry.body)
            else {
                continue;
            };
            let lacking = images.iter().enumerate().filter(|(_, image)| image.data.is_empty());
            let lacking: Vec<_> =
                lacking.filter_map(|(index, image)| Some((index, image.attachment.clone()?))).collect();
            for (index, attachment) in lacking {
                if tab.reading.asked.insert((id, index)) {
                    tab.reading
                        .owed
                        .insert(tab.session.query(Query::ReadAttachment { id: attachment }), (id, index));
                }
            }
        }
    }

    /// Returns whether the reply was to [`Self::request_images`]. An image that cannot be had stays a chip.
    pub(super) fn receive_image(&mut self, slot: Slot, ticket: u64, reply: &Result<Value, String>) -> bool {
        let Ok(tab) = self.tab(slot) else { return false };
        let Some((id, index)) = tab.reading.owed.remove(&ticket) else { return false };
        if let Some(data) = reply.as_ref().ok().and_then(|image| image["data"].as_str()) {
            tab.session.transcript.fill_image(id, index, data.into());
            self.damage(Damage::All);
        }
        true
    }

    /// Writes the settled entries that have not been written before.
    pub(super) fn print_transcript(&mut self, slot: Slot) -> anyhow::Result<()> {
        let mut theme = Theme::clone(&self.theme);
        theme.graphics = None;
        let width = self.terminal.size().width;
        let tab = self.tab(slot)?;
        let scene = Scene { transcript: &tab.session.transcript, cards: &HashMap::new(), theme: &theme };
        let (mut view, mut rows) = (TranscriptView::default(), Vec::new());
        let mut id = tab.reading.unprinted.unwrap_or(EntryId::MIN).max(scene.transcript.ids().start);
        while rows.len() < PRINTED_AT_ONCE
            && let Some(entry) = scene.transcript.get(id).filter(|entry| is_settled(&entry.body))
        {
            rows.extend(view.entry_rows(scene, id, width));
            rows.extend(result_rows(&entry.body, width, &theme));
            id += 1;
        }
        tab.reading.unprinted = Some(id);
        for rows in rows.chunks(PRINTED_AT_ONCE) {
            let mut buffer = Buffer::empty(Rect::new(0, 0, width, rows.len() as u16));
            render::paint_rows(rows, buffer.area, &mut buffer, &mut Canvas::default());
            self.terminal.print(&buffer);
        }
        if rows.len() < PRINTED_AT_ONCE {
            self.notify(Level::Success, "The transcript is in the terminal's scrollback, behind this screen");
        } else {
            // If the tab closes meanwhile, there is nothing left to write.
            self.post().send(Box::new(move |app| drop(app.print_transcript(slot))));
        }
        Ok(())
    }
}

/// The start of a tool's result. Lua draws cards only near the view, so the scrollback gets them plain.
fn result_rows(body: &Body, width: u16, theme: &Theme) -> Vec<Row> {
    const INDENT: usize = 3;
    let Body::Tool(call) = body else { return Vec::new() };
    let (text, room) = (source::outcome(call), usize::from(width).saturating_sub(INDENT));
    let start = &text[..text.floor_char_boundary(PRINTED_ROWS * room * 8)];
    let mut rows = render::wrap_anywhere(&[Piece::new(start, theme.tone("muted"))], room);
    if rows.len() > PRINTED_ROWS {
        rows.truncate(PRINTED_ROWS);
        rows.push(Row::new(vec![Piece::decoration(theme.glyph("gap"), theme.tone("muted"))]));
    }
    rows.into_iter().filter(|_| !text.is_empty()).map(|row| row.indent(INDENT)).collect()
}
