//! The database of a component that is no plugin of any config.

use super::backend::{Backend, Space, StoredSecret, Write, Written};
use crate::subject::Subject;
use futures_util::future::BoxFuture;
use std::sync::Arc;

/// It has nothing, and keeps nothing.
pub struct NoBackend;

fn refuse<'a, T: Send + 'a>() -> BoxFuture<'a, anyhow::Result<T>> {
    Box::pin(std::future::ready(Err(anyhow::anyhow!("there is no database"))))
}

impl Backend for NoBackend {
    fn read(&self, _: Space, _: String, _: Vec<String>, _: u64) -> BoxFuture<'_, anyhow::Result<Vec<Option<Vec<u8>>>>> {
        refuse()
    }

    fn keys(&self, _: Space, _: String, _: String, _: u32) -> BoxFuture<'_, anyhow::Result<Vec<String>>> {
        refuse()
    }

    fn write(&self, _: Space, _: String, _: Write) -> BoxFuture<'_, anyhow::Result<Written>> {
        refuse()
    }

    fn secret<'a>(
        &'a self,
        _: &'a str,
        _: Option<&'a Subject>,
        _: &'a str,
    ) -> BoxFuture<'a, anyhow::Result<StoredSecret>> {
        refuse()
    }

    fn check_tenant<'a>(&'a self, _: &'a str) -> BoxFuture<'a, anyhow::Result<()>> {
        Box::pin(std::future::ready(Ok(())))
    }

    fn alias<'a>(&'a self, _: &'a str, _: &'a Subject) -> BoxFuture<'a, anyhow::Result<Arc<str>>> {
        refuse()
    }
}
