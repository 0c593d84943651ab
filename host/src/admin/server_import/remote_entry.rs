//! Reads a remote server's address and headers, from its own entry or from the command line of a bridge.

use super::launch::{Launch, Program};
use super::options::{CommandOption, Words};
use super::reference::Given;
use super::server::{ClientServer, Variables};
use anyhow::{Context, bail, ensure};
use regex::Regex;
use std::sync::LazyLock;

/// These only pass messages on to a remote server.
const BRIDGES: [&str; 4] = ["mcp-remote", "mcp-proxy", "supergateway", "@smithery/cli"];
/// These options of `mcp-remote` change nothing in its requests.
const QUIET_OPTIONS: [&str; 3] = ["--allow-http", "--debug", "--silent"];
/// Each of these sets up a way to sign in that the client carries out itself.
const SIGN_IN_KEYS: [&str; 6] = ["oauth", "auth", "authProviderType", "headersHelper", "scopes", "oauth_resource"];

pub struct RemoteEntry {
    pub url: Given,
    pub headers: Vec<Header>,
}

pub struct Header {
    pub name: String,
    /// The word before the value, such as `Bearer`, if there is one.
    pub scheme: Option<String>,
    pub value: Given,
}

impl Header {
    /// `read` fills in the references of what follows the scheme.
    ///
    /// A Basic login stays whole, since the plugin would encode what follows `Basic` a second time.
    fn parse(name: &str, text: &str, read: impl Fn(&str) -> Given) -> Self {
        static WITH_SCHEME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)^(bearer|token|api-?key|sentry-bearer) +(\S.*)$").expect("the pattern is valid")
        });
        let name = name.trim().to_owned();
        if let Some(found) = WITH_SCHEME.captures(text.trim()) {
            return Self { name, scheme: Some(found[1].into()), value: read(&found[2]) };
        }
        Self { name, scheme: None, value: read(text.trim()) }
    }

    fn bearer(value: Given) -> Self {
        Self { name: "Authorization".into(), scheme: Some("Bearer".into()), value }
    }
}

impl RemoteEntry {
    pub fn of_url(server: &ClientServer) -> anyhow::Result<Self> {
        let entry = &server.entry;
        for key in SIGN_IN_KEYS {
            ensure!(entry[key].is_null() || entry[key] == false, "its `{key}` sets up a sign-in of the client's own");
        }
        let read = |text: &str| server.references.read(text);
        let url = entry["httpUrl"].as_str().or(entry["url"].as_str()).context("its address is not text")?;

        let mut headers = Vec::new();
        for (name, value) in ["headers", "http_headers"].iter().filter_map(|key| entry[key].as_object()).flatten() {
            let text = value.as_str().context("one of its headers is not text")?;
            headers.push(Header::parse(name, text, read));
        }
        for (name, variable) in entry["env_http_headers"].as_object().into_iter().flatten() {
            let variable = variable.as_str().context("its `env_http_headers` has a value that is no name")?;
            headers.push(Header { name: name.clone(), scheme: None, value: Given::variable(variable) });
        }
        if let Some(variable) = entry["bearer_token_env_var"].as_str() {
            headers.push(Header::bearer(Given::variable(variable)));
        }
        if let Some(token) = entry["bearer_token"].as_str() {
            headers.push(Header::bearer(Given::written(token)));
        }
        Ok(Self { url: read(url), headers })
    }

    /// It gives `None` if the program is no bridge.
    pub fn of_bridge(server: &ClientServer, launch: &Launch, variables: &Variables) -> anyhow::Result<Option<Self>> {
        let name = match &launch.program {
            Program::Npm(package) => package.name.as_str(),
            Program::Installed(name) | Program::Python(name) => name.as_str(),
            Program::Container(_) => return Ok(None),
        };
        if !BRIDGES.contains(&name) {
            return Ok(None);
        }
        ensure!(name == "mcp-remote", "{name} is a bridge whose options Toolbay does not read");

        let mut words = Words::from(launch.arguments.clone());
        let mut addresses = Vec::new();
        let mut headers = Vec::new();
        while let Some(word) = words.pop_front() {
            let Some(option) = CommandOption::parse(&word) else {
                addresses.push(word);
                continue;
            };
            match option.name.as_str() {
                "--header" => headers.push(header_of_bridge(server, &option.value(&mut words)?, variables)?),
                // The plugin finds out for itself which transport the server has.
                "--transport" => {
                    option.value(&mut words)?;
                }
                quiet if QUIET_OPTIONS.contains(&quiet) => {}
                _ => return Err(option.not_carried_over()),
            }
        }
        // A second word is the port on which the bridge finishes a sign-in.
        let Some(url) = addresses.first() else { bail!("its command names no address") };
        Ok(Some(Self { url: server.references.read(url), headers }))
    }
}

/// `mcp-remote` fills in `${NAME}` from its own variables, since some clients break an argument at each space.
fn header_of_bridge(server: &ClientServer, option: &str, variables: &Variables) -> anyhow::Result<Header> {
    let (name, text) = option.split_once(':').context("one of its --header options has no colon")?;
    let header = Header::parse(name, text, |text| match referred_variable(text) {
        Some(variable) => variables.get(variable).cloned().unwrap_or_else(|| Given::variable(variable)),
        None => server.references.read(text),
    });
    let value = header.value.value().unwrap_or_default();
    ensure!(!value.contains("${"), "one of its headers joins a variable with other text");
    Ok(header)
}

fn referred_variable(text: &str) -> Option<&str> {
    let name = text.strip_prefix("${")?.strip_suffix('}')?;
    name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_').then_some(name)
}
