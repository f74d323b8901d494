//! The dsh backend against the contract in `harness/protocol.rs`, where a screen would hide the details.

use dtui::harness::*;
use dtui::log::{Answer, AskKind, Live, Reply, TurnEnd};
use serde_json::{Value, json};

use self::driver::{Driver, every_query};
use crate::rig::{Rig, tools};

#[path = "../../src/harness/driver.rs"]
mod driver;

fn start(rig: &Rig, mut settings: Value) -> Driver {
    rig.share_compile_cache();
    settings["kind"] = "dsh".into();
    let mut spec: AgentSpec = serde_json::from_value(settings).unwrap();
    let environment = [
        ("DTUI_DSH", tools::dsh().display().to_string()),
        ("HOME", rig.home().display().to_string()),
        ("DSH_HOME", rig.path("~/.dsh").display().to_string()),
        ("DEEPSEEK_BASE_URL", rig.model().url().to_owned()),
        ("DEEPSEEK_API_KEY", "sk-from-the-environment".to_owned()),
    ];
    spec.env.extend(environment.map(|(name, value)| (name.to_owned(), value)));
    Driver::start(spec, &rig.home())
}

fn new_session(rig: &Rig, settings: Value) -> (Driver, String) {
    let mut dsh = start(rig, settings);
    let id = dsh.open(Target::New { cwd: rig.workspace(), model: None }).unwrap();
    (dsh, id)
}

/// Goes on in another session, beside those that are open.
fn open_new(dsh: &mut Driver, rig: &Rig) -> String {
    dsh.session_id.0 += 1;
    dsh.records.clear();
    dsh.open(Target::New { cwd: rig.workspace(), model: None }).unwrap()
}

fn said(dsh: &Driver) -> Vec<String> {
    dsh.lines().into_iter().filter(|line| !line.starts_with("context")).collect()
}

fn until_fact(dsh: &mut Driver, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
    while !holds(&dsh.fact(name)) {
        dsh.until(|update| matches!(update, Update::Fact(_)).then_some(()));
    }
    dsh.fact(name)
}

fn until_streamed(dsh: &mut Driver) {
    dsh.until(|update| matches!(update, Update::Live(Live::Answer(_))).then_some(()));
}

fn returned(dsh: &mut Driver) -> (String, Option<String>) {
    dsh.until(|update| match update {
        Update::Returned { prompt, reason } => Some((prompt.clone(), reason.clone())),
        _ => None,
    })
}

#[test]
fn the_stored_log_reads_as_the_live_session_did_and_comes_before_the_harness() {
    let rig = Rig::new(80, 24).file("notes.txt", "1\n2\n3\n4\nalpha\nbeta\n");
    let (mut dsh, id) = new_session(&rig, json!({}));
    let tools = r#"tool read {"file_path": "notes.txt"}
tool edit {"file_path": "notes.txt", "old_string": "beta", "new_string": "BETA"}
tool write {"file_path": "new.rs", "content": "fn main() {}"}
tool grep {"pattern": "alpha"}
tool read {"file_path": "missing.txt"}
tool bash {"description": "Fail", "command": "echo early; until [ -e go ]; do sleep 0.1; done; exit 3"}
think Hmm."#;
    rig.model().on("work", tools);
    dsh.prompt("work");
    dsh.until(|update| {
        matches!(update, Update::Live(Live::ToolOutput { text, .. }) if text == "early\n").then_some(())
    });
    rig.write("go", "");
    assert_eq!(dsh.ended(), (TurnEnd::Completed, None));
    assert_eq!(dsh.fact("jobs"), json!([]));
    assert_eq!(dsh.fact("model")["id"], "deepseek-flash");
    assert_eq!(dsh.fact("permission"), "workspace-write");
    insta::assert_snapshot!(rig.mask(&said(&dsh).join("\n")));
    // Enough steps for more than one page.
    let steps = (0..90).map(|step| format!("tool glob {}", json!({ "pattern": format!("*.{step}") })));
    rig.model().on("again", &steps.collect::<Vec<_>>().join("\n"));
    dsh.turn("again");
    dsh.stop();
    rig.assert_no_process_left();

    let mut resumed = start(&rig, json!({}));
    assert_eq!(resumed.open(Target::Latest { cwd: rig.workspace() }), Ok(id));
    let position = |wanted: fn(&Report) -> bool| resumed.seen.iter().position(wanted).unwrap();
    let painted = position(|report| matches!(report, Report::Session(_, Update::History(_))));
    assert!(painted < position(|report| *report == Report::Status(Status::Ready)));
    assert!(painted < position(|report| matches!(report, Report::Session(_, Update::Earlier(_)))));
    assert_eq!(resumed.lines(), dsh.lines());
    assert_eq!(resumed.records.len(), dsh.records.len());
    let numbered =
        json!(dsh.records).as_array().unwrap().iter().find_map(|record| {
            record["diffs"][0]["first_line"].as_u64().filter(|_| record["name"] == "edit")
        });
    assert_eq!(numbered, Some(3));
    resumed.stop();
}

