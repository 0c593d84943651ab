//! The questions and advice that `toolbay add` has only for an `openapi:` or `mcp:` plugin.

use super::interview::ask_for_value;
use super::prompt::{Consent, TerminalProgress, ask, confirm};
use super::review_text::visible;
use super::sign_in_setup::SignInFlags;
use super::terminal::{note, show};
use crate::admin::add::PendingAdd;
use crate::admin::candidate::ListingWithGrants;
use crate::admin::recipe_offer::RecipeOffer;
use crate::admin::service::{BASE_URL, CredentialChoice, READ_ONLY, check_base_url};
use crate::source::openapi::Scheme;
use crate::source::{Remote, Source, is_secure};
use anyhow::{bail, ensure};
use toolbay_sandbox::{Grant, quote};

#[derive(clap::Args)]
#[command(next_help_heading = "For an openapi: source")]
pub struct ApiFlags {
    /// Where the API is, in place of the server that its document names
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Serve only the operations that change nothing
    #[arg(long)]
    read_only: bool,
}

impl ApiFlags {
    /// The variables that these flags stand for.
    pub fn grants(&self, source: &Source) -> anyhow::Result<Vec<Grant>> {
        let mut grants = Vec::new();
        if let Some(base_url) = &self.base_url {
            check_base_url(base_url)?;
            grants.push(Grant::Env { name: BASE_URL.into(), value: base_url.clone() });
        }
        if self.read_only {
            grants.push(Grant::Env { name: READ_ONLY.into(), value: "true".into() });
        }
        ensure!(
            grants.is_empty() || matches!(source, Source::Remote(Remote::Openapi(_))),
            "--base-url and --read-only are for an openapi: source; `tools` in the config narrows any other plugin"
        );
        Ok(grants)
    }
}

/// Finds out where an API is, if its document does not say or names an address that it has no business with.
pub async fn settle_address(pending: &mut PendingAdd, consent: &Consent) -> anyhow::Result<()> {
    let Some(hosts) = pending.service_hosts()? else { return Ok(()) };
    if hosts.main_host().is_none() {
        if !consent.can_ask() {
            bail!("the document does not say which host the API is at; add --base-url https://HOST");
        }
        return ask_for_base_url(pending).await;
    }
    for url in &hosts.withheld {
        note(&format!("The document names {url}, which is on this machine or a private network, and is not offered."));
    }
    if let Some(url) = hosts.withheld_main()
        && consent.can_ask()
    {
        if confirm(&format!("Is the API that you mean at {url}?"))? {
            return pending.set_base_url(url.as_str()).await;
        }
        return ask_for_base_url(pending).await;
    }
    Ok(())
}

async fn ask_for_base_url(pending: &mut PendingAdd) -> anyhow::Result<()> {
    loop {
        let answer = ask("The API's address, such as https://api.example.com, or Enter to stop:")?;
        ensure!(!answer.is_empty(), "{} was not added, since it needs a --base-url", pending.name());
        match pending.set_base_url(&answer).await {
            Ok(()) => return Ok(()),
            Err(error) => note(&format!("error: {error:#}")),
        }
    }
}

/// Has the person pick one of several credentials. With nobody to ask, it says how to get another than the first.
pub fn settle_credential(pending: &mut PendingAdd, consent: &Consent) -> anyhow::Result<()> {
    let choices = pending.credential_choices()?;
    let Some(host) = pending.service_hosts()?.and_then(|hosts| hosts.offered.into_iter().next()) else { return Ok(()) };
    if choices.len() < 2 {
        return Ok(());
    }
    show(&format!("The API at {host} takes one of these credentials:"))?;
    for (number, choice) in (1..).zip(&choices) {
        let describe = |scheme: &Scheme| format!("{}, {}", scheme.secret, scheme.kind.describe());
        let parts: Vec<_> = choice.schemes.iter().map(describe).collect();
        show(&format!("  {number}. {}", visible(&parts.join(", with "))))?;
    }
    if !consent.can_ask() {
        show(&format!("The first is offered. For another, add --secret {}", quote(&format!("NAME@{host}"))))?;
        return Ok(());
    }
    loop {
        let answer = ask("Which do you have? Its number, 0 for none, or Enter for the first:")?;
        let picked = match answer.parse::<usize>() {
            _ if answer.is_empty() => choices.first().cloned(),
            Ok(0) => Some(CredentialChoice::default()),
            Ok(number) => choices.get(number - 1).cloned(),
            Err(_) => None,
        };
        if let Some(choice) = picked {
            pending.pick_credential(choice);
            return Ok(());
        }
    }
}

