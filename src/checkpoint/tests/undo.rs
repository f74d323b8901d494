//! Each way in which undo has destroyed work in other programs, and the rules that prevent it.

use super::*;

const LINES: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";

#[test]
fn all_that_a_shell_command_did_is_undone_and_redone_to_the_byte_and_the_mode() {
    let mut session =
        Session::new(&[("crlf.txt", "a\r\nb\r\n"), ("secret", "key"), ("old/deep/file", "x"), ("swap", "y")]);
    session.chmod("secret", 0o600);
    session.shell("ln -s crlf.txt link; mkdir empty; printf '\\0\\377' > \"$(printf 'odd\\377')\"; echo '* text=auto' > .gitattributes");
    let before = session.listing();
    session.turn("echo a > crlf.txt; rm secret swap odd*; rmdir empty; mv old new; mkdir swap; echo z > swap/in; ln -sf new link");
    let after = session.listing();
    session.restart();
    let report = session.undo().unwrap();
    assert_eq!((session.listing(), left(&report)), (before, vec![]));
    assert!(report.files.iter().all(|file| file.unnamed) && report.prompt.unwrap().starts_with("echo a"));
    session.restart();
    session.redo().unwrap();
    assert_eq!(session.listing(), after);
    assert_eq!(session.redo().unwrap_err().to_string(), "There is nothing to redo");
}

#[test]
fn the_users_later_edit_is_merged_or_else_the_file_is_left_and_named() {
    let mut session = Session::new(&[("merged", LINES), ("conflict", LINES), ("gone", LINES)]);
    session.turn("sed -i s/one/ONE/ merged conflict gone; echo new > made");
    session.shell("sed -i s/seven/mine/ merged; sed -i s/ONE/mine/ conflict; echo mine >> made; rm gone; chmod 700 merged");
    let before = session.listing();
    assert_eq!(left(&session.undo().unwrap()), ["conflict!", "gone!", "made!"]);
    let mut expected = before.clone();
    expected.insert(
        "merged".into(),
        Found::File(0o700, LINES.replace("seven", "mine").escape_default().to_string()),
    );
    assert_eq!(session.listing(), expected);
    session.redo().unwrap();
    assert_eq!(session.listing(), before);
}

#[test]
fn what_the_user_does_during_the_turn_stays_whether_or_not_tools_are_held() {
    for is_held in [true, false] {
        let mut session = Session::new(&[("agent", "old"), ("user", "old"), ("sub/deleted", "old")]);
        session.begin("work");
        session.tool(&[], |session| session.write("folder/agent", "new"));
        session.tick();
        session.shell("echo mine | tee made folder/made > user; rm sub/deleted");
        session.tick();
        if is_held {
            session.recorder.snapshot_before_writing(&session.workspace);
        }
        session.unheld_tool(&[], |session| session.write("agent", "new"));
        session.end();
        assert_eq!(left(&session.undo().unwrap()), ["folder/made", "made", "sub/deleted", "user"]);
        assert_eq!(
            session.shell("cat agent made user; ls folder sub"),
            "oldmine\nmine\nfolder:\nmade\n\nsub:\n"
        );
    }
}

#[test]
fn the_users_edit_between_two_of_the_agents_edits_to_one_file_stays() {
    let mut session = Session::new(&[("file", LINES)]);
    session.begin("work");
    session.tool(&["file"], |session| drop(session.shell("sed -i s/one/1/ file")));
    session.tick();
    session.shell("sed -i s/four/mine/ file");
    session.tool(&["file"], |session| drop(session.shell("sed -i s/seven/7/ file")));
    session.end();
    let report = session.undo().unwrap();
    assert_eq!((session.read("file"), left(&report)), (LINES.replace("four", "mine"), vec![]));
    assert!(!report.files[0].unnamed);
}

#[test]
fn an_ignored_or_large_file_is_never_deleted_for_having_come_into_view() {
    let mut session =
        Session::new(&[(".gitignore", ".env\ndata/\n*.log\nmoved/"), (".env", "KEY=1"), ("data/rows", "1")]);
    session.write("moved/rows", "2");
    session.write("six.bin", vec![6; 6 << 20]);
    session.write("huge.bin", vec![7; 17 << 20]);
    session.write("big.log", vec![8; 2 << 20]);
    session.tick();
    session.turn(
        ": > .gitignore; echo KEY=2 > .env; echo small | tee six.bin huge.bin > big.log; mv moved seen",
    );
    let report = session.undo().unwrap();
    assert_eq!(left(&report), ["big.log!", "data!", "huge.bin!", "moved!", "seen/rows!"]);
    assert_eq!(
        session.shell("cat .env data/rows seen/rows huge.bin big.log; wc -c < six.bin"),
        "KEY=112small\nsmall\n6291456\n"
    );
}

