//! How other threads end the UI thread's sleep.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;

use super::system::WakeEvent;
use crate::base::Sink;

pub struct Waker {
    /// The flag mirrors the event, so that a flood of wake-ups costs one system call.
    event: Arc<(WakeEvent, AtomicBool)>,
    sink: Sink<()>,
}

impl Waker {
    pub fn new() -> io::Result<Self> {
        let event = Arc::new((WakeEvent::new()?, AtomicBool::new(false)));
        let shared = event.clone();
        let sink = Sink::new(move |()| {
            let (event, is_set) = &*shared;
            if !is_set.swap(true, Ordering::AcqRel) {
                event.set();
            }
        });
        Ok(Self { event, sink })
    }

    pub fn event(&self) -> &WakeEvent {
        &self.event.0
    }

    pub fn sink(&self) -> Sink<()> {
        self.sink.clone()
    }

    /// A channel to the UI thread that also wakes it.
    pub fn channel<T: Send + 'static>(&self) -> (Sink<T>, Receiver<T>) {
        let ((values, receiver), waker) = (Sink::channel(), self.sink());
        let sink = Sink::new(move |value| {
            values.send(value);
            waker.send(());
        });
        (sink, receiver)
    }

    pub(super) fn reset(&self) {
        let (event, is_set) = &*self.event;
        event.clear();
        is_set.swap(false, Ordering::AcqRel);
    }
}
