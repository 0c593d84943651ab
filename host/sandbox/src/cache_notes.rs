//! Small files that the host keeps beside compiled code, to spare itself work. Any of them may vanish at any time.

use crate::Sandbox;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

impl Sandbox {
    /// The note that this version of Toolbay kept under `key`, unless it is damaged. It blocks.
    pub fn cached_note<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let json = self.optimizing.cache.as_ref()?.get_note(&file_stem(key))?;
        serde_json::from_slice(&json).ok()
    }

    /// `key` must cover everything that the note depends on. It blocks.
    pub fn cache_note(&self, key: &str, note: &impl Serialize) {
        let Some(cache) = &self.optimizing.cache else { return };
        let put = || cache.put_note(&file_stem(key), serde_json::to_vec(note)?);
        if let Err(error) = put() {
            tracing::info!(cause = ?format!("{error:#}"), "cannot cache what is known of a plugin");
        }
    }

    /// Whether a component with this [`code_digest`](crate::Code::code_digest) would load without the compiler.
    pub fn has_cached_code(&self, code_digest: &str) -> bool {
        self.optimizing.has_cached(code_digest)
    }
}

fn file_stem(key: &str) -> String {
    hex::encode(Sha256::digest(format!("{} {key}", env!("CARGO_PKG_VERSION"))))
}
