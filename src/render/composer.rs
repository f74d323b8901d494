//! The composer's box, its completion popup, and an editor's text on its own.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;

use super::{Canvas, Piece, Row, Theme, clear, paint, truncate, width};
use crate::composer::completion::Completion;
use crate::composer::{Composer, Layout};

/// Narrower than this, there is no room for a border.
const BOXED_WIDTH: u16 = 12;
const POPUP_ROWS: usize = 8;

/// The rows that the composer wants at `width`, up to `limit`.
pub fn height(composer: &Composer, width: u16, limit: u16, theme: &Theme) -> u16 {
    let text = text_area(composer, Rect::new(0, 0, width, limit), theme);
    limit - text.height + composer.editor.height(text.width, text.height)
}

/// Where the text is, in a composer drawn on `area`.
pub fn text_area(composer: &Composer, area: Rect, theme: &Theme) -> Rect {
    let mut text = inside(area, theme);
    let images = u16::from(!composer.images.is_empty() && text.height > 1);
    let prompt = (width(theme.glyph("prompt")) as u16 + 1).min(text.width / 2);
    (text.y, text.height) = (text.y + images, text.height - images);
    (text.x, text.width) = (text.x + prompt, text.width - prompt);
    text
}

/// Paints the composer, whose text has this `layout`, and returns where its caret is.
pub fn draw(
    composer: &Composer,
    layout: &Layout,
    placeholder: &str,
    focused: bool,
    area: Rect,
    theme: &Theme,
    buffer: &mut Buffer,
) -> Position {
    clear(area, theme.tone("background"), buffer);
    let (inner, text) = (inside(area, theme), text_area(composer, area, theme));
    if text.y > inner.y {
        let image = |name| [Piece::new(format!("[{name}]"), theme.tone("chip")), Piece::gap(1)];
        let chips: Vec<_> = composer.images.iter().flat_map(|staged| image(&staged.name)).collect();
        put(&chips, Rect { y: inner.y, ..text }, buffer);
    }
    let prompt = match composer.is_shell_line() {
        true => Piece::new("$", theme.tone("warning")),
        false => Piece::new(theme.glyph("prompt"), theme.tone(if focused { "prompt" } else { "muted" })),
    };
    put(&[prompt], Rect { x: inner.x, width: text.x - inner.x, ..text }, buffer);
    if inner != area {
        let muted = |text: &str| Piece::new(format!(" {text} "), theme.tone("muted"));
        let above = layout.more_above.then(|| muted(theme.glyph("up")));
        let aside = composer.aside_count();
        let aside = (aside > 0).then(|| muted(&theme.format("%s set aside", &[&aside])));
        let below = aside.into_iter().chain(layout.more_below.then(|| muted(theme.glyph("down"))));
        let tone = if focused { "border.focused" } else { "border" };
        let style = theme.tone(if composer.is_shell_line() { "warning" } else { tone });
        let purpose = purpose(composer, theme).map(|label| Piece::new(format!(" {label} "), style));
        border(area, style, [purpose.into_iter().chain(above).collect(), below.collect()], theme, buffer);
    }
    field(layout, if composer.editor.is_empty() { placeholder } else { "" }, text, theme, buffer)
}

/// What Enter does with a draft that starts with `!`.
fn purpose<'a>(composer: &Composer, theme: &'a Theme) -> Option<&'a str> {
    let rest = composer.editor.text().strip_prefix('!')?;
    Some(match (composer.is_shell_line(), rest.starts_with('!')) {
        (true, false) => theme.translate("Runs in your shell; the agent gets the output"),
        (true, true) => theme.translate("Runs in your shell; kept from the agent"),
        (false, _) => theme.translate("A message; only a typed ! runs the shell"),
    })
}

/// Where the popup of a composer on `composer` goes: above it, or below where `screen` has more room.
pub fn popup_area(completion: &Completion, composer: Rect, screen: Rect) -> Rect {
    let wanted = completion.items.len().min(POPUP_ROWS) as u16 + u16::from(completion.is_open());
    let (above, below) =
        (composer.y.saturating_sub(screen.y), screen.bottom().saturating_sub(composer.bottom()));
    let height = wanted.min(above.max(below));
    Rect { y: if above >= height { composer.y - height } else { composer.bottom() }, height, ..composer }
}

