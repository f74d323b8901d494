//! Where the last frame put things.

use ratatui::layout::{Position, Rect};

/// The layers of a tab.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LayerId {
    Panels,
    Panes,
    Transcript,
    Ask,
    Composer,
}

#[derive(Clone, Debug, Default)]
pub struct Areas {
    pub header: Rect,
    pub status: Rect,
    pub composer: Rect,
    pub composer_limit: u16,
    /// The composer's completions, over what is next to it.
    pub popup: Rect,
    pub notices: Rect,
    pub ask: Rect,
    /// The transcript with the panels docked around it.
    pub body: Rect,
    pub transcript: Rect,
    /// From back to front, with their borders.
    pub panels: Vec<(String, Rect)>,
    /// Whether something is drawn over the transcript or the composer.
    pub overlaid: bool,
}

impl Areas {
    pub fn panel_at(&self, at: Position) -> Option<&str> {
        self.panels.iter().rev().find(|(_, area)| area.contains(at)).map(|(name, _)| name.as_str())
    }

    /// The layer that was painted last at a cell. The panes have all that no other layer does.
    pub fn layer_at(&self, at: Position) -> LayerId {
        if self.ask.contains(at) {
            LayerId::Ask
        } else if self.popup.contains(at) {
            LayerId::Composer
        } else if self.panel_at(at).is_some() {
            LayerId::Panels
        } else if self.composer.contains(at) {
            LayerId::Composer
        } else if self.transcript.contains(at) {
            LayerId::Transcript
        } else {
            LayerId::Panes
        }
    }
}
