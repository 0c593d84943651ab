//! Encrypts bytes so that they open only with the same key and for the same owner.

use chacha20poly1305::aead::{Aead, Generate, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};

#[derive(Clone)]
pub struct Cipher(XChaCha20Poly1305);

impl Cipher {
    pub fn new(key: [u8; 32]) -> Self {
        Self(XChaCha20Poly1305::new(&key.into()))
    }

    /// The result begins with its nonce, and does not hold `owner`.
    pub fn seal(&self, plain: &[u8], owner: &[u8]) -> Vec<u8> {
        let nonce = XNonce::generate();
        let sealed = self.0.encrypt(&nonce, Payload { msg: plain, aad: owner });
        [&nonce[..], &sealed.expect("what is sealed is far below the cipher's limit")].concat()
    }

    pub fn open(&self, sealed: &[u8], owner: &[u8]) -> Option<Vec<u8>> {
        let (nonce, sealed) = sealed.split_first_chunk::<24>()?;
        self.0.decrypt(&XNonce::from(*nonce), Payload { msg: sealed, aad: owner }).ok()
    }
}
