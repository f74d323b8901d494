//! A session's history in pages, newest first: from its stored log, or else from dsh.

pub mod frames;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use self::frames::Frames;
use super::blocking::blocking;
use super::events::{self, Kind, LogEvent};
use super::folder::Folder;
use super::gateway::Gateway;
use super::tasks::TaskEvent;
use super::turn::TurnState;
use crate::harness::child::{Secrets, env_files};
use crate::log::{Event, Record};

/// The weight of the first page: a few screens. Each earlier page makes readers of the journal start
/// over, so pages grow fast.
const FIRST_PAGE: usize = 256;
const GROWTH: usize = 8;
const LARGEST_PAGE: usize = 64 << 10;
const MESSAGES_PER_CALL: u32 = 100;

pub struct History {
    source: Source,
    keys: Secrets,
    project: PathBuf,
    /// Events older than any page given so far, oldest first.
    held: VecDeque<LogEvent>,
    /// An event weighs one, and one more for each 4 KiB.
    weight: usize,
    wanted: usize,
    /// What the pages so far said of subagents and workflows that were started before them.
    unclaimed: Vec<TaskEvent>,
    /// The `seq` of the newest event.
    pub newest: Option<u64>,
}

enum Source {
    Stored(Box<Frames>),
    Remote { gateway: Gateway, address: Value, through: u64, before: u64 },
    Exhausted,
}

pub struct Page {
    pub records: Vec<Record>,
    /// What is still running at the end of the page.
    pub turn_state: TurnState,
}

/// Events as dsh sends them in bulk.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Batch {
    records: Vec<Wrapped>,
    has_more: bool,
}

#[derive(Deserialize)]
struct Wrapped {
    event: Box<RawValue>,
}

impl Batch {
    pub fn events(&self, keys: &Secrets) -> Vec<LogEvent> {
        self.records.iter().filter_map(|record| events::parse(record.event.get(), keys)).collect()
    }
}

impl History {
    pub fn stored(log: &Path, keys: Secrets) -> Result<Self, String> {
        let frames = Frames::open(log).map_err(|error| error.to_string())?;
        // Without a header, paths are named in full.
        let header = frames::forwards(log).ok().and_then(|mut lines| lines.next()).unwrap_or_default();
        let header: Value = serde_json::from_str(&header).unwrap_or_default();
        let project = header["cwd"].as_str().unwrap_or_default();
        // It may be another project, whose secrets are not known yet.
        env_files::watch(project.as_ref());
        Ok(Self::new(Source::Stored(Box::new(frames)), keys, project.as_ref()))
    }

    /// The history that ends with the batch `newest`.
    pub fn remote(gateway: Gateway, address: Value, newest: &Batch, keys: Secrets, project: &Path) -> Self {
        let mut history =
            Self::new(Source::Remote { gateway, address, through: 0, before: 0 }, keys, project);
        history.add_batch(newest);
        history
    }

    fn new(source: Source, keys: Secrets, project: &Path) -> Self {
        Self {
            source,
            keys,
            project: project.into(),
            held: VecDeque::new(),
            weight: 0,
            wanted: FIRST_PAGE,
            unclaimed: Vec::new(),
            newest: None,
        }
    }

    pub fn is_exhausted(&self) -> bool {
        matches!(self.source, Source::Exhausted) && self.held.is_empty()
    }

    /// The page before the last one given. It starts where no tool call is running.
    pub async fn page(mut self) -> Result<(Self, Page), String> {
        loop {
            if let Some(events) = self.cut() {
                let mut page = Page { records: Vec::new(), turn_state: TurnState::default() };
                // Earlier pages are not read yet. Where one moved the folder, each result says where it was.
                page.turn_state.folder = Folder::of(&self.project);
                events
                    .into_iter()
                    .for_each(|event| page.turn_state.feed(event, |record| page.records.push(record)));
                let time = page.records.last().map_or(0, |record| record.time);
                page.turn_state.update_tasks(std::mem::take(&mut self.unclaimed), |event| {
                    page.records.push(Record { seq: None, time, event })
                });
                self.unclaimed = std::mem::take(&mut page.turn_state.tasks.unclaimed);
                return Ok((self, page));
            }
            if let Source::Remote { gateway, address, through, before } = &self.source {
                let request = json!({
                    "address": address, "throughSeq": through, "beforeSeq": before, "maxMessages": MESSAGES_PER_CALL,
                });
                let batch = gateway.call("session/page", json!({ "request": request })).await?;
                self.add_batch(&batch);
            } else {
                self = blocking(move || self.read_frames().map(|()| self))
                    .await?
                    .map_err(|error| error.to_string())?;
            }
        }
    }

    /// Reads only so much at a time, since a thread cannot be cancelled.
    fn read_frames(&mut self) -> std::io::Result<()> {
        let enough = self.weight + FIRST_PAGE;
        while self.weight < enough
            && let Source::Stored(frames) = &mut self.source
        {
            let mut older = Vec::new();
            if !frames.previous(|line| older.extend(events::parse(line, &self.keys)))? {
                self.source = Source::Exhausted;
            }
            self.add(older);
        }
        Ok(())
    }

    fn add_batch(&mut self, batch: &Batch) {
        let older = batch.events(&self.keys);
        let oldest = older.first().map(|event| event.seq).filter(|_| batch.has_more);
        self.add(older);
        match (&mut self.source, oldest.zip(self.newest)) {
            (Source::Remote { before, through, .. }, Some(range)) => (*before, *through) = range,
            (source, _) => *source = Source::Exhausted,
        }
    }

    fn add(&mut self, older: Vec<LogEvent>) {
        self.newest = self.newest.or(older.last().map(|event| event.seq));
        for event in older.into_iter().rev().filter(|event| !matches!(event.kind, Kind::Ignored)) {
            self.weight += 1 + (event.bytes >> 12);
            self.held.push_front(event);
        }
    }

