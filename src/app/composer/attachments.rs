//! Reading images and the clipboard for the next message, off the UI thread.

use std::path::PathBuf;

use serde_json::json;

use crate::app::context::Context;
use crate::app::job::Job;
use crate::app::pacing::Damage;
use crate::composer::Composer;
use crate::composer::images::{self, Clipboard};
use crate::engine::ReplyTo;
use crate::harness::SessionId;
use crate::log::{Image, ImageLimits, Level};
use crate::tr;

pub struct Attachments {
    session: SessionId,
    readings: Vec<Reading>,
    /// The images that Lua last heard of.
    published: Option<Vec<usize>>,
}

struct Reading {
    job: Job<anyhow::Result<Content>>,
    /// The paste that named the files. If they cannot be attached, it goes into the draft as text.
    pasted: Option<String>,
    reply_to: ReplyTo,
}

enum Content {
    Images(Vec<Image>),
    Text(String),
}

impl Attachments {
    pub fn new(session: SessionId) -> Self {
        Self { session, readings: Vec::new(), published: None }
    }

    pub fn is_reading(&self) -> bool {
        !self.readings.is_empty()
    }

    pub fn waiters(&self) -> impl Iterator<Item = ReplyTo> {
        self.readings.iter().map(|reading| reading.reply_to)
    }

    /// Attaches all of `paths` or none.
    pub fn read_files(
        &mut self,
        paths: Vec<PathBuf>,
        pasted: Option<String>,
        reply_to: ReplyTo,
        cx: &Context,
    ) {
        let limits = self.limits(cx);
        let job = Job::start(cx.terminal.waker(), move || read_all(&paths, &limits));
        self.readings.push(Reading { job, pasted, reply_to });
    }

    /// Attaches the clipboard's image or files, or pastes its text.
    pub fn read_clipboard(&mut self, reply_to: ReplyTo, cx: &Context) {
        let limits = self.limits(cx);
        let job = Job::start(cx.terminal.waker(), move || match images::read_clipboard()? {
            Clipboard::Files(paths) => read_all(&paths, &limits),
            Clipboard::Image(image) => Ok(Content::Images(vec![image])),
            Clipboard::Text(text) => Ok(Content::Text(text)),
        });
        self.readings.push(Reading { job, pasted: None, reply_to });
    }

    /// Takes in what has been read, and keeps the fact `attachments` up to date.
    pub fn update(&mut self, draft: &mut Composer, cx: &mut Context) {
        let mut replies = Vec::new();
        for reading in std::mem::take(&mut self.readings) {
            let Some(content) = reading.job.take() else {
                self.readings.push(reading);
                continue;
            };
            let added = content.and_then(|content| self.add(content, draft, cx));
            if let (Err(_), Some(text)) = (&added, &reading.pasted) {
                paste_text(text, draft, cx);
            }
            replies
                .push((reading.reply_to, added.map(|()| json!(true)).map_err(|error| format!("{error:#}"))));
            cx.damage(Damage::All);
        }
        let staged = Some(draft.images.iter().map(|image| image.data.identity()).collect());
        if self.published != staged {
            self.published = staged;
            let describe = |image: &Image| json!({ "name": image.name, "media_type": image.media_type, "bytes": images::size(image) });
            cx.engine.scripts.fact(
                Some(self.session),
                "attachments",
                draft.images.iter().map(describe).collect(),
            );
        }
        for (reply_to, result) in replies {
            cx.engine.reply(reply_to, result);
        }
    }

    fn add(&self, content: Content, draft: &mut Composer, cx: &mut Context) -> anyhow::Result<()> {
        match content {
            Content::Text(text) => paste_text(&text, draft, cx),
            Content::Images(read) => {
                let (mut staged, limits) = (draft.images.clone(), self.limits(cx));
                for image in read {
                    images::stage(&mut staged, image, &limits)?;
                }
                draft.images = staged;
            }
        }
        Ok(())
    }

    fn limits(&self, cx: &Context) -> ImageLimits {
        let conversation = cx.engine.conversation(self.session);
        conversation.map(|found| found.session.facts.image_limits.clone()).unwrap_or_default()
    }
}

/// Staging as it goes stops at the first limit, before the rest is read.
fn read_all(paths: &[PathBuf], limits: &ImageLimits) -> anyhow::Result<Content> {
    let mut read = Vec::new();
    for path in paths {
        images::stage(&mut read, images::read(path, limits)?, limits)?;
    }
    Ok(Content::Images(read))
}

pub fn paste_text(text: &str, draft: &mut Composer, cx: &mut Context) {
    let label = |lines, characters| match lines {
        1 => tr!("[Pasted %s characters]", characters),
        _ => tr!("[Pasted %s lines]", lines),
    };
    match draft.admit(text) {
        Ok(()) => draft.paste(text, cx.engine.document.settings.fold_pastes.then_some(label)),
        Err(reason) => cx.notify(Level::Error, reason.to_string()),
    }
}
