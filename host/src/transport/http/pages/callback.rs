//! The page to which a provider sends the browser back.

use super::form::Fields;
use super::page::Page;
use super::proof::not_begun_here;
use super::visit::Visit;
use crate::app::App;
use crate::browser_sign_in::{LinkPurpose, User};
use crate::observe::Verdict;
use crate::sign_in::{Account, CodeFlow};
use http::StatusCode;
use maud::html;
use serde::{Deserialize, Serialize};
use toolbay_protocol::Error;

/// What a browser keeps from its user's consent until it comes back. No other browser can finish the flow.
#[derive(Serialize, Deserialize)]
pub struct AtProvider {
    pub flow: CodeFlow,
    pub state: String,
    pub link_id: String,
    /// Whose the browser had proved to be.
    pub user: User,
}

impl AtProvider {
    /// The topic of its cookie. It is found by the callback's own path, so an answer at another path finds nothing.
    pub fn topic(plugin: &str, secret: &str) -> String {
        format!("flow {plugin} {secret}")
    }
}

pub async fn serve(visit: &mut Visit, plugin: &str, secret: &str, query: &str) -> Result<Page, Page> {
    let fields = Fields::parse(query.as_bytes());
    let topic = AtProvider::topic(plugin, secret);
    let Some(kept) = visit.cookies.get::<AtProvider>(&topic).filter(|kept| kept.state == fields.get("state")) else {
        return Err(not_begun_here(visit));
    };
    visit.cookies.remove(&topic);
    if visit.admit(kept.user)?.is_none() {
        return Err(visit.link_has_ended());
    }
    let purpose = visit.purpose_of(&kept.link_id).await?;
    let account = visit.account_for(&purpose)?;
    if fields.get("error") == "access_denied" {
        visit.give_up(&kept.link_id, &purpose, &account, Verdict::Refused, "it was refused at the provider").await?;
        let advice = "The sign-in was refused at the provider, so nothing has changed. You can close this page.";
        return Err(Page::refusal(StatusCode::FORBIDDEN, "You have not signed in", advice));
    }

    // It is a task, so that a browser that leaves cannot part a stored token from its audit line.
    let finishing = finish(visit.app(), kept.flow, query.to_owned(), account, purpose.clone(), kept.link_id.clone());
    if let Err(error) = tokio::spawn(finishing).await.map_err(|_| Error::panicked())? {
        let failure = visit.failure(&format!("cannot finish a sign-in for {plugin}"), &error);
        return Err(failure.with_link("Try again", &visit.address.link(&kept.link_id)));
    }
    let body =
        html! { p { b { (plugin) } " can now act for you. You can close this page, and go back to your client." } };
    Ok(Page::new("You are signed in", body).with_link("See your sign-ins", visit.address.home()))
}

/// After a failure the link stays open, and its calls go on waiting.
async fn finish(
    app: &App,
    flow: CodeFlow,
    query: String,
    account: Account,
    purpose: LinkPurpose,
    link_id: String,
) -> anyhow::Result<()> {
    let stored = async {
        let sign_in = flow.finish(&account, &query).await?;
        // The operator may have removed the user while the provider was answering.
        anyhow::ensure!(purpose.user.access(&app.catalog).is_some(), "the user's access has been revoked");
        sign_in.store(&account).await
    };
    if let Err(error) = stored.await {
        purpose.record(&app.observer, Verdict::Failed, Some("the provider's answer gave no token"));
        return Err(error);
    }
    purpose.record(&app.observer, Verdict::Ok, None);
    // If this fails, the calls find the token when they next look, and the link expires.
    let _ = app.store.sign_in_links.close(&link_id).await;
    Ok(())
}
