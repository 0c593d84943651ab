//! What an operator allows a plugin to do: one [`Grant`] at a time, and all of them as [`Grants`].

use crate::folders::{Folder, Template};
use crate::network::Rule;
use crate::secrets::{Place, Secret};
use crate::shell::quote;
use crate::spelled::Spelled;
use ipnet::IpNet;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

/// The mebibytes of storage that a plugin gets when its grant names no size.
const DEFAULT_STORAGE_MEBIBYTES: u64 = 64;

/// One thing that can be granted or revoked. A flag gives one, and a denial names the one that would lift it.
#[derive(Clone, Debug, PartialEq)]
pub enum Grant {
    /// A folder to read, as the config spells it, such as `~/notes`.
    Read(String),
    /// A folder to read and change, as the config spells it.
    Write(String),
    Network(Spelled<Rule>),
    /// Private addresses that a granted host's name may resolve to.
    PrivateNetwork(Spelled<IpNet>),
    /// A quota in bytes. `None` stands for the quota that the plugin has, or else for the default.
    Storage(Option<Spelled<u64>>),
    /// An environment variable that is no secret.
    Env {
        name: String,
        value: String,
    },
    Secret(SecretGrant),
    Client(ClientFeature),
}

/// The use of a secret. It never holds the secret's value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SecretGrant {
    pub name: String,
    /// The hosts that the value may be sent to. To revoke a secret by its name alone is to revoke all of it.
    pub hosts: Vec<Spelled<Rule>>,
    /// Where in a request the value may go. These add to the places that the secret has. A new one that is
    /// given none has the default place.
    pub places: Vec<Spelled<Place>>,
    /// Whether the plugin gets the value itself.
    pub reveal: bool,
    /// The host's environment variable that holds the value, if it is not a stored secret.
    pub variable: Option<String>,
    /// The name that the value is stored under, if that is not the secret's own.
    pub stored: Option<String>,
}

impl SecretGrant {
    /// Whether it names a place or `reveal`. To revoke such a grant is to revoke only those.
    pub fn has_terms(&self) -> bool {
        self.reveal || !self.places.is_empty()
    }

    fn flags(&self) -> String {
        let mut flags = Vec::new();
        for host in &self.hosts {
            flags.push(format!("--secret {}", quote(&format!("{}@{host}", self.name))));
        }
        if flags.is_empty() {
            let value = if self.has_terms() { self.name.clone() } else { format!("{}@HOST", self.name) };
            flags.push(format!("--secret {}", quote(&value)));
        }
        flags.extend(self.places.iter().map(|place| format!("--in {}", quote(&place.text))));
        if self.reveal {
            flags.push("--reveal".into());
        }
        flags.join(" ")
    }
}

impl fmt::Display for SecretGrant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "secret {}", self.name)?;
        if self.reveal {
            return f.write_str(", revealed");
        }
        if !self.hosts.is_empty() {
            write!(f, " for {}", listed(&self.hosts))?;
        }
        if !self.places.is_empty() {
            write!(f, " in {}", listed(&self.places))?;
        }
        Ok(())
    }
}

fn listed<T>(items: &[Spelled<T>]) -> String {
    items.iter().map(|item| item.text.as_str()).collect::<Vec<_>>().join(", ")
}

/// Something that a plugin may ask of the client only with a grant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientFeature {
    Sampling,
    Roots,
}

/// Everything that one tenant's plugin is granted, with every path absolute. The default grants nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grants {
    pub folders: Vec<Folder>,
    pub network: Vec<Rule>,
    /// The ranges, besides public ones, that a granted name may resolve to.
    pub private_network: Vec<IpNet>,
    pub env: Vec<(String, String)>,
    /// The names of those variables in whose values `${NAME}` stands for what the plugin sees of that secret.
    pub env_templates: Vec<String>,
    /// Its command line, after its name. `${NAME}` stands for what it sees in that variable or secret.
    pub args: Vec<String>,
    pub secrets: Vec<Arc<Secret>>,
    pub storage: Option<StorageGrant>,
    pub client: Vec<ClientFeature>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StorageGrant {
    /// The bytes that each space may hold.
    pub quota: u64,
    pub scope: StorageScope,
}

/// Who has a storage space of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StorageScope {
    #[default]
    Subject,
    /// All of the tenant's subjects share one space.
    Tenant,
}

impl Grant {
    /// The quota that a plugin gets when its storage grant names none.
    pub fn default_storage_quota() -> Spelled<u64> {
        mebibytes(DEFAULT_STORAGE_MEBIBYTES)
    }

    /// The grant that shows a plugin the value of a secret.
    pub fn reveal(secret: &str) -> Self {
        Self::Secret(SecretGrant { name: secret.into(), reveal: true, ..SecretGrant::default() })
    }

    /// The flags that give all of this grant, quoted for a shell.
    pub fn flags(&self) -> String {
        match self {
            Self::Secret(secret) => secret.flags(),
            _ => format!("--{} {}", self.flag(), quote(&self.flag_value())),
        }
    }

