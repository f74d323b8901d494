//! Drawing an ask: a heading, what is asked, the options, and a row of keys that always shows.

use ratatui::layout::{Position, Rect};

use super::{Asking, Form, describe};
use crate::app::draw::{Frame, stack};
use crate::log::AskKind;
use crate::render::{self, Piece, Row, Theme, reveal};

/// Columns for the bar at the left and the space after it.
const BAR: u16 = 2;
/// Rows for the heading and the keys.
const CHROME: u16 = 2;

impl Asking {
    pub fn height(&mut self, width: u16, limit: u16, theme: &Theme) -> u16 {
        let width = width.saturating_sub(BAR);
        let options = self.form.as_ref().map_or(0, |form| option_rows(form, width, theme).len());
        let details = self.details.height(width, limit, theme);
        (usize::from(CHROME) + usize::from(details) + options).min(limit.into()) as u16
    }

    /// `waiting` counts this ask and those behind it, and `takes_keys` says when it will if it does not now.
    /// Returns the caret, if the user is writing an answer.
    pub fn draw(
        &mut self,
        area: Rect,
        waiting: usize,
        takes_keys: Result<(), &str>,
        frame: &mut Frame,
    ) -> Option<Position> {
        let theme = frame.theme;
        let tone = if self.form.is_some() { "accent" } else { "warning" };
        let bar = Row::new(vec![Piece::decoration(theme.glyph("quote"), theme.tone(tone))]);
        area.rows().for_each(|row| frame.paint(&bar, row));
        let inner = Rect { x: area.x + BAR, width: area.width.saturating_sub(BAR), ..area };
        let [heading, middle, keys] = stack(inner, [Some(1), None, Some(1)]);
        frame.paint_sides(self.heading(tone, theme), self.count(waiting, theme), heading);

        let options =
            self.form.as_ref().map(|form| option_rows(form, inner.width, theme)).unwrap_or_default();
        let needed = self.details.height(inner.width, middle.height + 1, theme);
        let for_options = middle.height.saturating_sub(needed.min(middle.height / 2));
        let [details, choices] = stack(middle, [None, Some(options.len().min(for_options.into()) as u16)]);
        self.details.draw(details, theme, frame.buffer, &mut frame.canvas, false);
        self.scrolls = needed > details.height;
        frame.paint(&self.keys(takes_keys, keys.width, frame), keys);
        let caret = self.form.as_mut().and_then(|form| draw_options(form, &options, choices, frame));
        caret.filter(|_| takes_keys.is_ok())
    }

    fn heading(&self, tone: &str, theme: &Theme) -> Vec<Piece> {
        let text = match (&self.ask.kind, self.form.as_ref().map(Form::question)) {
            (AskKind::Approval(approval), _) => describe::heading(approval, theme),
            (_, Some(question)) if question.plan_review => theme.translate("Review the plan").to_owned(),
            (_, question) => question
                .and_then(|question| Some(describe::words(question, question.header.as_ref()?, theme)))
                .unwrap_or_else(|| theme.translate("Question").to_owned()),
        };
        vec![Piece::new(text, theme.tone(tone).bold())]
    }

    fn count(&self, waiting: usize, theme: &Theme) -> Vec<Piece> {
        let text = match self.form.as_ref().map(Form::progress) {
            Some((at, of)) if of > 1 => theme.format("%s of %s", &[&at, &of]),
            _ if waiting > 1 => theme.format("%s more waiting", &[&(waiting - 1)]),
            _ => String::new(),
        };
        vec![Piece::new(text, theme.tone("muted"))]
    }

