//! A user of the HTTP transport, in a form that outlasts the request that showed who they are.

use crate::catalog::Catalog;
use crate::config::{Credential, OAuth, Principal};
use crate::tenant::Access;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

#[derive(Clone, Serialize, Deserialize)]
pub struct User {
    pub principal: Principal,
    pub proof: Proof,
}

/// How a user showed who they are. It holds nothing that could be used to show that again.
#[derive(Clone, Serialize, Deserialize)]
pub enum Proof {
    /// The host has no tenants, and so has one user.
    Anonymous,
    Key {
        digest: String,
    },
    /// `naming` stands for the settings that decide whose name a token has.
    Token {
        naming: String,
    },
}

impl User {
    /// It is `None` for whoever started this process, who has a terminal and needs no page.
    pub fn of(access: &Access) -> Option<Self> {
        let proof = match access.credential() {
            Credential::Local => return None,
            Credential::Anonymous => Proof::Anonymous,
            Credential::Key(digest, _) => Proof::Key { digest: digest.to_string() },
            Credential::Token(oauth) => Proof::Token { naming: naming_of(oauth) },
        };
        Some(Self { principal: access.principal.clone(), proof })
    }

    /// It is `None` once the key has been revoked or has expired, the tenant is suspended, or the issuer has changed.
    pub fn access(&self, catalog: &Catalog) -> Option<Access> {
        let config = catalog.config();
        let credential = match &self.proof {
            Proof::Anonymous => Credential::Anonymous,
            Proof::Key { digest } => Credential::Key(digest.parse().ok()?, self.principal.clone()),
            Proof::Token { naming } => {
                Credential::Token(config.http.oauth.clone().filter(|oauth| naming_of(oauth) == *naming)?)
            }
        };
        if !config.honours(&self.principal.tenant, &credential) {
            return None;
        }
        catalog.access(self.principal.clone(), &credential)
    }
}

fn naming_of(oauth: &OAuth) -> String {
    let settings = json!([oauth.issuer, oauth.tenant_claim, oauth.subject_claim]);
    hex::encode(Sha256::digest(settings.to_string()))
}
