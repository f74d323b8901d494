//! Which permissions need the user's consent, and which ones they chose for each session.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use parking_lot::Mutex;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::base::files;
use crate::tr;

const VERSION: u32 = 1;

/// The preset or mode that `line` selects, if it is the agent's own command for that.
pub fn selected_by(line: &str) -> Option<&str> {
    let (command, name) = line.trim().split_once(char::is_whitespace)?;
    command.eq_ignore_ascii_case("/permission").then(|| name.trim())
}

/// How much an agent may do unasked, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Reads,
    Asks,
    Edits,
    /// Nothing says that it has a sandbox or approvals.
    Unknown,
    Unrestricted,
}

impl Access {
    /// Classifies a dsh sandbox or an ACP mode. ACP gives only ids, so these are the ids that known agents use.
    pub fn of(mode: &str) -> Self {
        match mode {
            "read-only" | "plan" => Self::Reads,
            "default" | "ask" | "dontAsk" => Self::Asks,
            "workspace-write" | "agent" | "acceptEdits" | "autoEdit" | "build" => Self::Edits,
            "danger-full-access" | "agent-full-access" | "full-access" | "yolo" | "bypassPermissions" => {
                Self::Unrestricted
            }
            _ => Self::Unknown,
        }
    }

    pub fn needs_consent(self) -> bool {
        self >= Self::Unknown
    }

    /// The phrase that the user must type to turn on `name`, which has this access, if it needs one.
    pub fn consent(self, name: &str) -> Option<String> {
        self.needs_consent().then(|| format!("enable {name}"))
    }
}

/// The value that the user chose for each setting that governs permissions.
pub type Chosen = BTreeMap<String, Value>;

/// What the user chose in each session of one agent. It outlives the agent's process, and dtui's.
pub struct PermissionStore {
    folder: PathBuf,
    /// What the disk would not take still holds for as long as this agent runs.
    unsaved: Mutex<HashMap<String, Chosen>>,
}

impl PermissionStore {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, unsaved: Mutex::default() }
    }

    /// An id is the agent's text, so it never becomes a file name itself.
    fn path(&self, session: &str) -> PathBuf {
        self.folder.join(format!("{:x}.json", Sha256::digest(session)))
    }

    pub fn get(&self, session: &str) -> Result<Chosen, String> {
        if let Some(chosen) = self.unsaved.lock().get(session) {
            return Ok(chosen.clone());
        }
        let path = self.path(session);
        if !path.exists() {
            return Ok(Chosen::new());
        }
        files::load(&path, VERSION).map(Option::unwrap_or_default).map_err(|error| format!("{error:#}"))
    }

    /// Adds to the choices of `session`. A new choice replaces a file that cannot be read.
    pub fn add(&self, session: &str, more: Chosen) -> Result<(), String> {
        if more.is_empty() {
            return Ok(());
        }
        let mut chosen = self.get(session).unwrap_or_default();
        chosen.extend(more);
        self.set(session, chosen)
    }

    pub fn set(&self, session: &str, chosen: Chosen) -> Result<(), String> {
        let saved = files::save(&self.path(session), VERSION, &chosen);
        let mut unsaved = self.unsaved.lock();
        unsaved.remove(session);
        saved.map_err(|error| {
            unsaved.insert(session.to_owned(), chosen);
            tr!("The permission cannot be saved, so it may not outlast a restart: %s", format!("{error:#}"))
        })
    }

    /// Makes the choices of session `from` those of `to` as well.
    pub fn copy(&self, from: &str, to: &str) -> Result<(), String> {
        self.add(to, self.get(from)?)
    }
}

/// Why a session takes no prompt until the user chooses again.
pub fn not_restored(cause: &str) -> String {
    tr!(
        "Nothing is sent until you choose in /permissions, because your last choice cannot be put back: %s",
        cause
    )
}
