//! `[http.oauth]`: which tokens a host takes, and what their scopes and roles open. `docs/oauth.md` describes each key.

use super::public_url::{ENDPOINTS, PublicUrl};
use super::secret_oauth::ClientSecret;
use super::values::{Keyed, Scope, Short, Text, WebAddress};
use crate::source::is_secure;
use crate::uri::pattern_opens;
use anyhow::{Context, ensure};
use jsonwebtoken::{Algorithm, AlgorithmFamily};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use std::sync::Arc;
use toolbay_sandbox::secrets::Secret;
use url::Url;
use wildmatch::WildMatch;

/// For each scope or role, the patterns of the names and URIs that it opens.
type Patterns = Keyed<Scope, Vec<String>>;

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct OAuth {
    /// It is kept as text, since a token's `iss` must equal it to the byte.
    pub issuer: String,
    /// Other values of `iss` that the same issuer signs with the same keys.
    #[serde(default)]
    pub issuer_aliases: Vec<String>,
    pub jwks: Option<Text<WebAddress>>,
    /// A token's `aud` must hold one of these. It is never empty once resolved.
    #[serde(default, deserialize_with = "one_or_more")]
    pub audience: Vec<String>,
    #[serde(default = "subject_claim")]
    pub tenant_claim: String,
    #[serde(default = "subject_claim")]
    pub subject_claim: String,
    pub algorithms: Option<Vec<Algorithm>>,
    #[serde(default)]
    pub accept_id_tokens: bool,
    #[serde(default)]
    scopes: Patterns,
    /// What a client puts before a scope when it asks for one, and the issuer leaves out of the token.
    scope_prefix: Option<Text<Scope>>,
    /// They are kept apart from `scopes` because no client can ask for a role.
    #[serde(default)]
    roles: Patterns,
    /// The client with which the sign-in pages learn who a browser is.
    pub client_id: Option<String>,
    #[serde(rename = "client-secret")]
    pub(super) written_client_secret: Option<Short<ClientSecret>>,
    /// It is filled in as the config is loaded.
    #[serde(skip)]
    pub client_secret: Option<Arc<Secret>>,
    client_scopes: Option<Vec<Text<Scope>>>,
}

/// What a token says that its bearer may do.
#[derive(Debug, PartialEq)]
pub enum Permissions {
    /// What a client was allowed to do for a user.
    Scopes(Vec<String>),
    /// What a program was allowed to do as itself.
    Roles(Vec<String>),
}

fn subject_claim() -> String {
    "sub".into()
}

fn one_or_more<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Written {
        One(String),
        List(Vec<String>),
    }
    match Written::deserialize(source) {
        Ok(Written::One(one)) => Ok(vec![one]),
        Ok(Written::List(list)) if !list.is_empty() => Ok(list),
        _ => Err(D::Error::custom("expected a string, or a list of at least one")),
    }
}

impl OAuth {
    /// Checks the table, and fills in the audience if it names none.
    pub(super) fn resolve(mut self, url: Option<&PublicUrl>) -> anyhow::Result<Self> {
        let url = url.context("it needs `url` under [http], the address that tokens are made for")?;
        let issuer = Url::parse(&self.issuer).context("`issuer` is not an address")?;
        ensure!(
            is_secure(&issuer) && self.jwks.as_ref().is_none_or(|jwks| is_secure(&jwks.0.0)),
            "`issuer` and `jwks` must be https, unless they are on loopback"
        );
        ensure!(
            self.algorithms.iter().flatten().all(|algorithm| algorithm.family() != AlgorithmFamily::Hmac),
            "`algorithms` cannot have HMAC, whose key anyone could read from the JWKS"
        );
        ensure!(
            self.scope_prefix.is_none() || !self.scopes.0.is_empty(),
            "`scope-prefix` needs a scope to stand before, such as scopes = {{ use = [\"*\"] }}"
        );
        ensure!(self.client_secret.is_none() || self.client_id.is_some(), "`client-secret` needs its `client-id`");
        if self.audience.is_empty() {
            for path in ["", "/"].into_iter().chain(ENDPOINTS) {
                self.audience.push(format!("{}{path}", url.base()));
            }
        }
        Ok(self)
    }

