//! What the sandbox needs of a database: plugins' storage, stored secrets, and who owns which name.

use crate::subject::Subject;
use futures_util::future::BoxFuture;
use secrecy::SecretString;
use std::sync::Arc;

/// What an entry counts for besides its bucket, key and value, so that empty ones are not free.
pub const ENTRY_OVERHEAD: u64 = 64;

/// Whose data it is. Each space has its own quota.
#[derive(Clone, Debug)]
pub struct Space {
    pub tenant: String,
    pub plugin: String,
    /// The subject's id. It is empty for a space without a subject.
    pub subject: String,
}

/// A key and its new value, or `None` to delete it.
pub type Change = (String, Option<Vec<u8>>);

/// One transaction on one bucket.
pub struct Write {
    pub quota: u64,
    /// The key whose current value `decide` is given.
    pub look_at: Option<String>,
    /// The changes to make, or `None` to make none. No other write to the space comes in between.
    #[expect(clippy::type_complexity)]
    pub decide: Box<dyn FnOnce(Option<Vec<u8>>) -> Option<Vec<Change>> + Send>,
}

#[derive(Debug, PartialEq)]
pub enum Written {
    Done,
    Declined,
    /// The write would have grown the space to this size, past its quota. One that shrinks it is always allowed.
    OverQuota(u64),
    /// The tenant as a whole has no room for the write, for this reason.
    NoRoom(String),
}

/// What is stored under a secret's name for one caller.
pub struct StoredSecret {
    /// The subject's own value, or else the tenant's. The error says how to set one.
    pub value: Result<SecretString, String>,
    /// Whether any of the tenant's subjects has a value of its own.
    pub is_personal: bool,
}

/// A database. A write that returns `Done` is durable. An error's own message is fit for a tenant to read, and its
/// causes are for the log.
pub trait Backend: Send + Sync {
    /// The keys' values at one moment. Fails if together they are larger than `max_bytes`.
    fn read(
        &self,
        space: Space,
        bucket: String,
        keys: Vec<String>,
        max_bytes: u64,
    ) -> BoxFuture<'_, anyhow::Result<Vec<Option<Vec<u8>>>>>;

    /// Up to `count` keys from `first` on, in the order of their bytes.
    fn keys(
        &self,
        space: Space,
        bucket: String,
        first: String,
        count: u32,
    ) -> BoxFuture<'_, anyhow::Result<Vec<String>>>;

    fn write(&self, space: Space, bucket: String, write: Write) -> BoxFuture<'_, anyhow::Result<Written>>;

    fn secret<'a>(
        &'a self,
        tenant: &'a str,
        subject: Option<&'a Subject>,
        name: &'a str,
    ) -> BoxFuture<'a, anyhow::Result<StoredSecret>>;

    /// Fails if what is kept under the tenant's name belongs to an earlier tenant.
    fn check_tenant<'a>(&'a self, tenant: &'a str) -> BoxFuture<'a, anyhow::Result<()>>;

    /// The name that plugins and paths know the subject by, which no other subject of the tenant ever has.
    fn alias<'a>(&'a self, tenant: &'a str, subject: &'a Subject) -> BoxFuture<'a, anyhow::Result<Arc<str>>>;
}
