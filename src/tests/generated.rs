//! Checking the parts of files that are generated. The end-to-end tests use it too.

use std::fs;
use std::path::Path;

const MARKER: &str = "The rest is generated: INSTA_UPDATE=always cargo test reference";

/// Checks that `file` has `generated` after the line with the marker. `INSTA_UPDATE=always` puts it there.
#[track_caller]
pub fn assert_generated(file: &str, generated: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    let text = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let marker = text.find(MARKER).unwrap();
    let (written, rest) = text.split_at(marker + text[marker..].find('\n').unwrap() + 1);
    if std::env::var("INSTA_UPDATE").is_ok_and(|update| update == "always") {
        fs::write(path, format!("{written}{generated}")).unwrap();
    } else {
        assert!(rest == generated, "{file} is out of date. {MARKER}");
    }
}
