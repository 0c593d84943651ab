//! Who the tenants are, and what each one has.

use super::file::{self, Plugin};
use super::keys::Key;
use super::oauth::OAuth;
use super::settings::Settings;
use super::values::{KeyDigest, Keyed, Name, PluginName, Rate};
use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use toolbay_sandbox::folders::Template;
use toolbay_sandbox::{DEFAULT_TENANT, Subject, SubjectKind};

/// The tenant that stands for every one that a token names and the config does not.
pub const TEMPLATE: &str = "*";

/// Whom a request acts for. Quotas belong to the tenant, and a subject is one of its users.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Principal {
    pub tenant: Arc<str>,
    pub subject: Option<Subject>,
}

/// How a principal proved who it is.
#[derive(Clone, PartialEq)]
pub enum Credential {
    /// It started this process.
    Local,
    /// It reached a host that asks for nothing.
    Anonymous,
    Key(KeyDigest, Principal),
    Token(Arc<OAuth>),
}

/// One tenant's plugins and quota.
pub struct Roster {
    pub plugins: BTreeMap<String, Arc<Settings>>,
    /// For the plugins that are not named. Only the local user has those.
    pub others: Option<Arc<Settings>>,
    /// The local user has none.
    pub quota: Option<Quota>,
    pub is_template: bool,
    /// Whether its keys and tokens are refused.
    pub is_suspended: bool,
    /// The subjects that have keys, or had them under release 0.1.0.
    pub key_subjects: Vec<Subject>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Quota {
    pub rate: Option<Rate>,
    pub calls: usize,
    pub memory: u64,
    /// The bytes that all of its plugins and subjects may have in storage together.
    pub storage: u64,
    /// The bytes that all of its `write` folders may hold together.
    pub disk: u64,
    pub sessions: usize,
}

/// The tenants of a hosted Toolbay, and the keys that open them.
#[derive(Default)]
pub struct Tenants {
    pub rosters: BTreeMap<Arc<str>, Arc<Roster>>,
    pub keys: HashMap<KeyDigest, HeldKey>,
}

pub struct HeldKey {
    pub holder: Principal,
    pub key: Key,
}

impl Roster {
    pub fn settings(&self, plugin: &str) -> Option<&Arc<Settings>> {
        self.plugins.get(plugin).or(self.others.as_ref())
    }

    /// Every folder that any of its plugins may write to.
    pub fn write_folders(&self) -> Vec<Template> {
        let folders = self.plugins.values().flat_map(|settings| &settings.grants.folders);
        folders.filter(|folder| folder.write).map(|folder| folder.path.clone()).collect()
    }

    /// Those of its `write_folders` that are marked as shared.
    pub fn shared_write_folders(&self) -> Vec<Template> {
        let folders = self.plugins.values().flat_map(|settings| &settings.grants.folders);
        folders.filter(|folder| folder.write && folder.shared).map(|folder| folder.path.clone()).collect()
    }
}

/// What the tenants' settings go over.
pub(super) struct Basis<'a> {
    pub written: HashMap<&'a str, &'a Plugin>,
    pub local: &'a Roster,
    pub host_memory: u64,
    pub resolve: &'a dyn Fn(Plugin) -> anyhow::Result<Arc<Settings>>,
}

impl Tenants {
    pub(super) fn resolve(given: Keyed<Name, file::Tenant>, basis: &Basis) -> anyhow::Result<Self> {
        let mut all = Self::default();
        let nothing = Plugin::default();
        for (Name(name), tenant) in given.0 {
            let name = Arc::<str>::from(name);
            let mut plugins = BTreeMap::new();
            let is_template = &*name == TEMPLATE;
            for (PluginName(plugin), own) in tenant.plugins.0 {
                let within = || format!("[tenants.{name:?}.plugins.{plugin}]");
                let base = basis.written.get(plugin.as_str()).copied().unwrap_or(&nothing);
                ensure!(!own.says_which_code(), "{}: which code it runs goes in [plugins.{plugin}]", within());
                let settings = match basis.local.plugins.get(&plugin) {
                    Some(same) if own == nothing => same.clone(),
                    _ => (basis.resolve)(own.over(base)).with_context(within)?,
                };
                plugins.insert(plugin, settings);
            }
            ensure!(!is_template || tenant.keys.0.is_empty(), "[tenants.\"*\"] is a template, and cannot have keys");
            let mut key_subjects: Vec<_> =
                tenant.retired.iter().map(|old| Subject::new(SubjectKind::Key, old)).collect();
            for (Name(subject), keys) in tenant.keys.0 {
                let subject = Subject::new(SubjectKind::Key, &subject);
                for key in keys.0 {
                    let holder = Principal { tenant: name.clone(), subject: Some(subject.clone()) };
                    if let Some(other) = all.keys.insert(key.digest, HeldKey { holder, key }) {
                        bail!("[tenants.{name:?}] has a key that [tenants.{:?}] has already", other.holder.tenant);
                    }
                }
                key_subjects.push(subject);
            }
            let quota = Quota {
                rate: tenant.quota.rate.map(|rate| rate.0),
                calls: tenant.quota.calls.map_or(32, |calls| calls.get().into()),
                memory: tenant.quota.memory.map_or(basis.host_memory / 4, |size| size.0.0),
                storage: tenant.quota.storage.map_or_else(|| default_storage_quota(&plugins), |size| size.0.0),
                disk: tenant.quota.disk.map_or(1 << 30, |size| size.0.0),
                sessions: tenant.quota.sessions.map_or(1000, |sessions| sessions.get() as usize),
            };
            let roster = Roster {
                plugins,
                others: None,
                quota: Some(quota),
                is_template,
                is_suspended: tenant.suspended,
                key_subjects,
            };
            all.rosters.insert(name, Arc::new(roster));
        }
        Ok(all)
    }

    pub fn is_suspended(&self, tenant: &str) -> bool {
        self.roster(tenant).is_some_and(|roster| roster.is_suspended)
    }

    /// A token cannot become the local user, whose secrets and storage are the operator's.
    pub fn roster(&self, tenant: &str) -> Option<&Arc<Roster>> {
        match self.rosters.get(tenant) {
            Some(own) => Some(own),
            None if tenant == DEFAULT_TENANT => None,
            None => self.rosters.get(TEMPLATE),
        }
    }
}

/// It always has room for one subject to fill every storage grant.
fn default_storage_quota(plugins: &BTreeMap<String, Arc<Settings>>) -> u64 {
    let granted = plugins.values().filter_map(|settings| settings.grants.storage);
    granted.fold(0, |sum: u64, storage| sum.saturating_add(storage.quota)).max(4 << 30)
}
