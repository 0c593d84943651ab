//! The keys of the config that only a hosted Toolbay needs: TLS, the database, and what it reports.

use super::audit_claim::AuditClaimant;
use super::values::{Address, Size, Text, WebAddress};
use anyhow::{Context, bail};
use serde::Deserialize;
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::str::FromStr;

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
            (None, Some(name), None) => read_variable(name)?,
            (None, None, Some(file)) => read_file(file)?,
            _ => bail!("it needs one of `url`, `env` and `file`"),
        };
        Ok(url.trim_start_matches('\u{feff}').trim().into())
    }
}

/// Where the key to stored secrets is. The key itself never goes in the config.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SecretsKey {
    pub env: Option<String>,
    pub file: Option<PathBuf>,
}

impl FromStr for SecretsKey {
    type Err = &'static str;

    fn from_str(_: &str) -> Result<Self, Self::Err> {
        Err(r#"the key never goes in the config; write { env = "NAME" } or { file = "PATH" }"#)
    }
}

impl SecretsKey {
    pub fn text(&self) -> anyhow::Result<String> {
        match (&self.env, &self.file) {
            (Some(name), None) => read_variable(name),
            (None, Some(file)) => read_file(file),
            _ => bail!("it needs one of `env` and `file`"),
        }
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
    /// It is there if `file` is the one in the data folder, which only one config may have.
    #[serde(skip)]
    pub claimant: Option<AuditClaimant>,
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

/// The error never has the value, which is private.
fn read_variable(name: &str) -> anyhow::Result<String> {
    std::env::var(name).ok().with_context(|| format!("{name} is not set"))
}

fn read_file(file: &Path) -> anyhow::Result<String> {
    std::fs::read_to_string(file).with_context(|| format!("cannot read {file:?}"))
}
