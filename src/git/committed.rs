//! The contents that HEAD has for changed paths, read with `git-cat-file(1)` many at a time.

use std::ffi::OsString;
use std::path::Path;

use anyhow::ensure;

use super::shadow::Shadow;
use super::status::{Changes, Entry};
use super::{Committed, fields};
use crate::base::system::path_from_bytes;
use crate::tr;

/// About how many bytes are in memory at once.
const BATCH_SIZE: u64 = 8 << 20;

struct Blob {
    path: Vec<u8>,
    id: String,
    is_link: bool,
    executable: bool,
}

type Visit<'a> = &'a mut dyn FnMut(&Path, Committed) -> anyhow::Result<()>;

pub fn read(shadow: &Shadow, changes: Changes, largest_file: u64, visit: Visit) -> anyhow::Result<()> {
    let mut blobs = Vec::new();
    for (path, entry) in changes {
        match entry {
            Entry::Absent => visit(&path_from_bytes(&path), Committed::Absent)?,
            Entry::Repository => visit(&path_from_bytes(&path), Committed::Unavailable)?,
            Entry::File { id, executable } => blobs.push(Blob { path, id, is_link: false, executable }),
            Entry::Link { id } => blobs.push(Blob { path, id, is_link: true, executable: false }),
        }
    }
    if blobs.is_empty() {
        return Ok(());
    }
    let sizes = readable_sizes(shadow, &blobs)?;
    let (mut files, mut links, mut total) = (Vec::new(), Vec::new(), 0);
    for (blob, size) in blobs.iter().zip(sizes) {
        match size {
            Some(size) if size > largest_file => visit(&path_from_bytes(&blob.path), Committed::Unavailable)?,
            Some(_) if blob.is_link => links.push(blob),
            Some(size) => {
                if fits_on_a_line(&blob.path) {
                    files.push(blob);
                    total += size;
                } else {
                    read_one(shadow, blob, visit)?;
                }
            }
            None => visit(&path_from_bytes(&blob.path), Committed::Unavailable)?,
        }
        if total > BATCH_SIZE {
            read_batch(shadow, &std::mem::take(&mut files), visit)?;
            total = 0;
        }
    }
    read_batch(shadow, &files, visit)?;
    read_batch(shadow, &links, visit)
}

/// The size of each blob. It is `None` for one that a partial clone lacks, and for a file with a `filter` attribute.
fn readable_sizes(shadow: &Shadow, blobs: &[Blob]) -> anyhow::Result<Vec<Option<u64>>> {
    let (mut ids, mut paths) = (Vec::new(), Vec::new());
    for blob in blobs {
        ids.extend([blob.id.as_bytes(), b"\n"].concat());
        paths.extend([&blob.path[..], b"\0"].concat());
    }
    let mut sizes = shadow.command(&["cat-file", "--buffer", "--batch-check=%(objectsize)"]);
    let mut attributes = shadow.command(&["check-attr", "-z", "--stdin", "filter"]);
    let git = &shadow.git;
    let (sizes, attributes) = git.wait(async {
        tokio::try_join!(git.output(&mut sizes, &ids, &[0]), git.output(&mut attributes, &paths, &[0]))
    })?;
    let mut sizes: Vec<_> = String::from_utf8_lossy(&sizes).lines().map(|line| line.parse().ok()).collect();
    ensure!(sizes.len() == blobs.len(), tr!("Git gave an answer that dtui cannot read."));
    // Each path is answered by three fields: itself, the attribute and its value.
    let values = fields(&attributes).skip(2).step_by(3);
    for ((size, blob), value) in sizes.iter_mut().zip(blobs).zip(values) {
        if !blob.is_link && value != b"unspecified" && value != b"unset" {
            *size = None;
        }
    }
    Ok(sizes)
}

/// In a batch, the path is what follows the blanks after the object's name.
fn fits_on_a_line(path: &[u8]) -> bool {
    !path.starts_with(b" ") && !path.iter().any(u8::is_ascii_control)
}

fn read_one(shadow: &Shadow, blob: &Blob, visit: Visit) -> anyhow::Result<()> {
    let (path, mut option) = (path_from_bytes(&blob.path), OsString::from("--path="));
    option.push(&path);
    let mut command = shadow.command(&["cat-file", "--filters"]);
    let bytes = shadow.git.wait(shadow.git.output(command.arg(option).arg(&blob.id), &[], &[0]))?;
    visit(&path, Committed::File { executable: blob.executable, bytes })
}

/// Reads blobs that are all files or all links.
fn read_batch(shadow: &Shadow, blobs: &[&Blob], visit: Visit) -> anyhow::Result<()> {
    let Some(first) = blobs.first() else { return Ok(()) };
    // Git gives the size from before it converts line endings, so a random line separates the contents instead.
    let separator = uuid::Uuid::new_v4().to_string();
    let format = format!("--batch={separator}");
    let mut args = vec!["cat-file", "--buffer", &format];
    if !first.is_link {
        args.push("--filters");
    }
    let mut input = Vec::new();
    for blob in blobs {
        input.extend(blob.id.as_bytes());
        if !blob.is_link {
            input.extend([b" ", &blob.path[..]].concat());
        }
        input.push(b'\n');
    }
    let output = shadow.run(&args, &input)?;
    let starts: Vec<_> = memchr::memmem::find_iter(&output, &separator).chain([output.len()]).collect();
    ensure!(starts.len() == blobs.len() + 1, tr!("Git gave an answer that dtui cannot read."));
    for (blob, range) in blobs.iter().zip(starts.windows(2)) {
        // A newline follows the separator, and another the contents.
        let bytes = output.get(range[0] + separator.len() + 1..range[1] - 1).unwrap_or_default();
        let committed = match blob.is_link {
            true => Committed::Link(path_from_bytes(bytes)),
            false => Committed::File { executable: blob.executable, bytes: bytes.to_vec() },
        };
        visit(&path_from_bytes(&blob.path), committed)?;
    }
    Ok(())
}
