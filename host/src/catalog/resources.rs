//! What every tenant's plugins draw on.

use super::interner::Interner;
use super::listing::Listing;
use super::skill_sets::SkillSets;
use super::tenant_lists::TenantLists;
use crate::config::ConfigSource;
use crate::sign_in::{Connections, SignIns};
use crate::store::data::ConfigData;
use crate::tenant::HostLimits;
use std::path::Path;
use std::sync::Arc;
use toolbay_sandbox::Sandbox;
use toolbay_sandbox::network::Dialer;

pub struct HostResources {
    pub(super) config_source: ConfigSource,
    /// The operator's home folder, in a form that every binding can share.
    pub(super) home: Arc<Path>,
    pub(super) sandbox: Arc<Sandbox>,
    pub(super) dialer: Arc<Dialer>,
    pub(super) data: Arc<ConfigData>,
    pub(super) sign_ins: Arc<SignIns>,
    pub(super) limits: HostLimits,
    pub(super) equal_listings: Interner<Listing>,
    pub(super) equal_lists: Interner<TenantLists>,
    pub(super) skill_sets: SkillSets,
}

impl HostResources {
    pub fn new(
        config_source: ConfigSource,
        sandbox: Arc<Sandbox>,
        dialer: Arc<Dialer>,
        data: Arc<ConfigData>,
        limits: HostLimits,
    ) -> Self {
        let equal_listings = Interner::default();
        let equal_lists = Interner::default();
        let home = config_source.user_folders.home.as_path().into();
        let sign_ins = SignIns::new(Connections { data: data.clone(), dialer: dialer.clone() });
        let skill_sets = SkillSets::default();
        Self { config_source, home, sandbox, dialer, data, sign_ins, limits, equal_listings, equal_lists, skill_sets }
    }

    /// Without a config, a plugin's data belongs to its file, and not to whatever else has its name.
    pub(super) fn data_of(&self, plugin: &str, file: &Path) -> Arc<ConfigData> {
        if self.config_source.file.is_some() { self.data.clone() } else { self.data.of_plugin_file(plugin, file) }
    }
}
