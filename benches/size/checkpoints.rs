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
/// The command waits for every snapshot of the turn.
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

/// Sends a turn that writes one file. Gives the time until it shows as ended, and until all its snapshots are taken.
fn edit(home: &Home, window: &mut Window, key: &str, turn: usize) -> Result<[Duration; 2]> {
    let file = home.workspace().join(format!("note{}.txt", fastrand::u32(..)));
    let sent = window.submit(&format!(
        "tool write {}\nsay Wrote-[cut]{turn}.",
        json!({ key: file, "content": "text\n" })
    ))?;
    let ended =
        window.wait(|screen| screen.contains(&format!("Wrote-{turn}.")) && screen.contains("Ready"))?;
    let notice = format!("Recorded {turn}.");
    let recorded = if window.contents().contains(&notice) { ended } else { window.wait_for(&notice)? };
    anyhow::ensure!(file.exists(), "the agent wrote nothing:\n{}", window.contents());
    window.rest(600);
    Ok([ended - sent, recorded - sent])
}

/// Records the medians of such turns, after one that is not counted.
fn edits(run: &mut Run, name: &str, home: &Home, window: &mut Window, key: &str) -> Result<()> {
    let times = (1..=TURNS + 1).map(|turn| edit(home, window, key, turn)).collect::<Result<Vec<_>>>()?;
    let [ended, recorded] = [0, 1].map(|at| percentile(times[1..].iter().map(|pair| pair[at]).collect(), 50));
    run.record(name, ended, window.mebibytes());
    if name.ends_with("with checkpoints") {
        run.record(&format!("{name}, until its last snapshot"), recorded, window.mebibytes());
    }
    Ok(())
}

/// Empties the composer, since the next launch would bring a draft back.
fn discard_draft(window: &mut Window) -> Result<()> {
    window.rest(500);
    window.send("\x15")?;
    window.rest(500);
    Ok(())
}

pub fn scene(run: &mut Run) -> Result<()> {
    let home = repository(run.size(Size::Counts([1000, 20_000, 100_000], "files")))?;
    let model = Model::start()?;
    let on_dsh = |checkpoints: bool| {
        home.configure(&format!("checkpoints = {checkpoints}, {HOOK}"))?;
        model.open_dsh(&home, &[])
    };
    let with_empty_store = |checkpoints: bool| {
        tools::succeed(&mut home.dtui(&["--clear-checkpoints"])?);
        on_dsh(checkpoints)
    };
    let mut keys = Vec::new();
    for (name, checkpoints) in [("First token on dsh", false), ("The same during the first snapshot", true)] {
        let mut times = Vec::new();
        for _ in 0..3 {
            let mut window = with_empty_store(checkpoints)?;
            window.rest(500);
            let sent = window.submit("say first [cut]token")?;
            times.push(window.wait_for("first token")? - sent);
            if checkpoints {
                window.rest(50);
                keys.extend((0..5).map(|_| window.time_keys("x")).collect::<Result<Vec<_>>>()?);
                discard_draft(&mut window)?;
            }
        }
        run.record(name, percentile(times, 50), None);
    }
    run.record("Type a key just after it", percentile(keys, 50), None);

    let mut window = with_empty_store(true)?;
    let [_, time] = edit(&home, &mut window, "file_path", 1)?;
    run.record("One edit on dsh, with the first snapshot", time, window.mebibytes());
    drop(window);
    let stored = home.path(".local/state/dtui/checkpoints/store.db").metadata()?.len();
    run.record("The size of the store then", Duration::ZERO, Some((stored >> 20) as usize));

    edits(run, "One edit on dsh", &home, &mut on_dsh(false)?, "file_path")?;
    let mut window = on_dsh(true)?;
    edits(run, "One edit on dsh, with checkpoints", &home, &mut window, "file_path")?;
    review(run, &mut window)?;
    drop(window);

    for (name, snapshots, checkpoints) in
        [("", false, false), (", with its own snapshots", true, false), (", with checkpoints", false, true)]
    {
        home.configure(&format!("checkpoints = {checkpoints}, {HOOK}"))?;
        let mut window = model.open_opencode(&home, snapshots)?;
        edits(run, &format!("One edit on OpenCode{name}"), &home, &mut window, "filePath")?;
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
    discard_draft(window)
}
