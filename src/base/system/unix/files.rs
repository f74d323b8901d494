//! Permissions, links and locks.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions, TryLockError};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

/// Where a virtual environment keeps its interpreter.
pub const VENV_PYTHON: &str = "bin/python";

/// A path as a program prints it.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

pub fn private_folders() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

pub fn private_files() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
}

/// Opening a pipe with these does not wait for its other end, and a terminal does not become dtui's own.
pub fn nonblocking_files() -> OpenOptions {
    let mut options = File::options();
    options.custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    options
}

pub fn make_private(file: &File) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(0o600))
}

/// Whether it is the user's, and closed to others.
pub fn is_private(found: &Metadata) -> bool {
    found.mode() & 0o077 == 0 && found.uid() == rustix::process::geteuid().as_raw()
}

pub fn make_executable(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(0o755))
}

pub fn can_write_in(folder: &Path) -> bool {
    access(folder, Access::WRITE_OK | Access::EXEC_OK).is_ok()
}

pub fn can_run(file: &Path) -> bool {
    access(file, Access::EXEC_OK).is_ok()
}

pub fn link_folder(folder: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(folder, link)
}

/// What to lock, to take turns in `folder`.
pub fn folder_lock(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

/// Locks `file` until it is closed, against other claims only: anyone can still read it.
pub fn claim(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

/// The permission bits.
pub fn mode(found: &Metadata) -> u32 {
    found.mode() & 0o7777
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// When anything about it last changed, in nanoseconds since the Unix epoch. No program can set this time.
pub fn change_time(found: &Metadata) -> i64 {
    found.ctime().saturating_mul(1_000_000_000).saturating_add(found.ctime_nsec())
}

pub fn inode(found: &Metadata) -> u64 {
    found.ino()
}

pub fn link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Gives `path` the owner and the group of `found`.
pub fn copy_owner(found: &Metadata, path: &Path) -> io::Result<()> {
    std::os::unix::fs::lchown(path, Some(found.uid()), Some(found.gid()))
}
