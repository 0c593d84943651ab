//! Takes a person through one sign-in at the terminal.

use super::browser::{self, ReturnAddress};
use super::terminal::note;
use crate::admin::secrets::StoredSecret;
use crate::config::{ConfigSource, DEFAULT_TENANT};
use crate::random::random_id;
use crate::sign_in::{self, Account, CodeFlow, DeviceFlow, Provider, SignIn};
use std::io::IsTerminal;
use toolbay_sandbox::oauth::Flow;
use toolbay_sandbox::secrets::Source;

/// How the person wants to sign in this time.
#[derive(clap::Args)]
pub struct FlowFlags {
    /// Sign in by typing a code into a browser on any machine
    #[arg(long)]
    device: bool,
    /// Only print the link
    #[arg(long)]
    no_browser: bool,
}

impl FlowFlags {
    pub fn is_given(&self) -> bool {
        self.device || self.no_browser
    }

    /// It stores nothing.
    pub async fn sign_in(&self, account: &Account) -> anyhow::Result<SignIn> {
        let provider = Provider::discover(account).await?;
        let has_only_device_flow = provider.has_device_flow() && !provider.has_code_flow();
        match account.oauth.flow {
            Flow::ClientCredentials => sign_in::with_client_credentials(account, &provider).await,
            Flow::Code if !self.device && !has_only_device_flow => self.with_code(account, &provider).await,
            Flow::Code | Flow::Device => self.with_device(account, &provider).await,
        }
    }

    async fn with_code(&self, account: &Account, provider: &Provider) -> anyhow::Result<SignIn> {
        let earlier_port = sign_in::registered_port(account, provider).await?;
        let address = ReturnAddress::open(&account.oauth, earlier_port).await?;
        let flow = CodeFlow::begin(account, provider, &address.url).await?;
        let state = random_id();
        let link = flow.link(account, &state)?;
        announce(account, provider, flow.scopes());
        note(&format!("Open this link:\n\n  {link}\n"));
        note(&format!(
            "If the browser is on another machine, paste here the address that it ends at ({}?...).",
            address.url
        ));
        if !self.no_browser {
            browser::open(&link);
        }
        let arrival = address.wait(&state).await?;
        let signed_in = flow.finish(account, &arrival.query).await;
        arrival.close(signed_in.is_ok()).await;
        signed_in
    }

    async fn with_device(&self, account: &Account, provider: &Provider) -> anyhow::Result<SignIn> {
        let flow = DeviceFlow::begin(account, provider).await?;
        announce(account, provider, flow.scopes());
        note(&format!("Open this link on any machine:\n\n  {}\n\nThe code is: {}", flow.link, flow.user_code));
        if !self.no_browser {
            browser::open(&flow.link);
        }
        flow.finish(account).await
    }
}

/// Says who gets the person's password, and who gets the token.
fn announce(account: &Account, provider: &Provider, scopes: &[String]) {
    let hosts: Vec<_> = account.secret.hosts.iter().map(ToString::to_string).collect();
    note(&format!(
        "Signing in to {} for {}. The token will be sent to {}.",
        provider.name(),
        account.plugin,
        hosts.join(", ")
    ));
    if !scopes.is_empty() {
        note(&format!("It asks for: {}", scopes.join(" ")));
    }
}

/// Says that the sign-in has been stored.
pub fn note_signed_in(account: &Account, sign_in: &SignIn) {
    let plugin = &account.plugin;
    let issuer = sign_in.issuer();
    if account.oauth.is_personal() {
        note(&format!("Signed in to {issuer} for {plugin}."));
    } else {
        note(&format!("{issuer} accepts the client credentials of {plugin}."));
    }
    if sign_in.ends_with_its_token(account) {
        note("It gave no refresh token, so you must sign in again when this token expires.");
    }
}

/// Asks for the value of a stored client secret that has none, if there is a terminal to ask at.
pub async fn ask_for_client_secret(account: &Account, config_source: &ConfigSource) -> anyhow::Result<()> {
    let (tenant, name) = match account.secret.supplied_source() {
        Source::Stored(name) => (account.tenant.as_str(), name),
        Source::StoredForAll(name) => (DEFAULT_TENANT, name),
        _ => return Ok(()),
    };
    if !std::io::stdin().is_terminal() || account.check_client_secret().await.is_ok() {
        return Ok(());
    }
    let value = rpassword::prompt_password(format!("The application's client secret, to store as {name}: "))?;
    StoredSecret::new(config_source, tenant, None, name)?.set(&value).await
}
