//! The tabs on screen, and how they follow the terminal's input and the engine's events.

use std::collections::BTreeMap;
use std::time::Instant;

use super::areas::LayerId;
use super::composer::external;
use super::context::Context;
use super::drafts::DraftEvent;
use super::draw::{self, Painter};
use super::keyboard::Keyboard;
use super::pacing::Damage;
use super::tab::Tab;
use super::{commands, input, keys, panes, presence};
use crate::base::system::Stop;
use crate::composer::Composer;
use crate::engine::{Conversation, EngineEvent, TabState};
use crate::harness::SessionId;
use crate::log::{Event, Level, TurnEnd};
use crate::script::{Document, Hangup};
use crate::terminal::{Copied, Input, NO_DETACHING};
use crate::tr;

pub struct Screen {
    pub cx: Context,
    pub tabs: BTreeMap<SessionId, Tab>,
    pub painter: Painter,
    /// Whether the first document has come.
    pub is_configured: bool,
    /// Set when dtui should end: the exit status, or else why it failed.
    pub exit: Option<Result<u8, String>>,
    /// The layer that a mouse button went down on.
    grab: Option<LayerId>,
}

impl Screen {
    pub fn new(cx: Context) -> Self {
        Self {
            cx,
            tabs: BTreeMap::new(),
            painter: Painter::default(),
            is_configured: false,
            exit: None,
            grab: None,
        }
    }

    /// The tab in view, with what acts on it.
    pub fn current(&mut self) -> (&mut Tab, &mut Context, &mut Painter) {
        let session = self.cx.engine.current().id;
        let tab = self.tabs.entry(session).or_insert_with(|| Tab::new(session, &self.cx.engine.document));
        (tab, &mut self.cx, &mut self.painter)
    }

    /// Brings the tabs up to date with the engine and with their own background work.
    pub fn update(&mut self) {
        self.cx.engine.attended = self.cx.terminal.is_attached();
        while let Some(event) = self.cx.drafts.next_event() {
            self.take_draft_event(event);
        }
        loop {
            self.take_events();
            for tab in self.tabs.values_mut() {
                tab.update(&mut self.cx);
            }
            if !self.cx.engine.has_events() {
                break;
            }
        }
    }

    pub fn input(&mut self, input: Input) {
        let grab = &mut self.grab;
        let session = self.cx.engine.current().id;
        let (Some(tab), cx) = (self.tabs.get_mut(&session), &mut self.cx) else { return };
        if input::must_wait(&input, tab, cx) {
            return cx.keyboard.waiting.push_back(input);
        }
        if tab.ask.asking.is_some() {
            // Time has passed, and the terminal may have come back.
            tab.update(cx);
        }
        match input {
            Input::Key(key) => keys::press(key, tab, cx),
            Input::Paste(text) => input::paste(&text, tab, cx),
            Input::Burst => {
                tab.composer.draft.note_burst();
                cx.damage(Damage::Composer);
            }
            Input::Mouse(event) => input::mouse(event, grab, tab, cx),
            Input::Focus(has_focus) => {
                cx.is_blurred = !has_focus;
                if has_focus {
                    cx.engine.refresh_git(session);
                }
            }
            Input::Resize => cx.damage(Damage::All),
            Input::Background { .. } | Input::Capabilities => cx.resolve_theme(),
            Input::Attached => self.attached(),
            Input::Copied(Copied::System) => cx.notify(Level::Success, tr!("Copied")),
            Input::Copied(Copied::Tmux) => cx.notify(Level::Success, tr!("Copied to tmux's buffer")),
            Input::Copied(Copied::Unconfirmed) => {
                cx.notify(Level::Info, tr!("Sent to the terminal, which may put it on the clipboard"));
            }
            Input::Copied(Copied::Failed(reason)) => cx.notify(Level::Error, reason),
            Input::ExternalEnded(result) => self.external_ended(result),
            Input::PasteTooLarge { limit } => {
                cx.notify(Level::Error, tr!("That paste is over the limit of %s MiB", limit >> 20));
            }
            Input::FrameLost(report) => draw::frame_lost(&report, cx),
            Input::Stop(stop) => _ = self.exit.get_or_insert(Ok(stop.status())),
            Input::Hangup => {
                if !cx.presence.survive_hangup(&cx.engine, &mut cx.terminal) {
                    self.exit.get_or_insert(Ok(Stop::Hangup.status()));
                }
            }
        }
        self.update();
        self.cx.pacing.hurry();
    }

