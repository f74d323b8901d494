//! The secrets in the `.env` files of each project that this process has opened.
//!
//! Like the environment, they belong to the process: an agent in one tab can read the project of another.
//! Nothing here is ever used, only masked, so trust plays no part.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::secrets::{FROM_ENV_FILES, Secrets};
use crate::base::files;
use crate::base::project::Project;

const BYTES_READ: u64 = 1 << 20;
const FOLDERS_SEARCHED: usize = 300;
const ENTRIES_SEARCHED: usize = 1000;
/// File systems round times, so what changed more lately than this may change again and keep its time.
const TIME_RESOLUTION: Duration = Duration::from_secs(2);
/// How the names of credentials end, besides those of [`Secrets::is_secret_name`].
const MORE_NAMES: [&str; 9] =
    ["PASS", "PWD", "PW", "PASSPHRASE", "SALT", "PIN", "AUTH", "CREDENTIAL", "CREDENTIALS"];
const SWITCHES: [&str; 10] = ["true", "false", "yes", "no", "on", "off", "none", "null", "0", "1"];

static FOLDERS: Mutex<BTreeMap<PathBuf, Folder>> = Mutex::new(BTreeMap::new());

type Stamp = Option<(SystemTime, u64)>;

#[derive(Default)]
struct Folder {
    stamp: Stamp,
    files: Vec<(PathBuf, Stamp)>,
}

/// Masks what the files in `folder` hold from now on, and those around it in its repository.
pub fn watch(folder: &Path) {
    let project = Project::of(folder, Path::new(""));
    let mut folders = vec![folder.to_owned()];
    if project.repository.is_some() {
        // A worktree and its main checkout each have a root.
        let roots = project.folders.iter().filter(|folder| folder.join(".git").exists());
        let unsearched: Vec<_> = roots.filter(|root| !FOLDERS.lock().contains_key(*root)).collect();
        folders.extend(unsearched.into_iter().flat_map(|root| folders_with_files(root)));
        folders.extend(project.folders);
    }
    for folder in folders {
        FOLDERS.lock().entry(folder).or_default();
    }
    refresh();
}

/// Of the folders nearest to `root`, those that have such a file now.
fn folders_with_files(root: &Path) -> Vec<PathBuf> {
    let (mut waiting, mut found) = (VecDeque::from([root.to_owned()]), Vec::new());
    for _ in 0..FOLDERS_SEARCHED {
        let Some(folder) = waiting.pop_front() else { break };
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten().take(ENTRIES_SEARCHED) {
            let name = entry.file_name();
            let is_skipped = name.as_encoded_bytes().starts_with(b".") || name == "node_modules";
            if is_env_file(&entry.file_name()) {
                found.push(folder.clone());
            } else if !is_skipped && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                waiting.push_back(entry.path());
            }
        }
    }
    found
}

pub fn is_env_file(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".env") || name.as_encoded_bytes().ends_with(b".env")
}

/// Reads what has changed. This costs a `stat` for each folder and file, so it is for events and not for tokens.
pub fn refresh() {
    for (path, folder) in FOLDERS.lock().iter_mut() {
        if has_changed(path, &mut folder.stamp) {
            let entries = fs::read_dir(path).into_iter().flatten().flatten();
            folder.files = entries
                .filter(|entry| is_env_file(&entry.file_name()))
                .map(|entry| (entry.path(), None))
                .collect();
        }
        for (file, stamp) in &mut folder.files {
            if has_changed(file, stamp)
                && let Ok(text) = files::read_start(file, BYTES_READ)
            {
                learn(&FROM_ENV_FILES, &text);
            }
        }
    }
}

fn has_changed(path: &Path, stamp: &mut Stamp) -> bool {
    let now = fs::metadata(path).and_then(|found| Ok((found.modified()?, found.len()))).ok();
    let changed = now != *stamp;
    *stamp = now.filter(|(time, _)| !time.elapsed().is_ok_and(|age| age < TIME_RESOLUTION));
    changed
}

/// Takes each value as it is written, which is how `cat` shows it, even on a line that is commented out.
/// A dotenv library would expand it, and give up on a line that is meant for another parser.
fn learn(secrets: &Secrets, text: &str) {
    let mut rest = text;
    for line in text.split_inclusive(['\n', '\r']) {
        let from_here = rest;
        rest = &rest[line.len()..];
        let Some(sign) = line.find(['=', ':']) else { continue };
        let name = line[..sign].trim_end().rsplit([' ', '\t', '#']).next().unwrap_or_default();
        let after = &line[sign + 1..];
        let written = after.trim_start_matches([' ', '\t']);
        let name_start = line[..sign].trim_end().len() - name.len();
        let mut start = line.len() - written.len();
        let value = match quoted(&from_here[start..]) {
            Some(value) => {
                start += 1;
                value
            }
            None => written.split(" #").next().unwrap_or_default().trim_end(),
        };
        for part in value.lines() {
            add(secrets, name, &line[name_start..start], part.trim());
        }
    }
}

/// What is between the quotes that `text` starts with, which may be several lines.
fn quoted(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|first| "\"'`".contains(*first))?;
    let mut ends = text.match_indices(quote).skip(1).map(|(at, _)| at);
    let end = ends.find(|at| quote != '"' || !super::json::is_escaped(text, *at))?;
    Some(&text[1..end])
}

