//! An API's security schemes, as the runtime reports them and the lock file keeps them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scheme {
    /// What the document calls it.
    pub name: String,
    /// The secret in which the runtime looks for its credential.
    pub secret: String,
    pub description: String,
    pub kind: SchemeKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum SchemeKind {
    Bearer,
    Basic,
    /// The runtime puts `prefix` before the value.
    Header {
        name: String,
        prefix: String,
    },
    Query {
        name: String,
    },
    Cookie {
        name: String,
    },
    Oauth(OauthEndpoints),
}

/// Where the document says that a person signs in. Like all of a document, it is untrusted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OauthEndpoints {
    pub discovery_url: Option<String>,
    pub authorization_url: Option<String>,
    pub token_url: Option<String>,
    pub has_client_credentials: bool,
    pub scopes: Vec<String>,
}

impl OauthEndpoints {
    /// It is false for a scheme that has only the implicit flow or the password flow.
    pub fn has_usable_flow(&self) -> bool {
        self.token_url.is_some() || self.discovery_url.is_some()
    }
}

impl SchemeKind {
    /// Where in a request the credential goes, as a grant spells that.
    pub fn place(&self) -> String {
        match self {
            Self::Bearer | Self::Basic | Self::Oauth(_) => "header:Authorization".into(),
            Self::Header { name, .. } => format!("header:{name}"),
            Self::Query { name } => format!("query:{name}"),
            Self::Cookie { .. } => "header:Cookie".into(),
        }
    }

    /// What a person must supply.
    pub fn describe(&self) -> String {
        match self {
            Self::Bearer => "a bearer token".into(),
            Self::Basic => "USER:PASSWORD".into(),
            Self::Header { name, prefix } if prefix.is_empty() => format!("a key for the header {name}"),
            Self::Header { name, prefix } => {
                format!("a key alone, which is sent in the header {name} after {prefix:?}")
            }
            Self::Query { name } => format!("a key for the query's {name}"),
            Self::Cookie { name } => format!("the value of the cookie {name}"),
            Self::Oauth(_) => "an OAuth token".into(),
        }
    }
}
