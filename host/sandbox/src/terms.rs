//! The terms on which one tenant runs one plugin.

use crate::caller::Caller;
use crate::folders::Guard;
use crate::grant::Grants;
use crate::limits::Limits;
use crate::network::Dialer;
use crate::remedy::{FOR_THE_USER, Remedy};
use crate::storage::Backend;
use crate::tenant_share::TenantShare;
use crate::time_zone;
use crate::tokens::Tokens;
use std::path::Path;
use std::sync::Arc;

/// A plugin's grants and limits, and what the host supplies to carry those grants out.
///
/// There is one for each tenant and plugin, so whatever is large is shared.
pub struct Terms {
    pub plugin: String,
    pub share: Arc<TenantShare>,
    pub remedy: Arc<Remedy>,
    pub limits: Limits,
    pub grants: Arc<Grants>,
    /// Keeps granted folders away from the host's own files.
    pub guard: Arc<Guard>,
    /// The operator's home folder. A plugin learns of it only if it sees some folder at its own path.
    pub home: Arc<Path>,
    pub dialer: Arc<Dialer>,
    /// The database that has the plugin's storage and stored secrets.
    pub storage: Arc<dyn Backend>,
    /// It is `None` for a component that is no plugin of any config.
    pub tokens: Option<Arc<dyn Tokens>>,
}

impl Terms {
    /// The variables that the host adds to the operator's.
    pub fn host_variables(&self, caller: Option<&dyn Caller>) -> impl Iterator<Item = (String, String)> {
        self.local_variables().chain([self.advice_variable(caller)])
    }

    /// What a plugin needs to understand paths and times as people give them.
    pub(crate) fn local_variables(&self) -> impl Iterator<Item = (String, String)> {
        let sees_real_paths = self.grants.folders.iter().any(|folder| folder.at.is_none());
        let has_own_home = self.grants.env.iter().any(|(name, _)| name == "HOME");
        let mut home = None;
        if sees_real_paths && !has_own_home {
            home = Some(("HOME".to_owned(), self.home.to_string_lossy().into_owned()));
        }
        let zone = self.users_time_zone().map(|zone| ("TOOLBAY_TIME_ZONE".to_owned(), zone));
        home.into_iter().chain(zone)
    }

    /// What a plugin needs to say how to grant more.
    pub(crate) fn advice_variable(&self, caller: Option<&dyn Caller>) -> (String, String) {
        let mut advice = self.remedy.around(&self.plugin, "{}");
        if caller.is_some_and(Caller::is_hosted_user) {
            advice = self.remedy.without_config_path(&advice);
        }
        if caller.is_some_and(Caller::is_model) {
            advice = format!("{FOR_THE_USER}\n{advice}");
        }
        ("TOOLBAY_GRANT".to_owned(), advice)
    }

    /// A zone says roughly where the user is, so a plugin that could send it somewhere is not told. Nor is a
    /// hosted tenant's, since that tenant may be anywhere in the world.
    fn users_time_zone(&self) -> Option<String> {
        if self.remedy.is_for_hosted_tenant() || !self.grants.network.is_empty() {
            return None;
        }
        time_zone::of_this_machine()
    }
}
