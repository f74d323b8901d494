//! Random histories of an agent, the user and a second tab, with kills and a full disk.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

use super::*;

const NAMES: [&str; 5] = ["a", "b", "c", "local.env", "build"];
const RULES: [&str; 4] = ["", "*.env", "build/", "b\n!b/"];

/// `DTUI_FUZZ` multiplies the number of histories.
fn seeds() -> std::ops::Range<u64> {
    0..25 * std::env::var("DTUI_FUZZ").ok().and_then(|times| times.parse().ok()).unwrap_or(1)
}

fn random_path(random: &mut Rng) -> String {
    (0..random.usize(1..4)).map(|_| NAMES[random.usize(..NAMES.len())]).collect::<Vec<_>>().join("/")
}

/// Makes room for `path`, without following a link.
fn clear_way(session: &Session, path: &str) {
    for above in Path::new(path).ancestors().skip(1).collect::<Vec<_>>().into_iter().rev() {
        let above = session.workspace.folder.join(above);
        if !above.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            drop(fs::remove_file(&above));
            fs::create_dir(above).unwrap();
        }
    }
    drop(fs::remove_file(session.path(path)).or_else(|_| fs::remove_dir_all(session.path(path))));
}

/// Adds a line that no other has, in the middle of a file or as a new one.
fn add_line(session: &Session, random: &mut Rng, path: &str, author: &str) -> String {
    let line = format!("{author}{}.", random.u64(..));
    let is_file = matches!(session.listing().get(path), Some(Found::File(..)));
    let text = if is_file { session.read(path) } else { "1\n2\n3\n4\n5\n6\n".into() };
    let mut lines: Vec<_> = text.lines().collect();
    lines.insert(random.usize(..=lines.len()), &line);
    if !is_file {
        clear_way(session, path);
    }
    session.write(path, lines.join("\n") + "\n");
    line
}

fn change(session: &Session, random: &mut Rng, has_rules: bool) {
    let existing: Vec<_> = session.listing().into_iter().collect();
    let (old, found) = random.choice(existing).unwrap_or(("a".into(), Found::Link("a".into())));
    let path = random_path(random);
    match random.u8(..9) {
        0 => clear_way(session, &old),
        1 if !Path::new(&path).starts_with(&old) && !Path::new(&old).starts_with(&path) => {
            clear_way(session, &path);
            drop(fs::rename(session.path(&old), session.path(&path)));
        }
        2 => {
            clear_way(session, &path);
            std::os::unix::fs::symlink(["a", "../outside", "/"][random.usize(..3)], session.path(&path))
                .unwrap();
        }
        3 if !matches!(found, Found::Link(_)) => {
            session.chmod(&old, [0o700, 0o750, 0o777][random.usize(..3)])
        }
        4 if has_rules => {
            clear_way(session, ".gitignore");
            session.write(".gitignore", RULES[random.usize(..RULES.len())]);
        }
        5 => drop(add_line(session, random, &format!("{old}/a"), "agent")),
        6 => drop(add_line(session, random, &old, "agent")),
        _ => drop(add_line(session, random, &path, "agent")),
    }
}

fn random_failure(random: &mut Rng) -> Option<(usize, Failure)> {
    [None, Some(Failure::FullDisk), Some(Failure::Kill)][random.usize(..3)]
        .map(|failure| (random.usize(..12), failure))
}

/// Runs `work` under `failure`, and then starts dtui again. Gives whether it ran to its end.
fn with_failure(
    session: &mut Session,
    failure: Option<(usize, Failure)>,
    work: impl FnOnce(&mut Session) -> bool,
) -> bool {
    session.fail_after(failure);
    let ended = catch_unwind(AssertUnwindSafe(|| work(session)));
    session.restart();
    recover(&session.workspace).unwrap();
    ended.unwrap_or_else(|panic| if panic.is::<Failure>() { false } else { std::panic::resume_unwind(panic) })
}

#[test]
fn every_turn_comes_back_exactly_and_a_restore_that_fails_is_made_whole_or_not_at_all() {
    for seed in seeds() {
        let (mut session, mut random) = (Session::new(&[]), Rng::with_seed(seed));
        let mut states = vec![session.listing()];
        for _ in 0..3 {
            session.begin("work");
            for _ in 0..random.usize(1..3) {
                session.tool(&[], |session| {
                    (0..random.usize(1..5)).for_each(|_| change(session, &mut random, false))
                });
            }
            session.end();
            states.push(session.listing());
        }
        for (from, to) in [(3, 2), (2, 1), (1, 0), (0, 1), (1, 2), (2, 3)] {
            let step =
                |session: &mut Session| if to < from { session.undo() } else { session.redo() }.is_ok();
            let turns_undone = |session: &Session| {
                let turns = serde_json::json!(
                    crate::checkpoint::undo::list(&session.workspace, &session.journal).unwrap()
                );
                turns.as_array().unwrap().iter().filter(|turn| turn["undone"] == true).count()
            };
            let failure = random_failure(&mut random);
            with_failure(&mut session, failure, step);
            if turns_undone(&session) == 3 - from {
                assert_eq!(session.listing(), states[from], "seed {seed}, {failure:?}");
                assert!(step(&mut session));
            }
            assert_eq!(session.listing(), states[to], "seed {seed}, {from} to {to}, {failure:?}");
        }
    }
}

#[test]
fn nothing_that_others_wrote_is_lost_to_an_undo_and_a_redo_reverses_it() {
    for seed in seeds() {
        let (mut session, mut random) = (Session::new(&[("../outside/a", "outside")]), Rng::with_seed(seed));
        let (mut tab, mut others) = (session.beside("tab"), Vec::new());
        let mut as_user = |session: &Session, random: &mut Rng| {
            session.tick();
            let path = random_path(random);
            others.push(add_line(session, random, &path, "user"));
        };
        as_user(&session, &mut random);
        let mut tabs = Vec::new();
        for _ in 0..2 {
            let failure = if random.bool() { None } else { random_failure(&mut random) };
            with_failure(&mut session, failure, |session| {
                session.begin("work");
                session.tool(&[], |session| {
                    (0..random.usize(1..5)).for_each(|_| change(session, &mut random, true))
                });
                as_user(session, &mut random);
                session.tool(&[], |session| {
                    change(session, &mut random, true);
                    let path = format!("tab{}", random.u8(..2));
                    tab.begin("edit");
                    tab.tool(&[&path], |tab| tabs.push(add_line(tab, &mut random, &path, "tab")));
                    tab.end();
                });
                session.end();
                true
            });
            as_user(&session, &mut random);
        }
        others.extend(tabs);
        for _ in 0..2 {
            let before = session.listing();
            let failure = random_failure(&mut random);
            let is_undone = with_failure(&mut session, failure, |session| session.undo().is_ok());
            let (was, is) = (format!("{before:?}"), format!("{:?}", session.listing()));
            let lost: Vec<_> =
                others.iter().filter(|line| was.contains(*line) && !is.contains(*line)).collect();
            assert!(lost.is_empty(), "seed {seed}, {failure:?}: {lost:?}\n{was}\n{is}");
            assert!(!is.contains(".dtui-restore"), "seed {seed}");
            if is_undone && failure.is_none() {
                session.redo().unwrap();
                assert_eq!(session.listing(), before, "seed {seed}");
                session.undo().unwrap();
            }
        }
        assert_eq!(session.shell("cat ../outside/*"), "outside");
    }
}
