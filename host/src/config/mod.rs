//! The config: read from a file or from flags, checked once, and immutable from then on.

mod edit;
mod endings;
mod file;
pub mod grant;
pub mod hosting;
mod lock;
mod settings;
mod tenants;
mod user_folders;
pub mod values;

pub use edit::Draft;
pub use file::parse;
pub use hosting::OAuth;
pub use lock::{Lock, Pinned};
pub use settings::Settings;
pub use tenants::{Credential, Principal, Quota, Roster, TEMPLATE, Tenants};
pub use toolbay_sandbox::DEFAULT_TENANT;
pub use user_folders::UserFolders;

use crate::source::{Remote, Source};
use anyhow::{Context, ensure};
use file::File;
use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use toolbay_sandbox::folders::{Guard, Protected};
use toolbay_sandbox::{Remedy, quote, secrets};
use url::Url;

const MAX_FILE: u64 = 64 << 20;
/// The instance pool reserves about 16 GiB of address space for each.
const MAX_CALLS: usize = 4096;

/// Where a config comes from.
#[derive(Clone)]
pub struct ConfigSource {
    pub user_folders: UserFolders,
    /// The file. Without one, `flags` is the whole config.
    pub file: Option<PathBuf>,
    /// Plugin files and folders from the command line.
    pub paths: Vec<PathBuf>,
    /// What the command line grants to every plugin, as the keys of a `[plugins.NAME]` table.
    pub flags: String,
}

pub struct Config {
    /// Folders in which each `*.wasm` is a plugin.
    pub folders: Vec<PathBuf>,
    /// Single plugins, each with its name unless the file's name gives it.
    pub files: Vec<(Option<String>, PathBuf)>,
    /// Each plugin that has a `source`.
    pub sources: BTreeMap<String, Source>,
    /// Those whose source is remote.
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
    pub database: Option<hosting::Database>,
    /// Its `file` is always there.
    pub audit: Option<hosting::Audit>,
    pub metrics: Option<hosting::Metrics>,
    pub traces: Option<hosting::Traces>,
    pub tls: Option<hosting::Tls>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Host {
    pub calls: usize,
    pub memory: u64,
    pub cache: u64,
}

pub struct Http {
    pub listen: SocketAddr,
    pub url: Option<Url>,
    /// `None` allows pages on loopback.
    pub origins: Option<Vec<Url>>,
    pub sessions: usize,
    pub session_timeout: Duration,
    pub heartbeat: Duration,
    pub oauth: Option<Arc<OAuth>>,
}

impl Config {
    pub fn roster(&self, tenant: &str) -> Option<&Arc<Roster>> {
        let hosted = self.tenants.as_ref().and_then(|tenants| tenants.roster(tenant));
        hosted.or((tenant == DEFAULT_TENANT).then_some(&self.local))
    }

    /// `None` if the tenant does not have the plugin.
    pub fn settings(&self, tenant: &str, plugin: &str) -> Option<&Arc<Settings>> {
        self.roster(tenant)?.settings(plugin)
    }

