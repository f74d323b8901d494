//! The preference document while dtui runs: reloading, mistakes, choices and trust.

use insta::assert_snapshot;

use crate::rig::Rig;

const REJECTED: &str = "The config has a mistake";

fn showing(text: &str) -> String {
    format!("return {{ status = {{ mine = {{ priority = 200, view = function() return {text:?} end }} }} }}")
}

#[test]
fn a_config_that_fails_at_start_gives_the_default_screen_and_the_line_until_it_is_mended() {
    let app = Rig::new(80, 24).config("local x = 1\nnope(x)").demo();
    app.wait_for("Ready");
    let screen = app.wait_for("init.lua:2: attempt to call a nil value");
    assert_snapshot!(screen.region((0, screen.find(REJECTED).1), (80, 4)));
    app.submit("still works");
    app.wait_for("Echo: still works");

    app.save("init.lua", showing("MENDED"));
    app.wait_for("MENDED");
    app.wait_gone(REJECTED);
}

#[test]
fn good_broken_and_good_saves_leave_the_stream_the_draft_and_an_approval_as_they_were() {
    let app = Rig::new(100, 30).config(&showing("FIRST")).start(&[]);
    let escalate = r#"tool bash {"command": "echo allowed > ../outside", "description": "Write outside", "sandbox_permissions": "danger-full-access", "justification": "It is outside."}"#;
    app.model().on("stream", "say Before the hold [hold] and after it").on("escalate", escalate);
    app.submit("stream");
    app.wait_for("Before the hold");
    app.type_text("half a thought");

    app.save("init.lua", showing("SECOND"));
    app.wait_for("SECOND");
    app.save("init.lua", showing("THIRD").replace("priority", "priorty"));
    let screen = app.wait_for("init.lua: status.mine.priorty: no key \"priorty\"; try \"priority\"");
    assert!(
        ["SECOND", "Before the hold", "half a thought", "Writing"].iter().all(|text| screen.contains(text)),
        "{screen}"
    );
    app.save("init.lua", showing("FOURTH"));
    app.wait_for("FOURTH");
    app.wait_gone(REJECTED);
    app.model().release();
    assert!(app.wait_for("Before the hold and after it").contains("half a thought"));

    app.press("ctrl-u").submit("escalate");
    app.wait_for_ask("It is outside.");
    app.save("init.lua", showing("FIFTH"));
    assert!(app.wait_for("FIFTH").contains("It is outside."));
    app.press("y enter");
    app.wait_for_file("~/outside", "allowed");
}

#[test]
fn the_side_panel_follows_the_width_its_command_and_the_config() {
    let app = Rig::new(160, 30).demo();
    app.submit("tour").wait_for("How long may a retry wait?");
    app.wait_for("│ Todos");
    app.save("init.lua", "return { panels = { overview = false } }");
    assert!(
        app.wait_until("the todos move down", |screen| !screen.contains("│ Todos")
            && screen.contains(" done"))
            .contains("wait?")
    );
    app.save("init.lua", "return {}");
    app.wait_for("│ Todos");
    app.resize(120, 30).wait_gone("│ Todos");
    app.resize(160, 30).wait_for("│ Todos");
    app.press("ctrl-p").type_text("side panel").wait_for("Toggle the side panel");
    app.press("enter").wait_gone("Toggle the side panel");
    app.wait_gone("│ Todos");
}

#[test]
fn an_open_panel_keeps_its_filter_selection_and_focus_through_a_reload() {
    let config = |mark: &str| {
        format!(
            "local ui = require 'dtui.ui'
            return {{ keys = {{ global = {{ f9 = 'fruit.toggle' }} }}, panels = {{ fruit = {{ place = 'left', size = 30,
              load = {{ all = function() return {{ 'apple', 'apricot', 'avocado', 'fig' }} end }},
              view = function(_, ctx) return ui.column {{ ui.input {{ id = 'q' }},
                ui.list {{ id = 'l', items = ctx.data.all.value, filter = 'q' }}, {{ '{mark} ', ctx.selection }} }} end }} }} }}"
        )
    };
    let app = Rig::new(80, 24).config(&config("old")).demo();
    app.wait_for("Ready");
    app.press("f9").wait_for("old apple");
    app.type_text("ap").wait_gone("avocado");
    app.press("down").wait_for("old apricot");
    app.save("init.lua", config("new").replace("'left'", "'right'"));
    let screen = app.wait_for("new apricot");
    assert!(!screen.contains("avocado") && screen.find("new apricot").0 > 40, "{screen}");
    app.press("up").wait_for("new apple");
}

#[test]
fn an_endless_loop_at_the_top_or_behind_a_key_is_stopped_with_its_line() {
    let app = Rig::new(100, 24).config("\nwhile true do end").demo();
    app.wait_for("init.lua:2: stopped after 500 ms");
    app.save(
        "init.lua",
        "return { keys = { global = { f8 = 'spin', f9 = 'hog' } }, commands = {
          spin = { run = function() while true do pcall(function() while true do end end) end end },
          hog = { run = function() local s = 'x' while true do s = s .. s end end } } }",
    );
    app.wait_gone(REJECTED);
    app.press("f8").type_text("typed meanwhile");
    assert!(app.wait_for("init.lua:2: commands.spin: stopped after 500 ms").contains("typed meanwhile"));
    app.press("f9").wait_for("init.lua:3: commands.hog: needs more than the 64 MiB");
    app.press("enter").wait_for("Echo: typed meanwhile");
}

