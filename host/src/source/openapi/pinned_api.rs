//! An OpenAPI plugin's input, and enough of what that says to offer grants and to show a later change.

use super::schemes::{OauthEndpoints, Scheme, SchemeKind};
use crate::source::digest::Digest;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};

/// What the lock file has of an API. Only `documents` decides what is served.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedApi {
    /// The root comes first, and then each file that it refers to.
    pub documents: Vec<PinnedDocument>,
    /// The addresses that the document gives. The first is the default.
    pub servers: Vec<String>,
    /// The addresses that single operations have in place of the default.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub operation_servers: BTreeSet<String>,
    pub schemes: Vec<Scheme>,
    pub security: Vec<SecurityRule>,
    /// By their names.
    pub operations: BTreeMap<String, PinnedOperation>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedDocument {
    /// A local file's says only where it is within the root's folder, so it is the same on every machine.
    pub url: String,
    pub digest: Digest,
}

/// What some operations accept as a credential.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SecurityRule {
    /// Each names the schemes that go together. An empty one needs no credential.
    pub choices: Vec<Vec<String>>,
    pub operation_count: usize,
}

/// It takes one line of the lock file, since an API may have thousands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PinnedOperation {
    pub method: String,
    pub path: String,
    /// It changes with anything that the document says of the operation.
    pub fingerprint: String,
}

impl PinnedApi {
    /// Where the document says that the token in this secret comes from. A secret that it does not name gets any token.
    pub fn oauth_endpoints(&self, secret: &str) -> Option<OauthEndpoints> {
        let endpoints_of = |scheme: &Scheme| match &scheme.kind {
            SchemeKind::Oauth(endpoints) => Some(endpoints.clone()),
            _ => None,
        };
        let mut own = self.schemes.iter().filter(|scheme| scheme.secret == secret);
        own.find_map(endpoints_of).or_else(|| self.schemes.iter().find_map(endpoints_of))
    }

    /// It stands for the input, whichever runtime reads that.
    pub fn digest(&self) -> Digest {
        let documents: Vec<_> = self.documents.iter().map(|document| json!([document.url, document.digest])).collect();
        Digest::of(json!(["openapi", documents]).to_string().as_bytes())
    }
}

impl TryFrom<String> for PinnedOperation {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let form = "an operation is its method, path and fingerprint";
        let (method, rest) = text.split_once(' ').ok_or(form)?;
        let (path, fingerprint) = rest.rsplit_once(' ').ok_or(form)?;
        Ok(Self { method: method.into(), path: path.into(), fingerprint: fingerprint.into() })
    }
}

impl From<PinnedOperation> for String {
    fn from(operation: PinnedOperation) -> Self {
        format!("{} {} {}", operation.method, operation.path, operation.fingerprint)
    }
}
