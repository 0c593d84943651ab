//! Seals a paused call into `requestState`, so that the client carries it, and can neither read nor change it.

use crate::call::SavedCall;
use crate::config::Principal;
use crate::store::{Postgres, unavailable};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chacha20poly1305::aead::{Aead, Generate, Key, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use std::sync::Arc;
use toolbay_protocol::Error;

/// Where the key comes from.
pub(super) enum Seal {
    /// The key lasts as long as the process.
    Own(SealKey),
    Shared(Arc<Postgres>),
}

#[derive(Clone)]
pub(super) struct SealKey(XChaCha20Poly1305);

impl Seal {
    pub fn new(database: Option<Arc<Postgres>>) -> Self {
        match database {
            Some(database) => Self::Shared(database),
            None => Self::Own(SealKey(XChaCha20Poly1305::new(&Key::<XChaCha20Poly1305>::generate()))),
        }
    }

    pub async fn key(&self) -> Result<SealKey, Error> {
        match self {
            Self::Own(key) => Ok(key.clone()),
            Self::Shared(database) => {
                let key = database.state_key().await.map_err(unavailable)?;
                Ok(SealKey(XChaCha20Poly1305::new(&key.into())))
            }
        }
    }

    pub async fn open(&self, sealed: &str, owner: &Principal) -> Result<Box<SavedCall>, Error> {
        self.key().await?.open(sealed, owner).ok_or_else(SavedCall::mismatch)
    }
}

impl SealKey {
    /// It opens only for `owner`.
    pub fn seal(&self, saved: &SavedCall, owner: &Principal) -> String {
        let plain = serde_json::to_vec(saved).expect("it is JSON");
        let nonce = XNonce::generate();
        let sealed = self.0.encrypt(&nonce, Payload { msg: &plain, aad: &bytes_of(owner) });
        let sealed = sealed.expect("the state is far below the cipher's limit");
        BASE64_URL_SAFE_NO_PAD.encode([&nonce[..], &sealed].concat())
    }

    fn open(&self, sealed: &str, owner: &Principal) -> Option<Box<SavedCall>> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk::<24>()?;
        let plain = self.0.decrypt(&XNonce::from(*nonce), Payload { msg: sealed, aad: &bytes_of(owner) }).ok()?;
        serde_json::from_slice(&plain).ok()
    }
}

fn bytes_of(owner: &Principal) -> Vec<u8> {
    serde_json::to_vec(owner).expect("it is JSON")
}
