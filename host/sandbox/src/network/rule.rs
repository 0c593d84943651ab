//! A grant of hosts, and the places that requests go to.

use std::fmt;
use std::str::FromStr;
use url::Host;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scheme {
    Http,
    Https,
    /// A socket, over which the guest speaks any protocol itself.
    Tcp,
}

impl Scheme {
    fn parse(text: &str) -> Option<Self> {
        match text.to_ascii_lowercase().as_str() {
            "http" => Some(Self::Http),
            "https" => Some(Self::Https),
            "tcp" => Some(Self::Tcp),
            _ => None,
        }
    }

    fn default_port(self) -> Option<u16> {
        match self {
            Self::Http => Some(80),
            Self::Https => Some(443),
            Self::Tcp => None,
        }
    }
}

/// A scheme, host and port, normalized so that `0x7f.1` is `127.0.0.1` and case does not count.
#[derive(Clone, Debug, PartialEq)]
pub struct Destination {
    pub(crate) scheme: Scheme,
    pub(crate) host: Host,
    pub(crate) port: u16,
}

impl Destination {
    /// It is `None` unless the address is an HTTP or HTTPS one.
    pub fn of(uri: &http::Uri) -> Option<Self> {
        let scheme = Scheme::parse(uri.scheme_str()?)?;
        let default_port = scheme.default_port()?;
        let (host, port) = split_port(uri.authority()?.as_str());
        let port = port.map_or(Some(default_port), |port| port.parse().ok())?;
        Some(Self { scheme, host: parse_host(host)?, port })
    }

    pub fn of_url(url: &url::Url) -> Option<Self> {
        Self::of(&url.as_str().parse().ok()?)
    }

    pub(crate) fn tcp(host: Host, port: u16) -> Self {
        Self { scheme: Scheme::Tcp, host, port }
    }

    pub(crate) fn is_https(&self) -> bool {
        self.scheme == Scheme::Https
    }

    pub(crate) fn is_localhost(&self) -> bool {
        is_localhost(&self.host)
    }

    /// Whether a socket to it is likely to carry HTTP, because of its port or because `granted` opens it for that.
    pub(crate) fn may_be_for_http(&self, granted: &[Rule]) -> bool {
        [Scheme::Http, Scheme::Https].into_iter().any(|scheme| {
            let over_http = Self { scheme, ..self.clone() };
            scheme.default_port() == Some(self.port) || granted.iter().any(|rule| rule.matches(&over_http))
        })
    }

    /// The narrowest rule that allows it.
    pub fn rule(&self) -> Rule {
        Rule { scheme: self.scheme, hosts: Hosts::Exactly(self.host.clone()), port: Some(self.port) }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", if self.is_https() { "https://" } else { "" }, self.rule())
    }
}

/// `host`, `*.domain` or `*`, with an optional scheme before it and a port or `:*` after it.
/// With `tcp://` the port must be given.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    scheme: Scheme,
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq)]
enum Hosts {
    Exactly(Host),
    /// Names with this ending, which is empty or begins with a dot.
    Ending(String),
}

impl Rule {
    pub fn matches(&self, destination: &Destination) -> bool {
        self.matches_host(&destination.host)
            && self.scheme == destination.scheme
            && self.port.is_none_or(|port| port == destination.port)
    }

    fn matches_host(&self, host: &Host) -> bool {
        match (&self.hosts, host) {
            (Hosts::Exactly(named), _) => named == host,
            (Hosts::Ending(ending), Host::Domain(name)) => name.ends_with(ending) && !is_localhost(host),
            (Hosts::Ending(_), _) => false,
        }
    }

    pub fn is_tcp(&self) -> bool {
        self.scheme == Scheme::Tcp
    }

    /// Whether a socket may connect to some port of `host`.
    pub(crate) fn opens_tcp_to(&self, host: &Host) -> bool {
        self.is_tcp() && self.matches_host(host)
    }

    /// Whether it matches, and not by a wildcard in its name.
    pub fn names(&self, destination: &Destination) -> bool {
        self.is_exact() && self.matches(destination)
    }

    /// Whether some destination matches both.
    pub fn overlaps(&self, other: &Self) -> bool {
        let covers = |wide: &Self, narrow: &Self| {
            let host = match &narrow.hosts {
                Hosts::Exactly(host) => host.clone(),
                Hosts::Ending(ending) => Host::Domain(format!("any{ending}")),
            };
            wide.matches(&Destination { scheme: narrow.scheme, host, port: narrow.port.or(wide.port).unwrap_or(1) })
        };
        covers(self, other) || covers(other, self)
    }

    /// Whether this grant meets what a plugin asks for. A wildcard asks for whichever such hosts the operator chooses,
    /// with either of HTTP's schemes and any port, and for `*` the choice may also be an address or this machine.
    pub fn meets_need(&self, needed: &Self) -> bool {
        if self.is_tcp() != needed.is_tcp() {
            return false;
        }
        match &needed.hosts {
            Hosts::Exactly(_) => self.overlaps(needed),
            Hosts::Ending(ending) if ending.is_empty() => true,
            Hosts::Ending(_) => self.overlaps(&Self { hosts: needed.hosts.clone(), ..self.clone() }),
        }
    }

