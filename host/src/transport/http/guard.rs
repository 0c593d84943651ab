//! Keeps web pages out: `Host` against DNS rebinding, `Origin` against other sites.

use super::exchange::Refusal;
use crate::config::{Config, Http};
use crate::source::is_loopback;
use http::header::{HOST, HeaderName, ORIGIN, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderMap, Method, StatusCode};
use std::time::Duration;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};
use url::{Host, Url};

pub fn check(config: &Config, headers: &HeaderMap) -> Result<(), Refusal> {
    check_host(config, headers)?;
    if !text_of(headers, ORIGIN).is_none_or(|origin| is_allowed_origin(origin, &config.http)) {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "this Origin is not allowed; to allow it, add it to `origins` under [http] in the config",
        ));
    }
    Ok(())
}

pub fn check_host(config: &Config, headers: &HeaderMap) -> Result<(), Refusal> {
    // A page that rebinds its name to this address still has no key. A host with tenants often has more names than
    // its `url`, such as a Kubernetes Service's.
    let takes_any_host = config.tenants.is_some();
    if !text_of(headers, HOST).is_some_and(|host| takes_any_host || is_our_host(host, &config.http)) {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "this Host is not allowed; to allow it, set `url` under [http] in the config",
        ));
    }
    Ok(())
}

fn text_of(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Only origins that passed [`check`] come this far.
pub fn cors() -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .allow_methods([Method::GET, Method::POST, Method::DELETE])
        .expose_headers([HeaderName::from_static(super::streamable::SESSION), RETRY_AFTER, WWW_AUTHENTICATE])
        .max_age(Duration::from_secs(600))
}

fn is_our_host(header: &str, config: &Http) -> bool {
    let name = header
        .rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|b| b.is_ascii_digit()))
        .map_or(header, |(name, _)| name);
    // Parsing a name is slow, and these are what local clients send.
    matches!(name, "127.0.0.1" | "localhost")
        || Host::parse(name).is_ok_and(|host| {
            is_loopback(&host) || config.url.as_ref().and_then(|url| url.0.host()).is_some_and(|ours| ours == host)
        })
}

fn is_allowed_origin(header: &str, config: &Http) -> bool {
    let Ok(origin) = Url::parse(header) else { return false };
    let same = |allowed: &Url| {
        (allowed.scheme(), allowed.host(), allowed.port()) == (origin.scheme(), origin.host(), origin.port())
    };
    match &config.origins {
        Some(allowed) => allowed.iter().any(same),
        None => origin.host().is_some_and(|host| is_loopback(&host)),
    }
}
