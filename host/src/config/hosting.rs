//! The keys of the config that only a hosted Toolbay needs: OAuth, TLS, the database, and what it reports.

use super::values::{Address, Keyed, Scope, Size, Text, WebAddress};
use crate::source::is_secure;
use anyhow::{Context, bail, ensure};
use jsonwebtoken::{Algorithm, AlgorithmFamily};
use serde::Deserialize;
use std::convert::Infallible;
use std::path::PathBuf;
use std::str::FromStr;
use url::Url;

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct OAuth {
    /// As text, since a token's `iss` must equal it to the byte.
    pub issuer: String,
    pub jwks: Option<Text<WebAddress>>,
    pub audience: Option<String>,
    #[serde(default = "subject_claim")]
    pub tenant_claim: String,
    #[serde(default = "subject_claim")]
    pub subject_claim: String,
    pub algorithms: Option<Vec<Algorithm>>,
    /// For each scope, patterns of the names and URIs that it opens.
    #[serde(default)]
    pub scopes: Keyed<Scope, Vec<String>>,
}

fn subject_claim() -> String {
    "sub".into()
}

impl OAuth {
    /// Whether a token means as much now as it did under `old`.
    pub(super) fn upholds(&self, old: &Self) -> bool {
        let keeps_scopes = self.scopes.0.is_empty()
            || (!old.scopes.0.is_empty() && old.scopes.0.iter().all(|scope| self.scopes.0.contains(scope)));
        keeps_scopes
            && (&self.issuer, &self.jwks, &self.audience) == (&old.issuer, &old.jwks, &old.audience)
            && (&self.tenant_claim, &self.subject_claim) == (&old.tenant_claim, &old.subject_claim)
    }

    pub(super) fn check(&self) -> anyhow::Result<()> {
        let issuer = Url::parse(&self.issuer).context("`issuer` is not an address")?;
        ensure!(
            is_secure(&issuer) && self.jwks.as_ref().is_none_or(|jwks| is_secure(&jwks.0.0)),
            "`issuer` and `jwks` must be https, unless they are on loopback"
        );
        ensure!(
            self.algorithms.iter().flatten().all(|algorithm| algorithm.family() != AlgorithmFamily::Hmac),
            "`algorithms` cannot have HMAC, whose key anyone could read from the JWKS"
        );
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    pub cert: PathBuf,
    pub key: PathBuf,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Database {
    pub url: Option<String>,
    pub env: Option<String>,
    pub file: Option<PathBuf>,
    /// The certificates to trust, in place of the system's.
    pub ca: Option<PathBuf>,
}

impl FromStr for Database {
    type Err = Infallible;

    fn from_str(url: &str) -> Result<Self, Infallible> {
        Ok(Self { url: Some(url.into()), ..Self::default() })
    }
}

impl Database {
    pub fn url(&self) -> anyhow::Result<String> {
        let url = match (&self.url, &self.env, &self.file) {
            (Some(url), None, None) => url.clone(),
            (None, Some(name), None) => std::env::var(name).ok().with_context(|| format!("{name} is not set"))?,
            (None, None, Some(file)) => {
                std::fs::read_to_string(file).with_context(|| format!("cannot read {file:?}"))?
            }
            _ => bail!("it needs one of `url`, `env` and `file`"),
        };
        Ok(url.trim_start_matches('\u{feff}').trim().into())
    }
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Audit {
    pub enabled: Option<bool>,
    pub file: Option<PathBuf>,
    /// The size at which the file rotates.
    pub size: Option<Text<Size>>,
    pub arguments: bool,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Metrics {
    pub listen: Text<Address>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Traces {
    /// A collector's base address, or the full one for traces.
    pub endpoint: Text<WebAddress>,
    pub sample: Option<f64>,
}
