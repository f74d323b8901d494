//! The first screen of a launch that has been made before.

use crate::rig::{Rig, eventually};

#[test]
fn a_later_launch_draws_and_types_before_lua_has_loaded_and_obeys_only_the_real_config() {
    let rig = Rig::new(80, 24).config("return require 'mine'");
    rig.save("lua/mine.lua", "return { status = { mine = { view = function() return 'old words' end } } }");
    let first = rig.demo();
    first.wait_for("old words");
    let kept = rig.path("~/.local/state/dtui/first-screens");
    let is_kept = |file: std::fs::DirEntry| file.path().extension().is_some_and(|it| it == "json");
    eventually("the screen is kept", || kept.read_dir().is_ok_and(|files| files.flatten().any(is_kept)));
    first.quit();

    // Opening a named pipe waits for a writer, which holds the config at the door.
    crate::rig::tools::succeed(&mut rig.command("mkfifo", &["door"]));
    rig.save(
        "lua/mine.lua",
        "io.open('door'):read 'a'
        return {
          status = { mine = { view = function() return 'new words' end } },
          keys = { composer = { enter = 'composer.newline', ['ctrl-j'] = 'turn.submit' } },
        }",
    );
    let app = rig.demo();
    app.send("early");
    assert!(app.wait_for("› early").contains("old words"));
    app.press("enter").type_text("later");
    std::fs::write(rig.path("door"), "").unwrap();
    let screen =
        app.wait_until("the config is in", |screen| screen.contains("new words") && screen.contains("later"));
    assert_eq!(screen.find("later").1, screen.find("early").1 + 1);
    assert!(!screen.contains("Echo"));
}
