//! Lists, suspends, resumes and removes tenants.

use super::data::PendingDeletion;
use super::stored::{self, BeforeEdit, Stored};
use crate::config::{Config, ConfigSource, DEFAULT_TENANT, Draft, OwnPath, TEMPLATE};
use crate::store::data::{self, Leftovers, Selection};
use anyhow::{Context, bail, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A host sees a change of its config within a second, and then ends the tenant's calls.
const TIME_FOR_HOSTS: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Active,
    Suspended,
    /// An earlier tenant of its name left something, so it gets none of its data until the operator decides.
    Held,
    /// The config no longer has it, and its data is still there.
    Gone,
}

pub struct TenantSummary {
    pub status: Status,
    pub keys: usize,
    pub plugins: Vec<String>,
    pub storage_bytes: u64,
    pub secrets: usize,
}

/// Each tenant that has a table or any data. The template's tenants are known only by their data.
pub async fn list(stored: &Stored) -> anyhow::Result<BTreeMap<String, TenantSummary>> {
    let config = &stored.config;
    let standing = stored.standing().await?;
    let summary = |name: &str| {
        let roster = config.roster(name);
        let status = match roster {
            None => Status::Gone,
            Some(roster) if roster.is_suspended => Status::Suspended,
            Some(_) if standing.as_ref().is_some_and(|standing| standing.held.contains_key(name)) => Status::Held,
            Some(_) => Status::Active,
        };
        let plugins = roster.iter().flat_map(|roster| roster.plugins.keys().cloned()).collect();
        TenantSummary { status, keys: 0, plugins, storage_bytes: 0, secrets: 0 }
    };
    let mut tenants = BTreeMap::new();
    if let Some(hosted) = &config.tenants {
        tenants.extend(hosted.rosters.keys().map(|name| (name.to_string(), summary(name))));
        for held in hosted.keys.values() {
            tenants.entry(held.holder.tenant.to_string()).and_modify(|tenant| tenant.keys += 1);
        }
    }
    if let Some(standing) = &standing {
        let contents = standing.dataset.contents(&Selection::default()).await?;
        for (space, bytes) in contents.spaces {
            tenants.entry(space.tenant).or_insert_with_key(|name| summary(name)).storage_bytes += bytes;
        }
        for secret in contents.secrets {
            tenants.entry(secret.tenant).or_insert_with_key(|name| summary(name)).secrets += 1;
        }
    }
    if !config.has_table_for(DEFAULT_TENANT) {
        tenants.remove(DEFAULT_TENANT);
    }
    Ok(tenants)
}

fn no_such_tenant(config_source: &ConfigSource, tenant: &str) -> String {
    format!("there is no tenant {tenant}; to see them, run: toolbay tenant list{}", config_source.config_flag())
}

/// The template takes in any name, so one that nothing is known of can be suspended, though it may be mistyped.
pub enum Suspended {
    KnownTenant,
    UnknownName { similar: Option<String> },
}

/// It keeps its keys and data, and none of its keys and tokens is let in.
pub async fn suspend(config_source: &ConfigSource, tenant: &str) -> anyhow::Result<Suspended> {
    // Nothing that is wrong with the store may keep a tenant from being shut out.
    let before = stored::before_edit(config_source).await.unwrap_or_default();
    let mut draft = Draft::open(config_source)?;
    let config = config_source.interpret(&draft.text())?;
    let is_hosted = config.tenants.as_ref().is_some_and(|tenants| tenants.roster(tenant).is_some());
    ensure!(is_hosted, no_such_tenant(config_source, tenant));
    draft.suspend(tenant)?;
    draft.save()?;

    let mut known = BTreeSet::new();
    if !config.has_table_for(tenant)
        && let Some(before) = before
    {
        known = list(&before.stored).await.unwrap_or_default().into_keys().collect();
    }
    known.extend(config.tenants.iter().flat_map(|tenants| tenants.rosters.keys()).map(|name| name.to_string()));
    if known.contains(tenant) {
        return Ok(Suspended::KnownTenant);
    }
    let similar = toolbay_protocol::nearest(tenant, known.iter().map(String::as_str)).map(String::from);
    Ok(Suspended::UnknownName { similar })
}

#[derive(Default)]
pub struct Resumed {
    pub was_suspended: bool,
    /// What an earlier tenant of this name left, which is now this one's.
    pub handed_back: Option<Leftovers>,
    /// Whether the config has it now only as an empty table.
    pub is_new_to_config: bool,
}

/// Ends a suspension. For a tenant that is not suspended, it hands over what is kept under its name.
pub async fn resume(config_source: &ConfigSource, tenant: &str) -> anyhow::Result<Resumed> {
    let before = stored::before_edit(config_source).await?;
    let mut draft = Draft::open(config_source)?;
    let was_suspended = draft.end_suspension(tenant)?;
    let is_still_suspended = |config: Config| config.tenants.is_some_and(|tenants| tenants.is_suspended(tenant));
    ensure!(
        !config_source.interpret(&draft.text()).is_ok_and(is_still_suspended),
        "{tenant} is suspended through the template; to end that for all of its tenants, run: toolbay tenant resume '*'{}",
        config_source.config_flag()
    );
    if was_suspended {
        draft.save()?;
        return Ok(Resumed { was_suspended: true, ..Resumed::default() });
    }
    drop(draft);
    let Some(BeforeEdit { stored, standing }) = before else {
        // This says why the store could not be opened, if that is the cause.
        let stored = Stored::open(config_source)?;
        stored.standing().await?;
        ensure!(stored.config.roster(tenant).is_some(), no_such_tenant(config_source, tenant));
        return Ok(Resumed::default());
    };
    let handed_back = data::leftovers(&standing.dataset, &stored.config, tenant).await?;
    let is_new_to_config = stored.config.roster(tenant).is_none();
    if is_new_to_config {
        ensure!(handed_back.is_some(), no_such_tenant(config_source, tenant));
        let mut draft = Draft::open(config_source)?;
        draft.add_tenant(tenant)?;
        draft.save()?;
    }
    data::hand_back(&standing.dataset, tenant).await?;
    Ok(Resumed { was_suspended: false, handed_back, is_new_to_config })
}

