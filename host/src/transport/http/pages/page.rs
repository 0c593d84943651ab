//! The frame of every page, and the headers that keep a browser from doing more with it than show it.

use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, LOCATION};
use http::{HeaderValue, StatusCode};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};
use toolbay_protocol::Error;

const STYLE: &str = include_str!("style.css");

const PROTECTIONS: [(&str, &str); 6] = [
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("x-robots-tag", "noindex"),
];

/// What a browser is sent.
pub enum Page {
    Shown {
        status: StatusCode,
        title: String,
        body: Markup,
    },
    /// The browser goes on to this address.
    Redirect(String),
}

impl Page {
    pub fn new(title: impl Into<String>, body: Markup) -> Self {
        Self::Shown { status: StatusCode::OK, title: title.into(), body }
    }

    /// `advice` says what to do next.
    pub fn refusal(status: StatusCode, title: &str, advice: &str) -> Self {
        Self::Shown { status, title: title.into(), body: html! { p { (advice) } } }
    }

    /// Adds a way on to the end of the page.
    pub fn with_link(mut self, text: &str, address: &str) -> Self {
        if let Self::Shown { body, .. } = &mut self {
            *body = html! { (body) p { a href=(address) { (text) } } };
        }
        self
    }

    pub fn into_response(self, is_https: bool) -> Response {
        let mut response = match self {
            Self::Shown { status, title, body } => {
                let document = document(&title, &body).into_string();
                (status, [(CONTENT_TYPE, "text/html; charset=utf-8")], document).into_response()
            }
            Self::Redirect(address) => (StatusCode::SEE_OTHER, [(LOCATION, address)]).into_response(),
        };
        let headers = response.headers_mut();
        for (name, value) in PROTECTIONS {
            headers.insert(name, HeaderValue::from_static(value));
        }
        headers.insert(CONTENT_SECURITY_POLICY, security_policy(is_https).try_into().expect("it is ASCII"));
        response
    }
}

/// The host's errors are written for tenants to read.
impl From<Error> for Page {
    fn from(error: Error) -> Self {
        let status = if Error::STATUSES.contains(&error.code) { error.code as u16 } else { 500 };
        let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        Self::refusal(status, "Toolbay cannot go on", &format!("The reason is that {}.", error.message))
    }
}

fn document(title: &str, body: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " - Toolbay" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header { "Toolbay" }
                main {
                    h1 { (title) }
                    (body)
                }
            }
        }
    }
}

fn security_policy(is_https: bool) -> String {
    let style = BASE64_STANDARD.encode(Sha256::digest(STYLE));
    // Browsers apply `form-action` to every redirect that follows a form, and a provider may redirect to any host.
    let schemes = if is_https { "https:" } else { "https: http:" };
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; base-uri 'none'; frame-ancestors 'none'; form-action {schemes}"
    )
}
