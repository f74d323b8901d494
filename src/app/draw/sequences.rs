//! The popup that shows how a key sequence can go on.

use std::collections::BTreeMap;

use ratatui::layout::{Margin, Rect};

use crate::app::frame::{Frame, Look};
use crate::app::keyboard::Keyboard;
use crate::app::panels::chrome;
use crate::app::tab::Tab;
use crate::render::{self, Piece, Row};
use crate::script::spell;
use crate::terminal::Key;

/// What is left to press, and what that does.
type Choices = BTreeMap<String, String>;

fn sequence_choices(tab: &Tab, pending: &[Key], Look { document, .. }: Look) -> Choices {
    let mut choices = Choices::new();
    for context in tab.key_contexts() {
        for (rest, binding) in document.keymap.following(&context, pending) {
            let title = document.commands.get(&binding.command).and_then(|command| command.title.clone());
            let arguments = binding.args.as_object().into_iter().flat_map(|args| args.values());
            let words =
                arguments.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
            let meaning =
                words.fold(title.unwrap_or_else(|| binding.command.clone()), |text, word| text + " " + &word);
            choices.entry(spell(rest)).or_insert(meaning);
        }
    }
    choices
}

/// What can follow the panes' prefix, with all the keys of one command on one row.
fn pane_choices(pending: &[Key], Look { document, theme, .. }: Look) -> Choices {
    let mut commands = BTreeMap::<_, Vec<_>>::new();
    for (rest, binding) in document.keymap.following("pane", pending) {
        commands.entry(&binding.command).or_default().push(spell(rest));
    }
    let row = |(name, keys): (&String, Vec<String>)| {
        let command = document.commands.get(name);
        let meaning =
            command.and_then(|command| command.title.as_ref().or(command.hint.as_ref())).unwrap_or(name);
        let keys = match &keys[..] {
            [down, .., up] if keys.len() == 4 && down.ends_with("down") && up.ends_with("up") => {
                down.replace("down", theme.translate("arrows"))
            }
            [first, _, _, .., last] => format!("{first}{}{last}", theme.glyph("ellipsis")),
            few => few.join(" "),
        };
        (keys, meaning.clone())
    };
    commands.into_iter().map(row).collect()
}

/// In the bottom right corner of `body`, in as many columns as it takes.
pub fn paint(tab: &Tab, keyboard: &Keyboard, body: Rect, frame: &mut Frame) {
    let (look, theme) = (frame.look, frame.look.theme);
    let (typed, choices) = match (keyboard.prefixed, keyboard.pending.as_slice()) {
        (true, _) if keyboard.prefix_hint_due.is_some() => return,
        (true, pending) => {
            (look.keys.get("pane.prefix").cloned().unwrap_or_default(), pane_choices(pending, look))
        }
        (false, []) => return,
        (false, pending) => (spell(pending), sequence_choices(tab, pending, look)),
    };
    let Some(key_width) = choices.keys().map(|keys| render::width(keys)).max() else { return };
    if body.height < 3 || body.width < 5 {
        return;
    }
    let row = |(keys, meaning): (&String, &String)| {
        let keys = Piece::new(format!("{keys:key_width$}  "), theme.tone("key"));
        Row::new(vec![keys, Piece::new(meaning, theme.tone("text"))])
    };
    let rows: Vec<_> = choices.iter().map(row).collect();
    let columns = rows.len().div_ceil(usize::from(body.height - 2));
    let height = rows.len().div_ceil(columns);
    let widest = rows.iter().map(Row::width).max().unwrap_or_default();
    let column_width = (widest + 2).min(usize::from(body.width - 2) / columns);
    let (width, outer_height) = ((column_width * columns) as u16 + 2, height as u16 + 2);
    let area = Rect::new(body.right() - width, body.bottom() - outer_height, width, outer_height);
    chrome::boxed(&typed, theme.tone("border"), area, frame);
    let inside = area.inner(Margin::new(2, 1));
    for (at, row) in rows.iter().enumerate() {
        let (x, y) = (inside.x + (at / height * column_width) as u16, inside.y + (at % height) as u16);
        let cell = Rect::new(x, y, column_width as u16, 1).intersection(inside);
        frame.paint(&render::truncate(&row.pieces, column_width.saturating_sub(2)), cell);
    }
}
