//! One open session, from the request that opens it to the one that closes it, across restarts of dsh.

mod approval;
mod asks;
mod attach;
mod follow;
mod inbox;
mod jobs;
mod route;
mod state;
mod steps;
mod writes;

use std::sync::Arc;

use tokio::sync::mpsc::UnboundedReceiver;

use self::attach::AttachError;
use self::state::Session;
use super::pool::Pool;
use super::queries;
use crate::harness::query::Dispatch;
use crate::harness::{Request, SessionId, Target, Update};
use crate::log::Level;
use crate::tr;

pub(super) async fn run(
    pool: Arc<Pool>,
    session_id: SessionId,
    target: Target,
    requests: UnboundedReceiver<Request>,
) {
    let mut session = Session::new(pool, session_id, target, requests);
    let outcome = serve(&mut session).await;
    session.requests.close();
    session.collect_requests();
    match outcome {
        Ok(()) => session.return_waiting_prompts(),
        Err(ref reason) => {
            session.shared.claims.lock().remove(&session_id);
            session.report.send(Update::OpenFailed(reason.clone()));
        }
    }
    session.refuse_waiting(&outcome.clone().err().unwrap_or_else(queries::no_session));
}

/// Returns when the session is closed, or with the reason why it cannot be opened.
async fn serve(session: &mut Session) -> Result<(), String> {
    session.report.send(Update::Fact(Dispatch::capabilities(|dispatch| {
        session.pool.queries(dispatch);
        queries::table(dispatch, &session.shared, None);
    })));
    let root = session.shared.store.root();
    if session.find().await.is_ok() {
        session.show_stored().await;
        if !session.route_opening().await? {
            return Ok(());
        }
    }
    let mut cause = None;
    while let Some(gateway) = session.wait_for_gateway(&mut cause).await? {
        if !session.opened && (session.id.is_none() || session.shared.store.root() != root) {
            session.painted = None;
            let expected = session.id.clone();
            session.find().await?;
            if session.id != expected {
                if !session.route_opening().await? {
                    break;
                }
                continue;
            }
        }
        let mut following = match session.attach(&gateway).await {
            Ok(following) => following,
            Err(AttachError::Lost) => continue,
            Err(AttachError::Refused(reason)) => return Err(session.shared.secrets.scrub(reason)),
        };
        session.opened = true;
        if let Some(cause) = cause.take() {
            session
                .note(Level::Warning, &tr!("%s. It was started again, and this session was resumed.", cause));
        }
        if !following.serve(session).await {
            break;
        }
    }
    Ok(())
}
