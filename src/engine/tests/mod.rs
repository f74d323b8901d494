//! The engine, driven as a front end drives it, with real Lua and the demo agent.

mod approvals;
mod checkpoints;
mod commands;
mod consent;
mod filters;
mod shell;
mod tabs;

use std::sync::mpsc::Receiver;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::base::paths::Paths;
use crate::base::{Sink, files};
use crate::harness::{SessionId, Target};
use crate::log::{Event, TurnEnd};
use crate::script::{self, Binding, CoreCommand, FrontEnd};

/// Only a failing test waits this long.
const TIMEOUT: Duration = Duration::from_secs(60);
/// What stands for the commands of the screen.
const FRONT_END: [&str; 5] = ["app.escape", "panel.open", "panel.close", "panel.toggle", "composer.text"];

/// A front end that writes down what it is told, a line for each event.
struct Driver {
    engine: Engine,
    inbox: Receiver<Message>,
    lines: Vec<String>,
    /// The calls for the front end, which a test answers itself.
    calls: Vec<Call>,
    home: TempDir,
}

impl Driver {
    fn start(front_end: FrontEnd, config: &str) -> Self {
        Self::start_on("demo", front_end, config)
    }

    fn start_on(agent: &str, front_end: FrontEnd, config: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let (paths, cwd) = (Paths::under(home.path()), home.path().join("project"));
        std::fs::create_dir(&cwd).unwrap();
        files::write_private(&paths.config.join("init.lua"), config.as_bytes()).unwrap();
        let screens = FRONT_END.map(|name| CoreCommand { needs_screen: true, ..CoreCommand::new(name) });
        let options = script::Options {
            paths,
            clean: false,
            cwd: cwd.clone(),
            flags: json!({ "agent": agent, "language": "en" }),
            core: catalog().chain(screens).collect(),
            front_end,
        };
        let (mailbox, inbox) = Sink::channel();
        let start = Start { options, target: Target::New { cwd, model: None }, flags: AgentFlags::default() };
        let mut engine = Engine::start(start, mailbox);
        engine.attended = front_end == FrontEnd::Screen;
        let mut driver = Self { engine, inbox, lines: Vec::new(), calls: Vec::new(), home };
        driver.expect("opened 1");
        driver
    }

    fn session(&self) -> SessionId {
        self.engine.current().id
    }

    fn enter(&mut self, line: &str) -> &mut Self {
        self.engine.enter(self.session(), line);
        self
    }

    fn run(&mut self, command: &str, args: Value) -> &mut Self {
        assert!(self.engine.run(self.session(), &Binding::with(command, args)), "{command} does not apply");
        self
    }

    #[track_caller]
    fn until(&mut self, what: &str, done: impl Fn(&mut Self) -> bool) {
        loop {
            self.engine.flush();
            while let Some(event) = self.engine.next_event() {
                self.take(event);
            }
            self.engine.flush();
            if done(self) {
                return;
            }
            if !self.engine.has_events() {
                let message = self.inbox.recv_timeout(TIMEOUT);
                self.engine.handle(message.unwrap_or_else(|_| panic!("never saw {what}: {:#?}", self.lines)));
            }
        }
    }

    /// Waits for a line that has `text`. Gives the lines before it, and forgets them.
    #[track_caller]
    fn expect(&mut self, text: &str) -> Vec<String> {
        let find = |driver: &Self| driver.lines.iter().position(|line| line.contains(text));
        self.until(text, |driver| find(driver).is_some());
        let mut seen: Vec<_> = self.lines.drain(..=find(self).unwrap()).collect();
        seen.pop();
        seen
    }

    /// Waits until Lua has opened a dialog, and gives its call.
    #[track_caller]
    fn dialog(&mut self) -> Call {
        self.until("a dialog", |driver| !driver.calls.is_empty());
        self.calls.remove(0)
    }

    fn take(&mut self, event: EngineEvent) {
        let line = match event {
            EngineEvent::Opened(session) => format!("opened {}", session.0),
            EngineEvent::OpenFailed(reason) => format!("not opened: {reason}"),
            EngineEvent::Closed(conversation) => format!("closed {}", conversation.id.0),
            EngineEvent::Asked(_) => "asked".into(),
            EngineEvent::HooksEnded(..) => "hooks ended".into(),
            EngineEvent::Notice { text, .. } => format!("notice: {text}"),
            EngineEvent::Failed(reason) => format!("failed: {reason}"),
            EngineEvent::Refused { reason, .. } => format!("refused: {reason}"),
            EngineEvent::Posted(_, call, _) => {
                format!("post {} {:?}: {}", call.title, call.status, call.output.read())
            }
            EngineEvent::ConfigRejected(problems) => panic!("{problems:#?}"),
            EngineEvent::Quit(_) => "quit".into(),
            EngineEvent::Logged(_, record) => match &record.event {
                Event::User { text, .. } => format!("user: {}", text.read()),
                Event::Assistant { text, .. } => format!("answer: {}", text.read()),
                Event::TurnEnded { reason: TurnEnd::Completed, .. } => "completed".into(),
                Event::TurnEnded { .. } => "stopped".into(),
                _ => return,
            },
            EngineEvent::Call(call) if call.args["wait"] == true => return self.calls.push(call),
            EngineEvent::Call(call) => {
                self.engine.finish(&call, DONE);
                return;
            }
            _ => return,
        };
        self.lines.push(line);
    }
}
