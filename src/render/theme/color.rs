//! Colours as a theme writes them, and the nearest that a terminal can show.

use ratatui::style::Color;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ColorDepth {
    None,
    Ansi16,
    Ansi256,
    #[default]
    TrueColor,
}

/// The terminal's own sixteen, in the order of their numbers.
pub(super) const PALETTE: [(&str, Color); 16] = [
    ("black", Color::Black),
    ("red", Color::Red),
    ("green", Color::Green),
    ("yellow", Color::Yellow),
    ("blue", Color::Blue),
    ("magenta", Color::Magenta),
    ("cyan", Color::Cyan),
    ("white", Color::Gray),
    ("bright-black", Color::DarkGray),
    ("bright-red", Color::LightRed),
    ("bright-green", Color::LightGreen),
    ("bright-yellow", Color::LightYellow),
    ("bright-blue", Color::LightBlue),
    ("bright-magenta", Color::LightMagenta),
    ("bright-cyan", Color::LightCyan),
    ("bright-white", Color::White),
];

/// The steps of xterm's 6x6x6 colour cube.
const CUBE: [u8; 6] = [0, 95, 135, 175, 215, 255];

pub(super) fn parse(text: &str) -> Result<Color, String> {
    let name = text.to_ascii_lowercase();
    let digits = name.strip_prefix('#').filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
    match digits.map(|digits| (digits.len(), u32::from_str_radix(digits, 16))) {
        Some((6, Ok(value))) => return Ok(Color::from_u32(value)),
        Some((3, Ok(value))) => {
            let [red, green, blue] = [8, 4, 0].map(|shift| (value >> shift & 15) as u8 * 17);
            return Ok(Color::Rgb(red, green, blue));
        }
        _ => {}
    }
    let named = PALETTE.iter().chain(&[("default", Color::Reset)]).find(|(known, _)| *known == name);
    named.map(|&(_, color)| color).ok_or_else(|| {
        format!("{text:?} is not a colour; write \"#rrggbb\", \"default\", or a name such as \"bright-blue\"")
    })
}

/// `None` for the colours that are the terminal's to define.
pub fn channels(color: Color) -> Option<[u8; 3]> {
    match color {
        Color::Rgb(red, green, blue) => Some([red, green, blue]),
        Color::Indexed(index @ 16..=231) => {
            Some([36, 6, 1].map(|step| CUBE[usize::from((index - 16) / step % 6)]))
        }
        Color::Indexed(index @ 232..) => Some([8 + (index - 232) * 10; 3]),
        _ => None,
    }
}

/// Relative luminance, as WCAG 2 defines it.
pub(super) fn luminance(channels: [u8; 3]) -> f32 {
    let [red, green, blue] = channels.map(|channel| match f32::from(channel) / 255.0 {
        low @ ..=0.04045 => low / 12.92,
        high => ((high + 0.055) / 1.055).powf(2.4),
    });
    0.2126 * red + 0.7152 * green + 0.0722 * blue
}

impl ColorDepth {
    /// The nearest colour at this depth. Sixteen colours have no grey that is readable everywhere.
    pub fn reduce(self, color: Color) -> Option<Color> {
        match (self, color, channels(color)) {
            (Self::None, ..) => None,
            (_, Color::Indexed(index @ ..16), _) => Some(PALETTE[usize::from(index)].1),
            (Self::Ansi16, _, Some(channels)) => hue(channels),
            (Self::Ansi256, Color::Rgb(..), Some(channels)) => Some(indexed(channels)),
            _ => Some(color),
        }
    }
}

fn indexed(wanted: [u8; 3]) -> Color {
    let step = |channel: u8| (0..6).min_by_key(|&at| CUBE[usize::from(at)].abs_diff(channel)).unwrap_or(0u8);
    let cube = 16 + 36 * step(wanted[0]) + 6 * step(wanted[1]) + step(wanted[2]);
    let mean = wanted.iter().map(|&channel| u16::from(channel)).sum::<u16>() / 3;
    let grey = 232 + (mean.saturating_sub(3) / 10).min(23) as u8;
    let (grey, cube) = (Color::Indexed(grey), Color::Indexed(cube));
    if distance(grey, wanted) < distance(cube, wanted) { grey } else { cube }
}

/// The nearest colour of the cube that keeps a tint's hue, where the nearest of all may be a grey. It is `None` if that
/// is so much lighter or darker that text on it would be hard to read.
pub(super) fn indexed_tint(tint: Color) -> Option<Color> {
    let wanted = channels(tint)?;
    let strongest = |channels: [u8; 3]| {
        (0..3).find(|&at| (0..3).all(|other| other == at || channels[at] > channels[other]))
    };
    let hue = strongest(wanted)?;
    let is_alike = |found: [u8; 3]| {
        let ratio = (luminance(found) + 0.05) / (luminance(wanted) + 0.05);
        let is_pure = found[(hue + 1) % 3] == found[(hue + 2) % 3];
        strongest(found) == Some(hue) && is_pure && (0.7..1.4).contains(&ratio)
    };
    let cube = (16..=231).map(Color::Indexed).filter(|&color| channels(color).is_some_and(is_alike));
    cube.min_by_key(|&color| distance(color, wanted))
}

fn distance(color: Color, wanted: [u8; 3]) -> u32 {
    let found = channels(color).unwrap_or_default();
    found.iter().zip(wanted).map(|(one, other)| u32::from(one.abs_diff(other)).pow(2)).sum()
}

fn hue(channels: [u8; 3]) -> Option<Color> {
    let [red, green, blue] = channels.map(i32::from);
    let most = red.max(green).max(blue);
    let chroma = most - red.min(green).min(blue);
    if chroma < 48 {
        return None;
    }
    let degrees = match most {
        _ if most == red => 60 * (green - blue) / chroma,
        _ if most == green => 120 + 60 * (blue - red) / chroma,
        _ => 240 + 60 * (red - green) / chroma,
    };
    Some(match degrees.rem_euclid(360) {
        20..65 => Color::Yellow,
        65..165 => Color::Green,
        165..200 => Color::Cyan,
        // The plain blue of xterm and the Linux console cannot be read on black.
        200..250 => Color::LightBlue,
        250..335 => Color::Magenta,
        _ => Color::Red,
    })
}
