//! The log as a reader sees it: one entry for each message and tool call, in order.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Event, Image, Level, Live, Record, Text, ToolCall, ToolStatus, Turn, TurnEnd, TurnFiles, Work};

/// A running command's card shows only the end of its output; the result brings all of it.
const LIVE_OUTPUT_KEPT: usize = 32 << 10;

/// Consecutive, and never reused for another entry. Earlier history gets lower ids.
pub type EntryId = i64;

#[derive(Clone, Debug)]
pub struct Entry {
    /// Goes up when `body` is replaced. Streaming text only grows, and leaves it as it is.
    pub revision: u32,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    User {
        text: Text,
        images: Vec<Image>,
    },
    Answer(Text),
    Reasoning(Text),
    StreamingAnswer(String),
    StreamingReasoning(String),
    Context {
        source: String,
        summary: Option<String>,
        text: Text,
    },
    Tool(Arc<ToolCall>),
    Notice {
        level: Level,
        text: Text,
    },
    /// A turn that did not complete.
    Stopped {
        reason: TurnEnd,
        error: Option<String>,
    },
    /// The end of a turn. It takes no rows unless a card draws it.
    Turn(Arc<Turn>),
    /// Streamed text that was withdrawn. Takes no rows.
    Blank,
}

/// The entries besides tool calls that a card can draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MessageKind {
    User,
    Assistant,
    Reasoning,
    Context,
    Notice,
    Turn,
}

impl Body {
    /// An answer that is still streaming has none, since each token would have to pass through Lua.
    pub fn message_kind(&self) -> Option<MessageKind> {
        match self {
            Self::User { .. } => Some(MessageKind::User),
            Self::Answer(_) => Some(MessageKind::Assistant),
            Self::Reasoning(_) | Self::StreamingReasoning(_) => Some(MessageKind::Reasoning),
            Self::Context { .. } => Some(MessageKind::Context),
            Self::Notice { .. } => Some(MessageKind::Notice),
            Self::Turn(_) => Some(MessageKind::Turn),
            Self::StreamingAnswer(_) | Self::Tool(_) | Self::Stopped { .. } | Self::Blank => None,
        }
    }
}

#[derive(Default)]
pub struct Transcript {
    entries: VecDeque<Entry>,
    first: EntryId,
    calls: HashMap<String, EntryId>,
    running_calls: Vec<EntryId>,
    /// The calls whose arguments are still arriving.
    streaming_calls: Vec<EntryId>,
    posts: HashMap<String, EntryId>,
    streaming_answer: Option<EntryId>,
    streaming_reasoning: Option<EntryId>,
    /// A prompt that is shown before the agent has logged it.
    expected: Option<(String, EntryId)>,
    /// The user's messages, in order.
    prompts: VecDeque<EntryId>,
    /// Of the turn that has not ended yet.
    work: Work,
    /// The end of the first turn, whose start may be in history that has not been loaded.
    first_turn: Option<EntryId>,
}

impl Transcript {
    pub fn ids(&self) -> Range<EntryId> {
        self.first..self.first + self.entries.len() as EntryId
    }

    pub fn get(&self, id: EntryId) -> Option<&Entry> {
        self.entries.get(usize::try_from(id - self.first).ok()?)
    }

    pub fn entry_of_call(&self, call: &str) -> Option<EntryId> {
        self.calls.get(call).copied()
    }

    /// The last message of the user's up to entry `id`.
    pub fn prompt_before(&self, id: EntryId) -> Option<EntryId> {
        let earlier = self.prompts.range(..self.prompts.partition_point(|&prompt| prompt <= id));
        earlier.rev().copied().find(|&id| self.get(id).is_some_and(|entry| entry.body != Body::Blank))
    }

    pub fn clear(&mut self) {
        // Ids count down from `first` when history is prepended, so leave room below it.
        *self = Self { first: self.ids().end + (1 << 32), ..Self::default() };
    }

    /// Puts older history in front. It must end where no tool call is running.
    pub fn prepend(&mut self, records: &[Arc<Record>]) {
        let mut earlier = Self::default();
        records.iter().for_each(|record| earlier.apply(record));
        match self.first_turn {
            Some(id) if earlier.work != Work::default() => self.change_turn(id, |turn| {
                turn.work.prepend(earlier.work);
                *turn = Turn::new(turn.reason, turn.ended, std::mem::take(&mut turn.work));
            }),
            Some(_) => {}
            None => self.work.prepend(earlier.work),
        }
        self.first -= earlier.entries.len() as EntryId;
        self.first_turn = earlier.first_turn.map(|id| self.first + id).or(self.first_turn);
        for id in earlier.prompts.into_iter().rev() {
            self.prompts.push_front(self.first + id);
        }
        for (call, id) in earlier.calls {
            self.calls.entry(call).or_insert(self.first + id);
        }
        earlier.entries.into_iter().rev().for_each(|entry| self.entries.push_front(entry));
    }

