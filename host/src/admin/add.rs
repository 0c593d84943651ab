//! Adds a plugin to the config.

use super::arguments::check_for_tokens;
use super::candidate::{Candidate, ListingWithGrants, OfferWithoutGrants, StandIns, ToolsWithGrants};
use super::catalog_reader::plugin_files;
use super::needs::{self, MissingTerms};
use super::offer::Offer;
use super::progress::Progress;
use super::recipe_offer::RecipeOffer;
use super::recipes::{self, Recipe};
use super::start_advice::{advice_for_idle_server, check_grants_could_help};
use super::stored::{Stored, after_edit, before_granting};
use super::{recipe_launch, secrets};
use crate::config::{Config, ConfigSource, DEFAULT_TENANT, Draft, ReplacedVersion, Sharing};
use crate::source::npm::{Location, PackageSet};
use crate::source::{Digest, Pin, Source};
use crate::store::data::Selection;
use anyhow::{bail, ensure};
use std::collections::BTreeMap;
use std::sync::Arc;
use toolbay_sandbox::{Grant, Grants, Needs, quote};

/// What the operator asks to add.
pub struct AddRequest {
    pub name: String,
    pub source: Source,
    /// The tenant that gets the plugin and the grants. Without one, the grants go in the plugin's own table.
    pub tenant: Option<String>,
    pub grants: Vec<Grant>,
    /// Its command line. With `None`, another version of the same plugin keeps the one that it has.
    pub args: Option<Vec<String>>,
    /// Whether the folders among `grants` are marked as shared.
    pub sharing: Sharing,
    /// The file of the key that must have signed the plugin, as the config will spell it.
    pub signed_by: Option<String>,
    /// Whether its tools are served even when they differ from those recorded.
    pub dynamic: bool,
    /// Whether it may take the place of another plugin that has this name.
    pub replace: bool,
}

/// A plugin that is being added. The steps are [`prepare`](Self::prepare), a person's consent to `review`, any
/// further grants or [`accept_recipe`](Self::accept_recipe), [`list_with_grants`](Self::list_with_grants) and [`install`](Self::install).
///
/// It holds no lock between steps, since a person may take long. Dropping it leaves everything as it was.
pub struct PendingAdd {
    edit: ConfigEdit,
    candidate: Candidate,
    pub review: AddReview,
    /// The variables that its accepted recipe requires, and that have no value.
    unset_variables: BTreeMap<String, String>,
}

/// What a person should know before they accept the plugin.
pub struct AddReview {
    /// The npm packages that it is made of, if any.
    pub packages: Option<Arc<PackageSet>>,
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
}

#[derive(Debug)]
pub struct Added {
    /// The digest that a remote plugin is pinned to.
    pub pinned_to: Option<Digest>,
    pub grants: Vec<Grant>,
    /// What it asks for and was not granted, and what it was granted and cannot use.
    pub unmet: Vec<String>,
}

/// The change to the config. Each step makes it anew, so that another editor's change in between is kept.
struct ConfigEdit {
    config_source: ConfigSource,
    request: AddRequest,
    /// Whether the name belongs to some version of this plugin already.
    is_same_plugin: bool,
    /// Keys of the plugin's own table that no grant stands for, each with the keys that lead to it.
    other_keys: Vec<(Vec<String>, toml_edit::Value)>,
}

