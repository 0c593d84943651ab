//! Checks JWTs against the issuer's keys, which may change at any time.

use crate::config::OAuth;
use crate::config::values::Name;
use crate::source::is_secure;
use anyhow::{Context, ensure};
use arc_swap::ArcSwapOption;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Validation};
use serde_json::Value;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};
use toolbay_protocol::Object;
use url::Url;

/// For clocks that differ.
const LEEWAY: u64 = 30;
/// How long a key that the issuer has withdrawn is still trusted, if the issuer can be reached.
const MAX_AGE: Duration = Duration::from_secs(300);
/// Tokens with made-up key ids must not make the host flood the issuer.
const MIN_GAP: Duration = Duration::from_secs(2);
const MAX_DOCUMENT: usize = 1 << 20;

pub struct Token {
    pub tenant: String,
    pub subject: String,
    pub scopes: Vec<String>,
    pub expiry: SystemTime,
}

pub enum Failure {
    Invalid(String),
    NoKeys,
}

#[derive(Clone, Default)]
pub struct Issuer {
    keys: Arc<ArcSwapOption<Keys>>,
    /// When the last fetch ended. Whoever holds this is fetching.
    tried: Arc<tokio::sync::Mutex<Option<Instant>>>,
}

struct Keys {
    source: Arc<OAuth>,
    fetched: Instant,
    all: Vec<Key>,
}

struct Key {
    id: Option<String>,
    /// The only one that it is for, if the JWKS says.
    algorithm: Option<Value>,
    public: DecodingKey,
}

impl Issuer {
    pub async fn verify(&self, oauth: &Arc<OAuth>, audiences: &[String], token: &str) -> Result<Token, Failure> {
        let invalid = |why: &str| Failure::Invalid(why.into());
        let header = jsonwebtoken::decode_header(token).map_err(|_| invalid("it is no signed JWT"))?;
        let is_listed = oauth.algorithms.as_ref().is_none_or(|allowed| allowed.contains(&header.alg));
        if header.alg.family() == AlgorithmFamily::Hmac || !is_listed {
            return Err(invalid("its algorithm is not allowed"));
        }
        let current = || self.keys_of(oauth);
        let attempt = |keys: &Keys| keys.decode(token, header.kid.as_ref(), header.alg, audiences);
        let mut decoded = None;
        if let Some(keys) = current() {
            decoded = attempt(&keys);
            if keys.fetched.elapsed() > MAX_AGE && self.tried.try_lock().is_ok() {
                tokio::spawn(self.clone().refresh(oauth.clone()));
            }
        }
        if decoded.is_none() {
            let _ = tokio::spawn(self.clone().refresh(oauth.clone())).await;
            decoded = attempt(&*current().ok_or(Failure::NoKeys)?);
        }
        let claims =
            decoded.ok_or_else(|| invalid("no key of the issuer's has signed it"))?.map_err(Failure::Invalid)?;

        let name = |claim: &str| {
            let nested = || {
                claims
                    .get(claim.split_once('.')?.0)?
                    .pointer(&format!("/{}", claim.split_once('.')?.1.replace('.', "/")))
            };
            let text = |value: &Value| value.as_str().map(String::from).or(value.as_u64().map(|id| id.to_string()));
            let name = claims.get(claim).or_else(nested).and_then(text).and_then(|name| name.parse::<Name>().ok());
            name.map(|name| name.0)
                .ok_or_else(|| invalid(&format!("its claim `{claim}` must be a name of 1 to 256 bytes")))
        };
        let scopes = match claims.get("scope").or(claims.get("scp")) {
            Some(Value::String(words)) => words.split(' ').map(String::from).collect(),
            Some(Value::Array(words)) => words.iter().filter_map(Value::as_str).map(String::from).collect(),
            _ => Vec::new(),
        };
        let seconds = claims.get("exp").and_then(Value::as_f64).unwrap_or_default().min(1e11) as u64;
        let expiry = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds + LEEWAY);
        Ok(Token { tenant: name(&oauth.tenant_claim)?, subject: name(&oauth.subject_claim)?, scopes, expiry })
    }

    /// Whether any token could be checked. If not, it asks the issuer, and waits for at most `timeout`.
    pub async fn has_keys(&self, oauth: &Arc<OAuth>, timeout: Duration) -> bool {
        if self.keys_of(oauth).is_none() && self.tried.try_lock().is_ok() {
            let _ = tokio::time::timeout(timeout, tokio::spawn(self.clone().refresh(oauth.clone()))).await;
        }
        self.keys_of(oauth).is_some()
    }

    fn keys_of(&self, oauth: &OAuth) -> Option<Arc<Keys>> {
        self.keys.load_full().filter(|keys| (&keys.source.issuer, &keys.source.jwks) == (&oauth.issuer, &oauth.jwks))
    }

    /// If it fails, the keys that the host has stay in use.
    async fn refresh(self, oauth: Arc<OAuth>) {
        let mut tried = self.tried.lock().await;
        if tried.is_some_and(|tried| tried.elapsed() < MIN_GAP) {
            return;
        }
        match fetch_keys(&oauth).await {
            Ok(all) => self.keys.store(Some(Arc::new(Keys { source: oauth, fetched: Instant::now(), all }))),
            Err(error) => tracing::error!(cause = format!("{error:#}"), "cannot get the keys of the OAuth issuer"),
        }
        *tried = Some(Instant::now());
    }
}

