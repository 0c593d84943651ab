//! The pieces in which data is copied, to a file or to another dataset.

use super::recognition::Identity;
use crate::config::Config;
use crate::store::sql::UNKNOWN_KIND;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// What one subject, or a whole tenant, stores with one plugin. `subject` is an id, or is empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpaceName {
    pub tenant: String,
    pub plugin: String,
    pub subject: String,
}

impl SpaceName {
    /// The name that it has once `config` has said whose it is.
    pub fn with_known_kind(&self, config: &Config) -> Self {
        match self.subject.strip_prefix(UNKNOWN_KIND) {
            Some(name) => Self { subject: config.subject_named(&self.tenant, name).to_string(), ..self.clone() },
            None => self.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SecretName {
    pub tenant: String,
    pub name: String,
    pub subject: String,
}

/// It begins the name of a row that holds a sign-in. No secret's own name has a colon.
const SIGN_IN: &str = "sign-in:";
/// It ends the name of the row that holds a tenant's OAuth clients for one secret.
const CLIENTS: &str = ":clients";

impl SecretName {
    pub fn of_sign_in(tenant: &str, subject: &str, plugin: &str, secret: &str) -> Self {
        Self { tenant: tenant.into(), name: Self::start_for(plugin) + secret, subject: subject.into() }
    }

    pub fn of_clients(tenant: &str, plugin: &str, secret: &str) -> Self {
        Self::of_sign_in(tenant, "", plugin, &format!("{secret}{CLIENTS}"))
    }

    /// How the names of all of a plugin's sign-ins begin.
    pub(super) fn start_for(plugin: &str) -> String {
        format!("{SIGN_IN}{plugin}:")
    }

    /// The plugin that it belongs to, if it is a sign-in or holds the clients for one.
    pub fn plugin(&self) -> Option<&str> {
        Some(self.name.strip_prefix(SIGN_IN)?.split_once(':')?.0)
    }

    /// The plugin and the name of its secret, if this is a user's sign-in.
    pub fn sign_in(&self) -> Option<(&str, &str)> {
        if self.name.ends_with(CLIENTS) { None } else { self.name.strip_prefix(SIGN_IN)?.split_once(':') }
    }

    /// The name of the secret, or of the secret that a sign-in or a list of clients is for.
    pub(super) fn name_of_secret(&self) -> &str {
        match self.name.strip_prefix(SIGN_IN).and_then(|rest| rest.split_once(':')) {
            Some((_, secret)) => secret.strip_suffix(CLIENTS).unwrap_or(secret),
            None => &self.name,
        }
    }

    /// What it is, for a person.
    pub fn describe(&self) -> String {
        match (self.sign_in(), self.plugin()) {
            (Some((plugin, secret)), _) => format!("sign-in to {plugin} ({secret})"),
            (None, Some(plugin)) => format!("OAuth client of {plugin}"),
            (None, None) => format!("secret {}", self.name),
        }
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Record {
    /// The entries that follow belong to this space.
    Space(SpaceName),
    Entry {
        bucket: String,
        key: String,
        value: Value,
    },
    /// It stays encrypted, under the key that has this id.
    Secret {
        of: SecretName,
        key: String,
        sealed: Value,
    },
    Alias {
        tenant: String,
        subject: String,
        alias: String,
    },
    /// Who the tenant was, so that another of its name does not get its data.
    Tenant {
        name: String,
        identity: Identity,
    },
    /// It ends a file, with the number of records before it, and the digest of their lines.
    End {
        records: u64,
        sha256: Option<String>,
    },
}

impl Record {
    /// An entry has none of its own.
    pub fn tenant(&self) -> Option<&str> {
        match self {
            Self::Space(SpaceName { tenant, .. })
            | Self::Secret { of: SecretName { tenant, .. }, .. }
            | Self::Alias { tenant, .. }
            | Self::Tenant { name: tenant, .. } => Some(tenant),
            Self::Entry { .. } | Self::End { .. } => None,
        }
    }
}

/// Bytes, which are written as text where they are text, so that a person can read an export.
#[derive(Debug, PartialEq)]
pub struct Value(pub Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Spelling<Text> {
    Text(Text),
    Base64(Text),
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(&self.0) {
            Ok(text) => Spelling::Text(text).serialize(out),
            Err(_) => Spelling::Base64(BASE64_STANDARD.encode(&self.0)).serialize(out),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        match Spelling::<String>::deserialize(source)? {
            Spelling::Text(text) => Ok(Self(text.into_bytes())),
            Spelling::Base64(text) => BASE64_STANDARD.decode(text).map(Self).map_err(serde::de::Error::custom),
        }
    }
}

/// What an entry counts for against a quota.
pub(super) fn entry_size(bucket: &str, key: &str, value: &Value) -> u64 {
    (bucket.len() + key.len() + value.0.len()) as u64 + toolbay_sandbox::storage::ENTRY_OVERHEAD
}
