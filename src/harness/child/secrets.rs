//! The credentials that dtui knows of, so that it can keep them out of what it shows and writes.

use std::sync::Arc;

use parking_lot::RwLock;
use serde_json::Value;

use crate::harness::AgentSpec;

/// A shorter value would match ordinary text, and protects nothing.
const SHORTEST: usize = 8;
/// From this length on, a value with a digit in it is taken to be no word or phrase.
const SHORTEST_TOKEN: usize = 16;
const MASK: &str = "[redacted]";

/// Clones share one list.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Vec<String>>>);

impl Secrets {
    /// Knows the credentials in dtui's own environment.
    pub fn from_environment() -> Self {
        let secrets = Self::default();
        for (name, value) in std::env::vars_os() {
            secrets.add_named(&name.to_string_lossy(), &value.to_string_lossy());
        }
        secrets
    }

    /// Knows those in dtui's environment and an agent's settings that can be masked in the conversation itself.
    pub fn keys_of(spec: &AgentSpec) -> Self {
        let keys = Self::default();
        for (name, value) in std::env::vars_os() {
            keys.add_if_key(&name.to_string_lossy(), &value.to_string_lossy());
        }
        variables(spec).for_each(|(name, value)| keys.add_if_key(name, value));
        keys
    }

    /// Adds the credentials among an agent's settings.
    pub fn add_settings(&self, spec: &AgentSpec) {
        variables(spec).for_each(|(name, value)| self.add_named(name, value));
    }

    /// Adds an API key or a token. It passes over a password like `postgres`, which is also a word, and
    /// over what only tells where a credential is, such as `TOKEN_URL` or a path.
    pub fn add_if_key(&self, name: &str, value: &str) {
        let value = value.split_whitespace().last().unwrap_or_default();
        let is_token = name.rsplit(['_', '-']).next().is_some_and(Self::is_secret_name)
            && value.len() >= SHORTEST_TOKEN
            && value.contains(|letter: char| letter.is_ascii_digit())
            && !value.starts_with(['/', '~', '.']);
        if is_token || name.ends_with("API_KEY") {
            self.add(value);
        }
    }

    /// Whether a variable or header of this name holds a credential.
    pub fn is_secret_name(name: &str) -> bool {
        let words = ["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "AUTHORIZATION"];
        name.split(['_', '-']).any(|word| words.iter().any(|secret| word.eq_ignore_ascii_case(secret)))
    }

    /// Adds `value` if `name` says that it is a credential.
    pub fn add_named(&self, name: &str, value: &str) {
        if Self::is_secret_name(name) {
            self.add(value.strip_prefix("Bearer ").unwrap_or(value));
        }
    }

    pub fn add(&self, value: &str) {
        let value = value.trim();
        let mut known = self.0.write();
        if value.len() >= SHORTEST && !known.iter().any(|secret| secret == value) {
            known.push(value.to_owned());
            // A secret that holds another must be masked first.
            known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        }
    }

    pub fn found_in(&self, text: &str) -> bool {
        self.0.read().iter().any(|secret| text.contains(secret))
    }

    pub fn scrub(&self, mut text: String) -> String {
        for secret in self.0.read().iter() {
            if text.contains(secret) {
                text = text.replace(secret, MASK);
            }
        }
        text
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

/// The variables and headers that an agent and its MCP servers are given.
fn variables(spec: &AgentSpec) -> impl Iterator<Item = (&String, &String)> {
    spec.env.iter().chain(spec.mcp.values().flat_map(|server| server.env.iter().chain(&server.headers)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_values_named_as_credentials_are_masked() {
        let secrets = Secrets::default();
        secrets.add_named("DEEPSEEK_API_KEY", "sk-12345678");
        secrets.add_named("Authorization", "Bearer sk-12345678-more");
        secrets.add_named("KEYMAP", "us-international");
        let scrubbed = secrets.scrub("sk-12345678, sk-12345678-more, us-international".into());
        assert_eq!(scrubbed, "[redacted], [redacted], us-international");
    }

    #[test]
    fn tokens_are_masked_in_a_conversation_but_words_and_paths_are_not() {
        for (name, value, is_key) in [
            ("GH_TOKEN", "ghp_0123456789abcdef", true),
            ("Authorization", "Bearer 0123456789abcdef", true),
            ("MY_API_KEY", "only-letters", true),
            ("DB_PASSWORD", "postgres", false),
            ("SSH_KEY", "/home/ada/.ssh/id_ed25519", false),
            ("TOKEN_URL", "https://example.org/oauth2/token", false),
        ] {
            let keys = Secrets::default();
            keys.add_if_key(name, value);
            assert_eq!(keys.found_in(value), is_key, "{name}");
        }
    }
}
