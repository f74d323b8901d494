//! Formulas in LaTeX. A simple one is typeset in Unicode, and any other is shown exactly as it was written.

use std::iter::Peekable;
use std::vec::IntoIter;

use pulldown_latex::event::{Content, Event, Grouping, ScriptPosition, ScriptType, Visual};
use pulldown_latex::{Parser, Storage};

const DELIMITERS: [(&str, &str); 4] = [("$$", "$$"), ("\\[", "\\]"), ("\\(", "\\)"), ("$", "$")];
/// A longer formula is not simple. This also bounds how deeply one can nest.
const LONGEST_TYPESET: usize = 200;

/// Each character that Unicode has raised or lowered, and that form of it.
const RAISED: (&str, &str) = ("0123456789+−-=()abcdijkmnptxyT′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ᵃᵇᶜᵈⁱʲᵏᵐⁿᵖᵗˣʸᵀ′");
const LOWERED: (&str, &str) = ("0123456789+−-=()aeijkmnoprstx", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ₐₑᵢⱼₖₘₙₒₚᵣₛₜₓ");

pub struct Formula<'a> {
    /// With its delimiters.
    pub written: &'a str,
    pub typeset: Option<String>,
}

/// The formula that starts at `at` in `text`.
pub fn at(text: &str, at: usize) -> Option<Formula<'_>> {
    let (before, rest) = text.split_at(at);
    let (open, close) = DELIMITERS.into_iter().find(|(open, _)| rest.starts_with(open))?;
    let source = rest[open.len()..].split_once(close)?.0;
    let (written, after) = rest.split_at(open.len() + source.len() + close.len());
    // Prices and shell variables have dollars too.
    let is_inline_dollars = open == "$";
    let is_loose = source.trim() != source || source.contains('\n');
    if source.contains('`') || (is_inline_dollars && (is_loose || after.starts_with(char::is_numeric))) {
        return None;
    }
    let is_attached = |character: char| character.is_ascii_alphanumeric() || "/\\'\"$={".contains(character);
    let stands_apart = !before.ends_with(is_attached) && !after.starts_with(is_attached);
    let is_display = open == "$$" || (open == "\\[" && source.starts_with(char::is_whitespace));
    let is_mathematics = stands_apart && (is_display || open != "\\[") && is_mathematics(source);
    let typeset = if is_mathematics { typeset(source) } else { None };
    let is_formula = !is_inline_dollars || typeset.is_some() || source.contains(['\\', '^', '_']);
    is_formula.then_some(Formula { written, typeset })
}

/// The delimiter that would end a displayed formula which `line` leaves open.
pub fn left_open(line: &str) -> Option<&'static str> {
    let line = line.trim();
    let is_open = |(open, close): &(&str, &str)| {
        let is_at_edge = line.starts_with(open) || line.ends_with(open);
        is_at_edge && !line.contains('`') && !line.replacen(open, "", 1).contains(close)
    };
    DELIMITERS[..2].iter().copied().find(is_open).map(|(_, close)| close)
}

/// Whether `source` reads as mathematics, and not as the group of a pattern or as words between two prices.
fn is_mathematics(source: &str) -> bool {
    let (mut has_command, mut longest_name, mut rest) = (false, 0, source);
    while let Some(start) = rest.find(|character: char| character.is_alphabetic() || character == '\\') {
        let is_command = rest[start..].starts_with('\\');
        rest = &rest[start + usize::from(is_command)..];
        let name = rest.split(|character: char| !character.is_alphabetic()).next().unwrap_or_default();
        rest = &rest[name.len()..];
        match name {
            _ if !is_command => longest_name = longest_name.max(name.len()),
            "text" | "operatorname" => rest = rest.split_once('}').map_or("", |(_, rest)| rest),
            "" if rest.starts_with([',', ';', '%', ' ']) => {}
            _ if name.len() < 2 => return false,
            _ => {}
        }
        has_command |= is_command;
    }
    let has_script = source.contains(['^', '_']) && !source.trim_start().starts_with(['^', '_']);
    let is_pattern = source.contains(['*', '?']) || source.contains("[a-") || source.contains("[0-");
    !is_pattern && if has_command || has_script { longest_name <= 2 } else { longest_name == 1 }
}

fn typeset(source: &str) -> Option<String> {
    // A comment would be dropped, and macros can grow without bound.
    let has_comment = source.replace("\\%", "").contains('%');
    let has_macro = ["def", "let", "command"].iter().any(|word| source.contains(word));
    if source.len() > LONGEST_TYPESET || has_comment || has_macro {
        return None;
    }
    let storage = Storage::new();
    let events: Vec<_> = Parser::new(source, &storage).collect::<Result<_, _>>().ok()?;
    sequence(&mut events.into_iter().peekable()).filter(|text| !text.is_empty())
}

