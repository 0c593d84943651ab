//! The cookies that sites set during one call's redirects.

use cookie_store::CookieStore;
use public_suffix::{DEFAULT_PROVIDER, EffectiveTLDProvider};
use std::collections::HashMap;
use toolbay_sdk::http::Response;
use url::Url;

/// Each site has a store of its own, so no `Domain` attribute can carry a cookie to another.
#[derive(Default)]
pub struct Cookies {
    stores: HashMap<Site, CookieStore>,
}

/// A domain that someone can register, or an address, with any port that is not the scheme's own.
#[derive(PartialEq, Eq, Hash)]
struct Site {
    name: String,
    port: Option<u16>,
}

impl Site {
    fn of(url: &Url) -> Self {
        let registered = url.domain().and_then(|domain| DEFAULT_PROVIDER.effective_tld_plus_one(domain).ok());
        Self { name: registered.or(url.host_str()).unwrap_or_default().into(), port: url.port() }
    }
}

impl Cookies {
    pub fn keep_those_of(&mut self, response: &Response) {
        for (_, cookie) in response.headers.iter().filter(|(name, _)| name == "set-cookie") {
            // As in a browser, a cookie that is malformed or meant for another domain is ignored.
            let _ = self.stores.entry(Site::of(&response.url)).or_default().parse(cookie, &response.url);
        }
    }

    /// The `Cookie` header of a request for this URL.
    pub fn header_for(&self, url: &Url) -> Option<String> {
        let values = self.stores.get(&Site::of(url))?.get_request_values(url);
        let pairs: Vec<_> = values.map(|(name, value)| format!("{name}={value}")).collect();
        if pairs.is_empty() { None } else { Some(pairs.join("; ")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_sent(cookie: &str, from: &str, to: &str) -> bool {
        let headers = vec![("set-cookie".into(), cookie.into())];
        let mut cookies = Cookies::default();
        cookies.keep_those_of(&Response { url: from.parse().unwrap(), status: 302, headers, body: Vec::new() });
        cookies.header_for(&to.parse().unwrap()).is_some()
    }

    #[test]
    fn a_cookie_reaches_the_hosts_of_its_site_that_it_names() {
        assert!(is_sent("a=1; Domain=example.co.uk", "https://login.example.co.uk/", "https://www.example.co.uk/"));
        assert!(!is_sent("a=1", "https://login.example.co.uk/", "https://www.example.co.uk/"));
        assert!(is_sent("a=1", "http://example.com/", "https://example.com/"));
        assert!(!is_sent("a=1; Secure", "https://example.com/", "http://example.com/"));
    }

    #[test]
    fn a_cookie_never_reaches_another_site() {
        assert!(!is_sent("a=1; Domain=co.uk", "https://one.co.uk/", "https://two.co.uk/"));
        assert!(!is_sent("a=1; Domain=github.io", "https://one.github.io/", "https://two.github.io/"));
        assert!(!is_sent("a=1; Domain=two.example", "https://one.example/", "https://two.example/"));
        assert!(!is_sent("a=1", "https://example.com/", "https://example.com:8443/"));
    }
}
