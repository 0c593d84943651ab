//! A version of a plugin that is on this machine and has yet to be accepted.

use super::catalog_reader::{CatalogReader, ListsToPin, PluginReader};
use super::offer::Offer;
use super::pins;
use super::progress::Progress;
use super::{recipe_launch, recipes};
use crate::app::machine_of;
use crate::config::{Config, ConfigSource, DEFAULT_TENANT, Draft, ReplacedVersion};
use crate::skills::SkillSet;
use crate::source::npm::PackageSet;
use crate::source::openapi::ApiReport;
use crate::source::{
    Digest, Latest, Pin, RecordedLists, Remote, Source, StoreLease, SweepCause, cosign, is_secure, standard_is_missing,
};
use anyhow::{Context, ensure};
use parking_lot::Mutex;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use toolbay_sandbox::Summary;

/// It lets a plugin be compiled and asked what it offers while the config does not name it yet.
///
/// A file that was fetched for it is deleted when it is dropped, unless it has been installed.
pub struct Candidate {
    config_source: ConfigSource,
    pub name: String,
    pub file: PathBuf,
    pub stand_ins: StandIns,
    fetched: Option<Fetched>,
    /// What a stateful plugin listed with its grants, which its pin will record.
    lists: Mutex<Option<RecordedLists>>,
}

/// What a candidate is started with while it has no grants, since many servers exit at once without them.
#[derive(Default, Serialize)]
pub struct StandIns {
    pub args: Vec<String>,
    /// No secret's value is among these.
    pub env: BTreeMap<String, String>,
    /// Only a remote server that is being inspected has a host.
    pub network: Vec<String>,
}

impl StandIns {
    /// The arguments that `config` gives the plugin, a placeholder for each of its secrets, and what its recipe says
    /// that it needs to start.
    pub fn of(config: &Config, tenant: Option<&str>, plugin: &str) -> Self {
        let tenant = tenant.unwrap_or_else(|| holder_of_grants(config, plugin));
        let Some(settings) = config.settings(tenant, plugin) else { return Self::default() };
        let placeholders = settings.grants.secrets.iter().map(|secret| (secret.name.clone(), secret.placeholder()));
        let mut env: BTreeMap<_, _> = placeholders.collect();
        if let Some(recipe) = config.sources.get(plugin).and_then(recipes::for_source) {
            env.extend(recipe_launch::stand_ins(recipe));
        }
        Self { args: settings.grants.args.clone(), env, network: Vec::new() }
    }

    /// What its recipe says that a server needs to start, for a source that no config names.
    pub fn of_source(source: &Source) -> Self {
        if let Source::Remote(Remote::Mcp(url)) = source
            && is_secure(url)
        {
            return Self { network: vec![url.origin().ascii_serialization()], ..Self::default() };
        }
        let Some(recipe) = recipes::for_source(source) else { return Self::default() };
        Self { args: recipe.args.clone(), env: recipe_launch::stand_ins(recipe), network: Vec::new() }
    }
}

struct Fetched {
    source: Remote,
    version: Latest,
    /// It keeps other commands from deleting the file. One that is pinned already needs none.
    lease: Option<StoreLease>,
}

/// What a candidate offers when it can reach nothing, which is all that its code may do before it is accepted.
pub struct OfferWithoutGrants {
    pub offer: Offer,
    /// Why the offer has no tools, if the plugin could not list them.
    pub listing_failure: Option<String>,
}

/// What an accepted candidate lists once it has its grants. Those are the tools that a lock file must record.
#[derive(Debug)]
pub struct ListingWithGrants {
    pub tools: ToolsWithGrants,
    /// Why each entry that will not be served is left out.
    pub left_out: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum ToolsWithGrants {
    /// They are the tools that were reviewed, or the plugin is `dynamic` and may list any.
    AsReviewed,
    /// They differ, so this offer needs a review of its own.
    Different(Box<Offer>),
    /// The plugin cannot list its tools, for this reason.
    Unavailable(String),
}

impl ListingWithGrants {
    pub fn is_unavailable(&self) -> bool {
        matches!(self.tools, ToolsWithGrants::Unavailable(_))
    }
}

impl Candidate {
    /// With `signer_key`, a remote plugin must have been signed by the key in that file.
    pub async fn fetch(
        config_source: &ConfigSource,
        name: &str,
        source: &Source,
        signer_key: Option<&Path>,
        progress: &dyn Progress,
    ) -> anyhow::Result<Self> {
        let user_folders = &config_source.user_folders;
        match source {
            Source::Path(path) => Ok(Self::local(config_source, name, user_folders.absolute(path, Path::new("")))),
            Source::Standard(standard) => {
                let file = user_folders.standard(standard);
                ensure!(file.exists(), standard_is_missing(&file));
                Ok(Self::local(config_source, name, file))
            }
            Source::Remote(remote) => {
                let key = signer_key.map(cosign::Key::read).transpose()?;
                let download = progress.fetching(name);
                let lease = Some(user_folders.store().lease()?);
                let version = remote.fetch(key.as_ref(), &machine_of(config_source), &*download).await?;
                Ok(Self::in_store(config_source, name, Fetched { source: remote.clone(), version, lease }))
            }
        }
    }

