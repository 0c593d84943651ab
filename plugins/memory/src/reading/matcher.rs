//! Decides whether an entity has a text, in any case.

use crate::stored::{StoredNode, items};
use memchr::memmem::Finder;
use toolbay_sdk::Result;

/// Of all characters outside ASCII, only these have one of ASCII in their lower case: İ, and the kelvin sign.
const LOWERED_TO_ASCII: [char; 2] = ['\u{130}', '\u{212a}'];
/// İ has this too in its lower case.
const DOT_ABOVE: char = '\u{307}';

pub struct Matcher {
    lowered_query: String,
    /// It looks for the blurred query. There is none for a query with letters such as é, whose capitals differ more.
    blurred_finder: Option<Finder<'static>>,
    /// Whether the query could match one of [`LOWERED_TO_ASCII`].
    has_i_or_k: bool,
    buffer: Vec<u8>,
}

/// Sets the one bit in which a capital of ASCII differs from its small letter, in every byte and many at a time.
fn blur(bytes: &mut [u8]) {
    const CASE_BIT: u8 = 0x20;
    let (words, rest) = bytes.as_chunks_mut::<16>();
    for word in words {
        *word = (u128::from_ne_bytes(*word) | u128::from_ne_bytes([CASE_BIT; 16])).to_ne_bytes();
    }
    for byte in rest {
        *byte |= CASE_BIT;
    }
}

fn is_ascii_or_caseless(character: char) -> bool {
    character.is_ascii() || !(character.is_lowercase() || character == DOT_ABOVE)
}

fn has_character_lowered_to_ascii(bytes: &[u8]) -> bool {
    // These are the last bytes of the two.
    memchr::memchr2_iter(0xb0, 0xaa, bytes).any(|end| {
        let before = &bytes[..=end];
        LOWERED_TO_ASCII.iter().any(|character| before.ends_with(character.encode_utf8(&mut [0; 4]).as_bytes()))
    })
}

impl Matcher {
    pub fn new(query: &str) -> Self {
        let lowered_query = query.to_lowercase();
        let mut blurred_finder = None;
        if lowered_query.chars().all(is_ascii_or_caseless) {
            let mut blurred = lowered_query.clone().into_bytes();
            blur(&mut blurred);
            blurred_finder = Some(Finder::new(&blurred).into_owned());
        }
        Self { has_i_or_k: lowered_query.contains(['i', 'k']), lowered_query, blurred_finder, buffer: Vec::new() }
    }

    pub fn matches(&mut self, node: &StoredNode) -> Result<bool> {
        let Some((_, entity_type)) = node.entity else { return Ok(false) };
        if !self.may_be_in(&[node.name.as_bytes(), entity_type.as_bytes(), node.observations]) {
            return Ok(false);
        }
        if self.is_in(node.name) || self.is_in(entity_type) {
            return Ok(true);
        }
        for observation in items(node.observations) {
            if self.is_in(observation?.text) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A quick look at stored bytes, which rules out most entities without lowering their texts one by one.
    fn may_be_in(&mut self, pieces: &[&[u8]]) -> bool {
        let Some(finder) = &self.blurred_finder else { return true };
        self.buffer.clear();
        for piece in pieces {
            self.buffer.extend_from_slice(piece);
        }
        if self.has_i_or_k && has_character_lowered_to_ascii(&self.buffer) {
            return true;
        }
        blur(&mut self.buffer);
        finder.find(&self.buffer).is_some()
    }

    fn is_in(&self, text: &str) -> bool {
        if !self.lowered_query.is_ascii() && text.is_ascii() {
            return false;
        }
        text.to_lowercase().contains(&self.lowered_query)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_look_rules_out_no_character_that_matches() {
        for character in ('\0'..=char::MAX).filter(|character| !character.to_lowercase().eq([*character])) {
            for lowered in character.to_lowercase() {
                let text = character.to_string();
                assert!(Matcher::new(&lowered.to_string()).may_be_in(&[text.as_bytes()]), "{character:?}");
            }
        }
    }

    #[test]
    fn the_quick_look_rules_out_other_text() {
        let text: &[u8] = "A Sentence that is longer than one word, 東京".as_bytes();
        let found = ["SENTENCE THAT", "東京", "kitten", "京都"].map(|query| Matcher::new(query).may_be_in(&[text]));
        assert_eq!(found, [true, true, false, false]);
    }
}
