//! The part of a recipe that needs consent: its hosts and secrets, for one plugin's settings.

use super::recipes::{self, Recipe};
use crate::config::ConfigSource;
use crate::config::parse_grant::{self, InvalidGrant};
use crate::source::Source;
use anyhow::{Context, bail};
use std::collections::BTreeSet;
use toolbay_sandbox::network::{Destination, Rule};
use toolbay_sandbox::secrets::{Place, Secret};
use toolbay_sandbox::{Grant, Grants, Needs, SecretGrant, SecretNeed, expand_variables, variables_in_argument};

/// What accepting a recipe would add to a plugin's grants, and what the operator must still supply.
#[derive(Debug)]
pub struct RecipeOffer {
    pub recipe: Recipe,
    /// Its `env` has the required variables that are not set. A host that one of those decides still has its `${NAME}`.
    pub needs: Needs,
    /// The secrets among those that have a stored value.
    pub stored_secrets: BTreeSet<String>,
}

/// The plugin's source, if it has a recipe and this tenant's plugin lacks something that the recipe requires.
pub fn source_with_unmet_recipe(config_source: &ConfigSource, tenant: &str, plugin: &str) -> Option<Source> {
    let config = config_source.load().ok()?;
    let source = config.sources.get(plugin)?;
    let offer = RecipeOffer::new(recipes::for_source(source)?, &config.settings(tenant, plugin)?.grants, &[]).ok()?;
    if offer.has_required_part() { Some(source.clone()) } else { None }
}

impl RecipeOffer {
    /// `held` is all that the plugin would have without the recipe, and `given` is what the operator has just named.
    pub(super) fn new(recipe: &Recipe, held: &Grants, given: &[Grant]) -> anyhow::Result<Self> {
        let mut needs = Needs { network: hosts(recipe, &recipe.network, held)?, ..Needs::default() };
        needs.network.retain(|host| !has_host(&held.network, host));
        for (name, variable) in &recipe.env {
            if variable.required && !held.sets_variable(name) {
                needs.env.insert(name.clone(), variable.description.clone());
            }
        }
        for (name, secret) in &recipe.secrets {
            let mut need = SecretNeed { hosts: hosts(recipe, &secret.hosts, held)?, ..secret.need() };
            let granted = held.secrets.iter().find(|granted| granted.name == *name);
            // A token that the operator has named a host for, now or before, may belong to another instance of the
            // service.
            if given.iter().any(|grant| matches!(grant, Grant::Secret(own) if has_own_hosts(own, name))) {
                need.hosts.clear();
            } else if granted.is_some_and(|granted| goes_only_elsewhere(granted, &secret.hosts)) {
                need.hosts.retain(|host| !secret.hosts.contains(host));
            }
            if need.hosts.is_empty() {
                need.places.clear();
            }
            let is_wanted = match granted {
                Some(granted) => !meets(granted, &need),
                None => !held.sets_variable(name) && (need.reveal || !need.hosts.is_empty()),
            };
            if is_wanted {
                needs.secrets.insert(name.clone(), need);
            }
        }
        Ok(Self { recipe: recipe.clone(), needs, stored_secrets: BTreeSet::new() })
    }

    pub fn is_empty(&self) -> bool {
        self.needs == Needs::default() && self.recipe.private_network.is_empty()
    }

    /// The name that the secret's value is stored under.
    pub fn stored_name<'a>(&'a self, secret: &'a str) -> &'a str {
        self.recipe.secrets.get(secret).and_then(|secret| secret.stored.as_deref()).unwrap_or(secret)
    }

    /// Whether the secret is granted only if it has a value.
    pub fn is_optional(&self, secret: &str) -> bool {
        self.recipe.secrets.get(secret).is_some_and(|secret| !secret.required)
    }

    /// Whether the recipe has more to give than secrets which the server can do without.
    pub fn has_required_part(&self) -> bool {
        let has_required_secret = self.needs.secrets.keys().any(|name| !self.is_optional(name));
        let has_hosts = !self.needs.network.is_empty() || !self.recipe.private_network.is_empty();
        has_required_secret || has_hosts || !self.needs.env.is_empty()
    }

