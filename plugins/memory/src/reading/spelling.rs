//! Gives one spelling to texts that a reader takes for the same.

use std::borrow::Cow;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// Lowering İ leaves this mark after the i.
pub const DOT_ABOVE: char = '\u{307}';

/// Joins accents to their letters. The Turkish İ and ı become i, since i and I are their other cases.
pub fn unified(lowered: &str) -> Cow<'_, str> {
    let is_composed = || is_nfc_quick(lowered.chars()) == IsNormalized::Yes;
    if lowered.is_ascii() || (!lowered.contains('ı') && is_composed()) {
        return lowered.into();
    }
    lowered.replace('ı', "i").replace("i\u{307}", "i").nfc().collect()
}
