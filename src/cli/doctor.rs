//! `--doctor`: checks the setup, changes nothing, and says what to do about each finding.

use std::io::{IsTerminal, Write};

use super::plan::Plan;
use super::{COMPLETED, FAILED};
use crate::checkpoint;
use crate::harness::{self, Finding, Launch, Target, Verdict};
use crate::render::{ColorDepth, sanitize};
use crate::script;
use crate::terminal::{Capabilities, Environment};

pub fn run(plan: &Plan) -> anyhow::Result<u8> {
    let mut failed = false;
    let mut show = |findings: Vec<Finding>| {
        for finding in findings {
            failed |= finding.verdict == Verdict::Failure;
            // The exit status is still of use if nobody reads this.
            drop(writeln!(std::io::stdout(), "{}", sanitize(&line(&finding))));
        }
    };
    show(vec![terminal()]);
    let (findings, launch) = config(plan);
    show(findings);
    show(launch.map(harness::check).unwrap_or_default());
    let mebibytes = checkpoint::size(&plan.options.paths) as f64 / f64::from(1 << 20);
    let text = format!("{mebibytes:.1} MiB are stored; `dtui --clear-checkpoints` deletes them");
    show(vec![Finding::fine("checkpoints", text)]);
    Ok(if failed { FAILED } else { COMPLETED })
}

fn line(Finding { verdict, topic, text, remedy }: &Finding) -> String {
    let verdict = match verdict {
        Verdict::Fine => "ok",
        Verdict::Warning => "warn",
        Verdict::Failure => "FAIL",
    };
    let text =
        remedy.iter().fold(text.trim_end().to_owned(), |text, remedy| format!("{text}\nTo fix: {remedy}"));
    format!("{verdict:<5}{topic:<12}{}", text.replace('\n', &format!("\n{:17}", "")))
}

/// The config's findings, and the agent that it names unless it is broken.
fn config(plan: &Plan) -> (Vec<Finding>, Option<Launch>) {
    const REMEDY: &str = "correct that line; `dtui --clean` starts without your config meanwhile";
    let loaded = match script::load(plan.options.clone()) {
        Ok(loaded) => loaded,
        Err(problems) => {
            return (
                problems.iter().map(|problem| Finding::failure("config", problem, REMEDY)).collect(),
                None,
            );
        }
    };
    let file = plan.options.paths.config.join("init.lua");
    let source =
        if file.exists() && !plan.options.clean { file.display().to_string() } else { "the defaults".into() };
    let mut findings = vec![Finding::fine("config", source)];
    let faults: Vec<_> = loaded.faults.iter().map(ToString::to_string).collect();
    let notes = loaded.notes.iter().filter(|note| !faults.contains(note));
    findings.extend(notes.map(|note| Finding::warning("config", note, "`dtui config check` shows the same")));
    findings.extend(
        faults.iter().map(|fault| Finding::warning("plugins", fault, "correct or remove what it names")),
    );
    if faults.is_empty() {
        findings.push(Finding::fine("plugins", "no Lua plugin has a problem"));
    }
    let (document, options) = (&loaded.document, &plan.options);
    let mut launch = document.launch(&document.settings.agent, &options.paths, &options.cwd, &plan.patches);
    if let (Some(launch), Target::New { model: Some(model), .. }) = (&mut launch, &plan.target) {
        launch.spec.model = Some(model.clone());
    }
    (findings, launch)
}

fn terminal() -> Finding {
    let environment = Environment::current();
    let term = environment.get("TERM").unwrap_or("unset");
    if !std::io::stdout().is_terminal() {
        return Finding::warning(
            "terminal",
            "the output is not a terminal",
            "run this in one, or use --print or --cli here",
        );
    }
    if term == "dumb" {
        return Finding::warning(
            "terminal",
            "TERM is dumb, so dtui uses line mode",
            "set TERM for the full screen",
        );
    }
    let can = Capabilities::guess(&environment);
    let colors = match can.depth {
        ColorDepth::None => "no colour",
        ColorDepth::Ansi16 => "16 colours",
        ColorDepth::Ansi256 => "256 colours",
        ColorDepth::TrueColor => "24-bit colour",
    };
    let images = can.images.map_or("no images".into(), |protocol| format!("{protocol:?} images"));
    let keys = if can.modern_keyboard && !can.loses_altgr { "Shift-Enter" } else { "Ctrl-J or Alt-Enter" };
    let inside = if can.multiplexer { ", in a multiplexer" } else { "" };
    Finding::fine("terminal", format!("TERM is {term}{inside}: {colors}, {images}, {keys} for a new line"))
}
