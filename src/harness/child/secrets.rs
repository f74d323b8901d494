//! The credentials that dtui knows of, so that it can keep them out of what it shows and writes.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use serde_json::Value;

use super::json;
use super::tokens::{self, Span};
use crate::harness::AgentSpec;

/// A shorter value would match ordinary text, and protects nothing.
const SHORTEST: usize = 8;
/// From this length on, a value with a digit in it is taken to be no word or phrase.
const SHORTEST_TOKEN: usize = 16;
/// How the tokens of some well-known issuers begin. These need no telling name.
const ISSUERS: [&str; 6] = ["sk-", "ghp_", "gho_", "github_pat_", "glpat-", "xox"];
/// Every text is searched for each of them.
const MOST_KNOWN: usize = 4000;
pub const MASK: &str = "[redacted]";

/// What the projects' `.env` files hold. A value stays here after it has left its file, since the conversation may still hold it.
pub(super) static FROM_ENV_FILES: LazyLock<Secrets> = LazyLock::new(Secrets::default);

/// Clones share one list. By default it takes all that is named as a credential, which suits logs and errors.
/// It also masks tokens of well-known form, and what the projects' `.env` files hold.
#[derive(Clone, Default)]
pub struct Secrets {
    known: Arc<RwLock<BTreeSet<Secret>>>,
    /// Whether it passes over a password like `postgres`, which is also a word, and over what only tells
    /// where a credential is, such as `TOKEN_URL` or a path.
    only_keys: bool,
    /// See [`Self::for_approvals`].
    for_approvals: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Secret {
    text: String,
    /// How many bytes at its start and at its end only mark the place, and stay.
    kept: (usize, usize),
}

impl Secrets {
    /// Knows the credentials in dtui's own environment.
    pub fn from_environment() -> Self {
        Self::default().with_environment()
    }

    /// Knows those in dtui's environment and an agent's settings, for masking logs and errors.
    pub fn of(spec: &AgentSpec) -> Self {
        let secrets = Self::from_environment();
        secrets.add_settings(spec);
        secrets
    }

    /// Knows those of them that can be masked in the conversation itself.
    pub fn keys_of(spec: &AgentSpec) -> Self {
        let keys = Self { only_keys: true, ..Self::default() }.with_environment();
        keys.add_settings(spec);
        keys
    }

    /// These, less what an agent could use to hide a command from the person who approves it: it can write any
    /// text into a `.env`, or between the lines that mark a private key.
    pub fn for_approvals(&self) -> Self {
        Self { for_approvals: true, ..self.clone() }
    }

    fn with_environment(self) -> Self {
        for (name, value) in std::env::vars_os() {
            self.add_named(&name.to_string_lossy(), &value.to_string_lossy());
        }
        self
    }

    /// Adds the credentials among an agent's settings.
    pub fn add_settings(&self, spec: &AgentSpec) {
        spec.env.iter().for_each(|(name, value)| self.add_named(name, value));
        self.add_arguments(&spec.command);
        spec.dsh().providers.values().for_each(|provider| self.add_fields("", provider));
        for server in spec.dsh().mcp.values() {
            server.env.iter().chain(&server.headers).for_each(|(name, value)| self.add_named(name, value));
            self.add_arguments(&server.command);
            if let Some(url) = &server.url {
                self.add_url(url);
                // Hosted servers often have the key as a step of the path.
                let steps = url.split(['?', '#']).take(1).flat_map(|address| address.split('/').skip(3));
                steps.filter(|step| is_unnamed_token(step)).for_each(|step| self.add(step));
            }
        }
    }

    fn add_fields(&self, name: &str, value: &Value) {
        match value {
            Value::String(text) => self.add_named(name, text),
            Value::Array(items) => items.iter().for_each(|item| self.add_fields(name, item)),
            Value::Object(fields) => fields.iter().for_each(|(name, field)| self.add_fields(name, field)),
            _ => {}
        }
    }

    /// Finds `--token VALUE`, `--token=VALUE`, `TOKEN=VALUE` and `Authorization: VALUE`.
    fn add_arguments(&self, words: &[String]) {
        for (before, word) in words.iter().zip(words.iter().skip(1)) {
            let is_flag = before.starts_with('-') && !before.contains('=');
            self.add_named(if is_flag { before } else { "" }, word);
            for (name, value) in ['=', ':'].into_iter().filter_map(|sign| word.split_once(sign)) {
                if !name.contains(['=', ':', ' ']) {
                    self.add_named(name, value);
                }
            }
        }
    }

