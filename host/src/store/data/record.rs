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
