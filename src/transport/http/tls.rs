//! Whom to trust over TLS.

use crate::failure::Failure;
use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};
use tokio_rustls::rustls::{self, ClientConfig, RootCertStore, crypto};

pub struct Tls {
    own_roots: RootCertStore,
    /// Made on first use: reading the system's roots is slow, and most targets need none.
    connector: OnceLock<Result<TlsConnector, rustls::Error>>,
}

impl Tls {
    pub fn new(ca_file: Option<&Path>) -> Result<Self, Failure> {
        let own_roots = match ca_file {
            Some(path) => read_roots(path).map_err(|cause| {
                let path = path.display();
                Failure::Usage(format!("cannot read certificates from {path}: {cause}"))
            })?,
            None => RootCertStore::empty(),
        };
        Ok(Self { own_roots, connector: OnceLock::new() })
    }

    pub async fn connect(&self, host: &str, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let connector = self.connector.get_or_init(|| self.configure()).clone();
        let handshake = connector.map_err(io::Error::other)?.connect(name, stream);
        handshake.await.map_err(explain)
    }

    #[allow(deprecated, reason = "the other provider needs more than Rust to build")]
    fn configure(&self) -> Result<TlsConnector, rustls::Error> {
        let mut roots = self.own_roots.clone();
        // SSL_CERT_FILE and SSL_CERT_DIR are honoured here.
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        let config = ClientConfig::builder_with_provider(crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(Arc::new(config).into())
    }
}

fn read_roots(path: &Path) -> Result<RootCertStore, Box<dyn std::error::Error>> {
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_file_iter(path)? {
        roots.add(certificate?)?;
    }
    if roots.is_empty() {
        return Err("it holds no PEM certificate".into());
    }
    Ok(roots)
}

fn explain(error: io::Error) -> io::Error {
    let hint = match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(_)) => {
            " (to trust a private authority, name its certificate with --ca-file)"
        }
        _ => "",
    };
    io::Error::other(format!("the TLS handshake failed: {error}{hint}"))
}
