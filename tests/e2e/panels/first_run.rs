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

#[test]
fn an_offer_that_opens_by_itself_gives_way_to_typing() {
    let app = Rig::new(80, 24).without_env("DTUI_DSH").only_programs(&[]).start(&[]);
    app.wait_for("Install it now");
    let screen = app.type_text("hello there").wait_for("› hello there");
    assert!(!screen.contains("Install it now") && screen.contains("/setup"), "{screen:?}");
}

#[test]
fn messages_sent_to_a_harness_that_then_dies_wait_in_order_for_its_restart() {
    let real = shell_words::quote(crate::rig::tools::dsh().to_str().unwrap()).into_owned();
    let script = format!(
        r#"[ "$1" = --version -o -e ~/mended ] && exec {real} "$@"
        until [ -e ~/die ]; do sleep .05; done; echo out of luck >&2; exit 1"#
    );
    let rig = Rig::new(80, 30).program("dying", &script);
    let app = rig.clone().env("DTUI_DSH", rig.root().join("bin/dying")).start(&[]);
    app.submit("one").submit("two").wait_for("1 queued");
    app.write("~/die", "");
    app.wait_until("the offer", |screen| screen.contains("Start it again") && screen.contains("out of luck"));
    app.write("~/mended", "");
    app.press("enter").wait_for_answer("sends what is held");
    app.wait_gone("Set up the agent");
    assert!(!app.screen().contains("not running"));
    app.press("enter").wait_for_answer("Echo: two");
    assert_eq!(app.model().prompts(), ["one", "two"]);
}
