//! Streamable HTTP and HTTP+SSE, on one port.

mod exchange;
mod guard;
mod sessions;
mod sse;
mod streamable;

use super::signal;
use crate::config::Config;
use crate::server::Server;
use anyhow::{Context, ensure};
use axum::Router;
use axum::extract::State;
use axum::routing::{get, post};
use http::StatusCode;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;

const MAX_CONNECTIONS: usize = 16_384;
/// For a request's headers, and so also for an idle connection.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);

struct Site {
    server: Arc<Server>,
    sessions: sessions::Sessions,
}

impl Site {
    fn config(&self) -> Arc<Config> {
        self.server.catalog.snapshot().config.clone()
    }
}

pub async fn serve(server: Arc<Server>, address: SocketAddr) -> anyhow::Result<()> {
    ensure!(
        address.ip().is_loopback(),
        "cannot listen on {address}: without authentication, Toolbay listens only on loopback, such as 127.0.0.1"
    );
    let listener =
        listen(address).with_context(|| format!("cannot listen on {address}; choose another port with --http PORT"))?;
    let mut stop = Box::pin(signal());
    let address = listener.local_addr()?;
    tracing::info!(mcp = format!("http://{address}/mcp"), sse = format!("http://{address}/sse"), "listening");

    let router = router(Arc::new(Site { server: server.clone(), sessions: Default::default() }));
    let connections = GracefulShutdown::new();
    {
        let mut accepting = Box::pin(accept(listener, router, &connections));
        tokio::select! {
            () = &mut accepting => {}
            () = &mut stop => tracing::info!("stopping"),
        }
        // Health checks are still answered while the calls finish.
        tokio::select! {
            () = &mut accepting => {}
            () = server.drain() => {}
            () = server.stop_regardless() => {}
            () = signal() => return Ok(()),
        }
    }
    let _ = tokio::time::timeout(Duration::from_secs(1), connections.shutdown()).await;
    Ok(())
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(4096)
}

fn router(site: Arc<Site>) -> Router {
    let ready = async |State(site): State<Arc<Site>>| match site.server.stopping().is_cancelled() {
        false => (StatusCode::OK, "ready\n"),
        true => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
    };
    Router::new()
        .route("/mcp", post(streamable::post).get(streamable::get).delete(streamable::delete))
        .route("/sse", get(sse::open))
        .route("/message", post(sse::post))
        .fallback(async || (StatusCode::NOT_FOUND, "Toolbay serves MCP at /mcp, and HTTP+SSE at /sse\n"))
        .layer(guard::cors())
        .layer(axum::middleware::from_fn_with_state(site.clone(), guard::check))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .with_state(site)
}

async fn accept(listener: TcpListener, router: Router, connections: &GracefulShutdown) {
    let mut builder = hyper::server::conn::http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(128 << 10);
    let places = Arc::new(Semaphore::new(connection_limit()));
    while let Ok(place) = places.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                let mut stream = Box::pin(tokio_io_timeout::TimeoutWriter::new(stream));
                stream.as_mut().set_timeout_pinned(exchange::PATIENCE);
                let connection = connections
                    .watch(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone())));
                tokio::spawn(async move {
                    if let Err(error) = connection.await {
                        tracing::debug!(%error, "connection ended");
                    }
                    drop(place);
                });
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

/// Leaves a quarter of the descriptors for plugins' files and connections.
fn connection_limit() -> usize {
    #[cfg(unix)]
    if let Some(descriptors) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current {
        return MAX_CONNECTIONS.min((descriptors / 4 * 3) as usize);
    }
    MAX_CONNECTIONS
}
