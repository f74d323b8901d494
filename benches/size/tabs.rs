//! Eight long sessions that stream at once, attaching to them, and `--print`.

use std::io::Read;
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::agent::tokens;
use super::content::Writer;
use super::home::Home;
use super::table::{Run, Size, percentile};
use super::transcript::entries;
use super::window::{Window, peak_mebibytes};

const TABS: usize = 8;
/// About 200 words a second.
const BYTES_A_SECOND: usize = 1_500;
const KEYS: usize = 300;

/// The home of a dtui that outlives its terminal, and is ended with this.
struct Detachable(Home);

impl Drop for Detachable {
    fn drop(&mut self) {
        drop(self.0.dtui(&["kill", "project"]).map(|mut command| command.output()));
    }
}

pub fn tabs(run: &mut Run) -> Result<()> {
    let count = run.size(Size::Count(100, "entries each"));
    let Detachable(home) = &Detachable(Home::new()?);
    let mut window = home.open()?;
    let shows_tab = |tab: usize| move |screen: &str| screen.matches(&format!("tab{tab} ")).count() > 2;
    for tab in 1..=TABS {
        if tab > 1 {
            window.send("\x1bt")?;
            window.wait_for("Ready")?;
        }
        home.play(&mut window, entries(count + tab))?;
        window.submit(&format!("stream {BYTES_A_SECOND} tab{tab}"))?;
        window.wait(shows_tab(tab))?;
    }
    run.median("Switch among eight that stream", &mut window, 2 * TABS, |window, number| {
        sleep(Duration::from_millis(50));
        let tab = number % TABS + 1;
        let sent = window.send(&format!("\x1b{tab}"))?;
        Ok(window.wait(shows_tab(tab))? - sent)
    })?;

    window.paste("echo:")?;
    let echoes = (0..KEYS).map(|number| {
        // Out of step with the tokens, so that keys meet every part of a frame.
        sleep(Duration::from_micros(fastrand::u64(5_000..15_000)));
        let is_typed = number % 2 == 0;
        let sent = window.send(if is_typed { "x" } else { "\x7f" })?;
        Ok(window.wait(|screen| screen.contains("echo:") && screen.contains("echo:x") == is_typed)? - sent)
    });
    run.record("Type a key, p99", percentile(echoes.collect::<Result<_>>()?, 99), window.mebibytes());

    window.send("\x15")?;
    window.submit("/terminal echo pane-$((6*7)); cat")?;
    window.wait_for("pane-42")?;
    window.send("\x1d0")?;
    run.median("Attach", &mut window, 5, |window, _| {
        window.submit("/detach")?;
        window.wait_for("dtui attach")?;
        *window = Window::open(&home.dtui(&["attach"])?)?;
        Ok(window.wait(|screen| screen.contains("pane-42") && shows_tab(TABS)(screen))? - window.started)
    })
}

pub fn print(run: &mut Run) -> Result<()> {
    let (home, bytes) = (Home::new()?, run.size(Size::Bytes(100_000, "")));
    let prompt = home.script(tokens(&Writer::new(8).fill(bytes, Writer::block)))?;
    let mut mebibytes = None;
    let times = (0..3).map(|_| {
        let started = Instant::now();
        let mut child =
            home.dtui_on_acp(&["--print", &prompt])?.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
        let mut output = child.stdout.take().context("no output")?;
        // With more unread than a pipe holds, it is still there to be measured.
        output.read_exact(&mut vec![0; bytes * 9 / 10])?;
        mebibytes = peak_mebibytes(child.id());
        output.read_to_end(&mut Vec::new())?;
        ensure!(child.wait()?.success(), "--print failed");
        Ok(started.elapsed())
    });
    let time = percentile(times.collect::<Result<_>>()?, 50);
    run.record("A whole run of `--print`, over ACP", time, mebibytes);
    Ok(())
}
