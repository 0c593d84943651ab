//! The HTTP client of one binding.

use super::connect::{Connector, Dialer, Policy};
use super::rule::Rule;
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use ipnet::IpNet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub(crate) type Pool = Client<hyper_rustls::HttpsConnector<Connector>, wasmtime_wasi_http::WasiBody>;

/// One binding's network grant, and its connections. A connection was checked against this grant
/// alone, so no other binding may reuse it.
pub(crate) struct Network {
    pub(super) policy: Arc<Policy>,
    client: OnceLock<Box<Pool>>,
}

impl Network {
    pub fn new(hosts: Vec<Rule>, private_ranges: Vec<IpNet>, dialer: Arc<Dialer>) -> Self {
        let policy = Policy { hosts, private_ranges, dialer, open_connections: AtomicUsize::new(0) };
        Self { policy: Arc::new(policy), client: OnceLock::new() }
    }

    pub fn open_connections(&self) -> usize {
        self.policy.open_connections.load(Relaxed)
    }

    pub fn client(&self) -> &Pool {
        self.client.get_or_init(|| {
            let tls = hyper_rustls::HttpsConnectorBuilder::new().with_tls_config(self.policy.dialer.tls());
            Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .pool_idle_timeout(Duration::from_secs(30))
                .pool_max_idle_per_host(16)
                .build(tls.https_or_http().enable_http1().wrap_connector(Connector(self.policy.clone())))
                .into()
        })
    }
}