#[test]
fn a_new_build_folder_is_left_unasked_and_an_edit_that_no_snapshot_sees_is_named() {
    let mut session = Session::new(&[(".gitignore", "target\nvendor"), ("vendor/lib", "old")]);
    session.begin("work");
    session.tool(&["vendor/lib", "../outside"], |session| {
        drop(session.shell("mkdir target; echo new | tee vendor/lib > ../outside"))
    });
    session.end();
    let outside = format!("{}!", session.workspace.folder.with_file_name("outside").display());
    assert_eq!(left(&session.undo().unwrap()), [&outside, "target", "vendor/lib!"]);
}

#[test]
fn repositories_are_never_entered_or_run_and_the_files_of_a_nested_one_are_restored() {
    let mut session = Session::new(&[("top", "old"), ("nested/file", "old"), ("../.gitignore", "*")]);
    session.shell("git init -q; git add top; git commit -qm one; git -C nested init -q; git -C nested config core.fsmonitor 'touch ../ran'");
    session
        .turn("echo new | tee top > nested/file; git commit -qam two; echo staged > staged; git add staged");
    let repositories = || [".git", "nested/.git"].map(|folder| list(&session.path(folder)));
    let before = repositories();
    session.undo().unwrap();
    assert_eq!(repositories(), before);
    assert_eq!(session.shell("cat top nested/file; ls"), "oldoldnested\ntop\n");
    session.shell("git gc -q --prune=now");
    session.redo().unwrap();
    assert_eq!(session.read("nested/file"), "new\n");
}

#[test]
fn a_link_that_leads_out_is_never_followed() {
    let mut session = Session::new(&[("folder/file", "inside"), ("../outside/file", "outside")]);
    session.turn("echo new > folder/file; rm folder/file; ln -s ../outside out");
    session.shell("rmdir folder; ln -s ../outside folder");
    assert_eq!(left(&session.undo().unwrap()), ["folder/file!"]);
    assert_eq!(session.shell("cat ../outside/file; ls"), "outsidefolder\n");
}

#[test]
fn another_sessions_edit_during_a_command_stays_and_its_turn_holds_off_an_undo() {
    let mut session = Session::new(&[("mine", "old"), ("theirs", "old")]);
    let mut other = session.beside("second");
    other.begin("edit");
    session.begin("command");
    session.tool(&[], |session| {
        session.write("mine", "new");
        other.tool(&["theirs"], |other| other.write("theirs", "new"));
    });
    session.end();
    assert!(session.undo().unwrap_err().to_string().contains("A turn is running"));
    other.end();
    assert_eq!(left(&session.undo().unwrap()), ["theirs"]);
    assert_eq!([session.read("mine"), session.read("theirs")], ["old", "new"]);
}

#[test]
fn the_home_folder_and_those_above_it_get_no_checkpoints() {
    let session = Session::new(&[]);
    let is_refused = |folder: &Path| Workspace::refusal(&session.workspace.paths, folder).is_some();
    let home = session.home.path();
    assert_eq!(
        [home, home.parent().unwrap(), Path::new("/"), &session.path("")].map(is_refused),
        [true, true, true, false]
    );
}

#[test]
fn a_turn_without_a_checkpoint_is_never_undone_by_an_older_one() {
    let mut session = Session::new(&[("file", "0")]);
    session.turn("echo 1 > file");
    session.fail_after(Some((0, Failure::FullDisk)));
    session.turn("echo 2 > file");
    assert!(session.warnings.try_iter().any(|warning| warning.starts_with("No checkpoint")));
    session.restart();
    assert_eq!(session.undo().unwrap_err().to_string(), "This turn has no checkpoint");
    assert_eq!(session.read("file"), "2\n");
}

#[test]
fn a_turn_that_a_kill_cut_short_says_so_and_gives_back_what_it_recorded() {
    let mut session = Session::new(&[("first", "old"), ("second", "old")]);
    session.begin("work");
    session.tool(&[], |session| session.write("first", "new"));
    session.recorder.snapshot_before_writing(&session.workspace);
    session.write("second", "new");
    session.restart();
    assert!(session.undo().unwrap().missing.unwrap().contains("is missing"));
    assert_eq!([session.read("first"), session.read("second")], ["old", "new"]);
}

