//! How a background thread reports to whoever started it, without knowing who that is.

use std::sync::Arc;

pub struct Sink<T>(Arc<dyn Fn(T) + Send + Sync>);

impl<T: 'static> Sink<T> {
    pub fn new(receive: impl Fn(T) + Send + Sync + 'static) -> Self {
        Self(Arc::new(receive))
    }

    pub fn send(&self, value: T) {
        (self.0)(value);
    }

    /// A sink for another type, which `convert`s each value and passes it on to this one.
    pub fn adapt<U: 'static>(&self, convert: impl Fn(U) -> T + Send + Sync + 'static) -> Sink<U> {
        let sink = self.clone();
        Sink::new(move |value| sink.send(convert(value)))
    }
}

impl<T: Send + 'static> Sink<T> {
    /// A sink whose values are read from the returned receiver.
    pub fn channel() -> (Self, std::sync::mpsc::Receiver<T>) {
        let (sender, receiver) = std::sync::mpsc::channel();
        // A reader that has gone wants nothing more.
        (Self::new(move |value| drop(sender.send(value))), receiver)
    }
}

impl<T> Clone for Sink<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
