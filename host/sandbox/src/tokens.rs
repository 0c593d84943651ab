//! What the sandbox asks of the host, which gets, keeps and refreshes OAuth tokens.

use crate::grant::Grants;
use crate::secrets::{Secret, Token};
use crate::subject::Subject;
use crate::tenant_share::TenantShare;
use futures_util::future::BoxFuture;
use std::sync::Arc;

/// Whose token it is, and for what.
#[derive(Clone, Copy)]
pub struct TokenUser<'a> {
    pub share: &'a Arc<TenantShare>,
    pub subject: Option<&'a Subject>,
    pub plugin: &'a str,
    pub grants: &'a Arc<Grants>,
    pub secret: &'a Arc<Secret>,
}

/// How a service has turned a token away.
pub enum Refusal {
    /// It answered 401, and a refresh has not helped or is not possible.
    Unauthorized,
    /// It answered 403, with this `WWW-Authenticate` header.
    Forbidden(String),
}

/// What the user can do about a refusal.
pub struct Advice {
    pub text: String,
    /// Why they must sign in again, if that would help.
    pub reason_to_sign_in: Option<String>,
}

/// A request of the call needed a token that its user can get only by signing in.
#[derive(Clone, Debug, PartialEq)]
pub struct SignInNeeded {
    /// The name of the secret.
    pub secret: String,
    /// A clause such as "the sign-in has expired".
    pub reason: String,
    /// Whether the call has sent or changed anything, so that running it again could do that twice.
    pub has_acted: bool,
}

/// Dropping any of these futures loses no token.
pub trait Tokens: Send + Sync {
    /// The token as it is stored. It asks no other server.
    fn stored<'a>(&'a self, user: TokenUser<'a>) -> BoxFuture<'a, Token>;

    /// The token, refreshed if that is due, or if it is still the one that a service has `refused`.
    fn renewed<'a>(&'a self, user: TokenUser<'a>, refused: Option<&'a str>) -> BoxFuture<'a, Token>;

    /// Hears that `token` was turned away.
    fn refused<'a>(&'a self, user: TokenUser<'a>, token: &'a str, how: Refusal) -> BoxFuture<'a, Option<Advice>>;
}
