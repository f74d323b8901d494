//! Fitting a panel's tree to a rectangle. Lists and long parts give way and scroll; the rest keeps its size.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;

use super::arrange::{beside, share, without_gaps};
use super::layout::{frame, stacks, widths};
use super::list::ListState;
use super::scroll::{Scroll, follows_end};
use super::spans::pieces;
use super::state::{LaidOut, Path, Target, controls, find_list};
use super::window::Room;
use super::{Child, CursorDiff, Input, List, Node, Size, ViewState};
use crate::render::diff::DiffState;
use crate::render::{Canvas, Piece, Row, Theme, paint_rows, truncate};

const TALLEST_INPUT: u16 = 4;

impl ViewState {
    /// The rows that the tree wants at `width`, up to `limit`.
    pub fn height(&mut self, width: u16, limit: u16, theme: &Theme) -> u16 {
        let Some(tree) = self.tree.clone() else { return 0 };
        let room = Room { width: width.into(), rows: limit.into(), theme };
        Pass::new(self, &tree, theme).height(&tree, room).min(room.rows) as u16
    }

    /// Fits the tree to `area`, scrolling as it must.
    pub fn lay_out(&mut self, area: Rect, theme: &Theme) {
        let Some(tree) = self.tree.clone() else { return };
        let focus = self.target();
        self.lay_out_with(focus.clone(), &tree, area, theme);
        // A diff shows whether it has the arrow keys, which depends on what has just been given room.
        if self.target() != focus && !self.diffs.is_empty() {
            self.lay_out_with(self.target(), &tree, area, theme);
        }
    }

    fn lay_out_with(&mut self, focus: Option<Target>, tree: &Node, area: Rect, theme: &Theme) {
        self.targets.clear();
        self.fields.clear();
        let mut pass = Pass { focus, ..Pass::new(self, tree, theme) };
        let room = Room { width: area.width.into(), rows: area.height.into(), theme };
        let rows = pass.rows(tree, area.as_position(), room);
        let caret = pass.caret.filter(|&caret| area.contains(caret));
        self.laid_out = LaidOut { area, rows, caret };
        self.diff_is_hidden = self.diff.clone().is_some_and(|id| self.area_of(&Target::Diff(id)).is_none());
    }

    /// Paints what was last laid out over what is there. Gives the caret, if it has one.
    pub fn paint(&self, buffer: &mut Buffer, canvas: &mut Canvas) -> Option<Position> {
        paint_rows(&self.laid_out.rows, self.laid_out.area, buffer, canvas);
        self.laid_out.caret
    }
}

/// Whether `node` adapts to the height that it is given. What does not scrolls as one piece.
fn adapts(node: &Node) -> bool {
    match node {
        Node::List(_) | Node::Input(_) | Node::CursorDiff(_) => true,
        Node::Box { child, .. } => adapts(child),
        Node::Row { children, .. } => children.iter().any(|child| adapts(&child.node)),
        Node::Column { children, .. } => {
            children.iter().any(|child| matches!(child.size, Size::Grow(_)) || adapts(&child.node))
        }
        _ => follows_end(node),
    }
}

