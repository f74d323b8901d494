//! Translating a message that was put together where the language is not known, as errors are.

use std::borrow::Cow;
use std::fmt::Display;

use super::Theme;

/// With fewer fixed bytes, a template such as `%s of %s` would claim an agent's own words.
const DISTINCTIVE: usize = 9;

impl Theme {
    /// `english` translated, if it is one of dtui's strings with any values in place of its `%s`.
    pub fn message<'a>(&'a self, english: &'a str) -> Cow<'a, str> {
        if let Some(translated) = self.strings.get(english) {
            return translated.into();
        }
        let fixed = |template: &str| template.split("%s").map(str::len).sum::<usize>();
        let templates = self.strings.keys().filter(|template| fixed(template) >= DISTINCTIVE);
        let fitting = templates.filter_map(|template| Some((template, values(template, english)?)));
        match fitting.max_by_key(|&(template, _)| (fixed(template), template)) {
            Some((template, values)) => {
                let values: Vec<_> = values.iter().map(|value| value as &dyn Display).collect();
                self.format(template, &values).into()
            }
            None => english.into(),
        }
    }
}

/// What `text` has in place of each `%s` of `template`.
fn values<'a>(template: &str, text: &'a str) -> Option<Vec<&'a str>> {
    let (start, end) = template.rsplit_once("%s")?;
    let mut parts = start.split("%s");
    let mut rest = text.strip_prefix(parts.next()?)?.strip_suffix(end)?;
    let mut values = Vec::new();
    for part in parts {
        let (value, after) = rest.split_once(part)?;
        values.push(value);
        rest = after;
    }
    values.push(rest);
    Some(values)
}

#[cfg(test)]
mod tests {
    use crate::render::{Appearance, Theme, ThemeSpec};

    #[test]
    fn a_message_takes_the_most_specific_template_and_other_text_is_left_alone() {
        let strings =
            [("Cannot write %s", "写 %s"), ("Cannot write %s: %s", "写 %s：%s"), ("%s of %s", "%s / %s")];
        let strings = strings.map(|(english, chinese)| (english.to_owned(), chinese.to_owned()));
        let theme =
            Theme::resolve(&ThemeSpec::default(), Appearance::default(), std::sync::Arc::new(strings.into()));
        assert_eq!(theme.message("Cannot write 100%s"), "写 100%s");
        assert_eq!(theme.message("Cannot write a: disk: full"), "写 a：disk: full");
        assert_eq!(theme.message("Out of credit"), "Out of credit");
    }
}
