//! Approvals and questions: only a deliberate act, on a request that could be read, answers one.

use std::thread::sleep;
use std::time::Duration;

use insta::assert_snapshot;
use serde_json::json;

use crate::rig::{App, Rig, eventually};

fn escalation(command: &str) -> String {
    let call = json!({
        "description": "Reach outside",
        "command": command,
        "sandbox_permissions": "danger-full-access",
        "justification": "It is outside the workspace",
    });
    format!("bash {call}")
}

fn type_slowly(app: &App, text: &str) {
    for letter in text.chars() {
        app.type_text(&letter.to_string());
        sleep(Duration::from_millis(80));
    }
}

#[test]
fn approvals_on_dsh() {
    Rig::new(80, 24).start(&[]).in_turn(&[
        y_allows_exactly_what_is_shown_and_n_rejects,
        a_command_allowed_for_the_session_runs_unasked_only_there_and_only_as_it_was,
        a_reason_reaches_the_model_with_the_rejection_and_leaves_the_draft,
        an_interrupt_withdraws_an_approval,
        a_long_request_keeps_its_choices_in_view_and_scrolls_to_its_end,
        typing_that_was_meant_for_the_composer_never_answers,
    ]);
}

fn y_allows_exactly_what_is_shown_and_n_rejects(app: &App) {
    app.model().on("one", &format!("tool {}\nsay First over.", escalation("touch ../allowed")));
    app.model().on("two", &format!("tool {}\nsay Second over.", escalation("touch ../rejected")));
    let asked = app.submit("one").wait_for_ask("touch ../allowed");
    assert_snapshot!(asked.region((0, 13), (80, 10)));
    app.press("y").wait_for_answer("First over.");
    app.submit("two").wait_for_ask("touch ../rejected");
    app.press("n").wait_for_answer("Second over.");
    assert!(app.path("~/allowed").exists() && !app.path("~/rejected").exists());
}

fn a_command_allowed_for_the_session_runs_unasked_only_there_and_only_as_it_was(app: &App) {
    let (same, other) = (escalation("echo x >> ../count"), escalation("echo y >> ../count"));
    app.model().on("thrice", &format!("tool {same}\ntool {same}\ntool {other}\nsay Over."));
    app.model().on("again", &format!("tool {same}\nsay Again over."));
    app.submit("thrice").wait_for_ask("a allow for this session");
    app.press("a").wait_for_ask("▎ $ echo y");
    app.press("n").wait_for_answer("Over.");
    app.press("ctrl-home").wait_for("Not asked again, as you allowed it for this session: echo x");
    app.submit("/fork").wait_for("Fork this conversation?");
    app.press("down enter").wait_for("Forked.");
    app.submit("again").wait_for_ask("▎ $ echo x");
    app.press("n").wait_for_answer("Again over.");
    assert_eq!(app.read("~/count"), "x\nx\n");
}

fn a_reason_reaches_the_model_with_the_rejection_and_leaves_the_draft(app: &App) {
    app.model().on("go", &format!("tool {}", escalation("touch ../unwanted")));
    app.submit("go").type_text("my draft").wait_for_ask("tab reject and say why");
    assert!(!app.screen().contains("sandbox_permissions"));
    app.press("alt-i").wait_for("sandbox_permissions: danger-full-access");
    app.press("tab").type_text("y").wait_for("▎ › y");
    app.press("esc").wait_for_ask("y allow");
    app.press("tab").type_text("not there").press("enter");
    assert!(app.wait_for_answer("Echo: I rejected that: not there").contains("│ › my draft"));
    let requests = app.model().requests();
    let mut bodies = requests.iter().map(|request| request["body"]["messages"].to_string());
    assert!(bodies.find(|body| body.contains("the user rejected")).unwrap().contains("not there"));
    assert!(!app.path("~/unwanted").exists());
    app.press("ctrl-u");
}

fn typing_that_was_meant_for_the_composer_never_answers(app: &App) {
    let gate = r#"tool bash {"description": "Wait", "command": "until [ -e go ]; do sleep .05; done"}"#;
    app.model().on("go", &format!("{gate}\ntool {}\nsay Over.", escalation("touch ../outside")));
    app.submit("go").wait_for("until [");
    app.write("go", "");
    eventually("the approval shows", || {
        type_slowly(app, "y\x7f");
        app.screen().contains("Run this command?")
    });
    type_slowly(app, "yes apply 1 y n y n");
    app.press("enter").wait_for("1 queued");

    // Nor does a sentence that begins with the key, after a pause.
    app.wait_for_ask("yes apply 1 y n y n");
    app.type_text("ye");
    type_slowly(app, "s, but not there");
    app.wait_for_ask("› yes, but not there");
    assert!(!app.path("~/outside").exists());

    // Someone who has stopped to read answers with one key, and keeps the draft.
    app.press("y").wait_for("Over.");
    assert!(app.path("~/outside").exists() && app.screen().contains("› yes, but not there"));
}

