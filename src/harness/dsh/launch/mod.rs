//! All that comes before dsh runs: finding or installing it, and its profile, overlays and environment.

mod install;
mod overlay;
mod profile;
mod runtime;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
pub use install::install;
pub use overlay::OTHER_TOOLS;
pub use runtime::{Runtime, is_supported};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::process::Command;

use super::endpoint::{Endpoint, KEY};
use super::home;
use crate::harness::Launch;

use crate::tr;

pub const PROFILE: &str = "dtui";
/// A stored key outranks the environment, so the key for a project's own URL goes by another name.
const PROJECT_KEY: &str = "DTUI_PROJECT_API_KEY";

/// What any dsh is started with.
pub struct Setup {
    folder: PathBuf,
    patches: Vec<PathBuf>,
    environment: Vec<(String, OsString)>,
    /// The files go when this is dropped, since they may hold credentials and dsh reads them only as it starts.
    _overlays: Vec<NamedTempFile>,
}

impl Setup {
    /// Writes what dsh needs into `home`.
    pub fn prepare(launch: &Launch, home: &Path, endpoint: &Endpoint) -> anyhow::Result<Self> {
        // Node would replace the bytes of its arguments and variables that are not Unicode.
        overlay::text(home)?;
        let bridge = profile::prepare(&home.join("profiles").join(PROFILE), &launch.spec.dsh().bundles)?;
        let mut overlays = Vec::new();
        let mut write_overlay = |patches: Value| {
            let file = tempfile::Builder::new().prefix("settings-").suffix(".yml").tempfile_in(&bridge);
            let file = file
                .and_then(|mut file| file.write_all(patches.to_string().as_bytes()).map(|()| file))
                .with_context(|| tr!("cannot write to its home, %s", home.display()))?;
            let path = file.path().to_owned();
            overlays.push(file);
            anyhow::Ok(path)
        };
        let mut patches =
            vec![bridge.join(profile::GATEWAY_PATCH), write_overlay(overlay::patches(launch)?)?];
        for patch in launch.spec.dsh().patches.iter().chain(&launch.patches) {
            let patch = launch.resolve(patch);
            ensure!(patch.is_file(), tr!("cannot find the overlay %s", patch.display()));
            patches.push(overlay::text(&patch)?.into());
        }
        let key_name = if endpoint.url.is_some() && endpoint.key.is_some() { PROJECT_KEY } else { KEY };
        if let Some(url) = &endpoint.url {
            // It comes last, so that no other overlay can part the URL from the key that is meant for it.
            let config = json!({ "baseURL": url, "apiKeyEnv": key_name });
            patches.push(write_overlay(json!([{ "id": "llm-deepseek", "config": config }]))?);
        }
        let key = endpoint.key.clone().map(|key| (key_name.to_owned(), key));
        let variables = launch.spec.env.clone().into_iter().chain(key);
        let mut environment: Vec<_> = variables.map(|(name, value)| (name, value.into())).collect();
        environment.push(("DSH_HOME".into(), home.into()));
        let protected = [&launch.paths.state, &launch.paths.data, home].map(Path::to_string_lossy);
        environment.push(("DTUI_PROTECTED".into(), json!(protected).to_string().into()));
        environment.extend(tuning(launch, &bridge.with_file_name("compiled")));
        if !launch.spec.dsh().share.telemetry {
            environment.push(("DSH_TELEMETRY_DISABLED".into(), "1".into()));
        }
        // dsh starts outside the project, because it reads the `.env` where it starts, and exits if it dislikes it.
        let folder = bridge.join("empty");
        std::fs::create_dir_all(&folder).with_context(|| tr!("cannot create %s", folder.display()))?;
        Ok(Self { folder, patches, environment, _overlays: overlays })
    }

    pub fn command(&self, runtime: &Runtime) -> Command {
        let mut command = self.bare_command(runtime);
        command.args(["--profile", PROFILE]);
        for patch in &self.patches {
            command.arg("--patch").arg(patch);
        }
        command
    }

    /// What `--version` says. Asked only after a failed start: a dsh that starts reports its own.
    pub async fn version(&self, runtime: &Runtime) -> Option<String> {
        runtime::version(self.bare_command(runtime)).await
    }

    fn bare_command(&self, runtime: &Runtime) -> Command {
        let mut command = Command::new(&runtime.program);
        command.args(&runtime.arguments).envs(self.environment.iter().cloned()).current_dir(&self.folder);
        command
    }
}

/// Variables that make Node start sooner and hold less, and one from which the bridge undoes them.
fn tuning(launch: &Launch, cache: &Path) -> [(String, OsString); 3] {
    const OPTIONS: &str = "NODE_OPTIONS";
    const CACHE: &str = "NODE_COMPILE_CACHE";
    let untuned = json!({ OPTIONS: launch.variable(OPTIONS), CACHE: launch.variable(CACHE) });
    // Left alone, V8 lets its space for new objects grow past 100 MiB. The user's own options come last, and win.
    let options = format!("--max-semi-space-size=4 {}", launch.variable(OPTIONS).unwrap_or_default());
    [(OPTIONS, options.into()), (CACHE, cache.into()), ("DTUI_UNTUNED", untuned.to_string().into())]
        .map(|(name, value)| (name.to_owned(), value))
}

/// Whether dsh would be the same process for both, which have the same settings: the folder matters
/// only through relative paths, since each session finds its own endpoint.
pub fn is_same_process(one: &Launch, other: &Launch) -> bool {
    let effect = |launch: &Launch| {
        let programs: Vec<_> =
            Runtime::candidates(launch).into_iter().map(|runtime| runtime.program).collect();
        let patches: Vec<_> = launch.spec.dsh().patches.iter().map(|patch| launch.resolve(patch)).collect();
        (programs, patches, home::folder(launch), overlay::patches(launch).ok())
    };
    effect(one) == effect(other)
}
