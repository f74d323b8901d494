//! The paths of a workspace, searched within a key press however many there are.

use std::path::Path;

use memchr::memmem::Finder;

use super::walk::walk;
use crate::base::fuzzy::Query;
use crate::base::phrase::fold;

/// Paths past this many are left out.
const PATH_LIMIT: usize = 500_000;
/// How many of the likeliest paths get the fuzzy matcher's slower, finer score.
const SHORTLIST: usize = 1_000;

/// Paths relative to the workspace, with a slash after each folder.
#[derive(Debug, Default)]
pub struct FileIndex {
    /// All the paths in one string, which is small and quick to scan.
    text: String,
    /// The same in lower case, with accents apart from their letters.
    folded: String,
    entries: Vec<Entry>,
}

/// Where a path ends in `text` and `folded`, and where its last part starts in `folded`.
#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    end: u32,
    folded_name: u32,
    folded_end: u32,
}

impl FileIndex {
    /// Walks `root`, which takes a while.
    pub fn build(root: &Path, home: &Path) -> Self {
        walk(root, home, PATH_LIMIT).into_iter().collect()
    }

    /// Whether the workspace has more paths than were taken.
    pub fn is_partial(&self) -> bool {
        self.entries.len() >= PATH_LIMIT
    }

    /// Up to `limit` paths that have the characters of `query` in order, best first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<&str> {
        let folded = fold(query);
        let finder = Finder::new(&folded);
        let (mut found, mut start) = (Vec::new(), 0);
        for (at, entry) in self.entries.iter().enumerate() {
            let path = &self.folded.as_bytes()[start..entry.folded_end as usize];
            let name = &path[entry.folded_name as usize - start..];
            start += path.len();
            if let Some(class) = class(path, name, &finder) {
                found.push((class, path.len() as u32, at as u32));
            }
        }
        if found.len() > SHORTLIST {
            found.select_nth_unstable(SHORTLIST);
            found.truncate(SHORTLIST);
        }
        let mut fuzzy = Query::for_paths(query);
        let mut scored: Vec<_> = found
            .into_iter()
            .map(|(class, length, at)| {
                let path = self.path(at as usize);
                (class, std::cmp::Reverse(fuzzy.score(path)), length, path)
            })
            .collect();
        // The bytes of one character may have been found among those of several.
        scored.retain(|&(class, score, ..)| class <= 3 || query.is_ascii() || score.0.is_some());
        // The children of a folder read best in alphabetical order.
        scored.sort_by_key(|&(class, score, length, path)| {
            (class, score, if class == 0 { 0 } else { length }, path)
        });
        scored.into_iter().take(limit).map(|(.., path)| path).collect()
    }

    fn path(&self, at: usize) -> &str {
        let start = at.checked_sub(1).map_or(0, |before| self.entries[before].end);
        &self.text[start as usize..self.entries[at].end as usize]
    }
}

/// How well `path`, whose last part is `name`, fits; lower is better.
fn class(path: &[u8], name: &[u8], finder: &Finder) -> Option<u8> {
    let query = finder.needle();
    // Matching from the end tells in one pass whether the name alone is enough.
    let mut start = path.len();
    for &wanted in query.iter().rev() {
        start = path[..start].iter().rposition(|&byte| byte == wanted)?;
    }
    let folder = path.len() - name.len();
    Some(match () {
        () if query.len() >= folder && path.starts_with(query) => 0,
        () if start >= folder && name.starts_with(query) => 1,
        () if start >= folder && finder.find(name).is_some() => 2,
        () if finder.find(path).is_some() => 3,
        () if start >= folder => 4,
        () => 5,
    })
}

impl FromIterator<String> for FileIndex {
    fn from_iter<Paths: IntoIterator<Item = String>>(paths: Paths) -> Self {
        let mut index = Self::default();
        for path in paths {
            let folded = fold(&path);
            let name = folded.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1);
            let folded_name = (index.folded.len() + name) as u32;
            index.text.push_str(&path);
            index.folded.push_str(&folded);
            let (end, folded_end) = (index.text.len() as u32, index.folded.len() as u32);
            index.entries.push(Entry { end, folded_name, folded_end });
        }
        index
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ignored_files_and_what_lies_behind_links_are_left_out() {
        let (root, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        for path in ["src/a.rs", "target/a.rs", ".git/a.rs", ".ci/a.rs"] {
            crate::base::files::write_private(&root.path().join(path), b"").unwrap();
        }
        std::fs::write(root.path().join(".gitignore"), "target\r\n").unwrap();
        std::fs::write(outside.path().join("a.rs"), "").unwrap();
        std::os::unix::fs::symlink(outside.path(), root.path().join("link")).unwrap();
        assert_eq!(FileIndex::build(root.path(), "".as_ref()).search("a.rs", 9), [".ci/a.rs", "src/a.rs"]);
    }

    #[test]
    fn the_best_name_is_found_among_many_weaker_matches() {
        let noise = (0..5_000).map(|n| format!("m/a/i/n{n}"));
        let paths = ["src/", "src/deep/", "src/deep/er/Main.rs", "src/domain.rs", "Émile"].map(String::from);
        let index: FileIndex = noise.chain(paths).collect();
        assert_eq!(index.search("main", 2), ["src/deep/er/Main.rs", "src/domain.rs"]);
        assert_eq!(index.search("src/", 3), ["src/", "src/deep/", "src/domain.rs"]);
        assert_eq!(index.search("émi", 2), ["Émile"]);
    }

    #[test]
    fn a_decomposed_name_is_found_and_offered_as_it_is_on_disk() {
        let paths = ["cafe\u{301}.md", "\u{1112}\u{1161}\u{11ab}.md", "größe.md", "丁席.md"];
        let index: FileIndex = paths.map(String::from).into_iter().collect();
        for (query, path) in ["CAFÉ", "한", "gro\u{308}ß", "丁"].into_iter().zip(paths) {
            assert_eq!(index.search(query, 9), [path]);
        }
        assert_eq!(index.search("中", 9), [""; 0]);
    }
}
