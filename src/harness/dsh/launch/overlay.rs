//! The settings under `agents.dsh` as a Cordis overlay.
//!
//! It is written as JSON, which is also YAML, so no value can become a tag such as `!!js`.

use anyhow::{bail, ensure};
use serde_json::{Value, json};

use crate::harness::dsh::home::sessions_folder;
use crate::harness::{Launch, McpServer};
use crate::tr;

pub const OTHER_TOOLS: &str = "<unlisted-tools>";

pub fn patches(launch: &Launch) -> anyhow::Result<Value> {
    let spec = launch.spec.dsh();
    let mut patches = Vec::new();
    // An overlay replaces an entry's whole `config`, so one with nothing to say leaves the profile's own.
    let mut configure = |id: &str, config: Value| {
        let config = without_unset(config);
        if config != json!({}) {
            patches.push(json!({ "id": id, "config": config }));
        }
    };
    let mut order = spec.tool_order.clone();
    if !order.is_empty() && !order.iter().any(|name| name == OTHER_TOOLS) {
        order.push(OTHER_TOOLS.into());
    }
    let skills = &spec.skills;
    let folders = skills.folders.iter().map(|folder| text(&launch.resolve(folder)));
    let folders = folders.collect::<anyhow::Result<Vec<_>>>()?;
    let root = spec.persistence_root.as_ref().map(|_| text(&sessions_folder(launch))).transpose()?;
    configure("system-prompt", json!({ "personaPrefix": spec.persona, "toolOrder": order }));
    configure("tools", json!({ "mode": spec.tool_mode }));
    configure("skill", json!({ "collectCacheMaxEntries": skills.cache_entries }));
    configure(
        "skill-filesystem",
        json!({ "customSkillDirs": folders, "includeDefaultRoots": skills.default_folders }),
    );
    configure("tool-skill", json!({ "catalogDescriptionMaxLength": skills.description_length }));
    configure("session-persistence-jsonl", json!({ "root": root }));
    configure("llm-pi-ai", json!({ "providers": spec.providers }));
    configure("session-log-deepseek", json!({ "enabled": spec.share.session_log }));
    patches.push(json!({ "id": "plugin-package-inventory-deepseek", "disabled": !spec.share.plugin_list }));
    if !spec.share.telemetry {
        // It only sends telemetry, and loading it is a tenth of dsh's start.
        patches.push(json!({ "id": "otel", "disabled": true }));
    }
    for (name, server) in &spec.mcp {
        let config = mcp_config(launch, name, server)?;
        let entry =
            json!({ "id": format!("mcp-{name}"), "name": "@deepseek-ai/dsh-mcp-client", "config": config });
        patches.push(json!({ "insert": [entry] }));
    }
    let patches = Value::from(patches);
    ensure!(
        !holds_code(&patches),
        tr!("a setting has the key `__jsExpr`, which dsh would run; use `patches` for that")
    );
    Ok(patches)
}

pub fn text(path: &std::path::Path) -> anyhow::Result<String> {
    crate::harness::path_text(path).map(str::to_owned).map_err(anyhow::Error::msg)
}

fn mcp_config(launch: &Launch, name: &str, server: &McpServer) -> anyhow::Result<Value> {
    Ok(match (&server.command[..], &server.url) {
        ([command, arguments @ ..], None) => json!({
            "transport": "stdio",
            "serverName": name,
            "command": text(&launch.paths.expand(command.as_ref()))?,
            "args": arguments,
            "env": server.env,
            "cwd": text(&launch.resolve(server.cwd.as_deref().unwrap_or(&launch.cwd)))?,
        }),
        ([], Some(url)) => {
            json!({ "transport": "streamable-http", "serverName": name, "url": url, "headers": server.headers })
        }
        _ => bail!(tr!("the MCP server \"%s\" needs either a `command` or a `url`", name)),
    })
}

fn without_unset(mut config: Value) -> Value {
    if let Some(fields) = config.as_object_mut() {
        fields.retain(|_, value| ![Value::Null, json!([]), json!({})].contains(value));
    }
    config
}

/// `!!js` parses to an object with this key, and dsh evaluates one however it was spelled.
fn holds_code(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.contains_key("__jsExpr") || fields.values().any(holds_code),
        Value::Array(items) => items.iter().any(holds_code),
        _ => false,
    }
}
