//! Checks a server's certificate: against the authorities, or as one that the user named.
//!
//! A plain `openssl req -x509` makes a certificate that the usual check refuses even when it is
//! trusted: it calls itself an authority, has its host only as a common name, or is of X.509
//! version 1. If the server shows the very certificate that the user named, no chain is needed, and
//! its dates, purpose and host are checked here.

use std::net::IpAddr;
use std::sync::Arc;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::client::{WebPkiServerVerifier, verify_server_name};
use tokio_rustls::rustls::crypto::{self, WebPkiSupportedAlgorithms};
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{CertificateError, DigitallySignedStruct, Error, SignatureScheme};
use x509_parser::certificate::X509Certificate;

#[derive(Debug)]
pub struct Verifier {
    /// The certificates in `--ca-file`.
    pub named: Vec<CertificateDer<'static>>,
    pub usual: Arc<WebPkiServerVerifier>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    /// The certificate's contents, if it is byte for byte one that the user named.
    fn as_named<'a>(&self, shown: &'a CertificateDer<'_>) -> Option<X509Certificate<'a>> {
        self.named.iter().find(|named| named[..] == shown[..])?;
        x509_parser::parse_x509_certificate(shown).ok().map(|(_, certificate)| certificate)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(certificate) = self.as_named(shown) else {
            return self.usual.verify_server_cert(shown, intermediates, host, ocsp, now);
        };
        check_dates_and_purpose(&certificate, now)?;
        match certificate.subject_alternative_name() {
            Ok(None) => check_common_name(&certificate, host)?,
            _ => verify_server_name(&ParsedCertificate::try_from(shown)?, host)?,
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(certificate) = self.as_named(shown) else {
            return self.usual.verify_tls12_signature(message, shown, signed);
        };
        // rustls has no call that takes a bare key for TLS 1.2.
        let key = &certificate.public_key().subject_public_key.data;
        let of_scheme = self.algorithms.mapping.iter().filter(|(it, _)| *it == signed.scheme);
        let mut candidates = of_scheme.flat_map(|(_, algorithms)| *algorithms);
        if candidates.any(|it| it.verify_signature(key, message, signed.signature()).is_ok()) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(certificate) = self.as_named(shown) else {
            return self.usual.verify_tls13_signature(message, shown, signed);
        };
        let key = certificate.public_key().raw.into();
        crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}

fn check_dates_and_purpose(
    certificate: &X509Certificate<'_>,
    now: UnixTime,
) -> Result<(), CertificateError> {
    let (validity, now) = (certificate.validity(), i128::from(now.as_secs()));
    let purposes = certificate.extended_key_usage().map_err(|_| CertificateError::BadEncoding)?;
    if now < validity.not_before.timestamp().into() {
        Err(CertificateError::NotValidYet)
    } else if now > validity.not_after.timestamp().into() {
        Err(CertificateError::Expired)
    } else if purposes.is_some_and(|purposes| !purposes.value.server_auth) {
        Err(CertificateError::InvalidPurpose)
    } else {
        Ok(())
    }
}

/// A certificate with no common name, or one such as "My test", names no host to compare with.
fn check_common_name(
    certificate: &X509Certificate<'_>,
    host: &ServerName<'_>,
) -> Result<(), CertificateError> {
    let names = certificate.subject().iter_common_name().filter_map(|name| name.as_str().ok());
    let is_host = |name: &&str| ServerName::try_from(name.trim_start_matches("*.")).is_ok();
    let presented: Vec<_> = names.filter(is_host).map(str::to_owned).collect();
    let wanted = host.to_str();
    let matches = |name: &String| match (host, name.strip_prefix("*.")) {
        (ServerName::IpAddress(address), _) => name.parse() == Ok(IpAddr::from(*address)),
        (_, Some(domain)) => {
            wanted.split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(domain))
        }
        (_, None) => wanted.eq_ignore_ascii_case(name),
    };
    if presented.is_empty() || presented.iter().any(matches) {
        return Ok(());
    }
    Err(CertificateError::NotValidForNameContext { expected: host.to_owned(), presented })
}
