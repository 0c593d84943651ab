//! Streamable HTTP and HTTP+SSE, on one port.

mod auth;
mod exchange;
mod guard;
mod sse;
mod streamable;
mod tls;
mod tokens;
mod unread;

use super::signal;
use crate::config::Config;
use crate::server::{GRACE, Server};
use anyhow::{Context, ensure};
use axum::Router;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::header::ORIGIN;
use http::{Method, StatusCode};
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tokio_util::either::Either;

const MAX_CONNECTIONS: usize = 16_384;
/// For a request's headers, and so also for an idle connection.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

struct Site {
    server: Arc<Server>,
    issuer: tokens::Issuer,
}

impl Site {
    fn config(&self) -> Arc<Config> {
        self.server.catalog.snapshot().config.clone()
    }
}

pub async fn serve(server: Arc<Server>, address: SocketAddr) -> anyhow::Result<()> {
    let config = server.catalog.snapshot().config.clone();
    ensure!(
        address.ip().is_loopback() || config.tenants.is_some(),
        "cannot listen on {address}: without authentication, Toolbay listens only on loopback; to add it, run: toolbay key add TENANT SUBJECT"
    );
    let tls = config.integrations.tls.as_ref().map(tls::acceptor).transpose()?;
    if !address.ip().is_loopback()
        && tls.is_none()
        && config.http.url.as_ref().is_none_or(|url| url.scheme() != "https")
    {
        tracing::warn!("keys will cross the network in clear; set http.tls, or http.url for a proxy that does TLS");
    }
    let connections = GracefulShutdown::new();
    if let Some(metrics) = &config.integrations.metrics {
        let address = metrics.listen.0.0;
        let listener = listen(address).with_context(|| format!("cannot listen on {address} (metrics.listen)"))?;
        tracing::info!(metrics = format!("http://{}/metrics", listener.local_addr()?), "reporting");
        let router = Router::new().route("/metrics", get(metrics_page)).with_state(server.clone());
        let handler = move |request| route(&router, request);
        tokio::spawn(async move { accept(listener, None, handler, &GracefulShutdown::new()).await });
    }
    drop(config);
    let listener =
        listen(address).with_context(|| format!("cannot listen on {address}; choose another port with --http PORT"))?;
    let mut stop = Box::pin(signal());
    let base = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr()?);
    tracing::info!(mcp = format!("{base}/mcp"), sse = format!("{base}/sse"), "listening");

    let site = Arc::new(Site { server: server.clone(), issuer: Default::default() });
    let router = router(site.clone());
    let handler = move |request| handle(site.clone(), router.clone(), request);
    let deadline = {
        let mut accepting = Box::pin(accept(listener, tls, handler, &connections));
        tokio::select! {
            () = &mut accepting => {}
            () = &mut stop => tracing::info!("stopping"),
        }
        let deadline = Instant::now() + GRACE;
        // Health checks are still answered while the calls finish.
        tokio::select! {
            () = &mut accepting => {}
            () = server.drain() => {}
            () = server.stop_regardless() => {}
            () = signal() => return Ok(()),
        }
        deadline.max(Instant::now() + Duration::from_secs(1))
    };
    // Responses may still be on their way to slow readers.
    tokio::select! {
        _ = tokio::time::timeout_at(deadline, connections.shutdown()) => {}
        () = signal() => {}
    }
    Ok(())
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(4096)
}

async fn metrics_page(State(server): State<Arc<Server>>) -> impl IntoResponse {
    let page = server.observer.metrics.as_ref().map(|metrics| metrics.report(server.gauges())).unwrap_or_default();
    ([(http::header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], page)
}

fn router(site: Arc<Site>) -> Router {
    let ready = async |State(site): State<Arc<Site>>| match site.server.stopping().is_cancelled() {
        false => (StatusCode::OK, "ready\n"),
        true => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
    };
    let metadata = ["", "/mcp", "/sse"].map(|endpoint| format!("{}{endpoint}", auth::METADATA));
    metadata
        .iter()
        .fold(Router::new(), |router, path| router.route(path, get(auth::metadata)))
        .route("/mcp", post(streamable::post).get(streamable::get).delete(streamable::delete))
        .route("/sse", get(sse::open))
        .route("/message", post(sse::post))
        .fallback(async || (StatusCode::NOT_FOUND, "Toolbay serves MCP at /mcp, and HTTP+SSE at /sse\n"))
        .layer(guard::cors())
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .with_state(site)
}

fn route(router: &Router, request: Request) -> BoxFuture<'static, Response> {
    TowerToHyperService::new(router.clone()).call(request).map(IntoResponse::into_response).boxed()
}

async fn handle(site: Arc<Site>, router: Router, request: Request) -> Response {
    let path = request.uri().path();
    if matches!(path, "/healthz" | "/readyz") {
        return route(&router, request).await;
    }
    // Only a web page needs CORS, so other clients' calls are spared the router's layers.
    let is_plain_post = path == "/mcp" && request.method() == Method::POST && !request.headers().contains_key(ORIGIN);
    let checked = guard::check(&site.config(), request.headers());
    let response = match checked {
        Err(refusal) => refusal.into_response(),
        Ok(()) if is_plain_post => streamable::post(State(site.clone()), request).await.into_response(),
        Ok(()) => route(&router, request).await,
    };
    if response.status().as_u16() >= 400 {
        site.server.observer.refused(response.status().as_u16());
    }
    response
}

async fn accept<F: Future<Output = Response> + Send + 'static>(
    listener: TcpListener,
    tls: Option<tokio_rustls::TlsAcceptor>,
    handler: impl Fn(Request) -> F + Clone + Send + 'static,
    connections: &GracefulShutdown,
) {
    let service = service_fn(move |request| unread::guard(request, handler.clone()).never_error());
    let mut builder = hyper::server::conn::http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(128 << 10);
    let places = Arc::new(Semaphore::new(connection_limit()));
    while let Ok(place) = places.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                let mut stream = Box::pin(tokio_io_timeout::TimeoutWriter::new(stream));
                stream.as_mut().set_timeout_pinned(exchange::PATIENCE);
                let (builder, tls, watcher) = (builder.clone(), tls.clone(), connections.watcher());
                let service = service.clone();
                tokio::spawn(async move {
                    let serve = async {
                        let stream = match tls {
                            Some(tls) => Either::Left(Box::new(
                                tokio::time::timeout(HANDSHAKE_TIMEOUT, Box::pin(tls.accept(stream))).await??,
                            )),
                            None => Either::Right(stream),
                        };
                        anyhow::Ok(watcher.watch(builder.serve_connection(TokioIo::new(stream), service)).await?)
                    };
                    if let Err(error) = serve.await {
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
