//! Which stored session a title means, on any agent.

use std::path::Path;

use crate::tr;

/// How many sessions an error lists.
const LISTED: usize = 3;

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
    let wanted = title.trim().to_lowercase();
    let titled = sessions.filter(|session| session.title.is_some_and(|own| own.to_lowercase() == wanted));
    let (here, elsewhere): (Vec<_>, Vec<_>) = titled.partition(|session| session.cwd == cwd);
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

/// Tells the user that a session does not work in the folder that they opened it from.
pub fn elsewhere(cwd: &Path) -> String {
    tr!("The agent works in %s.", cwd.display())
}

#[cfg(test)]
mod tests {
    use super::*;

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