    /// The address of the root of the one host and port that it names.
    pub fn root_url(&self) -> Option<url::Url> {
        let Hosts::Exactly(host) = &self.hosts else { return None };
        if self.is_tcp() {
            return None;
        }
        Destination { scheme: self.scheme, host: host.clone(), port: self.port? }.to_string().parse().ok()
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.hosts, Hosts::Exactly(_))
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (scheme, rest) = text.split_once("://").unwrap_or(("https", text));
            let scheme = Scheme::parse(scheme)?;
            let (host, port) = split_port(rest.strip_suffix('/').unwrap_or(rest));
            let port = match port {
                None => Some(scheme.default_port()?),
                Some("*") => None,
                Some(port) => Some(port.parse().ok()?),
            };
            let hosts = match host.strip_prefix("*.").map(parse_host) {
                _ if host == "*" => Hosts::Ending(String::new()),
                Some(Some(Host::Domain(domain))) => Hosts::Ending(format!(".{domain}")),
                Some(_) => return None,
                None => Hosts::Exactly(parse_host(host)?),
            };
            Some(Self { scheme, hosts, port })
        };
        parse().ok_or_else(|| {
            format!(
                "{text:?} is no host; write api.example.com, http://host:8080, *.example.com or *, without a path, \
                 or tcp://host:5432 for a socket"
            )
        })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.scheme {
            Scheme::Http => "http://",
            Scheme::Https => "",
            Scheme::Tcp => "tcp://",
        })?;
        match &self.hosts {
            Hosts::Exactly(host) => write!(f, "{host}")?,
            Hosts::Ending(ending) => write!(f, "*{ending}")?,
        }
        match self.port {
            None => f.write_str(":*"),
            port if port == self.scheme.default_port() => Ok(()),
            Some(port) => write!(f, ":{port}"),
        }
    }
}

/// Whether the name means this machine, whatever a resolver says.
pub(super) fn is_localhost(host: &Host) -> bool {
    matches!(host, Host::Domain(name) if name == "localhost" || name.ends_with(".localhost"))
}

fn split_port(authority: &str) -> (&str, Option<&str>) {
    match authority.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (host, Some(port)),
        _ => (authority, None),
    }
}

pub(super) fn parse_host(text: &str) -> Option<Host> {
    let is_label =
        |label: &str| !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-' || b == b'_');
    match Host::parse(text.strip_suffix('.').unwrap_or(text)).ok()? {
        Host::Domain(name) if name.len() > 253 || !name.split('.').all(is_label) => None,
        host => Some(host),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_match_by_scheme_host_and_port() {
        for (rule, url, allowed) in [
            ("api.example.com", "https://API.example.com./a", true),
            ("api.example.com", "http://api.example.com", false),
            ("api.example.com", "https://api.example.com:8443", false),
            ("api.example.com", "https://api.example.com.evil.test", false),
            ("api.example.com", "https://api.example.com@evil.test", false),
            ("api.example.com", "https://api.example.com:99999", false),
            ("bücher.example", "https://xn--bcher-kva.example", true),
            ("http://host:8080/", "http://host:8080", true),
            ("http://host:*", "http://host:1", true),
            ("*.example.com", "https://a.b.example.com", true),
            ("*.example.com", "https://example.com", false),
            ("*.example.com", "https://badexample.com", false),
            ("*", "https://example.com", true),
            ("*", "http://example.com", false),
            ("*", "https://localhost", false),
            ("*", "https://app.LOCALHOST.", false),
            ("*", "https://127.0.0.1", false),
            ("*", "https://2130706433", false),
            ("*", "https://0x7f.1", false),
            ("*", "https://[::1]", false),
            ("localhost", "https://127.0.0.1", false),
            ("127.0.0.1", "https://0x7f.1", true),
            ("tcp://db.example.com:443", "https://db.example.com", false),
            ("tcp://db.example.com:5432", "tcp://db.example.com:5432", false),
            ("[::1]:8443", "https://[0::1]:8443", true),
        ] {
            let rule: Rule = rule.parse().unwrap();
            let destination = Destination::of(&url.parse().unwrap());
            assert_eq!(destination.is_some_and(|destination| rule.matches(&destination)), allowed, "{rule} and {url}");
            assert_eq!(rule.to_string().parse(), Ok(rule));
        }
    }

    #[test]
    fn a_need_with_a_wildcard_is_met_by_any_host_that_the_operator_chooses_within_it() {
        for (needed, granted, is_met) in [
            ("*", "http://example.com", true),
            ("*", "example.com:8443", true),
            ("*", "http://127.0.0.1:3000", true),
            ("*", "localhost", true),
            ("*", "tcp://example.com:443", false),
            ("tcp://*:*", "tcp://localhost:5432", true),
            ("tcp://*:*", "example.com", false),
            ("*.example.com", "http://a.example.com:8080", true),
            ("*.example.com", "*", true),
            ("*.example.com", "example.org", false),
            ("api.example.com", "*.example.com", true),
            ("api.example.com", "http://api.example.com", false),
        ] {
            let rule: Rule = granted.parse().unwrap();
            assert_eq!(rule.meets_need(&needed.parse().unwrap()), is_met, "{needed} and {granted}");
        }
    }

    #[test]
    fn malformed_rules_are_refused() {
        for rule in ["", "ftp://host", "host/path", "a*.com", "*.", "*.1.2.3.4", "host:port", "user@host", "a b", "a;b"]
        {
            assert!(rule.parse::<Rule>().is_err(), "{rule}");
        }
        assert!("tcp://host".parse::<Rule>().is_err());
    }
}
