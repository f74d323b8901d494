//! How the report of a `!` line travels within the user's next message, and is told from their words again.

use std::sync::LazyLock;

use regex::Regex;

use super::{Event, Record};

/// The `source` of a report as context.
pub const SOURCE: &str = "shell";
const TAG: &str = "user_shell_command";
/// The shortest start of the tag that a title is cut at.
const TAG_START: &str = "<user_";

static REPORT: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(&format!(r#"(?s)(?:\A|\n\n)<{TAG}>\n(.*?)\n</{TAG}>"#)).ok());

/// What to add to a message for it to carry `report`.
pub fn attachment(report: &str) -> String {
    let report = report.replace(&format!("</{TAG}"), &format!("<\\/{TAG}"));
    format!("\n\n<{TAG}>\n{report}\n</{TAG}>")
}

/// `record` without the reports that went with it, and then each of those as context.
pub fn split(mut record: Record) -> Vec<Record> {
    let mut reports = Vec::new();
    if let Event::User { text, .. } = &mut record.event
        && let whole = text.read()
        && whole.contains(TAG)
        && let Some(pattern) = REPORT.as_ref()
    {
        for found in pattern.captures_iter(&whole) {
            let summary = found[1].lines().next().map(str::to_owned);
            let event = Event::Context { source: SOURCE.into(), summary, text: found[1].into() };
            reports.push(Record { seq: None, time: record.time, event });
        }
        *text = pattern.replace_all(&whole, "").into_owned().into();
    }
    reports.insert(0, record);
    reports
}

/// A title without the report that it runs into. An agent may title a session by the start of its first message,
/// and may cut that within the tag.
pub fn trim_title(mut title: String) -> Option<String> {
    let opening = format!("<{TAG}>");
    let is_tag =
        |rest: &str| rest.starts_with(&opening) || opening.starts_with(rest.trim_end_matches(['.', '…']));
    if let Some(at) = title.match_indices(TAG_START).map(|(at, _)| at).find(|&at| is_tag(&title[at..])) {
        title.truncate(title[..at].trim_end().len());
    }
    (!title.is_empty()).then_some(title)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_ends_where_a_report_begins() {
        for (title, expected) in [
            ("why? <user_shell_command> $ cargo", Some("why?")),
            ("why? <user_shell_co…", Some("why?")),
            ("<user_shell_command> $ ls", None),
            ("Escape <user_name> in HTML", Some("Escape <user_name> in HTML")),
        ] {
            assert_eq!(trim_title(title.into()).as_deref(), expected);
        }
    }
}
