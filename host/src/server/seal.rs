//! Seals a paused call into `requestState`, so that the client carries it, and can neither read nor change it.

use crate::call::SavedCall;
use crate::cipher::Cipher;
use crate::config::Principal;
use crate::store::{Postgres, unavailable};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use std::sync::Arc;
use toolbay_protocol::Error;

/// Where the key comes from.
pub(super) enum Seal {
    /// The key lasts as long as the process.
    Own(SealKey),
    Shared(Arc<Postgres>),
}

#[derive(Clone)]
pub(super) struct SealKey(Cipher);

impl Seal {
    pub fn new(database: Option<Arc<Postgres>>) -> Self {
        match database {
            Some(database) => Self::Shared(database),
            None => Self::Own(SealKey(Cipher::new(rand::random()))),
        }
    }

    pub async fn key(&self) -> Result<SealKey, Error> {
        match self {
            Self::Own(key) => Ok(key.clone()),
            Self::Shared(database) => {
                let key = database.state_key().await.map_err(unavailable)?;
                Ok(SealKey(Cipher::new(key)))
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
        BASE64_URL_SAFE_NO_PAD.encode(self.0.seal(&plain, &bytes_of(owner)))
    }

    fn open(&self, sealed: &str, owner: &Principal) -> Option<Box<SavedCall>> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?;
        let plain = self.0.open(&bytes, &bytes_of(owner))?;
        serde_json::from_slice(&plain).ok()
    }
}

fn bytes_of(owner: &Principal) -> Vec<u8> {
    serde_json::to_vec(owner).expect("it is JSON")
}