/// Says what else a person should know before they accept the offer.
pub fn show_cautions(pending: &PendingAdd) -> anyhow::Result<()> {
    let Some(hosts) = pending.service_hosts()? else { return Ok(()) };
    for host in &hosts.offered {
        if host.starts_with("http://") && !host.parse().is_ok_and(|url| is_secure(&url)) {
            note(&format!("{host} is plain HTTP, so anyone on the way can read what is sent there, a token too."));
        }
    }
    if let Some(endpoints) = pending.oauth_endpoints()?
        && let Some(url) = endpoints.authorization_url.or(endpoints.token_url).or(endpoints.discovery_url)
    {
        note(&format!("The document says that its tokens come from {}", visible(&url)));
    }
    Ok(())
}

/// Lists the plugin with its grants. While a remote server refuses that for want of a credential, it asks for one.
pub async fn list_with_credential(
    pending: &mut PendingAdd,
    consent: &Consent,
    sign_in: &SignInFlags,
) -> anyhow::Result<ListingWithGrants> {
    let mut has_signed_in = pending.uses_oauth() && sign_in.sign_in(pending, false).await?;
    loop {
        let listing = pending.list_with_grants(&TerminalProgress).await?;
        if listing.lacks_credential() && !has_signed_in {
            has_signed_in = sign_in.after_refusal(pending, consent).await?;
            if has_signed_in {
                continue;
            }
        }
        if !listing.lacks_credential() || !consent.can_ask() || !ask_for_token(pending).await? {
            pending.check_server_answers(&listing)?;
            return Ok(listing);
        }
    }
}

/// Returns whether one was given.
async fn ask_for_token(pending: &mut PendingAdd) -> anyhow::Result<bool> {
    let Some(host) = pending.service_hosts()?.and_then(|hosts| hosts.main_host()) else { return Ok(false) };
    let Some(stored) = pending.stored_name_of_token()? else { return Ok(false) };
    note(&format!(
        "{host} answered 401, so it wants a valid token. One that you give is sent only there, as a bearer token."
    ));
    if !ask_for_value(pending, &stored, "set it later").await? {
        return Ok(false);
    }
    pending.accept_recipe().await?;
    Ok(true)
}

/// What is left to do once it has been added, each in a line. `accept_command` grants its recipe.
pub fn next_steps(
    pending: &PendingAdd,
    rest_of_offer: Option<&RecipeOffer>,
    listing: &ListingWithGrants,
    accept_command: &str,
    flags: &str,
) -> anyhow::Result<Vec<String>> {
    let Some(hosts) = pending.service_hosts()? else { return Ok(Vec::new()) };
    let name = pending.name();
    let mut steps = Vec::new();
    if let Some(url) = hosts.withheld_main() {
        steps.push(format!("If the API is at {url}, run: {accept_command} --base-url {}", quote(url.as_str())));
    }
    if listing.lacks_credential() {
        steps.push(match pending.stored_name_of_token()? {
            Some(stored) => format!(
                "{name} needs a valid token. To store one, run: toolbay secret set {stored}{flags}\nThen run: {accept_command}"
            ),
            None if pending.account()?.is_some() => return Ok(steps),
            None => format!("{name}'s credential was refused. Once it is mended, run: toolbay update {name}{flags}"),
        });
    } else if listing.is_unavailable()
        && pending.review.api.is_none()
        && rest_of_offer.is_none_or(|offer| !offer.has_required_part())
    {
        steps.push(format!("Once {name} can list its tools, review them with: toolbay update {name}{flags}"));
    }
    if let Some(offer) = rest_of_offer {
        for secret in offer.needs.secrets.keys().filter(|secret| offer.is_optional(secret)) {
            let stored = offer.stored_name(secret);
            if !offer.stored_secrets.contains(secret) {
                steps.push(format!(
                    "To give {name} {secret} later, run: toolbay secret set {stored}{flags}\nThen run: {accept_command}"
                ));
            }
        }
    }
    Ok(steps)
}
