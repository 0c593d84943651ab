//! Matches lines, and first looks for the words that any match must have.
//!
//! The regex library finds several words at once, or a word in any case, with vector instructions that it has only
//! for x86 and ARM. In WebAssembly it takes a byte at a time. Looking for each word alone is several times as fast.

use grep_matcher::{ByteSet, LineMatchKind, LineTerminator, Match, Matcher, NoCaptures, NoError};
use grep_regex::RegexMatcher;
use memchr::memmem::Finder;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::literal::{ExtractKind, Extractor};
use std::cell::RefCell;

/// With more words, or shorter ones, the library is no slower.
const MAX_WORDS: usize = 12;
const MIN_WORD_BYTES: usize = 3;
const MAX_WORD_BYTES: usize = 16;
/// How many spellings the words may have before they are folded. Each letter in either case doubles them.
const MAX_SPELLINGS: usize = 1024;
const WINDOW_BYTES: usize = 4096;
/// Setting this bit makes an ASCII letter small. It also makes some other bytes alike, which the regex sorts out.
const FOLDING_BIT: u8 = 0x20;

pub struct LineMatcher {
    regex: RegexMatcher,
    /// Every match has one of these, once it is folded. If there are none, the regex works alone.
    words: Vec<Finder<'static>>,
    folded_window: RefCell<Vec<u8>>,
}

impl LineMatcher {
    /// `regex` was built from `expression`.
    pub fn new(regex: RegexMatcher, expression: &str, ignores_case: bool) -> Self {
        let words = required_words(expression, ignores_case);
        let words = words.iter().map(|word| Finder::new(word).into_owned()).collect();
        Self { regex, words, folded_window: RefCell::new(vec![0; WINDOW_BYTES]) }
    }

    /// The position of the first of the words.
    fn find_word(&self, text: &[u8]) -> Option<usize> {
        let mut buffer = self.folded_window.borrow_mut();
        // The windows overlap, so that each word is whole in one of them.
        for start in (0..text.len()).step_by(WINDOW_BYTES - MAX_WORD_BYTES) {
            let window = &text[start..text.len().min(start + WINDOW_BYTES)];
            let folded = &mut buffer[..window.len()];
            fold(window, folded);
            if let Some(position) = self.words.iter().filter_map(|word| word.find(folded)).min() {
                return Some(start + position);
            }
        }
        None
    }
}

fn fold(bytes: &[u8], folded: &mut [u8]) {
    let (blocks, rest) = bytes.as_chunks::<16>();
    let (folded_blocks, folded_rest) = folded.as_chunks_mut::<16>();
    for (block, folded_block) in blocks.iter().zip(folded_blocks) {
        *folded_block = (u128::from_ne_bytes(*block) | u128::from_ne_bytes([FOLDING_BIT; 16])).to_ne_bytes();
    }
    for (byte, folded_byte) in rest.iter().zip(folded_rest) {
        *folded_byte = byte | FOLDING_BIT;
    }
}

/// Folded words with one of which every match begins, or else ends. It is empty if those would not help.
fn required_words(expression: &str, ignores_case: bool) -> Vec<Vec<u8>> {
    let mut parser = ParserBuilder::new().case_insensitive(ignores_case).utf8(false).build();
    let Ok(parsed) = parser.parse(expression) else { return Vec::new() };
    for kind in [ExtractKind::Prefix, ExtractKind::Suffix] {
        let extracted = Extractor::new().kind(kind).limit_total(MAX_SPELLINGS).extract(&parsed);
        let Some(spellings) = extracted.literals() else { continue };
        // The library is fast with one word in one spelling.
        if spellings.len() == 1 && spellings[0].len() >= MIN_WORD_BYTES {
            break;
        }
        let mut words: Vec<Vec<u8>> = Vec::new();
        for spelling in spellings {
            words.push(spelling.as_bytes().iter().take(MAX_WORD_BYTES).map(|byte| byte | FOLDING_BIT).collect());
        }
        words.sort_unstable();
        words.dedup();
        if words.len() <= MAX_WORDS && words.iter().all(|word| word.len() >= MIN_WORD_BYTES) {
            return words;
        }
    }
    Vec::new()
}

impl Matcher for LineMatcher {
    type Captures = NoCaptures;
    type Error = NoError;

    fn find_candidate_line(&self, text: &[u8]) -> Result<Option<LineMatchKind>, NoError> {
        if self.words.is_empty() {
            return self.regex.find_candidate_line(text);
        }
        Ok(self.find_word(text).map(LineMatchKind::Candidate))
    }

    fn find_at(&self, text: &[u8], start: usize) -> Result<Option<Match>, NoError> {
        self.regex.find_at(text, start)
    }

    fn shortest_match_at(&self, text: &[u8], start: usize) -> Result<Option<usize>, NoError> {
        self.regex.shortest_match_at(text, start)
    }

    fn new_captures(&self) -> Result<NoCaptures, NoError> {
        Ok(NoCaptures::new())
    }

    fn non_matching_bytes(&self) -> Option<&ByteSet> {
        self.regex.non_matching_bytes()
    }

    fn line_terminator(&self) -> Option<LineTerminator> {
        self.regex.line_terminator()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_used_only_where_every_match_has_one() {
        assert_eq!(required_words("TODO|fix(ed)?", false), [&b"fix"[..], b"fixed", b"todo"]);
        assert_eq!(required_words(r"\w+Error", true), [b"error"]);
        for expression in ["one", "todo|", r"todo|\d+", "a|b"] {
            assert!(required_words(expression, false).is_empty(), "{expression}");
        }
    }

    #[test]
    fn a_word_is_found_at_any_distance_and_in_any_case() {
        let matcher = LineMatcher::new(RegexMatcher::new("(?i)kelvin").unwrap(), "kelvin", true);
        for distance in WINDOW_BYTES - 2 * MAX_WORD_BYTES..WINDOW_BYTES + 2 {
            for word in ["KELVIN", "\u{212a}elvin"] {
                assert_eq!(matcher.find_word((".".repeat(distance) + word).as_bytes()), Some(distance));
            }
        }
    }
}
