//! Laying out and painting an ask: a heading, what is asked, the options, and a row of hints that always shows.

use ratatui::layout::{Position, Rect};

use super::asking::{Asking, Obstacle, OptionLine};
use super::choices::{self, KeyHint};
use super::describe;
use super::form::Form;
use crate::app::areas::LayerId;
use crate::app::frame::{Frame, Look, stack};
use crate::log::Approval;
use crate::render::{self, Piece, Row, Theme, reveal};
use crate::script::Binding;

/// Columns for the bar at the left and the space after it.
const BAR: u16 = 2;
/// In less room than this, too little of an ask shows for anyone to have read it.
const LEAST_COLUMNS: u16 = 12;
const BETWEEN_HINTS: usize = 3;
/// Marks the rows of an approval that hold no choice, and so can be left out of a small window.
const OPTIONAL: usize = usize::MAX;

pub fn height(asking: &mut Asking, width: u16, limit: u16, look: Look) -> u16 {
    let width = width.saturating_sub(BAR);
    let fixed = heading_rows(asking, width, look.theme).len() + 1 + option_rows(asking, width, look).len();
    let details = asking.details.height(width, limit, look.theme);
    (fixed + usize::from(details)).min(limit.into()) as u16
}

fn inside(area: Rect) -> Rect {
    Rect { x: area.x + BAR, width: area.width.saturating_sub(BAR), ..area }
}

pub fn lay_out(asking: &mut Asking, area: Rect, look: Look) {
    let whole = inside(area);
    asking.heading = heading_rows(asking, whole.width, look.theme);
    let for_heading = asking.heading.len().min(whole.height.saturating_sub(1).into()) as u16;
    let [_, below] = stack(whole, [Some(for_heading), None]);
    let room = below.height.saturating_sub(1);
    let rows = option_rows(asking, whole.width, look);
    let needed = asking.details.height(whole.width, room + 1, look.theme);
    // A question's options scroll. An approval's must all show, since each has a key.
    let for_details = if asking.form.is_some() { needed.min(room / 2) } else { needed.min(1) };
    let for_options = rows.len().min(room.saturating_sub(for_details).into());
    let (details, options);
    if asking.form.is_some() {
        [details, options, asking.hint_row] = stack(below, [None, Some(for_options as u16), Some(1)]);
    } else {
        [details, asking.hint_row, options] = stack(below, [None, Some(1), Some(for_options as u16)]);
    }
    asking.details.lay_out(details, look.theme);
    asking.scrolls = needed > details.height;
    let shows_choices = asking.form.is_some() || rows[for_options..].iter().all(|(at, _)| *at == OPTIONAL);
    let shows_heading = usize::from(for_heading) == asking.heading.len();
    asking.fits = area.width >= LEAST_COLUMNS && room >= needed.min(1) && shows_heading && shows_choices;
    asking.heading.truncate(for_heading.into());

    let cursor = asking.form.as_ref().map_or(0, Form::cursor);
    let last_of_cursor = rows.iter().rposition(|&(option, _)| option == cursor).unwrap_or_default();
    let first_of_cursor = rows.iter().position(|&(option, _)| option == cursor).unwrap_or_default();
    let first = (last_of_cursor + 1).saturating_sub(for_options).min(first_of_cursor);
    let lines = rows.into_iter().skip(first).zip(options.rows());
    asking.options = lines.map(|((option, row), area)| OptionLine { option, area, row }).collect();
    let field = match &mut asking.form {
        Some(form) => Some((form.question().options.len(), form.field())),
        None => asking.reason.as_mut().map(|reason| (0, reason)),
    };
    asking.free_answer = field.and_then(|(option, editor)| {
        let line = asking.options.iter().find(|line| line.option == option)?;
        let margin = line.row.width() as u16;
        let field =
            Rect { x: line.area.x + margin, width: line.area.width.saturating_sub(margin), ..line.area };
        Some((field, editor.layout(field.width, field.height)))
    });
}

/// `waiting` counts this ask and those behind it. Returns the caret, if the user is writing an answer.
pub fn paint(asking: &Asking, area: Rect, waiting: usize, frame: &mut Frame) -> Option<Position> {
    let theme = frame.look.theme;
    let bar = Row::new(vec![Piece::decoration(theme.glyph("quote"), theme.tone(tone(asking)))]);
    for row in area.rows() {
        frame.paint(&bar, row);
    }
    let whole = inside(area);
    let mut aside = aside(asking, waiting, frame.look);
    for (row, line) in asking.heading.iter().zip(whole.rows()) {
        let mut right = std::mem::take(&mut aside);
        // Nothing may cut an approval's heading short, since it says how far the call reaches.
        let width = row.width() + BETWEEN_HINTS + right.iter().map(Piece::width).sum::<usize>();
        if asking.form.is_none() && width > usize::from(whole.width) {
            right.clear();
        }
        frame.paint_sides(row.pieces.clone(), right, line);
    }
    asking.details.paint(frame.buffer, &mut frame.canvas);
    for line in &asking.options {
        frame.paint(&line.row, line.area);
    }
    frame.paint(&hint_row(asking, whole.width, frame.look), asking.hint_row);
    let (field, layout) = asking.free_answer.as_ref()?;
    let placeholder = match asking.form {
        _ if !layout.rows.iter().all(Vec::is_empty) => "",
        Some(_) => theme.translate("Type your own answer"),
        None => theme.translate("Tell the agent why, or what to do instead"),
    };
    let caret = render::composer::field(layout, placeholder, *field, theme, frame.buffer);
    asking.form.as_ref().is_none_or(Form::is_writing).then_some(caret)
}

