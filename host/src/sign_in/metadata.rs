//! An issuer's metadata, as RFC 8414 and OpenID Connect publish it.

use super::web::{Web, excerpt};
use anyhow::{Context, ensure};
use serde::Deserialize;
use url::Url;

const OAUTH: &str = "oauth-authorization-server";
const OPENID: &str = "openid-configuration";

/// Its addresses have yet to be checked.
#[derive(Clone, Default, Deserialize)]
pub(super) struct Metadata {
    /// It is `None` for endpoints that come from no metadata document.
    pub issuer: Option<String>,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: String,
    pub device_authorization_endpoint: Option<String>,
    pub registration_endpoint: Option<String>,
    pub revocation_endpoint: Option<String>,
    pub scopes_supported: Option<Vec<String>>,
    pub code_challenge_methods_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub client_id_metadata_document_supported: Option<bool>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
}

/// The address `/.well-known/NAME/PATH` at the origin of `url`.
pub(super) fn well_known(url: &Url, name: &str, path: &str) -> Url {
    with_path(url, &format!("/.well-known/{name}{}", path.trim_end_matches('/')))
}

fn with_path(url: &Url, path: &str) -> Url {
    let mut url = url.clone();
    url.set_path(path);
    url.set_query(None);
    url.set_fragment(None);
    url
}

/// Where an issuer's metadata may be, in the order that MCP gives.
fn places_for(issuer: &Url) -> Vec<Url> {
    let path = issuer.path().trim_end_matches('/');
    let appended = with_path(issuer, &format!("{path}/.well-known/{OPENID}"));
    let mut places = vec![well_known(issuer, OAUTH, path), well_known(issuer, OPENID, path), appended];
    places.dedup();
    places
}

/// Servers disagree with themselves on the slash at the end, and it never leads to another party.
pub(super) fn is_same_issuer(first: &str, second: &str) -> bool {
    first.trim_end_matches('/') == second.trim_end_matches('/')
}

/// It is `None` if the issuer publishes none.
pub(super) async fn of_issuer(web: &Web, issuer: &str) -> anyhow::Result<Option<Metadata>> {
    for place in places_for(&web.address(issuer)?) {
        let Some(metadata) = web.document::<Metadata>(&place).await? else { continue };
        let named = metadata.issuer.as_deref().unwrap_or_default();
        ensure!(is_same_issuer(named, issuer), mismatch(&place, named));
        return Ok(Some(metadata));
    }
    Ok(None)
}

/// The metadata at an address that a document gives, which must be one of its issuer's own.
pub(super) async fn at(web: &Web, address: &str) -> anyhow::Result<Metadata> {
    let place = web.address(address)?;
    let metadata: Metadata = web.document(&place).await?.with_context(|| format!("{place} has no OAuth metadata"))?;
    let named = metadata.issuer.as_deref().unwrap_or_default();
    ensure!(Url::parse(named).is_ok_and(|issuer| issuer.origin() == place.origin()), mismatch(&place, named));
    Ok(metadata)
}

fn mismatch(place: &Url, named: &str) -> String {
    format!(
        "the metadata at {place} is that of another issuer, {:?}\nIf that is the right one, name it with `--issuer`.",
        excerpt(named)
    )
}

#[cfg(test)]
mod tests {
    fn paths(issuer: &str) -> Vec<String> {
        super::places_for(&issuer.parse().unwrap()).iter().map(|place| place.path().to_owned()).collect()
    }

    #[test]
    fn an_issuer_with_a_path_has_three_places_and_one_without_has_two() {
        let with_path = [
            "/.well-known/oauth-authorization-server/team",
            "/.well-known/openid-configuration/team",
            "/team/.well-known/openid-configuration",
        ];
        assert_eq!(paths("https://a.example/team/"), with_path);
        let at_root = ["/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"];
        assert_eq!(paths("https://a.example"), at_root);
    }
}
