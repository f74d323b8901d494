//! Paths on their way to an agent.

use std::path::Path;

/// `path` as JSON can carry it. Replacing the bytes that are not Unicode would name another file.
pub fn path_text(path: &Path) -> Result<&str, String> {
    path.to_str()
        .ok_or_else(|| format!("The path {path:?} is not valid UTF-8, so an agent cannot be given it"))
}
