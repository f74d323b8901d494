//! What the user has done in a panel: selection, cursor, typed text and scroll. It outlives each tree, by node id.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use super::list::ListState;
use super::scroll::Scroll;
use super::{CursorDiff, Input, Item, List, Node};
use crate::composer::Editor;
use crate::render::diff::{Cursor, DiffState};
use crate::render::{Row, Theme};

/// A node's place in its tree: the index of each child on the way to it.
pub(super) type Path = Vec<usize>;

/// Something that the arrow keys and the wheel can move.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Target {
    List(String),
    Diff(String),
    Scroll(Path),
}

/// What a click was on.
#[derive(Debug, PartialEq)]
pub enum Click {
    /// The item that was selected already, which chooses it.
    Selection,
    /// A span that names this command.
    Command(String),
    Other,
}

#[derive(Debug, Default)]
pub struct ViewState {
    pub(super) tree: Option<Arc<Node>>,
    /// The theme that the cached rows are in.
    pub(super) theme: Option<Theme>,
    pub(super) editors: HashMap<String, Editor>,
    pub(super) lists: HashMap<String, ListState>,
    pub(super) diffs: HashMap<String, DiffState>,
    pub(super) scrolls: HashMap<Path, Scroll>,
    /// The id of the input that takes typing.
    pub(super) input: Option<String>,
    /// The id of the list that the selection is in.
    list: Option<String>,
    /// The id of the diff whose cursor Lua reads.
    pub(super) diff: Option<String>,
    /// Whether that diff was given no room.
    pub(super) diff_is_hidden: bool,
    /// What the user gave the arrow keys to.
    chosen: Option<Target>,
    /// Whether the mouse button last went down in a diff.
    is_dragging: bool,
    /// Whether the selection has moved since the last change to an input.
    moved: bool,
    /// Where the lists, the diffs with a cursor, and the parts too tall for their room, were drawn.
    pub(super) targets: Vec<(Target, Rect)>,
    pub(super) fields: Vec<(String, Rect)>,
    pub(super) laid_out: LaidOut,
}

#[derive(Debug, Default)]
pub(super) struct LaidOut {
    pub area: Rect,
    pub rows: Vec<Row>,
    pub caret: Option<Position>,
}

impl ViewState {
    pub fn update(&mut self, tree: Arc<Node>) {
        let Controls { inputs, lists, diffs } = controls(&tree);
        self.editors.retain(|id, _| inputs.iter().any(|input| input.id == *id));
        self.lists.retain(|id, _| lists.iter().any(|list| list.id == *id));
        for input in &inputs {
            self.editors.entry(input.id.clone()).or_insert_with(|| {
                let mut editor = Editor::field(input.masked);
                editor.set_text(&input.value);
                editor
            });
        }
        let input = self.input.take().filter(|id| self.editors.contains_key(id));
        self.input = input.or_else(|| inputs.first().map(|input| input.id.clone()));
        let list = self.list.take().filter(|id| self.lists.contains_key(id));
        self.list = list.or_else(|| lists.first().map(|list| list.id.clone()));
        for list in lists {
            self.lists.entry(list.id.clone()).or_default().update(list, filter(list, &self.editors));
        }
        self.diffs.retain(|id, _| diffs.iter().any(|diff| diff.id == *id));
        for diff in &diffs {
            let state = self.diffs.entry(diff.id.clone());
            state.and_modify(|state| state.update(diff)).or_insert_with(|| DiffState::new(diff));
        }
        if self.diff.as_ref().is_none_or(|id| !self.diffs.contains_key(id)) {
            self.diff = diffs.first().map(|diff| diff.id.clone());
            self.diff_is_hidden = false;
        }
        self.tree = Some(tree);
    }

    pub fn has_input(&self) -> bool {
        self.input.is_some()
    }

    /// Whether it has something to type in or to move through.
    pub fn takes_keys(&self) -> bool {
        self.has_input() || self.selection().is_some() || self.diff.is_some()
    }

    /// Whether the input that takes typing hides it.
    pub fn is_masked(&self) -> bool {
        self.input.as_ref().and_then(|id| self.editors.get(id)).is_some_and(Editor::is_masked)
    }

    /// Whether the user is looking through a list, not typing: then a plain key can be a command.
    pub fn is_browsing(&self) -> bool {
        self.moved || self.input.as_ref().and_then(|id| self.editors.get(id)).is_none_or(Editor::is_empty)
    }

