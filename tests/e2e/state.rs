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

/// Kills one of dtui's two processes. The pause only picks the moment: what follows must hold at every one.
fn kill_soon(app: &App, random: &mut fastrand::Rng) {
    std::thread::sleep(Duration::from_millis(random.u64(..150)));
    random.choice(dtuis(app)).into_iter().for_each(|victim| victim.signal(Signal::KILL));
    app.wait_exit();
    app.assert_no_process_left();
    app.assert_restored();
    for file in files_under(&app.home()).iter().filter(|file| file.extension() == Some("json".as_ref())) {
        serde_json::from_slice::<serde_json::Value>(&fs::read(file).unwrap()).unwrap();
    }
}

/// Runs dtui with a mount of its own on `folder`, since permissions do not stop root.
fn start_mounted(rig: &Rig, folder: &str, mount: &[&str], args: &[&str]) -> App {
    let folder = rig.path(folder);
    fs::create_dir_all(&folder).unwrap();
    let command = [&["--dev-bind", "/", "/"], mount, &[folder.to_str().unwrap(), DTUI], args].concat();
    let app = rig.spawn("bwrap", &command);
    app.wait_for("dtui");
    app
}

fn start_read_only(rig: &Rig, folder: &str, args: &[&str]) -> App {
    start_mounted(rig, folder, &["--ro-bind", rig.path(folder).to_str().unwrap()], args)
}

/// Also gives the path by which the test reaches that small disk.
fn start_on_small_disk(rig: &Rig, folder: &str, args: &[&str]) -> (App, PathBuf) {
    let app = start_mounted(rig, folder, &["--size", "524288", "--tmpfs"], args);
    (app, format!("/proc/{}/root{}", dtuis(rig)[0].id, rig.path(folder).display()).into())
}

fn fill(disk: &Path) {
    assert!(fs::write(disk.join("ballast"), vec![1; 1 << 20]).is_err());
}

/// Types a draft that cannot be saved, and ends dtui.
#[track_caller]
fn assert_printed_at_the_end(app: &App, draft: &str) {
    app.type_text(draft).wait_for(draft);
    end_with(app, Signal::TERM);
    app.assert_restored();
    assert!(app.wait_for("could not be saved").contains(draft));
}

#[test]
fn with_a_read_only_state_folder_turns_run_and_the_draft_is_left_on_the_terminal() {
    let rig = Rig::new(140, 30).config(COUNTER);
    let app = start_read_only(&rig, STATE, &[]);
    app.model().on("hello", "say Good morning");
    app.type_text("hello").wait_for("Read-only file system");
    app.press("enter").wait_for_answer("Good morning");
    app.submit("/theme ember").wait_for("This choice is temporary");
    app.submit("/count").wait_for("ctx.store is not saved");
    app.wait_for("count-1 is-ember");
    assert_printed_at_the_end(&app, "half a thought");
}

