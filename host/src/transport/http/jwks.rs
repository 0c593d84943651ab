//! Finds and reads the public keys of an OAuth issuer.

use crate::config::OAuth;
use crate::source::{USER_AGENT, is_secure};
use anyhow::{Context, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::DecodingKey;
use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk, PublicKeyUse};
use serde_json::Value;
use std::time::Duration;
use url::Url;

const MAX_DOCUMENT: usize = 1 << 20;

pub struct Key {
    pub id: Option<String>,
    /// The only algorithm that the key is for, if the JWKS says.
    pub algorithm: Option<Value>,
    pub public: DecodingKey,
}

pub async fn fetch_keys(oauth: &OAuth) -> anyhow::Result<Vec<Key>> {
    let client = reqwest::Client::builder()
        .user_agent(USER_AGENT)
        .timeout(Duration::from_secs(5))
        .redirect(reqwest::redirect::Policy::none())
        .build()?;
    let address = match &oauth.jwks {
        Some(address) => address.0.0.clone(),
        None => discover(&client, &oauth.issuer).await?,
    };
    let set = get(&client, address).await?;
    // A key of a kind that is not known here does not spoil the others.
    Ok(set["keys"].as_array().context("its JWKS has no `keys`")?.iter().filter_map(signing_key).collect())
}

fn signing_key(given: &Value) -> Option<Key> {
    let mut jwk: Jwk = serde_json::from_value(given.clone()).ok()?;
    let signs = jwk.common.public_key_use.as_ref().is_none_or(|purpose| *purpose == PublicKeyUse::Signature);
    if !signs {
        return None;
    }
    match &mut jwk.algorithm {
        AlgorithmParameters::RSA(key) => {
            key.n = canonical_number(&key.n, 0)?;
            key.e = canonical_number(&key.e, 0)?;
        }
        AlgorithmParameters::EllipticCurve(key) => {
            let width = match key.curve {
                EllipticCurve::P256 => 32,
                EllipticCurve::P384 => 48,
                _ => return None,
            };
            key.x = canonical_number(&key.x, width)?;
            key.y = canonical_number(&key.y, width)?;
        }
        _ => {}
    }
    let public = DecodingKey::from_jwk(&jwk).ok()?;
    Some(Key { id: jwk.common.key_id, algorithm: given.get("alg").cloned(), public })
}

/// Writes a key's number as RFC 7518 wants it: with no padding, and with only the leading zeros that fill `width`
/// bytes. Issuers that use a signed integer type add a zero byte, or leave one out.
fn canonical_number(encoded: &str, width: usize) -> Option<String> {
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(encoded.trim_end_matches('=')).ok()?;
    let significant = &bytes[bytes.iter().position(|byte| *byte != 0)?..];
    let mut canonical = vec![0; width.saturating_sub(significant.len())];
    canonical.extend(significant);
    Some(BASE64_URL_SAFE_NO_PAD.encode(canonical))
}

/// The address of the JWKS, by RFC 8414 or else by OpenID Connect.
async fn discover(client: &reqwest::Client, issuer: &str) -> anyhow::Result<Url> {
    let base = Url::parse(issuer)?;
    let path = base.path().trim_end_matches('/');
    let mut causes = Vec::new();
    for place in
        [format!("/.well-known/oauth-authorization-server{path}"), format!("{path}/.well-known/openid-configuration")]
    {
        let found = get(client, base.join(&place)?).await.and_then(|metadata| {
            ensure!(
                metadata["issuer"] == issuer,
                "it names the issuer {}, and the config must match that",
                metadata["issuer"]
            );
            let address = metadata["jwks_uri"].as_str().and_then(|address| Url::parse(address).ok());
            address.filter(is_secure).context("it has no https `jwks_uri`")
        });
        match found {
            Ok(address) => return Ok(address),
            Err(error) => causes.push(format!("{place}: {error:#}")),
        }
    }
    anyhow::bail!("{}", causes.join("; "))
}

async fn get(client: &reqwest::Client, address: Url) -> anyhow::Result<Value> {
    let mut response = client.get(address).send().await?;
    let mut body = Vec::new();
    ensure!(response.status().is_success(), "it answered {}", response.status());
    while let Some(chunk) = response.chunk().await? {
        body.extend(chunk);
        ensure!(body.len() <= MAX_DOCUMENT, "its answer is larger than 1 MiB");
    }
    toolbay_protocol::json::parse(&body).context("its answer is not JSON")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_keeps_only_the_zeros_that_fill_its_width() {
        assert_eq!(canonical_number("AAEAAQ==", 0).as_deref(), Some("AQAB"));
        assert_eq!(canonical_number("AAEAAQ", 3).as_deref(), Some("AQAB"));
        assert_eq!(canonical_number("AQAB", 4).as_deref(), Some("AAEAAQ"));
        assert_eq!(canonical_number("AAAA", 0), None);
    }
}
