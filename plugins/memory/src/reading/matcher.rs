//! Decides whether an entity has a text, in any case.

use super::quick_look::QuickLook;
use crate::stored::{StoredNode, items};
use toolbay_sdk::Result;

pub struct Matcher {
    lowered_query: String,
    quick_look: Option<QuickLook>,
}

impl Matcher {
    pub fn new(query: &str) -> Self {
        let lowered_query = query.to_lowercase();
        Self { quick_look: QuickLook::for_query(&lowered_query), lowered_query }
    }

    pub fn matches(&mut self, node: &StoredNode) -> Result<bool> {
        let Some((_, entity_type)) = node.entity else { return Ok(false) };
        if let Some(quick_look) = &mut self.quick_look
            && !quick_look.may_match(&[node.name.as_bytes(), entity_type.as_bytes(), node.observations])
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
        if !self.lowered_query.is_ascii() && text.is_ascii() {
            return false;
        }
        text.to_lowercase().contains(&self.lowered_query)
    }
}
