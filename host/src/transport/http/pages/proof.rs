//! Has a browser prove whose it is, in the way that the user's client does: with their key, or through the issuer.

use super::form::{Fields, form};
use super::page::Page;
use super::visit::{USER_COOKIE, Visit, Visitor};
use crate::browser_sign_in::{LEAST_LINK_LIFE, PendingProof, Proof, User};
use crate::config::Principal;
use crate::tenant::Access;
use crate::transport::http::auth::unknown_key;
use http::StatusCode;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use std::time::{Duration, SystemTime};
use toolbay_protocol::Error;
use toolbay_sandbox::SubjectKind;

/// How long a browser is taken for its user's, which is also how long it has to come back from the issuer.
const PROOF_LIFE: Duration = LEAST_LINK_LIFE;
const ISSUER_COOKIE: &str = "issuer";

/// A page that needs to know who its visitor is.
pub struct Destination<'a> {
    pub address: &'a str,
    /// The kind of user that it is for, unless it is for any.
    pub kind: Option<SubjectKind>,
}

/// What a browser keeps while it is at the issuer.
#[derive(Serialize, Deserialize)]
struct AtIssuer {
    pending: PendingProof,
    destination: String,
}

impl Destination<'_> {
    pub fn kind_of(proof: &Proof) -> Option<SubjectKind> {
        match proof {
            Proof::Anonymous => None,
            Proof::Key { .. } => Some(SubjectKind::Key),
            Proof::Token { .. } => Some(SubjectKind::Token),
        }
    }

    fn is_for(&self, kind: SubjectKind) -> bool {
        self.kind.is_none_or(|only| only == kind)
    }
}

/// The page that asks for the proof, perhaps after a `problem` with the last one.
pub fn page(visit: &Visit, destination: &Destination, problem: Option<(StatusCode, &str)>) -> Page {
    let has_keys = visit.config.tenants.as_ref().is_some_and(|tenants| !tenants.keys.is_empty());
    let issuer = visit.config.http.oauth.as_ref().and_then(|oauth| url::Url::parse(&oauth.issuer).ok());
    let key_form = html! {
        label for="key" { "The key that your client uses for this Toolbay" }
        input id="key" name="key" type="password" autocomplete="off" required autofocus;
        button.primary name="action" value="prove-by-key" { "Continue" }
    };
    let body = html! {
        @if let Some((_, problem)) = problem {
            p.warning role="alert" { (problem) }
        }
        p { "Toolbay keeps a sign-in for one user alone, so it must first know that this browser is yours." }
        @if destination.is_for(SubjectKind::Token) {
            @if let Some(issuer) = &issuer {
                // The issuer may remember the user who has just been refused.
                @let action = if problem.is_some() { "prove-anew-by-issuer" } else { "prove-by-issuer" };
                (form(&visit.cookies, html! {
                    button.primary name="action" value=(action) { "Continue with " (issuer.authority()) }
                }))
            }
        }
        @if destination.is_for(SubjectKind::Key) && (has_keys || issuer.is_none()) {
            (form(&visit.cookies, key_form))
            p.quiet {
                "Toolbay asks for your key only at " b { (visit.address.origin()) } ", where your client connects. "
                "A page like this at any other address is a fake."
            }
            p.quiet { "Never use a key that came with the link. Whoever sent it would get the use of your account." }
        }
    };
    let status = problem.map_or(StatusCode::OK, |(status, _)| status);
    Page::Shown { status, title: "Confirm who you are".into(), body }
}

/// Acts on a form of that page, or of [`footer`]. It is `None` for any other form.
pub async fn take_form(
    visit: &mut Visit,
    destination: &Destination<'_>,
    posted: &Fields,
) -> Option<Result<Page, Page>> {
    let has_issuer = visit.config.http.oauth.is_some();
    Some(match posted.get("action") {
        "prove-by-key" => prove_by_key(visit, destination, posted.get("key").trim()),
        "prove-by-issuer" if has_issuer => go_to_issuer(visit, destination, false).await,
        "prove-anew-by-issuer" if has_issuer => go_to_issuer(visit, destination, true).await,
        "leave" => {
            visit.cookies.remove(USER_COOKIE);
            Ok(Page::Redirect(destination.address.into()))
        }
        _ => return None,
    })
}

