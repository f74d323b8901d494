//! Completing commands, their arguments and paths, and attaching images.

use insta::assert_snapshot;

use crate::rig::{App, Rig};

const GREETING: &str = r#"
return { commands = { greet = {
  title = "Greet someone", slash = "greet", hint = "NAME",
  complete = function() return { "Ada", { value = "Grace", description = "an admiral" } } end,
  run = function(ctx) ctx.notify("Hello, " .. ctx.args.text) end,
} } }"#;

#[test]
fn a_slash_offers_the_palette_and_does_not_get_in_the_way() {
    let app = Rig::new(80, 24).config(GREETING).demo();
    app.type_text("/gree").wait_for("Greet someone");
    app.press("tab").wait_for("an admiral");
    app.type_text("gr").press("tab enter").wait_for("Hello, Grace");
    app.submit("/greet Nobody Listed").wait_for("Hello, Nobody Listed");

    app.type_text("/someone").wait_for("Greet someone");
    app.press("down enter").wait_for("│ › /greet ");
    app.press("ctrl-u").type_text("/search hist").wait_for("Search history");
    app.press("esc").wait_gone("Search history");
    app.type_text("ory").wait_for("/search history");
    assert!(!app.screen().contains("Search history"));

    app.press("ctrl-u").submit("/usr/bin/env is odd").wait_for("Echo: /usr/bin/env is odd");
    app.submit("/tmp").wait_for("Echo: /tmp");
    app.press("up").wait_for("│ › /tmp");
    app.press("up").wait_for("│ › /usr/bin/env");
}

#[test]
fn completing_and_attaching_on_dsh() {
    Rig::new(80, 24).env("EDITOR", "false").start(&[]).in_turn(&[
        enter_runs_only_a_whole_name_or_a_start_that_no_other_has,
        images_attached_by_path_or_by_a_drop_reach_the_model,
        the_popup_does_not_cover_why_a_command_is_unknown,
    ]);
}

fn enter_runs_only_a_whole_name_or_a_start_that_no_other_has(app: &App) {
    app.submit("hello").wait_for_answer("Echo: hello");
    for slip in ["/cst", "/nit", "/re"] {
        assert!(app.submit(slip).wait_for(&format!("No command {slip};")).contains(&format!("› {slip}")));
        app.press("ctrl-u");
    }
    app.submit("/hel").wait_for("Search keys and commands");
    app.press("esc").wait_gone("Search keys and commands");
}

#[test]
fn paths_complete_inside_the_workspace_and_leave_the_rest_of_the_draft() {
    let rig = Rig::new(60, 16).file(".gitignore", "build/\n").file("~/outside.rs", "");
    for path in ["src/main.rs", "src/parser/mod.rs", "build/main.rs", "my notes.md"] {
        rig.write(path, "");
    }
    let app = rig.demo();
    app.type_text("compare @m").wait_for("my notes.md");
    let screen = app.settled();
    assert!(!screen.contains("build/"));
    assert_snapshot!(screen.region((0, screen.find("compare").1 - 5), (60, 7)));
    app.type_text("ain").press("enter").wait_for("compare @src/main.rs ");
    app.type_text("src/pmod").press("tab").wait_for("@src/main.rs src/parser/mod.rs ");

    app.press("ctrl-u").type_text("see ../outs").press("tab").type_text(" @not").click_on("my notes.md");
    app.wait_for("› see ../outs @\"my notes.md\"");

    app.write("src/new.rs", "");
    app.press("ctrl-u").type_text("@snew").press("tab").wait_for("› @src/new.rs");
    app.press("ctrl-u").submit("read @src/main.rs").wait_for("Echo: read @src/main.rs");
}

fn images_attached_by_path_or_by_a_drop_reach_the_model(app: &App) {
    app.write("fake.png", "words");
    for name in ["a shot.png", "b.png", "c.png"] {
        image::RgbImage::new(4, 4).save(app.path(name)).unwrap();
    }
    app.paste(&format!("'{}' ", app.path("a shot.png").display())).wait_for("[a shot.png]");
    app.submit("/attach fake.png").wait_for("fake.png is not a PNG");
    app.submit("/attach b.png c.png").wait_for("[a shot.png] [b.png] [c.png]");
    app.press("backspace").wait_gone("[c.png]");
    app.press("ctrl-v").wait_for("no system clipboard");

    app.submit("look").wait_for_answer("Echo: look");
    let request = app.model().wait_for_request("look").to_string();
    assert!(
        request.contains("a shot.png") && request.contains("b.png") && !request.contains("c.png"),
        "{request}"
    );
}

fn the_popup_does_not_cover_why_a_command_is_unknown(app: &App) {
    app.submit("hello").wait_for("Echo: hello");
    app.type_text("/hlep").wait_for("Copy the visible transcript");
    app.press("enter").wait_for("No command /hlep; try /help");
}
