//! Keeps the composer's popup filled with what fits the text at the caret.

use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::slash;
use crate::app::input::Focus;
use crate::app::{App, Damage};
use crate::base::fuzzy::Query;
use crate::composer::FileIndex;
use crate::composer::completion::{Item, Token, Trigger};
use crate::composer::vim::Mode;
use crate::harness::Slot;

/// A workspace that is walked this quickly is walked again for every path that the user starts.
const QUICK_WALK: Duration = Duration::from_millis(500);
/// A slower one rests for this many times as long as its walk took.
const WALK_REST: u32 = 10;

#[derive(Default)]
pub struct Completing {
    /// The tab, revision, caret and trigger that the popup was filled for.
    seen: Option<(Slot, u64, usize, Option<Trigger>)>,
    was_open: bool,
    /// Tab was pressed, and what it would complete is still being fetched.
    owed: bool,
    /// The paths of the workspace that was last asked for.
    files: Option<Files>,
    /// Whether the path being typed has had its walk.
    walked: bool,
    /// The command whose argument is being typed, and its choices once Lua has given them.
    arguments: Option<(String, Option<Vec<Item>>)>,
}

struct Files {
    root: PathBuf,
    index: Option<FileIndex>,
    /// `None` during a walk.
    rested_at: Option<Instant>,
}

struct Offer {
    range: Range<usize>,
    items: Vec<Item>,
    select: bool,
    /// What Tab takes without showing the others.
    obvious: Option<usize>,
    note: Option<&'static str>,
    /// Whether better items may be on their way.
    fetching: bool,
}

impl App {
    pub(super) fn follow_completion(&mut self) {
        let tab = self.current();
        let (editor, completion) = (&tab.composer.editor, &tab.composer.completion);
        let now = Some((tab.slot, editor.revision(), editor.caret(), completion.trigger));
        if self.focus() != Focus::Composer || tab.composer.vim.mode() != Mode::Insert {
            self.current_mut().composer.completion.close();
        } else if self.composers.completing.seen != now {
            (self.composers.completing.seen, self.composers.completing.owed) = (now, false);
            self.fill_popup();
        }
        let open = self.current().composer.completion.is_open();
        if std::mem::replace(&mut self.composers.completing.was_open, open) != open {
            self.damage(Damage::All);
        }
    }

    /// Tab: takes the obvious completion, or shows the choices.
    pub(in crate::app) fn complete(&mut self) {
        self.current_mut().composer.completion.ask();
        self.follow_completion();
        self.composers.completing.owed = true;
        self.fill_popup();
    }

    /// Lua has listed what `command` takes.
    pub(in crate::app) fn offer_arguments(&mut self, command: &str, items: Vec<Item>) {
        if let Some((_, known)) =
            self.composers.completing.arguments.as_mut().filter(|(name, _)| name == command)
        {
            *known = Some(items);
            self.fill_popup();
        }
    }

    fn fill_popup(&mut self) {
        let offer = self.find_offer();
        let composer = &mut self.tabs[self.current].composer;
        let completing = &mut self.composers.completing;
        let Some(Offer { range, items, select, obvious, note, fetching }) = offer else {
            (completing.walked, completing.owed, completing.arguments) = (false, false, None);
            if composer.completion.trigger.is_some() {
                composer.completion.close();
            }
            return;
        };
        let owed = std::mem::take(&mut completing.owed);
        completing.owed = owed && fetching && items.is_empty();
        composer.completion.offer(
            range,
            items,
            select,
            note.map(|note| self.theme.translate(note).to_owned()),
        );
        if owed && obvious.is_some() {
            composer.completion.selected = obvious;
            composer.completion.accept(&mut composer.editor);
        }
    }

