//! One thread's processor time, which any other thread can read.

use std::os::windows::io::{AsRawHandle, BorrowedHandle, OwnedHandle};
use std::time::Duration;

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Threading::{GetCurrentThread, GetThreadTimes};

pub struct ThreadClock(Option<OwnedHandle>);

impl ThreadClock {
    /// The calling thread's.
    pub fn own() -> Self {
        // SAFETY: that handle is always valid. It means "whoever asks", and a copy of it means this thread.
        Self(unsafe { BorrowedHandle::borrow_raw(GetCurrentThread()) }.try_clone_to_owned().ok())
    }

    pub fn read(&self) -> Option<Duration> {
        let [mut created, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
        let thread = self.0.as_ref()?.as_raw_handle();
        // SAFETY: the handle is open, and the pointers are to live values.
        let read = unsafe { GetThreadTimes(thread, &mut created, &mut ended, &mut kernel, &mut user) };
        let ticks = |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
        (read != 0).then(|| Duration::from_nanos((ticks(kernel) + ticks(user)) * 100))
    }
}