/// The rows of a popup on `area` that hold items: those under its rule, if there is room for one.
pub fn popup_list(completion: &Completion, area: Rect) -> Rect {
    let rule = u16::from(area.height > 1 || completion.items.is_empty()).min(area.height);
    Rect { y: area.y + rule, height: area.height - rule, ..area }
}

/// Paints one item a row, from `completion.top`.
pub fn popup(completion: &Completion, area: Rect, theme: &Theme, buffer: &mut Buffer) {
    clear(area, theme.tone("background").patch(theme.tone("surface")), buffer);
    let list = popup_list(completion, area);
    let shown = usize::from(list.height).max(1);
    let items = || completion.items.iter().enumerate().skip(completion.top).take(shown);
    let labels = items().filter(|(_, item)| !item.detail.is_empty()).map(|(_, item)| width(&item.label));
    let column = labels.max().unwrap_or(0).min(usize::from(area.width) / 2);
    let (muted, pointer) = (theme.tone("muted"), theme.glyph("pointer"));
    for ((at, item), line) in items().zip(list.rows()) {
        let selected = completion.selected == Some(at);
        let label = theme.tone(if item.disabled {
            "muted"
        } else if selected {
            "accent"
        } else {
            "text"
        });
        let aside = if area.width >= 40 { format!(" {}  ", item.aside) } else { String::new() };
        let room = usize::from(area.width).saturating_sub(width(&aside));
        let lead = format!("  {} ", if selected { pointer.to_owned() } else { " ".repeat(width(pointer)) });
        let mut pieces = vec![Piece::new(&lead, label)];
        pieces.push(Piece::new(tail(&item.label, room.saturating_sub(width(&lead)), theme), label));
        if !item.detail.is_empty() {
            pieces.push(Piece::gap(column.saturating_sub(width(&item.label)) + 2));
            pieces.push(Piece::new(&item.detail, muted));
        }
        let mut row = truncate(&pieces, room).pad(room);
        row.pieces.push(Piece::new(aside, muted));
        let fill = if selected { theme.tone("selection") } else { Style::new() };
        paint(&row.filled(fill), line, buffer, &mut Canvas::default());
    }
    if list.y > area.y {
        let hidden = completion.items.len() > shown;
        let count =
            hidden.then(|| format!("{}/{}", completion.selected.unwrap_or(0) + 1, completion.items.len()));
        let label = completion.note.clone().or(count).map(|label| Piece::new(format!(" {label} "), muted));
        let edge = area.inner(Margin::new(1, 0)).width.into();
        paint(
            &rule(label.as_slice(), edge, theme.tone("border"), theme).indent(1),
            area,
            buffer,
            &mut Canvas::default(),
        );
    }
}

/// A line of `cells`, with `label` near its right end.
fn rule(label: &[Piece], cells: usize, style: Style, theme: &Theme) -> Row {
    let line = |count| Piece::new(theme.glyph("border.horizontal").repeat(count), style);
    let label = truncate(label, cells.saturating_sub(2));
    let mut row = Row::new(vec![line(cells.saturating_sub(1 + label.width()))]);
    row.pieces.extend(label.pieces.into_iter().chain([line(1)]));
    row
}

/// The end of `label`, which is what tells one long path from another.
fn tail(label: &str, room: usize, theme: &Theme) -> String {
    let Some(excess) = width(label).checked_sub(room).filter(|&excess| excess > 0) else {
        return label.into();
    };
    let (ellipsis, mut dropped) = (theme.glyph("ellipsis"), 0);
    let kept = super::graphemes(label).find(|&(_, _, cells)| {
        dropped += cells;
        dropped - cells >= excess + width(ellipsis)
    });
    format!("{ellipsis}{}", kept.map_or("", |(at, ..)| &label[at..]))
}

fn inside(area: Rect, theme: &Theme) -> Rect {
    let boxed = !theme.screen_reader && area.height >= 3 && area.width >= BOXED_WIDTH;
    if boxed { area.inner(Margin::new(2, 1)) } else { area }
}

