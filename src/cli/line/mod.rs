//! Line mode: a chat with no cursor addressing, for screen readers, plain terminals, pipes and logs.
//!
//! A line is taken only when the session can use it, so a pipe and a person drive the same steps.

mod asks;
mod commands;
mod printer;
mod reader;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use self::asks::Decision;
use self::commands::{Action, Facts, Shown};
use self::printer::Printer;
use self::reader::{Input, Reader};
use super::headless::{self, Happening, Headless, Outcome};
use super::plan::Plan;

use crate::harness::Target;
use crate::log::{Answer, Ask, AskKind, Event, Fact, Reply};
use crate::session::{Change, slash};

const WELCOME: &str = "ready.";
const INTERRUPTED: &str = "ask_user_question was interrupted before the user answered";
const STDIN_CLOSED: &str = "ask_user_question cannot be answered because stdin is closed";
/// How many lines of a pipe are read before they are needed, so that a failed start can report them.
const READ_AHEAD: usize = 200;
const LAST_LINES_WAIT: Duration = Duration::from_millis(100);

/// What a line is wanted for. A person's line counts only for what they were shown.
#[derive(Clone, PartialEq)]
enum Purpose {
    Message,
    Ask(String),
}

struct Chat {
    headless: Headless<Input>,
    reader: Reader,
    printer: Printer,
    facts: Facts,
    cwd: PathBuf,
    /// Printed once the session is open.
    welcome: Option<String>,
    /// The message came from the command line, and is the only one.
    once: bool,
    /// Piped lines that wait for their turn.
    lines: VecDeque<String>,
    input_ended: bool,
    /// What the line being typed is for.
    typing: Option<Purpose>,
    /// The ask that has been printed, and the replies to its questions so far.
    asking: Option<(String, Vec<Reply>)>,
    query: Option<(u64, Shown)>,
    /// Ctrl-C failed a question; the turn stops once the agent has logged why.
    stop_after_tool: bool,
    /// Ctrl-C was the last thing pressed at the prompt.
    leaving: bool,
    outcome: Outcome,
    done: bool,
}

pub fn run(plan: &Plan) -> anyhow::Result<u8> {
    let launch = plan.headless_launch()?;
    let (once, resumable) = (plan.flags.message().is_some(), !launch.spec.is_demo());
    let welcome =
        Some(launch.spec.welcome.clone().unwrap_or(WELCOME.into())).filter(|text| !once && !text.is_empty());
    let (cwd, headless) = (launch.cwd.clone(), Headless::start(launch, plan.target.clone())?);
    let mut chat = Chat {
        reader: Reader::start(headless.sink()),
        printer: Printer::default(),
        facts: Facts::default(),
        lines: plan.flags.message().into_iter().collect(),
        input_ended: false,
        typing: None,
        asking: None,
        query: None,
        stop_after_tool: false,
        leaving: false,
        outcome: Outcome::Completed,
        done: false,
        headless,
        cwd,
        welcome,
        once,
    };
    if !chat.reader.is_terminal() && !once {
        (0..READ_AHEAD).for_each(|_| chat.reader.request("")());
    }
    while !chat.done {
        let happening = chat.headless.next();
        chat.react(happening);
        let at_terminal = chat.reader.is_terminal() && chat.typing.is_none();
        chat.headless.session.serve_login(|login| headless::sign_in(login, at_terminal));
        while !chat.done && chat.advance() {}
    }
    Ok(chat.finish(resumable.then_some(plan)))
}

impl Chat {
    fn say(&mut self, text: &str) {
        self.printer.line(&self.headless.output, text);
    }

