//! Going back to a prompt, as far as the agent can.

use serde_json::json;
use tempfile::tempdir;

use super::{opened, robot};
use crate::harness::acp::translate::Translator;

#[test]
fn an_agent_with_cursors_is_cut_before_the_prompt() {
    let home = tempdir().unwrap();
    let (mut agent, _) = opened(robot(&["cursors"]), home.path());
    for prompt in ["one", "two", "three"] {
        agent.turn(prompt);
    }
    assert_eq!(agent.prompt_ids(), [1, 2, 3]);
    assert_eq!(agent.fork(Some(2), home.path()).unwrap(), "fork-before-two");
    agent.turn("four");
    assert_eq!(agent.lines(), ["user: one", "answer: Echo: one", "user: four", "answer: Echo: four"]);
    assert_eq!(agent.prompt_ids(), [1, 2]);
}

#[test]
fn an_agent_that_forks_only_whole_says_so_and_starts_anew_before_the_first_prompt() {
    let home = tempdir().unwrap();
    let (mut agent, original) = opened(robot(&["forking"]), home.path());
    agent.turn("one");
    agent.turn("two");
    let whole = agent.lines();
    assert!(agent.fork(Some(2), home.path()).unwrap_err().starts_with("Robot cannot cut the conversation"));
    assert_eq!(agent.fork(Some(3), home.path()).unwrap_err(), "This session has no such prompt.");
    assert_eq!(agent.fork(None, home.path()).unwrap(), "fork-whole");
    assert_eq!(agent.lines(), whole);
    assert_eq!(agent.fact("title"), "one (2)");
    let found = agent.query(json!({ "method": "sessions.search", "text": "ho: TW" })).unwrap();
    let found: Vec<_> = found.as_array().unwrap().iter().map(|it| (&it["title"], &it["snippet"])).collect();
    assert!(found.len() == 2 && found.contains(&(&json!("one (2)"), &json!("Echo: two"))), "{found:?}");
    let new = agent.fork(Some(1), home.path()).unwrap();
    assert!(new != original && !new.starts_with("fork") && agent.lines().is_empty());
}

#[test]
fn a_replayed_cursor_counts_only_while_it_offers_a_fork() {
    let mut translator = Translator::default();
    let content = json!({ "type": "text", "text": "words" });
    for id in ["a", "b"] {
        translator.update("user_message_chunk", &json!({ "messageId": id, "content": content }));
        let anchor = json!({ "type": "user_message", "messageId": id, "position": "before" });
        translator.update(
            "cursor_update",
            &json!({ "cursorId": id, "anchor": anchor, "capabilities": { "fork": {} } }),
        );
        translator.update("agent_message_chunk", &json!({ "content": content }));
    }
    translator.update("cursor_update", &json!({ "cursorId": "a", "capabilities": null }));
    translator.update("cursor_update", &json!({ "cursorId": "b" }));
    assert_eq!([1, 2].map(|seq| translator.prompts.cursor_before(seq)), [None, Some("b")]);
}
