//! The border and title around a panel's tree.

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;

use super::open::OpenPanel;
use crate::app::frame::Frame;
use crate::render::{self, Piece, Row, Theme};
use crate::script::{Panel, Place};

/// The cells that a panel's chrome takes on each side.
struct Inset {
    top: u16,
    bottom: u16,
    left: u16,
    right: u16,
}

fn inset(spec: &Panel) -> Inset {
    let titled = u16::from(!spec.title.is_empty());
    let (top, bottom, left, right) = match spec.place {
        Place::Float => (1, 1, 2, 2),
        Place::Left => (titled, 0, 1, 2),
        Place::Right => (titled, 0, 2, 1),
        Place::Top => (titled, 1, 1, 1),
        Place::Bottom => (1, 0, 1, 1),
        Place::Full => (titled, 0, 1, 1),
        Place::Composer => (0, 0, 1, 1),
    };
    Inset { top, bottom, left, right }
}

/// The rows that a panel wants, chrome included, up to `limit`.
pub fn height(spec: &Panel, panel: &mut OpenPanel, width: u16, limit: u16, theme: &Theme) -> u16 {
    let Inset { top, bottom, left, right } = inset(spec);
    let inside =
        panel.view.height(width.saturating_sub(left + right), limit.saturating_sub(top + bottom), theme);
    (inside + top + bottom).min(limit)
}

/// The part of `area` that the chrome leaves.
pub fn inside(spec: &Panel, area: Rect) -> Rect {
    let Inset { top, bottom, left, right } = inset(spec);
    Rect {
        x: area.x + left.min(area.width),
        y: area.y + top.min(area.height),
        width: area.width.saturating_sub(left + right),
        height: area.height.saturating_sub(top + bottom),
    }
}

/// Paints a panel that has been laid out in `area`, and returns its caret.
pub fn paint(
    spec: &Panel,
    panel: &OpenPanel,
    focused: bool,
    area: Rect,
    frame: &mut Frame,
) -> Option<Position> {
    let title = panel.reported.props["title"].as_str().unwrap_or(&spec.title);
    let theme = frame.look.theme;
    let border = theme.tone(if focused { "border.focused" } else { "border" });
    let last_row = Rect { y: area.bottom() - 1, height: 1, ..area };
    let heading = Row::new(vec![Piece::new(title, theme.tone(if focused { "title" } else { "muted" }))]);
    let (inside, top) = (inside(spec, area), inset(spec).top);
    let title_row = Rect { y: area.y, height: top, ..inside };
    match spec.place {
        Place::Float => boxed(title, border, area, frame),
        Place::Left | Place::Right => {
            frame.clear(area, "background");
            upright(if spec.place == Place::Left { area.right() - 1 } else { area.x }, border, area, frame);
            frame.paint(&render::truncate(&heading.pieces, inside.width.into()), title_row);
        }
        Place::Top => {
            frame.clear(area, "background");
            frame.paint(&render::truncate(&heading.pieces, inside.width.into()), title_row);
            rule("", ["border.horizontal"; 2], border, last_row, frame);
        }
        Place::Bottom | Place::Full => {
            frame.clear(area, "background");
            rule(title, ["border.horizontal"; 2], border, Rect { height: top, ..area }, frame);
        }
        Place::Composer => {}
    }
    panel.view.paint(frame.buffer, &mut frame.canvas)
}

/// Clears `area` and draws a rounded border on its edge.
pub fn boxed(title: &str, border: Style, area: Rect, frame: &mut Frame) {
    frame.clear(area, "surface");
    upright(area.x, border, area, frame);
    upright(area.right() - 1, border, area, frame);
    let last_row = Rect { y: area.bottom() - 1, height: 1, ..area };
    rule("", ["border.bottom_left", "border.bottom_right"], border, last_row, frame);
    rule(title, ["border.top_left", "border.top_right"], border, area, frame);
}

fn upright(x: u16, border: Style, area: Rect, frame: &mut Frame) {
    let bar = Row::new(vec![Piece::decoration(frame.look.theme.glyph("border.vertical"), border)]);
    for cell in (Rect { x, width: 1, ..area }).rows() {
        frame.paint(&bar, cell);
    }
}

fn rule(title: &str, [start, end]: [&str; 2], border: Style, area: Rect, frame: &mut Frame) {
    let theme = frame.look.theme;
    let (line, width) = (theme.glyph("border.horizontal"), usize::from(area.width));
    let mut pieces = vec![Piece::decoration(format!("{}{line}", theme.glyph(start)), border)];
    if !title.is_empty() {
        let title = Piece::new(format!(" {title} "), theme.tone("title"));
        pieces.extend(render::truncate(&[title], width.saturating_sub(4)).pieces);
    }
    let used: usize = pieces.iter().map(Piece::width).sum();
    pieces.push(Piece::decoration(line.repeat(width.saturating_sub(used + 1)) + theme.glyph(end), border));
    frame.paint(&Row::new(pieces), area);
}
