//! Which queries an agent is said to answer, and what becomes of its own replies.

use serde_json::{Value, json};
use tempfile::tempdir;

use super::{opened, robot};
use crate::harness::driver::every_query;

#[test]
fn it_answers_the_queries_that_it_lists_and_refuses_the_rest() {
    for features in [&[][..], &["listing", "forking", "extended"]] {
        let home = tempdir().unwrap();
        let (mut agent, _) = opened(robot(features), home.path());
        let can_fork = agent.fact("capabilities").as_array().unwrap().contains(&json!("session.fork"));
        assert_eq!(can_fork, !features.is_empty());
        agent.assert_answers_what_it_lists(&every_query());
    }
}

#[test]
fn its_own_replies_are_decoded_and_one_that_does_not_fit_names_the_query() {
    let home = tempdir().unwrap();
    let (mut agent, _) = opened(robot(&["extended"]), home.path());
    let mut ask = |method: &str| agent.query(json!({ "method": method }));
    assert_eq!(ask("skills.list"), Ok(json!([{ "name": "review", "description": null }])));
    assert_eq!(ask("goal.set"), Ok(Value::Null));
    let misfit = ask("uploads.list").unwrap_err();
    assert!(misfit.contains("uploads.list") && misfit.contains("[0].bytes"), "{misfit}");
}
