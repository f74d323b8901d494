//! Typing in a draft of 1 MB that is not folded, and completing paths among 200,000 files.

use std::fs;

use anyhow::Result;

use super::agent::MEGABYTE;
use super::window::Window;
use super::{FRAME, SAMPLES, milliseconds, report};

const FOLDERS: usize = 2_000;
const FILES_EACH: usize = 100;

pub fn draft() -> Result<()> {
    let home = tempfile::tempdir()?;
    fs::create_dir_all(home.path().join(".config/dtui"))?;
    fs::write(home.path().join(".config/dtui/init.lua"), "return { fold_pastes = false }")?;
    let mut window = Window::open(home.path(), &["--agent", "demo"], &[])?;
    window.wait(|screen| screen.contains("Ready"))?;
    for (name, end) in [("1 MB draft", '\n'), ("1 MB draft line", ' ')] {
        let text = format!("a pasted line of forty bytes, like this{end}").repeat(MEGABYTE / 40);
        let pastes = milliseconds(5, |_| {
            // With no draft to clear, Ctrl-U would open a panel.
            for keys in ["x", "\x15", "x"] {
                window.time_keys(keys)?;
            }
            let sent = window.send(&format!("\x1b[200~{text}PASTE-END\x1b[201~"))?;
            let drawn = window.wait(|screen| screen.contains("PASTE-END"))?;
            window.settle();
            Ok(Some(drawn - sent))
        })?;
        report(name, "paste 1 MB, ms", pastes, Some(20.0))?;
        report(name, "typing, ms", milliseconds(SAMPLES, |_| window.time_keys("a"))?, Some(FRAME))?;
        report(name, "row up, ms", milliseconds(SAMPLES, |_| window.time_keys("\x1b[A"))?, Some(FRAME))?;
    }
    Ok(())
}

pub fn completion() -> Result<()> {
    let home = tempfile::tempdir()?;
    for folder in 0..FOLDERS {
        let folder = home.path().join(format!("packages/service_{}/src/module_{folder}", folder % 40));
        fs::create_dir_all(&folder)?;
        (0..FILES_EACH).try_for_each(|file| fs::write(folder.join(format!("handler_{file}.rs")), ""))?;
    }
    let mut window = Window::open(home.path(), &["--agent", "demo"], &[])?;
    window.wait(|screen| screen.contains("Ready"))?;
    let name = format!("{} files", FOLDERS * FILES_EACH);
    let sent = window.send("@")?;
    let listed = window.wait(|screen| screen.contains("packages/"))?;
    window.settle();
    report(&name, "first list, ms", milliseconds(1, |_| Ok(Some(listed - sent)))?, None)?;
    // Nearly every path fits most of this, which is the slowest case.
    let query = "pksrcmodhandler42.rs";
    let keys = milliseconds(query.len(), |at| {
        let sent = window.send(&query[at..=at])?;
        let drawn = window.wait(|screen| screen.contains(&format!("@{}", &query[..=at])))?;
        Ok(Some(window.settle().unwrap_or(drawn) - sent))
    })?;
    report(&name, "completion, ms", keys, Some(30.0))
}