/// The config as it would be with a plugin of a new name. Nothing is fetched or saved.
pub fn config_after_adding(config_source: &ConfigSource, request: AddRequest) -> anyhow::Result<Config> {
    ConfigEdit { config_source: config_source.clone(), request, is_same_plugin: false, other_keys: Vec::new() }.config()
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
        check_for_tokens(&request.name, request.args.as_deref().unwrap_or_default())?;
        let stored = before_granting(config_source, request.tenant.as_deref()).await?;
        let before = config_source.interpret(&Draft::open(config_source)?.text())?;
        let is_same_plugin = is_same_plugin(config_source, &before, &request);
        if !is_same_plugin {
            check_name_is_available(&before, &request)?;
        }
        let mut edit =
            ConfigEdit { config_source: config_source.clone(), request, is_same_plugin, other_keys: Vec::new() };
        if let Some(recipe) = edit.recipe() {
            edit.start_by_recipe(recipe)?;
        }
        let (candidate, OfferWithoutGrants { offer, listing_failure }) = find_version(&edit, progress).await?;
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
        if let Some(stored) = stored
            && !is_same_plugin
            && !takes_over_name
        {
            let selection = Selection { plugin: Some(name.into()), ..Selection::default() };
            finds_earlier_data =
                stored.standing.dataset.contents(&selection).await.is_ok_and(|found| !found.is_empty());
        }
        let review = AddReview {
            packages: candidate.packages(),
            offer,
            listing_failure,
            replaced_version,
            takes_over_name,
            makes_tenant,
            finds_earlier_data,
        };
        Ok(Self { edit, candidate, review, unset_variables: BTreeMap::new() })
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
        let Some(recipe) = self.edit.recipe() else { return Ok(None) };
        let mut offer = RecipeOffer::new(recipe, &*self.edit.held_with(&[])?, self.grants())?;
        for name in offer.needs.secrets.keys() {
            if secrets::is_stored(&self.edit.config_source, self.edit.tenant(), name).await {
                offer.stored_secrets.insert(name.clone());
            }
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
        if let Some(recipe) = self.edit.recipe() {
            RecipeOffer::new(recipe, &held, self.grants())?;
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
            _ if !self.review.offer.manifest.stateful => return Ok(None),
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
            && self.edit.recipe().is_none()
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
        Ok(Added { pinned_to: self.candidate.digest().cloned(), grants: self.edit.request.grants, unmet })
    }
}

impl ConfigEdit {
    fn tenant(&self) -> &str {
        self.request.tenant.as_deref().unwrap_or(DEFAULT_TENANT)
    }

    fn recipe(&self) -> Option<&'static Recipe> {
        recipes::for_source(&self.request.source)
    }

    /// Applies the part of the recipe that needs no consent, and gives its places to the secrets that were named.
    fn start_by_recipe(&mut self, recipe: &'static Recipe) -> anyhow::Result<()> {
        let held = self.held_with(&[])?;
        // A variable that the recipe cannot use is refused before anything is downloaded.
        RecipeOffer::new(recipe, &held, &self.request.grants)?;
        let request = &mut self.request;
        let keeps_arguments = request.args.is_none() && !held.args.is_empty();
        let runs_usual_program = request.source.npm().is_some_and(|package| package.bin.is_none());
        if runs_usual_program && !keeps_arguments {
            let args = recipe_launch::arguments(recipe, request.args.as_deref().unwrap_or_default())?;
            if !args.is_empty() {
                request.args = Some(args);
            }
        }
        request.dynamic |= recipe.dynamic;
        request.grants.extend(recipe_launch::fixed_variables(recipe, &held));
        let secrets = recipe.secrets.iter().map(|(name, secret)| (name.clone(), secret.need())).collect();
        needs::add_declared_places(&Needs { secrets, ..Needs::default() }, &mut request.grants);
        Ok(())
    }

    /// All that the plugin will be granted once it is installed, if it also gets `more`.
    fn held_with(&self, more: &[Grant]) -> anyhow::Result<Arc<Grants>> {
        let draft = self.draft_with(&[&self.request.grants, more].concat())?;
        let config = self.config_source.interpret(&draft.text())?;
        Ok(config.settings(self.tenant(), &self.request.name).map(|own| own.grants.clone()).unwrap_or_default())
    }

    fn draft_with(&self, grants: &[Grant]) -> anyhow::Result<Draft<'_>> {
        let request = &self.request;
        // A new version stays dynamic if the old one was. A different plugin does not inherit that.
        let dynamic = if self.is_same_plugin && !request.dynamic { None } else { Some(request.dynamic) };
        let mut draft = Draft::open(&self.config_source)?;
        draft.set_source(&request.name, &request.source, request.signed_by.as_deref(), dynamic)?;
        draft.grant(&request.name, request.tenant.as_deref(), grants)?;
        if !self.is_same_plugin {
            draft.set_args(&request.name, None, &[])?;
        }
        if let Some(args) = &request.args {
            draft.set_args(&request.name, request.tenant.as_deref(), args)?;
        }
        for (keys, value) in &self.other_keys {
            let keys: Vec<_> = keys.iter().map(String::as_str).collect();
            draft.set_plugin_key(&request.name, &keys, value.clone())?;
        }
        if request.sharing == Sharing::Shared {
            draft.mark_shared(&request.name, request.tenant.as_deref(), grants)?;
        }
        Ok(draft)
    }

    /// The config as it will be once the plugin is installed.
    fn config(&self) -> anyhow::Result<Config> {
        let draft = self.draft_with(&self.request.grants)?;
        self.config_source.interpret(&draft.text())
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
