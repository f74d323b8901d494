//! Keeps the composer's popup filled with what fits the text at the caret.

use std::ops::Range;

use super::slash;
use crate::app::context::Context;
use crate::app::pacing::Damage;
use crate::base::fuzzy::Query;
use crate::base::phrase::composed;
use crate::composer::Composer;
use crate::composer::completion::{Item, Token, Trigger};
use crate::engine::{Engine, session};
use crate::script::Usage;
use crate::tr;

#[derive(Default)]
pub struct Completer {
    /// The revision, caret and trigger that the popup was filled for.
    seen: Option<(u64, usize, Option<Trigger>)>,
    was_open: bool,
    /// Tab was pressed, and what it would complete is still being fetched.
    tab_waits: bool,
    /// Whether the workspace has been looked at since this path was begun.
    has_walked: bool,
    /// The command whose argument is being typed, and its choices once Lua has given them.
    arguments: Option<(String, Option<Vec<Item>>)>,
}

#[derive(Default)]
struct Offer {
    range: Range<usize>,
    items: Vec<Item>,
    /// Whether Enter takes the first.
    select: bool,
    /// What Tab takes without showing the others.
    obvious: Option<usize>,
    note: Option<String>,
    /// Whether better items may be on their way.
    fetching: bool,
}

/// What a slash command says of its argument.
struct Argument {
    /// The words of its hint.
    choices: Vec<String>,
    /// The command, if it lists more with `complete`.
    lister: Option<String>,
}

impl Completer {
    pub fn follow(&mut self, is_typing: bool, draft: &mut Composer, cx: &mut Context) {
        let now = Some((draft.editor.revision(), draft.editor.caret(), draft.completion.trigger));
        if !is_typing {
            draft.completion.close();
        } else if self.seen != now {
            self.seen = now;
            self.tab_waits = false;
            self.fill(draft, cx);
        } else if cx.files.poll() {
            self.fill(draft, cx);
            cx.damage(Damage::All);
        }
        let is_open = draft.completion.is_open();
        if std::mem::replace(&mut self.was_open, is_open) != is_open {
            cx.damage(Damage::All);
        }
    }

    /// Tab: takes the obvious completion, or shows the choices.
    pub fn complete(&mut self, draft: &mut Composer, cx: &mut Context) {
        draft.completion.ask();
        self.follow(true, draft, cx);
        self.tab_waits = true;
        self.fill(draft, cx);
    }

    /// Lua has listed what `command` takes.
    pub fn offer_arguments(
        &mut self,
        command: &str,
        items: Vec<Item>,
        draft: &mut Composer,
        cx: &mut Context,
    ) {
        if let Some((name, listed)) = &mut self.arguments
            && name == command
        {
            *listed = Some(items);
            self.fill(draft, cx);
        }
    }

    fn fill(&mut self, draft: &mut Composer, cx: &mut Context) {
        cx.files.poll();
        let Some(offer) = self.find_offer(draft, cx) else {
            *self = Self { seen: self.seen, was_open: self.was_open, ..Self::default() };
            if draft.completion.trigger.is_some() {
                draft.completion.close();
            }
            return;
        };
        let tab_waited = self.tab_waits;
        self.tab_waits &= offer.fetching && offer.items.is_empty();
        draft.completion.offer(offer.range, offer.items, offer.select, offer.note);
        if tab_waited && offer.obvious.is_some() {
            draft.completion.selected = offer.obvious;
            draft.completion.accept(&mut draft.editor);
        }
    }

    fn find_offer(&mut self, draft: &Composer, cx: &mut Context) -> Option<Offer> {
        let trigger = draft.completion.trigger?;
        let token = Token::at_caret(&draft.editor)?;
        let Some(line) = token.command_line else { return self.paths(&token, trigger, false, cx) };
        match line
            .split_once(char::is_whitespace)
            .and_then(|(name, rest)| Some((argument_of(name, &cx.engine)?, rest)))
        {
            // A command that lists nothing may well take a path.
            Some((Argument { choices, lister: None }, _)) if choices.is_empty() => {
                self.paths(&token, trigger, true, cx)
            }
            Some((argument, _))
                if token.text.starts_with('@') || token.text.contains('/') && argument.lister.is_none() =>
            {
                self.paths(&token, trigger, false, cx)
            }
            Some((argument, typed)) => Some(self.choices(argument, typed, token.range.end, &cx.engine)),
            None if line.contains(['/', '@']) => self.paths(&token, trigger, false, cx),
            None => {
                let (items, select) = slash::commands(line, &cx.engine);
                Some(Offer {
                    range: 0..token.range.end,
                    obvious: first(&items),
                    items,
                    select,
                    ..Offer::default()
                })
            }
        }
    }

