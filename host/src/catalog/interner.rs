//! Shares equal values for as long as anything uses them.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

pub type Digest = [u8; 32];

pub struct Interner<T>(Mutex<HashMap<Digest, Weak<T>>>);

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Interner<T> {
    /// `digest` must cover everything that `make` depends on.
    pub fn get_or_make(&self, digest: Digest, make: impl FnOnce() -> T) -> Arc<T> {
        if let Some(shared) = self.0.lock().get(&digest).and_then(Weak::upgrade) {
            return shared;
        }
        let made = Arc::new(make());
        let mut all = self.0.lock();
        if all.len() == all.capacity() {
            all.retain(|_, value| value.strong_count() > 0);
        }
        all.insert(digest, Arc::downgrade(&made));
        made
    }
}