    /// A version that the lock file has already.
    pub async fn restore(config_source: &ConfigSource, pin: &Pin, progress: &dyn Progress) -> anyhow::Result<Self> {
        config_source.sweep_store(SweepCause::Serving(&pin.name, &pin.digest));
        let download = progress.fetching(&pin.name);
        let version = Latest {
            digest: pin.digest.clone(),
            component: pin.restore(&machine_of(config_source), &*download).await?,
            npm: pin.npm.clone(),
            openapi: pin.openapi.as_ref().map(ApiReport::recorded),
            image: pin.image.clone(),
            signature: pin.signature.clone(),
        };
        let restored =
            Self::in_store(config_source, &pin.name, Fetched { source: pin.source.clone(), version, lease: None });
        // A server that is down just now keeps its record.
        if pin.source.is_server() {
            restored.lists.lock().clone_from(&pin.lists);
        }
        Ok(restored)
    }

    pub fn local(config_source: &ConfigSource, name: &str, file: PathBuf) -> Self {
        Self {
            config_source: config_source.clone(),
            name: name.into(),
            file,
            stand_ins: StandIns::default(),
            fetched: None,
            lists: Mutex::default(),
        }
    }

    fn in_store(config_source: &ConfigSource, name: &str, fetched: Fetched) -> Self {
        let file = fetched.version.component.file.clone();
        Self {
            config_source: config_source.clone(),
            name: name.into(),
            file,
            stand_ins: StandIns::default(),
            fetched: Some(fetched),
            lists: Mutex::default(),
        }
    }

    /// The digest that installing it would pin. A local file is not pinned, and has none.
    pub fn digest(&self) -> Option<&Digest> {
        self.fetched.as_ref().map(|fetched| &fetched.version.digest)
    }

    /// The image that it was taken out of, if any.
    pub fn image(&self) -> Option<&Digest> {
        self.fetched.as_ref()?.version.image.as_ref()
    }

    /// The npm packages that it was built of, if any.
    pub fn packages(&self) -> Option<Arc<PackageSet>> {
        self.fetched.as_ref()?.version.npm.clone()
    }

    /// The API that it serves, if it is made of an OpenAPI document.
    pub fn api(&self) -> Option<ApiReport> {
        self.fetched.as_ref()?.version.openapi.clone()
    }

    /// The name in its manifest.
    pub fn title(&self) -> anyhow::Result<String> {
        Ok(Summary::read(&self.file)?.manifest.unwrap_or_default().name)
    }

    fn source(&self) -> Option<&Remote> {
        self.fetched.as_ref().map(|fetched| &fetched.source)
    }

    pub async fn compile_without_grants(&self, progress: &dyn Progress) -> anyhow::Result<PluginReader> {
        let config_source = ConfigSource::empty(self.config_source.user_folders.clone());
        let tables = BTreeMap::from([("plugins", BTreeMap::from([(&self.name, &self.stand_ins)]))]);
        let config = config_source.interpret(&toml::to_string(&tables)?)?;
        self.compile(config_source, config, DEFAULT_TENANT, progress).await
    }

    /// Compiles it as the only plugin of `config`.
    async fn compile(
        &self,
        config_source: ConfigSource,
        mut config: Config,
        tenant: &str,
        progress: &dyn Progress,
    ) -> anyhow::Result<PluginReader> {
        let file = self.file.display();
        ensure!(self.file.exists(), "there is no file {file}; a registry's reference begins with oci://");
        config.folders.clear();
        config.pinned.clear();
        config.files = vec![(Some(self.name.clone()), self.file.clone())];
        let refusal = match &self.fetched {
            Some(fetched) => format!("{} is not a plugin", fetched.source),
            None => format!("{file} is not a plugin"),
        };
        let catalog = CatalogReader::new(config_source, config)?;
        let plugin = catalog.plugins(tenant).unwrap_or_default().pop().context(refusal.clone())?;
        let _compiling = progress.compiling(&self.name);
        plugin.code().await.map_err(anyhow::Error::msg).context(refusal)?;
        Ok(plugin)
    }

