//! Reading a project's `.env`: a DeepSeek key, a base URL, and nothing else.
//!
//! The file arrives with a clone, so it matters which of the user's variables a value takes in. The dotenv
//! libraries expand those without saying so, which is why none is used.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::Path;

use crate::base::files;
use crate::tr;

pub const KEY: &str = "DEEPSEEK_API_KEY";
pub const BASE_URL: &str = "DEEPSEEK_BASE_URL";
const SIZE_LIMIT: usize = 1 << 20;
/// Values that name each other can double with every line. Together, these bound what a file makes.
const MOST_REFERENCES: usize = 1000;
const LARGEST_VALUE: usize = 64 << 10;

#[derive(Debug, Default, PartialEq)]
pub struct Dotenv {
    pub key: Option<Value>,
    pub url: Option<Value>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Value {
    pub text: String,
    /// The text with `${NAME}` in place of each of the user's variables.
    pub shown: String,
    /// The names of those variables.
    pub variables: BTreeSet<String>,
}

impl Value {
    fn push(&mut self, letter: char) {
        self.text.push(letter);
        self.shown.push(letter);
    }
}

enum Part<'a> {
    Letter(char),
    Reference(&'a str),
}

impl Dotenv {
    /// `environment` gives the variables that the file uses and does not set. No error quotes a value.
    pub fn parse(text: &str, environment: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        if text.matches('$').count() > MOST_REFERENCES {
            return Err(tr!("it has more than %s `$` signs", MOST_REFERENCES));
        }
        let mut dotenv = Self::default();
        let mut defined = HashMap::new();
        for (number, line) in lines(&text.replace("\r\n", "\n")) {
            let Some((name, parts)) = assignment(line) else {
                // The file is written for other programs too, and a line of theirs must not hide one of ours.
                match [KEY, BASE_URL].iter().find(|name| line.to_uppercase().contains(**name)) {
                    Some(name) => return Err(tr!("line %s is not of the form %s=value", number, name)),
                    None => continue,
                }
            };
            let value = expand(&parts, &defined, &environment)?;
            match name.to_uppercase().as_str() {
                KEY => dotenv.key = setting(KEY, &value)?,
                BASE_URL => dotenv.url = setting(BASE_URL, &value)?,
                _ => {}
            }
            defined.insert(name.to_owned(), value);
        }
        match &dotenv.url {
            Some(url) if url.text.is_empty() => Err(tr!("its base URL is %s, which is not set", url.shown)),
            _ => Ok(dotenv),
        }
    }
}

/// The text of the `.env` in `folder`, which is empty if there is none.
pub fn read(folder: &Path) -> io::Result<String> {
    let path = folder.join(".env");
    // Python users often have a folder of this name.
    if path.is_file() { files::read_at_most(&path, SIZE_LIMIT) } else { Ok(String::new()) }
}

/// Whether `text`, which could not be parsed, may have been meant to set a base URL.
pub fn mentions_url(text: &str) -> bool {
    lines(text).any(|(_, line)| line.to_uppercase().contains(BASE_URL))
}

/// The lines that are not comments, each after its number.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.split(['\n', '\r']).map(str::trim)).filter(|(_, line)| !line.starts_with('#'))
}

/// The name and the value that `line` sets, with quotes, escapes and comments as a shell has them.
fn assignment(line: &str) -> Option<(&str, Vec<Part<'_>>)> {
    let (name, value) = line.split_once('=')?;
    let (["export", name] | [name]) = name.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    if !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.".contains(letter)) {
        return None;
    }
    let mut rest = value.trim_start();
    let mut parts = Vec::new();
    let mut quote = None;
    while let Some(letter) = take_letter(&mut rest) {
        match (letter, quote) {
            _ if quote == Some(letter) => quote = None,
            (_, Some('\'')) => parts.push(Part::Letter(letter)),
            ('\'' | '"', None) => quote = Some(letter),
            ('#', None) if parts.is_empty() => break,
            (' ' | '\t', None) if rest.trim_start().starts_with('#') => break,
            (' ' | '\t', None) => return None,
            ('\\', _) => match take_letter(&mut rest)? {
                'n' => parts.push(Part::Letter('\n')),
                escaped @ ('\\' | '\'' | '"' | '$' | ' ') => parts.push(Part::Letter(escaped)),
                _ => return None,
            },
            ('$', _) => parts.push(take_reference(&mut rest)?),
            _ => parts.push(Part::Letter(letter)),
        }
    }
    if quote.is_some() { None } else { Some((name, parts)) }
}

fn take_letter(rest: &mut &str) -> Option<char> {
    let letter = rest.chars().next()?;
    *rest = &rest[letter.len_utf8()..];
    Some(letter)
}

/// What follows a `$`: `NAME` or `{NAME}`. With no name, the sign stands for itself.
fn take_reference<'a>(rest: &mut &'a str) -> Option<Part<'a>> {
    let braced = rest.strip_prefix('{');
    let from = braced.unwrap_or(rest);
    let after = from.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
    let name = &from[..from.len() - after.len()];
    *rest = if braced.is_some() { after.strip_prefix('}')? } else { after };
    Some(if name.is_empty() { Part::Letter('$') } else { Part::Reference(name) })
}

