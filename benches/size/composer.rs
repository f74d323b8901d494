//! Completing paths among many files, and typing in a large draft that is not folded.

use std::fs;

use anyhow::Result;

use super::content::Writer;
use super::home::Home;
use super::table::{Run, Size};
use super::transcript::SAMPLES;

pub fn completion(run: &mut Run) -> Result<()> {
    let (home, mut writer) = (Home::new()?, Writer::new(3));
    let mut left = run.size(Size::Count(2_000, "files"));
    while left > 0 {
        let folder =
            home.workspace().join(format!("packages/{}/src/{}_{left}", writer.word(), writer.word()));
        let count = left.min(writer.random.usize(1..120));
        fs::create_dir_all(&folder)?;
        (0..count)
            .try_for_each(|number| fs::write(folder.join(format!("{}{number}.rs", writer.name())), ""))?;
        left -= count;
    }
    let mut window = home.open()?;
    let sent = window.send("@")?;
    let listed = window.wait_for("packages/")?;
    window.rest(500);
    run.record("List paths for the first time", listed - sent, window.mebibytes());
    // Most paths fit most of this, which is the slowest case.
    let query = "pksrcetae4.rs";
    run.median("Type a key of the path", &mut window, query.len(), |window, at| {
        window.time_keys(&query[at..=at])
    })
}

pub fn draft(run: &mut Run) -> Result<()> {
    let (home, mut writer) = (Home::new()?, Writer::new(4));
    let bytes = run.size(Size::Bytes(100_000, ""));
    let text = writer.fill(bytes, Writer::block);
    home.configure("fold_pastes = false")?;
    let mut window = home.open()?;
    let sent = window.paste(&format!("{text}PASTE-END"))?;
    let drawn = window.wait_for("PASTE-END")?;
    window.rest(300);
    run.record("Paste, unfolded", drawn - sent, window.mebibytes());
    // A key that comes close behind another also waits for what that one left to do.
    run.median("Type two keys, one after the other", &mut window, SAMPLES, |window, _| {
        let sent = window.send("a")?;
        window.wait(|_| true)?;
        Ok(sent.elapsed() + window.time_keys("b")?)
    })
}
