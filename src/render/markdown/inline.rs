//! Emphasis, code, formulas and links inside a block.
//!
//! Models write paths, globs and patterns without backticks, so a mark is dropped only where it is plainly markup.
//! Backslashes, entities and HTML are always shown.

use ratatui::style::Style;

use super::emphasis::{self, Effect};
use super::formula;
use super::line::run_of;
use super::link::{self, Link};
use super::references::{References, safe};
use crate::render::{Piece, Theme};

/// A part of a block's text.
enum Token<'a> {
    Text(&'a str),
    /// A run of `*`, `_` or `~`, which starts at this offset.
    Marks(usize, &'a str),
    Code(&'a str),
    Typeset(String),
    Link(Link<'a>),
}

/// `text` is sanitized, and has no blank lines.
pub fn pieces(text: &str, base: Style, references: &References, theme: &Theme) -> Vec<Piece> {
    styled(text, base, Some(references), theme)
}

/// Without `references` it is a link's label, which holds no other link.
fn styled(text: &str, base: Style, references: Option<&References>, theme: &Theme) -> Vec<Piece> {
    let tokens = tokens(text, references);
    let runs = tokens.iter().filter_map(|token| match token {
        Token::Marks(at, marks) => Some(*at..at + marks.len()),
        _ => None,
    });
    let mut effects = emphasis::pair(text, runs).into_iter();
    let (mut pieces, mut outside, mut style) = (Vec::<Piece>::new(), Vec::new(), base);
    for token in tokens {
        let piece = match token {
            Token::Text(text) => Piece::new(text, style),
            Token::Code(code) => Piece::new(code, style.patch(theme.tone("markdown.code"))),
            Token::Typeset(formula) => Piece::new(formula, style),
            Token::Link(link) => {
                pieces.extend(linked(&link, style, theme));
                continue;
            }
            Token::Marks(_, marks) => {
                let run = effects.next().unwrap_or_default();
                for _ in 0..run.closes {
                    style = outside.pop().unwrap_or(base);
                }
                let stray = Piece::new(&marks[..marks.len() - run.used], style);
                for effect in run.opens.into_iter().rev() {
                    outside.push(style);
                    style = style.patch(match effect {
                        Effect::Italic => Style::new().italic(),
                        Effect::Strong => theme.tone("strong"),
                        Effect::Struck => Style::new().crossed_out(),
                    });
                }
                stray
            }
        };
        match pieces.last_mut() {
            _ if piece.text.is_empty() => {}
            Some(last) if last.style == piece.style && last.link.is_none() => last.text += &piece.text,
            _ => pieces.push(piece),
        }
    }
    pieces
}

/// A link's target is spelled out after it: not every terminal has links, and a label can mislead.
fn linked(link: &Link, outside: Style, theme: &Theme) -> Vec<Piece> {
    let (style, target) = (outside.patch(theme.tone("link")), safe(&link.target));
    let Some(label) = link.label else { return vec![Piece::new(link.written, style).linked(target)] };
    let mut pieces: Vec<_> =
        styled(label, style, None, theme).into_iter().map(|piece| piece.linked(target.clone())).collect();
    if pieces.iter().map(|piece| piece.text.as_str()).collect::<String>() != link.written {
        if !pieces.is_empty() {
            pieces.push(Piece::new(" ", outside));
        }
        let spelled = Piece::new(format!("({})", link.written), outside.patch(theme.tone("muted")));
        pieces.push(spelled.linked(target));
    }
    pieces
}

fn tokens<'a>(text: &'a str, references: Option<&'a References>) -> Vec<Token<'a>> {
    let (mut tokens, mut plain, mut at) = (Vec::new(), 0, 0);
    while let Some(&byte) = text.as_bytes().get(at) {
        let found = match byte {
            b'`' => Some(code(&text[at..])),
            b'*' | b'_' | b'~' => {
                let marks = &text[at..at + run_of(byte, &text[at..])];
                Some((Token::Marks(at, marks), marks.len()))
            }
            b'$' | b'\\' => formula_or_escape(text, at),
            b'[' | b'!' | b'<' | b'h' => references
                .and_then(|references| link::at(text, at, references))
                .map(|(link, length)| (Token::Link(link), length)),
            _ => None,
        };
        let Some((token, length)) = found else {
            at += 1;
            continue;
        };
        tokens.extend([Token::Text(&text[plain..at]), token]);
        at += length;
        plain = at;
    }
    tokens.push(Token::Text(&text[plain..]));
    tokens
}

/// The code that `text` starts with, and its length. It ends on its own line, so a stray backtick spoils no other.
fn code(text: &str) -> (Token<'_>, usize) {
    let (ticks, line) = (run_of(b'`', text), text.lines().next().unwrap_or_default());
    let mut end = ticks;
    while let Some(distance) = line[end..].find('`') {
        let (start, closing) = (end + distance, run_of(b'`', &line[end + distance..]));
        end = start + closing;
        if closing == ticks {
            let code = &line[ticks..start];
            let padded = code.strip_prefix(' ').and_then(|code| code.strip_suffix(' '));
            return (Token::Code(padded.filter(|code| !code.trim().is_empty()).unwrap_or(code)), end);
        }
    }
    (Token::Text(&text[..ticks]), ticks)
}

/// A formula at `at`, or else a backslash with the mark that it keeps from being markup.
fn formula_or_escape(text: &str, at: usize) -> Option<(Token<'_>, usize)> {
    if let Some(formula) = formula::at(text, at) {
        let token = formula.typeset.map_or(Token::Text(formula.written), Token::Typeset);
        return Some((token, formula.written.len()));
    }
    match text.as_bytes()[at..] {
        [b'\\', b'\\' | b'`' | b'*' | b'_' | b'~' | b'[' | b'$' | b'<', ..] => {
            Some((Token::Text(&text[at..at + 2]), 2))
        }
        _ => None,
    }
}
