//! A plugin that has listed what it offers, or the reason that it has not.

use super::listing::Listing;
use crate::source::Pin;
use crate::tenant::Changes;
use std::fmt;
use std::sync::Arc;
use toolbay_protocol::List;
use toolbay_protocol::notice::Change;
use toolbay_sandbox::{ASK_THE_OPERATOR, Binding, Remedy};

pub struct LoadedPlugin {
    pub binding: Arc<Binding>,
    pub listing: Arc<Listing>,
    /// The lock file's record of this code.
    pub(super) pin: Option<Arc<Pin>>,
    /// Whether listing used anything of a subject's, such as its storage. If so, each subject has a listing of its own.
    pub(super) is_personal: bool,
}

/// What clients are shown of a plugin, whether it has loaded or its lists come from a record.
#[derive(Clone)]
pub(super) struct ShownPlugin {
    /// The digest of its file, in hex.
    pub digest: String,
    pub listing: Arc<Listing>,
}

#[derive(Clone, Debug)]
pub struct LoadError {
    pub(super) kind: LoadErrorKind,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum LoadErrorKind {
    /// The file does not compile, and never will.
    BadFile,
    /// Other calls had taken the tenant's or the host's memory, which says nothing about this plugin.
    NoMemory,
    /// The plugin failed to list, for a reason that may pass.
    CannotList,
    /// The plugin failed to list, after the host had refused it something.
    Denied,
}

pub(super) type LoadResult = Result<Arc<LoadedPlugin>, LoadError>;

impl LoadedPlugin {
    /// What is left out of the plugin's lists, and why.
    pub fn problems(&self) -> impl Iterator<Item = &String> {
        self.binding.code.left_out().iter().chain(&self.listing.problems)
    }

    pub(super) fn shown(&self) -> ShownPlugin {
        ShownPlugin { digest: self.binding.code.digest.clone(), listing: self.listing.clone() }
    }
}

impl LoadError {
    /// It leaves out what may name the host's paths, which is all about a file, and the denials after the first line.
    pub(super) fn for_hosted_user(&self, remedy: &Remedy) -> String {
        let summary = match self.kind {
            LoadErrorKind::NoMemory => return remedy.without_config_path(&self.cause),
            LoadErrorKind::BadFile => "its file cannot be used",
            LoadErrorKind::CannotList | LoadErrorKind::Denied => self.cause.lines().next().unwrap_or_default(),
        };
        format!("{}\n{ASK_THE_OPERATOR}", remedy.without_config_path(summary))
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for LoadError {}

/// The lists in which a client could see a difference between two states of a plugin.
pub(super) fn list_changes_between(before: Option<&ShownPlugin>, after: Option<&ShownPlugin>) -> Changes {
    let mut changes = Changes::default();
    for list in [List::Tools, List::Prompts, List::Resources] {
        let identity = |shown: Option<&ShownPlugin>| {
            let shown = shown.filter(|shown| shown.listing.has(list))?;
            Some((shown.digest.clone(), shown.listing.digest))
        };
        if identity(before) != identity(after) {
            changes.add(Change::List(list));
        }
    }
    changes
}
