//! Finds the addresses at which an API is served.

use super::references::Document;
use super::text::prose;
use super::version::Version;
use serde_json::Value;
use std::net::Ipv4Addr;
use url::Url;

const MAX_SERVERS: usize = 20;
const LONGEST_ADDRESS: usize = 2000;

/// One address, with no `/` at its end.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Server {
    /// Its scheme, host and port, if they are known.
    pub origin: Option<String>,
    pub path: String,
}

impl Server {
    pub fn address(&self) -> Option<String> {
        self.origin.as_ref().map(|origin| format!("{origin}{}", self.path))
    }

    fn at(url: &Url) -> Self {
        let is_web = matches!(url.scheme(), "http" | "https");
        let origin = is_web.then(|| url.origin().ascii_serialization());
        Self { origin, path: url.path().trim_end_matches('/').into() }
    }
}

/// The servers of the whole API. There is at least one, and the first is the default.
pub fn api_servers(document: &Document) -> Vec<Server> {
    let mut servers = match document.version {
        Version::Swagger2 => vec![swagger_server(document)],
        _ => listed_servers(document, &document.root["servers"]),
    };
    if servers.is_empty() {
        servers.push(implied_server(document));
    }
    servers
}

/// The servers in a list. One that is relative has the document's origin, if that is on the web.
pub fn listed_servers(document: &Document, list: &Value) -> Vec<Server> {
    let listed = document.allowance.items(list).take(MAX_SERVERS);
    let addresses = listed.map(fill_in).take_while(|address| document.allowance.pay(address.len()));
    let mut servers: Vec<Server> = addresses.filter_map(|address| read_address(document, &address)).collect();
    // Where the default is offered with and without TLS, credentials must not travel in the clear.
    let default = servers.first().and_then(Server::address).unwrap_or_default();
    if let Some(rest) = default.strip_prefix("http://")
        && !default.starts_with(&document.url.origin().ascii_serialization())
        && let Some(secure) = servers.iter().position(|server| server.address() == Some(format!("https://{rest}")))
    {
        servers[..=secure].rotate_right(1);
    }
    servers
}

/// The root of the host that served the document, which is the server of a document that names none.
fn implied_server(document: &Document) -> Server {
    Server { path: String::new(), ..Server::at(document.url) }
}

/// A variable with no value keeps its braces.
fn fill_in(server: &Value) -> String {
    let template = prose(server.get("url").unwrap_or(server), LONGEST_ADDRESS);
    let mut pieces = template.split('{');
    let mut address = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}').unwrap_or((piece, ""));
        let variable = &server["variables"][name];
        match variable.get("default").or(variable["enum"].get(0)) {
            Some(value) if address.len() < LONGEST_ADDRESS => address += &(prose(value, LONGEST_ADDRESS) + rest),
            _ => address += &format!("{{{piece}"),
        }
    }
    address
}

fn read_address(document: &Document, address: &str) -> Option<Server> {
    let address = if address.contains("://") {
        address.to_owned()
    } else if is_local(address) {
        format!("http://{address}")
    } else if starts_with_host(address) {
        format!("https://{address}")
    } else if address.starts_with("//") && document.url.scheme() == "file" {
        format!("https:{address}")
    } else {
        return Some(relative_server(document, address));
    };
    let (scheme, rest) = address.split_once("://")?;
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    match Url::parse(&address) {
        Ok(url) if !address.contains('{') && !host.is_empty() => {
            Some(Server::at(&url)).filter(|it| it.origin.is_some())
        }
        _ if scheme.starts_with("ws") => None,
        // The user has to give the host, and the path is still of use then.
        _ => Some(Server { origin: None, ..relative_server(document, &format!("/{path}")) }),
    }
}

fn is_local(host: &str) -> bool {
    host.starts_with("localhost") || host.starts_with("127.0.0.1")
}

/// Tells `api.example.com/v1`, whose author forgot the scheme, from a relative path such as `v1.0/api`.
fn starts_with_host(address: &str) -> bool {
    let first = address.split(['/', ':']).next().unwrap_or_default();
    let last_label = first.rsplit_once('.').map(|(_, label)| label).unwrap_or_default();
    last_label.starts_with(char::is_alphabetic) || first.contains('{') || first.parse::<Ipv4Addr>().is_ok()
}

fn relative_server(document: &Document, address: &str) -> Server {
    if address.contains('{') {
        return Server::default();
    }
    // The folders of a file on this machine are no part of an API's path.
    let base = if document.url.scheme() == "file" { document.url.join("/") } else { Ok(document.url.clone()) };
    let address = if address.is_empty() { "/" } else { address };
    base.and_then(|base| base.join(address)).map(|url| Server::at(&url)).unwrap_or_default()
}

fn swagger_server(document: &Document) -> Server {
    let root = document.root;
    let base_path = prose(&root["basePath"], LONGEST_ADDRESS);
    if base_path.contains("://") {
        return read_address(document, &base_path).unwrap_or_default();
    }
    let path = format!("/{}", base_path.trim_start_matches('/'));
    let host = prose(&root["host"], LONGEST_ADDRESS);
    let host = host.trim_end_matches('/');
    let offers = |scheme: &str| document.allowance.texts(&root["schemes"]).any(|it| it.eq_ignore_ascii_case(scheme));
    let own_origin = implied_server(document).origin.unwrap_or_default();
    let own_host = own_origin.split_once("://").map(|(_, host)| host).unwrap_or_default();
    if host.is_empty() || host == own_host {
        // A server that has just sent its own document is known to speak that scheme, at least on that port.
        let mut server = relative_server(document, &path);
        if offers("https") && !offers("http") && document.url.port().is_none() {
            server.origin = server.origin.map(|_| format!("https://{own_host}"));
        }
        return server;
    }
    let scheme = if host.contains("://") {
        ""
    } else if !offers("https") && (offers("http") || is_local(host)) {
        "http://"
    } else {
        "https://"
    };
    read_address(document, &format!("{scheme}{host}{path}")).unwrap_or_default()
}
