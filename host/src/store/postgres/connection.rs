//! Connections and migrations. Nothing connects until it is needed, and everything connects again by itself.

use super::tls_policy::TlsPolicy;
use super::{address, tls};
use crate::config::{DatabaseParameters, hosting};
use crate::random::random_id;
use crate::store::state::{DatabaseState, SchemaTooNew};
use anyhow::{Context, anyhow};
use deadpool_postgres::{Hook, HookError, Manager, Object, Pool};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{OnceCell, watch};
use tokio::time::Instant;
use tokio_postgres_rustls::MakeRustlsConnect;
use toolbay_sandbox::network::Dialer;

/// `toolbay.version` counts how many of these a database has had. Add to the end only.
pub(super) const MIGRATIONS: [&str; 4] =
    [include_str!("1.sql"), include_str!("2.sql"), include_str!("3.sql"), include_str!("4.sql")];
const CONNECTIONS: usize = 16;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
pub(super) const TIMEOUT: Duration = Duration::from_secs(10);
/// So that a replica that falls silent keeps no lock, and one that gives up leaves no query waiting.
const BOUNDS: &str = "SET idle_in_transaction_session_timeout = '5s'; SET statement_timeout = '10s'";
/// A writer takes a lock, and must then see what the lock's last holder wrote. Under a stricter default it would fail.
const ISOLATION: &str = "SET default_transaction_isolation = 'read committed'";

pub struct Postgres {
    /// This process's name among the replicas.
    pub(super) replica: String,
    pub(super) pool: Pool,
    pub(super) address: tokio_postgres::Config,
    pub(super) tls: MakeRustlsConnect,
    /// Set once the schema is known to be current.
    state_key: OnceCell<[u8; 32]>,
    /// Since when the relay has been connected.
    pub(super) up: watch::Sender<Option<Instant>>,
    pub(super) state: parking_lot::Mutex<DatabaseState>,
}

impl Postgres {
    pub fn new(config: &hosting::Database, dialer: &Dialer) -> anyhow::Result<Arc<Self>> {
        let parameters = DatabaseParameters::of(config)?;
        let policy = TlsPolicy::choose(&parameters, config.ca.as_deref(), address::route(&parameters))?;
        let tls = MakeRustlsConnect::new(tls::client(&policy, &parameters, dialer)?);
        let mut address = address::resolve(&parameters)?;
        address.ssl_mode(policy.mode);
        if address.get_connect_timeout().is_none() {
            address.connect_timeout(CONNECT_TIMEOUT);
        }
        if address.get_tcp_user_timeout().is_none() {
            address.tcp_user_timeout(TIMEOUT);
        }
        if parameters.get("keepalives_idle").is_none() {
            address.keepalives_idle(Duration::from_secs(30));
        }
        let set_up = Hook::async_fn(|client, _| {
            Box::pin(async {
                client.batch_execute(&format!("{BOUNDS}; {ISOLATION}")).await.map_err(HookError::Backend)
            })
        });
        let pool = Pool::builder(Manager::new(address.clone(), tls.clone()))
            .max_size(CONNECTIONS)
            .post_create(set_up)
            .build()?;
        let up = watch::Sender::new(None);
        let state = Default::default();
        Ok(Arc::new(Self { replica: random_id(), pool, address, tls, state_key: OnceCell::new(), up, state }))
    }

    pub fn is_up(&self) -> bool {
        self.up.borrow().is_some()
    }

    /// The key that seals `requestState`. The first replica makes it.
    pub async fn state_key(&self) -> anyhow::Result<[u8; 32]> {
        if !self.state_key.initialized() {
            self.run(async |_| Ok(())).await?;
        }
        self.state_key.get().copied().context("the database has no key")
    }

    /// The error's own message is fit for a tenant to read. Its causes are for the log.
    pub(super) async fn run<T>(&self, work: impl AsyncFnOnce(&mut Object) -> anyhow::Result<T>) -> anyhow::Result<T> {
        const UNAVAILABLE: &str = "the database is not available; try again later";
        let deadline = Instant::now() + TIMEOUT;
        let connected = tokio::time::timeout_at(deadline, self.pool.get()).await.context(UNAVAILABLE)?;
        let mut client = connected.map_err(|error| tls::with_advice(error.into())).context(UNAVAILABLE)?;
        let prepared = async {
            self.state_key.get_or_try_init(|| migrate(&mut client)).await.context(UNAVAILABLE)?;
            work(&mut client).await.map_err(|error| match error.is::<tokio_postgres::Error>() {
                true => error.context(UNAVAILABLE),
                false => error,
            })
        };
        tokio::time::timeout_at(deadline, prepared).await.unwrap_or_else(|_| {
            // Whatever holds it up would hold up its next user.
            drop(Object::take(client));
            Err(anyhow!("it did not answer within {TIMEOUT:?}").context(UNAVAILABLE))
        })
    }
}

/// Brings the schema up to date, and gives the state key.
async fn migrate(client: &mut Object) -> anyhow::Result<[u8; 32]> {
    let transaction = client.transaction().await?;
    transaction.batch_execute("SELECT pg_advisory_xact_lock(hashtext('toolbay'))").await?;
    let mut version = 0;
    if transaction.query_one("SELECT to_regclass('toolbay.version') IS NOT NULL", &[]).await?.get(0) {
        version = transaction.query_one("SELECT version FROM toolbay.version", &[]).await?.get(0);
    }
    let pending = MIGRATIONS.get(version as usize..).context(SchemaTooNew(version.into()))?;
    for (migration, next) in pending.iter().zip(version + 1i32..) {
        transaction.batch_execute(migration).await?;
        transaction.execute("UPDATE toolbay.version SET version = $1", &[&next]).await?;
    }
    let fresh: [u8; 32] = rand::random();
    let insert = "INSERT INTO toolbay.state_key SELECT $1 WHERE NOT EXISTS (SELECT FROM toolbay.state_key)";
    transaction.execute(insert, &[&&fresh[..]]).await?;
    let key: Vec<u8> = transaction.query_one("SELECT key FROM toolbay.state_key", &[]).await?.get(0);
    transaction.commit().await?;
    key.try_into().ok().context("its state key is not 32 bytes long")
}
