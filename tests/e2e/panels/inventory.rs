//! What the agent has: skills, tools, MCP servers and plugins.

use super::{Stage, selected};
use crate::rig::{Rig, Signal, tools};

const SKILL: &str =
    "---\nname: review\ndescription: Looks for bugs and missing tests.\n---\nRead every line twice.\n";

#[test]
fn a_skill_is_inserted_before_the_draft_and_reaches_the_model() {
    let app = Stage::dsh(Rig::new(80, 24).file(".agents/skills/review/SKILL.md", SKILL), "");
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

#[test]
fn mcp_tools_are_listed_by_server_and_a_server_without_any_is_flagged() {
    let (python, server) =
        (tools::require("python3"), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp_server.py"));
    let servers =
        format!("table = {{ command = {{ {python:?}, {server:?} }} }}, mute = {{ command = {{ 'true' }} }}");
    let app = Stage::dsh(Rig::new(80, 24), &format!("agents = {{ dsh = {{ mcp = {{ {servers} }} }} }}"));
    let inventory = app.command("Open MCP inventory").wait_for("table · 1 tool");
    assert!(inventory.line_with("mute").contains("no tools"));
    app.snapshot("MCP inventory");
    app.close();

    app.submit("/tools").wait_for("Built in");
    app.type_text("ping table").wait_until("the tool", |screen| selected(screen, "Answers with a pong."));
    app.snapshot("Tools");
    app.close();
    app.turn("call it", "tool mcp__table__ping {}");
    assert!(app.wait_for("pong from the server").contains("✓ table/ping"));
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