/// A removal that a person has yet to accept. Dropping it changes nothing.
pub struct PendingRemoval {
    stored: Stored,
    tenant: String,
    pub has_table: bool,
    pub keys: usize,
    /// Its folders are moved aside, and not deleted.
    pub deletion: PendingDeletion,
    used_elsewhere: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Removed {
    /// The new name of each folder.
    pub moved_folders: Vec<PathBuf>,
    /// What the operator put in place for it, what another config uses too, and what does not have its name.
    pub untouched: Vec<PathBuf>,
    /// Whether its tokens still get in.
    pub is_taken_in_by_template: bool,
}

impl PendingRemoval {
    pub async fn prepare(config_source: &ConfigSource, tenant: &str) -> anyhow::Result<Self> {
        ensure!(tenant != TEMPLATE, "\"*\" is the template; to end it, take its table out of the config");
        let stored = Stored::open(config_source)?;
        let has_table = stored.config.has_table_for(tenant);
        let mut deletion = PendingDeletion::prepare(&stored, Selection::of_tenant(tenant), None).await?;
        let used_elsewhere = paths_of_other_configs(&stored, tenant).await?;
        deletion.folders.retain(|folder| !used_elsewhere.contains(&folder.path));
        let has_data = !deletion.is_empty() || !deletion.folders.is_empty();
        if !has_table && (!has_data || tenant == DEFAULT_TENANT) {
            bail!(no_such_tenant(config_source, tenant));
        }
        let all_keys = stored.config.tenants.iter().flat_map(|tenants| tenants.keys.values());
        let keys = all_keys.filter(|held| &*held.holder.tenant == tenant).count();
        Ok(Self { stored, tenant: tenant.into(), has_table, keys, deletion, used_elsewhere })
    }

    /// Takes away its table, and leaves its data for `resume`.
    pub async fn remove_from_config(&self) -> anyhow::Result<Removed> {
        let config_source = &self.stored.config_source;
        let mut draft = Draft::open(config_source)?;
        draft.remove_tenant(&self.tenant)?;
        let after = config_source.interpret(&draft.text())?;
        draft.save()?;
        stored::after_edit(config_source).await;
        let is_taken_in_by_template = after.http.oauth.is_some() && after.roster(&self.tenant).is_some();
        Ok(Removed { is_taken_in_by_template, ..Removed::default() })
    }

    async fn own_paths(&self) -> anyhow::Result<Vec<OwnPath>> {
        match self.deletion.holdings.first() {
            Some(served) => data::own_paths(&served.dataset, &self.stored.config, &self.tenant).await,
            None => Ok(self.stored.config.own_paths(&self.tenant, std::iter::empty())),
        }
    }

    pub async fn remove_with_data(&self) -> anyhow::Result<Removed> {
        let mut removed = self.remove_from_config().await?;
        if self.has_table {
            tokio::time::sleep(TIME_FOR_HOSTS).await;
        }
        let unfinished =
            "it has left the config, but its data is not yet deleted; mend this, and run the command again";
        self.deletion.delete(&self.stored).await.context(unfinished)?;
        let config = &self.stored.config;
        for own in self.own_paths().await? {
            // A folder that lay in another has gone with that.
            if own.is_written && own.path.exists() && !self.used_elsewhere.contains(&own.path) {
                removed.moved_folders.push(move_aside(&own.path)?);
            }
        }
        removed.untouched = self.own_paths().await?.into_iter().map(|own| own.path).collect();
        // While anything is left under its name, the next tenant of that name is held.
        if removed.untouched.is_empty() {
            for holding in &self.deletion.holdings {
                data::forget_tenant(&holding.dataset, &self.tenant).await?;
            }
        }
        if let Some(roster) = config.roster(&self.tenant) {
            let fixed = roster.write_folders().into_iter().filter(|folder| !folder.is_per_tenant());
            removed.untouched.extend(fixed.map(|folder| folder.fixed_part()));
        }
        Ok(removed)
    }
}

/// The paths that other configs on this machine have granted to a tenant of this name, as a config's copy would have.
async fn paths_of_other_configs(stored: &Stored, tenant: &str) -> anyhow::Result<Vec<PathBuf>> {
    let own = stored.own_datasets().await?;
    let mut paths = Vec::new();
    for other in stored.data.local_owners().await? {
        if other.is_in_use(&stored.config_source.user_folders) && own.iter().all(|own| own.name() != other.name()) {
            paths.extend(data::paths_in_use(&other.dataset, tenant).await?);
        }
    }
    Ok(paths)
}

/// No tenant's folder can have the new name, since `%` in a name is always followed by hex digits.
fn move_aside(folder: &Path) -> anyhow::Result<PathBuf> {
    let mut aside = folder.as_os_str().to_owned();
    aside.push(format!("%removed-{}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S")));
    std::fs::rename(folder, &aside).with_context(|| {
        format!("its table and stored data have gone, but {} cannot be moved aside; move it yourself", folder.display())
    })?;
    Ok(aside.into())
}
