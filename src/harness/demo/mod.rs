//! The built-in demo agent. It needs no key, network or install, and it reads, writes and runs nothing.

mod scenes;
mod session;
mod store;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use tokio::sync::mpsc::unbounded_channel;
use tokio::task::JoinSet;

use self::session::Session;
use self::store::Store;
use super::{Report, Request, Requests, Status};
use crate::base::Sink;

pub async fn run(mut requests: Requests, reports: Sink<Report>) {
    reports.send(Report::Status(Status::Ready));
    let store = Store::default();
    let (mut sessions, mut tasks) = (HashMap::new(), JoinSet::new());
    while let Some((session_id, request)) = requests.recv().await {
        let session = sessions.entry(session_id).or_insert_with(|| {
            let (sender, receiver) = unbounded_channel();
            let updates = reports.adapt(move |update| Report::Session(session_id, update));
            tasks.spawn(play(Session::new(receiver, updates, store.clone())));
            sender
        });
        // Hanging up is what closes a session.
        if request == Request::Close || session.send(request).is_err() {
            sessions.remove(&session_id);
        }
    }
    drop(sessions);
    tasks.join_all().await;
}

async fn play(mut session: Session) {
    while session.start_turn().await {
        let mut played = Ok(());
        while played.is_ok()
            && let Some(text) = session.deliver()
        {
            let is_first = session.introduce(scenes::title(&text));
            played = scenes::play(&mut session, &text, is_first).await;
        }
        session.end_turn(played);
    }
}
