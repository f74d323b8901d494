//! What Lua can know of the app, as `ctx.NAME`. It is sent after the frame, and only when it may have changed.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::App;
use super::tab::Tab;
use crate::composer::images;
use crate::harness::Slot;
use crate::script::When;
use crate::session::Stage;

/// Lua shows the start of a queued message, and has no use for megabytes of it.
const QUEUE_PREVIEW: usize = 2_000;
/// All that decides which of the palette's rows are enabled.
const PALETTE_CONDITIONS: [When; 3] = [When::Idle, When::Draft, When::Approval];

#[derive(Default)]
pub struct Published {
    /// The tab that the palette was last built for, and which of `PALETTE_CONDITIONS` held.
    palette: Option<(Slot, [bool; 3])>,
    width: u16,
}

impl Published {
    /// The document, the keys or an agent's commands have changed.
    pub fn forget(&mut self) {
        self.palette = None;
    }
}

impl App {
    /// Passes on, to agents and to Lua, all that the last round of the loop changed.
    pub(super) fn publish(&mut self) {
        self.report_panels();
        self.settle();
        self.send_requests();
        self.publish_facts();
        self.publish_palette();
        self.follow_composer();
        if self.echo_until.is_none() {
            self.keep_drafts();
        }
    }

    pub(super) fn publish_facts(&mut self) {
        let width = self.terminal.size().width;
        if std::mem::replace(&mut self.published.width, width) != width {
            self.scripts.fact(None, "width", width.into());
        }
        let mut any = false;
        for tab in self.tabs.iter_mut().filter(|tab| tab.changed) {
            (tab.changed, any) = (false, true);
            for (name, value) in facts_of(tab) {
                self.scripts.fact(Some(tab.slot), name, value);
            }
        }
        if any {
            self.scripts.fact(None, "tabs", self.describe_tabs());
            self.publish_presence();
        }
    }

    fn describe_tabs(&self) -> Value {
        // A tab that is only waiting to give way to another is not one that the user has.
        let leaving =
            |tab: &Tab| !tab.holds_work() && self.tabs.iter().any(|other| other.replaces == Some(tab.slot));
        let tabs = self.tabs.iter().filter(|tab| !leaving(tab)).map(|tab| {
            json!({
                "id": tab.slot,
                "session": tab.session.id,
                "title": tab.title(),
                "agent": tab.agent_name,
                "cwd": tab.cwd().to_string_lossy(),
                "state": tab.state(),
                "doing": tab.session.doing(),
                "subagent": tab.is_subagent(),
                "current": tab.slot == self.current().slot,
            })
        });
        tabs.collect()
    }

    fn publish_palette(&mut self) {
        if self.document.stand_in.is_some() {
            return;
        }
        let basis = (self.current().slot, PALETTE_CONDITIONS.map(|when| self.holds(when)));
        match self.published.palette.replace(basis) {
            Some(known) if known == basis => return,
            Some(_) => {}
            None => self.scripts.fact(None, "keys", json!(self.hints)),
        }
        self.scripts.fact(Some(basis.0), "palette", self.palette());
    }

    /// dtui's commands, then those of the agent that they do not hide. The agent's are named `/name`.
    pub(super) fn palette(&self) -> Value {
        let ours = self.document.commands.iter().filter_map(|(name, command)| {
            Some(json!({
                "name": name,
                "title": command.title.as_ref()?,
                "slash": command.slash.first(),
                "hint": command.hint,
                "key": self.hint_for(name),
                "enabled": !matches!(command.when, When::Selection | When::Browsing) && self.holds(command.when),
            }))
        });
        let agents = self.current().session.commands.iter().flatten();
        let slashes = self.document.commands.values().flat_map(|command| command.slash.iter());
        let taken: HashSet<_> = slashes.map(|slash| slash.to_ascii_lowercase()).collect();
        let agents =
            agents.filter(|command| !taken.contains(&command.name.to_ascii_lowercase())).map(|command| {
                json!({
                    "name": format!("/{}", command.name),
                    "title": command.description,
                    "slash": command.name,
                    "hint": command.hint,
                    "agent": true,
                    "enabled": true,
                })
            });
        ours.chain(agents).collect()
    }

    /// A panel is opened from the palette and toggled by its key.
    fn hint_for(&self, command: &str) -> Option<&String> {
        let toggle = || self.hints.get(&format!("{}.toggle", command.strip_suffix(".open")?));
        self.hints.get(command).or_else(toggle)
    }
}

fn facts_of(tab: &Tab) -> [(&'static str, Value); 7] {
    let waiting = tab.session.unsent().iter().filter(|unsent| unsent.stage != Stage::Sending);
    let queue = waiting.map(|unsent| {
        let text = &unsent.prompt.text;
        json!({
            "id": unsent.prompt.id,
            "text": text[..text.floor_char_boundary(QUEUE_PREVIEW)],
            "images": unsent.prompt.images.len(),
            "held": unsent.stage == Stage::Held,
            "steering": unsent.stage == Stage::Steering,
        })
    });
    let attachments = tab.composer.images.iter().map(
        |image| json!({ "name": image.name, "media_type": image.media_type, "bytes": images::size(image) }),
    );

    [
        ("activity", json!(tab.session.run())),
        ("cwd", json!(tab.cwd().to_string_lossy())),
        ("session", tab.session.id.as_ref().map_or(Value::Null, |id| json!({ "id": id }))),
        ("empty", json!(tab.is_fresh())),
        ("panes", tab.panes.describe()),
        ("queue", queue.collect()),
        ("attachments", attachments.collect()),
    ]
}
