//! The threads that end panes' processes, which dtui waits for before it exits.

use std::thread::{self, JoinHandle};

use parking_lot::Mutex;

static THREADS: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

pub fn spawn(end: impl FnOnce() + Send + 'static) {
    let thread = thread::Builder::new().name("pane shutdown".into()).spawn(end);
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
