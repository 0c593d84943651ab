//! The page that lists a user's sign-ins, where they can sign out or sign in as someone else.

use super::form::{Fields, form};
use super::page::Page;
use super::proof::{self, Destination};
use super::visit::{Visit, Visitor};
use crate::browser_sign_in::LinkPurpose;
use crate::observe::{SignInEvent, Verdict};
use crate::sign_in::{Account, Reason, Revocation, Status, sign_out, status};
use crate::store::unavailable;
use maud::{Markup, html};

pub async fn serve(visit: &mut Visit, posted: Option<Fields>) -> Result<Page, Page> {
    let address = visit.address.home().to_owned();
    let destination = Destination { address: &address, kind: None };
    if let Some(posted) = &posted
        && let Some(answer) = proof::take_form(visit, &destination, posted).await
    {
        return answer;
    }
    let Some(visitor) = visit.visitor()? else { return Ok(proof::page(visit, &destination, None)) };
    let Some(posted) = posted else { return list(visit, &visitor).await };

    let plugin = posted.get("plugin").into();
    let purpose = LinkPurpose { user: visitor.user.clone(), plugin, secret: posted.get("secret").into() };
    let account = visit.account_for(&purpose)?;
    if posted.get("action") == "sign-out" {
        return Ok(sign_out_of(visit, &visitor, &purpose, &account).await?.with_link("See your sign-ins", &address));
    }
    let link_id = visit.open_link(&visitor, &purpose).await?;
    Ok(Page::Redirect(visit.address.link(&link_id)))
}

async fn list(visit: &Visit, visitor: &Visitor) -> Result<Page, Page> {
    let principal = &visitor.user.principal;
    let mut sections = Vec::new();
    for plugin in visit.config.roster(&principal.tenant).into_iter().flat_map(|roster| roster.plugins.keys()) {
        let accounts = visit.accounts_of(principal, plugin);
        for account in &accounts {
            let _turn = visitor.access.tenant.share.query_turn().await.map_err(unavailable)?;
            sections.push(section(visit, account, status(account).await.ok(), accounts.len() > 1));
        }
    }
    let body = html! {
        @if sections.is_empty() {
            p { "None of your plugins needs you to sign in." }
        } @else {
            p.quiet { "To use another account, first sign out of this one on the provider's own site." }
        }
        @for section in sections { (section) }
        (proof::footer(visit, visitor))
    };
    Ok(Page::new("Your sign-ins", body))
}

/// `status` is `None` if what is stored cannot be read.
fn section(visit: &Visit, account: &Account, status: Option<Status>, names_secret: bool) -> Markup {
    let is_signed_in = matches!(status, Some(Status::SignedIn { .. }));
    let has_nothing = matches!(status, Some(Status::MustSignIn(Reason::NotSignedIn)));
    html! {
        section {
            h2 { (account.plugin) @if names_secret { " (" (account.secret.name) ")" } }
            p.quiet {
                @match &status {
                    Some(Status::SignedIn { issuer, .. }) => { "Signed in at " bdi { (issuer) } }
                    Some(_) if has_nothing => "Not signed in",
                    Some(_) => "The sign-in has ended",
                    None => "The sign-in cannot be read",
                }
            }
            (form(&visit.cookies, html! {
                input type="hidden" name="plugin" value=(account.plugin);
                input type="hidden" name="secret" value=(account.secret.name);
                @if is_signed_in {
                    button name="action" value="sign-in" { "Use another account" }
                } @else {
                    button.primary name="action" value="sign-in" { "Sign in" }
                }
                @if !has_nothing {
                    button name="action" value="sign-out" { "Sign out" }
                }
            }))
        }
    }
}

async fn sign_out_of(visit: &Visit, visitor: &Visitor, purpose: &LinkPurpose, account: &Account) -> Result<Page, Page> {
    let signed_out = visitor.with_query_turn(sign_out(account)).await;
    let revocation = signed_out.map_err(|error| visit.failure("cannot delete a sign-in", &error))?;
    let plugin = purpose.plugin.as_str();
    if let Some(Revocation::Failed(error)) = &revocation {
        tracing::warn!(plugin, tenant = account.tenant, cause = format!("{error:#}"), "cannot revoke a token");
    }
    if revocation.is_some() {
        let principal = &purpose.user.principal;
        let account = Some((plugin, purpose.secret.as_str()));
        let event = SignInEvent { principal, method: "sign-out", account, verdict: Verdict::Ok, cause: None };
        visit.app().observer.note_sign_in(&event);
    }
    let body = html! {
        p { "Toolbay has deleted your token for " b { (plugin) } "." }
        @if matches!(revocation, Some(Revocation::NotOffered | Revocation::Failed(_))) {
            p { "The provider has not revoked it. To end it there too, use the provider's own settings." }
        }
    };
    Ok(Page::new("You are signed out", body))
}
