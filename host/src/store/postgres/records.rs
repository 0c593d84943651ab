//! Sessions and tasks, as text that the server writes and reads, and tickets.

use super::connection::Postgres;
use crate::config::Principal;
use crate::store::sql::UNKNOWN_KIND;
use crate::store::tickets::Ticket;
use std::time::Duration;
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;
use toolbay_sandbox::Subject;

/// A replica that has been silent for this long is taken for dead.
const SILENCE: Duration = Duration::from_secs(10);

pub struct StoredTask {
    /// The last that its replica wrote.
    pub description: String,
    pub has_ended: bool,
    /// Its replica died first.
    pub is_lost: bool,
}

fn columns(owner: &Principal) -> (&str, &str) {
    (&owner.tenant, owner.subject.as_ref().map_or("", Subject::id))
}

/// The owner's stored subject in a session or a task from before subjects had kinds.
fn without_kind(owner: &Principal) -> String {
    owner.subject.as_ref().map(|subject| format!("{UNKNOWN_KIND}{}", subject.name())).unwrap_or_default()
}

impl Postgres {
    pub(super) async fn rows(&self, statement: &str, values: &[&(dyn ToSql + Sync)]) -> anyhow::Result<Vec<Row>> {
        self.run(async |client| Ok(client.query(&client.prepare_cached(statement).await?, values).await?)).await
    }

    pub async fn add_session(&self, id: &str, owner: &Principal, memory: &str, life: Duration) -> anyhow::Result<()> {
        let insert = "INSERT INTO toolbay.sessions VALUES ($1, $2, $3, $4, now() + make_interval(secs => $5))";
        let (tenant, subject) = columns(owner);
        self.rows(insert, &[&id, &tenant, &subject, &memory, &life.as_secs_f64()]).await.map(drop)
    }

    pub async fn session(&self, id: &str, owner: &Principal) -> anyhow::Result<Option<String>> {
        let select = "SELECT memory FROM toolbay.sessions \
            WHERE id = $1 AND tenant = $2 AND subject IN ($3, $4) AND expires > now()";
        let (tenant, subject) = columns(owner);
        Ok(self.rows(select, &[&id, &tenant, &subject, &without_kind(owner)]).await?.pop().map(|row| row.get(0)))
    }