    fn keys(&self, takes_keys: Result<(), &str>, width: u16, frame: &Frame) -> Row {
        let theme = frame.theme;
        let mut hints: Vec<(&str, &str)> = match &self.form {
            None => vec![
                ("approval.allow", "allow"),
                ("approval.reject", "reject"),
                ("approval.always", "always allow"),
                ("approval.never", "never allow"),
            ],
            Some(form) => {
                let toggle = form.question().multiple.then_some(("question.toggle", "select"));
                let forward = (form.progress().1 > 1).then_some(("question.forward", "next"));
                [toggle, Some(("question.accept", "answer")), forward, Some(("question.dismiss", "dismiss"))]
                    .into_iter()
                    .flatten()
                    .collect()
            }
        };
        hints.retain(|(command, _)| self.offers(command));
        hints.extend(self.scrolls.then_some(("ask.scroll_down", "read on")));
        let held = self.guard.held().map(|held| held.binding.command.as_str());
        let mut pieces = Vec::new();
        for (command, label) in hints {
            let Some(key) = frame.hints.get(command) else { continue };
            let (key_tone, label_tone) = match (takes_keys.is_ok(), held == Some(command)) {
                (_, true) => ("selection.text", "selection.text"),
                (true, _) => ("key", "text"),
                (false, _) => ("muted", "muted"),
            };
            pieces.push(Piece::new(key, theme.tone(key_tone)));
            pieces.push(Piece::new(format!(" {}", theme.translate(label)), theme.tone(label_tone)));
            pieces.push(Piece::gap(3));
        }
        if let Err(when) = takes_keys {
            let when = Piece::new(when, theme.tone("muted"));
            // Keys that do nothing yet must not show without it.
            if pieces.iter().chain([&when]).map(Piece::width).sum::<usize>() > usize::from(width) {
                pieces.clear();
            }
            pieces.push(when);
        }
        Row::new(pieces)
    }
}

/// Each row with the option that it belongs to. The free answer's row holds only its margin.
fn option_rows(form: &Form, width: u16, theme: &Theme) -> Vec<(usize, Row)> {
    let question = form.question();
    let mut rows = Vec::new();
    for at in 0..form.rows() {
        let pointer = if at == form.cursor() { theme.glyph("pointer") } else { "" };
        let mut margin = vec![Piece::decoration(format!("{pointer:1} "), theme.tone("accent"))];
        let Some(option) = question.options.get(at) else {
            rows.push((at, Row::new(margin)));
            continue;
        };
        if question.multiple || form.is_chosen(at) {
            let (glyph, tone) =
                if form.is_chosen(at) { ("checked", "accent") } else { ("unchecked", "muted") };
            margin.push(Piece::decoration(format!("{} ", theme.glyph(glyph)), theme.tone(tone)));
        }
        let indent: usize = margin.iter().map(Piece::width).sum();
        let label = Piece::new(
            describe::words(question, &option.label, theme),
            theme.tone(if pointer.is_empty() { "text" } else { "strong" }),
        );
        let description = option
            .description
            .iter()
            .map(|text| Piece::new(format!("  {}", reveal(text)), theme.tone("muted")));
        let pieces: Vec<_> = std::iter::once(label).chain(description).collect();
        for mut row in render::wrap(&pieces, usize::from(width).saturating_sub(indent)) {
            row.pieces.splice(0..0, std::mem::replace(&mut margin, vec![Piece::gap(indent)]));
            rows.push((at, row));
        }
    }
    rows
}

fn draw_options(form: &mut Form, rows: &[(usize, Row)], area: Rect, frame: &mut Frame) -> Option<Position> {
    let last_of_cursor = rows.iter().rposition(|&(option, _)| option == form.cursor()).unwrap_or_default();
    let label_of_cursor = rows.iter().position(|&(option, _)| option == form.cursor()).unwrap_or_default();
    let first = (last_of_cursor + 1).saturating_sub(area.height.into()).min(label_of_cursor);
    let mut caret = None;
    form.drawn.clear();
    for ((option, row), line) in rows.iter().skip(first).zip(area.rows()) {
        frame.paint(row, line);
        form.drawn.push((line.y, *option));
        if *option == form.question().options.len() {
            let margin = row.width() as u16;
            let field = Rect { x: line.x + margin, width: line.width.saturating_sub(margin), ..line };
            let placeholder = frame.theme.translate("Type your own answer");
            let at = render::composer::field(form.field(), placeholder, field, frame.theme, frame.buffer);
            caret = form.is_writing().then_some(at);
        }
    }
    caret
}
