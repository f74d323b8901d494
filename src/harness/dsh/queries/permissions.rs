//! dsh's permission presets. The user's choice is kept beside dsh's log, which a fork cuts and a crash can lose.

use serde_json::{Value, json};

use crate::harness::dsh::facts::items;
use crate::harness::dsh::gateway::Gateway;
use crate::harness::dsh::shared::Shared;
use crate::harness::permission::{Access, Chosen, not_restored};
use crate::harness::{Query, Report};

const PRESET: &str = "preset";

/// The preset that `query` selects, from the panel or by dsh's own command.
pub fn selected_by(query: &Query) -> Option<&str> {
    match query {
        Query::SelectPermission { name } => Some(name),
        Query::RunCommand { line } => match line.trim().split_once(char::is_whitespace)? {
            ("/permission", name) => Some(name.trim()),
            _ => None,
        },
        _ => None,
    }
}

pub async fn list(gateway: &Gateway) -> Result<Value, String> {
    let mut presets: Vec<Value> = gateway.call("dtui/permissions", json!({})).await?;
    for preset in &mut presets {
        let sandbox = preset["sandbox"].as_str().unwrap_or_default();
        preset["consent"] = Access::of(sandbox).consent(sandbox).into();
    }
    Ok(presets.into())
}

/// Notes the choice before dsh hears of it, so that no crash can come between the two.
pub async fn remember(shared: &Shared, gateway: &Gateway, session: &str, name: &str) -> Result<(), String> {
    if items(&list(gateway).await?).any(|preset| preset["name"] == name) {
        let chosen = Chosen::from([(PRESET.into(), name.into())]);
        if let Err(warning) = shared.permissions.set(session, chosen) {
            shared.report.send(Report::Warning(warning));
        }
    }
    Ok(())
}

/// Gives the fork `copy` the preset that `session` has now, in place of the one that it had at the cut.
pub async fn inherit(shared: &Shared, gateway: &Gateway, session: &str, copy: &str) -> Result<(), String> {
    let mut chosen = shared.permissions.get(session)?;
    // A choice that cannot be put back here must hold up the copy too.
    if restore(shared, gateway, session, false).await.is_ok() {
        let now =
            gateway.request("session/projections", json!({ "request": { "sessionId": session } })).await?;
        // A profile may have no presets.
        if let Some(preset) = now["values"]["permissions"].get("currentValue") {
            chosen.insert(PRESET.into(), preset.clone());
        }
    }
    let saved = shared.permissions.set(copy, chosen);
    // If this fails, it fails again when the copy is opened, which then takes no prompt.
    restore(shared, gateway, copy, true).await.or(saved)
}

/// Puts the user's choice back. Unless `loosen` is set, a stricter one that they made outside dtui stays.
pub async fn restore(shared: &Shared, gateway: &Gateway, session: &str, loosen: bool) -> Result<(), String> {
    let chosen = shared.permissions.get(session).map_err(|cause| not_restored(&cause))?;
    if let Some(preset) = chosen.get(PRESET) {
        let args = json!({ "sessionId": session, "preset": preset, "loosen": loosen });
        gateway
            .request("dtui/restorePermission", args)
            .await
            .map_err(|failure| not_restored(&failure.message))?;
    }
    Ok(())
}