    /// The id and memory of those that still exist.
    pub async fn sessions(&self, ids: &[String]) -> anyhow::Result<Vec<(String, String)>> {
        let rows = self.rows("SELECT id, memory FROM toolbay.sessions WHERE id = ANY($1)", &[&ids]).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    /// Gives the new memory. No other change comes in between.
    pub async fn change_session(
        &self,
        id: &str,
        change: impl FnOnce(&str) -> anyhow::Result<String>,
    ) -> anyhow::Result<String> {
        self.run(async |client| {
            let transaction = client.transaction().await?;
            let old =
                transaction.query_opt("SELECT memory FROM toolbay.sessions WHERE id = $1 FOR UPDATE", &[&id]).await?;
            let new = change(anyhow::Context::context(old, "the session has ended")?.get(0))?;
            transaction.execute("UPDATE toolbay.sessions SET memory = $2 WHERE id = $1", &[&id, &new]).await?;
            transaction.commit().await?;
            Ok(new)
        })
        .await
    }

    pub async fn extend_sessions(&self, ids: &[String], life: Duration) -> anyhow::Result<()> {
        // Rows that another replica is extending are left to it, so the two cannot deadlock.
        let update = "UPDATE toolbay.sessions SET expires = now() + make_interval(secs => $2) \
            WHERE id IN (SELECT id FROM toolbay.sessions WHERE id = ANY($1) FOR UPDATE SKIP LOCKED)";
        self.rows(update, &[&ids, &life.as_secs_f64()]).await.map(drop)
    }

    pub async fn delete_session(&self, id: &str) -> anyhow::Result<()> {
        self.rows("DELETE FROM toolbay.sessions WHERE id = $1", &[&id]).await.map(drop)
    }

    pub async fn delete_tasks(&self, ids: &[String]) -> anyhow::Result<()> {
        self.rows("DELETE FROM toolbay.tasks WHERE id = ANY($1)", &[&ids]).await.map(drop)
    }

    /// `kept_for` is given once the task has ended. False if the task was given up for lost.
    pub async fn save_task(
        &self,
        id: &str,
        owner: &Principal,
        version: i64,
        description: &str,
        kept_for: Option<Duration>,
    ) -> anyhow::Result<bool> {
        let save = "WITH saved AS (INSERT INTO toolbay.tasks AS old \
                VALUES ($1, $2, $3, $4, false, $5, $6, now() + make_interval(secs => $7)) \
                ON CONFLICT (id) DO UPDATE SET replica = $4, version = $5, description = $6, expires = excluded.expires \
                WHERE old.version < $5 AND NOT old.lost) \
            SELECT FROM toolbay.tasks WHERE id = $1 AND lost";
        let (tenant, subject) = columns(owner);
        let replica = if kept_for.is_none() { Some(&self.replica) } else { None };
        let seconds = kept_for.map(|life| life.as_secs_f64());
        Ok(self.rows(save, &[&id, &tenant, &subject, &replica, &version, &description, &seconds]).await?.is_empty())
    }

    pub async fn task(&self, id: &str, owner: &Principal) -> anyhow::Result<Option<StoredTask>> {
        let select = "SELECT description, replica IS NULL, lost FROM toolbay.tasks \
            WHERE id = $1 AND tenant = $2 AND subject IN ($3, $4)";
        let (tenant, subject) = columns(owner);
        let row = self.rows(select, &[&id, &tenant, &subject, &without_kind(owner)]).await?.pop();
        Ok(row.map(|row| StoredTask { description: row.get(0), has_ended: row.get(1), is_lost: row.get(2) }))
    }

    /// Of any number of replicas that add one ticket at once, it gives `true` to one.
    pub async fn add_ticket(&self, ticket: Ticket) -> anyhow::Result<bool> {
        // The margin covers a database whose clock is ahead of the replica's.
        let insert = "INSERT INTO toolbay.tickets VALUES ($1, to_timestamp($2) + interval '1 minute') \
            ON CONFLICT DO NOTHING RETURNING true";
        let added = self.rows(insert, &[&&ticket.id[..], &(ticket.expiry as f64 / 1000.0)]).await?;
        Ok(!added.is_empty())
    }

    /// Of any number of replicas that take one ticket at once, it gives `true` to one.
    pub async fn take_ticket(&self, ticket: Ticket) -> anyhow::Result<bool> {
        let taken = self.rows("DELETE FROM toolbay.tickets WHERE id = $1 RETURNING true", &[&&ticket.id[..]]).await?;
        Ok(!taken.is_empty())
    }

    /// Deletes what has expired, and gives up the tasks of dead replicas. Returns each one's tenant and id.
    pub async fn sweep(&self, kept_for: Duration) -> anyhow::Result<Vec<(String, String)>> {
        // After an outage, the others have had no chance to be heard.
        if self.up.borrow().is_none_or(|since| since.elapsed() < SILENCE) {
            return Ok(Vec::new());
        }
        let sweep = "WITH turn AS (SELECT pg_try_advisory_xact_lock(hashtext('toolbay.sweep')) AS ours), \
            sessions AS (DELETE FROM toolbay.sessions USING turn WHERE ours AND expires < now()), \
            ended AS (DELETE FROM toolbay.tasks USING turn WHERE ours AND expires < now()), \
            tickets AS (DELETE FROM toolbay.tickets USING turn WHERE ours AND expires < now()), \
            links AS (DELETE FROM toolbay.sign_in_links USING turn WHERE ours AND expires < now()), \
            letters AS (DELETE FROM toolbay.letters USING turn WHERE ours AND sent < now() - interval '30 seconds'), \
            dead AS (DELETE FROM toolbay.replicas USING turn WHERE ours AND seen < now() - interval '1 day') \
            UPDATE toolbay.tasks SET replica = NULL, lost = true, expires = now() + make_interval(secs => $2) \
            FROM turn WHERE ours AND replica IS NOT NULL \
                AND replica NOT IN (SELECT id FROM toolbay.replicas WHERE seen > now() - make_interval(secs => $1)) \
            RETURNING tenant, id";
        let rows = self.rows(sweep, &[&SILENCE.as_secs_f64(), &kept_for.as_secs_f64()]).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }
}
