//! What the agent has: skills, tools, MCP servers and plugins.

use super::{Stage, selected};
use crate::rig::{Rig, Signal, tools};

const TOKEN: &str = "ghp_0123456789abcdef";
const SKILL: &str =
    "---\nname: review\ndescription: Looks for bugs and missing tests.\n---\nRead every line twice.\n";

#[test]
fn skills_and_mcp_servers_on_dsh() {
    let (python, server) = (tools::python(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp_server.py"));
    let servers = format!(
        "table = {{ command = {{ {python:?}, {server:?} }} }}, mute = {{ command = {{ 'true' }}, env = {{ GH_TOKEN = '{TOKEN}' }} }}"
    );
    let rig = Rig::new(80, 24).file(".agents/skills/review/SKILL.md", SKILL);
    Stage::dsh(rig, &format!("agents = {{ dsh = {{ mcp = {{ {servers} }} }} }}")).in_turn(&[
        mcp_tools_are_listed_by_server_and_a_server_without_any_is_flagged,
        a_token_of_an_mcp_server_is_in_no_card_or_export,
        a_skill_is_inserted_before_the_draft_and_reaches_the_model,
    ]);
}

fn a_token_of_an_mcp_server_is_in_no_card_or_export(app: &Stage) {
    app.write("token.txt", format!("found {TOKEN}"));
    app.turn("look", r#"tool bash {"description": "Look", "command": "cat token.txt"}"#);
    app.wait_for("found [redacted]");
    for (action, file, outcome) in
        [("Export Markdown", "talk.md", "/talk.md"), ("Export the raw log", "talk.zip", "cannot mask")]
    {
        app.command("Open recovery").wait_for("A fork copies only");
        app.choose(action);
        app.wait_for("never overwritten");
        app.press("ctrl-u").submit(file).wait_for(outcome);
    }
    assert!(app.read("talk.md").contains("found [redacted]") && !app.path("talk.zip").exists());
    app.press("esc").wait_gone("never overwritten");
    app.close();
}

fn a_skill_is_inserted_before_the_draft_and_reaches_the_model(app: &Stage) {
    app.type_text("the parser");
    app.command("Open skills").wait_for("Looks for bugs");
    app.type_text("review").wait_until("the skill", |screen| selected(screen, "/review"));
    app.snapshot("Skills");
    app.press("enter").wait_for("/review the parser");
    app.press("enter");
    let request = app.model().wait_for_request("/review the parser");
    assert!(request["body"].to_string().contains("Read every line twice."));
}

#[test]
fn a_panel_says_that_it_is_loading_and_then_why_it_failed() {
    let app = Stage::patched(Rig::new(80, 24), "- {id: skill, disabled: true}");
    let harness = app.wait_for_process("--profile dtui");
    harness.signal(Signal::STOP);
    app.submit("/skills").wait_for("Loading…");
    harness.signal(Signal::CONT);
    app.wait_for("✗ skill registry is absent");

    harness.signal(Signal::STOP);
    app.wait_for("ctrl-r\u{a0}try\u{a0}again");
    app.press("ctrl-r").wait_for("Loading…");
    harness.signal(Signal::CONT);
    app.wait_for("✗ skill registry is absent");
}

fn mcp_tools_are_listed_by_server_and_a_server_without_any_is_flagged(app: &Stage) {
    let inventory = app.command("Open MCP inventory").wait_for("table · 1 tool");
    assert!(inventory.line_with("mute").contains("no tools"));
    app.snapshot("MCP inventory");
    app.close();

    app.submit("/tools").wait_for("Built in");
    app.type_text("ping table").wait_until("the tool", |screen| selected(screen, "Answers with a pong."));
    app.snapshot("Tools");
    app.close();
    app.turn("call it", "tool mcp__table__ping {}");
    assert!(app.wait_for("pong from the server").contains("✓ Ping  table"));
}

#[test]
fn a_plugin_is_turned_off_and_on_live_but_never_the_bridge() {
    let app = Stage::patched(Rig::new(80, 24), "- insert: [{id: broken, name: no-such-package}]");
    app.command("Open plugins").wait_until("the failure first", |screen| selected(screen, "✗ broken"));
    app.wait_for("Cannot find");
    app.choose("dtui-bridge");
    app.wait_for("so it stays on");

    app.close();
    app.dismiss("so it stays on");

    app.command("Open plugins").wait_for("broken");
    app.choose("tool-todo");
    app.wait_until("it to be off", |screen| selected(screen, "disabled"));
    app.snapshot("Plugins");
    app.close();
    app.turn("without", "");
    assert!(!app.model().wait_for_request("without")["body"]["tools"].to_string().contains("todo_write"));

    app.command("Open plugins").wait_for("broken");
    app.choose("tool-todo");
    app.wait_until("it to be on", |screen| selected(screen, "active"));
    app.close();
    app.turn("with it", "");
    assert!(app.model().wait_for_request("with it")["body"]["tools"].to_string().contains("todo_write"));
}
