//! Outgoing `wasi:http`, to the hosts that were granted.

mod address;
mod connect;
mod response;
mod rule;
mod send;
#[cfg(test)]
mod tests;

pub use connect::{Dialer, Resolve};
pub use rule::{Destination, Rule};
pub(crate) use send::Outgoing;

use connect::Connector;
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use ipnet::IpNet;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

type Pool = Client<hyper_rustls::HttpsConnector<Connector>, wasmtime_wasi_http::WasiBody>;

/// One binding's network grant, and its connections. A connection was checked against this grant
/// alone, so no other binding may reuse it.
pub struct Network {
    policy: Arc<Policy>,
    client: OnceLock<Box<Pool>>,
}

struct Policy {
    rules: Vec<Rule>,
    private: Vec<IpNet>,
    dialer: Arc<Dialer>,
    /// Each open connection holds a clone.
    connections: Arc<()>,
}

impl Network {
    /// `private` lists the ranges, besides public ones, that a granted name may resolve to.
    pub fn new(rules: Vec<Rule>, private: Vec<IpNet>, dialer: Arc<Dialer>) -> Self {
        Self { policy: Arc::new(Policy { rules, private, dialer, connections: Arc::new(()) }), client: OnceLock::new() }
    }

    fn client(&self) -> &Pool {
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
