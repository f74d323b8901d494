//! A theme as its Lua file gives it.

use std::collections::BTreeMap;

use ratatui::style::{Color, Modifier, Style};
use serde::de::{self, Deserialize, Deserializer};

use super::color;

#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ThemeSpec {
    pub extends: Option<String>,
    /// `false` draws everything without colour, programs' output too.
    pub color: Option<bool>,
    pub tones: BTreeMap<String, ToneSpec>,
    pub glyphs: BTreeMap<String, String>,
    pub spinner: Option<Vec<String>>,
}

impl ThemeSpec {
    /// This theme over the one that it extends. A tone replaces its parent's whole.
    pub fn over(mut self, parent: &Self) -> Self {
        self.tones = parent.tones.clone().into_iter().chain(self.tones).collect();
        self.glyphs = parent.glyphs.clone().into_iter().chain(self.glyphs).collect();
        self.spinner = self.spinner.or_else(|| parent.spinner.clone());
        self.color = self.color.or(parent.color);
        self
    }
}

/// In Lua, a table of these fields, or a colour alone for `fg`.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(remote = "Self", default, deny_unknown_fields)]
pub struct ToneSpec {
    /// The tone to start from.
    pub link: Option<String>,
    #[serde(deserialize_with = "some_color")]
    fg: Option<Color>,
    #[serde(deserialize_with = "some_color")]
    bg: Option<Color>,
    bold: Option<bool>,
    dim: Option<bool>,
    italic: Option<bool>,
    underline: Option<bool>,
    reverse: Option<bool>,
    strike: Option<bool>,
    /// Laid over the rest once the background is known to be dark, or light.
    pub dark: Option<Box<ToneSpec>>,
    pub light: Option<Box<ToneSpec>>,
}

impl ToneSpec {
    /// Its own colours and attributes, laid over `style`.
    pub(super) fn apply(&self, mut style: Style) -> Style {
        style.fg = self.fg.or(style.fg);
        style.bg = self.bg.or(style.bg);
        for (wanted, modifier) in [
            (self.bold, Modifier::BOLD),
            (self.dim, Modifier::DIM),
            (self.italic, Modifier::ITALIC),
            (self.underline, Modifier::UNDERLINED),
            (self.reverse, Modifier::REVERSED),
            (self.strike, Modifier::CROSSED_OUT),
        ] {
            if let Some(wanted) = wanted {
                style.add_modifier.set(modifier, wanted);
            }
        }
        style
    }
}

fn some_color<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Color>, D::Error> {
    color::parse(&String::deserialize(deserializer)?).map(Some).map_err(de::Error::custom)
}

impl<'de> Deserialize<'de> for ToneSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ColorOrTable)
    }
}

struct ColorOrTable;

impl<'de> de::Visitor<'de> for ColorOrTable {
    type Value = ToneSpec;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a colour, or a table such as { fg = \"#f2994a\", bold = true }")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<ToneSpec, E> {
        Ok(ToneSpec { fg: Some(color::parse(text).map_err(E::custom)?), ..ToneSpec::default() })
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<ToneSpec, A::Error> {
        ToneSpec::deserialize(de::value::MapAccessDeserializer::new(map))
    }
}
