//! Listing, rejecting and printing changes.

use super::*;
use crate::checkpoint::review::{self, Anchor, Detail, File, Lines, Rejection, Scope};

fn files(session: &Session, scope: Scope) -> Vec<File> {
    review::files(&session.workspace, &session.journal, scope, Detail { has_counts: true, is_quick: false })
        .unwrap()
        .files
}

fn described(session: &Session, scope: Scope) -> Vec<String> {
    let describe = |file: File| {
        format!(
            "{} {} {:?}",
            file.status,
            file.from.map_or(file.path.clone(), |from| format!("{from}>{}", file.path)),
            file.kind
        )
    };
    files(session, scope).into_iter().map(describe).collect()
}

fn numbers() -> String {
    (1..=30).map(|number| format!("{number}\n")).collect()
}

#[test]
fn each_kind_of_change_is_named_and_the_patch_makes_the_same_files_under_git_apply() {
    let mut session = Session::new(&[
        (".gitignore", "local.json"),
        ("crlf", "a\r\nb\r\n"),
        ("moved", "the same"),
        ("reworked", &numbers()),
        ("script", "#!/bin/sh"),
        ("swap", "file"),
        ("to link", "text"),
        ("unended", "last"),
    ]);
    session.write("image", b"\0\x01\x02");
    session.shell("cp -a . ../copy");
    session.turn(
        r#"printf 'a\r\n\tc\r\n' > crlf; mv moved 新; mv reworked renamed; echo more >> renamed; chmod +x script; rm swap; mkdir swap
        echo in > swap/in; ln -sf crlf 'to link'; echo >> unended; seq 500 | tr '\n' '\0' > image; : > empty; printf '\033[2J' > 'a"b'
        echo KEY=1 > .env; echo secret > local.json"#,
    );
    insta::assert_debug_snapshot!(described(&session, Scope::Turn));
    let patch = review::patch(&session.workspace, &session.journal, Scope::Turn).unwrap();
    assert_eq!(patch.left.iter().map(|left| &*left.path).collect::<Vec<_>>(), [".env", "local.json"]);
    assert!(!patch.text.contains('\x1b'));
    fs::write(session.path("../patch"), patch.text).unwrap();
    session.shell("rm .env local.json; cd ../copy; git apply ../patch 2>&1");
    assert_eq!(list(&session.path("../copy")), session.listing());
}

#[test]
fn each_scope_starts_where_it_says_and_ends_at_the_files_as_they_are() {
    let mut session = Session::new(&[("committed", "old"), ("dirty", "old")]);
    session.shell("git init -q; git add .; git commit -qm one; echo new > dirty");
    session.turn("echo 1 > first");
    let snapshot =
        review::files(&session.workspace, &session.journal, Scope::New, Detail::default()).unwrap();
    review::finish(&session.workspace, serde_json::json!(snapshot)["snapshot"].as_str().unwrap()).unwrap();
    session.turn("echo 2 > second");
    session.turn("echo 3 > third");
    session.write("user", "4");
    let paths =
        |scope| files(&session, scope).into_iter().map(|file| file.path).collect::<Vec<_>>().join(" ");
    assert_eq!(
        [Scope::Turn, Scope::New, Scope::Session, Scope::Head].map(paths),
        ["third user", "second third user", "first second third user", "dirty first second third user"]
    );
}