    /// Does what has come due by itself.
    pub fn tick(&mut self) {
        // First, since a letter that is held for an ask which has gone is no answer.
        self.update();
        let (tab, cx, _) = self.current();
        let now = Instant::now();
        if cx.notices.expire(now) | cx.keyboard.prefix_hint_due.take_if(|due| now >= *due).is_some() {
            cx.damage(Damage::All);
        }
        if keys::send_held_answer(tab, cx) {
            self.update();
        }
        let (tab, cx, _) = self.current();
        if !cx.keyboard.waiting.is_empty() && input::waits_until(tab, cx).is_none() {
            // One of them may start another Lua command, and then the rest wait again.
            for input in std::mem::take(&mut cx.keyboard.waiting) {
                self.input(input);
            }
        }
    }

    /// When something is next due without anything having happened. With none, the loop sleeps.
    pub fn deadline(&mut self) -> Option<Instant> {
        let (tab, cx, _) = self.current();
        let waiting = (!cx.keyboard.waiting.is_empty())
            .then(|| input::waits_until(tab, cx).unwrap_or_else(Instant::now));
        let deadlines = [
            cx.pacing.deadline(),
            cx.notices.deadline(),
            cx.presence.deadline(),
            cx.keyboard.prefix_hint_due,
            tab.ask.deadline(),
            waiting,
        ];
        deadlines.into_iter().flatten().min()
    }

    /// Passes on all that has changed: to Lua, to the agents, and to the window's title.
    pub fn publish(&mut self) {
        let (tab, cx, _) = self.current();
        tab.panels.report(&mut cx.engine);
        cx.engine.flush();
        cx.presence.update(&cx.engine, &mut cx.terminal);
        let conversation = cx.engine.current();
        if cx.terminal.is_shown()
            && let Some(login) = conversation.session.login()
        {
            let command = login.argv.iter().map(Into::into).collect();
            cx.terminal.run_external_with(command, login.env.clone(), &conversation.folder);
        }
        if !cx.terminal.is_shown() {
            tab.ask.is_out_of_sight = true;
        }
    }

    pub fn save_drafts(&mut self) {
        for conversation in self.cx.engine.conversations() {
            if let Some(tab) = self.tabs.get_mut(&conversation.id) {
                tab.composer.save(conversation, &mut self.cx.drafts);
            }
        }
        self.cx.drafts.save_tabs(self.cx.engine.open_tabs());
    }

    fn attached(&mut self) {
        self.cx.presence.has_detached = true;
        // Keys that were waiting came from the other terminal, and its scrollback stayed there.
        self.cx.keyboard = Keyboard::default();
        for tab in self.tabs.values_mut() {
            tab.transcript.view.forget_printed();
        }
        self.cx.resolve_theme();
        self.cx.engine.show(self.cx.engine.current().id);
    }

    /// The editor or the login program that had the terminal has ended.
    fn external_ended(&mut self, result: Result<(), String>) {
        let cx = &mut self.cx;
        cx.engine.refresh_git(cx.engine.current().id);
        for waiter in self.tabs.values_mut().flat_map(|tab| tab.composer.awaiting_editor.drain(..)) {
            cx.engine.reply(waiter, Ok(serde_json::Value::Null));
        }
        for tab in self.tabs.values_mut() {
            if let Some(file) = tab.composer.editing.take() {
                return external::take_edited(&file, result, &mut tab.composer.draft, cx);
            }
        }
        match (cx.engine.session_mut(cx.engine.current().id), result) {
            (Ok(session), result) if session.login().is_some() => session.serve_login(|_| result),
            (_, Err(reason)) => cx.notify(Level::Error, reason),
            (_, Ok(())) => {}
        }
    }

