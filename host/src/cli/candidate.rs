//! A version of a plugin that is on this machine and has yet to be accepted.

use super::prompt::{self, Consent};
use super::review::Offer;
use super::terminal::{note, show};
use crate::catalog::{Catalog, Plugin};
use crate::config::{Config, ConfigSource, DEFAULT_TENANT, Draft, Lock, UserFolders};
use crate::source::{Digest, Latest, Pin, Remote, Source, cosign};
use anyhow::{Context, anyhow};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Candidate<'a> {
    config_source: &'a ConfigSource,
    pub name: String,
    pub file: PathBuf,
    remote: Option<(Remote, Latest)>,
}

/// A source as it is typed: a bare word is a standard plugin, and a path starts at the working directory.
pub fn source(given: &str, user_folders: &UserFolders) -> anyhow::Result<Source> {
    if !given.contains(['/', '\\', '.', ':']) {
        return format!("standard:{given}")
            .parse()
            .context("a source is a .wasm file, a URL, oci://… or a standard plugin");
    }
    Ok(match given.parse()? {
        Source::Path(path) => Source::Path(user_folders.portable(&path)?),
        other => other,
    })
}

/// What a source's plugin is called, unless the operator says. A plugin's own word could claim another's grants.
pub fn name(source: &Source) -> anyhow::Result<String> {
    let file = match source {
        Source::Path(path) => path.clone(),
        Source::Standard(name) => (*name).into(),
        Source::Remote(Remote::Url(url)) => percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy().into(),
        Source::Remote(Remote::Oci(reference)) => format!("{}.wasm", reference.repository().trim_end_matches(".wasm")),
    };
    crate::catalog::plugin_name(Path::new(&file))
        .map_err(|_| anyhow!("{source} gives no name for a plugin; add --name"))
}

impl<'a> Candidate<'a> {
    pub async fn fetch(
        config_source: &'a ConfigSource,
        name: &str,
        source: &Source,
        key: Option<&Path>,
    ) -> anyhow::Result<Self> {
        let (user_folders, mut remote) = (&config_source.user_folders, None);
        let file = match source {
            Source::Path(path) => user_folders.absolute(path, Path::new("")),
            Source::Standard(name) => {
                let file = user_folders.standard(name);
                anyhow::ensure!(file.exists(), crate::source::standard_is_missing(&file));
                file
            }
            Source::Remote(source) => {
                let key = key.map(cosign::Key::read).transpose()?;
                let latest = source.fetch(key.as_ref(), &user_folders.store(), &prompt::download(name)).await?;
                user_folders.store().path(&remote.insert((source.clone(), latest)).1.digest)
            }
        };
        Ok(Self { config_source, name: name.into(), file, remote })
    }

    pub fn local(config_source: &'a ConfigSource, name: &str, file: PathBuf) -> Self {
        Self { config_source, name: name.into(), file, remote: None }
    }

    /// The version that is pinned already.
    pub async fn restore(config_source: &'a ConfigSource, pin: &Pin) -> anyhow::Result<Self> {
        let store = config_source.user_folders.store();
        pin.restore(&store, &prompt::download(&pin.name)).await?;
        let latest = Latest { digest: pin.digest.clone(), signature: pin.signature.clone() };
        Ok(Self {
            config_source,
            name: pin.name.clone(),
            file: store.path(&pin.digest),
            remote: Some((pin.source.clone(), latest)),
        })
    }

    pub fn latest(&self) -> Option<&Latest> {
        self.remote.as_ref().map(|(_, latest)| latest)
    }

    /// Compiles it, as the only plugin of `config`, or else with no grants.
    pub async fn load(&self, config: Option<Config>, tenant: &str) -> anyhow::Result<Arc<Plugin>> {
        let config_source = ConfigSource {
            file: self.config_source.file.clone().filter(|_| config.is_some()),
            ..self.config_source.clone()
        };
        let mut config = config.map_or_else(|| config_source.load(), Ok)?;
        (config.folders, config.pinned) = Default::default();
        config.files = vec![(Some(self.name.clone()), self.file.clone())];
        let refusal = || match &self.remote {
            Some((source, _)) => format!("{source} is not a plugin"),
            None => format!("{} is not a plugin", self.file.display()),
        };
        anyhow::ensure!(
            self.file.exists(),
            "there is no file {}; a registry's reference begins with oci://",
            self.file.display()
        );
        let catalog = Catalog::with(config_source, config)?;
        let plugin = catalog.tenant(tenant).and_then(|tenant| tenant.view().plugin(&self.name).cloned());
        let (plugin, _spinner) = (plugin.with_context(refusal)?, prompt::spinner(format!("Compiling {}", self.name)));
        plugin.code().await.map_err(anyhow::Error::msg).with_context(refusal)?;
        Ok(plugin)
    }

