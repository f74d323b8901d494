use super::*;

fn states(driver: &Driver) -> Vec<TabState> {
    driver.engine.conversations().iter().map(Conversation::state).collect()
}

#[test]
fn a_new_session_takes_the_place_of_the_old_unless_that_holds_work() {
    let mut driver = Driver::start(FrontEnd::Screen, "return {}");
    driver.enter("/new").expect("closed 1");
    driver.engine.set_view_status(driver.session(), ViewStatus { has_draft: true, ..ViewStatus::default() });
    driver.enter("/new").expect("opened 3");
    assert_eq!(driver.engine.conversations().len(), 2);
}

#[test]
fn a_refused_resume_goes_back_to_the_session_that_was_left() {
    let mut driver = Driver::start(FrontEnd::Line, "return {}");
    driver.enter("mine").expect("completed");
    let entries = driver.engine.current().session.transcript.ids();
    driver.enter("/tab").expect("opened 2");
    driver.run("tab.show", json!({ "number": 1 })).enter("/resume nope").expect("not opened");
    assert_eq!((driver.session(), driver.engine.conversations().len()), (SessionId(1), 2));
    assert_eq!(driver.engine.current().session.transcript.ids(), entries);
    driver.enter("more").expect("answer: Echo: more");
}

#[test]
fn a_fork_is_announced_only_once_it_has_taken_the_place_of_the_original() {
    let mut driver = Driver::start(FrontEnd::Screen, "return {}");
    driver.enter("hello").expect("completed");
    let dialog = driver.enter("/fork").dialog();
    driver.engine.reply(dialog.reply_to, Ok(json!({ "yes": true })));
    assert_eq!(driver.expect("notice: Forked."), ["opened 2", "closed 1"]);
}

#[test]
fn a_hidden_tab_shows_how_its_turn_ended_until_the_user_looks() {
    let mut driver = Driver::start(FrontEnd::Screen, "return {}");
    driver.enter("fail").enter("/tab").expect("stopped");
    driver.enter("approve").run("tab.new", json!({})).expect("asked");
    assert_eq!(states(&driver), [TabState::Failed, TabState::NeedsYou, TabState::Idle]);
    driver.run("tab.attend", json!({})).run("approval.allow", json!({})).expect("completed");
    driver.run("tab.attend", json!({}));
    assert_eq!((driver.session(), states(&driver)), (SessionId(1), vec![TabState::Idle; 3]));
}

#[test]
fn quitting_asks_first_if_it_would_stop_another_tabs_turn() {
    let mut driver = Driver::start(FrontEnd::Screen, "return {}");
    driver.enter("wait").expect("Waiting until");
    driver.enter("/tab").expect("opened 2");
    let dialog = driver.enter("/exit").dialog();
    assert_eq!(dialog.args["props"]["text"], "Other tabs at work: 1. Their work will be stopped.");
    assert!(!driver.lines.contains(&"quit".into()));
    driver.engine.reply(dialog.reply_to, Ok(json!({ "yes": true })));
    driver.expect("quit");
}

#[test]
fn a_tab_is_not_closed_over_its_turn_and_the_last_is_never_closed() {
    let mut driver = Driver::start(FrontEnd::Screen, "return {}");
    driver.enter("/close").expect("This is the only tab");
    driver.enter("/tab").expect("opened 2");
    driver.enter("wait").enter("/close").expect("A turn is running in that tab");
    driver.expect("Waiting until");
    driver.run("turn.interrupt", json!({})).expect("stopped");
    driver.enter("/close").expect("closed 2");
}

#[test]
fn a_restart_waits_for_idleness_and_then_opens_every_tab_again() {
    let mut driver = Driver::start(FrontEnd::Screen, "return {}");
    driver.enter("/tab").expect("opened 2");
    driver.enter("/restart").until("both are open", |driver| {
        ["opened 1", "opened 2"].iter().all(|line| driver.lines.contains(&(*line).into()))
    });
    driver.enter("wait").enter("/restart").expect("still running; stop it first");
}
