//! Laying out and painting an ask: a heading, what is asked, the options, and a row of keys that always shows.

use ratatui::layout::{Position, Rect};

use super::asking::{Asking, Obstacle, OptionLine};
use super::choices::{self, KeyHint};
use super::describe;
use super::form::Form;
use crate::app::areas::LayerId;
use crate::app::frame::{Frame, Look, stack};
use crate::render::{self, Piece, Row, Theme, reveal};
use crate::script::Binding;

/// Columns for the bar at the left and the space after it.
const BAR: u16 = 2;
/// Rows for the heading and the keys.
const CHROME: u16 = 2;
/// In less room than this, too little of an ask shows for anyone to have read it.
const LEAST_COLUMNS: u16 = 12;
const LEAST_ROWS: u16 = 3;
const BETWEEN_HINTS: usize = 3;

pub fn height(asking: &mut Asking, width: u16, limit: u16, look: Look) -> u16 {
    let width = width.saturating_sub(BAR);
    let options = option_rows(asking, width, look).len();
    let details = asking.details.height(width, limit, look.theme);
    (usize::from(CHROME) + usize::from(details) + options).min(limit.into()) as u16
}

/// The heading, the middle and the row of keys.
fn parts(area: Rect) -> [Rect; 3] {
    stack(Rect { x: area.x + BAR, width: area.width.saturating_sub(BAR), ..area }, [Some(1), None, Some(1)])
}

pub fn lay_out(asking: &mut Asking, area: Rect, look: Look) {
    let [_, middle, _] = parts(area);
    let rows = option_rows(asking, middle.width, look);
    let needed = asking.details.height(middle.width, middle.height + 1, look.theme);
    // A question's options scroll. An approval's must all show, since each has a key.
    let for_details = if asking.form.is_some() { needed.min(middle.height / 2) } else { needed.min(1) };
    let for_options = rows.len().min(middle.height.saturating_sub(for_details).into());
    let [details, options] = stack(middle, [None, Some(for_options as u16)]);
    asking.details.lay_out(details, look.theme);
    asking.scrolls = needed > details.height;
    let shows_choices = asking.form.is_some() || for_options == rows.len();
    asking.fits =
        area.width >= LEAST_COLUMNS && area.height >= LEAST_ROWS.min(CHROME + needed) && shows_choices;

    let cursor = asking.form.as_ref().map_or(0, Form::cursor);
    let last_of_cursor = rows.iter().rposition(|&(option, _)| option == cursor).unwrap_or_default();
    let first_of_cursor = rows.iter().position(|&(option, _)| option == cursor).unwrap_or_default();
    let first = (last_of_cursor + 1).saturating_sub(for_options).min(first_of_cursor);
    let lines = rows.into_iter().skip(first).zip(options.rows());
    asking.options = lines.map(|((option, row), area)| OptionLine { option, area, row }).collect();
    asking.free_answer = asking.form.as_mut().and_then(|form| {
        let line = asking.options.iter().find(|line| line.option == form.question().options.len())?;
        let margin = line.row.width() as u16;
        let field =
            Rect { x: line.area.x + margin, width: line.area.width.saturating_sub(margin), ..line.area };
        Some((field, form.field().layout(field.width, field.height)))
    });
}

/// `waiting` counts this ask and those behind it. Returns the caret, if the user is writing an answer.
pub fn paint(asking: &Asking, area: Rect, waiting: usize, frame: &mut Frame) -> Option<Position> {
    let theme = frame.look.theme;
    let tone = if asking.form.is_some() { "accent" } else { "warning" };
    let bar = Row::new(vec![Piece::decoration(theme.glyph("quote"), theme.tone(tone))]);
    for row in area.rows() {
        frame.paint(&bar, row);
    }
    let [top, _, bottom] = parts(area);
    let heading = Piece::new(heading(asking, theme), theme.tone(tone).bold());
    frame.paint_sides(
        vec![heading],
        vec![Piece::new(count(asking, waiting, theme), theme.tone("muted"))],
        top,
    );
    asking.details.paint(frame.buffer, &mut frame.canvas);
    for line in &asking.options {
        frame.paint(&line.row, line.area);
    }
    frame.paint(&key_row(asking, bottom.width, frame.look), bottom);
    let (form, (field, layout)) = asking.form.as_ref().zip(asking.free_answer.as_ref())?;
    let is_empty = layout.rows.iter().all(Vec::is_empty);
    let placeholder = if is_empty { theme.translate("Type your own answer") } else { "" };
    let caret = render::composer::field(layout, placeholder, *field, theme, frame.buffer);
    form.is_writing().then_some(caret)
}

fn heading(asking: &Asking, theme: &Theme) -> String {
    match (asking.approval(), asking.form.as_ref().map(Form::question)) {
        (Some(approval), _) => describe::heading(approval, theme),
        (_, Some(question)) if question.plan_review => theme.translate("Review the plan").to_owned(),
        (_, question) => question
            .and_then(|question| question.header.as_deref())
            .map_or_else(|| theme.translate("Question").to_owned(), reveal),
    }
}

fn count(asking: &Asking, waiting: usize, theme: &Theme) -> String {
    match asking.form.as_ref().map(Form::progress) {
        Some((at, of)) if of > 1 => theme.format("%s of %s", &[&at, &of]),
        _ if waiting > 1 => theme.format("%s more waiting", &[&(waiting - 1)]),
        _ => String::new(),
    }
}

