//! Short messages above the composer.

use std::time::{Duration, Instant};

use crate::log::Level;
use crate::render::{self, Piece, Row, Theme};

const SHOWN_AT_ONCE: usize = 3;
const ROWS_EACH: usize = 4;
/// How long good news stays. A warning or an error stays until the user moves on.
const GOOD_NEWS: Duration = Duration::from_secs(4);

#[derive(Default)]
pub struct Notices(Vec<Notice>);

struct Notice {
    level: Level,
    text: String,
    expires: Option<Instant>,
}

impl Notices {
    pub fn show(&mut self, level: Level, text: String, now: Instant) {
        self.0.retain(|notice| notice.text != text && notice.expires.is_none());
        self.0.drain(..(self.0.len() + 1).saturating_sub(SHOWN_AT_ONCE));
        self.0.push(Notice { level, text, expires: (level < Level::Warning).then(|| now + GOOD_NEWS) });
    }

    /// Returns whether there were any.
    pub fn dismiss(&mut self) -> bool {
        !std::mem::take(&mut self.0).is_empty()
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.0.iter().filter_map(|notice| notice.expires).min()
    }

    /// Returns whether any went.
    pub fn expire(&mut self, now: Instant) -> bool {
        self.0.extract_if(.., |notice| notice.expires.is_some_and(|at| now >= at)).count() > 0
    }

    pub fn rows(&self, width: u16, theme: &Theme) -> Vec<Row> {
        self.0.iter().flat_map(|notice| notice.rows(width.into(), theme)).collect()
    }
}

impl Notice {
    fn rows(&self, width: usize, theme: &Theme) -> Vec<Row> {
        let (glyph, tone) = match self.level {
            Level::Info => ("info", "muted"),
            Level::Success => ("done", "success"),
            Level::Warning => ("warning", "warning"),
            Level::Error => ("failed", "error"),
        };
        let mut margin = Piece::decoration(format!(" {} ", theme.glyph(glyph)), theme.tone(tone));
        let indent = margin.width();
        let shown = &self.text[..self.text.floor_char_boundary(width * ROWS_EACH * 4)];
        let rows = render::wrap(&[Piece::new(shown, theme.tone(tone))], width.saturating_sub(indent + 1));
        let with_margin = |row: Row| row.prefix(std::mem::replace(&mut margin, Piece::gap(indent)));
        rows.into_iter().take(ROWS_EACH).map(with_margin).collect()
    }
}
