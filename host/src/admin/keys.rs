//! Makes, lists and revokes the bearer keys of tenants.

use crate::config::values::KeyDigest;
use crate::config::{ConfigSource, Draft, TEMPLATE};
use anyhow::ensure;

/// What to do if the subject has a key already.
#[derive(Clone, Copy, PartialEq)]
pub enum ExistingKey {
    Keep,
    Replace,
}

pub struct NewKey {
    /// The config keeps only its digest, so this is the only copy.
    pub key: String,
    /// Whether a user who signs in with OAuth under the same name has just lost that name to this key.
    pub may_displace_oauth_user: bool,
    pub tenant_has_no_plugins: bool,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KeyHolder {
    pub tenant: String,
    pub subject: String,
    /// The key's digest, as the config spells it.
    pub digest: String,
}

/// This makes the tenant, if the config does not have it.
pub fn add(config_source: &ConfigSource, tenant: &str, subject: &str, existing: ExistingKey) -> anyhow::Result<NewKey> {
    ensure!(tenant != TEMPLATE, "\"*\" is the template for OAuth's tenants, and cannot have keys");
    let mut draft = Draft::open(config_source)?;
    ensure!(
        existing == ExistingKey::Replace || !draft.has_key(tenant, subject),
        "{subject} has a key in {tenant}; to revoke that for a new one, add --replace"
    );
    let key = format!("tbk_{}{}", crate::random::random_id(), crate::random::random_id());
    draft.set_key(tenant, subject, KeyDigest::of(&key))?;
    let config = config_source.interpret(&draft.text())?;
    draft.save()?;
    Ok(NewKey {
        key,
        may_displace_oauth_user: config.http.oauth.is_some() && existing == ExistingKey::Keep,
        tenant_has_no_plugins: config.roster(tenant).is_some_and(|roster| roster.plugins.is_empty()),
    })
}

pub fn revoke(config_source: &ConfigSource, tenant: &str, subject: &str) -> anyhow::Result<()> {
    let mut draft = Draft::open(config_source)?;
    draft.revoke_key(tenant, subject)?;
    draft.save_removal()
}

/// Who has a key, in order of tenant and subject.
pub fn list(config_source: &ConfigSource, only_tenant: Option<&str>) -> anyhow::Result<Vec<KeyHolder>> {
    let mut holders = Vec::new();
    for (digest, principal) in config_source.load()?.tenants.unwrap_or_default().keys {
        if only_tenant.is_none_or(|tenant| tenant == &*principal.tenant) {
            holders.push(KeyHolder {
                tenant: principal.tenant.to_string(),
                subject: principal.subject.unwrap_or_default().to_string(),
                digest: digest.to_string(),
            });
        }
    }
    holders.sort();
    Ok(holders)
}
