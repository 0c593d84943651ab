//! Builds the TLS client, and explains a handshake that failed.

use crate::certificate::Verifier;
use crate::{Error, Result, Settings};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{CertificateError, ClientConfig, ClientConnection, RootCertStore};
use std::sync::Arc;

pub(crate) fn client(settings: &Settings) -> Result<ClientConnection> {
    let mut authorities = RootCertStore::empty();
    let mut trusted = Vec::new();
    match &settings.root_certificate {
        Some(source) => {
            trusted = read_certificates("sslrootcert", source)?;
            authorities.add_parsable_certificates(trusted.iter().cloned());
        }
        None => authorities.roots = webpki_roots::TLS_SERVER_ROOTS.to_vec(),
    }
    let provider = provider().ok_or_else(|| Error::explained("This build has no TLS."))?;
    let algorithms = provider.signature_verification_algorithms;
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().map_err(explain)?;
    let verifier = Verifier { verification: settings.verification, authorities, trusted, algorithms };
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));

    let mut config = match (&settings.client_certificate, &settings.client_key) {
        (None, None) => builder.with_no_client_auth(),
        (Some(certificate), Some(key)) => {
            let key = PrivateKeyDer::from_pem_slice(&read_pem("sslkey", key)?)
                .map_err(|_| Error::explained("sslkey must be a private key in PEM, with no password."))?;
            builder
                .with_client_auth_cert(read_certificates("sslcert", certificate)?, key)
                .map_err(|cause| Error::explained(format!("sslcert and sslkey cannot be used: {cause}.")))?
        }
        _ => return Err(Error::explained("A client certificate needs both sslcert and sslkey.")),
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    let name = ServerName::try_from(settings.host.clone())
        .map_err(|_| Error::explained("The host in DATABASE_URL is no name that a certificate can have."))?;
    ClientConnection::new(Arc::new(config), name).map_err(explain)
}

#[cfg(target_family = "wasm")]
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc-rs is not made for WASI")]
fn provider() -> Option<Arc<CryptoProvider>> {
    Some(Arc::new(rustls::crypto::ring::default_provider()))
}

#[cfg(not(target_family = "wasm"))]
fn provider() -> Option<Arc<CryptoProvider>> {
    CryptoProvider::get_default().cloned()
}

fn read_pem(parameter: &str, source: &str) -> Result<Vec<u8>> {
    if source.contains("-----BEGIN") {
        return Ok(source.into());
    }
    std::fs::read(source).map_err(|cause| {
        let variable = format!("PG{}", parameter.to_uppercase());
        Error::explained(format!(
            "The file of {parameter} cannot be read: {cause}. It needs a full path, in a folder that is granted with \
             --read. Or take {parameter} out of DATABASE_URL, and put the file's text in the variable {variable}."
        ))
    })
}

fn read_certificates(parameter: &str, source: &str) -> Result<Vec<CertificateDer<'static>>> {
    let pem = read_pem(parameter, source)?;
    match CertificateDer::pem_slice_iter(&pem).collect::<std::result::Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(Error::explained(format!("{parameter} must be one or more certificates in PEM."))),
    }
}

pub(crate) fn not_offered() -> Error {
    Error::explained(
        "PostgreSQL does not offer TLS, so nothing was sent to it. Turn on `ssl` on the server. If the network is \
         trusted with the password and the data, the user can put sslmode=disable in DATABASE_URL.",
    )
}

pub(crate) fn explain(failure: rustls::Error) -> Error {
    let rustls::Error::InvalidCertificate(fault) = &failure else {
        return Error::explained(format!("TLS with PostgreSQL failed: {failure}."));
    };
    let advice = match fault {
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
            "The user can connect by a name that it has, or put sslmode=verify-ca in DATABASE_URL and the certificate \
             of the database's own authority in PGSSLROOTCERT"
        }
        CertificateError::Expired | CertificateError::ExpiredContext { .. } => "The server needs a new one",
        _ => {
            "The user can put the certificate of its authority, or the server's own, in the variable PGSSLROOTCERT, or \
             name that file with sslrootcert in DATABASE_URL"
        }
    };
    let reason = if let CertificateError::Other(cause) = fault { cause.to_string() } else { fault.to_string() };
    Error::explained(format!(
        "PostgreSQL's certificate is not trusted ({reason}), so nothing was sent to it. {advice}. With \
         sslmode=no-verify, the connection is encrypted and anyone on the way can pose as the server."
    ))
}
