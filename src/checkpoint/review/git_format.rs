//! Changes as a patch in Git's format. See `git-diff(1)`, "Generating patch text".

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;

use flate2::write::ZlibEncoder;
use sha1::{Digest, Sha1};
use similar::DiffTag;
use similar::udiff::UnifiedHunkHeader;

use crate::checkpoint::lines;

const CONTEXT: usize = 3;
const BASE85: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// The most bytes in a line of a binary patch.
const BINARY_LINE: usize = 52;
const LINK: u32 = 0o120000;

/// One side of a file's change.
pub struct Side<'a> {
    pub path: &'a Path,
    /// `None` for a link.
    pub mode: Option<u32>,
    pub bytes: Vec<u8>,
}

impl Side<'_> {
    /// Git knows only whether a file is executable.
    fn git_mode(&self) -> u32 {
        self.mode.map_or(LINK, |mode| if mode & 0o100 == 0 { 0o100644 } else { 0o100755 })
    }
}

/// Adds one file's change to `patch`. It adds nothing if Git cannot say what differs.
pub fn write(patch: &mut String, old: Option<&Side>, new: Option<&Side>) -> anyhow::Result<()> {
    let (Some(first), Some(last)) = (old.or(new), new.or(old)) else { return Ok(()) };
    if first.mode.is_some() != last.mode.is_some() {
        write(patch, old, None)?;
        return write(patch, None, new);
    }
    let mut header = String::new();
    match (old, new) {
        (None, _) => writeln!(header, "new file mode {:o}", last.git_mode())?,
        (_, None) => writeln!(header, "deleted file mode {:o}", first.git_mode())?,
        _ if first.git_mode() != last.git_mode() => {
            writeln!(header, "old mode {:o}\nnew mode {:o}", first.git_mode(), last.git_mode())?
        }
        _ => {}
    }
    if first.path != last.path {
        writeln!(header, "rename from {}\nrename to {}", quoted("", first.path), quoted("", last.path))?;
    }
    let [before, after] = [old, new].map(|side| side.map_or(&[][..], |side| &side.bytes));
    if header.is_empty() && before == after {
        return Ok(());
    }
    let [a, b] = [quoted("a/", first.path), quoted("b/", last.path)];
    write!(patch, "diff --git {a} {b}\n{header}")?;
    if before == after {
        Ok(())
    } else if is_plain(before) && is_plain(after) {
        let absent = "/dev/null";
        writeln!(
            patch,
            "--- {}\n+++ {}",
            if old.is_some() { &a } else { absent },
            if new.is_some() { &b } else { absent }
        )?;
        write_hunks(patch, before, after)
    } else {
        writeln!(patch, "index {}..{}\nGIT binary patch", object_name(old), object_name(new))?;
        // The second is for applying it in reverse.
        write_literal(patch, after)?;
        write_literal(patch, before)
    }
}

/// Any other file is encoded, so that a patch is always text that cannot drive a terminal.
fn is_plain(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok_and(|text| {
        !text.contains(|letter: char| letter.is_control() && !"\t\r\n\x0c".contains(letter))
    })
}

fn write_hunks(patch: &mut String, old: &[u8], new: &[u8]) -> anyhow::Result<()> {
    let (old, new) = (lines::split(old), lines::split(new));
    for hunk in similar::group_diff_ops(lines::compare(&old, &new), CONTEXT) {
        writeln!(patch, "{}", UnifiedHunkHeader::new(&hunk))?;
        for (tag, removed, added) in hunk.iter().map(|step| step.as_tag_tuple()) {
            let parts = match tag {
                DiffTag::Equal => [(' ', &old[removed]), (' ', &[])],
                _ => [('-', &old[removed]), ('+', &new[added])],
            };
            for (sign, line) in
                parts.into_iter().flat_map(|(sign, lines)| lines.iter().map(move |line| (sign, line)))
            {
                let ending = if line.ends_with(b"\n") { "" } else { "\n\\ No newline at end of file\n" };
                write!(patch, "{sign}{}{ending}", str::from_utf8(line)?)?;
            }
        }
    }
    Ok(())
}

fn object_name(side: Option<&Side>) -> String {
    let Some(Side { bytes, .. }) = side else { return "0".repeat(40) };
    format!(
        "{:x}",
        Sha1::new().chain_update(format!("blob {}\0", bytes.len())).chain_update(bytes).finalize()
    )
}

fn write_literal(patch: &mut String, bytes: &[u8]) -> anyhow::Result<()> {
    let mut encoder = ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes)?;
    writeln!(patch, "literal {}", bytes.len())?;
    for line in encoder.finish()?.chunks(BINARY_LINE) {
        let length = line.len() as u8;
        patch.push(char::from(if length <= 26 { b'A' + length - 1 } else { b'a' + length - 27 }));
        for group in line.chunks(4) {
            let number = (0..4).fold(0, |number, at| number << 8 | u32::from(*group.get(at).unwrap_or(&0)));
            patch.extend(
                (0..5).rev().map(|place| char::from(BASE85[(number / 85u32.pow(place) % 85) as usize])),
            );
        }
        patch.push('\n');
    }
    patch.push('\n');
    Ok(())
}

fn quoted(prefix: &str, path: &Path) -> String {
    let steps: Vec<_> = path.iter().map(|step| step.as_encoded_bytes()).collect();
    let bytes = steps.join(&b'/');
    let is_ordinary = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    let escape = |&byte: &u8| match is_ordinary(byte) || byte == b' ' {
        true => char::from(byte).to_string(),
        false => format!("\\{byte:03o}"),
    };
    let text: String = bytes.iter().map(escape).collect();
    if bytes.iter().copied().all(is_ordinary) {
        format!("{prefix}{text}")
    } else {
        format!("\"{prefix}{text}\"")
    }
}