    pub fn apply(&mut self, record: &Record) {
        self.work.add(record);
        let event = &record.event;
        match event {
            Event::User { prompt, text, images } => {
                let mut images = images.clone();
                let Some((_, id)) =
                    self.expected.take_if(|(expected, _)| Some(&*expected) == prompt.as_ref())
                else {
                    self.push(Body::User { text: text.clone(), images });
                    return;
                };
                // The agent may only name the images whose bytes were just sent to it.
                if let Body::User { images: sent, .. } = &self.entry(id).body
                    && sent.len() == images.len()
                {
                    images.clone_from(sent);
                }
                self.replace(id, Body::User { text: text.clone(), images });
            }
            Event::Assistant { text, reasoning, .. } => {
                let (answer, thought) = (self.streaming_answer.take(), self.streaming_reasoning.take());
                self.finish_stream(thought, reasoning, Body::Reasoning);
                self.finish_stream(answer, text, Body::Answer);
            }
            Event::Context { source, summary, text } => {
                self.push(Body::Context {
                    source: source.clone(),
                    summary: summary.clone(),
                    text: text.clone(),
                });
            }
            Event::ToolStarted(call) | Event::ToolUpdated(call) | Event::ToolEnded(call) => {
                self.put_call(call, matches!(event, Event::ToolStarted(_)));
            }
            Event::Notice { level, text } => {
                self.push(Body::Notice { level: *level, text: text.clone() });
            }
            Event::TurnEnded { reason, error } => {
                self.end_turn();
                if *reason != TurnEnd::Completed {
                    self.push(Body::Stopped { reason: *reason, error: error.clone() });
                }
                let turn = Turn::new(*reason, record.time, std::mem::take(&mut self.work));
                let id = self.push(Body::Turn(Arc::new(turn)));
                self.first_turn.get_or_insert(id);
            }
            Event::TurnStarted | Event::Activity { .. } => {}
        }
    }

    /// Gives an image of a user's message the bytes that the agent held.
    pub fn fill_image(&mut self, id: EntryId, index: usize, data: Text) {
        if let Some(Body::User { text, mut images }) = self.get(id).map(|entry| entry.body.clone())
            && let Some(image) = images.get_mut(index)
        {
            image.data = data;
            self.replace(id, Body::User { text, images });
        }
    }

    /// Gives the end of a turn what its checkpoints have shown.
    pub fn fill_turn(&mut self, id: EntryId, files: TurnFiles) {
        self.change_turn(id, |turn| turn.files = files);
    }

    /// Shows a prompt that is on its way. Its `Event::User` takes the same place.
    pub fn expect(&mut self, prompt: &str, text: &str, images: &[Image]) {
        if self.expected.is_none() {
            let id = self.push(Body::User { text: Text::transient(text), images: images.to_vec() });
            self.expected = Some((prompt.to_owned(), id));
        }
    }

    /// Takes back what [`Self::expect`] showed for `prompt`, or for any.
    pub fn retract_expected(&mut self, prompt: Option<&str>) {
        if let Some((_, id)) = self.expected.take_if(|(expected, _)| prompt.is_none_or(|id| id == expected)) {
            self.replace(id, Body::Blank);
        }
    }

    pub fn stream(&mut self, live: Live) {
        match live {
            Live::Answer(text) => {
                self.streaming_answer = Some(self.grow(self.streaming_answer, text, Body::StreamingAnswer));
            }
            Live::Reasoning(text) => {
                let id = self.grow(self.streaming_reasoning, text, Body::StreamingReasoning);
                self.streaming_reasoning = Some(id);
            }
            Live::Discard => {
                for id in
                    [self.streaming_answer.take(), self.streaming_reasoning.take()].into_iter().flatten()
                {
                    self.replace(id, Body::Blank);
                }
                self.withdraw_streaming_calls();
            }
            Live::Call(call) => {
                let id = self.put_call(&call, true);
                self.streaming_calls.push(id);
            }
            Live::ToolOutput { call, text } => {
                let Some(id) = self.entry_of_call(&call).filter(|id| self.running_calls.contains(id)) else {
                    return;
                };
                self.change_call(id, |call| {
                    let output = call.output.read().into_owned() + &text;
                    let start = output.ceil_char_boundary(output.len().saturating_sub(LIVE_OUTPUT_KEPT));
                    call.output = Text::transient(&output[start..]);
                });
            }
        }
    }

