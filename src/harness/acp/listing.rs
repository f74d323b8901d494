//! The sessions that can be resumed: the agent's list where it has one, and otherwise dtui's.

use std::collections::HashMap;

use serde_json::Value;

use super::fields::text;
use super::store::{Store, Stored};
use crate::harness::query::reply::{SessionMatch, SessionSummary};
use crate::harness::search::Search;

/// A session that dtui left empty has been used elsewhere if it changed this many milliseconds later.
const UNUSED_MARGIN: u64 = 60_000;

/// The sessions in dtui's own log that have a message, newest first.
pub fn stored(store: &Store) -> Vec<SessionSummary> {
    let used = store.list().into_iter().filter(|stored| stored.summary.label.is_some());
    used.map(row).collect()
}

fn row(Stored { summary, updated }: Stored) -> SessionSummary {
    let title = summary.title.or(summary.label);
    SessionSummary { id: summary.id, title, cwd: Some(summary.cwd), updated, running: false }
}

/// Searches dtui's own logs of the sessions that have these `ids`, or of all.
pub fn search(store: &Store, search: &Search, ids: Option<&[String]>) -> Result<Vec<SessionMatch>, String> {
    let sessions = match ids {
        Some(ids) => ids.iter().filter_map(|id| store.get(id)).map(row).collect(),
        None => stored(store),
    };
    search.among(&sessions, |session| {
        search.in_log(store.records(&session.id)?, session.folder(), |line| serde_json::from_str(line).ok())
    })
}

/// The agent's sessions, with what only dtui knows of them.
pub fn merge(store: &Store, sessions: &[Value]) -> Vec<SessionSummary> {
    let mut stored: HashMap<_, _> =
        store.list().into_iter().map(|stored| (stored.summary.id.clone(), stored)).collect();
    let row = |session: &Value| {
        let id = text(&session["sessionId"])?;
        let (mut title, mut updated) =
            (text(&session["title"]), session["updatedAt"].as_str().and_then(epoch_milliseconds));
        if let Some(Stored { summary, updated: seen }) = stored.remove(&id) {
            if summary.unused && updated.is_none_or(|updated| updated < seen + UNUSED_MARGIN) {
                return None;
            }
            title = title.filter(|_| !summary.renamed).or(summary.title).or(summary.label);
            updated = updated.or(Some(seen));
        }
        let cwd = text(&session["cwd"]).map(Into::into);
        Some(SessionSummary { running: false, id, title, cwd, updated: updated.unwrap_or_default() })
    };
    let mut listed: Vec<_> = sessions.iter().filter_map(row).collect();
    listed.sort_by_key(|listed| std::cmp::Reverse(listed.updated));
    listed
}

/// An ISO 8601 time such as `2027-01-02T10:18:47.121+00:00`. With no offset it is taken as UTC.
fn epoch_milliseconds(time: &str) -> Option<u64> {
    let number = |range: std::ops::Range<usize>| time.get(range)?.parse::<i64>().ok();
    let (year, month, day) = (number(0..4)?, number(5..7)?, number(8..10)?);
    // Counting years from March puts the leap day last.
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 719_469;
    let zone = 17 + time.get(17..)?.find(['Z', '+', '-']).unwrap_or(time.len() - 17);
    let offset = number(zone + 1..zone + 3).unwrap_or(0) * 60 + number(zone + 4..zone + 6).unwrap_or(0);
    let offset = if time[zone..].starts_with('-') { -offset } else { offset };
    let minutes = (days * 24 + number(11..13)?) * 60 + number(14..16)? - offset;
    let seconds: f64 = time[17..zone].parse().ok()?;
    Some(u64::try_from(minutes).ok()? * 60_000 + (seconds.clamp(0.0, 61.0) * 1000.0).round() as u64)
}

#[cfg(test)]
mod tests {
    use super::epoch_milliseconds;

    #[test]
    fn times_are_read_in_any_zone_and_nonsense_is_not_a_time() {
        assert_eq!(epoch_milliseconds("1970-01-01T00:00:01Z"), Some(1000));
        assert_eq!(epoch_milliseconds("2024-02-29T12:00:00.250+02:00"), Some(1_709_200_800_250));
        assert_eq!(epoch_milliseconds("2024-02-29T04:30:00.250-05:30"), Some(1_709_200_800_250));
        assert_eq!(epoch_milliseconds("2024-02-29 10:00:00"), Some(1_709_200_800_000));
        assert_eq!(epoch_milliseconds("昨天下午三点半左右"), None);
    }
}
