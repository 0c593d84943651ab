//! Decides whether a connection uses TLS, and how the server's certificate is checked.
//!
//! This is stricter than libpq. TLS is required off this machine, and a certificate is always checked, with its name
//! unless `sslmode=verify-ca` goes with an authority of the operator's own.

use super::address::Route;
use crate::config::DatabaseParameters;
use anyhow::{bail, ensure};
use std::path::{Path, PathBuf};
use tokio_postgres::config::SslMode;

#[derive(Debug, PartialEq)]
pub(super) enum Trust {
    /// The system's authorities. They sign for anyone, so the name is always checked.
    System,
    /// The authorities in this file, for the host's name.
    FileAndName(PathBuf),
    /// The authorities in this file, for any name.
    FileOnly(PathBuf),
}

#[derive(Debug, PartialEq)]
pub(super) struct TlsPolicy {
    pub mode: SslMode,
    pub trust: Trust,
}

impl TlsPolicy {
    /// `ca` is the file that the config names.
    pub fn choose(parameters: &DatabaseParameters, ca: Option<&Path>, route: Route) -> anyhow::Result<Self> {
        ensure!(
            ca.is_none() || !parameters.is_in_url("sslrootcert"),
            "it has both `ca` and `sslrootcert` in its URL; take one out"
        );
        let sslmode = parameters.get("sslmode").unwrap_or("prefer");
        let names_system = ca.is_none() && parameters.get("sslrootcert") == Some("system");
        ensure!(
            !names_system || sslmode != "verify-ca",
            "sslmode=verify-ca with sslrootcert=system would accept anyone's certificate; use sslmode=verify-full, or \
             name the file of the database's own authority"
        );

        let config_asks_for_tls =
            ca.is_some() || parameters.is_in_url("sslrootcert") || parameters.is_in_url("sslcert");
        let needs_tls = route == Route::Network || config_asks_for_tls;
        let mode = match sslmode {
            "require" | "verify-ca" | "verify-full" => SslMode::Require,
            "disable" if parameters.is_in_url("sslmode") || !needs_tls => SslMode::Disable,
            "disable" => {
                // The variable may have been set for some other database.
                tracing::warn!("PGSSLMODE=disable is ignored; to do without TLS, put sslmode=disable in the URL");
                SslMode::Require
            }
            // To fall back would let anyone on the way turn TLS off.
            "allow" | "prefer" if needs_tls || names_system => SslMode::Require,
            "allow" | "prefer" if parameters.get("sslrootcert").or(parameters.get("sslcert")).is_some() => {
                SslMode::Prefer
            }
            "allow" | "prefer" => SslMode::Disable,
            _ => bail!("`sslmode` or PGSSLMODE must be disable, allow, prefer, require, verify-ca or verify-full"),
        };

        let authorities = if let Some(file) = ca {
            Some(file.to_owned())
        } else if names_system {
            None
        } else {
            parameters.file("sslrootcert")
        };
        let trust = match authorities {
            Some(file) if sslmode == "verify-ca" => Trust::FileOnly(file),
            Some(file) => Trust::FileAndName(file),
            None => Trust::System,
        };
        // PostgreSQL has no TLS on a Unix socket.
        Ok(Self { mode: if route == Route::UnixSocket { SslMode::Disable } else { mode }, trust })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(query: &str, pgsslmode: &str, route: Route) -> TlsPolicy {
        let environment = |variable: &str| (variable == "PGSSLMODE").then(|| pgsslmode.to_owned());
        let parameters = DatabaseParameters::new(&format!("postgres://h?{query}"), environment, None).unwrap();
        TlsPolicy::choose(&parameters, None, route).unwrap()
    }

    #[test]
    fn off_this_machine_only_the_url_can_turn_tls_off() {
        let strict = TlsPolicy { mode: SslMode::Require, trust: Trust::System };
        for sslmode in ["", "allow", "prefer", "require", "verify-ca", "verify-full"] {
            assert_eq!(policy(&format!("sslmode={sslmode}"), "", Route::Network), strict);
            assert_eq!(policy("", sslmode, Route::Network), strict);
        }
        assert_eq!(policy("", "disable", Route::Network), strict);
        assert_eq!(policy("sslmode=disable", "require", Route::Network).mode, SslMode::Disable);
    }

    #[test]
    fn on_loopback_tls_is_used_when_it_is_asked_for() {
        assert_eq!(policy("", "", Route::Loopback).mode, SslMode::Disable);
        assert_eq!(policy("", "require", Route::Loopback).mode, SslMode::Require);
        assert_eq!(policy("ssl=true", "", Route::Loopback).mode, SslMode::Require);
        assert_eq!(policy("sslrootcert=a", "", Route::Loopback).mode, SslMode::Require);
    }

    #[test]
    fn the_authority_in_the_home_folder_counts_in_every_mode() {
        let home = tempfile::TempDir::new().unwrap();
        let file = home.path().join(".postgresql/root.crt");
        std::fs::create_dir(home.path().join(".postgresql")).unwrap();
        std::fs::write(&file, "").unwrap();
        for sslmode in ["", "prefer", "require", "verify-full"] {
            let url = format!("postgres://h?sslmode={sslmode}");
            let parameters = DatabaseParameters::new(&url, |_| None, Some(home.path().into())).unwrap();
            let policy = TlsPolicy::choose(&parameters, None, Route::Network).unwrap();
            assert_eq!(policy.trust, Trust::FileAndName(file.clone()));
        }
    }

    #[test]
    fn only_verify_ca_leaves_the_name_unchecked() {
        assert_eq!(policy("sslrootcert=a", "verify-ca", Route::Network).trust, Trust::FileOnly("a".into()));
        for sslmode in ["", "require", "verify-full"] {
            assert_eq!(policy("sslrootcert=a", sslmode, Route::Network).trust, Trust::FileAndName("a".into()));
        }
    }
}
