//! More output than the terminal can take: a flooding pane, and a link of 100 kB/s.
//!
//! Each line is stamped with the time at which it was written, so the screen says how stale it is.

use std::io::Write;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;

use super::agent;
use super::content::Writer;
use super::home::{Home, own_command};
use super::table::{Run, Size, percentile};
use super::window::Window;

/// The argument that makes this program print stamped lines, at the rate that follows it.
pub const PRINTER: &str = "--print-lines";
const LINK: u32 = 100_000;
const WATCHED: Duration = Duration::from_secs(3);

pub fn clock() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// The time twice, since half a frame can show the digits of two stamps as one.
pub fn stamp() -> String {
    format!("{0:x}={0:x}", clock().as_millis())
}

fn newest_stamp(screen: &str) -> Option<Duration> {
    let whole = screen
        .split([' ', '\n', '│'])
        .filter_map(|word| word.split_once('='))
        .filter(|(one, other)| one == other);
    whole.filter_map(|(time, _)| u64::from_str_radix(time, 16).ok()).max().map(Duration::from_millis)
}

/// Lines for ever, at `rate` bytes a second.
pub fn paced(rate: u32, mut line: impl FnMut() -> String) -> impl Iterator<Item = String> {
    let mut due = Instant::now();
    std::iter::repeat_with(move || {
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        let line = line();
        due += Duration::from_secs(line.len() as u64) / rate;
        line
    })
}

pub fn print(rate: u32) -> Result<()> {
    let mut writer = Writer::new(rate.into());
    let mut lines = paced(rate, || format!("{} {}", stamp(), writer.output_line()));
    Ok(lines.try_for_each(|line| std::io::stdout().write_all(line.as_bytes()))?)
}

pub fn flood(run: &mut Run) -> Result<()> {
    let home = Home::new()?;
    let bytes = run.size(Size::Bytes(1_000_000, ""));
    home.write("project/flood", Writer::new(9).fill(bytes, Writer::output_line) + "FLOOD-OVER\n")?;
    let mut window = home.open()?;
    window.submit("/terminal echo pane-$((6*7)); read go; cat flood; read end")?;
    window.wait_for("pane-42")?;
    window.rest(100);
    let sent = window.send("\r")?;
    let shown = window.wait_for("FLOOD-OVER")?;
    run.record("Coloured text through a pane", shown - sent, window.mebibytes());
    Ok(())
}

pub fn reply(run: &mut Run) -> Result<()> {
    let rate = run.size(Size::Bytes(10_000, " a second"));
    let home = Home::new()?;
    let mut window = watch(run, &home, &format!("stream {rate} word"))?;
    let (pressed, sent) = (clock(), window.send("\x03")?);
    let shown = window.wait_for("Interrupted")?;
    let heard = Duration::from_micros(std::fs::read_to_string(home.path(agent::HEARD))?.parse()?);
    run.record("Ctrl-C, until the agent hears it", heard.saturating_sub(pressed), window.mebibytes());
    run.record("Ctrl-C, until the screen shows it", shown - sent, window.mebibytes());
    Ok(())
}

pub fn pane(run: &mut Run) -> Result<()> {
    let rate = run.size(Size::Bytes(100_000, " a second"));
    let (home, printer) = (Home::new()?, own_command(&[PRINTER, &rate.to_string()])?);
    let mut window =
        watch(run, &home, &format!("/terminal trap : INT; {printer}; echo ended-$((6*7)); read end"))?;
    let sent = window.send("\x03")?;
    let shown = window.wait_for("ended-42")?;
    run.record("Ctrl-C, until the screen shows it", shown - sent, window.mebibytes());
    Ok(())
}

/// Sends `line` from behind the slow link, and records how old the newest line on the screen gets.
fn watch(run: &mut Run, home: &Home, line: &str) -> Result<Window> {
    let mut window = Window::behind_link(&home.dtui_on_acp(&[])?, Some(LINK))?;
    window.wait_for("Ready")?;
    window.submit(line)?;
    let started = window.wait(|screen| newest_stamp(screen).is_some())?;
    let (mut newest, mut ages) = (newest_stamp(&window.contents()), Vec::new());
    window.wait(|screen| {
        ages.extend(newest.map(|stamp| clock().saturating_sub(stamp)));
        newest = newest.max(newest_stamp(screen));
        started.elapsed() > WATCHED
    })?;
    run.record("Age of the screen at 100 kB/s, p95", percentile(ages, 95), window.mebibytes());
    Ok(window)
}
