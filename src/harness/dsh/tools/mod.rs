//! dsh's tool calls and results as the facts that cards draw. The log holds all of them, so this needs no harness.

mod arguments;
mod outcome;
mod shell;
mod streaming;

use serde::Deserialize;
use serde_json::value::RawValue;

pub use self::arguments::start;
pub use self::streaming::StreamingCalls;
use super::folder::Folder;
use crate::log::{
    FileDiff, FileRead, SearchHit, SearchResult, Text, ToolCall, ToolKind, ToolStatus, WebResult, WebSource,
};
use crate::tr;

/// A call with its paths as the model wrote them.
pub struct Started {
    pub call: ToolCall,
    workdir: String,
    /// Whether it returns at once and leaves a job running.
    pub background: bool,
    /// The id of the subagent or the job that it acts on.
    pub target: Option<String>,
    pub is_rejected: bool,
}

impl Started {
    /// The call as it is shown when the tools work in `folder`.
    pub fn shown(&self, folder: &Folder) -> ToolCall {
        self.shown_at(folder, None)
    }

    /// `place` is the file or the folder that the tool says it used.
    fn shown_at(&self, folder: &Folder, place: Option<&str>) -> ToolCall {
        let mut call = self.call.clone();
        match call.kind {
            _ if call.title.is_empty() => {}
            ToolKind::Execute => call.title = folder.command(&call.title, place.unwrap_or(&self.workdir)),
            ToolKind::Read | ToolKind::Edit => call.title = folder.name(place.unwrap_or(&call.title)),
            _ => {}
        }
        for diff in &mut call.diffs {
            diff.path.clone_from(&call.title);
        }
        call
    }
}

/// A result alone, as a call that knows nothing of how it started. See [`merge`].
pub struct Ended {
    pub call: ToolCall,
    /// The file that it read or wrote, or the folder that it ran in.
    place: Option<String>,
    /// dsh's code for its failure.
    error: Option<String>,
    /// Whether the file that it wrote was there before.
    replaced: bool,
}

/// What the built-in tools put in a result's `meta`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Meta {
    /// Only a shell command has a working directory.
    cwd: Option<String>,
    path: String,
    diffs: Vec<Diff>,
    lines: Option<Vec<NumberedLine>>,
    offset: u32,
    total_lines: Option<u32>,
    shape: Option<String>,
    files: Vec<FileMatches>,
    paths: Vec<String>,
    total: u64,
    truncated: bool,
    sources: Option<Vec<WebSource>>,
    answer: Option<Text>,
    url: Option<String>,
    status_code: Option<u16>,
    operation: String,
    dtui: Added,
}

/// What `runtime/dsh/results.mjs` adds to it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Added {
    change: Option<Change>,
    printed: Option<Printed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Change {
    first_line: u32,
    old_text: Text,
    new_text: Text,
}

