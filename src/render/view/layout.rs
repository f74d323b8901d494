//! A tree as rows, as tall as it wants to be: for cards and segments, and for what scrolls in a panel.

use ratatui::style::Style;

use super::arrange::{Frame, beside, rule, share, without_gaps};
use super::spans::{ANY_WIDTH, line_width, pieces};
use super::window::{Page, Room};
use super::{Align, Child, Line, Node, Size, code, list, table};
use crate::render::{Piece, Row, Theme, diff, markdown, output, truncate, wrap};

const GAUGE_WIDTH: usize = 10;

pub fn rows(node: &Node, width: usize, theme: &Theme) -> Vec<Row> {
    page(node, Room { width, rows: usize::MAX, theme }).rows
}

/// The first row of `node`, at the width that it wants.
pub fn line(node: &Node, theme: &Theme) -> Row {
    let width = natural_width(node, theme).min(1000);
    page(node, Room { width, rows: 1, theme }).rows.into_iter().next().unwrap_or_default()
}

/// Whether a window in `node` has a page after the one that it shows.
pub fn has_next_page(node: &Node, width: usize, theme: &Theme) -> bool {
    page(node, Room { width, rows: usize::MAX, theme }).has_next
}

pub(super) fn page(node: &Node, room: Room) -> Page {
    let Room { width, theme, .. } = room;
    let tone = |tone: &Option<String>, usual| theme.tone(tone.as_deref().unwrap_or(usual));
    let rows = match node {
        Node::Row { children, gap } if !stacks(children, theme) => return row(children, *gap, room),
        Node::Row { children, .. } => return column(children, 0, room),
        Node::Column { children, gap } => return column(children, *gap, room),
        Node::Box { child, .. } => {
            let frame = frame(node);
            let inside = page(child, frame.inside(room));
            return Page { rows: frame.around(inside.rows, room), ..inside };
        }
        Node::Code { text, language, first_line, window } => {
            return code::page(text, language.as_deref().unwrap_or_default(), *first_line, *window, room);
        }
        Node::Diff { diff, window } => return diff::page(diff, *window, room),
        Node::Output { text, tone: base, window } => {
            return output::page(text, tone(base, "text"), *window, room);
        }
        Node::Text { line, wrap, align } => text(line, *wrap, *align, room),
        Node::CursorDiff(node) => diff::whole(node, room),
        Node::List(list) => list::whole(list, room),
        Node::Table { header, rows } => table::rows(header, rows, room),
        Node::Input(input) => {
            let shown = Piece::new(&input.placeholder, theme.tone("placeholder"));
            let shown =
                if input.value.is_empty() || input.masked { shown } else { Piece::plain(&input.value) };
            wrap(&[pieces(&input.prompt, Style::new(), theme), vec![shown]].concat(), width)
        }
        Node::Markdown(text) => markdown::rows(&text.read(), width, theme).take(room.rows).collect(),
        Node::Image(image) => crate::render::image::rows(image, width, theme),
        Node::Gauge { value, width: wanted, tone: filled } => {
            vec![gauge(*value, wanted.map_or(width, usize::from).min(width), tone(filled, "accent"), theme)]
        }
    };
    Page { rows, has_next: false }
}

pub(super) fn frame(node: &Node) -> Frame<'_> {
    const UNTITLED: &Line = &Vec::new();
    match node {
        Node::Box { title, border, tone, padding, indent, .. } => Frame {
            title,
            border: *border,
            tone: tone.as_deref(),
            padding: (*padding).into(),
            indent: (*indent).into(),
        },
        _ => Frame { title: UNTITLED, border: false, tone: None, padding: 0, indent: 0 },
    }
}

/// Whether a row's children go one under another: a screen reader would read across its panes.
pub(super) fn stacks(children: &[Child], theme: &Theme) -> bool {
    let is_pane = |child: &&Child| !matches!(child.node, Node::Text { .. } | Node::Gauge { .. });
    theme.screen_reader && children.iter().filter(is_pane).count() > 1
}

pub(super) fn widths(children: &[Child], gap: u16, Room { width, theme, .. }: Room) -> Vec<usize> {
    share(children, without_gaps(width, children.len(), gap), |at| natural_width(&children[at].node, theme))
}

fn row(children: &[Child], gap: u16, room: Room) -> Page {
    let widths = widths(children, gap, room);
    let pages: Vec<_> = children
        .iter()
        .zip(&widths)
        .map(|(child, &width)| page(&child.node, Room { width, ..room }))
        .collect();
    let has_next = pages.iter().any(|page| page.has_next);
    Page { rows: beside(pages.into_iter().map(|page| page.rows).collect(), &widths, gap), has_next }
}

fn column(children: &[Child], gap: u16, room: Room) -> Page {
    let mut all = Page::default();
    for child in children {
        let Some(rows) = room.rows.checked_sub(all.rows.len()).filter(|&left| left > 0) else { break };
        let mut part = page(&child.node, Room { rows, ..room });
        if let Size::Cells(height) = child.size {
            part.rows.resize(height.into(), Row::default());
        }
        if !all.rows.is_empty() && !part.rows.is_empty() {
            all.rows.resize(all.rows.len() + usize::from(gap), Row::default());
        }
        all.rows.append(&mut part.rows);
        all.has_next |= part.has_next;
    }
    all
}

fn text(line: &Line, wraps: bool, align: Align, Room { width, theme, .. }: Room) -> Vec<Row> {
    let pieces = pieces(line, Style::new(), theme);
    let rows =
        if wraps || theme.screen_reader { wrap(&pieces, width) } else { vec![truncate(&pieces, width)] };
    let aligned = rows.into_iter().map(|row| match (align, width.saturating_sub(row.width())) {
        (Align::Left, _) => row,
        (Align::Center, spare) => row.indent(spare / 2),
        (Align::Right, spare) => row.indent(spare),
    });
    aligned.collect()
}

fn gauge(value: f64, width: usize, style: Style, theme: &Theme) -> Row {
    let full =
        ((value.clamp(0.0, 1.0) * width as f64).round() as usize).max(usize::from(value > 0.0)).min(width);
    let empty = rule(theme.glyph("gauge.empty"), width - full, theme.tone("border"));
    Row::new(vec![rule(theme.glyph("gauge.full"), full, style), empty])
}

fn natural_width(node: &Node, theme: &Theme) -> usize {
    let of_child = |child: &Child| natural_width(&child.node, theme);
    match node {
        Node::Text { line, .. } => line_width(line, theme),
        Node::Gauge { width, .. } => width.map_or(GAUGE_WIDTH, usize::from),
        Node::Column { children, .. } => children.iter().map(of_child).max().unwrap_or(0),
        Node::Row { children, gap } => {
            let size = |child: &Child| {
                if let Size::Cells(cells) = child.size { cells.into() } else { of_child(child) }
            };
            children.iter().map(size).sum::<usize>() + children.len().saturating_sub(1) * usize::from(*gap)
        }
        Node::Box { child, title, .. } => {
            let title = if title.is_empty() { 0 } else { line_width(title, theme) + 2 };
            natural_width(child, theme).max(title) + frame(node).size(theme).0
        }
        _ => ANY_WIDTH,
    }
}
