//! What one version of a config finds in the store: its dataset, and who owns each name there.

use super::aliases::Aliases;
use super::claimant::Claimant;
use super::dataset::Dataset;
use super::handover::{ANY_STORAGE, Handover, hand_over};
use super::ledger::{self, Leftovers};
use super::owners::{self, IfMoved};
use super::serving::ServingLock;
use crate::config::Config;
use crate::store::database::Database;
use crate::store::postgres::Postgres;
use crate::store::sql::Purpose;
use crate::store::sqlite::Sqlite;
use anyhow::bail;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use toolbay_sandbox::quote;

const STILL_SERVED: &str =
    "a running Toolbay still serves this config's data from SQLite, so that goes to the database once it has stopped";

/// The databases that a process has.
#[derive(Clone)]
pub(super) struct Databases {
    pub sqlite: Arc<Sqlite>,
    pub postgres: Option<Arc<Postgres>>,
    /// Whether this process is a host that has begun to serve from PostgreSQL.
    pub serves_postgres: Arc<AtomicBool>,
}

pub struct Standing {
    /// What is served.
    pub dataset: Dataset,
    /// The config's dataset in the SQLite file. With a database, a command has one if that file exists.
    pub local: Option<Dataset>,
    /// The tenants that have the name of one that left, with what that one left.
    pub held: BTreeMap<String, Leftovers>,
    /// What the operator should know of data that is not served.
    pub notices: Vec<String>,
    pub(super) aliases: Aliases,
    _serving: Option<ServingLock>,
}

impl Databases {
    pub fn has_local_data(&self, claimant: &Claimant) -> bool {
        self.sqlite.path().exists() || claimant.source.user_folders.secret_files().exists()
    }

    /// Finds the claimant's data, migrates it if need be, and records which tenants the config has now.
    pub async fn settle(&self, claimant: &Claimant, if_moved: IfMoved) -> anyhow::Result<Standing> {
        let mut notices = Vec::new();
        let (dataset, local) = self.find_datasets(claimant, if_moved, &mut notices).await?;
        let mut serving = None;
        if claimant.is_host && !dataset.is_shared() {
            serving = Some(ServingLock::to_serve(&self.sqlite, &dataset)?);
        }
        if claimant.is_host && dataset.is_shared() {
            self.serves_postgres.store(true, Ordering::Relaxed);
        }
        if let Some(local) = &local {
            notices.extend(owners::notices_of_others(local, &dataset, claimant).await?);
        }
        // A command leaves secrets under their key, since a running host may not have the new one yet. A key that
        // cannot be read stops only the calls that need a secret.
        if claimant.is_host
            && let Err(error) = claimant.secrets(&dataset).move_to_first_key().await
        {
            notices.push(format!("{error:#}"));
        }
        let (held, aliases) = settle_names(&dataset, &claimant.config).await?;
        for (tenant, leftovers) in &held {
            notices.push(describe_earlier_tenant(tenant, leftovers, &claimant.source.config_flag()));
        }
        Ok(Standing { dataset, local, held, notices, aliases, _serving: serving })
    }

    /// The dataset to use, and the one in the SQLite file.
    async fn find_datasets(
        &self,
        claimant: &Claimant,
        if_moved: IfMoved,
        notices: &mut Vec<String>,
    ) -> anyhow::Result<(Dataset, Option<Dataset>)> {
        let sqlite = Database::Sqlite(self.sqlite.clone());
        let Some(postgres) = &self.postgres else {
            let local = owners::open(&sqlite, claimant, if_moved, false).await?;
            return Ok((local.clone(), Some(local)));
        };
        let shared = Dataset { database: Database::Postgres(postgres.clone()), owner: String::new() };
        // What comes into SQLite later was stored after `database` had left the config, and belongs there.
        if self.serves_postgres.load(Ordering::Relaxed) || !self.has_local_data(claimant) {
            return Ok((shared, None));
        }
        let has_storage = !shared.database.query(Purpose::Read, ANY_STORAGE, Vec::new()).await?.is_empty();
        let local = owners::open(&sqlite, claimant, IfMoved::GoOn, has_storage).await?;
        match hand_over(&self.sqlite, &local, &shared, claimant).await? {
            // If this host served the database now, its users would find it empty, and the two would drift apart.
            Handover::StillServed if claimant.is_host => bail!(STILL_SERVED),
            Handover::StillServed => {
                notices.push(STILL_SERVED.into());
                return Ok((local.clone(), Some(local)));
            }
            Handover::Done(left) if left.is_empty() => {}
            Handover::Done(left) => {
                let from = format!("--from {}{}", quote(&local.owner), claimant.source.config_flag());
                notices.push(format!(
                    "SQLite has {left} from when this config used it, which is not served, since the database has its \
                     own. To see it, run: toolbay data usage {from}\nIf it is the newer, run: toolbay data import \
                     {from}\nIf not, run: toolbay data delete {from}"
                ));
            }
        }
        Ok((shared, Some(local)))
    }
}

/// Most versions of a config change nothing here. Those only read, and so do not wait for another process's import.
async fn settle_names(dataset: &Dataset, config: &Config) -> anyhow::Result<(BTreeMap<String, Leftovers>, Aliases)> {
    let mut transaction = dataset.database.begin(Purpose::Read).await?;
    let review = ledger::review(&mut transaction, dataset, config).await?;
    let mut aliases = None;
    if review.changes.is_empty() {
        aliases = Aliases::if_settled(&mut transaction, &dataset.owner, config).await?;
    }
    transaction.commit().await?;
    if let Some(aliases) = aliases {
        return Ok((review.held, aliases));
    }

    let mut transaction = dataset.database.begin(Purpose::Change).await?;
    let review = ledger::review(&mut transaction, dataset, config).await?;
    ledger::record(&mut transaction, &dataset.owner, review.changes).await?;
    let aliases = Aliases::settle(&mut transaction, &dataset.owner, config).await?;
    transaction.commit().await?;
    Ok((review.held, aliases))
}

/// Says what an earlier tenant left under this name, and what the operator can do about it.
pub fn describe_earlier_tenant(tenant: &str, leftovers: &Leftovers, config_flag: &str) -> String {
    let name = quote(tenant);
    format!(
        "an earlier tenant named {tenant} left {leftovers}, which a new one does not get\n\
         If it is the same tenant, run: toolbay tenant resume {name}{config_flag}\n\
         If it is not, {}",
        leftovers.how_to_clear(&format!("--tenant {name}{config_flag}"))
    )
}
