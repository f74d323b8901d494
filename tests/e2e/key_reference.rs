//! The tables of `docs/keys.md` are the live keymaps. `INSTA_UPDATE=always` writes them again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use dtui::base::paths::Paths;
use dtui::script::{self, Binding, Document, Options};
use serde_json::json;

use crate::generated::assert_generated;

/// A context, a key, and the command with its arguments.
type Bindings = BTreeSet<(String, String, String)>;

pub fn document(keymap: &str) -> Document {
    let home = tempfile::tempdir().unwrap();
    let (paths, cwd) = (Paths::under(home.path()), home.path().to_owned());
    let options = Options {
        paths,
        clean: true,
        cwd,
        flags: json!({ "keymap": keymap, "language": "en" }),
        core: dtui::app::catalog(),
        front_end: script::FrontEnd::Screen,
    };
    Document::clone(&script::load(options).unwrap().document)
}

fn describe(Binding { command, args }: &Binding) -> String {
    let args: BTreeMap<_, _> = args.as_object().into_iter().flatten().collect();
    let args = args.iter().map(|(name, value)| format!(" {name}={}", value.to_string().trim_matches('"')));
    format!("`{command}{}`", args.collect::<String>())
}

fn bindings(keymap: &str) -> Bindings {
    let document = document(keymap);
    let all = document.keymap.bindings();
    all.map(|(context, bound)| (context.into(), script::spell(&bound.keys), describe(&bound.binding)))
        .collect()
}

/// One row for each command. Contexts that give it the same keys share the row.
fn table(bindings: impl IntoIterator<Item = (String, String, String)>) -> String {
    let mut keys: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (context, key, command) in bindings {
        let code =
            if key.contains('`') { format!("`` {key} ``") } else { format!("`{}`", key.replace('|', "\\|")) };
        keys.entry((context, command)).or_default().push(code);
    }
    let mut contexts: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for ((context, command), keys) in keys {
        contexts.entry((command, keys.join(" "))).or_default().push(context);
    }
    let rows = contexts.iter().map(|((command, keys), contexts)| (contexts.join(", "), command, keys));
    let rows: BTreeSet<_> = rows.collect();
    let rows = rows.iter().map(|(contexts, command, keys)| format!("| {contexts} | {keys} | {command} |\n"));
    format!("| Context | Keys | Command |\n|---|---|---|\n{}", rows.collect::<String>())
}

#[test]
fn the_reference_lists_the_live_keymaps() {
    let default = bindings("default");
    let (panels, rest): (Bindings, Bindings) =
        default.iter().cloned().partition(|(context, ..)| context.starts_with("panels."));
    let mut reference = format!("\n## default\n\n{}\n### In panels\n\n{}", table(rest), table(panels));
    for name in ["emacs", "vim"] {
        let own = bindings(name);
        let unbound =
            default.iter().filter(|(context, key, _)| !own.iter().any(|it| (&it.0, &it.1) == (context, key)));
        let unbound = unbound.map(|(context, key, _)| (context.clone(), key.clone(), "unbound".into()));
        let changes = table(own.difference(&default).cloned().chain(unbound));
        reference += &format!("\n## {name}\n\nWhat differs from `default`:\n\n{changes}");
    }
    assert_generated("docs/keys.md", &reference);
}

/// The engine drops a shipped key whose command is gone, as it must when a user removes a panel.
#[test]
fn every_shipped_key_names_a_command() {
    let command = regex::Regex::new(r#"(?:= |\{ )"([a-z_]+\.[a-z_.]+)""#).unwrap();
    for name in ["default", "emacs", "vim"] {
        let source =
            fs::read_to_string(format!("{}/keymaps/{name}.lua", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let document = document(name);
        let named: Vec<_> = command.captures_iter(&source).map(|found| found[1].to_owned()).collect();
        let missing: Vec<_> = named.iter().filter(|name| !document.commands.contains_key(*name)).collect();
        assert!(!named.is_empty() && missing.is_empty(), "{name}: {missing:?}");
    }
}
