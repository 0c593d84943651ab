//! Orders the operations by how well they suit a query. It reads only the postings of the query's words.

use super::meanings::Action;
use super::postings::{self, OperationNumber, rarity};
use super::query::{Query, QueryWord};
use crate::archive::Archive;
use std::collections::BTreeMap;

/// How much more an operation scores if the query says all that its title does. Without this, the many operations on
/// the parts of a thing crowd out the one on the thing itself.
const WHOLE_TITLE_BONUS: f32 = 0.8;
/// How much more an operation scores if its method does what the query asks for.
const ACTION_BONUS: f32 = 0.5;

/// What one word, or all of them, say for one operation.
#[derive(Clone, Copy)]
struct Evidence {
    score: f32,
    /// From 0 to 1, how much of the title is accounted for.
    title_share: f32,
    action: Action,
}

/// The operations that have any of the query's words, best first. `total` is how many the API has.
pub fn rank(archive: &Archive, query: &Query, total: usize) -> Vec<OperationNumber> {
    let mut all: BTreeMap<OperationNumber, Evidence> = BTreeMap::new();
    for word in &query.words {
        for (operation, evidence) in evidence_of(archive, word, total) {
            let sum = all.entry(operation).or_insert(Evidence { score: 0.0, title_share: 0.0, ..evidence });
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
    let mut best: BTreeMap<OperationNumber, Evidence> = BTreeMap::new();
    // A rare synonym of a common word tells no more than that word does. The word's own term comes first.
    let mut own_rarity = None;
    for (term, likelihood) in &word.meanings {
        let list = postings::of_term(archive, term);
        let rarity = rarity(list.len(), total);
        let rarity = rarity.min(*own_rarity.get_or_insert(rarity));
        for posting in list {
            let evidence = Evidence {
                score: likelihood * rarity * fraction(posting.weight),
                title_share: likelihood * fraction(posting.title_share),
                action: posting.action,
            };
            let kept = best.entry(posting.operation).or_insert(evidence);
            if evidence.score > kept.score {
                *kept = evidence;
            }
        }
    }
    best
}

fn final_score(query: &Query, evidence: Evidence) -> f32 {
    let suitability = match query.action {
        Some(action) => action.likeness(evidence.action),
        // An unknown verb may ask for anything, but a deletion is seldom meant without a word for it.
        None if evidence.action == Action::Delete => 0.5,
        None => 1.0,
    };
    evidence.score * (1.0 + WHOLE_TITLE_BONUS * evidence.title_share.min(1.0)) * (1.0 + ACTION_BONUS * suitability)
}

fn fraction(byte: u8) -> f32 {
    f32::from(byte) / f32::from(u8::MAX)
}
