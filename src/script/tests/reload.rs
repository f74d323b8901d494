//! One generation after another: saves, choices, trust, and Lua that fails once it is running.

use std::fs;
use std::os::unix::fs::symlink;

use super::*;

fn showing(text: &str) -> String {
    format!("return {{ status = {{ s = {{ view = function() return {text:?} end }} }} }}")
}

fn problems() -> View {
    View::Panel("problems".into())
}

impl Driver {
    fn choose(&mut self, key: &str, value: &str, preview: bool) {
        let settled = self.settled;
        self.run(
            "preference.set",
            json!({ "key": key, "value": Some(value).filter(|value| !value.is_empty()), "preview": preview }),
        );
        self.until("the choice taking effect", |app| app.settled > settled);
    }

    fn motion(&self) -> Motion {
        self.document.settings.motion
    }
}

#[test]
fn a_save_is_seen_however_the_file_is_put_in_place() {
    let home = Home::with(&[]);
    let (mut app, config) = (home.start(), home.path("~/.config/dtui"));
    let mut step = |name: &str, put: &dyn Fn(&str)| {
        put(&showing(name));
        app.sees(&segment("s"), name);
    };
    step("a folder that did not exist", &|text| home.save("init.lua", text));
    step("written in place", &|text| fs::write(home.path("init.lua"), text).unwrap());
    step("moved away, then written", &|text| {
        fs::rename(home.path("init.lua"), home.path("init.lua~")).unwrap();
        fs::write(home.path("init.lua"), text).unwrap();
    });
    step("made a link", &|text| {
        home.save("~/dotfiles/init.lua", text);
        fs::remove_file(home.path("init.lua")).unwrap();
        symlink("../../dotfiles/init.lua", home.path("init.lua")).unwrap();
    });
    step("saved behind the link", &|text| home.save("~/dotfiles/init.lua", text));
    step("a swapped folder", &|text| {
        home.save("~/next/init.lua", text);
        fs::rename(&config, home.path("~/old")).unwrap();
        fs::rename(home.path("~/next"), &config).unwrap();
    });
    step("saved in the swapped folder", &|text| home.save("init.lua", text));
    step("a chain of links", &|text| {
        home.save("~/store/1/init.lua", text);
        symlink("1", home.path("~/store/current")).unwrap();
        fs::remove_dir_all(&config).unwrap();
        symlink(home.path("~/store/current"), &config).unwrap();
    });
    step("a link in the middle repointed", &|text| {
        home.save("~/store/2/init.lua", text);
        symlink("2", home.path("~/store/new")).unwrap();
        fs::rename(home.path("~/store/new"), home.path("~/store/current")).unwrap();
    });

    home.save("init.lua", "return require 'deep.later'");
    app.sees(&problems(), "no module \"deep.later\"");
    home.save("lua/deep/later.lua", &showing("a module that a failed load wanted"));
    app.sees(&segment("s"), "a module that a failed load wanted");
}

#[test]
fn a_save_whose_view_throws_in_its_dry_run_is_rejected_and_choices_still_work_meanwhile() {
    let home = Home::with(&[("init.lua", &showing("good"))]);
    let mut app = home.start();
    home.save(
        "init.lua",
        "return { mouse = false, status = { s = { view = function() return { 'x', tone = 'mutd' } end } } }",
    );
    app.sees(&problems(), "init.lua:1: status.s.view: no tone \"mutd\"; try \"muted\"");
    app.choose("motion", "reduced", false);
    assert_eq!((app.motion(), app.document.settings.mouse), (Motion::Reduced, true));
    assert!(app.trees[&segment("s")] == "good" && app.trees[&problems()].contains("mutd"));

    home.save("init.lua", &showing("mended"));
    app.until("the notice going", |app| {
        app.trees[&problems()].is_empty() && app.trees[&segment("s")] == "mended"
    });
}

#[test]
fn a_waiting_command_ends_in_its_own_generation_and_folds_replay_in_the_new_one() {
    let config = |word: &str| {
        format!(
            "return {{ commands = {{ ask = {{ run = function(ctx) ctx.state.said = ctx.prompt 'Say' .. ' {word}' end }} }},
              panels = {{ p = {{ state = {{ n = 0 }}, fold = {{ ['turn.started'] = function(state) state.n = state.n + 1 end }},
                view = function(state, ctx) return ('%d {word}, %s'):format(state.n, ctx.state.said) end }} }} }}"
        )
    };
    let home = Home::with(&[("init.lua", &config("old"))]);
    let mut app = home.start();
    (0..20_000).for_each(|_| app.journal.append(Arc::new(Record::now(Event::TurnStarted))));
    let panel = app.open("p", None);
    app.run("ask", json!({}));
    let (ticket, _) = app.called("panel.open");
    home.save("init.lua", &config("new"));
    app.sees(&panel, "20000 new, nil");
    app.scripts.resolve(ticket, Ok(json!("hello")));
    app.sees(&panel, "20000 new, hello old");
}

#[test]
fn a_choice_is_saved_until_its_key_changes_in_lua_and_a_preview_never_is() {
    let home = Home::with(&[("init.lua", "return { motion = 'full' }")]);
    let mut app = home.start();
    app.choose("motion", "reduced", true);
    assert_eq!((app.motion(), home.start().motion()), (Motion::Reduced, Motion::Full));
    app.choose("motion", "", true);
    assert_eq!(app.motion(), Motion::Full);
    app.choose("motion", "reducd", false);
    assert!(app.notice().contains("try \"reduced\""));
    app.choose("agent", "demo", false);
    assert!(app.notice().starts_with("no preference \"agent\""));

    app.choose("motion", "reduced", false);
    home.save("init.lua", "return { motion = 'full', mouse = false }");
    app.until("the unrelated edit", |app| !app.document.settings.mouse);
    assert_eq!((app.motion(), home.start().motion()), (Motion::Reduced, Motion::Reduced));
    home.save("init.lua", "return {}");
    app.until("Lua overruling the choice", |app| app.motion() == Motion::Full);
    drop(app);
    home.save("init.lua", "return { motion = 'full' }");
    assert_eq!(home.start().motion(), Motion::Full);
}

