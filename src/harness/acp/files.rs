//! Reading and writing files for an agent whose entry has `fs = true`, inside its working directory only.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use super::rpc::{Failure, INTERNAL, INVALID_PARAMS, NOT_FOUND, RpcResult};
use crate::base::files::{read_at_most, replace};

const LARGEST_FILE: usize = 16 << 20;

pub fn read(cwd: &Path, params: &Value) -> RpcResult {
    let path = confine(cwd, params)?;
    let whole = read_at_most(&path, LARGEST_FILE).map_err(|error| match error.kind() {
        ErrorKind::InvalidInput | ErrorKind::FileTooLarge => Failure::new(
            INVALID_PARAMS,
            format!("{} is not a file of at most {} MiB", path.display(), LARGEST_FILE >> 20),
        ),
        _ => failure(&path, &error),
    })?;
    let number = |name: &str| params[name].as_u64().and_then(|number| usize::try_from(number).ok());
    let lines = whole.split_inclusive('\n').skip(number("line").unwrap_or(1).saturating_sub(1));
    Ok(json!({ "content": lines.take(number("limit").unwrap_or(usize::MAX)).collect::<String>() }))
}

pub fn write(cwd: &Path, params: &Value) -> RpcResult {
    let path = confine(cwd, params)?;
    let content =
        params["content"].as_str().ok_or(Failure::new(INVALID_PARAMS, "content must be a string"))?;
    if path.exists() && !path.is_file() {
        return Err(Failure::new(INVALID_PARAMS, format!("{} is not a file", path.display())));
    }
    replace(&path, content.as_bytes()).map(|()| json!({})).map_err(|error| failure(&path, &error))
}

/// The requested path, if it is inside `cwd` once links are followed. It need not exist.
fn confine(cwd: &Path, params: &Value) -> Result<PathBuf, Failure> {
    let path =
        cwd.join(params["path"].as_str().ok_or(Failure::new(INVALID_PARAMS, "path must be a string"))?);
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok()).unwrap_or(&path);
    let climbs =
        path.components().skip(existing.components().count()).any(|part| part == Component::ParentDir);
    match (existing.canonicalize(), cwd.canonicalize()) {
        (Ok(real), Ok(cwd)) if real.starts_with(&cwd) && !climbs => Ok(path),
        _ => {
            Err(Failure::new(INVALID_PARAMS, format!("{} is outside the working directory", path.display())))
        }
    }
}

fn failure(path: &Path, error: &std::io::Error) -> Failure {
    let code = if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { INTERNAL };
    Failure::new(code, format!("{}: {error}", path.display()))
}
