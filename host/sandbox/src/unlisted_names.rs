//! The names that a call's listings passed over, because WASI can give a guest only UTF-8.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};

const MAX_SHOWN: usize = 5;

#[derive(Default)]
pub(crate) struct UnlistedNames {
    shown: BTreeSet<OsString>,
    has_more: bool,
}

impl UnlistedNames {
    pub fn add(&mut self, name: &OsStr) {
        if self.shown.len() < MAX_SHOWN {
            self.shown.insert(name.to_owned());
        } else if !self.shown.contains(name) {
            self.has_more = true;
        }
    }

    /// What the caller is told, if anything was passed over.
    pub fn note(&self, plugin: &str) -> Option<String> {
        if self.shown.is_empty() {
            return None;
        }
        let names: Vec<_> = self.shown.iter().map(|name| format!("{name:?}")).collect();
        let names = names.join(", ");
        let more = if self.has_more { " and more" } else { "" };
        Some(format!(
            "{plugin} cannot see or open files and folders whose names are not UTF-8, so it left out {names}{more}. \
             The user can rename them, as with `convmv`."
        ))
    }
}
