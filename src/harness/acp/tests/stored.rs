//! dtui's own log, under an agent that can neither list nor replay its sessions.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::tempdir;

use super::{opened, python};
use crate::harness::driver::Driver;
use crate::harness::{Report, Update};

fn stored_files(home: &Path) -> Vec<PathBuf> {
    let entries = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries(home.join(".local/state/dtui/acp")).flat_map(entries).collect();
    files.sort();
    files
}

fn resumed(features: &[&str], home: &Path, name: &str) -> Driver {
    let mut agent = Driver::start(python("scripted.py", features), home);
    agent.resume(name, home).unwrap();
    agent
}

#[test]
fn a_long_session_comes_back_whole_with_its_newest_page_first() {
    let home = tempdir().unwrap();
    let (mut first, id) = opened(python("scripted.py", &[]), home.path());
    (0..12).for_each(|turn| first.turn(&format!("{turn} {}", r#""type":"turn.started" "#.repeat(2000))));
    first.stop();

    let mut second = resumed(&[], home.path(), &id);
    let newest = second.lines();
    assert!(newest.len() < 12 && first.lines().ends_with(&newest));
    let position = |wanted: fn(&Report) -> bool| second.seen.iter().position(wanted).unwrap();
    let history = position(|report| matches!(report, Report::Session(_, Update::History(_))));
    assert!(history < position(|report| *report == Report::Status(crate::harness::Status::Ready)));
    while second.records.len() < first.records.len() {
        second.until(|update| matches!(update, Update::Earlier(_)).then_some(()));
    }
    assert_eq!(second.records, first.records);
    assert_eq!(second.fact("usage")["tokens"]["input"], 120);
}

#[test]
fn sessions_are_listed_renamed_and_deleted_and_an_empty_one_leaves_nothing() {
    let home = tempdir().unwrap();
    opened(python("scripted.py", &[]), home.path()).0.stop();
    assert_eq!(stored_files(home.path()), [] as [PathBuf; 0]);
    let (mut first, id) = opened(python("scripted.py", &[]), home.path());
    first.turn("hello\nthere");
    assert_eq!(first.query(json!({ "method": "sessions.list" })).unwrap()[0]["title"], "hello");
    first.query(json!({ "method": "sessions.rename", "title": "Greeting" })).unwrap();
    assert_eq!(resumed(&[], home.path(), &id).fact("read_only"), "Another dtui has this session open.");
    first.stop();
    assert!(
        stored_files(home.path())
            .iter()
            .all(|path| path.metadata().unwrap().permissions().mode() & 0o077 == 0)
    );

    let mut forgetful = resumed(&["forgetful"], home.path(), "greeting");
    assert_eq!(forgetful.lines(), first.lines());
    assert_eq!(forgetful.fact("read_only"), "Robot cannot resume a session; start a new one.");
    forgetful.stop();
    let mut other = Driver::start(python("scripted.py", &[]), home.path());
    other.query(json!({ "method": "sessions.delete", "id": id })).unwrap();
    assert_eq!(stored_files(home.path()), [] as [PathBuf; 0]);
}

#[test]
fn a_torn_log_keeps_what_is_whole_and_one_from_a_newer_dtui_is_left_alone() {
    let home = tempdir().unwrap();
    let (mut first, id) = opened(python("scripted.py", &[]), home.path());
    first.turn("one");
    first.stop();
    let [summary, records] = &stored_files(home.path())[..] else { panic!() };
    let whole = fs::read(records).unwrap();
    fs::write(records, &whole[..whole.len() - 9]).unwrap();
    let mut second = resumed(&[], home.path(), &id);
    let mut lines = second.lines();
    assert!(lines.remove(2).starts_with("Error: dtui cannot read"));
    assert_eq!(lines, ["user: one", "answer: Echo: one", "Interrupted:"]);
    second.turn("two");
    second.stop();
    assert_eq!(resumed(&[], home.path(), &id).lines()[3..], ["user: two", "answer: Echo: two"]);

    fs::write(summary, r#"{"version":2,"data":null}"#).unwrap();
    let before = fs::read(records).unwrap();
    let mut third = resumed(&[], home.path(), &id);
    third.turn("three");
    assert!(third.lines()[0].contains("has format 2"), "{:?}", third.lines());
    assert_eq!(fs::read(records).unwrap(), before);
}

#[test]
fn prompts_that_were_stored_without_a_seq_get_one_on_every_page() {
    let home = tempdir().unwrap();
    let (mut first, id) = opened(python("scripted.py", &[]), home.path());
    for turn in 0..12 {
        first.turn(&format!("{turn} {}", r#""type":"message.user" "#.repeat(2000)));
    }
    first.stop();
    let records = &stored_files(home.path())[1];
    let mut older = String::new();
    for line in fs::read_to_string(records).unwrap().lines() {
        let mut record: crate::log::Record = serde_json::from_str(line).unwrap();
        record.seq = None;
        older += &format!("{}\n", json!(record));
    }
    fs::write(records, older).unwrap();

    let mut second = resumed(&[], home.path(), &id);
    while second.records.len() < first.records.len() {
        second.until(|update| matches!(update, Update::Earlier(_)).then_some(()));
    }
    second.turn("one more");
    assert_eq!(second.prompt_ids(), (1..=13).collect::<Vec<_>>());
}
