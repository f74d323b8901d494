//! dsh's permission presets. The user's choice is kept beside dsh's log, which a fork cuts and a crash can lose.

use serde_json::json;

use crate::harness::Report;
use crate::harness::dsh::gateway::Gateway;
use crate::harness::dsh::shared::Shared;
use crate::harness::permission::{Access, Chosen, not_restored};
use crate::harness::query::Method;
use crate::harness::query::method::ListPermissions;
use crate::harness::query::reply::Permission;

const PRESET: &str = "preset";

pub async fn list(gateway: &Gateway) -> Result<Vec<Permission>, String> {
    let mut presets: Vec<Permission> =
        ListPermissions::decode(gateway.request("dtui/permissions", json!({})).await?)?;
    for preset in &mut presets {
        let sandbox = preset.sandbox.as_deref().unwrap_or_default();
        preset.consent = Access::of(sandbox).consent(sandbox);
    }
    Ok(presets)
}

/// The names of the presets that need no consent. A profile may have no presets.
pub async fn sandboxed(gateway: &Gateway) -> Vec<String> {
    let presets = list(gateway).await.unwrap_or_default();
    presets.into_iter().filter(|preset| preset.consent.is_none()).map(|preset| preset.name).collect()
}

/// Notes the choice before dsh hears of it, so that no crash can come between the two.
pub async fn remember(shared: &Shared, gateway: &Gateway, session: &str, name: &str) -> Result<(), String> {
    if list(gateway).await?.iter().any(|preset| preset.name == name) {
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