fn a_long_request_keeps_its_choices_in_view_and_scrolls_to_its_end(app: &App) {
    app.resize(60, 12);
    let command = format!("echo {} THE\u{202e}END\u{200b}", "word ".repeat(1000));
    app.model().on("go", &format!("tool {}", escalation(&command)));
    assert!(app.submit("go").wait_for("y allow").contains("n reject"));
    app.wait_for_ask("y allow");
    eventually("its end shows", || {
        let screen = app.press("pagedown").screen();
        assert!(screen.contains("y allow"), "{screen:?}");
        screen.contains("THE<U+202E>END<U+200B>")
    });
    app.press("esc").wait_gone("y allow");
}

fn an_interrupt_withdraws_an_approval(app: &App) {
    app.model().on("go", &format!("tool {}", escalation("touch ../outside")));
    app.submit("go").wait_for_ask("touch ../outside");
    app.press("esc").wait_gone("y allow");
    app.submit("next").wait_for_answer("Echo: next");
    assert!(!app.path("~/outside").exists());
}

#[test]
fn an_approval_says_when_its_keys_go_elsewhere_and_leaves_alone_those_it_has_no_use_for() {
    let app = Rig::new(80, 16).demo();
    app.submit(&"word ".repeat(100)).wait_for_answer("word word");
    app.submit("approve").wait_for_ask("rm -r build");
    app.press("ctrl-p").wait_for("once you leave the panel");
    app.press("y esc ctrl-f").wait_for("once you close the search");
    assert!(app.resize(34, 16).wait_for("▎ tab reject").contains("once you close the search"));
    app.resize(80, 16).press("y esc ctrl-end").wait_for_ask("rm -r build");

    app.wait_for("› approve");
    app.press("pageup").wait_gone("› approve");
    app.press("a").wait_for_ask("› a ");
    app.press("backspace").wait_for_ask("Queue a message");

    app.resize(80, 2).wait_for("once the window is larger");
    app.press("y").resize(80, 16).wait_for_ask("› y ");
    app.press("backspace ctrl-end").wait_for_ask("Queue a message");
    app.press("n").wait_for("You rejected it.");
}

#[test]
fn a_letter_that_a_click_a_tab_switch_or_an_interrupt_follows_is_text() {
    let app = Rig::new(80, 24).demo();
    app.submit("approve").wait_for_ask("rm -r build");
    app.send("y\x1b[<0;5;3M\x1b[<0;5;3m").wait_for_ask("› y ");
    app.send("y\x1bt").wait_gone("rm -r build");
    app.press("alt-j").wait_for_ask("› yy ");
    let screen = app.send("y\x1b[27u").wait_for_answer("› yyy ");
    assert!(!screen.contains("removed 'build'"), "{screen:?}");
}

#[test]
fn questions_and_plans_on_dsh() {
    Rig::new(80, 24).start(&[]).in_turn(&[
        questions_take_a_choice_several_choices_and_free_words,
        a_plan_is_shown_for_review_and_approving_it_leaves_plan_mode,
        a_question_leaves_the_keys_with_a_draft_until_the_user_turns_to_it,
    ]);
}

fn a_question_leaves_the_keys_with_a_draft_until_the_user_turns_to_it(app: &App) {
    let plan = json!({ "plan": "# Tidy up\n\nDelete the copy" });
    app.model().on("plan", &format!("tool exit_plan_mode {plan}\nsay Going ahead."));
    app.submit("/plan").wait_for("Plan mode on");
    app.submit("plan").type_text("but not").wait_for("once you press down");
    app.type_text(" the tests").wait_for_ask("› but not the tests");
    assert!(app.press("enter").wait_for("1 queued").contains("Review the plan"));
    app.type_text("a draft").wait_for_ask("› a draft");
    app.press("down").wait_gone("once you");
    assert!(app.press("enter").wait_for_answer("Echo: but not the tests").contains("› a draft"));
}

/// Asks three things at once, which dsh does not.
const ASKS_AT_ONCE: &str = r#"
import json, sys
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
answers = []
for message in map(json.loads, sys.stdin):
    method = message.get("method")
    if method == "initialize":
        send(id=message["id"], result={"protocolVersion": 1})
    elif method == "session/new":
        send(id=message["id"], result={"sessionId": "s"})
    elif method == "session/prompt":
        turn = message["id"]
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "allow_always", "reject_once")]
        for name in "abc":
            diffs = [{"type": "diff", "path": f"/{name}/{file}", "newText": "new"} for file in ("one", "t\u202ewo")]
            call = {"toolCallId": name, "title": "Edit files", "kind": "edit", "content": diffs}
            send(id=name, method="session/request_permission", params={"sessionId": "s", "toolCall": call, "options": options})
    elif method is None:
        answers.append(f"{message['id']}={message['result']['outcome']['optionId']}")
        if len(answers) == 3:
            chunk = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": " ".join(answers)}}
            send(method="session/update", params={"sessionId": "s", "update": chunk})
            send(id=turn, result={"stopReason": "end_turn"})
