//! A list's filter, selection and scroll. Only the items in view are laid out.

use ratatui::style::Style;

use super::spans::pieces;
use super::window::Room;
use super::{Content, Item, List, Span};
use crate::base::fuzzy::Query;
use crate::render::diff::mark;
use crate::render::{Piece, Row, Theme, graphemes, truncate, width, wrap};

/// An aside is dropped rather than leave an item's line less than this.
const NARROWEST_LINE: usize = 24;

#[derive(Debug, Default)]
pub struct ListState {
    filter: String,
    /// The places of the items that match, best first.
    order: Vec<usize>,
    /// The selected item's place in `order`, and its key.
    selected: Option<(usize, String)>,
    /// What the list last asked to have selected.
    asked: Option<String>,
    top: usize,
    /// The column at which the text after a tab starts.
    tab_stop: Option<usize>,
    /// The place in `order` of each row that was drawn.
    drawn: Vec<usize>,
}

impl ListState {
    /// Takes in new items, or a new filter.
    pub fn update(&mut self, list: &List, filter: &str) {
        let mut before = self.selected.take();
        if filter != self.filter {
            (self.filter, self.top, before) = (filter.to_owned(), 0, None);
        }
        self.order = match filter.trim() {
            "" => (0..list.items.len()).collect(),
            filter => {
                let texts: Vec<_> = list.items.iter().map(searched).collect();
                Query::new(filter).rank(texts.iter().map(String::as_str))
            }
        };
        self.tab_stop = None;
        let place = |key: &String| self.order.iter().position(|&at| list.items[at].key == *key);
        let is_new = self.asked != list.selected || (before.is_none() && filter.is_empty());
        let asked = list.selected.as_ref().filter(|_| is_new).and_then(place);
        let wanted = asked.or_else(|| before.map(|(at, key)| place(&key).unwrap_or(at)));
        if asked.is_some() {
            self.asked.clone_from(&list.selected);
        }
        self.select(list, wanted.unwrap_or(0), true);
    }

    pub fn filter(&self) -> &str {
        &self.filter
    }

