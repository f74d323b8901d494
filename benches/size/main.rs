//! Times each feature at a small size, at ten times that and at a hundred: `cargo bench --bench size`.
//!
//! The real binary runs in a PTY, or `DTUI_BENCH_BINARY` if that is set. Arguments choose a scene, such as
//! `panels`, or the rows of one whose names hold a word, such as `panels/models`.

mod agent;
mod checkpoints;
mod composer;
mod content;
mod home;
mod link;
mod model;
mod panels;
mod resume;
mod table;
mod tabs;
#[path = "../../tests/e2e/rig/tools.rs"]
pub mod tools;
mod transcript;
mod window;

use anyhow::{Context, Result, ensure};

use self::table::{Run, Table};

type Scene = fn(&mut Run) -> Result<()>;

const SCENES: [(&str, Scene); 27] = [
    ("session", transcript::session),
    ("markdown", transcript::markdown),
    ("line", transcript::line),
    ("code", transcript::code),
    ("table", transcript::table),
    ("cjk", transcript::cjk),
    ("links", transcript::links),
    ("diff", transcript::diff),
    ("output", transcript::output),
    ("resume-dsh", resume::dsh),
    ("resume-fork", resume::fork),
    ("resume-acp", resume::acp),
    ("reload", panels::reload),
    ("panels", panels::on_acp),
    ("panels-own", panels::of_session),
    ("review", panels::review),
    ("panels-dsh", panels::on_dsh),
    ("sessions", resume::sessions),
    ("search", resume::search),
    ("completion", composer::completion),
    ("draft", composer::draft),
    ("tabs", tabs::tabs),
    ("checkpoints", checkpoints::scene),
    ("print", tabs::print),
    ("flood", link::flood),
    ("slow-reply", link::reply),
    ("slow-pane", link::pane),
];

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [agent::AGENT] => agent::serve(),
        [link::PRINTER, rate] => link::print(rate.parse()?),
        // As `DTUI_DSH`, this program is a dsh that never comes up.
        ["--profile", ..] => Ok(std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).map(drop)?),
        [] => measure(&SCENES.map(|(name, _)| name)),
        ref choices => measure(choices),
    }
}

/// A scene that fails leaves its cells empty, and the others still run.
fn measure(choices: &[&str]) -> Result<()> {
    let (mut table, mut failures) = (Table::default(), 0);
    for choice in choices {
        let (name, word) = choice.split_once('/').unwrap_or((choice, ""));
        let scene = SCENES.iter().find(|(known, _)| *known == name).with_context(|| {
            format!("no scene is called {name}; there are {}", SCENES.map(|(name, _)| name).join(", "))
        })?;
        for scale in table::SCALES {
            eprintln!("{name} {scale}x");
            if let Err(error) = scene.1(&mut Run::new(&mut table, scene.0, word, scale)) {
                eprintln!("{error:?}");
                failures += 1;
            }
        }
    }
    print!("{table}");
    ensure!(failures == 0, "{failures} runs failed");
    Ok(())
}
