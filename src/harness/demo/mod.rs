//! The built-in demo agent. It needs no key, network or install, and it reads, writes and runs nothing.

mod scenes;
mod shelf;
mod stage;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use tokio::sync::mpsc::unbounded_channel;
use tokio::task::JoinSet;

use self::shelf::Shelf;
use self::stage::Stage;
use super::{Report, Request, Requests, Status};
use crate::base::Sink;

pub async fn run(mut requests: Requests, reports: Sink<Report>) {
    reports.send(Report::Status(Status::Ready));
    let shelf = Shelf::default();
    let (mut stages, mut tasks) = (HashMap::new(), JoinSet::new());
    while let Some((slot, request)) = requests.recv().await {
        let stage = stages.entry(slot).or_insert_with(|| {
            let (sender, receiver) = unbounded_channel();
            let updates = reports.adapt(move |update| Report::Session(slot, update));
            tasks.spawn(Stage::new(receiver, updates, shelf.clone()).run());
            sender
        });
        // Hanging up is what closes a stage.
        if request == Request::Close || stage.send(request).is_err() {
            stages.remove(&slot);
        }
    }
    drop(stages);
    tasks.join_all().await;
}
