//! Line mode: a chat with no cursor addressing, for screen readers, plain terminals, pipes and logs.
//!
//! A line is taken only when the session can use it, so a pipe and a person drive the same steps.

mod asks;
mod printer;
mod reader;
mod shell;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use self::printer::Printer;
use self::reader::{Input, MESSAGE_PROMPT, Reader};
use super::headless::{AskId, Headless, Incoming, Outcome};
use super::plan::Plan;
use crate::engine::EngineEvent;
use crate::harness::{SessionId, Status};
use crate::log::{Answer, AskKind, Event, Level, Reply, TurnEnd};
use crate::script::FrontEnd;

const WELCOME: &str = "ready.";
const INTERRUPTED: &str = "ask_user_question was interrupted before the user answered";
const STDIN_CLOSED: &str = "ask_user_question cannot be answered because stdin is closed";
/// How many lines of a pipe are read before they are needed, so that a failed start can report them.
const READ_AHEAD: usize = 200;
const LAST_LINES_WAIT: Duration = Duration::from_millis(100);

/// What a line is wanted for. A person's line counts only for what they were shown.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Message,
    Ask(AskId),
}

struct Chat {
    headless: Headless<Input>,
    reader: Reader,
    printer: Printer,
    /// The first line to print, until the first session is open.
    welcome: Option<String>,
    /// The message came from the command line, and is the only one.
    once: bool,
    /// Piped lines that wait for their turn.
    lines: VecDeque<String>,
    input_ended: bool,
    /// What the line being typed is for.
    typing: Option<Purpose>,
    /// The ask that has been printed, and the replies to its questions so far.
    asking: Option<(AskId, Vec<Reply>)>,
    /// The ask that the user has been told of, while they type a message.
    announced: Option<AskId>,
    /// Ctrl-C has asked for the prompt back from a slow command.
    skips_commands: bool,
    /// Ctrl-C failed a question; the turn stops once the agent has logged why.
    stop_after_tool: bool,
    /// Ctrl-C was the last thing pressed at the prompt.
    leaving: bool,
    /// The running turn answers a message, or Ctrl-C has stopped it. Others, such as a goal's, start by themselves.
    is_users_turn: bool,
    outcome: Outcome,
    done: bool,
}

pub fn run(plan: &Plan) -> anyhow::Result<u8> {
    let mut headless = Headless::load(plan, FrontEnd::Line)?;
    headless.catch_signals()?;
    let (reader, once) = (Reader::start(headless.sink()), plan.flags.message().is_some());
    headless.engine.attended = reader.is_terminal();
    let welcome = headless.engine.document.agent().and_then(|spec| spec.welcome.clone());
    if !reader.is_terminal() && !once {
        for _ in 0..READ_AHEAD {
            reader.request("")();
        }
    }
    let mut chat = Chat {
        headless,
        reader,
        printer: Printer::default(),
        welcome: Some(if once { String::new() } else { welcome.unwrap_or(WELCOME.into()) }),
        once,
        lines: plan.flags.message().into_iter().collect(),
        input_ended: false,
        typing: None,
        asking: None,
        announced: None,
        skips_commands: false,
        stop_after_tool: false,
        leaving: false,
        is_users_turn: false,
        outcome: Outcome::Completed,
        done: false,
    };
    while !chat.done {
        let incoming = chat.headless.next();
        chat.react(incoming);
        chat.headless.serve_login(chat.reader.is_terminal() && chat.typing.is_none());
        while !chat.done && !chat.headless.engine.has_events() && chat.advance() {}
    }
    Ok(chat.finish(plan))
}

impl Chat {
    fn say(&mut self, text: &str) {
        if !text.is_empty() {
            self.printer.line(&self.headless.output, text);
        }
    }

    fn warn(&mut self, text: String) {
        self.printer.warn(&self.headless.output, text);
    }

    fn session(&self) -> SessionId {
        self.headless.engine.current().id
    }

