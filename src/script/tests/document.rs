//! What the merged document is, and what is said about one that is wrong.

use super::*;

fn loaded(files: &[(&str, &str)]) -> Loaded {
    load(Home::with(files).options()).unwrap()
}

fn problems(files: &[(&str, &str)]) -> Vec<String> {
    load(Home::with(files).options()).err().unwrap().iter().map(Problem::to_string).collect()
}

fn bound(document: &Document, context: &str, keys: &str) -> Option<String> {
    let keys: Vec<_> = keys.split(' ').map(|key| key.parse().unwrap()).collect();
    match document.keymap.lookup(context, &keys) {
        Lookup::Matched(binding) => Some(binding.command.clone()),
        Lookup::Pending => Some("pending".into()),
        Lookup::None => None,
    }
}

#[test]
fn a_misspelt_argument_of_a_binding_is_reported_and_the_config_still_loads() {
    let init = "return { keys = { global = { f8 = { 'show', numbr = 1 }, f9 = { 'show', number = 1 } } } }";
    let home = Home::with(&[("init.lua", init)]);
    let mut options = home.options();
    let usage = Some(("id?: integer, number?: integer", ""));
    options.core =
        options.core.iter().cloned().chain([CoreCommand { usage, ..CoreCommand::new("show") }]).collect();
    let mut faults = load(options).unwrap().faults;
    faults.retain(|fault| !fault.origin.shipped());
    let faults: Vec<_> = faults.iter().map(Problem::to_string).collect();
    assert_eq!(faults, [r#"init.lua: keys.global.f8: no argument "numbr"; try "number""#]);
}

#[test]
fn a_setting_of_another_kind_of_agent_is_a_mistake_unless_a_lower_layer_or_a_flag_set_it() {
    let init = r#"return { agents = {
      dsh = { ask_before_tools = true }, deerflow = { command = { "deerflow" } },
      mine = { command = { "mine" }, mcp = { files = { command = { "files" } } } },
    } }"#;
    let found = problems(&[("init.lua", init)]);
    let expected = [
        r#"agents.deerflow.command: only an agent of kind "dsh" or "acp" takes this, and this one is "deerflow""#,
        r#"agents.dsh.ask_before_tools: only an agent of kind "deerflow" takes this, and this one is "dsh""#,
        r#"agents.mine.mcp: only an agent of kind "dsh" takes this, and this one is "acp""#,
    ];
    assert!(
        found.len() == 3 && found.iter().zip(expected).all(|(said, end)| said.ends_with(end)),
        "{found:#?}"
    );

    let home = Home::with(&[(
        "init.lua",
        "return { agents = { codex = { kind = 'demo' }, gemini = { fs = true } } }",
    )]);
    let flags = json!({ "agents": { "dsh": { "recursion_limit": 5 } } });
    let document = load(Options { flags, ..home.options() }).unwrap().document;
    let (agents, gemini) = (&document.settings.agents, json!(document.settings.agents["gemini"]));
    assert!(agents["codex"].is_demo() && gemini["fs"] == true && gemini["command"][0] == "gemini");
}

#[test]
fn every_mistake_is_reported_at_once_with_its_file_key_and_nearest_name() {
    let init = r#"return {
      them = "paper", theme = "papr", motion = "reducd", mouse = "yes", agent = "dhs", language = "xx",
      agents = { dsh = { modle = "a/b", env = { A = 1 } } },
      layout = { order = { "body" } },
      keys = {
        composer = { ["ctrl-s"] = "turn.stear", ["ctlr-a"] = "app.quit", ["alt-j"] = function() end },
        global = { ["Alt+N"] = "app.quit", ["alt-n"] = "turn.steer", ["ctrl-p x"] = "app.quit" },
        globl = {},
      },
      commands = { ["app.qiut"] = { slash = "bye" }, a = { run = "b" }, b = { run = "a" }, c = { run = "app.quit", slash = "jobs", when = "idel" } },
      panels = { jobs = { place = "rigth", size = -1, fold = { ["tool.end"] = print } }, mine = { title = "Mine" } },
      status = { mine = require "status.mine" },
      cards = { mine = { match = { kind = "exec" }, view = "x" } },
      on = { ["turn.end"] = { x = "app.quit" } },
    }"#;
    let found = problems(&[
        ("init.lua", init),
        ("status/mine.lua", "return { sid = 'left', view = print }"),
        (
            "themes/a.lua",
            "return { extends = 'b', tones = { acent = 'red', muted = { link = 'txt', blod = true }, key = '#12' } }",
        ),
        ("themes/b.lua", "return { extends = 'a', glyphs = { don = 'x' } }"),
        ("keymaps/mine.lua", "return { extends = 'defualt', global = { x = 'app.quitt' } }"),
    ]);
    insta::assert_snapshot!(found.join("\n"));
}

