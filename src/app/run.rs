//! The event loop, from the first frame to the last process.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::Context;

use super::agents::Agents;
use super::tab::Tab;
use super::{App, Damage, Message, Task};
use crate::base::Sink;
use crate::harness::{Slot, Target};
use crate::render::highlight;
use crate::script::{self, Scripts};
use crate::terminal::{Terminal, TerminalHandle};

/// How long output may be handled before the keyboard is looked at again.
const OUTPUT_BUDGET: Duration = Duration::from_micros(500);
/// Longer than any agent takes to cancel, save and end its children.
const STOP_PATIENCE: Duration = Duration::from_secs(15);

pub struct Start {
    pub options: script::Options,
    pub target: Target,
    /// dsh overlays from the command line.
    pub patches: Vec<PathBuf>,
    /// A message to send at once.
    pub prompt: Option<String>,
    pub panes: super::FirstPanes,
}

#[derive(Debug, Default)]
pub struct Ending {
    pub status: u8,
    pub error: Option<String>,
    pub resumable: Vec<Resumable>,
}

/// A session that can be resumed.
#[derive(Debug)]
pub struct Resumable {
    /// Its agent, if that is not the default.
    pub agent: Option<String>,
    pub id: String,
    pub name: String,
}

pub fn run(handle: TerminalHandle, start: Start) -> anyhow::Result<Ending> {
    let mut app = App::start(handle, start)?;
    let served = app.serve();
    let ending = app.stop();
    served.map(|()| ending)
}

impl App {
    fn start(handle: TerminalHandle, start: Start) -> anyhow::Result<Self> {
        let Start { options, target, patches, prompt, panes } = start;
        let terminal = Terminal::open(handle).context("cannot use the terminal")?;
        let (mailbox, inbox) = mailbox(terminal.waker());
        let (paths, cwd) = (options.paths.clone(), options.cwd.clone());
        let slot = Slot(1);
        let is_plain = matches!(target, Target::New { .. }) && prompt.is_none() && panes.is_empty();
        let shelf = is_plain.then(|| script::Shelf::of(&options));
        let likeness = shelf.as_ref().and_then(|shelf| shelf.recall(slot));
        let mut app = Self {
            terminal,
            scripts: Scripts::new(options, mailbox.adapt(Message::Script)),
            agents: Agents::new(patches, mailbox.clone()),
            document: Default::default(),
            theme: Default::default(),
            hints: BTreeMap::new(),
            composers: super::composer::Composers::new(&paths),
            tabs: vec![Tab::new(slot, None, cwd.clone(), target)],
            paths,
            cwd,
            current: 0,
            last_slot: slot,
            inbox,
            mailbox,
            keys: Default::default(),
            typed_at: None,
            echo_until: None,
            notices: Default::default(),
            pacing: Default::default(),
            panes: Default::default(),
            areas: Default::default(),
            inline: Default::default(),
            presence: Default::default(),
            published: Default::default(),
            shelf,
            ending: None,
        };
        app.terminal.set_mouse(app.document.settings.mouse);
        app.introduce(slot);
        highlight::on_ready(app.post().adapt(|()| -> Task { Box::new(App::recolor) }));
        if let Some(likeness) = likeness {
            app.script_said(likeness);
            app.terminal.typed_ahead().into_iter().for_each(|input| app.input(input));
            app.frame_if_due();
            app.scripts.start();
            return Ok(app);
        }
        // Without a likeness, the first frame waits for the preference document, and for nothing else.
        app.scripts.start();
        loop {
            let message = app.inbox.recv().context("the configuration never loaded")?;
            let loaded = matches!(message, Message::Script(script::Output::Generation { .. }));
            app.receive(message);
            if loaded {
                break;
            }
        }
        app.open_first_panes(panes);
        if let Some(text) = prompt {
            app.current_mut().session.submit(crate::harness::Prompt::new(text));
        }
        app.pacing.hurry();
        Ok(app)
    }

