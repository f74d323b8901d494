//! Taking memory from the system, and giving it back.

/// Has the allocator reserve room for a Lua state at once. Pages that are never used cost nothing.
///
/// Past its first 128 KiB, glibc grows a thread's arena by one page and one system call at a time.
pub fn reserve_ahead() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only sets a parameter, under the allocator's lock.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 1 << 20)
    };
}

/// Returns the allocator's free pages when it is dropped, so it goes after something large.
///
/// glibc keeps what a thread has freed in that thread's arena. Lua states and panes come and go on new
/// threads, so each arena would come to keep the pages of one.
pub struct Reclaim;

impl Drop for Reclaim {
    fn drop(&mut self) {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        // SAFETY: it takes the allocator's locks, and touches only memory that is free.
        unsafe {
            libc::malloc_trim(0)
        };
    }
}
