//! Fills in the URL and the headers of a request.

use super::body::UncheckedBody;
use super::fields::{PairsOf, fill_pairs};
use super::findings::{Escaping, Findings, Spot};
use crate::call_context::CallContext;
use crate::network::Destination;
use crate::place::Place;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{HeaderName, HeaderValue};
use http::request::Parts;
use hyper::body::Body;
use wasmtime_wasi_http::{Error, WasiBody};

/// Fills in `head`. If the body has yet to be checked, the verdict waits for that, so that one denial can name
/// every place which the request needs.
pub(crate) fn fill_head(
    call: &CallContext,
    destination: &Destination,
    head: &mut Parts,
    body: &WasiBody,
) -> Result<Option<UncheckedBody>, Error> {
    if call.secrets.is_empty() {
        return Ok(None);
    }
    let mut findings = Findings::new(destination.clone());
    findings.note_all(call, head.uri.path().as_bytes(), "the path");
    fill_query(call, &mut findings, head);
    for (name, header) in &mut head.headers {
        fill_header(call, &mut findings, name, header);
    }
    if body.is_end_stream() {
        findings.report(call)?;
        return Ok(None);
    }
    Ok(Some(UncheckedBody::new(findings)))
}

fn fill_query(call: &CallContext, findings: &mut Findings, head: &mut Parts) {
    let Some(query) = head.uri.query() else { return };
    let Some(filled) = fill_pairs(call, findings, query.as_bytes(), PairsOf::Query) else { return };
    let path_and_query = [head.uri.path().as_bytes(), b"?", &filled].concat();
    match http::uri::Builder::from(head.uri.clone()).path_and_query(path_and_query).build() {
        Ok(uri) => head.uri = uri,
        Err(_) => findings.fail("with its secret, the URL would be too long".into()),
    }
}

fn fill_header(call: &CallContext, findings: &mut Findings, name: &HeaderName, header: &mut HeaderValue) {
    let spot = Spot::Place(Place::Header(name.clone()));
    let as_text = findings.fill(call, header.as_bytes(), &spot, Escaping::LikePlaceholder);
    let Some(filled) = as_text.or_else(|| fill_login(call, findings, header, &spot)) else { return };
    match HeaderValue::try_from(filled) {
        Ok(value) => {
            *header = value;
            header.set_sensitive(true);
        }
        Err(_) => findings.fail(format!("its secret has characters that cannot go into the header {name}")),
    }
}

/// Fills in a header whose last word is Base64, as that of a Basic login is.
fn fill_login(call: &CallContext, findings: &mut Findings, header: &HeaderValue, spot: &Spot) -> Option<Vec<u8>> {
    let text = header.to_str().ok()?.trim_end();
    let (scheme, encoded) = text.split_at(text.rfind([' ', '\t']).map_or(0, |space| space + 1));
    let login = BASE64_STANDARD.decode(encoded).ok()?;
    let filled = findings.fill(call, &login, spot, Escaping::Never)?;
    Some(format!("{scheme}{}", BASE64_STANDARD.encode(filled)).into_bytes())
}
