//! Adds a plugin to the config.

pub use super::add_edit::AddRequest;
use super::add_edit::ConfigEdit;
use super::arguments::check_for_tokens;
use super::candidate::{Candidate, ListingWithGrants, OfferWithoutGrants, StandIns, ToolsWithGrants};
use super::catalog_reader::plugin_files;
use super::needs::{self, MissingTerms};
use super::offer::Offer;
use super::progress::Progress;
use super::recipe_offer::RecipeOffer;
use super::service::{ServiceSetup, StoredNames, TOKEN, check_name_claims_no_secret};
use super::start_advice::{advice_for_idle_server, check_grants_could_help};
use super::stored::{Stored, after_edit, before_granting};
use super::{recipes, secrets, sources};
use crate::config::{Config, ConfigSource, Draft, ReplacedVersion, TEMPLATE};
use crate::source::npm::{Location, PackageSet};
use crate::source::openapi::ApiReport;
use crate::source::{Digest, Pin, Remote, Source};
use crate::store::data::Selection;
use anyhow::{Context, bail, ensure};
use std::collections::BTreeMap;
use std::sync::Arc;
use toolbay_sandbox::secrets::Source as SecretSource;
use toolbay_sandbox::{Grant, Needs, quote};

/// A plugin that is being added. The steps are [`prepare`](Self::prepare), a person's consent to `review`, any
/// further grants or [`accept_recipe`](Self::accept_recipe), [`list_with_grants`](Self::list_with_grants) and [`install`](Self::install).
///
/// It holds no lock between steps, since a person may take long. Dropping it leaves everything as it was.
pub struct PendingAdd {
    pub(super) edit: ConfigEdit,
    candidate: Candidate,
    pub review: AddReview,
    /// The variables that its accepted recipe requires, and that have no value.
    unset_variables: BTreeMap<String, String>,
}

/// What a person should know before they accept the plugin.
pub struct AddReview {
    /// The npm packages that it is made of, if any.
    pub packages: Option<Arc<PackageSet>>,
    /// The API that it serves, if it is made of an OpenAPI document.
    pub api: Option<ApiReport>,
    /// Whether that document is the pinned one, and was not read again.
    pub keeps_document: bool,
    pub offer: Offer,
    /// Why the offer has no tools, if the plugin could not list them without grants.
    pub listing_failure: Option<String>,
    /// The other version of the same plugin that this one replaces.
    pub replaced_version: Option<Arc<Pin>>,
    /// Whether it takes over the grants, secrets and stored data of a different plugin.
    pub takes_over_name: bool,
    /// Whether the tenant is new to the config.
    pub makes_tenant: bool,
    /// Whether a plugin that once had this name left data, which this one could read.
    pub finds_earlier_data: bool,
    /// Whether such a plugin left sign-ins, which this one must not get.
    pub finds_earlier_sign_ins: bool,
}

#[derive(Debug)]
pub struct Added {
    /// The digest that a remote plugin is pinned to.
    pub pinned_to: Option<Digest>,
    pub grants: Vec<Grant>,
    /// What it asks for and was not granted, and what it was granted and cannot use.
    pub unmet: Vec<String>,
}

/// The config as it would be with a plugin of a new name. Nothing is fetched or saved.
pub fn config_after_adding(config_source: &ConfigSource, request: AddRequest) -> anyhow::Result<Config> {
    ConfigEdit::new(config_source, request, false).config()
}

impl AddReview {
    /// The offer to show, and to compare with what the plugin lists once it has its grants.
    pub fn offer_to_show(&self) -> Offer {
        match &self.replaced_version {
            Some(old) if self.listing_failure.is_some() => self.offer.with_lists_of(old),
            _ => self.offer.clone(),
        }
    }
}

impl PendingAdd {
    /// Fetches the plugin, and finds out what it offers while it has no grants.
    pub async fn prepare(
        config_source: &ConfigSource,
        request: AddRequest,
        progress: &dyn Progress,
    ) -> anyhow::Result<Self> {
        Self::prepare_with(config_source, request, None, progress).await
    }

