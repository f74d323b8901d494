//! Dividing text into blocks, line by line, so that the pass can stop and carry on anywhere.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::formula;
use super::line::{CODE_INDENT, Level, Line, is_rule, run_of, underlines_table};
use super::references::References;

/// A paragraph, code block, table or line that is larger than this goes on in another block.
const MOST_BYTES: usize = 4096;
const MOST_LINES: u8 = 64;
/// Marks of deeper quotes and lists are shown as text.
const DEEPEST: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Not Markdown: shown as it was written.
    Literal,
    Paragraph,
    Heading(u8),
    Rule,
    /// Each line loses up to `indent` columns.
    Code {
        indent: u8,
    },
    Table,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub kind: Kind,
    /// Its lines, with their marks and fences.
    pub source: Range<usize>,
    /// From the content of its first line to the end of its last.
    pub(super) body: Range<usize>,
    pub(super) lines: u8,
    pub(super) levels: Box<[Level]>,
    /// The levels from this one on start here, and show their markers.
    pub(super) fresh: u8,
    /// The block that this one carries on from the start of; for most, itself.
    pub head: usize,
    /// A blank row goes above it.
    pub gap: bool,
    /// It starts inside a line.
    pub mid_line: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Outline {
    literal: bool,
    blocks: Vec<Block>,
    pub(super) references: References,
    state: State,
    /// How things stood before the unfinished last line, which is read again when the text grows.
    checkpoint: Option<(State, usize, Option<Block>)>,
}

#[derive(Clone, Debug, Default)]
struct State {
    offset: usize,
    mid_line: bool,
    levels: Vec<Level>,
    /// How many of `levels` the last block was in.
    shared: usize,
    open: Open,
    after_blank: bool,
}

/// What the last block can still take more lines of.
#[derive(Clone, Debug, Default, PartialEq)]
enum Open {
    #[default]
    Nothing,
    /// Its last line may turn out to be a table's header.
    Paragraph {
        last: Span,
    },
    Fence {
        mark: u8,
        length: usize,
        indent: u8,
    },
    IndentedCode,
    Table,
    /// A paragraph in which a formula goes on until this delimiter. Its lines start nothing.
    Formula(&'static str),
}

/// A line of the text, or a part of a very long one.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Span {
    start: usize,
    content: usize,
    end: usize,
}

impl Span {
    fn reached(self, line: Line) -> Self {
        Self { content: self.end - line.rest.len(), ..self }
    }
}

impl Outline {
    pub fn of(markdown: &str) -> Self {
        let mut outline = Self::default();
        outline.extend(markdown);
        outline
    }

    /// An empty outline for text that is not Markdown.
    pub fn literal() -> Self {
        Self { literal: true, ..Self::default() }
    }

    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// How many blocks no further text can change.
    pub fn closed(&self) -> usize {
        let (state, count) =
            self.checkpoint.as_ref().map_or((&self.state, self.blocks.len()), |at| (&at.0, at.1));
        count.saturating_sub(usize::from(self.literal || state.mid_line || state.open != Open::Nothing))
    }

    /// The block that holds, or comes last before, the byte at `offset`.
    pub fn block_at(&self, offset: usize) -> usize {
        self.blocks.partition_point(|block| block.source.start <= offset).saturating_sub(1)
    }

    /// The blocks that together are the paragraph, code block or table which `block` is part of.
    pub fn whole(&self, block: usize) -> Range<usize> {
        let head = self.blocks[block].head;
        head..self.blocks.partition_point(|block| block.head <= head)
    }

    /// Takes in `text`, which starts with all that was given before. Blocks before the one that it
    /// returns are as they were.
    pub fn extend(&mut self, text: &str) -> usize {
        if let Some((state, count, last)) = self.checkpoint.take() {
            self.state = state;
            self.blocks.truncate(count.saturating_sub(1));
            self.blocks.extend(last);
        }
        let (unchanged, offset) = (self.blocks.len().saturating_sub(1), self.state.offset);
        let lost_link = self.references.forget_from(offset);
        while let Some(rest) = text.get(self.state.offset..).filter(|rest| !rest.is_empty()) {
            let start = self.state.offset;
            let line_end = memchr::memchr(b'\n', &rest.as_bytes()[..rest.len().min(MOST_BYTES)]);
            // Where a long line is cut depends on the character after the limit.
            let length = line_end.or_else(|| (rest.len() > MOST_BYTES).then(|| cut(rest)));
            if length.is_none() {
                self.checkpoint = Some((self.state.clone(), self.blocks.len(), self.blocks.last().cloned()));
            }
            let line = &rest[..length.unwrap_or(rest.len())];
            let end = start + line.trim_end_matches('\r').len();
            self.read(text, Span { start, content: start, end });
            self.state.offset += line.len() + usize::from(line_end.is_some());
            self.state.mid_line = line_end.is_none();
        }
        if lost_link || self.references.any_from(offset) { 0 } else { unchanged }
    }

