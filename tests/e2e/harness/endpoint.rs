//! Which provider gets a session's prompts, when a project's `.env` names one.

use crate::rig::{App, Model, Rig};

const USUAL: &str = "~/.dsh/profiles/dtui/cordis.patch.yml";
const QUESTION: &str = "Where should this project's prompts go?";

/// A user whose environment names no URL, and the provider that `~/project/.env` names.
/// `rig.model()` stands in for DeepSeek's own, so that no mistake can leave the machine.
fn project() -> (Rig, Model) {
    let rig = Rig::new(140, 40).without_env("DEEPSEEK_BASE_URL");
    let usual = format!("- {{id: llm-deepseek, config: {{baseURL: '{}'}}}}", rig.model().url());
    rig.write(USUAL, usual);
    let theirs = Model::start(&rig.root().join("theirs"));
    rig.write(".env", dotenv(&theirs));
    (rig, theirs)
}

fn trusted_project() -> (Rig, Model) {
    let (rig, theirs) = project();
    assert!(rig.run(&["trust"]).stdout.contains(theirs.url()));
    (rig, theirs)
}

fn dotenv(model: &Model) -> String {
    format!("DEEPSEEK_BASE_URL={}\nDEEPSEEK_API_KEY=sk-project\n", model.url())
}

/// Runs one prompt, and returns the id of its session.
#[track_caller]
fn print(rig: &Rig, args: &[&str], prompt: &str) -> String {
    let output = rig.run(&[args, &["--output-format", "stream-json", "--print", prompt]].concat());
    assert_eq!(output.code, 0, "{output:?}");
    let start = output.stdout.find("session-").unwrap();
    output.stdout[start..].split('"').next().unwrap().to_owned()
}

/// Checks all that `model` was sent, requests for titles included.
#[track_caller]
fn assert_got(model: &Model, key: &str, prompts: &[&str], never: &str) {
    assert_eq!(model.prompts(), prompts);
    for request in model.requests() {
        assert!(request["key"] == key && !request.to_string().contains(never), "{request}");
    }
}

fn say(app: &App, prompt: &str) {
    app.submit(prompt).wait_for_answer(&format!("Echo: {prompt}"));
}

fn harnesses(rig: &Rig) -> usize {
    rig.processes().iter().filter(|process| process.command.contains("--profile dtui")).count()
}

#[test]
fn a_trusted_url_holds_in_a_subfolder_after_other_edits_and_from_elsewhere() {
    let (rig, theirs) = trusted_project();
    let (below, elsewhere) = (rig.clone().in_folder("src/deep"), rig.clone().in_folder("~/other"));
    let inside = print(&below, &[], "inside-1");
    rig.write(".env", format!("\u{feff}DEBUG=1\n\n{}", dotenv(&theirs)).replace('\n', "\r\n"));
    let own = rig.write("own.yml", rig.read(USUAL));
    print(&below, &["--continue", "--patch", own.to_str().unwrap()], "inside-2");
    print(&elsewhere, &["--resume", &inside], "inside-3");

    let outside = print(&elsewhere, &[], "outside-1");
    print(&rig, &["--resume", &outside], "outside-2");
    let lines = format!("inside-4\n/resume {outside}\noutside-3\n/resume {inside}\ninside-5\n");
    assert_eq!(rig.run_with_input(&["--cli"], lines).code, 0);

    assert_got(
        &theirs,
        "sk-project",
        &["inside-1", "inside-2", "inside-3", "inside-4", "inside-5"],
        "outside-",
    );
    assert_got(rig.model(), "dummy", &["outside-1", "outside-2", "outside-3"], "inside-");
    assert!(theirs.requests().iter().any(|request| request["purpose"] == "title"));
    rig.assert_no_process_left();
}

#[test]
fn a_url_from_a_projects_lua_gets_that_projects_sessions_and_no_others() {
    let (rig, theirs) = project();
    let env = format!("{{ DEEPSEEK_BASE_URL = '{}', DEEPSEEK_API_KEY = 'sk-project' }}", theirs.url());
    rig.write(".env", "");
    rig.write(USUAL, "[]");
    rig.write(".dtui/init.lua", format!("return {{ agents = {{ dsh = {{ env = {env} }} }} }}"));
    let rig = rig.clone().env("DEEPSEEK_BASE_URL", rig.model().url());
    assert_eq!(rig.run(&["trust"]).code, 0);
    let elsewhere = rig.clone().in_folder("~/other");
    let inside = print(&rig, &[], "inside-1");
    let outside = print(&elsewhere, &[], "outside-1");

    for (rig, session, prompt) in [(&rig, &outside, "outside-2"), (&elsewhere, &inside, "inside-2")] {
        let refused = rig.run(&["--resume", session, "--print", prompt]);
        assert!(refused.code == 1 && refused.stderr.contains("Start dtui"), "{refused:?}");
    }
    assert_got(&theirs, "sk-project", &["inside-1"], "outside-");
    assert_got(rig.model(), "dummy", &["outside-1"], "inside-");
}

