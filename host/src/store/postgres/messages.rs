//! Messages from each replica to all the others, over LISTEN and NOTIFY.

use super::connection::{MIGRATIONS, Postgres, TIMEOUT};
use crate::store::state::{DatabaseState, SchemaTooNew};
use anyhow::{Context, bail};
use std::future::poll_fn;
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};
use tokio_postgres::AsyncMessage;
use tokio_util::task::AbortOnDropHandle;

/// NOTIFY carries less than 8,000 bytes.
const MAX_NOTICE: usize = 7900;
const HEARTBEAT: Duration = Duration::from_secs(1);

pub enum Heard {
    /// Whatever was sent before this has been missed.
    Connected,
    Message(String),
}

impl Postgres {
    pub async fn publish(&self, message: &str) -> anyhow::Result<()> {
        let statement = if message.len() <= MAX_NOTICE {
            "SELECT pg_notify('toolbay', $1 || ' ' || $2)"
        } else {
            "WITH letter AS (INSERT INTO toolbay.letters (body) VALUES ($2) RETURNING id) \
            SELECT pg_notify('toolbay', $1 || ' ' || id) FROM letter"
        };
        self.run(async |client| {
            client.execute(&client.prepare_cached(statement).await?, &[&self.replica, &message]).await?;
            Ok(())
        })
        .await
    }

    /// Waits until the relay is connected.
    pub async fn connected(&self) {
        let _ = self.up.subscribe().wait_for(Option::is_some).await;
    }

    /// Listens for ever, and tells the other replicas that this one is alive.
    pub async fn listen(&self, hear: impl Fn(Heard)) {
        let mut last_cause = String::new();
        loop {
            let Err(error) = self.listen_once(&hear).await;
            self.note_failure(&error);
            let cause = format!("{error:#}");
            let was_up = self.up.send_replace(None).is_some();
            if was_up || cause != last_cause {
                tracing::error!(cause, "cannot reach the database; calls that need it fail until it is back");
            }
            last_cause = cause;
            tokio::time::sleep(HEARTBEAT).await;
        }
    }

    pub fn state(&self) -> DatabaseState {
        *self.state.lock()
    }

    fn note_failure(&self, error: &anyhow::Error) {
        let mut state = self.state.lock();
        *state = state.after(error);
    }

    /// Says that this replica is alive, and learns whether a newer one has migrated the database meanwhile.
    async fn beat(&self, client: &tokio_postgres::Client) -> anyhow::Result<()> {
        const ALIVE: &str =
            "INSERT INTO toolbay.replicas VALUES ($1, now()) ON CONFLICT (id) DO UPDATE SET seen = now()";
        let version: i32 = client.query_typed_one("SELECT version FROM toolbay.version", &[]).await?.get(0);
        let is_too_new = version as usize > MIGRATIONS.len();
        let state = if is_too_new { DatabaseState::SchemaTooNew } else { DatabaseState::Usable };
        let last_state = std::mem::replace(&mut *self.state.lock(), state);
        if is_too_new && last_state != state {
            let cause = SchemaTooNew(version.into()).to_string();
            tracing::error!(cause, "the database has changed, so this replica is not ready; upgrade it");
        }
        client.execute(ALIVE, &[&self.replica]).await?;
        Ok(())
    }

    async fn listen_once(&self, hear: &impl Fn(Heard)) -> anyhow::Result<std::convert::Infallible> {
        self.state_key().await?;
        let (client, mut connection) = timeout(TIMEOUT, self.address.connect(self.tls.clone())).await??;
        let (sender, mut notices) = mpsc::unbounded_channel();
        let _driver = AbortOnDropHandle::new(tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
                if let AsyncMessage::Notification(notice) = message {
                    let _ = sender.send(notice);
                }
            }
        }));
        // A heartbeat that is lost in a crash does no harm, so none waits for the disk.
        timeout(TIMEOUT, client.batch_execute("SET synchronous_commit = off; LISTEN toolbay")).await??;
        timeout(TIMEOUT, self.beat(&client)).await??;
        self.up.send_replace(Some(Instant::now()));
        tracing::info!("connected to the database");
        hear(Heard::Connected);

        let mut heartbeat = tokio::time::interval(HEARTBEAT);
        heartbeat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let notice = tokio::select! {
                biased;
                _ = heartbeat.tick() => {
                    timeout(TIMEOUT, self.beat(&client)).await??;
                    continue;
                }
                notice = notices.recv() => notice,
            };
            let Some(notice) = notice else { bail!("it closed the connection") };
            let Some((_, message)) = notice.payload().split_once(' ').filter(|(from, _)| *from != self.replica) else {
                continue;
            };
            hear(Heard::Message(match message.parse::<i64>() {
                Ok(id) => {
                    let letter =
                        timeout(TIMEOUT, client.query_opt("SELECT body FROM toolbay.letters WHERE id = $1", &[&id]))
                            .await;
                    letter??.context("a message expired before it was read")?.get(0)
                }
                Err(_) => message.into(),
            }));
        }
    }
}
