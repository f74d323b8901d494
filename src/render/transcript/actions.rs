//! What the reader does to the view, passed on to the parts that it concerns.

use std::sync::Arc;

use ratatui::layout::Position;

use super::TranscriptView;
use super::copy::text_between;
use super::entry::Scene;
use super::fold::body;
use super::place::{Spot, Toward};
use super::search::Search;
use super::select::{Point, ROW_END, Release, Selection};
use super::source::{self, is_settled};
use crate::composer::Editor;
use crate::log::{Body, EntryId, Transcript};
use crate::render::view::{self, Node};

impl TranscriptView {
    /// Goes to the end, and stays there as the transcript grows.
    pub fn follow(&mut self) {
        self.viewport.follow();
        (self.focus, self.selection) = (None, None);
        if self.search.is_none() {
            self.viewport.sheets.folds.found = None;
        }
    }

    pub fn scroll_to_start(&mut self, scene: Scene) {
        self.focus = None;
        let start = self.ids(scene.transcript).start;
        if let Some(first) = self.viewport.sheets.enter(scene, start, None, Toward::End) {
            self.viewport.put_on_top(&first);
        }
    }

    pub fn scroll(&mut self, scene: Scene, rows: i32) {
        self.viewport.scroll(scene, rows);
    }

    /// Moves by screens, keeping a row of the last one in view.
    pub fn scroll_pages(&mut self, scene: Scene, pages: i32) {
        let page = i32::from(self.viewport.area.height).saturating_sub(2).max(1);
        self.viewport.scroll(scene, pages * page);
    }

    /// Moves the focus to the next entry or the one before, starting from the view. Past the last, follows.
    pub fn step_focus(&mut self, scene: Scene, by: i32) {
        let toward = Toward::of(by);
        let entry = |spot: Spot| spot.place.entry;
        let mut in_view = self.viewport.compose(scene).into_iter().filter(|spot| !spot.is_gap()).map(entry);
        let target = match (self.focus, toward) {
            (Some(focus), _) => {
                self.viewport.sheets.enter(scene, focus + EntryId::from(by), None, toward).map(entry)
            }
            (None, Toward::Start) => in_view.next_back(),
            (None, Toward::End) => in_view.next().filter(|_| self.viewport.anchor.is_some()),
        };
        match (target, toward) {
            (Some(id), _) => self.reveal(scene, id),
            (None, Toward::End) => self.follow(),
            (None, Toward::Start) => {}
        }
    }

    /// Brings an entry into view and focuses it, even if the display was cleared.
    pub fn reveal(&mut self, scene: Scene, id: EntryId) {
        self.viewport.sheets.folds.floor.take_if(|floor| id < *floor);
        let id = self.viewport.sheets.folds.shown_as(scene, id);
        self.focus = Some(id);
        self.viewport.bring_into_view(scene, id);
    }

    /// Displays only the entries from `first` on, or with `None` all of them again.
    pub fn start_at(&mut self, first: Option<EntryId>) {
        self.viewport.sheets.folds.floor = first;
    }

    /// Hides everything that has settled. The transcript itself keeps it.
    pub fn clear(&mut self, transcript: &Transcript) {
        let is_live = |id: &EntryId| transcript.get(*id).is_some_and(|entry| !is_settled(&entry.body));
        self.viewport.sheets.folds.floor = self.ids(transcript).find(is_live).or(Some(transcript.ids().end));
        self.follow();
    }

    /// Folds or opens the focused entry, or else the last tool call in view. Says whether there was one.
    pub fn toggle_fold(&mut self, scene: Scene) -> bool {
        // An earlier key may have moved the view since the last frame.
        self.viewport.shown = self.viewport.compose(scene);
        let folds = &self.viewport.sheets.folds;
        let mut in_view = self.viewport.shown.iter().rev().map(|spot| spot.place.entry);
        let can_fold = |id: &EntryId| folds.can_fold(scene, *id);
        let target = self.focus.filter(can_fold);
        let target = target.or_else(|| in_view.clone().find(|&id| folds.shows_calls(scene, id)));
        let is_turn = |id: &EntryId| matches!(body(scene.transcript, *id), Body::Turn(_));
        let target = target.or_else(|| in_view.find(|id| can_fold(id) && !is_turn(id)));
        target.is_some_and(|id| self.toggle(scene, id))
    }

    /// Shrinks every tool call to a row, or gives them their room back. Says which.
    pub fn toggle_compact(&mut self, scene: Scene) -> bool {
        self.selection = None;
        self.viewport.sheets.folds.toggle_compact(scene)
    }

    /// Turns the pages of the focused tool call, or else the last in view, opening it first.
    /// Says whether there was one.
    pub fn turn_page(&mut self, scene: Scene, by: i32) -> bool {
        self.viewport.shown = self.viewport.compose(scene);
        let folds = &self.viewport.sheets.folds;
        let is_tool = |id: &EntryId| folds.shows_calls(scene, *id);
        let mut in_view = self.viewport.shown.iter().rev().map(|spot| spot.place.entry).filter(is_tool);
        let opened = in_view.clone().find(|id| folds.card_state(*id).expanded);
        let Some(id) =
            self.focus.filter(|id| scene.cards.trees.contains_key(id)).or(opened).or(in_view.next())
        else {
            return false;
        };
        let has_next =
            |card: &Arc<Node>| view::has_next_page(card, self.viewport.inside(0).width.into(), scene.theme);
        let by = if scene.cards.trees.get(&id).is_some_and(has_next) { by } else { by.min(0) };
        self.viewport.sheets.folds.turn_page(id, by);
        self.selection = None;
        self.viewport.hold(scene, id);
        true
    }

