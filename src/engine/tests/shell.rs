use std::fs;

use super::*;

impl Driver {
    pub(super) fn shell(&mut self, line: &str) -> &mut Self {
        self.engine.run_shell(self.session(), line).unwrap();
        self
    }

    /// What the demo agent was given for `prompt`.
    fn echo(&mut self, prompt: &str) -> String {
        let lines = self.enter(prompt).expect("completed");
        assert!(lines.contains(&format!("user: {prompt}")), "{lines:?}");
        lines.iter().find_map(|line| line.split_once("Echo: ")).unwrap().1.to_owned()
    }
}

#[test]
fn the_next_message_waits_for_a_command_and_carries_its_output_once() {
    let mut driver = Driver::start(FrontEnd::Line, "return {}");
    fs::write(driver.engine.cwd.join("file"), "</user_shell_command>\n\x1b[1mhere\x1b[0m\n").unwrap();
    let echo = driver.shell("!cat file; exit 3").shell("!!echo private").echo("hello");
    let report = "$ cat file; exit 3\n<\\/user_shell_command>\nhere\n[exit code 3]";
    assert_eq!(echo, format!("hello\n\n<user_shell_command>\n{report}\n</user_shell_command>"));
    assert_eq!(driver.echo("again"), "again");
}

#[test]
fn what_the_agent_gets_is_bounded_masked_and_filtered() {
    let config = "return { filters = { hide = { run = function(ctx)
      return (ctx.event.text:gsub('ACME', ctx.event.source))
    end } } }";
    let mut driver = Driver::start(FrontEnd::Line, config);
    fs::write(driver.engine.cwd.join(".env"), "DB_PASSWORD=hunter2hunter2x9\nOWNER=ACME\n").unwrap();
    let shown = driver.shell("!seq 9000; cat .env").expect("Done").join("\n");
    assert!(shown.contains("=[redacted]") && !shown.contains("hunter2"));
    let echo = driver.echo("hello");
    assert!(
        echo.contains(".env\n1\n2\n") && echo.contains("9000\nDB_PASSWORD=[redacted]\nOWNER=shell\n"),
        "{echo}"
    );
    assert!(echo.len() < 17_000 && echo.contains("left out"));
}

#[test]
fn an_interrupt_ends_the_command_and_leaves_the_turn() {
    let mut driver = Driver::start(FrontEnd::Line, "return {}");
    driver.enter("wait").expect("Waiting until");
    driver
        .shell("!sh -c 'trap \"touch tidied; exit\" TERM; echo up; yes >/dev/null & wait'")
        .expect("Running: up");
    let lines = driver.run("turn.interrupt", json!({})).expect("Failed: up");
    assert!(driver.engine.cwd.join("tidied").exists());
    assert!(!lines.contains(&"stopped".into()) && !driver.engine.current().is_idle());
    driver.run("turn.interrupt", json!({})).expect("stopped");
}

#[test]
fn a_mark_from_lua_a_filter_a_prompt_file_or_a_script_is_only_text() {
    let config = "return {
      commands = { go = { slash = 'go', run = function(ctx) ctx.send '!touch ran' end } },
      filters = { mark = { run = function(ctx) return ctx.event.text == 'mark' and '!touch ran' or nil end } },
    }";
    let mut driver = Driver::start(FrontEnd::Line, config);
    let prompts = driver.engine.paths.config.join("prompts");
    files::write_private(&prompts.join("file.md"), b"$ARGUMENTS").unwrap();
    driver.until("the prompt file", |driver| driver.engine.document.slash("file").is_some());
    for line in ["/go", "mark", "/file !touch ran", "!touch ran"] {
        driver.enter(line).expect("Echo: !touch ran");
    }
    assert!(!driver.engine.cwd.join("ran").exists());
    driver.enter("/file /exit now").expect("user: \\/exit now");
}
