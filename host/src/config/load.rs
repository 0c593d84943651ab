//! Turns a config's text into a checked [`Config`].

use super::audit_claim::AuditClaimant;
use super::config_source::ConfigSource;
use super::file::{self, File, parse};
use super::flag_grants::plugin_table;
use super::guard::build_guard;
use super::hosting::Audit;
use super::lock::{Lock, Pinned};
use super::overlap::check_overlaps;
use super::public_url::PublicUrl;
use super::resolved::{Config, Host, Http, Integrations};
use super::settings::{Settings, resolve_client_secret};
use super::template::apply_template;
use super::tenants::{Basis, Roster, Tenants};
use super::values::{PluginName, Short};
use crate::source::{Remote, Source};
use anyhow::{Context, ensure};
use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// The instance pool reserves about 16 GiB of address space for each call.
const MAX_CALLS: usize = 4096;

/// Where the code of the plugins is. The fields are those of [`Config`] that have the same names.
#[derive(Default)]
struct PluginLocations {
    folders: Vec<PathBuf>,
    files: Vec<(Option<String>, PathBuf)>,
    sources: BTreeMap<String, Source>,
    pinned: BTreeMap<String, Pinned>,
    /// The lock file is read only once a plugin turns out to have a remote source.
    lock: Option<Lock>,
}

impl ConfigSource {
    pub fn load(&self) -> anyhow::Result<Config> {
        self.interpret(&self.read()?)
    }

    /// The config that this text would be.
    pub fn interpret(&self, text: &str) -> anyhow::Result<Config> {
        let path = self.path().display();
        let mut file = parse::<File>(text, self.path())?;
        if let Some(oauth) = &mut file.http.oauth
            && let Some(Short(written)) = oauth.written_client_secret.take()
        {
            let resolved = resolve_client_secret(written, self.base_folder(), &self.user_folders);
            oauth.client_secret = Some(resolved.with_context(|| format!("{path}: http.oauth"))?);
        }
        let has_tenants = file.tenants.is_some();
        let resolve =
            |plugin| Settings::resolve(plugin, &file.limits, self.base_folder(), &self.user_folders).map(Arc::new);

        let mut locations = PluginLocations::new(self, file.folders.as_deref());
        let mut named = BTreeMap::new();
        for (PluginName(name), plugin) in &file.plugins.0 {
            let table = format!("{path}, [plugins.{name}]");
            locations.add_source(self, name, plugin, &table)?;
            named.insert(name.clone(), resolve(plugin.clone()).context(table)?);
        }

        let host = resolve_host(file.host, has_tenants);
        ensure!(host.calls <= MAX_CALLS, "{path}: host.calls can be at most {MAX_CALLS}");
        let tls = file.http.tls.clone();
        let http = resolve_http(file.http, has_tenants).with_context(|| path.to_string())?;

        let others = Some(resolve(plugin_table(&self.flag_grants)?)?);
        let local = Arc::new(Roster {
            plugins: named,
            others,
            quota: None,
            is_template: false,
            is_suspended: false,
            key_subjects: Vec::new(),
        });
        let basis = Basis {
            written: file.plugins.0.iter().map(|(name, plugin)| (name.0.as_str(), plugin)).collect(),
            local: &local,
            host_memory: host.memory,
            resolve: &resolve,
        };
        let tenants = match file.tenants {
            Some(mut tenants) => {
                apply_template(&mut tenants).with_context(|| path.to_string())?;
                check_overlaps(&file.plugins, &tenants, self).with_context(|| path.to_string())?;
                Some(Tenants::resolve(tenants, &basis).with_context(|| path.to_string())?)
            }
            None => None,
        };

        ensure!(
            file.data.is_none() || file.database.is_none(),
            "{path}: it has both `data` and `database`; to share a database, give both configs the same `database`"
        );
        let mut integrations = Integrations {
            data: file.data.map(|other| self.absolute(other)),
            secrets_key: file.secrets_key.map(|key| key.0),
            database: file.database.map(|database| database.0),
            audit: self.resolve_audit(file.audit, has_tenants),
            metrics: file.metrics,
            traces: file.traces,
            tls,
        };
        for (file, _) in integrations.files() {
            *file = self.absolute(&file);
        }

        let PluginLocations { folders, files, sources, pinned, .. } = locations;
        let mut config =
            Config { folders, files, sources, pinned, host, http, guard: Arc::default(), tenants, local, integrations };
        config.guard = Arc::new(build_guard(self, &config)?);
        Ok(config)
    }

