//! Title bars, dividers and the panes' screens.

use ratatui::layout::{Margin, Rect};
use ratatui::style::Color;

use super::pane::{Launched, Pane, Sandbox};
use super::set::{PaneSet, inside};
use crate::app::frame::Frame;
use crate::pty::{Axis, Colors, Cursor, Status};
use crate::render::{self, Piece, Row, Theme};

/// The cells that badges leave for a short title and the rule around it, and at the least for a number.
const ROOM_FOR_TITLE: usize = 14;
const ROOM_FOR_NUMBER: usize = 5;

/// Paints the panes whose screens have changed, or with `all`, everything. Returns the area painted.
/// If the focused pane is among them, `cursor` is set to its program's.
pub fn paint(
    panes: &PaneSet,
    all: bool,
    colors: Colors,
    cursor: &mut Option<Cursor>,
    frame: &mut Frame,
) -> Rect {
    let theme = frame.look.theme;
    let mut painted = Vec::new();
    for &(tile, area) in &panes.arranged.tiles {
        if area.is_empty() || !all && !panes.is_stale(tile) {
            continue;
        }
        let (title, mut badges) = match panes.pane(tile) {
            Some(pane) => {
                let (changed, own_cursor) = draw_pane(pane, all, inside(area), colors, frame);
                painted.push(changed);
                if tile == panes.focus {
                    *cursor = own_cursor;
                }
                label(pane, theme)
            }
            None => (theme.translate("Conversation").to_owned(), Vec::new()),
        };
        if panes.zoomed {
            badges.push(Piece::new(theme.translate("zoomed"), theme.tone("info")));
        }
        let bar = Rect { height: 1, ..area };
        let cells =
            |frame: &Frame| -> Vec<_> { bar.positions().map(|at| frame.buffer.cell(at).cloned()).collect() };
        let before = cells(frame);
        draw_bar(&title, badges, tile == panes.focus, area, frame);
        if cells(frame) != before {
            painted.push(bar);
        }
    }
    if all {
        let line = Row::new(vec![Piece::decoration(theme.glyph("border.vertical"), theme.tone("border"))]);
        let upright = panes.arranged.dividers.iter().filter(|divider| divider.axis == Axis::Columns);
        for cell in upright.flat_map(|divider| divider.line.rows()) {
            frame.paint(&line, cell);
        }
    }
    painted.into_iter().reduce(Rect::union).unwrap_or_default()
}

/// What a program is told when it asks for its colours: the theme's, as far as it has any.
pub fn colors(theme: &Theme, light: bool) -> Colors {
    let (usual, style) = (Colors::usual(light), theme.tone("background"));
    let channels = |color: Option<Color>| color.and_then(render::theme::channels);
    Colors {
        foreground: channels(style.fg).unwrap_or(usual.foreground),
        background: channels(style.bg).unwrap_or(usual.background),
    }
}

/// Returns the area painted, and the program's cursor.
fn draw_pane(
    pane: &Pane,
    all: bool,
    whole: Rect,
    colors: Colors,
    frame: &mut Frame,
) -> (Rect, Option<Cursor>) {
    let theme = frame.look.theme;
    let (painted, cursor) =
        pane.pty().map_or((whole, None), |pty| pty.draw(all, whole, theme, colors, frame.buffer));
    let mut message = match pane.program.as_ref().map(|program| &program.seen) {
        None => Vec::new(),
        Some(Status::Failed(reason)) => {
            vec![Piece::new(theme.format("Not started: %s", &[reason]) + "\n\n", theme.tone("error"))]
        }
        Some(Status::Crashed(report)) => {
            let text = theme.format("This pane crashed. Crash report: %s", &[&report.location]);
            vec![Piece::new(text + "\n\n", theme.tone("error"))]
        }
        Some(_) => return (painted, cursor),
    };
    if let Some(key) = frame.look.keys.get("terminal.choose") {
        message.push(Piece::new(key, theme.tone("key")));
        message.push(Piece::new(format!(" {}", theme.translate("choose a program")), theme.tone("muted")));
    }
    let area = whole.inner(Margin::new(1, 0));
    let rows = render::wrap(&message, area.width.into());
    let above = area.height.saturating_sub(rows.len() as u16) / 2;
    let margin = usize::from(area.width).saturating_sub(rows.iter().map(Row::width).max().unwrap_or(0)) / 2;
    for (row, line) in rows.into_iter().zip(area.rows().skip(above.into())) {
        frame.paint(&row.indent(margin), line);
    }
    (whole, None)
}