fn hint(command: &str, label: &str, look: Look) -> Option<KeyHint> {
    let key = look.keys.get(command)?.clone();
    Some(KeyHint { binding: Binding::new(command), key, label: look.theme.translate(label).to_owned() })
}

/// The keys that answer it, and whether each needs a row of its own: it does if the agent has named it.
fn answer_hints(asking: &Asking, look: Look) -> (Vec<KeyHint>, bool) {
    if let Some(approval) = asking.approval() {
        let are_named = approval.choices.iter().any(|choice| !choice.label.is_empty());
        return (choices::hints(approval, &look.document.keymap, look.keys, look.theme), are_named);
    }
    let mut hints = Vec::new();
    if asking.form.as_ref().is_some_and(|form| form.question().multiple) {
        hints.extend(hint("question.toggle", "select", look));
    }
    hints.extend(hint("question.accept", "answer", look));
    if asking.form.as_ref().is_some_and(|form| form.progress().1 > 1) {
        hints.extend(hint("question.forward", "next", look));
    }
    hints.extend(hint("question.dismiss", "dismiss", look));
    (hints, false)
}

fn hint_pieces(hint: &KeyHint, asking: &Asking, theme: &Theme) -> [Piece; 2] {
    let (key_tone, label_tone) = match asking.guard.held() {
        Some(held) if held.binding == hint.binding => ("selection.text", "selection.text"),
        _ if asking.obstacle.is_none() => ("key", "text"),
        _ => ("muted", "muted"),
    };
    [
        Piece::new(format!("{} ", hint.key), theme.tone(key_tone)),
        Piece::new(&hint.label, theme.tone(label_tone)),
    ]
}

fn key_row(asking: &Asking, width: u16, look: Look) -> Row {
    let (mut hints, have_rows) = answer_hints(asking, look);
    if have_rows {
        hints.clear();
    }
    if asking.scrolls {
        hints.extend(hint("ask.scroll_down", "read on", look));
    }
    let mut pieces = Vec::new();
    for hint in &hints {
        pieces.extend(hint_pieces(hint, asking, look.theme));
        pieces.push(Piece::gap(BETWEEN_HINTS));
    }
    if let Some(obstacle) = asking.obstacle {
        let when = Piece::new(when_it_takes_keys(obstacle, look), look.theme.tone("muted"));
        // Keys that do nothing yet must not show without it.
        if pieces.iter().chain([&when]).map(Piece::width).sum::<usize>() > usize::from(width) {
            pieces.clear();
        }
        pieces.push(when);
    }
    Row::new(pieces)
}

fn when_it_takes_keys(obstacle: Obstacle, look: Look) -> String {
    let words = match obstacle {
        Obstacle::Covered(LayerId::Panels) => "once you leave the panel",
        Obstacle::Covered(LayerId::Panes) => "once you leave the pane",
        Obstacle::Covered(_) => "once you close the search",
        Obstacle::Cramped => "once the window is larger",
        Obstacle::Typing => "once you stop typing",
        Obstacle::Draft => match look.keys.get(Asking::ENTER) {
            Some(key) => return look.theme.format("once you press %s", &[key]),
            None => "once the draft is empty",
        },
    };
    look.theme.translate(words).to_owned()
}

/// Each row with the option that it belongs to. The free answer's row holds only its margin.
fn option_rows(asking: &Asking, width: u16, look: Look) -> Vec<(usize, Row)> {
    let options: Vec<_> = match (&asking.form, answer_hints(asking, look)) {
        (Some(form), _) => (0..form.rows()).map(|at| form_option(form, at, look.theme)).collect(),
        (None, (hints, true)) => {
            let pieces = hints.iter().map(|hint| hint_pieces(hint, asking, look.theme));
            pieces.map(|[key, label]| (vec![key], vec![label])).collect()
        }
        (None, _) => Vec::new(),
    };
    let mut rows = Vec::new();
    for (at, (mut margin, text)) in options.into_iter().enumerate() {
        let indent: usize = margin.iter().map(Piece::width).sum();
        if text.is_empty() {
            rows.push((at, Row::new(margin)));
            continue;
        }
        for mut row in render::wrap(&text, usize::from(width).saturating_sub(indent)) {
            row.pieces.splice(0..0, std::mem::replace(&mut margin, vec![Piece::gap(indent)]));
            rows.push((at, row));
        }
    }
    rows
}

/// The margin and the text of a question's option.
fn form_option(form: &Form, at: usize, theme: &Theme) -> (Vec<Piece>, Vec<Piece>) {
    let pointer = if at == form.cursor() { theme.glyph("pointer") } else { "" };
    let mut margin = vec![Piece::decoration(format!("{pointer:1} "), theme.tone("accent"))];
    let Some(option) = form.question().options.get(at) else { return (margin, Vec::new()) };
    if form.question().multiple || form.is_chosen(at) {
        let (glyph, tone) = if form.is_chosen(at) { ("checked", "accent") } else { ("unchecked", "muted") };
        margin.push(Piece::decoration(format!("{} ", theme.glyph(glyph)), theme.tone(tone)));
    }
    let label_tone = if at == form.cursor() { "strong" } else { "text" };
    let mut text = vec![Piece::new(reveal(&option.label), theme.tone(label_tone))];
    if let Some(description) = &option.description {
        text.push(Piece::new(format!("  {}", reveal(description)), theme.tone("muted")));
    }
    (margin, text)
}
