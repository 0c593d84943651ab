//! Gives the sandbox each user's token.

use super::account::{Account, Connections};
use super::record::SignIn;
use super::refresh::{is_needed, refresh};
use super::refusals::{note_missing_scopes, note_refusal};
use super::standing::{Standing, ask_for_new_sign_in};
use super::stored_token::token_of;
use super::tenant_wording::{advice_for, token_for};
use super::turns::Turns;
use futures_util::future::BoxFuture;
use std::sync::Arc;
use std::time::Duration;
use toolbay_sandbox::secrets::Token;
use toolbay_sandbox::tokens::{Refusal, TokenUser, Tokens};

/// How long a call waits for an early refresh, before it goes on with the token that is still good.
const EARLY_REFRESH_WAIT: Duration = Duration::from_secs(3);

/// It keeps no token in memory, so a sign-in or a logout in any process counts from the next call on.
pub struct SignIns {
    pub connections: Connections,
    /// The calls of this process that need one token take turns, so only one of them polls the database.
    turns: Turns,
}

impl SignIns {
    pub fn new(connections: Connections) -> Arc<Self> {
        Arc::new(Self { connections, turns: Turns::new() })
    }

    /// It refreshes a token that is due, since only that shows whether the issuer has ended the sign-in.
    pub async fn standing(&self, user: TokenUser<'_>) -> Standing {
        let account = self.account(user);
        let stored = self.renew(user, &account, None).await;
        let known = stored.as_ref().ok().and_then(Option::as_ref);
        let sign_in = known.map(|known| known.id.clone());
        let should_be_replaced = known.is_some_and(|known| known.should_be_replaced);
        let found = token_of(&account, stored, None);
        let must_sign_in = should_be_replaced || found.must_sign_in;
        Standing { must_sign_in, sign_in, has_token: found.token.value.is_ok() }
    }

    pub fn account(&self, user: TokenUser) -> Account {
        Account::new(&self.connections, &user.share.tenant, user.subject, user.plugin, user.grants, user.secret)
            .expect("the sandbox asks only about OAuth secrets")
    }

    /// Once it has its turn, the refresh is a task, which goes on if the call is cancelled.
    async fn refresh_in_turn(&self, account: &Account, refused: Option<&str>) -> anyhow::Result<Option<SignIn>> {
        let turn = self.turns.take(account.name()).await;
        let account = account.clone();
        let refused = refused.map(String::from);
        let task = tokio::spawn(async move {
            let _turn = turn;
            refresh(&account, refused.as_deref()).await
        });
        task.await?
    }

    async fn renew(
        &self,
        user: TokenUser<'_>,
        account: &Account,
        refused: Option<&str>,
    ) -> anyhow::Result<Option<SignIn>> {
        let stored = read(user, account).await?;
        let Some(sign_in) = stored.as_ref().filter(|sign_in| sign_in.issued_for.change_in(account).is_none()) else {
            return if account.oauth.is_personal() { Ok(stored) } else { self.refresh_in_turn(account, refused).await };
        };
        if !is_needed(account, sign_in, refused) {
            return Ok(stored);
        }
        let is_still_good =
            sign_in.access.as_ref().is_some_and(|access| !access.has_expired() && refused != Some(&access.value));
        if !is_still_good {
            return self.refresh_in_turn(account, refused).await;
        }
        match tokio::time::timeout(EARLY_REFRESH_WAIT, self.refresh_in_turn(account, refused)).await {
            Ok(Ok(refreshed)) => Ok(refreshed),
            _ => Ok(stored),
        }
    }
}

async fn read(user: TokenUser<'_>, account: &Account) -> anyhow::Result<Option<SignIn>> {
    let _turn = user.share.query_turn().await?;
    SignIn::read(account).await
}

impl Tokens for SignIns {
    fn stored<'a>(&'a self, user: TokenUser<'a>) -> BoxFuture<'a, Token> {
        Box::pin(async move {
            let account = self.account(user);
            token_for(user, token_of(&account, read(user, &account).await, None))
        })
    }

    fn renewed<'a>(&'a self, user: TokenUser<'a>, refused: Option<&'a str>) -> BoxFuture<'a, Token> {
        Box::pin(async move {
            let account = self.account(user);
            token_for(user, token_of(&account, self.renew(user, &account, refused).await, refused))
        })
    }

    fn refused<'a>(&'a self, user: TokenUser<'a>, token: &'a str, how: Refusal) -> BoxFuture<'a, Option<String>> {
        Box::pin(async move {
            let account = self.account(user);
            let _turn = user.share.query_turn().await.ok()?;
            let advice = match how {
                Refusal::Unauthorized => note_refusal(&account, token).await.map(Some),
                Refusal::Forbidden(header) => note_missing_scopes(&account, &header).await,
            };
            let advice = advice.unwrap_or_else(|error| {
                tracing::warn!(plugin = user.plugin, cause = format!("{error:#}"), "cannot note a refused token");
                None
            })?;
            if advice.reason_to_sign_in.is_some() {
                ask_for_new_sign_in(&account, token).await;
            }
            Some(advice_for(user, advice))
        })
    }
}
