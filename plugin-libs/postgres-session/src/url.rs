//! Splits a connection URL into libpq's named parameters.
//!
//! People paste passwords without escaping them, so a part of one could be taken for any other part of the URL. No error
//! here repeats a value for that reason.

use crate::{Error, Result};
use percent_encoding::percent_decode_str;
use std::collections::BTreeMap;

const FORM: &str = "postgres://USER:PASSWORD@HOST:PORT/DATABASE";

const KNOWN: [&str; 14] = [
    "application_name",
    "channel_binding",
    "dbname",
    "host",
    "options",
    "password",
    "port",
    "schema",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslnegotiation",
    "sslrootcert",
    "user",
];

/// These tune another client's sockets or its pool, and change neither what is reached nor how safely.
const FOR_OTHER_CLIENTS: [&str; 14] = [
    "client_encoding",
    "connect_timeout",
    "connection_limit",
    "fallback_application_name",
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "pgbouncer",
    "pool_timeout",
    "sslsni",
    "statement_cache_size",
    "supa",
    "tcp_user_timeout",
];

#[derive(Default)]
pub(crate) struct Url {
    /// None is empty.
    pub parameters: BTreeMap<&'static str, String>,
    /// The password with its escapes.
    pub password_as_written: Option<String>,
}

impl Url {
    pub fn parse(text: &str) -> Result<Self> {
        let rest = without_scheme(text.trim()).ok_or_else(|| invalid("it is no PostgreSQL URL"))?;
        let (address, query) = split_query(rest);
        let (login, location) = address.rsplit_once('@').unwrap_or(("", address));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (authority, database) = location.split_once('/').unwrap_or((location, ""));
        let (host, port) = split_port(authority)?;

        let mut url = Self::default();
        for (key, value) in [("user", user), ("password", password), ("host", host), ("port", port)] {
            url.set(key, value)?;
        }
        url.set("dbname", database)?;
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            if let Some(key) = KNOWN.iter().find(|known| **known == key) {
                url.set(key, value)?;
            } else if let ("ssl", "true" | "1") = (key, value) {
                url.parameters.entry("sslmode").or_insert("require".into());
            } else if !FOR_OTHER_CLIENTS.contains(&key) && pair != "gssencmode=disable" {
                let may_be_in_password = query.contains('@') || query.contains("password=");
                let which = if may_be_in_password { "one of its parameters" } else { key };
                return Err(Error::explained(format!(
                    "DATABASE_URL cannot be used: {which} is not supported. Its parameters can be {}.",
                    KNOWN.join(", ")
                )));
            }
        }
        Ok(url)
    }

    fn set(&mut self, key: &'static str, written: &str) -> Result {
        if written.is_empty() {
            return Ok(());
        }
        let value = percent_decode_str(written).decode_utf8().ok().filter(|value| !value.contains('\0'));
        let value = value.ok_or_else(|| invalid(&format!("its {key} has a % that stands for no character")))?;
        self.parameters.insert(key, value.into_owned());
        if key == "password" {
            self.password_as_written = Some(written.into());
        }
        Ok(())
    }
}

pub(crate) fn invalid(reason: &str) -> Error {
    Error::explained(format!(
        "DATABASE_URL cannot be used: {reason}. Its form is {FORM}, with %25 for % and %3F for ? in the password."
    ))
}

/// JDBC puts its name before the scheme, and SQLAlchemy puts a driver's name after it.
fn without_scheme(text: &str) -> Option<&str> {
    let (scheme, rest) = text.strip_prefix("jdbc:").unwrap_or(text).split_once("://")?;
    let scheme = scheme.split('+').next()?.to_ascii_lowercase();
    (scheme == "postgres" || scheme == "postgresql").then_some(rest)
}

/// A `?` that has an `@` after it is a part of the password, unless a parameter's name follows it.
fn split_query(text: &str) -> (&str, &str) {
    for (index, _) in text.match_indices('?') {
        let query = &text[index + 1..];
        let first_key = query.split('=').next().unwrap_or_default();
        if !query.contains('@') || KNOWN.iter().chain(&FOR_OTHER_CLIENTS).chain(&["ssl"]).any(|key| *key == first_key) {
            return (&text[..index], query);
        }
    }
    (text, "")
}

fn split_port(authority: &str) -> Result<(&str, &str)> {
    if authority.contains(',') {
        return Err(invalid("it has several hosts, and only one is supported"));
    }
    let Some(bracketed) = authority.strip_prefix('[') else {
        return Ok(authority.split_once(':').unwrap_or((authority, "")));
    };
    let (host, rest) = bracketed.split_once(']').ok_or_else(|| invalid("its IPv6 address has no ]"))?;
    Ok((host, rest.strip_prefix(':').unwrap_or(rest)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn parameters(url: &str) -> String {
        let pairs: Vec<_> = Url::parse(url).unwrap().parameters.iter().map(|(k, v)| format!("{k}={v}")).collect();
        pairs.join(" ")
    }

    #[test]
    fn the_forms_that_services_hand_out_are_understood() {
        for (url, expected) in [
            ("postgresql://", ""),
            ("postgres://[::1]:6/a%20b", "dbname=a b host=::1 port=6"),
            ("postgresql+psycopg://me@server:p%40+@h", "host=h password=p@+ user=me@server"),
            ("jdbc:postgresql://h/d?ssl=true&user=a@b", "dbname=d host=h sslmode=require user=a@b"),
            ("postgres://h?pgbouncer=true&options=-c%20a%3Db&schema=s", "host=h options=-c a=b schema=s"),
        ] {
            assert_eq!(parameters(url), expected);
        }
    }

    #[test]
    fn an_unknown_parameter_is_named_unless_it_may_be_in_the_password() {
        let error = |url| Url::parse(url).err().unwrap().to_string();
        assert!(error("postgres://h?sslcrl=x").contains("sslcrl is not supported"));
        assert!(!error("postgres://h?password=top&secret").contains("secret"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_password_needs_no_escapes(password in "[a1@:/?#&=,\\[\\] é]{1,12}") {
            let url = format!("postgres://u:{password}@h:1/d?sslmode=require");
            let expected = format!("dbname=d host=h password={password} port=1 sslmode=require user=u");
            prop_assert_eq!(parameters(&url), expected);
        }
    }
}
