//! A replay has messages and calls, but not when a turn began or how it ended. dtui's own log has that.

use std::collections::HashMap;

use crate::log::{Event, Record, Text};

struct StoredTurn {
    started: Record,
    prompt: Text,
    /// Of its last prompt, which is a later one if the turn was steered.
    last_seq: u64,
    ended: Record,
}

/// The turns that ended, by the `seq` of their first prompt. `pages` come newest first.
fn stored_turns(pages: impl Iterator<Item = Vec<Record>>) -> HashMap<u64, StoredTurn> {
    let (mut turns, mut ended, mut prompts) = (HashMap::new(), None, Vec::new());
    for record in pages.flat_map(|page| page.into_iter().rev()) {
        match (&record.event, record.seq) {
            (Event::TurnEnded { .. }, _) => {
                prompts.clear();
                ended = Some(record);
            }
            (Event::User { text, .. }, Some(seq)) => prompts.push((seq, text.clone())),
            (Event::TurnStarted, _) => {
                if let Some(ended) = ended.take()
                    && let Some(&(last_seq, _)) = prompts.first()
                    && let Some((seq, prompt)) = prompts.pop()
                {
                    turns.entry(seq).or_insert(StoredTurn { started: record, prompt, last_seq, ended });
                }
            }
            _ => {}
        }
    }
    turns
}

/// Puts the start and the end of each stored turn around its part of `replay`. Another program may have changed the
/// session, so a turn counts only if its prompt is still in its place.
pub fn with_turns(replay: Vec<Record>, pages: impl Iterator<Item = Vec<Record>>) -> Vec<Record> {
    let mut turns = stored_turns(pages);
    let (mut records, mut open) = (Vec::new(), None::<StoredTurn>);
    for record in replay {
        if let (Event::User { text, .. }, Some(seq)) = (&record.event, record.seq) {
            records.extend(open.take_if(|turn| turn.last_seq < seq).map(|turn| turn.ended));
            if let Some(turn) = turns.remove(&seq)
                && text.read().contains(&*turn.prompt.read())
            {
                records.push(turn.started.clone());
                open = Some(turn);
            }
        }
        records.push(record);
    }
    records.extend(open.map(|turn| turn.ended));
    records
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::log::TurnEnd;

    #[test]
    fn a_replay_gets_the_turns_whose_prompts_it_still_has() {
        let at = |time, event| Record { seq: None, time, event };
        let user = |seq, text: &str| Record {
            seq: Some(seq),
            time: 0,
            event: Event::User { prompt: None, text: text.into(), images: Vec::new() },
        };
        let start = |time| at(time, Event::TurnStarted);
        let end = |time| at(time, Event::TurnEnded { reason: TurnEnd::Cancelled, error: None });
        let older = vec![start(1), user(1, "fix"), user(2, "steer")];
        let newer = vec![end(2), start(3), user(3, "gone"), end(4), start(5), user(4, "last"), end(6)];
        let replay = vec![user(1, "fix"), user(2, "steer"), user(3, "other"), user(4, "last")];
        assert_eq!(
            with_turns(replay, [newer, older].into_iter()),
            [
                start(1),
                user(1, "fix"),
                user(2, "steer"),
                end(2),
                user(3, "other"),
                start(5),
                user(4, "last"),
                end(6)
            ]
        );
    }
}
