//! The event loop, from the first frame to the last process.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Context as _;
use serde_json::json;

use super::context::Context;
use super::pacing::Damage;
use super::screen::Screen;
use super::{commands, draw};
use crate::base::Sink;
use crate::engine::{self, Engine, Resumable, Start};
use crate::render::{highlight, sanitize};
use crate::script::Binding;
use crate::terminal::{Input, Terminal, TerminalHandle};
use crate::tr;

/// How long output may be handled before the keyboard is looked at again.
const OUTPUT_BUDGET: Duration = Duration::from_micros(500);
/// For this long after a key, the processor is left to the terminal, which has its echo to show.
const ECHO_TIME: Duration = Duration::from_millis(5);
/// Longer than any agent takes to cancel, save and end its children.
const STOP_TIMEOUT: Duration = Duration::from_secs(15);

/// The panes that the command line asks for.
pub struct FirstPanes {
    pub layout: Option<String>,
    pub programs: Vec<String>,
}

pub struct Ending {
    /// The exit status, or else why dtui failed.
    pub exit: Result<u8, String>,
    pub resumable: Vec<Resumable>,
}

enum Message {
    Engine(engine::Message),
    /// More syntax colours are ready.
    Highlighted,
}

pub fn run(
    handle: TerminalHandle,
    start: Start,
    reopens_tabs: bool,
    first_line: Option<String>,
    panes: FirstPanes,
) -> anyhow::Result<Ending> {
    // Loading the document takes longest, so it starts first, and the terminal is set up meanwhile.
    let waker = Arc::new(OnceLock::new());
    let (mailbox, inbox) = mailbox(waker.clone());
    let engine = Engine::start(start, mailbox.adapt(Message::Engine));
    let terminal = Terminal::open(handle).context("cannot use the terminal")?;
    waker.get_or_init(|| terminal.waker());
    highlight::on_ready(mailbox.adapt(|()| Message::Highlighted));
    let mut screen = Screen::new(Context::new(terminal, engine));
    publish_width(&screen.cx);
    screen.update();
    // The first frame waits for the preference document, and for nothing else.
    while !screen.is_configured {
        receive(inbox.recv().context("the configuration never loaded")?, &mut screen);
    }
    if reopens_tabs {
        let (tab, cx, _) = screen.current();
        commands::run(&Binding::new("tab.reopen"), tab, cx);
        screen.update();
    }
    if let Some(line) = first_line {
        screen.cx.engine.enter_first(line);
    }
    open_first_panes(panes, &mut screen);
    screen.cx.pacing.hurry();
    let served = serve(&mut screen, &inbox);
    let ending = stop(screen, &inbox);
    served.map(|()| ending)
}

fn serve(screen: &mut Screen, inbox: &Receiver<Message>) -> anyhow::Result<()> {
    let mut echo_until = None;
    while screen.exit.is_none() {
        frame_if_due(screen);
        let has_backlog = receive_for_a_while(screen, inbox);
        screen.tick();
        frame_if_due(screen);
        screen.publish();
        echo_until.take_if(|until| Instant::now() >= *until);
        if echo_until.is_none() {
            screen.save_drafts();
        }
        let has_work = has_backlog || screen.cx.engine.has_events() || screen.exit.is_some();
        let deadline =
            [has_work.then(Instant::now), screen.deadline(), echo_until].into_iter().flatten().min();
        for input in screen.cx.terminal.wait(deadline).context("cannot read the terminal")? {
            match input {
                Input::Key(_) => _ = echo_until.get_or_insert_with(|| Instant::now() + ECHO_TIME),
                Input::Resize => publish_width(&screen.cx),
                _ => {}
            }
            screen.input(input);
        }
    }
    Ok(())
}

fn frame_if_due(screen: &mut Screen) {
    let (tab, cx, painter) = screen.current();
    painter.frame_if_due(tab, cx);
}

fn publish_width(cx: &Context) {
    cx.engine.scripts.fact(None, "width", cx.terminal.size().width.into());
}

/// Returns whether messages may be left.
fn receive_for_a_while(screen: &mut Screen, inbox: &Receiver<Message>) -> bool {
    let until = Instant::now() + OUTPUT_BUDGET;
    while let Ok(message) = inbox.try_recv() {
        receive(message, screen);
        if Instant::now() >= until {
            return true;
        }
    }
    false
}

fn receive(message: Message, screen: &mut Screen) {
    let cx = &mut screen.cx;
    match message {
        Message::Engine(message) => cx.engine.handle(message),
        // Outside the transcript, only what stands over it shows code.
        Message::Highlighted if cx.areas.panels.is_empty() && cx.areas.ask.is_empty() => {
            cx.damage(Damage::Transcript)
        }
        Message::Highlighted => cx.damage(Damage::All),
    }
    screen.take_events();
}

fn open_first_panes(FirstPanes { layout, programs }: FirstPanes, screen: &mut Screen) {
    let (tab, cx, _) = screen.current();
    draw::tile_screen(tab, cx);
    if let Some(name) = layout {
        commands::run(&Binding::with("pane.layout", json!({ "name": name })), tab, cx);
    }
    for program in programs {
        commands::run(&Binding::with("pane.open", json!({ "run": program })), tab, cx);
    }
    tab.panes.set.focus_first();
    screen.update();
}

fn stop(mut screen: Screen, inbox: &Receiver<Message>) -> Ending {
    let exit = screen.exit.take().unwrap_or(Ok(0));
    screen.cx.engine.stop();
    for tab in screen.tabs.values_mut() {
        tab.panes.set = Default::default();
    }
    let (tab, cx, painter) = screen.current();
    painter.inline.leave(tab, cx);
    cx.terminal.close();
    screen.save_drafts();
    // Prompts that the agent hands back must still be kept.
    let deadline = Instant::now() + STOP_TIMEOUT;
    while !screen.cx.engine.has_stopped()
        && let Ok(message) = inbox.recv_timeout(deadline.saturating_duration_since(Instant::now()))
    {
        if let Message::Engine(message) = message {
            screen.cx.engine.handle(message);
        }
    }
    screen.save_drafts();
    let Context { engine, mut drafts, .. } = screen.cx;
    // Unless the user chose to quit, the drafts are left as by a crash.
    if exit == Ok(0) {
        for conversation in engine.conversations() {
            drafts.close(conversation.id);
        }
    }
    for text in drafts.finish() {
        // The terminal may be gone.
        drop(writeln!(io::stderr(), "{}\n{}", tr!("This text could not be saved:"), sanitize(&text)));
    }
    crate::pty::wait_for_shutdown();
    Ending { exit, resumable: engine.resumable() }
}

/// What comes before there is a waker is found all the same, since the inbox is read before the first sleep.
fn mailbox(waker: Arc<OnceLock<Sink<()>>>) -> (Sink<Message>, Receiver<Message>) {
    let (sender, receiver) = mpsc::channel();
    let sink = Sink::new(move |message| {
        if sender.send(message).is_ok()
            && let Some(waker) = waker.get()
        {
            waker.send(());
        }
    });
    (sink, receiver)
}
