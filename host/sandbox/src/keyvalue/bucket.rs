//! An open bucket: the checks on its keys and values, and its queries.

use crate::call_context::CallContext;
use crate::grant::{Grant, StorageGrant, StorageScope, mebibytes};
use crate::storage::RetryTurn;
use crate::storage::{Change, ENTRY_OVERHEAD, Space, Write, Written};
use crate::subject::Subject;
use bytesize::ByteSize;
use std::sync::Arc;
use wasmtime::component::ResourceTable;

const MAX_NAME: usize = 1024;
const MAX_VALUE: usize = 8 << 20;
const MAX_BATCH_KEYS: usize = 10_000;
const MAX_BATCH_BYTES: u64 = 16 << 20;

/// Why an operation failed, in words for the guest.
pub(super) struct Failure(pub String);

#[derive(Clone)]
pub struct Bucket {
    call: Arc<CallContext>,
    grant: StorageGrant,
    name: String,
}

/// A key, and the value that it had when the guest looked.
pub struct Cas {
    pub(super) bucket: Bucket,
    pub(super) key: String,
    pub(super) seen: Option<Vec<u8>>,
    pub(super) turn: Option<RetryTurn>,
    /// The changes to other keys that its swap makes too.
    pub(super) staged: Vec<Change>,
    pub(super) staged_bytes: u64,
}

/// Has the buckets that a kept instance has open work for its next call.
pub(crate) fn hand_over(table: &mut ResourceTable, call: &Arc<CallContext>) {
    for resource in table.iter_mut() {
        if let Some(bucket) = resource.downcast_mut::<Bucket>() {
            bucket.call = call.clone();
        } else if let Some(cas) = resource.downcast_mut::<Cas>() {
            cas.bucket.call = call.clone();
        }
    }
}

/// Other calls wait for these turns, so an idle instance must have none.
pub(crate) fn give_up_retry_turns(table: &mut ResourceTable) {
    for cas in table.iter_mut().filter_map(|resource| resource.downcast_mut::<Cas>()) {
        cas.turn = None;
    }
}

fn check(holds: bool, limit: &str) -> Result<(), Failure> {
    if holds { Ok(()) } else { Err(Failure(limit.into())) }
}

fn check_keys<'a>(mut keys: impl ExactSizeIterator<Item = &'a String>) -> Result<(), Failure> {
    check(keys.len() <= MAX_BATCH_KEYS, "a batch may hold at most 10000 keys")?;
    check(keys.all(|key| key.len() <= MAX_NAME), "a key or a bucket's name may be at most 1024 bytes long")
}

pub(super) fn check_changes(changes: &[Change]) -> Result<(), Failure> {
    check_keys(changes.iter().map(|(key, _)| key))?;
    check(
        changes.iter().flat_map(|(_, value)| value).all(|value| value.len() <= MAX_VALUE),
        "a value may be at most 8 MiB long",
    )
}

impl Bucket {
    pub(super) fn open(call: Arc<CallContext>, grant: StorageGrant, name: String) -> Result<Self, Failure> {
        check_keys([&name].into_iter())?;
        Ok(Self { call, grant, name })
    }

    /// Waits behind the other calls whose swaps of `key` have failed.
    pub(super) async fn wait_to_retry(&self, key: &str) -> Option<RetryTurn> {
        let queue = [self.space().subject, self.name.clone(), key.to_owned()];
        self.call.resources.swap_retries.wait(queue).await
    }

    fn space(&self) -> Space {
        self.call.caller.uses_surroundings();
        let terms = &self.call.terms;
        let subject = match self.grant.scope {
            StorageScope::Subject => self.call.use_subject().map_or("", Subject::id),
            StorageScope::Tenant => "",
        };
        Space { tenant: terms.share.tenant.clone(), plugin: terms.plugin.clone(), subject: subject.into() }
    }

    async fn query<T>(&self, query: impl Future<Output = anyhow::Result<T>>) -> Result<T, Failure> {
        let _turn = self.call.terms.share.query_turn().await.map_err(|error| self.failed(error))?;
        query.await.map_err(|error| self.failed(error))
    }