    /// A person sees each failure as it happens. A script has only the exit status.
    fn is_scripted(&self) -> bool {
        self.once || !self.reader.is_terminal()
    }

    fn record(&mut self, outcome: Outcome) {
        match &outcome {
            Outcome::Failed(reason) | Outcome::NeedsPerson(reason) => self.warn(reason.clone()),
            Outcome::Cancelled if !self.is_scripted() => self.say("Interrupted."),
            Outcome::Cancelled => self.done = true,
            Outcome::Completed => {}
        }
        if self.is_scripted() {
            self.outcome.add(outcome);
        }
    }

    fn end(&mut self, outcome: Outcome) {
        if let Outcome::Failed(reason) = &outcome {
            self.warn(reason.clone());
        }
        self.outcome.add(outcome);
        self.done = true;
    }

    fn react(&mut self, incoming: Incoming<Input>) {
        match incoming {
            Incoming::Event(event) => self.take_event(event),
            Incoming::Panel(text) => self.say(&text),
            Incoming::Interrupt => self.interrupt(),
            Incoming::End(outcome) => self.end(outcome),
            Incoming::Other(input) => self.input(input),
            Incoming::Nothing => {}
        }
    }

    fn take_event(&mut self, event: EngineEvent) {
        let current = self.session();
        match event {
            EngineEvent::Opened(session) if session == current => {
                let usual = if self.headless.engine.current().is_new() {
                    "This is a new session."
                } else {
                    "Resumed."
                };
                let welcome = self.welcome.take();
                self.say(welcome.as_deref().unwrap_or(usual));
            }
            // The lines after a failed switch were meant for the other session.
            EngineEvent::OpenFailed(reason) if self.is_scripted() => self.end(Outcome::Failed(reason)),
            EngineEvent::OpenFailed(reason) | EngineEvent::Failed(reason) => {
                self.record(Outcome::Failed(reason))
            }
            EngineEvent::Refused { session, prompt, reason } => {
                if let Ok(session) = self.headless.engine.session_mut(session) {
                    session.unqueue(&prompt);
                }
                self.record(Outcome::Failed(reason));
            }
            EngineEvent::Streamed(session, live) if session == current => {
                self.printer.stream(&self.headless.output, live)
            }
            EngineEvent::Posted(session, call, added) if session == current => {
                self.printer.post(&self.headless.output, &call, &added)
            }
            EngineEvent::Logged(session, record) if session == current => {
                self.printer.event(&self.headless.output, &record.event);
                match &record.event {
                    Event::User { .. } => self.is_users_turn = true,
                    // `/goal pause` cancels the goal's turn, and the lines after it are still meant to run.
                    Event::TurnEnded { reason: TurnEnd::Cancelled, .. } if !self.is_users_turn => {}
                    Event::TurnEnded { reason, error } => {
                        self.is_users_turn = false;
                        self.record(Outcome::of_turn(*reason, error.as_deref()));
                    }
                    Event::ToolEnded(_) if std::mem::take(&mut self.stop_after_tool) => self.interrupt_turn(),
                    _ => {}
                }
            }
            EngineEvent::AgentStatus(_, Status::NeedsKey { name }) => {
                self.warn(format!("{name} is not set. Export it, or store it from the full screen."));
            }
            EngineEvent::Notice { level: Level::Info | Level::Success, text, requested: true } => {
                self.say(&text)
            }
            EngineEvent::Notice { text, .. } => self.warn(text),
            EngineEvent::Output(text) => {
                self.printer.end_line(&self.headless.output);
                self.headless.output.write_exactly(text);
            }
            _ => {}
        }
    }