#[test]
fn lua_errors_name_the_file_and_the_line() {
    for (files, expected) in [
        (
            &[("init.lua", "\nlocal x = nope()")][..],
            "init.lua:2: attempt to call a nil value (global 'nope')",
        ),
        (&[("init.lua", "return {\n  a = \n}")], "init.lua:3: unexpected symbol near '}'"),
        (
            &[("init.lua", "return\u{a0}{}")],
            "init.lua:1: unexpected symbol near '<\\194>'; is there a no-break space",
        ),
        (&[("init.lua", "return { keymap = 'vimm' }")], "init.lua: keymap: no keymap \"vimm\"; try \"vim\""),
        (&[("init.lua", "local x = 1")], "init.lua: must return a table, not nil"),
        (
            &[("init.lua", "\nrequire 'panels.jbos'")],
            "init.lua:2: no module \"panels.jbos\"; try \"panels.jobs\"",
        ),
        (&[("init.lua", "require 'a'"), ("lua/a.lua", "\n\nerror 'no'")], "lua/a.lua:3: no"),
        (&[("init.lua", "require 'a'"), ("a.lua", "require 'a'")], "a.lua:1: a.lua requires itself"),
        (&[("init.lua", "require 'here'"), ("~/work/here.lua", "")], "init.lua:1: no module \"here\""),
        (&[("init.lua", "local t = {} t.t = t return t")], "init.lua: tables nest more than 64 deep"),
        (&[("init.lua", "os.exit(1)")], "init.lua:1: attempt to call a nil value (field 'exit')"),
        (&[("init.lua", "io.read()")], "init.lua:1: attempt to call a nil value (field 'read')"),
        (
            &[("init.lua", "assert(load(string.dump(function() end)))")],
            "init.lua:1: attempt to load a binary chunk",
        ),
    ] {
        let found = problems(files);
        assert!(found.len() == 1 && found[0].starts_with(expected), "{found:?} should be {expected}");
    }
}

#[test]
fn no_config_runs_or_grows_without_end() {
    for (source, expected) in [
        ("while true do end", "init.lua:1: stopped after 500 ms"),
        ("while true do pcall(function() while true do end end) end", "stopped after"),
        ("local function spin() while true do end end xpcall(spin, spin)", "stopped after"),
        (
            "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
            "stopped after",
        ),
        ("setmetatable({}, { __gc = function() while true do end end })", "__gc is not allowed"),
        ("local function f() return string.gsub('x', 'x', f) end f()", "stack overflow"),
        ("local s = 'x' while true do s = s .. s end", "more than the 64 MiB"),
        ("local t = {} for _ = 1, 40 do t = { a = t, b = t } end return t", "more than 500000 values"),
        ("return { ('a'):rep(48):find(('a*'):rep(6) .. 'b') }", "could not be interrupted"),
        ("os.execute 'sleep 8'", "init.lua: it did not return, and could not be interrupted"),
    ] {
        let found = problems(&[("init.lua", source)]);
        assert!(found[0].contains(expected), "{source}: {found:?}");
    }
    assert_eq!(problems(&[("init.lua", "local function f() return 1 + f() end f()")]).len(), 1);
}

