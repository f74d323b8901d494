//! What the agent is doing: jobs, subagents, its plan, and the notices that lead to them.

use super::{Stage, selected};
use crate::rig::Rig;

#[test]
fn a_job_is_followed_live_from_its_notice_and_cancelled_only_when_confirmed() {
    let script =
        "echo first; until [ -e go ]; do sleep 0.1; done; printf '\\033[32msecond\\n'; exec sleep 600";
    let app = Stage::dsh(Rig::new(80, 24).file("watch.sh", script), "");
    app.press("ctrl-b").wait_for("No jobs.");
    app.close();
    app.turn(
        "watch it",
        r#"tool bash {"description": "Watch", "command": "sh watch.sh", "run_in_background": true}"#,
    );
    app.wait_for("1 job");

    app.press("ctrl-y").wait_until("the notice", |screen| selected(screen, "sh watch.sh"));
    app.snapshot("Activity");
    app.press("enter").wait_for("─ Jobs ");
    app.wait_for("first");
    app.write("go", "");
    assert_eq!(app.wait_for("second").style_of("second"), "fg=2");
    app.snapshot("Jobs");

    app.press("delete").wait_for("Cancel this job?");
    app.press("enter").wait_gone("Cancel this job?");
    app.wait_for_process("sleep 600");
    app.press("delete");
    app.confirm("Cancel this job?");
    app.wait_process_gone("sleep 600");
    app.wait_until("the job's end", |screen| selected(screen, "✗ sh watch.sh"));
}

#[test]
fn nested_subagents_are_interrupted_followed_up_and_read() {
    let app = Stage::patched(Rig::new(80, 24), "- {id: subagent, config: {maxDepth: 2}}");
    app.model()
        .on("survey", "tool subagent {\"description\": \"Count files\", \"prompt\": \"say Twelve.\"}\nhang");
    app.model().on("and now?", "say Nothing [hold] more.");
    app.turn("delegate", r#"tool subagent {"description": "Survey the code", "prompt": "survey"}"#);

    app.press("ctrl-g").wait_until("the leaf to end", |screen| {
        screen
            .lines()
            .iter()
            .any(|line| line.contains("└") && line.contains("Count files") && !line.contains("running"))
    });
    app.wait_for("interrupt");
    app.snapshot("Subagents");
    app.press("alt-c").wait_gone("running");
    app.press("alt-m").wait_for("Follow up");
    app.submit("and now?");
    app.model().wait_for_request("and now?");

    app.wait_for("─ Subagents ");
    app.press("enter").wait_for("Nothing");
    app.model().release();
    app.wait_for("Nothing more.");
}

#[test]
fn usage_todos_and_goals_on_dsh() {
    let share = "local usage = ctx.usage return usage and usage.limit and usage.used * 100 // usage.limit .. '% full'";
    Stage::dsh(Rig::new(80, 24), &format!("status = {{ share = {{ view = function(ctx) {share} end }} }}"))
        .in_turn(&[
            a_segment_never_learns_the_size_of_the_context_without_what_is_used,
            todos_the_goal_and_usage_show_in_projections_and_open_todos_above_the_composer,
        ]);
}

fn todos_the_goal_and_usage_show_in_projections_and_open_todos_above_the_composer(app: &Stage) {
    let todos = [("Read it", "completed"), ("Fix it", "in_progress"), ("Test it", "pending")]
        .map(|(content, status)| serde_json::json!({ "content": content, "status": status }));
    app.turn("plan", &format!("tool todo_write {}", serde_json::json!({ "todos": todos })));
    assert!(app.wait_for("● Fix it").line_with("● Fix it").contains("1 of 3 done"));

    app.submit("/usage").wait_for("✓ Read it");
    assert!(app.wait_for("Messages").line_with("Messages").contains("tokens"));
    app.close();

    // With a goal an idle agent starts round after round, so keep it busy.
    app.submit("hang").wait_for("Waiting");
    app.submit("/goal clear").wait_for("No goal to clear.");
    assert!(!app.submit("/goal").wait_for("There is no goal.").contains("Goal cleared."));
    app.submit("/goal the tests pass").wait_for("Goal set: the tests pass");
    app.press("ctrl-u").wait_until("the goal", |screen| selected(screen, "the tests pass"));
    app.close();
    app.submit("/goal").wait_for("Goal: the tests pass");
    app.submit("/goal clear").wait_for("Goal cleared.");
    app.press("esc").wait_for("Ready");
    app.submit("/compact").wait_for("Compacted");
}

/// The demo's counts are the same on every machine; the harness's depend on the length of its paths.
#[test]
fn projections_fit_any_screen() {
    let app = Stage::demo(Rig::new(80, 24));
    app.submit("todos").wait_for("One of three steps is done.");
    app.wait_for("Ready");
    app.command("Open usage").wait_for("Cached input");
    app.snapshot("Usage");
}

fn a_segment_never_learns_the_size_of_the_context_without_what_is_used(app: &Stage) {
    app.resize(140, 24);
    app.turn("hello", "");
    assert!(!app.wait_for("% full").contains("arithmetic"));
}
