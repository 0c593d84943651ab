//! What storage needs of a database.

use futures_util::future::BoxFuture;

/// What an entry counts for besides its bucket, key and value, so that empty ones are not free.
pub const ENTRY_OVERHEAD: u64 = 64;

/// Whose data it is. Each space has its own quota.
#[derive(Clone, Debug)]
pub struct Space {
    pub tenant: String,
    pub plugin: String,
    /// Empty for a space without a subject, which no principal's subject is.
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
}

/// A database. A write that returns `Done` is durable.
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

    /// Whether a plugin has data, for any tenant.
    fn has(&self, plugin: String) -> BoxFuture<'_, anyhow::Result<bool>>;

    /// Deletes all of a plugin's data, for every tenant.
    fn forget(&self, plugin: String) -> BoxFuture<'_, anyhow::Result<()>>;
}
