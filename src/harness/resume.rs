//! The titles of stored sessions, on any agent: which session one means, and which a fork gets.

use std::collections::HashSet;
use std::path::Path;

use unicode_segmentation::UnicodeSegmentation;

use super::query::reply::SessionSummary;
use crate::base::phrase::{fold, is_same};
use crate::base::project::is_same_folder;
use crate::tr;

/// How many sessions an error lists.
const LISTED: usize = 3;
/// dsh cuts a title after this many bytes.
const LONGEST_TITLE: usize = 80;

pub struct Candidate<'a> {
    pub id: &'a str,
    pub title: Option<&'a str>,
    pub cwd: &'a Path,
}

/// The id of the one session of `cwd` that has this title, or `None` if no session anywhere has it.
/// A title never leads into another folder, and never stands for one of several sessions.
pub fn by_title<'a>(
    title: &str,
    cwd: &Path,
    sessions: impl Iterator<Item = Candidate<'a>>,
) -> Result<Option<&'a str>, String> {
    let titled = sessions.filter(|session| session.title.is_some_and(|own| is_same(own, title.trim())));
    let (here, elsewhere): (Vec<_>, Vec<_>) = titled.partition(|session| is_same_folder(session.cwd, cwd));
    match (&here[..], &elsewhere[..]) {
        ([], []) => Ok(None),
        ([only], _) => Ok(Some(only.id)),
        ([], _) => {
            let places = elsewhere.iter().take(LISTED);
            let places: Vec<_> = places.map(|other| tr!("%s in %s", other.id, other.cwd.display())).collect();
            let places = places.join(", ");
            Err(tr!(
                "No session of this folder has the title \"%s\". Resume another folder's by its id: %s",
                title,
                places
            ))
        }
        _ => {
            let ids: Vec<_> = here.iter().take(LISTED).map(|session| session.id).collect();
            let ids = ids.join(", ");
            Err(tr!(
                "Several sessions have the title \"%s\". Resume one by its id, the newest first: %s",
                title,
                ids
            ))
        }
    }
}

/// The title for a fork of the session that has `title`: the same, with a number that none of `sessions` has.
pub fn fork_title(title: &str, sessions: &[SessionSummary]) -> String {
    let taken: HashSet<_> =
        sessions.iter().filter_map(|session| Some(fold(session.title.as_ref()?))).collect();
    // A fork of a fork counts on from the original. Without an original, the number is part of the title.
    let base = match title.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")) {
        Some((base, number)) if number.parse::<u32>().is_ok() && taken.contains(&fold(base)) => base,
        _ => title,
    };
    let numbered = |number: usize| {
        let suffix = format!(" ({number})");
        let fits = |(at, grapheme): &(usize, &str)| at + grapheme.len() + suffix.len() <= LONGEST_TITLE;
        let kept: String =
            base.grapheme_indices(true).take_while(fits).map(|(_, grapheme)| grapheme).collect();
        kept.trim_end().to_owned() + &suffix
    };
    let is_free = |candidate: &String| candidate != title && !taken.contains(&fold(candidate));
    (2..).map(numbered).find(is_free).unwrap_or_default()
}

/// Says that `cwd` has no session, and names one of `sessions`, which are newest first, that may have been its own.
pub fn none_to_continue(cwd: &Path, sessions: &[SessionSummary]) -> String {
    let homeless =
        sessions.iter().filter(|session| session.cwd.as_ref().is_some_and(|folder| !folder.exists()));
    match homeless.min_by_key(|session| session.folder().file_name() != cwd.file_name()) {
        Some(session) => tr!(
            "No session to continue in %s. If it was moved from %s, use --resume %s",
            cwd.display(),
            session.folder().display(),
            session.id
        ),
        None => tr!("No session to continue in %s", cwd.display()),
    }
}

/// Tells the user that a session does not work in the folder that they opened it from.
pub fn elsewhere(cwd: &Path) -> String {
    tr!("The agent works in %s.", cwd.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fork_gets_the_first_free_number_even_where_the_title_fills_its_limit() {
        let long = "宽".repeat(26);
        let titles = ["Fix", "fix (2)", "Budget (2027)", &long].map(|title| Some(title.to_owned()));
        let sessions = titles.map(|title| SessionSummary {
            id: String::new(),
            title,
            cwd: None,
            updated: 0,
            running: false,
        });
        assert_eq!(fork_title("Fix", &sessions), "Fix (3)");
        assert_eq!(fork_title("Fix (3)", &sessions), "Fix (4)");
        assert_eq!(fork_title("Budget (2027)", &sessions), "Budget (2027) (2)");
        assert_eq!(fork_title(&long, &sessions), "宽".repeat(25) + " (2)");
    }

    #[test]
    fn a_title_means_the_one_session_of_this_folder_that_has_it() {
        let sessions =
            [("b1", "Été", "/b"), ("a1", "été", "/a"), ("a2", "Twice", "/a"), ("a3", "Twice", "/a")];
        let find = |title, cwd: &str| {
            let candidate = |(id, title, cwd)| Candidate { id, title: Some(title), cwd: Path::new(cwd) };
            by_title(title, cwd.as_ref(), sessions.into_iter().map(candidate))
        };
        assert_eq!(find("ÉTÉ", "/a"), Ok(Some("a1")));
        assert_eq!(find("winter", "/a"), Ok(None));
        assert!(find("été", "/c").unwrap_err().ends_with("b1 in /b, a1 in /a"));
        assert!(find("twice", "/a").unwrap_err().ends_with("a2, a3"));
    }
}
