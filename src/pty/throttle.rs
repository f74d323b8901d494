//! Keeps a flood of output from costing frames or slowing the keyboard.
//!
//! All panes count frames on one clock, so twelve busy ones ask for the same frame rather than for twelve.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

const FRAME_MILLISECONDS: u64 = 16;
/// For how many frames after a key the user counts as typing.
const TYPING_FRAMES: u64 = 40;
/// What a pane may take in one frame while the user types elsewhere. Its program waits with the rest.
const YIELDING_BYTES: usize = 8192;
/// How many separate writes may each be shown at once after a key: an echo often comes in parts.
const ECHOES: u8 = 4;
/// A read this large is part of a flood, and no echo.
const FLOOD_BYTES: usize = 1024;

/// Floods take turns on all cores but one, which leaves that one free for the first key.
static PARSE_SLOTS: LazyLock<Vec<Mutex<()>>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    (0..(cores - 1).max(1)).map(|_| Mutex::new(())).collect()
});
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
static TYPING_UNTIL: AtomicU64 = AtomicU64::new(0);

fn current_frame() -> u64 {
    EPOCH.elapsed().as_millis() as u64 / FRAME_MILLISECONDS + 1
}

/// Says that the user pressed a key, wherever it went.
pub fn note_typing() {
    TYPING_UNTIL.store(current_frame() + TYPING_FRAMES, Relaxed);
}

/// Waits for the turn to parse `bytes` of output, if that is a flood's worth.
pub fn parse_slot(bytes: usize) -> Option<MutexGuard<'static, ()>> {
    static WAITS: AtomicU64 = AtomicU64::new(0);
    let wait = || PARSE_SLOTS[WAITS.fetch_add(1, Relaxed) as usize % PARSE_SLOTS.len()].lock();
    (bytes >= FLOOD_BYTES).then(|| PARSE_SLOTS.iter().find_map(Mutex::try_lock).unwrap_or_else(wait))
}

#[derive(Default)]
pub struct Throttle {
    frame: u64,
    bytes_in_frame: usize,
    shown_in: u64,
    unshown: bool,
    echoes: u8,
    typed_into_until: u64,
}

impl Throttle {
    pub fn typed_into(&mut self) {
        (self.echoes, self.typed_into_until) = (ECHOES, current_frame() + TYPING_FRAMES);
    }

    pub fn took(&mut self, bytes: usize) {
        self.tick();
        self.bytes_in_frame += bytes;
        self.unshown = true;
    }

    /// Whether to ask for a frame now.
    pub fn shows(&mut self) -> bool {
        self.tick();
        let shows = self.unshown && (self.frame > self.shown_in || self.echoes > 0);
        if shows {
            (self.shown_in, self.unshown, self.echoes) = (self.frame, false, self.echoes.saturating_sub(1));
        }
        shows
    }

    /// Whether to leave further output unread until the next frame.
    pub fn yields(&self) -> bool {
        let typing_elsewhere = self.frame < TYPING_UNTIL.load(Relaxed) && self.frame >= self.typed_into_until;
        typing_elsewhere && self.bytes_in_frame >= YIELDING_BYTES
    }

    /// The next frame, if anything waits for it.
    pub fn deadline(&self) -> Option<Instant> {
        (self.unshown || self.yields())
            .then(|| *EPOCH + Duration::from_millis(self.frame * FRAME_MILLISECONDS))
    }

    fn tick(&mut self) {
        let frame = current_frame();
        if frame != self.frame {
            (self.frame, self.bytes_in_frame) = (frame, 0);
        }
    }
}
