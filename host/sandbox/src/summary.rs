//! What can be said of a component without compiling it.

use crate::Manifest;
use crate::component_file::read_without_attachments;
use crate::sections::Sections;
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub manifest: Option<Manifest>,
    /// Whether it exports `introduction`, and so gives its instructions when it lists.
    pub has_introduction: bool,
    /// Whether it has the attachment that holds skills.
    pub has_skills: bool,
}

impl Summary {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let (bytes, has_skills) = read_without_attachments(path)?;
        let has_introduction = Sections::read(&bytes).has_introduction;
        Ok(Self { manifest: Manifest::read(&bytes)?, has_introduction, has_skills })
    }

    pub fn is_stateful(&self) -> bool {
        self.manifest.as_ref().is_some_and(|manifest| manifest.stateful)
    }

    pub fn has_operations(&self) -> bool {
        self.manifest.as_ref().is_some_and(|manifest| manifest.operations)
    }

    pub fn is_lenient(&self) -> bool {
        self.manifest.as_ref().is_some_and(|manifest| manifest.lenient)
    }
}
