//! A prompt file: its front matter, and how arguments go into its text.

use regex::{Captures, Regex};

/// How much of the first line stands in for a description.
const TITLE_LETTERS: usize = 60;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    description: Option<String>,
    pub hint: Option<String>,
    pub body: String,
}

impl Template {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let mut lines: Vec<_> = text.lines().skip_while(|line| line.trim().is_empty()).collect();
        let mut template = Self::default();
        if lines.first().is_some_and(|line| line.trim() == "---") {
            let length = lines[1..].iter().position(|line| matches!(line.trim_end(), "---" | "..."));
            let length = length.ok_or("its front matter has no closing ---")?;
            let header: Vec<_> = lines.drain(..length + 2).skip(1).take(length).collect();
            template.description = field(&header, "description");
            template.hint = field(&header, "argument-hint");
        }
        template.body = lines.join("\n").trim().to_owned();
        if template.body.is_empty() { Err("it has no text to send".into()) } else { Ok(template) }
    }

    pub fn title(&self) -> String {
        let first = self.body.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']);
        self.description.clone().unwrap_or_else(|| first.chars().take(TITLE_LETTERS).collect())
    }
}

/// A value of the front matter, on one line. A YAML parser would reject the usual `argument-hint: [a] [b]`.
fn field(header: &[&str], name: &str) -> Option<String> {
    let (at, first) = header.iter().enumerate().find_map(|(at, line)| {
        let (key, value) = line.split_once(':')?;
        key.trim_end().replace('_', "-").eq_ignore_ascii_case(name).then_some((at, value.trim()))
    })?;
    let first = if matches!(first, ">" | ">-" | ">+" | "|" | "|-" | "|+") { "" } else { first };
    let more = header[at + 1..].iter().take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    let words = first.split_whitespace().chain(more.flat_map(|line| line.split_whitespace()));
    let value = words.collect::<Vec<_>>().join(" ");
    let inside = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    let value = match (inside('"'), inside('\'')) {
        (Some(text), _) => serde_json::from_str(&value).unwrap_or_else(|_| text.to_owned()),
        (_, Some(text)) => text.replace("''", "'"),
        _ => value,
    };
    Some(value).filter(|value| !value.is_empty())
}

/// `body` with `arguments` in its placeholders. Those that no placeholder takes follow it, so none is lost.
pub fn fill(body: &str, arguments: &str) -> anyhow::Result<String> {
    let placeholder = Regex::new(r"\$(\$)?(ARGUMENTS\[[0-9]\]|[0-9]+(?:[.,][0-9]+)?|[A-Z][A-Z0-9_]*)")?;
    // A shell's rules would take `#12` for a comment, and drop the backslashes of a path.
    let word = Regex::new(r#"(?:([A-Z][A-Z0-9_]*)=)?(?:"([^"]*)"(?:\s|$)|'([^']*)'(?:\s|$)|(\S+))"#)?;
    let names: Vec<_> = placeholder
        .captures_iter(body)
        .filter(|found| found.get(1).is_none())
        .map(|found| found[2].to_owned())
        .collect();
    let has = |name: &str| names.iter().any(|found| found == name);

    // Each word as it was typed, and without its quotes.
    let (mut words, mut values) = (Vec::new(), Vec::new());
    for found in word.captures_iter(arguments) {
        let value = (2..=4).find_map(|group| found.get(group)).map_or("", |value| value.as_str()).to_owned();
        let typed = found[0].trim_end().to_owned();
        match found.get(1).map(|name| name.as_str()) {
            Some(name) if has(name) => values.push((name.to_owned(), value)),
            Some(name) => words.push((typed, format!("{name}={value}"))),
            None => words.push((typed, value)),
        }
    }
    let word_at = |at: usize| words.get(at).map(|(_, value)| value.clone()).unwrap_or_default();
    // A number with none before it, as in "costs $5", is no placeholder.
    let numbers = (usize::from(!has("0"))..10).map(|number| number.to_string()).take_while(|name| has(name));
    let mut taken = 0;
    for (at, name) in numbers.enumerate() {
        values.push((name, word_at(at)));
        taken = at + 1;
    }
    for at in (0..10).filter(|at| has(&format!("ARGUMENTS[{at}]"))) {
        values.push((format!("ARGUMENTS[{at}]"), word_at(at)));
        taken = taken.max(at + 1);
    }
    let rest = match (taken, values.is_empty()) {
        (0, true) => arguments.to_owned(),
        _ => words.iter().skip(taken).map(|(typed, _)| typed.as_str()).collect::<Vec<_>>().join(" "),
    };
    values.push(("ARGUMENTS".into(), arguments.to_owned()));

    let filled = placeholder.replace_all(body, |found: &Captures| {
        let is_escaped = found.get(1).is_some();
        match values.iter().find(|(name, _)| *name == found[2]) {
            _ if is_escaped => format!("${}", &found[2]),
            Some((_, value)) => value.clone(),
            None => found[0].to_owned(),
        }
    });
    Ok(if has("ARGUMENTS") || rest.is_empty() { filled.into_owned() } else { format!("{filled}\n\n{rest}") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_go_where_the_text_asks_and_none_is_lost() {
        for (body, arguments, expected) in [
            ("Fix $ARGUMENTS.", "#12, don't  wait", "Fix #12, don't  wait."),
            ("Move $1 to $2", r#""my file" C:\tmp"#, r"Move my file to C:\tmp"),
            ("Move $1 to $2", "a", "Move a to "),
            ("Fix $1", "#12 and 'be quick'", "Fix #12\n\nand 'be quick'"),
            ("$0 then $1", "a b", "a then b"),
            ("$ARGUMENTS[1], $ARGUMENTS[0]", "a b", "b, a"),
            ("Review", "this\nand that", "Review\n\nthis\nand that"),
            ("Open $FILE in $HOME", r#"FILE="a b""#, "Open a b in $HOME"),
            ("It costs $5, $1.50 or $100; $$1 $$", "", "It costs $5, $1.50 or $100; $1 $$"),
            ("$1 $2", "$2 $ARGUMENTS", "$2 $ARGUMENTS"),
            ("Set $1", "A=b", "Set A=b"),
        ] {
            assert_eq!(fill(body, arguments).unwrap(), expected, "{body}");
        }
    }

    #[test]
    fn front_matter_is_read_as_people_write_it() {
        let expected = Template {
            description: Some("Fix it: \"now\"".into()),
            hint: Some("[issue] [priority]".into()),
            body: "Fix $1\n\n---\nThanks".into(),
        };
        for description in
            [r#"Fix it: "now""#, r#""Fix it: \"now\"""#, r#"'Fix it: "now"'"#, ">-\n  Fix it:\n  \"now\""]
        {
            let text = format!(
                "\n--- \nallowed-tools: Bash(git:*)\ndescription: {description}\nargument-hint: [issue] [priority]\n---\n\nFix $1\n\n---\nThanks\n"
            );
            for ending in ["\n", "\r\n", "\r"] {
                assert_eq!(Template::parse(&text.replace('\n', ending)), Ok(expected.clone()), "{text}");
            }
        }
        assert_eq!(Template::parse("# Tidy up\nAll of it").unwrap().title(), "Tidy up");
        assert!(Template::parse("---\ndescription: x\nFix it").unwrap_err().contains("closing"));
        assert!(Template::parse("---\n---\n").unwrap_err().contains("no text"));
    }
}
