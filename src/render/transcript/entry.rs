//! How each kind of entry looks.

use std::sync::Arc;

use ratatui::style::Style;

use super::cards::Cards;
use super::scan::Hit;
use super::source::{self, Words, is_markdown};
use crate::log::{Body, Level, ToolCall, ToolStatus, Transcript, TurnEnd};
use crate::render::markdown::{self, Outline};
use crate::render::view::{self, Node};
use crate::render::{Piece, Row, Theme, image, truncate, width, wrap, wrap_anywhere};

/// The columns for an entry's glyph, which are given up when fewer than `NARROWEST` would be left.
const GUTTER: usize = 2;
const NARROWEST: usize = 8;
/// Rows shown of reasoning while it streams, and of a long prompt while it is folded.
const LIVE_ROWS: usize = 3;
const FOLDED_ROWS: usize = 8;
/// Enough of a text to fill what a folded entry shows of it.
const PREVIEW_BYTES: usize = 2048;

/// What there is to draw.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub transcript: &'a Transcript,
    pub cards: &'a Cards,
    pub theme: &'a Theme,
}

/// Everything but the text that an entry's rows depend on.
#[derive(Clone, PartialEq)]
pub struct Look {
    pub revision: u32,
    pub form: Form,
    pub card: Option<Card>,
    /// No gap above it.
    pub tight: bool,
    /// A match in a tool call, which its card may not show.
    pub hit: Option<Hit>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Hidden,
    Folded,
    /// Folded to its last rows, as they arrive.
    Live,
    Open,
}

/// Equal only to its clones.
#[derive(Clone)]
pub struct Card(pub Arc<Node>);

impl PartialEq for Card {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

pub struct Layout<'a> {
    pub scene: Scene<'a>,
    pub body: &'a Body,
    pub look: &'a Look,
    pub outline: &'a Outline,
    pub width: usize,
}

