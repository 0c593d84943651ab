//! Makes, lists and revokes the bearer keys of tenants.

use super::stored::{self, BeforeEdit, Stored};
use crate::config::values::KeyDigest;
use crate::config::{ConfigSource, Draft, Key, TEMPLATE};
use crate::store::data::{self, Leftovers, Selection};
use anyhow::{Context, bail, ensure};
use jiff::Timestamp;
use toolbay_sandbox::{Subject, SubjectKind, quote};

/// What the operator has said of any key that the subject has.
#[derive(Clone, Copy, PartialEq)]
pub enum EarlierKey {
    Unexpected,
    Replace,
    /// The old key goes on working until this time.
    OverlapUntil(Timestamp),
}

pub struct KeyRequest<'a> {
    pub tenant: &'a str,
    pub subject: &'a str,
    pub expires: Option<Timestamp>,
    pub earlier_key: EarlierKey,
    /// Whether it is to have what a revoked key of its name left.
    pub keeps_data: bool,
}

pub struct NewKey {
    pub had_key: bool,
    pub old_key_had_expiry: bool,
    /// Whether the database could not be asked what an earlier key of this name left.
    pub is_unchecked: bool,
    pub tenant_has_no_plugins: bool,
    pub tenant_is_suspended: bool,
}

#[derive(Debug, PartialEq)]
pub struct KeyHolder {
    pub tenant: String,
    pub subject: String,
    pub key: Key,
}

/// This makes the tenant, if the config does not have it. `deliver` gets the only copy of the key, and if it fails,
/// nothing changes.
pub async fn add(
    config_source: &ConfigSource,
    request: KeyRequest<'_>,
    deliver: impl FnOnce(&str) -> std::io::Result<()>,
) -> anyhow::Result<NewKey> {
    let KeyRequest { tenant, subject, expires, earlier_key, keeps_data } = request;
    ensure!(tenant != TEMPLATE, "\"*\" is the template for OAuth's tenants, and cannot have keys");
    ensure!(expires.is_none_or(|expires| expires > Timestamp::now()), "the key would have expired already");
    let old_keys = Draft::open(config_source)?.keys_of(tenant, subject)?;
    ensure!(
        !old_keys.is_empty() || !matches!(earlier_key, EarlierKey::OverlapUntil(_)),
        "{subject} has no key in {tenant} for a new one to overlap"
    );
    let before = stored::before_edit(config_source).await?;
    if let Some(before) = &before {
        before.stored.check_tenant_name_is_free(&before.standing, tenant).await?;
        if old_keys.is_empty() && !keeps_data {
            check_subject_name_is_free(before, tenant, subject).await?;
        }
    }

    let mut draft = Draft::open(config_source)?;
    let mut keys = draft.keys_of(tenant, subject)?;
    keys.retain(|key| !key.has_expired());
    match earlier_key {
        EarlierKey::Replace => keys.clear(),
        EarlierKey::OverlapUntil(end) => {
            for old in &mut keys {
                old.expires = Some(old.expires.map_or(end, |expires| expires.min(end)));
            }
        }
        EarlierKey::Unexpected => ensure!(
            draft.keys_of(tenant, subject)?.is_empty(),
            "{subject} has a key in {tenant}; to revoke that for a new one, add --replace, or to let both work for \
             a while, add --overlap 24h"
        ),
    }
    let key = format!("tbk_{}{}", crate::random::random_id(), crate::random::random_id());
    keys.push(Key { digest: KeyDigest::of(&key), created: Some(Timestamp::now()), expires });
    draft.set_keys(tenant, subject, keys)?;
    let config = config_source.interpret(&draft.text())?;
    deliver(&key).context("the key cannot be printed, so it was not made")?;
    draft.save().context("the key that was printed does not work")?;
    stored::after_edit(config_source).await;
    let roster = config.roster(tenant);
    Ok(NewKey {
        had_key: !old_keys.is_empty(),
        old_key_had_expiry: old_keys.last().is_some_and(|key| key.expires.is_some()),
        is_unchecked: before.is_none() && old_keys.is_empty() && !keeps_data && config.integrations.database.is_some(),
        tenant_has_no_plugins: roster.is_some_and(|roster| roster.plugins.is_empty()),
        tenant_is_suspended: roster.is_some_and(|roster| roster.is_suspended),
    })
}

