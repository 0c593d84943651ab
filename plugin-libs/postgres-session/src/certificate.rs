//! Judges the server's certificate, and makes the digest that binds a sign-in to it.

use crate::settings::Verification;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{DigitallySignedStruct, RootCertStore, SignatureScheme};
use sha2::{Digest, Sha256, Sha384, Sha512};

/// Whatever it leaves unchecked, the server must hold the key of the certificate that it shows.
#[derive(Debug)]
pub(crate) struct Verifier {
    pub verification: Verification,
    pub authorities: RootCertStore,
    /// The certificates that the operator gave. A server that shows one of these very ones needs no other proof.
    pub trusted: Vec<CertificateDer<'static>>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.verification == Verification::None || self.trusted.contains(own) {
            return Ok(ServerCertVerified::assertion());
        }
        let parsed = ParsedCertificate::try_from(own)?;
        let algorithms = self.algorithms.all;
        rustls::client::verify_server_cert_signed_by_trust_anchor(&parsed, &self.authorities, chain, now, algorithms)?;
        if self.verification == Verification::AuthorityAndName {
            rustls::client::verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        signed: &[u8],
        own: &CertificateDer,
        proof: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls12_signature(signed, own, proof, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        signed: &[u8],
        own: &CertificateDer,
        proof: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls13_signature(signed, own, proof, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// The `tls-server-end-point` of RFC 5929: the certificate's digest, by the hash function that it was signed with.
/// There is none for an algorithm such as Ed25519, which names no hash function.
pub(crate) fn binding_digest(certificate: &[u8]) -> Option<Vec<u8>> {
    const RSA: &[u8] = &[0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 0x01, 0x01];
    const ECDSA_WITH_SHA2: &[u8] = &[0x2a, 0x86, 0x48, 0xce, 0x3d, 0x04, 0x03];

    let (parts, _) = split_element(certificate)?;
    let (_signed_part, rest) = split_element(parts)?;
    let (algorithm, _) = split_element(rest)?;
    let (identifier, _) = split_element(algorithm)?;
    match identifier.split_last()? {
        // The first is SHA-1, for which the RFC asks for SHA-256.
        (5 | 11, RSA) | (2, ECDSA_WITH_SHA2) => Some(Sha256::digest(certificate).to_vec()),
        (12, RSA) | (3, ECDSA_WITH_SHA2) => Some(Sha384::digest(certificate).to_vec()),
        (13, RSA) | (4, ECDSA_WITH_SHA2) => Some(Sha512::digest(certificate).to_vec()),
        _ => None,
    }
}

/// The content of the first element of some DER, and what follows that element.
fn split_element(der: &[u8]) -> Option<(&[u8], &[u8])> {
    let [_tag, length, rest @ ..] = der else { return None };
    if *length < 0x80 {
        return rest.split_at_checked(usize::from(*length));
    }
    let (digits, rest) = rest.split_at_checked(usize::from(length & 0x7f))?;
    rest.split_at_checked(digits.iter().fold(0, |length, digit| length << 8 | usize::from(*digit)))
}
