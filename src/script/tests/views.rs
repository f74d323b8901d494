//! Segments, panels, cards, loaders, commands and hooks.

use super::*;
use crate::log::{Body, FileDiff, ToolKind};
use crate::render::diff::DiffState;
use crate::render::transcript::CardRules;
use crate::render::view::CursorDiff;

fn config(body: &str) -> Home {
    Home::with(&[("init.lua", &format!("local ui = require 'dtui.ui'\nreturn {{\n{body}\n}}"))])
}

#[test]
fn every_stock_view_draws_before_the_agent_has_said_anything() {
    let records = vec![Record::now(Event::ToolEnded(call("ls", ToolStatus::Done, "a\nb")))];
    let loaded = dry_run(Home::with(&[]).options(), Stage { records, ..Stage::default() }).unwrap();
    // This test's few core commands leave stock keys without theirs.
    let failed = loaded
        .faults
        .iter()
        .filter(|fault| fault.path.ends_with(".view") || fault.path.ends_with(".fold"))
        .map(Problem::to_string);
    assert_eq!(failed.collect::<Vec<_>>(), [""; 0]);
    assert_eq!(loaded.trees.len(), loaded.document.panels.len() + loaded.document.status.len() + 2);
}

#[test]
fn a_file_is_shown_and_linked_alike_from_a_unix_or_a_windows_path() {
    let home = config(
        r"status = { s = { view = function()
          local function show(path, cwd)
            local line = require('kit.format').file(path, { cwd = cwd, home = [[C:\me]] })
            return line[1] .. ' at ' .. line.link
          end
          return table.concat({
            show([[a\b]], '/w'), show([[a\b]], [[D:\w]]), show([[C:\me\c]], [[D:\w]]),
          }, ', ')
        end } }",
    );
    let shown = r"b at file:///w/a\b, a/b at file:///D:/w/a/b, ~/c at file:///C:/me/c";
    home.start().sees(&segment("s"), shown);
}

#[test]
fn lua_compares_text_of_any_script() {
    let home = config(
        r"status = { s = { view = function() return tostring(ui.fold 'ЁЖ' == ui.fold 'е\u{308}ж') end } }",
    );
    home.start().sees(&segment("s"), "true");
}

#[test]
fn a_view_runs_again_only_when_a_fact_that_it_read_changes() {
    let home = config(
        "status = { s = { view = function(ctx) RUNS = (RUNS or 0) + 1 return ('%s run %d'):format(ctx.title, RUNS) end } }",
    );
    let mut app = home.start();
    app.sees(&segment("s"), "nil run 1");
    app.scripts.fact(Some(SLOT), "permission", json!("ask"));
    app.scripts.fact(Some(SessionId(2)), "title", json!("other"));
    app.scripts.fact(Some(SLOT), "title", json!("mine"));
    app.sees(&segment("s"), "mine run 2");
    app.scripts.fact(Some(SLOT), "title", json!("mine"));
    app.scripts.fact(Some(SLOT), "title", json!("next"));
    app.sees(&segment("s"), "next run 3");
}

#[test]
fn a_panel_folds_history_then_live_events_and_its_command_gets_the_selection() {
    let home = config(
        "panels = { p = { state = { calls = {} },
          fold = { ['tool.ended'] = function(state, call) table.insert(state.calls, call) end },
          view = function(state) return ui.list { id = 'l', items = state.calls, row = function(call) return call.title end } end,
          commands = { tell = { run = function(ctx) ctx.notify(ctx.selection.output:tail(1):upper()) end } } } }",
    );
    let mut app = home.start();
    app.log(Event::ToolEnded(call("first", ToolStatus::Done, "one\ntwo\n")));
    let panel = app.open("p", None);
    app.sees(&panel, "first");
    app.log(Event::ToolEnded(call("second", ToolStatus::Done, "")));
    app.sees(&panel, "second");
    let props = PanelProps { selection: Some("first".into()), ..PanelProps::default() };
    app.scripts.run(Invocation {
        session: SLOT,
        cause: Cause::default(),
        binding: Binding::new("p.tell"),
        panel: Some(("p".into(), props)),
    });
    assert_eq!(app.notice(), "TWO");
    app.until("the run settling", |app| app.settled == 1);
}

