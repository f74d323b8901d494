use super::*;

const FRONT_ENDS: [(FrontEnd, &str); 3] =
    [(FrontEnd::Screen, "screen"), (FrontEnd::Line, "line"), (FrontEnd::Print, "print")];

#[test]
fn lua_commands_and_hooks_run_in_every_front_end_and_know_which() {
    let config = "return {
      on = { ['turn.ended'] = { tell = 'tell' } },
      commands = {
        tell = { run = function(ctx) ctx.notify(ctx.event.reason .. ' in ' .. ctx.front_end) end },
        shout = { slash = 'shout', run = function(ctx) ctx.send(ctx.args.text:upper()) end },
      },
    }";
    for (front_end, name) in FRONT_ENDS {
        let mut driver = Driver::start(front_end, config);
        driver.enter("/shout hello").expect("user: HELLO");
        driver.expect(&format!("notice: completed in {name}"));
    }
}

#[test]
fn a_failure_goes_to_the_user_only_from_a_command_that_they_ran() {
    let config = "return {
      on = { ['turn.ended'] = { fail = 'fail' } },
      commands = { fail = { slash = 'fail', run = function() return nil, 'no luck' end } },
    }";
    let mut driver = Driver::start(FrontEnd::Print, config);
    driver.enter("/fail").expect("failed: no luck");
    driver.enter("hello").expect("notice: no luck");
}

#[test]
fn text_that_a_shipped_command_would_ignore_is_refused_and_a_users_command_gets_its_own() {
    let config = "return { commands = {
      say = { slash = 'say', run = function(ctx) ctx.notify(ctx.args.text) end },
      ['tab.new'] = { run = function(ctx) ctx.notify(ctx.args.text) end },
    } }";
    let mut driver = Driver::start(FrontEnd::Screen, config);
    driver.enter("/new fix the bug").expect("failed: Nothing can follow /new");
    driver.enter("/jobs stop").expect("failed: Nothing can follow /jobs");
    driver.enter("/say this").expect("notice: this");
    driver.enter("/tab that").expect("notice: that");
}

#[test]
fn a_restart_that_loses_the_only_session_leaves_a_new_one() {
    let mut driver = Driver::start(FrontEnd::Screen, "return {}");
    driver.enter("hello").expect("completed");
    driver.enter("/restart").expect("opened 1");
    assert!(!driver.enter("again").expect("Echo: again").contains(&"quit".to_owned()));
}

#[test]
fn a_command_that_needs_the_screen_says_so_elsewhere_and_is_not_listed() {
    let config = "return { commands = { draw = { title = 'Draw', slash = 'draw', screen = true, run = function() end } } }";
    for (front_end, _) in FRONT_ENDS {
        let driver = Driver::start(front_end, config);
        let is_listed = driver.engine.palette().iter().any(|entry| entry.name == "draw");
        let refusal =
            driver.engine.slash_command(driver.session(), "/draw").err().map(|error| error.to_string());
        let expected = (front_end != FrontEnd::Screen).then(|| "/draw needs the full screen".to_owned());
        assert_eq!((is_listed, refusal), (expected.is_none(), expected));
    }
}

#[test]
fn a_run_waits_for_the_hooks_of_a_turn_but_not_for_what_lasts_as_long_as_the_session() {
    let config = "return {
      on = { ['session.opened'] = { watch = 'watch' }, ['turn.ended'] = { ask = 'ask' } },
      commands = {
        watch = { run = function(ctx) ctx.sleep(3600) end },
        ask = { run = function(ctx) ctx.confirm 'More?' ctx.notify 'after' end },
      },
    }";
    let mut driver = Driver::start(FrontEnd::Print, config);
    driver.until("the start's hooks", |driver| driver.engine.commands_have_ended());
    let dialog = driver.enter("hello").dialog();
    assert!(!driver.engine.commands_have_ended());
    driver.engine.reply(dialog.reply_to, Ok(Value::Null));
    driver.until("the turn's hooks", |driver| driver.engine.commands_have_ended());
    assert_eq!(driver.lines.last().unwrap(), "notice: after");
}

#[test]
fn a_queued_prompt_can_be_removed_or_made_to_steer() {
    let mut driver = Driver::start(FrontEnd::Line, "return {}");
    driver.enter("wait").expect("Waiting until");
    driver
        .enter("steer with this")
        .enter("drop this")
        .run("queue.remove", json!({}))
        .run("queue.steer", json!({}));
    let lines = driver.expect("completed");
    assert_eq!(
        lines.iter().filter(|line| line.starts_with("user: ")).collect::<Vec<_>>(),
        ["user: steer with this"]
    );
    assert!(driver.engine.current().session.unsent().is_empty());
}

#[test]
fn an_export_is_written_off_the_thread_and_never_over_a_file() {
    let mut driver = Driver::start(FrontEnd::Print, "return {}");
    driver.enter("hello").expect("completed");
    driver.run("transcript.export", json!({ "path": "out.md" })).expect("notice: Saved");
    let exported = std::fs::read_to_string(driver.home.path().join("project/out.md")).unwrap();
    assert!(exported.contains("Echo: hello"), "{exported}");
    driver.run("file.write", json!({ "path": "out.md", "text": "" })).expect("failed: Cannot write");
}