    fn cut(&mut self) -> Option<VecDeque<LogEvent>> {
        let is_boundary =
            |event: &LogEvent| matches!(event.kind, Kind::StepStarted | Kind::Plain(Event::TurnStarted));
        let start = match self.source {
            Source::Exhausted => 0,
            _ if self.weight < self.wanted => return None,
            _ => self.held.iter().position(is_boundary)?,
        };
        let page = self.held.split_off(start);
        self.held.shrink_to_fit();
        self.weight = 0;
        self.wanted = LARGEST_PAGE.min(self.wanted * GROWTH);
        Some(page)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log(random: &mut fastrand::Rng) -> Vec<String> {
        let mut events = Vec::new();
        for turn in 0..random.usize(1..400) {
            events.push(("turn/start", json!({})));
            for step in 0..random.usize(..4) {
                let calls: Vec<_> =
                    (0..random.usize(..4)).map(|call| format!("{turn}.{step}.{call}")).collect();
                events.push(("step/start", json!({})));
                events.extend(
                    calls
                        .iter()
                        .map(|id| ("tool/call", json!({ "callId": id, "name": "bash", "arguments": "{}" }))),
                );
                events.push(("not/known", json!([1, 2])));
                events.extend(
                    calls.iter().map(|id| ("tool/result", json!({ "message": { "toolCallId": id } }))),
                );
            }
            events.push(("turn/end", json!({ "reason": { "kind": "completed" } })));
        }
        let line = |(seq, (kind, data))| {
            format!("{}\n", json!({ "type": kind, "seq": seq, "time": 0, "data": data }))
        };
        events.into_iter().enumerate().map(line).collect()
    }

    #[tokio::test]
    async fn pages_read_backwards_equal_the_log_read_forwards_however_it_is_framed() {
        let mut random = fastrand::Rng::with_seed(11);
        for lines_in_a_frame in [1, 7, 100, usize::MAX] {
            let lines = log(&mut random);
            let frames = lines
                .chunks(lines_in_a_frame)
                .map(|lines| zstd::encode_all(lines.concat().as_bytes(), 1).unwrap());
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(file.path(), frames.collect::<Vec<_>>().concat()).unwrap();
            let (mut turn_state, mut forwards) = (TurnState::default(), Vec::new());
            for line in &lines {
                turn_state
                    .feed(events::parse(line, &Secrets::default()).unwrap(), |record| forwards.push(record));
            }

            let (mut history, mut backwards) =
                (History::stored(file.path(), Secrets::default()).unwrap(), Vec::new());
            while !history.is_exhausted() {
                let page;
                (history, page) = history.page().await.unwrap();
                backwards.splice(0..0, page.records);
            }
            assert!(backwards == forwards, "{lines_in_a_frame} lines in a frame");
        }
    }

    const EVENTS: &str = r#"{"type":"turn/start","seq":1,"time":1,"data":{}}
{"type":"user/message","seq":2,"time":1,"data":{"content":[{"type":"text","text":"hi"}],"source":{"kind":"user"}}}
{"type":"tool/call","seq":3,"time":1,"data":{"callId":"a","name":"bash","arguments":"{\"command\":\"ls\"}"}}
{"type":"tool/result","seq":4,"time":1,"data":{"message":{"toolCallId":"a","content":[{"type":"text","text":"hi\n[exit code: 3]"}]},"meta":{"cwd":"/"}}}
{"type":"tool/result","seq":5,"time":1,"data":{"message":{"toolCallId":"b"},"meta":{"offset":1,"lines":[{"number":1,"text":"x"}],"diffs":[{"path":"p","newText":"y"}]}}}
{"type":"llm/retry","seq":6,"time":1,"data":{"retry":1,"delayMs":5,"failure":{"message":"no"}}}
{"type":"assistant/message","seq":7,"time":1,"data":{"message":{"content":[]},"usage":{"inputTokens":1,"outputTokens":1,"cacheReadTokens":1,"cacheWriteTokens":1}}}
{"type":"turn/end","seq":8,"time":1,"data":{"reason":{"kind":"completed"}}}
"#;

    /// The records of a stored log that holds `bytes`.
    fn read(bytes: &[u8]) -> Result<Vec<Record>, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), bytes).unwrap();
        let mut history = History::stored(file.path(), Secrets::default())?;
        history.read_frames().map_err(|error| error.to_string())?;
        let (mut turn_state, mut records) = (TurnState::default(), Vec::new());
        history.held.into_iter().for_each(|event| turn_state.feed(event, |record| records.push(record)));
        Ok(records)
    }

    #[test]
    fn mutated_events_do_not_hide_the_ones_after_them() {
        let last = "\n{\"type\":\"turn/start\",\"seq\":99,\"time\":1,\"data\":{}}\n";
        crate::base::fuzz::text(&EVENTS.lines().chain([EVENTS]).collect::<Vec<_>>(), |events, _| {
            let records = read(&zstd::encode_all([events, last].concat().as_bytes(), 1).unwrap()).unwrap();
            assert_eq!(records.last().unwrap().seq, Some(99));
        });
    }

    #[test]
    fn mutated_frames_are_read_or_refused_with_a_reason() {
        let frames =
            EVENTS.split_inclusive('\n').flat_map(|line| zstd::encode_all(line.as_bytes(), 1).unwrap());
        let whole: Vec<_> = frames.collect();
        assert_eq!(read(&whole).unwrap().len(), EVENTS.lines().count());
        crate::base::fuzz::bytes(&[whole], |bytes, _| assert_ne!(read(bytes).err(), Some(String::new())));
    }
}
