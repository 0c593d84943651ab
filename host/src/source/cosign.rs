//! Signatures that `cosign sign --key` makes, in both of its formats. No transparency log is asked.

use super::digest::Digest;
use super::manifest::{Content, Descriptor, Document};
use super::progress::Unwatched;
use super::referrers;
use super::registry::Registry;
use anyhow::{Context, anyhow, bail, ensure};
use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1, ParsedPublicKey};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::Path;
use tokio_rustls::rustls::pki_types::{SubjectPublicKeyInfoDer, pem::PemObject};

const SIMPLE: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const BUNDLE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
const STATEMENT: &str = "application/vnd.in-toto+json";
/// An attestation by the same key says something else of the artifact, and is no signature.
const PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const MAX_SIZE: u64 = 1 << 20;
const MAX_CANDIDATES: usize = 64;

pub struct Key(ParsedPublicKey);

/// All that it takes to check a signature again with no registry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    /// The OCI manifest or index, which names the component or its image.
    artifact: String,
    /// The signed bytes, which name the manifest.
    message: String,
    /// In base64.
    signature: String,
}

impl Key {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let read = || {
            let text = std::fs::read_to_string(path)?;
            let der = SubjectPublicKeyInfoDer::from_pem_slice(text.trim_start_matches('\u{feff}').as_bytes());
            let key = der.ok().and_then(|der| ParsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, &der[..]).ok());
            key.map(Self).context("it must be an ECDSA P-256 public key in PEM, as `cosign.pub` is")
        };
        read().with_context(|| format!("cannot use the key {}", path.display()))
    }

    /// Succeeds if this key signed an artifact that has this content.
    pub(super) fn verify(&self, signed: &Signature, content: &Content) -> anyhow::Result<()> {
        let signature = BASE64_STANDARD.decode(&signed.signature)?;
        self.0.verify_sig(signed.message.as_bytes(), &signature).map_err(|_| anyhow!("it is signed by another key"))?;
        let artifact = Digest::of(signed.artifact.as_bytes());
        let names_it = match signed.message.strip_prefix(&envelope_start()).and_then(|rest| rest.split_once(' ')) {
            Some((_, statement)) => {
                let statement: Value = serde_json::from_str(statement)?;
                let mut subjects = statement["subject"].as_array().into_iter().flatten();
                statement["predicateType"] == PREDICATE
                    && subjects.any(|subject| subject["digest"]["sha256"] == artifact.hex())
            }
            None => {
                let claim: Value = serde_json::from_str(&signed.message)?;
                claim["critical"]["image"]["docker-manifest-digest"] == artifact.to_string()
            }
        };
        let is_this = names_it && Content::of(signed.artifact.as_bytes())? == *content;
        ensure!(is_this, "its signature was made for something else");
        Ok(())
    }
}

/// How DSSE's encoding of an in-toto statement begins. Its length and its text follow.
fn envelope_start() -> String {
    format!("DSSEv1 {} {STATEMENT} ", STATEMENT.len())
}

/// `artifact` is the text of the manifest or index that `key` must have signed.
pub(super) async fn find(registry: &mut Registry, artifact: &str, key: &Key) -> anyhow::Result<Signature> {
    let digest = Digest::of(artifact.as_bytes());
    let content = Content::of(artifact.as_bytes())?;
    let mut search = Search { artifact, content, key, tried: 0, refusal: anyhow!("it has no cosign signature") };
    if let Some(signature) = search.look_in(registry, &format!("sha256-{}.sig", digest.hex())).await? {
        return Ok(signature);
    }

    // The newest come first. Not every registry reports a referrer's type, so other types are tried too, but last.
    let mut referrers = referrers::list(registry, &digest).await?;
    referrers.reverse();
    referrers.sort_by_key(|referrer| referrer.artifact_type.as_deref() != Some(BUNDLE));
    for referrer in referrers.iter().take(MAX_CANDIDATES) {
        if let Some(signature) = search.look_in(registry, &referrer.digest.to_string()).await? {
            return Ok(signature);
        }
    }
    bail!("a signature is required, and {}", search.refusal)
}

/// The search for one key's signature of one artifact.
struct Search<'a> {
    artifact: &'a str,
    content: Content,
    key: &'a Key,
    tried: usize,
    /// Why the last signature would not do.
    refusal: anyhow::Error,
}

impl Search<'_> {
    /// Tries the signatures in the manifest that has this tag or digest.
    async fn look_in(&mut self, registry: &mut Registry, version: &str) -> anyhow::Result<Option<Signature>> {
        let Some(manifest) = registry.document(&format!("manifests/{version}")).await? else { return Ok(None) };
        let layers = Document::parse(&manifest)?.layers;
        for layer in layers.into_iter().rev().filter(|layer| [SIMPLE, BUNDLE].contains(&&*layer.media_type)) {
            self.tried += 1;
            ensure!(self.tried <= MAX_CANDIDATES, "none of its newest {MAX_CANDIDATES} signatures is by that key");
            let blob = registry.blob(&layer.digest, MAX_SIZE, &Unwatched).await?;
            let Some((message, signature)) = unpack(&layer, blob) else { continue };
            let signed = Signature { artifact: self.artifact.into(), message, signature };
            match self.key.verify(&signed, &self.content) {
                Ok(()) => return Ok(Some(signed)),
                Err(why) => self.refusal = why,
            }
        }
        Ok(None)
    }
}

/// The signed message and its signature.
fn unpack(layer: &Descriptor, blob: Vec<u8>) -> Option<(String, String)> {
    if layer.media_type == SIMPLE {
        return Some((
            String::from_utf8(blob).ok()?,
            layer.annotations.get("dev.cosignproject.cosign/signature")?.clone(),
        ));
    }
    let envelope = &serde_json::from_slice::<Value>(&blob).ok()?["dsseEnvelope"];
    let statement = String::from_utf8(BASE64_STANDARD.decode(envelope["payload"].as_str()?).ok()?).ok()?;
    let message = format!("{}{} {statement}", envelope_start(), statement.len());
    Some((message, envelope["signatures"][0]["sig"].as_str()?.into()))
}
