//! Images for the next message: read from files or the clipboard, and held to the agent's limits.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use base64::Engine;
use image::ImageFormat;

use crate::log::{Image, ImageLimits};
use crate::tr;

/// What holds where the agent states no limit of its own.
const BYTES_EACH: u64 = 20 << 20;
const COUNT: u32 = 20;
const FORMATS: [ImageFormat; 4] = [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP];
/// A paste longer than this is not a list of dropped files.
const LONGEST_DROP: usize = 16 << 10;

/// Reads an image, whose kind is told by its bytes and not its name.
pub fn read(path: &Path, limits: &ImageLimits) -> anyhow::Result<Image> {
    let unreadable = || tr!("cannot read %s", path.display());
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let metadata = path.metadata().with_context(unreadable)?;
    ensure!(metadata.is_file(), "{} is not a file", path.display());
    check_size(&name, metadata.len(), limits)?;
    encode(&name, &crate::base::files::read_bytes(path, metadata.len() as usize).with_context(unreadable)?)
}

pub enum Clipboard {
    Image(Image),
    Files(Vec<PathBuf>),
    Text(String),
}

/// What the system's clipboard holds. May block.
pub fn read_clipboard() -> anyhow::Result<Clipboard> {
    let mut clipboard = arboard::Clipboard::new().context(
        "there is no system clipboard here; paste with the terminal's own key, or use /attach PATH",
    )?;
    // A file manager offers a copied file's icon as an image too.
    if let Ok(files) = clipboard.get().file_list()
        && !files.is_empty()
        && files.iter().all(|path| has_image_name(path))
    {
        return Ok(Clipboard::Files(files));
    }
    let Ok(pixels) = clipboard.get_image() else {
        return clipboard.get_text().map(Clipboard::Text).context("the clipboard holds no image or text");
    };
    let image =
        image::RgbaImage::from_raw(pixels.width as u32, pixels.height as u32, pixels.bytes.into_owned());
    let mut png = Cursor::new(Vec::new());
    image.context("the clipboard's image is damaged")?.write_to(&mut png, ImageFormat::Png)?;
    encode("clipboard.png", png.get_ref()).map(Clipboard::Image)
}

/// Adds `image` to `staged`, or says which limit forbids it.
pub fn stage(staged: &mut Vec<Image>, image: Image, limits: &ImageLimits) -> anyhow::Result<()> {
    let (name, count) = (&image.name, limits.count.unwrap_or(COUNT));
    ensure!(count > 0, "this agent takes no images");
    ensure!(staged.len() < count as usize, "cannot attach {name}: a message takes at most {count} images");
    check_size(name, size(&image), limits)?;
    if !limits.media_types.is_empty() && !limits.media_types.contains(&image.media_type) {
        bail!("{name} is {}, and this agent takes {}", image.media_type, limits.media_types.join(", "));
    }
    let total: u64 = staged.iter().chain([&image]).map(size).sum();
    if let Some(limit) = limits.bytes_total.filter(|&limit| total > limit) {
        bail!("cannot attach {name}: a message's images may total {limit} bytes, and these would be {total}");
    }
    staged.push(image);
    Ok(())
}

/// The bytes of the image before it was encoded.
pub fn size(image: &Image) -> u64 {
    let length = image.data.len();
    let padding = image.data.slice(length.saturating_sub(2)..length).matches('=').count();
    (length / 4 * 3).saturating_sub(padding) as u64
}

/// The image files that a paste names, if it is nothing else: that is how a terminal delivers a drop.
pub fn dropped(paste: &str) -> Option<Vec<PathBuf>> {
    let is_image = |path: &PathBuf| path.is_absolute() && has_image_name(path) && path.is_file();
    let paths = paths(Some(paste).filter(|paste| paste.len() <= LONGEST_DROP)?, is_image);
    (!paths.is_empty() && paths.iter().all(is_image)).then_some(paths)
}

/// The paths in `text`: all of it if that `exists`, or else its words, quoted as for a shell or as file URLs.
pub fn paths(text: &str, exists: impl Fn(&PathBuf) -> bool) -> Vec<PathBuf> {
    let whole = from_url(text.trim());
    match crate::base::system::words(text) {
        Ok(words) if !exists(&whole) => words.iter().map(|word| from_url(word)).collect(),
        _ => vec![whole],
    }
}

fn from_url(word: &str) -> PathBuf {
    let Some(path) = word.strip_prefix("file://") else { return word.into() };
    let mut parts = path.trim_start_matches("localhost").split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&part.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(part.as_bytes())),
        }
    }
    let path = crate::base::files::decode(&bytes);
    // In `file:///C:/a`, the path starts at the drive.
    path.strip_prefix('/').filter(|rest| Path::new(rest).is_absolute()).unwrap_or(&path).into()
}

fn has_image_name(path: &Path) -> bool {
    ImageFormat::from_path(path).is_ok_and(|format| FORMATS.contains(&format))
}

fn check_size(name: &str, bytes: u64, limits: &ImageLimits) -> anyhow::Result<()> {
    let limit = limits.bytes_each.unwrap_or(BYTES_EACH);
    ensure!(bytes <= limit, "{name} has {bytes} bytes, and an image may have {limit}");
    Ok(())
}

fn encode(name: &str, bytes: &[u8]) -> anyhow::Result<Image> {
    let format = image::guess_format(bytes).ok().filter(|format| FORMATS.contains(format));
    let format = format.with_context(|| format!("{name} is not a PNG, JPEG, GIF or WebP image"))?;
    let header = image::ImageReader::with_format(Cursor::new(bytes), format).into_dimensions();
    header.with_context(|| tr!("%s is damaged", name))?;
    Ok(Image {
        name: name.to_owned(),
        media_type: format.to_mime_type().to_owned(),
        data: base64::engine::general_purpose::STANDARD.encode(bytes).into(),
        attachment: None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picture(folder: &Path) -> PathBuf {
        let path = folder.join("a shot.PNG");
        image::RgbaImage::new(2, 2).save(&path).unwrap();
        path
    }

    #[test]
    fn a_drop_is_known_however_the_terminal_quotes_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = picture(folder.path());
        let plain = path.to_str().unwrap();
        let url = format!("file://{}\n", plain.replace(' ', "%20"));
        for paste in [plain, &format!("'{plain}' "), &plain.replace(' ', "\\ "), &url] {
            assert_eq!(dropped(paste), Some(vec![path.clone()]), "{paste}");
        }
        for paste in ["", "/missing.png", &format!("see '{plain}'")] {
            assert_eq!(dropped(paste), None, "{paste}");
        }
    }

    #[test]
    fn each_limit_names_itself() {
        let folder = tempfile::tempdir().unwrap();
        let (path, none) = (picture(folder.path()), ImageLimits::default());
        let image = read(&path, &none).unwrap();
        assert_eq!(size(&image), path.metadata().unwrap().len());
        for (limits, reason) in [
            (ImageLimits { count: Some(1), ..none.clone() }, "at most 1"),
            (ImageLimits { bytes_each: Some(9), ..none.clone() }, "may have 9"),
            (ImageLimits { bytes_total: Some(size(&image)), ..none.clone() }, "may total"),
            (ImageLimits { media_types: vec!["image/gif".into()], ..none.clone() }, "takes image/gif"),
        ] {
            let error = stage(&mut vec![image.clone()], image.clone(), &limits).unwrap_err();
            assert!(error.to_string().contains(reason), "{error}");
        }
        std::fs::write(&path, "words").unwrap();
        assert!(read(&path, &none).unwrap_err().to_string().contains("is not a PNG"));
    }
}
