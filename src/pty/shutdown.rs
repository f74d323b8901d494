//! Ends all that a pane started: first as closing a terminal window does, then by force.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::pump::Shared;

/// Time for an editor to save its recovery file, and a shell its history.
const GRACE_PERIOD: Duration = Duration::from_secs(1);

static THREADS: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

pub fn end(shared: Arc<Shared>) {
    let thread = thread::Builder::new().name("pane shutdown".into()).spawn(move || {
        let processes = shared.processes.lock().take().unwrap_or_default();
        processes.end(&shared, shared.confined.load(Acquire), Instant::now() + GRACE_PERIOD);
        shared.close();
    });
    let mut threads = THREADS.lock();
    threads.retain(|thread| !thread.is_finished());
    threads.extend(thread);
}

/// Waits for the processes of every pane that has been dropped. Call it before exiting.
pub fn wait_for_shutdown() {
    for thread in std::mem::take(&mut *THREADS.lock()) {
        thread.join().ok();
    }
}
