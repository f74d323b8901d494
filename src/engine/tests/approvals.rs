use super::*;

/// A config whose `approval.asked` hook is `body`.
fn with_hook(body: &str) -> String {
    format!(
        "return {{
          on = {{ ['approval.asked'] = {{ rule = 'rule' }} }},
          commands = {{ rule = {{ run = function(ctx) {body} end }} }},
        }}"
    )
}

#[test]
fn a_hook_sees_the_call_and_answers_it_by_its_id() {
    let hook =
        "if ctx.event.call.title == 'rm -r build' then ctx.run('approval.allow', { id = ctx.event.id }) end";
    Driver::start(FrontEnd::Screen, &with_hook(hook)).enter("approve").expect("You allowed it.");
}

#[test]
fn a_hook_that_waits_cannot_answer_a_later_request() {
    for args in ["{}", "{ id = ctx.event.id }"] {
        let hook = format!("ctx.confirm 'Allow?' return ctx.run('approval.allow', {args})");
        let mut driver = Driver::start(FrontEnd::Screen, &with_hook(&hook));
        let first = driver.enter("approve").dialog();
        driver.run("approval.reject", json!({})).expect("completed");
        let second = driver.enter("approve").dialog();

        driver.engine.reply(first.reply_to, Ok(Value::Null));
        driver.expect("That request no longer waits for approval");
        assert_eq!(driver.engine.current().session.asks().len(), 1);
        driver.engine.reply(second.reply_to, Ok(Value::Null));
        driver.expect("You allowed it.");
    }
}

#[test]
fn a_command_that_the_user_ran_before_a_request_came_cannot_answer_it() {
    let config = "return { commands = { late = { run = function(ctx)
        ctx.confirm 'Allow?' return ctx.run 'approval.allow' end } } }";
    let mut driver = Driver::start(FrontEnd::Screen, config);
    let dialog = driver.run("late", json!({})).dialog();
    driver.enter("approve").expect("asked");
    driver.engine.reply(dialog.reply_to, Ok(Value::Null));
    driver.expect("failed: Which request?");
    assert_eq!(driver.engine.current().session.asks().len(), 1);
}

#[test]
fn with_nobody_at_the_keyboard_only_an_unattended_call_answers() {
    let mut driver = Driver::start(FrontEnd::Print, &with_hook("return ctx.run 'approval.allow'"));
    let before = driver.enter("approve").expect("hooks ended");
    assert!(before.iter().any(|line| line.contains("unattended = true")), "{before:?}");
    assert_eq!(driver.engine.current().session.asks().len(), 1);

    let hook = "ctx.exec { 'true' } ctx.run('approval.allow', { unattended = true })";
    let mut driver = Driver::start(FrontEnd::Print, &with_hook(hook));
    driver.enter("approve").expect("hooks ended");
    assert_eq!(driver.engine.current().session.asks().len(), 0);
    driver.expect("You allowed it.");
}

#[test]
fn any_choice_can_be_made_by_its_number() {
    let mut driver = Driver::start(FrontEnd::Screen, "return {}");
    driver.enter("approve").expect("asked");
    driver.run("approval.choose", json!({ "number": 3 })).expect("does not offer that choice");
    driver.run("approval.choose", json!({ "number": 2 })).expect("You rejected it.");
}
