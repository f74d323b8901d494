//! dsh's tool calls and results as the facts that cards draw. The log holds all of them, so this needs no harness.

use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::folder::Folder;
use crate::base::files;
use crate::log::{
    FileDiff, FileRead, SearchHit, SearchResult, Text, ToolCall, ToolKind, ToolStatus, WebResult, WebSource,
};

/// The largest file that is read to number the lines of a diff.
const LOCATE_LIMIT: usize = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    command: Option<String>,
    description: Option<String>,
    run_in_background: bool,
    workdir: String,
    file_path: Option<String>,
    content: Option<Text>,
    old_string: Option<Text>,
    new_string: Option<Text>,
    pattern: Option<String>,
    query: Option<String>,
    queries: Vec<String>,
    url: Option<String>,
    name: Option<String>,
    questions: Vec<Question>,
}

#[derive(Deserialize)]
struct Question {
    question: String,
}

/// A call with its paths as the model wrote them.
pub struct Started {
    pub call: ToolCall,
    workdir: String,
    /// Whether it returns at once and leaves a job running.
    pub background: bool,
}

pub fn start(id: String, name: String, input: String) -> Started {
    // The model may write anything here; the card then shows the input as it is.
    let mut arguments: Arguments = serde_json::from_str(&input).unwrap_or_default();
    let (kind, title) = match name.as_str() {
        "bash" | "pwsh" => (ToolKind::Execute, arguments.command),
        "read" | "read_image" => (ToolKind::Read, arguments.file_path),
        "write" | "edit" => (ToolKind::Edit, arguments.file_path),
        "grep" | "glob" => (ToolKind::Search, arguments.pattern),
        "web_search" => (ToolKind::Fetch, arguments.query.or(Some(arguments.queries.join(", ")))),
        "web_fetch" => (ToolKind::Fetch, arguments.url),
        "todo_write" | "exit_plan_mode" => (ToolKind::Think, None),
        "ask_user_question" => {
            (ToolKind::Other, arguments.questions.into_iter().next().map(|first| first.question))
        }
        "skill" => (ToolKind::Other, arguments.name),
        _ => (ToolKind::Other, arguments.description.take()),
    };
    let title = title.unwrap_or_default();
    // What would change, for an approval. The result replaces it with what did.
    let proposed = arguments.new_string.or(arguments.content).filter(|_| kind == ToolKind::Edit);
    let diff = proposed.map(|new| FileDiff {
        path: title.clone(),
        first_line: arguments.old_string.is_none().then_some(1),
        old: arguments.old_string,
        new,
    });
    let call = ToolCall {
        id,
        name: Some(name),
        kind,
        title,
        description: arguments.description,
        input: input.into(),
        diffs: diff.into_iter().collect(),
        ..ToolCall::default()
    };
    Started { call, workdir: arguments.workdir, background: arguments.run_in_background }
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

pub fn result(id: String, mut output: String, failed: bool, meta: Option<&RawValue>) -> Ended {
    let meta: Meta = meta.and_then(|meta| serde_json::from_str(meta.get()).ok()).unwrap_or_default();
    let place = meta.cwd.clone().or_else(|| (!meta.path.is_empty()).then(|| meta.path.clone()));
    let exit_code = meta.cwd.and_then(|_| take_exit_code(&mut output));
    let diff =
        |diff: Diff| FileDiff { path: diff.path, old: diff.old_text, new: diff.new_text, first_line: None };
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
        diffs: meta.diffs.into_iter().map(diff).collect(),
        read,
        search: meta.shape.map(|_| SearchResult {
            hits: hits.collect(),
            total: meta.total,
            truncated: meta.truncated,
        }),
        web: web.map(|sources| WebResult { sources, answer: meta.answer, status_code: meta.status_code }),
        ..ToolCall::default()
    };
    Ended { call, place }
}

pub fn merge(started: &Started, ended: Ended, folder: &Folder) -> ToolCall {
    let call = started.shown_at(folder, ended.place.as_deref());
    let mut result = ended.call;
    for hit in result.search.iter_mut().flat_map(|search| &mut search.hits) {
        hit.path = folder.name(&hit.path);
    }
    // dsh reports no diff for a new file.
    if result.diffs.is_empty() && result.status == ToolStatus::Done {
        result.diffs.clone_from(&call.diffs);
    }
    // One file is one path, whichever way the model and the tool spelled it.
    if call.kind == ToolKind::Edit {
        result.diffs.iter_mut().for_each(|diff| diff.path.clone_from(&call.title));
    }
    ToolCall {
        name: call.name,
        kind: call.kind,
        title: call.title,
        description: call.description,
        input: call.input,
        exit_code: if started.background { None } else { result.exit_code },
        ..result
    }
}

/// dsh's diffs carry no line numbers. Right after an edit, the file itself can tell where each hunk is.
pub fn locate(diffs: &mut [FileDiff]) {
    for hunks in diffs.chunk_by_mut(|one, other| one.path == other.path) {
        let path = Path::new(&hunks[0].path);
        if !path.is_absolute() {
            continue;
        }
        let Ok(text) = files::read_at_most(path, LOCATE_LIMIT) else { continue };
        let text = format!("\n{}", text.replace("\r\n", "\n"));
        for hunk in hunks {
            let lines = format!("\n{}", hunk.new.read());
            let only = text.find(&lines).filter(|first| text.rfind(&lines) == Some(*first));
            hunk.first_line = only.map(|at| text[..=at].matches('\n').count() as u32);
        }
    }
}

/// dsh ends a command's output with a line in brackets unless it exited with 0.
fn take_exit_code(output: &mut String) -> Option<i32> {
    let start = output.rfind('\n').map_or(0, |newline| newline + 1);
    let last = &output[start..];
    if let Some(code) =
        last.strip_prefix("[exit code: ").and_then(|rest| rest.strip_suffix(']')?.parse().ok())
    {
        output.truncate(start);
        return Some(code);
    }
    let unfinished = ["[killed by signal", "[timed out", "[stopped", "The command keeps running"];
    (!unfinished.iter().any(|marker| last.starts_with(marker))).then_some(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_says_where_it_was_when_the_change_of_directory_is_on_an_earlier_page() {
        let title = |tool: &str, input: &str, meta: &str| {
            let started = start("id".into(), tool.into(), input.into());
            let meta = RawValue::from_string(meta.into()).unwrap();
            let ended = result("id".into(), String::new(), false, Some(&meta));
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
