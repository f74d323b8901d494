//! Past each limit in `docs/limits.md` that refuses, with dtui's memory capped: it says why, and loses nothing.

use std::fs::File;

use crate::rig::{App, DTUI, Output, Piped, Rig, tools};

const MEBIBYTE: usize = 1 << 20;
const DRAFT: &str = "half a thought";
/// The stacks of dtui's threads count too, though they are hardly touched.
const CAPPED: &str = r#"ulimit -S -d 1000000 && exec "$@""#;

fn capped<'a>(args: &[&'a str]) -> Vec<&'a str> {
    [&["-c", CAPPED, "sh", DTUI], args].concat()
}

fn run(rig: &Rig, args: &[&str], input: &str) -> Output {
    let mut piped = Piped::spawn(rig, rig.command("sh", &capped(args)));
    piped.write(input);
    piped.finish()
}

/// With a draft in the composer.
fn start(rig: &Rig, args: &[&str]) -> App {
    let app = rig.spawn("sh", &capped(args));
    app.wait_for("Ready");
    app.type_text(DRAFT).wait_for(DRAFT);
    app
}

fn sparse(rig: &Rig, path: &str, mebibytes: usize) {
    File::create(rig.write(path, "")).unwrap().set_len((mebibytes * MEBIBYTE) as u64).unwrap();
}

#[track_caller]
fn assert_refused(output: &Output, reason: &str) {
    let brief = output.stderr.len() < 20_000;
    assert!(matches!(output.code, 1 | 2) && brief && output.stderr.contains(reason), "{reason}: {output:?}");
}

#[test]
fn a_config_past_a_limit_is_rejected_briefly_with_the_cause() {
    let many = |count: u32, entry: &str, config: &str| {
        format!("local t = {{}} for n = 1, {count} do t['c' .. n] = {entry} end return {config}")
    };
    let rig = Rig::new(80, 24);
    for (config, reason) in [
        ("while true do end".into(), "stopped after 500 ms"),
        ("return { ('a'):rep(48):find(('a*'):rep(9) .. 'b') }".into(), "could not be interrupted"),
        ("return { ('x'):rep(1e9) }".into(), "more than the 64 MiB"),
        ("local t = {} for _ = 1, 1e5 do t = { t } end return t".into(), "more than 64 deep"),
        ("local t = {} for _ = 1, 60 do t = { t, t } end return t".into(), "more than 500000 values"),
        (format!("local s = ('x'):rep(1e7) {}", many(1000, "s", "t")), "more than 32 MiB of text"),
        ("-- A comment.\n".repeat(400_000), "over 4 MiB"),
        ("return { keys = { global = { f9 = ('x'):rep(1e7) } } }".into(), "no command \"xxx"),
        (many(5000, "{ run = 'd' .. n }", "{ commands = t }"), "has 100 problems"),
        (many(5000, "1", "t"), "has 100 problems"),
        (
            many(5000, "{ run = n > 1 and 'c' .. n - 1 or print }", "{ commands = t }"),
            "more than 32 commands",
        ),
        (many(5000, "false", "{ strings = { zh = t } }"), "more than 1000 entries are false"),
        (many(5000, "{ path = '.' }", "{ plugins = t }"), "at most 64 plugins"),
        (many(5000, "'x'", "{ status = { s = { view = function() return t end } } }"), "2000 values"),
    ] {
        assert_refused(&run(&rig.clone().config(&config), &["config", "check"], ""), reason);
    }
}

#[test]
fn a_file_or_an_input_past_a_limit_is_refused_with_the_cause() {
    let rig = Rig::new(80, 24);
    (0..501).for_each(|number| drop(rig.write(&format!("many/.dtui/{number}.lua"), "")));
    (0..3).for_each(|number| sparse(&rig, &format!("large/.dtui/{number}.lua"), 3));
    let huge = "x".repeat(17 * MEBIBYTE);
    for (folder, args, input, reason) in [
        ("many", "trust", "", "more than 500 files"),
        ("large", "trust", "", "or 8 MiB"),
        (".", "render --panel help --size 1001x1", "", "from 1 to 1000"),
        (".", "render --panel help --log /dev/zero", "", "larger than 64 MiB"),
        (".", "--agent demo --print", &huge, "larger than 16 MiB"),
        (".", "--agent demo --cli", &huge, "longer than 16 MiB"),
    ] {
        let args: Vec<_> = args.split(' ').collect();
        assert_refused(&run(&rig.clone().in_folder(folder), &args, input), reason);
    }
}