    fn take_draft_event(&mut self, event: DraftEvent) {
        match event {
            DraftEvent::Warning(text) => self.cx.notify(Level::Warning, text),
            DraftEvent::Adopted(id, saved) => {
                if let (Some(tab), Ok(session)) = (self.tabs.get_mut(&id), self.cx.engine.session_mut(id)) {
                    tab.composer.saving.restore(saved.map(|saved| *saved), &mut tab.composer.draft, session);
                }
            }
        }
    }

    pub fn take_events(&mut self) {
        while let Some(event) = self.cx.engine.next_event() {
            self.take_event(event);
        }
    }

    fn take_event(&mut self, event: EngineEvent) {
        let cx = &mut self.cx;
        let in_view = cx.engine.current().id;
        match event {
            EngineEvent::Configured { previous, .. } => self.adopt(&previous),
            EngineEvent::Tree(tree) => {
                let is_in_view = tree.session_id == in_view;
                let damage = self.tabs.get_mut(&tree.session_id).map(|tab| tab.set_tree(tree));
                if is_in_view && let Some(damage) = damage {
                    cx.damage(damage);
                }
            }
            EngineEvent::Added { session, draft } => {
                let tab = self.tabs.entry(session).or_insert_with(|| Tab::new(session, &cx.engine.document));
                tab.composer.draft.editor.set_text(&draft);
            }
            EngineEvent::Shown(session) => {
                if let Some(tab) = self.tabs.get_mut(&session) {
                    tab.ask.is_out_of_sight = true;
                }
                cx.engine.refresh_git(session);
                cx.presence.is_stale = true;
                cx.damage(Damage::All);
            }
            EngineEvent::Opened(session) => cx.engine.refresh_git(session),
            EngineEvent::Closed(conversation) => self.close_tab(&conversation),
            EngineEvent::Changed(session) => {
                cx.presence.is_stale = true;
                if session == in_view {
                    cx.damage(Damage::All);
                }
            }
            EngineEvent::Streamed(session, _) if session == in_view => cx.damage(Damage::Transcript),
            EngineEvent::Logged(session, record) => {
                if matches!(record.event, Event::TurnEnded { .. }) {
                    cx.engine.refresh_git(session);
                }
                let state = match record.event {
                    Event::TurnEnded { reason: TurnEnd::Completed, .. } => TabState::Done,
                    Event::TurnEnded { reason: TurnEnd::Failed | TurnEnd::Interrupted, .. } => {
                        TabState::Failed
                    }
                    _ => return,
                };
                presence::alert(session, state, &cx.engine, &mut cx.terminal);
            }
            EngineEvent::Asked(session) => {
                presence::alert(session, TabState::NeedsYou, &cx.engine, &mut cx.terminal)
            }
            EngineEvent::Refused { session, prompt, reason } => self.take_back(session, &prompt, reason),
            // So that one key destroys nothing.
            EngineEvent::Unqueued(session, text) => cx.remember(session, &text),
            EngineEvent::Notice { level, text, .. } => cx.notify(level, text),
            EngineEvent::OpenFailed(reason) | EngineEvent::Failed(reason) => cx.notify(Level::Error, reason),
            EngineEvent::ClearNotices => cx.clear_notices(),
            EngineEvent::Call(call) => match self.tabs.get_mut(&call.session) {
                Some(tab) => drop(commands::call(&call, tab, cx)),
                None => cx.engine.reply(call.reply_to, Err(tr!("That session has been closed"))),
            },
            EngineEvent::Confined(session, ticket, result) => {
                if let (Some(tab), Ok(conversation)) =
                    (self.tabs.get_mut(&session), cx.engine.conversation(session))
                {
                    panes::start_confined(
                        &mut tab.panes.set,
                        ticket,
                        result,
                        conversation,
                        cx.engine.paths.clone(),
                    );
                }
            }
            EngineEvent::Quit(failure) => _ = self.exit.get_or_insert(failure.map_or(Ok(0), Err)),
            EngineEvent::Streamed(..)
            | EngineEvent::Posted(..)
            | EngineEvent::Output(_)
            | EngineEvent::HooksEnded(..)
            | EngineEvent::AgentStatus(..)
            | EngineEvent::ConfigRejected(_) => {}
        }
    }

