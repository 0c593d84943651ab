//! Values that last between calls, kept as JSON. Needs the grant `storage = "64MiB"`.
//!
//! Each subject sees only its own values. In a native test, each thread has a store in memory.

use crate::bindings::wasi::keyvalue::atomics::{self, Cas, CasError};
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
    parse(
        key,
        if HOSTED { bucket()?.get(key).map_err(failed)? } else { NATIVE.with_borrow(|all| all.get(key).cloned()) },
    )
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