    fn warn(&mut self, text: String) {
        self.printer.warn(&self.headless.output, text);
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

    fn react(&mut self, happening: Happening<Input>) {
        match happening {
            Happening::Change(change) => self.change(change),
            Happening::Live(live) => self.printer.stream(&self.headless.output, live),
            Happening::NeedsKey(name) => {
                self.warn(format!("{name} is not set. Export it, or store it from the full screen."))
            }
            Happening::Interrupt => self.interrupt(),
            Happening::End(outcome) => self.end(outcome),
            Happening::Other(input) => self.input(input),
            Happening::Nothing => {}
        }
    }

    fn change(&mut self, change: Change) {
        match change {
            Change::Opened => self.welcome.take().into_iter().for_each(|welcome| self.say(&welcome)),
            // The lines after a failed switch were meant for the other session.
            Change::OpenFailed(reason) if self.is_scripted() || self.headless.session.id.is_none() => {
                self.end(Outcome::Failed(reason));
            }
            Change::OpenFailed(reason) => {
                self.welcome = None;
                self.warn(reason);
            }
            Change::Refused { prompt, reason } => {
                self.headless.session.unqueue(&prompt);
                self.record(Outcome::Failed(reason));
            }
            Change::Logged(record) => {
                self.printer.event(&self.headless.output, &record.event);
                match &record.event {
                    Event::TurnEnded { reason, error } => {
                        self.record(Outcome::of_turn(*reason, error.as_deref()))
                    }
                    Event::ToolEnded(_) if std::mem::take(&mut self.stop_after_tool) => {
                        self.headless.session.interrupt()
                    }
                    _ => {}
                }
            }
            Change::Reply { ticket, result } => {
                match (self.query.take_if(|(waited, _)| *waited == ticket), result) {
                    (Some((_, shown)), Ok(value)) => self.say(&shown(&value)),
                    (Some(_), Err(reason)) => self.record(Outcome::Failed(reason)),
                    (None, _) => {}
                }
            }
            Change::Asked if self.typing == Some(Purpose::Message) => {
                self.say("The agent is asking something; press Enter.")
            }
            Change::Fact(Fact::Usage(usage)) => self.facts.usage = usage,
            Change::Fact(Fact::Goal(goal)) => self.facts.goal = goal,
            Change::Fact(Fact::Jobs(jobs)) => self.facts.jobs = jobs,
            _ => {}
        }
    }

    fn input(&mut self, input: Input) {
        let purpose = self.typing.take();
        self.printer.open_line &= purpose.is_none();
        match (input, purpose) {
            (Input::Line(line), Some(Purpose::Ask(id))) if self.reader.is_terminal() => {
                if let Some(ask) = self.headless.session.asks().iter().find(|ask| ask.id == id).cloned() {
                    self.answer(&ask, &line);
                }
            }
            (Input::Line(line), _) => {
                self.leaving = false;
                self.lines.push_back(line);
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
        self.typing = self.typing.take().map(|_| Purpose::Message);
        let session = &mut self.headless.session;
        if let Some(Ask { id, kind: AskKind::Questions(_) }) = session.asks().first().cloned() {
            session.answer(&id, Answer::Dismissed(INTERRUPTED.into()));
            self.stop_after_tool = true;
        } else if self.is_scripted() || self.leaving || self.headless.session.id.is_none() {
            self.end(Outcome::Cancelled);
        } else if self.headless.is_idle() {
            (self.leaving, self.query) = (true, None);
            self.say("Press Ctrl-C again, or Ctrl-D, to leave.");
        } else {
            self.headless.session.interrupt();
        }
    }

    /// Takes the next step that needs no waiting. False if there is none.
    fn advance(&mut self) -> bool {
        if let Some(ask) = self.headless.session.asks().first().cloned() {
            return self.advance_ask(&ask);
        }
        if !self.headless.is_idle() || self.query.is_some() {
            return false;
        }
        self.stop_after_tool = false;
        match self.take_line() {
            Some(line) => self.message(&line),
            None if self.once || self.input_ended => {
                self.done = !self.is_scripted() || self.headless.is_finished();
                return false;
            }
            None => return self.want(Purpose::Message),
        }
        true
    }

    fn advance_ask(&mut self, ask: &Ask) -> bool {
        if self.typing == Some(Purpose::Message) && self.reader.is_terminal() {
            return false;
        }
        if self.asking.as_ref().is_none_or(|(shown, _)| *shown != ask.id) {
            self.asking = Some((ask.id.clone(), Vec::new()));
            self.reader.discard_typed_ahead();
            self.show(ask);
            return true;
        }
        if !self.reader.is_terminal() && ask.needs_person() {
            self.dismiss(ask, "nobody is at the terminal");
            self.done = true;
            return false;
        }
        let piped = if self.reader.is_terminal() { None } else { self.take_line() };
        match piped {
            Some(line) if line.is_empty() || self.answer(ask, &line) => {}
            // A piped line that is no answer is the next message, and must not be lost.
            Some(line) => {
                self.lines.push_front(line);
                self.dismiss(ask, "the next line of input does not answer this");
            }
            None if self.input_ended => self.dismiss(ask, STDIN_CLOSED),
            None => return self.want(Purpose::Ask(ask.id.clone())),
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
            let prompt = if purpose == Purpose::Message { "> " } else { "? " };
            self.printer.end_line(&self.headless.output);
            self.headless.output.then(self.reader.request(prompt));
            self.printer.open_line = self.reader.is_terminal();
            self.typing = Some(purpose);
        }
        false
    }

    /// Prints what is left of `ask`, or sends its answer if nothing is.
    fn show(&mut self, ask: &Ask) {
        let replies = self.asking.as_ref().map(|(_, replies)| replies.clone()).unwrap_or_default();
        match &ask.kind {
            AskKind::Approval(approval) => self.say(&asks::show_approval(approval)),
            AskKind::Questions(questions) => match questions.get(replies.len()) {
                Some(question) => self.say(&asks::show_question(question)),
                None => self.headless.session.answer(&ask.id, Answer::Questions(replies)),
            },
        }
    }

    /// False if `line` does not answer it.
    fn answer(&mut self, ask: &Ask, line: &str) -> bool {
        let Some((_, replies)) = &mut self.asking else { return false };
        match &ask.kind {
            AskKind::Approval(approval) => match asks::decide(approval, line) {
                Some(Decision::Choose(choice)) => {
                    self.headless.session.answer(&ask.id, Answer::Choice(choice))
                }
                Some(Decision::Reject) => {
                    self.headless.session.answer(&ask.id, Answer::Dismissed("rejected".into()))
                }
                None => return false,
            },
            AskKind::Questions(questions) => {
                let Some(reply) =
                    questions.get(replies.len()).and_then(|question| asks::reply(question, line))
                else {
                    return false;
                };
                replies.push(reply);
                self.show(ask);
            }
        }
        true
    }

    fn dismiss(&mut self, ask: &Ask, why: &str) {
        self.headless.session.answer(&ask.id, Answer::Dismissed(why.into()));
        self.record(Outcome::unanswered(&ask.kind));
    }

    fn message(&mut self, line: &str) {
        let commands = self.headless.session.commands.as_deref().unwrap_or_default();
        match slash::split(line).and_then(|(name, text)| commands::action(name, text, &self.facts, commands))
        {
            None if line.trim().is_empty() => {}
            None => self.headless.submit(line),
            Some(Action::Exit) => self.done = true,
            Some(Action::New) => {
                self.switch(Target::New { cwd: self.cwd.clone(), model: None }, "This is a new session.")
            }
            Some(Action::Resume(name)) => {
                self.switch(Target::Resume { name, cwd: self.cwd.clone() }, "Resumed.")
            }
            Some(Action::Say(text)) => self.say(&text),
            Some(Action::Ask(query, shown)) => self.query = Some((self.headless.session.query(query), shown)),
        }
    }

    fn switch(&mut self, target: Target, welcome: &str) {
        self.welcome = Some(welcome.into());
        self.headless.switch(target);
    }

    /// With `plan`, a person is told how to resume.
    fn finish(mut self, plan: Option<&Plan>) -> u8 {
        if self.typing.is_some() {
            self.reader.abandon();
        }
        if matches!(self.outcome, Outcome::Failed(_)) && !self.reader.is_terminal() {
            let deadline = Some(Instant::now() + LAST_LINES_WAIT);
            while !self.input_ended
                && let Some(happening) = self.headless.next_before(deadline)
            {
                if let Happening::Other(input) = happening {
                    self.input(input);
                }
            }
        }
        for line in std::mem::take(&mut self.lines).into_iter().filter(|line| !line.is_empty()) {
            self.warn(format!("not sent: {line}"));
        }
        for change in self.headless.stop() {
            if let Change::Logged(record) = change {
                self.printer.event(&self.headless.output, &record.event);
            }
        }
        self.printer.end_line(&self.headless.output);
        let session = &self.headless.session;
        if let Some((plan, id)) =
            plan.zip(session.id.clone()).filter(|_| session.has_messages && !self.is_scripted())
        {
            self.say(&plan.resume_hint(None, &id));
        }
        self.headless.flush(self.outcome).status()
    }
}
