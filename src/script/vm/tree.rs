//! What a view returned, as a tree of nodes. A mistyped option, tone or glyph is an error.

use std::collections::HashSet;
use std::sync::Arc;

use mlua::{Error, Result, Table, Value};

use super::convert::{Allowance, Parts, whole};
use super::handles::TextHandle;
use crate::log::{FileDiff, Image, Text};
use crate::render::theme::{glyph_names, tone_names};
use crate::render::view::{
    Align, Child, Content, CursorDiff, Input, Item, Line, List, Node, Note, Side, Size, Span, Window,
};
use crate::script::problem::unknown;

/// Each node and its options, besides `size` and `grow`. The first is a table that is no node: a line.
const NODES: [(&str, &[&str]); 17] = [
    ("line", &["tone", "link", "click", "aside", "search", "disabled", "key"]),
    ("text", &["tone", "link", "click", "wrap", "align"]),
    ("glyph", &["tone", "link"]),
    ("spinner", &["tone"]),
    ("elapsed", &["tone"]),
    ("row", &["gap"]),
    ("column", &["gap"]),
    ("box", &["gap", "title", "border", "tone", "padding", "indent"]),
    ("list", &["id", "items", "row", "empty", "filter", "selected"]),
    ("table", &["header", "rows"]),
    ("input", &["id", "value", "prompt", "placeholder", "masked"]),
    ("markdown", &[]),
    ("code", &["language", "first_line", "lines", "page", "from_end"]),
    ("diff", &["id", "key", "notes", "line", "lines", "page", "from_end", "changes_only"]),
    ("output", &["tone", "lines", "page", "from_end"]),
    ("image", &[]),
    ("gauge", &["width", "tone"]),
];

/// No terminal is this large, and layout may add such numbers up.
const MOST_CELLS: i64 = 1000;

/// Bytes of text that the UI thread may be given to wrap, which is its work and not Lua's: in a whole
/// tree, and in a segment or one item of a list. What is over is cut, since it may well be the agent's.
const TREE_TEXT: usize = 512 << 10;
const LINE_TEXT: usize = 8 << 10;
/// A segment is laid out whole for every frame.
const SEGMENT_VALUES: usize = 2000;

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Segment,
    Card,
    /// The table is filled with the items of the tree's lists, by key.
    Panel(Option<&'a Table>),
}

pub fn to_node(value: &Value, purpose: Purpose) -> Result<Option<Node>> {
    let (allowance, room) = match purpose {
        Purpose::Segment => (Allowance::of(SEGMENT_VALUES), LINE_TEXT),
        _ => (Allowance::default(), TREE_TEXT),
    };
    Ok(Reader { allowance, room, purpose }.child(value, 0)?.map(|child| child.node))
}

/// One table of the tree.
struct Spec {
    kind: &'static str,
    parts: Parts,
    depth: u32,
}

impl Spec {
    fn get(&self, name: &str) -> &Value {
        self.parts.fields.iter().find(|(field, _)| field == name).map_or(&Value::Nil, |(_, value)| value)
    }

    fn content(&self) -> &Value {
        self.parts.items.first().map_or(&Value::Nil, |(_, value)| value)
    }

    fn wrong(&self, name: &str, expected: &str, found: &Value) -> Error {
        Error::runtime(format!("ui.{}: {name} must be {expected}, not {}", self.kind, found.type_name()))
    }

    fn flag(&self, name: &str, default: bool) -> bool {
        let value = self.get(name);
        if value.is_nil() { default } else { present(value) }
    }

    fn number(&self, name: &str, most: i64) -> Result<Option<i64>> {
        let value = self.get(name);
        let number = whole(value).or(value.as_number().map(|number| number as i64));
        match number {
            None if present(value) => Err(self.wrong(name, "a number", value)),
            number => Ok(number.map(|number| number.clamp(0, most))),
        }
    }

    fn cells(&self, name: &str) -> Result<Option<u16>> {
        Ok(self.number(name, MOST_CELLS)?.map(|number| number as u16))
    }