    fn toggle(&mut self, scene: Scene, id: EntryId) -> bool {
        let can_fold = self.viewport.sheets.folds.can_fold(scene, id);
        if can_fold {
            self.viewport.sheets.folds.toggle(id);
            self.selection = None;
            self.viewport.hold(scene, id);
        }
        can_fold
    }

    /// Opens the search bar, or with it open goes on to the next older match.
    pub fn open_search(&mut self, transcript: &Transcript) {
        if self.search.is_some() {
            return self.step_match(transcript, -1);
        }
        self.search = Some(Search::new());
        self.viewport.has_bar = true;
    }

    /// Opens the search bar on `query`, at the match within `passage`.
    pub fn search_at(&mut self, query: &str, passage: String) {
        self.search = Some(Search::at(query, passage));
        self.viewport.has_bar = true;
    }

    /// The view stays on the match.
    pub fn close_search(&mut self) {
        self.search = None;
        self.viewport.has_bar = false;
    }

    pub fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    /// The query, while the search bar is open. The next frame follows any change to it.
    pub fn search_editor(&mut self) -> Option<&mut Editor> {
        self.search.as_mut().map(|search| &mut search.editor)
    }

    /// Whether a search has more to do, which it does when the view is drawn.
    pub fn wants_frame(&self, transcript: &Transcript) -> bool {
        self.search.as_ref().is_some_and(|search| search.is_scanning(transcript, &self.viewport))
    }

    /// Goes to a newer match, or with a negative `by` an older one, and round from either end.
    pub fn step_match(&mut self, transcript: &Transcript, by: isize) {
        if let Some(search) = &mut self.search {
            search.step(&mut self.viewport, transcript, by);
        }
    }

    /// Drops the selection and the focus, and says whether there was either.
    pub fn deselect(&mut self) -> bool {
        self.selection.take().is_some() | self.focus.take().is_some()
    }

    /// The button goes down. On the footer, that goes to the end.
    pub fn press(&mut self, position: Position) {
        let is_on_row =
            usize::from(position.y.saturating_sub(self.viewport.area.y)) < self.viewport.shown.len();
        self.selection = if is_on_row { Selection::at(&self.viewport, position) } else { None };
        if !is_on_row && self.search.is_none() {
            self.follow();
        }
    }

    /// The pointer moves with the button down.
    pub fn drag(&mut self, scene: Scene, position: Position) {
        if let Some(selection) = &mut self.selection {
            selection.drag(&mut self.viewport, scene, position);
        }
    }

    /// The button comes up. A click folds or opens what it is on.
    pub fn release(&mut self, scene: Scene) -> Release {
        let Some(click) = self.selection.take_if(|selection| !selection.is_made) else {
            return if self.selection.is_some() { Release::Selected } else { Release::Clicked };
        };
        let place = click.anchor.place;
        if self.viewport.shown.iter().any(|spot| spot.place == place && !spot.is_gap()) {
            self.toggle(scene, place.entry);
        }
        Release::Clicked
    }

    pub fn extend_selection(&mut self, scene: Scene, by: i32) {
        let extended = Selection::extend(self.selection, &mut self.viewport, scene, self.focus, by);
        self.selection = extended.or(self.selection);
    }

    pub fn selected_text(&mut self, scene: Scene) -> Option<String> {
        text_between(&mut self.viewport.sheets, scene, self.selection?.ends()?)
    }

    pub fn visible_text(&mut self, scene: Scene) -> Option<String> {
        let shown = self.viewport.compose(scene);
        let (first, last) = (shown.first()?.place, shown.last()?.place);
        let ends = (Point { place: first, column: 0 }, Point { place: last, column: ROW_END });
        text_between(&mut self.viewport.sheets, scene, ends)
    }

    /// The focused entry, or else the last answer in view, or else the last entry.
    pub fn message_text(&self, scene: Scene) -> Option<String> {
        let is_answer = |body: &Body| matches!(body, Body::Answer(_) | Body::StreamingAnswer(_));
        let last = |wanted: fn(&Body) -> bool| self.viewport.last_shown(scene, wanted);
        let id =
            self.focus.or_else(|| last(is_answer)).or_else(|| last(|body| !matches!(body, Body::Turn(_))))?;
        let entries = self.viewport.sheets.folds.entries_from(scene, id);
        Some(entries.map(|id| source::text(body(scene.transcript, id))).collect::<Vec<_>>().join("\n\n"))
    }

    pub fn next_code(&mut self, scene: Scene) -> Option<String> {
        self.copied_code.next(&mut self.viewport, scene, self.focus)
    }
}
