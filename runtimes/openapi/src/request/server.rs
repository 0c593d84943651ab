//! Which server an operation's request goes to.

use crate::api::Api;
use result_budget::excerpt;
use url::{Position, Url};
use web_api::how_to_grant;

const BASE_URL: &str = "BASE_URL";

#[derive(Debug, PartialEq)]
pub struct Server {
    /// What comes before the operation's path. It ends with no slash.
    pub address: String,
    /// Whether it is the operation's own, on another host than the API's.
    pub is_elsewhere: bool,
}

impl Server {
    /// `own_server` is the operation's.
    pub fn of(api: &Api, own_server: Option<&str>) -> Result<Self, String> {
        let setting = std::env::var(BASE_URL).ok();
        Self::choose(api, own_server, setting.as_deref())
    }

    fn choose(api: &Api, own_server: Option<&str>, setting: Option<&str>) -> Result<Self, String> {
        let base = base_url(api, setting);
        let own_path = match own_server {
            None => return Ok(Self { address: trimmed(base?.as_str()).into(), is_elsewhere: false }),
            Some(path) if path.starts_with('/') => path.to_string(),
            Some(address) => {
                let own = Url::parse(address).map_err(|error| format!("this operation's server is no URL: {error}"))?;
                let has_same_origin = |other: &String| Url::parse(other).is_ok_and(|url| url.origin() == own.origin());
                if !api.servers.first().is_some_and(has_same_origin) {
                    let is_elsewhere = !base.is_ok_and(|base| base.origin() == own.origin());
                    return Ok(Self { address: trimmed(own.as_str()).into(), is_elsewhere });
                }
                own.path().to_string()
            }
        };
        // The operation is on the API's host, so it moves with the API.
        let base = base?;
        let address = match own_path.strip_prefix(trimmed(&api.base_path)) {
            Some(below) if below.is_empty() || below.starts_with('/') => format!("{}{below}", trimmed(base.as_str())),
            _ => format!("{}{own_path}", &base[..Position::BeforePath]),
        };
        Ok(Self { address: trimmed(&address).into(), is_elsewhere: false })
    }
}

fn base_url(api: &Api, setting: Option<&str>) -> Result<Url, String> {
    let Some(setting) = setting.map(str::trim) else {
        let server = api.servers.first().and_then(|server| Url::parse(server).ok());
        return server.ok_or_else(|| {
            let advice = how_to_grant(&["--env", &format!("{BASE_URL}=https://HOST"), "--network", "HOST"]);
            format!("this API's document names no server, so the plugin needs its address. {advice}")
        });
    };
    let mut url = match Url::parse(setting) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            return Err(format!("this plugin's {BASE_URL} has a login in it, which must be a secret instead"));
        }
        Ok(url) if url.query().is_some() || url.fragment().is_some() => {
            return Err(format!("this plugin's {BASE_URL} must end with its path, and have no ? or #"));
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        _ => {
            let setting = excerpt(setting);
            return Err(format!("this plugin's {BASE_URL} is {setting:?}, and must start with https:// or http://"));
        }
    };
    // `/.` is how to ask for the root, although the document has a base path.
    if url.path() == "/" && !setting.ends_with("/.") {
        url.set_path(&api.base_path);
    }
    Ok(url)
}

fn trimmed(address: &str) -> &str {
    address.trim_end_matches('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operation_moves_with_the_api_unless_it_is_on_another_host() {
        let api = Api { servers: vec!["https://a.test/v1/".into()], base_path: "/v1".into(), ..Api::default() };
        let cases = [
            (None, None, "https://a.test/v1", false),
            (None, Some("http://b.test"), "http://b.test/v1", false),
            (None, Some("http://b.test/"), "http://b.test/v1", false),
            (None, Some("http://b.test/."), "http://b.test", false),
            (None, Some("http://b.test/x/"), "http://b.test/x", false),
            (Some("/v10"), None, "https://a.test/v10", false),
            (Some("/v1/admin"), Some("http://b.test/x"), "http://b.test/x/admin", false),
            (Some("https://a.test/v2"), Some("http://b.test"), "http://b.test/v2", false),
            (Some("https://files.test/"), None, "https://files.test", true),
            (Some("https://files.test/up"), Some("https://files.test"), "https://files.test/up", false),
        ];
        for (own_server, setting, address, is_elsewhere) in cases {
            assert_eq!(Server::choose(&api, own_server, setting), Ok(Server { address: address.into(), is_elsewhere }));
        }
    }
}
