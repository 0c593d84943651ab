//! The forms on the pages: how they are written, and how what a browser posts is read.

use super::cookies::Cookies;
use super::page::Page;
use crate::browser_sign_in::PagesAddress;
use axum::body::Body;
use http::header::ORIGIN;
use http::{HeaderMap, StatusCode};
use maud::{Markup, html};
use std::collections::HashMap;
use std::time::Duration;

const MAX_FORM: usize = 16 << 10;
const FORM_TIMEOUT: Duration = Duration::from_secs(10);

/// The fields of a form, or of a query.
pub struct Fields(HashMap<String, String>);

/// A form that posts to the page that it is on. Each of its buttons gives the field `action`.
pub fn form(cookies: &Cookies, contents: Markup) -> Markup {
    html! {
        form method="post" {
            input type="hidden" name="form-token" value=(cookies.form_token());
            (contents)
        }
    }
}

impl Fields {
    pub fn parse(encoded: &[u8]) -> Self {
        Self(url::form_urlencoded::parse(encoded).into_owned().collect())
    }

    /// Reads a form, if it comes from one of these pages in this browser.
    pub async fn posted(
        headers: &HeaderMap,
        body: Body,
        address: &PagesAddress,
        cookies: &Cookies,
    ) -> Result<Self, Page> {
        let Ok(Ok(encoded)) = tokio::time::timeout(FORM_TIMEOUT, axum::body::to_bytes(body, MAX_FORM)).await else {
            let advice = "It was too large, or did not arrive in time. Go back, and try again.";
            return Err(Page::refusal(StatusCode::BAD_REQUEST, "The form could not be read", advice));
        };
        let fields = Self::parse(&encoded);
        if is_from_another_site(headers, address) || fields.get("form-token") != cookies.form_token() {
            let advice = "It did not come from this site, or your browser keeps no cookies for it. \
                Open your link again, and allow cookies.";
            let refusal = Page::refusal(StatusCode::FORBIDDEN, "The form was refused", advice);
            return Err(refusal.with_link("See your sign-ins", address.home()));
        }
        Ok(fields)
    }

    /// A field that is missing is empty.
    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }
}

fn is_from_another_site(headers: &HeaderMap, address: &PagesAddress) -> bool {
    let says_so = headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin");
    // A page that sends no referrer gives `null` as its origin, even to its own site.
    says_so || headers.get(ORIGIN).is_some_and(|origin| origin != "null" && *origin != address.origin())
}
