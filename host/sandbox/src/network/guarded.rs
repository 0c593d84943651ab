//! The host's own requests to addresses that someone untrusted chose. They pass the same checks as a plugin's.

use super::address::is_public;
use super::client::Network;
use super::connect::{ConnectError, Dialer};
use super::rule::{Destination, Rule};
use anyhow::{anyhow, bail};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use ipnet::IpNet;
use std::net::IpAddr;
use std::sync::Arc;
use url::{Host, Url};

/// It reaches any public host over HTTPS, and any other only if the operator has named it. It follows no redirect.
pub struct GuardedClient {
    network: Network,
    plain_hosts: Vec<Rule>,
}

/// The operator has not allowed an address. Asking again would not help.
#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct Forbidden {
    problem: String,
    /// The flag of `toolbay grant` that would allow it, with its value.
    pub flags: Option<String>,
}

impl GuardedClient {
    pub fn new(named_hosts: Vec<Rule>, private_ranges: Vec<IpNet>, dialer: Arc<Dialer>) -> Self {
        Self { network: Network::new(named_hosts, private_ranges, dialer), plain_hosts: Vec::new() }
    }

    /// Plain HTTP is otherwise only for loopback. A rule counts only if it says `http://` and has no wildcard in its name.
    pub fn with_plain_http_to(self, plain_hosts: Vec<Rule>) -> Self {
        Self { plain_hosts, ..self }
    }

    /// Checks all that can be told without resolving the name.
    pub fn check(&self, url: &Url) -> Result<(), Forbidden> {
        let never = |problem: &str| Forbidden { problem: problem.into(), flags: None };
        let destination = Destination::of_url(url).ok_or_else(|| never("it is no plain http or https address"))?;
        let address = match &destination.host {
            Host::Ipv4(address) => Some(IpAddr::from(*address)),
            Host::Ipv6(address) => Some(IpAddr::from(*address).to_canonical()),
            Host::Domain(_) => None,
        };
        let is_loopback = destination.is_localhost() || address.is_some_and(|address| address.is_loopback());
        let may_be_plain = is_loopback || self.plain_hosts.iter().any(|rule| rule.names(&destination));
        if !destination.is_https() && !may_be_plain {
            return Err(never("it is not HTTPS, and plain HTTP is only for this machine and the secret's own hosts"));
        }
        let policy = &self.network.policy;
        let is_open = match address {
            Some(address) => is_public(address) || policy.private_ranges.iter().any(|range| range.contains(&address)),
            None => !is_loopback,
        };
        if (is_open && destination.is_https()) || policy.hosts.iter().any(|rule| rule.matches(&destination)) {
            return Ok(());
        }
        Err(Forbidden {
            problem: "it is a private address, which the config does not name".into(),
            flags: Some(format!("--network {}", crate::shell::quote(&destination.rule().to_string()))),
        })
    }

    /// With no `max_body`, the response's body is not read. The caller bounds the time.
    pub async fn send(&self, request: Request<Vec<u8>>, max_body: Option<usize>) -> anyhow::Result<Response<Vec<u8>>> {
        self.check(&request.uri().to_string().parse()?)?;
        let request = request.map(|body| Full::new(Bytes::from(body)).map_err(|never| match never {}).boxed_unsync());
        let response = self.network.client().request(request).await.map_err(|error| explain(&error))?;
        let (head, mut body) = response.into_parts();
        let mut bytes = Vec::new();
        while let Some(max_body) = max_body
            && let Some(frame) = body.frame().await
        {
            bytes.extend_from_slice(&frame?.into_data().unwrap_or_default());
            if bytes.len() > max_body {
                // A site's page for an unknown path can be large, and says nothing that its status does not.
                if head.headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html")) {
                    return Ok(Response::from_parts(head, Vec::new()));
                }
                bail!("its answer is larger than {}", bytesize::ByteSize(max_body as u64));
            }
        }
        Ok(Response::from_parts(head, bytes))
    }
}

fn explain(error: &(dyn std::error::Error + 'static)) -> anyhow::Error {
    match ConnectError::within(error) {
        Some(cause @ ConnectError::Private(address)) => {
            Forbidden { problem: cause.to_string(), flags: Some(format!("--private-network {address}")) }.into()
        }
        Some(cause) => anyhow!("{cause}"),
        None => anyhow!("{}", std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_address_must_be_named_and_plain_http_must_be_loopback() {
        let named = ["http://127.0.0.1:3000", "http://wiki.example", "10.0.0.7"].map(|rule| rule.parse().unwrap());
        let ranges = vec!["192.168.1.0/24".parse().unwrap()];
        let client = GuardedClient::new(named.into(), ranges, Arc::new(Dialer::system()));
        for (url, is_allowed) in [
            ("https://login.example/a", true),
            ("http://127.0.0.1:3000/a", true),
            ("https://10.0.0.7", true),
            ("https://192.168.1.9", true),
            ("http://192.168.1.9", false),
            ("http://wiki.example", false),
            ("http://127.0.0.1:3001", false),
            ("https://localhost", false),
            ("https://0x7f.1", false),
            ("https://[::ffff:10.0.0.8]", false),
            ("https://user:password@login.example", false),
            ("file:///notes", false),
            ("javascript:alert(1)", false),
        ] {
            assert_eq!(client.check(&url.parse().unwrap()).is_ok(), is_allowed, "{url}");
        }
    }

    #[test]
    fn plain_http_may_go_to_a_host_that_is_named_exactly_for_that() {
        let rules = ["http://nas:3000", "http://*.lan", "wiki.example"].map(|rule| rule.parse().unwrap());
        let client = GuardedClient::new(rules.to_vec(), Vec::new(), Arc::new(Dialer::system()));
        let client = client.with_plain_http_to(rules.into());
        assert!(client.check(&"http://nas:3000/token".parse().unwrap()).is_ok());
        for url in ["http://nas:3001", "http://a.lan", "http://wiki.example"] {
            assert!(client.check(&url.parse().unwrap()).is_err(), "{url}");
        }
    }
}
