//! The config: read from a file or from flags, checked once, and immutable from then on.

pub mod edit;
mod file;
mod places;
mod settings;
pub mod values;

pub use file::parse;
pub use places::Places;
pub use settings::Settings;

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

/// The tenant of every request that is not authenticated.
pub const DEFAULT_TENANT: &str = "default";
const MAX_FILE: u64 = 64 << 20;
/// The instance pool reserves about 16 GiB of address space for each.
const MAX_CALLS: usize = 4096;

/// Where a config comes from.
#[derive(Clone)]
pub struct Origin {
    pub places: Places,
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
    pub host: Host,
    pub http: Http,
    pub guard: Arc<Guard>,
    named: BTreeMap<String, Arc<Settings>>,
    others: Arc<Settings>,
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
}

impl Config {
    pub fn settings(&self, plugin: &str) -> &Arc<Settings> {
        self.named.get(plugin).unwrap_or(&self.others)
    }

    /// The plugins that have a table of their own.
    pub fn named(&self) -> impl Iterator<Item = &str> {
        self.named.keys().map(String::as_str)
    }
}

impl Origin {
    fn is_default_file(&self) -> bool {
        self.file == Some(self.places.config_file())
    }

    /// The file's text. Only the default file may be missing.
    pub fn read(&self) -> anyhow::Result<String> {
        let read = |path: &Path| match path.metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound && self.is_default_file() => Ok(String::new()),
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
        let resolve = |plugin| Settings::resolve(plugin, &file.limits, base, &self.places).map(Arc::new);

        let own_folder = self.is_default_file().then(|| self.places.plugins());
        let given =
            file.folders.map(|folders| folders.iter().map(|folder| self.places.absolute(folder, base)).collect());
        let mut folders = given.unwrap_or(Vec::from_iter(own_folder));
        let (mut files, mut named) = (Vec::new(), BTreeMap::new());
        for path in &self.paths {
            if path.is_dir() { folders.push(path.clone()) } else { files.push((None, path.clone())) }
        }
        for (values::PluginName(name), plugin) in file.plugins.0 {
            let within = || format!("{}, [plugins.{name}]", path.display());
            if let Some(source) = &plugin.source {
                ensure!(!source.contains("://"), "{}: `source` must be the path of a .wasm file", within());
                files.push((Some(name.clone()), self.places.absolute(source, base)));
            }
            named.insert(name.clone(), resolve(plugin).with_context(within)?);
        }
        let host = Host {
            calls: file.host.calls.map_or(128, |calls| calls.get().into()),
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
        };
        let others = resolve(toml::from_str(&self.flags)?)?;
        let mut config = Config { folders, files, host, http, guard: Arc::default(), named, others };
        config.guard = Arc::new(self.guard(&config)?);
        Ok(config)
    }

    /// Fails if a grant would reach anything of the host's own.
    fn guard(&self, config: &Config) -> anyhow::Result<Guard> {
        let all = || {
            config.named.iter().map(|(name, settings)| (name.as_str(), settings)).chain([("a plugin", &config.others)])
        };
        let protect = |what, readable| move |path: &PathBuf| Protected { path: path.clone(), what, readable };
        let secret_files =
            all().flat_map(|(_, settings)| &settings.secrets).filter_map(|secret| match &secret.source {
                secrets::Source::File(file) => Some(file),
                _ => None,
            });
        // Whoever can write a plugin's file gets that plugin's grants.
        let plugins = config.folders.iter().chain(config.files.iter().map(|(_, file)| file));
        let protected = (self.places.protected())
            .chain(self.file.iter().map(protect("Toolbay's config", false)))
            .chain(secret_files.map(protect("a secret", false)))
            .chain(plugins.map(protect("plugins that Toolbay runs", true)))
            .chain(std::env::current_exe().iter().map(protect("the toolbay program", true)))
            .collect();
        let granted = || all().flat_map(|(name, settings)| settings.folders.iter().map(move |folder| (name, folder)));
        let guard = Guard::new(
            protected,
            granted().filter(|(_, folder)| folder.write).map(|(_, folder)| folder.path.fixed_part()).collect(),
        );
        for (name, folder) in granted() {
            let (path, verb) = (folder.path.as_path(), if folder.write { "write" } else { "read" });
            guard.check(path, folder.write).with_context(|| format!("{name} may not be allowed to {verb} {path:?}"))?;
        }
        Ok(guard)
    }

    /// How the operator can grant `plugin` more.
    pub fn remedy(&self, plugin: &str) -> Remedy {
        let Some(file) = &self.file else {
            return Remedy { before: "To allow it, add to the toolbay command:".into(), after: String::new() };
        };
        let after = if self.is_default_file() {
            String::new()
        } else {
            format!(" --config {}", quote(&file.to_string_lossy()))
        };
        Remedy { before: format!("To allow it, run: toolbay grant {plugin}"), after }
    }
}