#[test]
fn asks_calls_and_jobs() {
    let rig = Rig::new(80, 24);
    let mut dsh = start(&rig, json!({}));
    asks_are_answered_and_a_cancel_returns_what_was_steered(&mut dsh, &rig);
    calls_name_the_file_and_the_folder_that_they_use_after_a_change_of_directory(&mut dsh, &rig);
    a_jobs_output_that_ends_as_a_key_begins_does_not_wait_and_the_key_is_still_masked(&mut dsh, &rig);
    dsh.stop();
}

fn asks_are_answered_and_a_cancel_returns_what_was_steered(dsh: &mut Driver, rig: &Rig) {
    open_new(dsh, rig);
    dsh.prompt(r#"tool bash {"description": "Out", "command": "touch ../out", "sandbox_permissions": "danger-full-access", "justification": "Outside"}"#);
    let ask = dsh.asked();
    let AskKind::Approval(approval) = &ask.kind else { panic!("{ask:?}") };
    assert_eq!(approval.call.title, "touch ../out");
    dsh.answer(&ask, Answer::Choice(approval.choices[0].id.clone()));
    dsh.ended();
    assert!(rig.path("~/out").exists());

    dsh.prompt(r#"tool ask_user_question {"questions": [{"id": "name", "question": "Its name?"}]}"#);
    let ask = dsh.asked();
    dsh.answer(
        &ask,
        Answer::Questions(vec![Reply {
            question: "name".into(),
            selected: vec![],
            custom: Some("Ada".into()),
        }]),
    );
    dsh.ended();
    assert!(dsh.last_line().contains(r#""custom":"Ada""#), "{}", dsh.last_line());

    dsh.prompt("hang");
    until_streamed(dsh);
    let steer = Prompt::new("say steered");
    dsh.send(Request::Prompt { prompt: steer.clone(), steer: true });
    dsh.send(Request::Cancel);
    assert_eq!(returned(dsh), (steer.id, None));
    assert_eq!(dsh.ended(), (TurnEnd::Cancelled, None));
    dsh.turn("say next");
    assert!(!json!(rig.model().requests()).to_string().contains("say steered"));
}

fn calls_name_the_file_and_the_folder_that_they_use_after_a_change_of_directory(dsh: &mut Driver, rig: &Rig) {
    rig.write("sub/a.txt", "needle\n");
    let id = open_new(dsh, rig);
    select(dsh, "read-only");
    let escalate = r#""sandbox_permissions": "workspace-write", "justification": "It writes""#;
    let write = |name: &str| format!(r#"write {{"file_path": "{name}", "content": "b", {escalate}}}"#);
    let decide = |dsh: &mut Driver, title: &str, choice: usize| {
        let ask = dsh.asked();
        let AskKind::Approval(approval) = &ask.kind else { panic!("{ask:?}") };
        assert_eq!(approval.call.title, title);
        assert!(approval.call.diffs.iter().all(|diff| diff.path == title));
        dsh.answer(&ask, Answer::Choice(approval.choices[choice].id.clone()));
        dsh.ended();
    };
    dsh.prompt(&format!("tool working_directory {{\"cd\": \"sub\"}}\nalso {}", write("b.txt")));
    decide(dsh, "sub/b.txt", 0);
    assert_eq!(rig.read("sub/b.txt"), "b");
    dsh.prompt(&format!(r#"tool bash {{"description": "Make", "command": "touch c", {escalate}}}"#));
    decide(dsh, "cd sub && touch c", 0);
    dsh.prompt(&format!("tool {}", write("no.txt")));
    decide(dsh, "sub/no.txt", 1);
    let calls =
        |dsh: &Driver| dsh.lines().into_iter().filter(|line| line.contains(" => ")).collect::<Vec<_>>();
    let live = calls(dsh);
    assert!(live[1].starts_with("Edit Done: sub/b.txt [sub/b.txt "), "{live:?}");

    dsh.resume(&id, rig.workspace()).unwrap();
    assert_eq!(calls(dsh), live);
    dsh.prompt(&format!("tool {}", write("d.txt")));
    decide(dsh, "sub/d.txt", 0);
}

fn a_jobs_output_that_ends_as_a_key_begins_does_not_wait_and_the_key_is_still_masked(
    dsh: &mut Driver,
    rig: &Rig,
) {
    let script = "printf 'two tasks'; until [ -e go ]; do sleep 0.05; done; printf 'k-from-the-environment, sk-from'; exec sleep 600";
    rig.write("job.sh", script);
    open_new(dsh, rig);
    dsh.turn(r#"tool bash {"description": "Print", "command": "sh job.sh", "run_in_background": true}"#);
    let job = until_fact(dsh, "jobs", |jobs| jobs[0]["running"] == true)[0]["id"].clone();
    let after = |reply: &Value| json!({ "method": "jobs.output", "id": job, "cursor": reply["cursor"] });
    let first = dsh.query(after(&Value::Null)).unwrap();
    assert_eq!(first["text"], "two tasks");
    rig.write("go", "");
    let second = dsh.query(after(&first)).unwrap();
    assert_eq!(second["text"], "[redacted], ");
    dsh.query(json!({ "method": "jobs.cancel", "id": job })).unwrap();
    let last = dsh.query(after(&second)).unwrap();
    assert_eq!([&last["text"], &last["done"]], [&json!("sk-from"), &json!(true)]);
}

#[test]
fn a_prompt_that_its_turn_drops_is_returned_with_the_reason() {
    let rig = Rig::new(80, 24);
    let (mut dsh, _) = new_session(&rig, json!({ "tool_order": ["no_such_tool"] }));
    dsh.prompt("say never");
    assert!(returned(&mut dsh).1.unwrap().contains("no_such_tool"));
    assert_eq!(dsh.query(json!({ "method": "sessions.list" })), Ok(json!([])));
    dsh.stop();
}

#[test]
fn a_session_is_read_only_while_held_and_free_once_left() {
    let rig = Rig::new(80, 24);
    let (mut first, id) = new_session(&rig, json!({}));
    first.turn("say one");
    first.turn("say two");
    let mut second = start(&rig, json!({}));
    second.resume(&id, rig.workspace()).unwrap();
    assert!(second.fact("read_only").as_str().unwrap().contains("Another process"));
    let held = second.query(json!({ "method": "session.fork", "before": second.prompt_ids()[0] }));
    assert!(held.is_ok(), "{held:?}");

    let user = |record: &&dtui::log::Record| record.event.kind() == "message.user";
    let two = first.records.iter().rfind(user).unwrap().seq;
    let fork = first.query(json!({ "method": "session.fork", "before": two })).unwrap()["id"].clone();
    first.query(json!({ "method": "sessions.rename", "id": fork, "title": "Other way" })).unwrap();
    let export = json!({ "method": "session.export", "path": "log.zip" });
    first.query(export.clone()).unwrap();
    assert!(std::fs::read(rig.path("~/log.zip")).unwrap().starts_with(b"PK"));
    assert!(first.query(export.clone()).unwrap_err().ends_with("already exists"));
    let found = first.query(json!({ "method": "sessions.search", "text": "two" })).unwrap();
    assert_eq!(found[0]["id"], id, "{found}");
    first.turn("say sk-from-the-environment");
    assert_eq!(first.last_line(), "answer: [redacted]");
    assert!(first.query(export).unwrap_err().contains("holds an API key"));

    first.resume("other WAY", rig.workspace()).unwrap();
    first.turn("say three");
    assert_eq!(said(&first), ["user: say one", "answer: one", "user: say three", "answer: three"]);
    second.resume(&id, rig.workspace()).unwrap();
    second.turn("say mine now");
    assert_eq!(second.query(json!({ "method": "sessions.list" })).unwrap().as_array().unwrap().len(), 2);
    first.stop();
    second.stop();
}

#[test]
fn jobs_goals_and_subagents_can_be_watched_and_controlled() {
    let rig = Rig::new(80, 24).file("~/deep.yml", "- {id: subagent, config: {maxDepth: 2}}");
    let (mut dsh, id) = new_session(&rig, json!({ "patches": ["deep.yml"] }));
    dsh.turn(
        r#"tool bash {"description": "Tick", "command": "echo tick; sleep 600", "run_in_background": true}"#,
    );
    let job = until_fact(&mut dsh, "jobs", |jobs| jobs[0]["running"] == true)[0]["id"].clone();
    let output = dsh.query(json!({ "method": "jobs.output", "id": job }));
    assert_eq!(output, Ok(json!({ "text": "tick\n", "cursor": 5, "done": false })));
    dsh.query(json!({ "method": "jobs.cancel", "id": job })).unwrap();
    assert_eq!(dsh.query(json!({ "method": "jobs.output", "id": job, "cursor": 5 })).unwrap()["done"], true);

    dsh.session_id = SessionId(2);
    let parent = dsh.open(Target::New { cwd: rig.workspace(), model: None }).unwrap();
    assert_ne!(parent, id);
    rig.model().on("middle", "tool subagent {\"description\": \"Leaf\", \"prompt\": \"say leaf\"}\nhang");
    dsh.prompt(r#"tool subagent {"description": "Middle", "prompt": "middle"}"#);
    let tree = until_fact(&mut dsh, "subagents", |tree| tree[1]["depth"] == 2 && tree[0]["running"] == true);
    assert_eq!([&tree[0]["label"], &tree[1]["label"]], ["Middle", "Leaf"]);
    let child = tree[0]["id"].as_str().unwrap().to_owned();
    dsh.session_id = SessionId(3);
    dsh.open(Target::Subagent { parent, child: child.clone() }).unwrap();
    assert!(dsh.seen.contains(&Report::Session(SessionId(3), Update::Joined)));
    dsh.session_id = SessionId(2);
    dsh.query(json!({ "method": "subagents.interrupt", "id": child })).unwrap();
    dsh.query(json!({ "method": "subagents.prompt", "id": child, "text": "say follow-up" })).unwrap();
    rig.model().wait_for_request("say follow-up");

    for objective in ["Ship it", "Ship it twice"] {
        dsh.query(json!({ "method": "goal.set", "objective": objective })).unwrap();
        until_fact(&mut dsh, "goal", |goal| goal["objective"] == objective);
    }
    dsh.query(json!({ "method": "goal.set" })).unwrap();
    until_fact(&mut dsh, "goal", Value::is_null);
    dsh.stop();
    rig.assert_no_process_left();
}

#[test]
fn no_plugin_that_can_be_disabled_cuts_the_bridge() {
    let rig = Rig::new(80, 24)
        .file("~/broken.mjs", "throw new Error('a screw is loose')")
        .file("~/extra.yml", "- insert: [{id: broken, name: ./broken.mjs}]");
    let (mut dsh, _) =
        new_session(&rig, json!({ "patches": ["extra.yml"], "mcp": { "mute": { "command": ["true"] } } }));
    let tools = dsh.query(json!({ "method": "tools.list" })).unwrap();
    assert_eq!(tools["servers"], json!([{ "name": "mute", "enabled": true }]));
    let presets = dsh.query(json!({ "method": "permissions.list" })).unwrap();
    assert_eq!([&presets[2]["sandbox"], &presets[2]["approval"]], ["danger-full-access", "never"]);
    assert_eq!(
        [&presets[1]["consent"], &presets[2]["consent"]],
        [&Value::Null, &json!("enable danger-full-access")]
    );
    assert_eq!(
        dsh.query(json!({ "method": "sandbox.confine", "argv": ["sh"] })).unwrap()["argv"][0],
        "bwrap"
    );
    dsh.query(json!({ "method": "command.run", "line": "/plan" })).unwrap();
    until_fact(&mut dsh, "planning", |planning| *planning == true);

    let plugins = dsh.query(json!({ "method": "plugins.list" })).unwrap();
    let plugins = plugins.as_array().unwrap();
    let broken = plugins.iter().find(|plugin| plugin["id"] == "include:broken").unwrap();
    assert!(broken["error"].as_str().unwrap().contains("a screw is loose"), "{broken}");
    let disable = |id: &Value| json!({ "method": "plugins.enable", "id": id, "enabled": false });
    assert!(dsh.query(disable(&"include:session".into())).unwrap_err().contains("dtui needs"));
    dsh.query(disable(&"include:repeat-tool-reminder".into())).unwrap();
    until_fact(&mut dsh, "stale", |method| method.is_string());

    let optional = plugins.iter().filter(|plugin| plugin["essential"] == false);
    let off = optional.map(
        |plugin| json!({ "id": plugin["id"].as_str().unwrap().replace("include:", ""), "disabled": true }),
    );
    rig.write("~/extra.yml", off.collect::<Value>().to_string());
    dsh.query(json!({ "method": "agent.restart" })).unwrap();
    dsh.opened().unwrap();
    dsh.stop();
}

#[test]
fn it_answers_the_queries_that_it_lists_and_refuses_the_rest() {
    let rig = Rig::new(80, 24);
    let (mut dsh, _) = new_session(&rig, json!({}));
    // Installing has tests of its own, with a stand-in for the installer.
    let mut queries = every_query();
    queries.retain(|query| query["method"] != "agent.install");
    dsh.assert_answers_what_it_lists(&queries);
    let models = dsh.query(json!({ "method": "models.list" })).unwrap();
    assert!(models["models"][0]["efforts"].is_array(), "{models}");
    dsh.stop();
}

fn select(dsh: &mut Driver, preset: &str) {
    dsh.query(json!({ "method": "command.run", "line": format!("/permission {preset}") })).unwrap();
}

/// The sandbox that the session's commands get.
fn sandbox(dsh: &mut Driver) -> Value {
    dsh.query(json!({ "method": "sandbox.confine", "argv": ["true"] })).unwrap()["mode"].take()
}

#[test]
fn the_chosen_preset_holds_through_a_restart_and_a_rewind_or_nothing_runs() {
    let presets = |more: &str| {
        let usual = "workspace-write: {sandbox: workspace-write, approval: ask}";
        format!("- {{id: permission, config: {{presets: {{{usual}, {more}}}}}}}")
    };
    let full = "full: {sandbox: danger-full-access, approval: never}";
    let rig = Rig::new(80, 24)
        .file("~/presets.yml", presets(&format!("{full}, look: {{sandbox: read-only, approval: ask}}")));
    let (mut dsh, unused) = new_session(&rig, json!({ "patches": ["presets.yml"] }));
    select(&mut dsh, "look");
    dsh.open(Target::New { cwd: rig.workspace(), model: None }.after(Some(unused))).unwrap();
    assert_eq!(sandbox(&mut dsh), "read-only");

    select(&mut dsh, "full");
    dsh.turn("say one");
    dsh.turn("say two");
    select(&mut dsh, "look");
    dsh.query(json!({ "method": "permissions.select", "name": "nonesuch" })).unwrap_err();
    dsh.fork(Some(dsh.prompt_ids()[1]), &rig.workspace()).unwrap();
    assert_eq!(dsh.fact("permission"), "look");
    dsh.turn(r#"tool bash {"description": "Write", "command": "touch made"}"#);
    assert!(!rig.path("made").exists());

    rig.write("~/presets.yml", presets(full));
    dsh.query(json!({ "method": "agent.restart" })).unwrap();
    dsh.prompt("say never");
    assert!(returned(&mut dsh).1.unwrap().contains("cannot be put back"));
    select(&mut dsh, "workspace-write");
    dsh.turn("say again");
    dsh.stop();
}

/// dsh 0.1.5 wrote the fixture. Its long prompts are cut, and its folder is a placeholder.
#[test]
fn a_session_of_dsh_0_1_is_resumed_by_its_title_from_its_own_folder_only() {
    let rig = Rig::new(80, 24);
    let workspace = rig.workspace().display().to_string();
    let log = include_str!("../fixtures/dsh/session.v3.jsonl").replace("/workspace", &workspace);
    let header: Value = serde_json::from_str(log.lines().next().unwrap()).unwrap();
    let id = header["id"].as_str().unwrap();
    let frames = log.split_inclusive('\n').flat_map(|line| zstd::encode_all(line.as_bytes(), 1).unwrap());
    let folder = format!("~/.dsh/sessions/-{}--/{id}", workspace.replace('/', "-"));
    rig.write(&format!("{folder}/session.v3.jsonl.zstd"), frames.collect::<Vec<_>>());

    let mut dsh = start(&rig, json!({}));
    let title = "say Written long ago.";
    assert!(dsh.resume(title, rig.home()).unwrap_err().ends_with(&format!("{id} in {workspace}")));
    assert_eq!(dsh.resume(title, rig.workspace()).as_deref(), Ok(id));
    dsh.turn("say And now.");
    assert_eq!(said(&dsh)[1..], ["answer: Written long ago.", "user: say And now.", "answer: And now."]);
    assert!(rig.model().wait_for_request("say And now.")["body"].to_string().contains("Written long ago."));

    let odd = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9");
    let refused = dsh.open(Target::New { cwd: rig.workspace().join(odd), model: None });
    assert!(refused.unwrap_err().contains("not valid UTF-8"));
    dsh.stop();
}