    /// Like [`prepare`](Self::prepare), for a source that the operator gave no name. It ignores the request's.
    pub async fn prepare_unnamed(
        config_source: &ConfigSource,
        mut request: AddRequest,
        progress: &dyn Progress,
    ) -> anyhow::Result<Self> {
        let config = config_source.interpret(&Draft::open(config_source)?.text())?;
        let mut namesakes = config.sources.iter().filter(|(_, source)| **source == request.source);
        if request.source.is_service()
            && let Some((name, _)) = namesakes.next()
        {
            let others = namesakes.next().is_some();
            ensure!(!others, "several plugins come from {}; say which you mean with --name", request.source);
            request.name.clone_from(name);
            return Self::prepare(config_source, request, progress).await;
        }
        if !matches!(request.source, Source::Remote(Remote::Openapi(_))) {
            request.name = sources::default_name(&request.source)?;
            // A server that is given a secret is offered no other.
            let names_secret = request.grants.iter().any(|grant| matches!(grant, Grant::Secret(_)));
            if request.source.is_server() && !names_secret {
                check_name_claims_no_secret(config_source, &request.name).await?;
            }
            return Self::prepare(config_source, request, progress).await;
        }
        // Otherwise a document could choose whose grants it takes, by its title.
        ensure!(!request.replace, "say which plugin the API replaces, with --name");
        let mut candidate = Candidate::fetch(config_source, "the document", &request.source, None, progress).await?;
        request.name = sources::name_of_document(&request.source, &candidate.title()?)?;
        candidate.name.clone_from(&request.name);
        Self::prepare_with(config_source, request, Some(candidate), progress).await
    }

    /// `self_named` is a version that has been fetched already, to learn the name that it gives itself.
    async fn prepare_with(
        config_source: &ConfigSource,
        request: AddRequest,
        self_named: Option<Candidate>,
        progress: &dyn Progress,
    ) -> anyhow::Result<Self> {
        check_for_tokens(&request.name, request.args.as_deref().unwrap_or_default())?;
        let stored = before_granting(config_source, request.tenant.as_deref()).await?;
        let before = config_source.interpret(&Draft::open(config_source)?.text())?;
        let is_same_plugin = is_same_plugin(config_source, &before, &request);
        if !is_same_plugin {
            check_name_is_available(&before, &request)?;
        }
        let mut edit = ConfigEdit::new(config_source, request, is_same_plugin);
        edit.check_transport()?;
        if let Some(recipe) = recipes::for_source(&edit.request.source) {
            edit.start_by_recipe(recipe)?;
        }
        let (candidate, OfferWithoutGrants { offer, listing_failure }) = match self_named {
            Some(candidate) => {
                check_name_claims_no_secret(config_source, &candidate.name).await?;
                let offer = candidate.offer_without_grants(progress).await?;
                (candidate, offer)
            }
            None => find_version(&edit, progress).await?,
        };
        if let Source::Remote(source) = edit.request.source.clone()
            && edit.request.source.is_service()
        {
            let plugin = edit.request.name.clone();
            let api = candidate.api().map(|report| report.api);
            let stored_names = StoredNames::new(&before, &plugin, api.as_deref());
            let tenant = edit.tenant().to_owned();
            stored_names.give_to(&mut edit.request.grants, config_source, &before, &tenant).await;
            let service =
                ServiceSetup { source, api, stored_names, private_addresses: Vec::new(), picked_credential: None };
            edit.start_service(service).await?;
        }
        needs::add_declared_places(&offer.manifest.needs, &mut edit.request.grants);

        let name = edit.request.name.as_str();
        let mut replaced_version = None;
        if is_same_plugin
            && let Some(old) = current_pin(&before, name)
            && candidate.digest() != Some(&old.digest)
        {
            replaced_version = Some(old.clone());
        }
        let takes_over_name = !is_same_plugin && before.named().contains(name);
        let makes_tenant = before.roster(edit.tenant()).is_none();
        let mut finds_earlier_data = false;
        let mut finds_earlier_sign_ins = false;
        if let Some(stored) = stored
            && !is_same_plugin
            && !takes_over_name
        {
            let selection = Selection { plugin: Some(name.into()), ..Selection::default() };
            let earlier = stored.standing.dataset.contents(&selection).await.unwrap_or_default();
            finds_earlier_data = !earlier.spaces.is_empty();
            finds_earlier_sign_ins = !earlier.secrets.is_empty();
        }
        let review = AddReview {
            packages: candidate.packages(),
            api: candidate.api(),
            keeps_document: current_pin(&edit.config()?, name).is_some_and(|pin| pin.openapi.is_some()),
            offer,
            listing_failure,
            replaced_version,
            takes_over_name,
            makes_tenant,
            finds_earlier_data,
            finds_earlier_sign_ins,
        };
        Ok(Self { edit, candidate, review, unset_variables: BTreeMap::new() })
    }

    pub fn name(&self) -> &str {
        &self.edit.request.name
    }

    /// The name under which the value of one of its secrets is stored, or would be. It is `None` if the value is
    /// elsewhere, or if each tenant of the template has its own.
    pub fn stored_name_of(&self, secret: &str) -> anyhow::Result<Option<String>> {
        if self.edit.tenant() == TEMPLATE {
            return Ok(None);
        }
        let held = self.edit.held_with(&[])?;
        if let Some(granted) = held.secrets.iter().find(|granted| granted.name == secret) {
            return Ok(if let SecretSource::Stored(name) = &granted.source { Some(name.clone()) } else { None });
        }
        let offered = self.edit.recipe(&held)?.and_then(|mut recipe| recipe.secrets.remove(secret)?.stored);
        Ok(Some(offered.unwrap_or_else(|| secret.into())))
    }

