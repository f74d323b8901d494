//! `dtui render`: a view as plain text, from a recorded session and with no terminal. Plugins test with it.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use serde_json::{Value, json};

use super::config::rejection;
use super::dry_run::{SAMPLE, plugin_alone, plugin_name, read_log};
use crate::base::files;
use crate::log::Event;
use crate::render::view::{self, Node, ViewState};
use crate::render::{Appearance, Canvas, Theme, width};
use crate::script::{self, Loaded, Options, PanelProps, Stage, View, unknown};

const LARGEST: u16 = 1000;
const LARGEST_LOG: usize = 64 << 20;

#[derive(Debug, Default, clap::Args)]
#[command(group = clap::ArgGroup::new("view").required(true))]
pub struct Arguments {
    /// The panel to draw
    #[arg(long, value_name = "NAME", group = "view")]
    pub panel: Option<String>,
    /// The status segment to draw
    #[arg(long, value_name = "NAME", group = "view")]
    pub segment: Option<String>,
    /// Draw the card of every tool call that ended
    #[arg(long, group = "view")]
    pub cards: bool,
    /// Events as JSON lines; by default, a small sample
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
    #[arg(long, value_name = "COLUMNSxROWS", default_value = "80x24", value_parser = size)]
    pub size: Rect,
    /// What the panel is opened with
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Value>(text))]
    pub props: Option<Value>,
    /// Use the plugin in this folder, and none of your own config
    #[arg(long, value_name = "FOLDER")]
    pub plugin: Option<PathBuf>,
    /// The plugin's name, if it is not the folder's
    #[arg(long, requires = "plugin")]
    pub name: Option<String>,
    /// What to grant the plugin
    #[arg(long, value_name = "GRANTS", value_delimiter = ',', requires = "plugin")]
    pub allow: Vec<String>,
}

fn size(text: &str) -> Result<Rect, String> {
    let cells = |number: &str| number.trim().parse().ok().filter(|cells| (1..=LARGEST).contains(cells));
    let parsed = text.split_once(['x', 'X']).and_then(|(columns, rows)| cells(columns).zip(cells(rows)));
    parsed
        .map(|(columns, rows)| Rect::new(0, 0, columns, rows))
        .ok_or(format!("try 60x12; each from 1 to {LARGEST}"))
}

pub fn run(arguments: Arguments, options: Options) -> anyhow::Result<()> {
    Ok(io::stdout().write_all(draw(arguments, options)?.as_bytes())?)
}

pub fn draw(arguments: Arguments, mut options: Options) -> anyhow::Result<String> {
    let Arguments { panel, segment, log, size, props, plugin, name, allow, .. } = arguments;
    let read = |path: &PathBuf| {
        read_log(&files::decode(&files::read_whole(std::fs::File::open(path)?, LARGEST_LOG)?))
    };
    let mut stage = match &log {
        Some(path) => read(path).with_context(|| format!("cannot read {}", path.display()))?,
        None => read_log(SAMPLE)?,
    };
    stage.facts.entry("width").or_insert(size.width.into());
    if let Some(folder) = plugin {
        let folder =
            dunce::canonicalize(&folder).with_context(|| format!("cannot read {}", folder.display()))?;
        let name = plugin_name(name, &folder.to_string_lossy())?;
        let needs = script::plugin_needs(&options, &name, &folder).map_err(rejection)?;
        ensure!(
            needs.iter().all(|grant| allow.contains(grant)),
            "the plugin needs --allow {}",
            needs.join(",")
        );
        options = plugin_alone(&options, &name, &folder, &allow);
        // What a test expects must not depend on the locale of whoever runs it.
        options.flags["language"] = json!("en");
    }

    let props = PanelProps { props: Arc::new(props.unwrap_or_default()), ..PanelProps::default() };
    stage.only = panel.map(View::Panel).or(segment.map(View::Segment)).map(|view| (view, props));
    let loaded = dry_run(&options, &stage)?;
    loaded.notes.iter().for_each(|note| super::warn(note));
    let appearance =
        Appearance { screen_reader: loaded.document.settings.screen_reader, ..Appearance::default() };
    let theme = Theme::resolve(&loaded.document.dark, appearance, loaded.document.strings.clone());
    let rows = |node: &Node| {
        view::rows(node, size.width.into(), &theme).iter().map(|row| row.text()).collect::<Vec<_>>()
    };

    let mut lines = match stage.only.clone() {
        Some((View::Panel(name), _)) if !loaded.document.panels.contains_key(&name) => {
            bail!(unknown("panel", &name, loaded.document.panels.keys().map(String::as_str)))
        }
        Some((View::Segment(name), _)) if !loaded.document.status.contains_key(&name) => {
            bail!(unknown("segment", &name, loaded.document.status.keys().map(String::as_str)))
        }
        Some((view @ View::Panel(_), mut props)) => {
            let mut state = ViewState::default();
            tree(&loaded, &view).into_iter().for_each(|tree| state.update(tree));
            // As on screen, the view then learns which item its list has selected.
            props.selection = state.selection().map(|item| item.key.clone());
            if props.selection.is_some() {
                stage.only = Some((view.clone(), props));
                tree(&dry_run(&options, &stage)?, &view).into_iter().for_each(|tree| state.update(tree));
            }
            paint(&mut state, size, &theme)
        }
        Some((view, _)) => {
            tree(&loaded, &view).map(|tree| view::line(&tree, &theme).text()).into_iter().collect()
        }
        None => {
            let ended = stage
                .records
                .iter()
                .zip(0..)
                .filter(|(record, _)| matches!(record.event, Event::ToolEnded(_)));
            let cards = ended.filter_map(|(_, id)| tree(&loaded, &View::Card(id)));
            cards.flat_map(|card| rows(&card).into_iter().chain([String::new()])).collect()
        }
    };
    while lines.pop_if(|line| line.trim().is_empty()).is_some() {}
    Ok(lines.iter().map(|line| line.trim_end().to_owned() + "\n").collect())
}

fn dry_run(options: &Options, stage: &Stage) -> anyhow::Result<Loaded> {
    match script::dry_run(options.clone(), stage.clone()).map_err(rejection)? {
        Loaded { faults, .. } if !faults.is_empty() => Err(rejection(faults)),
        loaded => Ok(loaded),
    }
}

fn tree(loaded: &Loaded, view: &View) -> Option<Arc<Node>> {
    loaded.trees.iter().find(|tree| tree.view == *view)?.node.clone()
}

fn paint(state: &mut ViewState, size: Rect, theme: &Theme) -> Vec<String> {
    let mut buffer = Buffer::empty(size);
    state.lay_out(size, theme);
    state.paint(&mut buffer, &mut Canvas { spinner: theme.glyph("running"), spinning: false });
    let line = |cells: &[ratatui::buffer::Cell]| {
        let (mut text, mut column) = (String::new(), 0);
        while let Some(cell) = cells.get(column) {
            // A link's cell holds its escape sequence too.
            let symbol = crate::render::sanitize(cell.symbol());
            text.push_str(&symbol);
            column += width(&symbol).max(1);
        }
        text
    };
    buffer.content.chunks(size.width.into()).map(line).collect()
}
