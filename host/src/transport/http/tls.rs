//! TLS, with a certificate that can be renewed while the host runs.

use crate::catalog::Stamp;
use crate::config::hosting::Tls;
use anyhow::Context;
use parking_lot::Mutex;
use std::sync::Arc;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::client::verify_server_name;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject};
use tokio_rustls::rustls::server::{ClientHello, ParsedCertificate, ResolvesServerCert};
use tokio_rustls::rustls::sign::CertifiedKey;
use tokio_rustls::rustls::{ServerConfig, crypto};

#[derive(Debug)]
struct Certificate {
    files: Tls,
    current: Mutex<([Option<Stamp>; 2], Arc<CertifiedKey>)>,
}

pub fn acceptor(files: &Tls) -> anyhow::Result<TlsAcceptor> {
    let certificate = Certificate { files: files.clone(), current: Mutex::new((stamps(files), read(files)?)) };
    let builder =
        ServerConfig::builder_with_provider(tokio_rustls::rustls::crypto::aws_lc_rs::default_provider().into());
    Ok(Arc::new(
        builder.with_safe_default_protocol_versions()?.with_no_client_auth().with_cert_resolver(Arc::new(certificate)),
    )
    .into())
}

/// Whether the certificate names loopback, as one does that was made for clients on this machine.
pub fn is_for_loopback(files: &Tls) -> anyhow::Result<bool> {
    let pair = read(files)?;
    let certificate = ParsedCertificate::try_from(pair.end_entity_cert()?)?;
    for name in ["localhost", "127.0.0.1", "::1"] {
        if verify_server_name(&certificate, &ServerName::try_from(name)?).is_ok() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn stamps(files: &Tls) -> [Option<Stamp>; 2] {
    [Stamp::of(&files.cert), Stamp::of(&files.key)]
}

fn read(Tls { cert, key }: &Tls) -> anyhow::Result<Arc<CertifiedKey>> {
    let chain = CertificateDer::pem_file_iter(cert).and_then(Iterator::collect);
    let chain = chain.with_context(|| format!("cannot read a PEM certificate from {cert:?}"))?;
    let private = PrivateKeyDer::from_pem_file(key).with_context(|| format!("cannot read a PEM key from {key:?}"))?;
    let pair = CertifiedKey::from_der(chain, private, &crypto::aws_lc_rs::default_provider());
    pair.map(Arc::new).with_context(|| format!("{cert:?} and {key:?} are not a certificate and its key"))
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        let now = stamps(&self.files);
        let mut current = self.current.lock();
        if std::mem::replace(&mut current.0, now.clone()) != now {
            match read(&self.files) {
                Ok(renewed) => current.1 = renewed,
                Err(error) => tracing::warn!(cause = format!("{error:#}"), "keeping the last good certificate"),
            }
        }
        Some(current.1.clone())
    }
}
