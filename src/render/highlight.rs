//! Syntax colours, worked out on a thread of their own.
//!
//! Asking never waits: a line comes back plain until its colours are cached. A line's key covers all the
//! lines before it, so a block that grows as it streams costs only its new lines.

use std::cell::Cell;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use ratatui::style::Style;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use super::{Piece, Theme};
use crate::base::Sink;

/// A longer line is generated or minified, and can hold a regular expression for seconds.
const LONGEST_LINE: usize = 1000;
/// Lines that are cached before the ones no longer asked for are dropped.
const CACHED_LINES: usize = 4096;
/// A line stays at least this long, so that a layout larger than the cache still gets all its colours.
const SHORTEST_STAY: Duration = Duration::from_secs(10);
const REPORT_EVERY: Duration = Duration::from_millis(100);

/// TextMate scopes and their tones. The first that fits the innermost scope wins.
const SCOPES: [(&str, &str); 24] = [
    ("comment", "syntax.comment"),
    ("meta.mapping.key", "syntax.property"),
    ("string", "syntax.string"),
    ("constant", "syntax.constant"),
    ("support.constant", "syntax.constant"),
    ("variable.language", "syntax.constant"),
    ("keyword.operator.word", "syntax.keyword"),
    ("keyword.operator", "syntax.operator"),
    ("keyword", "syntax.keyword"),
    ("storage", "syntax.keyword"),
    ("entity.name.function", "syntax.function"),
    ("variable.function", "syntax.function"),
    ("support.function", "syntax.function"),
    ("support.macro", "syntax.function"),
    ("entity.name.tag", "syntax.property"),
    ("entity.other.attribute-name", "syntax.property"),
    ("entity.name", "syntax.type"),
    ("entity.other.inherited-class", "syntax.type"),
    ("support.type", "syntax.type"),
    ("support.class", "syntax.type"),
    ("markup.heading", "syntax.keyword"),
    ("markup.raw", "syntax.string"),
    ("markup.inserted", "diff.added.sign"),
    ("markup.deleted", "diff.removed.sign"),
];

/// The byte at which each run of a line ends, and its tone.
type Tokens = Arc<[(usize, Option<&'static str>)]>;

struct PendingLine {
    language: Arc<str>,
    previous: u64,
    key: u64,
    text: String,
}

#[derive(Default)]
struct Shared {
    /// `None` while the worker has the line.
    lines: Cache<Option<Tokens>>,
    /// The line coloured last. While a line streams in, it stands in for the longer one.
    latest: Option<(PendingLine, Tokens)>,
    ready: Option<Sink<()>>,
}

static SHARED: LazyLock<Mutex<Shared>> = LazyLock::new(Mutex::default);
static EPOCH: AtomicU64 = AtomicU64::new(0);
static WORKER: LazyLock<Sender<PendingLine>> = LazyLock::new(|| {
    let (sender, jobs) = mpsc::channel();
    // Without the thread, code stays plain.
    drop(std::thread::Builder::new().name("highlight".into()).spawn(move || work(&jobs)));
    sender
});

thread_local! {
    static MISSES: Cell<u64> = const { Cell::new(0) };
}

/// Tells `sink` whenever more colours are ready.
pub fn on_ready(sink: Sink<()>) {
    SHARED.lock().ready = Some(sink);
}

/// Grows whenever more colours are ready.
pub fn epoch() -> u64 {
    EPOCH.load(Ordering::Acquire)
}

/// Runs `layout`. If it lacked some colours, also gives the [`epoch`] past which to run it again.
pub fn watch<T>(layout: impl FnOnce() -> T) -> (T, Option<u64>) {
    let (epoch, misses) = (epoch(), MISSES.get());
    let result = layout();
    (result, (MISSES.get() != misses).then_some(epoch))
}

/// Tells [`watch`] that the layout under way lacks something, which will be [`announce`]d.
pub(super) fn note_missing() {
    MISSES.set(MISSES.get() + 1);
}

pub(super) fn announce() {
    EPOCH.fetch_add(1, Ordering::Release);
    let ready = SHARED.lock().ready.clone();
    if let Some(ready) = ready {
        ready.send(());
    }
}

/// A place in a block of code. A clone carries on from the same line.
#[derive(Clone, Debug, PartialEq)]
pub struct Highlighter {
    language: Arc<str>,
    key: u64,
}

impl Highlighter {
    /// `language` is a name, an extension or a path; with an empty one, lines stay plain.
    pub fn new(language: &str) -> Self {
        Self { language: language.into(), key: chain(0, language) }
    }

    /// The next line, which is sanitized and has no line break, in `syntax` tones over `base`.
    pub fn line(&mut self, text: &str, base: Style, theme: &Theme) -> Vec<Piece> {
        let tokens = self.tokens(text).unwrap_or_default();
        let mut start = 0;
        let runs = tokens.iter().copied().chain([(text.len(), None)]).filter_map(|(end, tone)| {
            let run = text.get(std::mem::replace(&mut start, end)..end).filter(|run| !run.is_empty())?;
            let style = tone.map_or(base, |tone| base.patch(theme.tone(tone)));
            Some(Piece { text: run.to_owned(), style, ..Piece::default() })
        });
        runs.collect()
    }

    /// Goes past a line that is not drawn.
    pub fn pass(&mut self, text: &str) {
        self.tokens(text);
    }

    fn tokens(&mut self, text: &str) -> Option<Tokens> {
        if self.language.is_empty() || text.len() > LONGEST_LINE {
            return None;
        }
        let previous = self.key;
        self.key = chain(previous, text);
        let mut shared = SHARED.lock();
        match shared.lines.get(self.key) {
            Some(Some(tokens)) => return Some(tokens.clone()),
            Some(None) => {}
            None => {
                shared.lines.insert(self.key, None);
                let job = PendingLine {
                    language: self.language.clone(),
                    previous,
                    key: self.key,
                    text: text.into(),
                };
                drop(WORKER.send(job));
            }
        }
        note_missing();
        let (latest, tokens) = shared.latest.as_ref()?;
        (latest.previous == previous && text.starts_with(&latest.text)).then(|| tokens.clone())
    }
}

fn chain(previous: u64, text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    (previous, text).hash(&mut hasher);
    hasher.finish()
}

fn work(jobs: &Receiver<PendingLine>) {
    let syntaxes = two_face::syntax::extra_newlines();
    let tones: Vec<_> =
        SCOPES.iter().filter_map(|&(scope, tone)| Some((Scope::new(scope).ok()?, tone))).collect();
    let mut states = Cache::<(ParseState, ScopeStack)>::default();
    while let Ok(first) = jobs.recv() {
        let started = Instant::now();
        for job in std::iter::once(first).chain(jobs.try_iter()) {
            let fresh = || Some((ParseState::new(find(&syntaxes, &job.language)?), ScopeStack::new()));
            let state = states.get(job.previous).cloned().or_else(fresh);
            let tokens = state.map_or_else(Tokens::default, |mut state| {
                let tokens = tokenize(&job.text, &mut state, &syntaxes, &tones);
                states.insert(job.key, state);
                tokens
            });
            let mut shared = SHARED.lock();
            shared.lines.insert(job.key, Some(tokens.clone()));
            shared.latest = Some((job, tokens));
            if started.elapsed() > REPORT_EVERY {
                break;
            }
        }
        announce();
    }
}

fn find<'a>(syntaxes: &'a SyntaxSet, language: &str) -> Option<&'a SyntaxReference> {
    let file = match language.rsplit('/').next()? {
        "shell" | "console" => "sh",
        "jsx" => "tsx",
        file => file,
    };
    syntaxes
        .find_syntax_by_token(file)
        .or_else(|| syntaxes.find_syntax_by_extension(file.rsplit_once('.')?.1))
}

