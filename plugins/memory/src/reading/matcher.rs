//! Decides whether an entity has a text, in any case, and however its accents are encoded.

use super::quick_look::QuickLook;
use super::spelling::unified;
use crate::stored::{StoredNode, items};
use toolbay_sdk::Result;

pub struct Matcher {
    lowered_query: String,
    unified_query: String,
    /// There is one for each different spelling of the query, unless some spelling allows none.
    quick_looks: Option<Vec<QuickLook>>,
}

impl Matcher {
    pub fn new(query: &str) -> Self {
        let lowered_query = query.to_lowercase();
        let unified_query = unified(&lowered_query).into_owned();
        let mut spellings = vec![&lowered_query, &unified_query];
        spellings.dedup();
        let quick_looks = spellings.into_iter().map(|spelling| QuickLook::for_query(spelling)).collect();
        Self { lowered_query, unified_query, quick_looks }
    }

    pub fn matches(&mut self, node: &StoredNode) -> Result<bool> {
        let Some((_, entity_type)) = node.entity else { return Ok(false) };
        let pieces = [node.name.as_bytes(), entity_type.as_bytes(), node.observations];
        if let Some(quick_looks) = &mut self.quick_looks
            && !quick_looks.iter_mut().any(|quick_look| quick_look.may_match(&pieces))
        {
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

    fn is_in(&self, text: &str) -> bool {
        if text.is_ascii() {
            return self.unified_query.is_ascii() && text.to_ascii_lowercase().contains(&self.unified_query);
        }
        let lowered = text.to_lowercase();
        lowered.contains(&self.lowered_query) || unified(&lowered).contains(&self.unified_query)
    }
}
