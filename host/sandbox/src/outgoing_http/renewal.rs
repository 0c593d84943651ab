//! Has a call's OAuth tokens refreshed when a request needs that, and tells the host of those that are turned away.

use crate::call_context::CallContext;
use crate::network::Destination;
use crate::secrets::{Loaded, Token};
use crate::tokens::Refusal;
use http::header::WWW_AUTHENTICATE;
use http::{HeaderMap, StatusCode};
use std::sync::atomic::Ordering::SeqCst;

/// The tokens that one request may carry, each with the value that it had when the request was filled in.
pub(super) struct CarriedTokens<'a> {
    call: &'a CallContext,
    tokens: Vec<(&'a Loaded, &'a str)>,
}

fn tokens_for<'a>(call: &'a CallContext, destination: &Destination) -> impl Iterator<Item = &'a Loaded> {
    call.secrets.iter().filter(move |secret| secret.grant.oauth().is_some() && secret.is_for(destination))
}

pub(super) fn has_token(call: &CallContext, destination: &Destination) -> bool {
    tokens_for(call, destination).next().is_some()
}

pub(super) fn is_due(call: &CallContext, destination: &Destination) -> bool {
    tokens_for(call, destination).any(Loaded::is_due)
}

pub(super) async fn renew_those_due(call: &CallContext, destination: &Destination) {
    for secret in &call.secrets {
        if secret.is_for(destination) {
            renew(call, secret, None).await;
        }
    }
}

async fn renew(call: &CallContext, secret: &Loaded, refused: Option<&str>) {
    let Some(tokens) = &call.terms.tokens else { return };
    let _turn = secret.renewing.lock().await;
    // Another request of this call may have had it renewed meanwhile.
    let is_needed = match refused {
        Some(refused) => secret.value() == Ok(refused) && secret.may_change(),
        None => secret.is_due(),
    };
    if !is_needed {
        return;
    }
    let mut token = tokens.renewed(call.token_user(secret), refused).await;
    if token.value.is_ok() && token.sign_in.differs_from(secret.first_sign_in.get()) {
        token = Token::of(Err("the user has signed in anew since this call began; try again".into()));
    }
    // The redactor must know a value before any request can carry it.
    call.learn_token(secret, &token).await;
    secret.replace(token);
}

impl<'a> CarriedTokens<'a> {
    pub fn now(call: &'a CallContext, destination: &Destination) -> Self {
        let tokens = tokens_for(call, destination).filter_map(|secret| Some((secret, secret.value().ok()?)));
        Self { call, tokens: tokens.collect() }
    }

    /// A plugin may send a request to the token's host without the token.
    fn sent(&self) -> Vec<(&'a Loaded, &'a str)> {
        self.tokens.iter().copied().filter(|(secret, _)| secret.was_asked_for.load(SeqCst)).collect()
    }

    /// For after a 401. It says whether there is now another token to try.
    pub async fn renew(&self) -> bool {
        let mut has_new_token = false;
        for (secret, value) in self.sent() {
            renew(self.call, secret, Some(value)).await;
            match secret.value() {
                Ok(now) => has_new_token |= now != value,
                Err(cause) => self.call.refuse(format!("{}: {cause}", self.call.terms.plugin)),
            }
        }
        has_new_token
    }

    /// Passes on the service's last word, if that turns a token away.
    pub async fn report(&self, status: StatusCode, headers: &HeaderMap) {
        let Some(tokens) = &self.call.terms.tokens else { return };
        for (secret, value) in self.sent() {
            let challenge = headers.get(WWW_AUTHENTICATE).and_then(|header| header.to_str().ok());
            let refusal = match (status, challenge) {
                (StatusCode::UNAUTHORIZED, _) if secret.value() == Ok(value) => Refusal::Unauthorized,
                (StatusCode::FORBIDDEN, Some(challenge)) => {
                    Refusal::Forbidden(self.call.redactor.text(challenge.into()))
                }
                _ => continue,
            };
            let Some(advice) = tokens.refused(self.call.token_user(secret), value, refusal).await else { continue };
            self.call.refuse(format!("{}: {}", self.call.terms.plugin, advice));
        }
    }
}