    /// Adds an entry of dtui's own, or replaces the one with its id. It may run on after a turn has ended.
    pub fn post(&mut self, call: Arc<ToolCall>) {
        match self.posts.get(&call.id) {
            Some(&id) => self.replace(id, Body::Tool(call)),
            None => {
                let name = call.id.clone();
                let id = self.push(Body::Tool(call));
                self.posts.insert(name, id);
            }
        }
    }

    /// The entry of dtui's own that has this id.
    pub fn posted(&self, id: &str) -> Option<&ToolCall> {
        match &self.get(*self.posts.get(id)?)?.body {
            Body::Tool(call) => Some(call),
            _ => None,
        }
    }

    pub fn post_count(&self) -> usize {
        self.posts.len()
    }

    fn entry(&mut self, id: EntryId) -> &mut Entry {
        &mut self.entries[(id - self.first) as usize]
    }

    fn push(&mut self, body: Body) -> EntryId {
        if matches!(body, Body::User { .. }) {
            self.prompts.push_back(self.ids().end);
        }
        self.entries.push_back(Entry { revision: 0, body });
        self.ids().end - 1
    }

    fn replace(&mut self, id: EntryId, body: Body) {
        let entry = self.entry(id);
        *entry = Entry { revision: entry.revision + 1, body };
    }

    fn grow(&mut self, streaming: Option<EntryId>, more: String, body: fn(String) -> Body) -> EntryId {
        let Some(id) = streaming else { return self.push(body(more)) };
        if let Body::StreamingAnswer(text) | Body::StreamingReasoning(text) = &mut self.entry(id).body {
            text.push_str(&more);
        }
        id
    }

    fn finish_stream(&mut self, streaming: Option<EntryId>, text: &Text, body: fn(Text) -> Body) {
        match (streaming, text.is_empty()) {
            (Some(id), true) => self.replace(id, Body::Blank),
            (Some(id), false) => self.replace(id, body(text.clone())),
            (None, false) => drop(self.push(body(text.clone()))),
            (None, true) => {}
        }
    }

    fn put_call(&mut self, call: &Arc<ToolCall>, starts: bool) -> EntryId {
        // Some providers number their calls from zero in each turn, so an id that has ended can start again.
        let known = self.entry_of_call(&call.id).filter(|id| !starts || self.running_calls.contains(id));
        let id = match known {
            Some(id) => {
                self.replace(id, Body::Tool(call.clone()));
                id
            }
            None => self.push(Body::Tool(call.clone())),
        };
        self.calls.insert(call.id.clone(), id);
        self.running_calls.retain(|&running| running != id);
        self.streaming_calls.retain(|&streaming| streaming != id);
        if call.status == ToolStatus::Running {
            self.running_calls.push(id);
        }
        id
    }

    /// A call whose arguments never came whole was never made.
    fn withdraw_streaming_calls(&mut self) {
        for id in std::mem::take(&mut self.streaming_calls) {
            self.running_calls.retain(|&running| running != id);
            self.replace(id, Body::Blank);
        }
    }

    fn change_call(&mut self, id: EntryId, change: impl FnOnce(&mut ToolCall)) {
        let entry = self.entry(id);
        if let Body::Tool(call) = &mut entry.body {
            change(Arc::make_mut(call));
            entry.revision += 1;
        }
    }

    fn change_turn(&mut self, id: EntryId, change: impl FnOnce(&mut Turn)) {
        if let Some(Body::Turn(mut turn)) = self.get(id).map(|entry| entry.body.clone()) {
            change(Arc::make_mut(&mut turn));
            self.replace(id, Body::Turn(turn));
        }
    }

    /// Nothing is left spinning or growing once its turn is over.
    fn end_turn(&mut self) {
        for id in [self.streaming_answer.take(), self.streaming_reasoning.take()].into_iter().flatten() {
            let finished = match std::mem::replace(&mut self.entry(id).body, Body::Blank) {
                Body::StreamingAnswer(text) => Body::Answer(text.into()),
                Body::StreamingReasoning(text) => Body::Reasoning(text.into()),
                other => other,
            };
            self.replace(id, finished);
        }
        self.withdraw_streaming_calls();
        for id in std::mem::take(&mut self.running_calls) {
            self.change_call(id, |call| call.status = ToolStatus::Failed);
        }
    }
}