#[test]
fn a_rejected_hunk_goes_alone_merges_with_later_edits_and_can_be_taken_back() {
    let mut session = Session::new(&[("file", &numbers()), ("old name", "text")]);
    session.turn("sed -i 's/^2$/two/; s/^29$/nine/' file; mv 'old name' 'new name'");
    let reject = |file, lines: Option<Lines>| {
        review::reject(&session.workspace, Rejection { file, old: lines, new: lines })
    };
    let [file, stale] = [(); 2].map(|()| files(&session, Scope::Turn).remove(0));
    session.shell("sed -i 's/^15$/mine/' file");
    let before = session.listing();
    reject(file, Some(Lines { first: 1, count: 5 })).unwrap();
    reject(files(&session, Scope::Turn).remove(1), None).unwrap();
    assert_eq!(session.shell("ls; grep '[a-z]' file"), "file\nold name\nmine\nnine\n");
    assert!(notes(&session.workspace).unwrap()[0].contains("rejected"));
    let later = session.beside("later");
    for _ in 0..2 {
        crate::checkpoint::undo::redo(&later.workspace, Redo { dry_run: false, is_rejection: true }).unwrap();
    }
    assert_eq!(session.listing(), before);

    session.shell("sed -i 's/two/also mine/' file");
    let before = session.listing();
    assert!(reject(stale, None).unwrap_err().to_string().contains("cannot be merged"));
    assert_eq!(session.listing(), before);
}

#[test]
fn a_file_from_lua_cannot_lead_out_of_the_workspace_or_into_a_repository() {
    let mut session = Session::new(&[("../outside", "text"), (".git/config", "text")]);
    session.turn("printf text > file");
    for path in ["../outside", ".git/config", ".GIT/config", session.path("../outside").to_str().unwrap()] {
        let mut file = files(&session, Scope::Turn).remove(0);
        file.path = path.into();
        let refusal = review::reject(&session.workspace, Rejection { file, old: None, new: None });
        assert!(refusal.unwrap_err().to_string().contains("not in this workspace"));
    }
}

#[test]
fn an_anchor_follows_its_lines_into_a_later_version() {
    let mut session = Session::new(&[]);
    session.turn("seq 9 > file");
    let version = files(&session, Scope::Session).remove(0).after.unwrap();
    session.turn("sed -i '1i new' file");
    session.restart();
    let to = files(&session, Scope::Session).remove(0).after;
    assert_eq!(review::follow(&session.workspace, &Anchor { version, first: 3, last: 4, to }), Some((4, 5)));
}

#[test]
fn rejecting_an_append_restores_the_missing_line_break_and_a_second_try_is_no_rejection() {
    let mut session = Session::new(&[("file", "a\nb")]);
    session.turn("printf '\\nc\\n' >> file");
    let (old, new) = (Some(Lines { first: 3, count: 0 }), Some(Lines { first: 3, count: 1 }));
    for file in [(); 2].map(|()| files(&session, Scope::Turn).remove(0)) {
        review::reject(&session.workspace, Rejection { file, old, new }).unwrap();
    }
    assert_eq!((session.read("file").as_str(), notes(&session.workspace).unwrap().len()), ("a\nb", 1));
}

#[test]
fn what_differs_only_in_the_index_is_named() {
    let session = Session::new(&[("file", "old")]);
    session.shell(
        "git init -q; git add .; git commit -qm one; echo new > file; git add file; printf old > file",
    );
    let listed = review::files(&session.workspace, &session.journal, Scope::Head, Detail::default()).unwrap();
    assert!(
        listed.files.is_empty() && serde_json::json!(listed)["note"].as_str().unwrap().ends_with(": file")
    );
}

#[test]
fn a_turn_is_counted_by_what_its_commands_left_changed_and_not_by_what_the_user_did() {
    let mut session = Session::new(&[("kept", "1\n2\n3\n"), ("gone", "a\nb\n"), ("same", "x\n")]);
    session
        .turn("sed -i s/2/two/ kept; rm gone; mkdir new; echo hi > new/file; echo y > same; echo x > same");
    session.tick();
    session.write("kept", "the user's\n");
    session.tick();
    session.turn("true");
    let counted = |seq| -> Option<String> {
        let files = turn_files(&session.workspace, &session.journal, seq..=seq).unwrap()?;
        Some(files.iter().map(|file| format!("{} +{} -{};", file.path, file.added, file.removed)).collect())
    };
    assert_eq!(counted(1).as_deref(), Some("gone +0 -2;kept +1 -1;new/file +1 -0;"));
    assert_eq!((counted(2).as_deref(), counted(3)), (Some(""), None));
}
