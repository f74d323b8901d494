//! Ends all that a pane started: first as closing a terminal window does, then by force.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::pump::Shared;

/// Time for an editor to save its recovery file, and a shell its history.
const GRACE: Duration = Duration::from_secs(1);

static ENDINGS: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

pub fn end(shared: Arc<Shared>) {
    let ending = thread::Builder::new().name("pane ending".into()).spawn(move || {
        let processes = shared.processes.lock().take().unwrap_or_default();
        processes.end(&shared, shared.confined.load(Acquire), Instant::now() + GRACE);
        shared.close();
    });
    let mut endings = ENDINGS.lock();
    endings.retain(|ending| !ending.is_finished());
    endings.extend(ending);
}

/// Waits for the processes of every pane that has been dropped. For the way out.
pub fn wait_until_ended() {
    for ending in std::mem::take(&mut *ENDINGS.lock()) {
        ending.join().ok();
    }
}
