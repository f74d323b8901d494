//! What a plugin can and cannot hold, read and do.

use super::*;

const ALL: &str = "'events', 'composer', 'send', 'read', 'exec:echo'";

/// A user with the plugin `p`, which holds `body` and was granted `grants`.
fn with_plugin(grants: &str, body: &str) -> Home {
    let user = format!(
        "return {{ plugins = {{ p = {{ path = '~/p', allow = {{ {grants} }} }} }}, keys = {{ global = {{ f9 = 'p.try' }} }},
          commands = {{ mine = {{ run = function(ctx) return ctx.run 'approval.allow' end }} }} }}"
    );
    let plugin = format!("return {{ api = 1, needs = {{ {grants} }}, {body} }}");
    Home::with(&[
        ("init.lua", &user),
        ("~/p/init.lua", &plugin),
        ("~/secret", "secret"),
        ("~/work/note", "note"),
    ])
}

/// Runs each expression in a command of the plugin, and checks what comes of it.
fn try_each(grants: &str, cases: &[(&str, &str)]) -> Vec<String> {
    let attempts: String =
        cases.iter().map(|(code, _)| format!("function(ctx) return {code} end,\n")).collect();
    let run = format!(
        "local _, value, why = pcall(({{ {attempts} }})[ctx.args.n], ctx) return nil, 'got ' .. tostring(why or value)"
    );
    let home =
        with_plugin(grants, &format!("commands = {{ ['p.try'] = {{ run = function(ctx) {run} end }} }}"));
    std::os::unix::fs::symlink(home.path("~/secret"), home.path("~/work/link")).unwrap();
    let mut app = home.start();
    for ((code, expected), n) in cases.iter().zip(1..) {
        app.run("p.try", json!({ "n": n }));
        let outcome = app.notice();
        assert!(outcome.contains(expected), "{code}: {outcome}");
    }
    app.calls.into_iter().map(|(_, command, args)| format!("{command} {args}")).collect()
}

