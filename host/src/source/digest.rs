//! The digest that names a fetched file.

use anyhow::ensure;
use serde::{Deserialize, Serialize};
use sha2::Digest as _;
use std::fmt;

/// A SHA-256, as OCI writes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(format!("sha256:{}", hex::encode(sha2::Sha256::digest(bytes))))
    }

    pub fn hex(&self) -> &str {
        self.0.trim_start_matches("sha256:")
    }

    pub(super) fn check(&self, bytes: &[u8]) -> anyhow::Result<()> {
        let found = Self::of(bytes);
        ensure!(found == *self, "its digest is {found}, and should be {self}");
        Ok(())
    }
}

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_hex = |hex: &str| hex.len() == 64 && hex.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
        let is_valid = text.strip_prefix("sha256:").is_some_and(is_hex);
        if is_valid { Ok(Self(text)) } else { Err("a digest must be `sha256:` and 64 hex digits") }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}
