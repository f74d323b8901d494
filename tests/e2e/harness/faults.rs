use crate::rig::{App, Process, Rig, Signal, eventually};
use crate::terminal::{job_and_engine, status};

fn harness(app: &App) -> Process {
    app.wait_for_process("--profile dtui")
}

fn turn(app: &App, answer: &str) {
    let prompt = format!("prompt {}", fastrand::u32(..));
    app.model().on(&prompt, &format!("say {answer}"));
    app.submit(&prompt).wait_for_answer(answer);
}

#[test]
fn a_killed_harness_is_restarted_and_resumed_three_times_and_then_left_to_the_user() {
    let app = Rig::new(120, 50).start(&[]);
    turn(&app, "Before the fall");
    app.model().on("work", r#"tool bash {"description": "Wait", "command": "sleep 613"}"#);
    app.submit("work").wait_for_process("sleep 613");
    app.type_text("a draft");
    for round in 0..3 {
        let victim = harness(&app);
        victim.signal(Signal::KILL);
        eventually("another harness runs", || harness(&app).id != victim.id);
        app.wait_for_answer("It was started again, and this session was resumed.");
        assert!(app.screen().contains("a draft"));
        app.press("ctrl-u").wait_gone("a draft");
        turn(&app, &format!("Still here {round}"));
        app.type_text("a draft");
    }
    app.wait_process_gone("sleep 613");
    assert!(app.wait_for("a draft").contains("Before the fall"));
    app.press("ctrl-u").wait_gone("a draft");

    harness(&app).signal(Signal::KILL);
    app.wait_for("dsh has stopped 4 times");
    app.wait_for("Start it again");
    app.press("enter").wait_gone("Set up the agent");
    turn(&app, "Back for good");
    assert_eq!(app.model().prompts().iter().filter(|prompt| *prompt == "work").count(), 1);
    app.quit();
    app.assert_restored();
    app.assert_no_process_left();
}

#[test]
fn a_frozen_harness_is_replaced_and_a_message_in_doubt_is_held_and_not_sent_again() {
    let app = Rig::new(120, 40).config("return { agents = { dsh = { timeout = 25 } } }").start(&[]);
    turn(&app, "Before the frost");
    turn(&app, "Getting colder");
    harness(&app).signal(Signal::STOP);
    app.submit("say in doubt").wait_for("It was not sent again");
    let screen = app.wait_for("dsh stopped answering. It was started again");
    assert!(screen.contains("say in doubt") && screen.contains("Before the frost"), "{screen}");
    app.press("ctrl-u").wait_gone("say in doubt");
    turn(&app, "Thawed");
    assert!(!app.model().prompts().contains(&"say in doubt".to_owned()));
    harness(&app).signal(Signal::STOP);
    app.quit();
    app.assert_no_process_left();
}

#[test]
fn garbage_torn_lines_and_a_100_mb_line_cost_nothing_of_the_answer() {
    let noise = r#"
        const write = text => process.stdout.constructor.prototype.write.call(process.stdout, text)
        export function apply(ctx) {
          ctx.on('session/event', (_, { type }) => {
            if (type === 'turn/start') write(Buffer.from([0xff, 0xfe, 0, 10, ...Buffer.from('[1]\n{"type": 5}\n{}\n')]))
            if (type === 'step/start') write('x'.repeat(100e6))
            if (type === 'assistant/message') write('{"type":"item","streamId":"3","val')
          }, { global: true })
        }"#;
    let rig = Rig::new(120, 40)
        .file("noise.mjs", noise)
        .file("noise.yml", "- insert: [{id: noise, name: ./noise.mjs}]");
    let app = rig.start(&["--patch", "noise.yml"]);
    turn(&app, "Heard through the noise");
    app.submit("/log").wait_for("skipped a message of more than 64 MiB");
    assert!(app.screen().contains(r#""streamId":"3","val"#));
}

#[test]
fn a_model_that_errs_drops_or_hangs_leaves_dtui_ready() {
    let app = Rig::new(120, 60).start(&[]);
    app.submit("fail 500 2").wait_for("fake failure 500 (retry 2 of 5");
    app.wait_for_answer("Recovered.");
    app.model().on("drop", "say Half an ans [hold] [drop]");
    app.submit("drop").wait_for("Half an ans");
    app.model().release();
    assert!(!app.wait_for_answer("stream ended before").contains("Half an ans"));
    app.model().on("stall", "say Stalling [hold] forever");
    app.submit("stall").wait_for("Stalling");
    app.press("esc").wait_for_answer("Stalling");
    app.model().on("mute", "say [hold]");
    app.submit("mute").model().wait_for_request("mute");
    app.press("esc").wait_for_answer("mute");
    app.submit("fail 503").wait_for("fake failure 503 (retry 1 of 5");
    app.submit("queued behind").press("esc").wait_for_answer("held");
    turn(&app, "Fine again");
    let prompts = app.model().prompts();
    assert!(!prompts.contains(&"queued behind".to_owned()), "{prompts:?}");
    app.quit();
    app.assert_restored();
    app.assert_no_process_left();
}

#[test]
fn a_terminal_that_stops_reading_holds_up_neither_the_turns_nor_the_end() {
    let app = Rig::new(200, 60).start(&[]);
    app.model().on("flood", "stream 3000 1500").on("next", "say Caught up");
    app.submit("flood").wait_for("A closing quote");
    app.stall(true).submit("next").model().wait_for_request("next");
    app.stall(false).wait_for_answer("Caught up");

    app.stall(true).submit("stream 100000 1500").model().wait_for_request("stream 100000");
    for _ in 0..50 {
        app.press("ctrl-l");
    }
    app.type_text("unseen words").signal(Signal::TERM).wait_process_gone("--profile dtui");
    assert_eq!(app.stall(false).wait_exit(), 143);
    app.assert_restored();
    app.assert_no_process_left();
    app.demo().wait_for("│ › unseen words");
}

#[test]
fn killing_dtui_leaves_no_process_and_keeps_what_had_streamed() {
    let rig = Rig::new(100, 30);
    rig.model().on("go", "say So far so good [hold] never");
    let mut chat = rig.piped(&["--cli"]);
    chat.write("go\n");
    chat.wait_for("So far so good");
    chat.signal(Signal::KILL);
    rig.assert_no_process_left();
    let app = rig.start(&["--continue"]);
    app.wait_for_answer("So far so good");
    turn(&app, "And on");
}

/// The system wakes a stopped process group when it loses its last parent in the session.
#[test]
fn a_frozen_harness_does_not_outlive_an_engine_that_is_killed() {
    let app = Rig::new(100, 30).start(&["--agent", "dsh"]);
    turn(&app, "Before the frost");
    let frozen = harness(&app);
    frozen.signal(Signal::STOP);
    eventually("it has stopped", || {
        let threads = std::fs::read_dir(format!("/proc/{}/task", frozen.id)).unwrap().flatten();
        let mut ids = threads.map(|thread| thread.file_name().to_str().unwrap().parse().unwrap());
        ids.all(|id| status(&Process { id, ..frozen.clone() }, 0) == "T")
    });
    job_and_engine(&app).1.signal(Signal::KILL);
    assert_eq!(app.wait_exit(), 137);
    app.assert_no_process_left();
}

#[test]
fn a_session_outlives_its_workspace_and_a_torn_log() {
    let rig = Rig::new(120, 30);
    let output = rig.clone().in_folder("~/gone").run(&["--json", "say", "Once upon a time"]);
    let id =
        regex::Regex::new("session-[0-9a-f-]+").unwrap().find(&output.stdout).unwrap().as_str().to_owned();
    std::fs::remove_dir(rig.path("~/gone")).unwrap();
    let project = std::fs::read_dir(rig.path("~/.dsh/sessions")).unwrap().next().unwrap().unwrap().path();
    let log = project.join(&id).join("session.v4.jsonl.zstd");
    let frame =
        zstd::encode_all(&b"{\"type\":\"turn/start\",\"seq\":99,\"time\":1,\"data\":{\"turn\":2}}\n"[..], 1)
            .unwrap();
    std::fs::write(&log, [&std::fs::read(&log).unwrap(), &frame[..frame.len() / 2]].concat()).unwrap();

    let app = rig.start(&["--resume", &id]);
    assert!(app.wait_for("no longer exists").contains("Once upon a time"));
    app.model().on("go on", "say Still talking");
    app.submit("go on").wait_for("The message was not delivered");
    std::fs::create_dir(rig.path("~/gone")).unwrap();
    app.press("enter").wait_for_answer("Still talking");
}

#[test]
fn a_session_follows_its_project_through_a_link_or_by_a_move() {
    let shell = |command| format!(r#"tool bash {{"command":"{command}","description":"Write"}}"#);
    let rig = Rig::new(160, 30);
    let first = rig.clone().in_folder("~/old").run(&["--json", "say Once upon a time"]);
    let id = regex::Regex::new("session-[0-9a-f-]+").unwrap().find(&first.stdout).unwrap().as_str();
    std::fs::rename(rig.path("~/old"), rig.path("~/new")).unwrap();
    let rig = rig.in_folder("~/new");
    assert!(rig.run(&["--continue", "--json", "hi"]).stderr.contains(&format!("--resume {id}")));

    std::os::unix::fs::symlink("new", rig.path("~/old")).unwrap();
    let linked = rig.run(&["--continue", "--json", &shell("echo one > linked")]);
    assert!(linked.stdout.contains(id), "{}", linked.stderr);
    assert_eq!(rig.read("~/new/linked"), "one\n");

    std::fs::remove_file(rig.path("~/old")).unwrap();
    let app = rig.start(&["--resume", id]);
    app.wait_for("/move goes on in");
    assert!(app.submit("/move").wait_for("Moved.").contains("Once upon a time"));
    app.submit(&shell("echo two > moved")).wait_for_file("~/new/moved", "two");
    assert!(!rig.path("~/old").exists());
}

#[test]
fn a_session_that_another_dtui_holds_is_read_only_until_it_is_resumed_again() {
    let rig = Rig::new(120, 30);
    let mut holder = rig.piped(&["--cli"]);
    holder.write("say Held by the first\n/resume\n");
    holder.wait_for("session-");
    let refused = rig.run(&["--continue", "--json", "hi"]);
    assert!(
        refused.code == 1 && refused.stderr.contains("Another process has this session open"),
        "{refused:?}"
    );
    let id = regex::Regex::new("session-[0-9a-f-]+").unwrap().find(&refused.stdout).unwrap().as_str();
    let app = rig.start(&["--continue"]);
    assert!(app.wait_for("read-only").contains("Held by the first"));
    assert_eq!(holder.finish().code, 0);
    app.submit(&format!("/resume {id}")).wait_gone("read-only");
    turn(&app, "Now the second's");
}