"#;

#[test]
fn several_approvals_wait_in_turn_and_each_names_every_file_that_it_changes() {
    let app = Rig::new(80, 30).file("agent.py", ASKS_AT_ONCE).start(&["--acp", "python3 agent.py"]);
    let first = app.submit("go").wait_for_ask("2 more waiting");
    assert!(first.contains("▎ /a/one") && first.contains("▎ /a/t<U+202E>wo"), "{first:?}");
    assert!(app.press("y").wait_for_ask("1 more waiting").contains("▎ /b/one"));
    app.press("n").wait_for_ask("▎ /c/one");
    app.press("a").wait_for_answer("a=allow_once b=reject_once c=allow_always");
}

/// Once it is refused, it works on until it is cancelled.
const GOES_ON: &str = r#"
import json, sys
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
answer = None
for message in map(json.loads, sys.stdin):
    method = message.get("method")
    if method == "initialize":
        send(id=message["id"], result={"protocolVersion": 1})
    elif method == "session/new":
        send(id=message["id"], result={"sessionId": "s"})
    elif method == "session/prompt" and answer:
        text = f"{answer} and {message['params']['prompt'][0]['text']}"
        chunk = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
        send(method="session/update", params={"sessionId": "s", "update": chunk})
        send(id=message["id"], result={"stopReason": "end_turn"})
    elif method == "session/prompt":
        turn = message["id"]
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
        call = {"toolCallId": "c", "kind": "execute", "rawInput": {"command": "make", "dangerouslyDisableSandbox": True}}
        send(id="c", method="session/request_permission", params={"sessionId": "s", "toolCall": call, "options": options})
    elif method == "session/cancel":
        send(id=turn, result={"stopReason": "cancelled"})
    elif method is None:
        answer = message["result"]["outcome"]["optionId"]
"#;

#[test]
fn a_reason_from_a_line_or_from_lua_reaches_an_acp_agent_before_it_goes_on() {
    let rig = Rig::new(80, 24).file("agent.py", GOES_ON);
    let typed = rig.run_with_input(&["--cli", "--acp", "python3 agent.py"], "go\nn: use ninja\n");
    assert!(typed.stdout.contains("It runs outside the sandbox.\n  make\n"), "{typed:?}");
    assert!(
        typed.code == 0 && typed.stdout.contains("reject_once and I rejected that: use ninja"),
        "{typed:?}"
    );

    let rule = r#"return {
      on = { ["approval.asked"] = { rule = { "approval.reject", reason = "/secret", unattended = true } } },
      filters = { redact = { run = function(ctx) return (ctx.event.text:gsub("secret", "never")) end } },
    }"#;
    let hooked = rig.config(rule).run(&["--print", "--acp", "python3 agent.py", "go"]);
    assert!(
        hooked.code == 0 && hooked.stdout.contains("reject_once and I rejected that: /never"),
        "{hooked:?}"
    );
}

fn questions_take_a_choice_several_choices_and_free_words(app: &App) {
    let options =
        json!([{ "label": "Rust", "description": "Compiled" }, { "label": "Lua" }, { "label": "Zig" }]);
    let questions = json!({ "questions": [
        { "id": "core", "header": "Core", "question": "Which for the core?", "options": options },
        { "id": "more", "question": "Which else?", "options": options, "multi_select": true },
        { "id": "name", "question": "Its name?" },
    ]});
    app.model().on("ask", &format!("tool ask_user_question {questions}\nsay Thanks."));
    app.submit("ask").wait_for_ask("Which for the core?");
    app.resize(17, 6).wait_for("› Rust");
    app.resize(80, 24).wait_for_ask("Which for the core?");
    app.press("tab").wait_for("Which else?");
    app.press("space down down space");
    assert_snapshot!(app.wait_for("◉ Zig").region((0, 12), (80, 8)));
    app.press("enter").wait_for("Its name?");
    app.submit("two words").wait_for("Which for the core?");
    app.press("down enter").wait_for_answer("Thanks.");
    let told = app.model().requests().pop().unwrap().to_string().replace('\\', "");
    for answer in [r#""selected":["Lua"]"#, r#""selected":["Rust","Zig"]"#, r#""custom":"two words""#] {
        assert!(told.contains(answer), "{answer} is not in {told}");
    }
}

fn a_plan_is_shown_for_review_and_approving_it_leaves_plan_mode(app: &App) {
    let plan = json!({ "plan": "# Tidy up\n\n1. Move the parser\n2. Delete the copy" });
    app.model().on("plan", &format!("tool exit_plan_mode {plan}\nsay Going ahead."));
    app.submit("/plan").wait_until("plan mode is on", |screen| screen.lines()[23].contains("plan mode"));
    assert!(app.submit("plan").wait_for_ask("Review the plan").contains("Delete the copy"));
    app.press("enter").wait_for_answer("Going ahead.");
    app.wait_until("plan mode is off", |screen| !screen.lines()[23].contains("plan mode"));
}
