//! Where the sign-in pages are.

use crate::config::Config;
use crate::source::is_secure;
use std::net::SocketAddr;
use url::Url;

/// The path under which all of the pages are, after that of `http.url`.
pub const PAGES_PATH: &str = "/sign-in";

/// The address of the page on which users see their sign-ins. Those of the other pages continue it.
pub struct PagesAddress(String);

impl PagesAddress {
    /// It is never taken from a request, whose `Host` anyone can choose. The error says what the config needs.
    pub fn of(config: &Config, listening_at: SocketAddr) -> Result<Self, &'static str> {
        let base = match &config.http.url {
            Some(url) if is_secure(&url.0) => url.base().to_owned(),
            Some(_) => return Err("`url` under [http] must be https, since the sign-in pages take keys"),
            None if listening_at.ip().is_loopback() => {
                let scheme = if config.integrations.tls.is_some() { "https" } else { "http" };
                format!("{scheme}://{listening_at}")
            }
            None => return Err("the config needs `url` under [http], the address at which browsers reach this host"),
        };
        Ok(Self(format!("{base}{PAGES_PATH}")))
    }

    pub fn home(&self) -> &str {
        &self.0
    }

    pub fn link(&self, id: &str) -> String {
        format!("{}/{id}", self.0)
    }

    /// Each secret has a callback of its own, so that no provider can pass its answer off as another's (RFC 9700).
    pub fn callback(&self, plugin: &str, secret: &str) -> String {
        format!("{}/callback/{plugin}/{secret}", self.0)
    }

    /// Where `http.oauth.issuer` sends a browser that has proved who it is.
    pub fn issuer_callback(&self) -> String {
        format!("{}/issuer", self.0)
    }

    pub fn is_https(&self) -> bool {
        self.0.starts_with("https:")
    }

    /// The pages' origin, as a browser writes it.
    pub fn origin(&self) -> String {
        Url::parse(&self.0).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
    }
}
