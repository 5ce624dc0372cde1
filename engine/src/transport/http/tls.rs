//! Opens TLS connections, trusting the system's certificates and those in `--ca-file`.

use super::verifier::Verifier;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::files::read_text;
use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::client::WebPkiServerVerifier;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};
use tokio_rustls::rustls::{self, CertificateError, ClientConfig, RootCertStore, crypto};

pub struct Tls {
    /// The certificates in `--ca-file`.
    named: Vec<CertificateDer<'static>>,
    /// Made on first use: reading the system's roots is slow, and most targets need none.
    connector: OnceLock<Result<TlsConnector, rustls::Error>>,
}

impl Tls {
    pub fn new(ca_file: Option<&Path>) -> Result<Self, Failure> {
        let named = ca_file.map(read_certificates).transpose()?.unwrap_or_default();
        Ok(Self { named, connector: OnceLock::new() })
    }

    pub async fn connect(&self, host: &str, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let connector = self.connector.get_or_init(|| self.configure()).clone();
        let handshake = connector.map_err(io::Error::other)?.connect(name, stream);
        handshake.await.map_err(explain)
    }

    #[allow(deprecated, reason = "the other provider needs more than Rust to build")]
    fn configure(&self) -> Result<TlsConnector, rustls::Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.named.iter().cloned());
        // SSL_CERT_FILE and SSL_CERT_DIR are honoured here.
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        let provider = Arc::new(crypto::ring::default_provider());
        let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
        let verifier = Verifier {
            named: self.named.clone(),
            usual: usual.build().map_err(|_| CertificateError::UnknownIssuer)?,
            algorithms: provider.signature_verification_algorithms,
        };
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        Ok(Arc::new(config).into())
    }
}

fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Failure> {
    let bad = |cause: &dyn std::fmt::Display| {
        Failure::Usage(format!("cannot read certificates from {}: {cause}", path.display()))
    };
    let (text, mut certificates) = (read_text(path)?, Vec::new());
    for certificate in CertificateDer::pem_slice_iter(text.as_bytes()) {
        let certificate = certificate.map_err(|cause| bad(&cause))?;
        RootCertStore::empty().add(certificate.clone()).map_err(|cause| bad(&cause))?;
        certificates.push(certificate);
    }
    if certificates.is_empty() {
        return Err(bad(&"it holds no PEM certificate"));
    }
    Ok(certificates)
}

fn explain(error: io::Error) -> io::Error {
    use CertificateError::{BadSignature, Other, UnknownIssuer};
    let hint = match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        // `Other` is what a self-signed certificate gets, for calling itself an authority.
        Some(rustls::Error::InvalidCertificate(UnknownIssuer | BadSignature | Other(_))) => {
            " (to trust a private authority or a self-signed certificate, name it with --ca-file)"
        }
        _ => "",
    };
    io::Error::other(format!("the TLS handshake failed: {error}{hint}"))
}
