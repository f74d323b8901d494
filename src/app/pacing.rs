//! When to draw. Frames are caused, not ticked: a key or a lone token is drawn at once, a flood is
//! merged, and with nothing happening nothing wakes up.

use std::time::{Duration, Instant};

/// The least time between two frames that output caused, on average.
const STREAM_INTERVAL: Duration = Duration::from_millis(2);
/// How much unused time may be made up, so that a token just after a spinner's frame does not wait.
const STREAM_BURST: Duration = Duration::from_millis(6);
/// The same, while more arrives between two frames than anyone can read.
const FLOOD_INTERVAL: Duration = Duration::from_millis(16);
const FLOOD_CHANGES: u32 = 12;
/// A view that is about to arrive would move what is around it, so a frame waits this long for it.
const VIEW_WAIT: Duration = Duration::from_millis(4);
const SPINNER_INTERVAL: Duration = Duration::from_millis(100);

/// What needs drawing again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Damage {
    Composer,
    Transcript,
    /// The panes whose screens have changed.
    Panes,
    All,
}

pub struct Pacing {
    damage: Option<Damage>,
    changes: u32,
    urgent: bool,
    /// A frame has been asked for since the panes were last painted.
    panes_asked: bool,
    started: Instant,
    drawn_at: Instant,
    next_output_frame: Instant,
    views_due: Option<Instant>,
    next_spin: Option<Instant>,
}

impl Default for Pacing {
    fn default() -> Self {
        let now = Instant::now();
        Self {
            damage: Some(Damage::All),
            changes: 0,
            urgent: false,
            panes_asked: false,
            started: now,
            drawn_at: now,
            next_output_frame: now,
            views_due: None,
            next_spin: None,
        }
    }
}

impl Pacing {
    pub fn damage(&mut self, damage: Damage) {
        self.damage = Some(if self.damage.is_none_or(|old| old == damage) { damage } else { Damage::All });
        self.changes += 1;
    }

    /// Asks only once for each time that they are painted, since they stay out of date while nothing can be drawn.
    pub fn damage_panes(&mut self) {
        if !std::mem::replace(&mut self.panes_asked, true) {
            self.damage(Damage::Panes);
        }
    }

    pub fn panes_painted(&mut self) {
        self.panes_asked = false;
    }

    /// The user did something, so the next frame waits for nothing.
    pub fn hurry(&mut self) {
        self.urgent = true;
    }

    /// What to draw, if a frame is due. `awaiting_views` says that Lua still owes one that is on screen.
    pub fn due(&mut self, now: Instant, awaiting_views: bool) -> Option<Damage> {
        if self.next_spin.take_if(|spin| now >= *spin).is_some() {
            self.damage(Damage::All);
        }
        let ready = match self.views_due {
            Some(due) => !awaiting_views || now >= due,
            None => now >= self.next_output_frame,
        };
        self.damage.filter(|_| self.urgent || ready)
    }

    /// Holds back the frame that was just laid out. False if it has waited already.
    pub fn wait_for_views(&mut self, now: Instant) -> bool {
        if self.views_due.is_some() {
            return false;
        }
        self.views_due = Some(now + VIEW_WAIT);
        self.urgent = false;
        self.damage = Some(Damage::All);
        true
    }

    /// `spinning` is whether what was drawn has a spinner that moves.
    pub fn drawn(&mut self, now: Instant, damage: Damage, spinning: bool) {
        if damage != Damage::Composer {
            let earliest = now.checked_sub(STREAM_BURST).unwrap_or(now);
            self.next_output_frame = match self.changes >= FLOOD_CHANGES {
                true => now + FLOOD_INTERVAL,
                false => self.next_output_frame.clamp(earliest, now) + STREAM_INTERVAL,
            };
        }
        if spinning {
            self.next_spin = Some(self.started + SPINNER_INTERVAL * (self.spins(now) + 1));
        } else if damage == Damage::All {
            self.next_spin = None;
        }
        *self = Self { damage: None, changes: 0, urgent: false, views_due: None, drawn_at: now, ..*self };
    }

    /// How many steps spinners have taken.
    pub fn spins(&self, now: Instant) -> u32 {
        ((now - self.started).as_millis() / SPINNER_INTERVAL.as_millis()) as u32
    }

    pub fn deadline(&self) -> Option<Instant> {
        let frame =
            if self.urgent { self.drawn_at } else { self.views_due.unwrap_or(self.next_output_frame) };
        self.damage.map(|_| frame).into_iter().chain(self.next_spin).min()
    }
}
