//! Accepts connections, and speaks HTTP/1 on each.

use super::{exchange, unread};
use axum::extract::Request;
use axum::response::Response;
use futures_util::FutureExt;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio_util::either::Either;

const MAX_CONNECTIONS: usize = 16_384;
/// For a request's headers, and so also for an idle connection.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(4096)
}

pub(super) async fn accept<F: Future<Output = Response> + Send + 'static>(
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
                stream.as_mut().set_timeout_pinned(exchange::STALL_TIMEOUT);
                let builder = builder.clone();
                let tls = tls.clone();
                let watcher = connections.watcher();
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
