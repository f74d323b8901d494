//! A day's work on dsh, as it looks while it happens and after a resume. `tests/fake_model.py` plays the model.

use std::fs;
use std::sync::LazyLock;

use insta::assert_snapshot;
use regex::Regex;
use serde_json::json;

use crate::rig::{App, Rig, Screen};

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/working_day/project");
const FILES: [&str; 5] = ["src/backoff.rs", "src/client.rs", "src/config.rs", "tests/backoff.rs", "test.sh"];
const BUG: &str = "The retry tests fail. Find out why and fix it.";
/// Room for the whole day.
const TALL: u16 = 160;

/// The screen without its status line, and without the counts of tokens which depend on the machine.
fn steady(screen: &Screen) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" [\d.]+[kM]\b| \d+%").unwrap());
    static PADDING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" {2,}").unwrap());
    let (columns, rows) = screen.size();
    let text = screen.region((0, 0), (columns, rows - 1)).to_string();
    let mask = |line: &str| match VARYING.is_match(line) {
        true => PADDING.replace_all(&VARYING.replace_all(line, " #"), "  ").into_owned(),
        false => line.to_owned(),
    };
    text.lines().map(mask).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn snapshot(app: &App, name: &str, (columns, rows): (u16, u16)) {
    let name = format!("{name}_{columns}x{rows}");
    app.resize(columns, rows).wait_until("it is drawn at that size", |screen| {
        screen.lines()[usize::from(rows) - 1].contains("○ Ready")
    });
    assert_snapshot!(&*name, app.wait_for_snapshot(&format!("snapshots/e2e__working_day__{name}"), steady));
}

fn status(screen: &Screen) -> &str {
    screen.lines().last().unwrap()
}

#[test]
fn a_working_day_is_short_and_reads_the_same_after_a_resume() {
    let rig = Rig::new(80, TALL);
    for file in FILES {
        rig.write(file, fs::read(format!("{PROJECT}/{file}")).unwrap());
    }
    let app = rig.start(&[]);
    let fixed = app.submit(BUG).wait_for_answer("which is what the test expects.");
    assert!(fixed.contains("test result: FAILED. 0 passed") && fixed.contains("test result: ok. 2 passed"));
    let folded = app.wait_for("Read 4 files");
    assert!(folded.find("The retry delay is fixed").1 - folded.find(BUG).1 <= 40, "{folded:?}");
    snapshot(&app, "bug_fix", (80, 24));
    snapshot(&app, "bug_fix", (200, 60));

    app.resize(80, TALL)
        .submit("/plan")
        .wait_until("plan mode", |screen| status(screen).contains("plan mode"));
    app.submit("Plan how to add jitter.").wait_for_ask("Equal jitter");
    app.press("enter").wait_for_ask("Review the plan");
    app.press("enter").wait_for_answer("I will start when you say so.");

    app.submit("Have two subagents check the callers and the tests.").wait_for_answer("Both are at work.");
    app.wait_for("Searching for delay\\(");
    let running = app.wait_for("Reading tests/backoff.rs");
    assert!(!running.contains("✓ Subagent"), "{running:?}");
    app.model().release_named("callers");
    app.wait_for_answer("The callers need no change.");
    app.model().release_named("tests");
    app.wait_for_answer("I will add them with the jitter.");

    app.model().on("compact the conversation", "say [hold] Fake summary.");
    app.submit("/compact").wait_until("it compacts", |screen| status(screen).contains("Compacting"));
    app.model().release();
    assert_eq!(app.wait_for_answer("Compacted").count("Compact"), 1);
    for size in [(80, 24), (200, 60), (80, TALL)] {
        snapshot(&app, "day", size);
    }
    app.quit();

    // The numbers of a diff are those of its time.
    rig.write("src/config.rs", format!("\n\n\n{}", rig.read("src/config.rs")));
    let app = rig.start(&["--continue"]);
    app.wait_for_answer("11 +     pub max_delay");
    for size in [(80, 24), (200, 60), (80, TALL)] {
        snapshot(&app, "resumed", size);
    }
}

#[test]
fn streaming_calls_hidden_changes_and_interrupted_commands_show_and_outlast_a_resume() {
    let rig = Rig::new(80, 100)
        .file("dos.txt", "one\r\n")
        .file("end.txt", "last\n")
        .file("bom.txt", "\u{feff}first\nsecond\n");
    let app = rig.start(&[]);
    let big = r#"{"file_path": "src/big.rs", "content": "a\nb\n[pause]c\n"}"#;
    app.model().on("write", &format!("tool write {big}\nsay Written."));
    app.submit("write").wait_until("the call shows", |screen| {
        screen.contains("Writing src/big.rs  2 lines") && status(screen).contains("Writing src/big.rs")
    });
    app.model().release();
    assert_eq!(app.wait_for_answer("Written.").count("src/big.rs"), 1);

    let mut script = String::new();
    for (tool, arguments) in [
        ("write", json!({ "file_path": "dos.txt", "content": "one\n" })),
        ("write", json!({ "file_path": "end.txt", "content": "last" })),
        ("edit", json!({ "file_path": "bom.txt", "old_string": "second", "new_string": "2nd" })),
    ] {
        script += &format!(
            "tool read {}\ntool {tool} {arguments}\n",
            json!({ "file_path": arguments["file_path"] })
        );
    }
    let meta = json!({ "name": "audit", "description": "Look at it all" });
    let workflow = json!({ "meta": meta, "script": "return await agent('say Fine.', { label: 'First' })" });
    let command = json!({ "description": "Wait", "command": "echo $((6 * 7)) printed; sleep 600" });
    app.model().on("change", &format!("{script}tool workflow {workflow}\ntool bash {command}"));
    app.submit("change").wait_until("the command runs", |screen| {
        screen.contains("42 printed") && status(screen).contains("Running echo")
    });
    app.press("esc");

    let check = |app: &App| {
        app.wait_for_answer("interrupted");
        // dsh's edit drops a byte order mark.
        for row in ["1 - one [CRLF]", "1 + one [LF]", "1 + last [no final line break]", "1 - <U+FEFF>first"] {
            app.wait_for(row);
        }
        app.wait_for("✓ Workflow audit  1 of 1 done");
        assert!(!app.wait_for("42 printed").contains("aborted"));
    };
    check(&app);
    app.quit();
    check(&rig.start(&["--continue"]));
}
