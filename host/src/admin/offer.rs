//! What a person reviews before a plugin is served.

use crate::skills::SkillRecords;
use crate::source::{Definitions, Pin};
use std::collections::BTreeMap;
use toolbay_protocol::json::is_alike;
use toolbay_sandbox::Manifest;
use toolbay_sandbox::contract::Prompt;

/// All that a version of a plugin would tell the model and ask of the operator. The lock file records the offer
/// that was accepted, so that a later one can be compared with it.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    pub manifest: Manifest,
    /// What its `introduction` gave, if it exports one.
    pub instructions: Option<String>,
    pub tools: Definitions,
    /// It is empty unless the plugin stands for a remote server.
    pub prompts: Vec<Prompt>,
    pub skills: SkillRecords,
}

impl Offer {
    pub fn recorded(pin: &Pin) -> Self {
        Self {
            manifest: pin.manifest.clone(),
            instructions: pin.instructions.clone(),
            tools: pin.tools.clone(),
            prompts: pin.prompts.clone(),
            skills: pin.skills.clone(),
        }
    }

    /// The same, with the tools and instructions of an earlier version. They stand in for its own until it can list
    /// those, so that a review does not show every tool as removed.
    pub fn with_lists_of(&self, earlier: &Pin) -> Self {
        let mut offer = Self { tools: earlier.tools.clone(), ..self.clone() };
        if offer.instructions.is_some() && earlier.instructions.is_some() {
            offer.instructions.clone_from(&earlier.instructions);
        }
        offer
    }

    /// The instructions that a model would be given.
    pub fn instructions_for_model(&self) -> &String {
        match &self.instructions {
            Some(listed) if !listed.is_empty() => listed,
            _ => &self.manifest.instructions,
        }
    }

    /// Of two prompts with one name, the first is served.
    pub fn prompts_by_name(&self) -> BTreeMap<&str, &Prompt> {
        self.prompts.iter().rev().map(|prompt| (prompt.name.as_str(), prompt)).collect()
    }

    /// A number that the lock file spells in another way is no difference.
    fn has_tools(&self, tools: &Definitions) -> bool {
        let is_offered = |(name, tool)| self.tools.get::<String>(name).is_some_and(|own| is_alike(own, tool));
        self.tools.len() == tools.len() && tools.iter().all(is_offered)
    }
}

impl PartialEq for Offer {
    fn eq(&self, other: &Self) -> bool {
        self.manifest == other.manifest
            && self.instructions == other.instructions
            && self.has_tools(&other.tools)
            && self.prompts_by_name() == other.prompts_by_name()
            && self.skills == other.skills
    }
}
