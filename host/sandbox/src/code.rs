//! A component that is ready to instantiate, or the reason that it is no plugin.

use crate::attachments::Attachments;
use crate::bindings::exports::toolbay::plugin::{completions, introduction, prompts, resources, tools};
use crate::component_file::HOW_TO_BUILD;
use crate::file_facts::FileFacts;
use crate::instance::State;
use crate::plain::{Docs, Plain};
use crate::sections::Sections;
use crate::{Manifest, Summary};
use anyhow::{Context, anyhow, bail};
use parking_lot::RwLock;
use std::sync::Arc;
use wasmtime::component::{Component, InstancePre, Linker};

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
    left_out: Vec<String>,
    sections: Sections,
    linked: RwLock<Arc<Linked>>,
}

/// One compiler's code for it. Components that differ only in Toolbay's own sections share one.
pub(crate) struct Linked {
    pub pre: InstancePre<State>,
    pub has_start: bool,
    pub takes_turns: bool,
    /// For a component that does not export the contract.
    pub plain: Option<Plain>,
    pub tools: Option<tools::GuestIndices>,
    pub resources: Option<resources::GuestIndices>,
    pub prompts: Option<prompts::GuestIndices>,
    pub completions: Option<completions::GuestIndices>,
    pub introduction: Option<introduction::GuestIndices>,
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
        Self { digest, code_digest, code_size, manifest, attachments, left_out, sections, linked: linked.into() }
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

    pub(crate) fn linked(&self) -> Arc<Linked> {
        self.linked.read().clone()
    }

    /// Calls in flight keep the code that they began with.
    pub(crate) fn replace(&self, linked: Arc<Linked>) {
        *self.linked.write() = linked;
    }

    pub fn summary(&self) -> Summary {
        Summary { manifest: self.manifest.clone(), has_introduction: self.linked().introduction.is_some() }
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
        pre.component().component_type().imports(pre.engine()).map(|(name, _)| name.to_owned()).collect()
    }

    pub fn exports(&self) -> Vec<String> {
        let pre = &self.linked().pre;
        pre.component().component_type().exports(pre.engine()).map(|(name, _)| name.to_owned()).collect()
    }
}

impl Linked {
    pub fn new(linker: &Linker<State>, component: &Component, docs: &Docs, has_start: bool) -> anyhow::Result<Self> {
        let pre = linker
            .instantiate_pre(component)
            .map_err(|error| anyhow!("it needs something that Toolbay lacks: {error:#}"))?;
        let component_type = component.component_type();
        let exported =
            |prefix: &str| component_type.exports(component.engine()).any(|(name, _)| name.starts_with(prefix));
        macro_rules! indices {
            ($interface:ident) => {
                exported(concat!("toolbay:plugin/", stringify!($interface), "@"))
                    .then(|| $interface::GuestIndices::new(&pre))
                    .transpose()
                    .map_err(anyhow::Error::from)
                    .context("it was built for another version of the plugin contract")?
            };
        }
        let takes_turns =
            component_type.imports(component.engine()).any(|(name, _)| name.starts_with("toolbay:plugin/turns@"));
        let plain = (!exported("toolbay:plugin/")).then(|| Plain::new(component, docs));
        if let Some(plain) = plain.as_ref().filter(|plain| plain.is_empty()) {
            let kind = if exported("wasi:cli/run") {
                "it is a command with a `main`"
            } else {
                "it exports no function that can be a tool"
            };
            bail!("{kind}; {}{HOW_TO_BUILD}", plain.left_out.iter().map(|why| format!("{why}; ")).collect::<String>());
        }
        Ok(Self {
            has_start,
            takes_turns,
            plain,
            tools: indices!(tools),
            resources: indices!(resources),
            prompts: indices!(prompts),
            completions: indices!(completions),
            introduction: indices!(introduction),
            pre,
        })
    }
}
