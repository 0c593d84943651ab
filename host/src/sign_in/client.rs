//! The application that an issuer knows Toolbay as.

use serde::{Deserialize, Serialize};
use toolbay_sandbox::oauth::ClientAuth;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Client {
    pub id: String,
    pub kind: ClientKind,
    /// Where its secret goes. It is `None` until that is known.
    pub auth: Option<ClientAuth>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum ClientKind {
    /// Its secret, if it has one, is read at each use, so the operator can rotate it.
    Configured,
    /// Its id is the address of a metadata document, and it has no secret.
    Described,
    /// The issuer made it at Toolbay's request.
    Registered { secret: Option<String> },
}

/// Where the secret goes, if the issuer's list of methods leaves only one place.
pub(super) fn only_auth_among(methods: &[String]) -> Option<ClientAuth> {
    let has = |wanted: &str| methods.iter().any(|method| method == wanted);
    match (has("client_secret_basic"), has("client_secret_post")) {
        (true, false) => Some(ClientAuth::Basic),
        (false, true) => Some(ClientAuth::Body),
        _ => None,
    }
}
