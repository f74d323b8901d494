//! One open session with all that the user has done to it: draft, scroll, panels.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use serde::Serialize;

use super::agents::AgentId;
use super::asks::Asking;
use super::panels::Panels;
use super::panes::Deck;
use crate::base::Sink;
use crate::composer::Composer;
use crate::harness::{Request, Slot, Target};
use crate::log::{EntryId, Fact, TurnEnd};
use crate::render::transcript::TranscriptView;
use crate::render::view::Node;
use crate::script::CardProps;
use crate::session::{Run, Session};

pub struct Tab {
    pub slot: Slot,
    /// `None` until the document has said which agent is the default.
    pub agent_name: Option<String>,
    pub agent: Option<AgentId>,
    /// Where its agent is started.
    pub folder: PathBuf,
    pub target: Target,
    /// The agent was down when asked to open it.
    pub open_owed: bool,
    /// The tab that the user left for this one, which closes once this is open unless it holds work.
    pub replaces: Option<Slot>,
    pub session: Session,
    pub requests: Receiver<Request>,
    /// The agent's latest word on each fact.
    pub facts: Vec<Fact>,
    /// Lua commands that wait for a reply, by the query's ticket.
    pub queries: HashMap<u64, u64>,
    /// Whether the facts that Lua has of it may be out of date.
    pub changed: bool,
    /// How its last turn ended, if the user has not looked since.
    pub unseen_end: Option<TurnEnd>,

    pub composer: Composer,
    pub composing: super::composer::Composing,
    pub transcript: TranscriptView,
    pub reading: super::reading::Reading,
    pub asking: Option<Asking>,
    pub panels: Panels,
    pub panes: Deck,
    pub segments: HashMap<String, Arc<Node>>,
    pub cards: HashMap<EntryId, Arc<Node>>,
    /// The cards that Lua has been asked for, and whether it has answered.
    pub shown_cards: HashMap<EntryId, (CardProps, bool)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Idle,
    Running,
    NeedsYou,
    Done,
    Failed,
}

impl Tab {
    pub fn new(slot: Slot, agent_name: Option<String>, folder: PathBuf, target: Target) -> Self {
        let (sink, requests) = Sink::channel();
        Self {
            slot,
            agent_name,
            agent: None,
            folder,
            session: Session::open(target.clone(), sink),
            target,
            open_owed: false,
            replaces: None,
            requests,
            facts: Vec::new(),
            queries: HashMap::new(),
            changed: true,
            unseen_end: None,
            composer: Composer::default(),
            composing: Default::default(),
            transcript: TranscriptView::default(),
            reading: Default::default(),
            asking: None,
            panels: Panels::default(),
            panes: Deck::default(),
            segments: HashMap::new(),
            cards: HashMap::new(),
            shown_cards: HashMap::new(),
        }
    }

    /// The folder that the session works in.
    pub fn cwd(&self) -> &std::path::Path {
        self.session.cwd.as_ref().unwrap_or(&self.folder)
    }

    pub fn title(&self) -> Option<&str> {
        self.facts.iter().find_map(|fact| match fact {
            Fact::Title(title) => title.as_deref(),
            _ => None,
        })
    }

    pub fn learn(&mut self, fact: Fact) {
        self.facts.retain(|known| std::mem::discriminant(known) != std::mem::discriminant(&fact));
        self.facts.push(fact);
    }

    pub fn state(&self) -> State {
        match (self.session.run(), self.unseen_end) {
            (Run::Waiting, _) => State::NeedsYou,
            (Run::Running | Run::Interrupting, _) => State::Running,
            (Run::Idle, Some(TurnEnd::Completed)) => State::Done,
            (Run::Idle, Some(TurnEnd::Failed | TurnEnd::Interrupted)) => State::Failed,
            (Run::Idle, _) => State::Idle,
        }
    }

    /// A new session in which nothing has happened yet.
    pub fn is_fresh(&self) -> bool {
        matches!(self.target, Target::New { .. }) && self.session.transcript.ids().is_empty()
    }

    pub fn is_subagent(&self) -> bool {
        matches!(self.target, Target::Subagent { .. })
    }

    /// Whether a job or a subagent of its session is running.
    pub fn works_behind(&self) -> bool {
        self.facts.iter().any(|fact| match fact {
            Fact::Jobs(jobs) => jobs.iter().any(|job| job.running),
            Fact::Subagents(subagents) => subagents.iter().any(|subagent| subagent.running),
            _ => false,
        })
    }

    /// Whether closing it would stop something or put the user's text out of sight.
    pub fn holds_work(&self) -> bool {
        self.works_behind() || self.panes.live() > 0 || self.session.run() != Run::Idle || self.has_unsent()
    }

    /// Whether it has a draft, one set aside, or a message that the agent has not taken.
    pub fn has_unsent(&self) -> bool {
        !self.session.unsent().is_empty() || !self.composer.is_empty() || self.composer.aside_count() > 0
    }

    pub fn retry_open(&mut self) {
        if std::mem::take(&mut self.open_owed) {
            self.session.reopen(self.target.clone());
        }
    }
}