    pub fn selection<'a>(&self, list: &'a List) -> Option<&'a Item> {
        self.selected.as_ref().map(|&(at, _)| &list.items[self.order[at]])
    }

    /// Whether some items are out of view.
    pub fn overflows(&self) -> bool {
        self.drawn.first().is_some_and(|&first| first > 0)
            || self.drawn.last().is_some_and(|&last| last + 1 < self.order.len())
    }

    /// Moves by `steps`. With `wraps`, a move from the last item goes to the first.
    pub fn step(&mut self, list: &List, steps: isize, wraps: bool) {
        let Some((from, _)) = self.selected else { return };
        self.select(list, from.saturating_add_signed(steps), steps > 0);
        if wraps && self.selected.as_ref().is_some_and(|&(now, _)| now == from) {
            self.select(list, if steps > 0 { 0 } else { usize::MAX }, steps > 0);
        }
    }

    /// Selects the item on a drawn row, and says whether it was selected already.
    pub fn click(&mut self, list: &List, row: usize) -> bool {
        let item = self.drawn.get(row).and_then(|&at| Some((at, &list.items[*self.order.get(at)?])));
        let Some((at, item)) = item.filter(|(_, item)| !item.disabled) else { return false };
        self.selected.replace((at, item.key.clone())).is_some_and(|(before, _)| before == at)
    }

    /// Selects the item with this key. False if the list does not show it.
    pub fn select_key(&mut self, list: &List, key: &str) -> bool {
        let Some(at) = self.order.iter().position(|&item| list.items[item].key == key) else { return false };
        self.select(list, at, true);
        true
    }

    /// Selects the nearest item to `at` that can be, looking `forward` or backward first.
    fn select(&mut self, list: &List, at: usize, forward: bool) {
        let at = at.min(self.order.len().saturating_sub(1));
        let enabled = |&at: &usize| self.order.get(at).is_some_and(|&item| !list.items[item].disabled);
        let (after, before) = ((at..self.order.len()).find(enabled), (0..=at).rev().find(enabled));
        let found = if forward { after.or(before) } else { before.or(after) };
        self.selected = found.map(|at| (at, list.items[self.order[at]].key.clone()));
    }

    /// The rows that it wants. A filter does not change them, so that a panel holds still while one is typed.
    pub fn height(&self, list: &List, room: Room) -> usize {
        match list.items.len() {
            0 => empty(list, room).len(),
            _ if room.theme.screen_reader => whole(list, room).len(),
            count => count,
        }
    }

    /// The rows in view, among them the selected item's.
    pub fn rows(&mut self, list: &List, room: Room) -> Vec<Row> {
        let (theme, count, height) = (room.theme, self.order.len(), room.rows);
        self.drawn.clear();
        if count == 0 {
            return empty(list, room);
        }
        let selected = self.selected.as_ref().map(|&(at, _)| at);
        if let Some(at) = selected {
            // A row of margin shows that there is more, and the heading above the first item.
            let margin = usize::from(height > 2);
            self.top = self.top.max((at + margin + 1).saturating_sub(height)).min(at.saturating_sub(margin));
        }
        self.top = self.top.min(count.saturating_sub(height));
        if theme.screen_reader {
            return self.spoken_rows(list, selected, room);
        }
        let tab_stop = *self.tab_stop.get_or_insert_with(|| tab_stop(list, theme));
        let mut query = (!self.filter.trim().is_empty()).then(|| Query::new(&self.filter));
        let scrolls = count > height;
        let thumb_size = (height * height / count).max(1);
        let thumb = self.top * height.saturating_sub(thumb_size) / count.saturating_sub(height).max(1);
        let room = Room { width: room.width.saturating_sub(usize::from(scrolls)), ..room };
        self.drawn.extend((self.top..count).take(height));
        let rows = self.drawn.iter().enumerate().map(|(line, &at)| {
            let mut row =
                item_row(&list.items[self.order[at]], selected == Some(at), tab_stop, query.as_mut(), room);
            if scrolls && (thumb..thumb + thumb_size).contains(&line) {
                row.pieces.push(Piece::decoration(theme.glyph("scrollbar"), theme.tone("border")));
            }
            row
        });
        rows.collect()
    }

    /// Whole items, of which those above the selected one give way to it.
    fn spoken_rows(&mut self, list: &List, selected: Option<usize>, room: Room) -> Vec<Row> {
        let spoken = |at: usize| read_aloud(&list.items[self.order[at]], selected == Some(at), room);
        let last = selected.unwrap_or(self.top);
        let mut needed: usize = (self.top..=last).map(|at| spoken(at).len()).sum();
        let mut top = self.top;
        while needed > room.rows && top < last {
            needed -= spoken(top).len();
            top += 1;
        }
        let rows = (top..self.order.len()).flat_map(|at| spoken(at).into_iter().map(move |row| (at, row)));
        let (drawn, rows) = rows.take(room.rows).unzip();
        self.drawn = drawn;
        rows
    }
}

/// Every item, with none selected: a list where no key can reach it.
pub fn whole(list: &List, room: Room) -> Vec<Row> {
    let tab_stop = tab_stop(list, room.theme);
    let rows = list.items.iter().take(room.rows).flat_map(|item| match room.theme.screen_reader {
        true => read_aloud(item, false, room),
        false => vec![item_row(item, false, tab_stop, None, room)],
    });
    if list.items.is_empty() { empty(list, room) } else { rows.collect() }
}

fn empty(list: &List, Room { width, theme, .. }: Room) -> Vec<Row> {
    let muted = theme.tone("muted");
    let text = match list.items.is_empty() {
        true => pieces(&list.empty, muted, theme),
        false => vec![Piece::new(theme.translate("Nothing matches."), muted)],
    };
    let margin = pointer(false, theme).width();
    wrap(&text, width.saturating_sub(margin)).into_iter().map(|row| row.indent(margin)).collect()
}

