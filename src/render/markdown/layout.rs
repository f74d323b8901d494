//! One block as rows.

use ratatui::style::Style;

use super::line::{Level, Line};
use super::references::References;
use super::table::Table;
use super::{Block, Kind, Outline, Reader, inline};
use crate::render::highlight::Highlighter;
use crate::render::{Piece, Row, Theme, sanitize, truncate, width, wrap, wrap_anywhere};

/// Margins give way before the text gets narrower than this.
const NARROWEST: usize = 8;
const CODE_MARGIN: usize = 2;

impl Outline {
    pub fn rows(&self, index: usize, read: &Reader, width: usize, theme: &Theme) -> Vec<Row> {
        let block = &self.blocks()[index];
        let mut margins: Vec<Margin> = block.levels.iter().map(|level| Margin::of(*level, theme)).collect();
        let lines = block.lines(read);
        let mut text = lines.join("\n");
        if let Some(margin) = margins.last_mut() {
            margin.take_checkbox(block, &mut text, theme);
        }
        let mut hidden = 0;
        while hidden < margins.len()
            && margins[hidden..].iter().map(Margin::width).sum::<usize>() + NARROWEST > width
        {
            hidden += 1;
        }
        let room = width.saturating_sub(margins[hidden..].iter().map(Margin::width).sum());
        let base =
            if block.levels.contains(&Level::Quote) { theme.tone("markdown.quote") } else { Style::new() };
        let references = &self.references;
        let mut rows = match block.kind {
            Kind::Literal => wrap(&[Piece::plain(text)], room),
            Kind::Paragraph => prose(&text, base, room, references, theme),
            Kind::Heading(rank) => {
                let style = match rank {
                    1 => theme.tone("markdown.heading").underlined(),
                    2 => theme.tone("markdown.heading"),
                    _ => theme.tone("strong"),
                };
                let title = text.trim_end().trim_end_matches('#');
                prose(
                    if title.ends_with(' ') { title } else { &text },
                    base.patch(style),
                    room,
                    references,
                    theme,
                )
            }
            Kind::Rule => {
                let rule = theme.glyph("border.horizontal").repeat(room);
                vec![truncate(&[Piece::decoration(rule, theme.tone("border"))], room)]
            }
            Kind::Code { .. } => {
                code(&lines, &self.fence_text(index, read), block.head == index, room, theme)
            }
            Kind::Table if block.head == index => {
                Table::new(&lines, self.whole(index).len() > 1, base, room, references, theme).top()
            }
            Kind::Table => {
                Table::new(&self.blocks()[block.head].lines(read), true, base, room, references, theme)
                    .more(&lines)
            }
        };
        if let Some(first) = rows.first_mut().filter(|_| block.mid_line) {
            first.joint = Some("".into());
        }
        let fresh = usize::from(block.fresh);
        for (number, row) in rows.iter_mut().enumerate().filter(|_| !margins.is_empty()) {
            let shown = margins.iter().enumerate().skip(hidden);
            row.pieces.splice(0..0, shown.map(|(depth, margin)| margin.piece(number == 0 && depth >= fresh)));
        }
        if block.gap {
            let carried = margins.iter().take(fresh).skip(hidden);
            rows.insert(0, Row::new(carried.map(|margin| margin.piece(false)).collect()));
        }
        rows
    }

    /// What follows the fence of the code that `index` is part of.
    fn fence_text(&self, index: usize, read: &Reader) -> String {
        let head = &self.blocks()[self.blocks()[index].head];
        let opening = read(head.source.start..head.body.start);
        let opening = sanitize(&opening);
        let fence = opening.lines().next().and_then(|line| line.split_once(['`', '~']));
        fence.map_or("", |(_, rest)| rest).trim_start_matches(['`', '~']).trim().to_owned()
    }

    /// The content of `blocks`, which are parts of one [`Outline::whole`], without marks or fences.
    pub fn content(&self, blocks: std::ops::Range<usize>, read: &Reader) -> String {
        let mut text = String::new();
        for (number, block) in self.blocks()[blocks].iter().enumerate() {
            text.extend((number > 0 && !block.mid_line).then_some('\n'));
            text.push_str(&block.lines(read).join("\n"));
        }
        text
    }
}

