//! The engine without a screen: what `--print` and line mode have in common.

mod dialog;
mod outcome;
mod panel;

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};

use self::dialog::Dialog;
pub use self::outcome::Outcome;
use self::panel::TextPanel;
use super::output::{Output, warn};
use super::plan::Plan;
use crate::base::Sink;
use crate::base::system::{self, Stop};
use crate::engine::{self, Call, CommandResult, DONE, Engine, EngineEvent, Reply, ReplyTo};
use crate::harness::{Login, SessionId, Status};
use crate::log::{Answer, AskKind, Level};
use crate::script::FrontEnd;

/// A subagent that has ended starts a turn in its parent, which may come this much later.
const HAND_BACK: Duration = Duration::from_secs(1);
/// How long the hooks of an ask may take to answer it, before it goes to a person or is given up.
const HOOKS_ATTENDED: Duration = Duration::from_millis(500);
const HOOKS_UNATTENDED: Duration = Duration::from_secs(60);

/// What a front end must react to. `T` is whatever else it listens to.
pub enum Incoming<T> {
    Event(EngineEvent),
    /// The text of a panel that the user opened.
    Panel(String),
    /// SIGINT.
    Interrupt,
    /// The run cannot go on.
    End(Outcome),
    Other(T),
    /// Something changed that has no name here, such as whether the run is idle.
    Nothing,
}

/// Something that waits for a person.
#[derive(Clone, Copy, PartialEq)]
pub enum AskId {
    Agent(SessionId, u64),
    Dialog(ReplyTo),
}

enum Message<T> {
    Engine(engine::Message),
    Stop(Stop),
    Other(T),
    OutputFailed(std::io::Error),
    Flushed,
}

pub struct Headless<T> {
    pub engine: Engine,
    pub output: Output,
    mailbox: Sink<Message<T>>,
    inbox: Receiver<Message<T>>,
    /// In the order in which they came: dialogs, and the asks whose hooks have had their chance.
    unanswered: Vec<AskId>,
    /// When hooks are no longer waited for.
    hooks_due: Option<Instant>,
    dialogs: VecDeque<Dialog>,
    panels: VecDeque<TextPanel>,
    subagents_run: bool,
    hand_back: Option<Instant>,
    /// What it means for the run that its output could not be written.
    unwritten: Outcome,
}

