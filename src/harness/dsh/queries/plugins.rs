//! dsh's plugins and tools.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::json;

use crate::harness::dsh::gateway::Gateway;
use crate::harness::dsh::shared::Shared;
use crate::harness::query::Method;
use crate::harness::query::method::{ListPlugins, ListTools};
use crate::harness::query::reply::{AgentPlugin, ToolCatalog};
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

/// A plugin as the bridge lists it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    entry_id: String,
    module_name: String,
    enabled: bool,
    fiber_phase: Option<String>,
    error: Option<String>,
    read_only_reason: Option<String>,
    needs: Vec<String>,
}

pub async fn list(shared: &Shared, gateway: &Gateway) -> Result<Vec<AgentPlugin>, String> {
    let entries: Vec<Entry> = ListPlugins::decode(gateway.request("dtui/plugins", json!({})).await?)?;
    let roots = entries.iter().filter(|entry| {
        entry.read_only_reason.is_some()
            || entry.entry_id.strip_prefix("include:").is_some_and(|id| ROOTS.contains(&id))
    });
    let essential: HashSet<_> =
        roots.flat_map(|root| root.needs.iter().chain([&root.entry_id])).cloned().collect();
    let plugin = |entry: Entry| AgentPlugin {
        essential: essential.contains(&entry.entry_id),
        id: entry.entry_id,
        name: entry.module_name,
        enabled: entry.enabled,
        phase: entry.fiber_phase.unwrap_or_else(|| if entry.enabled { "failed" } else { "disabled" }.into()),
        error: entry.error.map(|error| shared.secrets.scrub(error)),
    };
    Ok(entries.into_iter().map(plugin).collect())
}

pub async fn enable(shared: &Shared, gateway: &Gateway, id: &str, enabled: bool) -> Result<(), String> {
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
        "applied" => Ok(()),
        "overridden" => {
            Err(tr!("%s is set by your dtui settings or an overlay; change it there", plugin.name))
        }
        "restart-required" => Err(tr!("The change is saved, and applies when dsh restarts")),
        other => Err(error["diagnostic"].as_str().or(error["code"].as_str()).unwrap_or(other).to_owned()),
    }
}

pub async fn tools(gateway: &Gateway, session: Option<&str>) -> Result<ToolCatalog, String> {
    let mut catalog: ToolCatalog =
        ListTools::decode(gateway.request("dtui/tools", json!({ "sessionId": session })).await?)?;
    for tool in &mut catalog.tools {
        let servers = catalog.servers.iter().map(|server| &server.name);
        tool.server =
            servers.filter(|server| tool.name.starts_with(&format!("mcp__{server}__"))).max().cloned();
    }
    Ok(catalog)
}
