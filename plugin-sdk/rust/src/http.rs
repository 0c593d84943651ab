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
use url::{Position, Url};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{self, ErrorCode, Fields, HeaderError, Method, OutgoingBody, OutgoingRequest, Scheme};
use wasip2::io::streams::{InputStream, OutputStream, StreamError};

pub const MAX_REDIRECTS: usize = 10;
/// How much of a failure's body [`Response::ok`] repeats.
const ERROR_BYTES: usize = 2000;
/// The most of a body that one read asks for.
const READ_BYTES: u64 = 1 << 20;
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
            if !self.follow {
                return Ok(response);
            }
            let Some(redirect) = Redirect::after(&self.method, &response) else { return Ok(response) };
            self.headers.retain(|(name, _)| redirect.keeps_header(name));
            if redirect.becomes_get {
                self.method = "GET".into();
                self.body = Ok(Vec::new());
            }
            url = redirect.url;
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
        let request = OutgoingRequest::new(Fields::from_list(&headers).map_err(|_| explain_headers(&headers))?);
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
        let _ = write_body(&stream, body);
        drop(stream);
        let _ = OutgoingBody::finish(outgoing, None);

        pending.subscribe().block();
        let response = pending.get().expect("it is ready").expect("taken once").map_err(explain)?;
        let headers = response.headers().entries().into_iter().map(|(name, value)| (name, header_text(value)));
        let headers = headers.collect();
        let incoming = response.consume().expect("taken once");
        let status = response.status();
        let body = read_body(&incoming.stream().expect("taken once"), self.limit).map_err(|failure| match failure {
            ReadFailure::TooLong => format!("the response is longer than {} bytes (status {status})", self.limit),
            ReadFailure::Broken(cause) => format!("the response broke off (status {status}): {cause}"),
        })?;
        Ok(Response { url: url.clone(), status, headers, body })
    }
}

/// What a redirect makes of the request that it answers.
#[derive(Clone, Debug)]
pub struct Redirect {
    pub url: Url,
    /// Whether the next request is a `GET` with no body.
    pub becomes_get: bool,
    pub leaves_origin: bool,
}

impl Redirect {
    /// `method` is that of the request, in upper case.
    pub fn after(method: &str, response: &Response) -> Option<Self> {
        let url = response.redirect()?;
        let becomes_get = (response.status == 303 && method != "HEAD") || (response.status < 303 && method == "POST");
        let leaves_origin = url.origin() != response.url.origin();
        Some(Self { url, becomes_get, leaves_origin })
    }

    /// Whether the next request still has the header of this name.
    pub fn keeps_header(&self, name: &str) -> bool {
        let name = name.to_ascii_lowercase();
        if self.becomes_get && name.starts_with("content-") {
            return false;
        }
        !self.leaves_origin || HARMLESS.contains(&name.as_str())
    }
}

/// Writes as much at a time as the host will take.
fn write_body(stream: &OutputStream, mut rest: &[u8]) -> Result<(), StreamError> {
    if rest.is_empty() {
        return Ok(());
    }
    while !rest.is_empty() {
        let room = usize::try_from(stream.check_write()?).unwrap_or(usize::MAX);
        if room == 0 {
            stream.subscribe().block();
            continue;
        }
        let (piece, after) = rest.split_at(room.min(rest.len()));
        stream.write(piece)?;
        rest = after;
    }
    stream.blocking_flush()
}

enum ReadFailure {
    TooLong,
    Broken(String),
}

fn read_body(stream: &InputStream, limit: u64) -> Result<Vec<u8>, ReadFailure> {
    let mut body = Vec::new();
    loop {
        match stream.blocking_read(READ_BYTES) {
            Ok(piece) if (body.len() + piece.len()) as u64 > limit => return Err(ReadFailure::TooLong),
            Ok(piece) if body.is_empty() => body = piece,
            Ok(piece) => body.extend_from_slice(&piece),
            Err(StreamError::Closed) => return Ok(body),
            Err(StreamError::LastOperationFailed(error)) => {
                let cause = types::http_error_code(&error).map_or_else(|| error.to_debug_string(), explain);
                return Err(ReadFailure::Broken(cause));
            }
        }
    }
}

/// A header that is not UTF-8 is Latin-1, in which every byte is a character.
fn header_text(value: Vec<u8>) -> String {
    String::from_utf8(value).unwrap_or_else(|error| error.as_bytes().iter().copied().map(char::from).collect())
}

/// Names the header that the host refuses. It leaves out the value, which may be a credential.
fn explain_headers(headers: &[(String, Vec<u8>)]) -> String {
    let accepted = Fields::new();
    for (name, value) in headers {
        let name_shown: String = name.chars().take(100).collect();
        match accepted.append(name, value) {
            Ok(()) => {}
            Err(HeaderError::Forbidden) => {
                return format!("the header {name_shown:?} is forbidden, since the host sets it; leave it out");
            }
            Err(_) => return format!("the header {name_shown:?} is malformed, in its name or its value"),
        }
    }
    "the headers are too large".into()
}

fn explain(code: ErrorCode) -> String {
    match code {
        ErrorCode::HttpRequestDenied | ErrorCode::DestinationIpProhibited | ErrorCode::ConfigurationError => {
            "not allowed".into()
        }
        ErrorCode::DnsError(_) => "the name does not resolve".into(),
        ErrorCode::ConnectionRefused => "the connection was refused".into(),
        ErrorCode::ConnectionTimeout => "the connection timed out".into(),
        ErrorCode::HttpProtocolError | ErrorCode::HttpResponseIncomplete => {
            "the server closed the connection early, or does not speak HTTP".into()
        }
        ErrorCode::HttpResponseContentCoding(_) => "the response is compressed, and may hold a secret".into(),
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
        let mut message = format!("{} answered {}", &self.url[..Position::AfterPath], self.status);
        let mut end = self.body.len().min(ERROR_BYTES);
        // The bytes of a character after its first begin with the bits 10.
        while end > 0 && self.body.get(end).is_some_and(|byte| byte >> 6 == 0b10) {
            end -= 1;
        }
        if end > 0 {
            message += &format!(": {}", String::from_utf8_lossy(&self.body[..end]));
        }
        if end < self.body.len() {
            message += &format!(" [and {} more bytes]", self.body.len() - end);
        }
        Err(Error::new(message))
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
