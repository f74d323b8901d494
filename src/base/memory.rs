//! Giving freed memory back to the system.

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
