//! Unsent text on disk, so that no crash loses it.
//!
//! Each composer has a folder, and holds a lock in it. A folder that can be locked was left behind by a
//! composer that is gone, and waits for its session or workspace to be opened again. All of this blocks.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::base::files;
use crate::log::Image;

/// Above the largest message, so that one which is too large can be cut down in place.
pub const LARGEST_DRAFT: usize = 64 << 20;
const VERSION: u32 = 1;
const TEXTS: &str = "draft.json";
/// Images have their own file, so that a key press does not write them again.
const IMAGES: &str = "images.json";
/// The extension of what could not be read. It is left for the user, under a name that nothing else is given.
const DAMAGED: &str = "damaged";

/// A composer's texts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub text: String,
    pub aside: Vec<String>,
    pub edits: HashMap<Arc<str>, String>,
    pub cleared: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    pub workspace: String,
    /// `None` until the session is one that can be resumed.
    pub session: Option<String>,
    /// False when dtui did not get to close it.
    pub closed: bool,
    pub draft: Draft,
    pub queue: Vec<String>,
    /// The file in which the user's editor had the draft. What it holds is newer than `draft`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub editing: Option<PathBuf>,
    /// The draft's, then those of each message of the queue.
    #[serde(skip)]
    pub images: Vec<Vec<Image>>,
}

impl Saved {
    /// What was cleared on purpose is kept only against a crash.
    pub fn is_empty(&self) -> bool {
        let Draft { text, aside, edits, cleared } = &self.draft;
        let texts = text.is_empty() && aside.is_empty() && edits.is_empty() && self.queue.is_empty();
        texts
            && self.editing.is_none()
            && (self.closed || cleared.is_empty())
            && self.images.iter().all(Vec::is_empty)
    }
}

/// Which draft a composer may take over, besides that of its own session.
pub enum Claim {
    /// For a new session, the newest draft in this workspace that has no session or was cut off by a crash.
    Workspace(String),
    /// The one in the folder of this name, which a tab had in an earlier run.
    Folder(Option<String>),
}

/// One composer's folder, which exists only while there is something in it.
#[derive(Debug)]
pub struct DraftFolder {
    path: PathBuf,
    lock: Option<File>,
    images: Vec<Vec<Image>>,
}

impl DraftFolder {
    pub fn new(state: &Path) -> Self {
        let path = state.join("drafts").join(uuid::Uuid::new_v4().to_string());
        Self { path, lock: None, images: Vec::new() }
    }

    /// The name of the folder, while it exists.
    pub fn name(&self) -> Option<String> {
        self.lock.as_ref().and(self.path.file_name()).map(|name| name.to_string_lossy().into_owned())
    }

    pub fn write(&mut self, saved: &Saved) -> anyhow::Result<()> {
        let failed = || format!("cannot save the draft in {}", self.path.display());
        if saved.is_empty() {
            if let Some(lock) = self.lock.take() {
                self.images.clear();
                remove(&self.path, lock).with_context(failed)?;
            }
            return Ok(());
        }
        if self.lock.is_none() {
            files::create_private_folder(&self.path).with_context(failed)?;
            let lock = lock_file(&self.path).with_context(failed)?;
            lock.lock().with_context(failed)?;
            self.lock = Some(lock);
        }
        if layout(&self.images) != layout(&saved.images) {
            files::save(&self.path.join(IMAGES), VERSION, &saved.images)?;
            self.images.clone_from(&saved.images);
        }
        files::save(&self.path.join(TEXTS), VERSION, saved)
    }

    /// Takes over the draft that `claim` describes, for a composer of `session`. A session whose draft goes to a new
    /// one unasked keeps its own copy. `kept_aside` is told where anything damaged has been moved to.
    pub fn adopt(
        &mut self,
        claim: &Claim,
        session: Option<&str>,
        mut kept_aside: impl FnMut(PathBuf),
    ) -> anyhow::Result<Option<Saved>> {
        let folders = fs::read_dir(self.path.parent().unwrap_or(&self.path)).into_iter().flatten().flatten();
        let mut folders: Vec<_> = folders
            .filter(|entry| entry.path().extension() != Some(DAMAGED.as_ref()))
            .filter_map(|entry| {
                Some((entry.path().join(TEXTS).metadata().ok()?.modified().ok()?, entry.path()))
            })
            .collect();
        folders.sort();
        for (_, folder) in folders.into_iter().rev() {
            let is_named = matches!(claim, Claim::Folder(Some(name)) if folder.ends_with(name));
            let wanted = |saved: &Saved| match (session, claim) {
                _ if is_named => true,
                (Some(_), _) => saved.session.as_deref() == session,
                (None, Claim::Workspace(workspace)) => {
                    saved.workspace == *workspace && (saved.session.is_none() || !saved.closed)
                }
                (None, Claim::Folder(_)) => false,
            };
            let load = || files::load::<Saved>(&folder.join(TEXTS), VERSION);
            // A draft that cannot be read for another reason may be another version's, and stays where it is.
            let concerns_us = match load() {
                Ok(saved) => saved.as_ref().is_some_and(wanted),
                Err(error) => error.is::<serde_json::Error>(),
            };
            let lock = concerns_us.then(|| lock_file(&folder).ok()).flatten();
            let Some(lock) = lock.filter(|lock| lock.try_lock().is_ok()) else { continue };
            // Its composer may have written again before it went.
            let mut saved = match load() {
                Ok(Some(saved)) if wanted(&saved) => saved,
                Err(error) if error.is::<serde_json::Error>() => {
                    // Windows does not move a folder that has a file open.
                    drop(lock);
                    let aside = folder.with_extension(DAMAGED);
                    fs::rename(&folder, &aside).into_iter().for_each(|()| kept_aside(aside.join(TEXTS)));
                    continue;
                }
                _ => continue,
            };
            match files::load(&folder.join(IMAGES), VERSION) {
                Ok(images) => saved.images = images.unwrap_or_default(),
                // Images that cannot be read are set aside, so that the text is still restored.
                Err(error) => {
                    let aside = folder.with_extension(format!("images.{DAMAGED}"));
                    fs::rename(folder.join(IMAGES), &aside).map_err(|_| error)?;
                    kept_aside(aside);
                }
            }
            let edited = saved.editing.take();
            if let Some(file) = edited.as_ref().filter(|file| file.exists()) {
                let text = read_edited(file)?;
                if text != saved.draft.text {
                    saved.draft.cleared = std::mem::replace(&mut saved.draft.text, text);
                }
            }
            let mine = Saved { session: session.map(String::from), closed: false, ..saved.clone() };
            self.write(&mine)?;
            saved.closed = true;
            match is_named || saved.session == mine.session || saved.is_empty() {
                true => remove(&folder, lock)?,
                false => files::save(&folder.join(TEXTS), VERSION, &saved)?,
            }
            if let Some(file) = edited {
                // Its text is safe in the draft.
                drop(fs::remove_file(file));
            }
            return Ok(Some(mine));
        }
        Ok(None)
    }
}

