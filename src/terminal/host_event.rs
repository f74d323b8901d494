//! What ends the UI thread's sleep, in the same terms on every system.

use crate::base::system::Stop;

#[cfg_attr(windows, allow(dead_code, reason = "Windows has no job control"))]
pub enum HostEvent {
    Stop(Stop),
    Resized,
    Suspend,
    /// The terminal can be acquired again.
    Resume,
    /// The external command has ended.
    Returned(Result<(), String>),
    JobKilled,
}

/// What ended a sleep.
#[derive(Default)]
pub struct Ready {
    pub input: bool,
    pub woken: bool,
    pub events: Vec<HostEvent>,
}
