//! `--ca-file` with the server's own certificate, as a plain `openssl req -x509` makes one.

use super::harness::*;
use super::stub::{Stub, serve};
use crate::support::Sandbox;
use rcgen::{
    BasicConstraints, Certificate, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, date_time_ymd,
};
use std::sync::Arc;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::rustls::version::{TLS12, TLS13};
use tokio_rustls::rustls::{ServerConfig, SupportedProtocolVersion, crypto};

const HOST: &str = "127.0.0.1";

/// An authority's certificate with a common name, which is what OpenSSL makes by default.
fn plain(common_name: &str, alternative_names: &[&str]) -> CertificateParams {
    let names = Vec::from_iter(alternative_names.iter().map(|name| name.to_string()));
    let mut params = CertificateParams::new(names).unwrap();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params
}

/// Why a server that shows `shown` and holds `key` is refused by a user who named `named`.
#[allow(deprecated, reason = "ring is the provider that the product is built with")]
async fn objection(
    named: &Certificate,
    shown: &Certificate,
    key: &KeyPair,
    version: &'static SupportedProtocolVersion,
) -> Option<String> {
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    let key = crypto::ring::sign::any_supported_type(&key).unwrap();
    let identity = SingleCertAndKey::from(CertifiedKey::new(vec![shown.der().clone()], key));
    let config = ServerConfig::builder_with_protocol_versions(&[version]).with_no_client_auth();
    let stub = Stub::listen(Some(config.with_cert_resolver(Arc::new(identity)).into()), serve);
    let (sandbox, mut settings) = (Sandbox::new(), at(&stub.url));
    settings.ca_file = Some(sandbox.write("ca.pem", format!("\u{feff}{}", named.pem())));
    let failure = try_run(&settings, &session([ping(2)]), &patient()).await.err();
    assert_eq!(stub.asked().is_empty(), failure.is_some(), "{failure:?}");
    failure.map(|failure| failure.to_string())
}

async fn objection_to(params: CertificateParams) -> Option<String> {
    let key = KeyPair::generate().unwrap();
    let certificate = params.self_signed(&key).unwrap();
    objection(&certificate, &certificate, &key, &TLS13).await
}

#[tokio::test]
async fn the_named_certificate_is_accepted_for_its_host_or_if_it_names_none() {
    for params in [plain(HOST, &[]), plain("other.invalid", &[HOST]), plain("My test", &[])] {
        assert_eq!(objection_to(params).await, None);
    }
}

#[tokio::test]
async fn its_host_dates_and_purpose_still_count() {
    let changed = |change: fn(&mut CertificateParams)| {
        let mut params = plain(HOST, &[]);
        change(&mut params);
        params
    };
    let for_clients = |params: &mut CertificateParams| {
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
    };
    for (params, cause) in [
        (plain("other.invalid", &[]), "not valid for name"),
        (plain("*.other.invalid", &[]), "not valid for name"),
        (plain(HOST, &["other.invalid"]), "not valid for name"),
        (changed(|params| params.not_after = date_time_ymd(2001, 1, 1)), "Expired"),
        (changed(|params| params.not_before = date_time_ymd(3001, 1, 1)), "NotValidYet"),
        (changed(for_clients), "InvalidPurpose"),
    ] {
        let objection = objection_to(params).await.unwrap();
        assert!(objection.contains(cause), "{objection}");
    }
}

#[tokio::test]
async fn only_that_certificate_with_its_own_key_is_trusted() {
    let [key, other_key] = [(); 2].map(|()| KeyPair::generate().unwrap());
    let named = plain(HOST, &[]).self_signed(&key).unwrap();
    let lookalike = plain(HOST, &[]).self_signed(&other_key).unwrap();
    for version in [&TLS12, &TLS13] {
        assert_eq!(objection(&named, &named, &key, version).await, None);
        let stolen = objection(&named, &named, &other_key, version).await;
        assert!(stolen.unwrap().contains("BadSignature"));
        assert!(objection(&named, &lookalike, &other_key, version).await.is_some());
    }
}

#[tokio::test]
async fn a_named_authority_still_vouches_only_for_the_right_host() {
    let [authority_key, key] = [(); 2].map(|()| KeyPair::generate().unwrap());
    let authority = plain("My authority", &[]).self_signed(&authority_key).unwrap();
    let issuer = Issuer::new(plain("My authority", &[]), authority_key);
    for (host, is_accepted) in [(HOST, true), ("other.invalid", false)] {
        let params = CertificateParams::new([host.to_owned()]).unwrap();
        let issued = params.signed_by(&key, &issuer).unwrap();
        assert_eq!(objection(&authority, &issued, &key, &TLS13).await.is_none(), is_accepted);
    }
}
