//! Which server to reach, as whom, and how safely.
//!
//! The rules for TLS are stricter than libpq's. Off this machine TLS is required and the certificate is checked, unless
//! `sslmode` is `disable` or `no-verify`.

use crate::url::{Url, invalid};
use crate::{Error, Result};
use std::net::IpAddr;

/// A variable counts where the URL leaves its parameter out.
const VARIABLES: [(&str, &str); 6] = [
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Encryption {
    Never,
    /// Only if the server turns a plain connection away.
    IfNeeded,
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verification {
    None,
    Authority,
    AuthorityAndName,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Binding {
    Never,
    IfOffered,
    Always,
}

/// This has no `Debug`, so that the password cannot be printed by mistake.
pub struct Settings {
    pub host: String,
    pub port: u16,
    pub user: String,
    pub database: String,
    pub password: Option<String>,
    /// The password with the escapes that it has in the URL, if it is there.
    pub password_in_url: Option<String>,
    pub(crate) application_name: String,
    pub(crate) options: Option<String>,
    pub(crate) encryption: Encryption,
    pub(crate) verification: Verification,
    pub(crate) channel_binding: Binding,
    /// Whether TLS begins at once, without PostgreSQL's request for it.
    pub(crate) is_tls_direct: bool,
    /// This and the next two are PEM, or the path of a file that has it.
    pub(crate) root_certificate: Option<String>,
    pub(crate) client_certificate: Option<String>,
    pub(crate) client_key: Option<String>,
}

impl Settings {
    /// `variable` gives the value of an environment variable.
    pub fn new(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let Url { mut parameters, password_as_written } = Url::parse(url)?;
        for (key, name) in VARIABLES {
            if let Some(value) = variable(name).filter(|value| !value.is_empty()) {
                parameters.entry(key).or_insert(value);
            }
        }
        let mut take = |key| parameters.remove(key);

        let host = take("host").unwrap_or("localhost".into());
        if host.starts_with(['/', '@']) {
            return Err(invalid("a plugin cannot reach a Unix socket, so its host must be a name such as localhost"));
        }
        let port = take("port").map_or(Ok(5432), |port| port.parse()).map_err(|_| invalid("its port is no number"))?;
        let user = take("user").unwrap_or("postgres".into());
        let channel_binding = match take("channel_binding").as_deref() {
            Some("disable") => Binding::Never,
            Some("prefer") | None => Binding::IfOffered,
            Some("require") => Binding::Always,
            Some(_) => return Err(invalid("channel_binding must be disable, prefer or require")),
        };
        let is_tls_direct = match take("sslnegotiation").as_deref() {
            Some("direct") => true,
            Some("postgres") | None => false,
            Some(_) => return Err(invalid("sslnegotiation must be postgres or direct")),
        };
        let mut settings = Self {
            host,
            port,
            database: take("dbname").unwrap_or(user.clone()),
            user,
            password: take("password"),
            password_in_url: password_as_written,
            application_name: take("application_name").unwrap_or("toolbay".into()),
            options: with_search_path(take("options"), take("schema")),
            encryption: Encryption::Always,
            verification: Verification::AuthorityAndName,
            channel_binding,
            is_tls_direct,
            root_certificate: take("sslrootcert"),
            client_certificate: take("sslcert"),
            client_key: take("sslkey"),
        };
        settings.apply_sslmode(take("sslmode").as_deref().unwrap_or("prefer"))?;
        Ok(settings)
    }

    /// The host and the port, as a grant has them after `tcp://`.
    pub fn address(&self) -> String {
        let Self { host, port, .. } = self;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }

    fn is_on_this_machine(&self) -> bool {
        self.host.eq_ignore_ascii_case("localhost") || self.host.parse().is_ok_and(|host: IpAddr| host.is_loopback())
    }

    fn apply_sslmode(&mut self, sslmode: &str) -> Result {
        let has_nothing_to_check = self.is_on_this_machine() && self.root_certificate.is_none();
        let asks_for_tls =
            self.channel_binding == Binding::Always || self.is_tls_direct || self.client_certificate.is_some();
        self.root_certificate.take_if(|certificate| certificate == "system");
        match sslmode {
            "disable" => self.encryption = Encryption::Never,
            "no-verify" => self.verification = Verification::None,
            "allow" | "prefer" | "require" if has_nothing_to_check => {
                self.verification = Verification::None;
                if sslmode != "require" && !asks_for_tls {
                    self.encryption = Encryption::IfNeeded;
                }
            }
            // The public authorities sign for anyone, so with them the name is always checked.
            "verify-ca" if self.root_certificate.is_some() => self.verification = Verification::Authority,
            "allow" | "prefer" | "require" | "verify-ca" | "verify-full" => {}
            _ => {
                return Err(Error::explained(
                    "sslmode, in DATABASE_URL or PGSSLMODE, must be disable, allow, prefer, require, no-verify, \
                     verify-ca or verify-full.",
                ));
            }
        }
        Ok(())
    }
}

/// Prisma's URLs name a schema. It goes first in the search path, and `public` stays there for the sake of extensions.
fn with_search_path(options: Option<String>, schema: Option<String>) -> Option<String> {
    let Some(schema) = schema.filter(|schema| schema != "public") else { return options };
    let escaped = schema.replace('"', "\"\"").replace('\\', "\\\\").replace(' ', "\\ ");
    Some(format!("{} -c search_path=\"{escaped}\",public", options.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(host: &str, query: &str) -> (Encryption, Verification) {
        let settings = Settings::new(&format!("postgres://{host}?{query}"), |_| None).unwrap();
        (settings.encryption, settings.verification)
    }

    const STRICT: (Encryption, Verification) = (Encryption::Always, Verification::AuthorityAndName);

    #[test]
    fn off_this_machine_only_two_modes_go_without_a_check() {
        for host in ["db.example", "10.0.0.1", "localhost.example", "127.0.0.1.example", "[2001:db8::1]"] {
            for sslmode in ["", "allow", "prefer", "require", "verify-ca", "verify-full"] {
                assert_eq!(policy(host, &format!("sslmode={sslmode}")), STRICT);
                assert_eq!(policy(host, &format!("sslmode={sslmode}&sslrootcert=system")), STRICT);
            }
            assert_eq!(policy(host, "sslmode=disable").0, Encryption::Never);
            assert_eq!(policy(host, "sslmode=no-verify"), (Encryption::Always, Verification::None));
            assert_eq!(policy(host, "sslmode=verify-ca&sslrootcert=a").1, Verification::Authority);
        }
    }

    #[test]
    fn on_this_machine_tls_is_used_when_one_side_asks_for_it() {
        for host in ["", "localhost", "127.0.0.1", "[::1]"] {
            assert_eq!(policy(host, "").0, Encryption::IfNeeded);
            for query in ["sslmode=require", "channel_binding=require"] {
                assert_eq!(policy(host, query), (Encryption::Always, Verification::None));
            }
            for query in ["sslmode=verify-full", "sslrootcert=a", "sslrootcert=system"] {
                assert_eq!(policy(host, query), STRICT);
            }
        }
    }

    #[test]
    fn the_url_comes_before_a_variable() {
        let password = |url| Settings::new(url, |name| (name == "PGPASSWORD").then(|| "b".into())).unwrap().password;
        assert_eq!(password("postgres://u:a@h").as_deref(), Some("a"));
        assert_eq!(password("postgres://u@h").as_deref(), Some("b"));
    }
}
