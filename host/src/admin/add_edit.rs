//! What the operator asks to add, and the change to the config that this makes.

use super::oauth_edit::OAuthEdit;
use super::recipe_offer::RecipeOffer;
use super::recipes::{self, Recipe};
use super::service::ServiceSetup;
use super::{needs, recipe_launch};
use crate::config::{Config, ConfigSource, DEFAULT_TENANT, Draft, Sharing};
use crate::source::{Remote, Source, is_secure};
use anyhow::ensure;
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

/// The change to the config. Each step makes it anew, so that another editor's change in between is kept.
pub(super) struct ConfigEdit {
    pub config_source: ConfigSource,
    pub request: AddRequest,
    /// Whether the name belongs to some version of this plugin already.
    pub is_same_plugin: bool,
    /// Keys of the plugin's own table that no grant stands for, each with the keys that lead to it.
    pub other_keys: Vec<(Vec<String>, toml_edit::Value)>,
    /// It is set for an `openapi:` or `mcp:` source, once that has been fetched.
    pub service: Option<ServiceSetup>,
    /// It is set if one of the secrets is to be an OAuth token.
    pub oauth: Option<OAuthEdit>,
}

impl ConfigEdit {
    pub fn new(config_source: &ConfigSource, request: AddRequest, is_same_plugin: bool) -> Self {
        Self {
            config_source: config_source.clone(),
            request,
            is_same_plugin,
            other_keys: Vec::new(),
            service: None,
            oauth: None,
        }
    }

    pub fn tenant(&self) -> &str {
        self.request.tenant.as_deref().unwrap_or(DEFAULT_TENANT)
    }

    /// Toolbay's own recipe for an npm server, or the one that is derived for a service which has the grants `held`.
    pub fn recipe(&self, held: &Grants) -> anyhow::Result<Option<Recipe>> {
        match &self.service {
            Some(service) => service.recipe(held).map(Some),
            None => Ok(recipes::for_source(&self.request.source).cloned()),
        }
    }

    /// Gives the secrets that were named the places in which the service would send them.
    pub async fn start_service(&mut self, service: ServiceSetup) -> anyhow::Result<()> {
        let held = self.held_with(&[])?;
        needs::add_declared_places(&service.declared_places(&held), &mut self.request.grants);
        self.service = Some(service);
        self.find_private_addresses().await
    }

    /// The addresses are looked up once for each host, so that those which are granted are those which were shown.
    pub async fn find_private_addresses(&mut self) -> anyhow::Result<()> {
        let held = self.held_with(&[])?;
        if let Some(service) = &mut self.service {
            service.private_addresses = service.hosts(&held)?.private_addresses().await;
        }
        Ok(())
    }

    /// A server over plain HTTP is added only if the operator names its host in a grant too.
    pub fn check_transport(&self) -> anyhow::Result<()> {
        let Source::Remote(Remote::Mcp(url)) = &self.request.source else { return Ok(()) };
        let origin = url.origin().ascii_serialization();
        let granted = self.held_with(&[])?;
        ensure!(
            is_secure(url) || origin.parse().is_ok_and(|rule| granted.network.contains(&rule)),
            "plain http:// is only for this machine, since anyone on the way could read a token or change an answer. \
             Use https://, or if you trust the network between, add --network {}",
            quote(&origin)
        );
        Ok(())
    }

    /// Applies the part of the recipe that needs no consent, and gives its places to the secrets that were named.
    pub fn start_by_recipe(&mut self, recipe: &Recipe) -> anyhow::Result<()> {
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
    pub fn held_with(&self, more: &[Grant]) -> anyhow::Result<Arc<Grants>> {
        let draft = self.draft_with(&[&self.request.grants, more].concat())?;
        let config = self.config_source.interpret(&draft.text())?;
        Ok(config.settings(self.tenant(), &self.request.name).map(|own| own.grants.clone()).unwrap_or_default())
    }

    pub fn draft_with(&self, grants: &[Grant]) -> anyhow::Result<Draft<'_>> {
        let request = &self.request;
        // A new version stays dynamic if the old one was. A different plugin does not inherit that.
        let dynamic = if self.is_same_plugin && !request.dynamic { None } else { Some(request.dynamic) };
        let mut draft = Draft::open(&self.config_source)?;
        draft.set_source(&request.name, &request.source, request.signed_by.as_deref(), dynamic)?;
        draft.grant(&request.name, request.tenant.as_deref(), grants)?;
        if let Some(oauth) = &self.oauth {
            oauth.apply(&mut draft, &request.name, request.tenant.as_deref())?;
        }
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
    pub fn config(&self) -> anyhow::Result<Config> {
        let draft = self.draft_with(&self.request.grants)?;
        self.config_source.interpret(&draft.text())
    }
}
