//! Derives a recipe from an API's document, or from a server's address.

use super::credentials::{self, CredentialChoice};
use super::hosts::ServiceHosts;
use super::stored_names::{StoredNames, TOKEN};
use crate::admin::recipes::{Recipe, RecipeSecret};
use crate::source::Remote;
use crate::source::openapi::{OauthEndpoints, PinnedApi, Scheme, SchemeKind};
use ipnet::IpNet;
use std::net::IpAddr;
use std::sync::Arc;
use toolbay_sandbox::secrets::{Place, Source as SecretSource};
use toolbay_sandbox::{Grants, Needs, variables_in_argument};

const MAX_DESCRIPTION: usize = 300;

/// What is known, and what has been chosen, while an `openapi:` or `mcp:` plugin is being added.
pub struct ServiceSetup {
    pub source: Remote,
    pub api: Option<Arc<PinnedApi>>,
    pub stored_names: StoredNames,
    /// What the operator's own name for the host resolved to, where that is private.
    pub private_addresses: Vec<IpAddr>,
    /// The credential that a person picked. Without one, the best is offered.
    pub picked_credential: Option<CredentialChoice>,
}

impl ServiceSetup {
    pub fn hosts(&self, held: &Grants) -> anyhow::Result<ServiceHosts> {
        ServiceHosts::of(&self.source, self.api.as_deref(), held)
    }

    /// The credentials to choose among, best first. There are none once the plugin has a secret.
    pub fn credential_choices(&self, held: &Grants) -> Vec<CredentialChoice> {
        match &self.api {
            Some(api) if held.secrets.is_empty() => credentials::choices(api),
            _ => Vec::new(),
        }
    }

    /// Where the document says to sign in for [`TOKEN`], if that is what the recipe would ask for.
    pub fn oauth_endpoints(&self, held: &Grants) -> Option<OauthEndpoints> {
        self.main_schemes(held).into_iter().find_map(|scheme| match scheme.kind {
            SchemeKind::Oauth(endpoints) => Some(endpoints),
            _ => None,
        })
    }

    pub fn recipe(&self, held: &Grants) -> anyhow::Result<Recipe> {
        let hosts = self.hosts(held)?.offered;
        let mut recipe = Recipe { package: self.source.to_string(), network: hosts.clone(), ..Recipe::default() };
        for address in &self.private_addresses {
            if !held.private_network.iter().any(|range| range.contains(address)) {
                recipe.private_network.push(IpNet::from(*address).to_string());
            }
        }

        let main_schemes = self.main_schemes(held);
        let mut wanted = Vec::new();
        if let Some(api) = self.api.as_deref()
            && !main_schemes.is_empty()
        {
            let main_secrets = main_schemes.iter().map(|scheme| scheme.secret.as_str()).collect();
            let is_required =
                credentials::count_usable(api, &main_secrets) > credentials::count_usable(api, &[].into());
            wanted.extend(main_schemes.iter().map(|scheme| (scheme.clone(), is_required)));
            wanted.extend(credentials::further_schemes(api, &main_secrets).into_iter().map(|scheme| (scheme, false)));
        } else if held.secrets.is_empty() && self.api.as_ref().is_none_or(|api| api.schemes.is_empty()) {
            wanted.push((undeclared_token(), false));
        }
        for (scheme, required) in wanted {
            let secret = RecipeSecret {
                description: describe(&scheme),
                hosts: hosts.clone(),
                places: valid_places([scheme.kind.place()]),
                required,
                stored: self.stored_name(&scheme.secret, held),
                ..RecipeSecret::default()
            };
            if !secret.places.is_empty() {
                recipe.secrets.entry(scheme.secret).or_insert(secret);
            }
        }
        Ok(recipe)
    }

    /// The places in which the plugin would send each secret, for one that the operator names with no `--in`.
    pub fn declared_places(&self, held: &Grants) -> Needs {
        let mut needs = Needs::default();
        for scheme in self.api.iter().flat_map(|api| &api.schemes) {
            needs.secrets.entry(scheme.secret.clone()).or_default().places.extend(valid_places([scheme.kind.place()]));
        }
        for argument in &held.args {
            let Some((header, value)) = argument.trim_start_matches("--header=").split_once(':') else { continue };
            for secret in variables_in_argument(value) {
                let places = valid_places([format!("header:{}", header.trim())]);
                needs.secrets.entry(secret.into()).or_default().places.extend(places);
            }
        }
        needs
    }

    /// The schemes of the credential that the plugin has, or that was picked, or else that is best.
    fn main_schemes(&self, held: &Grants) -> Vec<Scheme> {
        let Some(api) = &self.api else { return Vec::new() };
        if let Some(picked) = &self.picked_credential {
            return picked.schemes.clone();
        }
        let is_held = |secret: &&str| held.secrets.iter().any(|own| own.name == *secret);
        let mut choices = credentials::choices(api);
        if !held.secrets.is_empty() {
            choices.retain(|choice| choice.secrets().iter().any(is_held));
        }
        choices.into_iter().next().unwrap_or_default().schemes
    }

    /// A secret that the plugin has already keeps its value, wherever that is.
    fn stored_name(&self, secret: &str, held: &Grants) -> Option<String> {
        if let Some(own) = held.secrets.iter().find(|own| own.name == secret) {
            return match &own.source {
                SecretSource::Stored(name) => Some(name.clone()),
                _ => None,
            };
        }
        Some(self.stored_names.own_name(secret))
    }
}

/// Many APIs take a token although their document does not say so, and an MCP server has no document.
fn undeclared_token() -> Scheme {
    Scheme { name: TOKEN.into(), secret: TOKEN.into(), description: String::new(), kind: SchemeKind::Bearer }
}

fn valid_places(places: impl IntoIterator<Item = String>) -> Vec<String> {
    places.into_iter().filter(|place| place.parse::<Place>().is_ok()).collect()
}

fn describe(scheme: &Scheme) -> String {
    let words = scheme.description.split_whitespace().collect::<Vec<_>>().join(" ");
    if words.is_empty() {
        return scheme.kind.describe();
    }
    format!("{}. The document says: {}", scheme.kind.describe(), &words[..words.floor_char_boundary(MAX_DESCRIPTION)])
}
