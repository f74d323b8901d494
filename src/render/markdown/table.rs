//! Tables that fit the width: cells wrap, and when the columns cannot stand side by side, they stack.

use ratatui::layout::Alignment;
use ratatui::style::Style;

use super::references::References;
use super::{inline, line};
use crate::render::{Piece, Row, Theme, truncate, wrap};

const GAP: usize = 2;
/// A column that has to wrap gets at least this.
const NARROWEST: usize = 6;
/// Room that each column of a long table keeps for wider cells in the blocks that follow.
const RESERVE: usize = 8;

type Cell = Vec<Piece>;

pub struct Table<'a> {
    header: Vec<Cell>,
    records: Vec<Vec<Cell>>,
    alignments: Vec<Alignment>,
    /// `None` when the cells are stacked.
    columns: Option<Vec<usize>>,
    /// Records are set apart, since some take several rows.
    spaced: bool,
    base: Style,
    width: usize,
    references: &'a References,
    theme: &'a Theme,
}

impl<'a> Table<'a> {
    /// Measures the table by the `lines` of its first block alone, so that later blocks line up with it.
    pub fn new(
        lines: &[String],
        goes_on: bool,
        base: Style,
        width: usize,
        references: &'a References,
        theme: &'a Theme,
    ) -> Self {
        let line = |number: usize| lines.get(number).map_or("", String::as_str);
        let alignment = |dashes: &str| match (dashes.starts_with(':'), dashes.ends_with(':')) {
            (true, true) => Alignment::Center,
            (false, true) => Alignment::Right,
            _ => Alignment::Left,
        };
        let alignments: Vec<_> = line::cells(line(1)).map(str::trim).map(alignment).collect();
        let header = parse(line(0), alignments.len(), base.patch(theme.tone("strong")), references, theme);
        let records: Vec<_> =
            lines.iter().skip(2).map(|line| parse(line, header.len(), base, references, theme)).collect();
        let widest =
            |column: usize| records.iter().chain([&header]).map(|cells| natural_width(&cells[column])).max();
        let natural: Vec<usize> =
            (0..header.len()).map(|column| widest(column).unwrap_or(0).max(1)).collect();
        let reserve = if goes_on { RESERVE } else { 0 };
        let columns = fit(&natural, reserve, width).filter(|_| !theme.screen_reader);
        let spaced = columns
            .as_ref()
            .is_none_or(|columns| columns.iter().zip(&natural).any(|(has, wants)| has < wants));
        Self { header, records, alignments, columns, spaced, base, width, references, theme }
    }

    /// The rows of the first block.
    pub fn top(&self) -> Vec<Row> {
        let mut rows = match &self.columns {
            Some(columns) => {
                let dashes = |&cells: &usize| self.theme.glyph("border.horizontal").repeat(cells);
                let rule = columns.iter().map(dashes).collect::<Vec<_>>().join(&" ".repeat(GAP));
                let mut rows = self.side_by_side(&self.header, columns);
                rows.push(truncate(&[Piece::decoration(rule, self.theme.tone("border"))], self.width));
                rows
            }
            None if self.records.is_empty() => {
                self.header.iter().flat_map(|cell| wrap(cell, self.width)).collect()
            }
            None => Vec::new(),
        };
        for (number, record) in self.records.iter().enumerate() {
            self.add(record, number > 0, &mut rows);
        }
        rows
    }

    /// The rows of a later block.
    pub fn more(&self, lines: &[String]) -> Vec<Row> {
        let mut rows = Vec::new();
        for line in lines {
            self.add(
                &parse(line, self.header.len(), self.base, self.references, self.theme),
                true,
                &mut rows,
            );
        }
        rows
    }

    fn add(&self, record: &[Cell], follows_another: bool, rows: &mut Vec<Row>) {
        rows.extend((self.spaced && follows_another).then(Row::default));
        match &self.columns {
            Some(columns) => rows.extend(self.side_by_side(record, columns)),
            None => {
                for (title, cell) in self.header.iter().zip(record) {
                    let colon = [Piece::new(if title.is_empty() { "" } else { ": " }, self.base)];
                    rows.extend(wrap(&[title, &colon[..], cell].concat(), self.width));
                }
            }
        }
    }