    /// With `any_word`, Tab takes a word for a path even if it has no `@` or slash.
    fn paths(&mut self, token: &Token, trigger: Trigger, any_word: bool, cx: &mut Context) -> Option<Offer> {
        let workspace = cx.engine.current().cwd();
        token.path_query(workspace, trigger, any_word)?;
        let refresh = !std::mem::replace(&mut self.has_walked, true);
        cx.files.request(workspace, &cx.engine.paths.home, refresh, cx.terminal.waker());
        let (token, query) = token.as_path(workspace, trigger, any_word, cx.files.index.as_ref())?;
        let (items, note) = match &cx.files.index {
            None => (Vec::new(), Some(tr!("Looking for files…"))),
            Some(index) => (
                token.paths(query, index),
                index.is_partial().then(|| tr!("This workspace has too many files to list them all")),
            ),
        };
        let query = &composed(query);
        // A path that is typed in full needs no completing, so Enter sends it.
        let is_unfinished = !query.ends_with('/') && items.iter().all(|item| composed(&item.label) != *query);
        Some(Offer {
            range: token.range.clone(),
            select: is_unfinished || trigger == Trigger::Asked,
            obvious: if token.text.starts_with('@') { first(&items) } else { only(&items, query) },
            items,
            note,
            fetching: cx.files.is_walking(),
        })
    }

    /// The choices that fit `typed`, which ends at `caret`.
    fn choices(&mut self, argument: Argument, typed: &str, caret: usize, engine: &Engine) -> Offer {
        if self.arguments.as_ref().map(|(command, _)| command) != argument.lister.as_ref() {
            if let Some(command) = &argument.lister {
                engine.scripts.complete(engine.current().id, command);
            }
            self.arguments = argument.lister.map(|command| (command, None));
        }
        let listed = self.arguments.as_ref().map(|(_, items)| items);
        let mut choices: Vec<_> = argument.choices.iter().map(|word| Item::word(word)).collect();
        choices.extend(listed.into_iter().flatten().flatten().cloned());
        let mut items = Vec::new();
        if choices.iter().all(|item| composed(&item.label) != composed(typed.trim())) {
            let ranked = Query::new(typed).rank(choices.iter().map(|item| item.label.as_str()));
            items.extend(ranked.into_iter().map(|at| choices[at].clone()));
        }
        let fetching = listed.is_some_and(Option::is_none);
        Offer {
            range: caret - typed.len()..caret,
            obvious: first(&items),
            items,
            fetching,
            ..Offer::default()
        }
    }
}

/// `None` if there is no command `/name`.
fn argument_of(name: &str, engine: &Engine) -> Option<Argument> {
    let facts = &engine.current().session.facts;
    if let Some((name, command)) = session::slash::find(name, &engine.document, facts) {
        let lister = command.complete.map(|_| name.to_owned());
        return Some(Argument { choices: command.usage.choices.clone(), lister });
    }
    let command = facts.command(name)?;
    Some(Argument { choices: Usage::of(command.hint.as_deref()).choices, lister: None })
}

fn first(items: &[Item]) -> Option<usize> {
    (!items.is_empty()).then_some(0)
}

/// The only item, or the only one that starts with `typed`.
fn only(items: &[Item], typed: &str) -> Option<usize> {
    let fits = |item: &Item| items.len() == 1 || composed(&item.label).starts_with(typed);
    let first = items.iter().position(fits)?;
    // A folder stands for all that is in it.
    let label = &items[first].label;
    let covered = |item: &Item| label.ends_with('/') && item.label.starts_with(label);
    items[first + 1..].iter().all(|item| !fits(item) || covered(item)).then_some(first)
}
