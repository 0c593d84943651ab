//! What the config said when a user signed in. The tokens serve only while it says the same.

use super::account::Account;
use crate::source::Source;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use url::Url;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct IssuedFor {
    source: Option<String>,
    hosts: BTreeSet<String>,
    is_personal: bool,
    client_id: Option<String>,
    issuer: Option<String>,
    token_url: Option<String>,
    resource: Option<String>,
    scopes: Option<BTreeSet<String>>,
    params: BTreeMap<String, String>,
}

impl IssuedFor {
    pub fn of(account: &Account) -> Self {
        let oauth = &account.oauth;
        Self {
            source: oauth.plugin_source.clone(),
            hosts: account.secret.hosts.iter().map(ToString::to_string).collect(),
            is_personal: oauth.is_personal(),
            client_id: oauth.client_id.clone(),
            issuer: oauth.issuer.clone(),
            token_url: oauth.token_url.as_ref().map(Url::to_string),
            resource: oauth.resource.clone(),
            scopes: oauth.scopes.as_ref().map(|scopes| scopes.iter().cloned().collect()),
            params: oauth.params.clone(),
        }
    }

    /// What the config now has that the user never agreed to, as the subject of "has changed".
    pub fn change_in(&self, account: &Account) -> Option<&'static str> {
        let now = Self::of(account);
        let changes = [
            (!is_same_plugin(self.source.as_deref(), now.source.as_deref()), "the plugin's source"),
            (!now.hosts.is_subset(&self.hosts), "the secret's list of hosts"),
            (now.is_personal != self.is_personal, "the flow"),
            (now.client_id != self.client_id, "the client"),
            (now.issuer != self.issuer || now.token_url != self.token_url, "the issuer"),
            (now.resource != self.resource, "the resource"),
            (now.scopes != self.scopes, "the list of scopes"),
            (now.params != self.params, "a parameter"),
        ];
        changes.into_iter().find(|(has_changed, _)| *has_changed).map(|(_, what)| what)
    }
}

/// Another version of one package or image is the same plugin.
fn is_same_plugin(earlier: Option<&str>, now: Option<&str>) -> bool {
    if earlier == now {
        return true;
    }
    match (earlier.map(str::parse), now.map(str::parse)) {
        (Some(Ok(Source::Remote(earlier))), Some(Ok(Source::Remote(now)))) => earlier.is_version_of(&now),
        _ => false,
    }
}
