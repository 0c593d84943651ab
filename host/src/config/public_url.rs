//! `http.url`, the address at which clients reach this host.

use crate::source::is_loopback;
use url::Url;

/// The paths under the public address that a client may be pointed at. To OAuth, each is a resource of its own.
pub const ENDPOINTS: [&str; 4] = ["/mcp", "/mcp/", "/sse", "/sse/"];

/// It may be written with or without `/mcp` at its end.
pub struct PublicUrl(pub Url);

impl PublicUrl {
    /// The address without the path of any endpoint.
    pub fn base(&self) -> &str {
        without_endpoint(self.0.as_str(), self.0.path())
    }

    /// The path under which a proxy serves this host. It is empty at the root.
    pub fn prefix(&self) -> &str {
        without_endpoint(self.0.path(), self.0.path())
    }

    pub fn is_loopback(&self) -> bool {
        self.0.host().is_some_and(|host| is_loopback(&host))
    }
}

/// The path decides, since the address of a machine that is named `mcp` also ends in `/mcp`.
fn without_endpoint<'a>(text: &'a str, path: &str) -> &'a str {
    let text = text.trim_end_matches('/');
    if path.trim_end_matches('/').ends_with("/mcp") { text.strip_suffix("/mcp").unwrap_or(text) } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_endpoint_is_no_part_of_the_base_or_the_prefix() {
        for (written, base, prefix) in [
            ("https://a.example", "https://a.example", ""),
            ("https://a.example/mcp/", "https://a.example", ""),
            ("https://a.example/tools/", "https://a.example/tools", "/tools"),
            ("https://a.example/tools/mcp", "https://a.example/tools", "/tools"),
            ("https://mcp", "https://mcp", ""),
        ] {
            let url = PublicUrl(written.parse().unwrap());
            assert_eq!((url.base(), url.prefix()), (base, prefix));
        }
    }
}
