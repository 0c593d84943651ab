//! Builds the TLS client for a policy, with the client's own certificate if it has one.

use super::tls_policy::{TlsPolicy, Trust};
use crate::config::DatabaseParameters;
use anyhow::{Context, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, InconsistentKeys, RootCertStore, SignatureScheme};
use std::path::Path;
use std::sync::Arc;
use tokio_postgres::config::SslMode;
use tokio_rustls::rustls;
use toolbay_sandbox::network::Dialer;

pub(super) fn client(
    policy: &TlsPolicy,
    parameters: &DatabaseParameters,
    dialer: &Dialer,
) -> anyhow::Result<ClientConfig> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
    if policy.mode == SslMode::Disable {
        // The library wants a client even then. It is never used, so no file is read for it.
        return Ok(builder.with_root_certificates(RootCertStore::empty()).with_no_client_auth());
    }
    let mut client = match &policy.trust {
        Trust::System => dialer.tls(),
        Trust::FileAndName(file) => builder.with_root_certificates(read_authorities(file)?).with_no_client_auth(),
        Trust::FileOnly(file) => {
            let authorities = read_authorities(file)?;
            let verifier = ChainVerifier { authorities, algorithms: provider.signature_verification_algorithms };
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth()
        }
    };
    if let Some(identity) = read_identity(parameters, &provider)? {
        client.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
    }
    // A server that is greeted with TLS at once requires this.
    if parameters.get("sslnegotiation") == Some("direct") {
        client.alpn_protocols = vec![b"postgresql".to_vec()];
    }
    Ok(client)
}

/// Says what to do next, if a connection failed because of the server's certificate.
pub(super) fn with_advice(error: anyhow::Error) -> anyhow::Error {
    let tls_error = error.chain().find_map(|cause| cause.downcast_ref::<std::io::Error>()?.get_ref()?.downcast_ref());
    let advice = match tls_error {
        Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
            "its certificate's authority is not trusted; name that authority's file with `sslrootcert` in the URL"
        }
        Some(rustls::Error::InvalidCertificate(
            CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
        )) => {
            "its certificate is not for this host; connect by a name that the certificate has, or put \
             `sslmode=verify-ca` and `sslrootcert` in the URL"
        }
        _ => return error,
    };
    error.context(advice)
}

fn read_certificates(file: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let text = std::fs::read(file).with_context(|| format!("cannot read the certificates in {file:?}"))?;
    // The parser's error may quote a line, and the file may hold a key as well.
    let certificates = CertificateDer::pem_slice_iter(&text).collect::<Result<Vec<_>, _>>().unwrap_or_default();
    ensure!(!certificates.is_empty(), "cannot read the certificates in {file:?}: it has none, or is not valid PEM");
    Ok(certificates)
}

fn read_authorities(file: &Path) -> anyhow::Result<RootCertStore> {
    let mut authorities = RootCertStore::empty();
    for certificate in read_certificates(file)? {
        authorities.add(certificate).with_context(|| format!("cannot use a certificate in {file:?}"))?;
    }
    Ok(authorities)
}

/// The certificate and key with which Toolbay proves who it is.
fn read_identity(parameters: &DatabaseParameters, provider: &CryptoProvider) -> anyhow::Result<Option<CertifiedKey>> {
    let Some(certificate_file) = parameters.file("sslcert") else {
        ensure!(parameters.get("sslkey").is_none(), "it has `sslkey`, and needs `sslcert` to go with it");
        return Ok(None);
    };
    let key_file =
        parameters.file("sslkey").context("it has a client certificate, and needs `sslkey` to go with it")?;
    let key_text = std::fs::read(&key_file).with_context(|| format!("cannot read the key {key_file:?}"))?;
    let key = match PrivateKeyDer::from_pem_slice(&key_text) {
        Ok(key) => provider.key_provider.load_private_key(key).ok(),
        Err(_) => None,
    };
    let key = key.with_context(|| format!("{key_file:?} must be a private key in PEM, with no password"))?;

    let identity = CertifiedKey::new(read_certificates(&certificate_file)?, key);
    // Any other failure means that rustls cannot parse the certificate, which is for the server to judge.
    ensure!(
        identity.keys_match() != Err(InconsistentKeys::KeyMismatch.into()),
        "{key_file:?} is not the key of {certificate_file:?}"
    );
    Ok(Some(identity))
}

/// Checks all that rustls does by default, except for the server's name.
#[derive(Debug)]
struct ChainVerifier {
    authorities: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for ChainVerifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer,
        intermediates: &[CertificateDer],
        _server_name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        rustls::client::verify_server_cert_signed_by_trust_anchor(
            &ParsedCertificate::try_from(end_entity)?,
            &self.authorities,
            intermediates,
            now,
            self.algorithms.all,
        )?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