    pub async fn has_stored_value(&self, stored_name: &str) -> bool {
        secrets::is_stored(&self.edit.config_source, self.edit.tenant(), stored_name).await
    }

    pub async fn store_value(&self, stored_name: &str, value: &str) -> anyhow::Result<()> {
        let secret = secrets::StoredSecret::new(&self.edit.config_source, self.edit.tenant(), None, stored_name)?;
        secret.set(value).await.with_context(|| format!("cannot store {stored_name}"))
    }

    /// The grants that installing it will add.
    pub fn grants(&self) -> &[Grant] {
        &self.edit.request.grants
    }

    /// What the plugin asks for, and would not have if it were installed now.
    pub fn missing_needs(&self) -> anyhow::Result<Needs> {
        let config = self.edit.config()?;
        match config.settings(self.edit.tenant(), &self.edit.request.name) {
            Some(settings) => Ok(needs::missing(&self.review.offer.manifest.needs, settings)),
            None => Ok(Needs::default()),
        }
    }

    /// The places and the `reveal` that it declares for the secrets that it would have, and that those would lack.
    pub fn missing_terms(&self) -> anyhow::Result<Vec<MissingTerms>> {
        let config = self.edit.config()?;
        let settings = config.settings(self.edit.tenant(), &self.edit.request.name);
        Ok(settings
            .map(|settings| needs::missing_terms(&self.review.offer.manifest.needs, settings))
            .unwrap_or_default())
    }

    /// What its recipe would add to the grants that it has now, if it has a recipe and that adds any.
    pub async fn recipe_offer(&self) -> anyhow::Result<Option<RecipeOffer>> {
        let held = self.edit.held_with(&[])?;
        let Some(recipe) = self.edit.recipe(&held)? else { return Ok(None) };
        let mut offer = RecipeOffer::new(&recipe, &held, self.grants())?;
        for name in offer.needs.secrets.keys() {
            if self.has_stored_value(offer.stored_name(name)).await {
                offer.stored_secrets.insert(name.clone());
            }
        }
        // A server says for itself whether it wants a token, so nobody is asked for one before that.
        if self.edit.request.source.is_server() && !offer.stored_secrets.contains(TOKEN) {
            offer.needs.secrets.remove(TOKEN);
        }
        Ok(if offer.is_empty() { None } else { Some(offer) })
    }

    /// Adds the grants that its recipe offers. Add the values of variables and store those of optional secrets first,
    /// since the offer depends on both.
    pub async fn accept_recipe(&mut self) -> anyhow::Result<()> {
        if let Some(offer) = self.recipe_offer().await? {
            self.add_grants(offer.grants()?);
            self.unset_variables = offer.needs.env;
        }
        Ok(())
    }

    /// The error says why the config would refuse this grant, or why the recipe could not use it.
    pub fn check_grant(&self, grant: &Grant) -> anyhow::Result<()> {
        let held = self.edit.held_with(std::slice::from_ref(grant))?;
        if let Some(recipe) = self.edit.recipe(&held)? {
            RecipeOffer::new(&recipe, &held, self.grants())?;
        }
        Ok(())
    }

    pub fn add_grants(&mut self, grants: Vec<Grant>) {
        self.edit.request.grants.extend(grants);
    }

    /// Sets a key of the plugin's own table that no grant stands for, such as `["limits", "timeout"]`.
    pub fn set_key(&mut self, keys: &[&str], value: toml_edit::Value) {
        self.edit.other_keys.push((keys.iter().map(|key| key.to_string()).collect(), value));
    }

    /// Runs the plugin with its grants, so call this only once the review has been accepted.
    pub async fn list_with_grants(&self, progress: &dyn Progress) -> anyhow::Result<ListingWithGrants> {
        let config = self.edit.config()?;
        let tenant = self.edit.request.tenant.as_deref();
        let mut listing = self.candidate.list_with_grants(config, tenant, &self.review.offer, progress).await?;
        // Nothing records the tools of a local file, so there is nothing to review again.
        if self.candidate.digest().is_none() {
            listing.tools = ToolsWithGrants::AsReviewed;
        }
        Ok(listing)
    }

