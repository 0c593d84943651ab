//! Stores and removes the values of secrets.

use super::stored::{self, Stored};
use crate::config::values::Variable;
use crate::config::{ConfigSource, DEFAULT_TENANT, TEMPLATE};
use crate::store::data::{SecretName, Selection};
use anyhow::ensure;
use std::collections::BTreeSet;
use toolbay_sandbox::Subject;
use toolbay_sandbox::secrets::Source as SecretSource;

/// The most bytes that a value may have.
pub const MAX_SIZE: u64 = 64 << 10;

/// One secret of a tenant or of a subject. Making one checks the names, so a caller can do that before it asks for
/// a value.
pub struct StoredSecret {
    stored: Stored,
    name: SecretName,
}

/// Whether the tenant, or any of its subjects, has a value. Where that cannot be told, it has none.
pub async fn is_stored(config_source: &ConfigSource, tenant: &str, name: &str) -> bool {
    stored_names(config_source, Some(tenant)).await.is_ok_and(|all| all.iter().any(|secret| secret.name == name))
}

/// The name to store a value under, if the tenant's plugin has this secret from the store and it has no value yet.
pub async fn name_to_set(config_source: &ConfigSource, tenant: &str, plugin: &str, secret: &str) -> Option<String> {
    let config = config_source.load().ok()?;
    let granted = config.settings(tenant, plugin)?.grants.secrets.iter().find(|granted| granted.name == secret)?;
    let SecretSource::Stored(name) = &granted.source else { return None };
    if is_stored(config_source, tenant, name).await { None } else { Some(name.clone()) }
}

/// The secrets that have a value, of one tenant or of all.
pub async fn stored_names(config_source: &ConfigSource, tenant: Option<&str>) -> anyhow::Result<BTreeSet<SecretName>> {
    let Some(standing) = Stored::open_or_empty(config_source)?.standing().await? else { return Ok(BTreeSet::new()) };
    let selection = tenant.map(Selection::of_tenant).unwrap_or_default();
    Ok(standing.dataset.contents(&selection).await?.secrets)
}

impl StoredSecret {
    /// `subject` is an id, or a name. A name is that of a key if the tenant has one, and otherwise that of a token.
    pub fn new(config_source: &ConfigSource, tenant: &str, subject: Option<&str>, name: &str) -> anyhow::Result<Self> {
        let Variable(name) = name.parse().map_err(anyhow::Error::msg)?;
        ensure!(
            tenant != TEMPLATE,
            "each tenant has its own secrets; name one, or mark the secret `shared = true` and leave out --tenant"
        );
        let stored = Stored::open_or_empty(config_source)?;
        let mut id = String::new();
        if let Some(subject) = subject {
            let has_subjects = tenant != DEFAULT_TENANT || stored.config.has_table_for(tenant);
            ensure!(has_subjects, "a subject belongs to a tenant; add --tenant");
            id = Subject::from_id(subject).unwrap_or_else(|| stored.config.subject_named(tenant, subject)).to_string();
        }
        Ok(Self { stored, name: SecretName { tenant: tenant.into(), name, subject: id } })
    }

    /// The id of the subject that it is for.
    pub fn subject(&self) -> Option<&str> {
        if self.name.subject.is_empty() { None } else { Some(&self.name.subject) }
    }

    /// Whether it goes to a database, under a key that only this machine has.
    pub fn needs_shared_key(&self) -> bool {
        let integrations = &self.stored.config.integrations;
        integrations.database.is_some() && integrations.secrets_key.is_none()
    }

    pub fn has_tenant(&self) -> bool {
        self.stored.config.roster(&self.name.tenant).is_some()
    }

    pub fn is_granted(&self) -> bool {
        self.stored.config.grants_stored_secret(&self.name.tenant, &self.name.name)
    }

    /// Whether this is its value, apart from the white space around it.
    pub async fn has_value(&self, value: &str) -> anyhow::Result<bool> {
        let Some(standing) = self.stored.standing().await? else { return Ok(false) };
        let stored = self.stored.data.secrets(&standing.dataset).value_of(&self.name).await?;
        Ok(stored.is_some_and(|stored| stored.trim_ascii() == value.as_bytes().trim_ascii()))
    }

    pub async fn set(&self, value: &str) -> anyhow::Result<()> {
        ensure!(!value.trim().is_empty(), "the value is empty");
        ensure!(value.len() as u64 <= MAX_SIZE, "the value is larger than 64 KiB");
        let standing = self.stored.data.standing().await?;
        self.stored.check_tenant_name_is_free(&standing, &self.name.tenant).await?;
        let secrets = self.stored.data.secrets(&standing.dataset);
        secrets.set(&self.name, value).await?;
        secrets.move_to_first_key().await?;
        // A tenant of the template may be known by nothing but this secret.
        stored::after_edit(&self.stored.config_source).await;
        Ok(())
    }

    /// It says whether the data of release 0.1.0 still has a copy.
    pub async fn remove(&self) -> anyhow::Result<bool> {
        let mut was_stored = false;
        for dataset in self.stored.own_datasets().await? {
            was_stored |= self.stored.data.secrets(&dataset).remove(&self.name).await?;
        }
        let SecretName { tenant, name, subject } = &self.name;
        let whose = if subject.is_empty() { tenant.clone() } else { format!("{subject} in {tenant}") };
        ensure!(was_stored, "cannot remove the secret {name}: this config has none stored for {whose}");
        let selection = Selection::of_tenant(tenant);
        Ok(super::data::first_release_contents(&self.stored, &selection).await?.secrets.contains(&self.name))
    }
}