    fn input(&mut self, input: Input) {
        let purpose = self.typing.take();
        self.printer.open_line &= purpose.is_none();
        match (input, purpose) {
            (Input::Line(line), Some(Purpose::Ask(shown))) if self.reader.is_terminal() => {
                match self.headless.ask().filter(|(id, _)| *id == shown) {
                    Some((id @ AskId::Dialog(_), _)) if line.is_empty() => {
                        self.headless.answer(id, Answer::Dismissed(String::new()));
                    }
                    Some((id, ask)) => _ = self.answer(id, &ask, &line),
                    None => {}
                }
            }
            (Input::Line(line), _) => {
                self.leaving = false;
                self.lines.push_back(line);
            }
            (Input::ShellLine(line), _) => {
                self.leaving = false;
                if let Err(error) = self.headless.engine.run_shell(self.session(), &line) {
                    self.record(Outcome::Failed(format!("{error:#}")));
                }
            }
            (Input::Interrupt, _) => self.interrupt(),
            (Input::End, _) => self.input_ended = true,
            (Input::Failed(reason), _) => {
                self.input_ended = true;
                self.record(Outcome::Failed(reason));
            }
        }
    }

    fn interrupt(&mut self) {
        // A terminal without the line editor is still reading, and its next line is a message.
        self.typing = self.typing.and(Some(Purpose::Message));
        let current = self.headless.engine.current();
        let (is_open, is_idle) = (current.session.id.is_some(), current.is_idle());
        match self.headless.ask() {
            Some((id, AskKind::Questions(_))) if matches!(id, AskId::Agent(..)) || !self.is_scripted() => {
                self.headless.answer(id, Answer::Dismissed(INTERRUPTED.into()));
                self.stop_after_tool = true;
            }
            _ if self.is_scripted() || self.leaving || !is_open => self.end(Outcome::Cancelled),
            _ if is_idle => {
                self.leaving = true;
                self.skips_commands = true;
                self.say("Press Ctrl-C again, or Ctrl-D, to leave.");
            }
            _ => self.interrupt_turn(),
        }
    }

    fn interrupt_turn(&mut self) {
        self.is_users_turn = true;
        if let Ok(session) = self.headless.engine.session_mut(self.session()) {
            session.interrupt();
        }
    }

    /// Takes the next step that needs no waiting. False if there is none.
    fn advance(&mut self) -> bool {
        if let Some((id, ask)) = self.headless.ask() {
            return self.advance_ask(id, &ask);
        }
        if self.headless.is_idle() {
            self.skips_commands = false;
        } else if !(self.skips_commands && self.headless.engine.current().is_idle()) {
            return false;
        }
        self.stop_after_tool = false;
        match self.take_line() {
            Some(line) if line.trim().is_empty() => {}
            Some(line) => self.headless.engine.enter(self.session(), &line),
            None if self.once || self.input_ended => {
                self.done = !self.is_scripted() || self.headless.is_finished();
                return false;
            }
            None => return self.want(Purpose::Message),
        }
        true
    }

    fn advance_ask(&mut self, id: AskId, ask: &AskKind) -> bool {
        if self.typing == Some(Purpose::Message) && self.reader.is_terminal() {
            if self.announced.replace(id) != Some(id) {
                let asker = if matches!(id, AskId::Agent(..)) { "The agent" } else { "A command" };
                self.say(&format!("{asker} is asking something; press Enter."));
            }
            return false;
        }
        let other_tab = match id {
            AskId::Agent(session, _) if session != self.session() => {
                self.headless.engine.conversation(session).ok()
            }
            _ => None,
        };
        let other_tab = other_tab.map(|tab| tab.name().into_owned());
        if other_tab.is_some() && !self.reader.is_terminal() {
            self.dismiss(id, ask, "the input is for another session");
            return true;
        }
        if self.asking.as_ref().is_none_or(|(shown, _)| *shown != id) {
            self.asking = Some((id, Vec::new()));
            self.reader.discard_typed_ahead();
            if let Some(name) = other_tab {
                self.say(&format!("In another tab, {name}:"));
            }
            self.show(id, ask);
            return true;
        }
        if !self.reader.is_terminal() && ask.needs_person() {
            self.dismiss(id, ask, "nobody is at the terminal");
            self.done = true;
            return false;
        }
        let piped = if self.reader.is_terminal() { None } else { self.take_line() };
        match piped {
            Some(line) if line.is_empty() || self.answer(id, ask, &line) => {}
            // A piped line that is no answer is the next message, and must not be lost.
            Some(line) => {
                self.lines.push_front(line);
                self.dismiss(id, ask, "the next line of input does not answer this");
            }
            None if self.input_ended => self.dismiss(id, ask, STDIN_CLOSED),
            None => return self.want(Purpose::Ask(id)),
        }
        true
    }

