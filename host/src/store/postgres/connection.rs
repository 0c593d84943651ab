//! Connections and migrations. Nothing connects until it is needed, and everything connects again by itself.

use crate::config::hosting;
use crate::random::random_id;
use crate::store::state::{DatabaseState, SchemaTooNew};
use anyhow::{Context, anyhow, ensure};
use deadpool_postgres::{Hook, HookError, Manager, Object, Pool};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{OnceCell, watch};
use tokio::time::Instant;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_rustls::rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio_rustls::rustls::{ClientConfig, RootCertStore};
use toolbay_sandbox::network::Dialer;

/// `toolbay.version` counts how many of these a database has had. Add to the end only.
pub(super) const MIGRATIONS: [&str; 3] = [include_str!("1.sql"), include_str!("2.sql"), include_str!("3.sql")];
const CONNECTIONS: usize = 16;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
pub(super) const TIMEOUT: Duration = Duration::from_secs(10);
/// So that a replica that falls silent keeps no lock, and one that gives up leaves no query waiting.
const BOUNDS: &str = "SET idle_in_transaction_session_timeout = '5s'; SET statement_timeout = '10s'";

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
        // Every certificate is checked in full, so the client library needs only the one mode.
        let url = config.url()?.replace("sslmode=verify-full", "sslmode=require");
        let url = url.replace("sslmode=verify-ca", "sslmode=require");
        ensure!(url.starts_with("postgres://") || url.starts_with("postgresql://"), "it must begin with postgres://");
        let mut address: tokio_postgres::Config = url.parse()?;
        // "Prefer" would let anyone on the way turn TLS off.
        if address.get_ssl_mode() == SslMode::Prefer {
            let is_remote = |host: &Host| {
                matches!(host, Host::Tcp(name)
                    if name != "localhost" && !name.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback()))
            };
            let is_remote =
                address.get_hosts().iter().any(is_remote) || address.get_hostaddrs().iter().any(|ip| !ip.is_loopback());
            address.ssl_mode(if is_remote || config.ca.is_some() { SslMode::Require } else { SslMode::Disable });
        }
        address.application_name("toolbay").connect_timeout(CONNECT_TIMEOUT).tcp_user_timeout(TIMEOUT);
        address.keepalives_idle(Duration::from_secs(30));
        let tls = MakeRustlsConnect::new(match &config.ca {
            Some(file) => trusting(file).with_context(|| format!("cannot read the certificates in {file:?}"))?,
            None => dialer.tls(),
        });
        let bound = Hook::async_fn(|client, _| {
            Box::pin(async { client.batch_execute(BOUNDS).await.map_err(HookError::Backend) })
        });
        let pool = Pool::builder(Manager::new(address.clone(), tls.clone()))
            .max_size(CONNECTIONS)
            .post_create(bound)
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
        let mut client =
            tokio::time::timeout_at(deadline, self.pool.get()).await.context(UNAVAILABLE)?.context(UNAVAILABLE)?;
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

fn trusting(file: &std::path::Path) -> anyhow::Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    CertificateDer::pem_file_iter(file)?.try_for_each(|certificate| anyhow::Ok(roots.add(certificate?)?))?;
    ensure!(!roots.is_empty(), "it has none");
    let builder =
        ClientConfig::builder_with_provider(tokio_rustls::rustls::crypto::aws_lc_rs::default_provider().into());
    Ok(builder.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth())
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
