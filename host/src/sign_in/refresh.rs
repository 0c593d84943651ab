//! Refreshes a token once, however many processes need it.
//!
//! A process takes a lease by writing it into the stored sign-in, which works only if nobody has written since it read.
//! The others wait for the row to change. A lease runs out by itself if its process is killed.

use super::account::Account;
use super::client::ClientKind;
use super::issued_for::IssuedFor;
use super::provider::Provider;
use super::record::{Failure, SignIn, Time, after, now};
use super::registration;
use super::sign_out::revoke;
use super::start::{Start, ask_as_client, is_unknown_client};
use super::token_answer::{Issued, Rejection};
use super::token_endpoint::TokenEndpoint;
use anyhow::{Context, anyhow, ensure};
use std::sync::LazyLock;
use std::time::Duration;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::TaskTracker;

/// It leaves time to store the answer after `ASKING_TIMEOUT`.
const LEASE: Duration = Duration::from_secs(45);
const ASKING_TIMEOUT: Duration = Duration::from_secs(32);
const FIRST_POLL: Duration = Duration::from_millis(20);
const SLOWEST_POLL: Duration = Duration::from_millis(500);
/// The wait after a failure. It doubles with each further one.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// How long new tokens are held in memory for a database that is down.
const STORING_TIMEOUT: Duration = Duration::from_secs(3600);
const STORING_PAUSE: Duration = Duration::from_secs(1);

/// The refreshes for which this process holds a lease.
static UNDER_WAY: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);

/// Waits for the refreshes that have begun. An issuer that rotates has by then taken back the old refresh token, so a
/// process that ended first would lose the sign-in.
pub async fn finish_refreshes() {
    UNDER_WAY.close();
    if !UNDER_WAY.is_empty() {
        tracing::warn!("waiting for a token that is being refreshed, since stopping now could lose the sign-in");
        if timeout(LEASE, UNDER_WAY.wait()).await.is_err() {
            tracing::error!("stopping before a refreshed token could be stored, so its user may have to sign in again");
        }
    }
}

/// Whether the issuer should be asked now. `refused` is a token to which a service has answered 401.
pub(super) fn is_needed(account: &Account, sign_in: &SignIn, refused: Option<&str>) -> bool {
    let is_paused = sign_in.failure.as_ref().is_some_and(|failure| failure.retry_at > now());
    if is_paused || !sign_in.can_renew(account) || sign_in.issued_for.change_in(account).is_some() {
        return false;
    }
    let Some(access) = &sign_in.access else { return true };
    let is_refused = refused == Some(&access.value) && access.refused_until.is_none_or(|time| time <= now());
    is_refused || access.renew_at.is_some_and(|time| time <= now())
}

/// Gives the sign-in once it needs no refresh. Run it as a task, since dropping it could lose a refresh token.
pub(super) async fn refresh(account: &Account, refused: Option<&str>) -> anyhow::Result<Option<SignIn>> {
    let deadline = Instant::now() + 2 * LEASE;
    let mut poll = FIRST_POLL;
    while Instant::now() < deadline {
        let (stored, version) = SignIn::read_with_version(account).await?.unzip();
        let mut sign_in = match stored {
            Some(stored) if account.oauth.is_personal() || stored.issued_for.change_in(account).is_none() => stored,
            None if account.oauth.is_personal() => return Ok(None),
            _ => SignIn::without_tokens(IssuedFor::of(account), None, Vec::new()),
        };
        if !is_needed(account, &sign_in, refused) {
            return Ok(Some(sign_in));
        }
        if !is_in_force(sign_in.leased_until) {
            let _under_way = UNDER_WAY.token();
            ensure!(!UNDER_WAY.is_closed(), "Toolbay is stopping");
            sign_in.leased_until = Some(after(LEASE));
            if sign_in.swap(account, version).await? {
                return refresh_under_lease(account, sign_in).await;
            }
        }
        sleep(poll).await;
        poll = SLOWEST_POLL.min(poll * 2);
    }
    Err(anyhow!("another process has been refreshing it for too long; try again"))
}

/// A lease that ends too late to be a real one comes from a clock that was wrong.
fn is_in_force(leased_until: Option<Time>) -> bool {
    leased_until.is_some_and(|time| time > now() && time < after(2 * LEASE))
}