    /// It fails if a variable that decides a host is not set.
    pub(super) fn grants(&self) -> anyhow::Result<Vec<Grant>> {
        if let Some((name, description)) = self.needs.env.iter().find(|(name, _)| self.recipe.takes_host_from(name)) {
            bail!("the recipe takes its host from {name} ({description}); add --env {name}=VALUE");
        }
        let mut grants = Vec::new();
        for host in &self.needs.network {
            grants.push(parse_grant::network(host).map_err(InvalidGrant::cannot_grant)?);
        }
        for range in &self.recipe.private_network {
            grants.push(parse_grant::private_network(range).map_err(InvalidGrant::cannot_grant)?);
        }
        for (name, need) in &self.needs.secrets {
            if self.is_optional(name) && !self.stored_secrets.contains(name) {
                continue;
            }
            let mut grant = parse_grant::declared_secret(name, need).map_err(InvalidGrant::cannot_grant)?;
            if let Grant::Secret(secret) = &mut grant
                && self.stored_name(name) != name
            {
                secret.stored = Some(self.stored_name(name).into());
            }
            grants.push(grant);
        }
        Ok(grants)
    }
}

fn has_own_hosts(grant: &SecretGrant, name: &str) -> bool {
    grant.name == name && !grant.hosts.is_empty()
}

/// Whether the secret has hosts, and none of them is among the `usual` ones.
fn goes_only_elsewhere(granted: &Secret, usual: &[String]) -> bool {
    !granted.hosts.is_empty() && !usual.iter().any(|host| has_host(&granted.hosts, host))
}

fn has_host(granted: &[Rule], host: &str) -> bool {
    host.parse().is_ok_and(|rule| granted.contains(&rule))
}

fn meets(granted: &Secret, need: &SecretNeed) -> bool {
    let has_place = |place: &String| place.parse::<Place>().is_ok_and(|place| granted.allows(&place));
    let has_hosts = need.hosts.iter().all(|host| has_host(&granted.hosts, host));
    has_hosts && need.places.iter().all(has_place) && (granted.reveal || !need.reveal)
}

/// The recipe's `written` hosts, as the plugin's variables change them.
fn hosts(recipe: &Recipe, written: &[String], held: &Grants) -> anyhow::Result<Vec<String>> {
    let mut hosts = Vec::new();
    for entry in written {
        let variables = variables_in_argument(entry);
        let is_required = |name: &str| recipe.env.get(name).is_some_and(|variable| variable.required);
        let host = match variables.iter().find(|name| value_of(name, held).is_none()) {
            Some(unset) if is_required(unset) => entry.clone(),
            Some(_) => continue,
            None if variables.is_empty() => replacement(recipe, entry, held)?.unwrap_or_else(|| entry.clone()),
            None => destination_in(&variables.join(" and "), &expand_variables(entry, &held.env))?.rule().to_string(),
        };
        if !hosts.contains(&host) {
            hosts.push(host);
        }
    }
    Ok(hosts)
}

/// The self-hosted instance that takes the place of `host`, if a variable names one.
fn replacement(recipe: &Recipe, host: &String, held: &Grants) -> anyhow::Result<Option<String>> {
    for (name, variable) in recipe.env.iter().filter(|(_, variable)| variable.replaces.contains(host)) {
        let Some(value) = value_of(name, held) else { continue };
        let destination = destination_in(name, value)?;
        let mut usual_hosts = variable.replaces.iter().filter_map(|usual| usual.parse::<Rule>().ok());
        if !usual_hosts.any(|usual| usual.matches(&destination)) {
            return Ok(Some(destination.rule().to_string()));
        }
    }
    Ok(None)
}

fn value_of<'a>(variable: &str, held: &'a Grants) -> Option<&'a str> {
    held.env.iter().find(|(name, _)| name == variable).map(|(_, value)| value.as_str())
}

/// `value` is a URL, or a host that is reached by HTTPS. The error does not repeat it, since it may hold a password.
fn destination_in(name: &str, value: &str) -> anyhow::Result<Destination> {
    let address = if value.contains("://") { value.to_owned() } else { format!("https://{value}") };
    let origin = url::Url::parse(&address).ok().map(|url| url.origin().ascii_serialization());
    let destination = origin.and_then(|origin| Destination::of(&origin.parse().ok()?));
    destination.with_context(|| format!("the value of {name} gives no host to connect to"))
}