/// The pane's title, and its badges from the most important to the least.
fn label(pane: &Pane, theme: &Theme) -> (String, Vec<Piece>) {
    let Some(Launched { title, pty, sandbox, seen, was_denied }) = &pane.program else {
        return (format!("{} {}", pane.number, theme.translate("Empty")), Vec::new());
    };
    let badge = |text: &str, tone| Piece::new(theme.translate(text), theme.tone(tone));
    let status = match seen {
        Status::Starting => badge("starting", "muted"),
        Status::Running => badge("running", "muted"),
        Status::Exited(code) => {
            badge(&theme.format("exit %s", &[code]), if *code == 0 { "success" } else { "error" })
        }
        Status::Signalled(signal) => badge(&theme.format("signal %s", &[signal]), "error"),
        Status::Failed(_) => badge("not started", "error"),
        Status::Crashed(_) => badge("crashed", "error"),
    };
    let sandbox = match sandbox {
        _ if matches!(seen, Status::Failed(_)) => None,
        Sandbox::Confined if *was_denied => Some(badge("confined: write refused", "warning")),
        Sandbox::Bypassed => Some(badge("outside the sandbox", "warning")),
        Sandbox::Confined => Some(badge("confined", "muted")),
        Sandbox::Off | Sandbox::Absent => Some(badge("not confined", "warning")),
        Sandbox::Asked(..) | Sandbox::Refused => None,
    };
    let screen = pty.screen();
    let scrollback = (screen.is_browsing() || screen.lines_back() > 0)
        .then(|| badge(&theme.format("scrollback %s", &[&screen.lines_back()]), "info"));
    drop(screen);
    let bell = pane.bell.then(|| badge("bell", "warning"));
    let ordered = if *seen == Status::Running { [sandbox, Some(status)] } else { [Some(status), sandbox] };
    // The program's own title comes after the launcher's, so it cannot pass for another pane or a badge.
    let own = pty.title();
    let title = format!("{} {title}{}{own}", pane.number, if own.is_empty() { "" } else { ": " });
    (title, [bell, scrollback].into_iter().chain(ordered).flatten().collect())
}

fn draw_bar(title: &str, mut badges: Vec<Piece>, focused: bool, tile: Rect, frame: &mut Frame) {
    let (theme, bar) = (frame.look.theme, Rect { height: 1, ..tile });
    let border = theme.tone(if focused { "border.focused" } else { "border" });
    let rule = |cells| Piece::decoration(theme.glyph("border.horizontal").repeat(cells), border);
    let separator = Piece::decoration(format!(" {} ", theme.glyph("separator")), theme.tone("border"));
    let room = usize::from(bar.width);
    let joined = |badges: &[Piece]| {
        let badges: Vec<_> = badges.iter().map(|badge| vec![badge.clone()]).collect();
        Row::new(badges.join(&separator))
    };
    while badges.len() > 1 && joined(&badges).width() + ROOM_FOR_TITLE > room {
        badges.pop();
    }
    let mut right = joined(&badges);
    let cramped = right.width() + ROOM_FOR_TITLE > room;
    if !badges.is_empty() {
        right = right.indent(1);
        right.pieces.extend([Piece::gap(1), rule(1)].into_iter().filter(|_| !cramped));
    }
    // In the narrowest tiles a pane's number stands for its title.
    let title = title.split(' ').next().filter(|_| cramped && !badges.is_empty()).unwrap_or(title);
    let right = render::truncate(&right.pieces, room.saturating_sub(ROOM_FOR_NUMBER));
    // The focus is marked by more than colour.
    let mark = if focused { Piece::decoration(theme.glyph("current"), border) } else { rule(1) };
    let title =
        Piece::new(title.replace(['\n', '\t'], " "), theme.tone(if focused { "title" } else { "muted" }));
    let mut row = render::truncate(&[mark, Piece::gap(1), title], room.saturating_sub(right.width() + 1));
    row.pieces.extend([Piece::gap(1), rule(room.saturating_sub(row.width() + 1 + right.width()))]);
    row.pieces.extend(right.pieces);
    frame.clear(bar, "background");
    frame.paint(&row, bar);
}
