//! `--json` on DeerFlow: one run, as the lines that DeerFlow's own command writes.

use std::io::{self, Write};
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use crate::base::{Sink, system};
use crate::harness::child::{Line, Peer, Secrets};
use crate::harness::{Launch, Report, Target};

const GRACE: Duration = Duration::from_secs(3);

#[derive(Deserialize)]
struct StreamEvent {
    #[serde(rename = "type")]
    kind: String,
}

/// Writes the run's events to `output`, and returns the exit code. A failure's last line is an `error`.
pub fn stream_json(
    launch: &Launch,
    target: &Target,
    message: &str,
    report: Sink<Report>,
    output: &mut impl Write,
) -> io::Result<u8> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let secrets = Secrets::from_environment();
    launch.spec.env.iter().for_each(|(name, value)| secrets.add_named(name, value));
    runtime.block_on(async {
        let (stop, mut stops) = tokio::sync::mpsc::unbounded_channel();
        system::on_stop(Sink::new(move |why| stop.send(why).unwrap_or_default()))?;
        let spawned = super::sidecar(launch, &report, true).and_then(|mut command| {
            Peer::spawn(&mut command, secrets.clone(), report)
                .map_err(|error| format!("DeerFlow could not start: {error}"))
        });
        let mut peer = match spawned {
            Ok(peer) => peer,
            Err(reason) => return fail(output, &reason, 1),
        };
        let model = if let Target::New { model, .. } = target {
            model.as_ref().or(launch.spec.model.as_ref())
        } else {
            None
        };
        let resume = if let Target::Resume(name) = target { Some(name) } else { None };
        let latest = matches!(target, Target::Latest { .. });
        peer.outbox()
            .send(&json!({ "message": message, "model": model, "resume": resume, "latest": latest }));
        let outcome = tokio::select! {
            last = relay(&mut peer, &secrets, output) => Ok(last),
            Some(why) = stops.recv() => Err(why.status()),
        };
        let account = peer.end(GRACE).await;
        match outcome {
            Ok(last) => match last?.as_str() {
                "end" => Ok(0),
                "error" => Ok(1),
                _ => fail(output, &format!("DeerFlow stopped: {account}"), 1),
            },
            Err(code) => fail(output, "The run was interrupted.", code),
        }
    })
}

/// Returns the type of the last event.
async fn relay(peer: &mut Peer, secrets: &Secrets, output: &mut impl Write) -> io::Result<String> {
    let mut last = String::new();
    while let Some(line) = peer.next().await {
        let Line::Text(line) = line else { continue };
        let Ok(StreamEvent { kind }) = serde_json::from_str(&line) else { continue };
        writeln!(output, "{}", if kind == "error" { secrets.scrub(line) } else { line })?;
        output.flush()?;
        last = kind;
    }
    Ok(last)
}

fn fail(output: &mut impl Write, message: &str, code: u8) -> io::Result<u8> {
    writeln!(output, "{}", json!({ "type": "error", "data": { "message": message } }))?;
    Ok(code)
}
