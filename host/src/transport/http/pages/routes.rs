//! Which page answers for which path.

use super::cookies::Cookies;
use super::form::Fields;
use super::page::Page;
use super::visit::Visit;
use super::{callback, consent, home, proof};
use crate::browser_sign_in::PAGES_PATH;
use crate::transport::http::site::Site;
use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use http::request::Parts;
use http::{Method, StatusCode};
use toolbay_protocol::Error;

pub fn has_path(path: &str) -> bool {
    path.strip_prefix(PAGES_PATH).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub async fn serve(site: &'static Site, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let app = &site.server.app;
    let config = site.config();
    let address = match app.sign_in_pages.address(&config) {
        Ok(address) => address,
        Err(cause) => return Page::from(Error::new(Error::BUSY, cause)).into_response(true),
    };
    let cookies = Cookies::new(&head.headers, &address, app.store.data.keyring());
    let mut visit = Visit { site, config, address, cookies };
    let page = answer(&mut visit, &head, body).await.unwrap_or_else(|refusal| refusal);
    let mut response = page.into_response(visit.address.is_https());
    visit.cookies.add_changes_to(response.headers_mut());
    response
}

async fn answer(visit: &mut Visit, head: &Parts, body: Body) -> Result<Page, Page> {
    visit.check_host_is_fit(&head.headers)?;
    let posted = match head.method {
        Method::GET | Method::HEAD => None,
        Method::POST => Some(Fields::posted(&head.headers, body, &visit.address, &visit.cookies).await?),
        _ => return Err(Page::refusal(StatusCode::METHOD_NOT_ALLOWED, "No such request", "Open this in a browser.")),
    };
    let query = head.uri.query().unwrap_or_default();
    let path = head.uri.path()[PAGES_PATH.len()..].trim_matches('/');
    let is_get = head.method == Method::GET;
    let segments: Vec<_> = path.split('/').collect();
    match segments[..] {
        [""] => home::serve(visit, posted).await,
        ["issuer"] if is_get => proof::come_back_from_issuer(visit, query).await,
        ["callback", plugin, secret] if is_get => callback::serve(visit, plugin, secret, query).await,
        [link_id] => consent::serve(visit, link_id, posted).await,
        _ => {
            let refusal = Page::refusal(StatusCode::NOT_FOUND, "No such page", "Check that you have the whole link.");
            Err(refusal.with_link("See your sign-ins", visit.address.home()))
        }
    }
}