    /// The flag that gives this grant, without its dashes.
    pub fn flag(&self) -> &'static str {
        match self {
            Self::Read(_) => "read",
            Self::Write(_) => "write",
            Self::Network(_) => "network",
            Self::PrivateNetwork(_) => "private-network",
            Self::Storage(_) => "storage",
            Self::Env { .. } => "env",
            Self::Secret(_) => "secret",
            Self::Client(_) => "client",
        }
    }

    /// What follows the flag. A secret's flag takes one host, and `HOST` stands in where it has none.
    pub fn flag_value(&self) -> String {
        match self {
            Self::Read(folder) | Self::Write(folder) => folder.clone(),
            Self::Network(rule) => rule.text.clone(),
            Self::PrivateNetwork(range) => range.text.clone(),
            Self::Storage(Some(quota)) => quota.text.clone(),
            Self::Storage(None) => Self::default_storage_quota().text,
            Self::Env { name, value } => format!("{name}={value}"),
            Self::Secret(secret) => match secret.hosts.first() {
                Some(host) => format!("{}@{host}", secret.name),
                None => format!("{}@HOST", secret.name),
            },
            Self::Client(feature) => feature.name().to_owned(),
        }
    }
}

pub(crate) fn mebibytes(count: u64) -> Spelled<u64> {
    Spelled { value: count.saturating_mul(1 << 20), text: format!("{count}MiB") }
}

/// Describes the grant to a person. A variable's value is left out, since it may be private.
impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Storage(None) => f.write_str("storage"),
            Self::Env { name, .. } => write!(f, "env {name}"),
            Self::Secret(secret) => secret.fmt(f),
            _ => write!(f, "{} {}", self.flag(), self.flag_value()),
        }
    }
}

impl ClientFeature {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sampling => "sampling",
            Self::Roots => "roots",
        }
    }
}

impl FromStr for ClientFeature {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "sampling" => Ok(Self::Sampling),
            "roots" => Ok(Self::Roots),
            _ => Err(r#"expected "sampling" or "roots""#.to_owned()),
        }
    }
}

impl Grants {
    /// Whether these have every grant that `other` has, unchanged but for the size of storage.
    pub fn includes(&self, other: &Self) -> bool {
        fn has_all<T: PartialEq>(own: &[T], wanted: &[T]) -> bool {
            wanted.iter().all(|grant| own.contains(grant))
        }
        let own_scope = self.storage.map(|storage| storage.scope);
        has_all(&self.folders, &other.folders)
            && has_all(&self.network, &other.network)
            && has_all(&self.private_network, &other.private_network)
            && has_all(&self.env, &other.env)
            && has_all(&self.env_templates, &other.env_templates)
            && self.args == other.args
            && has_all(&self.secrets, &other.secrets)
            && has_all(&self.client, &other.client)
            && other.storage.is_none_or(|storage| own_scope == Some(storage.scope))
    }

    /// Whether the plugin has a variable of this name, as a setting or as a secret.
    pub fn sets_variable(&self, name: &str) -> bool {
        self.env.iter().any(|(own, _)| own == name) || self.secrets.iter().any(|secret| secret.name == name)
    }

    /// The path of each folder, and of each secret that is in a file.
    pub fn paths(&self) -> impl Iterator<Item = &Template> {
        let folders = self.folders.iter().map(|folder| &folder.path);
        folders.chain(self.secrets.iter().filter_map(|secret| secret.file()))
    }

    /// Whether each subject has something of its own here: storage, a folder or a secret.
    pub fn is_per_subject(&self) -> bool {
        let has_own_storage = self.storage.is_some_and(|storage| storage.scope == StorageScope::Subject);
        let has_own_folder = self.folders.iter().any(|folder| folder.path.is_per_subject());
        let has_own_secret = self.secrets.iter().any(|secret| secret.is_per_subject());
        has_own_storage || has_own_folder || has_own_secret
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secrets::Source;

    fn template(path: &str) -> Template {
        Template::new(path.into()).unwrap()
    }

    fn with_folder(path: &str) -> Grants {
        Grants {
            folders: vec![Folder { path: template(path), at: None, write: false, shared: false }],
            ..Grants::default()
        }
    }

    fn with_secret(source: Source) -> Grants {
        let secret = Secret { name: "TOKEN".into(), source, hosts: Vec::new(), places: Vec::new(), reveal: true };
        Grants { secrets: vec![Arc::new(secret)], ..Grants::default() }
    }

    fn with_storage(scope: StorageScope) -> Grants {
        Grants { storage: Some(StorageGrant { quota: 1, scope }), ..Grants::default() }
    }

    #[test]
    fn storage_a_folder_or_a_secret_can_make_grants_per_subject() {
        assert!(with_storage(StorageScope::Subject).is_per_subject());
        assert!(with_folder("/srv/{subject}").is_per_subject());
        assert!(with_secret(Source::File(template("/keys/{subject}"))).is_per_subject());
    }

    #[test]
    fn what_a_whole_tenant_shares_is_not_per_subject() {
        assert!(!Grants::default().is_per_subject());
        assert!(!with_storage(StorageScope::Tenant).is_per_subject());
        assert!(!with_folder("/srv/{tenant}").is_per_subject());
        assert!(!with_secret(Source::File(template("/keys/{tenant}/TOKEN"))).is_per_subject());
        assert!(!with_secret(Source::Variable("TOKEN".into())).is_per_subject());
    }
}
