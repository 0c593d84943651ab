//! Cuts text into the terms that the index has. Documents and queries are cut alike.

use heck::ToSnakeCase;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

/// A longer run of letters is a hash or a token, and no word.
const LONGEST_WORD: usize = 64;

/// A run of letters and digits.
pub struct Word {
    /// In small letters, and without accents.
    pub text: String,
    /// The words that it joins, if it is written as `camelCase`.
    pub parts: Vec<String>,
    /// Whether it is written as initials are, such as `VM` or `VMs`.
    pub is_in_capitals: bool,
}

impl Word {
    fn of(written: &str) -> Self {
        let singular = written.strip_suffix('s').unwrap_or(written);
        let is_in_capitals = singular.len() > 1 && singular.chars().all(char::is_uppercase);
        let mut parts = Vec::new();
        if !is_in_capitals && written.chars().skip(1).any(char::is_uppercase) {
            parts = written.to_snake_case().split('_').map(String::from).collect();
        }
        Self { text: written.to_lowercase(), parts, is_in_capitals }
    }

    /// Its parts, or else itself.
    pub fn plain_words(&self) -> &[String] {
        if self.parts.is_empty() { std::slice::from_ref(&self.text) } else { &self.parts }
    }
}

pub fn words(text: &str) -> Vec<Word> {
    let text = without_accents(text);
    let mut words = Vec::new();
    for run in text.split(|character| !is_in_word(character)) {
        let characters: Vec<char> = run.chars().collect();
        for piece in characters.chunk_by(|left, right| has_no_spaces(*left) == has_no_spaces(*right)) {
            if has_no_spaces(piece[0]) {
                // Without a dictionary, any one or two neighbours may be a word.
                let guesses = piece.chunks(1).chain(piece.windows(2));
                words.extend(guesses.map(|guess| Word::of(&String::from_iter(guess))));
            } else if piece.len() <= LONGEST_WORD {
                words.push(Word::of(&String::from_iter(piece)));
            }
        }
    }
    words
}

/// What the forms of an English word have in common. Those of other languages are matched by how they begin.
pub fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

/// The term under which the index has a phrase with these initials. No word can be mistaken for it.
pub fn initials_term(initials: &str) -> String {
    format!("^{initials}")
}

fn without_accents(text: &str) -> String {
    if text.is_ascii() {
        return text.into();
    }
    text.nfkd().filter(|character| !matches!(character, '\u{300}'..='\u{36f}')).nfc().collect()
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || unicode_normalization::char::is_combining_mark(character)
}

/// Whether it is of a script whose spaces do not tell where words end: Thai, Lao, Burmese, Khmer, Japanese, Chinese or
/// Korean.
fn has_no_spaces(character: char) -> bool {
    matches!(
        character,
        '\u{e00}'..='\u{eff}'
            | '\u{1000}'..='\u{109f}'
            | '\u{1780}'..='\u{17ff}'
            | '\u{3040}'..='\u{30ff}'
            | '\u{3400}'..='\u{9fff}'
            | '\u{ac00}'..='\u{d7af}'
            | '\u{20000}'..='\u{3134f}'
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(text: &str) -> Vec<String> {
        words(text).iter().flat_map(Word::plain_words).cloned().collect()
    }

    #[test]
    fn names_and_paths_are_cut_into_words() {
        assert_eq!(
            cut("listHTTPRoutes /v2/{pet_id}/re-run"),
            ["list", "http", "routes", "v2", "pet", "id", "re", "run"]
        );
        assert_eq!(cut("VMs"), ["vms"]);
    }

    #[test]
    fn accents_and_widths_make_no_difference() {
        assert_eq!(cut("Créer cre\u{301}er ＣＲＥＥＲ"), ["creer"; 3]);
    }

    #[test]
    fn text_without_spaces_gives_its_letters_and_their_pairs() {
        assert_eq!(cut("删订单ID"), ["删", "订", "单", "删订", "订单", "id"]);
    }
}