impl<T: Send + 'static> Headless<T> {
    /// Loads the config, for which there are no defaults to fall back on. No agent starts before [`Self::next`].
    pub fn load(plan: &Plan, front_end: FrontEnd) -> anyhow::Result<Self> {
        let (mailbox, inbox) = Sink::channel();
        let mut engine = Engine::start(plan.start(front_end), mailbox.adapt(Message::Engine));
        engine.set_keys(BTreeMap::new());
        let notes = loop {
            match engine.next_event() {
                Some(EngineEvent::Configured { notes, .. }) => break notes,
                Some(EngineEvent::ConfigRejected(problems)) => {
                    return Err(super::config::rejection(problems));
                }
                Some(_) => {}
                None => {
                    if let Message::Engine(message) = inbox.recv().context("the config never loaded")? {
                        engine.handle(message);
                    }
                }
            }
        };
        for note in notes {
            warn(&note);
        }
        Ok(Self {
            engine,
            output: Output::start(mailbox.adapt(Message::OutputFailed)),
            mailbox,
            inbox,
            unanswered: Vec::new(),
            hooks_due: None,
            dialogs: VecDeque::new(),
            panels: VecDeque::new(),
            subagents_run: false,
            hand_back: None,
            unwritten: Outcome::Completed,
        })
    }

    /// From now on, signals come through [`Self::next`].
    pub fn catch_signals(&self) -> std::io::Result<()> {
        system::on_stop(self.mailbox.adapt(Message::Stop))
    }

    pub fn sink(&self) -> Sink<T> {
        self.mailbox.adapt(Message::Other)
    }

    /// Whether the current session is open, and neither it nor Lua has anything running or unreported.
    pub fn is_idle(&mut self) -> bool {
        let current = self.engine.current();
        current.session.id.is_some()
            && current.is_idle()
            && self.panels.is_empty()
            && self.engine.commands_have_ended()
    }

    /// Whether, besides, no other session is at work and no subagent is going to report back.
    pub fn is_finished(&mut self) -> bool {
        let all_idle = self.engine.conversations().iter().all(|conversation| conversation.is_idle());
        all_idle && !self.subagents_run && self.hand_back.is_none() && self.is_idle()
    }

    /// What a person should answer next.
    pub fn ask(&mut self) -> Option<(AskId, AskKind)> {
        let find = |&wanted: &AskId| match wanted {
            AskId::Agent(session, id) => {
                let asks = self.engine.conversation(session).ok()?.session.asks();
                asks.iter().find(|ask| ask.id == id).map(|ask| (wanted, ask.kind.clone()))
            }
            AskId::Dialog(reply_to) => {
                let dialog = self.dialogs.iter().find(|dialog| dialog.reply_to == reply_to)?;
                Some((wanted, AskKind::Questions(vec![dialog.question.clone()])))
            }
        };
        self.unanswered.retain(|ask| find(ask).is_some());
        self.unanswered.first().and_then(find)
    }

    pub fn answer(&mut self, ask: AskId, answer: Answer) {
        match ask {
            AskId::Agent(session, id) => {
                if let Ok(session) = self.engine.session_mut(session) {
                    session.answer(id, answer);
                }
            }
            AskId::Dialog(_) => {
                if let Some(dialog) = self.dialogs.pop_front() {
                    self.engine.reply(dialog.reply_to, Ok(dialog.result(answer)));
                }
            }
        }
    }

    /// Runs the login program that the current session waits for, if there is one. That needs a terminal.
    pub fn serve_login(&mut self, at_terminal: bool) {
        if self.engine.current().session.login().is_some()
            && let Ok(session) = self.engine.session_mut(self.engine.current().id)
        {
            session.serve_login(|login| sign_in(login, at_terminal));
        }
    }

    pub fn next(&mut self) -> Incoming<T> {
        let deadline = self.hand_back.into_iter().chain(self.hooks_due).min();
        if let Some(incoming) = self.next_before(deadline) {
            return incoming;
        }
        self.hand_back.take_if(|due| Some(*due) == deadline);
        if self.hooks_due.take_if(|due| Some(*due) == deadline).is_some() {
            for conversation in self.engine.conversations() {
                let asks = conversation.session.asks().iter();
                self.unanswered.extend(asks.map(|ask| AskId::Agent(conversation.id, ask.id)));
            }
        }
        Incoming::Nothing
    }

    /// `None` once `deadline` has passed.
    pub fn next_before(&mut self, deadline: Option<Instant>) -> Option<Incoming<T>> {
        if !self.engine.has_events() {
            self.engine.flush();
        }
        if let Some(event) = self.engine.next_event() {
            return Some(self.take_event(event));
        }
        if !self.panels.is_empty() && self.engine.commands_have_ended() {
            return self.panels.pop_front().map(|panel| Incoming::Panel(panel.close(&self.engine)));
        }
        let wait =
            deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        Some(match self.inbox.recv_timeout(wait).ok()? {
            Message::Engine(message) => {
                self.engine.handle(message);
                self.follow_subagents();
                Incoming::Nothing
            }
            Message::Stop(Stop::Interrupt) => Incoming::Interrupt,
            Message::Stop(_) => Incoming::End(Outcome::Cancelled),
            Message::Other(other) => Incoming::Other(other),
            Message::OutputFailed(error) => {
                self.unwritten = Outcome::of_write(&error);
                Incoming::End(self.unwritten.clone())
            }
            Message::Flushed => Incoming::Nothing,
        })
    }

    fn follow_subagents(&mut self) {
        let run =
            self.engine.conversations().iter().any(|conversation| conversation.session.facts.runs_subagents);
        if std::mem::replace(&mut self.subagents_run, run) && !run {
            self.hand_back = Some(Instant::now() + HAND_BACK);
        }
    }

    fn take_event(&mut self, event: EngineEvent) -> Incoming<T> {
        match event {
            EngineEvent::AgentStatus(session, Status::Failed { message }) => {
                self.engine.give_up(session, message)
            }
            EngineEvent::AgentStatus(session, Status::NeedsInstall { message }) => {
                let advice = "Run `dtui setup` to install it, or try `dtui --agent demo`.";
                self.engine.give_up(session, format!("{message} {advice}"));
            }
            EngineEvent::Quit(Some(reason)) => return Incoming::End(Outcome::Failed(reason)),
            EngineEvent::Quit(None) if self.engine.current().is_idle() => {
                return Incoming::End(Outcome::Completed);
            }
            EngineEvent::Quit(None) => return Incoming::End(Outcome::Cancelled),
            EngineEvent::Asked(_) => {
                let wait = if self.engine.attended { HOOKS_ATTENDED } else { HOOKS_UNATTENDED };
                self.hooks_due = Some(Instant::now() + wait);
            }
            EngineEvent::HooksEnded(session, ask) => self.unanswered.push(AskId::Agent(session, ask)),
            // Only the current session's prompts are the run's.
            EngineEvent::Refused { session, reason, .. } if session != self.engine.current().id => {
                self.engine.notify(Level::Error, reason);
            }
            EngineEvent::Tree(tree) => {
                for panel in &mut self.panels {
                    panel.take(&tree);
                }
            }
            EngineEvent::Call(call) => {
                let result = self.stand_in_for_screen(&call);
                self.engine.finish(&call, result);
            }
            event => return Incoming::Event(event),
        }
        Incoming::Nothing
    }

    /// Carries out those of the screen's commands that mean something without one.
    fn stand_in_for_screen(&mut self, call: &Call) -> CommandResult {
        match call.command.as_str() {
            "panel.open" if call.args["wait"] == true => {
                // A script's next line is not meant for a hook's question.
                let dialog = Dialog::of(call).filter(|_| call.cause.by_user || self.engine.attended);
                self.dialogs.push_back(dialog.context("That needs the full screen")?);
                self.unanswered.push(AskId::Dialog(call.reply_to));
                return Ok(Reply::Later);
            }
            "panel.open" | "panel.toggle" if call.cause.by_user => {
                self.panels.push_back(TextPanel::open(call, &self.engine)?);
            }
            "panel.open" | "panel.toggle" | "panel.close" => {}
            "composer.text" => return Ok(Reply::Now("".into())),
            command => bail!("{command} needs the full screen"),
        }
        DONE
    }

    /// Stops the agents, and returns the events that still came as the sessions were saved.
    pub fn stop(&mut self) -> Vec<EngineEvent> {
        self.engine.stop();
        while !self.engine.has_stopped()
            && let Ok(message) = self.inbox.recv()
        {
            match message {
                Message::Engine(message) => self.engine.handle(message),
                Message::OutputFailed(error) => self.unwritten = Outcome::of_write(&error),
                // Only a snapshot is left to wait for, and its turn then shows that it is missing.
                Message::Stop(_) if self.engine.agents_have_stopped() => break,
                Message::Stop(_) | Message::Other(_) | Message::Flushed => {}
            }
        }
        std::iter::from_fn(|| self.engine.next_event()).collect()
    }

    /// Waits until the output is written, and returns `outcome`, or what became of the wait.
    pub fn flush(mut self, mut outcome: Outcome) -> Outcome {
        let mailbox = self.mailbox.clone();
        self.output.then(move || mailbox.send(Message::Flushed));
        // Someone who has cancelled does not want to wait for a reader that has stopped.
        let timeout = if outcome == Outcome::Cancelled { HAND_BACK } else { Duration::MAX };
        loop {
            match self.inbox.recv_timeout(timeout) {
                Ok(Message::Flushed) | Err(_) => break,
                Ok(Message::OutputFailed(error)) => self.unwritten = Outcome::of_write(&error),
                Ok(Message::Stop(_)) => return Outcome::Cancelled,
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
fn sign_in(login: &Login, at_terminal: bool) -> Result<(), String> {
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
