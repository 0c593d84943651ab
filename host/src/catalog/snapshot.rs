//! One version of the config, with the plugin files that it found.

use super::slot::Slot;
use crate::config::Config;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Snapshot {
    pub config: Arc<Config>,
    pub(super) slots: BTreeMap<String, Arc<Slot>>,
    /// Why some files and folders give no plugin.
    pub problems: Vec<String>,
}