#[test]
fn a_segment_that_throws_later_is_reported_once_and_the_others_keep_showing() {
    let config = "return { status = {
      fragile = { view = function(ctx) return ctx.activity == 'idle' and 'CALM' or ctx.nothing.here end },
      sturdy = { view = function(ctx) return 'is-' .. ctx.activity end } } }";
    let app = Rig::new(120, 30).config(config).demo();
    for _ in 0..2 {
        app.wait_for("CALM");
        app.submit("wait");
        app.wait_until("only the sturdy one", |screen| {
            screen.contains("is-running") && !screen.contains("CALM")
        });
        app.press("esc");
    }
    app.wait_for("CALM");
    app.submit("/log");
    let screen = app.wait_for("Type to filter");
    let rows =
        screen.lines().iter().filter(|line| line.contains("lua  ") && line.contains("status.fragile.view"));
    assert_eq!(rows.count(), 1, "{screen}");
}

#[test]
fn a_config_broken_at_start_sends_nothing_to_another_agent() {
    let rig = Rig::new(100, 24).config("return { agent = 'demo' ");
    let app = rig.start(&[]);
    app.wait_for(REJECTED);
    app.submit("early words");
    app.save("init.lua", "return { agent = 'demo' }");
    app.wait_for("Echo: early words");
    app.quit();

    rig.save("init.lua", "error 'broken again'");
    let headless = rig.run(&["--print", "unsent words"]);
    assert!(headless.code == 1 && headless.stderr.contains("init.lua:1: broken again"), "{headless:?}");
    let app = rig.start(&[]);
    app.wait_for("broken again");
    app.submit("later words");
    app.wait_for("Echo: later words");
    assert_eq!(rig.model().prompts(), [""; 0]);
}

#[test]
fn a_chosen_theme_outlasts_the_process_and_gives_way_to_the_next_edit_of_that_key() {
    let config = |theme: &str| {
        format!(
            "return {{ theme = '{theme}', status = {{ t = {{ view = function(ctx) return 'is-' .. ctx.config.theme.dark end }} }} }}"
        )
    };
    let rig = Rig::new(100, 24).config(&config("moss"));
    let app = rig.demo();
    app.wait_for("is-moss");
    app.submit("/theme ember");
    app.wait_for("is-ember");
    app.quit();
    assert_eq!(rig.read("~/.config/dtui/init.lua"), config("moss"));

    let app = rig.demo();
    app.wait_for("is-ember");
    app.save("init.lua", config("paper"));
    app.wait_for("is-paper");
    app.quit();

    let app = rig.start(&["--agent", "demo", "--clean"]);
    app.wait_for("Ready");
    app.submit("/theme ember");
    app.wait_for("This choice is temporary");
}

#[test]
fn a_project_runs_only_once_trusted_and_any_change_asks_again() {
    let rig = Rig::new(80, 24)
        .file(".dtui/init.lua", "assert(io.open('ran', 'w')):close() return require 'part'")
        .file(".dtui/lua/part.lua", showing("PROJECT"));
    let headless = rig.run(&["--agent", "demo", "--print", "hello"]);
    assert!(headless.code == 0 && headless.stderr.contains("which is not trusted"), "{headless:?}");

    let app = rig.demo();
    app.wait_for("Ready");
    let screen = app.wait_for("Trust these files");
    assert_snapshot!(screen.region((0, screen.find("Trust this project?").1), (80, 12)));
    app.type_text("yes trust").press("enter").wait_gone("Trust these files");
    assert!(app.wait_for("off until you trust it").contains("/trust") && !rig.path("ran").exists());

    app.submit("/trust").wait_for("Trust these files");
    app.press("down enter").wait_for("PROJECT");
    app.write(".dtui/lua/part.lua", showing("CHANGED"));
    let screen = app.wait_for("Trust these files");
    assert!(!screen.contains("PROJECT") && !screen.contains("CHANGED"), "{screen}");

    app.press("esc");
    assert!(rig.run(&["trust"]).stdout.contains(".dtui/lua/part.lua"));
    app.wait_for("CHANGED");
    assert_eq!(rig.run(&["trust", "--revoke"]).code, 0);
    app.wait_gone("CHANGED");
}

#[test]
fn a_command_runs_a_program_asks_and_sends_and_its_programs_end_with_dtui() {
    let config = "return { layout = { order = { 'status', 'body', 'composer' } }, commands = {
      greet = { slash = 'greet', run = function(ctx)
        local word = ctx.exec({ 'echo', ctx.args.text }).stdout:match '%S+'
        local who = ctx.pick { title = 'Greet whom?', 'moon', 'sun', 'world' }
        ctx.send(('%s %s%s'):format(word, who, ctx.prompt 'End with')) end },
      nap = { slash = 'nap', run = function(ctx) ctx.exec { 'sleep', '613' } end } } }";
    let app = Rig::new(80, 24).config(config).demo();
    assert_eq!(app.wait_for("Ready").find("Ready").1, 0);
    app.submit("/nap");
    app.wait_for_process("sleep 613");
    app.submit("/greet $HOME").wait_for("world");
    app.submit("wor").wait_for("End with");
    app.submit("!").wait_for("Echo: $HOME world!");
    app.submit("/exit").wait_for("Commands that have not finished: 1.");
    app.press("down enter").wait_exit();
    app.assert_no_process_left();
}

#[test]
fn what_lua_prints_or_raises_shows_no_credential() {
    let init = "return { agents = { dsh = { env = { HUB_TOKEN = 'from-the-config' } } },
      commands = { leak = { title = 'Leak', slash = 'leak', run = function()
        print 'printed from-the-config' error('raised ' .. os.getenv 'MY_API_KEY') end } } }";
    let app = Rig::new(80, 24).env("MY_API_KEY", "from-the-environment").config(init).demo();
    app.submit("/leak").wait_for("raised [redacted]");
    app.submit("/log").wait_for("printed [redacted]");
}