fn tokenize(
    text: &str,
    (parser, stack): &mut (ParseState, ScopeStack),
    syntaxes: &SyntaxSet,
    tones: &[(Scope, &'static str)],
) -> Tokens {
    let mut tokens: Vec<(usize, Option<&str>)> = Vec::new();
    let mut close = |end: usize, stack: &ScopeStack| {
        let tone_of = |scope: &Scope| tones.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
        let tone = stack.as_slice().iter().rev().find_map(tone_of).map(|&(_, tone)| tone);
        match tokens.last_mut() {
            Some(last) if last.1 == tone => last.0 = end,
            Some(last) if last.0 == end => {}
            _ => tokens.push((end, tone)),
        }
    };
    for (at, operation) in parser.parse_line(&format!("{text}\n"), syntaxes).unwrap_or_default() {
        close(at.min(text.len()), stack);
        if stack.apply(&operation).is_err() {
            break;
        }
    }
    close(text.len(), stack);
    tokens.into()
}

/// Two generations: what was not asked for during a whole one is dropped.
struct Cache<T> {
    young: HashMap<u64, T>,
    old: HashMap<u64, T>,
    since: Instant,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { young: HashMap::new(), old: HashMap::new(), since: Instant::now() }
    }
}

impl<T> Cache<T> {
    fn get(&mut self, key: u64) -> Option<&T> {
        if let Some(value) = self.old.remove(&key) {
            self.young.entry(key).or_insert(value);
        }
        self.young.get(&key)
    }

    fn insert(&mut self, key: u64, value: T) {
        if self.young.len() >= CACHED_LINES && self.since.elapsed() > SHORTEST_STAY {
            self.old = std::mem::take(&mut self.young);
            self.since = Instant::now();
        }
        self.young.insert(key, value);
    }
}

/// Runs `layout` until it lacks no colours.
#[cfg(test)]
pub fn when_colored<T>(mut layout: impl FnMut() -> T) -> T {
    loop {
        match watch(&mut layout) {
            (result, None) => return result,
            _ => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::Appearance;

    fn colours(language: &str, lines: &[&str], theme: &Theme) -> Vec<Vec<Piece>> {
        when_colored(|| {
            let mut highlighter = Highlighter::new(language);
            lines.iter().map(|line| highlighter.line(line, Style::new(), theme)).collect()
        })
    }

    #[test]
    fn a_comment_that_spans_lines_is_coloured_by_name_or_by_path() {
        let theme = Theme::shipped("default", Appearance::default());
        for language in ["rust", "Rust", "src/main.rs"] {
            let lines = colours(language, &["/* one", "two */ fn main() {}"], &theme);
            let style_of = |text| lines[1].iter().find(|piece| piece.text == text).map(|piece| piece.style);
            assert_eq!(style_of("two */"), Some(theme.tone("syntax.comment")));
            assert_eq!(style_of("fn"), Some(theme.tone("syntax.keyword")));
        }
    }

    #[test]
    fn an_unknown_language_keeps_its_text() {
        let lines = colours("no-such-language", &["héllo"], &Theme::default());
        assert_eq!(lines, [[Piece { text: "héllo".into(), ..Piece::default() }]]);
    }
}
