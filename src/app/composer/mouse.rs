//! The mouse on the composer and its popup.

use ratatui::layout::Position;

use crate::app::{App, Damage};
use crate::composer::{Edit, Extent, Motion};
use crate::render;
use crate::script::Binding;
use crate::terminal::{MouseButton, MouseEvent, MouseEventKind};

impl App {
    /// Returns whether the event was the composer's.
    pub(in crate::app) fn mouse_on_composer(&mut self, event: MouseEvent) -> bool {
        let at = Position::new(event.column, event.row);
        let area = self.areas.composer;
        let on_text = area.contains(at) && self.areas.panel_at(at).is_none();
        let tab = &mut self.tabs[self.current];
        let text = render::composer::text_area(&tab.composer, area, &self.theme);
        let popup = render::composer::popup_list(&tab.composer.completion, self.areas.popup);
        let (editor, completion) = (&mut tab.composer.editor, &mut tab.composer.completion);
        // One row past an edge scrolls by one row.
        let row = (i32::from(at.y) - i32::from(text.y)).clamp(-1, text.height.into());
        let column = at.x.saturating_sub(text.x);
        match event.kind {
            MouseEventKind::ScrollUp if popup.contains(at) => _ = completion.step(-1),
            MouseEventKind::ScrollDown if popup.contains(at) => _ = completion.step(1),
            MouseEventKind::Down(MouseButton::Left) if popup.contains(at) => {
                let item = completion.top + usize::from(at.y - popup.y);
                if item < completion.items.len() {
                    completion.selected = Some(item);
                    self.run(&Binding::new("completion.choose"));
                }
            }
            MouseEventKind::ScrollUp if on_text && text.height > 1 => {
                _ = editor.apply(Edit::Move(Motion::Up))
            }
            MouseEventKind::ScrollDown if on_text && text.height > 1 => {
                _ = editor.apply(Edit::Move(Motion::Down))
            }
            MouseEventKind::Down(MouseButton::Left) if on_text => {
                let position = editor.position_at(column, row.clamp(0, i32::from(text.height.max(1)) - 1));
                if !editor.unfold(position) {
                    editor.place(position);
                    self.composers.dragging = true;
                }
                completion.close();
                tab.panels.blur();
            }
            MouseEventKind::Drag(MouseButton::Left) if self.composers.dragging => {
                let position = editor.position_at(column, row);
                editor.select(editor.anchor().unwrap_or(editor.caret()), position, Extent::Between);
            }
            MouseEventKind::Up(MouseButton::Left) if self.composers.dragging => {
                self.composers.dragging = false
            }
            _ => return false,
        }
        self.damage(Damage::All);
        true
    }
}
