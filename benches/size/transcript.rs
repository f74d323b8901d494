//! Long sessions and large answers: taking them in, and moving about in them.

use anyhow::Result;
use serde_json::Value;

use super::agent::{self, say, tokens};
use super::content::Writer;
use super::home::Home;
use super::table::{Run, Size};
use super::window::{SIZE, Window};

/// Is at the start of a session, and nowhere else.
pub const NEEDLE: &str = "needle";
pub const SAMPLES: usize = 11;
const PAGE_UP: &str = "\x1b[5~";

/// Answers, commands and edits, of about 500 bytes each.
pub fn entries(count: usize) -> impl Iterator<Item = Value> {
    let mut writer = Writer::new(count as u64);
    (0..count).map(move |number| match number % 4 {
        1 => agent::command(
            number,
            &format!("cargo test {}", writer.name()),
            &writer.several(1..14, "", Writer::output_line),
        ),
        3 => edit(&mut writer, number, 200),
        _ => say(&writer.several(1..3, "", Writer::block)),
    })
}

/// A change of a few lines, in one of so many `files`.
pub fn edit(writer: &mut Writer, number: usize, files: u64) -> Value {
    let path = Writer::new(writer.random.u64(..files)).path();
    let [before, old, new] = [(); 3].map(|()| writer.several(1..4, "", Writer::code_line));
    agent::edit(number, &path, &format!("{before}{old}"), &format!("{before}{new}"))
}

pub fn session(run: &mut Run) -> Result<()> {
    let count = run.size(Size::Count(1_000, "entries"));
    let mut session = Session::new(
        run,
        "Take them in over ACP",
        [say(NEEDLE), say("\n\n")].into_iter().chain(entries(count)),
    )?;
    session.page_up(run, "Page up")?;
    session.resize(run)?;
    let window = &mut session.window;
    run.median("Jump to either end", window, SAMPLES, |window, number| {
        window.time_keys(["\x1b[1;5H", "\x1b[1;5F"][number % 2])
    })?;
    run.median("Type a key", window, SAMPLES, |window, _| window.time_keys("a"))?;
    session.search(run)
}

pub fn markdown(run: &mut Run) -> Result<()> {
    reply(run, "Stream one reply of mixed Markdown", "", Writer::block)?.page_up(run, "Page up")
}

pub fn line(run: &mut Run) -> Result<()> {
    reply(run, "Stream one endless line", "", |writer| writer.sentence() + " ")?.page_up(run, "Page up")
}

pub fn code(run: &mut Run) -> Result<()> {
    reply(run, "Stream one code block", "```rust\n", Writer::code_line)?
        .page_up(run, "Page up, until it has its colours")
}

pub fn table(run: &mut Run) -> Result<()> {
    let top = "| File | Lines | Note |\n|---|--:|---|\n";
    reply(run, "Stream one table", top, Writer::table_row)?.page_up(run, "Page up")
}

pub fn cjk(run: &mut Run) -> Result<()> {
    let mut session = reply(run, "Stream CJK and emoji", "", Writer::wide_paragraph)?;
    session.page_up(run, "Page up")?;
    session.resize(run)
}

pub fn links(run: &mut Run) -> Result<()> {
    let part = |writer: &mut Writer| {
        let (label, words) = (writer.random.u32(..), writer.words(3..20));
        format!(
            "{words} [{}][{label}].\n\n[{label}]: https://example.org/{}\n\n",
            writer.word(),
            writer.name()
        )
    };
    reply(run, "Stream links by reference", "", part).map(drop)
}

pub fn diff(run: &mut Run) -> Result<()> {
    let mut writer = Writer::new(1);
    let lines = run.size(Size::Count(500, "lines"));
    let (home, mut number) = (Home::new()?, 0);
    let mut window = home.open()?;
    for (name, one_in) in [("Show a rewritten file", 1), ("Show one line in 30 changed", 30)] {
        run.median(name, &mut window, 3, |window, _| {
            let old: Vec<_> = (0..lines).map(|_| writer.code_line()).collect();
            let change = |line: &String| {
                if writer.random.u8(..one_in) == 0 { writer.code_line() } else { line.clone() }
            };
            let new: String = old.iter().map(change).collect();
            number += 1;
            let path = format!("file_{number}.rs");
            let sent = window.submit(&home.script([agent::edit(number, &path, &old.concat(), &new)])?)?;
            let has_card =
                |screen: &str| screen.split_once(&path).is_some_and(|(_, card)| card.contains("more lines"));
            let shown = window.wait(has_card)?;
            window.rest(100);
            Ok(shown - sent)
        })?;
    }
    run.median("Unfold or fold it", &mut window, SAMPLES, |window, _| window.time_keys("\x14"))
}

pub fn output(run: &mut Run) -> Result<()> {
    let mut writer = Writer::new(2);
    let bytes = run.size(Size::Bytes(1_000_000, ""));
    // A message holds 64 MiB at most, so the largest result is a quarter of it all.
    let sizes = std::iter::repeat_n(bytes * 3 / 400, 100).chain([bytes / 4]);
    let results = sizes
        .enumerate()
        .map(|(id, size)| agent::command(id, "make", &writer.fill(size, Writer::output_line)));
    let mut session =
        Session::new(run, "Take in 101 tool results", [say(NEEDLE)].into_iter().chain(results))?;
    run.median("Unfold or fold the largest", &mut session.window, SAMPLES, |window, _| {
        window.time_keys("\x14")
    })?;
    session.search(run)
}

fn reply(run: &mut Run, name: &str, top: &str, part: impl FnMut(&mut Writer) -> String) -> Result<Session> {
    let bytes = run.size(Size::Bytes(100_000, ""));
    Session::new(run, name, tokens(&(top.to_owned() + &Writer::new(bytes as u64).fill(bytes, part))))
}

struct Session {
    window: Window,
    _home: Home,
}

impl Session {
    /// Records as `name` how long the agent's `updates` take to arrive.
    fn new(run: &mut Run, name: &str, updates: impl Iterator<Item = Value>) -> Result<Self> {
        let home = Home::new()?;
        let mut window = home.open()?;
        let time = home.play(&mut window, updates)?;
        window.rest(500);
        run.record(name, time, window.mebibytes());
        Ok(Self { window, _home: home })
    }

    fn page_up(&mut self, run: &mut Run, name: &str) -> Result<()> {
        run.median(name, &mut self.window, SAMPLES, |window, _| window.time_keys(PAGE_UP))
    }

    fn resize(&mut self, run: &mut Run) -> Result<()> {
        run.median("Resize", &mut self.window, 10, |window, number| {
            window.time_resize([(90, 30), SIZE][number % 2])
        })
    }

    fn search(&mut self, run: &mut Run) -> Result<()> {
        run.median("Search all of it", &mut self.window, 3, |window, _| {
            window.time_keys("\x06")?;
            let sent = window.paste(NEEDLE)?;
            let found = window.wait(|screen| screen.contains("1 of 1") && !screen.contains("1 of 1+"))?;
            window.settle();
            window.time_keys("\x03")?;
            Ok(found - sent)
        })
    }
}
