//! Secrets: the plugin holds a placeholder, and the host puts the value into its requests.

use crate::folders::Template;
use crate::network::{Destination, Rule};
use crate::path_owner::PathOwner;
use crate::storage::Backend;
use crate::subject::Subject;
use crate::tenant_share::{DEFAULT_TENANT, TenantShare};
use secrecy::{ExposeSecret, SecretString};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

pub use crate::place::Place;

const MAX_SIZE: u64 = 64 << 10;
pub(crate) const PLACEHOLDER_START: &str = "toolbay-secret-";
/// It keeps one name's placeholder from being the start of another's.
pub(crate) const PLACEHOLDER_END: &str = "-placeholder";

#[derive(Clone, Debug, PartialEq)]
pub struct Secret {
    pub name: String,
    pub source: Source,
    pub hosts: Vec<Rule>,
    pub places: Vec<Place>,
    /// Whether the plugin gets the value itself.
    pub reveal: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Variable(String),
    File(Template),
    /// What `toolbay secret set` stored under this name for the caller, or for its tenant.
    Stored(String),
    /// What `toolbay secret set` stored under this name for no tenant.
    StoredForAll(String),
}

/// What a plugin sees in place of the secret that has this name.
pub fn placeholder_of(name: &str) -> String {
    format!("{PLACEHOLDER_START}{name}{PLACEHOLDER_END}")
}

impl Secret {
    pub fn placeholder(&self) -> String {
        placeholder_of(&self.name)
    }

    /// Whether the value may go in this part of a request.
    pub fn allows(&self, place: &Place) -> bool {
        self.places.iter().any(|granted| granted.allows(place))
    }

    pub fn file(&self) -> Option<&Template> {
        match &self.source {
            Source::File(file) => Some(file),
            _ => None,
        }
    }

    /// Whether the grant gives each subject a value of its own. A stored secret can have such values too.
    pub fn is_per_subject(&self) -> bool {
        self.file().is_some_and(Template::is_per_subject)
    }

    /// Says why the tenant cannot use it now. A secret that subjects have for themselves need not have a common value.
    pub async fn check(self: &Arc<Self>, backend: &dyn Backend, tenant: &str) -> Result<(), String> {
        let loaded = Loaded::read(self, backend, &TenantShare::new(tenant.into()), None, &PathOwner::default()).await;
        if loaded.is_personal { Ok(()) } else { loaded.value().map(drop) }
    }
}

fn read_file(path: &Path) -> std::io::Result<String> {
    // Opening a FIFO would block the thread that serves every call.
    if !path.metadata()?.is_file() {
        return Err(std::io::Error::other("it is not a regular file"));
    }
    let mut text = String::new();
    std::fs::File::open(path)?.take(MAX_SIZE + 1).read_to_string(&mut text)?;
    Ok(text)
}

fn without_white_space(text: SecretString) -> Result<SecretString, String> {
    let text = text.expose_secret();
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Err("it is empty".to_owned()),
        _ if text.len() as u64 > MAX_SIZE => Err("it is larger than 64 KiB".to_owned()),
        value => Ok(value.into()),
    }
}

/// A secret as one call sees it. Each call reads anew, so a rotated secret needs no reload.
pub(crate) struct Loaded {
    pub grant: Arc<Secret>,
    /// Whether another subject could have another value.
    pub is_personal: bool,
    /// The error never holds any of the value.
    value: Result<SecretString, String>,
}

impl Loaded {
    pub async fn read(
        grant: &Arc<Secret>,
        backend: &dyn Backend,
        share: &TenantShare,
        subject: Option<&Subject>,
        path_owner: &PathOwner,
    ) -> Self {
        let name = &grant.name;
        let tenant = share.tenant.as_str();
        let mut is_personal = grant.is_per_subject();
        let mut read_stored = async |tenant, subject, name: &str| {
            let _turn = share.query_turn().await.map_err(|error| error.to_string())?;
            let stored = backend.secret(tenant, subject, name).await.map_err(|error| {
                tracing::warn!(tenant, name, cause = format!("{error:#}"), "cannot read a stored secret");
                error.to_string()
            })?;
            is_personal = stored.is_personal;
            stored.value
        };
        let text = match &grant.source {
            Source::Variable(variable) => match std::env::var(variable) {
                Ok(text) => Ok(text.into()),
                Err(_) => Err(format!("the variable {variable} is not set for toolbay")),
            },
            Source::File(file) => path_owner.alias_in(file).and_then(|alias| {
                let file = file.expand(tenant, alias);
                read_file(&file).map(SecretString::from).map_err(|error| format!("{file:?}: {error}"))
            }),
            Source::Stored(stored_name) => read_stored(tenant, subject, stored_name).await,
            Source::StoredForAll(stored_name) => read_stored(DEFAULT_TENANT, None, stored_name).await,
        };
        let value = text.and_then(without_white_space);
        let value = value.map_err(|cause| format!("the secret {name} cannot be read: {cause}"));
        Self { grant: grant.clone(), is_personal, value }
    }

    pub fn value(&self) -> Result<&str, String> {
        self.value.as_ref().map(ExposeSecret::expose_secret).map_err(Clone::clone)
    }

    pub fn variable(&self) -> Option<(String, String)> {
        let seen = if self.grant.reveal { self.value().ok()?.to_owned() } else { self.grant.placeholder() };
        Some((self.grant.name.clone(), seen))
    }

    pub fn check_revealed(&self) -> Result<(), String> {
        if self.grant.reveal { self.value().map(drop) } else { Ok(()) }
    }

    pub fn is_for(&self, destination: &Destination) -> bool {
        self.grant.hosts.iter().any(|rule| rule.matches(destination))
    }
}