#[test]
fn a_dotenv_past_a_limit_is_ignored_with_a_notice_and_the_turn_runs() {
    let uncapped = format!("ulimit -S -d unlimited && exec '{}' \"$@\"", tools::dsh().display());
    let rig = Rig::new(80, 24).program("uncapped-dsh", &uncapped);
    let rig = rig.clone().env("DTUI_DSH", rig.root().join("bin/uncapped-dsh"));
    let mut chat = Piped::spawn(&rig, rig.command("sh", &capped(&["--cli"])));
    let cases = [
        ("# A comment.\n".repeat(100_000), "it is larger than 1 MiB"),
        (format!("A=x\n{}", "A=${A}${A}\n".repeat(60)), "a value in it is larger than 64 KiB"),
        (format!("A={}", "${PATH}".repeat(100_000)), "it has more than 1000 `$` signs"),
    ];
    for (number, (dotenv, _)) in cases.iter().enumerate() {
        rig.write(".env", dotenv);
        chat.write(format!("/new\nhello {number}\n"));
        chat.wait_for(&format!("Echo: hello {number}"));
    }
    let output = chat.finish();
    assert!(cases.iter().all(|(_, reason)| output.stderr.contains(reason)), "{output:?}");
}

#[test]
fn a_command_past_a_limit_fails_with_the_cause_and_leaves_the_draft() {
    let cases = [
        ("return ctx.read 'large'", "over 4 MiB"),
        ("for n = 1, 99 do ctx.state[n] = ('x'):rep(1e6) end", "hold at most 16 MiB"),
        ("while true do ctx.read 'missing' end", "stopped after 2000 calls"),
        ("return ctx.run 'deep'", "more than 32 deep"),
        ("return ctx.run(('x'):rep(1e7))", "no command"),
        ("return nil, ctx.exec({ 'yes' }).stderr", "more than 8 MiB"),
        ("return nil, ctx.exec({ 'sleep', 600, timeout = 0.1 }).stderr", "stopped after 100ms"),
        ("return ctx.send(('x'):rep(17 << 20))", "A message holds at most 16 MiB"),
        ("while true do check(ctx.run('attachment.add', { path = 'a.png' })) end", "at most 20 images"),
        ("return ctx.run('attachment.add', { path = 'large' })", "an image may have 20971520"),
    ];
    let commands = cases.iter().enumerate().map(|(at, (body, _))| {
        format!("keys['f9 ' .. string.char(97 + {at})], commands.c{at} = 'c{at}', {{ run = function(ctx) {body} end }}")
    });
    let config = format!(
        "local keys, commands = {{}}, {{ deep = {{ run = function(ctx) return ctx.run 'deep' end }} }}
        local function check(_, reason) assert(not reason, reason) end
        {}
        return {{ keys = {{ global = keys }}, commands = commands }}",
        commands.collect::<Vec<_>>().join("\n")
    );
    let rig = Rig::new(160, 30).config(&config);
    sparse(&rig, "large", 2000);
    image::RgbaImage::new(1, 1).save(rig.path("a.png")).unwrap();
    let app = start(&rig, &["--agent", "demo"]);
    for ((_, reason), key) in cases.into_iter().zip('a'..) {
        assert!(app.press(&format!("f9 {key}")).wait_for(reason).contains(DRAFT), "{reason}");
    }
}

