//! What each running subagent is doing, which only its own log tells.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::base::Sink;
use crate::harness::child::Secrets;
use crate::harness::dsh::events::{self, Kind};
use crate::harness::dsh::folder::Folder;
use crate::harness::dsh::gateway::{Gateway, Item, Subscription};
use crate::harness::dsh::history::Batch;
use crate::log::{Step, Subagent};

/// The latest call of each subagent that runs, and the stream that brings the next.
#[derive(Default)]
pub struct Steps(HashMap<String, (Option<Step>, Subscription)>);

#[derive(Deserialize)]
struct Followed<'a> {
    #[serde(borrow)]
    event: &'a RawValue,
}

impl Steps {
    /// Gives each of `subagents` its step, and follows just those that run. `stepped` hears of each later call.
    pub fn fill(
        &mut self,
        subagents: &mut [Subagent],
        gateway: &Gateway,
        keys: &Secrets,
        folder: &Folder,
        stepped: &Sink<(String, Step)>,
    ) {
        let mut followed = std::mem::take(&mut self.0);
        for subagent in subagents.iter_mut().filter(|subagent| subagent.running) {
            let entry = followed.remove(&subagent.id).unwrap_or_else(|| {
                (None, follow(subagent, gateway, keys.clone(), folder.clone(), stepped.clone()))
            });
            subagent.step.clone_from(&entry.0);
            self.0.insert(subagent.id.clone(), entry);
        }
    }

    pub fn set(&mut self, subagent: &str, step: Step) {
        if let Some((latest, _)) = self.0.get_mut(subagent) {
            *latest = Some(step);
        }
    }
}

fn follow(
    Subagent { id, parent, .. }: &Subagent,
    gateway: &Gateway,
    keys: Secrets,
    folder: Folder,
    stepped: Sink<(String, Step)>,
) -> Subscription {
    let address =
        json!({ "kind": "subagent", "parentSessionId": parent, "childSessionId": id, "mode": "unknown" });
    let id = id.clone();
    let read = Sink::new(move |item| {
        let Item::Value(item) = item else { return };
        // The first item is a snapshot, with the calls that were made before it was asked for.
        let events = match serde_json::from_str::<Followed>(item.get()) {
            Ok(Followed { event }) => Vec::from_iter(events::parse(event.get(), &keys)),
            Err(_) => {
                serde_json::from_str::<Batch>(item.get()).map(|batch| batch.events(&keys)).unwrap_or_default()
            }
        };
        let latest = events.into_iter().rev().find_map(|event| match event.kind {
            Kind::Call(started) => Some(started.shown(&folder)),
            _ => None,
        });
        if let Some(mut call) = latest {
            call.title = keys.scrub(call.title);
            stepped.send((id.clone(), Step::of(&call)));
        }
    });
    gateway.stream("session/follow", json!({ "request": { "address": address, "maxMessages": 2 } }), read)
}
