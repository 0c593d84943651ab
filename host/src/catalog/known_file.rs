//! What the cache remembers of a plugin's file. A later start can then leave a stateful plugin's file unread until it
//! is called, and load any large one without reading it.

use super::scan::Stamp;
use crate::source::Digest;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use toolbay_sandbox::{Code, Sandbox, Summary, read_component};

/// A file that has loaded before, and has not changed since.
#[derive(Serialize, Deserialize)]
pub(super) struct KnownFile {
    pub digest: String,
    pub code_digest: String,
    pub code_size: usize,
    pub summary: Summary,
}

impl KnownFile {
    pub fn find(sandbox: &Sandbox, path: &Path) -> Option<Self> {
        sandbox.cached_note(&cache_key(path, &Stamp::of(path)?))
    }

    /// Like [`Sandbox::load`], and a stateful plugin's file is known from then on.
    pub async fn load(
        sandbox: &Arc<Sandbox>,
        path: PathBuf,
        before_compiling: impl FnOnce(Option<&[u8]>) + Send + 'static,
    ) -> anyhow::Result<Arc<Code>> {
        let stamp = Stamp::of(&path);
        let code = match load_without_reading(sandbox, &path, stamp.as_ref()).await {
            Some(code) => code,
            None => {
                let code = sandbox.load(path.clone(), before_compiling).await?;
                keep_facts(sandbox, &path, stamp.as_ref(), &code).await?;
                code
            }
        };
        let summary = code.summary();
        if let Some(stamp) = stamp
            && summary.is_stateful()
        {
            let known = Self {
                digest: code.digest.clone(),
                code_digest: code.code_digest.clone(),
                code_size: code.code_size,
                summary,
            };
            let sandbox = sandbox.clone();
            tokio::task::spawn_blocking(move || known.keep(&sandbox, &path, stamp)).await?;
        }
        Ok(code)
    }

    /// `stamp` is from before the file was read.
    fn keep(&self, sandbox: &Sandbox, path: &Path, stamp: Stamp) {
        let key = cache_key(path, &stamp);
        let is_kept = sandbox.cached_note::<Self>(&key).is_some_and(|kept| kept.digest == self.digest);
        if !is_kept && Stamp::of(path) == Some(stamp) {
            sandbox.cache_note(&key, self);
        }
    }
}

async fn load_without_reading(sandbox: &Arc<Sandbox>, path: &Path, stamp: Option<&Stamp>) -> Option<Arc<Code>> {
    let stamp = stamp?.clone();
    let sandbox = sandbox.clone();
    let path = path.to_owned();
    let load = move || {
        let code = sandbox.load_known(&path, sandbox.cached_note(&key_of_facts(&path, &stamp))?)?;
        if Stamp::of(&path) == Some(stamp) { Some(code) } else { None }
    };
    tokio::task::spawn_blocking(load).await.ok()?
}

/// `stamp` is from before the file was read.
async fn keep_facts(sandbox: &Arc<Sandbox>, path: &Path, stamp: Option<&Stamp>, code: &Code) -> anyhow::Result<()> {
    if let Some(stamp) = stamp
        && let Some(facts) = code.file_facts()
        && Stamp::of(path).as_ref() == Some(stamp)
    {
        let key = key_of_facts(path, stamp);
        let sandbox = sandbox.clone();
        tokio::task::spawn_blocking(move || sandbox.cache_note(&key, &facts)).await?;
    }
    Ok(())
}

fn key_of_facts(path: &Path, stamp: &Stamp) -> String {
    format!("facts of {}", cache_key(path, stamp))
}

/// The digest of a file, which is read only if it has changed since the cache last heard of it.
pub(super) fn digest_of_file(sandbox: &Sandbox, path: &Path) -> Option<Digest> {
    let stamp = Stamp::of(path)?;
    let key = format!("digest of {}", cache_key(path, &stamp));
    if let Some(digest) = sandbox.cached_note(&key) {
        return Some(digest);
    }
    let digest = Digest::of(&read_component(path).ok()?);
    if Stamp::of(path) == Some(stamp) {
        sandbox.cache_note(&key, &digest);
    }
    Some(digest)
}

fn cache_key(path: &Path, stamp: &Stamp) -> String {
    format!("file {path:?} {stamp:?}")
}
