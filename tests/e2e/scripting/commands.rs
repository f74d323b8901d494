//! Slash commands, Lua and hooks without the full screen.

use super::ESCALATE;
use crate::rig::Rig;

const CONFIG: &str = r#"
return {
  on = { ["turn.ended"] = { note = "note" }, ["approval.asked"] = { rule = "rule" } },
  commands = {
    note = { run = function(ctx) ctx.exec { "sh", "-c", "echo " .. ctx.front_end .. " >> hooks" } end },
    rule = { run = function(ctx) ctx.run("approval.allow", { unattended = os.getenv "UNATTENDED" ~= nil }) end },
    order = {
      slash = "order",
      run = function(ctx)
        local drink = ctx.pick { title = "Which drink?", "tea", "milk" }
        if drink and ctx.confirm "Sure?" then
          ctx.send(("say %s for %s"):format(drink, ctx.prompt "For whom?"))
        end
      end,
    },
  },
}"#;

#[test]
fn a_goal_is_paused_and_not_replaced_by_the_word() {
    let rig = Rig::new(80, 24);
    let done = r#"tool update_goal {"action": "complete"}"#;
    rig.model().on("ship it", &format!("say Working\n{done}"));
    let output = rig.run_with_input(&["--cli"], "/goal ship it\n/goal pause\n/goal\n/exit\n");
    assert!(output.stdout.contains("Goal: ship it (paused)"), "{output:?}");
    assert!(!output.stderr.contains("not saved"), "{output:?}");
}

#[test]
fn a_hook_fires_in_print_and_answers_an_approval_only_if_it_says_unattended() {
    let rig = Rig::new(80, 24).config(CONFIG);
    rig.model().on("leave", &format!("{ESCALATE}\nsay Tried"));
    assert_eq!((rig.run(&["--print", "leave"]).code, rig.path("~/out").exists()), (2, false));
    let output = rig.clone().env("UNATTENDED", "1").run(&["--print", "leave"]);
    assert_eq!(
        (output.code, &*output.stdout, rig.path("~/out").exists()),
        (0, "Tried\n", true),
        "{output:?}"
    );
    assert_eq!(rig.read("hooks"), "print\nprint\n");
}

#[test]
fn luas_dialogs_take_lines_in_line_mode_and_need_a_person_in_print() {
    let rig = Rig::new(80, 24).config(CONFIG);
    let output = rig.run_with_input(&["--agent", "demo", "--cli"], "/order\n2\ny\nAda\n");
    assert!(output.code == 0 && output.stdout.ends_with("Echo: say milk for Ada\n"), "{output:?}");
    assert_eq!(rig.read("hooks"), "line\n");
    let output = rig.run(&["--agent", "demo", "--print", "/order"]);
    assert!(output.code == 2 && output.stderr.contains("Which drink?"), "{output:?}");
}

#[test]
fn a_script_forks_and_chooses_a_permission_but_cannot_consent() {
    let rig = Rig::new(80, 24);
    let output = rig.run_with_input(&["--cli"], "/permissions read-only\n/permissions\nhello\n");
    assert!(output.code == 0 && output.stdout.contains("◉ read-only"), "{output:?}");
    let output = rig.run(&["--continue", "--print", "/permissions danger-full-access"]);
    assert!(output.code == 2 && output.stderr.contains("Turn the sandbox off?"), "{output:?}");
    let output = rig.run(&["--continue", "--print", "/fork"]);
    assert!(output.code == 0 && output.stdout.contains("Forked."), "{output:?}");
}

#[test]
fn an_approval_in_line_mode_names_the_file_that_will_be_written() {
    let rig = Rig::new(80, 24).file("sub/a.txt", "");
    let write =
        r#"{"file_path":"b.txt","content":"b","sandbox_permissions":"workspace-write","justification":"x"}"#;
    rig.model().on("go", &format!("tool working_directory {{\"cd\":\"sub\"}}\nalso write {write}"));
    let output = rig.run_with_input(&["--cli"], "/permissions read-only\ngo\ny\n");
    assert!(
        output.stdout.contains("Approve write? It may write in the workspace.\n  sub/b.txt\n"),
        "{output:?}"
    );
    assert_eq!(rig.read("sub/b.txt"), "b");
}

