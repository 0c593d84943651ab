//! What a document says of its API as a whole.

use serde::{Deserialize, Serialize};

/// The key of an [`Api`] in the archive.
pub const API_KEY: &str = "api";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Api {
    pub title: String,
    pub version: String,
    /// The start of the document's description.
    pub description: String,
    /// The absolute addresses that the document gives, with their variables filled in. The first is the default.
    pub servers: Vec<String>,
    /// The path of the first server, such as `/api/v1`. It is known even where the document names no host.
    pub base_path: String,
    pub schemes: Vec<Scheme>,
}

/// One way in which the API lets a caller prove who it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scheme {
    /// Its name in the document.
    pub name: String,
    /// The name of the secret that holds its credential. Every scheme that takes a bearer token has `TOKEN`.
    pub secret: String,
    pub description: String,
    pub kind: SchemeKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum SchemeKind {
    Bearer,
    /// The secret is `USER:PASSWORD`.
    Basic,
    /// The secret goes in this header, after `prefix`.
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
    /// A bearer token that a sign-in gives.
    Oauth(OauthEndpoints),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OauthEndpoints {
    /// The address of OpenID Connect's metadata.
    pub discovery_url: Option<String>,
    pub authorization_url: Option<String>,
    pub token_url: Option<String>,
    pub has_client_credentials: bool,
    /// The scopes that its operations ask for.
    pub scopes: Vec<String>,
}
