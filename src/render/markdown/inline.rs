//! Emphasis, code and links inside a block.

use pulldown_cmark::{BrokenLink, Event, LinkType, Options, Parser, Tag, TagEnd, TextMergeStream};
use ratatui::style::Style;

use super::references::{References, safe};
use crate::render::{Piece, Theme};

/// The parser has no mode for inline text. After this, nothing can look like the start of a block.
const LEAD: &str = "a ";
/// Nor can anything after this.
const LINE_BREAK: &str = "\n    ";

/// `text` is sanitized, and has no blank lines.
pub fn pieces(text: &str, base: Style, references: &References, theme: &Theme) -> Vec<Piece> {
    let mut writer = Writer { theme, pieces: Vec::new(), spans: Vec::new(), current: Piece::new("", base) };
    if !text.bytes().any(|byte| matches!(byte, b'*' | b'_' | b'`' | b'[' | b'<' | b'~' | b'\\' | b'&')) {
        writer.text(text);
        return writer.pieces;
    }
    let source = format!("{LEAD}{}", text.replace('\n', LINE_BREAK));
    let resolve = |BrokenLink { span, reference, .. }: BrokenLink| {
        let starts_line = span.start == LEAD.len() || source.get(..span.start)?.ends_with(LINE_BREAK);
        let is_definition = starts_line && source.get(span.end..)?.starts_with(':');
        let address = references.address(&reference).filter(|_| !is_definition)?;
        Some((address.into(), "".into()))
    };
    let parser = Parser::new_with_broken_link_callback(&source, Options::ENABLE_STRIKETHROUGH, Some(resolve));
    let mut lead = LEAD;
    for event in TextMergeStream::new(parser) {
        match event {
            Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
            Event::Text(text) => {
                writer.text(text.strip_prefix(std::mem::take(&mut lead)).unwrap_or_default())
            }
            Event::Code(code) => writer.push(&code, theme.tone("markdown.code")),
            Event::InlineHtml(tag) if ["<br>", "<br/>", "<br />"].contains(&&*tag.to_ascii_lowercase()) => {
                writer.text("\n");
            }
            Event::InlineHtml(html) => writer.text(&html),
            Event::SoftBreak | Event::HardBreak => writer.text("\n"),
            Event::Start(tag) => writer.start(tag),
            Event::End(_) => writer.end(),
            _ => {}
        }
    }
    writer.pieces
}

struct Writer<'a> {
    theme: &'a Theme,
    pieces: Vec<Piece>,
    spans: Vec<Span>,
    /// The looks of the text that comes next.
    current: Piece,
}

struct Span {
    outside: Piece,
    first_piece: usize,
    target: Option<String>,
}

impl Writer<'_> {
    fn push(&mut self, text: &str, style: Style) {
        if !text.is_empty() {
            self.pieces
                .push(Piece { style: self.current.style.patch(style), ..self.current.with_text(text) });
        }
    }

    /// Text, in which a bare address becomes a link.
    fn text(&mut self, mut text: &str) {
        while self.current.link.is_none()
            && let Some((before, address, after)) = find_address(text)
        {
            self.push(before, Style::new());
            let style = self.current.style.patch(self.theme.tone("link"));
            self.pieces.push(Piece::new(address, style).linked(Some(address.into())));
            text = after;
        }
        self.push(text, Style::new());
    }

    fn start(&mut self, tag: Tag) {
        let mut span = Span { outside: self.current.clone(), first_piece: self.pieces.len(), target: None };
        let style = match tag {
            Tag::Emphasis => Style::new().italic(),
            Tag::Strong => self.theme.tone("strong"),
            Tag::Strikethrough => Style::new().crossed_out(),
            Tag::Link { link_type: LinkType::Email, dest_url, .. } => {
                self.current.link = Some(format!("mailto:{dest_url}").into());
                self.theme.tone("link")
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.current.link = safe(&dest_url);
                span.target = Some(dest_url.into_string());
                self.theme.tone("link")
            }
            _ => Style::new(),
        };
        self.current.style = self.current.style.patch(style);
        self.spans.push(span);
    }

    /// A link's target is spelled out after it: not every terminal has links, and a label can mislead.
    fn end(&mut self) {
        let Some(span) = self.spans.pop() else { return };
        if let Some(target) = span.target {
            let label: String =
                self.pieces[span.first_piece..].iter().map(|piece| piece.text.as_str()).collect();
            if !target.is_empty() && label != target {
                let space = if label.is_empty() { "" } else { " " };
                self.pieces.push(Piece::new(space, span.outside.style));
                let style = span.outside.style.patch(self.theme.tone("muted"));
                self.pieces.push(Piece::new(format!("({target})"), style).linked(safe(&target)));
            }
        }
        self.current = span.outside;
    }
}

/// The first web address in `text`, with what is before and after it.
fn find_address(text: &str) -> Option<(&str, &str, &str)> {
    let is_address =
        |&at: &usize| ["https://", "http://"].iter().any(|scheme| text[at..].starts_with(scheme));
    let (before, rest) = text.split_at(text.match_indices("http").map(|(at, _)| at).find(is_address)?);
    let ends = |character: char| !character.is_ascii_graphic() || "<>\"".contains(character);
    let mut address = rest.split(ends).next()?;
    // The sentence's own punctuation is not part of it.
    loop {
        let unopened = address.ends_with(')') && address.matches(')').count() > address.matches('(').count();
        if !unopened && !address.ends_with(['.', ',', ':', ';', '!', '?', '\'', ']']) {
            return Some((before, address, &rest[address.len()..]));
        }
        address = &address[..address.len() - 1];
    }
}
