//! Rules out most entities by their stored bytes, since lowering every text would take most of a search's time.
//!
//! A small letter and its capital differ in a few bits of their UTF-8. With those bits set in every byte of both the
//! query and the text, a search for bytes finds every match, and a few texts that are none.

use super::spelling::DOT_ABOVE;
use memchr::memmem::Finder;
use std::collections::BTreeSet;
use unicode_normalization::UnicodeNormalization;

/// This is the bit in which the letters of ASCII differ.
const ASCII_CASE_BIT: u8 = 0x20;
/// These are not the usual capital of their small letter: İ, the signs for kelvin, ångström and ohm, a second theta,
/// and four digraphs.
const ODD_CAPITALS: [char; 9] = ['İ', '\u{212a}', '\u{212b}', '\u{2126}', 'ϴ', 'ǅ', 'ǈ', 'ǋ', 'ǲ'];

pub struct QuickLook {
    case_bits: u8,
    blurred_query: Finder<'static>,
    /// These find the characters that [`signs_of_other_spellings`] gives.
    signs: Vec<Finder<'static>>,
    buffer: Vec<u8>,
}

impl QuickLook {
    /// There is none for a query with a letter such as ß, whose capital has another length.
    pub fn for_query(lowered_query: &str) -> Option<Self> {
        let mut case_bits = ASCII_CASE_BIT;
        for letter in lowered_query.chars() {
            let small = letter.to_string();
            let capital = small.to_uppercase();
            if capital.len() != small.len() || capital.chars().count() != 1 {
                return None;
            }
            for (small_byte, capital_byte) in small.bytes().zip(capital.bytes()) {
                case_bits |= small_byte ^ capital_byte;
            }
        }
        let mut blurred_query = Vec::from(lowered_query);
        blur(&mut blurred_query, case_bits);
        let signs = signs_of_other_spellings(lowered_query);
        Some(Self {
            case_bits,
            blurred_query: Finder::new(&blurred_query).into_owned(),
            signs: signs.iter().map(|sign| Finder::new(&sign.to_string()).into_owned()).collect(),
            buffer: Vec::new(),
        })
    }

    pub fn may_match(&mut self, pieces: &[&[u8]]) -> bool {
        self.buffer.clear();
        for piece in pieces {
            self.buffer.extend_from_slice(piece);
        }
        if self.signs.iter().any(|sign| sign.find(&self.buffer).is_some()) {
            return true;
        }
        blur(&mut self.buffer, self.case_bits);
        self.blurred_query.find(&self.buffer).is_some()
    }
}

/// A text with one of these characters may spell the query with quite other bytes, so it is never ruled out.
fn signs_of_other_spellings(lowered_query: &str) -> BTreeSet<char> {
    let is_in_query = |capital: &char| capital.to_lowercase().any(|small| lowered_query.contains(small));
    let mut signs: BTreeSet<_> = ODD_CAPITALS.into_iter().filter(is_in_query).collect();
    for letter in lowered_query.chars() {
        let mut parts = letter.nfd();
        if parts.next() == Some('i') {
            signs.extend(['ı', DOT_ABOVE]);
        }
        // The other parts are the letter's accents.
        signs.extend(parts);
    }
    signs
}

/// Sets `bits` in every byte, many bytes at a time.
fn blur(bytes: &mut [u8], bits: u8) {
    let bits_of_word = u128::from_ne_bytes([bits; 16]);
    let (words, rest) = bytes.as_chunks_mut();
    for word in words {
        *word = (u128::from_ne_bytes(*word) | bits_of_word).to_ne_bytes();
    }
    for byte in rest {
        *byte |= bits;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn may_match(lowered_query: &str, text: &str) -> bool {
        QuickLook::for_query(lowered_query).is_none_or(|mut quick_look| quick_look.may_match(&[text.as_bytes()]))
    }

    #[test]
    fn no_character_that_matches_is_ruled_out() {
        for capital in ('\0'..=char::MAX).filter(|character| !character.to_lowercase().eq([*character])) {
            for small in capital.to_lowercase() {
                assert!(may_match(&small.to_string(), &capital.to_string()), "{capital:?}");
            }
        }
        assert!(may_match("ς", "Σ"));
    }

    #[test]
    fn other_text_is_ruled_out() {
        let text = "A Sentence that is longer than one word, 東京, КОТЁНОК";
        assert!(["sentence that", "東京", "котёнок"].iter().all(|query| may_match(query, text)));
        assert!(!["kitten", "京都", "собака"].iter().any(|query| may_match(query, text)));
    }
}
