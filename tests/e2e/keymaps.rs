//! The shipped keymaps, and rebinding.

use crate::rig::{Profile, Rig};

/// F9 adds the draft to `~/drafts` as a line, and starts a new one.
const RECORDING: &str = r#"
return {
  keymap = "vim",
  keys = { global = { f9 = "record" } },
  commands = { record = { run = function(ctx)
    local text = ctx.composer.text()
    ctx.composer.set ""
    local file = assert(io.open(ctx.home .. "/drafts", "a"))
    file:write(text:gsub("\n", "\\n") .. "\n")
    file:close()
  end } },
}"#;

#[test]
fn vim_commands_leave_the_text_and_the_caret_as_vim_does() {
    let app = Rig::new(80, 24).config(RECORDING).file("~/drafts", "").demo();
    app.wait_for("›");
    let (mut start, mut differences, mut count) = (String::new(), Vec::new(), 0);
    for line in include_str!("vim_cases.txt").lines() {
        if let Some(text) = line.strip_prefix("= ") {
            start = serde_json::from_str(text).unwrap();
        } else if let Some((keys, expected)) = line.split_once(" → ") {
            let (before, after) = start.split_once('|').unwrap();
            app.paste(after).press("alt-<").paste(before).press("right esc");
            app.send(keys.trim_end().replace('⎋', "\x1b[27u").replace('®', "\x12"))
                .type_text("i|")
                .press("f9");
            count += 1;
            crate::rig::eventually(line, || app.read("~/drafts").matches('\n').count() == count);
            let found = app.read("~/drafts").lines().last().unwrap().replace("\\n", "\n");
            if found != serde_json::from_str::<String>(expected).unwrap() {
                differences.push(format!("{line}, but dtui leaves {found:?}"));
            }
        }
    }
    assert!(count > 100 && differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn in_vim_the_mode_shows_and_only_a_second_escape_interrupts() {
    let app = Rig::new(80, 24)
        .config("return { keymap = 'vim', keys = { insert = { ['j k'] = 'vim.normal' } } }")
        .demo();
    app.submit("wait").wait_for("Waiting until");
    app.type_text("adjust").press("j k").wait_for("NORMAL");
    app.press("v").wait_for("VISUAL");
    app.press("esc k").wait_for("│ › wait");
    app.press("j").wait_for("│ › adjust");
    app.press("ctrl-s").wait_for("Steered: adjust");
    app.wait_for("INSERT");

    app.submit("wait").wait_until("a second wait", |screen| screen.count("Waiting until") == 2);
    app.press("esc esc").wait_for("Interrupted");

    // With the keymap goes its mode, or there would be no way to type.
    app.save("init.lua", "return {}");
    app.wait_gone("NORMAL");
    app.type_text("plain").wait_for("│ › plain");
}

#[test]
fn emacs_keys_move_kill_and_yank() {
    let app = Rig::new(80, 24).config("return { keymap = 'emacs' }").demo();
    app.type_text("one two").press("ctrl-b ctrl-t ctrl-a ctrl-f ctrl-d").wait_for("› oe tow");
    app.press("ctrl-a ctrl-space alt-f ctrl-w ctrl-e ctrl-y").wait_for("›  towoe");
    app.press("ctrl-x u").wait_gone("towoe");
    app.press("ctrl-u").submit("sent").wait_for("Echo: sent");
    app.press("ctrl-p").wait_for("│ › sent");
    app.press("alt-x").type_text("search history").wait_for("Search history");
}

#[test]
fn enter_can_add_a_line_while_another_key_sends_and_the_hints_follow() {
    let keys = "return { keys = { composer = { enter = 'composer.newline', ['Ctrl+O'] = 'turn.submit' } } }";
    let app = Rig::new(80, 24).config(keys).demo();
    let screen = app.wait_for("ctrl-o");
    assert!(screen.contains("enter") && !screen.contains("shift-enter"), "{}", screen.text());
    app.submit("one").type_text("two").wait_for("│   two");
    app.press("ctrl-o").wait_for("Echo: one");
}

#[test]
fn the_newline_hint_names_a_key_that_this_terminal_can_send() {
    Rig::new(80, 24).demo().wait_for("shift-enter");
    let legacy = Rig::new(80, 24).terminal(Profile::Legacy).demo();
    legacy.wait_until("a hint", |screen| screen.contains("ctrl-j") || screen.contains("alt-enter"));
    assert!(!legacy.settled().contains("shift-enter"));
}
