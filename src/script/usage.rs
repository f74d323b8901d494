//! What a command's hint says of its argument, in the notation of a manual page.

/// It is read from the hint as its author wrote it, so no translation can change it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    /// Whether there is an argument that cannot be left out. One in square brackets can.
    pub needs_argument: bool,
    /// The fixed words among the alternatives: `clear` and `edit` in `[<goal>|clear|edit <goal>]`.
    pub choices: Vec<String>,
}

impl Usage {
    pub fn of(hint: Option<&str>) -> Self {
        let Some(hint) = hint else { return Self::default() };
        let mut usage = Self { needs_argument: !hint.starts_with('['), choices: Vec::new() };
        if hint.contains('|') {
            let alternatives = hint.trim_matches(['[', ']']).split('|');
            let words = alternatives.filter_map(|alternative| alternative.split_whitespace().next());
            let is_fixed =
                |word: &&str| word.chars().all(|letter| letter.is_ascii_lowercase() || letter == '-');
            usage.choices = words.filter(is_fixed).map(str::to_owned).collect();
        }
        usage
    }
}
