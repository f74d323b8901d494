//! Tones and glyphs, resolved for one terminal. Everything that draws names a tone, never a colour.

mod color;
mod names;
mod spec;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::style::{Color, Modifier, Style};

pub use color::{ColorDepth, channels};
pub use names::{GLYPHS, TONES, glyph_names, tone_names};
pub use spec::{ThemeSpec, ToneSpec};

use crate::base::width::is_ambiguous;

/// Tones that are nothing without their background, and are drawn reversed where it cannot be shown.
const HIGHLIGHTS: [&str; 4] = ["selection.text", "match.current", "diff.added.word", "diff.removed.word"];
/// Tones that fill large areas, which a transparent background leaves empty.
const BACKDROPS: [&str; 4] = ["background", "surface", "user", "markdown.block"];
/// Tones that are grey where there are colours, and dim where there are too few.
const QUIET: [&str; 6] = ["muted", "border", "placeholder", "reasoning", "diff.number", "syntax.comment"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Appearance {
    pub depth: ColorDepth,
    /// Whether the terminal's background is light; `None` until it has said.
    pub light: Option<bool>,
    pub transparent: bool,
    pub screen_reader: bool,
    pub reduced_motion: bool,
    pub ambiguous_is_wide: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Theme {
    pub screen_reader: bool,
    pub depth: ColorDepth,
    /// What was laid out under one value does not fit under the other, so a change must make this another theme.
    ambiguous_is_wide: bool,
    /// How the terminal draws images, if it can. Set after resolving.
    pub graphics: Option<super::graphics::Graphics>,
    tones: HashMap<&'static str, Style>,
    glyphs: HashMap<&'static str, String>,
    spinner: Vec<String>,
    strings: Arc<HashMap<String, String>>,
}

impl Default for Theme {
    /// The usual glyphs, and no styles.
    fn default() -> Self {
        Self::resolve(&ThemeSpec::default(), Appearance::default(), Arc::default())
    }
}

impl Theme {
    /// `spec` has what it extends merged in. `strings` maps English to the interface's language.
    pub fn resolve(spec: &ThemeSpec, appearance: Appearance, strings: Arc<HashMap<String, String>>) -> Self {
        let depth = if spec.color == Some(false) { ColorDepth::None } else { appearance.depth };
        // A theme that paints its own background knows better than the terminal what its text is on.
        let painted = lookup(spec, "background", appearance.light, 0).bg.and_then(color::channels);
        let light = painted.map(|channels| color::luminance(channels) > 0.18).or(appearance.light);
        let tones = tone_names().map(|name| {
            let mut style = lookup(spec, name, light, 0);
            if appearance.transparent && BACKDROPS.contains(&name) {
                style.bg = None;
            }
            (name, reduce(name, style, depth))
        });
        let is_widened = |glyph: &str| appearance.ambiguous_is_wide && glyph.contains(is_ambiguous);
        let drawn = |name: &str, glyph: &str| {
            if is_widened(glyph) { names::narrow_glyph(name).into() } else { printable(glyph) }
        };
        let glyphs: HashMap<_, _> = GLYPHS
            .iter()
            .map(|&(name, usual, spoken)| match appearance.screen_reader {
                true => (name, strings.get(spoken).map_or(spoken, String::as_str).to_owned()),
                false => (name, drawn(name, spec.glyphs.get(name).map_or(usual, String::as_str))),
            })
            .collect();
        let spinner = match &spec.spinner {
            _ if appearance.screen_reader => vec!["*".to_owned()],
            _ if appearance.reduced_motion => vec![glyphs["running"].clone()],
            Some(frames) if !frames.is_empty() && !is_widened(&frames.concat()) => {
                frames.iter().map(|frame| printable(frame)).collect()
            }
            _ => names::SPINNER.map(String::from).into(),
        };
        Self {
            screen_reader: appearance.screen_reader,
            depth,
            ambiguous_is_wide: appearance.ambiguous_is_wide,
            graphics: None,
            tones: tones.collect(),
            glyphs,
            spinner,
            strings,
        }
    }

    /// A style to lay over what is beneath it. Under everything is the tone `background`.
    pub fn tone(&self, name: &str) -> Style {
        match self.tones.get(name) {
            Some(style) => *style,
            None => name.rsplit_once('.').map(|(parent, _)| self.tone(parent)).unwrap_or_default(),
        }
    }

    /// Of any width: for a screen reader it may be a word, or nothing.
    pub fn glyph(&self, name: &str) -> &str {
        self.glyphs.get(name).map_or("", String::as_str)
    }

    /// Never empty. With one frame there is nothing to animate.
    pub fn spinner(&self) -> &[String] {
        &self.spinner
    }

    pub fn translate<'a>(&'a self, english: &'a str) -> &'a str {
        self.strings.get(english).map_or(english, String::as_str)
    }

    /// `english` translated, with each `%s` replaced by the next of `values`.
    pub fn format(&self, english: &str, values: &[&dyn std::fmt::Display]) -> String {
        crate::base::language::fill(self.translate(english), values)
    }

    /// A colour that did not come from the theme, such as a program's, as this terminal can show it.
    pub fn color(&self, color: Color) -> Option<Color> {
        self.depth.reduce(color)
    }
}

fn printable(glyph: &str) -> String {
    glyph.replace(char::is_control, "")
}

/// `links` counts the links followed, so that a ring of them ends.
fn lookup(spec: &ThemeSpec, name: &str, light: Option<bool>, links: usize) -> Style {
    let Some(tone) = spec.tones.get(name) else {
        let parent = name.rsplit_once('.').map(|(parent, _)| parent);
        return parent.map(|parent| lookup(spec, parent, light, links)).unwrap_or_default();
    };
    let variant = light.and_then(|light| if light { tone.light.as_deref() } else { tone.dark.as_deref() });
    let link = variant.and_then(|variant| variant.link.as_ref()).or(tone.link.as_ref());
    let linked = link.filter(|_| links < TONES.len()).map(|link| lookup(spec, link, light, links + 1));
    let style = tone.apply(linked.unwrap_or_default());
    variant.map_or(style, |variant| variant.apply(style))
}

fn reduce(name: &str, style: Style, depth: ColorDepth) -> Style {
    let few = depth <= ColorDepth::Ansi16;
    let mut reduced = style;
    reduced.fg = style.fg.and_then(|color| depth.reduce(color));
    // A tint would turn into one of sixteen loud colours.
    let background = style.bg.filter(|&color| !few || color::channels(color).is_none());
    reduced.bg = background.and_then(|color| depth.reduce(color));
    if depth == ColorDepth::Ansi256 && name.starts_with("diff.") {
        reduced.bg = background.and_then(color::indexed_tint).or(reduced.bg);
    }
    if few && name == "background" {
        reduced.fg = None;
    }
    if style.bg.is_some() && reduced.bg.is_none() {
        // Ink that was chosen for that background may not show on the terminal's.
        reduced.fg = None;
        if HIGHLIGHTS.contains(&name) {
            reduced.add_modifier |= Modifier::REVERSED;
        }
    }
    if few && QUIET.contains(&name) && style.fg.is_some() && reduced.fg.is_none() {
        reduced.add_modifier |= Modifier::DIM;
    }
    reduced
}
