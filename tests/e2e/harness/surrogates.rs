//! Half a surrogate pair, which dsh leaves where it cuts a long line and a model can write anywhere.

use crate::rig::Rig;

#[test]
fn half_a_character_in_a_result_an_argument_or_an_answer_arrives_live_and_from_the_stored_log() {
    let rig = Rig::new(100, 40).file("long.txt", format!("first line\n{}😀 and more\n", "x".repeat(1999)));
    let read = r#"tool read {"file_path": "long.txt"}"#;
    let run = r#"tool bash {"description": "Greet", "command": "echo cut-\ud83d-here"}"#;
    rig.model().on("go", &format!("{read}\n{run}\nsay Half [half] of it"));
    let printed = rig.run(&["--print", "--output-format", "stream-json", "go"]).stdout;
    for text in ["first line", "echo cut-\u{fffd}-here", "Half \u{fffd} of it"] {
        assert!(printed.contains(text), "{text}: {printed}");
    }

    // The emulator of the tests drops U+FFFD.
    let app = rig.start(&["--continue"]);
    app.wait_for("✓ Read long.txt  2 lines");
    app.wait_for("✓ Run echo cut-");
    app.wait_for(" of it");
    assert!(app.output().contains("echo cut-\u{fffd}-here"));
}
