//! Work that is too slow for the UI thread, and the replies that it owes.

use serde_json::Value;

use super::{App, Damage};
use crate::log::Level;

impl App {
    /// Runs `work` on a thread of its own, and then `finish` on this one.
    pub(super) fn in_background<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        finish: impl FnOnce(&mut App, T) + Send + 'static,
    ) {
        let post = self.post();
        std::thread::spawn(move || {
            let result = work();
            post.send(Box::new(|app| {
                finish(app, result);
                app.damage(Damage::All);
            }));
        });
    }

    /// Tells the Lua that waits with `ticket`, or else the user if it failed.
    pub(super) fn answer(&mut self, ticket: Option<u64>, result: anyhow::Result<Value>) {
        // What Lua reads next should already show what it has just done.
        self.publish_facts();
        match (ticket, result.map_err(|error| format!("{error:#}"))) {
            (Some(ticket), result) => self.scripts.resolve(ticket, result),
            (None, Err(reason)) => self.notify(Level::Error, &reason),
            (None, Ok(_)) => {}
        }
    }
}