    fn read(&mut self, text: &str, span: Span) {
        if self.literal {
            return if self.blocks.is_empty() { self.start(Kind::Literal, span) } else { self.append(span) };
        }
        if self.state.mid_line {
            if matches!(self.state.open, Open::Nothing | Open::Table) {
                self.state.open = Open::Paragraph { last: span };
                return self.start(Kind::Paragraph, span);
            }
            return self.append(span);
        }
        let mut line = Line::new(&text[span.start..span.end]);
        let depth = line.enter(&self.state.levels);
        if depth < self.state.levels.len() {
            self.state.levels.truncate(depth);
            self.state.shared = self.state.shared.min(depth);
            self.state.open = Open::Nothing;
        }
        if let Open::Fence { mark, length, indent } = self.state.open {
            return self.read_fenced(line, span, (mark, length), indent);
        }
        if let Open::Formula(close) = self.state.open
            && !line.is_blank()
        {
            if line.rest.contains(close) {
                self.state.open = Open::Paragraph { last: span.reached(line) };
            }
            return self.append(span.reached(line));
        }
        let opens_item = self.open_levels(&mut line);
        if line.is_blank() {
            self.state.open = Open::Nothing;
            match opens_item {
                true => self.start(Kind::Paragraph, span.reached(line)),
                false => self.state.after_blank = true,
            }
        } else {
            self.read_content(text, line, span);
            if let Open::Paragraph { .. } = self.state.open
                && let Some(close) = formula::left_open(line.rest)
            {
                self.state.open = Open::Formula(close);
            }
        }
    }

    fn read_fenced(&mut self, mut line: Line, span: Span, (mark, length): (u8, usize), indent: u8) {
        let mut fence = line;
        let marks = if fence.unindent(CODE_INDENT) < CODE_INDENT { run_of(mark, fence.rest) } else { 0 };
        if marks >= length && fence.rest[marks..].trim().is_empty() {
            self.state.open = Open::Nothing;
            self.last().source.end = span.end;
        } else {
            line.unindent(indent.into());
            self.append(span.reached(line));
        }
    }

    /// Opens the quotes and items that `line` starts, and says whether an item was among them.
    fn open_levels(&mut self, line: &mut Line) -> bool {
        let mut opens_item = false;
        while self.state.levels.len() < DEEPEST
            && let Some(level) = line.open()
        {
            opens_item |= level != Level::Quote;
            self.state.levels.push(level);
            self.state.open = Open::Nothing;
        }
        opens_item
    }

    fn read_content(&mut self, text: &str, mut line: Line, span: Span) {
        let open = std::mem::take(&mut self.state.open);
        let indent = line.unindent(CODE_INDENT);
        let (rest, span) = (line.rest, span.reached(line));
        if indent < CODE_INDENT {
            self.references.read(rest, span.start);
        }
        let first = rest.as_bytes()[0];
        let marks = run_of(first, rest);
        let after_marks = rest.get(marks..).unwrap_or(rest);
        self.state.open = match open {
            Open::IndentedCode if indent >= CODE_INDENT => {
                self.append(span);
                open
            }
            Open::Paragraph { .. } if indent >= CODE_INDENT => {
                self.append(span);
                Open::Paragraph { last: span }
            }
            _ if indent >= CODE_INDENT => {
                self.start(Kind::Code { indent: CODE_INDENT as u8 }, span);
                Open::IndentedCode
            }
            _ if opens_fence(rest, matches!(open, Open::Paragraph { .. })) => {
                self.start(Kind::Code { indent: indent as u8 }, Span { content: span.end, ..span });
                self.last().lines = 0;
                Open::Fence { mark: first, length: marks, indent: indent as u8 }
            }
            _ if first == b'#'
                && marks <= 6
                && after_marks.chars().next().is_none_or(char::is_whitespace) =>
            {
                self.start(Kind::Heading(marks as u8), Span { content: span.content + marks, ..span });
                Open::Nothing
            }
            Open::Paragraph { .. }
                if matches!(first, b'=' | b'-') && marks >= 3 && after_marks.trim().is_empty() =>
            {
                let block = self.last();
                block.kind = Kind::Heading(if first == b'=' { 1 } else { 2 });
                block.source.end = span.end;
                Open::Nothing
            }
            _ if is_rule(rest) => {
                self.start(Kind::Rule, span);
                Open::Nothing
            }
            Open::Paragraph { last } if underlines_table(&text[last.content..last.end], rest) => {
                self.start_table(last, span);
                Open::Table
            }
            Open::Table if rest.contains('|') => {
                self.append(span);
                open
            }
            Open::Paragraph { .. } => {
                self.append(span);
                Open::Paragraph { last: span }
            }
            _ => {
                self.start(Kind::Paragraph, span);
                Open::Paragraph { last: span }
            }
        };
    }