    fn failed(&self, error: anyhow::Error) -> Failure {
        tracing::warn!(plugin = self.call.terms.plugin, cause = format!("{error:#}"), "storage failed");
        Failure(error.to_string())
    }

    pub(super) async fn read(&self, keys: Vec<String>) -> Result<Vec<Option<Vec<u8>>>, Failure> {
        check_keys(keys.iter())?;
        self.query(self.call.terms.storage.read(self.space(), self.name.clone(), keys, MAX_BATCH_BYTES)).await
    }

    pub(super) async fn get(&self, key: String) -> Result<Option<Vec<u8>>, Failure> {
        Ok(self.read(vec![key]).await?.pop().flatten())
    }

    pub(super) async fn keys(&self, first: String, count: u32) -> Result<Vec<String>, Failure> {
        check_keys([&first].into_iter())?;
        self.query(self.call.terms.storage.keys(self.space(), self.name.clone(), first, count)).await
    }

    /// Whether `decide` chose to write.
    pub(super) async fn transact(
        &self,
        look_at: Option<String>,
        decide: impl FnOnce(Option<Vec<u8>>) -> Option<Vec<Change>> + Send + 'static,
    ) -> Result<bool, Failure> {
        if !self.call.allow_side_effects().await {
            return Err(Failure("storage cannot be changed now".into()));
        }
        let write = Write { quota: self.grant.quota, look_at, decide: Box::new(decide) };
        match self.query(self.call.terms.storage.write(self.space(), self.name.clone(), write)).await? {
            Written::OverQuota(needed) => Err(self.over_quota(needed)),
            Written::NoRoom(cause) => {
                self.call.refuse(format!("{} may not store more: {cause}", self.call.terms.plugin));
                Err(Failure(cause))
            }
            written => Ok(written == Written::Done),
        }
    }

    fn over_quota(&self, needed: u64) -> Failure {
        let quota = self.grant.quota;
        let enough = mebibytes(quota.saturating_mul(2).max(needed).div_ceil(1 << 20));
        self.call.deny(&format!("store more than {}", ByteSize(quota)), Grant::Storage(Some(enough)));
        Failure(format!("the storage quota of {} is used up", ByteSize(quota)))
    }

    pub(super) async fn write(&self, changes: Vec<Change>) -> Result<(), Failure> {
        check_changes(&changes)?;
        self.transact(None, |_| Some(changes)).await.map(drop)
    }

    pub(super) async fn increment(&self, key: String, delta: i64) -> Result<i64, Failure> {
        check_keys([&key].into_iter())?;
        let (tell, sum) = tokio::sync::oneshot::channel();
        self.transact(Some(key.clone()), move |current| {
            let current = current.map_or(Some(0), |text| String::from_utf8_lossy(&text).parse::<i64>().ok());
            let sum = current?.checked_add(delta)?;
            tell.send(sum).ok()?;
            Some(vec![(key, Some(sum.to_string().into_bytes()))])
        })
        .await?;
        sum.await.map_err(|_| Failure("the value is not a decimal integer, or the sum overflows".into()))
    }
}

impl Cas {
    /// The bytes that the host holds for the guest.
    pub(super) fn size(&self) -> u64 {
        self.seen.as_ref().map_or(0, |value| value.len() as u64) + self.staged_bytes
    }

    /// The bytes that `change` would add, if the swap can take it.
    pub(super) fn room_for(&self, change: &Change) -> Result<u64, Failure> {
        check_changes(std::slice::from_ref(change))?;
        check(self.staged.len() + 1 < MAX_BATCH_KEYS, "a swap may change at most 10000 keys")?;
        let (key, value) = change;
        let bytes = (key.len() + value.as_ref().map_or(0, Vec::len)) as u64 + ENTRY_OVERHEAD;
        // The database finds a write to be over the quota only by making it, which holds up other writers.
        let total = self.staged_bytes + bytes;
        if total > self.bucket.grant.quota.max(MAX_BATCH_BYTES) {
            return Err(self.bucket.over_quota(total));
        }
        Ok(bytes)
    }
}
