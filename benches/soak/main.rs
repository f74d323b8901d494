//! Whether dtui's memory, threads and descriptors stay flat in long use: `cargo bench --bench soak -- MINUTES`.
//!
//! The real binary runs in a PTY on the real harness, with only the model faked. It repeats one round of
//! work, and is measured after each. `DTUI_BENCH_BINARY` names another build to measure.

#[path = "../../tests/e2e/rig/mod.rs"]
pub mod rig;
mod round;
mod usage;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use self::rig::{DTUI, Rig};
use self::usage::Usage;

/// A round starts this often, which leaves the machine mostly idle.
const PACE: Duration = Duration::from_secs(20);
/// Covers the allocator's noise and the one conversation that lasts for the whole run.
const MOST_GROWTH_IN_MEBIBYTES: f64 = 2.0;

fn main() -> Result<()> {
    let minutes = std::env::args().skip(1).find(|word| !word.starts_with("--"));
    let minutes: u64 = minutes.map_or(Ok(30), |word| word.parse()).context("MINUTES is a whole number")?;
    let rounds = (minutes * 60 / PACE.as_secs()).max(3);
    let binary = std::fs::canonicalize(std::env::var_os("DTUI_BENCH_BINARY").unwrap_or(DTUI.into()))?;
    let program = binary.to_string_lossy();

    let rig = round::prepare(Rig::new(120, 40));
    let mut app = rig.spawn(&program, &[]);
    app.wait_for("Ready");
    println!("Round Minute {}", Usage::HEADING);
    let (started, mut samples) = (Instant::now(), Vec::new());
    for number in 1..=rounds {
        let next = Instant::now() + PACE;
        app = round::play(app, &program, number);
        // What was closed takes a moment to end.
        std::thread::sleep(next.saturating_duration_since(Instant::now()).max(PACE / 5));
        let usage = Usage::measure(&rig, &binary)?;
        println!("{number:>5} {:>6.1} {usage}", started.elapsed().as_secs_f64() / 60.0);
        samples.push(usage);
    }
    app.quit();
    rig.assert_no_process_left();

    // The first third fills the caches and loads what is loaded on first use.
    let third = samples.len() / 3;
    let (middle, last) = (Usage::median(&samples[third..2 * third]), Usage::median(&samples[2 * third..]));
    println!("Middle third {middle}\n  Last third {last}");
    ensure!(last.anonymous - middle.anonymous < MOST_GROWTH_IN_MEBIBYTES, "memory grew");
    ensure!(last.threads <= middle.threads, "threads were left");
    ensure!(last.descriptors <= middle.descriptors, "descriptors were left");
    ensure!(last.children <= middle.children, "processes were left");
    Ok(())
}
