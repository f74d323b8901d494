//! The Lua side, driven as the engine drives it, with real files and threads.

mod document;
mod exposure;
mod plugins;
mod reload;
mod views;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::base::Sink;
use crate::base::paths::Paths;
use crate::harness::SessionId;
use crate::log::{Event, Journal, Record, ToolCall, ToolKind, ToolStatus};
use crate::render::view::Node;
use crate::render::{Theme, view};

const SLOT: SessionId = SessionId(1);
const CORE: [&str; 17] = [
    "agent.request",
    "app.escape",
    "app.quit",
    "approval.allow",
    "composer.insert",
    "composer.text",
    "notify",
    "panel.close",
    "panel.next",
    "panel.next_hunk",
    "panel.open",
    "panel.select",
    "panel.toggle",
    "transcript.post",
    "turn.interrupt",
    "turn.send",
    "turn.steer",
];

struct Home(TempDir);

impl Home {
    fn with(files: &[(&str, &str)]) -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(home.path("~/work")).unwrap();
        files.iter().for_each(|(name, text)| home.save(name, text));
        home
    }

    /// Under the config folder, unless it starts with `~`.
    fn path(&self, name: &str) -> PathBuf {
        let paths = Paths::under(self.0.path());
        paths.config.join(paths.expand(name.as_ref()))
    }

    fn save(&self, name: &str, text: &str) {
        crate::base::files::write_private(&self.path(name), text.as_bytes()).unwrap();
    }

    fn options(&self) -> Options {
        let core = CORE.map(CoreCommand::new).into();
        let flags = json!({ "language": "en" });
        Options {
            paths: Paths::under(self.0.path()),
            clean: false,
            cwd: self.path("~/work"),
            flags,
            core,
            front_end: FrontEnd::Screen,
        }
    }

    fn start(&self) -> Driver {
        let (sink, outputs) = Sink::channel();
        let (scripts, journal) = (Scripts::new(self.options(), sink), Journal::default());
        scripts.open(SLOT, journal.clone());
        let (document, trees, calls, generations, settled) = Default::default();
        let mut driver = Driver { scripts, outputs, journal, document, trees, calls, generations, settled };
        driver.until("the first document", |driver| driver.generations > 0);
        driver
    }
}

/// Stands in for the engine: it keeps the latest of everything, and answers calls that need no one.
struct Driver {
    scripts: Scripts,
    outputs: Receiver<Output>,
    journal: Journal,
    document: Arc<Document>,
    trees: HashMap<View, String>,
    calls: Vec<(u64, String, Value)>,
    generations: u32,
    settled: u32,
}

impl Driver {
    fn until(&mut self, what: &str, done: impl Fn(&Self) -> bool) {
        while !done(self) {
            let Ok(output) = self.outputs.recv_timeout(Duration::from_secs(30)) else {
                panic!("never saw {what}\ntrees: {:#?}\ncalls: {:#?}", self.trees, self.calls);
            };
            let trees = match output {
                Output::Generation { document, trees, .. } => {
                    (self.document, self.generations) = (document, self.generations + 1);
                    trees
                }
                Output::Tree(tree) => vec![tree],
                Output::Call { ticket, command, args, .. } => {
                    if command != "agent.request" && args["wait"] != true {
                        self.scripts.resolve(ticket, Ok(json!((command == "composer.text").then_some(""))));
                    }
                    self.calls.push((ticket, command, args));
                    continue;
                }
                Output::Failed(text) => {
                    self.calls.push((0, "notify".into(), json!({ "text": text, "level": "error" })));
                    continue;
                }
                Output::Progress(Progress::Started) => {
                    self.settled += 1;
                    continue;
                }
                _ => continue,
            };
            self.trees.extend(
                trees.into_iter().map(|tree| (tree.view, tree.node.as_deref().map(text).unwrap_or_default())),
            );
        }
    }

    /// Waits until `view` shows `expected` among its text.
    fn sees(&mut self, view: &View, expected: &str) {
        self.until(expected, |driver| driver.trees.get(view).is_some_and(|text| text.contains(expected)));
    }

    /// Waits for a call of `command`, and takes it.
    fn called(&mut self, command: &str) -> (u64, Value) {
        let find = |driver: &Self| driver.calls.iter().position(|(_, name, _)| name == command);
        self.until(command, |driver| find(driver).is_some());
        let (ticket, _, args) = self.calls.remove(find(self).unwrap());
        (ticket, args)
    }

    fn notice(&mut self) -> String {
        self.called("notify").1["text"].as_str().unwrap().to_owned()
    }

    fn run(&mut self, command: &str, args: Value) {
        self.scripts.run(Invocation {
            session: SLOT,
            binding: Binding::with(command, args),
            panel: None,
            cause: Cause { by_user: true, ask: None },
        });
    }

    fn open(&self, name: &str, selection: Option<&str>) -> View {
        let props = PanelProps { selection: selection.map(String::from), ..PanelProps::default() };
        self.scripts.show(SLOT, View::Panel(name.into()), Props::Panel(props));
        View::Panel(name.into())
    }

    fn log(&self, event: Event) {
        let record = Arc::new(Record::now(event));
        self.journal.append(record.clone());
        self.scripts.logged(SLOT, record);
    }

    fn card(&self, id: i64, call: Arc<ToolCall>) -> View {
        let props = CardProps::of(crate::log::Body::Tool(call), false);
        self.scripts.show(SLOT, View::Card(id), Props::Card(props));
        View::Card(id)
    }
}

fn text(node: &Node) -> String {
    let rows = view::rows(node, 400, &Theme::default());
    rows.iter().map(|row| row.text().trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

fn segment(name: &str) -> View {
    View::Segment(name.into())
}

fn call(title: &str, status: ToolStatus, output: &str) -> Arc<ToolCall> {
    let (id, title, kind) = (title.into(), title.into(), ToolKind::Execute);
    Arc::new(ToolCall { id, title, kind, status, output: output.into(), ..ToolCall::default() })
}
