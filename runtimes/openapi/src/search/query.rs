//! Reads a query: what it asks to do, and which of the index's terms each of its words may mean.

use super::meanings::{Action, is_filler, synonyms};
use super::postings::{SHARED_START, terms_that_begin_like};
use super::words::{Word, initials_term, stem, words};
use crate::archive::Archive;
use toolbay_sdk::{Error, Result};

const MAX_QUERY_BYTES: usize = 1000;
/// How much a term counts that is not the query's own word.
const SYNONYM: f32 = 0.6;
const SAME_START: f32 = 0.6;
const MISSPELLED: f32 = 0.6;
const INITIALS: f32 = 1.0;
/// The most letters that a language is taken to add to the end of a word.
const LONGEST_ENDING: usize = 3;
const SHORTEST_MISSPELLING: usize = 4;

pub struct Query {
    /// It is `None` if the query has no verb that is known.
    pub action: Option<Action>,
    pub words: Vec<QueryWord>,
}

#[derive(PartialEq)]
pub struct QueryWord {
    /// Each term that it may mean, with how likely that is, from 0 to 1.
    pub meanings: Vec<(String, f32)>,
}

impl Query {
    pub fn read(archive: &Archive, text: &str) -> Result<Self> {
        if text.len() > MAX_QUERY_BYTES {
            let message = format!("`query` is longer than {MAX_QUERY_BYTES} bytes; say the task in a few words");
            return Err(Error::invalid_arguments(message));
        }
        let written = words(text);
        let action = written.iter().flat_map(Word::plain_words).find_map(|word| Action::asked_by(word));
        let mut query = Self { action, words: Vec::new() };
        for word in &written {
            let whole = stem(&word.text);
            if word.parts.is_empty() || terms_that_begin_like(archive, &whole).contains(&whole) {
                query.add(archive, &word.text, word.is_in_capitals);
                continue;
            }
            for part in &word.parts {
                query.add(archive, part, false);
            }
        }
        Ok(query)
    }

    fn add(&mut self, archive: &Archive, word: &str, is_in_capitals: bool) {
        if is_filler(word) {
            return;
        }
        let term = stem(word);
        let neighbours = terms_that_begin_like(archive, &term);
        let is_known = neighbours.contains(&term);
        let mut meanings = vec![(term.clone(), 1.0)];
        meanings.extend(synonyms(word).map(|synonym| (stem(synonym), SYNONYM)));
        for neighbour in neighbours {
            if neighbour == term {
                continue;
            }
            if is_form_of(&term, &neighbour) {
                meanings.push((neighbour, SAME_START));
            } else if !is_known && term.len() >= SHORTEST_MISSPELLING && strsim::osa_distance(&term, &neighbour) == 1 {
                meanings.push((neighbour, MISSPELLED));
            }
        }
        if is_in_capitals || !is_known {
            meanings.push((initials_term(word), INITIALS));
            meanings.extend(word.strip_suffix('s').map(|singular| (initials_term(singular), INITIALS)));
        }
        let word = QueryWord { meanings };
        if !self.words.contains(&word) {
            self.words.push(word);
        }
    }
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
