//! What the demo says and pretends to do, for each of its words.

use serde_json::{Value, json};

use super::session::{Cut, Played, Session};
use crate::log::{
    Answer, Approval, AskKind, Choice, ChoiceKind, Fact, FileDiff, FileRead, Question, QuestionOption,
    SearchHit, SearchResult, Todo, TodoStatus, ToolCall, ToolKind, ToolStatus,
};

const WORDS: &str = "This is dtui's **demo** agent: it has no model, and it touches nothing. Try `tour`, or one of \
    `markdown`, `run`, `diff`, `approve`, `ask`, `choose`, `todos`, `wait` and `fail`.";

const MARKDOWN: &str = "## Backing off

A retry waits **twice as long** as the one before, up to `MAX_DELAY`:

```rust
let delay = (BASE * 2u32.pow(attempt)).min(MAX_DELAY);
```

| Attempt | Delay |
|--------:|-------|
| 1 | 200 ms |
| 2 | 400 ms |

- Add *jitter*, so that clients do not retry together.
- Honour [Retry-After](https://www.rfc-editor.org/rfc/rfc9110#field.retry-after).

> Never retry what is not safe to repeat.";

const PATH: &str = "src/retry.rs";
const BEFORE: &str = "pub fn delay(attempt: u32) -> Duration {\n    BASE * 2u32.pow(attempt)\n}\n";
const AFTER: &str = "pub fn delay(attempt: u32) -> Duration {\n    let factor = 2u32.saturating_pow(attempt);\n    \
    (BASE * factor).min(MAX_DELAY)\n}\n";
const TEST_OUTPUT: &str = "running 2 tests\ntest retry::delay_doubles ... ok\ntest retry::delay_is_capped ... ok\n\
    test result: ok. 2 passed; 0 failed\n";
const STEPS: [&str; 3] = ["Find the overflow", "Cap the delay", "Run the tests"];

fn word(prompt: &str) -> String {
    prompt.trim().to_lowercase()
}

/// The title of a session that begins with `prompt`.
pub fn title(prompt: &str) -> &str {
    if word(prompt) == "tour" {
        "Cap the retry delay"
    } else {
        prompt.trim().lines().next().unwrap_or("Demo")
    }
}

pub async fn play(session: &mut Session, prompt: &str, first: bool) -> Played {
    match word(prompt).as_str() {
        "help" => session.say(WORDS).await,
        "tour" => tour(session).await,
        "markdown" => {
            session.think_and_say("A heading, code, a table and a list will show the most.", MARKDOWN).await
        }
        "run" => {
            session.work(command("cargo test retry", TEST_OUTPUT)).await?;
            session.say("Both tests pass.").await
        }
        "diff" => {
            session.work(edit()).await?;
            session.say("The delay is capped.").await
        }
        "approve" => {
            let allowed =
                approve(session, command("rm -r build", "removed 'build'\n"), "It deletes files.").await?;
            session.say(if allowed { "You allowed it." } else { "You rejected it." }).await
        }
        "ask" => answer(session, vec![longest_delay()]).await,
        "choose" => answer(session, vec![errors_to_retry(), longest_delay()]).await,
        "todos" => {
            todos(session, 1);
            session.say("One of three steps is done.").await
        }
        "wait" => {
            session.say("Waiting until you steer or interrupt.").await?;
            session.wait_for_steering().await
        }
        "fail" => Err(Cut::Failed("The demo failed, as you asked.")),
        _ if first => session.say(&format!("{WORDS}\n\nEcho: {prompt}")).await,
        _ => session.say(&format!("Echo: {prompt}")).await,
    }?;
    session.take_steering().await
}

async fn tour(session: &mut Session) -> Played {
    let reasoning = "The delay doubles without a limit, so the 32nd retry overflows. I should read it first.";
    session.think_and_say(reasoning, "I will fix a pretend bug in a pretend project.").await?;
    todos(session, 0);
    session.work(search()).await?;
    session.work(read()).await?;
    session.take_steering().await?;
    todos(session, 1);
    let cap = replies(session, vec![longest_delay()]).await?.unwrap_or_else(|| "30 seconds".into());
    session.work(edit()).await?;
    session.take_steering().await?;
    todos(session, 2);
    let tested =
        approve(session, command("cargo test retry", TEST_OUTPUT), "It runs the project's code.").await?;
    let tests = if tested {
        todos(session, 3);
        "Both tests pass"
    } else {
        "You rejected the tests, so they did not run"
    };
    let summary = format!(
        "Retries now wait **at most {cap}**.\n\n- `delay` saturates, so it cannot overflow\n- {tests}"
    );
    session.say(&summary).await
}

fn todos(session: &Session, done: usize) {
    let todo = |(index, text): (usize, &str)| {
        let status = match index.cmp(&done) {
            std::cmp::Ordering::Less => TodoStatus::Completed,
            std::cmp::Ordering::Equal => TodoStatus::InProgress,
            std::cmp::Ordering::Greater => TodoStatus::Pending,
        };
        Todo { text: text.into(), status }
    };
    session.fact(Fact::Todos(STEPS.into_iter().enumerate().map(todo).collect()));
}

/// Pretends to run `call` if the user allows it, and says whether they did.
async fn approve(session: &mut Session, call: ToolCall, reason: &str) -> Played<bool> {
    let choice = |id: &str, kind| Choice { id: id.into(), label: String::new(), kind };
    let choices = vec![choice("allow", ChoiceKind::AllowOnce), choice("reject", ChoiceKind::RejectOnce)];
    let approval =
        Approval { call: session.start(&call), reason: Some(reason.into()), choices, ..Approval::default() };
    let allowed = session.ask(AskKind::Approval(approval)).await? == Answer::Choice("allow".into());
    let rejected =
        ToolCall { status: ToolStatus::Failed, output: "Rejected.".into(), exit_code: None, ..call.clone() };
    session.finish(if allowed { call } else { rejected }).await?;
    Ok(allowed)
}

async fn answer(session: &mut Session, questions: Vec<Question>) -> Played {
    match replies(session, questions).await? {
        Some(replies) => session.say(&format!("You chose: {replies}")).await,
        None => session.say("You did not answer.").await,
    }
}

async fn replies(session: &mut Session, questions: Vec<Question>) -> Played<Option<String>> {
    let Answer::Questions(replies) = session.ask(AskKind::Questions(questions)).await? else {
        return Ok(None);
    };
    let words: Vec<_> =
        replies.into_iter().flat_map(|reply| reply.selected.into_iter().chain(reply.custom)).collect();
    Ok((!words.is_empty()).then(|| words.join(", ")))
}

fn question(header: &str, text: &str, options: [(&str, &str); 3]) -> Question {
    let option = |(label, description): (&str, &str)| QuestionOption {
        label: label.into(),
        description: Some(description.into()),
    };
    let (id, header) = (header.to_lowercase(), Some(header.into()));
    Question {
        id,
        header,
        text: text.into(),
        options: options.map(option).into(),
        free: true,
        ..Question::default()
    }
}

fn longest_delay() -> Question {
    let options = [
        ("30 seconds", "Suits most services"),
        ("5 seconds", "For people who are waiting"),
        ("5 minutes", "For background jobs"),
    ];
    question("Delay", "How long may a retry wait?", options)
}

fn errors_to_retry() -> Question {
    let options =
        [("Timeouts", "No reply in time"), ("Rate limits", "HTTP 429"), ("Server errors", "HTTP 500 to 599")];
    Question { multiple: true, ..question("Errors", "Which errors should be retried?", options) }
}

fn call(name: &str, kind: ToolKind, title: &str, input: Value) -> ToolCall {
    let (id, input) = (uuid::Uuid::new_v4().to_string(), input.to_string().into());
    ToolCall { id, name: Some(name.into()), kind, title: title.into(), input, ..ToolCall::default() }
}

fn command(line: &str, output: &str) -> ToolCall {
    ToolCall {
        output: output.into(),
        exit_code: Some(0),
        ..call("bash", ToolKind::Execute, line, json!({ "command": line }))
    }
}

fn search() -> ToolCall {
    let hit = SearchHit { path: PATH.into(), line: Some(12), text: BEFORE.lines().next().map(Into::into) };
    let search = Some(SearchResult { hits: vec![hit], total: 1, truncated: false });
    ToolCall { search, ..call("grep", ToolKind::Search, "fn delay", json!({ "pattern": "fn delay" })) }
}

fn read() -> ToolCall {
    let read = FileRead {
        path: PATH.into(),
        first_line: 12,
        line_count: 3,
        total_lines: Some(41),
        text: BEFORE.into(),
    };
    ToolCall { read: Some(read), ..call("read", ToolKind::Read, PATH, json!({ "path": PATH })) }
}

fn edit() -> ToolCall {
    let diff =
        FileDiff { path: PATH.into(), old: Some(BEFORE.into()), new: AFTER.into(), first_line: Some(12) };
    ToolCall { diffs: vec![diff], ..call("edit", ToolKind::Edit, PATH, json!({ "path": PATH })) }
}
