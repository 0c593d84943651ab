//! The guest's side of storage.

use super::retries::Turn;
use super::{Change, Space, Storage, Write, Written};
use crate::bindings::wasi::keyvalue::atomics::{self, CasError};
use crate::bindings::wasi::keyvalue::batch;
use crate::bindings::wasi::keyvalue::store::{self, Error, KeyResponse};
use crate::instance::Instance;
use crate::trace::Trace;
use bytesize::ByteSize;
use std::sync::Arc;
use wasmtime::component::Resource;

const MAX_NAME: usize = 1024;
const MAX_VALUE: usize = 8 << 20;
const MAX_BATCH_KEYS: usize = 10_000;
const MAX_BATCH_BYTES: u64 = 16 << 20;
const PAGE: u32 = 1000;

/// The outer error is a trap, and the inner one the guest's to handle.
type Reply<T> = wasmtime::Result<Result<T, Error>>;

#[derive(Clone)]
pub struct Bucket {
    trace: Arc<Trace>,
    storage: Storage,
    name: String,
}

/// A key, and the value that it had when the guest looked.
pub struct Cas {
    bucket: Bucket,
    key: String,
    seen: Option<Vec<u8>>,
    turn: Option<Turn>,
}

fn check(holds: bool, limit: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Other(limit.into())) }
}

fn check_keys<'a>(mut keys: impl ExactSizeIterator<Item = &'a String>) -> Result<(), Error> {
    check(keys.len() <= MAX_BATCH_KEYS, "a batch may hold at most 10000 keys")?;
    check(keys.all(|key| key.len() <= MAX_NAME), "a key or a bucket's name may be at most 1024 bytes long")
}

fn check_changes(changes: &[Change]) -> Result<(), Error> {
    check_keys(changes.iter().map(|(key, _)| key))?;
    check(
        changes.iter().flat_map(|(_, value)| value).all(|value| value.len() <= MAX_VALUE),
        "a value may be at most 8 MiB long",
    )
}

impl Bucket {
    fn space(&self) -> Space {
        let terms = &self.trace.binding.terms;
        let subject = self.trace.caller.subject().filter(|_| !self.storage.per_tenant).unwrap_or_default();
        Space { tenant: terms.share.tenant.clone(), plugin: terms.plugin.clone(), subject: subject.into() }
    }

    async fn query<T>(&self, query: impl Future<Output = anyhow::Result<T>>) -> Result<T, Error> {
        let _turn = self.trace.binding.terms.share.query_turn().await.map_err(|error| self.failed(error))?;
        query.await.map_err(|error| self.failed(error))
    }

    fn failed(&self, error: anyhow::Error) -> Error {
        tracing::warn!(plugin = self.trace.binding.terms.plugin, cause = format!("{error:#}"), "storage failed");
        Error::Other(error.to_string())
    }

    async fn read(&self, keys: Vec<String>) -> Result<Vec<Option<Vec<u8>>>, Error> {
        check_keys(keys.iter())?;
        self.query(self.storage.store.read(self.space(), self.name.clone(), keys, MAX_BATCH_BYTES)).await
    }

    async fn get(&self, key: String) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.read(vec![key]).await?.pop().flatten())
    }

    async fn keys(&self, first: String, count: u32) -> Result<Vec<String>, Error> {
        check_keys([&first].into_iter())?;
        self.query(self.storage.store.keys(self.space(), self.name.clone(), first, count)).await
    }

    /// Whether `decide` chose to write.
    async fn transact(
        &self,
        look_at: Option<String>,
        decide: impl FnOnce(Option<Vec<u8>>) -> Option<Vec<Change>> + Send + 'static,
    ) -> Result<bool, Error> {
        let quota = self.storage.quota;
        let write = Write { quota, look_at, decide: Box::new(decide) };
        match self.query(self.storage.store.write(self.space(), self.name.clone(), write)).await? {
            Written::OverQuota(needed) => {
                let enough = format!("{}MiB", quota.saturating_mul(2).max(needed).div_ceil(1 << 20));
                self.trace.deny(&format!("store more than {}", ByteSize(quota)), "storage", &enough);
                Err(Error::Other(format!("the storage quota of {} is used up", ByteSize(quota))))
            }
            written => Ok(written == Written::Done),
        }
    }

    async fn write(&self, changes: Vec<Change>) -> Result<(), Error> {
        check_changes(&changes)?;
        self.transact(None, |_| Some(changes)).await.map(drop)
    }

    async fn increment(&self, key: String, delta: i64) -> Result<i64, Error> {
        check_keys([&key].into_iter())?;
        let (tell, sum) = tokio::sync::oneshot::channel();
        self.transact(Some(key.clone()), move |current| {
            let current = current.map_or(Some(0), |text| String::from_utf8_lossy(&text).parse::<i64>().ok());
            let sum = current?.checked_add(delta)?;
            tell.send(sum).ok()?;
            Some(vec![(key, Some(sum.to_string().into_bytes()))])
        })
        .await?;
        sum.await.map_err(|_| Error::Other("the value is not a decimal integer, or the sum overflows".into()))
    }
}

impl Cas {
    fn size(&self) -> u64 {
        self.seen.as_ref().map_or(0, |value| value.len() as u64)
    }
}

