//! The page of a link, which says what a sign-in would allow, and sends the browser on only if its user agrees.

use super::callback::AtProvider;
use super::form::{Fields, form};
use super::page::Page;
use super::proof::{self, Destination};
use super::visit::{Visit, Visitor};
use crate::browser_sign_in::{LEAST_LINK_LIFE, LinkPurpose, Proof};
use crate::observe::{SignInEvent, Verdict};
use crate::random::random_id;
use crate::sign_in::{Account, CodeFlow, Provider};
use http::StatusCode;
use maud::html;

pub async fn serve(visit: &mut Visit, link_id: &str, posted: Option<Fields>) -> Result<Page, Page> {
    let purpose = visit.purpose_of(link_id).await?;
    let address = visit.address.link(link_id);
    let destination = Destination { address: &address, kind: Destination::kind_of(&purpose.user.proof) };
    if let Some(posted) = &posted
        && let Some(answer) = proof::take_form(visit, &destination, posted).await
    {
        return answer;
    }
    let Some(visitor) = visit.visitor()? else { return Ok(proof::page(visit, &destination, None)) };
    if visitor.user.principal != purpose.user.principal {
        return Err(refuse_other_user(visit, &visitor, &purpose, &destination));
    }
    let account = visit.account_for(&purpose)?;
    match &posted {
        None => ask(visit, &visitor, &purpose, &account, link_id).await,
        Some(posted) if posted.get("action") == "cancel" => {
            visit.give_up(link_id, &purpose, &account, Verdict::Cancelled, "the user cancelled").await?;
            Ok(Page::new("You have not signed in", html! { p { "Nothing has changed. You can close this page." } }))
        }
        Some(posted) => match visit.cookies.open(&consent_topic(link_id), posted.get("flow")) {
            Some(flow) => go_to_provider(visit, &visitor, &purpose, &account, link_id, flow).await,
            // The page has been open for too long, so its user is shown how things stand now.
            None => Ok(Page::Redirect(address)),
        },
    }
}

/// The page does not say whose the link is.
fn refuse_other_user(visit: &Visit, visitor: &Visitor, purpose: &LinkPurpose, destination: &Destination) -> Page {
    let principal = &visitor.user.principal;
    let mut account = None;
    if principal.tenant == purpose.user.principal.tenant {
        account = Some((purpose.plugin.as_str(), purpose.secret.as_str()));
    }
    let cause = Some("the link is another user's");
    let event = SignInEvent { principal, method: "sign-in", account, verdict: Verdict::Refused, cause };
    visit.app().observer.note_sign_in(&event);
    let problem = "This link was made for another user than this browser's. If someone sent it to you, close the page.";
    proof::page(visit, destination, Some((StatusCode::FORBIDDEN, problem)))
}

fn consent_topic(link_id: &str) -> String {
    format!("consent {link_id}")
}

/// The form carries the flow, so what the user agrees to is exactly what the provider is asked for.
async fn ask(
    visit: &Visit,
    visitor: &Visitor,
    purpose: &LinkPurpose,
    account: &Account,
    link_id: &str,
) -> Result<Page, Page> {
    let begun = async {
        let provider = Provider::discover(account).await?;
        let redirect = visit.address.callback(&purpose.plugin, &purpose.secret).parse()?;
        let flow = visitor.with_query_turn(CodeFlow::begin(account, &provider, &redirect)).await?;
        let sealed = visit.cookies.seal(&consent_topic(link_id), &flow, LEAST_LINK_LIFE)?;
        anyhow::Ok((provider.name(), flow.link(account, "")?.authority().to_owned(), flow, sealed))
    };
    let (provider, site, flow, sealed) = begun.await.map_err(|error| {
        purpose.record(&visit.app().observer, Verdict::Failed, Some("it could not begin at the provider"));
        visit.failure(&format!("cannot begin a sign-in for {}", purpose.plugin), &error)
    })?;
    let hosts: Vec<_> = account.secret.hosts.iter().map(ToString::to_string).collect();
    let body = html! {
        p { "The plugin will be able to act as you. Toolbay keeps the token, and the plugin never sees it." }
        dl {
            dt { "Plugin" } dd { (purpose.plugin) }
            dt { "Provider" } dd { bdi { (provider) } }
            dt { "Scopes" } dd {
                @if flow.scopes().is_empty() { "Those that the provider gives by default" }
                @for scope in flow.scopes() { code { (scope) } " " }
            }
            dt { "Used at" } dd { (hosts.join(", ")) }
            dt { "For" } dd { (proof::name_of(&visitor.user.principal)) }
        }
        p.quiet {
            "Go on only if you asked for this yourself."
            // A remote server chooses its own provider, whose page could copy the one that has just taken the key.
            @if matches!(visitor.user.proof, Proof::Key { .. }) {
                " The next page is the provider's. Never enter your Toolbay key there."
            }
        }
        (form(&visit.cookies, html! {
            input type="hidden" name="flow" value=(sealed);
            button.primary name="action" value="continue" { "Continue to " (site) }
            button name="action" value="cancel" { "Cancel" }
        }))
        (proof::footer(visit, visitor))
    };
    Ok(Page::new(format!("Sign in for {}", purpose.plugin), body))
}

async fn go_to_provider(
    visit: &mut Visit,
    visitor: &Visitor,
    purpose: &LinkPurpose,
    account: &Account,
    link_id: &str,
    flow: CodeFlow,
) -> Result<Page, Page> {
    // The link must not expire while its user is at the provider.
    if visit.open_link(visitor, purpose).await? != link_id {
        return Err(visit.link_has_ended());
    }
    let state = random_id();
    let url =
        flow.link(account, &state).map_err(|error| visit.failure("cannot make the provider's address", &error))?;
    let kept = AtProvider { flow, state, link_id: link_id.into(), user: visitor.user.clone() };
    let set = visit.cookies.set(&AtProvider::topic(&purpose.plugin, &purpose.secret), &kept, LEAST_LINK_LIFE);
    set.map_err(|error| visit.failure("cannot seal a cookie", &error))?;
    Ok(Page::Redirect(url.into()))
}
