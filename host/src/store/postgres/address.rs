//! Turns libpq's parameters into the client library's settings: where to connect, and as whom.

use super::password_file;
use crate::config::DatabaseParameters;
use anyhow::{Context, ensure};
use std::net::IpAddr;
use std::path::Path;
use tokio_postgres::Config;

/// The client library reads these as libpq does.
const PASSED_ON: [&str; 15] = [
    "hostaddr",
    "port",
    "dbname",
    "user",
    "options",
    "connect_timeout",
    "tcp_user_timeout",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_retries",
    "target_session_attrs",
    "load_balance_hosts",
    "channel_binding",
    "sslnegotiation",
];
const DEFAULT_PORT: u16 = 5432;
/// Where Linux distributions put the server's socket. Other builds put it in `/tmp`.
const PACKAGED_SOCKET_FOLDER: &str = "/var/run/postgresql";

/// How far the way to the database is, which decides whether it needs TLS.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Route {
    UnixSocket,
    Loopback,
    Network,
}

/// Everything but TLS.
pub(super) fn resolve(parameters: &DatabaseParameters) -> anyhow::Result<Config> {
    let mut settings = Vec::new();
    for name in PASSED_ON {
        settings.extend(parameters.get(name).map(|value| setting(name, value)));
    }
    settings.extend(parameters.get("keepalives_count").map(|count| setting("keepalives_retries", count)));
    // The library's errors name the parameter, and never its value.
    let mut address: Config = settings.join(" ").parse()?;

    for host in hosts(parameters) {
        address.host(host);
    }
    let application = parameters.get("application_name").or(parameters.get("fallback_application_name"));
    address.application_name(application.unwrap_or("toolbay"));
    if let Some(password) = find_password(parameters, &address)? {
        address.password(password);
    }
    Ok(address)
}

/// With several hosts, this is the farthest.
pub(super) fn route(parameters: &DatabaseParameters) -> Route {
    let mut places = hosts(parameters);
    places.extend(parameters.get("hostaddr").into_iter().flat_map(|addresses| addresses.split(',')));
    let is_loopback = |place: &str| place == "localhost" || place.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    if places.iter().all(|place| is_socket_folder(place)) {
        Route::UnixSocket
    } else if places.iter().all(|place| is_socket_folder(place) || is_loopback(place)) {
        Route::Loopback
    } else {
        Route::Network
    }
}

fn setting(name: &str, value: &str) -> String {
    format!("{name}='{}'", value.replace('\\', r"\\").replace('\'', r"\'"))
}

/// Each is a name, an address or the folder of a Unix socket.
fn hosts(parameters: &DatabaseParameters) -> Vec<&str> {
    let list = parameters.get("host").or(parameters.get("hostaddr")).unwrap_or_default();
    list.split(',').map(|host| if host.is_empty() { default_host() } else { host }).collect()
}

fn default_host() -> &'static str {
    if !cfg!(unix) {
        "localhost"
    } else if Path::new(PACKAGED_SOCKET_FOLDER).is_dir() {
        PACKAGED_SOCKET_FOLDER
    } else {
        "/tmp"
    }
}

fn is_socket_folder(host: &str) -> bool {
    cfg!(unix) && host.starts_with('/')
}

fn find_password(parameters: &DatabaseParameters, address: &Config) -> anyhow::Result<Option<String>> {
    if let Some(password) = parameters.get("password") {
        return Ok(Some(password.into()));
    }
    let Some(file) = parameters.file("passfile") else { return Ok(None) };
    let text = match password_file::read(&file) {
        Ok(text) => text,
        // The server may want no password at all, so libpq goes on too.
        Err(error) => {
            tracing::warn!(?file, cause = %error, "the database's password file is ignored");
            return Ok(None);
        }
    };

    let user = match address.get_user() {
        Some(user) => user.to_owned(),
        None => whoami::username().ok().context("it names no user, and this process's user has no name")?,
    };
    let database = address.get_dbname().unwrap_or(&user);
    let ports = address.get_ports();
    let mut passwords = Vec::new();
    for (index, host) in hosts(parameters).into_iter().enumerate() {
        let host = if host == default_host() { "localhost" } else { host };
        let port = ports.get(index).or(ports.first()).unwrap_or(&DEFAULT_PORT).to_string();
        passwords.push(password_file::find(&text, [host, &port, database, &user]));
    }
    // The library sends one password to every host, and none may get another's.
    passwords.dedup();
    ensure!(passwords.len() == 1, "Toolbay needs one password for all hosts, and {file:?} gives them different ones");
    Ok(passwords.pop().flatten())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parameters(url: &str, variables: &[(&str, &str)]) -> DatabaseParameters {
        let environment = |wanted: &str| Some(variables.iter().find(|(name, _)| *name == wanted)?.1.to_owned());
        DatabaseParameters::new(url, environment, None).unwrap()
    }

    #[test]
    fn one_host_that_is_elsewhere_makes_the_route_a_network() {
        assert_eq!(route(&parameters("postgres://localhost,[::1]", &[])), Route::Loopback);
        assert_eq!(route(&parameters("postgres://localhost,db.test", &[])), Route::Network);
        assert_eq!(route(&parameters("postgres://localhost?host=db.test", &[])), Route::Network);
        assert_eq!(route(&parameters("postgres://", &[("PGHOST", "db.test")])), Route::Network);
        assert_eq!(route(&parameters("postgres://%2Frun", &[("PGHOSTADDR", "192.0.2.1")])), Route::Network);
    }

    #[test]
    fn a_value_stays_one_value() {
        let user = r"a\' host='b";
        let address = resolve(&parameters("postgres://h?keepalives_count=4", &[("PGUSER", user)])).unwrap();
        assert_eq!(address.get_user(), Some(user));
        assert_eq!(address.get_hosts().len(), 1);
        assert_eq!(address.get_keepalives_retries(), Some(4));
    }
}
