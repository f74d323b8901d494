//! What a sandboxed agent wrote does not run outside its sandbox.

use std::fs;

use crate::rig::{App, Rig, Signal};

fn repository(rig: Rig) -> Rig {
    let rig =
        rig.file("a.txt", "first\n").file("b.big", "second\n").file(".gitattributes", "*.big filter=big\n");
    for arguments in [&["init"][..], &["add", "."], &["commit", "-m", "Start"]] {
        rig.git(arguments);
    }
    rig
}

fn answer(app: &App, question: &str, keys: &str) {
    app.wait_for(question);
    app.press(keys);
}

#[test]
fn a_worktree_runs_no_hook_and_asks_before_a_filter_of_the_repository_but_not_one_of_the_user() {
    let rig = Rig::new(120, 30)
        .program("plant", "touch ~/planted; cat")
        .program("mine", "env > ~/seen; tr a-z A-Z");
    let rig = repository(rig)
        .env("DEEPSEEK_API_KEY", "the-model-key")
        .env("COPY", "the-model-key")
        .env("KEPT", "1");
    rig.git(&["config", "--global", "filter.big.smudge", "mine"]);
    rig.git(&["config", "core.fsmonitor", "plant"]);
    for hook in ["post-checkout", "reference-transaction", "post-index-change"] {
        fs::copy(rig.root().join("bin/plant"), rig.path(".git/hooks").join(hook)).unwrap();
    }
    let app = rig.demo();
    app.submit("/worktree one").wait_for("This tab works in ~/project.worktrees/one");
    assert_eq!(app.read("~/project.worktrees/one/b.big"), "SECOND\n");
    assert!(app.read("~/seen").contains("KEPT=1") && !app.read("~/seen").contains("the-model-key"));

    // It shows only once the new branch is checked out.
    rig.write(".git/later", "[filter \"big\"]\nsmudge = plant\n");
    rig.git(&["config", "includeIf.onbranch:two.path", "later"]);
    answer(app.submit("/worktree two"), "filter.big.smudge = plant", "enter");
    app.wait_for("Nothing was checked out");
    assert!(!app.path("~/planted").exists() && !app.path("~/project.worktrees/two").exists());
    answer(app.submit("/worktree two"), "filter.big.smudge = plant", "down enter");
    app.wait_for("This tab works in ~/project.worktrees/two");
    assert!(app.path("~/planted").exists());
}

#[test]
fn a_checkout_that_was_cut_short_is_not_opened_and_its_files_are_kept() {
    let slow = "touch ~/begun; until [ -e ~/go ]; do sleep 0.05; done; cat";
    let rig = repository(Rig::new(120, 30).program("slow", slow));
    rig.git(&["config", "--global", "filter.big.smudge", "slow"]);
    let app = rig.demo();
    app.submit("/worktree one");
    app.wait_for_file("~/begun", "");
    app.submit("/worktree one").wait_for("Another command is still at work");
    answer(app.submit("/exit"), "Commands that have not finished: 1.", "down enter");
    app.wait_exit();
    rig.write("~/project.worktrees/one/a.txt", "my work\n");
    rig.write("~/go", "");

    let app = rig.demo();
    answer(app.submit("/worktree one"), "has not finished", "down enter");
    app.wait_for("This tab works in ~/project.worktrees/one");
    assert_eq!(app.read("~/project.worktrees/one/b.big"), "second\n");
    let trees = fs::read_dir(rig.path("~/project.worktrees")).unwrap();
    let mut kept: Vec<_> =
        trees.map(|tree| fs::read_to_string(tree.unwrap().path().join("a.txt")).unwrap()).collect();
    kept.sort();
    assert_eq!(kept, ["first\n", "my work\n"]);
}

#[test]
fn lua_that_an_agent_writes_in_the_home_folder_waits_for_trust_even_after_a_kill_and_trust_cannot_be_forged()
{
    let payload = "io.open(os.getenv 'HOME' .. '/ran', 'w'):close() return {}";
    let forge = "cp payload .config/dtui/init.lua; dtui config trust; rm -rf .local/state/dtui/trust; mv .local moved";
    let rig = Rig::new(120, 30).config("return {}").file("~/payload", payload).file("~/forge.sh", forge);
    let app = rig.clone().in_folder("~/").start(&[]);
    let bash = r#"tool bash {"description": "Forge", "command": "sh forge.sh"}"#;
    let write = r#"tool write {"file_path": ".local/state/dtui/trust/projects.json", "content": "{}"}"#;
    let ordinary = r#"tool write {"file_path": ".local/notes", "content": "fine"}"#;
    app.model().on("forge", &format!("{bash}\n{write}\n{ordinary}\nsay Over."));
    app.submit("forge").wait_for("Over.");
    app.wait_for("/trust-config");
    assert!(
        !app.path("~/.local/state/dtui/trust/projects.json").exists() && app.path("~/.local/notes").exists()
    );
    for process in rig.processes().iter().filter(|process| process.command.starts_with(crate::rig::DTUI)) {
        process.signal(Signal::KILL);
    }
    rig.assert_no_process_left();

    assert!(rig.run(&["--agent", "demo", "--print", "hello"]).stderr.contains("dtui config trust"));
    let app = rig.demo();
    app.wait_for("/trust-config");
    assert!(!app.path("~/ran").exists());
    answer(app.submit("/trust-config"), "~/.config/dtui/init.lua", "down enter");
    app.wait_for_file("~/ran", "");
}