#[test]
fn a_view_reads_the_cursor_of_its_diff() {
    let home = config(
        "panels = { p = { view = function(_, ctx)
          local at = ctx.cursor
          return ui.column {
            at and ('%s %s %s %s'):format(at.key, at.side, at.text, at.hunk.new.count) or 'nowhere',
            ui.diff({ path = 'a', old = 'one', new = 'two' }, { id = 'd', key = 'v1', notes = { { line = 1, text = 'Why?' } } }),
          }
        end } }",
    );
    let mut app = home.start();
    let panel = app.open("p", None);
    app.sees(&panel, "Why?");
    let diff = FileDiff { old: Some("one".into()), new: "two".into(), ..FileDiff::default() };
    let state = DiffState::new(&CursorDiff { key: Some("v1".into()), diff, ..CursorDiff::default() });
    let props = PanelProps { cursor: state.cursor().cloned().map(Box::new), ..PanelProps::default() };
    app.scripts.show(SLOT, panel.clone(), Props::Panel(props));
    app.sees(&panel, "v1 old one 1");
}

#[test]
fn a_loader_shows_loading_then_its_reply_or_failure_and_runs_again_when_stale() {
    let home = config(
        "panels = { p = { load = { x = function(ctx) return ctx.request 'skills.list' end },
          view = function(_, ctx) local x = ctx.data.x return ('%s %s %s'):format(x.loading, x.value, x.error) end } }",
    );
    let mut app = home.start();
    let panel = app.open("p", None);
    app.sees(&panel, "true nil nil");
    let (ticket, args) = app.called("agent.request");
    assert_eq!(args, json!({ "method": "skills.list" }));
    app.scripts.resolve(ticket, Ok(json!("one")));
    app.sees(&panel, "false one nil");

    app.scripts.agent_fact(SLOT, &crate::log::Fact::Stale("skills.list".into()));
    app.sees(&panel, "true one nil");
    let (ticket, _) = app.called("agent.request");
    app.scripts.resolve(ticket, Err("no luck".into()));
    app.sees(&panel, "false one no luck");

    app.run("p.refresh", json!({}));
    let (ticket, _) = app.called("agent.request");
    app.scripts.resolve(ticket, Ok(json!("two")));
    app.sees(&panel, "false two nil");
}

#[test]
fn a_loader_that_read_the_selection_is_replaced_when_it_moves() {
    let home = config(
        "panels = { p = { load = { x = function(ctx) ctx.partial('at ' .. ctx.selection) ctx.sleep(600) end },
          view = function(_, ctx) return ui.column { ui.list { id = 'l', items = { 'a', 'b' } }, nil, ctx.data.x.value } end } }",
    );
    let mut app = home.start();
    let panel = app.open("p", Some("a"));
    app.sees(&panel, "at a");
    app.open("p", Some("b"));
    app.sees(&panel, "at b");
}

#[test]
fn a_card_draws_only_the_messages_that_it_names_and_takes_its_calls_out_of_a_stock_group() {
    let home = config(
        "cards = { mine = { match = { message = 'user' }, view = function(message) return 'Me: ' .. message.text end },
          notes = { match = { title = '*.md' }, view = function() end } }",
    );
    let mut app = home.start();
    let prompt = Body::User { text: "hello".into(), images: Vec::new() };
    app.scripts.show(SLOT, View::Card(0), Props::Card(CardProps::of(prompt.clone(), false)));
    app.sees(&View::Card(0), "Me: hello");
    assert!(app.document.has_card(&prompt) && !app.document.has_card(&Body::Answer("hi".into())));
    let read = |title: &str| {
        Body::Tool(Arc::new(ToolCall { kind: ToolKind::Read, title: title.into(), ..ToolCall::default() }))
    };
    assert_eq!(["a.rs", "a.md"].map(|title| app.document.group(&read(title))), [Some("explore"), None]);
}

#[test]
fn a_card_that_declines_or_throws_leaves_the_call_to_the_next() {
    let home = config(
        "cards = { mine = { match = { kind = 'execute', title = '*cargo test*' }, view = function(call)
          local passed = call.output:match '(%d+) passed'
          assert(passed ~= '13', 'unlucky')
          return passed and { 'Passed: ', passed } end } }",
    );
    let mut app = home.start();
    let cards = ["3 passed", "no tests", "13 passed"].into_iter().zip(0..);
    let cards: Vec<_> = cards
        .map(|(output, id)| app.card(id, call("cd x && cargo test -q", ToolStatus::Done, output)))
        .collect();
    app.sees(&cards[0], "Passed: 3");
    app.sees(&cards[1], "cargo test -q");
    app.sees(&cards[2], "cargo test -q");
    assert_eq!(app.notice(), "init.lua:5: cards.mine.view: unlucky");
}