type Events<'a> = Peekable<IntoIter<Event<'a>>>;

/// How a part of a formula is set off from its neighbours.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Operand,
    /// A fraction or a root, whose end cannot be seen on one line.
    Unbounded,
    /// A name such as `log`, or a sign such as `∑`.
    Function,
    Opening,
    Sum,
    Product,
    Relation,
    Punctuation,
}

/// The elements up to the end of the group, with the spaces between them.
fn sequence(events: &mut Events) -> Option<String> {
    let mut parts = Vec::new();
    while events.peek().is_some() && events.next_if_eq(&Event::End).is_none() {
        parts.push(element(events)?);
    }
    let mut text = String::new();
    for (at, (role, part)) in parts.iter().enumerate() {
        let before = at.checked_sub(1).map(|before| parts[before].0);
        let after = parts.get(at + 1).map(|(role, _)| *role);
        let is_apart =
            |role: Option<Role>| matches!(role, None | Some(Role::Sum | Role::Relation | Role::Punctuation));
        let follows_operand = matches!(before, Some(Role::Operand | Role::Unbounded));
        text += &match role {
            Role::Unbounded if !(is_apart(before) && is_apart(after)) => format!("({part})"),
            Role::Sum | Role::Product if follows_operand => format!(" {part} "),
            Role::Relation => format!(" {part} "),
            Role::Punctuation => format!("{part} "),
            Role::Function => {
                let space = |is_wanted| if is_wanted { " " } else { "" };
                format!("{}{part}{}", space(follows_operand), space(after != Some(Role::Opening)))
            }
            _ => part.clone(),
        };
    }
    Some(text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// `None` for all that one line of Unicode cannot say.
fn element(events: &mut Events) -> Option<(Role, String)> {
    Some(match events.next()? {
        Event::Content(content) => symbol(content)?,
        Event::Space { .. } => (Role::Operand, " ".into()),
        Event::Begin(Grouping::Normal) => {
            let text = sequence(events)?;
            (if text.contains(['/', '√']) { Role::Unbounded } else { Role::Operand }, text)
        }
        Event::Begin(Grouping::LeftRight(Some(open), Some(close))) => {
            (Role::Operand, format!("{open}{}{close}", sequence(events)?))
        }
        Event::Visual(Visual::Fraction(None)) => {
            (Role::Unbounded, format!("{}/{}", argument(events)?, argument(events)?))
        }
        Event::Visual(Visual::SquareRoot) => (Role::Unbounded, format!("√{}", argument(events)?)),
        Event::Script { ty, position: ScriptPosition::Right | ScriptPosition::Movable } => {
            let (role, mut text) = element(events).filter(|(role, _)| *role != Role::Unbounded)?;
            // The powers of `{x^2}^3` would run together.
            if text.ends_with(|last| last != '′' && RAISED.1.contains(last)) {
                return None;
            }
            if ty != ScriptType::Superscript {
                text += &script(events, LOWERED)?;
            }
            if ty != ScriptType::Subscript {
                text += &script(events, RAISED)?;
            }
            (role, text)
        }
        _ => return None,
    })
}

fn symbol(content: Content) -> Option<(Role, String)> {
    Some(match content {
        Content::Text(text) if text.contains(['\\', '$']) => return None,
        Content::Text(text) | Content::Number(text) => (Role::Operand, text.into()),
        Content::Function(name) => (Role::Function, name.into()),
        Content::LargeOp { content, .. } => (Role::Function, content.into()),
        Content::Delimiter { content: content @ ('(' | '[' | '{'), .. } => (Role::Opening, content.into()),
        Content::Ordinary { content, .. } | Content::Delimiter { content, .. } => {
            (Role::Operand, content.into())
        }
        Content::BinaryOp { content: content @ ('+' | '−' | '±'), .. } => (Role::Sum, content.into()),
        Content::BinaryOp { content, .. } => (Role::Product, content.into()),
        Content::Relation { content, .. } => {
            (Role::Relation, str::from_utf8(content.encode_utf8_to_buf(&mut [0; 8])).ok()?.into())
        }
        Content::Punctuation(mark) => (Role::Punctuation, mark.into()),
    })
}

/// One side of a fraction or what is under a root, in parentheses unless it is one number or letter.
fn argument(events: &mut Events) -> Option<String> {
    let (_, text) = element(events)?;
    let is_single = text.chars().count() == 1 || text.bytes().all(|byte| byte.is_ascii_digit());
    Some(if is_single { text } else { format!("({text})") })
}

fn script(events: &mut Events, (plain, moved): (&str, &str)) -> Option<String> {
    let (_, text) = element(events)?;
    let shift = |character| Some(plain.chars().zip(moved.chars()).find(|(plain, _)| *plain == character)?.1);
    text.chars().filter(|&character| character != ' ').map(shift).collect()
}
