//! The manual agrees with the code, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use dtui::harness::AgentSpec;
use dtui::render::theme::{glyph_names, tone_names};
use pulldown_cmark::{Event, Parser, Tag};
use serde_json::json;

use crate::authors::{REPOSITORY, succeeds};
use crate::generated::assert_generated;
use crate::key_reference::document;
use crate::rig::Rig;

fn read(page: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(REPOSITORY).join(page)).unwrap().replace("\r\n", "\n")
}

fn pages(folder: &str) -> impl Iterator<Item = PathBuf> {
    let files = fs::read_dir(Path::new(REPOSITORY).join(folder)).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|extension| extension == "md"))
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.replace(|character: char| !character.is_alphanumeric() && !"-_".contains(character), "")
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_and_the_readme_lists_every_page() {
    let mut dead = Vec::new();
    for page in pages(".").chain(pages("docs")) {
        for event in Parser::new(&read(&page)) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else {
                continue;
            };
            let (file, wanted) = dest_url.split_once('#').unwrap_or((&*dest_url, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_there = |line: &str| line.starts_with('#') && anchor(line) == wanted;
            let leads = target.exists() && (wanted.is_empty() || read(&target).lines().any(is_there));
            if !leads && !file.starts_with("https://") {
                dead.push(format!("{}: {dest_url}", page.display()));
            }
        }
    }
    let readme = read("README.md");
    let names = pages("docs").map(|page| format!("(docs/{})", page.file_name().unwrap().display()));
    dead.extend(names.filter(|link| !readme.contains(link)).map(|link| format!("README.md lacks {link}")));
    assert!(dead.is_empty(), "{dead:#?}");
}

#[test]
fn the_reference_lists_the_live_flags_and_commands() {
    let help = succeeds(&Rig::new(80, 24), &["--agent", "demo", "--help"]);
    let help: Vec<_> = help.lines().map(str::trim_end).collect();
    let mut reference = format!("\n## The command line\n\n```text\n{}\n```\n", help.join("\n"));
    reference += "\n## Commands\n\n| Name | In the palette | Typed |\n|---|---|---|\n";
    for (name, command) in &document("default").commands {
        let Some(title) = &command.title else { continue };
        let hint = command.hint.as_ref().map(|hint| format!(" {}", hint.replace('|', "\\|")));
        let slashes =
            command.slash.iter().map(|slash| format!("`/{slash}{}`", hint.as_deref().unwrap_or("")));
        reference += &format!("| `{name}` | {title} | {} |\n", slashes.collect::<Vec<_>>().join(" "));
    }
    assert_generated("docs/reference.md", &reference);
}

#[test]
fn every_setting_tone_and_glyph_is_described() {
    let fields = |value: serde_json::Value| value.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let described = [
        (fields(json!(document("default").settings)), &["configuration"][..]),
        (fields(json!(AgentSpec::default())), &["acp", "deerflow", "dsh"][..]),
        (tone_names().chain(glyph_names()).map(String::from).collect(), &["themes"][..]),
    ];
    for (names, pages) in described {
        let text: String = pages.iter().map(|page| read(format!("docs/{page}.md"))).collect();
        let is_in_a_table = |name: &String| {
            text.lines().any(|line| line.starts_with('|') && line.contains(&format!("`{name}`")))
        };
        let missing: Vec<_> = names.iter().filter(|name| !is_in_a_table(name)).collect();
        assert!(missing.is_empty(), "no table of {pages:?} has {missing:?}");
    }
}
