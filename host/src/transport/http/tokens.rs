//! Checks JWTs against the issuer's keys, which may change at any time.

use super::claims;
use super::jwks::{Key, fetch_keys};
use super::token_kind::{TokenKind, is_bound_to_a_key};
use crate::config::{OAuth, Permissions};
use arc_swap::ArcSwapOption;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, AlgorithmFamily, Header, Validation};
use serde_json::Value;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

/// For clocks that differ.
const LEEWAY: u64 = 30;
/// How long a key that the issuer has withdrawn is still trusted, if the issuer can be reached.
const MAX_AGE: Duration = Duration::from_secs(300);
/// Tokens with made-up key ids must not make the host flood the issuer.
const MIN_GAP: Duration = Duration::from_secs(2);

pub struct Token {
    pub tenant: String,
    pub subject: String,
    pub permissions: Permissions,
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

impl Token {
    /// Reads a token whose signature, issuer and audience are good.
    fn read(header: &Header, claims: &Value, oauth: &OAuth) -> Result<Self, String> {
        let expiry = check_times(claims)?;
        match TokenKind::of(header.typ.as_deref(), claims) {
            TokenKind::Access => {}
            TokenKind::Id if oauth.accept_id_tokens => {}
            TokenKind::Id => return Err("it is an ID token; send the access token".into()),
            TokenKind::Other => return Err("it was made for another purpose; send the access token".into()),
        }
        if is_bound_to_a_key(claims) {
            return Err("it is bound to a key (`cnf`), whose proof Toolbay cannot check; send a bearer token".into());
        }
        Ok(Self {
            tenant: claims::tenant(claims, &oauth.tenant_claim)?,
            subject: claims::subject(claims, &oauth.subject_claim)?,
            permissions: claims::permissions(claims),
            expiry,
        })
    }
}

/// Gives the time at which the token stops being accepted.
///
/// `jsonwebtoken` cannot read a time with a fraction, because this build's JSON keeps numbers as their digits.
fn check_times(claims: &Value) -> Result<SystemTime, &'static str> {
    let time_of = |claim: &Value| match claim.as_f64() {
        Some(seconds) if seconds >= 0.0 => Ok(SystemTime::UNIX_EPOCH + Duration::from_secs_f64(seconds.min(1e11))),
        _ => Err("it is malformed"),
    };
    let now = SystemTime::now();
    let leeway = Duration::from_secs(LEEWAY);
    let expiry = time_of(claims.get("exp").ok_or("it has no `exp`")?)? + leeway;
    if expiry < now {
        return Err("it has expired");
    }
    if let Some(start) = claims.get("nbf")
        && time_of(start)? > now + leeway
    {
        return Err("its time has not come");
    }
    Ok(expiry)
}

impl Issuer {
    pub async fn verify(&self, oauth: &Arc<OAuth>, token: &str) -> Result<Token, Failure> {
        let invalid = |why: &str| Failure::Invalid(why.into());
        let header = jsonwebtoken::decode_header(token).map_err(|_| invalid("it is no signed JWT"))?;
        if !is_allowed(header.alg, oauth) {
            return Err(invalid("its algorithm is not allowed"));
        }
        let current = || self.keys_of(oauth);
        let attempt = |keys: &Keys| keys.decode(token, &header, oauth);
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
        let claims = decoded.ok_or_else(|| invalid("no key of the issuer's has signed it"))?;
        claims.and_then(|claims| Token::read(&header, &claims, oauth)).map_err(Failure::Invalid)
    }

    /// Whether any token could be checked. If not, it asks the issuer, and waits for at most `timeout`.
    pub async fn has_keys(&self, oauth: &Arc<OAuth>, timeout: Duration) -> bool {
        let has_usable_key = || self.keys_of(oauth).is_some_and(|keys| keys.has_usable_key(oauth));
        if !has_usable_key() && self.tried.try_lock().is_ok() {
            let _ = tokio::time::timeout(timeout, tokio::spawn(self.clone().refresh(oauth.clone()))).await;
        }
        has_usable_key()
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
            Ok(all) => {
                let keys = Keys { source: oauth, fetched: Instant::now(), all };
                if !keys.has_usable_key(&keys.source) {
                    tracing::error!("the OAuth issuer's JWKS has no signing key for an algorithm that is allowed");
                }
                // Even then the earlier keys go, since the issuer has withdrawn them.
                self.keys.store(Some(Arc::new(keys)));
            }
            Err(error) => tracing::error!(cause = format!("{error:#}"), "cannot get the keys of the OAuth issuer"),
        }
        *tried = Some(Instant::now());
    }
}

fn is_allowed(algorithm: Algorithm, oauth: &OAuth) -> bool {
    let is_listed = oauth.algorithms.as_ref().is_none_or(|allowed| allowed.contains(&algorithm));
    is_listed && algorithm.family() != AlgorithmFamily::Hmac
}

fn is_for(key: &Key, algorithm: Algorithm) -> bool {
    key.public.family() == algorithm.family()
        && key.algorithm.as_ref().is_none_or(|only| *only == serde_json::json!(algorithm))
}

impl Keys {
    fn has_usable_key(&self, oauth: &OAuth) -> bool {
        self.all.iter().any(|key| {
            let family = key.public.family();
            family.algorithms().iter().any(|algorithm| is_allowed(*algorithm, oauth) && is_for(key, *algorithm))
        })
    }

    /// `None` if none of these keys has signed it.
    fn decode(&self, token: &str, header: &Header, oauth: &OAuth) -> Option<Result<Value, String>> {
        let algorithm = header.alg;
        let mut issuers = vec![&oauth.issuer];
        issuers.extend(&oauth.issuer_aliases);
        let mut rules = Validation::new(algorithm);
        rules.set_issuer(&issuers);
        rules.set_audience(&oauth.audience);
        rules.set_required_spec_claims(&["iss", "aud"]);
        rules.validate_exp = false;
        let fits =
            |key: &&Key| is_for(key, algorithm) && header.kid.as_ref().is_none_or(|id| key.id.as_ref() == Some(id));
        self.all.iter().filter(fits).find_map(|key| {
            let error = match jsonwebtoken::decode(token, &key.public, &rules) {
                Ok(token) => return Some(Ok(token.claims)),
                Err(error) => error,
            };
            Some(Err(match error.kind() {
                ErrorKind::InvalidSignature => return None,
                ErrorKind::InvalidIssuer => "it is from another issuer".into(),
                ErrorKind::InvalidAudience => format!("its audience is not {}", oauth.audience[0]),
                ErrorKind::MissingRequiredClaim(claim) => format!("it has no `{claim}`"),
                _ => "it is malformed".into(),
            }))
        })
    }
}
