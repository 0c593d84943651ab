//! Where the server is, and the headers that a request to it carries.

use super::mirrors::encode;
use super::transfer::{Headers, Transfer};
use crate::failure::Failure;
use mcp_client::message::Fields;
use std::rc::Rc;
use url::{Origin, Url};
use web_api::credentials;

/// The revision without sessions. Every earlier one begins with `initialize`.
pub const STATELESS_REVISION: &str = "2026-07-28";
pub const SESSION_HEADER: &str = "mcp-session-id";

pub struct Endpoint {
    url: Url,
    /// The origin of the configured URL, which is the only one that gets credentials.
    home: Origin,
    /// Where messages go if the server has the HTTP+SSE transport, whose answers all come on one stream.
    message_url: Option<Url>,
    /// It is `None` until the server has agreed to one.
    pub revision: Option<String>,
    pub session_id: Option<String>,
}

/// A request without its address and its credentials, so that it can follow a redirect.
#[derive(Clone)]
pub struct Outgoing {
    pub method: &'static str,
    pub headers: Headers,
    pub body: Option<Rc<str>>,
    /// Whether it only asks who the server is, and so does no harm if it is sent twice.
    pub is_handshake: bool,
}

impl Outgoing {
    pub fn has_session(&self) -> bool {
        self.headers.iter().any(|(name, _)| name == SESSION_HEADER)
    }

    /// The request for the rest of this one's stream.
    pub fn resumption(&self, last_event_id: &str) -> Self {
        let mut headers = self.headers.clone();
        headers.retain(|(name, _)| !matches!(name.as_str(), "accept" | "content-type" | "last-event-id"));
        headers.push(header("accept", "text/event-stream"));
        headers.push(header("last-event-id", last_event_id));
        Self { method: "GET", headers, body: None, is_handshake: false }
    }
}

fn header(name: &str, value: &str) -> (String, String) {
    (name.to_owned(), value.to_owned())
}

impl Endpoint {
    pub fn new(url: Url) -> Self {
        Self { home: url.origin(), url, message_url: None, revision: None, session_id: None }
    }

    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub fn is_stateless(&self) -> bool {
        self.revision.as_deref() == Some(STATELESS_REVISION)
    }

    pub fn has_one_stream(&self) -> bool {
        self.message_url.is_some()
    }

    pub fn has_session(&self) -> bool {
        self.session_id.is_some() || self.has_one_stream()
    }

    pub fn forget_session(&mut self) {
        self.message_url = None;
        self.revision = None;
        self.session_id = None;
    }

    pub fn set_message_url(&mut self, address: &str) -> Result<(), Failure> {
        match self.url.join(address.trim()) {
            Ok(url) if url.origin() == self.url.origin() => self.message_url = Some(url),
            _ => return Err(Failure::Unusable(format!("{} wants its messages sent to another origin", self.origin()))),
        }
        Ok(())
    }

    fn outgoing(&self, method: &'static str, accepted: &str) -> Outgoing {
        let mut headers = vec![
            header("accept", accepted),
            header("accept-encoding", "identity"),
            header("user-agent", concat!("toolbay/", env!("CARGO_PKG_VERSION"))),
        ];
        headers.extend(self.revision.as_deref().map(|revision| header("mcp-protocol-version", revision)));
        headers.extend(self.session_id.as_deref().map(|id| header(SESSION_HEADER, id)));
        Outgoing { method, headers, body: None, is_handshake: false }
    }

    pub fn get(&self) -> Outgoing {
        self.outgoing("GET", "text/event-stream")
    }

    pub fn delete(&self) -> Outgoing {
        self.outgoing("DELETE", "application/json, text/event-stream")
    }

    pub fn post(&self, message: Fields) -> Outgoing {
        let mut outgoing = self.outgoing("POST", "application/json, text/event-stream");
        outgoing.headers.push(header("content-type", "application/json"));
        outgoing.body = message.with("jsonrpc", "2.0").rest().map(Rc::from);
        outgoing
    }

    pub fn post_request(&self, id: u64, method: &str, params: &Fields) -> Outgoing {
        let mut outgoing = self.post(Fields::default().with("id", id).with("method", method).with("params", params));
        outgoing.is_handshake = matches!(method, "server/discover" | "initialize");
        if self.is_stateless() {
            outgoing.headers.push(header("mcp-method", method));
            let name: Option<String> = ["name", "uri", "taskId"].into_iter().find_map(|key| params.get(key));
            outgoing.headers.extend(name.map(|name| header("mcp-name", &encode(&name))));
        }
        outgoing
    }

    fn url_for(&mut self, outgoing: &Outgoing) -> &mut Url {
        match &mut self.message_url {
            Some(url) if outgoing.method == "POST" => url,
            _ => &mut self.url,
        }
    }

    pub fn send(&mut self, outgoing: &Outgoing) -> Result<Transfer, Failure> {
        let mut url = self.url_for(outgoing).clone();
        let mut headers = outgoing.headers.clone();
        if url.origin() == self.home {
            credentials::attach(&mut url, &mut headers, &[]).map_err(|error| Failure::NotSent(error.to_string()))?;
        }
        Transfer::begin(outgoing.method, &url, headers, outgoing.body.clone())
    }

    /// Later requests go straight to the new address.
    pub fn follow(&mut self, outgoing: &Outgoing, location: &str) -> Result<(), Failure> {
        let has_session = self.has_session();
        let url = self.url_for(outgoing);
        let origin = url.origin().ascii_serialization();
        let refuse = |whither: String| Err(Failure::Unusable(format!("{origin} redirects to {whither}")));
        let Ok(mut next) = url.join(location) else { return refuse("something that is no URL".into()) };
        // A server behind a proxy that ends TLS takes itself for plain HTTP, as when it adds a slash to `/mcp`.
        if url.scheme() == "https" && next.scheme() == "http" && next.host() == url.host() && next.port() == url.port()
        {
            next.set_scheme("https").expect("both schemes are special");
        }
        if next.scheme() != "https" && next.scheme() != url.scheme() {
            return refuse(format!("a {}: URL, which is not followed", next.scheme()));
        }
        if next.origin() != url.origin() && has_session {
            let other = next.origin().ascii_serialization();
            return refuse(format!("{other} within a session. If the server has moved, add it by its new URL"));
        }
        credentials::remove_from_query(&mut next);
        *url = next;
        Ok(())
    }
}