#[test]
fn a_saved_theme_that_was_deleted_breaks_nothing() {
    let home = Home::with(&[("themes/mine.lua", "return { extends = 'paper' }")]);
    home.start().choose("theme", "mine", false);
    let chosen = load(home.options()).unwrap().document.dark.clone();
    fs::remove_file(home.path("themes/mine.lua")).unwrap();
    assert_ne!(load(home.options()).unwrap().document.dark, chosen);
}

#[test]
fn a_config_broken_at_start_keeps_the_last_good_agent_and_with_none_starts_no_agent() {
    let good = "return { agent = 'work', agents = { work = { command = { 'my-agent' } } } }";
    let home = Home::with(&[("init.lua", &good.replace("return", "retrun"))]);
    let mut app = home.start();
    assert_eq!(app.document.agent(), None);
    home.save("init.lua", good);
    app.until("an agent", |app| app.document.agent().is_some());
    drop(app);

    home.save("init.lua", "nope()");
    let mut app = home.start();
    app.sees(&problems(), "init.lua:1:");
    assert_eq!(app.document.agent().unwrap().command, ["my-agent"]);
    assert_eq!(Home::with(&[("init.lua", "nope()")]).start().document.agent(), None);
}

#[test]
fn agents_that_were_remembered_with_the_settings_of_every_kind_still_start() {
    let home = Home::with(&[("init.lua", "return { agent = 'dsh' }")]);
    let mut app = home.start();
    home.save("init.lua", "return { agent = 'demo' }");
    app.until("the second config", |app| app.document.settings.agent == "demo");
    drop(app);
    let stored =
        std::fs::read_dir(home.options().paths.state.join("agents")).unwrap().next().unwrap().unwrap();
    let entry = json!({
        "kind": "dsh", "title": null, "command": [], "env": {}, "model": "a/b", "welcome": null, "cwd": null,
        "fs": false, "terminal": false, "hint": null, "python": null, "root": null, "config": null,
        "mount_project": false, "ask_before_tools": true, "recursion_limit": null, "plan_mode": null,
        "subagents": null, "thinking": null, "persona": "Brief.", "tool_order": [], "tool_mode": null,
        "skills": { "folders": [] }, "persistence_root": null, "mcp": {}, "providers": {}, "bundles": [],
        "patches": [], "share": { "session_log": false, "plugin_list": false, "telemetry": false }, "timeout": null,
    });
    let data = json!({ "agent": "work", "agents": { "work": entry } });
    std::fs::write(stored.path(), json!({ "version": 1, "data": data }).to_string()).unwrap();

    home.save("init.lua", "nope()");
    let agent = json!(home.start().document.agent());
    assert_eq!([&agent["kind"], &agent["model"], &agent["persona"]], ["dsh", "a/b", "Brief."]);
}

#[test]
fn a_project_runs_only_while_every_file_is_as_it_was_when_trusted() {
    let project = "assert(io.open(require 'marker', 'w')):close() return { mouse = false }";
    let home = Home::with(&[("~/work/.dtui/init.lua", project)]);
    let marker =
        |name: &str| home.save("~/work/.dtui/lua/marker.lua", &format!("return {:?}", home.path(name)));
    marker("~/first");
    let mut app = home.start();
    assert_eq!(app.called("panel.open").1["name"], "trust");
    assert!(!home.path("~/first").exists());
    app.run("project.trust", json!({}));
    app.until("the project's layer", |app| !app.document.settings.mouse);

    marker("~/second");
    assert_eq!(app.called("panel.open").1["name"], "trust");
    assert!(app.document.settings.mouse && !home.path("~/second").exists());

    trust::Project::read(&home.path("~/work")).trust(&home.options().paths).unwrap();
    app.until("trust given elsewhere", |app| !app.document.settings.mouse);
    home.save("~/work/.env", "DEEPSEEK_BASE_URL=http://127.0.0.1:1");
    let document = load(home.options()).unwrap().document;
    assert!(!document.settings.mouse);
}

#[test]
fn a_view_or_a_command_that_never_returns_is_stopped_and_the_rest_goes_on() {
    let init = "return {
      status = { s = { view = function(ctx) return ctx.title end },
        loops = { view = function(ctx) while ctx.title == 'loop' do end end },
        hangs = { view = function(ctx) if ctx.title == 'hang' then os.execute 'sleep 8' end end } },
      commands = { spam = { run = function(ctx) while true do ctx.refresh 's' end end },
        deep = { run = function(ctx) return ctx.run 'deep' end } } }";
    let home = Home::with(&[("init.lua", init)]);
    let mut app = home.start();
    for (title, expected) in [
        ("loop", "init.lua:3: status.loops.view: stopped after"),
        ("hang", "status.hangs.view: it did not return"),
    ] {
        app.scripts.fact(Some(SLOT), "title", json!(title));
        app.sees(&segment("s"), title);
        let notice = app.notice();
        assert!(notice.contains(expected), "{notice}");
    }
    for (command, expected) in [("spam", "stopped after 2000 calls"), ("deep", "more than 32 deep")] {
        app.run(command, json!({}));
        let notice = app.notice();
        assert!(notice.contains(expected), "{notice}");
    }
}