fn tone(asking: &Asking) -> &'static str {
    if asking.form.is_some() { "accent" } else { "warning" }
}

/// One row, unless it warns of an escalation that does not fit in one.
fn heading_rows(asking: &Asking, width: u16, theme: &Theme) -> Vec<Row> {
    let pieces = vec![Piece::new(heading(asking, theme), theme.tone(tone(asking)).bold())];
    if asking.approval().is_some_and(|approval| approval.escalation.is_some()) {
        render::wrap(&pieces, width.into())
    } else {
        vec![Row::new(pieces)]
    }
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

/// What stands at the right of the heading.
fn aside(asking: &Asking, waiting: usize, look: Look) -> Vec<Piece> {
    let has_arguments = asking.approval().is_some_and(|approval| !approval.call.input.is_empty());
    let text = match (asking.form.as_ref().map(Form::progress), look.keys.get("ask.show_whole_call")) {
        (Some((at, of)), _) if of > 1 => look.theme.format("%s of %s", &[&at, &of]),
        _ if waiting > 1 => look.theme.format("%s more waiting", &[&(waiting - 1)]),
        (_, Some(key)) if has_arguments && asking.reason.is_none() => look.theme.format("%s details", &[key]),
        _ => String::new(),
    };
    vec![Piece::new(text, look.theme.tone("muted"))]
}

fn hint(command: &str, label: &str, look: Look) -> Option<KeyHint> {
    let key = look.keys.get(command)?.clone();
    Some(KeyHint { binding: Binding::new(command), key, label: look.theme.translate(label).to_owned() })
}

fn question_hints(asking: &Asking, look: Look) -> Vec<KeyHint> {
    let mut hints = Vec::new();
    if asking.form.as_ref().is_some_and(|form| form.question().multiple) {
        hints.extend(hint("question.toggle", "select", look));
    }
    hints.extend(hint("question.accept", "answer", look));
    if asking.form.as_ref().is_some_and(|form| form.progress().1 > 1) {
        hints.extend(hint("question.forward", "next", look));
    }
    hints.extend(hint("question.dismiss", "dismiss", look));
    hints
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

fn hint_row(asking: &Asking, width: u16, look: Look) -> Row {
    let mut hints = if asking.form.is_some() { question_hints(asking, look) } else { Vec::new() };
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
    match (&asking.form, asking.approval()) {
        (Some(form), _) => wrapped((0..form.rows()).map(|at| form_option(form, at, look.theme)), width),
        (None, Some(approval)) if asking.reason.is_none() => choice_rows(asking, approval, width, look),
        (None, _) => {
            let margin =
                Piece::decoration(format!("{} ", look.theme.glyph("prompt")), look.theme.tone("prompt"));
            let hints = [hint("rejection.send", "reject", look), hint("rejection.cancel", "cancel", look)];
            let hints = hints.into_iter().flatten().map(|hint| (OPTIONAL, hint));
            let mut rows = vec![(0, Row::new(vec![margin]))];
            rows.extend(side_by_side(hints, asking, width, look.theme));
            rows
        }
    }
}

/// A choice that the agent has named gets a row of its own.
fn choice_rows(asking: &Asking, approval: &Approval, width: u16, look: Look) -> Vec<(usize, Row)> {
    let choices = choices::hints(approval, &look.document.keymap, look.keys, look.theme);
    let explain = hint("rejection.explain", "reject and say why", look).map(|hint| (OPTIONAL, hint));
    if approval.choices.iter().all(|choice| choice.label.is_empty()) {
        return side_by_side(choices.into_iter().enumerate().chain(explain), asking, width, look.theme);
    }
    let pieces = choices.iter().map(|hint| hint_pieces(hint, asking, look.theme));
    let mut rows = wrapped(pieces.map(|[key, label]| (vec![key], vec![label])), width);
    rows.extend(side_by_side(explain.into_iter(), asking, width, look.theme));
    rows
}

/// As many hints on each row as fit, with the option of the first of them.
fn side_by_side(
    hints: impl Iterator<Item = (usize, KeyHint)>,
    asking: &Asking,
    width: u16,
    theme: &Theme,
) -> Vec<(usize, Row)> {
    let mut rows: Vec<(usize, Row)> = Vec::new();
    for (option, hint) in hints {
        let pieces = hint_pieces(&hint, asking, theme);
        let needed = BETWEEN_HINTS + pieces.iter().map(Piece::width).sum::<usize>();
        match rows.last_mut() {
            Some((_, row)) if row.width() + needed <= usize::from(width) => {
                row.pieces.push(Piece::gap(BETWEEN_HINTS));
                row.pieces.extend(pieces);
            }
            _ => rows.push((option, Row::new(pieces.into()))),
        }
    }
    rows
}

/// Wraps the text of each option beside its margin.
fn wrapped(options: impl Iterator<Item = (Vec<Piece>, Vec<Piece>)>, width: u16) -> Vec<(usize, Row)> {
    let mut rows = Vec::new();
    for (at, (mut margin, text)) in options.enumerate() {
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