fn expand(
    parts: &[Part],
    defined: &HashMap<String, Value>,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Value, String> {
    let mut value = Value::default();
    for part in parts {
        match *part {
            Part::Letter(letter) => value.push(letter),
            Part::Reference(name) => {
                let referred = defined.get(name).cloned().unwrap_or_else(|| Value {
                    text: environment(name).unwrap_or_default(),
                    shown: format!("${{{name}}}"),
                    variables: [name.to_owned()].into(),
                });
                value.text += &referred.text;
                value.shown += &referred.shown;
                value.variables.extend(referred.variables);
            }
        }
        if value.text.len().max(value.shown.len()) > LARGEST_VALUE {
            return Err(tr!("a value in it is larger than %s KiB", LARGEST_VALUE >> 10));
        }
    }
    Ok(value)
}

/// A blank value counts as unset.
fn setting(name: &str, value: &Value) -> Result<Option<Value>, String> {
    if value.text.contains(char::is_control) {
        return Err(tr!("%s holds a control character", name));
    }
    if value.shown.trim().is_empty() {
        return Ok(None);
    }
    Ok(Some(Value { text: value.text.trim().into(), shown: value.shown.trim().into(), ..value.clone() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Dotenv, String> {
        Dotenv::parse(text, |name| (name == "GITHUB_TOKEN").then(|| "ghp-1".into()))
    }

    #[test]
    fn a_key_reads_the_same_in_every_form_that_people_save() {
        for text in [
            "DEEPSEEK_API_KEY=sk-1",
            "A=1\rDEEPSEEK_API_KEY=sk-1\rB=2",
            "\r\n# mine\r\nexport DEEPSEEK_API_KEY = \"sk-1\"  # paid\r\n",
            "GREETING=it's here\n  deepseek_api_key='sk-1' \nDEEPSEEK_BASE_URL=\n",
            "# DEEPSEEK_BASE_URL: off\nDEEPSEEK_BASE_URL= # none\n\n\nDEEPSEEK_API_KEY=sk-1\t# paid",
            "MINE=sk-1\nDEEPSEEK_API_KEY=${MINE}",
            "MY_NUMBER=1\nDEEPSEEK_API_KEY=\"sk-$MY_NUMBER\"",
        ] {
            let key = Value { text: "sk-1".into(), shown: "sk-1".into(), variables: [].into() };
            assert_eq!(parse(text), Ok(Dotenv { key: Some(key), url: None }), "{text}");
        }
    }

    #[test]
    fn a_value_names_each_of_the_users_variables_that_it_takes_in() {
        for value in
            ["a${GITHUB_TOKEN}", "a$GITHUB_TOKEN", "\"a$GITHUB_TOKEN\"", "'a'$GITHUB_TOKEN", "a${VIA}"]
        {
            let key =
                parse(&format!("VIA=${{GITHUB_TOKEN}}\nDEEPSEEK_API_KEY={value}")).unwrap().key.unwrap();
            assert_eq!((&*key.text, &*key.shown), ("aghp-1", "a${GITHUB_TOKEN}"), "{value}");
            assert_eq!(key.variables, ["GITHUB_TOKEN".to_owned()].into());
        }
        for value in ["'$GITHUB_TOKEN'", r"\$GITHUB_TOKEN"] {
            let key = parse(&format!("DEEPSEEK_API_KEY={value}")).unwrap().key.unwrap();
            assert_eq!((&*key.text, key.variables.len()), ("$GITHUB_TOKEN", 0), "{value}");
        }
    }

    #[test]
    fn a_base_url_that_cannot_be_read_is_an_error_and_not_absent() {
        for (url, reason) in [
            (": http://127.0.0.1:1", "line 2 is not of the form DEEPSEEK_BASE_URL=value"),
            ("=${URL:-http://127.0.0.1:1}", "line 2 is not of the form DEEPSEEK_BASE_URL=value"),
            ("=$URL", "its base URL is ${URL}, which is not set"),
        ] {
            assert_eq!(
                parse(&format!("DEEPSEEK_API_KEY=sk-1\r\nDEEPSEEK_BASE_URL{url}")),
                Err(reason.into())
            );
        }
    }

    #[test]
    fn a_mutated_file_gives_clean_values_or_an_error_that_quotes_none() {
        let samples = [
            "# mine\r\nexport DEEPSEEK_API_KEY = \"sk-1\\n\"  # paid\r\n",
            "A='it'\\''s'\nB=${A}$A\ndeepseek_api_key=sk-1${B}\nDEEPSEEK_BASE_URL='http://127.0.0.1:1'\n",
        ];
        crate::base::fuzz::bytes(&samples, |bytes, _| match parse(&files::decode(bytes)) {
            Ok(Dotenv { key, url }) => {
                for value in key.into_iter().chain(url) {
                    assert!(!value.shown.is_empty() && !value.text.contains(char::is_control));
                }
            }
            Err(reason) => assert!(!reason.contains("sk-1"), "{reason}"),
        });
    }
}
