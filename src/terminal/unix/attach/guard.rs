//! Who may take the keyboard. An agent's commands run as the user and can reach the socket, so the user's id is
//! not enough: a client must also not descend from an engine.

use std::io;
use std::os::unix::net::UnixStream;

pub use system::mark_descendants;

pub fn is_same_user(stream: &UnixStream) -> bool {
    system::peer(stream).is_ok_and(|(user, _)| user == rustix::process::geteuid().as_raw())
}

/// A client that cannot be examined counts as started by dtui.
pub fn is_outsider(stream: &UnixStream) -> bool {
    system::peer(stream).is_ok_and(|(_, process)| system::is_outsider(process) == Some(true))
}

/// The engine lowers its hard limit on file locks, which Linux has not enforced since 2.4. Every descendant
/// inherits the mark, whatever it does to its parent, session, environment or namespaces, and none can raise it.
#[cfg(target_os = "linux")]
mod system {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    use super::*;

    const UNMARKED: u64 = i32::MAX as u64;

    pub fn mark_descendants() -> io::Result<()> {
        let limit = getrlimit(Resource::Locks);
        let mark = limit.maximum.unwrap_or(UNMARKED).min(UNMARKED).saturating_sub(1);
        let current = Some(limit.current.unwrap_or(mark).min(mark));
        Ok(setrlimit(Resource::Locks, Rlimit { current, maximum: Some(mark) })?)
    }

    pub fn peer(stream: &UnixStream) -> io::Result<(u32, i32)> {
        use std::os::fd::AsRawFd;
        // rustix's own call assumes a process id, and one from another namespace has none.
        let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
        let mut size = size_of::<libc::ucred>() as libc::socklen_t;
        // SAFETY: the pointers are to a `ucred` and its size.
        let failed = unsafe {
            libc::getsockopt(
                stream.as_raw_fd(),
                libc::SOL_SOCKET,
                libc::SO_PEERCRED,
                (&raw mut peer).cast(),
                &mut size,
            )
        };
        if failed == 0 { Ok((peer.uid, peer.pid)) } else { Err(io::Error::last_os_error()) }
    }

    pub fn is_outsider(process: i32) -> Option<bool> {
        let limits = std::fs::read_to_string(format!("/proc/{process}/limits")).ok()?;
        let hard =
            limits.lines().find_map(|line| line.strip_prefix("Max file locks"))?.split_whitespace().nth(1)?;
        Some(hard == "unlimited" || hard.parse::<u64>().ok()? > getrlimit(Resource::Locks).maximum?)
    }
}

/// macOS shows no other process's limits, so the client's parents are examined. That misses a daemon.
#[cfg(target_os = "macos")]
mod system {
    use std::os::fd::AsRawFd;

    use super::*;

    pub fn mark_descendants() -> io::Result<()> {
        Ok(())
    }

    pub fn peer(stream: &UnixStream) -> io::Result<(u32, i32)> {
        let (mut user, mut group, mut process) = (0, 0, 0 as libc::pid_t);
        let (socket, mut size) = (stream.as_raw_fd(), size_of::<libc::pid_t>() as libc::socklen_t);
        // SAFETY: the pointers are to values of the types and the size that the calls fill in.
        let failed = unsafe {
            libc::getpeereid(socket, &mut user, &mut group)
                | libc::getsockopt(
                    socket,
                    libc::SOL_LOCAL,
                    libc::LOCAL_PEERPID,
                    (&raw mut process).cast(),
                    &mut size,
                )
        };
        if failed == 0 { Ok((user, process)) } else { Err(io::Error::last_os_error()) }
    }

    pub fn is_outsider(mut process: i32) -> Option<bool> {
        while process > 1 && process != std::process::id() as i32 {
            let size = size_of::<libc::proc_bsdshortinfo>() as i32;
            // SAFETY: all zeroes is a valid value, and the call writes at most `size` bytes to it.
            let (written, info) = unsafe {
                let mut info: libc::proc_bsdshortinfo = std::mem::zeroed();
                (
                    libc::proc_pidinfo(
                        process,
                        libc::PROC_PIDT_SHORTBSDINFO,
                        0,
                        (&raw mut info).cast(),
                        size,
                    ),
                    info,
                )
            };
            process = (written == size).then_some(info.pbsi_ppid as i32)?;
        }
        Some(process == 1)
    }
}