    fn side_by_side(&self, cells: &[Cell], columns: &[usize]) -> Vec<Row> {
        let mut rows: Vec<(Row, usize)> = Vec::new();
        let mut left = 0;
        for ((cell, &column), alignment) in cells.iter().zip(columns).zip(&self.alignments) {
            for (number, part) in wrap(cell, column).into_iter().enumerate() {
                if number == rows.len() {
                    rows.push(Default::default());
                }
                let (row, used) = &mut rows[number];
                let cells = part.width();
                let spare = column.saturating_sub(cells);
                let start = match alignment {
                    Alignment::Left => left,
                    Alignment::Center => left + spare / 2,
                    Alignment::Right => left + spare,
                };
                row.pieces.push(Piece::plain(" ".repeat(start.saturating_sub(*used))));
                row.pieces.extend(part.pieces);
                *used = start + cells;
            }
            left += column + GAP;
        }
        rows.into_iter().map(|(row, _)| row).collect()
    }
}

/// Exactly `count` cells. Where there are more, a bar in code or without spaces does not divide, and the rest stay in the last.
fn parse(row: &str, count: usize, style: Style, references: &References, theme: &Theme) -> Vec<Cell> {
    let mut texts: Vec<String> = line::cells(row).map(|cell| cell.replace("\\|", "|")).collect();
    let is_padded = row.contains(" | ");
    while texts.len() > count {
        let in_code = texts[..texts.len() - 1].iter().position(|text| text.matches('`').count() % 2 == 1);
        let is_tight = |pair: &[String]| is_padded && !(pair[0].ends_with(' ') && pair[1].starts_with(' '));
        let at = in_code.or_else(|| texts.windows(2).position(is_tight)).unwrap_or(texts.len() - 2);
        let rest = texts.remove(at + 1);
        texts[at] = format!("{}|{rest}", texts[at]);
    }
    texts.resize(count, String::new());
    texts.iter().map(|text| inline::pieces(&break_lines(text.trim()), style, references, theme)).collect()
}

/// A cell has no other way to break a line than `<br>`. In code, or at the cell's edge, the tag itself is meant.
fn break_lines(cell: &str) -> String {
    let (mut text, mut rest) = (String::new(), cell);
    while let Some(at) = rest.find('<') {
        text += &rest[..at];
        rest = &rest[at..];
        let is_here = |tag: &&str| rest.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
        let tag = ["<br>", "<br/>", "<br />"].into_iter().find(is_here);
        match tag.filter(|tag| rest != *tag && !text.is_empty() && text.matches('`').count() % 2 == 0) {
            Some(tag) => {
                text.push('\n');
                rest = rest[tag.len()..].trim_start();
            }
            None => {
                text.push('<');
                rest = &rest[1..];
            }
        }
    }
    text + rest
}

fn natural_width(cell: &Cell) -> usize {
    match cell.iter().any(|piece| piece.text.contains(['\n', '\t'])) {
        true => wrap(cell, usize::MAX).iter().map(Row::width).max().unwrap_or(0),
        false => cell.iter().map(Piece::width).sum(),
    }
}

/// Narrow columns get all they want, and wide ones share what is left equally.
fn fit(natural: &[usize], reserve: usize, width: usize) -> Option<Vec<usize>> {
    let mut room = width.checked_sub(GAP * (natural.len() - 1))?;
    let mut order: Vec<usize> = (0..natural.len()).collect();
    order.sort_by_key(|&column| natural[column]);
    let mut columns = vec![0; natural.len()];
    for (done, &column) in order.iter().enumerate() {
        columns[column] = natural[column].min(room / (natural.len() - done));
        if columns[column] < natural[column].min(NARROWEST) {
            return None;
        }
        room -= columns[column];
    }
    let extra = reserve.min(room / natural.len());
    Some(columns.into_iter().map(|column| column + extra).collect())
}
