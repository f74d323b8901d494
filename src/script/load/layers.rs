//! The layers of the config as they are merged, and the document that is built from them.

use serde_json::{Value, json};

use super::check::Checker;
use super::commands;
use super::prompts::{self, Prompts};
use crate::script::data::{Data, Layer, Source};
use crate::script::{Document, Settings, Usage};

/// Keys are kept apart until the keymap that they change is known.
pub struct Layers {
    pub merged: Data,
    keys: Vec<Data>,
    pub suggested: Vec<Data>,
}

impl Layers {
    pub fn new() -> Self {
        let mut defaults = json!(Settings::default());
        defaults["theme"] = json!({ "dark": "default", "light": "default" });
        (defaults["keymap"], defaults["language"]) = (json!("default"), json!("auto"));
        let origin = Source::of(Layer::Stock, "dtui:defaults");
        let merged = Data::from_json(&defaults, &origin).unwrap_or_else(|| Data::empty(&origin));
        Self { merged, keys: Vec::new(), suggested: Vec::new() }
    }

    pub fn add(&mut self, layer: Option<Data>) {
        let Some(mut layer) = layer else { return };
        self.keys.extend(layer.take("keys"));
        self.merged.merge(layer);
    }

    /// The document, the merged data, and `ctx.config`. With problems, it is what was sound.
    pub fn document(self, checker: &mut Checker, prompts: Prompts) -> (Document, Data, Value) {
        let Layers { mut merged, keys, suggested } = self;
        checker.drop_orphans(&mut merged);
        let mut document = Document { settings: checker.settings(&merged), ..Document::default() };
        let language;
        (language, document.strings) = checker.strings(&merged);
        let (theme, themes) = checker.themes(&merged, &mut document);
        document.panels = checker.entries(&merged, "panels");
        document.status = checker.entries(&merged, "status");
        document.cards = checker.cards(&merged);
        document.filters = checker.entries(&merged, "filters").into_iter().collect();
        document.filters.sort_by_key(|(_, filter)| filter.order);
        commands::check(checker, &merged, &mut document);
        prompts::add_commands(prompts, &mut document.commands);
        checker.views(&merged, &mut document);
        checker.hooks(&merged, &mut document);
        let (keymap, keymaps, preset) = checker.preset(&merged, &document);
        let keys = checker.keys(preset, keys, suggested, &merged, &mut document);
        merged.set("keys", keys);

        for command in document.commands.values_mut() {
            command.usage = Usage::of(command.hint.as_deref());
        }
        let strings = &document.strings;
        let commands =
            document.commands.values_mut().flat_map(|command| [&mut command.title, &mut command.hint]);
        for title in commands.flatten().chain(document.panels.values_mut().map(|panel| &mut panel.title)) {
            strings.get(title).into_iter().for_each(|translated| translated.clone_into(title));
        }
        let agents = document.settings.agents.iter();
        let agents =
            agents.map(|(name, spec)| json!({ "name": name, "title": spec.title.as_ref().unwrap_or(name) }));
        let config = json!({
            "agents": agents.collect::<Vec<_>>(),
            "theme": theme,
            "themes": themes,
            "keymap": keymap,
            "keymaps": keymaps,
            "language": language,
            "prices": document.settings.prices,
            "version": env!("CARGO_PKG_VERSION"),
            "screen_reader": document.settings.screen_reader,
        });
        (document, merged, config)
    }
}
