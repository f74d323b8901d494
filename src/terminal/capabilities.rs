//! What a terminal can do: guessed from the environment at once, and corrected as its replies arrive.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::decode::Reply;
use crate::render::ColorDepth;
use crate::render::graphics::{Graphics, ImageProtocol};

/// Asks for the background, the keyboard protocol and the terminal's name. Nothing waits for the replies.
pub const QUERIES: &str = "\x1b]11;?\x1b\\\x1b[?u\x1b[>q";
pub const BACKGROUND_QUERY: &str = "\x1b]11;?\x1b\\";
/// Prints a character of ambiguous width on the cursor's row, asks where that ended, and erases it.
pub const WIDTH_QUERY: &str = "\r▽\x1b[6n\r\x1b[K";

const VARIABLES: [&str; 12] = [
    "TERM",
    "TERM_PROGRAM",
    "COLORTERM",
    "COLORFGBG",
    "NO_COLOR",
    "TMUX",
    "TMUX_PANE",
    "STY",
    "SSH_CONNECTION",
    "SSH_TTY",
    "WT_SESSION",
    "DSH_TUI_CURSOR",
];

/// The variables that describe a terminal. They come from its foreground process.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    pub fn current() -> Self {
        Self(
            VARIABLES.iter().filter_map(|name| Some((name.to_string(), std::env::var(name).ok()?))).collect(),
        )
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn is(&self, name: &str, values: &[&str]) -> bool {
        self.get(name)
            .is_some_and(|value| values.iter().any(|known| value.trim().eq_ignore_ascii_case(known)))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Capabilities {
    pub depth: ColorDepth,
    /// Whether the background is light, if that is known.
    pub light: Option<bool>,
    /// Chords such as Shift-Enter are known to arrive as themselves.
    pub modern_keyboard: bool,
    /// Under kitty's protocol it sends AltGr-Q exactly as Alt-Q, and so loses the character. Windows Terminal does.
    pub loses_altgr: bool,
    /// Whether characters of ambiguous width take two cells, if that is known.
    pub ambiguous_is_wide: Option<bool>,
    /// Inside tmux or screen.
    pub multiplexer: bool,
    pub images: Option<ImageProtocol>,
    /// The width and height of a cell in pixels.
    pub cell_pixels: Option<(u16, u16)>,
    /// What the terminal calls itself, in lower case.
    pub name: String,
    /// The real cursor may sit on the caret.
    pub cursor: bool,
}

impl Capabilities {
    pub fn guess(environment: &Environment) -> Self {
        let term = environment.get("TERM").unwrap_or_default();
        let is_windows_console = cfg!(windows) && term.is_empty();
        let depth = if environment.get("NO_COLOR").is_some() || term == "dumb" {
            ColorDepth::None
        } else if environment.is("COLORTERM", &["truecolor", "24bit"])
            || term.ends_with("-direct")
            || is_windows_console
        {
            ColorDepth::TrueColor
        } else if term.contains("256color") {
            ColorDepth::Ansi256
        } else {
            ColorDepth::Ansi16
        };
        let background =
            environment.get("COLORFGBG").and_then(|pair| pair.rsplit(';').next()?.parse::<u8>().ok());
        let mut guess = Self {
            depth,
            light: background.map(|index| matches!(index, 7 | 9..=15)),
            multiplexer: environment.get("TMUX").or(environment.get("STY")).is_some()
                || term.starts_with("tmux")
                || term.starts_with("screen"),
            // Another terminal that was started from it inherits the variable.
            loses_altgr: environment.get("WT_SESSION").is_some()
                && environment.get("TERM_PROGRAM").is_none()
                && ["", "xterm-256color"].contains(&term),
            cursor: !environment.is("DSH_TUI_CURSOR", &["off", "0", "false"]),
            ..Self::default()
        };
        guess.recognize(environment.get("TERM_PROGRAM").unwrap_or(term));
        guess
    }

    /// How images can be drawn, if at all.
    pub fn graphics(&self) -> Option<Graphics> {
        let protocol = self.images?;
        // kitty scales a picture to its cells. The others draw pixels, and need the true size.
        let cell = self.cell_pixels.or((protocol == ImageProtocol::Kitty).then_some((10, 20)))?;
        Some(Graphics { protocol, cell })
    }

    pub(super) fn learn(&mut self, reply: &Reply) {
        match reply {
            Reply::Background { light } => self.light = Some(*light),
            Reply::KittyKeyboard => self.modern_keyboard = true,
            Reply::Name(name) => {
                // xterm has modifyOtherKeys. So has tmux, but only if it and the terminal around it are set up.
                let is_xterm = name.starts_with("XTerm(");
                self.modern_keyboard |= is_xterm;
                // Its TERM claims 16 colours, and their yellow cannot be read on its white.
                if is_xterm && self.depth == ColorDepth::Ansi16 {
                    self.depth = ColorDepth::Ansi256;
                }
                self.recognize(name);
                self.loses_altgr = false;
            }
            Reply::Attributes { sixel, windows_terminal } => {
                self.loses_altgr |= windows_terminal;
                if *sixel && !self.multiplexer {
                    self.images.get_or_insert(ImageProtocol::Sixel);
                }
            }
            // Only the first is the reply. A later one is F3 with a modifier.
            Reply::Column(column) => _ = self.ambiguous_is_wide.get_or_insert(*column == 3),
            Reply::ColorsChanged => {}
        }
    }

    pub(super) fn is_any_of(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.name.contains(name))
    }

    /// Images are placed with Unicode placeholders, which kitty draws as empty boxes before 0.28.
    fn is_old_kitty(&self) -> bool {
        let minor = self.name.strip_prefix("kitty(0.").and_then(|rest| rest.split('.').next()?.parse().ok());
        minor.is_some_and(|minor: u32| minor < 28)
    }

    fn recognize(&mut self, name: &str) {
        self.name =
            name.chars().filter(|character| !character.is_control()).collect::<String>().to_lowercase();
        self.multiplexer |= self.is_any_of(&["tmux"]);
        // ssh does not pass COLORTERM on.
        if self.depth != ColorDepth::None
            && self.is_any_of(&["kitty", "ghostty", "wezterm", "iterm", "foot", "alacritty"])
        {
            self.depth = ColorDepth::TrueColor;
        }
        self.images = match () {
            _ if self.multiplexer || self.is_old_kitty() => None,
            _ if self.is_any_of(&["kitty", "ghostty"]) => Some(ImageProtocol::Kitty),
            _ if self.is_any_of(&["iterm", "wezterm"]) => Some(ImageProtocol::Iterm),
            _ => None,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guess(variables: &[(&str, &str)]) -> Capabilities {
        Capabilities::guess(&Environment(
            variables.iter().map(|(a, b)| (a.to_string(), b.to_string())).collect(),
        ))
    }

    #[test]
    fn colour_depth_follows_the_environment_and_no_color_outranks_all() {
        assert_eq!(guess(&[("TERM", "xterm")]).depth, ColorDepth::Ansi16);
        assert_eq!(guess(&[("TERM", "tmux-256color"), ("NO_COLOR", "")]).depth, ColorDepth::Ansi256);
        assert_eq!(guess(&[("TERM", "xterm"), ("COLORTERM", "truecolor")]).depth, ColorDepth::TrueColor);
        assert_eq!(guess(&[("TERM", "xterm-kitty"), ("NO_COLOR", "1")]).depth, ColorDepth::None);
    }

    #[test]
    fn a_kitty_without_placeholders_gets_no_graphics() {
        for (name, images) in [("kitty(0.26.5)", None), ("kitty(0.28.0)", Some(ImageProtocol::Kitty))] {
            let mut capabilities = guess(&[("TERM", "xterm-kitty")]);
            capabilities.learn(&Reply::Name(name.into()));
            assert_eq!(capabilities.images, images, "{name}");
        }
    }

    #[test]
    fn xterm_itself_has_256_colours_whatever_its_term_says() {
        for (no_color, depth) in [("", ColorDepth::Ansi256), ("1", ColorDepth::None)] {
            let mut capabilities = guess(&[("TERM", "xterm"), ("NO_COLOR", no_color)]);
            capabilities.learn(&Reply::Name("XTerm(379)".into()));
            assert_eq!(capabilities.depth, depth);
        }
    }

    #[test]
    fn replies_correct_the_guess() {
        let mut capabilities = guess(&[("TERM", "xterm-256color"), ("COLORFGBG", "0;15")]);
        assert_eq!((capabilities.light, capabilities.images), (Some(true), None));
        capabilities.learn(&Reply::Background { light: false });
        capabilities.learn(&Reply::Name("WezTerm 2025".into()));
        capabilities.learn(&Reply::Attributes { sixel: true, windows_terminal: false });
        assert_eq!((capabilities.light, capabilities.images), (Some(false), Some(ImageProtocol::Iterm)));
        assert_eq!(capabilities.depth, ColorDepth::TrueColor);
    }
}
