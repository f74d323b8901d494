//! Themes, keymaps and translations: files found by name, of which only those in use are run.
//! The user's own are all checked, so that a mistake in one does not wait to be chosen.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::check::Checker;
use super::keys;
use crate::render::ThemeSpec;
use crate::render::theme::{glyph_names, tone_names};
use crate::script::Document;
use crate::script::data::{Data, Layer, Source};
use crate::script::decode::{decode, section};
use crate::script::problem::unknown;

#[derive(Serialize, Deserialize)]
#[serde(default)]
pub struct ThemeChoice {
    dark: String,
    light: String,
}

impl Default for ThemeChoice {
    fn default() -> Self {
        Self { dark: "default".into(), light: "default".into() }
    }
}

/// The presets of one kind: `themes` or `keymaps`, which names both their folder and their section.
struct Presets<'a> {
    kind: &'static str,
    merged: &'a Data,
    names: BTreeSet<String>,
}

impl Checker<'_> {
    fn presets<'a>(&mut self, kind: &'static str, merged: &'a Data) -> Presets<'a> {
        let mut names = self.vm.modules.names(kind);
        names.extend(merged.entries(kind).iter().map(|(name, _)| name.clone()));
        names.retain(|name| !merged.at(&[kind, name]).is_some_and(Data::is_false));
        Presets { kind, merged, names }
    }

    /// The presets that the user, the project or a plugin wrote.
    fn written(&self, presets: &Presets) -> Vec<String> {
        let written = |name: &&String| {
            let file = self.vm.modules.find(&format!("{}/{name}.lua", presets.kind), true);
            presets.merged.at(&[presets.kind, name]).is_some()
                || file.is_some_and(|file| file.layer != Layer::Stock)
        };
        presets.names.iter().filter(written).cloned().collect()
    }

    fn file(&mut self, path: &str) -> Option<Data> {
        let place = self.vm.modules.find(path, true)?;
        let evaluated = self.vm.evaluate(&place, &Source::of(place.layer, ""));
        evaluated.map_err(|problem| self.problems.push(problem)).ok()
    }

    /// The preset `name`, which was asked for at `path`, then the one that it extends, and so on.
    fn lineage(&mut self, presets: &Presets, name: &str, path: &[&str]) -> Vec<(String, Data)> {
        let what = presets.kind.trim_end_matches('s');
        let mut lineage: Vec<(String, Data)> = Vec::new();
        let mut next = Some(name.to_owned());
        while let Some(name) = next.take() {
            let seen = || lineage.iter().map(|(name, _)| name.as_str());
            let mistake = match presets.names.contains(&name) {
                false => Some(unknown(what, &name, presets.names.iter().map(String::as_str))),
                true if seen().any(|earlier| earlier == name) => Some(format!(
                    "a {what} cannot extend itself: {} -> {name}",
                    seen().collect::<Vec<_>>().join(" -> ")
                )),
                true => None,
            };
            match (mistake, lineage.last()) {
                (Some(mistake), Some((_, child))) => self.report_at(child, &["extends"], mistake),
                (Some(mistake), None) => self.report_at(presets.merged, path, mistake),
                (None, _) => {
                    let parts = [
                        self.file(&format!("{}/{name}.lua", presets.kind)),
                        presets.merged.at(&[presets.kind, &name]).cloned(),
                    ];
                    let Some(data) = parts.into_iter().flatten().reduce(|mut file, changes| {
                        file.merge(changes);
                        file
                    }) else {
                        break;
                    };
                    next = data.get("extends").and_then(Data::text).map(String::from);
                    lineage.push((name, data));
                }
            }
        }
        lineage
    }

    /// Sets the document's themes, and gives the choice and all that could be chosen.
    pub(super) fn themes(
        &mut self,
        merged: &Data,
        document: &mut Document,
    ) -> (ThemeChoice, BTreeSet<String>) {
        let choice: ThemeChoice = section(merged, "theme", &mut self.problems);
        let presets = self.presets("themes", merged);
        let same = choice.dark == choice.light;
        document.dark =
            self.theme(&presets, &choice.dark, if same { &["theme"] } else { &["theme", "dark"] });
        document.light = if same {
            document.dark.clone()
        } else {
            self.theme(&presets, &choice.light, &["theme", "light"])
        };
        for name in
            self.written(&presets).into_iter().filter(|name| *name != choice.dark && *name != choice.light)
        {
            self.theme(&presets, &name, &[]);
        }
        (choice, presets.names)
    }

    fn theme(&mut self, presets: &Presets, name: &str, path: &[&str]) -> ThemeSpec {
        let mut whole: Option<ThemeSpec> = None;
        for (name, data) in self.lineage(presets, name, path).into_iter().rev() {
            let spec: ThemeSpec = decode(&data, &["themes", &name], &mut self.problems).unwrap_or_default();
            let mut check = |key: &[&str], what, named: &str, known: &mut dyn Iterator<Item = &str>| {
                let known: Vec<_> = known.collect();
                if !known.contains(&named) {
                    let origin = &data.at(&key[..2]).unwrap_or(&data).origin;
                    self.report(origin, &[&["themes", &name], key].concat(), unknown(what, named, known));
                }
            };
            for (tone, look) in &spec.tones {
                check(&["tones", tone], "tone", tone, &mut tone_names());
                let variants =
                    [Some(look), look.dark.as_deref(), look.light.as_deref()].into_iter().flatten();
                for link in variants.filter_map(|variant| variant.link.as_deref()) {
                    check(&["tones", tone, "link"], "tone", link, &mut tone_names());
                }
            }
            for glyph in spec.glyphs.keys() {
                check(&["glyphs", glyph], "glyph", glyph, &mut glyph_names());
            }
            whole = Some(match whole {
                Some(parent) => spec.over(&parent),
                None => spec,
            });
        }
        whole.unwrap_or_default()
    }

    /// The chosen keymap's name, all that could be chosen, and its keys.
    pub(super) fn preset(&mut self, merged: &Data, document: &Document) -> (String, BTreeSet<String>, Data) {
        let choice =
            section::<Option<String>>(merged, "keymap", &mut self.problems).unwrap_or("default".into());
        let presets = self.presets("keymaps", merged);
        for name in self.written(&presets).into_iter().filter(|name| *name != choice) {
            let keys = self.keymap(&presets, &name);
            self.contexts(&keys, &["keymaps", &name], merged, document);
        }
        let keys = self.keymap(&presets, &choice);
        (choice, presets.names, keys)
    }

    fn keymap(&mut self, presets: &Presets, name: &str) -> Data {
        let mut whole = Data::empty(&presets.merged.origin);
        for (name, mut data) in self.lineage(presets, name, &["keymap"]).into_iter().rev() {
            let parent = data.take("extends");
            parent.and_then(|parent| {
                decode::<String>(&parent, &["keymaps", &name, "extends"], &mut self.problems)
            });
            keys::respell(&mut data, &["keymaps", &name], &mut self.problems);
            keys::overlay(&mut whole, data);
        }
        whole
    }

    /// The language in use, and its translations.
    pub(super) fn strings(&mut self, merged: &Data) -> (String, Arc<HashMap<String, String>>) {
        let mut written = self.entries::<HashMap<String, String>>(merged, "strings");
        let choice =
            section::<Option<String>>(merged, "language", &mut self.problems).filter(|name| name != "auto");
        let variables =
            ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().filter_map(|name| std::env::var(name).ok());
        let locale = choice
            .clone()
            .or_else(|| variables.into_iter().find(|value| !value.is_empty()))
            .unwrap_or_default();

        let mut known = self.vm.modules.names("lua/strings");
        known.extend(written.keys().cloned().chain(["en".into()]));
        // `zh_CN.UTF-8` is looked for whole, as `zh_CN`, and as `zh`.
        let spellings =
            [&['.'][..], &['.', '_', '-']].map(|ends| locale.split(ends).next().unwrap_or_default());
        let found = spellings
            .into_iter()
            .find_map(|name| known.iter().find(|known| known.eq_ignore_ascii_case(name)));
        if let (None, Some(choice)) = (found, &choice) {
            let known = known.iter().map(String::as_str).chain(["auto"]);
            self.report_at(merged, &["language"], unknown("language", choice, known));
        }
        let language = found.map_or("en", String::as_str);
        let file = self.file(&format!("lua/strings/{language}.lua"));
        let mut strings: HashMap<_, _> =
            file.and_then(|file| decode(&file, &[], &mut self.problems)).unwrap_or_default();
        strings.extend(written.remove(language).unwrap_or_default());
        (language.to_owned(), Arc::new(strings))
    }
}
