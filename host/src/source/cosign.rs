//! Signatures that `cosign sign --key` makes, in both of its formats. No transparency log is asked.

use super::digest::Digest;
use super::oci::{Artifact, Descriptor, Document};
use super::progress::Unwatched;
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
    /// The OCI manifest, which names the component.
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

    /// Succeeds if this key signed an artifact whose component has this digest.
    pub fn verify(&self, signed: &Signature, component: &Digest) -> anyhow::Result<()> {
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
        let is_this = names_it && Artifact::parse(signed.artifact.clone())?.component == *component;
        ensure!(is_this, "its signature was made for something else");
        Ok(())
    }
}

/// How DSSE's encoding of an in-toto statement begins. Its length and its text follow.
fn envelope_start() -> String {
    format!("DSSEv1 {} {STATEMENT} ", STATEMENT.len())
}

pub(super) async fn find(registry: &mut Registry, artifact: &Artifact, key: &Key) -> anyhow::Result<Signature> {
    let digest = Digest::of(artifact.manifest.as_bytes());
    let tag = format!("manifests/sha256-{}", digest.hex());
    let referrers = match registry.document(&format!("referrers/{digest}")).await? {
        Some(index) => Some(index),
        None => registry.document(&tag).await?,
    };
    let referrers = referrers.as_deref().map(Document::parse).transpose()?.unwrap_or_default().manifests;
    let referrers =
        referrers.iter().rev().take(MAX_CANDIDATES).map(|referrer| format!("manifests/{}", referrer.digest));
    let mut refusal = anyhow!("it has no cosign signature");
    let mut tried = 0;
    for path in [format!("{tag}.sig")].into_iter().chain(referrers).collect::<Vec<_>>() {
        let Some(manifest) = registry.document(&path).await? else { continue };
        let layers = Document::parse(&manifest)?.layers;
        for layer in layers.into_iter().rev().filter(|layer| [SIMPLE, BUNDLE].contains(&&*layer.media_type)) {
            tried += 1;
            ensure!(tried <= MAX_CANDIDATES, "none of its newest {MAX_CANDIDATES} signatures is by that key");
            let blob = registry.blob(&layer.digest, MAX_SIZE, &Unwatched).await?;
            let Some((message, signature)) = unpack(&layer, blob) else { continue };
            let signed = Signature { artifact: artifact.manifest.clone(), message, signature };
            match key.verify(&signed, &artifact.component) {
                Ok(()) => return Ok(signed),
                Err(why) => refusal = why,
            }
        }
    }
    bail!("a signature is required, and {refusal}")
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
