//! Text of any size that is cheap to clone and to keep.
//!
//! History is never capped, so it cannot all live in memory. Once the process holds its share,
//! further text goes to an unlinked file and is read back when it is drawn or searched.

use std::borrow::Cow;
use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// Bytes that may be held in memory before text starts going to the file.
const MEMORY_SHARE: usize = 4 << 20;
/// Text this short costs less in memory than the read that would fetch it.
const ALWAYS_HELD: usize = 160;
/// Short texts are read a page at a time, since a search reads their neighbours next.
const PAGE: u64 = 32 << 10;

static HELD: AtomicUsize = AtomicUsize::new(0);
static SPOOL: LazyLock<io::Result<Mutex<Spool>>> = LazyLock::new(|| {
    tempfile::tempfile().map(|file| Mutex::new(Spool { file, page: Vec::new(), page_start: 0 }))
});

thread_local! {
    /// See [`Text::unspooled`].
    static IS_SHORT_LIVED: Cell<bool> = const { Cell::new(false) };
}

struct Spool {
    file: File,
    page: Vec<u8>,
    page_start: u64,
}

#[derive(Clone, Default)]
pub struct Text(Option<Arc<Storage>>);

enum Storage {
    Held(Box<str>),
    Spooled { offset: u64, length: usize },
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Self::Held(text) = self {
            HELD.fetch_sub(text.len(), Ordering::Relaxed);
        }
    }
}

impl Text {
    /// Text that stays in memory, for what is short-lived: the spool never gives space back.
    pub fn transient(text: impl Into<String>) -> Self {
        let text = text.into();
        HELD.fetch_add(text.len(), Ordering::Relaxed);
        Self(Some(Arc::new(Storage::Held(text.into()))))
    }

    /// Runs `work`, and makes all the text that it creates [`Self::transient`].
    pub fn unspooled<T>(work: impl FnOnce() -> T) -> T {
        let before = IS_SHORT_LIVED.replace(true);
        let result = work();
        IS_SHORT_LIVED.set(before);
        result
    }

    /// The length in bytes.
    pub fn len(&self) -> usize {
        match self.0.as_deref() {
            None => 0,
            Some(Storage::Held(text)) => text.len(),
            Some(Storage::Spooled { length, .. }) => *length,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn read(&self) -> Cow<'_, str> {
        self.slice(0..self.len())
    }

    /// The bytes in `range`, clamped to the text. A character that is cut reads as U+FFFD.
    pub fn slice(&self, range: Range<usize>) -> Cow<'_, str> {
        if let Some(Storage::Held(text)) = self.0.as_deref()
            && let Some(whole) = text.get(range.clone())
        {
            return Cow::Borrowed(whole);
        }
        match self.bytes(range) {
            Ok(Cow::Borrowed(bytes)) => String::from_utf8_lossy(bytes),
            Ok(Cow::Owned(bytes)) => String::from_utf8(bytes)
                .unwrap_or_else(|cut| String::from_utf8_lossy(cut.as_bytes()).into_owned())
                .into(),
            Err(error) => format!("[cannot read this text back: {error}]").into(),
        }
    }

    /// The bytes in `range`, clamped to the text.
    pub fn bytes(&self, range: Range<usize>) -> io::Result<Cow<'_, [u8]>> {
        let end = range.end.min(self.len());
        let start = range.start.min(end);
        Ok(match self.0.as_deref() {
            None => Cow::Borrowed(&[]),
            Some(Storage::Held(text)) => Cow::Borrowed(&text.as_bytes()[start..end]),
            Some(Storage::Spooled { offset, .. }) => Cow::Owned(unspool(offset + start as u64, end - start)?),
        })
    }

    /// Equal for clones, and unique while one of them lives: a key for caches.
    pub fn identity(&self) -> usize {
        self.0.as_ref().map_or(0, |storage| Arc::as_ptr(storage) as usize)
    }
}

fn spool_file() -> io::Result<parking_lot::MutexGuard<'static, Spool>> {
    SPOOL.as_ref().map(Mutex::lock).map_err(|error| error.kind().into())
}

fn spool(text: &str) -> io::Result<Storage> {
    let file = &mut spool_file()?.file;
    let offset = file.seek(SeekFrom::End(0))?;
    file.write_all(text.as_bytes())?;
    Ok(Storage::Spooled { offset, length: text.len() })
}

fn unspool(offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let Spool { file, page, page_start } = &mut *spool_file()?;
    let end = offset + length as u64;
    if length as u64 > PAGE / 4 {
        let mut bytes = vec![0; length];
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut bytes)?;
        return Ok(bytes);
    }
    if offset < *page_start || end > *page_start + page.len() as u64 {
        page.clear();
        *page_start = file.seek(SeekFrom::Start(offset - offset % PAGE))?;
        file.take(PAGE + PAGE / 4).read_to_end(page)?;
    }
    let start = (offset - *page_start) as usize;
    page.get(start..start + length).map(<[u8]>::to_vec).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        if text.is_empty() {
            return Self(None);
        }
        let fits = text.len() <= ALWAYS_HELD || HELD.load(Ordering::Relaxed) + text.len() <= MEMORY_SHARE;
        // With a full disk, memory is the only place left.
        match (!fits && !IS_SHORT_LIVED.get()).then(|| spool(&text)) {
            Some(Ok(storage)) => Self(Some(Arc::new(storage))),
            _ => Self::transient(text),
        }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity() || (self.len() == other.len() && self.read() == other.read())
    }
}

impl std::fmt::Debug for Text {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.read().fmt(formatter)
    }
}

impl Serialize for Text {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.read())
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_past_the_memory_share_reads_back_whole_and_in_slices() {
        let source = "héllo ".repeat(MEMORY_SHARE / 4);
        let text = Text::from(source.as_str());
        assert!(matches!(text.0.as_deref(), Some(Storage::Spooled { .. })));
        assert_eq!(text.read(), source);
        assert_eq!(text.slice(7..13), "héllo");
        assert_eq!(text.slice(0..2), "h\u{fffd}");
        assert_eq!(text.slice(source.len() - 2..usize::MAX), "o ");
    }
}
