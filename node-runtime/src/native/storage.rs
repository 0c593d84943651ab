//! A project's stored values, which are text. A refusal of the host's is thrown as `{ storageFailure: "why" }`.

use super::text::Text;
use crate::bindings::atomics::{self, Cas, CasError};
use crate::bindings::store::{self, Bucket};
use crate::copying::require_call;
use rquickjs::{Ctx, Error, Function, Object, Result};
use std::cell::RefCell;
use std::rc::Rc;

thread_local! {
    static BUCKET: RefCell<Option<Rc<Bucket>>> = const { RefCell::new(None) };
}

pub fn define<'js>(context: &Ctx<'js>, exports: &Object<'js>) -> Result<()> {
    exports.set("get", Function::new(context.clone(), get)?)?;
    exports.set("set", Function::new(context.clone(), set)?)?;
    exports.set("delete", Function::new(context.clone(), delete)?)?;
    exports.set("keys", Function::new(context.clone(), keys)?)?;
    exports.set("update", Function::new(context.clone(), update)?)
}

fn bucket(context: &Ctx) -> Result<Rc<Bucket>> {
    require_call(context)?;
    if let Some(bucket) = BUCKET.with_borrow(Clone::clone) {
        return Ok(bucket);
    }
    let bucket = Rc::new(store::open("default").map_err(|error| throw(context, error))?);
    BUCKET.set(Some(bucket.clone()));
    Ok(bucket)
}

fn get(context: Ctx, key: Text) -> Result<Option<String>> {
    let stored = bucket(&context)?.get(&key.0).map_err(|error| throw(&context, error))?;
    Ok(stored.map(as_text))
}

fn set(context: Ctx, key: Text, value: Text) -> Result<()> {
    bucket(&context)?.set(&key.0, value.0.as_bytes()).map_err(|error| throw(&context, error))
}

fn delete(context: Ctx, key: Text) -> Result<()> {
    bucket(&context)?.delete(&key.0).map_err(|error| throw(&context, error))
}

fn keys(context: Ctx) -> Result<Vec<String>> {
    let bucket = bucket(&context)?;
    let mut keys = Vec::new();
    let mut cursor = None;
    loop {
        let page = bucket.list_keys(cursor.as_deref()).map_err(|error| throw(&context, error))?;
        keys.extend(page.keys);
        if page.cursor.is_none() {
            return Ok(keys);
        }
        cursor = page.cursor;
    }
}

/// Stores what `change` makes of the value. If another call writes first, `change` runs again on what that wrote.
fn update<'js>(context: Ctx<'js>, key: Text, change: Function<'js>) -> Result<()> {
    let bucket = bucket(&context)?;
    let mut swap = Cas::new(&bucket, &key.0).map_err(|error| throw(&context, error))?;
    loop {
        let current = swap.current().map_err(|error| throw(&context, error))?;
        let changed: Text = change.call((current.map(as_text),))?;
        match atomics::swap(swap, changed.0.as_bytes()) {
            Ok(()) => return Ok(()),
            Err(CasError::CasFailed(retry)) => swap = retry,
            Err(CasError::StoreError(error)) => return Err(throw(&context, error)),
        }
    }
}

fn as_text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}

fn throw(context: &Ctx, error: store::Error) -> Error {
    let why = match error {
        store::Error::Other(why) => why,
        store::Error::NoSuchStore | store::Error::AccessDenied => "storage is not granted".into(),
    };
    let failure = Object::new(context.clone()).and_then(|failure| {
        failure.set("storageFailure", why)?;
        Ok(failure)
    });
    match failure {
        Ok(failure) => context.throw(failure.into_value()),
        Err(error) => error,
    }
}
