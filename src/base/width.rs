//! How many cells the user's terminal gives a character.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use icu_properties::CodePointMapData;
use icu_properties::props::EastAsianWidth;
use ratatui::buffer::CellWidth;
use unicode_segmentation::UnicodeSegmentation;

/// A process draws on one terminal at a time, and all that measures text must agree with it.
static AMBIGUOUS_IS_WIDE: AtomicBool = AtomicBool::new(false);

pub fn ambiguous_is_wide() -> bool {
    AMBIGUOUS_IS_WIDE.load(Relaxed)
}

pub fn set_ambiguous_is_wide(wide: bool) {
    AMBIGUOUS_IS_WIDE.store(wide, Relaxed);
}

/// Whether it takes one cell in most terminals, and two in those that are set up for East Asian fonts. See UAX #11.
pub fn is_ambiguous(character: char) -> bool {
    CodePointMapData::<EastAsianWidth>::new().get(character) == EastAsianWidth::Ambiguous
        && character.encode_utf8(&mut [0; 4]).cell_width() == 1
}

/// The cells that `text` takes. It must hold no control character.
pub fn cells(text: &str) -> usize {
    measure(text, ambiguous_is_wide())
}

fn measure(text: &str, ambiguous_is_wide: bool) -> usize {
    let narrow = usize::from(text.cell_width());
    if !ambiguous_is_wide {
        return narrow;
    }
    let widens = |grapheme: &&str| grapheme.starts_with(is_ambiguous) && grapheme.cell_width() == 1;
    narrow + text.graphemes(true).filter(widens).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ambiguous_characters_depend_on_the_terminal() {
        for (text, narrow, wide) in
            [("·→●…", 4, 8), ("─é я", 4, 7), ("a漢😀✓", 6, 6), ("e\u{301}", 1, 1), ("♥\u{fe0f}", 2, 2)]
        {
            assert_eq!((measure(text, false), measure(text, true)), (narrow, wide), "{text}");
        }
    }
}
