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

/// Dropping any of these futures loses no token.
pub trait Tokens: Send + Sync {
    /// The token as it is stored. It asks no other server.
    fn stored<'a>(&'a self, user: TokenUser<'a>) -> BoxFuture<'a, Token>;

    /// The token, refreshed if that is due, or if it is still the one that a service has `refused`.
    fn renewed<'a>(&'a self, user: TokenUser<'a>, refused: Option<&'a str>) -> BoxFuture<'a, Token>;

    /// Hears that `token` was turned away, and says what the user can do about that.
    fn refused<'a>(&'a self, user: TokenUser<'a>, token: &'a str, how: Refusal) -> BoxFuture<'a, Option<String>>;
}
