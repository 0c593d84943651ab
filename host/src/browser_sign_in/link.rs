//! A link that one user has been given, to sign in for one secret of one plugin.

use super::user::User;
use crate::config::Settings;
use crate::observe::{Observer, SignInEvent, Verdict};
use crate::store::{Store, unavailable};
use crate::tenant::Tenant;
use serde::{Deserialize, Serialize};
use std::time::Duration;
use toolbay_protocol::Error;

/// A link lasts this long from the last time that it was given, even if its call gives up sooner.
pub const LEAST_LINK_LIFE: Duration = Duration::from_secs(15 * 60);

/// What a link is for. The link itself is only a random id, which tells nothing and proves nothing.
#[derive(Clone, Serialize, Deserialize)]
pub struct LinkPurpose {
    pub user: User,
    pub plugin: String,
    pub secret: String,
}

impl LinkPurpose {
    /// Gives the id of the open link for this purpose, which is made if there is none.
    pub async fn open_link(&self, store: &Store, tenant: &Tenant, settings: &Settings) -> Result<String, Error> {
        let purpose = serde_json::to_string(self).expect("it is JSON");
        let _turn = tenant.share.query_turn().await.map_err(unavailable)?;
        store.sign_in_links.open(&purpose, settings.answer_timeout.max(LEAST_LINK_LIFE)).await.map_err(unavailable)
    }

    /// Puts what came of the sign-in in the audit log.
    pub fn record(&self, observer: &Observer, verdict: Verdict, cause: Option<&str>) {
        let account = Some((self.plugin.as_str(), self.secret.as_str()));
        let principal = &self.user.principal;
        observer.note_sign_in(&SignInEvent { principal, method: "sign-in", account, verdict, cause });
    }

    /// It is `None` unless the link is open.
    pub async fn of_link(store: &Store, id: &str) -> Result<Option<Self>, Error> {
        // Anyone can send an id, and PostgreSQL's text cannot hold everything that theirs can.
        if id.len() != 32 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        let purpose = store.sign_in_links.purpose_of(id).await.map_err(unavailable)?;
        Ok(purpose.and_then(|text| serde_json::from_str(&text).ok()))
    }
}
