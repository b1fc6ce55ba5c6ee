//! The proxy's own certificate authority. Its key never leaves memory.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use hudsucker::{
    certificate_authority::CertificateAuthority,
    rcgen::{
        self, BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
        KeyUsagePurpose, PublicKeyData,
    },
    rustls::{ServerConfig, crypto::aws_lc_rs, pki_types::PrivatePkcs8KeyDer},
};
use jiff::{SignedDuration, Timestamp, tz::Offset};
use sha2::{Digest, Sha256};

/// Someone may add the certificate to a system's store and forget it there.
const LIFETIME: SignedDuration = SignedDuration::from_hours(72);

/// Unlike hudsucker's, it also vouches for IP addresses, which programs other than browsers insist on.
pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    pub pem: String,
    by_host: Mutex<HashMap<String, Arc<ServerConfig>>>,
}

fn parameters(name: &str, hosts: Vec<String>) -> Result<CertificateParams, rcgen::Error> {
    let day = |time: Timestamp| {
        let date = Offset::UTC.to_datetime(time).date();
        rcgen::date_time_ymd(date.year().into(), date.month() as u8, date.day() as u8)
    };
    let mut parameters = CertificateParams::new(hosts)?;
    parameters.distinguished_name.push(DnType::CommonName, name);
    parameters.serial_number = Some(fastrand::u64(1..1 << 63).into());
    (parameters.not_before, parameters.not_after) =
        (day(Timestamp::now() - LIFETIME), day(Timestamp::now() + LIFETIME));
    Ok(parameters)
}

impl Authority {
    pub fn new() -> Result<Self, rcgen::Error> {
        let key = KeyPair::generate()?;
        let mut parameters = parameters("loadsmith recording", Vec::new())?;
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let pem = pem::encode(&pem::Pem::new("CERTIFICATE", parameters.self_signed(&key)?.der().to_vec()));
        Ok(Self { issuer: Issuer::new(parameters, key), pem, by_host: Mutex::default() })
    }

    /// The hosts' certificates have the authority's key, so that a browser can trust them all by this.
    pub fn key_fingerprint(&self) -> String {
        BASE64_STANDARD.encode(Sha256::digest(self.issuer.key().subject_public_key_info()))
    }

    fn serve(&self, host: &str) -> Result<ServerConfig, Box<dyn std::error::Error>> {
        let mut parameters = parameters("loadsmith proxy", vec![host.trim_matches(['[', ']']).to_owned()])?;
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        parameters.use_authority_key_identifier_extension = true;
        let key = self.issuer.key();
        let certificate = parameters.signed_by(key, &self.issuer)?;
        let mut config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into()], PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(config)
    }
}

impl CertificateAuthority for Authority {
    async fn gen_server_config(&self, authority: &hyper::http::uri::Authority) -> Arc<ServerConfig> {
        let mut by_host = self.by_host.lock().unwrap_or_else(PoisonError::into_inner);
        let host = Some(authority.host()).filter(|host| host.is_ascii()).unwrap_or("invalid");
        let serve = || Arc::new(self.serve(host).expect("an ASCII name can be signed for with a key of our own"));
        Arc::clone(by_host.entry(host.to_owned()).or_insert_with(serve))
    }
}
