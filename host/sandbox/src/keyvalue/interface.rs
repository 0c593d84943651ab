//! The functions that a guest calls.

use super::bindings::toolbay::plugin::transactions;
use super::bindings::wasi::keyvalue::atomics::{self, CasError};
use super::bindings::wasi::keyvalue::batch;
use super::bindings::wasi::keyvalue::store::{self, Error, KeyResponse};
use super::bucket::{Bucket, Cas, Failure, check_changes};
use crate::grant::Grant;
use crate::instance::{Instance, State};
use crate::storage::Change;
use crate::storage::RetryTurn;
use wasmtime::component::{HasSelf, Linker, Resource};

const PAGE: u32 = 1000;

/// The outer error is a trap, and the inner one the guest's to handle.
type Reply<T> = wasmtime::Result<Result<T, Error>>;

fn reply<T>(result: Result<T, Failure>) -> Reply<T> {
    Ok(result.map_err(|Failure(why)| Error::Other(why)))
}

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    store::add_to_linker::<_, HasSelf<Instance>>(linker, |state| state)?;
    atomics::add_to_linker::<_, HasSelf<Instance>>(linker, |state| state)?;
    batch::add_to_linker::<_, HasSelf<Instance>>(linker, |state| state)?;
    transactions::add_to_linker::<_, HasSelf<Instance>>(linker, |state| state)?;
    Ok(())
}

impl Instance {
    fn bucket(&self, handle: &Resource<Bucket>) -> wasmtime::Result<Bucket> {
        Ok(self.table.get(handle)?.clone())
    }

    /// The host keeps the value for the guest, so it counts as the guest's memory.
    async fn look(&mut self, bucket: Bucket, key: String, turn: Option<RetryTurn>) -> Reply<Resource<Cas>> {
        let cas = match bucket.get(key.clone()).await {
            Ok(seen) => Cas { bucket, key, seen, turn, staged: Vec::new(), staged_bytes: 0 },
            Err(failure) => return reply(Err(failure)),
        };
        self.meter.insist(cas.size())?;
        Ok(Ok(self.table.push(cas)?))
    }
}

impl store::Host for Instance {
    async fn open(&mut self, name: String) -> Reply<Resource<Bucket>> {
        let Some(grant) = self.call.terms.grants.storage else {
            self.call.deny("use storage", Grant::Storage(None));
            return Ok(Err(Error::AccessDenied));
        };
        match Bucket::open(self.call.clone(), grant, name) {
            Ok(bucket) => Ok(Ok(self.table.push(bucket)?)),
            Err(failure) => reply(Err(failure)),
        }
    }
}

impl store::HostBucket for Instance {
    async fn get(&mut self, bucket: Resource<Bucket>, key: String) -> Reply<Option<Vec<u8>>> {
        reply(self.bucket(&bucket)?.get(key).await)
    }

    async fn set(&mut self, bucket: Resource<Bucket>, key: String, value: Vec<u8>) -> Reply<()> {
        reply(self.bucket(&bucket)?.write(vec![(key, Some(value))]).await)
    }

    async fn delete(&mut self, bucket: Resource<Bucket>, key: String) -> Reply<()> {
        reply(self.bucket(&bucket)?.write(vec![(key, None)]).await)
    }

    async fn exists(&mut self, bucket: Resource<Bucket>, key: String) -> Reply<bool> {
        reply(self.bucket(&bucket)?.keys(key.clone(), 1).await.map(|found| found == [key]))
    }

    async fn list_keys(&mut self, bucket: Resource<Bucket>, cursor: Option<String>) -> Reply<KeyResponse> {
        let keys = self.bucket(&bucket)?.keys(cursor.unwrap_or_default(), PAGE + 1).await;
        reply(
            keys.map(|mut keys| KeyResponse {
                cursor: if keys.len() > PAGE as usize { keys.pop() } else { None },
                keys,
            }),
        )
    }

    async fn drop(&mut self, bucket: Resource<Bucket>) -> wasmtime::Result<()> {
        Ok(self.table.delete(bucket).map(drop)?)
    }
}

impl atomics::Host for Instance {
    async fn increment(&mut self, bucket: Resource<Bucket>, key: String, delta: i64) -> Reply<i64> {
        reply(self.bucket(&bucket)?.increment(key, delta).await)
    }

    async fn swap(&mut self, cas: Resource<Cas>, value: Vec<u8>) -> wasmtime::Result<Result<(), CasError>> {
        let cas = self.table.delete(cas)?;
        let size = cas.size();
        let Cas { bucket, key, seen, mut turn, staged: mut changes, .. } = cas;
        // Transactions differ greatly in length. Short ones wait here, or they could make a long one fail for ever.
        if turn.is_none() && !changes.is_empty() {
            turn = bucket.wait_to_retry(&key).await;
        }
        changes.push((key.clone(), Some(value)));
        let swapped = match check_changes(&changes) {
            Ok(()) => bucket.transact(Some(key.clone()), move |current| (current == seen).then_some(changes)).await,
            Err(error) => Err(error),
        };
        self.meter.give(size);
        Ok(match swapped {
            Ok(true) => Ok(()),
            Ok(false) => {
                let turn = if turn.is_some() { turn } else { bucket.wait_to_retry(&key).await };
                Err(self.look(bucket, key, turn).await?.map_or_else(CasError::StoreError, CasError::CasFailed))
            }
            Err(Failure(why)) => Err(CasError::StoreError(Error::Other(why))),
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
        let cas = self.table.delete(cas)?;
        self.meter.give(cas.size());
        Ok(())
    }
}

impl transactions::Host for Instance {
    async fn stage(&mut self, cas: Resource<Cas>, key: String, value: Option<Vec<u8>>) -> Reply<()> {
        let change = (key, value);
        let cas = self.table.get_mut(&cas)?;
        let bytes = match cas.room_for(&change) {
            Ok(bytes) => bytes,
            Err(failure) => return reply(Err(failure)),
        };
        self.meter.insist(bytes)?;
        cas.staged.push(change);
        cas.staged_bytes += bytes;
        Ok(Ok(()))
    }
}

impl batch::Host for Instance {
    async fn get_many(&mut self, bucket: Resource<Bucket>, keys: Vec<String>) -> Reply<Vec<Change>> {
        reply(self.bucket(&bucket)?.read(keys.clone()).await.map(|values| keys.into_iter().zip(values).collect()))
    }

    async fn set_many(&mut self, bucket: Resource<Bucket>, entries: Vec<(String, Vec<u8>)>) -> Reply<()> {
        reply(self.bucket(&bucket)?.write(entries.into_iter().map(|(key, value)| (key, Some(value))).collect()).await)
    }

    async fn delete_many(&mut self, bucket: Resource<Bucket>, keys: Vec<String>) -> Reply<()> {
        reply(self.bucket(&bucket)?.write(keys.into_iter().map(|key| (key, None)).collect()).await)
    }
}
