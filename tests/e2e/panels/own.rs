//! The panels and looks that are dtui's own, whatever the agent.

use super::{Stage, selected};
use crate::rig::{Profile, Rig};

#[test]
fn a_theme_is_previewed_dropped_on_escape_and_kept_on_enter() {
    let app = Stage::demo(Rig::new(80, 24));
    let header_on =
        |background: &str| app.wait_until(background, |screen| screen.shows_styled("dtui", background));
    let plain = app.screen().style_of("dtui");
    app.submit("/theme").wait_until("the default", |screen| selected(screen, "default"));
    app.wait_until("highlighting", |screen| screen.shows_styled("let delay", "c39ef5"));
    app.snapshot("Themes");
    app.type_text("ember");
    header_on("1d1a18");
    app.press("esc").wait_until("the default again", |screen| screen.style_of("dtui") == plain);

    app.submit("/theme").wait_for("─ Themes ");
    app.choose("paper");
    app.wait_gone("─ Themes ");
    header_on("faf6ec");
    app.quit();
    app.demo().wait_until("the saved theme", |screen| {
        screen.contains("Ready") && screen.shows_styled("dtui", "faf6ec")
    });
    let transparent = app.start(&["--agent", "demo", "--tui-transparent"]);
    assert!(!transparent.wait_for("Ready").styled().contains("bg="));
}

#[test]
fn cards_read_on_a_light_terminal_and_without_colour() {
    let tour = |rig: Rig| {
        let app = Stage::demo(rig);
        app.submit("diff").wait_for("The delay is capped.");
        app
    };
    let light = tour(Rig::new(80, 24).terminal(Profile::Light));
    let added = light.wait_until("highlighting", |screen| screen.shows_styled("let factor", "7a3ec8"));
    assert!(added.style_of("let factor").contains("e4f6e8"));

    let screen = tour(Rig::new(80, 24).env("NO_COLOR", "1")).screen();
    assert!(!screen.styled().contains("fg=") && !screen.styled().contains("bg="));
    assert!(
        screen.contains("✓ Edit src/retry.rs  +2 -1") && screen.contains("13 -") && screen.contains("14 +")
    );
}

#[test]
fn the_palette_filters_takes_the_mouse_and_follows_the_keymap() {
    let app = Stage::start(
        Rig::new(80, 24),
        "keys = { global = { f9 = 'jobs.toggle', ['ctrl-b'] = false } }",
        &["--agent", "demo"],
    );
    app.press("ctrl-p").wait_until("the first row", |screen| selected(screen, "New session"));
    assert!(app.type_text("open jobs").wait_for("Open jobs").line_with("Open jobs").contains("f9"));
    app.snapshot("Commands");
    app.click_on("Open jobs").wait_for("─ Jobs ");
    app.close();

    app.submit("/help").wait_for("Anywhere");
    app.type_text("open jobs")
        .wait_until("its key", |screen| screen.contains("f9") && screen.contains("/jobs"));
    assert!(!app.screen().contains("ctrl-b"));
    app.snapshot("Help");
}

#[test]
fn config_and_log_show_sources_and_errors_but_no_credential() {
    let settings = "agents = { demo = { env = { SOME_API_KEY = 'sk-not-for-show' } } },
        commands = { boom = { slash = 'boom', run = function() error('it broke', 0) end } }";
    let app = Stage::start(Rig::new(80, 24), settings, &["--agent", "demo"]);
    app.submit("/config").wait_for("apply when you save it");
    app.type_text("SOME_API_KEY").wait_until("the setting", |screen| selected(screen, "init.lua"));
    app.snapshot("Config");
    app.close();

    app.submit("/boom");
    app.dismiss("it broke");
    app.submit("/log").wait_until("the error", |screen| selected(screen, "it broke"));
    app.snapshot("Log");
    assert!(!app.output().contains("sk-not-for-show"));
}

#[test]
fn the_overview_says_what_each_tab_is_doing_and_switches_to_it() {
    let app = Stage::demo(Rig::new(80, 24));
    app.submit("wait").wait_for("Waiting until you steer");
    app.submit("/tab").wait_for("What shall we work on?");
    assert!(app.screen().lines()[0].contains("1 ◐ wait  ▎2 ○ New session"));
    app.submit("/tabs").wait_for("running");
    app.snapshot("Open sessions");
    app.choose("wait");
    app.wait_for("▎1 ◐ wait");
}
