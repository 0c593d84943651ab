//! What a person reviews before a plugin is served.

use crate::source::{Definitions, Pin};
use toolbay_protocol::json::is_alike;
use toolbay_sandbox::Manifest;

/// All that a version of a plugin would tell the model and ask of the operator. The lock file records the offer
/// that was accepted, so that a later one can be compared with it.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    pub manifest: Manifest,
    pub tools: Definitions,
}

impl Offer {
    pub fn recorded(pin: &Pin) -> Self {
        Self { manifest: pin.manifest.clone(), tools: pin.tools.clone() }
    }

    /// A number that the lock file spells in another way is no difference.
    pub fn has_tools(&self, tools: &Definitions) -> bool {
        let is_offered = |(name, tool)| self.tools.get::<String>(name).is_some_and(|own| is_alike(own, tool));
        self.tools.len() == tools.len() && tools.iter().all(is_offered)
    }
}

impl PartialEq for Offer {
    fn eq(&self, other: &Self) -> bool {
        self.manifest == other.manifest && self.has_tools(&other.tools)
    }
}
