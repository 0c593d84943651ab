//! What a person reviews before a plugin is served.

use crate::source::{Definitions, Pin};
use toolbay_sandbox::Manifest;

/// All that a version of a plugin would tell the model and ask of the operator. The lock file records the offer
/// that was accepted, so that a later one can be compared with it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Offer {
    pub manifest: Manifest,
    pub tools: Definitions,
}

impl Offer {
    pub fn recorded(pin: &Pin) -> Self {
        Self { manifest: pin.manifest.clone(), tools: pin.tools.clone() }
    }
}