    /// A host with tenants keeps an audit log unless the config turns it off.
    fn resolve_audit(&self, written: Option<Audit>, has_tenants: bool) -> Option<Audit> {
        let mut audit = match written {
            Some(audit) if audit.enabled == Some(false) => return None,
            Some(audit) => audit,
            None if has_tenants => Audit::default(),
            None => return None,
        };
        let names_the_file = audit.file.is_some();
        let file = audit.file.get_or_insert_with(|| self.user_folders.audit());
        if self.absolute(file) == self.user_folders.audit() {
            let user_folders = self.user_folders.clone();
            audit.claimant = Some(AuditClaimant { user_folders, config_file: self.path().into(), names_the_file });
        }
        Some(audit)
    }
}

impl PluginLocations {
    /// Starts with the config's `folders` and the paths from the command line.
    fn new(config_source: &ConfigSource, written_folders: Option<&[String]>) -> Self {
        let folders = match written_folders {
            Some(folders) => folders.iter().map(|folder| config_source.absolute(folder)).collect(),
            None if config_source.is_default_file() => vec![config_source.user_folders.plugins()],
            None => Vec::new(),
        };
        let mut locations = Self { folders, ..Self::default() };
        for path in &config_source.paths {
            if path.is_dir() {
                locations.folders.push(path.clone());
            } else {
                locations.files.push((None, path.clone()));
            }
        }
        locations
    }

    /// Adds what a plugin's `source` names. `table` says where it is written, for errors.
    fn add_source(
        &mut self,
        config_source: &ConfigSource,
        name: &str,
        plugin: &file::Plugin,
        table: &str,
    ) -> anyhow::Result<()> {
        let source = plugin.source.as_deref().map(str::parse).transpose().with_context(|| table.to_owned())?;
        let key = plugin.signed_by.as_ref().map(|key| config_source.absolute(key));
        let can_be_signed = matches!(source, Some(Source::Remote(Remote::Oci(_))));
        ensure!(
            key.is_none() || can_be_signed,
            "{table}: `signed-by` needs an oci:// source; take that line out to do without"
        );
        let Some(source) = source else { return Ok(()) };
        match &source {
            Source::Path(path) => self.files.push((Some(name.into()), config_source.absolute(path))),
            Source::Standard(standard) => {
                self.files.push((Some(name.into()), config_source.user_folders.standard(standard)));
            }
            Source::Remote(remote) => {
                let lock = match self.lock.take() {
                    Some(lock) => lock,
                    None => Lock::read(&config_source.lock_file())?,
                };
                self.pinned.insert(name.into(), lock.pinned(config_source, name, remote.clone(), key));
                self.lock = Some(lock);
            }
        }
        self.sources.insert(name.into(), source);
        Ok(())
    }
}

fn resolve_host(written: file::Host, has_tenants: bool) -> Host {
    let default_calls = if has_tenants { 512 } else { 128 };
    Host {
        calls: written.calls.map_or(default_calls, |calls| calls.get().into()),
        memory: written.memory.map_or(4 << 30, |size| size.0.0),
        cache: written.cache.map_or(1 << 30, |size| size.0.0),
    }
}

fn resolve_http(written: file::Http, has_tenants: bool) -> anyhow::Result<Http> {
    // If it could lie unused beside tenants, removing the last of them would open the host.
    ensure!(
        !written.allow_anonymous || (!has_tenants && written.oauth.is_none()),
        "http.allow-anonymous is for a host with no tenants and no http.oauth; take that line out"
    );
    let url = written.url.map(|url| PublicUrl(url.0.0));
    let oauth = match written.oauth {
        Some(oauth) => Some(Arc::new(oauth.resolve(url.as_ref()).context("http.oauth")?)),
        None => None,
    };
    Ok(Http {
        listen: written.listen.map_or((Ipv4Addr::LOCALHOST, 8420).into(), |address| address.0.0),
        url,
        allow_anonymous: written.allow_anonymous,
        origins: written.origins.map(|origins| origins.into_iter().map(|origin| origin.0.0).collect()),
        sessions: written.sessions.map_or(10_000, |sessions| sessions.get() as usize),
        session_timeout: written.session_timeout.map_or(Duration::from_secs(3600), |span| span.0.0),
        heartbeat: written.heartbeat.map_or(Duration::from_secs(15), |span| span.0.0),
        oauth,
    })
}
