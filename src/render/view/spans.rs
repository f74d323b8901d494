//! A line of spans as styled pieces.

use ratatui::style::Style;

use super::{Content, Span};
use crate::base::clock;
use crate::render::{Piece, Row, Theme, wrap};

/// The width of what takes any width that it is given.
pub(super) const ANY_WIDTH: usize = u16::MAX as usize;

pub fn pieces(line: &[Span], base: Style, theme: &Theme) -> Vec<Piece> {
    let piece = |span: &Span| {
        let ground = span.outer_tone.as_ref().and_then(|tone| theme.tone(tone).bg);
        let base = Style { bg: ground.or(base.bg), ..base };
        let style = span.tone.as_ref().map_or(base, |tone| base.patch(theme.tone(tone)));
        let piece = match &span.content {
            Content::Text(text) => Piece::new(text, style),
            Content::Glyph(name) => Piece::new(theme.glyph(name), style),
            Content::Spinner if theme.screen_reader => Piece::new(theme.glyph("running"), style),
            Content::Spinner => Piece::spinner(style).with_text(&theme.spinner()[0]),
            // Only a spinner that moves causes the frames that would keep it right.
            Content::Elapsed(_) if theme.spinner().len() < 2 => Piece::default(),
            Content::Elapsed(since) => {
                Piece::new(duration(clock::now().saturating_sub(*since) / 1000), style)
            }
        };
        Piece { link: span.link.clone(), click: span.click.clone(), ..piece }
    };
    line.iter().map(piece).collect()
}

/// Nothing for the first second, so that quick steps do not flicker.
fn duration(seconds: u64) -> String {
    match seconds {
        0 => String::new(),
        1..60 => format!(" {seconds}s"),
        60..3600 => format!(" {}m {:02}s", seconds / 60, seconds % 60),
        _ => format!(" {}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub(super) fn line_width(line: &[Span], theme: &Theme) -> usize {
    wrap(&pieces(line, Style::new(), theme), ANY_WIDTH).iter().map(Row::width).max().unwrap_or(0)
}
