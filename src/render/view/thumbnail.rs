//! An image as half blocks, which any terminal with enough colours can show. It is decoded in the background.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use base64::Engine;
use image::RgbaImage;
use parking_lot::Mutex;
use ratatui::style::{Color, Style};

use super::window::Room;
use crate::log::{Image, Text};
use crate::render::{ColorDepth, Piece, Row, highlight, wrap};

/// In pixels; a cell holds one across and two down.
const LARGEST: (u32, u32) = (64, 24);
/// More than can be on a screen at once.
const REMEMBERED: usize = 32;

type Decoded = Arc<OnceLock<Option<RgbaImage>>>;

static RECENT: Mutex<VecDeque<(Text, Decoded)>> = Mutex::new(VecDeque::new());

pub fn rows(image: &Image, Room { width, theme, .. }: Room) -> Vec<Row> {
    let caption = wrap(&[Piece::new(&image.name, theme.tone("muted"))], width);
    if theme.screen_reader || theme.depth < ColorDepth::Ansi256 || image.data.is_empty() || width == 0 {
        return caption;
    }
    let decoded = decoded(&image.data);
    let Some(ready) = decoded.get() else {
        highlight::note_missing();
        return caption;
    };
    let Some(pixels) = ready else { return caption };
    let columns = pixels.width().min(width as u32);
    let pixels =
        image::imageops::thumbnail(pixels, columns, (pixels.height() * columns).div_ceil(pixels.width()));
    let color = |x, y| match pixels.get_pixel_checked(x, y)?.0 {
        [red, green, blue, 128..=255] => theme.color(Color::Rgb(red, green, blue)),
        _ => None,
    };
    let cell = |x, y| match (color(x, y), color(x, y + 1)) {
        (None, None) => Piece::gap(1),
        (None, fg) => Piece::decoration("▄", Style { fg, ..Style::new() }),
        (fg, bg) => Piece::decoration("▀", Style { fg, bg, ..Style::new() }),
    };
    let rows = (0..pixels.height()).step_by(2).map(|y| Row::new((0..columns).map(|x| cell(x, y)).collect()));
    rows.chain(caption).collect()
}

fn decoded(data: &Text) -> Decoded {
    let mut recent = RECENT.lock();
    // Not by content, which would read megabytes on the UI thread.
    if let Some((_, known)) = recent.iter().find(|(known, _)| known.identity() == data.identity()) {
        return known.clone();
    }
    let (data, slot) = (data.clone(), Decoded::default());
    recent.push_front((data.clone(), slot.clone()));
    recent.truncate(REMEMBERED);
    let result = slot.clone();
    // Without the thread, the caption stands alone.
    drop(std::thread::Builder::new().name("thumbnail".into()).spawn(move || {
        result.get_or_init(|| {
            let bytes = base64::engine::general_purpose::STANDARD.decode(data.read().as_bytes()).ok()?;
            let image =
                image::load_from_memory(&bytes).ok().filter(|image| image.width() * image.height() > 0)?;
            Some(image.thumbnail(LARGEST.0, LARGEST.1).into_rgba8())
        });
        highlight::announce();
    }));
    slot
}
