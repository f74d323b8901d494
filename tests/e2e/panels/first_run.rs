//! An agent that cannot run yet.

use super::{Stage, config, selected};
use crate::rig::Rig;

#[test]
fn without_a_key_one_is_asked_for_masked_and_stored_by_the_harness() {
    let app = Rig::new(80, 24).without_env("DEEPSEEK_API_KEY").config(&config("", false)).start(&[]);
    let app = Stage { app, settings: String::new() };
    app.wait_until("the offer", |screen| selected(screen, "Enter a key"));
    app.snapshot("Set up the agent");
    app.press("enter").wait_for("Paste your key.");
    app.paste("sk-typed-in-secret").wait_for("••••••••");
    app.press("enter").wait_for("The key is saved.");
    app.wait_gone("Set up the agent");
    app.turn("hello", "");
    assert_eq!(app.model().wait_for_request("hello")["key"], "sk-typed-in-secret");
    assert!(!app.output().contains("sk-typed"));
}

#[test]
fn a_harness_that_dies_shows_its_stderr_and_offers_the_demo() {
    let rig = Rig::new(80, 24)
        .program("dying", "[ \"$1\" = --version ] && echo 0.2.1-rc.2 && exit; echo out of luck >&2; exit 1");
    let program = rig.command("sh", &["-c", "command -v dying"]).output().unwrap().stdout;
    let app = rig.env("DTUI_DSH", String::from_utf8(program).unwrap().trim()).start(&[]);
    app.wait_until("the offer", |screen| {
        selected(screen, "Start it again") && screen.contains("out of luck")
    });
    app.press("esc").wait_gone("Start it again");
    app.submit("/skills").wait_for("The agent is not running. /setup says why.");
    app.press("esc").wait_gone("─ Skills ");
    app.submit("/setup").wait_for("Start it again");
    app.press("down enter").wait_for("This is the demo");
}
