//! Waiting on descriptors and signals.

use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

/// Signals as bytes on a socket, so that one `poll` covers them and no thread is needed.
pub type Signals = SignalDelivery<UnixStream, SignalOnly>;

pub fn catch(signals: &[i32]) -> io::Result<Signals> {
    let (read, write) = UnixStream::pair()?;
    Signals::with_pipe(read, write, SignalOnly, signals)
}

/// Sleeps until a descriptor is ready, a signal arrives or `deadline` passes. Returns what each one is ready for.
pub fn poll<const N: usize>(
    watched: [Option<(BorrowedFd, PollFlags)>; N],
    deadline: Option<Instant>,
) -> io::Result<[PollFlags; N]> {
    let mut entries: Vec<_> = watched
        .iter()
        .flatten()
        .map(|(descriptor, flags)| PollFd::from_borrowed_fd(*descriptor, *flags))
        .collect();
    let timeout =
        deadline.and_then(|at| Timespec::try_from(at.saturating_duration_since(Instant::now())).ok());
    match rustix::event::poll(&mut entries, timeout.as_ref()) {
        Ok(_) | Err(rustix::io::Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    let mut ready = entries.iter().map(PollFd::revents);
    Ok(watched.map(|entry| entry.and_then(|_| ready.next()).unwrap_or(PollFlags::empty())))
}

pub fn interest(reading: bool, writing: bool) -> PollFlags {
    let mut wanted = PollFlags::empty();
    wanted.set(PollFlags::IN, reading);
    wanted.set(PollFlags::OUT, writing);
    wanted
}
