//! What the flags mean for the preference document and for the first session.

use std::path::Path;

use anyhow::Context;
use serde_json::{Value, json};

use super::args::Args;
use crate::base::paths::Paths;
use crate::harness::Target;
use crate::{app, script};

impl Args {
    pub fn script_options(&self) -> anyhow::Result<script::Options> {
        let cwd = std::env::current_dir().context("cannot use the current folder")?;
        let mut paths = Paths::discover()?;
        if let Some(config) = &self.config {
            paths.config = cwd.join(paths.expand(config));
        }
        Ok(script::Options { paths, clean: self.clean, cwd, flags: self.flags()?, core: app::catalog() })
    }

    /// The top layer of the document.
    fn flags(&self) -> anyhow::Result<Value> {
        let mut flags = json!({});
        if let Some(agent) = &self.agent {
            flags["agent"] = json!(agent);
        }
        if let Some(command) = &self.acp {
            let command = shell_words::split(command).context("cannot read the command after --acp")?;
            let title = command.first().and_then(|program| Path::new(program).file_name()?.to_str());
            let title = title.context("--acp needs a command")?;
            flags["agent"] = json!("acp");
            flags["agents"] = json!({ "acp": { "kind": "acp", "title": title, "command": command } });
        }
        if self.tui_transparent {
            flags["transparent"] = json!(true);
        }
        Ok(flags)
    }

    pub fn target(&self, cwd: &Path) -> Target {
        match &self.resume {
            Some(id) => Target::Resume(id.clone()),
            None if self.continue_latest => Target::Latest { cwd: cwd.to_owned() },
            None => Target::New { cwd: cwd.to_owned(), model: self.model.clone() },
        }
    }
}
