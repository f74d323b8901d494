//! Faults of the disk and of dtui itself: nothing that was typed or stored is lost to them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::rig::{App, DTUI, Process, Rig, Signal, eventually};

const STATE: &str = "~/.local/state/dtui";

/// `/count` adds one to a number in `ctx.store`, and the status line shows it with the theme.
const COUNTER: &str = "return {
  commands = { count = { title = 'Count', slash = 'count', run = function(ctx)
    ctx.store.count = (ctx.store.count or 0) + 1
  end } },
  status = { probe = { priority = 100, view = function(ctx)
    return 'count-' .. (ctx.store.count or 0) .. ' is-' .. ctx.config.theme.dark
  end } },
}";

fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().flat_map(|entry| files_under(&entry.path())).collect(),
        Err(_) => Vec::from_iter(path.is_file().then(|| path.to_owned())),
    }
}

fn wait_stored(state: &Path, name: &str, text: &str) {
    let holds =
        |file: &PathBuf| fs::read(file).is_ok_and(|stored| String::from_utf8_lossy(&stored).contains(text));
    eventually(&format!("{name} holds {text:?}"), || files_under(&state.join(name)).iter().any(holds));
}

/// The shell's job and the engine, in no order.
fn dtuis(rig: &Rig) -> Vec<Process> {
    rig.processes().into_iter().filter(|process| process.command.starts_with(DTUI)).collect()
}

fn end_with(app: &App, signal: Signal) {
    dtuis(app).iter().for_each(|process| process.signal(signal));
    app.wait_exit();
    app.assert_no_process_left();
}

/// Runs dtui with a mount of its own on the state folder, since permissions do not stop root.
fn start_mounted(rig: &Rig, mount: &[&str], args: &[&str]) -> App {
    let state = rig.path(STATE);
    fs::create_dir_all(&state).unwrap();
    let command = [&["--dev-bind", "/", "/"], mount, &[state.to_str().unwrap(), DTUI], args].concat();
    let app = rig.spawn("bwrap", &command);
    app.wait_for("Ready");
    app
}

#[test]
fn with_a_read_only_state_folder_turns_run_and_the_draft_is_left_on_the_terminal() {
    let rig = Rig::new(140, 30).config(COUNTER);
    let app = start_mounted(&rig, &["--ro-bind", rig.path(STATE).to_str().unwrap()], &[]);
    app.model().on("hello", "say Good morning");
    app.type_text("hello").wait_for("Read-only file system");
    app.press("enter").wait_for_answer("Good morning");
    app.submit("/theme ember").wait_for("This choice is temporary");
    app.submit("/count").wait_for("ctx.store is not saved");
    app.wait_for("count-1 is-ember");
    app.type_text("half a thought").wait_for("half a thought");
    end_with(&app, Signal::TERM);
    app.assert_restored();
    assert!(app.wait_for("could not be saved").contains("half a thought"));
}

