//! Work that is too slow for the UI thread.

use std::sync::mpsc::{self, Receiver};

use crate::base::Sink;

pub struct Job<T>(Receiver<T>);

impl<T: Send + 'static> Job<T> {
    /// Runs `work` on a thread of its own, and uses `wake` when the result can be taken.
    pub fn start(wake: Sink<()>, work: impl FnOnce() -> T + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            // Whoever started it may have gone.
            drop(sender.send(work()));
            wake.send(());
        });
        Self(receiver)
    }

    pub fn take(&self) -> Option<T> {
        self.0.try_recv().ok()
    }
}