fn prove_by_key(visit: &mut Visit, destination: &Destination, key: &str) -> Result<Page, Page> {
    let Some(tenants) = &visit.config.tenants else { return Ok(Page::Redirect(destination.address.into())) };
    let key = key.strip_prefix("Bearer ").unwrap_or(key);
    match visit.site.access_by_key(tenants, key).and_then(|access| access.ok_or_else(unknown_key)) {
        Ok(access) => remember(visit, &access, destination.address),
        Err(refusal) => {
            let problem = format!("That did not work: {}.", Error::from(refusal).message);
            Err(page(visit, destination, Some((StatusCode::FORBIDDEN, &problem))))
        }
    }
}

async fn go_to_issuer(visit: &mut Visit, destination: &Destination<'_>, must_log_in: bool) -> Result<Page, Page> {
    let begun = visit.app().sign_in_pages.issuer.begin(&visit.config, &visit.address, must_log_in).await;
    let (url, pending) = begun.map_err(|error| visit.failure("cannot begin a sign-in at its issuer", &error))?;
    let kept = AtIssuer { pending, destination: destination.address.into() };
    let set = visit.cookies.set(ISSUER_COOKIE, &kept, PROOF_LIFE);
    set.map_err(|error| visit.failure("cannot seal a cookie", &error))?;
    Ok(Page::Redirect(url.into()))
}

pub async fn come_back_from_issuer(visit: &mut Visit, query: &str) -> Result<Page, Page> {
    let fields = Fields::parse(query.as_bytes());
    let config = visit.config.clone();
    let kept = visit.cookies.get::<AtIssuer>(ISSUER_COOKIE).filter(|kept| kept.pending.has_state(fields.get("state")));
    let (Some(kept), Some(tenants), Some(oauth)) = (kept, &config.tenants, &config.http.oauth) else {
        return Err(not_begun_here(visit));
    };
    visit.cookies.remove(ISSUER_COOKIE);
    let try_again = |page: Page| page.with_link("Try again", &kept.destination);
    if fields.get("error") == "access_denied" {
        let advice = "The issuer did not sign you in, so Toolbay cannot tell who you are.";
        return Err(try_again(Page::refusal(StatusCode::FORBIDDEN, "You are not signed in", advice)));
    }
    let finished = visit.app().sign_in_pages.issuer.finish(&config, kept.pending, query).await;
    let token = finished.map_err(|error| try_again(visit.failure("cannot finish a sign-in at its issuer", &error)))?;
    // The token is checked as a client's is, so the same tenant and subject come of it.
    let access = visit.site.access_by_token(tenants, oauth, &token).await;
    let access = access.map_err(|refusal| try_again(Error::from(refusal).into()))?;
    remember(visit, &access, &kept.destination)
}

/// For a browser that comes back from somewhere that these pages did not send it.
pub fn not_begun_here(visit: &Visit) -> Page {
    let advice = "It began in another browser, or has ended already, so nothing has changed. \
        If someone sent you this address, close the page. Otherwise open your own link again.";
    let refusal = Page::refusal(StatusCode::FORBIDDEN, "This sign-in is not in progress here", advice);
    refusal.with_link("See your sign-ins", visit.address.home())
}

fn remember(visit: &mut Visit, access: &Access, destination: &str) -> Result<Page, Page> {
    access.tenant.usage.count_requests(1)?;
    let mut life = PROOF_LIFE;
    if let Some(expiry) = access.expiry {
        life = life.min(expiry.duration_since(SystemTime::now()).unwrap_or_default());
    }
    let set = visit.cookies.set(USER_COOKIE, &User::of(access), life);
    set.map_err(|error| visit.failure("cannot seal a cookie", &error))?;
    Ok(Page::Redirect(destination.into()))
}

/// `bdi` keeps a name that is written from right to left from turning the text around it.
pub fn name_of(principal: &Principal) -> Markup {
    html! {
        @match &principal.subject {
            Some(subject) => { b { bdi { (subject.name()) } } " of " b { bdi { (&*principal.tenant) } } }
            None => "Whoever uses this Toolbay",
        }
    }
}

/// Says whose browser this is taken for, and lets them end that.
pub fn footer(visit: &Visit, visitor: &Visitor) -> Markup {
    html! {
        @if visitor.user.principal.subject.is_some() {
            footer.quiet {
                (form(&visit.cookies, html! {
                    span { "You are " (name_of(&visitor.user.principal)) "." }
                    button name="action" value="leave" { "Forget this browser" }
                }))
            }
        }
    }
}