    /// What to tell the operator of a server that will be added and serve no tool, or `None` if it will serve some.
    ///
    /// It fails if no grant could make the server start.
    pub fn advice_if_idle(&self, listing: &ListingWithGrants) -> anyhow::Result<Option<String>> {
        let AddRequest { name, source, tenant, .. } = &self.edit.request;
        let failure = match &listing.tools {
            _ if !self.review.offer.manifest.stateful || source.is_service() => return Ok(None),
            ToolsWithGrants::Unavailable(cause) => Some(cause.as_str()),
            ToolsWithGrants::AsReviewed if self.review.offer.tools.is_empty() => None,
            ToolsWithGrants::Different(offer) if offer.tools.is_empty() => None,
            _ => return Ok(None),
        };
        let mut command = format!("toolbay add {} --name {name}", quote(&source.to_string()));
        if let Some(tenant) = tenant {
            command += &format!(" --tenant {}", quote(tenant));
        }
        command += &self.edit.config_source.config_flag();
        let grants = self.edit.held_with(&[])?;
        // A server with a recipe is known to start once it has all that the recipe says.
        if let Some(failure) = failure
            && recipes::for_source(source).is_none()
        {
            check_grants_could_help(name, failure, &grants)?;
        }
        Ok(Some(advice_for_idle_server(name, failure, &grants, &command)))
    }

    /// `accepted` is the last offer that the person agreed to.
    pub async fn install(self, accepted: Offer) -> anyhow::Result<Added> {
        let request = &self.edit.request;
        let mut needs = accepted.manifest.needs.clone();
        needs.env.extend(self.unset_variables);
        self.candidate.install(accepted, self.edit.draft_with(&request.grants)?, ReplacedVersion::Remember)?;

        let config = self.edit.config_source.load()?;
        let mut unmet = Vec::new();
        if let Some(settings) = config.settings(self.edit.tenant(), &request.name) {
            let remedy = self.edit.config_source.remedy(request.tenant.as_deref());
            let needs = needs::declared(needs, Some(&request.source), settings);
            unmet = needs::unmet(&request.name, &needs, settings, &remedy);
            unmet.extend(needs::narrowed_secrets(&request.name, &needs, settings, &remedy));
            if let Ok(stored) = Stored::open(&self.edit.config_source) {
                unmet.extend(
                    needs::unreadable_secrets(&request.name, self.edit.tenant(), settings, &*stored.data).await,
                );
            }
        }
        unmet.extend(after_edit(&self.edit.config_source).await);
        let mut grants = self.edit.request.grants;
        if let Some(oauth) = &self.edit.oauth {
            grants.extend(oauth.grants()?);
        }
        Ok(Added { pinned_to: self.candidate.digest().cloned(), grants, unmet })
    }
}

/// Adding a source that is pinned already keeps the pinned version, since moving to another is what an update does.
async fn find_version(edit: &ConfigEdit, progress: &dyn Progress) -> anyhow::Result<(Candidate, OfferWithoutGrants)> {
    let AddRequest { name, source, .. } = &edit.request;
    let after = edit.config()?;
    // Whoever adds a package from this machine again expects what is there now.
    let is_local_package = source.npm().is_some_and(|package| matches!(package.location, Location::Path(_)));
    if !is_local_package && let Some(pin) = current_pin(&after, name) {
        let candidate = Candidate::restore(&edit.config_source, pin, progress).await?;
        return Ok((candidate, OfferWithoutGrants { offer: Offer::recorded(pin), listing_failure: None }));
    }
    let signer_key = after.pinned.get(name).and_then(|pinned| pinned.key.as_deref());
    let mut candidate = Candidate::fetch(&edit.config_source, name, source, signer_key, progress).await?;
    candidate.stand_ins = StandIns::of(&after, edit.request.tenant.as_deref(), name);
    let offer = candidate.offer_without_grants(progress).await?;
    Ok((candidate, offer))
}

fn current_pin<'a>(config: &'a Config, plugin: &str) -> Option<&'a Arc<Pin>> {
    config.pinned.get(plugin)?.pin.as_ref().ok()
}

fn is_same_plugin(config_source: &ConfigSource, config: &Config, request: &AddRequest) -> bool {
    match (config.sources.get(&request.name), &request.source) {
        (Some(Source::Remote(old)), Source::Remote(new)) => old.is_version_of(new),
        (_, Source::Path(path)) => plugin_files(config).get(&request.name) == Some(&config_source.absolute(path)),
        (old, new) => old == Some(new),
    }
}

/// Grants follow a name, so a different plugin takes one over only when the operator says so.
fn check_name_is_available(config: &Config, request: &AddRequest) -> anyhow::Result<()> {
    let name = request.name.as_str();
    if !config.sources.contains_key(name)
        && let Some(file) = plugin_files(config).get(name)
    {
        bail!("{} has the name {name}; run `toolbay remove {name}` first, or add --name", file.display());
    }
    ensure!(
        request.replace || !config.named().contains(name),
        "the config has a plugin named {name}; to give this one its place, grants and data, add --replace, or \
         else choose a --name"
    );
    Ok(())
}