async fn refresh_under_lease(account: &Account, mut leased: SignIn) -> anyhow::Result<Option<SignIn>> {
    let asked = timeout(ASKING_TIMEOUT, ask(account, &mut leased)).await;
    let outcome = asked.unwrap_or_else(|_| Err(anyhow!("the issuer did not answer in time")));
    let Account { plugin, tenant, .. } = account;
    match &outcome {
        Ok(_) => tracing::debug!(plugin, tenant, "refreshed a token"),
        Err(error) => tracing::warn!(plugin, tenant, cause = format!("{error:#}"), "cannot refresh a token"),
    }

    let deadline = Instant::now() + STORING_TIMEOUT;
    let mut has_warned = false;
    let stored = loop {
        match SignIn::change(account, &leased.id, |stored| record_outcome(account, stored, &leased, &outcome)).await {
            Err(error) if outcome.is_ok() && Instant::now() < deadline => {
                if !has_warned {
                    let cause = format!("{error:#}");
                    tracing::warn!(
                        plugin,
                        tenant,
                        cause,
                        "cannot store a refreshed token yet; do not stop this process"
                    );
                    has_warned = true;
                }
                sleep(STORING_PAUSE).await;
            }
            stored => break stored?,
        }
    };
    match (&stored, &outcome, &leased.endpoint) {
        (None, Ok(issued), _) => {
            let newer = SignIn::read(account).await?;
            // The user has signed out meanwhile, which could not revoke these. Revoking them after a new sign-in could
            // end that one too.
            if newer.is_none() {
                leased.take_tokens(issued);
                revoke(account, leased).await;
            }
            return Ok(newer);
        }
        (Some(stored), Ok(_), _) if !account.oauth.is_personal() => stored.remember_client(account).await?,
        (_, Err(error), Some(endpoint)) if is_unknown_client(error) => {
            registration::forget(account, &endpoint.client).await?;
        }
        _ => {}
    }
    Ok(stored)
}

/// It fills in the endpoint of client credentials that have none yet.
async fn ask(account: &Account, sign_in: &mut SignIn) -> anyhow::Result<Issued> {
    if sign_in.endpoint.is_none() {
        let start = Start::new(account, &Provider::discover(account).await?, None).await?;
        sign_in.endpoint = Some(start.endpoint);
        sign_in.scopes = start.scopes;
    }
    let endpoint = sign_in.endpoint.as_mut().context("it has no token endpoint")?;
    let issued = match &sign_in.refresh_token {
        Some(token) if account.oauth.is_personal() => {
            endpoint.ask_for_tokens(account, &[("grant_type", "refresh_token"), ("refresh_token", token)]).await
        }
        _ => ask_as_client(account, endpoint, &sign_in.scopes).await,
    };
    issued.with_context(|| format!("{} gave no new token", endpoint.issuer))
}

/// Writes what the issuer answered to `leased` into the sign-in as it is stored now.
fn record_outcome(account: &Account, stored: &mut SignIn, leased: &SignIn, outcome: &anyhow::Result<Issued>) {
    let has_own_lease = stored.leased_until == leased.leased_until;
    if has_own_lease {
        stored.leased_until = None;
    }
    let has_newer_tokens = stored.refresh_token.is_some() && stored.refresh_token != leased.refresh_token;
    let error = match outcome {
        // These have waited for the database while another process refreshed, or a write that seemed to fail has worked.
        Ok(_) if has_newer_tokens => return,
        Ok(issued) => {
            stored.endpoint = leased.endpoint.clone();
            stored.scopes = leased.scopes.clone();
            return stored.take_tokens(issued);
        }
        // Another process has got tokens since, and this failure says nothing about those.
        Err(_) if !has_own_lease || stored.refresh_token != leased.refresh_token => return,
        Err(error) => error,
    };
    let rejection = error.downcast_ref::<Rejection>();
    let is_registered = |endpoint: &TokenEndpoint| matches!(endpoint.client.kind, ClientKind::Registered { .. });
    let has_lost_client = is_unknown_client(error) && leased.endpoint.as_ref().is_some_and(is_registered);
    if account.oauth.is_personal() && (has_lost_client || rejection.is_some_and(Rejection::ends_sign_in)) {
        stored.ended_because = Some(format!("{error:#}"));
        stored.refresh_token = None;
        stored.previous_token = stored.access.take().map(|access| access.value);
        return;
    }
    let count = stored.failure.as_ref().map_or(0, |failure| failure.count).saturating_add(1);
    stored.failure = Some(Failure {
        cause: format!("{error:#}"),
        count,
        retry_at: after(pause_after(count, rejection.and_then(|rejection| rejection.retry_after))),
        is_refusal: rejection.is_some_and(|rejection| !rejection.is_temporary()),
    });
}

fn pause_after(failures: u32, asked_for: Option<Duration>) -> Duration {
    let doubled = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(failures - 1));
    doubled.max(asked_for.unwrap_or_default()).min(LONGEST_PAUSE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_holds_nobody_up_once_it_has_run_out_or_if_a_wrong_clock_wrote_it() {
        assert!(is_in_force(Some(after(LEASE))));
        for leased_until in [None, Some(now()), Some(after(100 * LEASE))] {
            assert!(!is_in_force(leased_until), "{leased_until:?}");
        }
    }

    #[test]
    fn the_pause_doubles_up_to_its_limit_and_is_at_least_what_the_issuer_asks() {
        let seconds = |failures, asked: Option<u64>| pause_after(failures, asked.map(Duration::from_secs)).as_secs();
        assert_eq!([1, 2, 3, 9, u32::MAX].map(|failures| seconds(failures, None)), [2, 4, 8, 300, 300]);
        assert_eq!([seconds(1, Some(40)), seconds(3, Some(1)), seconds(1, Some(u64::MAX))], [40, 8, 300]);
    }
}