/// `before` is what the file has from the start of the name to the start of the value.
fn add(secrets: &Secrets, name: &str, before: &str, value: &str) {
    for word in value.split_whitespace() {
        secrets.add_url(word);
    }
    let name = name.to_ascii_uppercase();
    let is_secret_word = |word: &str| Secrets::is_secret_name(word) || MORE_NAMES.contains(&word);
    let mut words = name.rsplit(['_', '-', '.']).filter(|word| word.parse::<u32>().is_err());
    let is_named = words.next().is_some_and(is_secret_word) || name == "SECRET_KEY_BASE";
    let is_hinted = words.any(is_secret_word);
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let is_mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic);
    let is_path = ["./", "../", "~/", "/"].iter().any(|start| value.starts_with(start)) && !is_random(value);
    let is_reference = value.starts_with("${") && value.ends_with('}');
    if value.is_empty() || is_path || is_reference || value.starts_with("-----") {
        return;
    }
    if !is_named && value.contains("://") {
        for step in value.split(['/', '?', '&', '=']).skip(3).filter(|step| is_random(step)) {
            secrets.add(step);
        }
    } else if is_named && (value.len() >= 12 || (value.len() >= 6 && is_mixed)) {
        secrets.add_after("", value);
    } else if is_named && !SWITCHES.contains(&value.to_ascii_lowercase().as_str()) {
        // A password such as `postgres` is also a word, so it is masked only after its name.
        secrets.add_after(before, value);
        secrets.add_after(&format!("{name}="), value);
    } else if is_random(value) || (is_hinted && is_mixed && value.len() >= 12) {
        secrets.add(value);
    }
}

/// Whether it has a long run of letters and digits together, which no name, version or date has.
fn is_random(value: &str) -> bool {
    value
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .any(|run| run.len() >= 16 && run.contains(char::is_numeric) && run.contains(char::is_alphabetic))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_loses_its_secrets_and_keeps_its_settings() {
        let settings = "DEBUG=true\r\nPORT=3000\nNODE_ENV=development\nMAX_TOKENS=4096\nTOKEN_TTL=3600\nUSE_AUTH=true\n\
            MODEL=claude-3-5-sonnet-20241022\nSSH_KEY=~/.ssh/id_ed25519\nTOKEN_URL=https://example.org/oauth2/token\n\
            GREETING=it's postgres\nEMPTY_SECRET=\nOTHER_KEY=${API_KEY}\n";
        let secret = [
            ("export API_KEY = \"", "with \\\"quotes\\\" inside", "\" # paid"),
            ("DB_PASSWORD=", "postgres", ""),
            ("smtp_pass: '", "hunter2", "'"),
            ("# OLD_TOKEN_2=", "no-digits-at-all", " # revoked"),
            ("SECRET_KEY_BASE=", "abc-123-def-456", "\r"),
            ("MAILER=", "0123456789abcdef0123", ""),
            ("DATABASE_URL=postgres://ada:", "pw", "@db/books"),
            ("HOOK=https://example.org/in/", "A1b2C3d4E5f6G7h8I9", ""),
            ("SIGNING_KEY=\"first\n", "the second of two lines", "\""),
        ];
        let file: String =
            secret.iter().map(|(before, value, after)| format!("{before}{value}{after}\n")).collect();
        let masked: String =
            secret.iter().map(|(before, _, after)| format!("{before}[redacted]{after}\n")).collect();
        let secrets = Secrets::default();
        learn(&secrets, &format!("{settings}{file}"));
        assert_eq!(secrets.scrub(settings.into()), settings);
        assert_eq!(secrets.scrub(file), masked.replace("first", "[redacted]"));
    }

    #[test]
    fn files_are_found_below_the_folder_beside_it_and_in_the_main_checkout() {
        let scratch = tempfile::tempdir().unwrap();
        for (path, text) in [
            ("app/.git/worktrees/fix/commondir", "../..\n"),
            ("fix/.git", "gitdir: ../app/.git/worktrees/fix\n"),
            ("fix/web/server/.env", "DB_PASSWORD=found-below-here"),
            ("fix/api/.env", "DB_PASSWORD=found-beside-here"),
            ("app/api/.env", "SECRET_KEY_BASE=found-in-the-main-one"),
        ] {
            files::write_private(&scratch.path().join(path), text.as_bytes()).unwrap();
        }
        watch(&scratch.path().join("fix/web"));
        let shown = "found-below-here found-beside-here found-in-the-main-one";
        assert_eq!(Secrets::default().scrub(shown.into()), "[redacted] [redacted] [redacted]");
    }

    #[test]
    fn a_mutated_file_can_be_read_and_masked() {
        let samples =
            ["# é\r\nexport A_KEY = \"sk-1\\n\nb\"  # paid\nURL='x://a:b@c/d?token=é'\nPASS: 钥匙\n"];
        crate::base::fuzz::bytes(&samples, |bytes, _| {
            let (secrets, text) = (Secrets::default(), files::decode(bytes));
            learn(&secrets, &text);
            let json = serde_json::json!([text]).to_string();
            let masked = secrets.mask_json(&json).unwrap_or(json);
            serde_json::from_str::<[String; 1]>(&masked).unwrap();
        });
    }
}
