//! Secrets: the plugin holds a placeholder, and the host puts the value into its requests.

use crate::folders::Template;
use crate::network::{Destination, Rule};
use crate::oauth::OAuth;
use crate::path_owner::PathOwner;
use crate::storage::Backend;
use crate::subject::Subject;
use crate::tenant_share::{DEFAULT_TENANT, TenantShare};
use secrecy::{ExposeSecret, SecretString};
use std::io::Read;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

pub use crate::place::Place;

const MAX_SIZE: u64 = 64 << 10;
/// The most values that a token can have within one call.
const MAX_VERSIONS: usize = 64;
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
    /// A token that the host gets, keeps and refreshes. No plugin ever gets the client secret.
    OAuth {
        settings: Arc<OAuth>,
        client_secret: Option<Arc<Secret>>,
    },
}

/// A secret's value at one moment. Only an OAuth token has more than the value.
pub struct Token {
    /// The error never holds any of the value.
    pub value: Result<SecretString, String>,
    /// The value before the last refresh, which may still be good.
    pub previous: Option<SecretString>,
    pub sign_in: SignInState,
    /// From this time on, it should be renewed before it is used.
    pub renew_at: Option<SystemTime>,
}

/// What the store says of the sign-in that a token comes from.
pub enum SignInState {
    Absent,
    /// The id of the sign-in, which a refresh does not change.
    Stored(String),
    /// The store could not be read, so the user may well be signed in as before.
    Unknown,
}

impl SignInState {
    /// Whether the user is known to have signed out, or signed in anew, since they had the sign-in with this id.
    pub(crate) fn differs_from(&self, earlier_id: Option<&String>) -> bool {
        match (earlier_id, self) {
            (None, _) | (_, Self::Unknown) => false,
            (Some(_), Self::Absent) => true,
            (Some(earlier_id), Self::Stored(id)) => earlier_id != id,
        }
    }
}

impl Token {
    pub fn of(value: Result<SecretString, String>) -> Self {
        Self { value, previous: None, sign_in: SignInState::Absent, renew_at: None }
    }

    /// The values that no plugin may see.
    pub(crate) fn values(&self) -> impl Iterator<Item = &str> {
        self.previous.iter().chain(&self.value).map(ExposeSecret::expose_secret)
    }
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
            Source::OAuth { client_secret, .. } => client_secret.as_ref()?.file(),
            _ => None,
        }
    }

    pub fn oauth(&self) -> Option<&Arc<OAuth>> {
        match &self.source {
            Source::OAuth { settings, .. } => Some(settings),
            _ => None,
        }
    }

    /// The secret with which the host asks for this one's tokens.
    pub fn client_secret(&self) -> Option<&Arc<Secret>> {
        match &self.source {
            Source::OAuth { client_secret, .. } => client_secret.as_ref(),
            _ => None,
        }
    }

    /// Where a value that the operator supplies comes from. For a token, that value is the client secret.
    pub fn supplied_source(&self) -> &Source {
        self.client_secret().map_or(&self.source, |client_secret| &client_secret.source)
    }

    /// Whether the grant gives each subject a value of its own. A stored secret can have such values too.
    pub fn is_per_subject(&self) -> bool {
        self.file().is_some_and(Template::is_per_subject) || self.oauth().is_some_and(|oauth| oauth.is_personal())
    }

    /// Says why the tenant cannot use it now. A secret that subjects have for themselves need not have a common value.
    pub async fn check(self: &Arc<Self>, backend: &dyn Backend, tenant: &str) -> Result<(), String> {
        let loaded = Loaded::read(self, backend, &TenantShare::new(tenant.into()), None, &PathOwner::default()).await;
        if loaded.is_personal || self.oauth().is_some() { Ok(()) } else { loaded.value().map(drop) }
    }

    /// The value that all of the tenant's subjects have in common, for the host's own use.
    pub async fn read(self: &Arc<Self>, backend: &dyn Backend, tenant: &str) -> Result<SecretString, String> {
        let path_owner = PathOwner::find(&Vec::from_iter(self.file()), backend, tenant, None).await;
        Loaded::read(self, backend, &TenantShare::new(tenant.into()), None, &path_owner).await.first.token.value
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
    /// It is set once a request has had its placeholder where the value may go.
    pub was_asked_for: AtomicBool,
    /// It is held while the token is being renewed.
    pub renewing: tokio::sync::Mutex<()>,
    /// The id of the first sign-in that this call, or an earlier call of its instance, has had. No other may serve it.
    pub first_sign_in: OnceLock<String>,
    first: Version,
}

/// A renewed token is added after the old one, which a request may still be using.
struct Version {
    token: Token,
    next: OnceLock<Box<Version>>,
}

impl Loaded {
    pub fn new(grant: &Arc<Secret>, is_personal: bool, token: Token) -> Self {
        let loaded = Self {
            grant: grant.clone(),
            is_personal,
            was_asked_for: false.into(),
            renewing: tokio::sync::Mutex::default(),
            first_sign_in: OnceLock::new(),
            first: Version { token, next: OnceLock::new() },
        };
        loaded.note_sign_in();
        loaded
    }

    fn note_sign_in(&self) {
        if let SignInState::Stored(id) = &self.latest().sign_in {
            self.first_sign_in.get_or_init(|| id.clone());
        }
    }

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
            Source::OAuth { .. } => Err("nobody can sign in here".to_owned()),
        };
        let value = text.and_then(without_white_space);
        let value = value.map_err(|cause| format!("the secret {name} cannot be read: {cause}"));
        Self::new(grant, is_personal, Token::of(value))
    }

    fn versions(&self) -> impl Iterator<Item = &Version> {
        std::iter::successors(Some(&self.first), |version| version.next.get().map(Box::as_ref))
    }

    fn last_version(&self) -> &Version {
        self.versions().last().unwrap_or(&self.first)
    }

    pub fn latest(&self) -> &Token {
        &self.last_version().token
    }

    pub fn may_change(&self) -> bool {
        self.versions().count() < MAX_VERSIONS
    }

    /// Whether it is a token that should be renewed before it is used.
    pub fn is_due(&self) -> bool {
        self.latest().renew_at.is_some_and(|time| time <= SystemTime::now()) && self.may_change()
    }

    /// Hold `renewing` for this.
    pub fn replace(&self, token: Token) {
        let _ = self.last_version().next.set(Box::new(Version { token, next: OnceLock::new() }));
        self.note_sign_in();
    }

    pub fn value(&self) -> Result<&str, String> {
        self.latest().value.as_ref().map(ExposeSecret::expose_secret).map_err(Clone::clone)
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