    pub(super) fn add_url(&self, url: &str) {
        let Some((_, rest)) = url.split_once("://") else { return };
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        if let Some((account, _)) = authority.rsplit_once('@') {
            let (user, password) = account.split_once(':').unwrap_or_default();
            // In its place even a short password is told from a word.
            if !password.is_empty() {
                self.insert(&format!("://{user}:"), password, "@");
            }
            let alone = account.trim_end_matches(':');
            if is_token(password) {
                self.add(password);
            } else if password.is_empty() && is_unnamed_token(alone) {
                self.add(alone);
            }
        }
        let query = rest.split('#').next().and_then(|rest| rest.split_once('?')).unwrap_or_default().1;
        for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            self.add_if_secret(name, value);
        }
    }

    /// Whether a variable, header or flag of this name holds a credential.
    pub fn is_secret_name(name: &str) -> bool {
        let endings = ["APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "AUTHORIZATION"];
        let is_secret = |word: &str| word == "KEY" || endings.iter().any(|ending| word.ends_with(ending));
        name.to_ascii_uppercase().split(['_', '-']).any(is_secret)
    }

    /// Adds `value` if it is a credential, and the credentials of any URL in it.
    pub fn add_named(&self, name: &str, value: &str) {
        value.split_whitespace().for_each(|word| self.add_url(word));
        self.add_if_secret(name, value.trim());
    }

    fn add_if_secret(&self, name: &str, value: &str) {
        // What comes before it is a scheme, such as `Bearer`.
        let last = value.split_whitespace().last().unwrap_or_default();
        let name = name.to_ascii_uppercase().replace('-', "_");
        let is_named = name.rsplit('_').next().is_some_and(Self::is_secret_name);
        let is_issued = ISSUERS.iter().any(|start| last.starts_with(start)) && is_unnamed_token(last);
        if is_issued || (is_named && is_token(last)) || name.ends_with("API_KEY") || name == "APIKEY" {
            self.add(last);
        } else if !self.only_keys && Self::is_secret_name(&name) {
            self.add(value.strip_prefix("Bearer ").unwrap_or(value));
        }
    }

    pub fn add(&self, value: &str) {
        let value = value.trim();
        if value.len() >= SHORTEST {
            self.add_after("", value);
        }
    }

    /// Adds `value`, however short, where it follows `before`.
    pub(super) fn add_after(&self, before: &str, value: &str) {
        self.insert(before, value, "");
    }

    fn insert(&self, before: &str, value: &str, after: &str) {
        // Logs and events are masked while they are still JSON.
        let escaped = |text: &str| {
            let quoted = Value::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        let (parts, mut known) = ([before, value, after], self.known.write());
        for parts in [parts.map(str::to_owned), parts.map(escaped)] {
            if known.len() < MOST_KNOWN {
                known.insert(Secret { kept: (parts[0].len(), parts[2].len()), text: parts.concat() });
            }
        }
    }

    fn each_known(&self, mut visit: impl FnMut(&Secret)) {
        for secret in self.known.read().iter() {
            visit(secret);
        }
        if !self.for_approvals {
            for secret in FROM_ENV_FILES.known.read().iter() {
                visit(secret);
            }
        }
    }

    /// The secrets in `text`, in order, and where a token starts that may go on past its end.
    fn find(&self, text: &str, in_word: bool) -> (Vec<Span>, Option<usize>) {
        let mut spans = Vec::new();
        let open = tokens::find(text, in_word, !self.for_approvals, &mut spans);
        self.each_known(|Secret { text: whole, kept }| {
            // This is much the faster search, and it seldom finds anything.
            if text.contains(whole) {
                let span = |(start, _)| Span { start, secret: start + kept.0..start + whole.len() - kept.1 };
                spans.extend(text.match_indices(whole).map(span));
            }
        });
        spans.sort_by_key(|span| span.secret.start);
        (spans, open)
    }

    pub fn found_in(&self, text: &str) -> bool {
        !self.find(text, false).0.is_empty()
    }

    /// `text` with its secrets masked; `None` if it has none.
    pub fn mask(&self, text: &str) -> Option<String> {
        let spans = self.find(text, false).0;
        (!spans.is_empty()).then(|| masked(text, &spans))
    }

    /// The same for JSON, which stays valid and keeps the names of its fields.
    pub fn mask_json(&self, text: &str) -> Option<String> {
        let mut spans = self.find(text, false).0;
        if spans.is_empty() {
            return None;
        }
        let values = json::string_values(text);
        spans.retain(|Span { secret: Range { start, end }, .. }| {
            let value = values.get(values.partition_point(|value| value.end < *end));
            value.is_some_and(|value| value.start <= *start)
                && !json::is_in_escape(text, *start)
                && !json::is_in_escape(text, *end)
        });
        Some(masked(text, &spans))
    }

    pub fn scrub(&self, text: String) -> String {
        self.mask(&text).unwrap_or(text)
    }

    /// Masks a text that may go on, up to where a secret could be cut short; with `is_last`, to its end. Returns
    /// that part, and its length in `text`. `in_word` says that the text before ended in a letter or a digit.
    pub fn mask_start(&self, text: &str, in_word: bool, is_last: bool) -> (String, usize) {
        let (mut spans, open) = self.find(text, in_word);
        let mut end = text.len();
        if !is_last {
            end = open.into_iter().chain(tokens::unfinished_prefix(text)).fold(end, usize::min);
            self.each_known(|secret| end = end.min(tokens::cut_short(text, &secret.text).unwrap_or(end)));
            while let Some(cut) = spans.iter().find(|span| span.start < end && end < span.secret.end) {
                end = cut.start;
            }
            spans.retain(|span| span.secret.end <= end);
        }
        (masked(&text[..end], &spans), end)
    }

    pub fn scrub_value(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.scrub(std::mem::take(text)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_value(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.scrub_value(field)),
            _ => {}
        }
    }
}

/// Secrets that overlap get one mask.
fn masked(text: &str, spans: &[Span]) -> String {
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for Span { secret, .. } in spans {
        if secret.start >= done {
            result.extend([&text[done..secret.start], MASK]);
        }
        done = done.max(secret.end);
    }
    result + &text[done..]
}

fn is_token(value: &str) -> bool {
    value.len() >= SHORTEST_TOKEN
        && value.contains(|letter: char| letter.is_ascii_digit())
        && !value.starts_with(['/', '~', '.'])
}

/// Where nothing says that it is a credential, it could be a project or a branch, such as `stable-diffusion-3`.
fn is_unnamed_token(value: &str) -> bool {
    let is_random =
        |part: &str| part.len() >= SHORTEST && part.contains(|letter: char| letter.is_ascii_digit());
    is_token(value) && value.split(['-', '_', '.']).any(is_random)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn keys() -> Secrets {
        Secrets { only_keys: true, ..Secrets::default() }
    }

    #[test]
    fn only_values_named_as_credentials_are_masked() {
        let secrets = Secrets::default();
        secrets.add_named("DEEPSEEK_API_KEY", "sk-12345678");
        secrets.add_named("Authorization", "Bearer sk-12345678-more");
        secrets.add_named("PGPASSWORD", "two \"words\"");
        secrets.add_named("KEYMAP", "us-international");
        let text = r#"sk-12345678, sk-12345678-more, two "words", two \"words\", us-international"#;
        assert_eq!(secrets.scrub(text.into()), "[redacted], ".repeat(4) + "us-international");
    }

    #[test]
    fn tokens_are_masked_in_a_conversation_but_words_and_paths_are_not() {
        for (name, value, is_key) in [
            ("GH_TOKEN", "0123456789abcdef", true),
            ("HUB", "ghp_0123456789abcdef", true),
            ("Authorization", "Bearer 0123456789abcdef", true),
            ("MY_API_KEY", "only-letters", true),
            ("DB_PASSWORD", "postgres", false),
            ("COMMIT", "0123456789abcdef", false),
            ("BRANCH", "sk-1234-fix-the-login", false),
            ("SSH_KEY", "/home/ada/.ssh/id_ed25519", false),
            ("TOKEN_URL", "https://example.org/oauth2/token", false),
        ] {
            let keys = keys();
            keys.add_named(name, value);
            assert_eq!(keys.found_in(value), is_key, "{name}");
        }
    }

    #[test]
    fn tokens_of_well_known_form_are_masked_unnamed_and_their_lookalikes_are_not() {
        let random = |length: usize| "A1B2C3D4E5".repeat(10)[..length].to_owned();
        let forms =
            [("ghp_", 36), ("github_pat_11_", 70), ("sk-proj-", 90), ("sk-ant-api03-", 90), ("AKIA", 16)];
        let more = [("xoxb-12-34-", 24), ("AIza", 35), ("sk_live_", 24), ("hf_", 34), ("eyJhbGci.eyJ", 40)];
        for (prefix, length) in forms.into_iter().chain(more) {
            for before in ["", "it is ", "x=", r"line\n", "\x1b[01;31m"] {
                let text = format!("{before}{prefix}{}.", random(length));
                assert_eq!(keys().scrub(text), format!("{before}[redacted]."));
            }
        }
        let innocent = format!(
            "sk-learn-pipeline-notes-2024 task-{0} npm_config_registry ghp_short AAAKIA{0} eyJ{0} -----BEGIN CERTIFICATE-----\n{0}",
            random(64)
        );
        assert_eq!(keys().mask(&innocent), None);
    }

    #[test]
    fn a_private_key_loses_its_lines_in_any_layout_and_code_that_names_one_loses_nothing() {
        let line = "Qk+/".repeat(16);
        let lines =
            ["-----BEGIN RSA PRIVATE KEY-----", &line, &line, "Qk==", "-----END RSA PRIVATE KEY-----"];
        let numbered: Vec<_> =
            lines.iter().zip(1..).map(|(text, number)| json!({ "number": number, "text": text })).collect();
        for layout in [json!(lines.join("\r\n")), json!(json!(lines.join("\n")).to_string()), json!(numbered)]
        {
            let layout = layout.to_string();
            assert_eq!(keys().mask_json(&layout).unwrap(), layout.replace(&line, MASK).replace("Qk==", MASK));
        }
        assert_eq!(
            keys().mask("if pem.starts_with(\"-----BEGIN PRIVATE KEY-----\") { parseThePrivateKey() }"),
            None
        );
    }

    #[test]
    fn a_secret_that_reads_like_json_does_not_break_it() {
        let keys = keys();
        for value in ["12345678", "toolCallId", r#"a","next"#, "nabcdefg1", "001b[0123"] {
            keys.add(value);
        }
        let json = r#"{"toolCallId":12345678,"x":"a","next":"\nabcdefg1 \u001b[0123 12345678"}"#;
        assert_eq!(keys.mask_json(json).unwrap(), json.replace(" 12345678", " [redacted]"));
    }

    #[test]
    fn credentials_are_found_in_urls_and_arguments_and_their_neighbours_are_left() {
        let command = [
            "server",
            "--api-key",
            "SECRET-one",
            "--token=SECRET-0123456789-a",
            "0123456789abcdef-plain",
            "--header",
            "Authorization: Bearer SECRET-0123456789-b",
            "DB_PASSWORD=SECRET-0123456789-c",
            "https://SECRET-0123456789-d@example.org/repository",
            "https://ada-lovelace-1815@example.org/repository",
        ];
        let url = "https://example.org/stable-diffusion-3/SECRET-0123456789-e/mcp?version=2027-01-02-preview&apiKey=SECRET-two";
        let spec = json!({
            "kind": "dsh",
            "env": { "DATABASE_URL": "postgres://ada:postgres@localhost/books" },
            "mcp": { "local": { "command": command }, "hosted": { "url": url } },
            "providers": { "own": { "apiKeyEnv": "LOCAL_API_KEY", "headers": { "x-api-key": "SECRET-three" } } },
        });
        let keys = keys();
        keys.add_settings(&serde_json::from_value(spec.clone()).unwrap());
        let masked = keys.scrub(spec.to_string());
        assert!(!masked.contains("SECRET") && masked.matches(MASK).count() == 9, "{masked}");
        assert!(masked.contains("postgres://ada:[redacted]@localhost/books"), "{masked}");
    }
}
