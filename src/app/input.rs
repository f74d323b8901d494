//! Keys, pastes and the mouse, on their way to a layer.

use std::time::{Duration, Instant};

use ratatui::layout::Position;

use super::areas::LayerId;
use super::context::Context;
use super::keys;
use super::pacing::Damage;
use super::tab::Tab;
use crate::terminal::{Input, MouseEvent, MouseEventKind};

/// The longest that keys wait for a Lua command to open what they may be meant for.
const LUA_WAIT: Duration = Duration::from_millis(500);

/// Until when keys and pastes must wait, if Lua may be about to open a panel for them.
pub fn waits_until(tab: &Tab, cx: &Context) -> Option<Instant> {
    let since = cx.engine.scripts.starting_since().max(tab.panels.opening_since())?;
    Some(since + LUA_WAIT).filter(|until| Instant::now() < *until)
}

pub fn must_wait(input: &Input, tab: &Tab, cx: &Context) -> bool {
    match input {
        Input::Key(_) | Input::Paste(_) | Input::Burst if !cx.keyboard.waiting.is_empty() => true,
        Input::Key(key) if waits_until(tab, cx).is_some() => {
            !cx.engine.document.keymap.runs_any("global", *key, &["app.quit"])
        }
        Input::Paste(_) => waits_until(tab, cx).is_some(),
        _ => false,
    }
}

pub fn paste(text: &str, tab: &mut Tab, cx: &mut Context) {
    keys::release_held_answer(tab, cx);
    keys::close_yielding_panel(text, tab, cx);
    let focus = tab.focus();
    tab.layer_mut(focus).paste(text, cx);
    keys::note_typing(focus, cx);
    if focus != LayerId::Panes {
        cx.damage(tab.edit_damage());
    }
}

/// An event goes to the layer under the pointer. From a press to its release, `grab` keeps them with that layer.
pub fn mouse(event: MouseEvent, grab: &mut Option<LayerId>, tab: &mut Tab, cx: &mut Context) {
    let under = cx.areas.layer_at(Position::new(event.column, event.row));
    let layer = match event.kind {
        MouseEventKind::Down(_) => {
            keys::release_held_answer(tab, cx);
            if under != LayerId::Panels {
                tab.panels.blur();
                if under != LayerId::Panes {
                    tab.panes.leave();
                }
            }
            cx.damage(Damage::All);
            Some(*grab.insert(under))
        }
        MouseEventKind::Drag(_) => *grab,
        MouseEventKind::Up(_) => grab.take(),
        _ => Some(under),
    };
    if let Some(layer) = layer {
        tab.layer_mut(layer).mouse(event, cx);
    }
}
