//! dsh's plugins and tools.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::harness::dsh::facts::items;
use crate::harness::dsh::gateway::Gateway;
use crate::harness::dsh::shared::{QueryResult, Shared};
use crate::tr;

/// Entries that dtui cannot work without. Whatever they use, however indirectly, is essential too.
const ROOTS: [&str; 9] = [
    "dtui-bridge",
    "session-controller",
    "job-controller",
    "settings-controller",
    "agent-loop",
    "commands",
    "credentials",
    "session-persistence-jsonl",
    "working-directory",
];

#[derive(Deserialize, Serialize)]
pub struct Plugin {
    #[serde(alias = "entryId")]
    pub id: String,
    #[serde(alias = "moduleName")]
    name: String,
    enabled: bool,
    #[serde(alias = "fiberPhase")]
    phase: Option<String>,
    pub error: Option<String>,
    #[serde(default)]
    essential: bool,
    #[serde(rename = "readOnlyReason", skip_serializing)]
    locked: Option<String>,
    #[serde(skip_serializing)]
    needs: Vec<String>,
}

pub async fn list(shared: &Shared, gateway: &Gateway) -> Result<Vec<Plugin>, String> {
    let mut plugins: Vec<Plugin> = gateway.call("dtui/plugins", json!({})).await?;
    let is_root = |plugin: &&Plugin| {
        plugin.locked.is_some() || plugin.id.strip_prefix("include:").is_some_and(|id| ROOTS.contains(&id))
    };
    let roots = plugins.iter().filter(is_root);
    let essential: HashSet<_> = roots.flat_map(|root| root.needs.iter().chain([&root.id])).cloned().collect();
    for plugin in &mut plugins {
        plugin.essential = essential.contains(&plugin.id);
        plugin.error = plugin.error.take().map(|error| shared.secrets.scrub(error));
        plugin.phase.get_or_insert_with(|| if plugin.enabled { "failed" } else { "disabled" }.into());
    }
    Ok(plugins)
}

pub async fn enable(shared: &Shared, gateway: &Gateway, id: &str, enabled: bool) -> QueryResult {
    let plugins = list(shared, gateway).await?;
    let plugin =
        plugins.iter().find(|plugin| plugin.id == id).ok_or_else(|| tr!("dsh has no plugin %s", id))?;
    if plugin.essential && !enabled {
        return Err(tr!("dtui needs %s to talk to dsh", plugin.name));
    }
    let change =
        gateway.request("pluginManager/setPluginEnabled", json!({ "id": id, "enabled": enabled })).await?;
    let error = &change["error"];
    match change["application"].as_str().unwrap_or_default() {
        "applied" => Ok(Value::Null),
        "overridden" => {
            Err(tr!("%s is set by your dtui settings or an overlay; change it there", plugin.name))
        }
        "restart-required" => Err(tr!("The change is saved, and applies when dsh restarts")),
        other => Err(error["diagnostic"].as_str().or(error["code"].as_str()).unwrap_or(other).to_owned()),
    }
}

pub async fn tools(gateway: &Gateway, session: Option<&str>) -> QueryResult {
    let listed = gateway.request("dtui/tools", json!({ "sessionId": session })).await?;
    let with_server = |tool: &Value| {
        let qualified = tool["name"].as_str().and_then(|name| name.strip_prefix("mcp__")).unwrap_or_default();
        let servers = items(&listed["servers"]).filter_map(|server| server["name"].as_str());
        let server = servers
            .filter(|server| qualified.strip_prefix(server).is_some_and(|rest| rest.starts_with("__")));
        json!({ "name": tool["name"], "description": tool["description"], "server": server.max() })
    };
    Ok(
        json!({ "tools": items(&listed["tools"]).map(with_server).collect::<Value>(), "servers": listed["servers"] }),
    )
}
