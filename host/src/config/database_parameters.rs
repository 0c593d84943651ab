//! The parameters of a connection to PostgreSQL, which come from its URL and then from libpq's variables.

use super::database_url;
use super::hosting::Database;
use anyhow::{bail, ensure};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The values of a parameter that Toolbay can honour.
enum Supported {
    Any,
    /// These describe what Toolbay does anyway.
    Only(&'static [&'static str]),
    Nothing,
}

/// The name of each parameter, and the variable that gives it when the URL does not.
const PARAMETERS: &[(&str, Option<&str>, Supported)] = &[
    ("host", Some("PGHOST"), Supported::Any),
    ("hostaddr", Some("PGHOSTADDR"), Supported::Any),
    ("port", Some("PGPORT"), Supported::Any),
    ("dbname", Some("PGDATABASE"), Supported::Any),
    ("user", Some("PGUSER"), Supported::Any),
    ("password", Some("PGPASSWORD"), Supported::Any),
    ("passfile", Some("PGPASSFILE"), Supported::Any),
    ("options", Some("PGOPTIONS"), Supported::Any),
    ("application_name", Some("PGAPPNAME"), Supported::Any),
    ("fallback_application_name", None, Supported::Any),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT"), Supported::Any),
    ("tcp_user_timeout", None, Supported::Any),
    ("keepalives", None, Supported::Any),
    ("keepalives_idle", None, Supported::Any),
    ("keepalives_interval", None, Supported::Any),
    ("keepalives_count", None, Supported::Any),
    ("keepalives_retries", None, Supported::Any),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS"), Supported::Any),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS"), Supported::Any),
    ("channel_binding", Some("PGCHANNELBINDING"), Supported::Any),
    ("sslmode", Some("PGSSLMODE"), Supported::Any),
    ("sslnegotiation", Some("PGSSLNEGOTIATION"), Supported::Any),
    ("sslrootcert", Some("PGSSLROOTCERT"), Supported::Any),
    ("sslcert", Some("PGSSLCERT"), Supported::Any),
    ("sslkey", Some("PGSSLKEY"), Supported::Any),
    ("client_encoding", None, Supported::Only(&["UTF8", "UTF-8", "auto"])),
    ("gssencmode", Some("PGGSSENCMODE"), Supported::Only(&["disable", "prefer"])),
    ("sslcertmode", Some("PGSSLCERTMODE"), Supported::Only(&["allow"])),
    ("sslcompression", None, Supported::Only(&["0"])),
    ("sslsni", Some("PGSSLSNI"), Supported::Only(&["1"])),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION"), Supported::Only(&["TLSv1", "TLSv1.1", "TLSv1.2"])),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION"), Supported::Only(&["TLSv1.3"])),
    ("requiressl", Some("PGREQUIRESSL"), Supported::Only(&["0"])),
    ("require_auth", Some("PGREQUIREAUTH"), Supported::Nothing),
    ("requirepeer", Some("PGREQUIREPEER"), Supported::Nothing),
    ("service", Some("PGSERVICE"), Supported::Nothing),
    ("sslcrl", Some("PGSSLCRL"), Supported::Nothing),
    ("sslcrldir", Some("PGSSLCRLDIR"), Supported::Nothing),
    ("sslpassword", None, Supported::Nothing),
];

/// Each parameter that names a file, and where in the home folder libpq looks when it is not given.
const FILES: [(&str, &str); 4] = [
    ("passfile", ".pgpass"),
    ("sslrootcert", ".postgresql/root.crt"),
    ("sslcert", ".postgresql/postgresql.crt"),
    ("sslkey", ".postgresql/postgresql.key"),
];

/// It has no `Debug`, since it may hold a password. A parameter whose value is empty counts as not given.
pub struct DatabaseParameters {
    from_url: BTreeMap<String, String>,
    from_environment: BTreeMap<&'static str, String>,
    home: Option<PathBuf>,
}

impl DatabaseParameters {
    pub fn of(database: &Database) -> anyhow::Result<Self> {
        Self::new(&database.url()?, |variable| std::env::var(variable).ok(), std::env::home_dir())
    }

    pub fn new(url: &str, environment: impl Fn(&str) -> Option<String>, home: Option<PathBuf>) -> anyhow::Result<Self> {
        let from_url = read_url(url)?;
        let mut from_environment = BTreeMap::new();
        for (name, variable, supported) in PARAMETERS {
            if let Some(value) = from_url.get(*name) {
                supported.check(value, &format!("`{name}`"), "take it out of the URL")?;
            } else if let Some(variable) = variable
                && let Some(value) = environment(variable)
                && !value.is_empty()
            {
                supported.check(&value, variable, "unset it")?;
                from_environment.insert(*name, value);
            }
        }
        Ok(Self { from_url, from_environment, home })
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.from_url.get(name).or(self.from_environment.get(name)).map(String::as_str)
    }

    pub fn is_in_url(&self, name: &str) -> bool {
        self.from_url.contains_key(name)
    }

    /// The file that a parameter names, or else the one in the home folder, if that exists.
    pub fn file(&self, name: &str) -> Option<PathBuf> {
        match self.get(name) {
            Some(path) => Some(path.into()),
            None => self.default_file(name).filter(|file| file.exists()),
        }
    }

    /// Each file that a connection may read, now or after a restart. No plugin may reach these.
    pub(super) fn credential_files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for (name, _) in FILES {
            match self.get(name) {
                Some("system") if name == "sslrootcert" => {}
                Some(path) => files.extend(std::path::absolute(path).ok()),
                None => files.extend(self.default_file(name)),
            }
        }
        files
    }

    fn default_file(&self, name: &str) -> Option<PathBuf> {
        let (_, below_home) = FILES.iter().find(|(parameter, _)| *parameter == name)?;
        Some(self.home.as_ref()?.join(below_home))
    }
}

fn read_url(url: &str) -> anyhow::Result<BTreeMap<String, String>> {
    let mut parameters = BTreeMap::new();
    let mut follows_password = false;
    for (mut name, mut value) in database_url::parse(url)? {
        // libpq takes this spelling too, which is JDBC's.
        if name == "ssl" && value == "true" {
            name = "sslmode".into();
            value = "require".into();
        }
        if !PARAMETERS.iter().any(|(known, ..)| *known == name) {
            // The name may be the rest of the password, and so it is not shown.
            ensure!(!follows_password, "the parameter after the password is not known; in a value, write `&` as %26");
            bail!("Toolbay does not support the parameter {name:?}; take it out of the URL");
        }
        follows_password = name == "password" || name == "sslpassword";
        if !value.is_empty() {
            parameters.insert(name, value);
        }
    }
    Ok(parameters)
}

impl Supported {
    fn check(&self, value: &str, label: &str, remedy: &str) -> anyhow::Result<()> {
        match self {
            Self::Any => Ok(()),
            Self::Only(values) if values.iter().any(|known| known.eq_ignore_ascii_case(value)) => Ok(()),
            Self::Only(values) => {
                bail!("Toolbay supports {label} only as {}; change it, or {remedy}", values.join(" or "))
            }
            Self::Nothing => bail!("Toolbay does not support {label}; {remedy}"),
        }
    }
}