#[test]
fn a_full_disk_spoils_nothing_that_was_stored_and_saving_goes_on_once_there_is_room() {
    let rig = Rig::new(140, 30).config(COUNTER);
    let app = start_mounted(&rig, &["--size", "262144", "--tmpfs"], &["--agent", "demo"]);
    let state = PathBuf::from(format!("/proc/{}/root{}", dtuis(&rig)[0].id, rig.path(STATE).display()));
    app.submit("/count").wait_for("count-1");
    wait_stored(&state, "store", r#""count":1"#);
    app.type_text("before");
    wait_stored(&state, "drafts", "before");

    assert!(fs::write(state.join("ballast"), vec![1; 1 << 20]).is_err());
    app.type_text(" during").wait_for("No space left on device");
    wait_stored(&state, "drafts", "before");
    fs::remove_file(state.join("ballast")).unwrap();
    app.type_text(" after");
    wait_stored(&state, "drafts", "before during after");

    assert!(fs::write(state.join("ballast"), vec![1; 1 << 20]).is_err());
    app.type_text(" and last").wait_for("and last");
    end_with(&app, Signal::TERM);
    assert!(app.wait_for("could not be saved").contains("before during after and last"));
}

#[test]
fn whatever_damages_the_state_files_dtui_starts_and_saves_again() {
    let config = COUNTER.replacen('{', "{ agent = 'demo',", 1);
    let rig = Rig::new(140, 30).config(&config).file(".dtui/init.lua", "return {}");
    let state = rig.path(STATE);
    type Damage = fn(&[u8]) -> &[u8];
    let damages: [Damage; 4] = [
        |whole| &whole[..whole.len() / 2],
        |_| b"",
        |_| b"\xff\0\0\0\n[[[",
        |_| br#"{"version":1,"data":7}"#,
    ];
    let fill = || {
        let trusted = rig.run(&["trust"]);
        assert_eq!(trusted.code, 0, "{trusted:?}");
        let app = rig.demo();
        app.wait_for("count-0 is-default");
        app.submit("/count").wait_for("count-1");
        app.submit("/theme ember").wait_for("is-ember");
        app.submit("remember me").wait_for_answer("Echo: remember me");
        app.type_text("a draft");
        for (name, text) in [
            ("store", r#""count":1"#),
            ("choices", "ember"),
            ("agents", "demo"),
            ("trust", "project"),
            ("history.jsonl", "remember me"),
            ("drafts", "a draft"),
        ] {
            wait_stored(&state, name, text);
        }
        end_with(&app, Signal::KILL);
    };
    for damage in damages {
        fill();
        for file in files_under(&state) {
            fs::write(&file, damage(&fs::read(&file).unwrap())).unwrap();
        }
    }
    fill();
    assert!(state.join("store/user.damaged").exists());

    for draft in files_under(&state.join("drafts")) {
        fs::write(draft.with_file_name("images.json"), "{").unwrap();
    }
    let app = rig.demo();
    app.wait_for("count-1 is-ember");
    app.wait_for("a draft");
}

#[test]
fn a_kill_at_any_moment_leaves_every_file_whole_and_the_draft_and_no_process() {
    let rig = Rig::new(140, 30).config(COUNTER);
    let (state, mut random) = (rig.path(STATE), fastrand::Rng::with_seed(9));
    let app = rig.demo();
    app.type_text("precious");
    wait_stored(&state, "drafts", "precious");
    end_with(&app, Signal::KILL);
    for round in 0..16 {
        let app = rig.spawn(DTUI, &["--agent", "demo"]);
        if round % 2 == 1 {
            app.wait_for("precious");
            app.type_text("x");
        }
        // The pause only picks the moment: what follows must hold at every one.
        std::thread::sleep(Duration::from_millis(random.u64(..150)));
        if let Some(victim) = random.choice(dtuis(&rig)) {
            victim.signal(Signal::KILL);
        }
        app.wait_exit();
        rig.assert_no_process_left();
        app.assert_restored();
        for file in files_under(&state).iter().filter(|file| file.extension() == Some("json".as_ref())) {
            serde_json::from_slice::<serde_json::Value>(&fs::read(file).unwrap()).unwrap();
        }
    }
    rig.demo().wait_for("precious");
}

#[test]
fn two_dtuis_on_one_config_both_reload_it_and_keep_each_others_choices_and_drafts() {
    let rig = Rig::new(140, 30).config(COUNTER);
    let (first, second, state) = (rig.demo(), rig.demo(), rig.path(STATE));
    first.submit("/theme ember").wait_for("is-ember");
    second.submit("/count").wait_for("count-1");
    first.type_text("the first's");
    second.type_text("the second's");
    rig.save("init.lua", COUNTER.replace("count-", "total-"));
    assert!(first.wait_for("total-").contains("the first's"));
    assert!(second.wait_for("total-").contains("the second's"));
    wait_stored(&state, "drafts", "the first's");
    wait_stored(&state, "drafts", "the second's");
    end_with(&first, Signal::KILL);

    let third = rig.demo();
    third.wait_for("total-1 is-ember");
    let other = match third.wait_for("│ › the ").contains("the first's") {
        true => "the second's",
        false => "the first's",
    };
    rig.demo().wait_for(other);
}

#[test]
fn a_workspace_deleted_under_a_session_costs_neither_the_session_nor_the_draft() {
    let rig = Rig::new(140, 40).file(".dtui/init.lua", "return {}");
    assert_eq!(rig.run(&["trust"]).code, 0);
    let app = rig.start(&[]);
    app.model().on("one", "say Still here").on("two", "say Back again");
    app.submit("one").wait_for_answer("Still here");
    fs::remove_dir_all(app.workspace()).unwrap();
    app.type_text("see @src").wait_for("see @src");
    app.save("init.lua", COUNTER);
    assert!(app.wait_for("count-0").contains("see @src"));
    app.press("ctrl-u").wait_gone("see @src");
    fs::create_dir(app.workspace()).unwrap();
    app.submit("two").wait_for_answer("Back again");
    fs::remove_dir_all(app.workspace()).unwrap();
    assert!(app.quit().contains("--resume"));
    app.assert_restored();
    app.assert_no_process_left();
}
