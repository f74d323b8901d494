//! Dividing the screen. When rows are scarce they go to what the user must act on first.

use ratatui::layout::{Margin, Position, Rect};

use crate::app::areas::Areas;
use crate::app::asks;
use crate::app::context::Context;
use crate::app::frame::{Look, stack};
use crate::app::panels::{Content, OpenPanel, chrome};
use crate::app::tab::Tab;
use crate::render::{self, Theme};
use crate::script::{Panel, Place, Region};

const FLOAT_WIDTH: u16 = 88;
/// With fewer rows in the body than this, a float covers the composer too.
const ROOMY_BODY: u16 = 14;
/// An ask's heading, its keys and some of what it asks.
const LEAST_ASK: u16 = 4;

/// The screen while panes are shown: the lines stay whole, and the tiles share the rest.
#[derive(Clone, Copy)]
pub struct Tiled {
    header: Rect,
    status: Rect,
    tiles: Rect,
    /// Holds the composer too, so a growing draft or a notice never resizes a program.
    conversation: Rect,
}

/// Shares the screen among the panes. `None` if none is shown.
pub fn tile_screen(tab: &mut Tab, cx: &Context) -> Option<Tiled> {
    let screen = Rect::from((Position::ORIGIN, cx.terminal.size()));
    let place = |region| cx.engine.document.settings.layout.order.iter().position(|found| *found == region);
    let mut tiles = screen;
    let mut line = |region, fits: bool| {
        if place(region).is_none() || !fits || tiles.is_empty() {
            return Rect::default();
        }
        let on_top = place(region) < place(Region::Body);
        tiles.height -= 1;
        tiles.y += u16::from(on_top);
        Rect { y: if on_top { tiles.y - 1 } else { tiles.bottom() }, height: 1, ..tiles }
    };
    let (header, status) = (line(Region::Header, screen.height > 8), line(Region::Status, true));
    let conversation = tab.panes.set.arrange(tiles);
    tab.panes.set.is_shown().then_some(Tiled { header, status, tiles, conversation })
}

/// Fits each layer to the area that it was given.
pub fn fit_layers(tab: &mut Tab, cx: &Context) {
    let (areas, look) = (&cx.areas, Look::of(&cx.engine, &cx.theme));
    tab.panes.set.resize_programs();
    let (view, scene) = tab.transcript.with(&cx.engine.current().session.transcript, look.theme);
    view.lay_out(scene, areas.transcript);
    fit_composer(tab, cx);
    let completion = &mut tab.composer.draft.completion;
    completion.scroll(render::composer::popup_list(completion, areas.popup).height.into());
    for (name, area) in &areas.panels {
        if let Some((spec, panel)) = look.document.panels.get(name).zip(tab.panels.get_mut(name)) {
            panel.view.lay_out(chrome::inside(spec, *area), look.theme);
        }
    }
    if let Some(asking) = &mut tab.ask.asking {
        asks::draw::lay_out(asking, areas.ask, look);
    }
}

pub fn fit_composer(tab: &mut Tab, cx: &Context) {
    let text = render::composer::text_area(&tab.composer.draft, cx.areas.composer, &cx.theme);
    tab.composer.layout = tab.composer.draft.editor.layout(text.width, text.height);
}