    pub async fn offer_without_grants(&self, progress: &dyn Progress) -> anyhow::Result<OfferWithoutGrants> {
        let plugin = self.compile_without_grants(progress).await?;
        let code = plugin.code().await.map_err(anyhow::Error::msg)?;
        let manifest = code.manifest.clone().unwrap_or_default();
        let mut offer = Offer { manifest, skills: SkillSet::of_code(&code).records(), ..Offer::default() };
        // An API's operations are reviewed in place of its tools, and a server lists nothing with no network.
        if matches!(self.source(), Some(Remote::Openapi(_) | Remote::Mcp(_))) {
            offer.instructions = code.summary().has_introduction.then(String::new);
            return Ok(OfferWithoutGrants { offer, listing_failure: None });
        }
        let mut listing_failure = None;
        match plugin.lists_to_pin().await {
            Ok(listed) => {
                offer.tools = listed.tools;
                offer.instructions = listed.instructions;
            }
            Err(cause) => {
                // The pin must still show that there are instructions to wait for.
                offer.instructions = code.summary().has_introduction.then(String::new);
                listing_failure = Some(cause);
            }
        }
        Ok(OfferWithoutGrants { offer, listing_failure })
    }

    /// Runs it with the grants that `config` gives its name, so call this only once `reviewed` has been accepted.
    pub async fn list_with_grants(
        &self,
        config: Config,
        tenant: Option<&str>,
        reviewed: &Offer,
        progress: &dyn Progress,
    ) -> anyhow::Result<ListingWithGrants> {
        let tenant = tenant.unwrap_or_else(|| holder_of_grants(&config, &self.name)).to_owned();
        let plugin = self.compile(self.config_source.clone(), config, &tenant, progress).await?;
        let ListsToPin { tools, prompts, instructions, record } = match plugin.lists_to_pin().await {
            Ok(listed) => listed,
            Err(cause) => {
                return Ok(ListingWithGrants { tools: ToolsWithGrants::Unavailable(cause), left_out: Vec::new() });
            }
        };
        *self.lists.lock() = record;
        let mut offer = Offer { tools, instructions, ..reviewed.clone() };
        if self.source().is_some_and(Remote::is_server) {
            offer.prompts = prompts;
        }
        // Even a plugin whose tools may change is shown with them once.
        let may_differ = plugin.settings().dynamic && !reviewed.tools.is_empty();
        let pins_tools = self.source().is_none_or(Remote::pins_tools);
        let tools = if offer == *reviewed || may_differ || !pins_tools {
            ToolsWithGrants::AsReviewed
        } else {
            ToolsWithGrants::Different(Box::new(offer))
        };
        let left_out = plugin.served_entries().await.map(|served| served.left_out).unwrap_or_default();
        Ok(ListingWithGrants { tools, left_out })
    }

    /// The record of its lists that a pin of `accepted` would have.
    pub fn lists_to_record(&self, accepted: &Offer) -> Option<RecordedLists> {
        let mut record = self.lists.lock().clone()?.abridged(&accepted.tools);
        // The pin itself has a server's prompts, as they were accepted.
        if self.source().is_some_and(Remote::is_server) {
            record.prompts.clear();
        }
        Some(record)
    }

    /// Pins it if it is remote, and saves `draft`.
    pub fn install(&self, accepted: Offer, draft: Draft, replaced: ReplacedVersion) -> anyhow::Result<()> {
        self.config_source.interpret(&draft.text())?;
        let pin = self.fetched.as_ref().map(|Fetched { source, version, .. }| Pin {
            name: self.name.clone(),
            source: source.clone(),
            digest: version.digest.clone(),
            npm: version.npm.clone(),
            openapi: version.openapi.as_ref().map(|report| report.api.clone()),
            image: version.image.clone(),
            signature: version.signature.clone(),
            lists: self.lists_to_record(&accepted),
            manifest: accepted.manifest,
            instructions: accepted.instructions,
            tools: accepted.tools,
            prompts: accepted.prompts,
            skills: accepted.skills,
        });
        pins::install(&self.config_source, draft, &self.name, pin, replaced)
    }
}

impl Drop for Candidate {
    fn drop(&mut self) {
        if let Some(Fetched { version, lease, .. }) = self.fetched.take() {
            drop(lease);
            self.config_source.sweep_store(SweepCause::DoneWith(&version.digest));
        }
    }
}

/// On a host for tenants it is they who have the grants, so this is the first tenant that has the plugin.
fn holder_of_grants<'a>(config: &'a Config, plugin: &str) -> &'a str {
    for (tenant, roster) in config.tenants.iter().flat_map(|tenants| &tenants.rosters) {
        if roster.plugins.contains_key(plugin) {
            return tenant;
        }
    }
    DEFAULT_TENANT
}
