//! The steps that only the adding of an `openapi:` or `mcp:` plugin has.

use super::add::PendingAdd;
use super::candidate::{ListingWithGrants, ToolsWithGrants};
use super::service::{BASE_URL, CredentialChoice, ServiceHosts, TOKEN, check_base_url};
use super::start_advice::names_a_grant;
use crate::source::openapi::OauthEndpoints;
use anyhow::bail;
use toolbay_sandbox::Grant;

impl ListingWithGrants {
    /// Whether a remote server would not list without a credential, or with the one that it was sent.
    pub fn lacks_credential(&self) -> bool {
        let ToolsWithGrants::Unavailable(cause) = &self.tools else { return false };
        cause.contains("answered 401") || cause.contains("toolbay login")
    }
}

impl PendingAdd {
    /// Where its requests would go. It is `None` for any other kind of plugin.
    pub fn service_hosts(&self) -> anyhow::Result<Option<ServiceHosts>> {
        let Some(service) = &self.edit.service else { return Ok(None) };
        Ok(Some(service.hosts(&*self.edit.held_with(&[])?)?))
    }

    /// Points an API at this address, which is then offered as the operator's own choice.
    pub async fn set_base_url(&mut self, base_url: &str) -> anyhow::Result<()> {
        check_base_url(base_url)?;
        self.add_grants(vec![Grant::Env { name: BASE_URL.into(), value: base_url.into() }]);
        self.edit.find_private_addresses().await
    }

    /// The credentials that an API accepts, best first. The first is offered unless another is picked.
    pub fn credential_choices(&self) -> anyhow::Result<Vec<CredentialChoice>> {
        let Some(service) = &self.edit.service else { return Ok(Vec::new()) };
        Ok(service.credential_choices(&*self.edit.held_with(&[])?))
    }

    /// An empty choice is to do without a credential.
    pub fn pick_credential(&mut self, choice: CredentialChoice) {
        if let Some(service) = &mut self.edit.service {
            service.picked_credential = Some(choice);
        }
    }

    /// Where an API's document says to sign in, if its credential is an OAuth token.
    pub fn oauth_endpoints(&self) -> anyhow::Result<Option<OauthEndpoints>> {
        let Some(service) = &self.edit.service else { return Ok(None) };
        Ok(service.oauth_endpoints(&*self.edit.held_with(&[])?))
    }

    /// The name under which a remote server's bearer token is stored, unless it has been given some other secret.
    pub fn stored_name_of_token(&self) -> anyhow::Result<Option<String>> {
        let has_other_secret = self.edit.held_with(&[])?.secrets.iter().any(|secret| secret.name != TOKEN);
        if has_other_secret { Ok(None) } else { self.stored_name_of(TOKEN) }
    }

    /// Fails if a remote server that it may reach does not list, unless a grant or a credential could mend that.
    pub fn check_server_answers(&self, listing: &ListingWithGrants) -> anyhow::Result<()> {
        let ToolsWithGrants::Unavailable(cause) = &listing.tools else { return Ok(()) };
        let is_server = self.edit.service.as_ref().is_some_and(|service| service.source.is_server());
        let lacks_secret =
            listing.lacks_credential() || cause.contains("answered 403") || cause.contains("the secret ");
        // One that is only being granted more has been seen to work.
        let has_tools = !self.review.offer.tools.is_empty();
        if is_server && !has_tools && !lacks_secret && !names_a_grant(cause) {
            bail!("{} was not added: {cause}", self.name());
        }
        Ok(())
    }
}
