//! A plugin's lists as it returned them, before they are checked and named.

use crate::skills::SkillSet;
use crate::source::{Definitions, Digest, Pin, RecordedLists, RecordedTool, definition_of, is_among, tool_of};
use serde::Serialize;
use std::collections::HashMap;
use std::sync::Arc;
use toolbay_sandbox::Output;
use toolbay_sandbox::contract::{self, Stop, Tool};

/// As much as a manifest can hold. A model is given far less.
const MAX_INSTRUCTIONS: usize = 64 << 10;

#[derive(Clone, Default, Serialize)]
pub(super) struct RawListing {
    pub tools: Vec<Tool>,
    pub prompts: Vec<contract::Prompt>,
    pub resources: Vec<contract::Listing>,
    /// It is `None` if the plugin does not export `introduction`.
    pub instructions: Option<String>,
    /// They come from the plugin's file, and not from its code.
    #[serde(skip)]
    pub skills: Arc<SkillSet>,
    /// See [`Manifest::lenient`](toolbay_sandbox::Manifest::lenient).
    pub is_lenient: bool,
    /// See [`Manifest::operations`](toolbay_sandbox::Manifest::operations).
    pub has_operations: bool,
    /// Whether every tool was taken from the pin, so that none need be compared with it.
    #[serde(skip)]
    has_only_accepted_tools: bool,
    /// The names of the tools that differ from their record.
    pub withheld: Vec<String>,
    /// The names of a remote server's prompts that differ from their record.
    pub withheld_prompts: Vec<String>,
    /// Whether the instructions differ from their record.
    pub withholds_instructions: bool,
    /// Whether it has tools, and was pinned while it could list none.
    pub awaits_first_review: bool,
}

impl RawListing {
    /// The reverse of `definitions`.
    pub fn of_definitions(definitions: &Definitions) -> Self {
        let tools = definitions.iter().map(|(name, definition)| tool_of(name, definition)).collect();
        Self { tools, ..Self::default() }
    }

    /// The reverse of `record`. It gives `None` if the record names a tool that `accepted` lacks.
    pub fn of_record(record: RecordedLists, accepted: &Definitions) -> Option<Self> {
        let has_only_accepted_tools = record.tools.iter().all(|tool| matches!(tool, RecordedTool::Accepted(_)));
        let mut tools = Vec::new();
        for recorded in record.tools {
            tools.push(match recorded {
                RecordedTool::Accepted(name) => tool_of(&name, accepted.get(&name)?),
                RecordedTool::InFull(tool) => tool,
            });
        }
        let RecordedLists { prompts, resources, instructions, .. } = record;
        Some(Self { tools, prompts, resources, instructions, has_only_accepted_tools, ..Self::default() })
    }

    /// Takes in what a listing operation returned. The error is the plugin's own.
    pub fn add(&mut self, output: Output) -> Result<(), String> {
        match output {
            Output::Tools(tools) => self.tools = tools,
            Output::Prompts(prompts) => self.prompts = prompts,
            Output::Resources(resources) => self.resources = resources,
            Output::Instructions(text) => {
                self.instructions = Some(text[..text.floor_char_boundary(MAX_INSTRUCTIONS)].to_owned());
            }
            Output::All(outputs) => return outputs.into_iter().try_for_each(|output| self.add(output)),
            Output::Stopped(Stop::Failed(cause)) => return Err(cause),
            _ => {}
        }
        Ok(())
    }

    /// Of two tools with one name, the first is served.
    pub fn definitions(&self) -> Definitions {
        self.tools.iter().rev().map(|tool| (tool.name.clone(), definition_of(tool))).collect()
    }

    pub fn record(&self, settings: Digest) -> RecordedLists {
        RecordedLists {
            settings,
            tools: self.tools.iter().cloned().map(RecordedTool::InFull).collect(),
            prompts: self.prompts.clone(),
            resources: self.resources.clone(),
            instructions: self.instructions.clone(),
        }
    }

    /// Whether it has all of the pin's tools and its instructions, as they were accepted, and no other tool.
    pub fn is_as_pinned(&self, pin: &Pin) -> bool {
        self.tools.len() == pin.tools.len()
            && self.tools.iter().all(|tool| is_among(tool, &pin.tools))
            && self.instructions == pin.instructions
    }

    /// Leaves out each tool, each prompt of a server's, and the instructions, if they are not as the operator accepted them.
    pub fn keep_to(&mut self, pin: &Pin) {
        if !self.has_only_accepted_tools {
            let differing = self.tools.extract_if(.., |tool| !is_among(tool, &pin.tools));
            self.withheld = differing.map(|tool| tool.name).collect();
        }
        if pin.source.is_server() {
            let accepted: HashMap<_, _> = pin.prompts.iter().rev().map(|prompt| (&prompt.name, prompt)).collect();
            let differing = self.prompts.extract_if(.., |prompt| accepted.get(&prompt.name).copied() != Some(&*prompt));
            self.withheld_prompts = differing.map(|prompt| prompt.name).collect();
        }
        self.awaits_first_review = pin.tools.is_empty() && !self.withheld.is_empty();
        let has_instructions = self.instructions.as_ref().is_some_and(|text| !text.is_empty());
        if has_instructions && self.instructions != pin.instructions {
            self.instructions = None;
            self.withholds_instructions = true;
        }
    }
}
