//! Downloads that are bounded in size and time, and never leave TLS.

use super::progress::DownloadProgress;
use anyhow::{Context, ensure};
use reqwest::{Client, ClientBuilder, Response, redirect};
use std::time::Duration;
use url::{Host, Origin, Url};

/// Some firewalls turn away a request that names no program.
pub const USER_AGENT: &str = concat!("toolbay/", env!("CARGO_PKG_VERSION"));

const CONNECT: Duration = Duration::from_secs(10);
const STALL: Duration = Duration::from_secs(30);
const WHOLE: Duration = Duration::from_secs(600);
const MAX_REDIRECTS: usize = 10;
const SECRET_WORDS: [&str; 4] = ["token", "secret", "password", "signature"];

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
    let is_secret = |key: &str| SECRET_WORDS.iter().any(|word| key.contains(word));
    let has_secret = url.query_pairs().any(|(key, _)| is_secret(&key.to_lowercase()));
    has_secret || !url.username().is_empty() || url.password().is_some()
}

/// The name of a query's parameter that seems to hold a credential.
pub fn key_in_query(url: &Url) -> Option<String> {
    let (name, _) = url.query_pairs().find(|(name, _)| names_key(name))?;
    Some(name.into_owned())
}

/// APIs have more names for a credential than downloads do.
fn names_key(parameter: &str) -> bool {
    const ENDINGS: [&str; 5] = ["key", "auth", "authorization", "credential", "credentials"];
    const NAMES: [&str; 6] = ["code", "jwt", "pass", "pat", "pwd", "sig"];
    let parameter = parameter.to_lowercase();
    SECRET_WORDS.iter().any(|word| parameter.contains(word))
        || ENDINGS.iter().any(|ending| parameter.ends_with(ending))
        || NAMES.contains(&parameter.as_str())
}

/// The URL with no login or fragment, and none of the parameters that seem to hold a credential.
pub(super) fn without_credentials(url: &Url) -> String {
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    let query = query.extend_pairs(url.query_pairs().filter(|(name, _)| !names_key(name))).finish();
    let separator = if query.is_empty() { "" } else { "?" };
    format!("{}{}{separator}{query}", url.origin().ascii_serialization(), url.path())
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
    build_for(url, client_builder(uploads))
}

/// Like [`client`], but a redirect to any other than these origins is the answer, and is not followed.
pub(super) fn client_within(url: &Url, origins: Vec<Origin>) -> reqwest::Result<Client> {
    let policy = redirect::Policy::custom(move |attempt| {
        let may_follow = origins.contains(&attempt.url().origin()) && attempt.previous().len() <= MAX_REDIRECTS;
        if may_follow { attempt.follow() } else { attempt.stop() }
    });
    build_for(url, client_builder(false).redirect(policy))
}

fn build_for(url: &Url, builder: ClientBuilder) -> reqwest::Result<Client> {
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
    let media_type = response.headers().get(reqwest::header::CONTENT_TYPE);
    let is_stream = media_type.is_some_and(|media_type| media_type.as_bytes().starts_with(b"text/event-stream"));
    ensure!(!is_stream, "it is a stream of events, and no file");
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