impl Instance {
    fn bucket(&self, handle: &Resource<Bucket>) -> wasmtime::Result<Bucket> {
        Ok(self.table.get(handle)?.clone())
    }

    /// The host keeps the value for the guest, so it counts as the guest's memory.
    async fn look(&mut self, bucket: Bucket, key: String, turn: Option<Turn>) -> Reply<Resource<Cas>> {
        let cas = match bucket.get(key.clone()).await {
            Ok(seen) => Cas { bucket, key, seen, turn },
            Err(error) => return Ok(Err(error)),
        };
        self.meter.insist(cas.size())?;
        Ok(Ok(self.table.push(cas)?))
    }

    fn release(&mut self, handle: Resource<Cas>) -> wasmtime::Result<Cas> {
        let cas = self.table.delete(handle)?;
        self.meter.give(cas.size());
        Ok(cas)
    }
}

impl store::Host for Instance {
    async fn open(&mut self, name: String) -> Reply<Resource<Bucket>> {
        let Some(storage) = self.trace.binding.terms.storage.clone() else {
            self.trace.deny("use storage", "storage", "64MiB");
            return Ok(Err(Error::AccessDenied));
        };
        if let Err(error) = check_keys([&name].into_iter()) {
            return Ok(Err(error));
        }
        Ok(Ok(self.table.push(Bucket { trace: self.trace.clone(), storage, name })?))
    }
}

impl store::HostBucket for Instance {
    async fn get(&mut self, bucket: Resource<Bucket>, key: String) -> Reply<Option<Vec<u8>>> {
        Ok(self.bucket(&bucket)?.get(key).await)
    }

    async fn set(&mut self, bucket: Resource<Bucket>, key: String, value: Vec<u8>) -> Reply<()> {
        Ok(self.bucket(&bucket)?.write(vec![(key, Some(value))]).await)
    }

    async fn delete(&mut self, bucket: Resource<Bucket>, key: String) -> Reply<()> {
        Ok(self.bucket(&bucket)?.write(vec![(key, None)]).await)
    }

    async fn exists(&mut self, bucket: Resource<Bucket>, key: String) -> Reply<bool> {
        Ok(self.bucket(&bucket)?.keys(key.clone(), 1).await.map(|found| found == [key]))
    }

    async fn list_keys(&mut self, bucket: Resource<Bucket>, cursor: Option<String>) -> Reply<KeyResponse> {
        let keys = self.bucket(&bucket)?.keys(cursor.unwrap_or_default(), PAGE + 1).await;
        Ok(keys
            .map(|mut keys| KeyResponse { cursor: if keys.len() > PAGE as usize { keys.pop() } else { None }, keys }))
    }

    async fn drop(&mut self, bucket: Resource<Bucket>) -> wasmtime::Result<()> {
        Ok(self.table.delete(bucket).map(drop)?)
    }
}

impl atomics::Host for Instance {
    async fn increment(&mut self, bucket: Resource<Bucket>, key: String, delta: i64) -> Reply<i64> {
        Ok(self.bucket(&bucket)?.increment(key, delta).await)
    }

    async fn swap(&mut self, cas: Resource<Cas>, value: Vec<u8>) -> wasmtime::Result<Result<(), CasError>> {
        let Cas { bucket, key, seen, turn } = self.release(cas)?;
        let changes = vec![(key.clone(), Some(value))];
        let swapped = match check_changes(&changes) {
            Ok(()) => bucket.transact(Some(key.clone()), move |current| (current == seen).then_some(changes)).await,
            Err(error) => Err(error),
        };
        Ok(match swapped {
            Ok(true) => Ok(()),
            Ok(false) => {
                let place = [bucket.space().subject, bucket.name.clone(), key.clone()];
                let turn = if turn.is_some() { turn } else { bucket.storage.retries.wait(place).await };
                Err(self.look(bucket, key, turn).await?.map_or_else(CasError::StoreError, CasError::CasFailed))
            }
            Err(error) => Err(CasError::StoreError(error)),
        })
    }
}

impl atomics::HostCas for Instance {
    async fn new(&mut self, bucket: Resource<Bucket>, key: String) -> Reply<Resource<Cas>> {
        self.look(self.bucket(&bucket)?, key, None).await
    }

    async fn current(&mut self, cas: Resource<Cas>) -> Reply<Option<Vec<u8>>> {
        Ok(Ok(self.table.get(&cas)?.seen.clone()))
    }

    async fn drop(&mut self, cas: Resource<Cas>) -> wasmtime::Result<()> {
        self.release(cas).map(drop)
    }
}

impl batch::Host for Instance {
    async fn get_many(&mut self, bucket: Resource<Bucket>, keys: Vec<String>) -> Reply<Vec<Change>> {
        Ok(self.bucket(&bucket)?.read(keys.clone()).await.map(|values| keys.into_iter().zip(values).collect()))
    }

    async fn set_many(&mut self, bucket: Resource<Bucket>, entries: Vec<(String, Vec<u8>)>) -> Reply<()> {
        Ok(self.bucket(&bucket)?.write(entries.into_iter().map(|(key, value)| (key, Some(value))).collect()).await)
    }

    async fn delete_many(&mut self, bucket: Resource<Bucket>, keys: Vec<String>) -> Reply<()> {
        Ok(self.bucket(&bucket)?.write(keys.into_iter().map(|key| (key, None)).collect()).await)
    }
}