#[test]
fn layers_merge_by_key_however_the_file_and_the_keys_are_spelled() {
    let init = "\u{feff}return {\r\n theme = { light = 'paper' },\r\n panels = { jobs = { place = 'left' }, activity = false },\r\n \
        status = { cost = false },\r\n keys = { global = { ['Ctrl+O'] = 'app.quit', ['CTRL-X  q'] = { 'app.quit' }, ['ctrl-g'] = false } },\r\n}\r\n";
    let loaded = loaded(&[("init.lua", init)]);
    let document = &loaded.document;
    assert_eq!(
        (document.panels["jobs"].place, document.panels["jobs"].title.as_str()),
        (Place::Left, "Jobs")
    );
    assert!(document.dark != document.light && !document.status.contains_key("cost"));
    assert!(!document.commands.contains_key("activity.toggle"));
    let keys = ["ctrl-o", "ctrl-x", "ctrl-x q", "ctrl-g", "ctrl-y", "ctrl-b"]
        .map(|keys| bound(document, "global", keys));
    let expected = [Some("app.quit"), Some("pending"), Some("app.quit"), None, None, Some("jobs.toggle")];
    assert_eq!(keys.each_ref().map(Option::as_deref), expected);

    let source = |key: &str| loaded.settings().into_iter().find(|setting| setting.key == key).unwrap().source;
    assert_eq!(source("panels.jobs.place"), "init.lua");
    assert_eq!(source("panels.jobs.title"), "dtui:lua/panels/jobs.lua");
    assert_eq!(source("keys.global[\"ctrl-b\"]"), "dtui:keymaps/default.lua");
    assert_eq!(source("language"), "the command line");
}

#[test]
fn a_keymap_must_leave_a_way_to_quit_and_to_reach_the_palette() {
    let found = problems(&[(
        "init.lua",
        "return { keys = { global = { ['ctrl-p'] = false, ['ctrl-shift-p'] = 'palette.open' } } }",
    )]);
    assert_eq!(found, ["init.lua: keys: \"palette.open\" needs a key that every terminal can send"]);
}

#[test]
fn a_users_file_takes_the_place_of_the_stock_one_and_a_file_of_comments_changes_nothing() {
    let document = loaded(&[
        ("init.lua", "-- Later.\n--[[\nreturn { mouse = false }\n]] -- Much later."),
        ("lua/panels/jobs.lua", "return { title = 'Mine', view = print }"),
    ])
    .document;
    assert_eq!(document.panels["jobs"].title, "Mine");
    assert_eq!(document.commands["jobs.toggle"].title.as_deref(), Some("Toggle Mine"));
}

#[test]
fn every_shipped_theme_and_keymap_loads() {
    for (key, folder) in [("theme", "themes"), ("keymap", "keymaps")] {
        assert!(embedded::names(folder).count() >= 3);
        for name in embedded::names(folder) {
            let home = Home::with(&[("init.lua", &format!("return {{ {key} = {name:?} }}"))]);
            assert_eq!(load(home.options()).err(), None, "{name}");
        }
    }
}

#[test]
fn settings_show_no_credential() {
    let init = "return { agents = { dsh = { env = { ANY = 'hunter2' }, providers = { p = { apiKey = 'hunter2' } },
        mcp = { m = { command = { 'server', '--token', 'hunter2' } }, n = { url = 'https://x/?k=hunter2', headers = { X = 'hunter2' } } } } } }";
    let shown = format!("{:?}", loaded(&[("init.lua", init)]).settings());
    assert!(shown.contains("agents.dsh.mcp.m.command") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn the_outline_that_dtui_starts_from_is_what_running_the_stock_modules_gives() {
    let settings = |files: &[(&str, &str)]| {
        let settings = loaded(files).settings().into_iter();
        settings.map(|setting| (setting.key, setting.value, setting.source)).collect::<Vec<_>>()
    };
    let ejected = embedded::find("lua/kit/format.lua").unwrap();
    assert_eq!(settings(&[]), settings(&[(ejected.path, ejected.source())]));
}
