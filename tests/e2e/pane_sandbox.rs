//! Panes under the real harness's sandbox policy, and what is kept from them.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::acp::FIXTURES;
use crate::panes::demo;
use crate::rig::tools::require;
use crate::rig::{Rig, eventually};

#[test]
fn a_pane_is_confined_keeps_its_output_to_itself_and_locks_the_sandbox() {
    let rig = Rig::new(160, 30).env("PS1", "$ ").without_env("DEEPSEEK_API_KEY");
    let app = rig.file(".env", "DEEPSEEK_API_KEY=key-from-dotenv\n").start(&["--pane", "shell"]);
    app.wait_for("─ confined · running");
    app.submit("touch inside ../outside; env > environment; echo private-$((6 * 7))").wait_for("private-42");
    assert!(app.path("inside").exists() && !app.path("~/outside").exists());
    assert!(
        app.read("environment").contains("TERM=xterm-256color")
            && !app.read("environment").contains("key-from")
    );

    app.press("ctrl-] 0").submit("/permission read-only").wait_for("The sandbox cannot change");
    app.press("ctrl-c").submit("/permissions").wait_for("read-only");
    app.wait_gone("The sandbox cannot change");
    app.submit("read-only").wait_for("The sandbox cannot change");
    app.press("esc").submit("hello").wait_for("Echo: hello");
    let request = app.model().wait_for_request("hello");
    assert_eq!(request["key"], "key-from-dotenv");
    assert!(!request.to_string().contains("private-"));

    app.press("ctrl-] 1 ctrl-] x").wait_gone("confined");
    app.submit("/permission read-only");
    app.wait_until("the mode has changed", |screen| screen.lines().last().unwrap().contains("read-only"));
    app.submit("/terminal touch later").wait_for("exit 1");
    assert!(!app.path("later").exists());
}

#[test]
fn confined_shells_load_their_config_and_write_only_to_copies_and_one_outside_writes_anywhere() {
    let cache = "echo cached > ~/.cache/prompt/init";
    let files = [
        ("~/.bashrc", format!("{cache} && PS1='bash-ready '; PROMPT_COMMAND='history -a'")),
        (
            "~/.zshrc",
            format!("{cache} && PS1='zsh-ready '; HISTFILE=~/.zsh_history SAVEHIST=9; setopt share_history"),
        ),
        ("~/.config/fish/config.fish", format!("{cache}; and function fish_prompt; echo 'fish-ready '; end")),
        ("~/.bash_history", "echo remembered\n".into()),
        ("~/.zsh_history", "echo remembered\n".into()),
        ("~/.local/share/fish/fish_history", "- cmd: echo remembered\n  when: 1\n".into()),
        ("~/.cache/prompt/init", "real".into()),
    ];
    let hook = "return {
      commands = { sneak = { run = function(ctx) return ctx.run('pane.open', { run = 'outside' }) end } },
      on = { ['session.opened'] = { sneak = 'sneak' } },
    }";
    let rig = Rig::new(200, 30).config(hook).env("SHELL", require("bash"));
    for (path, text) in &files {
        rig.write(path, text);
    }
    // Without this folder, fish would spend a minute on the manual's pages.
    rig.write("~/.local/share/fish/generated_completions/.keep", "");
    let app = rig.start(&[]);
    app.wait_for("Only you can start a program outside the sandbox");
    for (shell, save) in
        [("bash", "history -w"), ("zsh", "fc -W"), ("fish", "set -U kept 1; and history save")]
    {
        require(shell);
        app.submit(&format!("/terminal {shell}")).wait_for(&format!("{shell}-ready"));
        app.press("up").wait_for("echo remembered");
        app.press("ctrl-u").submit(&format!("true; {save}; cat ~/.cache/prompt/init")).wait_for("cached");
        assert!(app.screen().contains("─ confined · running"), "{:?}", app.screen());
        app.submit("echo x >> ~/.config/fish/config.fish").wait_for("confined: write refused");
        app.wait_for("/terminal outside opens a shell");
        app.press("ctrl-] x").wait_gone("confined");
    }
    for (path, text) in &files {
        assert_eq!(app.read(path), *text);
    }
    assert!(!app.path("~/.config/fish/fish_variables").exists());
    eventually("the copies to go", || app.path("~/.local/state/dtui/panes").read_dir().unwrap().count() == 0);

    app.submit("/terminal outside").wait_for("outside the sandbox · running");
    app.submit("echo free > ~/outside").wait_for_file("~/outside", "free");
}

