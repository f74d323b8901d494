//! What the user has done in a panel: selection, typed text and scroll. It outlives each tree, by node id.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use super::list::ListState;
use super::scroll::Scroll;
use super::{Input, Item, List, Node};
use crate::composer::Editor;
use crate::render::{Row, Theme};

/// A node's place in its tree: the index of each child on the way to it.
pub(super) type Path = Vec<usize>;

/// Something that the arrow keys and the wheel can move.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Target {
    List(String),
    Scroll(Path),
}

#[derive(Debug, Default)]
pub struct ViewState {
    pub(super) tree: Option<Arc<Node>>,
    /// The theme that the cached rows are in.
    pub(super) theme: Option<Theme>,
    pub(super) editors: HashMap<String, Editor>,
    pub(super) lists: HashMap<String, ListState>,
    pub(super) scrolls: HashMap<Path, Scroll>,
    /// The id of the input that takes typing.
    pub(super) input: Option<String>,
    /// The id of the list that the selection is in.
    list: Option<String>,
    /// The scrolling part that was given the arrow keys, in place of the list.
    reading: Option<Path>,
    /// Whether the selection has moved since the last change to an input.
    moved: bool,
    /// Where the lists, and the parts too tall for their room, were drawn.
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
        let (inputs, lists) = controls(&tree);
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
        self.tree = Some(tree);
    }

    pub fn has_input(&self) -> bool {
        self.input.is_some()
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
        for list in controls(self.tree.as_ref()?).1 {
            let filter = filter(list, &self.editors);
            if let Some(state) = self.lists.get_mut(&list.id).filter(|state| state.filter() != filter) {
                state.update(list, filter);
                self.scrolls.values_mut().for_each(Scroll::rewind);
                self.reading = None;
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
            target => target,
        };
        let area = self.targets.iter().find(|(drawn, _)| Some(drawn) == target.as_ref());
        let rows = area.map_or(1, |(_, area)| area.height.saturating_sub(2).max(1));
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

    /// Returns whether the selected item was clicked, which chooses it.
    pub fn click(&mut self, at: Position) -> bool {
        if let Some((id, area)) = self.fields.iter().find(|(_, area)| area.contains(at)).cloned() {
            self.input = Some(id);
            self.edit(|editor| {
                let place = editor.position_at(at.x - area.x, (at.y - area.y).into());
                editor.place(place);
            });
        }
        let Some((target, area)) = self.target_at(at) else { return false };
        self.focus(target.clone());
        let Target::List(id) = target else { return false };
        self.change_list(&id, |state, list| state.click(list, (at.y - area.y).into())).unwrap_or(false)
    }

    pub fn wheel(&mut self, at: Position, steps: i32) {
        let target = self.target_at(at).map(|(target, _)| target).or_else(|| self.target());
        self.step(target, steps as isize, false);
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

    fn target(&self) -> Option<Target> {
        let reading = self.reading.clone().map(Target::Scroll);
        let reading = reading.filter(|reading| self.targets.iter().any(|(drawn, _)| drawn == reading));
        reading.or_else(|| self.list.clone().map(Target::List)).or_else(|| self.first_scroll())
    }

    fn focus(&mut self, target: Target) {
        match target {
            Target::List(id) => (self.list, self.reading) = (Some(id), None),
            Target::Scroll(path) => self.reading = Some(path),
        }
    }

    fn step(&mut self, target: Option<Target>, steps: isize, wraps: bool) {
        match target {
            Some(Target::List(id)) => _ = self.change_list(&id, |state, list| state.step(list, steps, wraps)),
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
    controls(tree).1.into_iter().find(|list| list.id == id)
}

/// The inputs and lists of a tree, in order. Of lists that share an id, only the first has a state.
fn controls(tree: &Node) -> (Vec<&Input>, Vec<&List>) {
    let (mut inputs, mut lists, mut unvisited) = (Vec::new(), Vec::<&List>::new(), vec![tree]);
    while let Some(node) = unvisited.pop() {
        match node {
            Node::Input(input) => inputs.push(input),
            Node::List(list) if lists.iter().all(|known| known.id != list.id) => lists.push(list),
            Node::Box { child, .. } => unvisited.push(child),
            Node::Row { children, .. } | Node::Column { children, .. } => {
                unvisited.extend(children.iter().rev().map(|child| &child.node));
            }
            _ => {}
        }
    }
    (inputs, lists)
}