pub fn divide_screen(tab: &mut Tab, cx: &Context) -> Areas {
    let look = Look::of(&cx.engine, &cx.theme);
    let screen = Rect::from((Position::ORIGIN, cx.terminal.size()));
    let tiled = tile_screen(tab, cx);
    let screen = tiled.map_or(screen, |tiled| tiled.conversation);
    let has = |region| tiled.is_none() && look.document.settings.layout.order.contains(&region);
    let (layout, theme) = (&look.document.settings.layout, look.theme);
    let spare = screen.width.saturating_sub(layout.max_width.unwrap_or(u16::MAX));
    let screen = screen.inner(Margin::new(spare / 2, 0));
    let mut left = screen.height;
    let mut take = |rows: u16| {
        let taken = rows.min(left);
        left -= taken;
        (taken, left)
    };

    let least_ask = if tab.ask.asking.is_some() { take(LEAST_ASK).0 } else { 0 };
    let composer_limit = (screen.height - least_ask).min((screen.height * 2 / 5).max(3));
    let (composer, _) =
        take(render::composer::height(&tab.composer.draft, screen.width, composer_limit, theme));
    let (status, _) = take(has(Region::Status).into());
    let (header, _) = take((has(Region::Header) && screen.height > 8).into());
    let (notices, free) = take(cx.notices.rows(screen.width, theme).len() as u16);
    let ask_limit = least_ask + free - (free / 5).min(6);
    let ask = tab
        .ask
        .asking
        .as_mut()
        .map_or(0, |asking| asks::draw::height(asking, screen.width.saturating_sub(2), ask_limit, look));
    let (_, mut free) = take(ask.saturating_sub(least_ask));
    free += least_ask.saturating_sub(ask);

    let mut shown: Vec<_> = tab
        .panels
        .iter_mut()
        .filter(|panel| panel.content == Content::Tree)
        .filter_map(|panel| Some((look.document.panels.get(&panel.name)?, panel)))
        .collect();
    let mut strips = Vec::new();
    for (spec, panel) in shown.iter_mut().filter(|(spec, _)| spec.place == Place::Composer) {
        let limit = spec.size.unwrap_or(u16::MAX).min(free / 2);
        let rows = chrome::height(spec, panel, screen.width, limit, theme);
        free -= rows;
        strips.push((panel.name.clone(), rows));
    }
    // A blank row keeps the transcript from touching what is under it.
    let gap = u16::from(free > 6);

    let mut areas = Areas {
        composer_limit,
        overlaid: !cx.keyboard.pending.is_empty() || cx.keyboard.prefixed,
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
    areas.popup = render::composer::popup_area(&tab.composer.draft.completion, clear_of, screen);
    areas.transcript = areas.body;
    if let Some(tiled) = tiled {
        areas.header = tiled.header;
        areas.status = tiled.status;
        areas.body = tiled.tiles;
        if screen.is_empty() {
            let rows = cx.notices.rows(tiled.tiles.width, theme).len() as u16;
            areas.notices = stack(tiled.tiles, [None, Some(rows)])[1];
            areas.overlaid |= rows > 0;
        }
    }
    // A panel that the user opens lies over the tiles, so that no program is resized for it.
    let mut over_tiles = areas.body;
    for (spec, panel) in &mut shown {
        let over = tiled.is_some() && !panel.pinned;
        if let Some(area) =
            dock(spec, panel, if over { &mut over_tiles } else { &mut areas.transcript }, theme)
        {
            areas.overlaid |= over;
            areas.panels.push((panel.name.clone(), area));
        }
    }
    let full = shown.iter().filter(|(spec, panel)| spec.place == Place::Full && !panel.pinned);
    let wanted = full.filter_map(|(spec, _)| spec.size).fold(ROOMY_BODY, u16::max);
    let cramped = areas.body.height < wanted && ask == 0 && tiled.is_none();
    let room = if cramped { stack(screen, [None, Some(notices + status)])[0] } else { areas.body };
    let in_front = shown.iter().rposition(|(_, panel)| panel.covers_body());
    for (at, (spec, panel)) in shown.iter_mut().enumerate() {
        let area = match spec.place {
            Place::Full if panel.pinned => areas.transcript,
            Place::Full => room,
            Place::Float if Some(at) == in_front => float(spec, panel, room, theme),
            _ => continue,
        };
        areas.overlaid |= !panel.pinned
            || spec.place == Place::Float
            || !cx.engine.current().session.transcript.ids().is_empty();
        if cramped && !panel.pinned {
            areas.notices.y = room.bottom();
        }
        areas.panels.push((panel.name.clone(), area));
    }
    areas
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
            let fitted = || chrome::height(spec, panel, rest.width, rest.height / 2, theme);
            area.height = spec.size.unwrap_or_else(fitted).min(most);
            rest.height -= area.height;
            if spec.place == Place::Top { rest.y = area.bottom() } else { area.y = rest.bottom() }
        }
        Place::Float | Place::Full | Place::Composer => return None,
    }
    Some(area)
}

/// Hangs from near the top, so that its input stays put while a filter shortens its list.
fn float(spec: &Panel, panel: &mut OpenPanel, room: Rect, theme: &Theme) -> Rect {
    // A sliver of transcript on each side would only be clutter.
    let width = Some(spec.size.unwrap_or(FLOAT_WIDTH)).filter(|&width| width < room.width.saturating_sub(18));
    let width = width.unwrap_or(room.width);
    let drop = room.height.saturating_sub(ROOMY_BODY) / 5;
    let height = chrome::height(spec, panel, width, room.height - drop * 2, theme);
    Rect { x: room.x + (room.width - width) / 2, y: room.y + drop, width, height }
}
