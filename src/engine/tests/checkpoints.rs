use std::fs;

use super::*;

fn start(more: &str) -> Driver {
    let editor = format!("{}/tests/fixtures/acp/editor.py", env!("CARGO_MANIFEST_DIR"));
    let config =
        format!("return {{ agents = {{ editor = {{ command = {{ 'python3', {editor:?} }} }} }}, {more} }}");
    Driver::start_on("editor", FrontEnd::Line, &config)
}

#[test]
fn a_call_that_is_reported_late_is_undone_and_the_agent_is_told_once() {
    let mut driver = start("");
    driver.enter("late echo new > file; sleep 0.1").expect("completed");
    driver.enter("/undo").expect("1 file restored");
    assert!(!driver.engine.cwd.join("file").exists());
    let mut answer = |prompt: &str| driver.enter(prompt).expect("completed").join("\n");
    assert!(answer("run true").contains("[The user undid your work"));
    assert!(!answer("run :").contains("undid"));
}

#[test]
fn the_quick_list_of_changes_follows_an_undo_and_a_redo() {
    let mut driver = start(
        "commands = { count = { slash = 'count', run = function(ctx)
          ctx.notify(#ctx.run('review.files', { scope = 'session', quick = true }).files .. ' listed')
        end } }",
    );
    driver.enter("run echo new > file").expect("completed");
    driver.enter("/count").expect("1 listed");
    driver.enter("/undo").expect("1 file restored");
    driver.enter("/count").expect("0 listed");
    driver.enter("/redo").expect("1 file restored");
    driver.enter("/count").expect("1 listed");
}

#[test]
fn what_the_user_does_while_an_approval_waits_is_theirs_even_in_the_same_file() {
    let mut driver = start("");
    let file = driver.engine.cwd.join("file");
    fs::write(&file, "1\n2\n3\n4\n5\n").unwrap();
    driver.enter("ask sed -i s/1/agent/ file").expect("asked");
    driver.enter("/undo").expect("failed: A turn is running");
    // A file's time is not exact, so the user's edit must be clear of the call on both sides.
    let edit = "sleep 0.05; sed -i s/5/mine/ file; sleep 0.05";
    std::process::Command::new("sh").args(["-c", edit]).current_dir(&driver.engine.cwd).status().unwrap();
    driver.run("approval.allow", json!({ "unattended": true })).expect("completed");
    driver.enter("/undo").expect("1 file restored");
    assert_eq!(fs::read_to_string(file).unwrap(), "1\n2\n3\n4\nmine\n");
}

#[test]
fn an_interrupt_takes_back_a_prompt_that_waits_for_its_snapshot() {
    let mut driver = start("");
    driver.enter("run echo new > file").engine.flush();
    driver.run("turn.interrupt", json!({}));
    driver.until("the end", |driver| driver.engine.current().is_idle());
    assert_eq!(driver.engine.current().session.unsent()[0].stage, session::Stage::Held);
    driver.enter("/undo").expect("failed: There is no turn to undo");
    assert!(!driver.engine.cwd.join("file").exists());
}

#[test]
fn turned_off_nothing_is_stored_and_undo_says_why() {
    let mut driver = start("checkpoints = false");
    driver.enter("run echo new > file").expect("completed");
    let question = driver.enter("/undo").dialog();
    assert_eq!(question.args["props"]["text"], "Checkpoints are turned off in the config.");
    assert!(!driver.engine.paths.state.join("checkpoints").exists());
}

#[test]
fn what_a_command_of_the_users_changes_is_theirs_even_while_a_tool_runs() {
    let mut driver = start("");
    let folder = driver.engine.cwd.clone();
    std::process::Command::new("mkfifo").arg(driver.home.path().join("pipe")).status().unwrap();
    // A file's time is not exact, so the agent's must be clear of the user's command.
    driver.enter("run cat ../pipe; sleep 0.1; echo new > agents").expect("user: ");
    driver.shell("!sh -c 'exec 3>../pipe; sleep 0.05; echo mine > users'").expect("completed");
    driver.run("checkpoint.undo", json!({})).until("the undo", |driver| driver.engine.commands_have_ended());
    assert_eq!((folder.join("users").exists(), folder.join("agents").exists()), (true, false));
}