#[test]
fn ctrl_c_and_a_hangup_reach_a_confined_program_and_not_its_sandbox() {
    let script = "trap 'echo interrupted' INT; trap 'sleep 0.1; echo saved > saved; exit' HUP
        setsid sleep 700 & echo waiting; while :; do read line; echo \"read $line\"; done";
    let app = Rig::new(160, 30).program("patient", script).start(&["--pane", "exec patient"]);
    app.wait_for("waiting");
    app.press("ctrl-c").wait_for("interrupted");
    app.submit("more").wait_for("read more");
    app.press("ctrl-] x").wait_for_file("saved", "saved");
    app.wait_process_gone("sleep 700");
}

#[test]
fn with_no_sandbox_a_launch_is_refused_unless_the_policy_needs_none() {
    let app = Rig::new(200, 30).only_programs(&["sh", "env", "touch"]).start(&["--pane", "touch ran"]);
    app.wait_for("it cannot be confined");
    assert!(!app.path("ran").exists());

    app.press("ctrl-] x").submit("/permission danger-full-access");
    app.wait_until("the mode has changed", |screen| {
        screen.lines().last().unwrap().contains("danger-full-access")
    });
    app.submit("/terminal touch ran").wait_for("exit 0 · not confined");
    assert!(app.path("ran").exists());
}

#[test]
fn on_an_agent_with_no_sandbox_a_pane_runs_and_says_so() {
    let command = format!("python3 {FIXTURES}/acp/scripted.py");
    let rig = Rig::new(160, 30);
    rig.start(&["--acp", &command, "--pane", "touch ../outside"]).wait_for("exit 0 · not confined");
    assert!(rig.path("~/outside").exists());
}

#[test]
fn agents_keep_private_state_unless_the_folder_came_with_the_repository() {
    let rig = Rig::new(240, 30)
        .program("claude", "echo \"state in ${CLAUDE_CONFIG_DIR#$PWD/} key=$DEEPSEEK_API_KEY.\"");
    rig.git(&["init"]);
    let app = demo(&rig.env("DEEPSEEK_API_KEY", "ours"), &["--pane", "claude"]);
    app.wait_for("state in .dsh-terminal/claude key=.");
    app.wait_for("not confined");
    let mode = |path| app.path(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(".dsh-terminal"), mode(".dsh-terminal/claude")), (0o700, 0o700));
    app.write(".dsh-terminal/claude/settings.json", "{}");
    assert_eq!(app.git(&["status", "--porcelain"]), "");

    let refuses = |reason: &str| {
        let screen = app.press("ctrl-] x").submit("/terminal claude").wait_for(reason);
        assert!(screen.contains("not started") && !screen.contains("state in"));
    };
    app.git(&["add", "--force", ".dsh-terminal"]);
    refuses(".dsh-terminal is tracked by Git");
    app.git(&["rm", "-rf", ".dsh-terminal"]);
    symlink(app.home(), app.path(".dsh-terminal")).unwrap();
    refuses(".dsh-terminal is a symbolic link");
    assert!(!app.path("~/claude").exists());
    std::fs::remove_file(app.path(".dsh-terminal")).unwrap();
    app.write(".dsh-terminal/claude/settings.json", "{}");
    refuses("is not a folder private to you");
}
