//! HTTP requests, to the hosts in the plugin's `network` grant.
//!
//! ```no_run
//! # fn main() -> toolbay_sdk::Result {
//! let token = std::env::var("API_TOKEN")?;
//! let user: toolbay_sdk::Value = toolbay_sdk::http::get("https://api.example.com/user").bearer(&token).send()?.ok()?.json()?;
//! # Ok(())
//! # }
//! ```

use crate::{Error, HOSTED, Result};
use serde::{Serialize, de::DeserializeOwned};
use std::io::Read;
use url::{Position, Url};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{ErrorCode, Fields, Method, OutgoingBody, OutgoingRequest, Scheme};

const MAX_REDIRECTS: usize = 10;
/// The headers that follow a redirect to another origin. Any other may be a credential.
const HARMLESS: [&str; 5] = ["accept", "accept-encoding", "accept-language", "content-type", "user-agent"];

pub fn get(url: &str) -> Request {
    request("GET", url)
}

pub fn post(url: &str) -> Request {
    request("POST", url)
}

pub fn request(method: &str, url: &str) -> Request {
    let url = Url::parse(url).map_err(|error| format!("{url:?} is not a URL: {error}"));
    let headers = vec![("user-agent".into(), "toolbay".into()), ("accept-encoding".into(), "identity".into())];
    Request { method: method.to_uppercase(), url, headers, body: Ok(Vec::new()), follow: true, limit: 32 << 20 }
}

/// A mistake in building it shows when it is sent.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request {
    method: String,
    url: Result<Url, String>,
    headers: Vec<(String, Vec<u8>)>,
    body: Result<Vec<u8>, String>,
    follow: bool,
    limit: u64,
}

impl Request {
    /// Replaces any header of this name.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self.headers.push((name.to_lowercase(), value.into()));
        self
    }

    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    pub fn query(mut self, name: &str, value: &str) -> Self {
        if let Ok(url) = &mut self.url {
            url.query_pairs_mut().append_pair(name, value);
        }
        self
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: Ok(body.into()), ..self }
    }

    pub fn json(self, body: &impl Serialize) -> Self {
        Self { body: crate::finite::to_json(body).map(String::into_bytes).map_err(|error| error.to_string()), ..self }
            .header("content-type", "application/json")
    }

    /// Returns a redirect as it is. By default up to ten are followed, each within the grant.
    pub fn no_redirects(self) -> Self {
        Self { follow: false, ..self }
    }

    /// Fails on a longer response. The default is 32 MiB.
    pub fn limit(self, bytes: u64) -> Self {
        Self { limit: bytes, ..self }
    }

    /// Any status is a response. [`Response::ok`] makes a failing one an error.
    pub fn send(mut self) -> Result<Response> {
        let mut url = self.url.clone()?;
        for _ in 0..=MAX_REDIRECTS {
            let failed = |cause| {
                Error::new(format!("{} {}{}: {cause}", self.method, url.origin().ascii_serialization(), url.path()))
            };
            let response = self.exchange(&url).map_err(failed)?;
            let Some(next) = response.redirect().filter(|_| self.follow) else { return Ok(response) };
            if next.origin() != url.origin() {
                self.headers.retain(|(name, _)| HARMLESS.contains(&name.as_str()));
            }
            if (response.status == 303 && self.method != "HEAD") || (response.status < 303 && self.method == "POST") {
                (self.method, self.body) = ("GET".into(), Ok(Vec::new()));
                self.headers.retain(|(name, _)| name != "content-type");
            }
            url = next;
        }
        Err(Error::new(format!("more than {MAX_REDIRECTS} redirects, the last to {url}")))
    }

    fn exchange(&self, url: &Url) -> Result<Response> {
        if !HOSTED {
            return Err("HTTP works only in a built plugin".into());
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err("a URL cannot hold a login; send it in the Authorization header".into());
        }
        let body = self.body.as_deref().map_err(String::as_str)?;
        let mut headers = self.headers.clone();
        if !body.is_empty() || matches!(self.method.as_str(), "POST" | "PUT" | "PATCH") {
            headers.retain(|(name, _)| name != "content-length");
            headers.push(("content-length".into(), body.len().to_string().into()));
        }
        let request =
            OutgoingRequest::new(Fields::from_list(&headers).map_err(|_| "a header is malformed or forbidden")?);
        let scheme = match url.scheme() {
            "https" => Scheme::Https,
            "http" => Scheme::Http,
            _ => return Err("only http and https are supported".into()),
        };
        request.set_method(&Method::Other(self.method.clone())).map_err(|()| "the method is malformed")?;
        (request.set_scheme(Some(&scheme)))
            .and(request.set_authority(Some(&url[Position::BeforeHost..Position::AfterPort])))
            .and(request.set_path_with_query(Some(&url[Position::BeforePath..Position::AfterQuery])))
            .map_err(|()| "the URL is malformed")?;
        let outgoing = request.body().expect("taken once");
        let pending = outgoing_handler::handle(request, None).map_err(explain)?;
        // If the request fails while it is being written, the response says why.
        let stream = outgoing.write().expect("taken once");
        let _ = body.chunks(4096).try_for_each(|chunk| stream.blocking_write_and_flush(chunk));
        drop(stream);
        let _ = OutgoingBody::finish(outgoing, None);

        pending.subscribe().block();
        let response = pending.get().expect("it is ready").expect("taken once").map_err(explain)?;
        let headers = response
            .headers()
            .entries()
            .into_iter()
            .map(|(name, value)| (name, String::from_utf8_lossy(&value).into()));
        let mut result =
            Response { url: url.clone(), status: response.status(), headers: headers.collect(), body: Vec::new() };
        let incoming = response.consume().expect("taken once");
        incoming.stream().expect("taken once").take(self.limit.saturating_add(1)).read_to_end(&mut result.body)?;
        if result.body.len() as u64 > self.limit {
            return Err(Error::new(format!("the response is longer than {} bytes", self.limit)));
        }
        Ok(result)
    }
}

fn explain(code: ErrorCode) -> String {
    match code {
        ErrorCode::HttpRequestDenied | ErrorCode::DestinationIpProhibited | ErrorCode::ConfigurationError => {
            "not allowed".into()
        }
        ErrorCode::DnsError(_) => "the name does not resolve".into(),
        ErrorCode::ConnectionRefused => "the connection was refused".into(),
        ErrorCode::ConnectionTimeout => "the connection timed out".into(),
        ErrorCode::InternalError(Some(cause)) => cause,
        other => format!("{other:?}"),
    }
}

#[derive(Clone, Debug)]
pub struct Response {
    /// Where it came from, after any redirects.
    pub url: Url,
    pub status: u16,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// Where it redirects to, if it does.
    pub fn redirect(&self) -> Option<Url> {
        self.url.join(self.header("location").filter(|_| matches!(self.status, 301..=303 | 307 | 308))?).ok()
    }

    /// Fails, with the start of the body, unless the status is below 400.
    pub fn ok(self) -> Result<Self> {
        if self.status < 400 {
            return Ok(self);
        }
        let start: String = self.text().chars().take(500).collect();
        Err(Error::new(format!("{} answered {}: {start}", &self.url[..Position::AfterPath], self.status)))
    }

    /// The body as UTF-8.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body)
            .map_err(|error| Error::new(format!("unexpected JSON from {}: {error}", &self.url[..Position::AfterPath])))
    }
}
