//! Starts and stops the HTTP server.

use super::connections::{accept, listen};
use super::routes::{handle, metrics_router, route, router};
use super::site::Site;
use super::{anonymous, tls};
use crate::call::GRACE;
use crate::config::Config;
use crate::server::Server;
use crate::transport::signal::signal;
use anyhow::Context;
use hyper_util::server::graceful::GracefulShutdown;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// Fails if `serve` would refuse this config at its own address.
pub fn check_config(config: &Config) -> anyhow::Result<()> {
    config.integrations.tls.as_ref().map(tls::acceptor).transpose()?;
    anonymous::check_start(config, config.http.listen)
}

pub async fn serve(server: Arc<Server>, address: SocketAddr) -> anyhow::Result<()> {
    let config = server.app.catalog.config();
    let tls = config.integrations.tls.as_ref().map(tls::acceptor).transpose()?;
    anonymous::check_start(&config, address)?;
    if !address.ip().is_loopback()
        && tls.is_none()
        && config.http.url.as_ref().is_none_or(|url| url.0.scheme() != "https")
    {
        tracing::warn!("keys will cross the network in clear; set http.tls, or http.url for a proxy that does TLS");
    }
    // The site and its router last as long as the process, so no request needs to count its references to them.
    let site: &Site = Box::leak(Box::new(Site { server: server.clone(), issuer: Default::default() }));
    let connections = GracefulShutdown::new();
    if let Some(metrics) = &config.integrations.metrics {
        let address = metrics.listen.0.0;
        let listener = listen(address).with_context(|| format!("cannot listen on {address} (metrics.listen)"))?;
        tracing::info!(metrics = format!("http://{}/metrics", listener.local_addr()?), "reporting");
        let router = metrics_router(site);
        let handler = move |request| route(&router, request);
        tokio::spawn(async move { accept(listener, None, handler, &GracefulShutdown::new()).await });
    }
    drop(config);
    let listener =
        listen(address).with_context(|| format!("cannot listen on {address}; choose another port with --http PORT"))?;
    server.app.sign_in_pages.listen_at(listener.local_addr()?);
    let mut stop = Box::pin(signal());
    let base = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr()?);
    tracing::info!(mcp = format!("{base}/mcp"), sse = format!("{base}/sse"), "listening");

    let router: &_ = Box::leak(Box::new(router(site)));
    let handler = move |request| handle(site, router, request);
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
