//! The device flow (RFC 8628), in which the person types a code into a browser anywhere.

use super::account::Account;
use super::provider::Provider;
use super::record::SignIn;
use super::registration::DEVICE_GRANT;
use super::start::{Start, borrowed, wanted_access};
use super::token_answer::Rejection;
use super::web::excerpt;
use anyhow::{Context, bail};
use std::time::Duration;
use tokio::time::Instant;
use url::Url;

const USUAL_INTERVAL: Duration = Duration::from_secs(5);
const MIN_INTERVAL: Duration = Duration::from_secs(1);
/// RFC 8628 has the interval grow by this much at each `slow_down`.
const SLOWER_BY: Duration = Duration::from_secs(5);
const MAX_WAIT: Duration = Duration::from_secs(30 * 60);
/// How many requests in a row may fail for want of an answer.
const MAX_FAILURES: u32 = 3;

/// A flow that waits for the person to approve it.
pub struct DeviceFlow {
    /// The page where the person enters the code.
    pub link: Url,
    pub user_code: String,
    start: Start,
    device_code: String,
    interval: Duration,
    deadline: Instant,
}

impl DeviceFlow {
    pub async fn begin(account: &Account, provider: &Provider) -> anyhow::Result<Self> {
        let name = provider.name();
        let endpoint = provider.metadata.device_authorization_endpoint.as_deref().with_context(|| {
            format!("no device flow is known for {name}; leave out --device, or give its `--device-url`")
        })?;
        let mut start = Start::new(account, provider, None).await?;
        let mut fields = wanted_access(account, &start.scopes);
        fields.extend(provider.resource.clone().map(|resource| ("resource".to_owned(), resource)));
        let answer = start.endpoint.post(account, endpoint, &borrowed(&fields)).await;
        let answer = answer.with_context(|| format!("{name} gave no device code"))?;

        let required =
            |field: &str| answer.text(field).with_context(|| format!("the answer of {name} has no `{field}`"));
        // Google has its own name for the address.
        let link = answer.text("verification_uri_complete").or_else(|| answer.text("verification_url"));
        Ok(Self {
            link: account.web().address(&link.map_or_else(|| required("verification_uri"), Ok)?)?,
            user_code: excerpt(&required("user_code")?),
            start,
            device_code: required("device_code")?,
            interval: answer.seconds("interval").unwrap_or(USUAL_INTERVAL).max(MIN_INTERVAL),
            deadline: Instant::now() + answer.seconds("expires_in").unwrap_or(MAX_WAIT).min(MAX_WAIT),
        })
    }

    pub fn scopes(&self) -> &[String] {
        &self.start.scopes
    }

    /// Waits until the person has answered, or the code has expired. It stores nothing.
    pub async fn finish(mut self, account: &Account) -> anyhow::Result<SignIn> {
        let fields = [("grant_type", DEVICE_GRANT), ("device_code", &self.device_code)];
        let mut failures = 0;
        while Instant::now() + self.interval <= self.deadline {
            tokio::time::sleep(self.interval).await;
            let error = match self.start.finish(account, &fields).await {
                Ok(sign_in) => return Ok(sign_in),
                Err(error) => error,
            };
            let rejection = error.downcast_ref::<Rejection>();
            match rejection.and_then(|rejection| rejection.code.as_deref()) {
                Some("authorization_pending") => failures = 0,
                Some("slow_down") => self.interval += SLOWER_BY,
                Some("expired_token") => break,
                Some("access_denied") => bail!("the sign-in was declined at {}", self.start.endpoint.issuer),
                _ if rejection.is_none_or(Rejection::is_temporary) && failures < MAX_FAILURES => failures += 1,
                _ => return Err(error),
            }
        }
        bail!("the code has expired; to get a new one, run this command again")
    }
}