fn searched(item: &Item) -> String {
    let texts = item
        .line
        .iter()
        .filter_map(|span| if let Content::Text(text) = &span.content { Some(text) } else { None });
    item.search.clone().unwrap_or_else(|| texts.map(String::as_str).collect())
}

/// A span that is a tab alone divides a line into two columns.
fn columns(line: &[Span]) -> (&[Span], Option<&[Span]>) {
    let tab = line.iter().position(|span| matches!(&span.content, Content::Text(text) if text == "\t"));
    tab.map_or((line, None), |at| (&line[..at], Some(&line[at + 1..])))
}

/// In a long list the widest few stick out, rather than push every other row apart.
fn tab_stop(list: &List, theme: &Theme) -> usize {
    let firsts = list.items.iter().map(|item| columns(&item.line)).filter(|(_, second)| second.is_some());
    let mut widths: Vec<_> =
        firsts.map(|(first, _)| Row::new(pieces(first, Style::new(), theme)).width()).collect();
    widths.sort_unstable();
    widths.iter().rev().nth(widths.len() / 25).copied().unwrap_or(0)
}

fn pointer(selected: bool, theme: &Theme) -> Piece {
    match (selected, theme.glyph("pointer")) {
        (true, glyph) => Piece::decoration(format!("{glyph} "), theme.tone("accent")),
        (false, glyph) => Piece::gap(width(glyph) + 1),
    }
}

fn item_row(item: &Item, selected: bool, tab_stop: usize, query: Option<&mut Query>, room: Room) -> Row {
    let theme = room.theme;
    let base = if item.disabled { theme.tone("muted") } else { Style::new() };
    let pointer = pointer(selected, theme);
    let inner = room.width.saturating_sub(pointer.width() + 1);
    let (first, second) = columns(&item.line);
    let mut line = Row::new(pieces(first, base, theme));
    if let Some(second) = second {
        line = line.pad(tab_stop.min(inner / 2));
        line.pieces.extend([vec![Piece::gap(2)], pieces(second, base, theme)].concat());
    }
    let aside = truncate(&pieces(&item.aside, theme.tone("muted"), theme), inner);
    let left = inner
        .checked_sub(aside.width() + 2)
        .filter(|&left| aside.width() > 0 && left >= line.width().min(NARROWEST_LINE));
    let mut row = truncate(&line.pieces, left.unwrap_or(inner));
    if let Some(query) = query {
        let text = row.text();
        let found = query.positions(&text);
        let hits = graphemes(&text).enumerate().filter(|(at, _)| found.contains(&(*at as u32)));
        let bytes: Vec<_> = hits.map(|(_, (start, grapheme, _))| start..start + grapheme.len()).collect();
        row.pieces = mark(row.pieces, &bytes, theme.tone("match"));
    }
    if let Some(left) = left {
        row = row.pad(left + 2);
        row.pieces.extend(aside.pieces);
    }
    let mut row = row.prefix(pointer).pad(room.width);
    if selected {
        row.pieces.iter_mut().for_each(|piece| piece.style = theme.tone("selection").patch(piece.style));
    }
    row
}

/// An item whole, however many rows that takes.
fn read_aloud(item: &Item, selected: bool, Room { width, theme, .. }: Room) -> Vec<Row> {
    let (first, second) = columns(&item.line);
    let parts = [first, second.unwrap_or_default(), &item.aside].into_iter().filter(|part| !part.is_empty());
    let text =
        parts.map(|part| pieces(part, Style::new(), theme)).collect::<Vec<_>>().join(&Piece::plain("  "));
    let rows = wrap(&text, width.saturating_sub(pointer(false, theme).width())).into_iter().enumerate();
    rows.map(|(at, row)| row.prefix(pointer(selected && at == 0, theme))).collect()
}