/// A config that runs `body` at the first `event`.
fn with_hook(event: &str, body: &str) -> Rig {
    Rig::new(80, 24).config(&format!(
        "local fired
        return {{
          agents = {{ broken = {{ command = {{ 'false' }} }} }},
          on = {{ ['{event}'] = {{ once = 'once' }} }},
          commands = {{ once = {{ run = function(ctx) if not fired then fired = true {body} end end }} }},
        }}"
    ))
}

#[test]
fn what_a_hook_does_with_tabs_costs_a_run_neither_its_output_nor_its_session() {
    for body in ["ctx.run 'tab.new'", "ctx.run('tab.new', { agent = 'broken' })", "ctx.run 'session.new'"] {
        let rig = with_hook("turn.started", body);
        let output = rig.run_with_input(&["--agent", "demo", "--cli"], "hello\n");
        assert!(output.code == 0 && output.stdout.contains("Echo: hello"), "{body}: {output:?}");
    }
    let rig = with_hook("turn.ended", "ctx.run 'session.new'");
    let output = rig.run(&["--agent", "demo", "--json", "hello"]);
    assert!(output.code == 0 && !output.stdout.contains(r#""sessionId":"""#), "{output:?}");
}

#[test]
fn a_run_that_a_hook_ends_in_mid_turn_is_not_a_success() {
    let rig = with_hook("approval.asked", "ctx.run('app.quit', { warned = true })");
    assert_eq!(rig.run(&["--agent", "demo", "--print", "approve"]).code, 130);
}

#[test]
fn at_a_terminal_neither_a_waiting_hook_nor_a_broken_agent_takes_the_chat_away() {
    let rig = with_hook("approval.asked", "ctx.sleep(600)");
    let app = rig.start(&["--agent", "demo", "--cli"]);
    app.wait_for(">");
    app.send("/agent broken\r").wait_until("the prompt is back", |screen| screen.count(">") == 2);
    app.send("approve\r")
        .wait_until("it asks", |screen| screen.contains("rm -r build") && screen.contains("\n?"));
    app.send("y\r").wait_for("You allowed it.");
    // The hook still runs, and the turn may not have ended.
    app.press("ctrl-c").wait_for("Press Ctrl-C again");
    app.send("hello\r").wait_for("Echo: hello");
}

#[test]
fn a_hook_cannot_answer_a_later_request_through_the_palette() {
    let choose = "while ctx.exec({ 'test', '-e', 'now' }).code ~= 0 do ctx.sleep(0.02) end
        return ctx.run('command.choose', { name = 'approval.allow' })";
    let app = with_hook("approval.asked", choose).start(&["--agent", "demo"]);
    app.submit("approve").wait_for("Run this command?");
    app.press("esc").wait_for("Ready");
    app.submit("approve").wait_for("Run this command?");
    app.write("now", "");
    assert!(app.wait_for("no longer waits for approval").contains("Run this command?"));
}

#[test]
fn a_panel_is_printed_and_a_command_of_the_screen_is_refused() {
    let rig = Rig::new(80, 24);
    rig.run(&["--print", "say hello"]);
    let usage = rig.run(&["--continue", "--print", "/usage"]);
    assert!(usage.code == 0 && usage.stdout.contains("Output"), "{usage:?}");
    let help = rig.run(&["--agent", "demo", "--print", "/help"]).stdout;
    assert!(help.contains("/model") && !help.contains("/detach") && !help.contains("ctrl-"), "{help}");
    let refused = rig.run(&["--agent", "demo", "--print", "/terminal"]);
    assert!(refused.code == 1 && refused.stderr.contains("/terminal needs the full screen"), "{refused:?}");
}