    fn take_line(&mut self) -> Option<String> {
        let line = self.lines.pop_front()?;
        if !self.reader.is_terminal() && !self.once {
            self.reader.request("")();
        }
        Some(line)
    }

    /// Asks for a line, unless one is on its way. Returns false: there is now something to wait for.
    fn want(&mut self, purpose: Purpose) -> bool {
        if self.typing.is_none() && (self.reader.is_terminal() || self.once) {
            let prompt = if purpose == Purpose::Message { MESSAGE_PROMPT } else { "? " };
            self.printer.end_line(&self.headless.output);
            self.headless.output.then(self.reader.request(prompt));
            self.printer.open_line = self.reader.is_terminal();
            self.typing = Some(purpose);
        }
        false
    }

    /// Prints what is left of `ask`, or sends its answer if nothing is.
    fn show(&mut self, id: AskId, ask: &AskKind) {
        let replies = self.asking.as_ref().map(|(_, replies)| replies.clone()).unwrap_or_default();
        match ask {
            AskKind::Approval(approval) => self.say(&asks::show_approval(approval)),
            AskKind::Questions(questions) => match questions.get(replies.len()) {
                Some(question) => self.say(&asks::show_question(question)),
                None => self.headless.answer(id, Answer::Questions(replies)),
            },
        }
    }

    /// False if `line` does not answer it.
    fn answer(&mut self, id: AskId, ask: &AskKind, line: &str) -> bool {
        let Some((_, replies)) = &mut self.asking else { return false };
        match ask {
            AskKind::Approval(approval) => {
                let Some((answer, reason)) = asks::decide(approval, line) else { return false };
                let AskId::Agent(session, ask) = id else { return false };
                if let Err(error) = self.headless.engine.answer_with_reason(session, ask, answer, reason) {
                    self.warn(format!("{error:#}"));
                    return false;
                }
            }
            AskKind::Questions(questions) => {
                let reply = questions.get(replies.len()).and_then(|question| asks::reply(question, line));
                let Some(reply) = reply else { return false };
                replies.push(reply);
                self.show(id, ask);
            }
        }
        true
    }

    fn dismiss(&mut self, id: AskId, ask: &AskKind, why: &str) {
        self.headless.answer(id, Answer::Dismissed(why.into()));
        self.record(Outcome::unanswered(ask));
    }

    fn finish(mut self, plan: &Plan) -> u8 {
        if self.typing.is_some() {
            self.reader.abandon();
        }
        if matches!(self.outcome, Outcome::Failed(_)) && !self.reader.is_terminal() {
            let deadline = Some(Instant::now() + LAST_LINES_WAIT);
            while !self.input_ended
                && let Some(incoming) = self.headless.next_before(deadline)
            {
                if let Incoming::Other(input) = incoming {
                    self.input(input);
                }
            }
        }
        for line in std::mem::take(&mut self.lines).into_iter().filter(|line| !line.is_empty()) {
            self.warn(format!("not sent: {line}"));
        }
        for event in self.headless.stop() {
            if let EngineEvent::Logged(session, record) = event
                && session == self.session()
            {
                self.printer.event(&self.headless.output, &record.event);
            }
        }
        self.printer.end_line(&self.headless.output);
        if !self.is_scripted() {
            self.say(&plan.resume_hints(&self.headless.engine.resumable()));
        }
        self.headless.flush(self.outcome).status()
    }
}
