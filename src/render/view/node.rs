//! The tree as plain data. It holds tones and unwrapped text, so a resize or a new theme needs no Lua.

use std::sync::Arc;

use serde::Serialize;

use crate::log::{FileDiff, Image, Text};

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    /// Spans that wrap, or with `wrap` off are cut with an ellipsis.
    Text {
        line: Line,
        wrap: bool,
        align: Align,
    },
    Row {
        children: Vec<Child>,
        gap: u16,
    },
    Column {
        children: Vec<Child>,
        gap: u16,
    },
    Box {
        child: Box<Node>,
        title: Line,
        border: bool,
        tone: Option<String>,
        padding: u16,
        indent: u16,
    },
    List(List),
    Table {
        header: Vec<Line>,
        rows: Vec<Vec<Line>>,
    },
    Input(Input),
    Markdown(Text),
    /// `language` is a name, an extension or a path.
    Code {
        text: Text,
        language: Option<String>,
        first_line: Option<u32>,
        window: Window,
    },
    Diff {
        diff: FileDiff,
        window: Window,
    },
    CursorDiff(CursorDiff),
    /// A program's output, with its colours.
    Output {
        text: Text,
        tone: Option<String>,
        window: Window,
    },
    Image(Image),
    /// `value` is from 0 to 1.
    Gauge {
        value: f64,
        width: Option<u16>,
        tone: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Child {
    pub node: Node,
    pub size: Size,
}

/// A child's share along its parent's axis.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Size {
    #[default]
    Fit,
    Cells(u16),
    /// This many shares of what the others leave.
    Grow(u16),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Align {
    #[default]
    Left,
    Center,
    Right,
}

/// The part of a long text to show: page `page` of `lines` lines, counted from the start or the end.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Window {
    pub lines: Option<u32>,
    pub page: u32,
    pub from_end: bool,
    /// Leaves out the lines of a diff that did not change.
    pub changes_only: bool,
}

pub type Line = Vec<Span>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Span {
    pub content: Content,
    pub tone: Option<String>,
    /// The tone of the line around it, whose background shows unless its own tone has one.
    pub outer_tone: Option<String>,
    pub link: Option<Arc<str>>,
    /// The command that a click on it runs.
    pub click: Option<Arc<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Text(String),
    /// One of the theme's glyphs, by name.
    Glyph(String),
    Spinner,
    /// The time since then, in milliseconds since the Unix epoch.
    Elapsed(u64),
}

impl Default for Content {
    fn default() -> Self {
        Self::Text(String::new())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct List {
    pub id: String,
    pub items: Vec<Item>,
    pub empty: Line,
    /// The id of the input whose text filters the items.
    pub filter: Option<String>,
    /// The key of the item that is selected at first.
    pub selected: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Item {
    /// Keeps the selection on the same item when the list changes.
    pub key: String,
    /// The item's place in the Lua list, from 1, by which `ctx.selection` finds it.
    pub index: usize,
    pub line: Line,
    /// Drawn at the right edge, and dropped when there is no room.
    pub aside: Line,
    /// What the filter matches, if not the text of `line`.
    pub search: Option<String>,
    /// A heading, or a row that does not apply now: shown, and skipped by the selection.
    pub disabled: bool,
}

/// A diff that has a cursor in a panel.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CursorDiff {
    pub id: String,
    /// The cursor gives it back, so that a command knows which version of the diff was on screen.
    pub key: Option<String>,
    pub diff: FileDiff,
    pub notes: Vec<Note>,
    /// The line of the new text on which the cursor starts.
    pub line: Option<u32>,
}

/// Text under a line of a diff.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Note {
    pub key: Option<String>,
    pub side: Side,
    pub line: u32,
    pub text: Line,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Old,
    #[default]
    New,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Input {
    pub id: String,
    /// The text at first; after that the text is the user's.
    pub value: String,
    pub prompt: Line,
    pub placeholder: String,
    pub masked: bool,
}
