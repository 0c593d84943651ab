//! Seals a call's history into `requestState`, so that the client carries it and the host keeps nothing.

use super::round::{History, Job};
use crate::database::Database;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chacha20poly1305::aead::{Aead, Generate, Key, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use jiff::Timestamp;
use serde_json::json;
use std::sync::Arc;
use toolbay_protocol::Error;
use toolbay_sandbox::Operation;

pub enum Seal {
    /// The key lasts as long as the process.
    Own(XChaCha20Poly1305),
    Shared(Arc<Database>),
}

/// What a state is bound to: who called which code, for what.
fn binding(job: &Job) -> Vec<u8> {
    let (kind, name, arguments) = match &job.operation {
        Operation::CallTool { name, arguments } => ("tool", name.as_str(), arguments.as_str()),
        Operation::GetPrompt { name, arguments } => ("prompt", name.as_str(), arguments.as_str()),
        Operation::ReadResource { uri } => ("resource", uri.as_str(), "{}"),
        _ => ("other", "", "{}"),
    };
    // A client may send the same arguments again in another order.
    let sorted = toolbay_protocol::json::parse(arguments.as_bytes()).map_or(arguments.into(), |mut value| {
        value.sort_all_objects();
        value.to_string()
    });
    json!([job.origin.access.principal, job.origin.plugin.name, job.ready.binding.code.digest, kind, name, sorted])
        .to_string()
        .into()
}

impl Seal {
    pub fn new(database: Option<Arc<Database>>) -> Self {
        database.map_or_else(|| Self::Own(XChaCha20Poly1305::new(&Key::<XChaCha20Poly1305>::generate())), Self::Shared)
    }

    async fn cipher(&self) -> Result<XChaCha20Poly1305, Error> {
        match self {
            Self::Own(cipher) => Ok(cipher.clone()),
            Self::Shared(database) => {
                let key = Box::pin(database.state_key()).await.map_err(super::replica::unavailable)?;
                Ok(XChaCha20Poly1305::new(&key.into()))
            }
        }
    }

    pub async fn close(&self, job: &Job) -> Result<String, Error> {
        let cipher = self.cipher().await?;
        let expiry = Timestamp::now() + job.origin.plugin.settings.answer_timeout;
        let plain = json!([expiry.as_millisecond(), job.history]).to_string();
        let nonce = XNonce::generate();
        let sealed = cipher
            .encrypt(&nonce, Payload { msg: plain.as_bytes(), aad: &binding(job) })
            .expect("the state is far below the cipher's limit");
        Ok(BASE64_URL_SAFE_NO_PAD.encode([&nonce[..], &sealed].concat()))
    }

    pub async fn open(&self, sealed: &str, job: &Job) -> Result<History, Error> {
        let cipher = self.cipher().await?;
        let open = || {
            let bytes = BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?;
            let (nonce, sealed) = bytes.split_first_chunk::<24>()?;
            let plain = cipher.decrypt(&XNonce::from(*nonce), Payload { msg: sealed, aad: &binding(job) }).ok()?;
            serde_json::from_slice::<(i64, History)>(&plain).ok()
        };
        match open() {
            Some((expiry, history)) if Timestamp::now().as_millisecond() <= expiry => Ok(history),
            Some(_) => Err(Error::invalid_params("the requestState has expired; start the call again")),
            None => Err(Error::invalid_params(
                "the requestState is altered, or from another call or version of the plugin; start the call again",
            )),
        }
    }
}
