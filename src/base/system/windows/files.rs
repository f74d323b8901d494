//! Permissions, links and locks.
//!
//! A new file takes its folder's access list, and those in a user's profile admit no other ordinary user.
//! So nothing here sets or reads one.

use std::fs::{DirBuilder, File, Metadata, OpenOptions, TryLockError};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::LockFile;

/// Where a virtual environment keeps its interpreter.
pub const VENV_PYTHON: &str = "Scripts/python.exe";

/// A path as a program prints it, in UTF-8.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

pub fn private_folders() -> DirBuilder {
    DirBuilder::new()
}

pub fn private_files() -> OpenOptions {
    File::options()
}

/// Opening a pipe never waits here.
pub fn nonblocking_files() -> OpenOptions {
    File::options()
}

pub fn make_private(_: &File) -> io::Result<()> {
    Ok(())
}

pub fn is_private(_: &Metadata) -> bool {
    true
}

/// Its name alone decides that.
pub fn make_executable(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn can_write_in(folder: &Path) -> bool {
    tempfile::tempfile_in(folder).is_ok()
}

/// No permission says otherwise.
pub fn can_run(_: &Path) -> bool {
    true
}

/// A junction, since a symbolic link takes a privilege.
pub fn link_folder(folder: &Path, link: &Path) -> io::Result<()> {
    junction::create(folder, link)
}

/// What to lock, to take turns in `folder`, which cannot be locked itself.
pub fn folder_lock(folder: &Path) -> io::Result<File> {
    File::options().create(true).read(true).append(true).open(folder.join(".lock"))
}

/// Locks `file` until it is closed, against other claims only. A lock keeps readers from the bytes that it
/// covers, so this one covers a byte far past the end.
pub fn claim(file: &File) -> Result<(), TryLockError> {
    // SAFETY: the handle is open.
    super::checked(unsafe { LockFile(file.as_raw_handle(), 0, 1 << 30, 1, 0) }).map_err(|error| {
        match error.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32) {
            true => TryLockError::WouldBlock,
            false => TryLockError::Error(error),
        }
    })
}

/// The permission bits that stand for its read-only flag.
pub fn mode(found: &Metadata) -> u32 {
    if found.permissions().readonly() { 0o444 } else { 0o644 }
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    std::fs::set_permissions(path, permissions)
}

/// When it was last written, in nanoseconds since the Unix epoch. The standard library gives no later time.
pub fn change_time(found: &Metadata) -> i64 {
    found.modified().map_or(0, crate::base::clock::nanoseconds)
}

/// The standard library gives no such number.
pub fn inode(_: &Metadata) -> u64 {
    0
}

pub fn link(target: &Path, link: &Path) -> io::Result<()> {
    match link.with_file_name(target).is_dir() {
        true => std::os::windows::fs::symlink_dir(target, link),
        false => std::os::windows::fs::symlink_file(target, link),
    }
}

/// A new file takes its folder's access list.
pub fn copy_owner(_: &Metadata, _: &Path) -> io::Result<()> {
    Ok(())
}