    /// Changes the input that has the focus, if there is one, and filters again.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Editor) -> T) -> Option<T> {
        let result = change(self.editors.get_mut(self.input.as_ref()?)?);
        self.moved = false;
        for list in controls(self.tree.as_ref()?).lists {
            let filter = filter(list, &self.editors);
            if let Some(state) = self.lists.get_mut(&list.id).filter(|state| state.filter() != filter) {
                state.update(list, filter);
                self.scrolls.values_mut().for_each(Scroll::rewind);
                self.chosen = self.list.clone().map(Target::List);
            }
        }
        Some(result)
    }

    /// The text of each input, by id.
    pub fn inputs(&self) -> BTreeMap<String, String> {
        self.editors.iter().map(|(id, editor)| (id.clone(), editor.text().to_owned())).collect()
    }

    pub fn selection(&self) -> Option<&Item> {
        let id = self.list.as_ref()?;
        self.lists.get(id)?.selection(find_list(self.tree.as_ref()?, id)?)
    }

    /// Selects the item with this key in the list that has the selection. False if there is none.
    pub fn select(&mut self, key: &str) -> bool {
        let Some(id) = self.list.clone() else { return false };
        self.change_list(&id, |state, list| state.select_key(list, key)) == Some(true)
    }

    pub fn cursor(&self) -> Option<Cursor> {
        let cursor = self.diffs.get(self.diff.as_ref()?)?.cursor()?;
        Some(Cursor { focused: matches!(self.target(), Some(Target::Diff(_))), ..cursor.clone() })
    }

    /// Changes the diff that has the cursor, if there is one.
    pub fn change_diff<T>(&mut self, change: impl FnOnce(&mut DiffState) -> T) -> Option<T> {
        Some(change(self.diffs.get_mut(self.diff.as_ref()?)?))
    }

    /// Moves the selection, around the ends of its list. With no list, scrolls.
    pub fn move_selection(&mut self, steps: i32) {
        self.step(self.target(), steps as isize, true);
    }

    /// Pages the list, or if all of that is in view, what is too tall beside it.
    pub fn page(&mut self, pages: i32) {
        let target = match self.target() {
            Some(Target::List(id)) if self.lists.get(&id).is_some_and(|list| !list.overflows()) => {
                self.first_scroll().or(Some(Target::List(id)))
            }
            Some(Target::Diff(id)) => {
                self.diffs.entry(id).and_modify(|diff| diff.page(pages as isize));
                return;
            }
            target => target,
        };
        let area = target.as_ref().and_then(|target| self.area_of(target));
        let rows = area.map_or(1, |area| area.height.saturating_sub(2).max(1));
        self.step(target, pages as isize * rows as isize, false);
    }

    pub fn first(&mut self) {
        self.step(self.target(), isize::MIN, false);
    }

    pub fn last(&mut self) {
        self.step(self.target(), isize::MAX, false);
    }

    /// Goes to the next input. With one at most, gives the arrow keys to the next list or scrolling part.
    pub fn focus_next(&mut self) {
        if self.fields.len() > 1 {
            self.input = after(&self.fields, self.input.as_ref());
        } else if let Some(next) = after(&self.targets, self.target().as_ref()) {
            self.focus(next);
        }
    }

    pub fn click(&mut self, at: Position) -> Click {
        self.is_dragging = false;
        if let Some(command) = self.command_at(at) {
            return Click::Command(command);
        }
        if let Some((id, area)) = self.fields.iter().find(|(_, area)| area.contains(at)).cloned() {
            self.input = Some(id);
            self.edit(|editor| {
                let place = editor.position_at(at.x - area.x, (at.y - area.y).into());
                editor.place(place);
            });
        }
        let Some((target, area)) = self.target_at(at) else { return Click::Other };
        let row = usize::from(at.y - area.y);
        self.focus(target.clone());
        match target {
            Target::List(id) if self.change_list(&id, |state, list| state.click(list, row)) == Some(true) => {
                return Click::Selection;
            }
            Target::Diff(_) => self.is_dragging = self.change_diff(|diff| diff.click(row)).is_some(),
            _ => {}
        }
        Click::Other
    }

    /// Selects lines, if the button went down in a diff.
    pub fn drag(&mut self, at: Position) {
        let area = self.diff.clone().and_then(|id| self.area_of(&Target::Diff(id)));
        if self.is_dragging
            && let Some(area) = area
        {
            self.change_diff(|diff| diff.drag(at.y.saturating_sub(area.y).into()));
        }
    }

    pub fn wheel(&mut self, at: Position, steps: i32) {
        match self.target_at(at).map(|(target, _)| target).or_else(|| self.target()) {
            Some(Target::Diff(id)) => _ = self.diffs.entry(id).and_modify(|diff| diff.scroll(steps as isize)),
            target => self.step(target, steps as isize, false),
        }
    }

    fn command_at(&self, at: Position) -> Option<String> {
        let LaidOut { area, rows, .. } = &self.laid_out;
        let row = rows.get(usize::from(at.y.checked_sub(area.y)?))?;
        let mut column = usize::from(at.x.checked_sub(area.x)?);
        for piece in &row.pieces {
            match column.checked_sub(piece.width()) {
                Some(rest) => column = rest,
                None => return piece.click.as_deref().cloned(),
            }
        }
        None
    }

    pub(super) fn area_of(&self, target: &Target) -> Option<Rect> {
        self.targets.iter().find(|(drawn, _)| drawn == target).map(|(_, area)| *area)
    }

    fn target_at(&self, at: Position) -> Option<(Target, Rect)> {
        self.targets.iter().find(|(_, area)| area.contains(at)).cloned()
    }

    fn first_scroll(&self) -> Option<Target> {
        self.targets
            .iter()
            .map(|(target, _)| target)
            .find(|target| matches!(target, Target::Scroll(_)))
            .cloned()
    }

    /// What has the arrow keys. A diff with a cursor comes before a list, until the user goes to the list.
    pub(super) fn target(&self) -> Option<Target> {
        let chosen = self.chosen.clone().filter(|chosen| self.area_of(chosen).is_some());
        let diff = self.diff.clone().filter(|_| !self.diff_is_hidden).map(Target::Diff);
        chosen.or(diff).or_else(|| self.list.clone().map(Target::List)).or_else(|| self.first_scroll())
    }

    fn focus(&mut self, target: Target) {
        match &target {
            Target::List(id) => self.list = Some(id.clone()),
            Target::Diff(id) => self.diff = Some(id.clone()),
            Target::Scroll(_) => {}
        }
        self.chosen = Some(target);
    }

    fn step(&mut self, target: Option<Target>, steps: isize, wraps: bool) {
        match target {
            Some(Target::List(id)) => _ = self.change_list(&id, |state, list| state.step(list, steps, wraps)),
            Some(Target::Diff(id)) => _ = self.diffs.entry(id).and_modify(|diff| diff.step(steps)),
            Some(Target::Scroll(path)) => {
                _ = self.scrolls.entry(path).and_modify(|scroll| scroll.step(steps))
            }
            None => {}
        }
    }

    /// What scrolls beside a list is usually about its selection, so it starts over.
    fn change_list<T>(&mut self, id: &str, change: impl FnOnce(&mut ListState, &List) -> T) -> Option<T> {
        self.scrolls.values_mut().for_each(Scroll::rewind);
        self.moved = true;
        Some(change(self.lists.get_mut(id)?, find_list(self.tree.as_ref()?, id)?))
    }
}