impl Keys {
    /// `None` if none of these keys has signed it.
    fn decode(
        &self,
        token: &str,
        id: Option<&String>,
        algorithm: Algorithm,
        audiences: &[String],
    ) -> Option<Result<Object, String>> {
        let mut rules = Validation::new(algorithm);
        rules.set_issuer(&[&self.source.issuer]);
        rules.set_audience(audiences);
        rules.set_required_spec_claims(&["exp", "iss", "aud"]);
        (rules.leeway, rules.validate_nbf) = (LEEWAY, true);
        let fits = |key: &&Key| {
            key.public.family() == algorithm.family()
                && id.is_none_or(|id| key.id.as_ref() == Some(id))
                && key.algorithm.as_ref().is_none_or(|only| *only == serde_json::json!(algorithm))
        };
        self.all.iter().filter(fits).find_map(|key| {
            let error = match jsonwebtoken::decode(token, &key.public, &rules) {
                Ok(token) => return Some(Ok(token.claims)),
                Err(error) => error,
            };
            Some(Err(match error.kind() {
                ErrorKind::InvalidSignature => return None,
                ErrorKind::ExpiredSignature => "it has expired".into(),
                ErrorKind::ImmatureSignature => "its time has not come".into(),
                ErrorKind::InvalidIssuer => "it is from another issuer".into(),
                ErrorKind::InvalidAudience => format!("its audience is not {}", audiences[0]),
                ErrorKind::MissingRequiredClaim(claim) => format!("it has no `{claim}`"),
                _ => "it is malformed".into(),
            }))
        })
    }
}

async fn fetch_keys(oauth: &OAuth) -> anyhow::Result<Vec<Key>> {
    let client = reqwest::Client::builder()
        .timeout(Duration::from_secs(5))
        .redirect(reqwest::redirect::Policy::none())
        .build()?;
    let address = match &oauth.jwks {
        Some(address) => address.0.0.clone(),
        None => discover(&client, &oauth.issuer).await?,
    };
    let set = get(&client, address).await?;
    // A key of a kind that is not known here does not spoil the others.
    let key = |given: &Value| {
        let jwk: Jwk = serde_json::from_value(given.clone()).ok()?;
        let signs = jwk.common.public_key_use.as_ref().is_none_or(|purpose| *purpose == PublicKeyUse::Signature);
        if !signs {
            return None;
        }
        let public = DecodingKey::from_jwk(&jwk).ok()?;
        Some(Key { id: jwk.common.key_id, algorithm: given.get("alg").cloned(), public })
    };
    Ok(set["keys"].as_array().context("its JWKS has no `keys`")?.iter().filter_map(key).collect())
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
