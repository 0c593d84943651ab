//! A component that is ready to instantiate.

use crate::attachments::Attachments;
use crate::copies::Starts;
use crate::file_facts::FileFacts;
use crate::linked::Linked;
use crate::sections::Sections;
use crate::split::is_added_name;
use crate::{Manifest, Summary};
use anyhow::{Context, ensure};
use parking_lot::RwLock;
use std::sync::Arc;

/// A smaller file is read in about the time that it takes to find a note of it.
const WORTH_A_NOTE: usize = 1 << 20;

/// A compiled and linked component. It holds nothing of any tenant's.
pub struct Code {
    /// The file's SHA-256, in hex.
    pub digest: String,
    /// The same without Toolbay's own top-level sections. Compiled code is cached and shared by it.
    pub code_digest: String,
    /// The bytes of the file, attachments apart.
    pub code_size: usize,
    pub manifest: Option<Manifest>,
    pub(crate) attachments: Option<Arc<Attachments>>,
    pub(crate) starts: Starts,
    left_out: Vec<String>,
    sections: Sections,
    linked: RwLock<Arc<Linked>>,
}

impl Code {
    pub(crate) fn new(
        digest: String,
        code_digest: String,
        code_size: usize,
        manifest: Option<Manifest>,
        attachments: Option<Attachments>,
        sections: Sections,
        linked: Arc<Linked>,
    ) -> Self {
        let left_out = linked.plain.as_ref().map(|plain| plain.left_out.clone()).unwrap_or_default();
        let attachments = attachments.map(Arc::new);
        let starts = Starts::default();
        Self {
            digest,
            code_digest,
            code_size,
            manifest,
            attachments,
            starts,
            left_out,
            sections,
            linked: linked.into(),
        }
    }

    /// Whether each user's calls share one instance.
    pub fn is_stateful(&self) -> bool {
        self.manifest.as_ref().is_some_and(|manifest| manifest.stateful)
    }

    /// Whether it imports `turns`, so that a user's calls can overlap in their instance.
    pub fn takes_turns(&self) -> bool {
        self.is_stateful() && self.linked.read().takes_turns
    }

    /// It is `None` for a small file with no attachments, and for a plain component, whose docs are in its file.
    pub fn file_facts(&self) -> Option<FileFacts> {
        if (self.attachments.is_none() && self.code_size < WORTH_A_NOTE) || self.linked.read().plain.is_some() {
            return None;
        }
        Some(FileFacts {
            digest: self.digest.clone(),
            code_digest: self.code_digest.clone(),
            code_size: self.code_size,
            manifest: self.manifest.clone(),
            sections: self.sections,
            attachments: self.attachments.as_ref().map(|attachments| attachments.by_name.clone()).unwrap_or_default(),
        })
    }

    pub fn attachment_size(&self, name: &str) -> Option<u64> {
        self.attachments.as_ref()?.size(name)
    }

    /// Reads a part of an attachment for the host itself. It blocks.
    pub fn read_attachment(&self, name: &str, offset: u64, length: u64) -> anyhow::Result<Vec<u8>> {
        let attachments = self.attachments.as_ref().context("it has no attachments")?;
        ensure!(attachments.size(name) >= Some(offset.saturating_add(length)), "its attachment {name:?} is too short");
        let mut bytes = Vec::new();
        attachments.read(name, offset, length as usize, &mut bytes)?;
        Ok(bytes)
    }

    pub(crate) fn linked(&self) -> Arc<Linked> {
        self.linked.read().clone()
    }

    /// Calls in flight keep the code that they began with.
    pub(crate) fn replace(&self, linked: Arc<Linked>) {
        *self.linked.write() = linked;
    }

    pub fn summary(&self) -> Summary {
        let has_skills = self.attachment_size(crate::SKILLS_ATTACHMENT).is_some();
        Summary { manifest: self.manifest.clone(), has_introduction: self.linked().introduction.is_some(), has_skills }
    }

    /// The exported functions that are not served as tools, each with the reason.
    pub fn left_out(&self) -> &[String] {
        &self.left_out
    }

    /// Whether it lacks the custom sections with which toolchains end a component. One that is cut between two
    /// sections is valid, and may merely lack some exports.
    pub fn may_be_cut_short(&self) -> bool {
        !self.sections.end_with_custom
    }

    pub fn lacks_an_export_of(&self, earlier: &Self) -> bool {
        let exports = self.exports();
        earlier.exports().iter().any(|name| !exports.contains(name))
    }

    pub fn imports(&self) -> Vec<String> {
        let pre = &self.linked().pre;
        own_names(pre.component().component_type().imports(pre.engine()).map(|(name, _)| name))
    }

    pub fn exports(&self) -> Vec<String> {
        let pre = &self.linked().pre;
        own_names(pre.component().component_type().exports(pre.engine()).map(|(name, _)| name))
    }
}

fn own_names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    names.filter(|name| !is_added_name(name)).map(str::to_owned).collect()
}
