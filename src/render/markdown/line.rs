//! What the start of a line says: which quotes and list items it is in, and which it opens.

/// Indentation from which a line is code, whatever it starts with.
pub const CODE_INDENT: usize = 4;
const TAB_STOP: usize = 4;

/// A quote or list item that contains other blocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Quote,
    Item {
        /// The columns before the marker, and before the content.
        indent: u8,
        width: u8,
        /// Its number as it was written, with how many digits. `None` for a bullet.
        number: Option<(u32, u8)>,
        /// The bullet, or what follows the number.
        mark: u8,
    },
}

/// The part of a line that has not been read yet.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub rest: &'a str,
    column: usize,
}

impl<'a> Line<'a> {
    pub fn new(rest: &'a str) -> Self {
        Self { rest, column: 0 }
    }

    pub fn is_blank(&self) -> bool {
        self.rest.bytes().all(|byte| matches!(byte, b' ' | b'\t'))
    }

    /// Skips up to `most` columns of indentation, and says how many there were.
    pub fn unindent(&mut self, most: usize) -> usize {
        let start = self.column;
        while self.column - start < most {
            match self.rest.as_bytes().first() {
                Some(b' ') => self.column += 1,
                Some(b'\t') => self.column += TAB_STOP - self.column % TAB_STOP,
                _ => break,
            }
            self.rest = &self.rest[1..];
        }
        self.column - start
    }

    fn skip(&mut self, bytes: usize) {
        self.rest = &self.rest[bytes..];
        self.column += bytes;
    }

    /// Skips the marks of as many of `levels` as the line continues, and says how many that is.
    pub fn enter(&mut self, levels: &[Level]) -> usize {
        for (depth, level) in levels.iter().enumerate() {
            let mut inside = *self;
            let continues = match *level {
                Level::Quote => inside.unindent(CODE_INDENT) < CODE_INDENT && inside.quote(),
                Level::Item { indent, width, .. } => {
                    inside.unindent(width.into()) >= usize::from(indent) + 2 || inside.is_blank()
                }
            };
            if !continues {
                return depth;
            }
            *self = inside;
        }
        levels.len()
    }

    fn quote(&mut self) -> bool {
        // Without a space it is a comparison, a redirection or Python's prompt.
        let quoted = matches!(self.rest.as_bytes(), [b'>'] | [b'>', b' ' | b'\t', ..]);
        if quoted {
            self.skip(1);
            self.unindent(1);
        }
        quoted
    }

    /// Skips the mark of a new quote or list item.
    pub fn open(&mut self) -> Option<Level> {
        let mut inside = *self;
        let indent = inside.unindent(CODE_INDENT);
        if indent >= CODE_INDENT || is_rule(inside.rest) {
            return None;
        }
        if inside.quote() {
            *self = inside;
            return Some(Level::Quote);
        }
        let digits = inside.rest.bytes().take(10).take_while(u8::is_ascii_digit).count();
        let number = match (digits, &inside.rest.as_bytes()[digits..]) {
            (0, [b'-' | b'*' | b'+'] | [b'-' | b'*' | b'+', b' ' | b'\t', ..]) => None,
            (1..=9, [b'.' | b')'] | [b'.' | b')', b' ' | b'\t', ..]) => inside.rest[..digits].parse().ok(),
            _ => return None,
        };
        let (mark, number) = (inside.rest.as_bytes()[digits], number.map(|number| (number, digits as u8)));
        inside.skip(digits + 1);
        // A crontab's line starts with stars.
        if mark == b'*' && is_schedule(inside.rest) {
            return None;
        }
        let spaces = { inside }.unindent(CODE_INDENT + 1);
        let spaces = inside.unindent(if spaces > CODE_INDENT { 1 } else { spaces }).max(1);
        *self = inside;
        Some(Level::Item { indent: indent as u8, width: (indent + digits + 1 + spaces) as u8, number, mark })
    }
}

/// Whether `text` starts with the last four fields of a crontab's schedule.
fn is_schedule(text: &str) -> bool {
    let is_field = |field: &&str| field.bytes().all(|byte| byte.is_ascii_digit() || b"*/,-".contains(&byte));
    text.split_whitespace().take(4).filter(is_field).count() == 4
}

pub fn is_rule(text: &str) -> bool {
    let Some(mark @ (b'-' | b'*' | b'_')) = text.bytes().next() else { return false };
    let mut marks = text.bytes().filter(|byte| !matches!(byte, b' ' | b'\t'));
    marks.clone().all(|byte| byte == mark) && marks.nth(2).is_some() && text.trim_end() != "* * * * *"
}

/// How many times `mark` starts `text`.
pub fn run_of(mark: u8, text: &str) -> usize {
    text.bytes().take_while(|&byte| byte == mark).count()
}

/// The cells of a table's row, with their spaces and their escaped bars.
pub fn cells(row: &str) -> impl Iterator<Item = &str> {
    let row = row.trim();
    let row = row.strip_prefix('|').unwrap_or(row);
    let row = row.strip_suffix('|').filter(|row| !row.ends_with('\\')).unwrap_or(row);
    let mut escaped = false;
    let is_bar = move |character| !std::mem::replace(&mut escaped, character == '\\') && character == '|';
    row.split(is_bar)
}

/// Whether `text` is the row of dashes that makes `header` the top of a table.
pub fn underlines_table(header: &str, text: &str) -> bool {
    let is_dashes = |cell: &str| {
        let dashes = cell.trim().trim_matches(':');
        !dashes.is_empty() && run_of(b'-', dashes) == dashes.len()
    };
    text.starts_with(['|', '-', ':'])
        && text.contains('|')
        && cells(text).all(is_dashes)
        && cells(text).count() == cells(header).count()
}
