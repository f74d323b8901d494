//! `--json` on DeerFlow: one run, as the lines that DeerFlow's own command writes.

use std::io::{self, Write};
use std::time::Duration;

use serde_json::{Value, json};

use crate::base::{Sink, system};
use crate::harness::child::{Line, Peer, Secrets, env_files, json};
use crate::harness::exposure::Exposure;
use crate::harness::mask::Mask;
use crate::harness::{Launch, Report, Target};

const GRACE: Duration = Duration::from_secs(3);

/// Writes the run's events to `output`, and returns the exit code. A failure's last line is an `error`.
pub fn stream_json(
    launch: &Launch,
    target: &Target,
    message: &str,
    report: Sink<Report>,
    output: &mut impl Write,
) -> io::Result<u8> {
    let exposure = Exposure::new(launch.paths.clone());
    if let Err(error) = exposure.add(&launch.cwd) {
        return fail(output, &format!("{error:#}"), 1);
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (secrets, keys) = (Secrets::of(&launch.spec), Secrets::keys_of(&launch.spec));
    env_files::watch(&launch.cwd);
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
        let resume = if let Target::Resume { name, .. } = target { Some(name) } else { None };
        let latest = matches!(target, Target::Latest { .. });
        peer.outbox()
            .send(&json!({ "message": message, "model": model, "resume": resume, "latest": latest }));
        let outcome = tokio::select! {
            last = relay(&mut peer, &secrets, &keys, output) => Ok(last),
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
async fn relay(
    peer: &mut Peer,
    secrets: &Secrets,
    keys: &Secrets,
    output: &mut impl Write,
) -> io::Result<String> {
    let (mut last, mut incomplete) = (String::new(), false);
    // The id of the answer that is coming in pieces.
    let (mut answer, mut mask) = (Value::Null, Mask::default());
    while let Some(line) = peer.next().await {
        let Line::Text(mut line) = line else {
            incomplete = true;
            continue;
        };
        let Ok(mut event) = serde_json::from_str::<Value>(&line) else {
            incomplete = true;
            continue;
        };
        let Some(kind) = event["type"].as_str().map(str::to_owned) else { continue };
        let data = &event["data"];
        let piece = data["content"].as_str().filter(|_| kind == "messages-tuple" && data["type"] == "ai");
        if piece.is_none() || data["id"] != answer {
            env_files::refresh();
            let (rest, id) = (mask.finish(keys), std::mem::replace(&mut answer, data["id"].clone()));
            if !rest.is_empty() {
                let data = json!({ "type": "ai", "content": rest, "id": id });
                writeln!(output, "{}", json!({ "type": "messages-tuple", "data": data }))?;
            }
        }
        if let Some(masked) =
            piece.map(|piece| mask.feed(keys, piece.into())).filter(|masked| Some(&**masked) != piece)
        {
            event["data"]["content"] = masked.into();
            line = event.to_string();
        }
        let known = if kind == "error" { secrets } else { keys };
        writeln!(output, "{}", known.mask_json(&line).unwrap_or(line))?;
        output.flush()?;
        last = kind;
    }
    if incomplete && last == "end" {
        fail(output, &json::incomplete_turn(), 1)?;
        last = "error".into();
    }
    Ok(last)
}

fn fail(output: &mut impl Write, message: &str, code: u8) -> io::Result<u8> {
    writeln!(output, "{}", json!({ "type": "error", "data": { "message": message } }))?;
    Ok(code)
}
