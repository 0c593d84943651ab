//! Values that last between calls, kept as JSON. Needs the grant `storage = "64MiB"`.
//!
//! Each subject sees only its own values. In a native test, each thread has a store in memory.

use crate::bindings::toolbay::plugin::transactions;
use crate::bindings::wasi::keyvalue::atomics::{self, Cas, CasError};
use crate::bindings::wasi::keyvalue::batch;
use crate::bindings::wasi::keyvalue::store::{self, Bucket};
use crate::{Error, HOSTED, Result};
use serde::{Serialize, de::DeserializeOwned};
use std::cell::RefCell;
use std::collections::BTreeMap;

thread_local!(static NATIVE: RefCell<BTreeMap<String, Vec<u8>>> = const { RefCell::new(BTreeMap::new()) });

fn failed(error: store::Error) -> Error {
    Error::new(match &error {
        store::Error::Other(message) => message,
        store::Error::AccessDenied | store::Error::NoSuchStore => "storage is not granted",
    })
}

fn bucket() -> Result<Bucket> {
    store::open("default").map_err(failed)
}

fn parse<T: DeserializeOwned>(key: &str, stored: Option<Vec<u8>>) -> Result<Option<T>> {
    let unfit = |error| Error::new(format!("the stored value of {key:?} has another type: {error}"));
    stored.map(|json| serde_json::from_slice(&json)).transpose().map_err(unfit)
}

pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    parse(key, get_bytes(key)?)
}

/// A value as it is stored, which need not be JSON.
pub fn get_bytes(key: &str) -> Result<Option<Vec<u8>>> {
    if HOSTED { bucket()?.get(key).map_err(failed) } else { Ok(NATIVE.with_borrow(|all| all.get(key).cloned())) }
}

/// The stored values of several keys at one moment. Together they may be up to 16 MiB.
pub fn get_many_bytes(keys: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
    if !HOSTED {
        return keys.iter().map(|key| get_bytes(key)).collect();
    }
    let entries = batch::get_many(&bucket()?, keys).map_err(failed)?;
    Ok(entries.into_iter().map(|(_, value)| value).collect())
}

pub fn set(key: &str, value: &impl Serialize) -> Result {
    let json = serde_json::to_vec(value)?;
    if HOSTED {
        return bucket()?.set(key, &json).map_err(failed);
    }
    NATIVE.with_borrow_mut(|all| all.insert(key.into(), json));
    Ok(())
}

pub fn delete(key: &str) -> Result {
    if HOSTED {
        return bucket()?.delete(key).map_err(failed);
    }
    NATIVE.with_borrow_mut(|all| all.remove(key));
    Ok(())
}

/// Every key, in order.
pub fn keys() -> Result<Vec<String>> {
    if !HOSTED {
        return Ok(NATIVE.with_borrow(|all| all.keys().cloned().collect()));
    }
    let (bucket, mut keys, mut cursor) = (bucket()?, Vec::new(), None::<String>);
    loop {
        let page = bucket.list_keys(cursor.as_deref()).map_err(failed)?;
        keys.extend(page.keys);
        cursor = page.cursor;
        if cursor.is_none() {
            return Ok(keys);
        }
    }
}

/// Adds to a counter in one step, and returns the sum.
pub fn increment(key: &str, delta: i64) -> Result<i64> {
    if HOSTED {
        return atomics::increment(&bucket()?, key, delta).map_err(failed);
    }
    update(key, |count: &mut i64| {
        *count += delta;
        Ok(*count)
    })
}

/// Changes a value, or its default, without losing a concurrent call's change. If another call
/// gets there first, `change` runs again on the new value. An `Err` stores nothing.
pub fn update<T: Serialize + DeserializeOwned + Default, R>(
    key: &str,
    mut change: impl FnMut(&mut T) -> Result<R>,
) -> Result<R> {
    if !HOSTED {
        let mut value = get(key)?.unwrap_or_default();
        return change(&mut value).and_then(|outcome| set(key, &value).map(|()| outcome));
    }
    let mut cas = Cas::new(&bucket()?, key).map_err(failed)?;
    loop {
        let mut value = parse(key, cas.current().map_err(failed)?)?.unwrap_or_default();
        let outcome = change(&mut value)?;
        match atomics::swap(cas, &serde_json::to_vec(&value)?) {
            Ok(()) => return Ok(outcome),
            Err(CasError::CasFailed(fresh)) => cas = fresh,
            Err(CasError::StoreError(error)) => return Err(failed(error)),
        }
    }
}

/// Changes to several keys, which are made together, and only if one key, the guard, still has the value that was
/// read. Writers that all use the same guard, and give it a new value each time, never lose each other's changes.
pub struct Transaction {
    guard: String,
    seen: Option<Vec<u8>>,
    staged: Staged,
}

enum Staged {
    Hosted(Cas),
    Native(Vec<(String, Option<Vec<u8>>)>),
}

pub enum Commit {
    Done,
    /// Another call changed the guard, so nothing was stored. This transaction has its new value, and no changes.
    Conflict(Transaction),
}

impl Transaction {
    pub fn begin(guard: &str) -> Result<Self> {
        if !HOSTED {
            return Ok(Self { guard: guard.into(), seen: get_bytes(guard)?, staged: Staged::Native(Vec::new()) });
        }
        Self::of(guard.into(), Cas::new(&bucket()?, guard).map_err(failed)?)
    }

    fn of(guard: String, cas: Cas) -> Result<Self> {
        Ok(Self { guard, seen: cas.current().map_err(failed)?, staged: Staged::Hosted(cas) })
    }

    /// What the guard held when the transaction began.
    pub fn guard_value(&self) -> Option<&[u8]> {
        self.seen.as_deref()
    }

    pub fn set(&mut self, key: &str, value: &[u8]) -> Result {
        self.stage(key, Some(value))
    }

    pub fn delete(&mut self, key: &str) -> Result {
        self.stage(key, None)
    }

    fn stage(&mut self, key: &str, value: Option<&[u8]>) -> Result {
        match &mut self.staged {
            Staged::Hosted(cas) => transactions::stage(cas, key, value).map_err(failed)?,
            Staged::Native(changes) => changes.push((key.into(), value.map(Vec::from))),
        }
        Ok(())
    }

    /// Stores the changes, and gives the guard its new value.
    pub fn commit(self, guard_value: &[u8]) -> Result<Commit> {
        let changes = match self.staged {
            Staged::Native(changes) => changes,
            Staged::Hosted(cas) => {
                return match atomics::swap(cas, guard_value) {
                    Ok(()) => Ok(Commit::Done),
                    Err(CasError::CasFailed(fresh)) => Self::of(self.guard, fresh).map(Commit::Conflict),
                    Err(CasError::StoreError(error)) => Err(failed(error)),
                };
            }
        };
        if get_bytes(&self.guard)? != self.seen {
            return Self::begin(&self.guard).map(Commit::Conflict);
        }
        NATIVE.with_borrow_mut(|all| {
            for (key, value) in changes {
                match value {
                    Some(value) => all.insert(key, value),
                    None => all.remove(&key),
                };
            }
            all.insert(self.guard, guard_value.into());
        });
        Ok(Commit::Done)
    }
}
