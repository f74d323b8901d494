//! The results, as a Markdown table with a row for each feature.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result};

use super::window::Window;

pub const SCALES: [usize; 3] = [1, 10, 100];

/// How much input there is: so many things, or so many bytes of something.
#[derive(Clone, Copy)]
pub enum Size {
    Count(usize, &'static str),
    Bytes(usize, &'static str),
    /// A count for each scale, where tenfold steps do not suit.
    Counts([usize; 3], &'static str),
}

#[derive(Default)]
pub struct Table(Vec<Row>);

struct Row {
    scene: &'static str,
    name: String,
    /// At the smallest scale.
    size: Size,
    times: [Option<Duration>; 3],
    mebibytes: Option<usize>,
}

/// One scene at one scale.
pub struct Run<'a> {
    table: &'a mut Table,
    scene: &'static str,
    word: String,
    scale: usize,
    size: Size,
}

impl<'a> Run<'a> {
    pub fn new(table: &'a mut Table, scene: &'static str, word: &str, scale: usize) -> Self {
        Self { table, scene, word: word.to_lowercase(), scale, size: Size::Count(1, "") }
    }

    /// Names the smallest size of the rows that follow, and gives this run's.
    pub fn size(&mut self, smallest: Size) -> usize {
        self.size = smallest;
        match smallest {
            Size::Count(amount, _) | Size::Bytes(amount, _) => amount * self.scale,
            Size::Counts(counts, _) => counts[self.scale.ilog10() as usize],
        }
    }

    /// Records the median of `count` samples, unless the row was not asked for.
    pub fn median(
        &mut self,
        name: &str,
        window: &mut Window,
        count: usize,
        mut sample: impl FnMut(&mut Window, usize) -> Result<Duration>,
    ) -> Result<()> {
        if self.wants(name) {
            let times: Result<_> = (0..count).map(|number| sample(window, number)).collect();
            self.record(name, percentile(times.context(name.to_owned())?, 50), window.mebibytes());
        }
        Ok(())
    }

    pub fn record(&mut self, name: &str, time: Duration, mebibytes: Option<usize>) {
        if !self.wants(name) {
            return;
        }
        let (scene, rows) = (self.scene, &mut self.table.0);
        let at = rows.iter().position(|row| row.scene == scene && row.name == name).unwrap_or_else(|| {
            rows.push(Row { scene, name: name.into(), size: self.size, times: [None; 3], mebibytes });
            rows.len() - 1
        });
        (rows[at].times[self.scale.ilog10() as usize], rows[at].mebibytes) = (Some(time), mebibytes);
    }

    fn wants(&self, name: &str) -> bool {
        name.to_lowercase().contains(&self.word)
    }
}

pub fn percentile(mut times: Vec<Duration>, percent: usize) -> Duration {
    times.sort();
    times.get(times.len() * percent / 100).copied().unwrap_or_default()
}

fn with_commas(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", with_commas(number / 1000), number % 1000),
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (amounts, unit) = match *self {
            Self::Count(count, unit) => (SCALES.map(|scale| with_commas(count * scale)), format!(" {unit}")),
            Self::Counts(counts, unit) => (counts.map(with_commas), format!(" {unit}")),
            Self::Bytes(bytes, rest) => {
                (SCALES.map(|scale| ((bytes * scale) as f64 / 1e6).to_string()), format!(" MB{rest}"))
            }
        };
        write!(formatter, "{}{unit}", amounts.join(" / "))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        writeln!(formatter, "| Scene | What is timed | Sizes | 1x, ms | 10x, ms | 100x, ms | MiB |")?;
        writeln!(formatter, "|---|---|---|--:|--:|--:|--:|")?;
        let mut above = ("", String::new());
        for row in &self.0 {
            let times = row.times.map(|time| match time.map(|time| time.as_secs_f64() * 1000.0) {
                Some(0.0) | None => String::new(),
                Some(short @ ..9.95) => format!("{short:.1}"),
                Some(long) => with_commas(long.round() as usize),
            });
            // What is the same as in the row above is left out.
            let here = (row.scene, row.size.to_string());
            let scene = if here.0 == above.0 { String::new() } else { format!("`{}`", row.scene) };
            let sizes = if here == above { "" } else { &here.1 };
            let memory = row.mebibytes.map(with_commas).unwrap_or_default();
            writeln!(formatter, "| {scene} | {} | {sizes} | {} | {memory} |", row.name, times.join(" | "))?;
            above = here;
        }
        Ok(())
    }
}
