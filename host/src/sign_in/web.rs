//! The requests of signing in, which are bounded in size and time, and go only where the guards allow.

use crate::source::USER_AGENT;
use anyhow::{Context, anyhow, bail};
use http::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use http::request::Builder;
use http::{Method, Request, Response, StatusCode};
use serde::de::DeserializeOwned;
use std::time::Duration;
use toolbay_protocol::json;
use toolbay_sandbox::network::{Forbidden, GuardedClient};
use url::Url;

const MAX_ANSWER: usize = 256 << 10;
const MAX_LINK: usize = 4 << 10;
const MAX_REDIRECTS: usize = 3;
const MAX_QUOTE: usize = 300;
const METADATA_TIMEOUT: Duration = Duration::from_secs(10);
/// It is long, since giving up on a refresh that the server goes on with would lose a rotating refresh token.
const POST_TIMEOUT: Duration = Duration::from_secs(30);
pub(super) const JSON: &str = "application/json";

pub(super) struct Web {
    client: GuardedClient,
    /// The clause that says how to grant to this plugin, up to the flags of the grant.
    how_to_grant: String,
}

impl Web {
    pub fn new(client: GuardedClient, how_to_grant: String) -> Self {
        Self { client, how_to_grant }
    }

    /// Reads an address that a server or a plugin gave, if Toolbay may go there, or send a person there.
    pub fn address(&self, text: &str) -> anyhow::Result<Url> {
        let parsed = Url::parse(text).ok().filter(|url| url.as_str().len() <= MAX_LINK);
        let url = parsed.with_context(|| format!("{:?} is no web address", excerpt(text)))?;
        self.client.check(&url).map_err(|refusal| self.explain(&url, refusal.into()))?;
        Ok(url)
    }

    /// The JSON document at `url`, or `None` if the server has none there.
    pub async fn document<T: DeserializeOwned>(&self, url: &Url) -> anyhow::Result<Option<T>> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let request = request(Method::GET, &url).header(ACCEPT, JSON).body(Vec::new())?;
            let answer = self.send(&url, request, Some(MAX_ANSWER), METADATA_TIMEOUT).await?;
            let status = answer.status();
            match answer.headers().get(LOCATION).and_then(|location| location.to_str().ok()) {
                Some(location) if status.is_redirection() => url = self.address(url.join(location)?.as_str())?,
                _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                    bail!("{url} answered {status}; try again later")
                }
                // Many sites answer every path with a page of their own.
                _ if status.is_success() => return Ok(parse_json(answer.body())),
                _ => return Ok(None),
            }
        }
        Ok(None)
    }

    /// No redirect is followed, since the request holds credentials.
    pub async fn post(&self, url: &Url, request: Request<Vec<u8>>) -> anyhow::Result<Response<Vec<u8>>> {
        self.send(url, request, Some(MAX_ANSWER), POST_TIMEOUT).await
    }

    /// Gives the answer's status and headers, and does not wait for its body.
    pub async fn probe(&self, url: &Url, request: Request<Vec<u8>>) -> anyhow::Result<Response<Vec<u8>>> {
        self.send(url, request, None, METADATA_TIMEOUT).await
    }

    async fn send(
        &self,
        url: &Url,
        request: Request<Vec<u8>>,
        max_body: Option<usize>,
        timeout: Duration,
    ) -> anyhow::Result<Response<Vec<u8>>> {
        let answered = tokio::time::timeout(timeout, self.client.send(request, max_body)).await;
        let answered = answered.unwrap_or_else(|_| Err(anyhow!("it did not answer within {timeout:?}")));
        answered.map_err(|error| self.explain(url, error))
    }

    fn explain(&self, url: &Url, error: anyhow::Error) -> anyhow::Error {
        let shown = excerpt(&url[..url::Position::AfterPath]);
        match error.downcast_ref::<Forbidden>() {
            Some(Forbidden { flags: Some(flags), .. }) => anyhow!(
                "signing in may not use {shown}: {error}\nIf it is the right server, {} {flags}",
                self.how_to_grant
            ),
            Some(_) => anyhow!("signing in may not use {shown}: {error}"),
            None => anyhow!("cannot reach {shown}: {error:#}"),
        }
    }
}

pub(super) fn request(method: Method, url: &Url) -> Builder {
    Request::builder().method(method).uri(&url[..url::Position::AfterQuery]).header("user-agent", USER_AGENT)
}

/// The start of a POST that asks for JSON, which GitHub gives only when asked.
pub(super) fn post_of(url: &Url, content_type: &str) -> Builder {
    request(Method::POST, url).header(CONTENT_TYPE, content_type).header(ACCEPT, JSON)
}

pub(super) fn parse_json<T: DeserializeOwned>(body: &[u8]) -> Option<T> {
    let text = str::from_utf8(body).ok()?.trim_start_matches('\u{feff}');
    serde_json::from_value(json::parse(text.as_bytes()).ok()?).ok()
}

/// Parsing adds a slash to an address with no path, and issuers compare addresses letter by letter.
pub(super) fn without_added_slash(url: &Url) -> String {
    let has_no_path = url.path() == "/" && url.query().is_none();
    let end = if has_no_path { url::Position::AfterPort } else { url::Position::AfterQuery };
    url[..end].to_owned()
}

/// A short piece of what a server said, on one line.
pub(super) fn excerpt(text: &str) -> String {
    text.chars().take(MAX_QUOTE).map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}
