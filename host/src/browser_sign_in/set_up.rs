//! Whether the operator has set up what the sign-in pages need.

use super::address::PagesAddress;
use super::issuer_client::IssuerClient;
use super::user::{Proof, User};
use crate::config::{Config, DEFAULT_TENANT};
use crate::sign_in::Connections;
use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::OnceLock;

const NO_CLIENT: &str = "the sign-in pages cannot tell who a user with a token is, \
    since `client-id` under [http.oauth] is not set and the issuer does not register clients";

const NO_SHARED_KEY: &str = "sign-ins and the pages' cookies are encrypted under this machine's key; \
    if replicas run on several machines, give them all one `secrets-key` in the config";

/// This host's sign-in pages.
pub struct SignInPages {
    /// It is set only on a host that serves HTTP.
    listening_at: OnceLock<SocketAddr>,
    pub issuer: IssuerClient,
}

/// What `toolbay check` says of the pages.
#[derive(Default)]
pub struct SetUpReview {
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
    /// What to register at the providers and at the issuer.
    pub notes: Vec<String>,
}

impl SignInPages {
    pub fn new(connections: Connections) -> Self {
        Self { listening_at: OnceLock::new(), issuer: IssuerClient::new(connections) }
    }

    pub fn listen_at(&self, address: SocketAddr) {
        self.listening_at.get_or_init(|| address);
    }

    pub fn address(&self, config: &Config) -> Result<PagesAddress, &'static str> {
        PagesAddress::of(config, self.listening_at.get().copied().unwrap_or(config.http.listen))
    }

    /// It fails if this user could not get through the pages. The error is fit for a tenant to read.
    pub async fn address_for(&self, user: &User, config: &Config) -> Result<PagesAddress, &'static str> {
        let address = self.address(config)?;
        // An issuer that cannot be reached now may be back by the time that the user opens the link.
        if matches!(user.proof, Proof::Token { .. }) && matches!(self.issuer.has_client(config).await, Ok(false)) {
            return Err(NO_CLIENT);
        }
        Ok(address)
    }
}

/// A config with neither tenants nor `http.url` is taken for one that serves only stdio, where there are no pages.
pub async fn review_set_up(config: &Config, connections: &Connections, only_tenant: Option<&str>) -> SetUpReview {
    let mut review = SetUpReview::default();
    let secrets = secrets_to_sign_in_for(config, only_tenant);
    if secrets.is_empty() || (config.tenants.is_none() && config.http.url.is_none()) {
        return review;
    }
    let pages = SignInPages::new(connections.clone());
    let address = match pages.address(config) {
        Ok(address) => address,
        Err(cause) => {
            review.problems.push(format!("users cannot sign in to plugins: {cause}"));
            return review;
        }
    };
    for (plugin, secret) in secrets {
        let callback = address.callback(plugin, secret);
        review.notes.push(format!("{plugin}: the redirect URI at the provider of {secret} is {callback}"));
    }
    if config.integrations.database.is_some() && config.integrations.secrets_key.is_none() {
        review.notes.push(NO_SHARED_KEY.into());
    }
    let Some(oauth) = &config.http.oauth else { return review };
    let callback = address.issuer_callback();
    match pages.issuer.has_client(config).await {
        Ok(true) => review.notes.push(format!("the redirect URI at {} is {callback}", oauth.issuer)),
        Ok(false) => review.problems.push(format!(
            "{NO_CLIENT}\nRegister a client at {} with the redirect URI {callback}, and set `client-id`.",
            oauth.issuer
        )),
        // A config is often checked where its issuer cannot be reached.
        Err(error) => review.warnings.push(format!(
            "the sign-in pages need `client-id` under [http.oauth], unless the issuer registers clients, \
             which cannot be checked: {error:#}"
        )),
    }
    if let Some(secret) = &oauth.client_secret
        && let Err(cause) = secret.read(&*connections.data, DEFAULT_TENANT).await
    {
        review.problems.push(format!("`client-secret` under [http.oauth]: {cause}"));
    }
    review
}

/// The names of each plugin and secret.
fn secrets_to_sign_in_for<'a>(config: &'a Config, only_tenant: Option<&str>) -> BTreeSet<(&'a str, &'a str)> {
    let rosters = match (only_tenant, &config.tenants) {
        (Some(tenant), _) => Vec::from_iter(config.roster(tenant)),
        (None, Some(tenants)) => tenants.rosters.values().collect(),
        (None, None) => vec![&config.local],
    };
    let mut secrets = BTreeSet::new();
    for (plugin, settings) in rosters.into_iter().flat_map(|roster| &roster.plugins) {
        secrets.extend(settings.secrets_to_sign_in_for().map(|secret| (plugin.as_str(), secret.name.as_str())));
    }
    secrets
}