    fn count(&self, name: &str) -> Result<Option<u32>> {
        Ok(self.number(name, i32::MAX.into())?.map(|number| number as u32))
    }

    fn window(&self) -> Result<Window> {
        let (lines, page) = (self.count("lines")?, self.count("page")?.unwrap_or(0));
        Ok(Window {
            lines,
            page,
            from_end: self.flag("from_end", false),
            changes_only: self.flag("changes_only", false),
        })
    }
}

fn present(value: &Value) -> bool {
    !matches!(value, Value::Nil | Value::Boolean(false))
}

fn known<'a>(what: &str, name: String, names: impl Iterator<Item = &'a str> + Clone) -> Result<String> {
    match names.clone().any(|known| known == name) {
        true => Ok(name),
        false => Err(Error::runtime(unknown(what, &name, names))),
    }
}

struct Reader<'a> {
    allowance: Allowance,
    /// What is left of the text to wrap.
    room: usize,
    purpose: Purpose<'a>,
}

impl Reader<'_> {
    fn spec(&mut self, table: &Table, depth: u32) -> Result<Spec> {
        let mut spec = Spec { kind: "line", parts: self.allowance.split(table, depth)?, depth: depth + 1 };
        let kind = self.option(&spec, "node")?;
        let kind = kind.as_deref().unwrap_or("line");
        let Some(&(kind, options)) = NODES.iter().find(|(name, _)| *name == kind) else {
            return Err(Error::runtime(unknown("node", kind, NODES.map(|(name, _)| name))));
        };
        spec.kind = kind;
        let allowed = options.iter().copied().chain(["size", "grow"]);
        match spec
            .parts
            .fields
            .iter()
            .find(|(name, _)| name != "node" && !allowed.clone().any(|known| known == name))
        {
            Some((name, _)) => {
                Err(Error::runtime(format!("in a {kind}, {}", unknown("option", name, allowed))))
            }
            None => Ok(spec),
        }
    }

    /// A table that holds data for a node, such as a diff, and may hold more than the node needs.
    fn record(&mut self, of: &Spec, name: &str, value: &Value) -> Result<Spec> {
        let parts = match value {
            Value::Table(table) => self.allowance.split(table, of.depth)?,
            other if present(other) => return Err(of.wrong(name, "a table", other)),
            _ => Parts::default(),
        };
        Ok(Spec { kind: of.kind, parts, depth: of.depth + 1 })
    }

    fn string(&mut self, value: &Value) -> Result<Option<String>> {
        match value {
            Value::String(text) => self.allowance.text(text).map(Some),
            Value::Integer(_) | Value::Number(_) => value.to_string().map(Some),
            Value::UserData(handle) if handle.is::<TextHandle>() => {
                let text = handle.borrow::<TextHandle>()?;
                self.allowance.spend(0, text.0.len())?;
                Ok(Some(text.0.read().into_owned()))
            }
            _ => Ok(None),
        }
    }

    fn option(&mut self, spec: &Spec, name: &str) -> Result<Option<String>> {
        let value = spec.get(name);
        match self.string(value)? {
            None if present(value) => Err(spec.wrong(name, "a string", value)),
            text => Ok(text),
        }
    }

    fn id(&mut self, spec: &Spec) -> Result<String> {
        self.option(spec, "id")?.ok_or_else(|| spec.wrong("id", "a string", &Value::Nil))
    }

    fn tone(&mut self, spec: &Spec) -> Result<Option<String>> {
        self.option(spec, "tone")?.map(|tone| known("tone", tone, tone_names())).transpose()
    }

    /// Takes `text` from the room that is left, and gives as much of it as fits.
    fn fit(&mut self, mut text: String) -> String {
        let room = self.room;
        self.room = room.saturating_sub(text.len());
        if text.len() > room {
            text.truncate(text.floor_char_boundary(room));
            text.push_str(if room > 0 { "…" } else { "" });
            text.shrink_to_fit();
        }
        text
    }

    /// Code, diffs and output may be of any size, as only the part in view is laid out.
    fn text(&mut self, spec: &Spec, value: &Value) -> Result<Text> {
        let text = match value.as_userdata().map(|handle| handle.borrow::<TextHandle>()) {
            Some(Ok(handle)) => handle.0.clone(),
            _ => match self.string(value)? {
                None if present(value) => return Err(spec.wrong("the text", "a string", value)),
                text => text.map(Text::transient).unwrap_or_default(),
            },
        };
        match spec.kind == "markdown" || matches!(self.purpose, Purpose::Segment) {
            true => Ok(Text::transient(self.fit(text.slice(0..self.room + 4).into_owned()))),
            false => Ok(text),
        }
    }

    fn line(&mut self, value: &Value, depth: u32) -> Result<Line> {
        let mut line = Line::new();
        self.spans(value, &Span::default(), depth, &mut line)?;
        Ok(line)
    }

    fn spans(&mut self, value: &Value, look: &Span, depth: u32, line: &mut Line) -> Result<()> {
        if let Value::Table(table) = value {
            let spec = self.spec(table, depth)?;
            return self.spans_of(&spec, look, line);
        }
        match self.string(value)? {
            Some(text) => line.push(Span { content: Content::Text(self.fit(text)), ..look.clone() }),
            None if present(value) => {
                return Err(Error::runtime(format!("a view cannot show a {}", value.type_name())));
            }
            None => {}
        }
        Ok(())
    }

    fn spans_of(&mut self, spec: &Spec, outer: &Span, line: &mut Line) -> Result<()> {
        let (tone, outer_tone) = match self.tone(spec)? {
            Some(own) => (Some(own), outer.tone.clone()),
            None => (outer.tone.clone(), outer.outer_tone.clone()),
        };
        let link = self.option(spec, "link")?.map(Arc::from).or_else(|| outer.link.clone());
        let click = self.option(spec, "click")?.map(Arc::new).or_else(|| outer.click.clone());
        let look = Span { tone, outer_tone, link, click, ..Span::default() };
        match spec.kind {
            "spinner" => line.push(Span { content: Content::Spinner, ..look }),
            "elapsed" => {
                let since = spec.content().as_integer().and_then(|since| u64::try_from(since).ok());
                let since = since.ok_or_else(|| spec.wrong("the time", "a whole number", spec.content()))?;
                line.push(Span { content: Content::Elapsed(since), ..look });
            }
            "glyph" => {
                let name = known("glyph", self.string(spec.content())?.unwrap_or_default(), glyph_names())?;
                line.push(Span { content: Content::Glyph(name), ..look });
            }
            "line" | "text" => {
                for (_, item) in &spec.parts.items {
                    self.spans(item, &look, spec.depth, line)?;
                }
            }
            kind => {
                return Err(Error::runtime(format!(
                    "ui.{kind} cannot be part of a line; use ui.row or ui.column"
                )));
            }
        }
        Ok(())
    }

    fn lines(&mut self, of: &Spec, name: &str, value: &Value) -> Result<Vec<Line>> {
        let cells = self.record(of, name, value)?;
        cells.parts.items.iter().map(|(_, cell)| self.line(cell, cells.depth)).collect()
    }

    fn child(&mut self, value: &Value, depth: u32) -> Result<Option<Child>> {
        let Value::Table(table) = value else {
            let text =
                |line| Child { node: Node::Text { line, wrap: true, align: Align::Left }, size: Size::Fit };
            return Ok(Some(text(self.line(value, depth)?)).filter(|_| present(value)));
        };
        let spec = self.spec(table, depth)?;
        let size = spec.cells("size")?.map(Size::Cells).or(spec.cells("grow")?.map(Size::Grow));
        Ok(Some(Child { node: self.node(&spec)?, size: size.unwrap_or_default() }))
    }

    fn children(&mut self, spec: &Spec) -> Result<(Vec<Child>, u16)> {
        let children =
            spec.parts.items.iter().filter_map(|(_, child)| self.child(child, spec.depth).transpose());
        Ok((children.collect::<Result<_>>()?, spec.cells("gap")?.unwrap_or(0)))
    }

    fn node(&mut self, spec: &Spec) -> Result<Node> {
        Ok(match spec.kind {
            "row" => self.children(spec).map(|(children, gap)| Node::Row { children, gap })?,
            "column" => self.children(spec).map(|(children, gap)| Node::Column { children, gap })?,
            "box" => Node::Box {
                child: self.children(spec).map(|(children, gap)| Box::new(Node::Column { children, gap }))?,
                title: self.line(spec.get("title"), spec.depth)?,
                border: spec.flag("border", false),
                tone: self.tone(spec)?,
                padding: spec.cells("padding")?.unwrap_or(0),
                indent: spec.cells("indent")?.unwrap_or(0),
            },
            "list" => Node::List(self.list(spec)?),
            "table" => {
                let rows = self.record(spec, "rows", spec.get("rows"))?;
                let cells = rows.parts.items.iter().map(|(_, row)| self.lines(&rows, "each row", row));
                let rows = cells.collect::<Result<_>>()?;
                Node::Table { header: self.lines(spec, "header", spec.get("header"))?, rows }
            }
            "input" => Node::Input(Input {
                id: self.id(spec)?,
                value: self.option(spec, "value")?.unwrap_or_default(),
                prompt: self.line(spec.get("prompt"), spec.depth)?,
                placeholder: self.option(spec, "placeholder")?.unwrap_or_default(),
                masked: spec.flag("masked", false),
            }),
            "markdown" => Node::Markdown(self.text(spec, spec.content())?),
            "code" => Node::Code {
                text: self.text(spec, spec.content())?,
                language: self.option(spec, "language")?,
                first_line: spec.count("first_line")?,
                window: spec.window()?,
            },
            "diff" if ["id", "key", "notes", "line"].iter().any(|name| present(spec.get(name))) => {
                Node::CursorDiff(self.cursor_diff(spec)?)
            }
            "diff" => Node::Diff { diff: self.diff(spec)?, window: spec.window()? },
            "output" => Node::Output {
                text: self.text(spec, spec.content())?,
                tone: self.tone(spec)?,
                window: spec.window()?,
            },
            "image" => Node::Image(self.image(spec)?),
            "gauge" => {
                let content = spec.content();
                let value = content.as_number().or(content.as_integer().map(|number| number as f64));
                let value = value.ok_or_else(|| spec.wrong("the value", "a number", content))?;
                let value = if value.is_nan() { 0.0 } else { value.clamp(0.0, 1.0) };
                Node::Gauge { value, width: spec.cells("width")?, tone: self.tone(spec)? }
            }
            _ => {
                let align = match self.option(spec, "align")?.as_deref() {
                    None | Some("left") => Align::Left,
                    Some("center") => Align::Center,
                    Some("right") => Align::Right,
                    Some(other) => {
                        return Err(Error::runtime(unknown("align", other, ["left", "center", "right"])));
                    }
                };
                let mut line = Line::new();
                self.spans_of(spec, &Span::default(), &mut line)?;
                Node::Text { line, wrap: spec.flag("wrap", true), align }
            }
        })
    }

    fn diff(&mut self, spec: &Spec) -> Result<FileDiff> {
        let diff = self.record(spec, "the diff", spec.content())?;
        Ok(FileDiff {
            path: self.option(&diff, "path")?.unwrap_or_default(),
            old: Some(self.text(spec, diff.get("old"))?).filter(|_| present(diff.get("old"))),
            new: self.text(spec, diff.get("new"))?,
            first_line: diff.count("first_line")?,
        })
    }

    fn cursor_diff(&mut self, spec: &Spec) -> Result<CursorDiff> {
        if spec.window()? != Window::default() {
            return Err(Error::runtime(
                "ui.diff: one with an id scrolls, so it takes no lines, page or from_end",
            ));
        }
        let listed = self.record(spec, "notes", spec.get("notes"))?;
        let mut notes = Vec::new();
        for (_, note) in listed.parts.items.iter().filter(|(_, note)| present(note)) {
            let note = self.record(&listed, "each note", note)?;
            let side = match self.option(&note, "side")?.as_deref() {
                None | Some("new") => Side::New,
                Some("old") => Side::Old,
                Some(other) => return Err(Error::runtime(unknown("side", other, ["old", "new"]))),
            };
            let line =
                note.count("line")?.ok_or_else(|| note.wrong("a note's line", "a number", &Value::Nil))?;
            let text = self.line(note.get("text"), note.depth)?;
            notes.push(Note { key: self.option(&note, "key")?, side, line, text });
        }
        let (id, key) = (self.id(spec)?, self.option(spec, "key")?);
        Ok(CursorDiff { id, key, diff: self.diff(spec)?, notes, line: spec.count("line")? })
    }

    fn image(&mut self, spec: &Spec) -> Result<Image> {
        let image = self.record(spec, "the image", spec.content())?;
        Ok(Image {
            name: self.option(&image, "name")?.unwrap_or_default(),
            media_type: self.option(&image, "media_type")?.unwrap_or_default(),
            data: self.text(spec, image.get("data"))?,
            attachment: self.option(&image, "attachment")?,
        })
    }

    fn list(&mut self, spec: &Spec) -> Result<List> {
        let mut keys = HashSet::new();
        let mut items = Vec::new();
        for (index, source) in self.record(spec, "items", spec.get("items"))?.parts.items {
            if !present(&source) {
                continue;
            }
            let outside = std::mem::replace(&mut self.room, LINE_TEXT);
            let mut item = self.item(spec, index, &source)?;
            self.room = outside;
            if !keys.insert(item.key.clone()) {
                item.key = format!("{}\n{index}", item.key);
            }
            if let Purpose::Panel(Some(table)) = self.purpose {
                table.raw_set(item.key.as_str(), source)?;
            }
            items.push(item);
        }
        Ok(List {
            id: self.id(spec)?,
            items,
            empty: self.line(spec.get("empty"), spec.depth)?,
            filter: self.option(spec, "filter")?,
            selected: self.option(spec, "selected")?,
        })
    }

    fn item(&mut self, list: &Spec, index: usize, source: &Value) -> Result<Item> {
        let field = |names: &[&str]| match source {
            Value::Table(table) => {
                let mut fields = names.iter().map(|name| table.raw_get(*name));
                fields.find(|field| !matches!(field, Ok(Value::Nil))).unwrap_or(Ok(Value::Nil))
            }
            Value::UserData(handle) if !handle.is::<TextHandle>() => mlua::ObjectLike::get(handle, names[0]),
            _ => Ok(source.clone()),
        };
        let row = match list.get("row") {
            Value::Function(row) => row.call((source, index))?,
            Value::Nil => field(&["title", "label", "name"])?,
            other => return Err(list.wrong("row", "a function", other)),
        };
        let mut item = Item { index, ..Item::default() };
        let mut key = None;
        if let Value::Table(table) = &row {
            let spec = self.spec(table, list.depth)?;
            self.spans_of(&spec, &Span::default(), &mut item.line)?;
            item.aside = self.line(spec.get("aside"), spec.depth)?;
            item.search = self.option(&spec, "search")?;
            item.disabled = spec.flag("disabled", false);
            key = self.option(&spec, "key")?;
        } else {
            item.line = self.line(&row, list.depth)?;
        }
        if key.is_none() {
            let names: &[_] = if source.is_table() { &["key", "id", "name", "label"] } else { &["id"] };
            key = self.string(&field(names)?)?;
        }
        item.key = key.unwrap_or_else(|| index.to_string());
        Ok(item)
    }
}
