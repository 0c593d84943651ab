//! Which handler answers for which path.

use super::readiness::reason_not_ready;
use super::site::Site;
use super::{guard, metadata, pages, sse, streamable};
use crate::config::Config;
use axum::Router;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::header::ORIGIN;
use http::{Method, StatusCode, Uri};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

pub(super) fn metrics_router(site: &'static Site) -> Router {
    Router::new().route("/metrics", get(metrics_page)).with_state(site)
}

async fn metrics_page(State(site): State<&'static Site>) -> impl IntoResponse {
    let gauges = site.server.gauges(reason_not_ready(site).await.is_none());
    let kept = site.server.app.catalog.kept_instances();
    let page =
        site.server.app.observer.metrics.as_ref().map(|metrics| metrics.report(gauges, &kept)).unwrap_or_default();
    ([(http::header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], page)
}

async fn ready(State(site): State<&'static Site>) -> (StatusCode, String) {
    match reason_not_ready(site).await {
        None => (StatusCode::OK, "ready\n".into()),
        Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")),
    }
}

pub(super) fn router(site: &'static Site) -> Router {
    let mcp = post(streamable::post).get(streamable::get).delete(streamable::delete);
    Router::new()
        .route(metadata::WELL_KNOWN, get(metadata::document))
        .route(&format!("{}/{{*resource}}", metadata::WELL_KNOWN), get(metadata::document))
        .route("/mcp", mcp.clone())
        .route("/mcp/", mcp)
        .route("/sse", get(sse::open))
        .route("/sse/", get(sse::open))
        .route("/message", post(sse::post))
        .fallback(async || (StatusCode::NOT_FOUND, "Toolbay serves MCP at /mcp, and HTTP+SSE at /sse\n"))
        .layer(guard::cors())
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .with_state(site)
}

pub(super) fn route(router: &Router, request: Request) -> BoxFuture<'static, Response> {
    TowerToHyperService::new(router.clone()).call(request).map(IntoResponse::into_response).boxed()
}

/// The address without the path of `http.url`, if it begins with that. Not every proxy takes it off, and a client
/// that comes by no proxy is still told to post its HTTP+SSE messages there.
fn without_prefix(config: &Config, address: &Uri) -> Option<Uri> {
    let prefix = config.http.url.as_ref()?.prefix();
    if prefix.is_empty() {
        return None;
    }
    let rest = address.path_and_query()?.as_str().strip_prefix(prefix)?;
    if !rest.starts_with('/') || rest == "/" {
        return None;
    }
    rest.parse().ok()
}

pub(super) async fn handle(site: &'static Site, router: &Router, mut request: Request) -> Response {
    if request.uri().path() != "/mcp"
        && let Some(address) = without_prefix(&site.config(), request.uri())
    {
        *request.uri_mut() = address;
    }
    let path = request.uri().path();
    if matches!(path, "/healthz" | "/readyz") {
        return route(router, request).await;
    }
    // Only a web page needs CORS, so other clients' calls are spared the router's layers.
    let is_plain_post = path == "/mcp" && request.method() == Method::POST && !request.headers().contains_key(ORIGIN);
    // The sign-in pages take forms from their own origin alone, and never answer a script's request with CORS.
    let is_page = pages::has_path(path);
    let check = if is_page { guard::check_host } else { guard::check };
    let checked = site.server.app.catalog.with_config(|config| check(config, request.headers()));
    let response = match checked {
        Err(refusal) => refusal.into_response(),
        Ok(()) if is_page => Box::pin(pages::serve(site, request)).await,
        Ok(()) if is_plain_post => streamable::post(State(site), request).await.into_response(),
        Ok(()) => route(router, request).await,
    };
    if response.status().as_u16() >= 400 {
        site.server.app.observer.refused(response.status().as_u16());
    }
    response
}
