//! The plugin that takes the place of one server.

use super::reference::{Given, Origin};
use super::restrictions::Restrictions;
use crate::admin::add::AddRequest;
use crate::config::Sharing;
use crate::source::Source;
use std::collections::BTreeMap;
use std::path::PathBuf;
use toolbay_sandbox::Grant;

pub struct Replacement {
    pub source: Source,
    /// What `toolbay add` would call it.
    pub usual_name: String,
    pub grants: Vec<Grant>,
    pub args: Vec<String>,
    pub dynamic: bool,
    /// Where each secret among the grants gets its value.
    pub secrets: BTreeMap<String, SecretValue>,
    /// The tools that the plugin has and the server did not.
    pub added_tools: &'static [&'static str],
    /// The file whose graph is copied into the plugin.
    pub graph_file: Option<PathBuf>,
    pub restrictions: Restrictions,
    /// What will be different, each in a sentence.
    pub notes: Vec<String>,
}

/// It has no `Debug`, so that a value cannot reach a log.
#[derive(Clone, PartialEq)]
pub enum SecretValue {
    /// It goes into the secret store.
    Known(String),
    /// It is read from this variable of Toolbay's at each call.
    Variable(String),
    /// It is read from this file at each call.
    File(PathBuf),
    /// Only the client has it, so a person must type it.
    ToBeTyped,
}

impl SecretValue {
    /// It gives `None` for a value that is written out and empty.
    pub(super) fn of(given: &Given) -> anyhow::Result<Option<Self>> {
        Ok(match &given.origin {
            Origin::Variable(variable) => Some(Self::Variable(variable.clone())),
            Origin::File(path) => Some(Self::File(path.clone())),
            Origin::Input => Some(Self::ToBeTyped),
            Origin::Written | Origin::Composed if given.value()?.trim().is_empty() => None,
            Origin::Written | Origin::Composed => Some(Self::Known(given.value()?.into())),
        })
    }
}

impl Replacement {
    pub fn new(source: Source, usual_name: &str) -> Self {
        Self {
            source,
            usual_name: usual_name.into(),
            grants: Vec::new(),
            args: Vec::new(),
            dynamic: false,
            secrets: BTreeMap::new(),
            added_tools: &[],
            graph_file: None,
            restrictions: Restrictions::default(),
            notes: Vec::new(),
        }
    }

    /// Where a client limits a server's tools, an added one could do what the limit is there to prevent.
    pub fn serves_tool(&self, tool: &str) -> bool {
        !self.restrictions.limits_tools() || (self.restrictions.allows_tool(tool) && !self.added_tools.contains(&tool))
    }

    pub fn add_request(&self, name: &str) -> AddRequest {
        AddRequest {
            name: name.into(),
            source: self.source.clone(),
            tenant: None,
            grants: self.grants.clone(),
            args: Some(self.args.clone()),
            sharing: Sharing::Private,
            signed_by: None,
            dynamic: self.dynamic,
            replace: false,
        }
    }

    pub fn note_variables_left_out(&mut self, names: &[&str]) {
        if !names.is_empty() {
            self.notes.push(format!("These variables do not carry over: {}.", names.join(", ")));
        }
    }
}
