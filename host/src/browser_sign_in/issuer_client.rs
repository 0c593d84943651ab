//! Signs a browser in at `http.oauth.issuer`, to get the token that its user's MCP client would get.

use super::address::PagesAddress;
use crate::config::{Config, DEFAULT_TENANT, OAuth};
use crate::random::random_id;
use crate::sign_in::{Account, CodeFlow, Connections, Provider};
use anyhow::{Context, anyhow};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::{Mutex, Semaphore};
use toolbay_sandbox::Grants;
use toolbay_sandbox::secrets::{Secret, Source};
use url::Url;

/// No plugin can have this name, so none shares the client that is registered under it.
const NAME: &str = "http.oauth";
const METADATA_LIFE: Duration = Duration::from_secs(300);
/// Anyone can ask to be sent to the issuer, and must not make the host flood it.
const FAILURE_LIFE: Duration = Duration::from_secs(2);
const EXCHANGES_AT_ONCE: usize = 4;

pub struct IssuerClient {
    connections: Connections,
    /// Whoever holds this may be asking the issuer.
    discovered: Mutex<Option<Discovered>>,
    exchanges: Semaphore,
}

struct Discovered {
    settings: Arc<OAuth>,
    expiry: Instant,
    provider: Result<Provider, String>,
}

/// What a browser must keep, encrypted, until it comes back from the issuer.
#[derive(Serialize, Deserialize)]
pub struct PendingProof {
    flow: CodeFlow,
    state: String,
}

impl PendingProof {
    pub fn has_state(&self, state: &str) -> bool {
        self.state == state
    }
}

impl IssuerClient {
    pub(super) fn new(connections: Connections) -> Self {
        Self { connections, discovered: Mutex::default(), exchanges: Semaphore::new(EXCHANGES_AT_ONCE) }
    }

    /// Whether there is a client, or the issuer would register one.
    pub(super) async fn has_client(&self, config: &Config) -> anyhow::Result<bool> {
        if settings_of(config)?.client_id.is_some() {
            return Ok(true);
        }
        Ok(self.provider(config).await?.registers_clients())
    }

    /// Gives the address to send the browser to. With `must_log_in`, the issuer is told to ask anew who the user is.
    pub async fn begin(
        &self,
        config: &Config,
        address: &PagesAddress,
        must_log_in: bool,
    ) -> anyhow::Result<(Url, PendingProof)> {
        let account = self.account(config)?;
        let provider = self.provider(config).await?;
        let _turn = self.exchanges.acquire().await;
        let flow = CodeFlow::begin(&account, &provider, &address.issuer_callback().parse()?).await?;
        let state = random_id();
        let mut url = flow.link(&account, &state)?;
        if must_log_in {
            url.query_pairs_mut().append_pair("prompt", "login");
        }
        Ok((url, PendingProof { flow, state }))
    }

    /// Gives the token, which has yet to be checked. Nothing is stored.
    pub async fn finish(&self, config: &Config, pending: PendingProof, query: &str) -> anyhow::Result<String> {
        let _turn = self.exchanges.acquire().await;
        let sign_in = pending.flow.finish(&self.account(config)?, query).await?;
        let (access_token, id_token) = sign_in.into_tokens_of_identity();
        let is_opaque = access_token.as_ref().is_none_or(|token| jsonwebtoken::decode_header(token).is_err());
        let token = if is_opaque && settings_of(config)?.accept_id_tokens { id_token } else { access_token };
        token.context("the issuer gave no ID token; add \"openid\" to `client-scopes` under [http.oauth]")
    }

    async fn provider(&self, config: &Config) -> anyhow::Result<Provider> {
        let settings = settings_of(config)?;
        let mut discovered = self.discovered.lock().await;
        let current = match discovered.take() {
            Some(known) if known.settings == *settings && known.expiry > Instant::now() => known,
            _ => {
                let found = Provider::discover(&self.account(config)?).await;
                let provider = found.map(Provider::without_refreshing).map_err(|error| format!("{error:#}"));
                let life = if provider.is_ok() { METADATA_LIFE } else { FAILURE_LIFE };
                Discovered { settings: settings.clone(), expiry: Instant::now() + life, provider }
            }
        };
        discovered.insert(current).provider.clone().map_err(|cause| anyhow!(cause))
    }

    /// The flow is that of any secret, so the issuer's settings are given the shape of one.
    fn account(&self, config: &Config) -> anyhow::Result<Account> {
        let oauth = settings_of(config)?;
        let url = config.http.url.as_ref().context("the config has no `url` under [http]")?;
        let settings = toolbay_sandbox::oauth::OAuth {
            issuer: Some(oauth.issuer.clone()),
            client_id: oauth.client_id.clone(),
            scopes: Some(oauth.scopes_of_client()),
            resource: Some(format!("{}/mcp", url.base())),
            ..Default::default()
        };
        let source = Source::OAuth { settings: Arc::new(settings), client_secret: oauth.client_secret.clone() };
        let secret = Secret { name: "client".into(), source, hosts: Vec::new(), places: Vec::new(), reveal: false };
        // The operator chose the issuer, which is often on a private network.
        let grants = Grants { private_network: vec!["0.0.0.0/0".parse()?, "::/0".parse()?], ..Grants::default() };
        Account::new(&self.connections, DEFAULT_TENANT, None, NAME, &Arc::new(grants), &Arc::new(secret))
            .context("it is no OAuth secret")
    }
}

fn settings_of(config: &Config) -> anyhow::Result<&Arc<OAuth>> {
    config.http.oauth.as_ref().context("the config has no [http.oauth]")
}