    /// Takes `header` back from the paragraph that it was thought to belong to.
    fn start_table(&mut self, header: Span, dashes: Span) {
        let paragraph = self.last();
        if paragraph.lines > 1 {
            paragraph.lines -= 1;
            paragraph.body.end = header.start - 1;
            paragraph.source.end = header.start - 1;
            self.start(Kind::Table, header);
        }
        let head = self.blocks.len() - 1;
        let table = self.last();
        (table.kind, table.head, table.lines) = (Kind::Table, head, 2);
        (table.body.end, table.source.end) = (dashes.end, dashes.end);
    }

    fn start(&mut self, kind: Kind, span: Span) {
        let state = &mut self.state;
        let opens_item = state.levels[state.shared..].iter().any(|level| *level != Level::Quote);
        let stands_apart = |previous: &Block| {
            let both_prose = previous.kind == Kind::Paragraph && kind == Kind::Paragraph;
            state.after_blank || !(both_prose || (opens_item && !matches!(previous.kind, Kind::Heading(_))))
        };
        self.blocks.push(Block {
            kind,
            source: span.start..span.end,
            body: span.content..span.end,
            lines: 1,
            levels: state.levels.as_slice().into(),
            fresh: state.shared as u8,
            head: self.blocks.len(),
            gap: !state.mid_line && self.blocks.last().is_some_and(stands_apart),
            mid_line: state.mid_line,
        });
        state.shared = state.levels.len();
        state.after_blank = false;
    }

    /// Adds a line to the last block, or carries on in a new one if it is full.
    fn append(&mut self, span: Span) {
        let mid_line = self.state.mid_line;
        let block = self.last();
        if block.lines == 0 && !mid_line {
            block.body.start = span.content;
        } else if mid_line || block.lines >= MOST_LINES || span.end - block.body.start > MOST_BYTES {
            let (kind, head) = (block.kind, block.head);
            self.start(kind, span);
            let block = self.last();
            (block.head, block.gap) = (head, false);
            return;
        }
        block.lines += 1;
        (block.body.end, block.source.end) = (span.end, span.end);
    }

    /// Only called while a block is open.
    fn last(&mut self) -> &mut Block {
        let last = self.blocks.len() - 1;
        &mut self.blocks[last]
    }
}

/// Compilers and Python underline code with tildes, so those count only in the usual shape of a fence.
fn opens_fence(line: &str, follows_text: bool) -> bool {
    let (ticks, tildes) = (run_of(b'`', line), run_of(b'~', line));
    let is_underline = line.contains('^') || line[tildes..].contains('~') || (follows_text && tildes > 3);
    (ticks >= 3 && !line[ticks..].contains('`')) || (tildes >= 3 && !is_underline)
}

/// Where to cut a line that is too long for one block: after a sentence, a word or a grapheme.
fn cut(line: &str) -> usize {
    const WINDOW: usize = 400;
    let end = line.floor_char_boundary(MOST_BYTES);
    let start = line.floor_char_boundary(end - WINDOW);
    let window = &line[start..end];
    let after = |mark: &str| window.rfind(mark).map(|at| at + mark.len());
    let last_grapheme = || window.grapheme_indices(true).next_back().map_or(0, |(at, _)| at);
    start + after(". ").or_else(|| after("。")).or_else(|| after(" ")).unwrap_or_else(last_grapheme)
}
