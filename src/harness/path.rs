//! Paths on their way to an agent.

use std::path::Path;

use crate::tr;

/// `path` as JSON can carry it. Replacing the bytes that are not Unicode would name another file.
pub fn path_text(path: &Path) -> Result<&str, String> {
    path.to_str().ok_or_else(|| {
        tr!("The path %s is not valid UTF-8, so an agent cannot be given it", format!("{path:?}"))
    })
}