/// How a node is treated in a panel.
enum Part<'a> {
    Across(&'a [Child], u16),
    Down(&'a [Child], u16),
    Framed(&'a Node),
    List(&'a List),
    Diff(&'a CursorDiff),
    Input(&'a Input),
    Scrolling,
}

struct Pass<'a> {
    state: &'a mut ViewState,
    tree: &'a Node,
    path: Path,
    /// What has the arrow keys.
    focus: Option<Target>,
    caret: Option<Position>,
}

impl<'a> Pass<'a> {
    fn new(state: &'a mut ViewState, tree: &'a Node, theme: &Theme) -> Self {
        if state.theme.as_ref() != Some(theme) {
            state.theme = Some(theme.clone());
            state.scrolls.values_mut().for_each(Scroll::forget_rows);
            state.diffs.values_mut().for_each(DiffState::forget_rows);
        }
        Self { state, tree, path: Path::new(), focus: None, caret: None }
    }

    fn part<'n>(&self, node: &'n Node, theme: &Theme) -> Part<'n> {
        match node {
            Node::Box { child, .. } => Part::Framed(child),
            _ if !adapts(node) => Part::Scrolling,
            Node::Row { children, .. } if stacks(children, theme) => Part::Down(children, 0),
            Node::Row { children, gap } => Part::Across(children, *gap),
            Node::Column { children, gap } => Part::Down(children, *gap),
            Node::List(list) if find_list(self.tree, &list.id).is_some_and(|it| std::ptr::eq(it, list)) => {
                Part::List(list)
            }
            Node::CursorDiff(diff) if controls(self.tree).diffs.iter().any(|it| std::ptr::eq(*it, diff)) => {
                Part::Diff(diff)
            }
            Node::Input(input) => Part::Input(input),
            _ => Part::Scrolling,
        }
    }

    fn child<T>(&mut self, at: usize, visit: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(at);
        let result = visit(self);
        self.path.pop();
        result
    }

    fn scroll(&mut self, node: &Node) -> &mut Scroll {
        self.state.scrolls.entry(self.path.clone()).or_insert_with(|| Scroll::new(node))
    }

    fn list(&mut self, list: &List) -> &mut ListState {
        self.state.lists.entry(list.id.clone()).or_default()
    }

    fn diff(&mut self, diff: &CursorDiff) -> &mut DiffState {
        self.state.diffs.entry(diff.id.clone()).or_insert_with(|| DiffState::new(diff))
    }

    fn height(&mut self, node: &Node, room: Room) -> usize {
        match self.part(node, room.theme) {
            Part::Across(children, gap) => {
                let parts = children.iter().zip(widths(children, gap, room)).enumerate();
                let heights = parts.map(|(at, (child, width))| {
                    self.child(at, |pass| pass.height(&child.node, Room { width, ..room }))
                });
                heights.max().unwrap_or(0)
            }
            Part::Down(children, gap) => {
                let heights = children.iter().enumerate().map(|(at, child)| match child.size {
                    Size::Cells(cells) => cells.into(),
                    _ => self.child(at, |pass| pass.height(&child.node, room)),
                });
                heights.sum::<usize>() + children.len().saturating_sub(1) * usize::from(gap)
            }
            Part::Framed(child) => {
                self.height(child, frame(node).inside(room)) + frame(node).size(room.theme).1
            }
            Part::List(list) => self.list(list).height(list, room),
            Part::Diff(diff) => self.diff(diff).height(room),
            Part::Input(input) => {
                let width = room.width - prompt(input, room).width();
                let editor = self.state.editors.get(&input.id);
                editor.map_or(1, |editor| editor.height(width as u16, TALLEST_INPUT).into())
            }
            Part::Scrolling => self.scroll(node).height(node, room),
        }
    }

    /// Exactly `room.rows` rows, which will be painted from `corner`.
    fn rows(&mut self, node: &Node, corner: Position, room: Room) -> Vec<Row> {
        if room.rows == 0 || room.width == 0 {
            return vec![Row::default(); room.rows];
        }
        let moved = |x: usize, y: usize| {
            Position::new(corner.x.saturating_add(x as u16), corner.y.saturating_add(y as u16))
        };
        let area = Rect::new(corner.x, corner.y, room.width as u16, room.rows as u16);
        let mut rows = Vec::new();
        match self.part(node, room.theme) {
            Part::Across(children, gap) => {
                let (widths, mut left) = (widths(children, gap, room), 0);
                let columns = children.iter().zip(&widths).enumerate().map(|(at, (child, &width))| {
                    let corner = moved(left, 0);
                    left += width + usize::from(gap);
                    self.child(at, |pass| pass.rows(&child.node, corner, Room { width, ..room }))
                });
                rows = beside(columns.collect(), &widths, gap);
            }
            Part::Down(children, gap) => {
                // In a small panel, the room is better spent on content.
                let gap = if without_gaps(room.rows, children.len(), gap) < 3 * children.len()
                    && self.height(node, room) > room.rows
                {
                    0
                } else {
                    gap
                };
                let total = without_gaps(room.rows, children.len(), gap);
                let heights =
                    share(children, total, |at| self.child(at, |pass| pass.height(&children[at].node, room)));
                for (at, (child, height)) in children.iter().zip(heights).enumerate() {
                    rows.resize(rows.len() + usize::from(gap) * at.min(1), Row::default());
                    let corner = moved(0, rows.len());
                    rows.extend(
                        self.child(at, |pass| pass.rows(&child.node, corner, Room { rows: height, ..room })),
                    );
                }
            }
            Part::Framed(child) => {
                let frame = frame(node);
                let (left, top) = frame.before(room.theme);
                let inside =
                    Room { rows: room.rows.saturating_sub(frame.size(room.theme).1), ..frame.inside(room) };
                rows = frame.around(self.rows(child, moved(left, top), inside), room);
            }
            Part::List(list) => {
                rows = self.list(list).rows(list, room);
                self.state.targets.push((Target::List(list.id.clone()), area));
            }
            Part::Diff(diff) => {
                let target = Target::Diff(diff.id.clone());
                let focused = self.focus.as_ref() == Some(&target);
                let cursor_row;
                (rows, cursor_row) = self.diff(diff).rows(focused, room);
                // A screen reader follows the terminal's cursor.
                if focused && room.theme.screen_reader && self.caret.is_none() {
                    self.caret = cursor_row.map(|row| moved(0, row));
                }
                self.state.targets.push((target, area));
            }
            Part::Input(input) => rows = self.input(input, area, room),
            Part::Scrolling => {
                rows = self.scroll(node).rows(node, room);
                if self.scroll(node).overflows(room.rows) {
                    self.state.targets.push((Target::Scroll(self.path.clone()), area));
                }
            }
        }
        rows.resize(room.rows, Row::default());
        rows
    }

    fn input(&mut self, input: &Input, area: Rect, room: Room) -> Vec<Row> {
        let Some(editor) = self.state.editors.get_mut(&input.id) else { return Vec::new() };
        let (theme, prompt) = (room.theme, prompt(input, room));
        let margin = prompt.width() as u16;
        let area =
            Rect { x: area.x.saturating_add(margin), width: area.width.saturating_sub(margin), ..area };
        let layout = editor.layout(area.width, area.height);
        if self.state.input.as_ref() == Some(&input.id) {
            let (x, y) =
                (area.x.saturating_add(layout.caret_column), area.y.saturating_add(layout.caret_row));
            self.caret = Some(Position::new(x, y));
        }
        self.state.fields.push((input.id.clone(), area));
        let placeholder = [Piece::new(&input.placeholder, theme.tone("placeholder"))];
        let rows = layout.rows.into_iter().enumerate().map(|(at, spans)| {
            let style = |selected| if selected { theme.tone("selection.text") } else { Style::new() };
            let text = match editor.is_empty() {
                true => truncate(&placeholder, area.width.into()).pieces,
                false => spans.into_iter().map(|span| Piece::new(span.text, style(span.selected))).collect(),
            };
            if at == 0 {
                Row::new([prompt.pieces.clone(), text].concat())
            } else {
                Row::new(text).indent(margin.into())
            }
        });
        rows.collect()
    }
}

fn prompt(input: &Input, room: Room) -> Row {
    truncate(&pieces(&input.prompt, room.theme.tone("prompt"), room.theme), room.width / 2)
}