    /// Whether a token means as much now as it did under `old`.
    pub(super) fn upholds(&self, old: &Self) -> bool {
        let keeps_patterns = has_all(&self.scopes.0, &old.scopes.0) && has_all(&self.roles.0, &old.roles.0);
        let opens_as_much = !self.narrows_tokens() || (old.narrows_tokens() && keeps_patterns);
        opens_as_much
            && self.issuer == old.issuer
            && self.jwks == old.jwks
            && has_all(&self.issuer_aliases, &old.issuer_aliases)
            && has_all(&self.audience, &old.audience)
            && (self.accept_id_tokens || !old.accept_id_tokens)
            && self.tenant_claim == old.tenant_claim
            && self.subject_claim == old.subject_claim
    }

    /// Without scopes and roles, any token opens all that its tenant has.
    pub fn narrows_tokens(&self) -> bool {
        !self.scopes.0.is_empty() || !self.roles.0.is_empty()
    }

    /// Those of a token's permissions that the config defines, or `None` if there are none.
    pub fn known_among(&self, mut permissions: Permissions) -> Option<Permissions> {
        let (defined, held) = match &mut permissions {
            Permissions::Scopes(held) => (&self.scopes, held),
            Permissions::Roles(held) => (&self.roles, held),
        };
        held.retain(|name| defined.0.iter().any(|(known, _)| known.0 == *name));
        if held.is_empty() { None } else { Some(permissions) }
    }

    /// Whether these permissions open this tool, prompt or resource.
    pub fn opens(&self, permissions: &Permissions, name: &str) -> bool {
        let (defined, held) = match permissions {
            Permissions::Scopes(held) => (&self.scopes, held),
            Permissions::Roles(held) => (&self.roles, held),
        };
        defined.0.iter().any(|(permission, patterns)| held.contains(&permission.0) && any_matches(patterns, name))
    }

    pub fn scope_that_opens(&self, name: &str) -> Option<&str> {
        let (scope, _) = self.scopes.0.iter().find(|(_, patterns)| any_matches(patterns, name))?;
        Some(&scope.0)
    }

    /// The scope as a client must ask the issuer for it.
    pub fn as_requested(&self, scope: &str) -> String {
        match &self.scope_prefix {
            Some(Text(Scope(prefix))) => format!("{prefix}{scope}"),
            None => scope.into(),
        }
    }

    /// What the sign-in pages ask the issuer for.
    pub fn scopes_of_client(&self) -> Vec<String> {
        match &self.client_scopes {
            Some(scopes) => scopes.iter().map(|Text(Scope(scope))| scope.clone()).collect(),
            None => self.scopes_to_request(),
        }
    }

    /// Every scope, as a client must ask for it.
    pub fn scopes_to_request(&self) -> Vec<String> {
        self.scopes.0.iter().map(|(scope, _)| self.as_requested(&scope.0)).collect()
    }
}

fn has_all<T: PartialEq>(now: &[T], before: &[T]) -> bool {
    before.iter().all(|item| now.contains(item))
}

fn any_matches(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| pattern_opens(&WildMatch::new(pattern), name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn oauth(settings: &str) -> OAuth {
        let written: OAuth = toml::from_str(&format!("issuer = 'https://login.example'\n{settings}")).unwrap();
        written.resolve(Some(&PublicUrl("https://tools.example".parse().unwrap()))).unwrap()
    }

    #[test]
    fn a_change_upholds_tokens_only_if_it_takes_nothing_from_them() {
        for (narrower, wider) in [
            ("audience = 'a'", "audience = ['a', 'b']"),
            ("", "issuer-aliases = ['other']"),
            ("", "accept-id-tokens = true"),
            ("roles.r = ['*']", ""),
            ("scopes.s = ['*']", "scopes.s = ['*']\nroles.r = ['*']"),
            ("roles.r = ['*']", "scopes.s = ['*']\nroles.r = ['*']"),
        ] {
            assert!(oauth(wider).upholds(&oauth(narrower)), "{wider}");
            assert!(!oauth(narrower).upholds(&oauth(wider)), "{wider}");
        }
    }

    #[test]
    fn a_role_and_a_scope_of_one_name_stay_apart() {
        let oauth = oauth("scopes.x = ['read']\nroles.x = ['write']");
        let scope = Permissions::Scopes(vec!["x".into()]);
        let role = Permissions::Roles(vec!["x".into()]);
        assert!(oauth.opens(&scope, "read") && !oauth.opens(&scope, "write"));
        assert!(oauth.opens(&role, "write") && !oauth.opens(&role, "read"));
    }
}