impl Layout<'_> {
    pub fn block(&self, block: usize) -> Vec<Row> {
        let text_blocks = if self.look.form == Form::Open { self.outline.blocks().len() } else { 0 };
        match block {
            0 => {
                let mut rows = self.head();
                if !self.look.tight && (text_blocks > 0 || !rows.is_empty() || !is_markdown(self.body)) {
                    rows.insert(0, Row::default());
                }
                rows
            }
            _ if block <= text_blocks => self.dress(self.text(block - 1), block == 1),
            _ => self.foot(),
        }
    }

    fn head(&self) -> Vec<Row> {
        let theme = self.scene.theme;
        let is_open = self.look.form == Form::Open;
        if let Some(Card(tree)) = &self.look.card {
            return view::rows(tree, self.width, theme);
        }
        match self.body {
            Body::Tool(call) => self.call_title(call),
            Body::Reasoning(_) | Body::StreamingReasoning(_) if self.look.form == Form::Live => {
                let last = (0..self.outline.blocks().len())
                    .rev()
                    .flat_map(|block| self.text(block).into_iter().rev());
                let mut rows: Vec<Row> = last.filter(|row| row.width() > 0).take(LIVE_ROWS).collect();
                rows.reverse();
                [vec![self.title("Thinking", Vec::new())], self.dress(rows, false)].concat()
            }
            Body::Reasoning(_) | Body::StreamingReasoning(_) if is_open => {
                vec![self.title("Thought", Vec::new())]
            }
            Body::Reasoning(_) | Body::StreamingReasoning(_) => {
                let preview = self.preview();
                let words = markdown::rows(&preview, self.width * 2, theme)
                    .take(LIVE_ROWS)
                    .filter(|row| row.width() > 0);
                let words = words.flat_map(|row| row.pieces.into_iter().chain([Piece::plain(" ")]));
                let mut words: Vec<_> =
                    words.map(|piece| Piece::new(piece.text, theme.tone("reasoning"))).collect();
                words.pop();
                vec![self.title("Thought", words)]
            }
            Body::Context { source, summary, .. } => {
                let what = Piece::new(summary.as_ref().unwrap_or(source), theme.tone("muted"));
                vec![self.title("Context", vec![what])]
            }
            Body::User { text, .. } if !is_open => {
                let mut rows = wrap(&[Piece::plain(self.preview())], self.room());
                rows.truncate(FOLDED_ROWS);
                let more = format!(
                    "{} {}",
                    theme.glyph("folded"),
                    theme.format("%s KB in all", &[&text.len().div_ceil(1000)])
                );
                rows.push(truncate(&[Piece::decoration(more, theme.tone("muted"))], self.room()));
                self.label().into_iter().chain(self.dress(rows, true)).collect()
            }
            Body::Stopped { reason, error } => {
                let words = wrap(&[Piece::plain(source::stop_words(*reason, error.as_deref()))], self.room());
                self.label().into_iter().chain(self.dress(words, true)).collect()
            }
            _ => self.label().into_iter().collect(),
        }
    }

    fn foot(&self) -> Vec<Row> {
        match (self.body, &self.look.hit) {
            (Body::User { text, images }, _) if self.look.card.is_none() => {
                let rows =
                    images.iter().flat_map(|picture| image::rows(picture, self.room(), self.scene.theme));
                self.dress(rows.collect(), text.is_empty())
            }
            (_, Some(hit)) => self.excerpt(hit),
            _ => Vec::new(),
        }
    }

    fn text(&self, block: usize) -> Vec<Row> {
        let Some(words) = Words::of(self.body) else { return Vec::new() };
        self.outline.rows(block, &|range| words.slice(range), self.room(), self.scene.theme)
    }

    fn preview(&self) -> String {
        let start = Words::of(self.body).map(|words| words.slice(0..PREVIEW_BYTES)).unwrap_or_default();
        start.trim_end_matches(char::REPLACEMENT_CHARACTER).to_owned()
    }

    /// What a call shows until Lua has drawn it.
    fn call_title(&self, call: &ToolCall) -> Vec<Row> {
        let theme = self.scene.theme;
        let glyph = |name, tone| Piece::decoration(theme.glyph(name), theme.tone(tone));
        let status = match call.status {
            ToolStatus::Running => Piece::spinner(theme.tone("accent")),
            ToolStatus::Done => glyph("done", "success"),
            ToolStatus::Failed => glyph("failed", "error"),
        };
        vec![truncate(&[status, Piece::gap(1), Piece::plain(source::call_title(call))], self.width)]
    }

    /// The lines around a match, unless the card shows it.
    fn excerpt(&self, hit: &Hit) -> Vec<Row> {
        let theme = self.scene.theme;
        let Some(excerpt) = hit.excerpt(self.body).filter(|excerpt| excerpt.find_in(&self.head()).is_none())
        else {
            return Vec::new();
        };
        let rail =
            Piece::decoration(format!("{} ", theme.glyph("border.vertical")), theme.tone("border.focused"));
        let rows = wrap_anywhere(&[Piece::plain(excerpt.text)], self.room().saturating_sub(rail.width()));
        rows.into_iter().map(|row| row.prefix(rail.clone()).indent(self.gutter())).collect()
    }

    /// The row that names something foldable.
    fn title(&self, name: &str, mut detail: Vec<Piece>) -> Row {
        let theme = self.scene.theme;
        let glyph = theme.glyph(if self.look.form == Form::Open { "unfolded" } else { "folded" });
        let separator =
            if detail.is_empty() { String::new() } else { format!(" {} ", theme.glyph("separator")) };
        let name = Piece::new(format!("{}{separator}", theme.translate(name)), theme.tone("muted"));
        detail.splice(0..0, [Piece::decoration(format!("{glyph} "), theme.tone("muted")), name]);
        truncate(&detail, self.width)
    }

    /// The entry's glyph, and the style of its text.
    fn voice(&self) -> (Piece, Style) {
        let theme = self.scene.theme;
        let (glyph, glyph_tone, tone) = match self.body {
            Body::User { .. } => ("user", "user.marker", "text"),
            Body::Answer(_) | Body::StreamingAnswer(_) => ("assistant", "accent", "text"),
            Body::Reasoning(_) | Body::StreamingReasoning(_) => ("", "muted", "reasoning"),
            Body::Notice { level: Level::Info, .. } => ("info", "muted", "muted"),
            Body::Notice { level: Level::Success, .. } => ("done", "success", "text"),
            Body::Notice { level: Level::Warning, .. } => ("warning", "warning", "warning"),
            Body::Stopped { reason: TurnEnd::Cancelled, .. } => ("stopped", "muted", "muted"),
            Body::Notice { level: Level::Error, .. } | Body::Stopped { .. } => ("failed", "error", "error"),
            _ => ("", "muted", "muted"),
        };
        (Piece::decoration(theme.glyph(glyph), theme.tone(glyph_tone)), theme.tone(tone))
    }

    /// A glyph that is too wide for the gutter, as a screen reader's words are, gets a row of its own.
    fn label(&self) -> Option<Row> {
        let (glyph, _) = self.voice();
        (glyph.width() >= GUTTER).then(|| truncate(&[glyph], self.width))
    }

    /// Puts rows of text in the entry's voice, beside its gutter.
    fn dress(&self, rows: Vec<Row>, starts_entry: bool) -> Vec<Row> {
        let (glyph, style) = self.voice();
        let fill =
            if matches!(self.body, Body::User { .. }) { self.scene.theme.tone("user") } else { Style::new() };
        let dressed = rows.into_iter().enumerate().map(|(number, mut row)| {
            row.pieces.iter_mut().for_each(|piece| piece.style = style.patch(piece.style));
            let row = match self.gutter().checked_sub(width(&glyph.text)) {
                Some(spare @ 1..) if starts_entry && number == 0 => row.indent(spare).prefix(glyph.clone()),
                _ => row.indent(self.gutter()),
            };
            row.filled(fill)
        });
        dressed.collect()
    }

    fn gutter(&self) -> usize {
        if self.width >= GUTTER + NARROWEST { GUTTER } else { 0 }
    }

    fn room(&self) -> usize {
        self.width - self.gutter()
    }
}