/// Fails if whoever had this name before left something, which the new key would open.
async fn check_subject_name_is_free(before: &BeforeEdit, tenant: &str, name: &str) -> anyhow::Result<()> {
    let BeforeEdit { stored: Stored { config, config_source, .. }, standing } = before;
    let subject = Subject::new(SubjectKind::Key, name);
    let selection = Selection { subject: Some(subject.to_string()), ..Selection::of_tenant(tenant) };
    let leftovers = match data::alias_of(&standing.dataset, tenant, &subject).await? {
        Some(alias) => {
            Leftovers::new(standing.dataset.contents(&selection).await?, config.paths_of_subject(tenant, &alias))
        }
        // The name has never been a key's, so a secret or a folder to read was put there for this one. But a plugin
        // may have written for a token that has not been seen since the upgrade from release 0.1.0.
        None => {
            let token = data::alias_of(&standing.dataset, tenant, &Subject::new(SubjectKind::Token, name)).await?;
            let mut written = config.paths_of_subject(tenant, name);
            written.retain(|own| own.is_written && token.is_none() && config.http.oauth.is_some());
            Leftovers::new(Default::default(), written)
        }
    };
    if leftovers.is_empty() {
        return Ok(());
    }
    let whose = format!("--tenant {} --subject {}{}", quote(tenant), quote(subject.id()), config_source.config_flag());
    bail!(
        "an earlier user named {name} left {leftovers} in {tenant}\n\
         If the new key is for the same user, add --keep-data\n\
         If it is not, choose another name, or {}",
        leftovers.how_to_clear(&whose)
    )
}

/// With `digest`, which may be just the start of one, the subject's other keys stay.
pub async fn revoke(
    config_source: &ConfigSource,
    tenant: &str,
    subject: &str,
    digest: Option<&str>,
) -> anyhow::Result<()> {
    // The store must learn whose the data from release 0.1.0 is while the config still says so. Nothing that is wrong
    // with the store may keep a key from being revoked.
    let _ = stored::before_edit(config_source).await;
    let mut draft = Draft::open(config_source)?;
    let mut kept = Vec::new();
    if let Some(digest) = digest {
        let start = format!("sha256:{}", digest.trim_start_matches("sha256:"));
        let keys = draft.keys_of(tenant, subject)?;
        kept = keys.iter().filter(|key| !key.digest.to_string().starts_with(&start)).cloned().collect();
        ensure!(kept.len() + 1 == keys.len(), "{subject} has no one key in {tenant} whose digest begins so");
    }
    if kept.is_empty() {
        draft.revoke_keys(tenant, subject)?;
    } else {
        draft.set_keys(tenant, subject, kept)?;
    }
    draft.save_removal()
}

/// Every key, in order of tenant, subject and age.
pub fn list(config_source: &ConfigSource, only_tenant: Option<&str>) -> anyhow::Result<Vec<KeyHolder>> {
    let mut holders = Vec::new();
    for held in config_source.load()?.tenants.unwrap_or_default().keys.into_values() {
        if only_tenant.is_none_or(|tenant| tenant == &*held.holder.tenant) {
            let subject = held.holder.subject.as_ref().map_or("", Subject::name).to_owned();
            holders.push(KeyHolder { tenant: held.holder.tenant.to_string(), subject, key: held.key });
        }
    }
    holders
        .sort_by_key(|each| (each.tenant.clone(), each.subject.clone(), each.key.created, each.key.expires.is_none()));
    Ok(holders)
}
