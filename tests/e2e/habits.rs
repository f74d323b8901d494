//! `!` lines, filters, posts and prompt files, as a user meets them.

use crate::rig::{App, Output, Rig, Signal};

const ARMED: &str = "uns in your shell";

/// What the demo agent was given.
fn echo(output: &Output) -> &str {
    output.stdout.split_once("Echo: ").map_or("", |(_, prompt)| prompt.trim_end())
}

/// Types the `!` as a person does: alone, and then the rest.
fn type_command<'a>(app: &'a App, rest: &str) -> &'a App {
    app.press("!").wait_for(ARMED);
    // The pause is the input: without one, it would be a paste.
    std::thread::sleep(std::time::Duration::from_millis(30));
    app.type_text(rest)
}

#[test]
fn a_command_runs_outside_the_sandbox_goes_with_the_next_message_and_resumes_tidily() {
    let rig = Rig::new(80, 30).env("TZ", "UTC");
    rig.save("prompts/plan.md", "say mine");
    let today =
        || String::from_utf8(rig.command("date", &["+%a %b %d %Y"]).output().unwrap().stdout).unwrap();
    let (app, before) = (rig.start(&[]), today());
    type_command(&app, "echo $((6 * 7)) | tee ~/out").press("enter").wait_for("42");
    app.submit("say seen").wait_for_answer("seen");
    assert_eq!(rig.read("~/out"), "42\n");
    let request = rig.model().wait_for_request("say seen").to_string();
    assert!(request.contains(r"tee ~/out\n42\n[exit code 0]"), "{request}");
    assert!([before, today()].iter().any(|day| request.contains(&format!("Today's date: {}.", day.trim()))));
    // The agent keeps its own `/plan`.
    app.submit("/prompts:plan").wait_for_answer("mine");
    app.submit("/plan").wait_for("Plan mode");
    app.quit();

    let app = rig.start(&["--continue"]);
    let screen = app.wait_for("[exit code 0]").to_string();
    // The model's answer repeats all that it was given.
    assert_eq!(screen.matches("<user_shell_command>").count(), 1, "{screen}");
    assert!(screen.find("$ echo") < screen.find("<user_shell_command>"), "{screen}");
}

#[test]
fn only_a_typed_mark_runs_and_an_interrupt_ends_all_that_it_started() {
    let config = "return {
      keys = { global = { f5 = 'set', f6 = 'insert' } },
      commands = {
        set = { run = function(ctx) ctx.composer.set '!touch ran 3' end },
        insert = { run = function(ctx) ctx.composer.insert 'touch ran 4' end },
      },
    }";
    let rig = Rig::new(80, 40).config(config);
    let app = rig.demo();
    app.wait_for("Ask anything");
    app.paste("!touch ran 1").press("enter").wait_for_answer("Echo: !touch ran 1");
    app.send("!touch ran 2\r").wait_for_answer("Echo: !touch ran 2");
    app.press("f5").wait_for("only a typed !");
    app.press("enter").wait_for_answer("Echo: !touch ran 3");
    app.press("!").wait_for(ARMED);
    app.press("f6").wait_for("only a typed !");
    app.press("enter").wait_for_answer("Echo: !touch ran 4");
    app.press("up").wait_for("only a typed !");
    app.press("ctrl-c");
    assert!(!rig.path("ran").exists());

    type_command(&app, "!(setsid sleep 601 &); echo $((6 * 7)); sleep 602").wait_for("kept from the agent");
    app.press("enter").wait_for("42");
    rig.wait_for_process("sleep 601");
    app.press("esc").wait_for("interrupted");
    rig.wait_process_gone("sleep 60");
    app.press("up").wait_for(ARMED);
    app.press("enter");
    rig.wait_for_process("sleep 602");
    app.signal(Signal::TERM).wait_exit();
    rig.assert_no_process_left();
}

#[test]
fn line_mode_runs_a_typed_mark_and_no_other() {
    let rig = Rig::new(80, 40);
    let app = rig.start(&["--cli", "--agent", "demo"]);
    let prompt = |text: &str| app.wait_until(text, |screen| screen.to_string().trim_end().ends_with(text));
    prompt(">");
    app.paste("!touch ran 1").press("enter");
    prompt("Echo: !touch ran 1\n>");
    app.send("!touch ran 2\r");
    prompt("Echo: !touch ran 2\n>");
    type_command(&app, "!echo $((6 * 7)); exit 3").press("enter");
    prompt("[shell] echo $((6 * 7)); exit 3\n42\n(exit code 3)\n>");
    type_command(&app, "echo $((7 * 7)); sleep 600").press("enter").wait_for("49");
    app.press("ctrl-c");
    prompt("(did not finish)\n>");
    assert_eq!(rig.run_with_input(&["--cli", "--agent", "demo"], "!touch ran\n").code, 0);
    assert_eq!(echo(&rig.run(&["--print", "--agent", "demo", "!touch ran"])), "!touch ran");
    assert!(!rig.path("ran").exists());
}

#[test]
fn a_failed_filter_gives_the_text_back_and_a_broken_config_lets_nothing_past() {
    let config = "return { filters = { check = { run = function(ctx)
      ctx.post { title = 'Checked', output = #ctx.event.text .. ' bytes' }
      if ctx.event.text:find 'secret' then return nil, 'that is a secret' end
    end } } }";
    let rig = Rig::new(80, 24).config(config);
    let output = rig.run(&["--print", "--agent", "demo", "hello"]);
    assert_eq!((echo(&output), &*output.stderr), ("hello", "dtui: Checked\n5 bytes\n"));
    assert!(!output.stdout.contains("Checked"));
    let app = rig.demo();
    app.submit("my secret").wait_for("Not sent: that is a secret");
    app.wait_for("9 bytes");
    app.press("ctrl-w").submit("word").wait_for_answer("Echo: my word");
    app.quit();

    rig.save("init.lua", "return {");
    let app = rig.demo();
    app.submit("my secret").wait_for("Not sent: the config has filters");
}

#[test]
fn prompt_files_are_commands_once_trusted_and_never_take_a_name() {
    let rig = Rig::new(80, 24).file(".dtui/prompts/git/Ship.md", "Ship $1");
    rig.save(
        "prompts/fix.md",
        "\u{feff}---\r\ndescription: Fix an issue\r\nargument-hint: [number]\r\n---\r\nFix #$1\r\n",
    );
    rig.save("prompts/exit.md", "Find the exit");
    rig.save("prompts/review.md", "Review it my way");
    rig.save("prompts/empty.md", "");
    let print = |line: &str| rig.run(&["--print", "--agent", "demo", line]);
    let output = print("/fix 12");
    assert_eq!(echo(&output), "Fix #12");
    assert!(
        output.stderr.contains("prompts/empty.md: it has no text") && output.stderr.contains("not trusted")
    );
    assert!(!print("/git:ship it").stdout.contains("Ship it"));
    assert_eq!(echo(&print("/review")), "Review it my way");
    rig.run(&["trust"]);
    assert_eq!(echo(&print("/git:ship it")), "Ship it");
    assert_eq!((&*print("/exit").stdout, echo(&print("/prompts:exit"))), ("", "Find the exit"));

    let app = rig.demo();
    app.wait_for("it has no text");
    rig.save("prompts/empty.md", "No longer $ARGUMENTS");
    app.wait_gone("it has no text");
    app.type_text("/fix").wait_for("Fix an issue");
    app.press("ctrl-c ctrl-c").submit("/empty at all").wait_for_answer("Echo: No longer at all");
}
