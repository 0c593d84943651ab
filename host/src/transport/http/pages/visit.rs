//! One request for a page, and what all of the pages do with it.

use super::cookies::Cookies;
use super::page::Page;
use crate::app::App;
use crate::browser_sign_in::{LinkPurpose, PagesAddress, Proof, User};
use crate::config::{Config, DEFAULT_TENANT, Principal};
use crate::observe::Verdict;
use crate::sign_in::{Account, keep_old_sign_in};
use crate::store::unavailable;
use crate::tenant::Access;
use crate::transport::http::site::Site;
use http::{HeaderMap, StatusCode};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Semaphore;
use toolbay_protocol::Error;

/// The cookie that says whose browser this has proved to be.
pub const USER_COOKIE: &str = "user";

/// Anyone can send an id, and such look-ups must leave the database's connections to the tenants.
static LINK_LOOK_UPS: Semaphore = Semaphore::const_new(2);
const LOOK_UP_WAIT: Duration = Duration::from_secs(10);
const LONGEST_QUERY_TURN: Duration = Duration::from_millis(500);

pub struct Visit {
    pub site: &'static Site,
    pub config: Arc<Config>,
    pub address: PagesAddress,
    pub cookies: Cookies,
}

/// A user whose browser has proved who they are.
pub struct Visitor {
    pub user: User,
    pub access: Access,
}

impl Visitor {
    /// Runs `work`, which queries the database and may then wait for a provider.
    ///
    /// It soon gives the tenant's turn back, so that a provider that hangs cannot keep other calls from the database.
    pub async fn with_query_turn<T>(&self, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
        let turn = self.access.tenant.share.query_turn().await?;
        let mut work = Box::pin(work);
        if let Ok(result) = tokio::time::timeout(LONGEST_QUERY_TURN, &mut work).await {
            return result;
        }
        drop(turn);
        work.await
    }
}

impl Visit {
    pub fn app(&self) -> &'static App {
        &self.site.server.app
    }

    /// The pages are refused wherever a call would be.
    pub fn check_host_is_fit(&self, headers: &HeaderMap) -> Result<(), Error> {
        self.site.check_running()?;
        if self.config.tenants.is_none() {
            self.site.anonymous_access(&self.config, headers)?;
        }
        if !self.app().observer.can_audit(&self.config.integrations) {
            return Err(Error::new(Error::BUSY, "the host cannot write its audit log; try again later"));
        }
        Ok(())
    }

    /// It is `None` if the browser has yet to prove whose it is, or the proof counts no longer.
    pub fn visitor(&self) -> Result<Option<Visitor>, Error> {
        let user = if self.config.tenants.is_some() {
            self.cookies.get(USER_COOKIE)
        } else {
            Some(User {
                principal: Principal { tenant: DEFAULT_TENANT.into(), subject: None },
                proof: Proof::Anonymous,
            })
        };
        match user {
            Some(user) => self.admit(user),
            None => Ok(None),
        }
    }

    /// Counts this request against the user's tenant, if the user is still served.
    pub fn admit(&self, user: User) -> Result<Option<Visitor>, Error> {
        let Some(access) = user.access(&self.app().catalog) else { return Ok(None) };
        access.tenant.usage.count_requests(1)?;
        Ok(Some(Visitor { user, access }))
    }

    /// Fails unless the link is open, and the key or the token that got it would still get it.
    pub async fn purpose_of(&self, link_id: &str) -> Result<LinkPurpose, Page> {
        let turn = tokio::time::timeout(LOOK_UP_WAIT, LINK_LOOK_UPS.acquire()).await;
        let turn = turn.map_err(|_| Error::new(Error::BUSY, "the host is too busy; try again later"))?;
        let purpose = LinkPurpose::of_link(&self.app().store, link_id).await?;
        drop(turn);
        purpose
            .filter(|purpose| purpose.user.access(&self.app().catalog).is_some())
            .ok_or_else(|| self.link_has_ended())
    }

    pub fn link_has_ended(&self) -> Page {
        let advice =
            "It has been used, or has expired. If you still need to sign in, make the call again for a new one.";
        let refusal = Page::refusal(StatusCode::GONE, "This link has ended", advice);
        refusal.with_link("See your sign-ins", self.address.home())
    }

    /// Logs a fault that is the operator's to mend. Its cause may name what is not the user's to see.
    pub fn failure(&self, what: &str, error: &anyhow::Error) -> Page {
        tracing::warn!(cause = format!("{error:#}"), "{what}");
        let advice =
            format!("Toolbay {what}. Try again, and if that fails, ask the operator, whose log has the cause.");
        Page::refusal(StatusCode::BAD_GATEWAY, "That did not work", &advice)
    }

    /// The user's place for each of the plugin's secrets that people sign in for.
    pub fn accounts_of(&self, principal: &Principal, plugin: &str) -> Vec<Account> {
        let connections = self.app().catalog.sign_in_connections();
        let subject = principal.subject.as_ref();
        let mut accounts = Account::all_of(connections, &self.config, &principal.tenant, subject, plugin);
        accounts.retain(|account| account.oauth.is_personal());
        accounts
    }

    pub fn account_for(&self, purpose: &LinkPurpose) -> Result<Account, Page> {
        let accounts = self.accounts_of(&purpose.user.principal, &purpose.plugin);
        accounts.into_iter().find(|account| account.secret.name == purpose.secret).ok_or_else(|| self.plugin_has_gone())
    }

    fn plugin_has_gone(&self) -> Page {
        let advice = "You no longer have this plugin, or it no longer needs you to sign in.";
        let refusal = Page::refusal(StatusCode::GONE, "There is nothing to sign in for", advice);
        refusal.with_link("See your sign-ins", self.address.home())
    }

    /// Gives the id of the link for this purpose, whose life starts over.
    pub async fn open_link(&self, visitor: &Visitor, purpose: &LinkPurpose) -> Result<String, Page> {
        let tenant = &visitor.access.tenant;
        let settings = self.config.settings(tenant.name(), &purpose.plugin).ok_or_else(|| self.plugin_has_gone())?;
        Ok(purpose.open_link(&self.app().store, tenant, settings).await?)
    }

    /// Ends a link with no sign-in, and so the calls that wait for it.
    pub async fn give_up(
        &self,
        link_id: &str,
        purpose: &LinkPurpose,
        account: &Account,
        verdict: Verdict,
        cause: &str,
    ) -> Result<(), Error> {
        keep_old_sign_in(account).await;
        self.app().store.sign_in_links.close(link_id).await.map_err(unavailable)?;
        purpose.record(&self.app().observer, verdict, Some(cause));
        Ok(())
    }
}
