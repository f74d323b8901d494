//! A file of concatenated zstd frames, read from its end, so that its size does not delay its newest lines.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use zstd::zstd_safe::{DCtx, ResetDirective, find_frame_compressed_size, get_error_name};

use crate::base::files;
use crate::harness::child::{LINE_LIMIT, json};
use crate::tr;

const MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
const FIRST_READ: u64 = 128 << 10;
/// dsh writes all that a fork starts with as one frame. Of such a frame, at least this much of the end comes first.
const TAIL: usize = 1 << 20;

pub struct Frames {
    file: File,
    /// The bytes from `start` up to the frame that was read last.
    window: Vec<u8>,
    start: u64,
    /// Until a frame is found, the window may end in a torn one.
    aligned: bool,
    /// The frame of which only the end has been given, and how many bytes come before that.
    begun: Option<(Range<usize>, u64)>,
    context: DCtx<'static>,
}

impl Frames {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = files::open_regular(path)?;
        let start = file.metadata()?.len();
        Ok(Self { file, window: Vec::new(), start, aligned: false, begun: None, context: DCtx::create() })
    }

    /// Gives `visit` some of the lines before the last ones given, in order. False when there are none.
    pub fn previous(&mut self, visit: impl FnMut(&str)) -> io::Result<bool> {
        let (frame, unread) = match self.begun.take() {
            Some((frame, unread)) => (frame, Some(unread)),
            None => match self.last_frame()? {
                Some(frame) => (frame, None),
                None => return Ok(false),
            },
        };
        // The last read may have stopped inside its frame.
        self.context
            .reset(ResetDirective::SessionOnly)
            .map_err(|code| io::Error::other(get_error_name(code)))?;
        let decoder = zstd::Decoder::with_context(&self.window[frame.clone()], &mut self.context);
        match unread {
            Some(unread) => lines(BufReader::new(decoder.take(unread)), visit)?,
            None => {
                let (skipped, tail) = tail(decoder)?;
                lines(&tail[..], visit)?;
                self.begun = (skipped > 0).then_some((frame.clone(), skipped));
            }
        }
        if self.begun.is_none() {
            self.window.truncate(frame.start);
        }
        self.aligned = true;
        Ok(true)
    }

    /// Where in the window the last frame is that has not been read.
    fn last_frame(&mut self) -> io::Result<Option<Range<usize>>> {
        loop {
            // The magic number can occur inside a frame, but then no frame ends where the next one starts.
            let frame = memchr::memmem::rfind_iter(&self.window, &MAGIC).find_map(|at| {
                let end = at + find_frame_compressed_size(&self.window[at..]).ok()?;
                (!self.aligned || end == self.window.len()).then_some(at..end)
            });
            match frame {
                Some(_) => return Ok(frame),
                None if self.start > 0 => self.widen()?,
                None if self.window.is_empty() => return Ok(None),
                None => return Err(io::Error::new(io::ErrorKind::InvalidData, tr!("it is damaged"))),
            }
        }
    }

    fn widen(&mut self) -> io::Result<()> {
        let more = FIRST_READ.max(self.window.len() as u64).min(self.start);
        self.start -= more;
        let mut wider = vec![0; more as usize];
        self.file.seek(SeekFrom::Start(self.start))?;
        self.file.read_exact(&mut wider)?;
        wider.append(&mut self.window);
        self.window = wider;
        Ok(())
    }
}

/// The whole file, decompressed.
pub fn contents(path: &Path) -> io::Result<impl Read + use<>> {
    zstd::Decoder::new(files::open_regular(path)?)
}

/// The lines of the whole file, from its start, up to anything that cannot be read.
pub fn forwards(path: &Path) -> io::Result<impl Iterator<Item = String> + use<>> {
    let mut reader = BufReader::new(contents(path)?);
    Ok(std::iter::from_fn(move || {
        let mut line = String::new();
        read_line(&mut reader, &mut line).ok()?.then_some(line)
    }))
}

/// The last lines of a frame, and the length of those before them, which are decompressed and not kept.
fn tail(mut decoder: impl Read) -> io::Result<(u64, Vec<u8>)> {
    let (mut skipped, mut kept) = (0, Vec::new());
    while decoder.by_ref().take(TAIL as u64).read_to_end(&mut kept)? == TAIL {
        skipped += kept.drain(..kept.len() - TAIL).len() as u64;
    }
    if skipped > 0 {
        let cut_line = memchr::memchr(b'\n', &kept).map_or(kept.len(), |at| at + 1);
        skipped += kept.drain(..cut_line).len() as u64;
    }
    Ok((skipped, kept))
}

fn lines(mut reader: impl BufRead, mut visit: impl FnMut(&str)) -> io::Result<()> {
    let mut line = String::new();
    while read_line(&mut reader, &mut line)? {
        visit(&line);
    }
    Ok(())
}

fn read_line(reader: &mut impl BufRead, line: &mut String) -> io::Result<bool> {
    line.clear();
    match reader.take(LINE_LIMIT as u64).read_line(line)? {
        LINE_LIMIT => Err(io::Error::other(tr!("an event is larger than %s MiB", LINE_LIMIT >> 20))),
        length => {
            json::replace_lone_surrogates(line);
            Ok(length > 0)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_of_any_size_come_back_in_reverse_wherever_the_last_is_torn() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..20 {
            let line = |random: &mut fastrand::Rng| {
                let length = if random.u8(..10) == 0 { 300_000 } else { random.usize(1..200) };
                std::iter::repeat_with(|| random.alphanumeric()).take(length).collect::<String>() + "\n"
            };
            let written: Vec<_> = (0..random.usize(1..12)).map(|_| line(&mut random)).collect();
            let frame = |line: &String| zstd::encode_all(line.as_bytes(), 1).unwrap();
            let mut bytes: Vec<u8> = written.iter().flat_map(frame).collect();
            let torn = frame(&line(&mut random));
            bytes.extend(&torn[..random.usize(..torn.len())]);
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(file.path(), bytes).unwrap();

            let (mut frames, mut read) = (Frames::open(file.path()).unwrap(), Vec::new());
            while frames.previous(|line| read.insert(0, line.to_owned())).unwrap() {}
            assert!(read == written);
        }
    }

    #[test]
    fn the_end_of_a_huge_frame_comes_first_and_nothing_is_lost() {
        for length in [1000, 1024, 3 * TAIL] {
            let line = |number: usize| format!("{number:09}{}\n", " ".repeat(length - 10));
            let written: Vec<_> = (0..7 * TAIL / length).map(line).collect();
            let frames = [&written[..1], &written[1..]]
                .map(|lines| zstd::encode_all(lines.concat().as_bytes(), 1).unwrap());
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(file.path(), frames.concat()).unwrap();

            let (mut frames, mut parts, mut part) =
                (Frames::open(file.path()).unwrap(), Vec::new(), String::new());
            while frames.previous(|line| part.push_str(line)).unwrap() {
                parts.insert(0, std::mem::take(&mut part));
            }
            let lengths: Vec<_> = parts.iter().map(String::len).collect();
            assert!(matches!(lengths[..], [.., newest] if newest < 2 * TAIL), "{lengths:?}");
            assert!(parts.concat() == written.concat(), "{lengths:?}");
        }
    }
}