    /// Whether this credential opens this tenant.
    pub fn honours(&self, tenant: &str, credential: &Credential) -> bool {
        match (credential, &self.tenants) {
            (Credential::Local, _) => self.roster(tenant).is_some(),
            (Credential::Anonymous, tenants) => tenants.is_none(),
            (Credential::Key(digest, holder), Some(tenants)) => tenants.keys.get(digest) == Some(holder),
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

    fn rosters(&self) -> impl Iterator<Item = &Arc<Roster>> {
        self.tenants.iter().flat_map(|tenants| tenants.rosters.values()).chain([&self.local])
    }

    /// Each plugin's settings, for each tenant.
    fn all_settings(&self) -> impl Iterator<Item = (&str, &Settings)> {
        let named =
            self.rosters().flat_map(|roster| &roster.plugins).map(|(name, settings)| (name.as_str(), &**settings));
        named.chain(self.local.others.as_deref().map(|others| ("a plugin", others)))
    }
}

impl Integrations {
    fn files(&mut self) -> impl Iterator<Item = (&mut PathBuf, &'static str)> {
        let database = self.database.iter_mut().flat_map(|database| database.file.iter_mut().chain(&mut database.ca));
        let tls = self.tls.iter_mut().flat_map(|tls| [&mut tls.cert, &mut tls.key]);
        let audit = self.audit.iter_mut().flat_map(|audit| &mut audit.file);
        (database.map(|file| (file, "the database's credentials")))
            .chain(tls.map(|file| (file, "Toolbay's TLS key")))
            .chain(audit.map(|file| (file, "the audit log")))
    }
}

impl ConfigSource {
    fn is_default_file(&self) -> bool {
        self.file == Some(self.user_folders.config_file())
    }

    /// `toolbay.lock` is beside `toolbay.toml`, and each other config has its own.
    pub fn lock_file(&self) -> PathBuf {
        let file = self.file.clone().unwrap_or_else(|| self.user_folders.config_file());
        let is_toml = file.extension().is_some_and(|ending| ending == "toml");
        if is_toml { file.with_extension("lock") } else { file.with_added_extension("lock") }
    }

    /// The file's text. Only the default file may be missing.
    pub fn read(&self) -> anyhow::Result<String> {
        let read = |path: &Path| match path.metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound && self.is_default_file() => {
                ensure!(!path.is_symlink(), "it is a symlink to a file that does not exist");
                Ok(String::new())
            }
            metadata => {
                ensure!(metadata?.len() <= MAX_FILE && path.is_file(), "it must be a regular file of at most 64 MiB");
                String::from_utf8(std::fs::read(path)?).context("it is not UTF-8; save it as UTF-8")
            }
        };
        self.file.as_deref().map_or(Ok(String::new()), |path| {
            read(path).with_context(|| format!("cannot read the config {}", path.display()))
        })
    }

    pub fn load(&self) -> anyhow::Result<Config> {
        self.interpret(&self.read()?)
    }

    /// The config that this text would be.
    pub fn interpret(&self, text: &str) -> anyhow::Result<Config> {
        let path = self.file.as_deref().unwrap_or(Path::new(""));
        let (file, base) = (parse::<File>(text, path)?, path.parent().unwrap_or(path));
        let resolve = |plugin| Settings::resolve(plugin, &file.limits, base, &self.user_folders).map(Arc::new);

        let own_folder = self.is_default_file().then(|| self.user_folders.plugins());
        let given =
            file.folders.map(|folders| folders.iter().map(|folder| self.user_folders.absolute(folder, base)).collect());
        let mut folders = given.unwrap_or(Vec::from_iter(own_folder));
        let (mut files, mut named) = (Vec::new(), BTreeMap::new());
        for path in &self.paths {
            if path.is_dir() { folders.push(path.clone()) } else { files.push((None, path.clone())) }
        }
        let (mut sources, mut pinned) = (BTreeMap::new(), BTreeMap::new());
        let mut lock = None;
        for (values::PluginName(name), plugin) in &file.plugins.0 {
            let within = || format!("{}, [plugins.{name}]", path.display());
            let source = plugin.source.as_deref().map(str::parse).transpose().with_context(within)?;
            let key = plugin.signed_by.as_ref().map(|key| self.user_folders.absolute(key, base));
            let can_be_signed = matches!(source, Some(Source::Remote(Remote::Oci(_))));
            ensure!(
                key.is_none() || can_be_signed,
                "{}: `signed-by` needs an oci:// source; take that line out to do without",
                within()
            );
            match &source {
                Some(Source::Path(path)) => files.push((Some(name.clone()), self.user_folders.absolute(path, base))),
                Some(Source::Standard(standard)) => {
                    files.push((Some(name.clone()), self.user_folders.standard(standard)))
                }
                Some(Source::Remote(remote)) => {
                    let read = lock.take().map_or_else(|| Lock::read(&self.lock_file()), Ok)?;
                    pinned.insert(name.clone(), lock.insert(read).pinned(self, name, remote.clone(), key));
                }
                None => {}
            }
            sources.extend(source.map(|source| (name.clone(), source)));
            named.insert(name.clone(), resolve(plugin.clone()).with_context(within)?);
        }
        let host = Host {
            calls: file.host.calls.map_or(if file.tenants.is_some() { 512 } else { 128 }, |calls| calls.get().into()),
            memory: file.host.memory.map_or(4 << 30, |size| size.0.0),
            cache: file.host.cache.map_or(1 << 30, |size| size.0.0),
        };
        ensure!(host.calls <= MAX_CALLS, "{}: host.calls can be at most {MAX_CALLS}", path.display());
        let http = Http {
            listen: file.http.listen.map_or((Ipv4Addr::LOCALHOST, 8420).into(), |address| address.0.0),
            url: file.http.url.map(|url| url.0.0),
            origins: file.http.origins.map(|origins| origins.into_iter().map(|origin| origin.0.0).collect()),
            sessions: file.http.sessions.map_or(10_000, |sessions| sessions.get() as usize),
            session_timeout: file.http.session_timeout.map_or(Duration::from_secs(3600), |span| span.0.0),
            heartbeat: file.http.heartbeat.map_or(Duration::from_secs(15), |span| span.0.0),
            oauth: file.http.oauth.map(Arc::new),
        };
        if let Some(oauth) = &http.oauth {
            let check = || {
                ensure!(http.url.is_some(), "it needs `url` under [http], the address that tokens are made for");
                ensure!(file.tenants.is_some(), "it needs a tenant, or the template [tenants.\"*\"]");
                oauth.check()
            };
            check().with_context(|| format!("{}, http.oauth", path.display()))?;
        }
        let others = Some(resolve(toml::from_str(&self.flags)?)?);
        let local = Arc::new(Roster { plugins: named, others, quota: None, is_template: false, subjects: Vec::new() });
        let basis = tenants::Basis {
            written: file.plugins.0.iter().map(|(name, plugin)| (name.0.as_str(), plugin)).collect(),
            local: &local,
            host,
            resolve: &resolve,
            absolute: &|path| self.user_folders.absolute(path, base),
        };
        let tenants = file.tenants.map(|tenants| Tenants::resolve(tenants, &basis)).transpose();
        let tenants = tenants.with_context(|| path.display().to_string())?;

        let audit =
            file.audit.or(tenants.is_some().then(Default::default)).filter(|audit| audit.enabled != Some(false));
        let mut integrations = Integrations {
            database: file.database.map(|database| database.0),
            audit: audit.map(|audit| hosting::Audit { file: audit.file.or(Some(self.user_folders.audit())), ..audit }),
            metrics: file.metrics,
            traces: file.traces,
            tls: file.http.tls,
        };
        integrations.files().for_each(|(file, _)| *file = self.user_folders.absolute(&file, base));
        let mut config =
            Config { folders, files, sources, pinned, host, http, guard: Arc::default(), tenants, local, integrations };
        config.guard = Arc::new(self.guard(&config)?);
        Ok(config)
    }

    /// Fails if a grant would reach anything of the host's own.
    fn guard(&self, config: &Config) -> anyhow::Result<Guard> {
        let all = || config.all_settings();
        let protect = |what, readable| move |path: &PathBuf| Protected { path: path.clone(), what, readable };
        let secret_files =
            all().flat_map(|(_, settings)| &settings.grants.secrets).filter_map(|secret| match &secret.source {
                secrets::Source::File(file) => Some(file.fixed_part()),
                _ => None,
            });
        // Whoever can write a plugin's file gets that plugin's grants.
        let plugins = config.folders.iter().chain(config.files.iter().map(|(_, file)| file));
        let protected = (self.user_folders.protected())
            .chain(self.file.iter().map(protect("Toolbay's config", false)))
            .chain(self.file.iter().map(|_| protect("Toolbay's lock file", true)(&self.lock_file())))
            .chain(config.pinned.values().flat_map(|pinned| &pinned.key).map(protect("a signer's key", true)))
            .chain(secret_files.map(|path| Protected { path, what: "a secret", readable: false }))
            .chain(config.integrations.clone().files().map(|(path, what)| protect(what, false)(path)))
            .chain(plugins.map(protect("plugins that Toolbay runs", true)))
            .chain(std::env::current_exe().iter().map(protect("the toolbay program", true)))
            .collect();
        let granted =
            || all().flat_map(|(name, settings)| settings.grants.folders.iter().map(move |folder| (name, folder)));
        let guard = Guard::new(
            protected,
            granted().filter(|(_, folder)| folder.write).map(|(_, folder)| folder.path.fixed_part()).collect(),
        );
        let mut checked = std::collections::HashSet::new();
        for (name, folder) in granted().filter(|(_, folder)| checked.insert((&folder.path, folder.write))) {
            let (path, verb) = (folder.path.as_path(), if folder.write { "write" } else { "read" });
            guard.check(path, folder.write).with_context(|| format!("cannot let {name} {verb} {path:?}"))?;
        }
        Ok(guard)
    }

    /// How the operator can grant `plugin` more.
    pub fn remedy(&self, table: Option<&str>) -> Remedy {
        match self.file {
            Some(_) => Remedy::Grant { table: table.map(String::from), config_flag: self.config_flag() },
            None => Remedy::Flags,
        }
    }

    /// What a command needs at its end to use this config.
    pub fn config_flag(&self) -> String {
        let file = self.file.as_ref().filter(|_| !self.is_default_file());
        file.map(|file| format!(" --config {}", quote(&file.to_string_lossy()))).unwrap_or_default()
    }
}
