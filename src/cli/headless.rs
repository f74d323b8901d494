//! An agent and a session without a screen: what `--print` and line mode have in common.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::output::{self, Output, warn};
use super::{CANCELLED, COMPLETED, FAILED, NEEDS_PERSON};
use crate::base::Sink;
use crate::base::system::{self, Stop};
use crate::harness::{Agent, Launch, Login, Prompt, Report, Request, Slot, Status, Target, Update};
use crate::log::{AskKind, Fact, Live, TurnEnd};
use crate::session::{Change, Run, Session};

/// A subagent that has ended starts a turn in its parent, which may come this much later.
const HAND_BACK: Duration = Duration::from_secs(1);

/// How a run ended. The later in this list, the more it counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    #[default]
    Completed,
    Failed(String),
    NeedsPerson(String),
    Cancelled,
}

impl Outcome {
    pub fn of_turn(reason: TurnEnd, error: Option<&str>) -> Self {
        match reason {
            TurnEnd::Completed => Self::Completed,
            TurnEnd::Cancelled => Self::Cancelled,
            TurnEnd::Interrupted => {
                Self::Failed(error.unwrap_or("the agent stopped in the middle of the turn").into())
            }
            TurnEnd::Failed => Self::Failed(error.unwrap_or("the turn failed").into()),
        }
    }

    fn of_write(error: &std::io::Error) -> Self {
        if output::is_closed_pipe(error) {
            Self::Cancelled
        } else {
            Self::Failed(format!("cannot write the output: {error}"))
        }
    }

    pub fn unanswered(ask: &AskKind) -> Self {
        Self::NeedsPerson(match ask {
            AskKind::Approval(approval) => {
                let name = approval.call.name.as_deref().unwrap_or("a tool");
                format!("nobody could approve {name}, so it was rejected: {}", approval.call.title)
            }
            AskKind::Questions(questions) => {
                format!(
                    "nobody could answer a question: {}",
                    questions.first().map_or("", |first| &first.text)
                )
            }
        })
    }

    /// Keeps the first of the gravest.
    pub fn add(&mut self, other: Self) {
        if other > *self && other.status() != self.status() {
            *self = other;
        }
    }

    pub fn status(&self) -> u8 {
        match self {
            Self::Completed => COMPLETED,
            Self::Failed(_) => FAILED,
            Self::NeedsPerson(_) => NEEDS_PERSON,
            Self::Cancelled => CANCELLED,
        }
    }
}

/// `T` is whatever else a front end listens to.
pub enum Happening<T> {
    Change(Change),
    Live(Live),
    NeedsKey(String),
    /// SIGINT.
    Interrupt,
    /// The run cannot go on.
    End(Outcome),
    Other(T),
    /// Something changed that has no name here, such as whether the session is idle.
    Nothing,
}

enum Message<T> {
    Report(Report),
    Happening(Happening<T>),
    OutputFailed(std::io::Error),
    Flushed,
}

pub struct Headless<T> {
    pub session: Session,
    pub output: Output,
    agent: Agent,
    slot: Slot,
    slots_used: u32,
    /// The session to go back to if `session` cannot be opened.
    previous: Option<(Slot, Session)>,
    request: Sink<(Slot, Request)>,
    requests: Receiver<(Slot, Request)>,
    post: Sink<Message<T>>,
    inbox: Receiver<Message<T>>,
    changes: VecDeque<Change>,
    subagents_run: bool,
    hand_back: Option<Instant>,
    exited: bool,
    /// What it means for the run that its output could not be written.
    unwritten: Outcome,
}

