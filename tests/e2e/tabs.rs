//! Several sessions at once.

use crate::rig::{App, Rig};

fn harnesses(app: &App) -> usize {
    app.processes().iter().filter(|process| process.command.contains("--profile dtui")).count()
}

#[test]
fn tabs_on_dsh() {
    Rig::new(100, 24).start(&[]).in_turn(&[
        a_hidden_tab_keeps_its_draft_shows_that_it_needs_you_and_gets_its_own_answer,
        a_tab_is_not_closed_over_a_running_job,
    ]);
}

fn a_hidden_tab_keeps_its_draft_shows_that_it_needs_you_and_gets_its_own_answer(app: &App) {
    let escalate = |file: &str| {
        let rest = r#""sandbox_permissions": "danger-full-access", "justification": "Outside""#;
        format!(r#"tool bash {{"description": "Touch", "command": "touch ../{file}", {rest}}}"#)
    };
    let gate = r#"tool bash {"description": "Wait", "command": "until [ -e go ]; do sleep .05; done"}"#;
    app.model().on("one", &format!("{gate}\n{}\nsay First over.", escalate("first")));
    app.model().on("two", &format!("{}\nsay Second over.", escalate("second")));
    app.submit("one").wait_for("until [");
    app.type_text("first draft").press("alt-t").wait_gone("first draft");
    app.submit("two").wait_for_ask("touch ../second");
    app.write("go", "");
    assert!(!app.wait_for("1 ?").contains("../first"));

    app.press("n").wait_for_answer("Second over.");
    assert!(app.press("alt-j").wait_for_ask("touch ../first").contains("first draft"));
    app.press("y").wait_for_answer("First over.");
    assert!(app.path("~/first").exists() && !app.path("~/second").exists());
    assert_eq!(harnesses(app), 1);
    app.press("ctrl-u alt-2").submit("/close").wait_gone("2 ○");
}

#[test]
fn tabs_on_different_agents_show_how_their_turns_ended() {
    let app = Rig::new(100, 24).start(&[]);
    app.model().on("slow", "say Begun [hold] finished");
    app.submit("slow").wait_for("Begun");
    app.submit("/agent demo").wait_for("This is the demo");
    app.model().release();
    app.wait_for("1 ✓");
    app.submit("hello").wait_for_answer("Echo: hello");
    let overview = app.press("alt-o").wait_for("Open sessions");
    assert!(overview.contains("done") && overview.contains("idle"), "{overview:?}");
    app.press("up enter").wait_for("Begun finished");
    app.submit("/close").wait_for("Echo: hello");
    app.wait_process_gone("--profile dtui");
}

#[test]
fn a_worktree_session_works_on_its_own_branch_and_closing_it_deletes_nothing() {
    let rig = Rig::new(100, 24).file("README", "hello\n");
    for arguments in [&["init"][..], &["add", "."], &["commit", "-m", "Start"]] {
        rig.git(arguments);
    }
    let app = rig.start(&[]);
    app.submit("/worktree bad..name").wait_for("cannot be the name of a branch");
    app.submit("/worktree fix/typo").wait_for("This tab works in ~/project.worktrees/fix-typo");
    app.model().on("write", "tool write {\"file_path\": \"new.txt\", \"content\": \"work\"}\nsay Written.");
    app.submit("write").wait_for_answer("Written.");
    app.submit("/close").wait_gone("Written.");
    assert_eq!(app.read("~/project.worktrees/fix-typo/new.txt"), "work");
    assert!(!app.path("new.txt").exists() && rig.git(&["branch"]).contains("fix/typo"));

    app.submit("/worktree fix-typo").wait_for("is the worktree of another branch");
    app.submit("/worktree fix/typo").wait_for("This tab works in ~/project.worktrees/fix-typo");
    rig.git(&["branch", "older"]);
    app.submit("/worktree older").wait_for("This tab works in ~/project.worktrees/older");
    assert_eq!(app.read("~/project.worktrees/older/README"), "hello\n");
}

#[test]
fn closing_a_tab_keeps_its_draft_and_quitting_warns_of_work_in_another() {
    let app = Rig::new(100, 24).demo();
    app.submit("wait").wait_for("Working");
    app.press("alt-t").type_text("half a thought").press("ctrl-p").type_text("close this tab");
    app.press("enter").wait_for("comes back in the next new session");
    app.press("alt-t").wait_for("half a thought");
    app.press("ctrl-c ctrl-c").wait_for("stops the work in other tabs");
}

fn a_tab_is_not_closed_over_a_running_job(app: &App) {
    let job = r#"{"description": "Serve", "command": "sleep 731", "run_in_background": true}"#;
    app.model().on("serve", &format!("tool bash {job}\nsay Serving."));
    app.submit("serve").wait_for_answer("Serving.");
    app.press("alt-t alt-1").submit("/close").wait_for("A job or subagent is running in that tab");
    app.wait_for_process("sleep 731");
}

#[test]
fn quitting_with_several_sessions_says_which_each_command_resumes() {
    let app = Rig::new(120, 24).start(&[]);
    app.submit("one").wait_for_answer("Echo: one");
    app.wait_for("Fake session title");
    app.press("alt-t").submit("two").wait_for_answer("Echo: two");
    let screen = app.quit();
    assert_eq!(screen.count("Resume with: dtui --resume"), 2, "{screen:?}");
    assert!(screen.contains("Fake session title"), "{screen:?}");
}

#[test]
fn an_answer_counts_when_the_next_key_goes_to_another_tab() {
    let app = Rig::new(100, 24).demo();
    app.submit("approve").wait_for("rm -r build");
    app.press("alt-t").submit("approve").wait_for_ask("rm -r build");
    app.press("y alt-j").wait_for("2 ✓");
    app.wait_for("▎1 ?");
}

#[test]
fn tabs_come_back_after_a_quit_and_after_a_kill_with_their_agents_folders_and_drafts() {
    let config = format!(
        "return {{
          agent = 'robot',
          agents = {{ robot = {{ kind = 'acp', command = {{ 'python3', '{}/acp/scripted.py' }} }} }},
          keys = {{ global = {{
            f5 = {{ 'tab.new', agent = 'demo', cwd = '~/side' }},
            f6 = {{ 'tab.new', cwd = '~/doomed' }},
          }} }},
        }}",
        crate::acp::FIXTURES
    );
    let rig = Rig::new(120, 24).config(&config).file("~/side/.keep", "").file("~/doomed/.keep", "");
    let app = rig.start(&["--reopen"]);
    app.wait_for("This project has no tabs to reopen");
    app.submit("hello").wait_for_answer("Echo: hello");
    app.type_text("first draft").press("f5").wait_gone("first draft");
    app.type_text("second draft").wait_for("second draft");
    app.press("f6").wait_gone("second draft");
    app.type_text("third draft").press("alt-2").wait_for("second draft");
    app.press("ctrl-p").submit("quit").wait_exit();
    std::fs::remove_dir_all(rig.path("~/doomed")).unwrap();

    let app = rig.start(&["--reopen"]);
    app.wait_for("doomed is not a folder");
    let has_all = |app: &App| {
        app.wait_for("second draft");
        app.wait_for("~/side");
        app.press("alt-3").wait_for("third draft");
        app.press("alt-1").wait_for("first draft");
        app.wait_for("Echo: hello");
    };
    has_all(&app);
    let visitor = rig.start(&[]);
    visitor.submit("/reopen").wait_for("This project has no tabs to reopen");
    visitor.quit();

    let lists =
        || std::fs::read_dir(rig.path("~/.local/state/dtui/tabs")).unwrap().next().unwrap().unwrap().path();
    let is_shown = |number: usize| {
        let list = std::fs::read_dir(lists()).unwrap().next().unwrap().unwrap().path().join("tabs.json");
        let list: serde_json::Value = serde_json::from_slice(&std::fs::read(list).unwrap()).unwrap();
        list["data"][number - 1]["is_current"] == true
    };
    crate::rig::eventually("the first tab in the list", || is_shown(1));
    app.press("alt-2");
    crate::rig::eventually("the second tab in the list", || is_shown(2));
    for process in app.processes().iter().rev() {
        process.signal(crate::rig::Signal::KILL);
    }
    app.wait_exit();
    app.assert_no_process_left();
    has_all(&rig.start(&["--reopen"]));
}
