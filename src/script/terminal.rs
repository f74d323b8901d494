//! What the document says about terminal panes: how to start a program in one, and how to lay them out.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU16;
use std::path::PathBuf;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize};

pub const MOST_PANES: usize = 12;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Launcher {
    pub title: Option<String>,
    /// The program and its arguments. No shell reads them.
    pub command: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// The variable that tells the program where its private folder in the workspace is.
    pub state: Option<String>,
    /// More files and folders of which the program gets throwaway copies in the sandbox.
    #[serde(default)]
    pub scratch: Vec<PathBuf>,
    /// Whether it runs outside the sandbox.
    #[serde(default)]
    pub unconfined: bool,
    #[serde(default)]
    pub order: i32,
}

/// It holds the conversation once, and no more panes than a session can have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written")]
pub struct PaneLayout {
    pub title: Option<String>,
    pub shape: Shape,
}

/// Two or more parts, each with its share of the room.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Shape {
    pub side_by_side: bool,
    pub parts: Vec<(NonZeroU16, Part)>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Part {
    Conversation,
    Pane,
    Split(Shape),
}

#[derive(Deserialize)]
struct Written {
    title: Option<String>,
    columns: Option<Vec<Part>>,
    rows: Option<Vec<Part>>,
    sizes: Option<Vec<NonZeroU16>>,
}

impl Shape {
    pub fn panes(&self) -> usize {
        self.count(&Part::Pane)
    }

    fn count(&self, wanted: &Part) -> usize {
        let within = |(_, part): &(_, Part)| match part {
            Part::Split(shape) => shape.count(wanted),
            part => usize::from(part == wanted),
        };
        self.parts.iter().map(within).sum()
    }
}

impl Written {
    fn shape(self) -> Result<Shape, &'static str> {
        let (side_by_side, parts) = match (self.columns, self.rows) {
            (Some(parts), None) if parts.len() > 1 => (true, parts),
            (None, Some(parts)) if parts.len() > 1 => (false, parts),
            _ => return Err("needs either `columns` or `rows`, with two or more parts"),
        };
        let sizes = self.sizes.unwrap_or_else(|| vec![NonZeroU16::MIN; parts.len()]);
        if sizes.len() != parts.len() {
            return Err("`sizes` needs one number for each part");
        }
        Ok(Shape { side_by_side, parts: sizes.into_iter().zip(parts).collect() })
    }
}

impl TryFrom<Written> for PaneLayout {
    type Error = String;

    fn try_from(mut written: Written) -> Result<Self, String> {
        let (title, shape) = (written.title.take(), written.shape()?);
        match (shape.count(&Part::Conversation), shape.panes()) {
            (1, ..=MOST_PANES) => Ok(Self { title, shape }),
            (1, panes) => Err(format!("has {panes} panes, and a session can have {MOST_PANES}")),
            _ => Err("needs \"conversation\" exactly once".into()),
        }
    }
}

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_struct("Part", &["columns", "rows", "sizes"], NameOrSplit)
    }
}

struct NameOrSplit;

impl<'de> Visitor<'de> for NameOrSplit {
    type Value = Part;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("\"conversation\", \"pane\", or a table with `columns` or `rows`")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Part, E> {
        match name {
            "conversation" => Ok(Part::Conversation),
            "pane" => Ok(Part::Pane),
            _ => Err(E::unknown_variant(name, &["conversation", "pane"])),
        }
    }

    fn visit_map<A: de::MapAccess<'de>>(self, fields: A) -> Result<Part, A::Error> {
        let written = Written::deserialize(MapAccessDeserializer::new(fields))?;
        written.shape().map(Part::Split).map_err(de::Error::custom)
    }
}
