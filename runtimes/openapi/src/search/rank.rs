//! Orders the operations by how well they suit a query. It reads only the postings of the query's words.

use super::meanings::Action;
use super::postings::{self, OperationNumber, Posting, rarity};
use super::query::{Query, QueryWord, Relation};
use crate::archive::Archive;
use std::collections::BTreeMap;

/// How much more an operation scores if the query says all that its title does. Without this, the many operations on
/// the parts of a thing crowd out the one on the thing itself.
const WHOLE_TITLE_BONUS: f32 = 1.0;
/// How much more an operation scores if its method does what the query asks for.
const ACTION_BONUS: f32 = 0.5;
/// How much a term counts that is not the query's own word.
const RELATIVE: f32 = 0.75;
const UNLIKELY_RELATIVE: f32 = 0.3;

/// What one word, or all of them, say for one operation.
#[derive(Clone, Copy)]
struct Evidence {
    score: f32,
    /// From 0 to 1, how much of the title is accounted for.
    title_share: f32,
    /// How many of the query's words the operation has, each by its weight and likelihood.
    matched: f32,
    action: Action,
}

/// The operations that have any of the query's words, best first. `total` is how many the API has.
pub fn rank(archive: &Archive, query: &Query, total: usize) -> Vec<OperationNumber> {
    let mut all: BTreeMap<OperationNumber, Evidence> = BTreeMap::new();
    for word in &query.words {
        for (operation, evidence) in evidence_of(archive, word, total) {
            let sum =
                all.entry(operation).or_insert(Evidence { score: 0.0, title_share: 0.0, matched: 0.0, ..evidence });
            sum.matched += evidence.matched;
            sum.score += evidence.score;
            sum.title_share += evidence.title_share;
        }
    }
    let mut scored: Vec<_> = all.into_iter().map(|(operation, sum)| (operation, final_score(query, sum))).collect();
    scored.sort_by(|(_, left), (_, right)| right.total_cmp(left));
    scored.into_iter().map(|(operation, _)| operation).collect()
}

/// In each operation, a word counts once, in the meaning that suits that operation best.
fn evidence_of(archive: &Archive, word: &QueryWord, total: usize) -> BTreeMap<OperationNumber, Evidence> {
    let own = postings::of_term(archive, &word.term);
    let mut meanings = Vec::new();
    for (term, relation) in &word.relatives {
        let list = postings::of_term(archive, term);
        meanings.push((likelihood(*relation, &own, &list), list));
    }
    meanings.push((1.0, own));

    let mut best: BTreeMap<OperationNumber, Evidence> = BTreeMap::new();
    for (likelihood, list) in meanings {
        for posting in list {
            let evidence = Evidence {
                score: likelihood * fraction(posting.weight),
                title_share: likelihood * fraction(posting.title_share),
                matched: likelihood,
                action: posting.action,
            };
            let kept = best.entry(posting.operation).or_insert(evidence);
            kept.matched = kept.matched.max(likelihood);
            kept.score = kept.score.max(evidence.score);
            kept.title_share = kept.title_share.max(evidence.title_share);
        }
    }
    // A word is as common as its meanings together, so a rare way to say a common thing tells no more than that does.
    let count: f32 = best.values().map(|evidence| evidence.matched.powi(2)).sum();
    let rarity = rarity(count.ceil() as usize, total);
    for evidence in best.values_mut() {
        evidence.matched *= word.weight;
        evidence.score *= word.weight * rarity;
        evidence.title_share *= word.weight;
    }
    best
}

/// From 0 to 1, how likely it is that a word with the postings `own` means a term with the postings `other`.
fn likelihood(relation: Relation, own: &[Posting], other: &[Posting]) -> f32 {
    match relation {
        Relation::Initials if own.is_empty() => 1.0,
        // A document that has the word itself, such as `PR`, uses it where it has the phrase that it stands for.
        Relation::Initials if own.iter().any(|posting| has_operation(other, posting)) => 1.0,
        Relation::Initials => UNLIKELY_RELATIVE,
        Relation::SameStart if !own.is_empty() => {
            // A document that has both words has them in the same operations if they mean the same.
            let shared = other.iter().filter(|posting| has_operation(own, posting)).count() as f32;
            (shared / own.len().max(other.len()) as f32).sqrt().max(UNLIKELY_RELATIVE)
        }
        Relation::SameStart | Relation::Synonym | Relation::Misspelling => RELATIVE,
    }
}

fn has_operation(list: &[Posting], posting: &Posting) -> bool {
    list.binary_search_by_key(&posting.operation, |listed| listed.operation).is_ok()
}

fn final_score(query: &Query, evidence: Evidence) -> f32 {
    // An operation that has all of the words comes before one that makes much of a few.
    let for_words = evidence.matched.sqrt();
    let for_title = 1.0 + WHOLE_TITLE_BONUS * evidence.title_share.min(1.0);
    let for_action = 1.0 + ACTION_BONUS * query.intent.suitability(evidence.action);
    evidence.score * for_words * for_title * for_action
}

fn fraction(byte: u8) -> f32 {
    f32::from(byte) / f32::from(u8::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::ArchiveWriter;
    use crate::operation::{Documentation, Heading, Operation};
    use crate::search::index::add_index;

    /// Each operation is a method and a summary. One whose summary ends in `!` is deprecated.
    fn ranked(operations: &[(&str, &str)], query: &str) -> Vec<OperationNumber> {
        let mut documented = Vec::new();
        for (method, summary) in operations {
            let is_deprecated = summary.ends_with('!');
            let heading =
                Heading { method: (*method).into(), summary: (*summary).into(), is_deprecated, ..Heading::default() };
            documented.push((Operation { heading, ..Operation::default() }, Documentation::default()));
        }
        let mut writer = ArchiveWriter::default();
        add_index(&mut writer, &documented);
        let archive = Archive::InMemory(writer.finish());
        rank(&archive, &Query::read(&archive, query).unwrap(), operations.len())
    }

    #[test]
    fn the_verb_chooses_among_methods() {
        let operations = [("POST", "Order"), ("GET", "Order"), ("DELETE", "Order"), ("GET", "Invoice")];
        assert_eq!(ranked(&operations, "show the order"), [1, 0, 2]);
        assert_eq!(ranked(&operations, "erase the order"), [2, 0, 1]);
    }

    #[test]
    fn a_thing_comes_before_its_parts_and_its_deprecated_twin() {
        assert_eq!(ranked(&[("GET", "Get an order note"), ("GET", "Get an order")], "order"), [1, 0]);
        assert_eq!(ranked(&[("GET", "Get an order!"), ("GET", "Get an order")], "order"), [1, 0]);
    }

    #[test]
    fn an_empty_index_or_query_finds_nothing() {
        assert!(ranked(&[], "order").is_empty());
        assert!(ranked(&[("GET", "Get an order")], "the ?").is_empty());
    }
}
