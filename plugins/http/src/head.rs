//! Makes a request of a method, a URL, a query and headers.

use crate::arguments::Fields;
use result_budget::excerpt;
use toolbay_sdk::{Error, Result};
use url::Url;
use web_api::Request;

const DEFAULT_ACCEPT: &str = "application/json, */*;q=0.8";

pub fn request(method: &str, url: &str, query: Option<&Fields>, headers: Option<&Fields>) -> Result<Request> {
    let mut request = Request::new(method, parse_url(url)?);
    if let Some(query) = query {
        for (key, value) in query.pairs("query")? {
            // Not every server reads `+` as a space, and every one reads `%20`.
            let pair = url::form_urlencoded::Serializer::new(String::new()).append_pair(&key, &value).finish();
            let pair = pair.replace('+', "%20");
            let joined = match request.url.query() {
                None | Some("") => pair,
                Some(earlier) => format!("{earlier}&{pair}"),
            };
            request.url.set_query(Some(&joined));
        }
    }
    if let Some(headers) = headers {
        for (name, value) in headers.pairs("headers")? {
            add_header(&mut request, name.to_ascii_lowercase(), value);
        }
    }
    // The length is that of the body, whatever the caller has counted.
    request.headers.retain(|(name, _)| name != "content-length");
    set_default(&mut request, "accept", DEFAULT_ACCEPT);
    Ok(request)
}

/// Sets a header unless the caller has. `name` is in lower case.
pub fn set_default(request: &mut Request, name: &str, value: &str) {
    if !request.headers.iter().any(|(other, _)| other == name) {
        request.headers.push((name.into(), value.into()));
    }
}

/// Several values of one name share a line, which means the same in HTTP.
fn add_header(request: &mut Request, name: String, value: String) {
    let separator = if name == "cookie" { "; " } else { ", " };
    match request.headers.iter_mut().find(|(other, _)| *other == name) {
        Some((_, earlier)) => *earlier = format!("{earlier}{separator}{value}"),
        None => request.headers.push((name, value)),
    }
}

fn parse_url(given: &str) -> Result<Url> {
    let web_url = Url::parse(given).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    web_url.ok_or_else(|| {
        Error::invalid_arguments(format!("{:?} is not a URL that begins with https:// or http://", excerpt(given)))
    })
}