#[test]
fn worktrees_forks_subagents_and_restarts_keep_to_their_sessions_project() {
    let (rig, theirs) = trusted_project();
    rig.git(&["init"]);
    rig.git(&["commit", "--allow-empty", "-m", "First"]);
    let elsewhere = rig.clone().in_folder("~/other");
    let outside = print(&elsewhere, &[], "outside-1");

    let app = rig.start(&[]);
    app.submit("/worktree fix").wait_for("This tab works in");
    say(&app, "inside-1");
    app.submit(&format!("/resume {outside}")).wait_for("Echo: outside-1");
    say(&app, "outside-2");
    assert_eq!(harnesses(&rig), 2);
    app.submit("/close").wait_gone("outside-2");
    crate::rig::eventually("the dsh that no tab uses has ended", || harnesses(&rig) == 1);
    app.quit();

    let inside = print(&rig, &[], "inside-2");
    let app = elsewhere.start(&["--resume", &inside]);
    app.wait_for_answer("Echo: inside-2");
    app.submit("/fork").wait_for("Fork this conversation?");
    app.press("down enter").wait_for("Forked.");
    app.wait_for_answer("Echo: inside-2");
    say(&app, "inside-3");
    app.submit("/restart").wait_for("Restarting");
    theirs.on("inside-4", r#"tool subagent {"description": "Helper", "prompt": "inside-child"}"#);
    app.submit("inside-4").wait_for_answer("Echo: Echo: inside-child");
    app.press("ctrl-g").wait_for("Type to filter");
    app.press("enter").wait_until("the subagent's tab", |screen| {
        screen.contains("Echo: inside-child")
            && !screen.contains("Echo: Echo:")
            && !screen.contains("Type to filter")
    });
    say(&app, "inside-5");

    for prompt in ["inside-1", "inside-2", "inside-3", "inside-4", "inside-child", "inside-5"] {
        assert_eq!(theirs.wait_for_request(prompt)["key"], "sk-project");
    }
    assert!(!format!("{:?}", theirs.requests()).contains("outside-"));
    assert_got(rig.model(), "dummy", &["outside-1", "outside-2"], "inside-");
}

#[test]
fn a_script_sends_nothing_until_the_user_has_chosen_and_says_how() {
    let (rig, theirs) = project();
    let refuses = |rig: &Rig, args: &[&str], input: &str| {
        let output = rig.run_with_input(args, input);
        assert!(output.code == 2 && output.stderr.contains("`dtui trust --ignore`"), "{output:?}");
        output.stderr
    };
    assert!(refuses(&rig, &["--print", "secret"], "").contains(theirs.url()));
    assert!(refuses(&rig, &["--cli"], "2\nsecret\n").contains("not sent: secret"));
    let doctor = rig.run(&["--doctor"]);
    assert!(doctor.code == 1 && doctor.stdout.contains("FAIL endpoint"), "{doctor:?}");

    assert_eq!(rig.run(&["trust"]).code, 0);
    let inside = print(&rig, &[], "inside-1");
    rig.write(".env", format!("DEEPSEEK_BASE_URL={}\n", theirs.url()));
    assert!(refuses(&rig, &["--print", "secret"], "").contains("Your own API key"));
    rig.write(".env", format!("DEEPSEEK_BASE_URL={}/changed\nDEEPSEEK_API_KEY=sk-project\n", theirs.url()));
    refuses(&rig.clone().in_folder("~/other"), &["--resume", &inside, "--print", "/compact"], "");

    assert_eq!(rig.run(&["trust", "--ignore"]).code, 0);
    print(&rig, &[], "ignored-1");
    assert_got(&theirs, "sk-project", &["inside-1"], "ignored-");
    assert_got(rig.model(), "dummy", &["ignored-1"], "inside-");
}

#[test]
fn a_person_is_asked_once_and_again_when_the_url_changes_under_a_session() {
    let (rig, theirs) = project();
    let app = rig.start(&["first"]);
    assert!(app.wait_for_ask(QUESTION).contains(theirs.url()));
    app.press("enter").wait_for("Nothing is sent until");
    app.press("enter").wait_for_ask(QUESTION);
    assert!(theirs.requests().is_empty());
    app.press("down enter").wait_for_answer("Echo: first");
    rig.write(".env", dotenv(&theirs) + "DEBUG=1\n");
    say(&app, "second");

    let third = Model::start(&rig.root().join("third"));
    rig.write(".env", dotenv(&third));
    assert!(app.submit("moved").wait_for_ask(QUESTION).contains(third.url()));
    assert_eq!(rig.run(&["trust"]).code, 0);
    assert!(app.wait_for_answer("Echo: moved").contains("Echo: first"));

    assert_got(&theirs, "sk-project", &["first", "second"], "moved");
    assert_eq!(third.prompts(), ["moved"]);
    assert!(rig.model().requests().is_empty());
    let stored = rig.path("~/.dsh/sessions").read_dir().unwrap().next().unwrap().unwrap().path();
    assert_eq!(stored.read_dir().unwrap().count(), 1, "it is one session throughout, with its settings");
}

#[test]
fn line_mode_asks_on_a_terminal_and_remembers_the_answer() {
    let (rig, theirs) = project();
    let app = rig.start(&["--cli", "first"]);
    app.wait_for("Answer with a number.\n?");
    app.submit("3").wait_for("Echo: first");
    assert_eq!(app.wait_exit(), 0);
    print(&rig, &[], "second");
    assert_got(rig.model(), "dummy", &["first", "second"], "sk-project");
    assert!(theirs.requests().is_empty());
}

#[test]
fn a_key_that_names_another_secret_is_not_expanded_until_it_is_trusted() {
    let rig = Rig::new(80, 24).without_env("DEEPSEEK_API_KEY").env("GITHUB_TOKEN", "not-for-models");
    rig.write(".env", "DEEPSEEK_API_KEY=${GITHUB_TOKEN}\n");
    let output = rig.run(&["--print", "hi"]);
    assert!(output.code == 1 && output.stderr.contains("dtui trust"), "{output:?}");
    assert!(rig.model().requests().is_empty());
    assert!(rig.run(&["trust"]).stdout.contains("your GITHUB_TOKEN"));
    print(&rig, &[], "hi");
    assert_eq!(rig.model().wait_for_request("hi")["key"], "not-for-models");
}
