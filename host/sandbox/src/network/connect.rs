//! Resolves a name, checks the addresses, and connects to one that passed.

use super::rule::{Rule, is_localhost};
use super::{Destination, address};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, select_ok};
use http::Uri;
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector, proxy::Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use ipnet::IpNet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tower_service::Service;
use url::Host;

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long one address is tried alone before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);
const MAX_ADDRESSES: usize = 8;

pub type Resolve = Box<dyn Fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> + Send + Sync>;

/// How this process reaches other machines.
pub struct Dialer {
    resolve: Resolve,
    proxies: Matcher,
    roots: OnceLock<Arc<rustls::RootCertStore>>,
}

impl Dialer {
    /// The system's resolver and CA roots, and the proxy in `HTTPS_PROXY` and `NO_PROXY`.
    pub fn system() -> Self {
        let resolve = |name: String| {
            async move { Ok(tokio::net::lookup_host((name, 0)).await?.map(|found| found.ip()).collect()) }.boxed()
        };
        Self::new(Box::new(resolve), Matcher::from_env())
    }

    pub fn new(resolve: Resolve, proxies: Matcher) -> Self {
        Self { resolve, proxies, roots: OnceLock::new() }
    }

    pub fn tls(&self) -> rustls::ClientConfig {
        let roots = self.roots.get_or_init(|| {
            let found = rustls_native_certs::load_native_certs();
            found.errors.iter().for_each(|error| tracing::warn!(%error, "cannot read some of the system's CA roots"));
            let mut roots = rustls::RootCertStore::empty();
            roots.add_parsable_certificates(found.certs);
            Arc::new(roots)
        });
        rustls::ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .expect("the provider supports the default versions")
            .with_root_certificates(roots.clone())
            .with_no_client_auth()
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ConnectError {
    #[error("it resolves to the private address {0}")]
    Private(IpAddr),
    #[error("its name does not resolve: {0}")]
    Lookup(io::Error),
    #[error("the proxy failed: {0}")]
    Proxy(String),
    #[error("it did not answer within {CONNECT_TIMEOUT:?}")]
    Timeout,
    #[error("{0}")]
    Socket(#[from] io::Error),
}

impl ConnectError {
    pub fn within<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a Self> {
        error.downcast_ref().or_else(|| Self::within(error.source()?))
    }
}

/// Where one binding may connect, and how.
pub(crate) struct Policy {
    pub hosts: Vec<Rule>,
    pub private_ranges: Vec<IpNet>,
    pub dialer: Arc<Dialer>,
    pub open_connections: AtomicUsize,
}

impl Policy {
    /// The addresses of a granted host that may be dialled.
    pub(super) async fn addresses(&self, host: &Host) -> Result<Vec<IpAddr>, ConnectError> {
        let name = match host {
            // Only a rule that names these exactly has let them come this far.
            Host::Ipv4(address) => return Ok(vec![(*address).into()]),
            Host::Ipv6(address) => return Ok(vec![(*address).into()]),
            _ if is_localhost(host) => return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]),
            Host::Domain(name) => name.clone(),
        };
        let found = (self.dialer.resolve)(name).await.map_err(ConnectError::Lookup)?;
        let allowed = |found: &IpAddr| {
            address::is_public(*found) || self.private_ranges.iter().any(|range| range.contains(found))
        };
        let (mut allowed, refused): (Vec<_>, Vec<_>) = found.iter().map(IpAddr::to_canonical).partition(allowed);
        allowed.truncate(MAX_ADDRESSES);
        match (allowed.is_empty(), refused.first()) {
            (false, _) => Ok(allowed),
            (true, Some(address)) => Err(ConnectError::Private(*address)),
            (true, None) => Err(ConnectError::Lookup(io::ErrorKind::NotFound.into())),
        }
    }

    async fn connect(&self, uri: Uri) -> Result<TcpStream, ConnectError> {
        let destination = Destination::of(&uri).ok_or(io::Error::from(io::ErrorKind::InvalidInput))?;
        let sockets =
            |addresses: Vec<IpAddr>| addresses.into_iter().map(|address| SocketAddr::new(address, destination.port));
        let addresses = self.addresses(&destination.host).await;
        // A proxy's loopback is not ours.
        let is_local = destination.is_localhost()
            || destination
                .host
                .to_string()
                .trim_matches(['[', ']'])
                .parse()
                .is_ok_and(|address: IpAddr| address.is_loopback());
        let mut proxy = None;
        if destination.is_https() && !is_local {
            proxy = self.dialer.proxies.intercept(&uri);
        }
        let Some(proxy) = proxy else {
            let attempts = sockets(addresses?).zip(0..).map(|(socket, place)| {
                tokio::time::sleep(HEAD_START * place).then(move |()| TcpStream::connect(socket)).boxed()
            });
            return Ok(select_ok(attempts).await?.0);
        };
        // Given a name, the proxy would resolve it again, unchecked. Some proxies accept only
        // names, so a name that the operator wrote out is the last resort. A wildcard's never is.
        let is_named = self.hosts.iter().any(|rule| rule.names(&destination));
        let mut targets: Vec<_> = match addresses {
            Err(ConnectError::Lookup(_)) if is_named => Vec::new(),
            addresses => sockets(addresses?).map(|socket| socket.to_string()).collect(),
        };
        targets.extend(is_named.then(|| format!("{}:{}", destination.host, destination.port)));
        let mut failure = String::new();
        for target in targets {
            match tunnel(&proxy, &target).await {
                Ok(stream) => return Ok(stream),
                Err(error) => failure = format!("{error:#}"),
            }
        }
        Err(ConnectError::Proxy(failure))
    }
}

async fn tunnel(proxy: &Intercept, target: &str) -> anyhow::Result<TcpStream> {
    let mut tunnel = Tunnel::new(proxy.uri().clone(), HttpConnector::new());
    if let Some(login) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(login.clone());
    }
    Ok(tunnel.call(format!("https://{target}").parse()?).await?.into_inner())
}

#[derive(Clone)]
pub(crate) struct Connector(pub Arc<Policy>);

impl Service<Uri> for Connector {
    type Response = TokioIo<Counted>;
    type Error = ConnectError;
    type Future = BoxFuture<'static, Result<Self::Response, ConnectError>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), ConnectError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let policy = self.0.clone();
        Box::pin(async move {
            let stream = tokio::time::timeout(CONNECT_TIMEOUT, policy.connect(uri))
                .await
                .map_err(|_| ConnectError::Timeout)??;
            stream.set_nodelay(true)?;
            policy.open_connections.fetch_add(1, Relaxed);
            Ok(TokioIo::new(Counted { stream, policy }))
        })
    }
}

/// A connection that counts towards its binding's total.
pub(crate) struct Counted {
    stream: TcpStream,
    policy: Arc<Policy>,
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.policy.open_connections.fetch_sub(1, Relaxed);
    }
}

impl Connection for Counted {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

impl AsyncRead for Counted {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Counted {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