#[test]
fn an_agent_that_keeps_the_conversation_is_told_once_and_not_of_what_was_redone_first() {
    let mut session = Session::new(&[("file", "0")]);
    session.turn("echo 1 > file");
    session.turn("echo 2 > file");
    session.undo().unwrap();
    session.undo().unwrap();
    assert_eq!(session.undo().unwrap_err().to_string(), "There is no turn to undo");
    session.redo().unwrap();
    let told = notes(&session.workspace).unwrap();
    assert!(
        matches!(&told[..], [note] if note.contains("\"echo 2 > file\"") && note.contains("\"file\"")),
        "{told:?}"
    );
    session.recorder.deliver_notes(&session.workspace, told);
    session.redo().unwrap();
    assert!(notes(&session.workspace).unwrap()[0].contains("put back"));
    assert_eq!(session.read("file"), "2\n");
}

#[test]
fn a_fork_has_the_earlier_turns_and_redo_leads_back_until_it_has_gone_on() {
    let mut session = Session::new(&[("file", "0")]);
    session.turn("echo 1 > file");
    session.turn("echo 2 > file");
    let undo_into = |session: &Session, name: &str| {
        fork(&session.workspace, name, Some(2)).unwrap();
        let undo = Undo { seq: Some(2), fork: Some(name.into()), dry_run: false };
        crate::checkpoint::undo::undo(&session.workspace, &session.journal, undo).unwrap();
        Session { seq: 1, ..session.beside(name) }
    };
    let next = || continued(&session.workspace.paths, "", &session.path(""));
    let copy = undo_into(&session, "fork");
    assert_eq!((notes(&copy.workspace).unwrap().len(), next().as_deref()), (0, Some("fork")));
    assert_eq!((copy.redo().unwrap().session.as_deref(), next().as_deref()), (Some("first"), Some("first")));

    let mut copy = undo_into(&session, "second fork");
    copy.turn("echo more > other");
    assert!(copy.redo().unwrap_err().to_string().contains("gone on"));
    copy.undo().unwrap();
    copy.undo().unwrap();
    assert_eq!(copy.shell("cat *"), "0");
}

#[test]
fn what_the_user_renames_before_a_tool_that_is_not_held_stays_renamed() {
    let mut session = Session::new(&[("docs/note", "text"), ("old", "text"), ("file", "old")]);
    session.begin("work");
    session.tick();
    session.recorder.snapshot_before_writing(&session.workspace);
    session.shell("mv docs manual; mv old new");
    session.tick();
    for line in ["echo agent > file", "touch made"] {
        session.unheld_tool(&[], |session| drop(session.shell(line)));
    }
    session.end();
    session.undo().unwrap();
    assert_eq!(session.shell("find . -type f | sort; cat file"), "./file\n./manual/note\n./new\nold");
}

#[test]
fn a_file_whose_first_version_was_not_saved_is_not_taken_half_way_back() {
    let mut session = Session::new(&[]);
    session.write("large", vec![0; 17 << 20]);
    session.begin("work");
    for text in ["small", "smaller"] {
        session.tool(&[], |session| session.write("large", text));
    }
    session.end();
    let report = session.undo().unwrap();
    assert_eq!(
        (left(&report), report.files, session.read("large")),
        (vec!["large!".into()], vec![], "smaller".into())
    );
}

#[test]
fn files_in_a_folder_that_the_turn_made_read_only_are_restored() {
    let mut session = Session::new(&[("lib/file", "old")]);
    let before = session.listing();
    session.turn("echo new > lib/file; mkdir cache; touch cache/file; chmod -R a-w lib cache");
    assert_eq!((left(&session.undo().unwrap()), session.listing()), (vec![], before));
}

#[test]
fn a_new_session_with_the_id_of_an_old_one_has_none_of_its_turns() {
    let mut session = Session::new(&[]);
    session.turn("touch file");
    let mut namesake = session.beside("first");
    namesake.workspace.created = now();
    assert_eq!(namesake.undo().unwrap_err().to_string(), "There is no turn to undo");
}

#[test]
fn a_moved_file_stays_if_the_user_has_put_another_in_its_old_place() {
    let mut session = Session::new(&[("a", "only copy")]);
    session.begin("work");
    for line in ["mv a b", "mv b c"] {
        session.tool(&[], |session| drop(session.shell(line)));
    }
    session.end();
    session.write("a", "mine");
    assert_eq!(left(&session.undo().unwrap()), ["a!", "c!"]);
    assert_eq!([session.read("a"), session.read("c")], ["mine", "only copy"]);
}

#[test]
fn a_fork_before_the_prompt_that_carried_a_note_gets_the_note_again() {
    let mut session = Session::new(&[]);
    session.begin("next");
    session.recorder.deliver_notes(&session.workspace, vec!["undone".into()]);
    session.end();
    for (seq, expected) in [(Some(1), vec!["undone".to_owned()]), (None, vec![])] {
        fork(&session.workspace, "fork", seq).unwrap();
        assert_eq!(notes(&session.beside("fork").workspace).unwrap(), expected);
    }
}