impl Block {
    /// Sanitized, and without the marks of the levels that they are in.
    fn lines(&self, read: &Reader) -> Vec<String> {
        let mut lines = Vec::new();
        for (number, text) in read(self.body.clone()).split('\n').take(self.lines.into()).enumerate() {
            let mut line = Line::new(text.trim_end_matches('\r'));
            if number > 0 {
                line.enter(&self.levels);
                if let Kind::Code { indent } = self.kind {
                    line.unindent(indent.into());
                }
            }
            let clean = sanitize(line.rest);
            match self.kind {
                Kind::Table => lines.push(clean.replace('\n', " ")),
                _ => lines.extend(clean.split('\n').map(str::to_owned)),
            }
        }
        lines
    }
}

fn prose(text: &str, base: Style, width: usize, references: &References, theme: &Theme) -> Vec<Row> {
    let lines: Vec<&str> =
        text.trim_ascii_start().lines().map(str::trim_ascii_end).filter(|line| !line.is_empty()).collect();
    wrap(&inline::pieces(&lines.join("\n"), base, references, theme), width)
}

fn code(lines: &[String], caption: &str, is_top: bool, width: usize, theme: &Theme) -> Vec<Row> {
    let (fill, muted) = (theme.tone("markdown.block"), theme.tone("muted"));
    let margin = if width > NARROWEST { CODE_MARGIN } else { 0 };
    let mut rows = Vec::new();
    if is_top && (!caption.is_empty() || lines.is_empty()) {
        rows.extend(wrap(&[Piece::decoration(caption, fill.patch(muted))], width));
    }
    let language =
        caption.split([' ', '\t', ',', '{', '}']).find(|word| !word.is_empty()).unwrap_or_default();
    let mut highlighter = Highlighter::new(language);
    for line in lines {
        rows.extend(wrap_anywhere(&highlighter.line(line, fill, theme), width - margin).into_iter().map(
            |row| {
                let mark = if row.joint.is_some() { theme.glyph("wrapped") } else { "" };
                let mark = if crate::render::width(mark) < margin { mark } else { "" };
                let padding = " ".repeat(margin - crate::render::width(mark));
                row.prefix(Piece::decoration(format!("{mark}{padding}"), fill.patch(theme.tone("border"))))
            },
        ));
    }
    for row in rows.iter_mut().filter(|_| fill.bg.is_some()) {
        row.pieces.push(Piece::decoration(" ".repeat(width.saturating_sub(row.width())), fill));
    }
    rows
}

/// What one level puts at the left of the rows inside it.
struct Margin {
    mark: Piece,
    /// Whether every row has the mark, or only the first.
    repeats: bool,
}

impl Margin {
    fn of(level: Level, theme: &Theme) -> Self {
        let (mark, tone) = match level {
            Level::Quote => (format!("{} ", theme.glyph("quote")), "border"),
            // In a diff that is not fenced, it means that the line was added.
            Level::Item { mark: b'+', .. } => ("+ ".to_owned(), "markdown.bullet"),
            Level::Item { number: None, .. } => (format!("{} ", theme.glyph("bullet")), "markdown.bullet"),
            Level::Item { number: Some((number, digits)), mark, .. } => {
                (format!("{number:0digits$}{} ", char::from(mark), digits = digits.into()), "markdown.bullet")
            }
        };
        Self { mark: Piece::decoration(mark, theme.tone(tone)), repeats: level == Level::Quote }
    }

    /// Turns the `[x]` that starts a task into a glyph, which takes the place of a bullet.
    fn take_checkbox(&mut self, block: &Block, text: &mut String, theme: &Theme) {
        let starts_item = block.kind == Kind::Paragraph && usize::from(block.fresh) < block.levels.len();
        let Some(Level::Item { number, .. }) = block.levels.last().filter(|_| starts_item) else { return };
        let (glyph, tone) = match text.get(..4) {
            Some("[ ] ") => ("unchecked", "markdown.bullet"),
            Some("[x] " | "[X] ") => ("checked", "success"),
            _ => return,
        };
        text.drain(..4);
        let number = if number.is_some() { self.mark.text.as_str() } else { "" };
        self.mark = Piece::decoration(format!("{number}{} ", theme.glyph(glyph)), theme.tone(tone));
    }

    fn width(&self) -> usize {
        width(&self.mark.text)
    }

    fn piece(&self, is_first: bool) -> Piece {
        if is_first || self.repeats { self.mark.clone() } else { Piece::gap(self.width()) }
    }
}
