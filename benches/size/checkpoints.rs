//! What checkpoints add to a turn, beside what OpenCode's own snapshots add, and how fast review and undo are.

use std::fs;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::content::Writer;
use super::home::Home;
use super::model::Model;
use super::table::{Run, Size, percentile};
use super::tools;
use super::window::Window;

const TURNS: usize = 7;
const CHANGED: usize = 1000;
/// The command waits for every snapshot of the turn, so that none is left out of a turn's time.
const HOOK: &str = "on = { ['turn.ended'] = { say = 'say' } }, commands = { say = { run = function(ctx)
    ctx.run('checkpoint.redo', { dry_run = true })
    ctx.state.turns = (ctx.state.turns or 0) + 1
    ctx.notify('Recorded ' .. ctx.state.turns .. '.')
  end } }";

fn path(number: usize) -> String {
    format!("src/area{}/part{}/file{number}.rs", number / 1000, number / 25 % 40)
}

/// A repository of `count` committed files of about 4 kB.
fn repository(count: usize) -> Result<Home> {
    let (home, mut writer) = (Home::new()?, Writer::new(count as u64));
    let lines: Vec<_> = (0..5000).map(|_| writer.code_line()).collect();
    for number in 0..count {
        let text = writer.fill(4000, |writer| lines[writer.random.usize(..lines.len())].clone());
        let file = home.workspace().join(path(number));
        file.parent().map(fs::create_dir_all).transpose()?;
        fs::write(file, text)?;
    }
    let script = "git init -q && git -c core.bigFileThreshold=1 add . && git -c user.name=b -c user.email=b commit -qm one";
    tools::succeed(
        Command::new("sh").args(["-c", script]).current_dir(home.workspace()).env("HOME", home.path("")),
    );
    Ok(home)
}

/// The median time of a turn that writes one file, after one that is not counted.
fn turns(home: &Home, window: &mut Window, key: &str) -> Result<Duration> {
    let mut times = Vec::new();
    for turn in 1..=TURNS + 1 {
        let file = home.workspace().join(format!("note{}.txt", fastrand::u32(..)));
        let sent = window.submit(&format!("tool write {}", json!({ key: file, "content": "text\n" })))?;
        times.push(window.wait_for(&format!("Recorded {turn}."))? - sent);
        anyhow::ensure!(file.exists(), "the agent wrote nothing:\n{}", window.contents());
        window.rest(600);
    }
    Ok(percentile(times.split_off(1), 50))
}

pub fn scene(run: &mut Run) -> Result<()> {
    let home = repository(run.size(Size::Counts([1000, 20_000, 100_000], "files")))?;
    let model = Model::start()?;
    let on_dsh = |checkpoints: bool| {
        home.configure(&format!("checkpoints = {checkpoints}, {HOOK}"))?;
        model.open_dsh(&home, &[])
    };
    let mut window = on_dsh(false)?;
    let time = turns(&home, &mut window, "file_path")?;
    run.record("One edit on dsh, no checkpoints", time, window.mebibytes());
    let first_token = |window: &mut Window| {
        let sent = window.submit("say first token")?;
        anyhow::Ok(window.wait(|screen| screen.matches("first token").count() > 1)? - sent)
    };
    drop(window);
    run.record("First token on dsh, no checkpoints", first_token(&mut on_dsh(false)?)?, None);

    let mut window = on_dsh(true)?;
    let time = first_token(&mut window)?;
    run.record("First token on dsh, during the first snapshot", time, None);
    run.median("Type a key meanwhile", &mut window, 5, |window, _| window.time_keys("x"))?;
    drop(window);

    fs::remove_dir_all(home.path(".local/state/dtui/checkpoints"))?;
    let mut window = on_dsh(true)?;
    let sent = window.submit(r#"tool write {"file_path": "first.txt", "content": "text\n"}"#)?;
    let time = window.wait_for("Recorded 1.")? - sent;
    run.record("One edit on dsh, with the first snapshot", time, window.mebibytes());
    window.rest(1000);
    drop(window);
    let stored = home.path(".local/state/dtui/checkpoints/store.db").metadata()?.len();
    run.record("The store then, in the last column", Duration::ZERO, Some((stored >> 20) as usize));

    let mut window = on_dsh(true)?;
    let time = turns(&home, &mut window, "file_path")?;
    run.record("One edit on dsh", time, window.mebibytes());
    review(run, &mut window)?;
    drop(window);

    for (name, snapshots, checkpoints) in
        [("neither", false, false), ("its snapshots", true, false), ("checkpoints", false, true)]
    {
        home.configure(&format!("checkpoints = {checkpoints}, {HOOK}"))?;
        let mut window = model.open_opencode(&home, snapshots)?;
        let time = turns(&home, &mut window, "filePath")?;
        run.record(&format!("One edit on OpenCode, with {name}"), time, window.mebibytes());
    }
    Ok(())
}

fn review(run: &mut Run, window: &mut Window) -> Result<()> {
    let command = format!("find src -type f | sort | head -{CHANGED} | xargs sed -i '5i // changed'");
    window.submit(&format!("tool bash {}", json!({ "description": "Change", "command": command })))?;
    window.wait_for(&format!("Recorded {}.", TURNS + 2))?;
    window.rest(1000);
    for scope in ["turn", "head"] {
        run.median(&format!("Review 1,000 changed files, `{scope}`"), window, 5, |window, _| {
            let sent = window.submit(&format!("/diff {scope}"))?;
            let shown = window.wait(|screen| screen.contains("Review") && screen.contains("area0"))?;
            window.rest(1000);
            window.send("\x03")?;
            window.rest(300);
            Ok(shown - sent)
        })?;
    }
    let sent = window.submit("/undo")?;
    let time = window.wait_for("files restored")? - sent;
    run.record("Undo them", time, window.mebibytes());
    // The prompt is a draft now, which the next launch would bring back.
    window.rest(500);
    window.send("\x15")?;
    window.rest(500);
    Ok(())
}
