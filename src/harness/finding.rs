//! One result of checking a setup.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Fine,
    /// dtui works, with something missing.
    Warning,
    Failure,
}

#[derive(Debug)]
pub struct Finding {
    pub verdict: Verdict,
    pub topic: &'static str,
    pub text: String,
    /// What to do about it, unless it is fine.
    pub remedy: Option<String>,
}

impl Finding {
    pub fn fine(topic: &'static str, text: impl ToString) -> Self {
        Self { verdict: Verdict::Fine, topic, text: text.to_string(), remedy: None }
    }

    pub fn warning(topic: &'static str, text: impl ToString, remedy: &str) -> Self {
        Self { verdict: Verdict::Warning, remedy: Some(remedy.to_owned()), ..Self::fine(topic, text) }
    }

    pub fn failure(topic: &'static str, text: impl ToString, remedy: &str) -> Self {
        Self { verdict: Verdict::Failure, ..Self::warning(topic, text, remedy) }
    }
}
