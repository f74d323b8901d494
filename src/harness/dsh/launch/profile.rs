//! The `dtui` profile in dsh's home. It is the user's to edit; dtui owns one folder inside it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::{Value, json};

use crate::base::files;
use crate::tr;

const LARGEST_MANIFEST: usize = 1 << 20;
pub const GATEWAY_PATCH: &str = "gateway.patch.yml";
const BRIDGE: [(&str, &str); 10] = [
    ("addon.mjs", include_str!("../../../../runtime/dsh/addon.mjs")),
    ("bridge.mjs", include_str!("../../../../runtime/dsh/bridge.mjs")),
    ("methods.mjs", include_str!("../../../../runtime/dsh/methods.mjs")),
    ("network.mjs", include_str!("../../../../runtime/dsh/network.mjs")),
    ("usage.mjs", include_str!("../../../../runtime/dsh/usage.mjs")),
    ("worker.mjs", include_str!("../../../../runtime/dsh/worker.mjs")),
    ("protect.mjs", include_str!("../../../../runtime/dsh/protect.mjs")),
    ("results.mjs", include_str!("../../../../runtime/dsh/results.mjs")),
    ("writes.mjs", include_str!("../../../../runtime/dsh/writes.mjs")),
    (GATEWAY_PATCH, include_str!("../../../../runtime/dsh/gateway.patch.yml")),
];

/// What dsh gives a profile that it creates, so that `dsh plugin add` installs no second copy of dsh's packages.
const PNPM_WORKSPACE: &str = "packages: [.]\nnodeLinker: hoisted\nautoInstallPeers: false\n";

/// Creates what is missing of the profile, and returns the folder that holds the bridge.
pub fn prepare(profile: &Path, bundles: &[String]) -> anyhow::Result<PathBuf> {
    let (manifest, workspace) = (profile.join("package.json"), profile.join("pnpm-workspace.yaml"));
    if !manifest.exists() && !workspace.exists() {
        write(&workspace, PNPM_WORKSPACE)?;
    }
    select_bundles(&manifest, bundles)?;
    files::unpack(&profile.join(".dtui"), &BRIDGE)
}

/// Makes the manifest list `wanted`. Those that dtui adds are noted in it, so that they can be taken
/// out again without touching the ones that `dsh plugin add` put there.
fn select_bundles(path: &Path, wanted: &[String]) -> anyhow::Result<()> {
    let stored: Option<Value> = match files::read_at_most(path, LARGEST_MANIFEST) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        read => {
            let text = read.with_context(|| tr!("cannot read %s", path.display()))?;
            let parsed = serde_json::from_str(&text);
            Some(parsed.with_context(|| tr!("%s is not valid JSON", path.display()))?)
        }
    };
    let mut manifest = stored.clone().unwrap_or_else(|| {
        let profile = json!({ "bundles": ["@deepseek-ai/dsh-base"] });
        json!({ "name": "dsh-profile-dtui", "private": true, "dependencies": {}, "dsh": { "profile": profile } })
    });
    let wanted: Vec<Value> = wanted.iter().map(|name| name.as_str().into()).collect();
    let mut added = manifest["dtuiBundles"].as_array().cloned().unwrap_or_default();
    let listed = manifest.pointer_mut("/dsh/profile/bundles").and_then(Value::as_array_mut);
    let listed = listed.with_context(|| tr!("%s has no list at dsh.profile.bundles", path.display()))?;
    listed.retain(|name| wanted.contains(name) || !added.contains(name));
    added.retain(|name| wanted.contains(name));
    for name in wanted {
        if !listed.contains(&name) {
            listed.push(name.clone());
            added.push(name);
        }
    }
    if !added.is_empty() || !manifest["dtuiBundles"].is_null() {
        manifest["dtuiBundles"] = added.into();
    }
    if stored.as_ref() == Some(&manifest) { Ok(()) } else { write(path, &format!("{manifest:#}\n")) }
}

fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    files::write_private(path, text.as_bytes()).with_context(|| tr!("cannot write %s", path.display()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn bundles_come_and_go_with_the_setting_and_the_users_own_stay() {
        let profile = tempfile::tempdir().unwrap();
        let path = profile.path().join("package.json");
        let own = r#"{"dsh": {"profile": {"bundles": ["base", "mine"]}}}"#;
        fs::write(&path, own).unwrap();
        let listed = |wanted: &[&str]| {
            select_bundles(&path, &wanted.iter().map(|name| name.to_string()).collect::<Vec<_>>()).unwrap();
            serde_json::from_slice::<Value>(&fs::read(&path).unwrap()).unwrap()["dsh"]["profile"]["bundles"]
                .take()
        };
        listed(&["mine"]);
        assert_eq!(fs::read_to_string(&path).unwrap(), own);
        assert_eq!(listed(&["mine", "extra"]), json!(["base", "mine", "extra"]));
        assert_eq!(listed(&[]), json!(["base", "mine"]));
    }
}
