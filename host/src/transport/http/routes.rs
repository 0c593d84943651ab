//! Which handler answers for which path.

use super::readiness::reason_not_ready;
use super::site::Site;
use super::{auth, guard, sse, streamable};
use axum::Router;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::header::ORIGIN;
use http::{Method, StatusCode};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

pub(super) fn metrics_router(site: &'static Site) -> Router {
    Router::new().route("/metrics", get(metrics_page)).with_state(site)
}

async fn metrics_page(State(site): State<&'static Site>) -> impl IntoResponse {
    let gauges = site.server.gauges(reason_not_ready(site).await.is_none());
    let page = site.server.app.observer.metrics.as_ref().map(|metrics| metrics.report(gauges)).unwrap_or_default();
    ([(http::header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], page)
}

async fn ready(State(site): State<&'static Site>) -> (StatusCode, String) {
    match reason_not_ready(site).await {
        None => (StatusCode::OK, "ready\n".into()),
        Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")),
    }
}

pub(super) fn router(site: &'static Site) -> Router {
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

pub(super) fn route(router: &Router, request: Request) -> BoxFuture<'static, Response> {
    TowerToHyperService::new(router.clone()).call(request).map(IntoResponse::into_response).boxed()
}

pub(super) async fn handle(site: &'static Site, router: &Router, request: Request) -> Response {
    let path = request.uri().path();
    if matches!(path, "/healthz" | "/readyz") {
        return route(router, request).await;
    }
    // Only a web page needs CORS, so other clients' calls are spared the router's layers.
    let is_plain_post = path == "/mcp" && request.method() == Method::POST && !request.headers().contains_key(ORIGIN);
    let checked = site.server.app.catalog.with_config(|config| guard::check(config, request.headers()));
    let response = match checked {
        Err(refusal) => refusal.into_response(),
        Ok(()) if is_plain_post => streamable::post(State(site), request).await.into_response(),
        Ok(()) => route(router, request).await,
    };
    if response.status().as_u16() >= 400 {
        site.server.app.observer.refused(response.status().as_u16());
    }
    response
}
