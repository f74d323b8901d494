//! A command's output as dsh renders it for the model: stdout, a `[stderr]` section, and then lines in brackets.

use crate::log::Ending;

/// The lines that say how a command ended, by their start. Those without an ending only advise the model.
const MARKERS: [(&str, Option<Ending>); 8] = [
    ("[sandbox: file access denied", Some(Ending::Denied)),
    ("[sandbox: escalation available", None),
    ("[timed out after ", Some(Ending::TimedOut)),
    ("[stopped: ", Some(Ending::Killed)),
    ("[killed by signal: ", Some(Ending::Killed)),
    ("[still running after ", Some(Ending::Background)),
    ("The command keeps running in the background.", None),
    ("[status: ", None),
];

#[derive(Debug, Default, PartialEq)]
pub struct Printed<'a> {
    pub stdout: &'a str,
    pub stderr: &'a str,
    pub ending: Option<Ending>,
}

/// Takes off the line with the exit code, which dsh leaves out for 0.
pub fn take_exit_code(output: &mut String) -> Option<i32> {
    let start = output.rfind('\n').map_or(0, |newline| newline + 1);
    let code = output[start..].strip_prefix("[exit code: ")?.strip_suffix(']')?.parse().ok()?;
    output.truncate(start);
    Some(code)
}

pub fn read(output: &str) -> Printed<'_> {
    let (mut body, mut ending) = (output, None);
    loop {
        let lines = body.strip_suffix('\n').unwrap_or(body);
        let start = lines.rfind('\n').map_or(0, |newline| newline + 1);
        let Some((_, marked)) = MARKERS.iter().find(|(marker, _)| lines[start..].starts_with(marker)) else {
            break;
        };
        // The first marker has the cause: a command that timed out was then killed.
        ending = marked.or(ending);
        body = &body[..start];
    }
    if matches!(body.trim_end(), "(no output)" | "(no new output)") {
        body = "";
    }
    let (stdout, stderr) = match body.strip_prefix("[stderr]\n") {
        Some(stderr) => ("", stderr),
        None => body.split_once("\n[stderr]\n").unwrap_or((body, "")),
    };
    Printed { stdout: without_truncation_note(stdout), stderr: without_truncation_note(stderr), ending }
}

/// dsh keeps the end of a long stream, and adds where the model can read the rest.
fn without_truncation_note(stream: &str) -> &str {
    match stream.trim_end().rsplit_once('\n') {
        Some((kept, last)) if last.starts_with("[output truncated; ") => kept,
        _ => stream,
    }
}
