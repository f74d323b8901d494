//! What one folder's `.env` asks for, and how the user is asked about it.

use std::path::{Path, PathBuf};

use super::choices::{Choices, Decision, Scope};
use super::dotenv::{self, Dotenv, KEY};
use crate::base::files;
use crate::base::paths::Paths;
use crate::harness::trust::{self, AgentFiles};
use crate::tr;

/// What a project puts in place of the user's own DeepSeek settings. By default, nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Endpoint {
    pub url: Option<String>,
    pub key: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Proposal {
    pub folder: PathBuf,
    pub content: Content,
    pub(super) scope: Scope,
    pub(super) decision: Option<Decision>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Key(String),
    /// `shown` is the URL without the values of the user's variables.
    Url {
        endpoint: Endpoint,
        shown: String,
    },
    Unreadable {
        reason: String,
        may_set_url: bool,
    },
    /// The file set a URL that the user trusted, and no longer sets any.
    UrlRemoved,
}

impl Proposal {
    /// `None` if the folder has nothing to say about the endpoint.
    pub(super) fn read(paths: &Paths, folder: &Path, choices: &Choices) -> Option<Self> {
        let text = dotenv::read(folder);
        let parsed = match &text {
            Ok(text) => Dotenv::parse(text, |name| std::env::var(name).ok()),
            Err(error) => Err(error.to_string()),
        };
        let choice = choices.folders.get(&trust::key(folder));
        let had_url =
            choice.is_some_and(|choice| choice.decision == Decision::Trust && choice.scope.url.is_some());
        let mut scope = Scope::default();
        let content = match parsed {
            Ok(Dotenv { url: Some(url), key }) => {
                scope.url = Some(trust::digest([url.text.as_bytes()]));
                scope.variables = url.variables;
                let key = key.filter(|key| !key.text.is_empty());
                match &key {
                    Some(key) => scope.variables.extend(key.variables.clone()),
                    None => drop(scope.variables.insert(KEY.into())),
                }
                Content::Url {
                    endpoint: Endpoint { url: Some(url.text), key: key.map(|key| key.text) },
                    shown: url.shown,
                }
            }
            Err(reason) => {
                scope.url = Some(trust::digest([reason.as_bytes()]));
                let may_set_url = had_url || text.as_deref().map_or(true, dotenv::mentions_url);
                Content::Unreadable { reason, may_set_url }
            }
            Ok(_) if had_url => Content::UrlRemoved,
            Ok(Dotenv { key, .. }) => {
                let key = key.filter(|key| !key.text.is_empty())?;
                scope.variables = key.variables;
                Content::Key(key.text)
            }
        };
        let mut proposal = Self { folder: folder.to_owned(), content, scope, decision: None };
        if proposal.can_be_trusted() && text.is_ok_and(|text| is_trusted_whole(paths, folder, &text)) {
            proposal.decision = Some(Decision::Trust);
        }
        Some(proposal)
    }

    pub fn file(&self) -> PathBuf {
        self.folder.join(".env")
    }

    pub fn can_be_trusted(&self) -> bool {
        matches!(self.content, Content::Key(_) | Content::Url { .. })
    }

    /// Whether it may be used only once the user has chosen. A key that is written out in the file is harmless.
    pub(super) fn needs_choice(&self) -> bool {
        match self.content {
            Content::Key(_) => !self.scope.variables.is_empty(),
            Content::Unreadable { may_set_url, .. } => may_set_url,
            Content::Url { .. } | Content::UrlRemoved => true,
        }
    }

    /// What the file would do, in a sentence or two, each on a line.
    pub fn describe(&self) -> String {
        let file = self.file();
        let file = file.display();
        let mut lines = vec![match &self.content {
            Content::Key(_) => tr!("The key in %s is made from your environment.", file),
            Content::Url { shown, .. } => tr!("The file %s sends your prompts and code to %s", file, shown),
            Content::Unreadable { reason, .. } => {
                tr!("Cannot tell where %s sends your prompts: %s.", file, reason)
            }
            Content::UrlRemoved => tr!("The file %s no longer sets the base URL that you trusted.", file),
        }];
        if self.scope.variables.contains(KEY) {
            lines.push(tr!("Your own API key goes with them."));
        }
        let others: Vec<_> =
            self.scope.variables.iter().map(String::as_str).filter(|name| *name != KEY).collect();
        if !others.is_empty() {
            lines.push(tr!("It sends the value of your %s.", others.join(", ")));
        }
        lines.join("\n")
    }

    /// How to choose without being asked.
    pub fn remedy(&self) -> String {
        let folder = self.folder.display();
        if self.can_be_trusted() {
            tr!("To choose from a shell, run `dtui trust` or `dtui trust --ignore` in %s.", folder)
        } else {
            tr!("Correct the file, or run `dtui trust --ignore` in %s to do without it.", folder)
        }
    }
}

/// Whether `text` is the very `.env` that the user trusted along with the rest of the folder's files.
fn is_trusted_whole(paths: &Paths, folder: &Path, text: &str) -> bool {
    AgentFiles::trusted(paths, folder).is_some_and(|trusted| {
        trusted.0.iter().any(|(name, bytes)| *name == ".env" && files::decode(bytes) == text)
    })
}
