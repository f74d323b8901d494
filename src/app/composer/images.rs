//! Reading images for the next message, off the UI thread.

use std::path::PathBuf;

use crate::app::App;
use crate::app::tab::Tab;
use crate::composer::images::{self, Clipboard};
use crate::harness::Slot;
use crate::log::{Fact, Image, ImageLimits};

impl App {
    /// Attaches all of `paths` or none. If they were `pasted`, a failure leaves that text in the draft.
    pub(in crate::app) fn attach(
        &mut self,
        slot: Slot,
        paths: Vec<PathBuf>,
        pasted: Option<String>,
        ticket: Option<u64>,
    ) {
        let Ok(tab) = self.tab(slot) else { return };
        tab.composing.reading += 1;
        let limits = limits(tab);
        let read = move || {
            // Staging as it goes stops at the first limit, before the rest is read.
            let mut read = Vec::new();
            paths
                .iter()
                .try_for_each(|path| images::stage(&mut read, images::read(path, &limits)?, &limits))?;
            Ok(read)
        };
        self.in_background(read, move |app, images| {
            app.done_reading(slot);
            let staged = app.stage(slot, images);
            if let Some(text) = pasted.filter(|_| staged.is_err()) {
                app.paste_text(slot, &text);
            }
            app.answer(ticket, staged.map(|()| true.into()));
        });
    }

    /// Attaches the clipboard's image or files, or pastes its text.
    pub(in crate::app) fn paste_clipboard(&mut self, slot: Slot, ticket: Option<u64>) {
        self.tab(slot).into_iter().for_each(|tab| tab.composing.reading += 1);
        self.in_background(images::read_clipboard, move |app, content| {
            app.done_reading(slot);
            let result = match content {
                Ok(Clipboard::Files(paths)) => return app.attach(slot, paths, None, ticket),
                Ok(Clipboard::Image(image)) => app.stage(slot, Ok(vec![image])),
                Ok(Clipboard::Text(text)) => {
                    app.paste_text(slot, &text);
                    Ok(())
                }
                Err(error) => Err(error),
            };
            app.answer(ticket, result.map(|()| true.into()));
        });
    }

    fn done_reading(&mut self, slot: Slot) {
        self.tab(slot).into_iter().for_each(|tab| tab.composing.reading -= 1);
    }

    fn stage(&mut self, slot: Slot, read: anyhow::Result<Vec<Image>>) -> anyhow::Result<()> {
        let tab = self.tab(slot)?;
        let (mut staged, limits) = (tab.composer.images.clone(), limits(tab));
        read?.into_iter().try_for_each(|image| images::stage(&mut staged, image, &limits))?;
        (tab.composer.images, tab.changed) = (staged, true);
        Ok(())
    }
}

fn limits(tab: &Tab) -> ImageLimits {
    let stated = tab.facts.iter().find_map(|fact| match fact {
        Fact::ImageLimits(limits) => limits.clone(),
        _ => None,
    });
    stated.unwrap_or_default()
}