#[test]
fn a_full_disk_spoils_nothing_that_was_stored_and_saving_goes_on_once_there_is_room() {
    let rig = Rig::new(140, 30).config(COUNTER);
    let (app, state) = start_on_small_disk(&rig, STATE, &["--agent", "demo"]);
    app.submit("/count").wait_for("count-1");
    wait_stored(&state, "store", r#""count":1"#);
    app.type_text("before");
    wait_stored(&state, "drafts", "before");

    fill(&state);
    app.type_text(" during").wait_for("No space left on device");
    wait_stored(&state, "drafts", "before");
    fs::remove_file(state.join("ballast")).unwrap();
    app.type_text(" after");
    wait_stored(&state, "drafts", "before during after");
    app.press("esc").wait_gone("No space left on device");

    fill(&state);
    app.type_text(" again").wait_for("No space left on device");
    app.press("enter").wait_for_answer("Echo: before during after again");
    fill(&state);
    assert_printed_at_the_end(&app, "the last words");
}

#[test]
fn when_dshs_home_fills_up_the_unsaved_turn_is_named_and_is_saved_once_there_is_room() {
    let rig = Rig::new(140, 30);
    let (app, home) = start_on_small_disk(&rig, "~/.dsh", &[]);
    // Too varied to compress into what is left of the log's last block.
    let mut random = fastrand::Rng::with_seed(1);
    let long: String = (0..1000).map(|_| format!("{:x} ", random.u64(..))).collect();
    app.model().on("one", &format!("say Begun [hold] {long} Ended")).on("two", "say Room again");
    app.submit("one").wait_for("Begun");
    fill(&home);
    app.model().release();
    assert!(app.wait_for("This turn is not saved").contains("no space left"));
    app.wait_for_answer("Ended");
    app.submit("two").wait_for("The message was not delivered");
    fs::remove_file(home.join("ballast")).unwrap();
    // Sent before the failed turn has ended, the message would be queued and then held.
    app.wait_for_answer("│ › two");
    app.press("enter").wait_for_answer("Room again");
    eventually("both turns are stored", || {
        let logs = files_under(&home.join("sessions")).into_iter().filter_map(|log| fs::File::open(log).ok());
        let stored = logs.flat_map(|log| zstd::decode_all(log).unwrap_or_default()).collect::<Vec<_>>();
        ["Ended", "Room again"].iter().all(|text| String::from_utf8_lossy(&stored).contains(text))
    });
    assert_eq!(app.model().prompts(), ["one", "two"]);
    app.quit();
    app.assert_no_process_left();
}

#[test]
fn a_read_only_or_damaged_dsh_home_is_named_and_the_message_waits_for_it_to_be_mended() {
    let rig = Rig::new(140, 30);
    let app = start_read_only(&rig, "~/.dsh", &["say Kept all along"]);
    app.wait_for("Read-only file system");
    end_with(&app, Signal::TERM);
    app.assert_restored();

    let damaged = rig.write("~/.dsh/storages/workspace.json", "{");
    let app = rig.start(&[]);
    app.wait_for("file is not valid JSON");
    assert_eq!(rig.read("~/.dsh/storages/workspace.json"), "{");
    fs::remove_file(damaged).unwrap();
    app.press("enter").wait_gone("Set up the agent");
    assert!(app.wait_for_answer("say Kept all along").contains("held") && app.model().prompts().is_empty());
    app.press("enter").wait_for_answer("  Kept all along");
    assert_eq!(app.model().prompts(), ["say Kept all along"]);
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
    let use_it = || {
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
        use_it();
        for file in files_under(&state) {
            fs::write(&file, damage(&fs::read(&file).unwrap())).unwrap();
        }
    }
    use_it();
    assert!(
        ["damaged", "4.damaged"].iter().all(|kept| state.join("store/user").with_extension(kept).exists())
    );

    rig.demo().wait_for("count-1 is-ember");
}

#[test]
fn a_damaged_draft_or_staged_image_is_named_once_and_kept_aside() {
    let rig = Rig::new(200, 30);
    let state = rig.path(STATE);
    let named =
        |name: &str| files_under(&state).into_iter().filter(|file| file.ends_with(name)).collect::<Vec<_>>();
    let damage = |name: &str| {
        let file = named(name).remove(0);
        let torn = fs::read(&file).unwrap().split_last().unwrap().1.to_vec();
        fs::write(&file, &torn).unwrap();
        torn
    };
    let kept_aside = |app: &App| {
        let screen = app.wait_for("is damaged");
        PathBuf::from(screen.line_with("is damaged").split_whitespace().last().unwrap())
    };
    image::RgbImage::new(4, 4).save(rig.path("shot.png")).unwrap();
    let app = rig.demo();
    app.submit("/attach shot.png").wait_for("[shot.png]");
    app.type_text("precious");
    wait_stored(&state, "drafts", r#""text":"precious""#);
    end_with(&app, Signal::KILL);

    let torn_image = damage("images.json");
    let app = rig.demo();
    let image = kept_aside(&app);
    app.wait_for("│ › precious");
    end_with(&app, Signal::TERM);

    let torn_text = damage("draft.json");
    let app = rig.demo();
    let text = kept_aside(&app);
    app.type_text("anew");
    wait_stored(&state, "drafts", "anew");
    end_with(&app, Signal::TERM);

    let app = rig.demo();
    assert!(!app.wait_for("│ › anew").contains("is damaged"));
    app.press("ctrl-u").quit();
    assert_eq!([fs::read(image).unwrap(), fs::read(text).unwrap()], [torn_image, torn_text]);
}

#[test]
fn a_kill_while_a_draft_changes_hands_leaves_every_file_whole_and_the_draft() {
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
        kill_soon(&app, &mut random);
    }
    rig.demo().wait_for("precious");
}

#[test]
fn a_kill_at_any_moment_of_a_turn_loses_no_message_sends_none_twice_and_leaves_no_process() {
    let rig = Rig::new(140, 200);
    let (state, mut random) = (rig.path(STATE), fastrand::Rng::with_seed(5));
    assert_eq!(rig.run(&["--print", "say", "Once upon a time"]).code, 0);
    type Moment = fn(&App, &str);
    let is_opened: Moment = |app, _| drop(app.wait_for("workspace-write"));
    let is_sent: Moment = |app, prompt| drop(app.model().wait_for_request(prompt));
    let moments: [(&str, &str, Option<Moment>, Moment); 7] = [
        ("while dsh starts", "hang", None, |app, _| drop(app.wait_for_process("--profile dtui"))),
        ("as the session opens", "hang", None, is_opened),
        ("on the way", "hang", Some(is_opened), |_, _| {}),
        ("with the model", "say [hold]", None, is_sent),
        ("in a flood", "stream 100000 2000", None, |app, _| drop(app.wait_for("A closing quote"))),
        ("in a command", r#"tool bash {"description": "Wait", "command": "sleep 614"}"#, None, |app, _| {
            app.wait_for_process("sleep 614");
        }),
        ("as the turn ends", "say The end", None, is_sent),
    ];
    for (prompt, script, before, moment) in moments {
        rig.model().on(prompt, script);
        let app = rig.start(&["--continue"]);
        before.into_iter().for_each(|before| before(&app, prompt));
        app.type_text(prompt);
        wait_stored(&state, "drafts", prompt);
        moment(app.press("enter"), prompt);
        kill_soon(&app, &mut random);
    }
    let output = rig.run(&["--continue", "--print", "say", "Ever after"]);
    assert_eq!(output.stdout, "Ever after\n", "{output:?}");
    let conversation = rig.model().wait_for_request("Ever after")["body"]["messages"].to_string();
    assert!(conversation.contains("Once upon a time"));
    for (prompt, ..) in moments {
        assert!(conversation.matches(prompt).count() <= 1, "{prompt:?} was sent twice");
        if !conversation.contains(prompt) {
            wait_stored(&state, "drafts", prompt);
        }
    }
}

#[test]
fn two_dtuis_on_one_config_both_reload_it_and_keep_each_others_choices_history_and_drafts() {
    let rig = Rig::new(140, 30).config(COUNTER);
    let (first, second, state) = (rig.demo(), rig.demo(), rig.path(STATE));
    first.submit("from one");
    second.submit("from two").wait_for_answer("Echo: from two");
    first.wait_for_answer("Echo: from one");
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
    third
        .press("ctrl-r")
        .wait_until("both histories", |screen| screen.contains("from one") && screen.contains("from two"));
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
