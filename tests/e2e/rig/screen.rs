//! What a terminal showed at one moment. `Display` gives the masked text, for snapshots.

use std::fmt::{self, Write};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use vt100::{Cell, Color};

/// Positions are `(column, row)`, from zero.
#[derive(Clone)]
pub struct Screen {
    rows: Vec<Vec<Cell>>,
    lines: Vec<String>,
    cursor: Option<(u16, u16)>,
    root: Box<Path>,
}

impl Screen {
    pub(super) fn capture(screen: &vt100::Screen, root: &Path) -> Self {
        let (height, width) = screen.size();
        let row = |row| (0..width.get()).filter_map(|column| screen.cell(row, column).cloned()).collect();
        let rows: Vec<Vec<Cell>> = (0..height.get()).map(row).collect();
        let lines = rows.iter().map(|cells| text_of(cells).trim_end().to_owned()).collect();
        let (row, column) = screen.cursor_position();
        Self { rows, lines, cursor: (!screen.hide_cursor()).then_some((column, row)), root: root.into() }
    }

    /// Each row, unmasked, without trailing spaces.
    pub fn lines(&self) -> &[String] {
        &self.lines
    }

    pub fn text(&self) -> String {
        self.lines.join("\n")
    }

    pub fn contains(&self, text: &str) -> bool {
        self.count(text) > 0
    }

    pub fn count(&self, text: &str) -> usize {
        self.text().matches(text).count()
    }

    /// Where `text` first starts.
    #[track_caller]
    pub fn find(&self, text: &str) -> (u16, u16) {
        let found = self.lines.iter().enumerate().find_map(|(row, line)| Some((row, line.find(text)?)));
        let Some((row, offset)) = found else { panic!("{text:?} is not on the screen\n{self:?}") };
        let mut bytes = 0;
        let column = self.rows[row].iter().position(|cell| {
            bytes += symbol(cell).len();
            bytes > offset
        });
        (column.unwrap() as u16, row as u16)
    }

    /// The first row that holds `text`.
    #[track_caller]
    pub fn line_with(&self, text: &str) -> &str {
        &self.lines[usize::from(self.find(text).1)]
    }

    pub fn cell(&self, (column, row): (u16, u16)) -> &Cell {
        &self.rows[usize::from(row)][usize::from(column)]
    }

    /// The style of the first cell of `text`, such as `fg=1 bold`; empty if it is plain.
    #[track_caller]
    pub fn style_of(&self, text: &str) -> String {
        style(self.cell(self.find(text)))
    }

    /// Whether `text` shows in a style that includes `style`. A wait needs this, since `text` may not show yet.
    pub fn shows_styled(&self, text: &str, style: &str) -> bool {
        self.contains(text) && self.style_of(text).contains(style)
    }

    /// `None` while the cursor is hidden.
    pub fn cursor(&self) -> Option<(u16, u16)> {
        self.cursor
    }

    pub fn size(&self) -> (u16, u16) {
        (self.rows[0].len() as u16, self.rows.len() as u16)
    }

    /// A rectangle of this screen.
    pub fn region(&self, (left, top): (u16, u16), (width, height): (u16, u16)) -> Self {
        let rows = self.rows.iter().skip(top.into()).take(height.into());
        let rows: Vec<Vec<Cell>> =
            rows.map(|row| row.iter().skip(left.into()).take(width.into()).cloned().collect()).collect();
        let lines = rows.iter().map(|cells| text_of(cells).trim_end().to_owned()).collect();
        let cursor = self.cursor.and_then(|(x, y)| Some((x.checked_sub(left)?, y.checked_sub(top)?)));
        Self {
            rows,
            lines,
            cursor: cursor.filter(|&(x, y)| x < width && y < height),
            root: self.root.clone(),
        }
    }

    /// The masked text with each styled run marked: `‹fg=1 bold|failed›`.
    pub fn styled(&self) -> String {
        let mut out = String::new();
        for row in &self.rows {
            let mut line = String::new();
            let cells: Vec<Cell> = row.iter().filter(|cell| !cell.is_wide_continuation()).cloned().collect();
            for run in cells.chunk_by(|left, right| style(left) == style(right)) {
                match style(&run[0]).as_str() {
                    "" => line += &text_of(run),
                    style => write!(line, "‹{style}|{}›", text_of(run)).unwrap(),
                }
            }
            writeln!(out, "{}", line.trim_end()).unwrap();
        }
        mask(out.trim_end(), &self.root)
    }
}

impl fmt::Display for Screen {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&mask(self.text().trim_end(), &self.root))
    }
}

impl fmt::Debug for Screen {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let rule = "═".repeat(self.size().0.into());
        write!(formatter, "{rule}\n{}\n{rule}", self.text())
    }
}

fn symbol(cell: &Cell) -> &str {
    if cell.has_contents() || cell.is_wide_continuation() { cell.contents() } else { " " }
}

fn text_of(cells: &[Cell]) -> String {
    cells.iter().map(symbol).collect()
}

fn style(cell: &Cell) -> String {
    let colors = [("fg", cell.fgcolor()), ("bg", cell.bgcolor())].map(|(side, color)| match color {
        Color::Default => None,
        Color::Idx(index) => Some(format!("{side}={index}")),
        Color::Rgb(red, green, blue) => Some(format!("{side}=#{red:02x}{green:02x}{blue:02x}")),
    });
    let flags = [
        ("bold", cell.bold()),
        ("dim", cell.dim()),
        ("italic", cell.italic()),
        ("underline", cell.underline()),
        ("reverse", cell.inverse()),
    ]
    .map(|(name, on)| on.then(|| name.to_owned()));
    colors.into_iter().chain(flags).flatten().collect::<Vec<_>>().join(" ")
}

/// Masks keep the width of what they hide, so columns still line up.
pub(super) fn mask(text: &str, root: &Path) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|127\.0\.0\.1:\d+").unwrap()
    });
    static DURATION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(Worked for|用时) (\d+)([^│\n]*)(│?)").unwrap());
    let hide = |text: &str| text.replace(|letter: char| letter.is_ascii_alphanumeric(), "x");
    let name = root.file_name().unwrap().to_str().unwrap();
    let text = text.replace(name, &format!("dtui-{}", hide(&name["dtui-".len()..])));
    let text = DURATION.replace_all(&text, |found: &regex::Captures| {
        let padding = if found[4].is_empty() { 0 } else { found[2].len() - 1 };
        format!("{} x{}{}{}", &found[1], &found[3], " ".repeat(padding), &found[4])
    });
    VARYING.replace_all(&text, |found: &regex::Captures| hide(&found[0])).into_owned()
}
