//! One user's sign-in as it is stored: the tokens, where they came from, and the state of their refresh.

use super::account::Account;
use super::issued_for::IssuedFor;
use super::registration;
use super::token_answer::Issued;
use super::token_endpoint::TokenEndpoint;
use crate::random::random_id;
use crate::store::data::{StoredSignIn, Version};
use anyhow::{Context, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// A token is refreshed this long before it expires, or after three quarters of its life if that is later.
const EARLY: Duration = Duration::from_secs(60);
/// How often a change is tried while other processes keep writing the same row.
const MAX_ATTEMPTS: usize = 20;

/// A moment, in milliseconds since 1970.
pub(super) type Time = i64;

pub(super) fn now() -> Time {
    Timestamp::now().as_millisecond()
}

pub(super) fn after(wait: Duration) -> Time {
    now() + wait.as_millis() as Time
}

/// What a flow ends in. It has no `Debug`, so that it cannot be logged.
#[derive(Clone, Serialize, Deserialize)]
pub struct SignIn {
    /// It stays the same through every refresh.
    pub(super) id: String,
    pub(super) issued_for: IssuedFor,
    /// It is `None` only for client credentials that have yet to get a token.
    pub(super) endpoint: Option<TokenEndpoint>,
    /// The scopes that were asked for.
    pub(super) scopes: Vec<String>,
    /// Further scopes that the service has demanded, which the next sign-in asks for.
    pub(super) demanded_scopes: Vec<String>,
    pub(super) access: Option<AccessToken>,
    pub(super) previous_token: Option<String>,
    pub(super) refresh_token: Option<String>,
    /// What the issuer said when it ended the sign-in.
    pub(super) ended_because: Option<String>,
    /// Until this time, one process is refreshing the token, and no other may.
    pub(super) leased_until: Option<Time>,
    pub(super) failure: Option<Failure>,
    /// A service has refused the token for good, so a hosted Toolbay asks for a new sign-in before the next call.
    pub(super) should_be_replaced: bool,
    /// It is there only straight after a flow, and is never stored.
    #[serde(skip)]
    pub(super) id_token: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct AccessToken {
    pub value: String,
    pub renew_at: Option<Time>,
    pub expires_at: Option<Time>,
    /// The service refused it though it was new. Until this time, another 401 is no cause for a refresh.
    pub refused_until: Option<Time>,
}

/// The last refresh failed, and the refresh token may still be good.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Failure {
    pub cause: String,
    /// How many have failed in a row.
    pub count: u32,
    pub retry_at: Time,
    /// Whether the issuer refused, and was not merely out of order.
    pub is_refusal: bool,
}

impl AccessToken {
    pub fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|time| time <= now())
    }
}

impl SignIn {
    pub(super) fn without_tokens(issued_for: IssuedFor, endpoint: Option<TokenEndpoint>, scopes: Vec<String>) -> Self {
        Self {
            id: random_id(),
            issued_for,
            endpoint,
            scopes,
            demanded_scopes: Vec::new(),
            access: None,
            previous_token: None,
            refresh_token: None,
            ended_because: None,
            leased_until: None,
            failure: None,
            should_be_replaced: false,
            id_token: None,
        }
    }

    /// An answer with no refresh token leaves the old one in force.
    pub(super) fn take_tokens(&mut self, issued: &Issued) {
        let access = AccessToken {
            value: issued.access_token.clone(),
            renew_at: issued.life.map(|life| after(life - EARLY.min(life / 4))),
            expires_at: issued.life.map(after),
            refused_until: None,
        };
        if let Some(old) = self.access.replace(access)
            && old.value != issued.access_token
        {
            self.previous_token = Some(old.value);
        }
        if issued.refresh_token.is_some() {
            self.refresh_token = issued.refresh_token.clone();
        }
        self.ended_because = None;
        self.failure = None;
    }

    /// Who the person has signed in to.
    pub fn issuer(&self) -> &str {
        self.endpoint.as_ref().map_or("", |endpoint| &endpoint.issuer)
    }

    /// Whether its token will expire, and cannot be refreshed.
    pub fn ends_with_its_token(&self, account: &Account) -> bool {
        !self.can_renew(account) && self.access.as_ref().is_some_and(|access| access.expires_at.is_some())
    }

    /// Whether a new token can be had with no person.
    pub(super) fn can_renew(&self, account: &Account) -> bool {
        self.refresh_token.is_some() || !account.oauth.is_personal()
    }

    pub(super) fn has_token(&self, value: &str) -> bool {
        self.access.as_ref().is_some_and(|access| access.value == value)
    }

    /// The access token and the ID token, for a flow that is only to show who the user is.
    pub fn into_tokens_of_identity(self) -> (Option<String>, Option<String>) {
        (self.access.map(|access| access.value), self.id_token)
    }

    /// Makes this the account's sign-in, in place of any other. Every replica uses it from its next call on.
    pub async fn store(&self, account: &Account) -> anyhow::Result<()> {
        self.remember_client(account).await?;
        account.data().set_sign_in(&account.name(), &serde_json::to_string(self)?).await
    }

    pub(super) async fn remember_client(&self, account: &Account) -> anyhow::Result<()> {
        let Some(endpoint) = &self.endpoint else { return Ok(()) };
        registration::remember(account, &endpoint.issuer, &endpoint.url, &endpoint.client).await
    }

    pub(super) async fn read(account: &Account) -> anyhow::Result<Option<Self>> {
        Ok(Self::read_with_version(account).await?.map(|(sign_in, _)| sign_in))
    }

    pub(super) async fn read_with_version(account: &Account) -> anyhow::Result<Option<(Self, Version)>> {
        match account.data().read_sign_in(&account.name()).await? {
            StoredSignIn::Nothing => Ok(None),
            // Client credentials lose nothing by getting another token.
            StoredSignIn::Unreadable(_) if !account.oauth.is_personal() => Ok(None),
            StoredSignIn::Unreadable(why) => bail!("{why}, or run: {}", account.login_command()),
            StoredSignIn::Value(value, version) => {
                // The parser's own error could quote a token.
                let sign_in = serde_json::from_slice(&value).ok();
                let damaged = || format!("what is stored cannot be read; run: {}", account.login_command());
                Ok(Some((sign_in.with_context(damaged)?, version)))
            }
        }
    }

    /// Stores this only if the row is as it was read. It says whether it was.
    pub(super) async fn swap(&self, account: &Account, version: Option<Version>) -> anyhow::Result<bool> {
        account.data().swap_sign_in(&account.name(), version, &serde_json::to_vec(self)?).await
    }

    /// Changes the stored sign-in if it is still the one that has this `id`, and gives it as it is then.
    pub(super) async fn change(account: &Account, id: &str, edit: impl Fn(&mut Self)) -> anyhow::Result<Option<Self>> {
        for _ in 0..MAX_ATTEMPTS {
            let Some((mut sign_in, version)) = Self::read_with_version(account).await? else { return Ok(None) };
            if sign_in.id != id {
                return Ok(None);
            }
            edit(&mut sign_in);
            if sign_in.swap(account, Some(version)).await? {
                return Ok(Some(sign_in));
            }
        }
        bail!("the stored sign-in keeps changing; try again")
    }
}
