//! An image as rows: in the terminal's own graphics, or in half blocks, and always with a chip that names it.
//!
//! Each row is a picture of its own, so an image scrolls and is cut off like text. Decoding and encoding
//! happen in the background.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Cursor;
use std::sync::{Arc, OnceLock};

use base64::Engine;
use image::{DynamicImage, GenericImageView, ImageReader, Limits, RgbaImage, imageops};
use parking_lot::Mutex;
use ratatui::buffer::Buffer;
use ratatui::layout::{Rect, Size};
use ratatui::style::{Color, Style};
use ratatui::widgets::Widget;
use ratatui_image::protocol::{Protocol, iterm2::Iterm2, kitty::Kitty, sixel::Sixel};

use super::graphics::{Graphics, ImageProtocol};
use super::{ColorDepth, Piece, Row, Theme, highlight, truncate};
use crate::log::{Image, Text};

/// In cells.
const LARGEST: (u32, u32) = (64, 12);
/// Widths are rounded down to this, so that resizing seldom decodes again.
const WIDTH_STEP: u32 = 8;
const MOST_DECODED_BYTES: u64 = 256 << 20;
/// More than can be on a screen at once.
const REMEMBERED: usize = 64;

enum Picture {
    /// One pixel across a cell, and two down.
    HalfBlocks(RgbaImage),
    Strips {
        columns: usize,
        sequences: Vec<Arc<str>>,
    },
}

struct Request {
    data: Text,
    columns: u32,
    graphics: Option<Graphics>,
    picture: OnceLock<Option<Picture>>,
}

static RECENT: Mutex<VecDeque<Arc<Request>>> = Mutex::new(VecDeque::new());

/// Whether there is any use in having an image's data.
pub fn can_show(theme: &Theme) -> bool {
    !theme.screen_reader && (theme.graphics.is_some() || theme.depth >= ColorDepth::Ansi256)
}

pub fn rows(image: &Image, width: usize, theme: &Theme) -> Vec<Row> {
    let chip =
        truncate(&[Piece::new(theme.format("[image: %s]", &[&image.name]), theme.tone("chip"))], width);
    let columns = width.min(LARGEST.0 as usize) as u32 / WIDTH_STEP * WIDTH_STEP;
    if !can_show(theme) || image.data.is_empty() || columns == 0 {
        return vec![chip];
    }
    let mut rows = match request(&image.data, columns, theme.graphics).picture.get() {
        Some(Some(Picture::HalfBlocks(pixels))) => half_blocks(pixels, theme),
        Some(Some(Picture::Strips { columns, sequences })) => {
            let strip =
                |sequence: &Arc<str>| Piece { picture: Some(sequence.clone()), ..Piece::gap(*columns) };
            sequences.iter().map(|sequence| Row::new(vec![strip(sequence)])).collect()
        }
        Some(None) => Vec::new(),
        None => {
            highlight::note_missing();
            Vec::new()
        }
    };
    rows.push(chip);
    rows
}

fn half_blocks(pixels: &RgbaImage, theme: &Theme) -> Vec<Row> {
    let color = |x, y| match pixels.get_pixel_checked(x, y)?.0 {
        [red, green, blue, 128..=255] => theme.color(Color::Rgb(red, green, blue)),
        _ => None,
    };
    let cell = |x, y| match (color(x, y), color(x, y + 1)) {
        (None, None) => Piece::gap(1),
        (None, fg) => Piece::decoration("▄", Style { fg, ..Style::new() }),
        (fg, bg) => Piece::decoration("▀", Style { fg, bg, ..Style::new() }),
    };
    (0..pixels.height())
        .step_by(2)
        .map(|y| Row::new((0..pixels.width()).map(|x| cell(x, y)).collect()))
        .collect()
}

fn request(data: &Text, columns: u32, graphics: Option<Graphics>) -> Arc<Request> {
    let mut recent = RECENT.lock();
    // Not by content, which would read megabytes on the UI thread.
    let key = (data.identity(), columns, graphics);
    if let Some(known) =
        recent.iter().find(|known| (known.data.identity(), known.columns, known.graphics) == key)
    {
        return known.clone();
    }
    let request = Arc::new(Request { data: data.clone(), columns, graphics, picture: OnceLock::new() });
    recent.push_front(request.clone());
    recent.truncate(REMEMBERED);
    let job = request.clone();
    // Without the thread, the chip stands alone.
    drop(std::thread::Builder::new().name("image".into()).spawn(move || {
        job.picture.get_or_init(|| job.make());
        highlight::announce();
    }));
    request
}