    fn find_offer(&mut self) -> Option<Offer> {
        let composer = &self.current().composer;
        let trigger = composer.completion.trigger?;
        let token = Token::at_caret(&composer.editor)?;
        let mut any_word = false;
        if let Some(line) = token.command_line {
            let (name, rest) = line.split_once(' ').unzip();
            match name.zip(rest).and_then(|(name, rest)| Some((name, rest, self.slash_hint(name)?))) {
                Some((_, _, hint))
                    if ["path", "file"].iter().any(|word| hint.to_lowercase().contains(word)) =>
                {
                    any_word = true;
                }
                Some(_) if token.text.starts_with('@') || token.text.contains('/') && self.is_prose(line) => {
                }
                Some((name, rest, _)) => return Some(self.argument_offer(name.to_owned(), rest.to_owned())),
                None if line.contains(['/', '@']) => {}
                None => {
                    let (items, select) = self.command_items(line);
                    let obvious = (!items.is_empty()).then_some(0);
                    let offer = Offer {
                        range: 0..token.range.end,
                        items,
                        select,
                        obvious,
                        note: None,
                        fetching: false,
                    };
                    return Some(offer);
                }
            }
        }
        let workspace = self.current().cwd().to_owned();
        token.path_query(&workspace, trigger, any_word)?;
        self.walk(&workspace);
        let token = Token::at_caret(&self.current().composer.editor)?;
        let query = token.path_query(&workspace, trigger, any_word)?;
        let Files { index, rested_at, .. } = self.composers.completing.files.as_ref()?;
        let items = index.as_ref().map(|index| token.paths(query, index)).unwrap_or_default();
        let note = match index {
            None => Some("Looking for files…"),
            Some(index) => index.is_partial().then_some("This workspace has too many files to list them all"),
        };
        // A path that is typed in full needs no completing, so Enter sends it.
        let select = !query.ends_with('/') && items.iter().all(|item| item.label != query)
            || trigger == Trigger::Asked;
        let obvious =
            if token.text.starts_with('@') { (!items.is_empty()).then_some(0) } else { only(&items, query) };
        Some(Offer { range: token.range, items, select, obvious, note, fetching: rested_at.is_none() })
    }

    /// Whether what follows the command in `line` is free text, as for a skill, and not one of its choices.
    fn is_prose(&self, line: &str) -> bool {
        let name = line.split(' ').next().unwrap_or_default();
        self.document.slash(name).is_none_or(|(_, command)| command.complete.is_none())
    }

    fn argument_offer(&mut self, name: String, typed: String) -> Offer {
        let document = self.document.clone();
        let lister = document.slash(&name).filter(|(_, command)| command.complete.is_some());
        let (slot, known) = (self.current().slot, &mut self.composers.completing.arguments);
        match lister {
            Some((command, _)) if known.as_ref().is_none_or(|(known, _)| known != command) => {
                *known = Some((command.to_owned(), None));
                self.scripts.complete(slot, command);
            }
            Some(_) => {}
            None => *known = None,
        }
        let listed = self.composers.completing.arguments.as_ref().map(|(_, items)| items);
        let words = slash::words_of_hint(self.slash_hint(&name).unwrap_or_default()).map(Item::word);
        let choices: Vec<_> = words.chain(listed.into_iter().flatten().flatten().cloned()).collect();
        let ranked = Query::new(&typed).rank(choices.iter().map(|item| item.label.as_str()));
        let finished = choices.iter().any(|item| item.label == typed.trim());
        let items: Vec<_> = ranked.into_iter().filter(|_| !finished).map(|at| choices[at].clone()).collect();
        let caret = self.current().composer.editor.caret();
        let (obvious, fetching) = ((!items.is_empty()).then_some(0), listed.is_some_and(Option::is_none));
        Offer { range: caret - typed.len()..caret, items, select: false, obvious, note: None, fetching }
    }

    /// Starts reading the workspace's paths, unless they are fresh enough.
    fn walk(&mut self, root: &std::path::Path) {
        let completing = &mut self.composers.completing;
        let walked = std::mem::replace(&mut completing.walked, true);
        match &mut completing.files {
            Some(files) if files.root == root => {
                if walked || files.rested_at.take_if(|at| *at <= Instant::now()).is_none() {
                    return;
                }
            }
            files => *files = Some(Files { root: root.to_owned(), index: None, rested_at: None }),
        }
        let (root, started) = (root.to_owned(), Instant::now());
        self.in_background(
            move || (FileIndex::build(&root), root),
            move |app, (index, root)| {
                let Some(files) = app.composers.completing.files.as_mut().filter(|files| files.root == root)
                else {
                    return;
                };
                let took = started.elapsed();
                let rest = if took < QUICK_WALK { Duration::ZERO } else { took * WALK_REST };
                (files.index, files.rested_at) = (Some(index), Some(Instant::now() + rest));
                app.fill_popup();
            },
        );
    }
}

/// The only item, or the only one that starts with `typed`.
fn only(items: &[Item], typed: &str) -> Option<usize> {
    let fits = |item: &Item| items.len() == 1 || item.label.starts_with(typed);
    let first = items.iter().position(fits)?;
    // A folder stands for all that is in it.
    let label = &items[first].label;
    let covered = |item: &Item| label.ends_with('/') && item.label.starts_with(label);
    items[first + 1..].iter().all(|item| !fits(item) || covered(item)).then_some(first)
}