#[test]
fn commands_that_pile_up_are_refused_and_a_slow_timer_does_not_hold_up_the_rest() {
    let config = "local function hooks(count, command)
          local named = {}
          for n = 1, count do named['h' .. n] = command end
          return named
        end
        return {
          on = { ['turn.started'] = hooks(33, 'spawn'), ['turn.ended'] = hooks(1001, 'wait') },
          keys = { global = { f8 = 'tick', f9 = 'greet' } },
          commands = {
            spawn = { run = function(ctx) return nil, ctx.exec({ 'sleep', 600 }).stderr end },
            wait = { run = function(ctx) ctx.sleep(600) end },
            tick = { run = function(ctx) ctx.every(0.1, 'work') end },
            work = { run = function(ctx)
              local started = os.clock()
              while os.clock() < started + 0.3 do end
              ctx.state.runs = (ctx.state.runs or 0) + 1
            end },
            greet = { run = function(ctx)
              local before = ctx.state.runs
              ctx.every(false, 'work')
              ctx.sleep(0.5)
              ctx.notify(ctx.state.runs - before <= 2 and 'Nothing piled up' or 'Runs piled up')
            end },
          },
          status = { runs = { view = function(ctx) return (ctx.state.runs or 0) >= 5 and 'five runs' end } },
        }";
    let app = start(&Rig::new(120, 24).config(config), &["--agent", "demo"]);
    app.press("f8").wait_for("five runs");
    assert!(app.press("f9").wait_for("piled up").contains("Nothing piled up"));
    app.press("enter").wait_for("32 programs are already running");
    app.wait_for("1000 commands are already waiting");
}

#[test]
fn text_past_a_limit_is_refused_with_the_cause_and_the_draft_stays() {
    let rig = Rig::new(120, 24).program("editor", r#"truncate -s 2G "$1""#).env("EDITOR", "editor");
    let app = start(&rig, &["--agent", "demo"]);
    app.press("enter").wait_for_answer("Echo");
    app.type_text(DRAFT);
    let refuses = |reason: &str| assert!(app.wait_for(reason).contains(&format!("│ › {DRAFT}")), "{reason}");
    app.paste(&"x".repeat(65 * MEBIBYTE));
    refuses("over the limit of 64 MiB");
    app.press("ctrl-x ctrl-e");
    refuses("it is larger than 64 MiB");
    app.press("ctrl-f").paste(&"x".repeat(1001));
    refuses("Longer than 1000 bytes");
    app.press("esc").wait_gone("Find:");

    let half = "x".repeat(33 * MEBIBYTE);
    app.paste(&half).wait_for("[Pasted");
    app.paste(&half);
    refuses("A draft holds at most 64 MiB");
    app.press("enter");
    refuses("A message holds at most 16 MiB");

    app.press("backspace").wait_gone("[Pasted");
    app.send("\x1bt".repeat(64)).wait_for("64 tabs are open");
    app.press("alt-1").wait_for(&format!("│ › {DRAFT}"));
}

#[test]
fn input_for_a_program_that_does_not_read_is_refused() {
    let app = start(&Rig::new(200, 24), &["--agent", "demo"]);
    app.press("ctrl-] c").wait_for("running");
    app.submit("stty raw -echo; echo $((6 * 7)) deaf; sleep 600").wait_for("42 deaf");
    app.paste(&"x".repeat(17 * MEBIBYTE)).paste("more");
    assert!(app.wait_for("not reading its input").contains(DRAFT));
}

#[test]
fn a_request_of_an_acp_agent_past_a_limit_is_answered_with_the_cause() {
    let agent = r#"
import json, os, sys
def send(message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def ask(method, **params):
    send({"id": "ask", "method": method, "params": {"sessionId": "s", **params}})
    return json.loads(input()).get("error", {}).get("message")
for line in sys.stdin:
    request = json.loads(line)
    if request.get("method") == "session/prompt":
        names = [str(number) for number in range(100000)]
        schema = {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}
        reasons = [
            ask("elicitation/create", mode="form", message="Fill in", requestedSchema=schema),
            ask("fs/read_text_file", path=os.path.abspath("large")),
            ask("fs/read_text_file", path=json.loads("[" * 200 + "]" * 200)),
            [ask("terminal/create", command="true") for _ in range(65)][-1],
        ]
        update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": str(reasons)}}
        send({"method": "session/update", "params": {"sessionId": "s", "update": update}})
    if "id" in request:
        send({"id": request["id"], "result": {"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn"}})
"#;
    let config =
        "return { agents = { own = { command = { 'python3', 'agent.py' }, fs = true, terminal = true } } }";
    let rig = Rig::new(80, 24).file("agent.py", agent).config(config);
    sparse(&rig, "large", 2000);
    let output = run(&rig, &["--agent", "own", "--print", "go"], "");
    for reason in ["64 fields at most", "at most 16 MiB", "recursion limit", "64 terminals are open"] {
        assert!(output.code == 0 && output.stdout.contains(reason), "{reason}: {output:?}");
    }
}
