use super::*;
use crate::engine::session::{Delivery, Stage};
use crate::harness::Prompt;

/// Adds a star to each text but the demo's `wait`, after a dialog if the text starts with `slow`.
const STAR: &str = "return { filters = { star = { run = function(ctx)
  if ctx.event.text:find '^slow' then ctx.confirm 'Go on?' end
  return ctx.event.text ~= 'wait' and ctx.event.text .. '*' or nil
end } } }";

fn held(driver: &Driver) -> Vec<&str> {
    let held = driver.engine.current().session.unsent().iter().filter(|unsent| unsent.stage == Stage::Held);
    held.map(|unsent| unsent.prompt.text.as_str()).collect()
}

#[test]
fn filters_rewrite_leave_or_consume_in_their_order_in_every_front_end() {
    let config = "return {
      commands = { say = { slash = 'say', run = function(ctx) ctx.send(ctx.args.text) end } },
      filters = {
        a = { order = 2, run = function(ctx) return ctx.event.text .. ' a' end },
        b = { order = 1, run = function(ctx) return ctx.event.text:gsub('JIRA', 'PROJ') end },
        c = { order = 1, run = function(ctx) if ctx.event.text == 'PROJ note' then return false end end },
        d = false,
      },
    }";
    for front_end in [FrontEnd::Screen, FrontEnd::Line, FrontEnd::Print] {
        let mut driver = Driver::start(front_end, config);
        driver.engine.enter_first("JIRA note".into());
        assert_eq!(driver.enter("/say JIRA-1").expect("user: PROJ-1 a"), [""; 0]);
    }
}

#[test]
fn prompts_keep_their_order_behind_a_slow_filter() {
    let mut driver = Driver::start(FrontEnd::Screen, STAR);
    let dialog = driver.enter("slow").enter("quick").dialog();
    assert!(!driver.engine.current().is_idle());
    driver.engine.reply(dialog.reply_to, Ok(Value::Null));
    assert_eq!(driver.expect("user: quick*")[0], "user: slow*");
}

#[test]
fn a_prompt_is_filtered_once_though_it_is_edited_held_or_made_to_steer() {
    let mut driver = Driver::start(FrontEnd::Screen, STAR);
    let id = driver.session();
    let settle = |driver: &mut Driver| {
        driver.until("the filters", |driver| {
            driver.engine.current().session.unsent().iter().all(|unsent| unsent.text().ends_with('*'))
        })
    };
    driver.enter("wait").expect("Waiting until");
    settle(driver.enter("edit"));
    let (prompt, delivery) = driver.engine.session_mut(id).unwrap().take_queued(None).unwrap().unwrap();
    driver.engine.submit(id, Prompt::new(prompt.text + "ed"), delivery).unwrap();
    settle(&mut driver);
    driver.run("turn.interrupt", json!({})).expect("stopped");
    // As a draft that an earlier run has left.
    driver.engine.session_mut(id).unwrap().hold(Prompt::new("restored"));
    driver.engine.session_mut(id).unwrap().release_held();
    assert_eq!(driver.expect("user: restored*")[0], "user: edited*");
    driver.enter("wait").expect("Waiting until");
    settle(driver.enter("queued"));
    assert!(driver.run("queue.steer", json!({})).expect("completed").contains(&"user: queued*".into()));
    driver.enter("wait").expect("Waiting until");
    driver.engine.submit(id, Prompt::new("steer"), Delivery::Steer).unwrap();
    assert!(driver.expect("completed").contains(&"user: steer*".into()));
}

#[test]
fn a_filter_that_fails_or_is_stopped_holds_the_prompt_and_those_after_it() {
    for (body, reason) in [
        ("error 'no luck'", "init.lua:1: filters.bad: no luck"),
        ("return nil, 'no secrets'", "Not sent: no secrets"),
        ("return 7", "filters.bad must return text, nil or false"),
        ("return ' '", "left no text"),
        ("while true do end", "filters.bad"),
        ("('a'):rep(40):find(('a*'):rep(8) .. 'b')", "a filter was stopped"),
    ] {
        let config = format!("return {{ filters = {{ bad = {{ run = function() {body} end }} }} }}");
        let mut driver = Driver::start(FrontEnd::Print, &config);
        driver.enter("secret").enter("next").until(reason, |driver| {
            driver.lines.iter().any(|line| line.starts_with("refused: ") && line.contains(reason))
        });
        assert_eq!(held(&driver), ["secret", "next"]);
        assert!(driver.engine.current().is_idle() && !driver.engine.current().session.has_messages);
    }
}

#[test]
fn an_interrupt_holds_a_prompt_whose_filter_still_waits() {
    let mut driver = Driver::start(FrontEnd::Screen, STAR);
    driver.enter("slow").dialog();
    driver.run("turn.interrupt", json!({}));
    assert_eq!(held(&driver), ["slow"]);
    driver.enter("quick").expect("user: quick*");
}

#[test]
fn a_post_can_be_updated_and_is_no_event() {
    let config = "return {
      on = { ['tool.started'] = { a = 'heard' }, ['tool.ended'] = { a = 'heard' } },
      commands = {
        heard = { run = function(ctx) ctx.notify 'heard' end },
        go = { slash = 'go', run = function(ctx)
          local id = ctx.post { title = 'Build', output = 'one', status = 'running' }
          ctx.post { id = id, append = ' two' }
          ctx.post { id = id, status = 'done' }
          ctx.notify(select(2, ctx.post { title = 'x', name = 'shell' }))
        end },
      },
    }";
    let mut driver = Driver::start(FrontEnd::Line, config);
    let posted = driver.enter("/go").expect("unknown field `name`");
    assert_eq!(
        posted,
        ["post Build Running: one", "post Build Running: one two", "post Build Done: one two"]
    );
    assert_eq!(driver.engine.current().session.transcript.ids().count(), 1);
    let lines = driver.enter("hello").expect("completed");
    assert!(lines.len() == 2 && lines[1].ends_with("Echo: hello"), "{lines:?}");
}
