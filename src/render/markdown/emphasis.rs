//! Which runs of `*`, `_` and `~` are emphasis, and which belong to a glob, a name or a product.

use std::ops::Range;

#[derive(Clone, Copy)]
pub enum Effect {
    Italic,
    Strong,
    Struck,
}

/// What a run of marks does.
#[derive(Default)]
pub struct Run {
    /// How many effects end here, and those that start, innermost first.
    pub closes: usize,
    pub opens: Vec<Effect>,
    /// How many of its marks that takes. The rest are shown.
    pub used: usize,
}

/// A run with the characters on either side.
struct Marks {
    mark: u8,
    range: Range<usize>,
    before: Option<char>,
    after: Option<char>,
}

/// Says what each of `runs` in `text` does.
pub fn pair(text: &str, runs: impl Iterator<Item = Range<usize>>) -> Vec<Run> {
    let mut paired: Vec<Run> = Vec::new();
    let mut openers: Vec<(usize, Marks)> = Vec::new();
    for range in runs {
        let (before, after) = (text[..range.start].chars().next_back(), text[range.end..].chars().next());
        let marks = Marks { mark: text.as_bytes()[range.start], range, before, after };
        let (mut run, mut has_met) = (Run::default(), false);
        while marks.can_close()
            && run.used < marks.range.len()
            && let Some(depth) = openers.iter().rposition(|(index, opener)| {
                let (left, right) = (opener.range.len() - paired[*index].used, marks.range.len() - run.used);
                opener.mark == marks.mark && (left == right || left == 3 || right == 3)
            })
        {
            let (index, opener) = &openers[depth];
            let count = (opener.range.len() - paired[*index].used).min(marks.range.len() - run.used).min(2);
            if !is_emphasis(opener, &text[opener.range.end..marks.range.start], &marks, count) {
                // It may still open a later pair, as in `**kwargs and (**bold**)`.
                openers.remove(depth);
                break;
            }
            let opening = &mut paired[*index];
            opening.opens.push(match (marks.mark, count) {
                (b'~', _) => Effect::Struck,
                (_, 1) => Effect::Italic,
                _ => Effect::Strong,
            });
            opening.used += count;
            run.used += count;
            run.closes += 1;
            has_met = true;
            let is_spent = opening.used == opener.range.len();
            openers.truncate(depth + usize::from(!is_spent));
        }
        if !has_met && marks.can_open() {
            openers.push((paired.len(), marks));
        }
        paired.push(run);
    }
    paired
}

/// A letter or digit of a script that parts its words with spaces and attaches nothing to them. In the others, such as
/// Chinese, Korean and Thai, marks stand directly beside letters.
fn is_word(character: char) -> bool {
    character.is_lowercase() || character.is_uppercase() || character.is_numeric()
}

/// A letter of those other scripts, or punctuation or a symbol outside ASCII.
fn is_caseless(character: char) -> bool {
    !character.is_ascii() && !character.is_whitespace() && !is_word(character)
}

impl Marks {
    fn is_markup(&self) -> bool {
        if self.mark == b'~' { self.range.len() == 2 } else { self.range.len() <= 3 }
    }

    /// Doubled stars and tildes are rarely anything else, so they may stand in more places.
    fn is_distinct(&self) -> bool {
        self.range.len() > 1 && self.mark != b'_'
    }

    fn can_open(&self) -> bool {
        let Some(after) = self.after.filter(|after| self.is_markup() && !after.is_whitespace()) else {
            return false;
        };
        let starts_words = after.is_alphanumeric() || !after.is_ascii() || "`[(\"'*_~$\\".contains(after);
        let starts_text = starts_words || (self.is_distinct() && !",;)]}=|".contains(after));
        match self.before {
            None => starts_text,
            Some(before) if before.is_whitespace() || "([{\"'*_~".contains(before) => starts_text,
            Some(before) if is_caseless(before) => {
                starts_text && (self.is_distinct() || !before.is_alphabetic())
            }
            Some(before) if is_word(before) => self.is_distinct() && is_caseless(after),
            Some(before) => {
                let starts_letters = after.is_alphabetic() || is_caseless(after) || after == '`';
                self.is_distinct() && starts_letters && "/:;,+|>".contains(before)
            }
        }
    }

    fn can_close(&self) -> bool {
        let is_in_glob = self.before == Some('/') && self.after == Some('/');
        self.is_markup()
            && !is_in_glob
            && self.before.is_some_and(|before| !before.is_whitespace() && !"([{".contains(before))
    }
}

/// Whether `count` marks at each end of `inside` emphasise it.
fn is_emphasis(opener: &Marks, inside: &str, closer: &Marks, count: usize) -> bool {
    let is_one_word = !inside.contains(char::is_whitespace);
    let goes_on = closer.after.is_some_and(is_word);
    let is_balanced = [['(', ')'], ['[', ']'], ['{', '}']]
        .iter()
        .all(|[open, close]| inside.matches(*open).count() == inside.matches(*close).count());
    let is_quoted = opener.before == closer.after && matches!(opener.before, Some('"' | '\''));
    // As in `_private, type_`.
    let is_list_of_names = inside.starts_with(char::is_lowercase) && inside.contains([',', '\n', '(', '=']);
    match (closer.mark, count) {
        // As in `**/node_modules/**`.
        _ if inside.starts_with('/') && inside.ends_with('/') => false,
        (b'_', _) if goes_on || inside.contains('_') => false,
        (b'_', 1) => !(is_list_of_names || (is_one_word && is_quoted)),
        // Python's special names are one word.
        (b'_', _) => !(is_one_word && inside.is_ascii()),
        (_, 1) => {
            let is_name = inside.trim_end_matches('.').contains(['.', '/', '_']) && !inside.contains('`');
            let is_pattern = is_one_word && (is_quoted || is_name);
            !goes_on && is_balanced && !is_pattern && !inside.contains(['=', '\\'])
        }
        // A power, as in `f(**options)**2`, is not the end of anything.
        _ if goes_on => {
            is_balanced
                && (is_one_word || inside.ends_with(|last: char| !is_word(last)))
                && !inside.ends_with(')')
        }
        _ => true,
    }
}
