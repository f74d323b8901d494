//! Each stock card in each state, drawn from a log.

use serde_json::{Value, json};

use crate::rig::Rig;

#[test]
fn every_kind_of_call_has_a_card() {
    let sources = json!([{ "url": "https://example.org/backoff", "title": "Backing off" }, { "url": "https://example.net" }]);
    let hits = json!([{ "path": "src/a.rs", "line": 3, "text": "  retry()" }, { "path": "src/b.rs" }]);
    let read =
        json!({ "path": "a.txt", "first_line": 9, "line_count": 2, "total_lines": 40, "text": "nine\nten" });
    let change = json!([{ "path": "a.txt", "old": "one\ntwo\n", "new": "one\n2\n", "first_line": 1 }]);
    let issue =
        json!({ "team_id": "67f211dc-fca2-4063-b023-1f02d6c8dc1b", "dueDate": "May", "labels": ["a", "b"] });
    let steps = json!([{ "label": "First", "status": "done" }, { "label": "Second", "status": "running" }]);
    let calls = [
        json!({ "kind": "execute", "title": "make", "exit_code": 2, "output": "1\n2\n3\n4\n5\n6\n\u{1b}[31m10%\r100%" }),
        json!({ "kind": "execute", "title": "sleep 9", "status": "running" }),
        json!({ "kind": "edit", "diffs": change }),
        json!({ "kind": "edit", "diffs": change, "status": "failed", "output": "The file has changed." }),
        json!({ "kind": "edit", "diffs": [{ "path": "new.txt", "new": "fresh\n" }] }),
        json!({ "kind": "read", "read": read }),
        json!({ "kind": "search", "title": "retry", "search": { "hits": hits, "total": 7, "truncated": true } }),
        json!({ "kind": "search", "title": "backoff", "web": { "sources": sources, "answer": "Double it." } }),
        json!({ "kind": "fetch", "title": "https://example.org", "web": { "sources": [], "status_code": 404 } }),
        json!({ "name": "mcp__table__ping", "title": "漢".repeat(40), "output": "pong" }),
        json!({ "name": "mcp__tracker__createIssue", "input": issue.to_string(), "output": r#"{"number": 7, "open": true}"# }),
        json!({ "kind": "execute", "title": "test", "exit_code": 1, "result": "1\n2\n3\n4\n2 failed\n\n", "stderr": "a\nb\nc\nd\ne\nerror" }),
        json!({ "kind": "execute", "title": "build", "result": "", "stderr": "a\nb\nFinished" }),
        json!({ "kind": "execute", "title": "serve", "status": "failed", "ending": "interrupted", "output": "up" }),
        json!({ "kind": "execute", "title": "touch /a", "exit_code": 1, "ending": "denied" }),
        json!({ "kind": "edit", "title": "big.rs", "status": "running", "pending": { "lines": 12, "whole": false } }),
        json!({ "kind": "think", "todos": [{ "text": "Read", "status": "completed" }, { "text": "Fix", "status": "in_progress" }] }),
        json!({ "questions": [{ "text": "Which?", "answer": "This" }, { "text": "Why?", "answer": "" }] }),
        json!({ "kind": "think", "plan": { "text": "# Tidy\n\n1. **Move** it", "approved": true } }),
        json!({ "kind": "think", "plan": { "text": "# Tidy\n\nAll", "approved": false }, "status": "failed", "result": "Less" }),
        json!({ "goal": { "objective": "The tests pass", "status": "active" } }),
        json!({ "title": "Count", "subagent": { "status": "done" }, "result": "Twelve." }),
        json!({ "title": "Count", "subagent": { "id": "gone", "status": "running" } }),
        json!({ "title": "audit", "status": "running", "workflow": { "steps": steps } }),
    ];
    let ended = |(id, call): (usize, Value)| {
        let mut event = json!({ "type": "tool.ended", "id": id.to_string(), "status": "done" });
        event.as_object_mut().unwrap().extend(call.as_object().unwrap().clone());
        format!("{event}\n")
    };
    let log: String = calls.into_iter().enumerate().map(ended).collect();
    let rig = Rig::new(80, 24).file("calls.jsonl", log);
    let drawn = rig.run(&["render", "--cards", "--log", "calls.jsonl", "--size", "50x99"]);
    assert_eq!((drawn.code, drawn.stderr.as_str()), (0, ""));
    insta::assert_snapshot!("cards", drawn.stdout);
}
