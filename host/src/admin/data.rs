//! Counts and deletes what a config has stored.

use super::stored::Stored;
use crate::config::DEFAULT_TENANT;
use crate::store::data::{self, Contents, Dataset, Selection};
use std::collections::BTreeSet;
use std::path::PathBuf;
use toolbay_sandbox::Subject;
use toolbay_sandbox::folders::{FolderSize, measure_folder};

/// What one dataset holds of a selection.
pub struct Holding {
    pub dataset: Dataset,
    pub contents: Contents,
}

/// A folder that has a tenant's or a subject's name in its path. Toolbay never deletes what is in one.
pub struct OwnFolder {
    pub tenant: String,
    pub path: PathBuf,
    /// It is `None` if the folder cannot be measured, which must not keep its tenant from being removed.
    pub size: Option<FolderSize>,
}

#[derive(Default)]
pub struct Usage {
    /// It is `None` if nothing has ever been stored on this machine.
    pub served: Option<Holding>,
    pub folders: Vec<OwnFolder>,
    /// All else that the SQLite file has of the selection.
    pub others: Vec<Holding>,
    /// The tenants with data that the config does not have.
    pub absent_tenants: BTreeSet<String>,
}

/// `from` names another owner's data, to look at in place of the config's.
pub async fn usage(stored: &Stored, selection: &Selection, from: Option<&str>) -> anyhow::Result<Usage> {
    let mut usage = Usage::default();
    let dataset = match from {
        Some(name) => Some(stored.owner_named(name).await?.dataset),
        None => stored.standing().await?.map(|standing| standing.dataset.clone()),
    };
    if let Some(dataset) = dataset {
        usage.served = Some(Holding { contents: dataset.contents(selection).await?, dataset });
    }
    if from.is_some() {
        return Ok(usage);
    }
    let Some(served) = &usage.served else { return Ok(usage) };
    for owner in stored.data.local_owners().await? {
        if owner.name() == served.dataset.name() {
            continue;
        }
        let contents = owner.dataset.contents(selection).await?;
        if !contents.is_empty() {
            usage.others.push(Holding { dataset: owner.dataset, contents });
        }
    }
    let mut tenants = served.contents.tenants();
    usage.absent_tenants = tenants.iter().filter(|tenant| stored.config.roster(tenant).is_none()).cloned().collect();
    tenants.extend(data::tenants_with_aliases(&served.dataset).await?);
    tenants.extend(stored.config.tenants.iter().flat_map(|all| all.rosters.keys()).map(|name| name.to_string()));
    for tenant in tenants {
        usage.folders.extend(own_folders(stored, &served.dataset, &tenant, selection).await?);
    }
    Ok(usage)
}

/// The tenant's `write` folders that are part of the selection.
async fn own_folders(
    stored: &Stored,
    dataset: &Dataset,
    tenant: &str,
    selection: &Selection,
) -> anyhow::Result<Vec<OwnFolder>> {
    let is_selected = selection.tenant.as_ref().is_none_or(|wanted| wanted == tenant);
    if !is_selected || selection.plugin.is_some() || tenant == DEFAULT_TENANT {
        return Ok(Vec::new());
    }
    let mut paths = Vec::new();
    if selection.subject.is_none() {
        paths = data::own_paths(dataset, &stored.config, tenant).await?;
    }
    for subject in selection.subjects().iter().filter_map(|id| Subject::from_id(id)) {
        if let Some(alias) = data::alias_of(dataset, tenant, &subject).await? {
            paths.extend(stored.config.paths_of_subject(tenant, &alias));
        }
    }
    let mut folders = Vec::new();
    for own in paths.into_iter().filter(|own| own.is_written) {
        let size = measure_folder(&own.path).ok();
        folders.push(OwnFolder { tenant: tenant.into(), size, path: own.path });
    }
    Ok(folders)
}

/// What the data of release 0.1.0, which configs take their copies from, has of the selection.
pub(super) async fn first_release_contents(stored: &Stored, selection: &Selection) -> anyhow::Result<Contents> {
    match stored.data.local_owners().await?.into_iter().find(|owner| owner.is_first_release()) {
        Some(owner) => owner.dataset.contents(selection).await,
        None => Ok(Contents::default()),
    }
}

/// A deletion that a person has yet to accept. Dropping it deletes nothing.
pub struct PendingDeletion {
    pub selection: Selection,
    /// Each place that it deletes from, and what is there now.
    pub holdings: Vec<Holding>,
    /// It leaves this, since another config may have yet to take its copy.
    pub left_in_first_release: Contents,
    /// It leaves these too.
    pub folders: Vec<OwnFolder>,
    /// In a deletion from release 0.1.0's data, this is the part that no config has a copy of.
    pub never_copied: Contents,
}

impl PendingDeletion {
    pub async fn prepare(stored: &Stored, selection: Selection, from: Option<&str>) -> anyhow::Result<Self> {
        let mut left_in_first_release = Contents::default();
        let mut folders = Vec::new();
        let mut never_copied = Contents::default();
        let datasets = match from {
            Some(name) => {
                let owner = stored.owner_named(name).await?;
                if owner.is_first_release() {
                    never_copied = data::never_copied(&owner.dataset, &selection).await?;
                }
                vec![owner.dataset]
            }
            None => stored.own_datasets().await?,
        };
        if let (None, Some(served)) = (from, datasets.first()) {
            left_in_first_release = first_release_contents(stored, &selection).await?;
            if let Some(tenant) = &selection.tenant {
                folders = own_folders(stored, served, tenant, &selection).await?;
            }
        }
        let mut holdings = Vec::new();
        for dataset in datasets {
            holdings.push(Holding { contents: dataset.contents(&selection).await?, dataset });
        }
        Ok(Self { selection, holdings, left_in_first_release, folders, never_copied })
    }

    pub fn is_empty(&self) -> bool {
        self.holdings.iter().all(|holding| holding.contents.is_empty())
    }

    /// It also deletes what has been stored since it was prepared.
    pub async fn delete(&self, stored: &Stored) -> anyhow::Result<()> {
        let mut has_deleted_from_sqlite = false;
        for Holding { dataset, .. } in &self.holdings {
            let has_deleted = dataset.delete(&self.selection).await?;
            has_deleted_from_sqlite |= has_deleted && !dataset.is_shared();
        }
        if has_deleted_from_sqlite && let Err(error) = stored.data.erase_deleted().await {
            let cause = format!("{error:#}");
            tracing::warn!(cause, "the data is deleted, but the file's free pages may still hold parts of it");
        }
        Ok(())
    }
}