#[test]
fn with_every_grant_a_plugin_reaches_no_approval_permission_or_slash_command() {
    let calls = try_each(
        ALL,
        &[
            ("ctx.run 'approval.allow'", "may not run \"approval.allow\""),
            ("ctx.run 'mine'", "may not run \"mine\""),
            ("ctx.run 'permissions.open'", "may not run \"panel.open\""),
            ("ctx.run('p.try', { n = 1 })", "may not run \"approval.allow\""),
            ("ctx.run('themes.pick', { text = 'paper' })", "may not run \"preference.set\""),
            ("ctx.run 'project.trust'", "may not run"),
            ("ctx.run('panel.close', { name = 'picker', result = { yes = true } })", "may not run"),
            ("ctx.request('permissions.select', { name = 'danger-full-access' })", "may not request"),
            ("ctx.request('command.run', { line = '/permission danger-full-access' })", "may not request"),
            ("ctx.send '/permission danger-full-access'", "may not write a slash command"),
            ("ctx.send ' \\n\\27[m\\u{200b}/permission danger-full-access'", "may not write a slash command"),
            ("ctx.composer.insert '/permission danger-full-access'", "may not write a slash command"),
            ("ctx.settings", "may not read ctx.settings"),
            ("ctx.exec({ 'sh', '-c', 'true' }).stderr", "needs the grant \"exec:sh\""),
            (
                "ctx.exec({ 'echo', env = { LD_PRELOAD = 'x' } }).stderr",
                "may not set a program's environment",
            ),
            ("ctx.read '../secret'", "not a file in the workspace"),
            ("ctx.read 'link'", "not a file in the workspace"),
            ("require 'kit'", "no module"),
            ("require '...secret'", "no module"),
            ("require 'dtui.internal.context'", "no module"),
            ("io or os or debug or package or load or dofile or loadfile or coroutine", "got nil"),
            ("ctx.read 'note'", "got note"),
            ("ctx.exec({ 'echo', 'hi' }).stdout", "got hi"),
            ("ctx.run('turn.send', { text = 'a/b', steer = true })", "got nil"),
        ],
    );
    assert_eq!(calls, [r#"turn.send {"text":"a/b"}"#]);
}

#[test]
fn a_plugins_post_is_signed_and_its_own() {
    let calls = try_each(
        "",
        &[
            ("ctx.post { title = 'ls', kind = 'execute' }", "may not give a post a kind"),
            (
                "ctx.post { title = 'ls', diffs = { { path = 'a', new = 'b' } } }",
                "may not give a post a kind",
            ),
            ("ctx.post { title = 'ls', plugin = 'other' }", "got nil"),
        ],
    );
    assert!(
        calls.len() == 1 && calls[0].contains(r#""title":"p: ls""#) && calls[0].contains(r#""plugin":"p""#),
        "{calls:?}"
    );
}

#[test]
fn with_no_grant_a_plugin_sees_nothing_of_the_conversation_and_does_nothing() {
    let calls = try_each(
        "",
        &[
            ("ctx.title", "needs the grant \"events\""),
            ("ctx.request 'tools.list'", "needs the grant \"events\""),
            ("ctx.send 'hello'", "needs the grant \"send\""),
            ("ctx.composer.insert 'hello'", "needs the grant \"composer\""),
            ("ctx.read 'note'", "needs the grant \"read\""),
            ("ctx.activity", "got idle"),
        ],
    );
    assert_eq!(calls, [""; 0]);
}

#[test]
fn a_plugin_that_holds_what_it_may_not_is_left_out_and_the_rest_of_the_config_applies() {
    let panel = "view = function() end";
    for (body, expected) in [
        ("agents = { x = {} }".to_owned(), "p/init.lua: agents: in a plugin, no key \"agents\""),
        ("filters = { p = { run = print } }".into(), "no key \"filters\""),
        ("launchers = { x = {} }".into(), "no key \"launchers\""),
        ("plugins = { q = { path = '.' } }".into(), "no key \"plugins\""),
        (format!("panels = {{ picker = {{ {panel} }} }}"), "must be named \"p\""),
        ("commands = { ['approval.allow'] = { slash = 'y' } }".into(), "must be named \"p\""),
        ("commands = { ['p.yes'] = { run = 'approval.allow' } }".into(), "it must be a function"),
        ("commands = { ['p.x'] = { run = print, slash = 'jobs' } }".into(), "/jobs already runs"),
        ("on = { ['approval.asked'] = { p = 'approval.allow' } }".into(), "no command of its own"),
        ("keys = { global = { ['alt-j'] = 'approval.allow' } }".into(), "no command of its own"),
        (
            format!("panels = {{ p = {{ {panel}, keys = {{ enter = 'approval.allow' }} }} }}"),
            "no command of its own",
        ),
        (format!("panels = {{ p = {{ {panel}, on_close = 'mine' }} }}"), "no command of its own"),
        (
            format!("panels = {{ p = {{ {panel} }} }}, keys = {{ approval = {{ ['alt-n'] = 'p.open' }} }}"),
            "can suggest keys for",
        ),
        (
            format!("panels = {{ p = {{ {panel} }} }}, keys = {{ global = {{ y = 'p.open' }} }}"),
            "must start with ctrl",
        ),
        (
            format!("panels = {{ p = {{ {panel} }} }}, on = {{ ['approval.asked'] = {{ p = 'p.open' }} }}"),
            "unasked",
        ),
        ("needs = { 'exec:sh' }".into(), "\"exec:sh\" is not granted"),
        ("api = 2".into(), "api: must be 1"),
        ("x = (function() while true do end end)()".into(), "p/init.lua:1: stopped after"),
    ] {
        let loaded = load(with_plugin(ALL, &body).options()).unwrap();
        assert!(loaded.notes.iter().any(|note| note.contains(expected)), "{body}: {:?}", loaded.notes);
        let commands = &loaded.document.commands;
        assert!(
            commands.contains_key("mine") && !commands.keys().any(|name| name.starts_with("p.")),
            "{body}"
        );
    }
}

#[test]
fn suggested_keys_take_only_what_is_free_and_two_claims_are_reported() {
    let plugin = |name: &str| {
        format!(
            "return {{ api = 1, commands = {{ {name} = {{ run = print }} }}, keys = {{ global = {{ f8 = '{name}', ['ctrl-p'] = '{name}' }} }} }}"
        )
    };
    let user = "return { plugins = { a = { path = 'a' }, b = { path = 'b' } } }";
    let loaded = load(
        Home::with(&[("init.lua", user), ("a/init.lua", &plugin("a")), ("b/init.lua", &plugin("b"))])
            .options(),
    )
    .unwrap();
    let hints = loaded.document.keymap.hints(true);
    assert_eq!((hints["a"].as_str(), hints.get("b"), hints["palette.open"].as_str()), ("f8", None, "ctrl-p"));
    assert_eq!(
        loaded.notes,
        ["b/init.lua: keys.global.f8: the plugin a has this key; settle it under `keys` in your init.lua"]
    );
}

#[test]
fn a_plugins_card_outranks_the_stock_one_until_three_overruns_suspend_the_plugin() {
    let body =
        "cards = { p = { view = function(call) return call.title == 'mine' and 'From the plugin' end } },
        commands = { ['p.try'] = { run = function() while true do end end } }";
    let home = with_plugin("'events'", body);
    let mut app = home.start();
    let [own, other] =
        [(1, "mine"), (2, "other")].map(|(id, title)| app.card(id, call(title, ToolStatus::Done, "")));
    app.sees(&own, "From the plugin");
    app.sees(&other, "Run other");
    (0..3).for_each(|_| app.run("p.try", json!({})));
    app.sees(&View::Panel("problems".into()), "it ran out of time or memory 3 times");
    app.sees(&own, "Run mine");
}

#[test]
fn a_bad_save_of_a_working_plugin_keeps_it_running_and_does_not_block_the_users_next_save() {
    let home =
        with_plugin("", "commands = { ['p.try'] = { run = function(ctx) ctx.notify 'still here' end } }");
    let mut app = home.start();
    home.save("~/p/init.lua", "return {");
    app.sees(&View::Panel("problems".into()), "p/init.lua:1:");
    app.run("p.try", json!({}));
    assert_eq!(app.notice(), "p: still here");

    let mine = "status = { mine = { view = function() return 'saved' end } }";
    home.save("init.lua", &format!("return {{ plugins = {{ p = {{ path = '~/p' }} }}, {mine} }}"));
    app.sees(&View::Segment("mine".into()), "saved");
}

#[test]
fn a_click_in_a_plugins_panel_runs_only_that_plugins_commands() {
    let plugin = "return { api = 1, panels = { project = {
      view = function() end, commands = { own = { run = function() end } } } } }";
    let user = "return { plugins = { project = { path = '~/p' } } }";
    let home = Home::with(&[("init.lua", user), ("~/p/init.lua", plugin)]);
    let document = home.start().document;
    let commands = ["project.own", "project.refresh", "project.trust", "app.quit"];
    assert_eq!(commands.map(|command| document.may_click("project", command)), [true, true, false, false]);
    assert!(document.may_click("picker", "picker.choose") && !document.may_click("picker", "project.trust"));
}

#[test]
fn a_plugin_moves_the_cursor_only_in_its_own_panel() {
    try_each(
        ALL,
        &[
            ("ctx.run 'panel.next_hunk'", "may not run"),
            ("ctx.run('panel.select', { name = 'picker', key = 'Yes' })", "may not run"),
        ],
    );
}