#[derive(Deserialize)]
struct Printed {
    stdout: Text,
    stderr: Text,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Diff {
    path: String,
    old_text: Option<Text>,
    new_text: Text,
}

#[derive(Deserialize)]
struct NumberedLine {
    #[serde(alias = "lineNumber")]
    number: u32,
    #[serde(alias = "line")]
    text: String,
}

#[derive(Deserialize)]
struct FileMatches {
    path: String,
    matches: Vec<NumberedLine>,
}

pub fn result(
    id: String,
    mut output: String,
    failed: bool,
    error: Option<String>,
    meta: Option<&RawValue>,
) -> Ended {
    let meta: Meta = meta.and_then(|meta| serde_json::from_str(meta.get()).ok()).unwrap_or_default();
    let place = meta.cwd.clone().or_else(|| (!meta.path.is_empty()).then(|| meta.path.clone()));
    let exit_code = meta.cwd.and_then(|_| shell::take_exit_code(&mut output));
    let replaced = meta.operation == "update" || !meta.diffs.is_empty();
    let diffs = match meta.dtui.change {
        Some(Change { first_line, old_text, new_text }) => {
            vec![FileDiff {
                path: meta.path.clone(),
                old: Some(old_text),
                new: new_text,
                first_line: Some(first_line),
            }]
        }
        // dsh's own hunks have no line numbers, and their two sides are equal if only the last line break changed.
        None => meta
            .diffs
            .into_iter()
            .filter(|diff| diff.old_text.as_ref() != Some(&diff.new_text))
            .map(|diff| FileDiff {
                path: diff.path,
                old: diff.old_text,
                new: diff.new_text,
                first_line: None,
            })
            .collect(),
    };
    let (result, stderr) = meta.dtui.printed.map(|printed| (printed.stdout, printed.stderr)).unzip();
    let read = meta.lines.map(|lines| FileRead {
        path: meta.path,
        first_line: meta.offset,
        line_count: lines.len() as u32,
        total_lines: meta.total_lines,
        text: lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n").into(),
    });
    let matches = meta.files.into_iter().flat_map(|FileMatches { path, matches }| {
        matches.into_iter().map(move |hit| SearchHit {
            path: path.clone(),
            line: Some(hit.number),
            text: Some(hit.text),
        })
    });
    let hits = matches.chain(meta.paths.into_iter().map(|path| SearchHit { path, ..SearchHit::default() }));
    let fetched =
        meta.url.filter(|_| meta.status_code.is_some()).map(|url| vec![WebSource { url, title: None }]);
    let web = meta.sources.or(fetched);
    let call = ToolCall {
        id,
        status: if failed { ToolStatus::Failed } else { ToolStatus::Done },
        output: output.into(),
        exit_code,
        diffs,
        result,
        stderr: stderr.unwrap_or_default(),
        read,
        search: meta.shape.map(|_| SearchResult {
            hits: hits.collect(),
            total: meta.total,
            truncated: meta.truncated,
        }),
        web: web.map(|sources| WebResult { sources, answer: meta.answer, status_code: meta.status_code }),
        ..ToolCall::default()
    };
    Ended { call, place, error, replaced }
}

pub fn merge(started: &Started, ended: Ended, folder: &Folder) -> ToolCall {
    let made = started.shown_at(folder, ended.place.as_deref());
    let ToolCall { status, output, exit_code, mut diffs, read, mut search, web, result, stderr, .. } =
        ended.call;
    for hit in search.iter_mut().flat_map(|search| &mut search.hits) {
        hit.path = folder.name(&hit.path);
    }
    // dsh reports no diff for a new file.
    if diffs.is_empty() && status == ToolStatus::Done && !ended.replaced {
        diffs.clone_from(&made.diffs);
    }
    // One file is one path, whichever way the model and the tool spelled it.
    if made.kind == ToolKind::Edit {
        for diff in &mut diffs {
            diff.path.clone_from(&made.title);
        }
    }
    let mut call = ToolCall { status, output, exit_code, diffs, read, search, web, result, stderr, ..made };
    outcome::read(&mut call, ended.error.as_deref(), started);
    if ended.replaced && call.diffs.is_empty() {
        call.result = Some(tr!("The file was rewritten, and dsh did not record what changed.").into());
    }
    call
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_says_where_it_was_when_the_change_of_directory_is_on_an_earlier_page() {
        let title = |tool: &str, input: &str, meta: &str| {
            let started = start("id".into(), tool.into(), input.into());
            let meta = RawValue::from_string(meta.into()).unwrap();
            let ended = result("id".into(), String::new(), false, None, Some(&meta));
            merge(&started, ended, &Folder::of("/work".as_ref())).title
        };
        assert_eq!(
            title("write", r#"{"file_path": "b.txt"}"#, r#"{"path": "/work/sub/b.txt"}"#),
            "sub/b.txt"
        );
        assert_eq!(title("bash", r#"{"command": "ls"}"#, r#"{"cwd": "/my files"}"#), "cd '/my files' && ls");
        assert_eq!(title("bash", r#"{"command": "ls"}"#, r#"{"cwd": "/work"}"#), "ls");
    }
}
