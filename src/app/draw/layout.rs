//! Dividing the screen. When rows are scarce they go to what the user must act on first.

use ratatui::layout::{Margin, Position, Rect};

use super::{panel, stack};
use crate::app::App;
use crate::app::panels::{Content, OpenPanel};
use crate::render::{self, Theme};
use crate::script::{Panel, Place, Region};

const FLOAT_WIDTH: u16 = 88;
/// With fewer rows in the body than this, a float covers the composer too.
const ROOMY_BODY: u16 = 14;
/// An ask's heading, its keys and some of what it asks.
const LEAST_ASK: u16 = 4;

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
    pub caret: Option<Position>,
}

impl Areas {
    pub fn panel_at(&self, at: Position) -> Option<&str> {
        self.panels.iter().rev().find(|(_, area)| area.contains(at)).map(|(name, _)| name.as_str())
    }
}

impl App {
    pub(super) fn lay_out(&mut self) -> Areas {
        let screen = Rect::from((Position::ORIGIN, self.terminal.size()));
        let tiled = self.tile_screen(screen);
        let screen = tiled.map_or(screen, |tiled| tiled.conversation);
        let has = |region| tiled.is_none() && self.document.settings.layout.order.contains(&region);
        let (layout, theme) = (&self.document.settings.layout, &*self.theme);
        let spare = screen.width.saturating_sub(layout.max_width.unwrap_or(u16::MAX));
        let screen = screen.inner(Margin::new(spare / 2, 0));
        let tab = &mut self.tabs[self.current];
        let mut left = screen.height;
        let mut take = |rows: u16| {
            let taken = rows.min(left);
            left -= taken;
            (taken, left)
        };

        let least_ask = if tab.asking.is_some() { take(LEAST_ASK).0 } else { 0 };
        let composer_limit = (screen.height - least_ask).min((screen.height * 2 / 5).max(3));
        let (composer, _) =
            take(render::composer::height(&tab.composer, screen.width, composer_limit, theme));
        let (status, _) = take(has(Region::Status).into());
        let (header, _) = take((has(Region::Header) && screen.height > 8).into());
        let (notices, free) = take(self.notices.rows(screen.width, theme).len() as u16);
        let ask_limit = least_ask + free - (free / 5).min(6);
        let ask = tab
            .asking
            .as_mut()
            .map_or(0, |asking| asking.height(screen.width - 2.min(screen.width), ask_limit, theme));
        let (_, mut free) = take(ask.saturating_sub(least_ask));
        free += least_ask.saturating_sub(ask);

        let mut shown: Vec<_> = tab
            .panels
            .iter_mut()
            .filter(|panel| panel.content == Content::Tree)
            .filter_map(|panel| Some((self.document.panels.get(&panel.name)?, panel)))
            .collect();
        let mut strips = Vec::new();
        for (spec, panel) in shown.iter_mut().filter(|(spec, _)| spec.place == Place::Composer) {
            let limit = spec.size.unwrap_or(u16::MAX).min(free / 2);
            let rows = panel::height(spec, panel, screen.width, limit, theme);
            free -= rows;
            strips.push((panel.name.clone(), rows));
        }
        // A blank row keeps the transcript from touching what is under it.
        let gap = u16::from(free > 6);

        let mut areas = Areas {
            composer_limit,
            overlaid: !self.keys.pending.is_empty() || self.panes.prefixed,
            ..Areas::default()
        };
        let mut y = screen.y;
        let mut band = |height: u16| {
            y += height;
            Rect { y: y - height, height, ..screen }
        };
        for region in &layout.order {
            match region {
                Region::Header => areas.header = band(header),
                Region::Status => areas.status = band(status),
                Region::Body => {
                    areas.body = band(free - gap);
                    band(gap);
                }
                Region::Composer => {
                    areas.panels.extend(strips.drain(..).map(|(name, rows)| (name, band(rows))));
                    areas.ask = band(ask).inner(Margin::new(1, 0));
                    areas.notices = band(notices);
                    areas.composer = band(composer);
                }
            }
        }

        let clear_of = if ask > 0 { areas.composer.union(areas.ask) } else { areas.composer };
        areas.popup = render::composer::popup_area(&tab.composer.completion, clear_of, screen);
        areas.transcript = areas.body;
        if let Some(tiled) = tiled {
            (areas.header, areas.status, areas.body) = (tiled.header, tiled.status, tiled.stage);
            if screen.is_empty() {
                let rows = self.notices.rows(tiled.stage.width, theme).len() as u16;
                areas.notices = stack(tiled.stage, [None, Some(rows)])[1];
                areas.overlaid |= rows > 0;
            }
        }
        // A panel that the user opens lies over the tiles, so that no program is resized for it.
        let mut over_tiles = areas.body;
        for (spec, panel) in &mut shown {
            let over = tiled.is_some() && !panel.standing;
            if let Some(area) =
                dock(spec, panel, if over { &mut over_tiles } else { &mut areas.transcript }, theme)
            {
                areas.overlaid |= over;
                areas.panels.push((panel.name.clone(), area));
            }
        }
        let cramped = areas.body.height < ROOMY_BODY && ask == 0 && tiled.is_none();
        let stage = if cramped { stack(screen, [None, Some(notices + status)])[0] } else { areas.body };
        let in_front = shown.iter().rposition(|(_, panel)| panel.covers_body());
        for (at, (spec, panel)) in shown.iter_mut().enumerate() {
            let area = match spec.place {
                Place::Full if panel.standing => areas.transcript,
                Place::Full => stage,
                Place::Float if Some(at) == in_front => float(spec, panel, stage, theme),
                _ => continue,
            };
            areas.overlaid |=
                !panel.standing || spec.place == Place::Float || !tab.session.transcript.ids().is_empty();
            if cramped && !panel.standing {
                areas.notices.y = stage.bottom();
            }
            areas.panels.push((panel.name.clone(), area));
        }
        areas
    }
}

/// Takes a docked panel's room out of `rest`.
fn dock(spec: &Panel, panel: &mut OpenPanel, rest: &mut Rect, theme: &Theme) -> Option<Rect> {
    let mut area = *rest;
    match spec.place {
        Place::Left | Place::Right => {
            area.width = spec.size.unwrap_or((rest.width / 3).clamp(28, 60)).min(rest.width * 2 / 3);
            rest.width -= area.width;
            if spec.place == Place::Left { rest.x = area.right() } else { area.x = rest.right() }
        }
        Place::Top | Place::Bottom => {
            let most = rest.height * 2 / 3;
            let fitted = || panel::height(spec, panel, rest.width, rest.height / 2, theme);
            area.height = spec.size.unwrap_or_else(fitted).min(most);
            rest.height -= area.height;
            if spec.place == Place::Top { rest.y = area.bottom() } else { area.y = rest.bottom() }
        }
        Place::Float | Place::Full | Place::Composer => return None,
    }
    Some(area)
}

/// Hangs from near the top, so that its input stays put while a filter shortens its list.
fn float(spec: &Panel, panel: &mut OpenPanel, stage: Rect, theme: &Theme) -> Rect {
    // A sliver of transcript on each side would only be clutter.
    let width =
        Some(spec.size.unwrap_or(FLOAT_WIDTH)).filter(|&width| width < stage.width.saturating_sub(18));
    let width = width.unwrap_or(stage.width);
    let drop = stage.height.saturating_sub(ROOMY_BODY) / 5;
    let height = panel::height(spec, panel, width, stage.height - drop * 2, theme);
    Rect { x: stage.x + (stage.width - width) / 2, y: stage.y + drop, width, height }
}
