//! The config as the rest of the host reads it.

use super::hosting;
use super::lock::Pinned;
use super::oauth::OAuth;
use super::public_url::PublicUrl;
use super::settings::Settings;
use super::tenants::{Credential, Roster, TEMPLATE, Tenants};
use crate::source::Source;
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use toolbay_sandbox::DEFAULT_TENANT;
use toolbay_sandbox::folders::Guard;
use url::Url;

/// A config that has passed every check, with its defaults filled in and its paths absolute.
///
/// It never changes. A reload makes a new one, so a request sees one consistent config from start to end.
pub struct Config {
    /// Folders in which each `*.wasm` is a plugin.
    pub folders: Vec<PathBuf>,
    /// Single plugins, each with its name unless the file's name gives it.
    pub files: Vec<(Option<String>, PathBuf)>,
    /// Each plugin that has a `source`.
    pub sources: BTreeMap<String, Source>,
    /// The plugins whose source is remote.
    pub pinned: BTreeMap<String, Pinned>,
    pub host: Host,
    pub http: Http,
    pub guard: Arc<Guard>,
    /// With tenants, HTTP serves nobody else.
    pub tenants: Option<Tenants>,
    /// For whoever runs the command, and for HTTP without tenants.
    pub local: Arc<Roster>,
    pub integrations: Integrations,
}

/// What the host connects to and reports to. It changes only on a restart.
#[derive(Clone, PartialEq)]
pub struct Integrations {
    /// The config whose stored data this one uses in place of its own.
    pub data: Option<PathBuf>,
    pub secrets_key: Option<hosting::SecretsKey>,
    pub database: Option<hosting::Database>,
    /// If there is an audit log, its `file` is filled in.
    pub audit: Option<hosting::Audit>,
    pub metrics: Option<hosting::Metrics>,
    pub traces: Option<hosting::Traces>,
    pub tls: Option<hosting::Tls>,
}

/// The limits of the whole process, which all tenants share.
#[derive(Clone, Copy, PartialEq)]
pub struct Host {
    pub calls: usize,
    pub memory: u64,
    pub cache: u64,
}

/// How the HTTP transport listens, and whom it lets in.
pub struct Http {
    pub listen: SocketAddr,
    pub url: Option<PublicUrl>,
    /// The operator has said that something in front of this host authenticates its users.
    pub allow_anonymous: bool,
    /// `None` allows pages on loopback.
    pub origins: Option<Vec<Url>>,
    pub sessions: usize,
    pub session_timeout: Duration,
    pub heartbeat: Duration,
    pub oauth: Option<Arc<OAuth>>,
}

impl Http {
    /// The setting, if there is one, that rules out serving requests with no key or token.
    ///
    /// Having no tenants does not show that a host is private, since its last one may have just been removed.
    pub fn setting_that_needs_tenants(&self) -> Option<&'static str> {
        if self.oauth.is_some() {
            return Some("http.oauth");
        }
        let is_public = self.url.as_ref().is_some_and(|url| !url.is_loopback());
        if is_public && !self.allow_anonymous {
            return Some("a public http.url");
        }
        None
    }
}

impl Config {
    pub fn roster(&self, tenant: &str) -> Option<&Arc<Roster>> {
        match self.tenants.as_ref().and_then(|tenants| tenants.roster(tenant)) {
            Some(hosted) => Some(hosted),
            None if tenant == DEFAULT_TENANT => Some(&self.local),
            None => None,
        }
    }

    /// `None` if the tenant does not have the plugin.
    pub fn settings(&self, tenant: &str, plugin: &str) -> Option<&Arc<Settings>> {
        self.roster(tenant)?.settings(plugin)
    }

    /// Whether this credential opens this tenant.
    pub fn honours(&self, tenant: &str, credential: &Credential) -> bool {
        match (credential, &self.tenants) {
            (Credential::Local, _) => self.roster(tenant).is_some(),
            (Credential::Anonymous, tenants) => tenants.is_none() && self.http.setting_that_needs_tenants().is_none(),
            (_, Some(tenants)) if tenants.is_suspended(tenant) => false,
            (Credential::Key(digest, holder), Some(tenants)) => {
                tenants.keys.get(digest).is_some_and(|held| held.holder == *holder && !held.key.has_expired())
            }
            (Credential::Token(oauth), Some(tenants)) => {
                self.http.oauth.as_ref().is_some_and(|now| now.upholds(oauth))
                    && tenant != TEMPLATE
                    && tenants.roster(tenant).is_some()
            }
            (_, None) => false,
        }
    }

    /// The plugins that have a table anywhere.
    pub fn named(&self) -> std::collections::BTreeSet<&str> {
        self.rosters().flat_map(|roster| roster.plugins.keys()).map(String::as_str).collect()
    }

    pub(super) fn rosters(&self) -> impl Iterator<Item = &Arc<Roster>> {
        self.tenants.iter().flat_map(|tenants| tenants.rosters.values()).chain([&self.local])
    }

    /// The folders in which any plugin may write, with links followed.
    pub fn writable_folders(&self) -> Vec<PathBuf> {
        let folders = self.all_settings().flat_map(|(_, settings)| &settings.grants.folders);
        folders
            .filter(|folder| folder.write)
            .filter_map(|folder| folder.path.fixed_part().canonicalize().ok())
            .collect()
    }

    /// Each plugin's settings, for each tenant.
    pub fn all_settings(&self) -> impl Iterator<Item = (&str, &Settings)> {
        let named =
            self.rosters().flat_map(|roster| &roster.plugins).map(|(name, settings)| (name.as_str(), &**settings));
        named.chain(self.local.others.as_deref().map(|others| ("a plugin", others)))
    }
}

impl Integrations {
    /// Each file that the integrations name, with what it holds.
    pub(super) fn files(&mut self) -> impl Iterator<Item = (&mut PathBuf, &'static str)> {
        let database = self.database.iter_mut().flat_map(|database| database.file.iter_mut().chain(&mut database.ca));
        let tls = self.tls.iter_mut().flat_map(|tls| [&mut tls.cert, &mut tls.key]);
        let secrets_key = self.secrets_key.iter_mut().flat_map(|key| &mut key.file);
        let audit = self.audit.iter_mut().flat_map(|audit| &mut audit.file);
        (database.map(|file| (file, "the database's credentials")))
            .chain(tls.map(|file| (file, "Toolbay's TLS key")))
            .chain(secrets_key.map(|file| (file, "the key to stored secrets")))
            .chain(audit.map(|file| (file, "the audit log")))
    }
}