impl Request {
    fn make(&self) -> Option<Picture> {
        let bytes = base64::engine::general_purpose::STANDARD.decode(self.data.read().as_bytes()).ok()?;
        let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format().ok()?;
        let mut limits = Limits::default();
        limits.max_alloc = Some(MOST_DECODED_BYTES);
        reader.limits(limits);
        let image = reader.decode().ok().filter(|image| image.width() > 0 && image.height() > 0)?;
        let (across, down) = self
            .graphics
            .map_or((1, 2), |Graphics { cell, .. }| (cell.0.max(1).into(), cell.1.max(1).into()));
        let (width, height) = (self.columns * across, LARGEST.1 * down);
        let image = image.thumbnail(width.min(image.width()), height.min(image.height()));
        let Some(graphics) = self.graphics else { return Some(Picture::HalfBlocks(image.into_rgba8())) };
        let (columns, rows) = (image.width().div_ceil(across), image.height().div_ceil(down));
        let mut whole_cells = RgbaImage::new(columns * across, rows * down);
        imageops::replace(&mut whole_cells, &image, 0, 0);
        let strips = (0..rows).map(|row| whole_cells.view(0, row * down, columns * across, down).to_image());
        let sequences = strips.map(|strip| encode(strip, columns as u16, graphics.protocol).map(Arc::from));
        Some(Picture::Strips { columns: columns as usize, sequences: sequences.collect::<Option<_>>()? })
    }
}

/// What draws `strip` at the cursor. It needs nothing sent before, so it can be written again at any time.
fn encode(strip: RgbaImage, columns: u16, protocol: ImageProtocol) -> Option<String> {
    let size = Size::new(columns, 1);
    match protocol {
        ImageProtocol::Iterm => Some(Iterm2::new(strip.into(), size, false).ok()?.data),
        ImageProtocol::Sixel => Some(Sixel::new(strip.into(), size, false).ok()?.data),
        ImageProtocol::Kitty => {
            // The placeholders' colour names the picture that they stand for.
            let mut hasher = DefaultHasher::new();
            strip.as_raw().hash(&mut hasher);
            let id = (hasher.finish() as u32 >> 8).max(1);
            let [_, red, green, blue] = id.to_be_bytes();
            let kitty =
                Protocol::Kitty(Kitty::new(DynamicImage::from(strip), size, id, false, true, false).ok()?);
            let mut cells = Buffer::empty(Rect::new(0, 0, columns, 1));
            ratatui_image::Image::new(&kitty).render(cells.area, &mut cells);
            let placeholders: String = cells.content.iter().map(|cell| cell.symbol()).collect();
            Some(format!("\x1b[38;2;{red};{green};{blue}m{placeholders}"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::{Appearance, Canvas, clear, paint};

    fn red_square() -> Image {
        let mut png = Cursor::new(Vec::new());
        RgbaImage::from_pixel(40, 40, [255, 0, 0, 255].into())
            .write_to(&mut png, image::ImageFormat::Png)
            .unwrap();
        let data = base64::engine::general_purpose::STANDARD.encode(png.into_inner()).into();
        Image { name: "a.png".into(), media_type: "image/png".into(), data, attachment: None }
    }

    fn drawn(image: &Image, depth: ColorDepth, protocol: Option<ImageProtocol>) -> Vec<Row> {
        let mut theme = Theme::shipped("default", Appearance { depth, ..Appearance::default() });
        theme.graphics = protocol.map(|protocol| Graphics { protocol, cell: (10, 20) });
        highlight::when_colored(|| rows(image, 30, &theme))
    }

    #[test]
    fn each_protocol_draws_a_strip_on_each_row_and_an_overlay_takes_it_away() {
        let marks = [
            (ImageProtocol::Kitty, "\x1b_G"),
            (ImageProtocol::Iterm, "\x1b]1337;"),
            (ImageProtocol::Sixel, "\x1bP"),
        ];
        for (protocol, mark) in marks {
            let rows = drawn(&red_square(), ColorDepth::TrueColor, Some(protocol));
            assert_eq!(rows.iter().map(Row::text).collect::<Vec<_>>(), ["    ", "    ", "[image: a.png]"]);
            let mut buffer = Buffer::empty(Rect::new(0, 0, 9, 1));
            paint(&rows[1], buffer.area, &mut buffer, &mut Canvas::default());
            assert!(buffer[(0, 0)].symbol().contains(mark));
            clear(Rect::new(3, 0, 2, 1), Style::new(), &mut buffer);
            assert_eq!(buffer[(0, 0)].symbol(), " ");
        }
    }

    #[test]
    fn without_graphics_it_is_half_blocks_and_without_colours_or_sound_data_a_chip() {
        assert_eq!(drawn(&red_square(), ColorDepth::TrueColor, None)[0].text(), "▀".repeat(24));
        assert_eq!(drawn(&red_square(), ColorDepth::Ansi16, None).len(), 1);
        assert_eq!(
            drawn(&Image { data: "AAAA".into(), ..red_square() }, ColorDepth::TrueColor, None).len(),
            1
        );
    }
}
