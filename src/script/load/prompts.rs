//! The Markdown files in `prompts/`, each of which becomes a slash command.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;

use crate::base::files;
use crate::harness::exposure::PROMPTS;
use crate::script::attempt::Attempt;
use crate::script::data::{Layer, Source};
use crate::script::sources::{Content, Sources};
use crate::script::template::Template;
use crate::script::{Action, Binding, Command, OneOrMany, Problem};

/// How many folders deep a file may be, which also ends a loop of links.
const DEEPEST: usize = 3;
const MOST_PROMPTS: usize = 1_000;

/// By name, such as `git:commit` for `prompts/git/commit.md`.
pub type Prompts = BTreeMap<String, Template>;

/// The user's prompts, and over them those of the trusted `.dtui` in `project`. A bad file is left out.
pub fn read(attempt: &Attempt, project: Option<&Path>, warnings: &mut Vec<Problem>) -> Prompts {
    let mut prompts = Prompts::new();
    if !attempt.personal() {
        return prompts;
    }
    let sources = &attempt.sources;
    for (layer, root) in [(Layer::User, Some(&*attempt.options.paths.config)), (Layer::Project, project)] {
        let Some(folder) = root.and_then(|root| sources.find(root, PROMPTS)) else { continue };
        for file in list(sources, &folder, 0) {
            let path = folder.join(&file);
            // A project is trusted as a whole.
            let content =
                if layer == Layer::User { sources.read_trusted(&path) } else { sources.read(&path) };
            match parse(&file, content) {
                Ok((name, template)) => drop(prompts.insert(name, template)),
                Err(reason) => {
                    let inside = if layer == Layer::Project { ".dtui/" } else { "" };
                    warnings.push(Problem::new(
                        &Source::of(layer, format!("{inside}{PROMPTS}/{file}")),
                        &[],
                        reason,
                    ));
                }
            }
        }
    }
    prompts
}

/// The paths of the Markdown files under `folder`, from there.
fn list(sources: &Sources, folder: &Path, depth: usize) -> Vec<String> {
    let mut files = Vec::new();
    for name in sources.list(folder).iter() {
        if name.to_ascii_lowercase().ends_with(".md") {
            files.push(name.clone());
        } else if depth < DEEPEST && !name.contains('.') && folder.join(name).is_dir() {
            files.extend(
                list(sources, &folder.join(name), depth + 1).iter().map(|file| format!("{name}/{file}")),
            );
        }
    }
    files.truncate(MOST_PROMPTS);
    files
}

fn parse(file: &str, content: Content) -> Result<(String, Template), String> {
    let letters = file[..file.len() - ".md".len()].chars().map(|letter| match letter {
        '/' => ':',
        '_' => '_',
        letter if letter.is_alphanumeric() => letter,
        _ => '-',
    });
    let template = Template::parse(&files::decode(&content?.unwrap_or_default()))?;
    Ok((letters.collect::<String>().to_lowercase(), template))
}

/// Gives each prompt `/prompts:NAME`, and `/NAME` as a fallback that comes before dtui's own fallbacks.
pub fn add_commands(prompts: Prompts, commands: &mut BTreeMap<String, Command>) {
    for (name, template) in prompts {
        let mut slash = vec![name.clone(), format!("{PROMPTS}:{name}")];
        for other in commands.values_mut() {
            if other.fallback {
                other.slash.0.retain(|taken| !slash.contains(taken));
            } else {
                slash.retain(|wanted| !other.slash.contains(wanted));
            }
        }
        let command = Command {
            title: Some(template.title()),
            slash: OneOrMany(slash),
            fallback: true,
            hint: template.hint,
            run: Action::Alias(Binding::with("prompt.send", json!({ "template": template.body }))),
            ..Command::default()
        };
        commands.entry(format!("{PROMPTS}:{name}")).or_insert(command);
    }
}
