//! Brings a config's data from SQLite to the database that it has been given.

use super::claimant::Claimant;
use super::dataset::{Dataset, Selection};
use super::reader::Reader;
use super::record::Record;
use super::serving::ServingLock;
use super::writer::{ExistingSecret, Writer};
use crate::store::sql::{Purpose, cells};
use crate::store::sqlite::Sqlite;
use anyhow::ensure;
use toolbay_sandbox::quote;

const STILL_SERVED: &str =
    "a running Toolbay still serves this config's data from SQLite, so that goes to the database once it has stopped";

/// Secrets always go. Storage goes only to a database that has none, since one that has may be newer, or another
/// deployment's. What has gone stays in SQLite under a new name, in case the database was only a trial.
///
/// It gives a notice if storage has to stay behind.
pub(super) async fn hand_over(
    sqlite: &Sqlite,
    local: &Dataset,
    shared: &Dataset,
    claimant: &Claimant,
) -> anyhow::Result<Option<String>> {
    let everything = Selection::default();
    // This transaction keeps a second replica on this machine waiting until the first has finished.
    let mut source = local.database.begin(Purpose::Change).await?;
    let contents = local.contents_in(&mut source, &everything).await?;
    let select = "SELECT 1 FROM toolbay.aliases WHERE owner = $1 LIMIT 1";
    let has_aliases = !source.query(select, cells![&local.owner]).await?.is_empty();
    if contents.is_empty() && !has_aliases {
        source.commit().await?;
        return Ok(None);
    }

    let Some(_moving) = ServingLock::to_move(sqlite, local)? else {
        source.commit().await?;
        // If this host served the database now, its users would find it empty, and the two would drift apart.
        ensure!(!claimant.is_host, STILL_SERVED);
        return Ok(Some(STILL_SERVED.into()));
    };

    let mut target = shared.database.begin(Purpose::Change).await?;
    target.query("SELECT 1 FROM pg_advisory_xact_lock(hashtext('toolbay.handover'))", Vec::new()).await?;
    let takes_all = target.query("SELECT 1 FROM toolbay.spaces WHERE used > 0 LIMIT 1", Vec::new()).await?.is_empty();
    let mut reader = Reader::open(local, &everything).await?;
    reader.retain(|record| takes_all || matches!(record, Record::Secret { .. }));
    let mut writer = Writer::within(target, shared, &claimant.config, ExistingSecret::Keep);
    while let Some(record) = reader.next().await? {
        writer.put(record).await?;
    }
    reader.close().await?;
    writer.finish().await?;

    if takes_all || !contents.secrets.is_empty() {
        let copy = format!("{}@{:.3}", local.owner, jiff::Timestamp::now());
        let names = cells![&local.owner, &copy];
        source.query("INSERT INTO owners (copy_of, name, used_by) VALUES ($1, $2, '')", names.clone()).await?;
        let tables: &[&str] = if takes_all { &["secrets", "spaces", "aliases", "tenants"] } else { &["secrets"] };
        for table in tables {
            source.query(&format!("UPDATE {table} SET owner = $2 WHERE owner = $1"), names.clone()).await?;
        }
        let what = if takes_all { contents.to_string() } else { "its secrets".into() };
        tracing::info!(what, kept_as = copy, "copied this config's data from SQLite to its database");
    }
    source.commit().await?;
    if takes_all || contents.spaces.is_empty() {
        return Ok(None);
    }
    let from = format!("--from {}{}", quote(&local.owner), claimant.source.config_flag());
    Ok(Some(format!(
        "SQLite has {} of this config's storage, which is not served, since the database has storage of its own. \
         To put it there, run: toolbay data import {from}\nTo be rid of it, run: toolbay data delete {from}",
        bytesize::ByteSize(contents.bytes())
    )))
}
