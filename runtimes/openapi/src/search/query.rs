//! Reads a query: what it asks to do, and which of the index's terms each of its words may mean.

use super::meanings::{Intent, is_filler, is_preposition, is_pronoun, is_value_marker, verbs_like, words_like};
use super::postings::{SHARED_START, terms_that_begin_like};
use super::words::{initials_term, stem, words};
use crate::archive::Archive;
use toolbay_sdk::{Error, Result};

const MAX_QUERY_BYTES: usize = 1000;
/// How much a word counts after a preposition, where it is a value, and if it is a pronoun.
const AFTER_PREPOSITION: f32 = 0.8;
const IN_VALUE: f32 = 0.2;
const PRONOUN: f32 = 0.6;
/// The most letters that a language is taken to add to the end of a word.
const LONGEST_ENDING: usize = 3;
const SHORTEST_MISSPELLING: usize = 4;

pub struct Query {
    pub intent: Intent,
    pub words: Vec<QueryWord>,
}

pub struct QueryWord {
    pub term: String,
    /// From 0 to 1, how much it counts where it stands.
    pub weight: f32,
    /// The other terms that it may mean.
    pub relatives: Vec<(String, Relation)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Relation {
    Synonym,
    /// One is short for the other, or they differ in their endings.
    SameStart,
    Misspelling,
    Initials,
}

impl Query {
    pub fn read(archive: &Archive, text: &str) -> Result<Self> {
        if text.len() > MAX_QUERY_BYTES {
            let message = format!("`query` is longer than {MAX_QUERY_BYTES} bytes; say the task in a few words");
            return Err(Error::invalid_arguments(message));
        }
        let written = written_words(archive, text);
        let intent = Intent::of(&written.iter().map(|(word, _)| word.as_str()).collect::<Vec<_>>());
        let mut query = Self { intent, words: Vec::new() };
        let mut weight = 1.0_f32;
        let mut has_verb = false;
        for (word, is_in_capitals) in &written {
            if is_value_marker(word) && query.words.len() > 1 {
                weight = IN_VALUE;
            } else if is_preposition(word) && query.words.len() > 1 {
                weight = weight.min(AFTER_PREPOSITION);
            } else if matches!(word.as_str(), "and" | "or") {
                has_verb = false;
            }
            let term = stem(word);
            if is_filler(word) || query.has(&term) {
                continue;
            }
            // A later word that can be a verb is more often not one, as in `write access`.
            let mut synonyms = if has_verb { Vec::new() } else { verbs_like(word) };
            has_verb |= !synonyms.is_empty();
            synonyms.extend(words_like(word));
            // Any two letters are the initials of some phrase, so a word with a known meaning is not taken for those.
            let has_meaning = !synonyms.is_empty();
            let mut relatives: Vec<_> = synonyms.into_iter().map(|other| (stem(other), Relation::Synonym)).collect();
            relatives.extend(other_spellings(archive, word, &term, *is_in_capitals));
            relatives.retain(|(_, relation)| !has_meaning || *relation != Relation::Initials);
            relatives.retain(|(other, _)| *other != term);
            let weight = if is_pronoun(word) { weight * PRONOUN } else { weight };
            query.words.push(QueryWord { term, weight, relatives });
        }
        Ok(query)
    }

    /// A repeated word counts once, and so does a phrase such as `create new`.
    fn has(&self, term: &str) -> bool {
        let is_synonym = |(other, relation): &(String, Relation)| other == term && *relation == Relation::Synonym;
        let repeats_last = self.words.last().is_some_and(|last| last.relatives.iter().any(is_synonym));
        repeats_last || self.words.iter().any(|word| word.term == term)
    }
}

/// Each word, and whether it is in capitals. One in `camelCase` stays whole if the index has it so.
fn written_words(archive: &Archive, text: &str) -> Vec<(String, bool)> {
    let mut written = Vec::new();
    for word in words(text) {
        let whole = stem(&word.text);
        if word.parts.is_empty() || terms_that_begin_like(archive, &whole).contains(&whole) {
            written.push((word.text, word.is_in_capitals));
        } else {
            written.extend(word.parts.into_iter().map(|part| (part, false)));
        }
    }
    written
}

fn other_spellings(archive: &Archive, word: &str, term: &str, is_in_capitals: bool) -> Vec<(String, Relation)> {
    let neighbours = terms_that_begin_like(archive, term);
    let is_known = neighbours.iter().any(|neighbour| neighbour == term);
    let mut spellings = Vec::new();
    for neighbour in neighbours {
        if is_form_of(term, &neighbour) {
            spellings.push((neighbour, Relation::SameStart));
        } else if !is_known && term.len() >= SHORTEST_MISSPELLING && strsim::osa_distance(term, &neighbour) == 1 {
            spellings.push((neighbour, Relation::Misspelling));
        }
    }
    if is_in_capitals || !is_known {
        spellings.push((initials_term(word), Relation::Initials));
        spellings.extend(word.strip_suffix('s').map(|singular| (initials_term(singular), Relation::Initials)));
    }
    spellings
}

/// Whether one term is short for the other, as `org` is for `organization`, or they differ only in their endings.
fn is_form_of(term: &str, other: &str) -> bool {
    let shared = term.chars().zip(other.chars()).take_while(|(left, right)| left == right).count();
    let lengths = [term.chars().count(), other.chars().count()];
    if lengths.contains(&shared) {
        return shared >= SHARED_START;
    }
    // English endings are gone already, so this is for other languages.
    shared > SHARED_START
        && lengths.iter().all(|length| length - shared <= LONGEST_ENDING && length - shared < shared / 2 + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_of_a_word_share_most_of_their_start() {
        for (term, other) in [("org", "organiz"), ("rechnung", "rechnungen"), ("счета", "счетов")] {
            assert!(is_form_of(term, other) && is_form_of(other, term), "{term}");
        }
        for (term, other) in [("comment", "commit"), ("id", "idea"), ("protect", "project")] {
            assert!(!is_form_of(term, other), "{term}");
        }
    }
}