    fn adopt(&mut self, previous: &Document) {
        let cx = &mut self.cx;
        let document = cx.engine.document.clone();

        for tab in self.tabs.values_mut() {
            tab.segments.retain(|name, _| document.status.contains_key(name));
            tab.panels.adopt(&mut cx.engine);
        }
        // Otherwise a reload would undo `app.mouse`.
        if !self.is_configured || previous.settings.mouse != document.settings.mouse {
            cx.terminal.set_mouse(document.settings.mouse);
        }
        // Only a warning, since one config may serve several machines.
        if let Some(refusal) = NO_DETACHING
            && document.settings.on_hangup == Hangup::Detach
            && previous.settings.on_hangup != Hangup::Detach
        {
            cx.notify(Level::Warning, format!("on_hangup: {}", document.translate(refusal)));
        }
        self.is_configured = true;
        cx.resolve_theme();
        cx.damage(Damage::All);
    }

    fn close_tab(&mut self, conversation: &Conversation) {
        let Some(mut tab) = self.tabs.remove(&conversation.id) else { return };
        tab.composer.saving.forgo_adoption();
        // Drafts are saved a moment after a key, which may have been the one that led here.
        tab.composer.save(conversation, &mut self.cx.drafts);
        self.cx.drafts.close(conversation.id);
        if conversation.has_unsent() && !conversation.cwd().is_dir() {
            self.hand_over(&mut tab.composer.draft, conversation);
        }
        for waiter in
            tab.panels.iter().filter_map(|panel| panel.waiter).chain(tab.composer.attachments.waiters())
        {
            self.cx.engine.reply(waiter, Err(tr!("That session has been closed")));
        }
        self.cx.presence.is_stale = true;
        self.cx.damage(Damage::All);
    }

    /// A draft comes back only in its own folder. Where that is gone, the tab in view takes all that was not sent.
    fn hand_over(&mut self, draft: &mut Composer, closed: &Conversation) {
        let (tab, cx, _) = self.current();
        tab.composer.draft.restore(draft.draft());
        tab.composer.draft.images.append(&mut draft.images);
        if let Ok(session) = cx.engine.session_mut(tab.session) {
            for unsent in closed.session.unsent() {
                session.hold(unsent.prompt.clone());
            }
        }
        cx.notify(Level::Warning, tr!("What you had not sent there is now in this tab"));
    }

    /// A prompt that did not run goes back to an empty composer. Otherwise it stays held in the queue.
    fn take_back(&mut self, session: SessionId, prompt: &str, reason: String) {
        if self.cx.engine.agent_is_down(session) {
            return self.cx.notify(Level::Warning, tr!("The agent is not running. /setup says why."));
        }
        if let Some(draft) = self.tabs.get_mut(&session).map(|tab| &mut tab.composer.draft)
            && draft.is_empty()
            && let Some(prompt) =
                self.cx.engine.session_mut(session).ok().and_then(|session| session.unqueue(prompt))
        {
            draft.editor.set_text(&prompt.text);
            draft.images = prompt.images;
        }
        self.cx.notify(Level::Error, reason);
    }
}
