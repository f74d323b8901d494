//! From a key to a command: contexts, sequences, and the letter that may be an answer.

use std::time::Instant;

use super::areas::LayerId;
use super::asks::{Asking, Obstacle, choices};
use super::commands::run;
use super::context::Context;
use super::layer::Layer;
use super::pacing::Damage;
use super::tab::Tab;
use crate::composer::vim::Mode;
use crate::pty;
use crate::script::{Binding, Lookup};
use crate::terminal::{Key, KeyCode};

/// The contexts whose keys count as typing, which keeps an ask from taking the next one.
const WRITING: [&str; 7] = ["composer", "editor", "completion", "insert", "normal", "operator", "visual"];

/// The commands that go to another tab.
const LEAVING: [&str; 4] = ["tab.attend", "tab.next", "tab.previous", "tab.show"];

pub fn press(key: Key, tab: &mut Tab, cx: &mut Context) {
    pty::note_typing();
    if cx.keyboard.prefixed || tab.focus() == LayerId::Panes {
        press_in_pane(key, tab, cx);
    } else if !confirms_held_answer(key, tab, cx) && !enters_question(key, tab, cx) {
        look_up(key, tab, cx);
    }
}

fn look_up(key: Key, tab: &mut Tab, cx: &mut Context) {
    let mut sequence = std::mem::take(&mut cx.keyboard.pending);
    if !sequence.is_empty() {
        cx.damage(Damage::All);
    }
    sequence.push(key);
    let (document, focus) = (cx.engine.document.clone(), tab.focus());
    for context in tab.key_contexts() {
        match document.keymap.lookup(&context, &sequence) {
            Lookup::None => {}
            Lookup::Pending => {
                cx.keyboard.pending = sequence;
                return cx.damage(Damage::All);
            }
            Lookup::Matched(binding) if context == "approval" && key.text().is_some() => {
                if let Some(asking) = &mut tab.ask.asking
                    && asking.approval().is_some_and(|approval| choices::is_offered(approval, binding))
                {
                    asking.guard.hold(key, binding.clone(), !tab.composer.draft.is_empty(), Instant::now());
                    return cx.damage(Damage::All);
                }
            }
            Lookup::Matched(binding) => {
                if run(binding, tab, cx) {
                    if WRITING.contains(&context.as_str()) {
                        // The focus from before, since emptying the draft would give it to a question.
                        note_typing(focus, cx);
                    }
                    return;
                }
            }
        }
    }
    // An unfinished sequence of letters, such as the `j` of `j k`, was typing after all.
    sequence.pop();
    match sequence.iter().map(Key::text).collect::<Option<String>>() {
        Some(text) if !text.is_empty() => {
            type_text(&text, tab, cx);
            // In vim's other modes, the whole of a mistyped command is dropped.
            if tab.focus() != LayerId::Composer || tab.composer.draft.vim.mode() == Mode::Insert {
                press(key, tab, cx);
            }
        }
        Some(_) => type_key(key, tab, cx),
        None => {}
    }
}

/// All keys are the program's, but for the prefix and the keys after it.
fn press_in_pane(key: Key, tab: &mut Tab, cx: &mut Context) {
    let document = cx.engine.document.clone();
    let is_prefix = document.keymap.runs_any("global", key, &["pane.prefix"]);
    let prefixed = std::mem::take(&mut cx.keyboard.prefixed);
    let context = if prefixed { Some("pane".to_owned()) } else { tab.panes.key_contexts().pop() };
    cx.keyboard.prefix_hint_due = None;
    let mut sequence = std::mem::take(&mut cx.keyboard.pending);
    sequence.push(key);
    if is_prefix || context.is_some() {
        cx.damage(Damage::All);
    }
    match context {
        _ if is_prefix && !prefixed => cx.keyboard.await_pane_command(),
        Some(context) if !is_prefix => match document.keymap.lookup(&context, &sequence) {
            Lookup::Pending => {
                cx.keyboard.prefixed = prefixed;
                cx.keyboard.pending = sequence;
            }
            Lookup::Matched(binding) => drop(run(binding, tab, cx)),
            Lookup::None => {}
        },
        _ if tab.focus() == LayerId::Panes => {
            tab.panes.send(|pty| pty.press(key), cx);
            note_typing(LayerId::Panes, cx);
        }
        _ => {}
    }
}

fn type_key(key: Key, tab: &mut Tab, cx: &mut Context) {
    if let Some(letter) = key.text() {
        type_text(letter.encode_utf8(&mut [0; 4]), tab, cx);
    }
}

/// Lets `text` past a panel that yields to typing.
pub fn close_yielding_panel(text: &str, tab: &mut Tab, cx: &mut Context) {
    if !text.trim().is_empty() && tab.panels.focused().is_some_and(|panel| panel.yields) {
        run(&Binding::new("panel.close"), tab, cx);
    }
}

fn type_text(text: &str, tab: &mut Tab, cx: &mut Context) {
    close_yielding_panel(text, tab, cx);
    note_typing(tab.focus(), cx);
    tab.layer_mut(tab.focus()).type_text(text);
    cx.damage(tab.edit_damage());
}

/// Keeps keys from an ask for a while, unless they are going to it.
pub fn note_typing(focus: LayerId, cx: &mut Context) {
    if focus != LayerId::Ask {
        cx.keyboard.typed_at = Some(Instant::now());
    }
}

/// A lone `y` or `n` is an answer if Enter follows, or a key that goes to another tab. Any other key makes it
/// a word's first letter. Returns whether `key` is used up.
fn confirms_held_answer(key: Key, tab: &mut Tab, cx: &mut Context) -> bool {
    if tab.ask.asking.as_ref().is_none_or(|asking| asking.guard.held().is_none()) {
        return false;
    }
    let is_enter = key.code == KeyCode::Enter && key.modifiers.is_empty();
    let leaves = key.text().is_none() && cx.engine.document.keymap.runs_any("global", key, &LEAVING);
    if (is_enter || leaves)
        && tab.composer.draft.is_empty()
        && let Some(held) = tab.ask.asking.as_mut().and_then(|asking| asking.guard.release())
    {
        run(&held.binding, tab, cx);
        return is_enter;
    }
    release_held_answer(tab, cx);
    false
}

/// Takes a letter that might have been an answer as typing.
pub fn release_held_answer(tab: &mut Tab, cx: &mut Context) {
    if let Some(held) = tab.ask.asking.as_mut().and_then(|asking| asking.guard.release()) {
        type_key(held.key, tab, cx);
        tab.update_ask(cx);
    }
}

/// Answers with a letter that has stood alone for long enough. False if there is none.
pub fn send_held_answer(tab: &mut Tab, cx: &mut Context) -> bool {
    let due = tab.ask.asking.as_mut().and_then(|asking| asking.guard.answer(Instant::now()));
    let Some(held) = due else { return false };
    run(&held.binding, tab, cx);
    cx.damage(Damage::All);
    cx.pacing.hurry();
    true
}

/// Returns whether `key` moved the keyboard from a draft to a question, and so is used up.
fn enters_question(key: Key, tab: &mut Tab, cx: &mut Context) -> bool {
    let Some(asking) = &mut tab.ask.asking else { return false };
    let enters = asking.obstacle == Some(Obstacle::Draft)
        && !tab.composer.draft.completion.is_open()
        && cx.engine.document.keymap.runs_any("question", key, &[Asking::ENTER]);
    asking.entered |= enters || asking.obstacle.is_none();
    enters
}
