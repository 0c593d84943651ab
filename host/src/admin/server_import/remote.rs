//! Makes a remote server's plugin from its address and its headers.

use super::reference::{Given, Origin};
use super::remote_entry::{Header, RemoteEntry};
use super::replacement::{Replacement, SecretValue};
use super::server::ClientServer;
use super::tokens::{has_token_shape, may_be_token};
use crate::admin::arguments::variable_name;
use crate::admin::clients::connection::DEFAULT_NAME;
use crate::admin::service::name_of_host;
use crate::config::parse_grant;
use anyhow::{Context, anyhow, ensure};
use http::HeaderName;
use toolbay_sandbox::Grant;
use url::{Position, Url};

/// The plugin sets these itself.
const HEADERS_OF_THE_PROTOCOL: [&str; 3] = ["accept", "content-type", "mcp-protocol-version"];

/// Adds to the reason why a remote server stays how to move it all the same.
pub fn with_advice(reason: anyhow::Error) -> anyhow::Error {
    anyhow!("{reason:#}\nTo move it by hand, run this, and delete its entry once the plugin works: toolbay add mcp:URL")
}

pub fn replacement(server: &ClientServer, entry: RemoteEntry) -> anyhow::Result<Replacement> {
    ensure!(server.name != DEFAULT_NAME, "it leads to a Toolbay that is served over HTTP");
    let url = address(&entry.url)?;
    let usual_name = name_of_host(&url).unwrap_or("remote".into());
    let mut plugin = Replacement::new(format!("mcp:{url}").parse()?, &usual_name);
    let origin = url.origin().ascii_serialization();
    let host = origin.trim_start_matches("https://");
    plugin.grants.push(parse_grant::network(host)?);
    if entry.url.origin != Origin::Written {
        plugin.notes.push("Its address keeps the value that it has now.".into());
    }

    let mut seen = Vec::new();
    for header in &entry.headers {
        let name: HeaderName = header.name.parse().ok().context("one of its headers has a name that HTTP refuses")?;
        ensure!(!seen.contains(&name), "its entry gives two values for the header {name}");
        if !HEADERS_OF_THE_PROTOCOL.contains(&name.as_str()) {
            take_header(&mut plugin, server, header, host)?;
        }
        seen.push(name);
    }
    Ok(plugin)
}

/// The address goes into the config and the lock file, so one that may hold a token is not taken.
fn address(given: &Given) -> anyhow::Result<Url> {
    let text = given.value().context("its address is not known")?;
    let url = Url::parse(text.trim()).ok().context("its address is no URL")?;
    let has_login = !url.username().is_empty() || url.password().is_some();
    ensure!(!has_login && !has_token_shape(&url[Position::BeforePath..]), "its address may hold a token");
    Ok(url)
}

fn take_header(plugin: &mut Replacement, server: &ClientServer, header: &Header, host: &str) -> anyhow::Result<()> {
    let Header { name, scheme, value } = header;
    let is_written_setting = value.origin == Origin::Written && scheme.is_none() && !may_be_token(name, value.value()?);
    if is_written_setting {
        let text = value.value()?;
        ensure!(!text.contains("${"), "its header {name} has a reference that the client does not fill in");
        plugin.args.extend(["--header".into(), format!("{name}: {text}")]);
        return Ok(());
    }

    let secret_name = secret_name(&server.name, name);
    let Some(secret_value) = SecretValue::of(value).with_context(|| format!("its header {name} is not known"))? else {
        return Ok(());
    };
    if value.origin == Origin::Composed {
        plugin.notes.push(format!("Its header {name} keeps the value that it has now."));
    }
    let mut secret = parse_grant::secret(&secret_name, Some(host))?;
    secret.places.push(parse_grant::place(&secret_name, &format!("header:{name}"))?);
    plugin.grants.push(Grant::Secret(secret));
    let before_value = scheme.as_ref().map(|scheme| format!("{scheme} ")).unwrap_or_default();
    plugin.args.extend(["--header".into(), format!("{name}: {before_value}${{{secret_name}}}")]);
    ensure!(plugin.secrets.insert(secret_name, secret_value).is_none(), "two of its headers have nearly one name");
    Ok(())
}

/// Such as `LINEAR_TOKEN` or `LINEAR_X_API_KEY`.
fn secret_name(server: &str, header: &str) -> String {
    let ending = if header.eq_ignore_ascii_case("Authorization") { "token" } else { header };
    let name = variable_name(&format!("{server}-{ending}"));
    let name = name.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    if name.starts_with(|first: char| first.is_ascii_alphabetic()) { name } else { format!("MCP_{name}") }
}
