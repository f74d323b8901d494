//! `dtui config` and `dtui render`, and the Lua in the docs.

use std::fs;
use std::path::Path;

use insta::assert_snapshot;

use crate::rig::Rig;
use crate::rig::tools::require;

pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// What dtui printed, having succeeded.
#[track_caller]
pub fn succeeds(rig: &Rig, args: &[&str]) -> String {
    let output = rig.run(args);
    assert_eq!(output.code, 0, "{args:?}: {output:?}");
    output.stdout
}

#[track_caller]
pub fn fails(rig: &Rig, args: &[&str], reason: &str) {
    let output = rig.run(args);
    assert!(output.code == 1 && output.stderr.contains(reason), "{args:?}: {output:?}");
}

#[test]
fn the_shipped_lua_has_no_problem_under_any_keymap_or_language() {
    for (keymap, locale) in [("default", "C"), ("emacs", "en_US.UTF-8"), ("vim", "zh_CN.UTF-8")] {
        let rig = Rig::new(80, 24).config(&format!("return {{ keymap = '{keymap}' }}")).env("LC_ALL", locale);
        assert!(succeeds(&rig, &["config", "check"]).contains("is valid"));
    }
}

#[test]
fn check_lists_every_mistake_and_finds_a_view_that_only_data_breaks() {
    let rig = Rig::new(80, 24)
        .config("return { theme = 'papr', keys = { composer = { ['Ctrl+S'] = 'turn.stear' } } }");
    let output = rig.run(&["config", "check"]);
    assert_eq!(output.code, 1);
    assert_snapshot!(output.stderr, @r#"
    dtui: the config has 2 problems:
      init.lua: theme: no theme "papr"; try "paper"
      init.lua: keys.composer["ctrl-s"]: no command "turn.stear"; try "turn.steer"
    "#);

    rig.save(
        "init.lua",
        "return { cards = { mine = { view = function(call)\nreturn call.read.path end } } }",
    );
    fails(&rig, &["config", "check"], "init.lua:2: cards.mine.view: attempt to index a nil value");
    rig.save("init.lua", "return { keys = { global = { ['ctrl-enter'] = 'log.toggle' } } }");
    assert!(
        succeeds(&rig, &["config", "check"]).contains("ctrl-enter (global) works only in terminals with")
    );
}

#[test]
fn init_eject_and_explain_never_overwrite_and_say_who_set_what() {
    let rig = Rig::new(80, 24);
    succeeds(&rig, &["config", "init"]);
    succeeds(&rig, &["config", "check"]);
    assert!(rig.read("~/.config/dtui/.types/dtui/types.lua").contains("---@class dtui.Document"));
    let mine = "return { keys = { global = { ['Ctrl+B'] = false } }, panels = { jobs = { size = 9 } } }";
    rig.save("init.lua", mine);
    assert!(succeeds(&rig, &["config", "init"]).starts_with("Kept"));
    assert_eq!(rig.read("~/.config/dtui/init.lua"), mine);

    assert!(succeeds(&rig, &["config", "eject"]).lines().any(|module| module == "panels.jobs"));
    succeeds(&rig, &["config", "eject", "panels.jobs"]);
    let ejected = rig.read("~/.config/dtui/lua/panels/jobs.lua");
    rig.save("lua/panels/jobs.lua", ejected.replace("title = \"Jobs\"", "title = \"Chores\""));
    fails(&rig, &["config", "eject", "panels.jobs"], "already there");
    fails(&rig, &["config", "eject", "panels.jbos"], "try \"panels.jobs\"");

    let explained =
        ["panels.jobs.title", "panels.jobs.size", "keys.global[\"Ctrl+B\"]", "keys.global.ctrl-p", "mouse"];
    assert_snapshot!(explained.map(|key| succeeds(&rig, &["config", "explain", key])).concat(), @r#"
    panels.jobs.title = "Chores"  -- lua/panels/jobs.lua
    panels.jobs.size = 9  -- init.lua
    keys.global["ctrl-b"] = false  -- init.lua
    keys.global["ctrl-p"] = "palette.open"  -- dtui:keymaps/default.lua
    mouse = true  -- dtui:defaults
    "#);
    fails(&rig, &["config", "explain", "panels.jbos"], "try \"panels.jobs\"");
}

#[test]
fn render_prints_a_panel_from_a_log_and_names_the_line_of_a_bad_one() {
    let call = r#"{"type":"tool.ended","id":"1","kind":"edit","title":"漢.txt","status":"done","diffs":[{"path":"漢.txt","old":"a\n","new":"b\n"}]}"#;
    let rig = Rig::new(80, 24)
        .config(
            "return { panels = { edits = {
              fold = { ['tool.ended'] = function(state, call) state.diff = call.diffs[1] end },
              view = function(state)
                return state.diff and require('dtui.ui').column { state.diff.path, require('dtui.ui').diff(state.diff) }
              end } } }",
        )
        .file("run.jsonl", format!("\u{feff}{call}\r\n\r\n"))
        .file("bad.jsonl", "\n{\"type\":\"tool\"}");
    let drawn = succeeds(&rig, &["render", "--log", "run.jsonl", "--panel", "edits", "--size", "60x14"]);
    assert!(drawn.contains("漢.txt") && drawn.contains("+ b") && !drawn.contains('\x1b'), "{drawn}");
    fails(&rig, &["render", "--log", "bad.jsonl", "--cards"], "bad.jsonl: line 2");
    fails(&rig, &["render", "--panel", "chnages"], "try \"changes\"");
}

/// Each example is a file named by its first line, a theme or a keymap, or else an `init.lua`.
#[test]
fn every_lua_example_in_the_docs_is_a_valid_config() {
    require("git");
    let docs = fs::read_dir(Path::new(REPOSITORY).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain(fs::read_dir(REPOSITORY).unwrap().map(|entry| entry.unwrap().path()));
    let mut checked = 0;
    for page in pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        let (rig, text) = (Rig::new(80, 24), fs::read_to_string(&page).unwrap());
        fs::create_dir_all(rig.path("~/")).unwrap();
        std::os::unix::fs::symlink(REPOSITORY, rig.path("~/dtui")).unwrap();
        for example in text.split("```lua\n").skip(1).map(|rest| rest.split("```").next().unwrap()) {
            let named =
                example.lines().next().unwrap().strip_prefix("-- ").filter(|name| name.ends_with(".lua"));
            let file = match named.map(|name| name.trim_start_matches("~/.config/dtui/")) {
                Some(name) => name,
                None if example.contains("@type dtui.Theme") => "themes/example.lua",
                None if example.contains("@type dtui.Keymap") => "keymaps/example.lua",
                None => "init.lua",
            };
            rig.save("init.lua", "return {}");
            let path = rig.save(file, example);
            match file.trim_end_matches(".lua").split_once('/') {
                Some((_, "init")) => {
                    succeeds(&rig, &["plugin", "add", "--yes", path.parent().unwrap().to_str().unwrap()]);
                }
                Some((section @ ("panels" | "cards" | "status" | "commands"), name)) => {
                    rig.save(
                        "init.lua",
                        format!("return {{ {section} = {{ {name} = require '{section}.{name}' }} }}"),
                    );
                    if section == "panels" {
                        assert!(!succeeds(&rig, &["render", "--panel", name]).is_empty());
                    }
                }
                _ => {}
            }
            let output = rig.run(&["config", "check"]);
            assert_eq!(output.code, 0, "{}:\n{example}\n{}", page.display(), output.stderr);
            checked += 1;
        }
    }
    assert!(checked >= 10);
}
