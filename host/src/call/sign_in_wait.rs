//! Finds out whether a call's user must sign in, and waits until they have.

use super::awaited_sign_in::AwaitedSignIn;
use super::info::CallInfo;
use super::job::Job;
use crate::browser_sign_in::LinkPurpose;
use crate::sign_in::{Standing, keep_old_sign_in};
use crate::store::unavailable;
use std::sync::Arc;
use std::time::Duration;
use toolbay_protocol::Error;
use toolbay_sandbox::secrets::Secret;
use toolbay_sandbox::tokens::TokenUser;

/// Word of a link's end is lost while the relay is down, and there is none if the user signs in by another link.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(5);

/// How a wait has ended.
pub(super) enum Waited {
    SignedIn,
    /// The user has said no in their client.
    Declined,
    /// The link has ended with no sign-in.
    LinkClosed,
    /// The client cannot put the question.
    NotAsked,
    TimedOut,
}

/// Where the user stands with one secret.
pub(super) struct SecretStanding {
    /// The name of the secret.
    pub secret: String,
    pub standing: Standing,
}

/// Where the user stands with each of the plugin's secrets that people sign in for.
///
/// A token that is due is refreshed here, so that a lapse is found before the plugin has done anything.
pub(super) async fn standings(job: &mut Job) -> Result<Vec<SecretStanding>, Error> {
    let mut standings = Vec::new();
    // The round will say so if the plugin has gone.
    if !job.follow_reloads()? {
        return Ok(standings);
    }
    for secret in job.plugin.settings().secrets_to_sign_in_for() {
        let standing = job.info.app.catalog.sign_ins().standing(token_user(job, secret)).await;
        standings.push(SecretStanding { secret: secret.name.clone(), standing });
    }
    Ok(standings)
}

/// Lets a user who will not sign in anew go on with the token that they have.
pub(super) async fn keep_old_token(job: &Job, awaited: &AwaitedSignIn) {
    let Some(secret) = job.plugin.settings().secrets_to_sign_in_for().find(|secret| secret.name == awaited.secret)
    else {
        return;
    };
    let account = job.info.app.catalog.sign_ins().account(token_user(job, secret));
    let _turn = job.info.access.tenant.share.query_turn().await;
    keep_old_sign_in(&account).await;
}

fn token_user<'a>(job: &'a Job, secret: &'a Arc<Secret>) -> TokenUser<'a> {
    let terms = &job.binding.terms;
    let subject = job.info.access.principal.subject.as_ref();
    TokenUser { share: &terms.share, subject, plugin: &terms.plugin, grants: &terms.grants, secret }
}

pub(super) async fn is_open(info: &CallInfo, awaited: &AwaitedSignIn) -> Result<bool, Error> {
    let _turn = info.access.tenant.share.query_turn().await.map_err(unavailable)?;
    Ok(LinkPurpose::of_link(&info.app.store, &awaited.link_id).await?.is_some())
}

/// Waits until the user has signed in, or the link has ended.
pub(super) async fn wait_for_browser(job: &mut Job, awaited: &AwaitedSignIn) -> Result<Waited, Error> {
    let info = job.info.clone();
    let mut endings = info.app.store.sign_in_links.endings();
    loop {
        // A link is closed only after its token has been stored, so the two are read in this order.
        let is_open = is_open(&info, awaited).await?;
        let now = standings(job).await?.into_iter().find(|each| each.secret == awaited.secret);
        if now.is_none_or(|now| now.standing.is_newer_than(awaited.old_sign_in.as_deref())) {
            return Ok(Waited::SignedIn);
        }
        if !is_open {
            return Ok(Waited::LinkClosed);
        }
        let _ = tokio::time::timeout(LOOK_AGAIN_AFTER, endings.wait_for(&awaited.link_id)).await;
    }
}
