//! The settings of a secret whose value is an OAuth token. The host acts on them, and the sandbox only carries them.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use url::Url;

/// A secret's `oauth` table, apart from its client secret. The host finds out whatever is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OAuth {
    /// The `source` of the plugin. A token is good only for the plugin that it was issued for.
    pub plugin_source: Option<String>,
    pub flow: Flow,
    pub client_id: Option<String>,
    pub client_auth: Option<ClientAuth>,
    /// The address of a client ID metadata document, which serves as the id where the issuer accepts that.
    pub client_metadata_url: Option<Url>,
    pub scopes: Option<Vec<String>>,
    /// It is text, since issuers are compared letter by letter.
    pub issuer: Option<String>,
    pub authorization_url: Option<Url>,
    pub token_url: Option<Url>,
    pub device_url: Option<Url>,
    pub revocation_url: Option<Url>,
    pub resource: Option<String>,
    /// They are added to the request that begins the flow.
    pub params: BTreeMap<String, String>,
    pub redirect_url: Option<Url>,
    pub redirect_port: Option<u16>,
}

/// How the first token is got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Flow {
    #[default]
    Code,
    Device,
    /// No person signs in, and all of a tenant's users share the token.
    ClientCredentials,
}

/// Where the client secret goes in a request for a token.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClientAuth {
    Basic,
    Body,
}

impl OAuth {
    /// Whether each user signs in, and has a token of their own.
    pub fn is_personal(&self) -> bool {
        self.flow != Flow::ClientCredentials
    }

    /// The address of the remote MCP server, if the plugin stands for one.
    pub fn mcp_server(&self) -> Option<Url> {
        self.plugin_source.as_ref()?.strip_prefix("mcp:")?.parse().ok()
    }
}
