//! One compiler's code for a component, joined to the host's functions.

use crate::bindings::exports::toolbay::plugin::{completions, introduction, prompts, resources, start_up, tools};
use crate::component_file::HOW_TO_BUILD;
use crate::instance::State;
use crate::plain::{Docs, Plain};
use crate::split::Parts;
use anyhow::{Context, anyhow, bail};
use std::sync::Arc;
use std::time::Instant;
use wasmtime::component::{Component, InstancePre, Linker};

pub(crate) enum Compiled {
    Whole(Component),
    Split(Parts),
}

/// Components that differ only in Toolbay's own sections share one.
pub(crate) struct Linked {
    pub pre: InstancePre<State>,
    /// For a component that has been split: its parts, and the host's functions to join other parts to.
    pub parts: Option<(Parts, Arc<Linker<State>>)>,
    /// If its instances are copies, this is when their original began.
    pub original_began: Option<Instant>,
    pub has_start: bool,
    pub takes_turns: bool,
    /// For a component that does not export the contract.
    pub plain: Option<Plain>,
    pub tools: Option<tools::GuestIndices>,
    pub resources: Option<resources::GuestIndices>,
    pub prompts: Option<prompts::GuestIndices>,
    pub completions: Option<completions::GuestIndices>,
    pub introduction: Option<introduction::GuestIndices>,
    /// It is `None` for copies, which have started already.
    pub start_up: Option<start_up::GuestIndices>,
}

impl Linked {
    pub fn new(linker: &Arc<Linker<State>>, compiled: Compiled, docs: &Docs, has_start: bool) -> anyhow::Result<Self> {
        let (pre, parts) = match compiled {
            Compiled::Whole(component) => (linker.instantiate_pre(&component), None),
            Compiled::Split(parts) => (parts.link(Linker::clone(linker)), Some((parts, linker.clone()))),
        };
        let pre = pre.map_err(|error| anyhow!("it needs something that Toolbay lacks: {error:#}"))?;
        let component = pre.component();
        let component_type = component.component_type();
        let exported =
            |prefix: &str| component_type.exports(component.engine()).any(|(name, _)| name.starts_with(prefix));
        macro_rules! indices {
            ($interface:ident) => {
                exported(&format!("toolbay:plugin/{}@", stringify!($interface).replace('_', "-")))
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
            parts,
            original_began: None,
            has_start,
            takes_turns,
            plain,
            tools: indices!(tools),
            resources: indices!(resources),
            prompts: indices!(prompts),
            completions: indices!(completions),
            introduction: indices!(introduction),
            start_up: indices!(start_up),
            pre,
        })
    }

    pub fn can_be_copied(&self) -> bool {
        self.parts.as_ref().is_some_and(|(parts, _)| parts.shell.layout.globals.is_some())
    }

    /// `pre` has the same shell, with the memory and globals of an instance that has started.
    pub fn for_copies(&self, pre: InstancePre<State>, original_began: Instant) -> Self {
        Self {
            pre,
            parts: None,
            original_began: Some(original_began),
            has_start: false,
            takes_turns: self.takes_turns,
            plain: None,
            tools: self.tools.clone(),
            resources: self.resources.clone(),
            prompts: self.prompts.clone(),
            completions: self.completions.clone(),
            introduction: self.introduction.clone(),
            start_up: None,
        }
    }
}
