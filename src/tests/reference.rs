//! Lua's types for requests and commands, and their tables in the manual, follow the code.

use std::sync::Arc;

use schemars::SchemaGenerator;
use serde_json::{Value, json};

use super::generated::assert_generated;
use crate::base::paths::Paths;
use crate::harness::Query;
use crate::script::{self, Binding, Document, FrontEnd, Options};

/// The requests that may loosen permissions. The engine takes `unattended` out of their parameters.
const MAY_NEED_CONSENT: [&str; 3] = ["command.run", "permissions.select", "options.set"];

struct Field {
    /// With `?` if it may be left out.
    name: String,
    lua_type: String,
    about: String,
}

struct Request {
    name: &'static str,
    params: Vec<Field>,
    reply: String,
    about: String,
}

/// The LuaCATS type of a JSON schema. Whether it may be nil is said by its field.
fn lua_type(schema: &Value) -> String {
    if let Some(given) = schema["lua"].as_str() {
        return given.to_owned();
    }
    if let Some(reference) = schema["$ref"].as_str() {
        return reference.replace("#/$defs/", "dtui.");
    }
    // The type of an `Option` is a list, with `null` last.
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("array") => format!("{}[]", lua_type(&schema["items"])),
        Some(plain @ ("string" | "integer" | "number" | "boolean")) => plain.to_owned(),
        None if schema.as_object().is_none_or(|rules| rules.keys().all(|key| key == "description")) => {
            "any".into()
        }
        _ => panic!("no Lua type for {schema}"),
    }
}

fn about(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}

fn fields(schema: &Value) -> Vec<Field> {
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
    let field = |(name, schema): (&String, &Value)| Field {
        name: if is_required(name) { name.clone() } else { format!("{name}?") },
        lua_type: lua_type(schema),
        about: about(schema),
    };
    schema["properties"].as_object().into_iter().flatten().map(field).collect()
}

fn inline(fields: &[Field]) -> String {
    let fields: Vec<_> = fields.iter().map(|field| format!("{}: {}", field.name, field.lua_type)).collect();
    fields.join(", ")
}

/// Every request, and the classes of their replies.
fn requests() -> (Vec<Request>, Vec<(String, Vec<Field>)>) {
    let mut types = SchemaGenerator::default();
    let mut requests = Vec::new();
    for (name, schema, reply) in Query::schemas(&mut types) {
        let mut params = fields(&schema);
        if MAY_NEED_CONSENT.contains(&name) {
            params.push(Field {
                name: "unattended?".into(),
                lua_type: "boolean".into(),
                about: String::new(),
            });
        }
        // `ctx.request` gives `true` for an empty reply.
        let reply = match &reply["type"] {
            Value::String(only) if only == "null" => "true".into(),
            Value::Array(_) => format!("{}|true", lua_type(&reply)),
            _ => lua_type(&reply),
        };
        requests.push(Request { name, params, reply, about: about(&schema) });
    }
    let classes = types.definitions().iter().map(|(name, schema)| (format!("dtui.{name}"), fields(schema)));
    (requests, classes.collect())
}

/// Each built-in command that takes arguments: its name, those, and what it does.
fn usages() -> Vec<(&'static str, &'static str, &'static str)> {
    let catalog = crate::app::catalog().into_iter();
    let mut usages: Vec<_> = catalog
        .filter_map(|command| command.usage.map(|(args, effect)| (command.name, args, effect)))
        .collect();
    usages.sort();
    usages
}

fn document(keymap: &str) -> Arc<Document> {
    let home = tempfile::tempdir().unwrap();
    let options = Options {
        paths: Paths::under(home.path()),
        clean: true,
        cwd: home.path().to_owned(),
        flags: json!({ "keymap": keymap, "language": "en" }),
        core: crate::app::catalog(),
        front_end: FrontEnd::Screen,
    };
    script::load(options).unwrap().document
}

#[test]
fn lua_has_the_types_of_requests_and_commands() {
    let (requests, classes) = requests();
    let mut lines = vec!["\n---@alias dtui.Method".to_owned()];
    lines.extend(requests.iter().map(|request| format!("---| {:?} # {}", request.name, request.about)));
    for (name, fields) in classes {
        lines.push(format!("\n---@class {name}"));
        for Field { name, lua_type, about } in fields {
            lines.push(format!("---@field {name} {lua_type} {about}").trim_end().to_owned());
        }
    }

    lines.push("\n---@alias dtui.CommandName".into());
    for (name, command) in &document("default").commands {
        let title = command.title.as_ref().map(|title| format!(" # {title}"));
        lines.push(format!("---| {name:?}{}", title.unwrap_or_default()));
    }

    lines.push("\n---@class dtui.Context".into());
    for Request { name, params, reply, about } in requests {
        let optional = if params.iter().all(|field| field.name.ends_with('?')) { "?" } else { "" };
        let params = if params.is_empty() {
            String::new()
        } else {
            format!(", params{optional}: {{ {} }}", inline(&params))
        };
        lines.push(format!(
            "---{about}\n---@field request fun(method: {name:?}{params}): {reply}|nil, string?"
        ));
    }
    for (name, args, effect) in usages() {
        lines.push(format!(
            "---It {effect}.\n---@field run fun(command: {name:?}, args: {{ {args} }}): any, string?"
        ));
    }
    assert_generated("runtime/dtui/types.lua", &(lines.join("\n") + "\n"));
}

#[test]
fn the_manual_lists_requests_and_the_arguments_of_commands() {
    let code = |text: &str| {
        if text.is_empty() {
            String::new()
        } else {
            format!("`{}`", text.replace('|', "\\|").replace("dtui.", ""))
        }
    };
    let (requests, classes) = requests();
    let mut page =
        "\n### Requests\n\n| Method | Parameters | Reply | What it does |\n|---|---|---|---|\n".to_owned();
    for Request { name, params, reply, about } in requests {
        page += &format!("| `{name}` | {} | {} | {about} |\n", code(&inline(&params)), code(&reply));
    }
    page += "\n### Replies\n\n| Type | Fields |\n|---|---|\n";
    for (name, fields) in classes {
        page += &format!("| {} | {} |\n", code(&name), code(&inline(&fields)));
    }
    page += "\n### Commands that take arguments\n\n| Command | Arguments | What it does |\n|---|---|---|\n";
    for (name, args, effect) in usages() {
        page += &format!("| `{name}` | {} | It {effect}. |\n", code(args));
    }
    assert_generated("docs/lua.md", &page);
}

#[test]
fn every_argument_that_a_shipped_key_gives_is_described() {
    let catalog = crate::app::catalog();
    for document in ["default", "emacs", "vim"].map(document) {
        for (_, bound) in document.keymap.bindings() {
            let Binding { command, args } = &bound.binding;
            let Some(core) = catalog.iter().find(|core| core.name == command) else { continue };
            let described = core.usage.unwrap_or_default().0.split(", ");
            let described: Vec<_> = described.filter_map(|field| field.split(['?', ':']).next()).collect();
            for (name, _) in args.as_object().into_iter().flatten() {
                assert!(described.contains(&name.as_str()), "{command} does not describe {name}");
            }
        }
    }
}