impl<T: Send + 'static> Headless<T> {
    pub fn start(launch: Launch, target: Target) -> anyhow::Result<Self> {
        let (post, inbox) = Sink::channel();
        system::on_stop(post.adapt(|stop| {
            Message::Happening(if stop == Stop::Interrupt {
                Happening::Interrupt
            } else {
                Happening::End(Outcome::Cancelled)
            })
        }))?;
        let output = Output::start(post.adapt(Message::OutputFailed));
        let (slot, (request, requests)) = (Slot(1), Sink::channel());
        Ok(Self {
            session: Session::open(target, request.adapt(move |request| (slot, request))),
            agent: Agent::start(launch, post.adapt(Message::Report)),
            slots_used: 1,
            previous: None,
            changes: VecDeque::new(),
            subagents_run: false,
            hand_back: None,
            exited: false,
            unwritten: Outcome::Completed,
            output,
            slot,
            request,
            requests,
            post,
            inbox,
        })
    }

    pub fn sink(&self) -> Sink<T> {
        self.post.adapt(|other| Message::Happening(Happening::Other(other)))
    }

    pub fn submit(&mut self, message: &str) {
        self.session.submit(Prompt::new(message));
        // It may have been refused at once, and the session is not idle until that is told.
        self.changes.extend(self.session.take_changes());
    }

    /// Moves to another session. If it cannot be opened, this one stays.
    pub fn switch(&mut self, target: Target) {
        self.slots_used += 1;
        let slot = Slot(self.slots_used);
        let session = Session::open(target, self.request.adapt(move |request| (slot, request)));
        self.previous =
            Some((std::mem::replace(&mut self.slot, slot), std::mem::replace(&mut self.session, session)));
    }

    /// Whether the session is open and has nothing running or unreported.
    pub fn is_idle(&self) -> bool {
        self.session.id.is_some() && self.session.run() == Run::Idle && self.changes.is_empty()
    }

    /// Whether, besides, no subagent is going to report back.
    pub fn is_finished(&self) -> bool {
        self.is_idle() && !self.subagents_run && self.hand_back.is_none()
    }

    pub fn next(&mut self) -> Happening<T> {
        self.next_before(self.hand_back).unwrap_or_else(|| {
            self.hand_back = None;
            Happening::Nothing
        })
    }

    /// `None` once `deadline` has passed.
    pub fn next_before(&mut self, deadline: Option<Instant>) -> Option<Happening<T>> {
        self.changes.extend(self.session.take_changes());
        self.send_requests();
        if self.changes.is_empty() {
            let wait =
                deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
            let happening = match self.inbox.recv_timeout(wait) {
                Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => return None,
                Ok(Message::Report(report)) => self.receive(report),
                Ok(Message::Happening(happening)) => happening,
                Ok(Message::OutputFailed(error)) => {
                    self.unwritten = Outcome::of_write(&error);
                    Happening::End(self.unwritten.clone())
                }
                Ok(Message::Flushed) => Happening::Nothing,
            };
            self.changes.extend(self.session.take_changes());
            if !matches!(happening, Happening::Nothing) {
                return Some(happening);
            }
        }
        let change = self.changes.pop_front();
        change.iter().for_each(|change| self.observe(change));
        Some(change.map_or(Happening::Nothing, Happening::Change))
    }

    fn send_requests(&self) {
        self.requests.try_iter().for_each(|(slot, request)| self.agent.send(slot, request));
    }

    fn receive(&mut self, report: Report) -> Happening<T> {
        let failed = |message| Happening::End(Outcome::Failed(message));
        match report {
            Report::Session(slot, Update::Live(live)) if slot == self.slot => return Happening::Live(live),
            // Old records are never shown here, so they are not kept.
            Report::Session(_, Update::Earlier(_)) => {}
            Report::Session(slot, update) if slot == self.slot => self.session.apply(update),
            Report::Session(slot, update) => {
                if let Some((_, previous)) = self.previous.as_mut().filter(|(previous, _)| *previous == slot)
                {
                    previous.apply(update);
                }
            }
            Report::Status(Status::Failed { message }) => return failed(message),
            Report::Status(Status::NeedsInstall { message }) => {
                return failed(format!(
                    "{message} Run `dtui setup` to install it, or try `dtui --agent demo`."
                ));
            }
            Report::Status(Status::NeedsKey { name }) => return Happening::NeedsKey(name),
            Report::Warning(text) => warn(&text),
            Report::Status(_) | Report::Diagnostic(_) => {}
            Report::Exited => {
                self.exited = true;
                return failed("the agent has stopped".into());
            }
        }
        Happening::Nothing
    }

    fn observe(&mut self, change: &Change) {
        match change {
            Change::Opened => self.previous.take().into_iter().for_each(|(_, mut left)| left.close()),
            Change::OpenFailed(_) => {
                if let Some(previous) = self.previous.take() {
                    (self.slot, self.session) = previous;
                }
            }
            Change::Fact(Fact::Subagents(subagents)) => {
                let run = subagents.iter().any(|subagent| subagent.running);
                if std::mem::replace(&mut self.subagents_run, run) && !run {
                    self.hand_back = Some(Instant::now() + HAND_BACK);
                }
            }
            _ => {}
        }
    }

    /// Stops the agent, and returns what the session still reported as it was saved.
    pub fn stop(&mut self) -> Vec<Change> {
        self.session.interrupt();
        self.send_requests();
        self.agent.stop();
        let mut last = Vec::new();
        while !self.exited || !self.changes.is_empty() {
            if let Some(Happening::Change(change)) = self.next_before(None) {
                last.push(change);
            }
        }
        last
    }

    /// Waits until the output is written, and returns `outcome`, or what became of the wait.
    pub fn flush(mut self, mut outcome: Outcome) -> Outcome {
        let post = self.post.clone();
        self.output.then(move || post.send(Message::Flushed));
        // Someone who has cancelled does not want to wait for a reader that has stopped.
        let patience = if outcome == Outcome::Cancelled { HAND_BACK } else { Duration::MAX };
        loop {
            match self.inbox.recv_timeout(patience) {
                Ok(Message::Flushed) | Err(_) => break,
                Ok(Message::OutputFailed(error)) => self.unwritten = Outcome::of_write(&error),
                Ok(Message::Happening(Happening::Interrupt | Happening::End(_))) => {
                    return Outcome::Cancelled;
                }
                Ok(_) => {}
            }
        }
        if let Outcome::Failed(reason) = &self.unwritten
            && self.unwritten != outcome
        {
            warn(reason);
        }
        outcome.add(self.unwritten);
        outcome
    }
}

/// Runs an agent's own login program, which needs a person at the terminal.
pub fn sign_in(login: &Login, at_terminal: bool) -> Result<(), String> {
    let command = shell_words::join(&login.argv);
    let Some((program, arguments)) = login.argv.split_first().filter(|_| at_terminal) else {
        return Err(format!("signing in needs a terminal; run `{command}` in one"));
    };
    match std::process::Command::new(system::program(program, ".".as_ref()))
        .args(arguments)
        .envs(&login.env)
        .status()
    {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("`{command}` ended with {status}")),
        Err(error) => Err(format!("cannot run `{command}`: {error}")),
    }
}
