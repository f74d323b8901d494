//! One thread's processor time, which any other thread can read.

use std::time::Duration;

#[cfg(not(target_os = "macos"))]
pub struct ThreadClock(Option<libc::clockid_t>);

#[cfg(not(target_os = "macos"))]
impl ThreadClock {
    /// The calling thread's.
    pub fn own() -> Self {
        let mut clock = 0;
        // SAFETY: the thread is alive, and the pointer is to a live `clockid_t`.
        let status = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &raw mut clock) };
        Self((status == 0).then_some(clock))
    }

    /// `None` once the thread has ended.
    pub fn read(&self) -> Option<Duration> {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a live `timespec`, which is all that the call writes to.
        let status = unsafe { libc::clock_gettime(self.0?, &raw mut time) };
        (status == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }
}

/// macOS has no `pthread_getcpuclockid`.
#[cfg(target_os = "macos")]
pub struct ThreadClock(libc::mach_port_t);

#[cfg(target_os = "macos")]
impl ThreadClock {
    /// The calling thread's.
    pub fn own() -> Self {
        // SAFETY: the thread is alive.
        Self(unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) })
    }

    /// `None` once the thread has ended.
    pub fn read(&self) -> Option<Duration> {
        // SAFETY: it holds only integers.
        let mut info: libc::thread_basic_info = unsafe { std::mem::zeroed() };
        let (flavor, mut count) =
            (libc::THREAD_BASIC_INFO as libc::thread_flavor_t, libc::THREAD_BASIC_INFO_COUNT);
        // SAFETY: `count` is the size of `info`, which is all that the call writes to.
        let status = unsafe { libc::thread_info(self.0, flavor, (&raw mut info).cast(), &raw mut count) };
        let spent =
            |time: libc::time_value_t| Duration::new(time.seconds as u64, time.microseconds as u32 * 1000);
        (status == libc::KERN_SUCCESS).then(|| spent(info.user_time) + spent(info.system_time))
    }
}
