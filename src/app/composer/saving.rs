//! Deciding when a tab's unsent text has to be written again.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use crate::app::drafts::{DraftWriter, Newest};
use crate::composer::Composer;
use crate::composer::drafts::Saved;
use crate::engine::Conversation;
use crate::engine::session::Session;
use crate::harness::Prompt;

#[derive(Default)]
pub struct Saving {
    adoption: Adoption,
    /// A hash of what was last handed to the writer.
    version: Option<u64>,
    newest: Newest,
}

/// How far a tab is with taking over what an earlier run left for it.
#[derive(Default)]
enum Adoption {
    #[default]
    Unasked,
    Asked,
    Done,
}

impl Saving {
    /// Hands the writer what has changed. A new tab first asks it for what an earlier run left.
    pub fn save(
        &mut self,
        draft: &Composer,
        editing: Option<&Path>,
        tab: &Conversation,
        writer: &mut DraftWriter,
    ) {
        let workspace = || tab.cwd().to_string_lossy().into_owned();
        let session =
            if tab.is_new() { tab.resume_id() } else { tab.session.id.as_deref().or(tab.awaited_id()) };
        match self.adoption {
            Adoption::Unasked if tab.is_new() || session.is_some() => {
                self.adoption = Adoption::Asked;
                let resumed = if tab.is_new() { None } else { session };
                return writer.adopt(tab.id, workspace(), resumed.map(str::to_owned));
            }
            // Saving now would write over what is being adopted.
            Adoption::Asked => return,
            Adoption::Unasked | Adoption::Done => {}
        }
        let unsent = tab.session.unsent();
        let mut hasher = DefaultHasher::new();
        (draft.editor.revision(), draft.aside_count(), session, editing).hash(&mut hasher);
        for image in &draft.images {
            image.data.identity().hash(&mut hasher);
        }
        for unsent in unsent {
            unsent.prompt.id.hash(&mut hasher);
        }
        if self.version.replace(hasher.finish()) == Some(hasher.finish()) {
            return;
        }
        let queued_images = unsent.iter().map(|unsent| &unsent.prompt.images);
        let saved = Saved {
            workspace: workspace(),
            session: session.map(str::to_owned),
            closed: false,
            draft: draft.draft(),
            queue: unsent.iter().map(|unsent| unsent.prompt.text.clone()).collect(),
            editing: editing.map(Path::to_owned),
            images: [&draft.images].into_iter().chain(queued_images).cloned().collect(),
        };
        writer.save(tab.id, &self.newest, saved);
    }

    /// For a tab that is closing, which has no use for an earlier run's draft.
    pub fn forgo_adoption(&mut self) {
        if matches!(self.adoption, Adoption::Unasked) {
            self.adoption = Adoption::Done;
        }
    }

    /// Takes what the writer found. Messages that were queued come back held.
    pub fn restore(&mut self, saved: Option<Saved>, draft: &mut Composer, session: &mut Session) {
        *self = Self { adoption: Adoption::Done, ..Self::default() };
        let Some(saved) = saved else { return };
        let mut images = saved.images.into_iter();
        draft.restore(saved.draft);
        draft.images.extend(images.next().unwrap_or_default());
        for text in saved.queue {
            session.hold(Prompt { images: images.next().unwrap_or_default(), ..Prompt::new(text) });
        }
    }
}