    /// What it offers when it can reach nothing, which is all that code may do before it is accepted.
    pub async fn offer(&self) -> anyhow::Result<Offer> {
        let plugin = self.load(None, DEFAULT_TENANT).await?;
        let tools = plugin.definitions().await;
        let tools = tools.inspect_err(|why| note(&format!("With no grants, {why}"))).unwrap_or_default();
        Ok(Offer { manifest: plugin.manifest().await.unwrap_or_default(), tools })
    }

    /// A plugin may list other tools once it has its grants, and those are the ones to record.
    /// `None` if they differ from `shown` and are declined. With `must_list`, a failure to list is an error.
    pub async fn offer_under(
        &self,
        config: Config,
        tenant: Option<&str>,
        shown: &Offer,
        consent: &Consent,
        must_list: bool,
    ) -> anyhow::Result<Option<Offer>> {
        // On a host for tenants, it is they who have the grants.
        let mut rosters = config.tenants.iter().flat_map(|tenants| &tenants.rosters);
        let holder = rosters.find(|(_, roster)| roster.plugins.contains_key(&self.name)).map(|(name, _)| name.clone());
        let tenant = tenant.or(holder.as_deref()).unwrap_or(DEFAULT_TENANT);
        let (name, plugin) = (&self.name, self.load(Some(config), tenant).await?);
        let tools = match plugin.definitions().await {
            Ok(tools) if tools != shown.tools && !plugin.settings.dynamic => tools,
            Ok(_) => return Ok(Some(shown.clone())),
            Err(why) if must_list && shown.tools.is_empty() => anyhow::bail!(why),
            Err(why) => {
                note(&format!("{name} is not served yet: {why}"));
                return Ok(Some(shown.clone()));
            }
        };
        let offer = Offer { tools, ..shown.clone() };
        show(&format!("With its grants, {name} lists other definitions:"))?;
        offer.show_changes(shown)?;
        Ok(consent.given("Accept these?")?.then_some(offer))
    }

    /// Records it, and saves `draft`. A server that looks between any two steps finds a version to serve.
    pub fn install(&self, offer: Offer, draft: Draft) -> anyhow::Result<()> {
        self.config_source.interpret(&draft.text())?;
        let path = self.config_source.lock_file();
        let mut lock = Lock::read(&path)?;
        if let Some((source, Latest { digest, signature })) = &self.remote {
            let (name, source) = (self.name.clone(), source.clone());
            let replaced = lock.find(&name, &source).map(|pin| pin.digest.clone());
            let Offer { manifest, tools } = offer;
            lock.set(Pin { name, source, digest: digest.clone(), signature: signature.clone(), manifest, tools });
            lock.write(self.config_source)?;
            replaced.inspect(|old| sweep(self.config_source, old));
        }
        draft.save(false)?;
        unpin(self.config_source, &self.name, self.remote.as_ref().map(|(source, _)| source))
    }
}

/// What was fetched and not accepted is not kept.
impl Drop for Candidate<'_> {
    fn drop(&mut self) {
        self.latest().inspect(|latest| sweep(self.config_source, &latest.digest));
    }
}

/// Drops a plugin's pins and their files, but for that of the source `kept`.
pub fn unpin(config_source: &ConfigSource, name: &str, kept: Option<&Remote>) -> anyhow::Result<()> {
    let (_turn, path) = (Draft::open(config_source)?, config_source.lock_file());
    let mut lock = Lock::read(&path)?;
    let dropped: Vec<_> = lock.plugins.extract_if(.., |pin| pin.name == name && Some(&pin.source) != kept).collect();
    if !dropped.is_empty() {
        lock.write(config_source)?;
    }
    dropped.iter().for_each(|pin| sweep(config_source, &pin.digest));
    Ok(())
}

fn sweep(config_source: &ConfigSource, digest: &Digest) {
    let store = config_source.user_folders.store();
    if store.enrol(&config_source.lock_file()).is_ok() {
        store.sweep(digest);
    }
}