fn after<T: Clone + PartialEq>(drawn: &[(T, Rect)], current: Option<&T>) -> Option<T> {
    let next = drawn.iter().position(|(known, _)| Some(known) == current).map_or(0, |at| at + 1);
    drawn.get(next).or(drawn.first()).map(|(next, _)| next.clone())
}

fn filter<'a>(list: &List, editors: &'a HashMap<String, Editor>) -> &'a str {
    list.filter.as_ref().and_then(|id| editors.get(id)).map_or("", Editor::text)
}

pub(super) fn find_list<'a>(tree: &'a Node, id: &str) -> Option<&'a List> {
    controls(tree).lists.into_iter().find(|list| list.id == id)
}

/// The nodes of a tree that have a state, in order. Of lists or diffs that share an id, only the first has one.
#[derive(Default)]
pub(super) struct Controls<'a> {
    inputs: Vec<&'a Input>,
    lists: Vec<&'a List>,
    pub diffs: Vec<&'a CursorDiff>,
}

pub(super) fn controls(tree: &Node) -> Controls<'_> {
    let (mut found, mut unvisited) = (Controls::default(), vec![tree]);
    while let Some(node) = unvisited.pop() {
        match node {
            Node::Input(input) => found.inputs.push(input),
            Node::List(list) if found.lists.iter().all(|known| known.id != list.id) => found.lists.push(list),
            Node::CursorDiff(diff) if found.diffs.iter().all(|known| known.id != diff.id) => {
                found.diffs.push(diff)
            }
            Node::Box { child, .. } => unvisited.push(child),
            Node::Row { children, .. } | Node::Column { children, .. } => {
                unvisited.extend(children.iter().rev().map(|child| &child.node));
            }
            _ => {}
        }
    }
    found
}