/// Whether there is a draft in the folder that [`DraftFolder::name`] called `name`.
pub fn exists(state: &Path, name: &str) -> bool {
    state.join("drafts").join(name).join(TEXTS).exists()
}

/// Writes `text` to a new private file for the user's editor. It is in the state folder, so it outlives dtui.
pub fn write_for_editing(state: &Path, text: &str) -> anyhow::Result<PathBuf> {
    let file = state.join("editing").join(format!("dtui-{}.md", uuid::Uuid::new_v4().simple()));
    files::write_private(&file, format!("{text}\n").as_bytes())?;
    Ok(file)
}

/// What an editor has saved in `file`, less the line break that ends it.
pub fn read_edited(file: &Path) -> anyhow::Result<String> {
    let text = files::read_at_most(file, LARGEST_DRAFT)?;
    Ok(text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(&text).to_owned())
}

/// The text goes while the lock is held, so that nobody takes it over. On Windows, an open file can keep its folder.
fn remove(folder: &Path, lock: File) -> std::io::Result<()> {
    // A write that failed leaves none.
    drop((fs::remove_file(folder.join(TEXTS)), lock));
    fs::remove_dir_all(folder)
}

fn lock_file(folder: &Path) -> std::io::Result<File> {
    File::create(folder.join("lock"))
}

/// Which image is in which message, without reading any.
fn layout(images: &[Vec<Image>]) -> Vec<(usize, usize)> {
    let messages = images.iter().enumerate();
    messages.flat_map(|(at, images)| images.iter().map(move |image| (at, image.data.identity()))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leave(state: &Path, workspace: &str, session: Option<&str>, closed: bool, text: &str) -> DraftFolder {
        let draft = Draft { text: text.into(), ..Draft::default() };
        let session = session.map(String::from);
        let mut folder = DraftFolder::new(state);
        folder
            .write(&Saved { workspace: workspace.into(), session, closed, draft, ..Saved::default() })
            .unwrap();
        folder
    }

    fn adopt(state: &Path, workspace: &str, session: Option<&str>) -> Option<String> {
        let mut folder = DraftFolder::new(state);
        let saved = folder
            .adopt(&Claim::Workspace(workspace.into()), session, |path| panic!("{path:?} is whole"))
            .unwrap();
        folder.write(&Saved::default()).unwrap();
        saved.map(|saved| saved.draft.text)
    }

    /// Lets go at once, even if another test's child has the descriptor between its fork and its exec.
    fn end(folder: DraftFolder) {
        folder.lock.unwrap().unlock().unwrap();
    }

    #[test]
    fn a_draft_goes_to_its_own_workspace_once_its_composer_is_gone() {
        let state = tempfile::tempdir().unwrap();
        let live = leave(state.path(), "/a", None, false, "mine");
        assert_eq!(adopt(state.path(), "/a", None), None);
        end(live);
        assert_eq!(adopt(state.path(), "/b", None), None);
        assert_eq!(adopt(state.path(), "/a", None).as_deref(), Some("mine"));
        assert_eq!(fs::read_dir(state.path().join("drafts")).unwrap().count(), 0);
    }

    #[test]
    fn a_sessions_draft_waits_for_it_and_after_a_crash_is_also_offered_once_to_a_new_one() {
        let state = tempfile::tempdir().unwrap();
        end(leave(state.path(), "/a", Some("quit"), true, "quit's"));
        end(leave(state.path(), "/a", Some("killed"), false, "killed's"));
        assert_eq!(adopt(state.path(), "/a", None).as_deref(), Some("killed's"));
        assert_eq!(adopt(state.path(), "/a", None), None);
        assert_eq!(adopt(state.path(), "/a", Some("quit")).as_deref(), Some("quit's"));
    }
}
