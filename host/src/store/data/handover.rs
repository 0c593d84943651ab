//! Brings a config's data from SQLite to the database that it has been given.

use super::claimant::Claimant;
use super::dataset::{Contents, Dataset, Selection};
use super::reader::Reader;
use super::recognition::Kinship;
use super::record::{Record, SecretName};
use super::serving::ServingLock;
use super::writer::{ExistingSecret, Writer};
use super::{ledger, owners};
use crate::store::database::Transaction;
use crate::store::sql::{Purpose, cells};
use crate::store::sqlite::Sqlite;
use std::collections::BTreeSet;

pub(super) const ANY_STORAGE: &str = "SELECT 1 FROM toolbay.spaces WHERE used > 0 LIMIT 1";

pub(super) enum Handover {
    /// It has what had to stay in SQLite.
    Done(Contents),
    /// A running host serves the data from SQLite, so nothing was moved.
    StillServed,
}

/// Storage goes only to a database that has none, since one that has may be newer, or another deployment's. A secret
/// goes unless the database has another value for it. What has gone stays in SQLite as a copy, in case the database
/// was only a trial.
pub(super) async fn hand_over(
    sqlite: &Sqlite,
    local: &Dataset,
    shared: &Dataset,
    claimant: &Claimant,
) -> anyhow::Result<Handover> {
    let everything = Selection::default();
    let select = "SELECT 1 FROM toolbay.tenants WHERE owner = $1 LIMIT 1";
    let has_tenants = !local.database.query(Purpose::Read, select, cells![&local.owner]).await?.is_empty();
    if !has_tenants && local.contents(&everything).await?.is_empty() {
        return Ok(Handover::Done(Contents::default()));
    }
    // This transaction keeps a second replica on this machine waiting until the first has finished.
    let mut source = local.database.begin(Purpose::Change).await?;
    let Some(moving) = ServingLock::to_move(sqlite, local)? else {
        source.commit().await?;
        return Ok(Handover::StillServed);
    };
    let mut contents = local.contents_in(&mut source, &everything).await?;
    let mut secrets = secrets_without_conflict(&contents, local, shared, claimant).await?;

    let mut target = shared.database.begin(Purpose::Change).await?;
    target.query("SELECT 1 FROM pg_advisory_xact_lock(hashtext('toolbay.handover'))", Vec::new()).await?;
    let takes_storage = target.query(ANY_STORAGE, Vec::new()).await?.is_empty();
    // A secret that goes without its tenant's storage still must not reach another tenant of that name.
    let mut absent_tenants = Vec::new();
    if !takes_storage {
        let identities = ledger::identities(&mut source, &local.owner).await?;
        for (name, kinship) in ledger::kinships(shared, &claimant.config, &identities).await? {
            match kinship {
                Kinship::Same => {}
                Kinship::Absent(identity) => absent_tenants.push(Record::Tenant { name, identity }),
                Kinship::Stranger => secrets.retain(|secret| secret.tenant != name),
            }
        }
    }
    let mut reader = Reader::open(local, &everything).await?;
    reader.retain(|record| match record {
        Record::Secret { of, .. } => secrets.contains(of),
        _ => takes_storage,
    });
    let has_moved_any = reader.heads().next().is_some();
    let mut writer = Writer::within(target, shared, &claimant.config, ExistingSecret::Keep);
    while let Some(record) = reader.next().await? {
        writer.put(record).await?;
    }
    reader.close().await?;
    for tenant in absent_tenants {
        writer.put(tenant).await?;
    }
    writer.finish().await?;

    if has_moved_any {
        // Replicas share the config's key, and not this machine's.
        claimant.secrets(shared).move_to_first_key().await?;
        contents.secrets.retain(|secret| !secrets.contains(secret));
        if takes_storage {
            contents.spaces.clear();
        }
        let copy = keep_copy(&mut source, &local.owner, takes_storage, &secrets).await?;
        tracing::info!(kept_as = copy, "copied this config's data from SQLite to its database");
    }
    drop(moving);
    source.commit().await?;
    Ok(Handover::Done(contents))
}

async fn secrets_without_conflict(
    contents: &Contents,
    local: &Dataset,
    shared: &Dataset,
    claimant: &Claimant,
) -> anyhow::Result<BTreeSet<SecretName>> {
    let mut secrets = BTreeSet::new();
    for name in &contents.secrets {
        let theirs = claimant.secrets(shared).value_of(name).await?;
        if theirs.is_none() || theirs == claimant.secrets(local).value_of(name).await? {
            secrets.insert(name.clone());
        }
    }
    Ok(secrets)
}

/// Gives the rows that have moved to a new owner, and says its name.
async fn keep_copy(
    source: &mut Transaction,
    owner: &str,
    has_moved_storage: bool,
    secrets: &BTreeSet<SecretName>,
) -> anyhow::Result<String> {
    let copy = owners::add_copy(source, owner).await?;
    if has_moved_storage {
        owners::move_rows(source, owner, &copy, &["spaces", "aliases", "tenants"]).await?;
    }
    for secret in secrets {
        let update = "UPDATE secrets SET owner = $2 WHERE owner = $1 AND tenant = $3 AND name = $4 AND subject = $5";
        source.query(update, cells![owner, &copy, &secret.tenant, &secret.name, &secret.subject]).await?;
    }
    Ok(copy)
}
