//! What the sandbox reads and writes, each time for a tenant that owns its name.

use super::config_data::ConfigData;
use super::secrets::Found;
use crate::config::DEFAULT_TENANT;
use crate::store::database::Database;
use futures_util::future::BoxFuture;
use std::sync::Arc;
use toolbay_sandbox::Subject;
use toolbay_sandbox::storage::{Backend, Space, StoredSecret, Write, Written};

impl Backend for ConfigData {
    fn read(
        &self,
        space: Space,
        bucket: String,
        keys: Vec<String>,
        max_bytes: u64,
    ) -> BoxFuture<'_, anyhow::Result<Vec<Option<Vec<u8>>>>> {
        Box::pin(async move {
            let dataset = &self.standing_for(&space.tenant).await?.dataset;
            match &dataset.database {
                Database::Sqlite(sqlite) => sqlite.read(&dataset.owner, space, bucket, keys, max_bytes).await,
                Database::Postgres(postgres) => postgres.read(space, bucket, keys, max_bytes).await,
            }
        })
    }

    fn keys(
        &self,
        space: Space,
        bucket: String,
        first: String,
        count: u32,
    ) -> BoxFuture<'_, anyhow::Result<Vec<String>>> {
        Box::pin(async move {
            let dataset = &self.standing_for(&space.tenant).await?.dataset;
            match &dataset.database {
                Database::Sqlite(sqlite) => sqlite.keys(&dataset.owner, space, bucket, first, count).await,
                Database::Postgres(postgres) => postgres.keys(space, bucket, first, count).await,
            }
        })
    }

    fn write(&self, space: Space, bucket: String, write: Write) -> BoxFuture<'_, anyhow::Result<Written>> {
        Box::pin(async move {
            let dataset = &self.standing_for(&space.tenant).await?.dataset;
            let tenant = space.tenant.clone();
            let room = self.room(dataset, &tenant).await?;
            let (written, growth) = match &dataset.database {
                Database::Sqlite(sqlite) => sqlite.write(&dataset.owner, space, bucket, write, room).await?,
                Database::Postgres(postgres) => postgres.write(space, bucket, write, room).await?,
            };
            self.totals.note_write(&tenant, growth, matches!(written, Written::NoRoom(_)));
            Ok(written)
        })
    }

    fn secret<'a>(
        &'a self,
        tenant: &'a str,
        subject: Option<&'a Subject>,
        name: &'a str,
    ) -> BoxFuture<'a, anyhow::Result<StoredSecret>> {
        Box::pin(async move {
            let data = self.holder_of_secrets()?;
            let mut found = Found { value: None, is_personal: false };
            if data.may_exist() {
                found = data.secrets(&data.standing_for(tenant).await?.dataset).get(tenant, subject, name).await?;
            }
            let whose = if found.is_personal { subject } else { None };
            let who_runs = if tenant == DEFAULT_TENANT { "run" } else { "the operator can run" };
            let not_set = || format!("it is not set\nTo set it, {who_runs}: {}", data.how_to_set(name, tenant, whose));
            Ok(StoredSecret { value: found.value.ok_or_else(not_set), is_personal: found.is_personal })
        })
    }

    fn check_tenant<'a>(&'a self, tenant: &'a str) -> BoxFuture<'a, anyhow::Result<()>> {
        Box::pin(async move {
            if tenant != DEFAULT_TENANT {
                self.standing_for(tenant).await?;
            }
            Ok(())
        })
    }

    fn alias<'a>(&'a self, tenant: &'a str, subject: &'a Subject) -> BoxFuture<'a, anyhow::Result<Arc<str>>> {
        Box::pin(async move {
            let standing = self.standing_for(tenant).await?;
            standing.aliases.of(&standing.dataset, tenant, subject).await
        })
    }
}