/// `labels` go at the right of the top and the bottom edge.
fn border(area: Rect, style: Style, labels: [Vec<Piece>; 2], theme: &Theme, buffer: &mut Buffer) {
    let piece = |name| Piece::new(theme.glyph(name), style);
    let edges = [
        (area.y, "border.top_left", "border.top_right"),
        (area.bottom() - 1, "border.bottom_left", "border.bottom_right"),
    ];
    for ((y, left, right), label) in edges.into_iter().zip(labels) {
        let mut row = rule(&label, usize::from(area.width) - 2, style, theme).prefix(piece(left));
        row.pieces.push(piece(right));
        paint(&row, Rect { y, ..area }, buffer, &mut Canvas::default());
    }
    let side = Row::new(vec![piece("border.vertical")]);
    for y in area.y + 1..area.bottom() - 1 {
        for x in [area.x, area.right() - 1] {
            paint(&side, Rect::new(x, y, 1, 1), buffer, &mut Canvas::default());
        }
    }
}

/// Paints an editor's text over what is on `area`, and returns where its caret is.
pub fn field(layout: &Layout, placeholder: &str, area: Rect, theme: &Theme, buffer: &mut Buffer) -> Position {
    put(&[Piece::new(placeholder, theme.tone("placeholder"))], area, buffer);
    for (spans, line) in layout.rows.iter().zip(area.rows()) {
        let pieces = spans.iter().map(|span| {
            let style = theme.tone(if span.chip { "chip" } else { "text" });
            Piece::new(
                &span.text,
                if span.selected { style.patch(theme.tone("selection.text")) } else { style },
            )
        });
        paint(&Row::new(pieces.collect()), line, buffer, &mut Canvas::default());
    }
    Position::new(area.x + layout.caret_column, area.y + layout.caret_row)
}

fn put(pieces: &[Piece], area: Rect, buffer: &mut Buffer) {
    paint(&truncate(pieces, area.width.into()), area, buffer, &mut Canvas::default());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::composer::completion::Item;
    use crate::render::{Appearance, ThemeSpec};

    fn screen(composer: &mut Composer, columns: u16, rows: u16, theme: &Theme) -> (Vec<String>, Position) {
        let mut buffer = Buffer::empty(Rect::new(0, 0, columns, rows));
        let height = height(composer, columns, rows, theme);
        let area = Rect::new(0, rows - height, columns, height);
        let text = text_area(composer, area, theme);
        let layout = composer.editor.layout(text.width, text.height);
        let caret = draw(composer, &layout, "Ask", true, area, theme, &mut buffer);
        let above = popup_area(&composer.completion, area, buffer.area);
        popup(&composer.completion, above, theme, &mut buffer);
        let text = |row: Rect| row.positions().map(|at| buffer[at].symbol()).collect::<String>();
        (buffer.area.rows().map(|row| text(row).trim_end().to_owned()).collect(), caret)
    }

    #[test]
    fn a_popup_gets_no_room_beside_an_empty_area_above_the_screen() {
        assert!(popup_area(&Completion::default(), Rect::ZERO, Rect::new(0, 1, 1, 6)).is_empty());
    }

    #[test]
    fn the_box_grows_with_its_text_and_a_screen_reader_gets_none() {
        let mut composer = Composer::default();
        composer.type_text("one two three");
        let (rows, caret) = screen(&mut composer, 16, 4, &Theme::default());
        assert_eq!(rows, ["╭──────────────╮", "│ › one two    │", "│   three      │", "╰──────────────╯"]);
        assert_eq!(caret, Position::new(9, 2));
        let spoken = Appearance { screen_reader: true, ..Appearance::default() };
        let theme = Theme::resolve(&ThemeSpec::default(), spoken, Default::default());
        assert_eq!(screen(&mut composer, 16, 2, &theme).0, ["", "> one two three"]);
    }

    #[test]
    fn the_caret_is_on_a_screen_of_any_size() {
        let mut composer = Composer::default();
        composer.type_text("漢字 and\n\tmore");
        let item = Item { label: "a/long/漢/path".into(), detail: "what".into(), ..Item::default() };
        composer.completion.offer(0..0, vec![item; 20], true, None);
        for (columns, rows) in (1..20).flat_map(|columns| (1..7).map(move |rows| (columns, rows))) {
            let (_, caret) = screen(&mut composer, columns, rows, &Theme::default());
            assert!(caret.x < columns && caret.y < rows, "{columns}x{rows}");
        }
    }
}
