//! The popup that shows how a key sequence can go on.

use std::collections::BTreeMap;

use ratatui::layout::{Margin, Rect};

use super::{Frame, panel};
use crate::app::App;
use crate::render::{self, Piece, Row};
use crate::script::spell;

#[derive(Default)]
pub struct Following {
    typed: String,
    /// What is left to press, and what that does.
    choices: BTreeMap<String, String>,
}

impl App {
    pub(super) fn following_keys(&self) -> Following {
        if self.panes.prefixed {
            let typed = self.hints.get("pane.prefix").cloned().unwrap_or_default();
            return Following { typed, choices: self.pane_choices() };
        }
        if self.keys.pending.is_empty() {
            return Following::default();
        }
        let mut choices = BTreeMap::new();
        for context in self.contexts() {
            for (rest, binding) in self.document.keymap.following(&context, &self.keys.pending) {
                let title =
                    self.document.commands.get(&binding.command).and_then(|command| command.title.clone());
                let arguments = binding.args.as_object().into_iter().flat_map(|args| args.values());
                let words =
                    arguments.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
                let meaning = words
                    .fold(title.unwrap_or_else(|| binding.command.clone()), |text, word| text + " " + &word);
                choices.entry(spell(rest)).or_insert(meaning);
            }
        }
        Following { typed: spell(&self.keys.pending), choices }
    }
}

/// In the bottom right corner of `body`, in as many columns as it takes.
pub fn draw(following: &Following, body: Rect, frame: &mut Frame) {
    let theme = frame.theme;
    let Some(key_width) = following.choices.keys().map(|keys| render::width(keys)).max() else { return };
    if body.height < 3 || body.width < 5 {
        return;
    }
    let row = |(keys, meaning): (&String, &String)| {
        let keys = Piece::new(format!("{keys:key_width$}  "), theme.tone("key"));
        Row::new(vec![keys, Piece::new(meaning, theme.tone("text"))])
    };
    let rows: Vec<_> = following.choices.iter().map(row).collect();
    let columns = rows.len().div_ceil(usize::from(body.height - 2));
    let height = rows.len().div_ceil(columns);
    let widest = rows.iter().map(Row::width).max().unwrap_or_default();
    let column_width = (widest + 2).min(usize::from(body.width - 2) / columns);
    let (width, outer_height) = ((column_width * columns) as u16 + 2, height as u16 + 2);
    let area = Rect::new(body.right() - width, body.bottom() - outer_height, width, outer_height);
    panel::boxed(&following.typed, theme.tone("border"), area, frame);
    let inside = area.inner(Margin::new(2, 1));
    for (at, row) in rows.iter().enumerate() {
        let (x, y) = (inside.x + (at / height * column_width) as u16, inside.y + (at % height) as u16);
        let cell = Rect::new(x, y, column_width as u16, 1).intersection(inside);
        frame.paint(&render::truncate(&row.pieces, column_width.saturating_sub(2)), cell);
    }
}
