//! Downloads that are bounded in size and time, and never leave TLS.

use super::progress::DownloadProgress;
use anyhow::{Context, ensure};
use reqwest::{Client, ClientBuilder, Response, redirect};
use std::time::Duration;
use url::{Host, Url};

/// Some firewalls turn away a request that names no program.
pub const USER_AGENT: &str = concat!("toolbay/", env!("CARGO_PKG_VERSION"));

const CONNECT: Duration = Duration::from_secs(10);
const STALL: Duration = Duration::from_secs(30);
const WHOLE: Duration = Duration::from_secs(600);
const MAX_REDIRECTS: usize = 10;

pub fn is_loopback(host: &Host<impl AsRef<str>>) -> bool {
    match host {
        Host::Domain(name) => name.as_ref() == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    }
}

/// Whether nobody on the way can read or change what it serves.
pub fn is_secure(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_local(url))
}

/// Whether writing it down would disclose a password or a token.
pub(super) fn holds_credential(url: &Url) -> bool {
    let is_secret = |key: &str| ["token", "secret", "password", "signature"].iter().any(|word| key.contains(word));
    let has_secret = url.query_pairs().any(|(key, _)| is_secret(&key.to_lowercase()));
    has_secret || !url.username().is_empty() || url.password().is_some()
}

pub(super) fn is_local(url: &Url) -> bool {
    url.host().is_some_and(|host| is_loopback(&host))
}

/// Whether a server at `from` may send us on to `to`.
pub(super) fn check_referral(from: &Url, to: &Url) -> anyhow::Result<()> {
    let is_safe = to.scheme() == "https" || (from.scheme() == "http" && is_secure(to));
    ensure!(is_safe, "it sends us to {}, which is not HTTPS", to.origin().ascii_serialization());
    Ok(())
}

/// For `url` and wherever it leads. An upload has no answer until it ends, so it cannot be said to stall.
pub(super) fn client(url: &Url, uploads: bool) -> reqwest::Result<Client> {
    let builder = client_builder(uploads);
    if is_local(url) { builder.no_proxy() } else { builder }.build()
}

pub(super) fn client_builder(uploads: bool) -> ClientBuilder {
    let policy = redirect::Policy::custom(|attempt| {
        match attempt.previous().iter().try_for_each(|from| check_referral(from, attempt.url())) {
            Err(refusal) => attempt.error(refusal),
            Ok(()) if attempt.previous().len() > MAX_REDIRECTS => attempt.error("it redirects too many times"),
            Ok(()) => attempt.follow(),
        }
    });
    Client::builder()
        .user_agent(USER_AGENT)
        .redirect(policy)
        .referer(false)
        .connect_timeout(CONNECT)
        .read_timeout(if uploads { WHOLE } else { STALL })
        .timeout(WHOLE)
}

pub(super) async fn get(url: &Url, limit: u64, progress: &dyn DownloadProgress) -> anyhow::Result<Vec<u8>> {
    let response = client(url, false)?.get(url.clone()).send().await.map_err(reqwest::Error::without_url)?;
    ensure!(response.status().is_success(), "the server answered {}", response.status());
    read(response, limit, progress).await
}

pub(super) async fn read(
    mut response: Response,
    limit: u64,
    progress: &dyn DownloadProgress,
) -> anyhow::Result<Vec<u8>> {
    let within = |size: u64| {
        ensure!(size <= limit, "it is larger than the limit of {}", bytesize::ByteSize(limit));
        Ok(())
    };
    if let Some(length) = response.content_length() {
        within(length)?;
        progress.set_total(length);
    }
    let mut body = Vec::new();
    while let Some(chunk) =
        response.chunk().await.map_err(reqwest::Error::without_url).context("the download was cut short")?
    {
        within((body.len() + chunk.len()) as u64)?;
        body.extend_from_slice(&chunk);
        progress.set_received(body.len() as u64);
    }
    Ok(body)
}