    fn serve(&mut self) -> anyhow::Result<()> {
        while self.ending.is_none() {
            self.frame_if_due();
            let backlog = self.receive_for_a_while();
            self.settle();
            self.frame_if_due();
            self.publish();
            if self.ending.is_some() {
                break;
            }
            let deadline = if backlog { Some(Instant::now()) } else { self.deadline() };
            for input in self.terminal.wait(deadline).context("cannot read the terminal")? {
                self.input(input);
            }
            self.tick(Instant::now());
            self.settle();
        }
        Ok(())
    }

    /// Returns whether messages may be left.
    fn receive_for_a_while(&mut self) -> bool {
        let until = Instant::now() + OUTPUT_BUDGET;
        while let Ok(message) = self.inbox.try_recv() {
            self.receive(message);
            if Instant::now() >= until {
                return true;
            }
        }
        false
    }

    fn receive(&mut self, message: Message) {
        match message {
            Message::Agent(agent, report) => self.agent_reported(agent, report),
            Message::Script(output) => {
                if let script::Output::Generation { document, trees } = &output
                    && let Some(shelf) = self.shelf.take()
                {
                    let (document, trees) = (document.clone(), trees.clone());
                    self.keeper().run(move || {
                        shelf.keep(&document, &trees);
                        Ok(())
                    });
                }
                self.script_said(output);
            }
            Message::Task(task) => task(self),
        }
    }

    /// More syntax colours are ready. Outside the transcript, only what stands over it shows code.
    fn recolor(&mut self) {
        let only_transcript = self.areas.panels.is_empty() && self.areas.ask.is_empty();
        self.damage(if only_transcript { Damage::Transcript } else { Damage::All });
    }

    /// When something is next due without anything having happened. With none, the loop sleeps.
    fn deadline(&self) -> Option<Instant> {
        let ask =
            self.current().asking.as_ref().and_then(|asking| asking.guard.deadline(self.pacing.drawn_at()));
        [
            self.pacing.deadline(),
            self.notices.deadline(),
            self.presence.deadline(),
            self.inline.deadline(),
            self.keys.deadline(),
            self.echo_until,
            self.panes.hint_due,
            ask,
        ]
        .into_iter()
        .flatten()
        .min()
    }

    fn tick(&mut self, now: Instant) {
        if self.notices.expire(now) {
            self.damage(Damage::All);
        }
        self.echo_until.take_if(|until| now >= *until);
        self.tick_presence(now);
        self.tick_inline();
        self.tick_ask(now);
        self.release_input(now);
    }

    pub(super) fn quit(&mut self, status: u8) {
        self.ending.get_or_insert(Ending { status, ..Ending::default() });
    }

    fn stop(mut self) -> Ending {
        let mut ending = self.ending.take().unwrap_or_default();
        for tab in &mut self.tabs {
            tab.session.interrupt();
            tab.panes = Default::default();
        }
        self.settle();
        self.send_requests();
        self.leave_inline();
        self.terminal.close();
        self.keep_drafts();
        self.agents.stop_all();
        let deadline = Instant::now() + STOP_PATIENCE;
        while self.agents.any_alive()
            && let Ok(message) = self.inbox.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            // Prompts that the agent hands back must still be kept.
            if let Message::Agent(agent, report) = message {
                self.agent_reported(agent, report);
            }
        }
        self.close_drafts(ending.status == 0);
        crate::pty::wait_for_shutdown();
        let worth_resuming = self.tabs.iter().filter(|tab| tab.session.has_messages && !tab.is_subagent());
        let resumable = worth_resuming.filter_map(|tab| {
            Some(Resumable {
                agent: tab.agent_name.clone().filter(|name| *name != self.document.settings.agent),
                id: tab.session.id.clone().filter(|_| !self.is_demo(tab))?,
                name: super::presence::name(tab).into_owned(),
            })
        });
        ending.resumable = resumable.collect();
        ending
    }
}

fn mailbox(waker: Sink<()>) -> (Sink<Message>, Receiver<Message>) {
    let (sender, receiver) = mpsc::channel();
    let sink = Sink::new(move |message| {
        if sender.send(message).is_ok() {
            waker.send(());
        }
    });
    (sink, receiver)
}
