//! What a plugin says of itself in its `toolbay.manifest` section. It grants nothing.

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use wasm_encoder::ComponentSection;
use wasmtime::wasmparser::{Parser, Payload};

pub(crate) const SECTION: &str = "toolbay.manifest";
const MAX_SIZE: usize = 64 << 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub name: String,
    pub version: String,
    pub description: String,
    /// For the model.
    pub instructions: String,
    /// Whether each user's calls share one instance, in place of a new one for each call.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stateful: bool,
    /// Whether it checks its own arguments and results, so that its schemas describe them and may not be exact.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lenient: bool,
    /// Whether some of its tools stand for many operations, which are then filtered and scoped in their place.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub operations: bool,
    /// Whether it can tell the temporary folder from the granted ones, and so will keep no file of its user's there.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub temporary: bool,
    pub needs: Needs,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Needs {
    /// What the plugin would read a folder for.
    pub read: Option<String>,
    /// What the plugin would write to a folder for.
    pub write: Option<String>,
    pub network: Vec<String>,
    pub storage: Option<String>,
    pub client: Vec<String>,
    /// Each variable's name and description.
    pub env: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, SecretNeed>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SecretNeed {
    pub description: String,
    pub hosts: Vec<String>,
    #[serde(rename = "in")]
    pub places: Vec<String>,
    pub reveal: bool,
}

impl Manifest {
    /// Adds the section to the end of a component.
    pub fn append_to(&self, component: &mut Vec<u8>) -> anyhow::Result<()> {
        let json = serde_json::to_vec(self)?;
        ensure!(json.len() <= MAX_SIZE, "the manifest is larger than 64 KiB");
        wasm_encoder::CustomSection { name: SECTION.into(), data: json.into() }.append_to_component(component);
        Ok(())
    }

    /// Finds the section, in the component or in a module inside it, without running anything.
    pub fn read(component: &[u8]) -> anyhow::Result<Option<Self>> {
        let mut found = None;
        for payload in Parser::new(0).parse_all(component) {
            if let Payload::CustomSection(section) = payload.context("it is damaged or incomplete")?
                && section.name() == SECTION
            {
                found = Some(section.data());
            }
        }
        let Some(json) = found else { return Ok(None) };
        ensure!(json.len() <= MAX_SIZE, "its `{SECTION}` section is larger than 64 KiB");
        serde_json::from_slice(json).map(Some).with_context(|| format!("its `{SECTION}` section is not valid"))
    }
}
