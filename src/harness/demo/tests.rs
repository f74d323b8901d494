use std::path::Path;

use serde_json::json;

use crate::harness::driver::{Driver, every_query};
use crate::harness::{AgentKind, AgentSpec, Prompt, Query, Request, SessionId, Target, Update};
use crate::log::{Answer, Reply, TurnEnd};

fn demo() -> Driver {
    let mut demo = Driver::start(AgentSpec::of(AgentKind::Demo), Path::new("/nowhere"));
    demo.open(Target::New { cwd: "/nowhere".into(), model: None }).unwrap();
    demo
}

#[test]
fn only_the_first_echo_lists_the_words() {
    let mut demo = demo();
    demo.turn("hello");
    assert!(demo.last_line().contains("`tour`") && demo.last_line().ends_with("Echo: hello"));
    demo.turn("again");
    assert_eq!(demo.last_line(), "answer: Echo: again");
}

#[test]
fn the_tour_follows_the_answers_it_is_given() {
    let mut demo = demo();
    demo.prompt("Tour");
    let question = demo.asked();
    demo.answer(
        &question,
        Answer::Questions(vec![Reply { custom: Some("an hour".into()), ..Reply::default() }]),
    );
    let approval = demo.asked();
    demo.answer(&approval, Answer::Choice("reject".into()));
    demo.ended();
    assert!(demo.last_line().contains("at most an hour") && demo.last_line().contains("did not run"));
    assert!(demo.lines().contains(&"Execute Failed: cargo test retry => Rejected.".into()));
    assert_eq!(demo.fact("todos")[2]["status"], "in_progress");
}

#[test]
fn a_steer_joins_the_turn_and_a_cancel_returns_what_was_not_delivered() {
    let mut demo = demo();
    demo.prompt("wait");
    demo.send(Request::Prompt { prompt: Prompt::new("left"), steer: true });
    assert_eq!(demo.ended().0, TurnEnd::Completed);
    assert_eq!(demo.last_line(), "answer: Steered: left");

    demo.prompt("approve");
    let (ask, steer) = (demo.asked(), Prompt::new("too late"));
    demo.send(Request::Prompt { prompt: steer.clone(), steer: true });
    demo.send(Request::Cancel);
    demo.until(|update| (*update == Update::Withdrawn(ask.id.clone())).then_some(()));
    demo.until(|update| {
        (*update == Update::Returned { prompt: steer.id.clone(), reason: None }).then_some(())
    });
    assert_eq!(demo.ended().0, TurnEnd::Cancelled);
}

#[test]
fn a_session_can_be_resumed_until_the_agent_stops() {
    let mut demo = demo();
    demo.turn("diff");
    let before = demo.lines();
    demo.send(Request::Close);
    demo.session_id = SessionId(2);
    demo.records.clear();
    demo.resume("diff", "/nowhere").unwrap();
    assert_eq!(demo.lines(), before);
    assert_eq!(demo.query(json!({ "method": "sessions.list" })).unwrap()[0]["id"], "demo-1");
    demo.prompt("wait");
    demo.stop();
    assert_eq!(demo.last_line(), "Cancelled:");
}

#[test]
fn a_fork_goes_back_to_before_any_prompt() {
    let mut demo = demo();
    demo.turn("one");
    let first = demo.lines();
    demo.turn("two");
    demo.fork(Some(demo.prompt_ids()[1]), Path::new("/nowhere")).unwrap();
    assert_eq!(demo.lines(), first);
    demo.fork(Some(demo.prompt_ids()[0]), Path::new("/nowhere")).unwrap();
    assert!(demo.lines().is_empty());
}

#[test]
fn it_answers_the_queries_that_it_lists_and_refuses_the_rest() {
    let queries = every_query();
    for (name, ..) in Query::schemas(&mut Default::default()) {
        assert!(queries.iter().any(|query| query["method"] == name), "every_query lacks {name}");
    }
    demo().assert_answers_what_it_lists(&queries);
}
