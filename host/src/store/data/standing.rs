//! What one version of a config finds in the store: its dataset, and who owns each name there.

use super::aliases::Aliases;
use super::claimant::Claimant;
use super::dataset::Dataset;
use super::handover::hand_over;
use super::keyring::Keyring;
use super::ledger::{self, Leftovers};
use super::owners::{self, IfMoved};
use super::secrets::Secrets;
use super::serving::ServingLock;
use crate::store::database::Database;
use crate::store::postgres::Postgres;
use crate::store::sql::Purpose;
use crate::store::sqlite::Sqlite;
use std::collections::BTreeMap;
use std::sync::Arc;
use toolbay_sandbox::quote;

/// The databases that a process has, and the keys to the secrets in them.
#[derive(Clone)]
pub(super) struct Databases {
    pub sqlite: Arc<Sqlite>,
    pub postgres: Option<Arc<Postgres>>,
    pub keyring: Keyring,
}

pub struct Standing {
    /// What is served.
    pub dataset: Dataset,
    /// The config's dataset in the SQLite file. With a database, there is one only if that file exists.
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
        let sqlite = Database::Sqlite(self.sqlite.clone());
        let mut notices = Vec::new();
        let mut local = None;
        let dataset = match &self.postgres {
            None => local.insert(owners::open(&sqlite, &self.keyring, claimant, if_moved).await?).clone(),
            Some(postgres) => {
                let shared = Dataset { database: Database::Postgres(postgres.clone()), owner: String::new() };
                if self.has_local_data(claimant) {
                    let local = local.insert(owners::open(&sqlite, &self.keyring, claimant, IfMoved::GoOn).await?);
                    // The handover holds up other configs' writes, and must not do so for a database that is down.
                    shared.database.query(Purpose::Read, "SELECT 1", Vec::new()).await?;
                    notices.extend(hand_over(&self.sqlite, local, &shared, claimant).await?);
                }
                shared
            }
        };
        let mut serving = None;
        if claimant.is_host && !dataset.is_shared() {
            serving = Some(ServingLock::to_serve(&self.sqlite, &dataset)?);
        }
        if let Some(local) = &local {
            notices.extend(owners::notices_of_others(local, &dataset, claimant).await?);
        }
        // A key that cannot be read stops only the calls that need a secret.
        if let Err(error) = (Secrets { dataset: &dataset, keyring: &self.keyring }).move_to_first_key().await {
            notices.push(format!("{error:#}"));
        }

        let mut transaction = dataset.database.begin(Purpose::Change).await?;
        let held = ledger::settle(&mut transaction, &dataset, &claimant.config).await?;
        let aliases = Aliases::settle(&mut transaction, &dataset.owner, &claimant.config).await?;
        transaction.commit().await?;
        for (tenant, leftovers) in &held {
            notices.push(describe_earlier_tenant(tenant, leftovers, &claimant.source.config_flag()));
        }
        Ok(Standing { dataset, local, held, notices, aliases, _serving: serving })
    }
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