#[test]
fn a_command_runs_a_program_picks_and_sends() {
    let home = config(
        "commands = { go = { run = function(ctx)
          local out = ctx.exec { 'sh', '-c', 'cat; pwd >&2; exit 3', stdin = ctx.args.text }
          local choice = ctx.pick { title = 'Which', 'a', 'b' }
          ctx.send(('%s %d %s %s'):format(out.stdout, out.code, out.stderr:match '%w+\\n', choice))
          return nil, ctx.exec({ 'no-such-program' }).stderr end } }",
    );
    let mut app = home.start();
    app.run("go", json!({ "text": "$(fed)" }));
    let (ticket, args) = app.called("panel.open");
    assert_eq!(args["props"], json!({ "items": ["a", "b"], "title": "Which" }));
    assert_eq!(app.settled, 1);
    app.scripts.resolve(ticket, Ok(json!("b")));
    assert_eq!(app.called("turn.send").1["text"], "$(fed) 3 work\n b");
    assert!(app.notice().starts_with("cannot run no-such-program"));
}

#[test]
fn hooks_and_timers_write_state_that_views_read_and_the_store_outlives_the_process() {
    let home = config(
        "on = { ['turn.ended'] = { count = 'count' } },
        commands = {
          count = { run = function(ctx) ctx.store.why = ctx.event.reason ctx.every(0.1, 'tick') end },
          tick = { run = function(ctx) ctx.state.n = (ctx.state.n or 0) + 1 if ctx.state.n == 2 then ctx.every(false, 'tick') end end },
        },
        status = { s = { view = function(ctx) return ('%s %s'):format(ctx.store.why, ctx.state.n) end } }",
    );
    let mut app = home.start();
    app.log(Event::TurnEnded { reason: crate::log::TurnEnd::Completed, error: None });
    app.sees(&segment("s"), "completed 2");
    drop(app);
    home.start().sees(&segment("s"), "completed nil");
}

#[test]
fn a_table_of_the_state_can_be_changed_in_place_also_after_a_wait() {
    let home = config(
        "status = { list = { view = function(ctx) return table.concat(ctx.state.list or {}, ',') .. '.' end } },
        commands = { add = { run = function(ctx)
          ctx.state.list = { 'a' }
          table.insert(ctx.state.list, 'b')
          local list = ctx.state.list
          table.insert(ctx.state.list, 'c')
          ctx.notify 'waiting'
          list[4] = 'd'
        end }, typo = { run = function(ctx) ctx.exec { 'true', timeuot = 1 } end } }",
    );
    let mut app = home.start();
    app.run("add", json!({}));
    app.sees(&View::Segment("list".into()), "a,b,c,d.");
    assert_eq!(app.notice(), "waiting");
    app.run("typo", json!({}));
    assert!(app.notice().contains("ctx.exec has no option \"timeuot\""));
}

#[test]
fn no_view_hands_the_screen_more_text_to_wrap_than_it_can_at_once() {
    let home = config(
        "status = { s = { view = function() return ('x'):rep(1e7) end },
          many = { view = function() local row = {} for at = 1, 5000 do row[at] = 'x' end return row end } },
        panels = { p = { view = function() return ui.column { ('x'):rep(3e5), ui.markdown(('y'):rep(1e7)), 'lost' } end } }",
    );
    let mut app = home.start();
    assert!(app.notice().ends_with("status.many.view: a table holds more than 2000 values"));
    let panel = app.open("p", None);
    app.sees(&panel, "y…");
    assert!(app.trees[&panel].len() < 600_000 && app.trees[&segment("s")].len() < 9000);
}

#[test]
fn a_long_run_of_spaces_does_not_stall_a_stock_command() {
    let home = Home::with(&[]);
    let mut app = home.start();
    app.run("themes.pick", json!({ "text": " ".repeat(1_000_000) }));
    assert_eq!(app.called("panel.open").1["name"], "themes");
}
