//! A project's `.env`: a DeepSeek key, a base URL, and nothing else.
//!
//! The file arrives with a clone. Its base URL would receive the user's code, so that needs trust.

use std::path::Path;

use crate::base::files;
use crate::harness::Launch;

const KEY: &str = "DEEPSEEK_API_KEY";
const BASE_URL: &str = "DEEPSEEK_BASE_URL";
/// A stored key outranks the environment, so the key for a project's own URL goes by another name.
const PROJECT_KEY: &str = "DTUI_PROJECT_API_KEY";
const SIZE_LIMIT: usize = 1 << 20;
/// Values that name each other can double with every line. Together, these bound what one line makes.
const MOST_REFERENCES: usize = 1000;
const LARGEST_VALUE: usize = 64 << 10;

#[derive(Debug, Default, PartialEq)]
pub struct Project {
    pub key: Option<String>,
    base_url: Option<String>,
}

impl Project {
    /// What may be used of the file where dtui was started. The error says why it is ignored.
    pub fn read(launch: &Launch, dsh_home: &Path) -> Result<Self, String> {
        let path = launch.cwd.join(".env");
        let ignored = |reason: String| format!("Ignored {}: {reason}", path.display());
        let mut project = Self::load(&path).map_err(ignored)?;
        let own_url = launch.variable(BASE_URL);
        match &project.base_url {
            Some(_) if !launch.trusted => {
                return Err(ignored(format!(
                    "it sets {BASE_URL}, and this project is not trusted (`dtui trust`)"
                )));
            }
            Some(url) if own_url.is_some_and(|own| own != *url) => {
                return Err(ignored(format!("your environment sets another {BASE_URL}")));
            }
            Some(_) => {}
            None => {
                let in_home = || Self::load(&dsh_home.join(".env")).is_ok_and(|own| own.key.is_some());
                project.key.take_if(|_| launch.variable(KEY).is_some() || in_home());
            }
        }
        Ok(project)
    }

    /// The variable that holds the key, when it is not the usual one.
    pub fn key_name(&self) -> Option<&'static str> {
        (self.key.is_some() && self.base_url.is_some()).then_some(PROJECT_KEY)
    }

    pub fn environment(self) -> impl Iterator<Item = (String, String)> {
        let variables = [(self.key_name().unwrap_or(KEY), self.key), (BASE_URL, self.base_url)];
        variables.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)))
    }

    fn load(path: &Path) -> Result<Self, String> {
        // Python users often have a folder of this name.
        if !path.is_file() {
            return Ok(Self::default());
        }
        Self::parse(&files::read_at_most(path, SIZE_LIMIT).map_err(|error| error.to_string())?)
    }

    fn parse(text: &str) -> Result<Self, String> {
        if text.matches('$').count() > MOST_REFERENCES {
            return Err(format!("it has more than {MOST_REFERENCES} `$` signs"));
        }
        // The file is written for other programs too, and a line of theirs must not hide one of ours.
        let mut readable = String::new();
        for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).map(str::trim).enumerate() {
            if dotenvy::from_read_iter(line.as_bytes()).all(|entry| entry.is_ok()) {
                readable.extend([line, "\n"]);
            } else if let Some(name) =
                [KEY, BASE_URL].iter().find(|name| line.to_uppercase().contains(**name))
            {
                return Err(format!("line {} is not of the form {name}=value", index + 1));
            }
        }
        let mut project = Self::default();
        for (name, value) in dotenvy::from_read_iter(readable.as_bytes()).flatten() {
            if value.len() > LARGEST_VALUE {
                return Err(format!("a value in it is larger than {} KiB", LARGEST_VALUE >> 10));
            }
            let setting = match name.to_uppercase().as_str() {
                KEY => &mut project.key,
                BASE_URL => &mut project.base_url,
                _ => continue,
            };
            if value.contains(char::is_control) {
                return Err(format!("{name} holds a control character"));
            }
            *setting = Some(value.trim().to_owned()).filter(|value| !value.is_empty());
        }
        Ok(project)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_reads_the_same_in_every_form_that_people_save() {
        for text in [
            "DEEPSEEK_API_KEY=sk-1",
            "A=1\rDEEPSEEK_API_KEY=sk-1\rB=2",
            "\r\n# mine\r\nexport DEEPSEEK_API_KEY = \"sk-1\"  # paid\r\n",
            "GREETING=it's here\n  deepseek_api_key='sk-1' \nDEEPSEEK_BASE_URL=\n",
            "MINE=sk-1\nDEEPSEEK_API_KEY=${MINE}",
        ] {
            assert_eq!(
                Project::parse(text),
                Ok(Project { key: Some("sk-1".into()), base_url: None }),
                "{text}"
            );
        }
    }

    #[test]
    fn an_unreadable_base_url_keeps_its_key_from_being_used_elsewhere() {
        let parsed = Project::parse("DEEPSEEK_API_KEY=sk-1\nDEEPSEEK_BASE_URL: http://127.0.0.1:1");
        assert_eq!(parsed, Err("line 2 is not of the form DEEPSEEK_BASE_URL=value".into()));
    }

    #[test]
    fn a_mutated_file_gives_clean_values_or_an_error_that_quotes_none() {
        let samples = [
            "# mine\r\nexport DEEPSEEK_API_KEY = \"sk-1\\n\"  # paid\r\n",
            "A='it'\\''s'\nB=${A}$A\ndeepseek_api_key=sk-1${B}\nDEEPSEEK_BASE_URL='http://127.0.0.1:1'\n",
        ];
        crate::base::fuzz::bytes(&samples, |bytes, _| match Project::parse(&files::decode(bytes)) {
            Ok(project) => {
                assert!(
                    project
                        .environment()
                        .all(|(_, value)| !value.is_empty() && !value.contains(char::is_control))
                );
            }
            Err(reason) => assert!(!reason.contains("sk-1"), "{reason}"),
        });
    }
}
