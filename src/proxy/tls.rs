//! Which of the app's certificates to trust.

use std::sync::{Arc, OnceLock};

use hudsucker::rustls::{
    self, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{self, CryptoProvider, aws_lc_rs},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};

/// Which certificates the app may show.
#[derive(Clone, Debug)]
pub enum Certificates {
    /// Those that the system trusts, and these.
    Trusted(Vec<CertificateDer<'static>>),
    Any,
}

impl Default for Certificates {
    fn default() -> Self {
        Self::Trusted(Vec::new())
    }
}

impl Certificates {
    /// `None` if the text holds no certificate.
    pub fn from_pem(pem: &[u8]) -> Option<Self> {
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().ok()?;
        (!certificates.is_empty()).then_some(Self::Trusted(certificates))
    }

    /// The extra certificates, if there are any.
    pub fn to_pem(&self) -> Option<Vec<u8>> {
        let Self::Trusted(certificates) = self else { return None };
        let blocks: Vec<_> =
            certificates.iter().map(|certificate| pem::Pem::new("CERTIFICATE", certificate.to_vec())).collect();
        (!blocks.is_empty()).then(|| pem::encode_many(&blocks).into_bytes())
    }

    pub(super) fn client_config(self) -> ClientConfig {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let verifier = Verifier { certificates: self, provider: Arc::clone(&provider), chains: OnceLock::new() };
        ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .expect("the default provider has the default versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth()
    }
}

#[derive(Debug)]
struct Verifier {
    certificates: Certificates,
    provider: Arc<CryptoProvider>,
    /// Built at the first handshake: reading the system's store is wasted on plain HTTP.
    chains: OnceLock<Option<Arc<WebPkiServerVerifier>>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Certificates::Trusted(extra) = &self.certificates else { return Ok(ServerCertVerified::assertion()) };
        // A self-signed server certificate is usually marked as a CA, which no chain may end in.
        if extra.iter().any(|certificate| certificate == leaf) {
            rustls::client::verify_server_name(&leaf.try_into()?, name)?;
            return Ok(ServerCertVerified::assertion());
        }
        let chains = self.chains.get_or_init(|| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(
                rustls_native_certs::load_native_certs().certs.into_iter().chain(extra.clone()),
            );
            WebPkiServerVerifier::builder_with_provider(Arc::new(roots), Arc::clone(&self.provider)).build().ok()
        });
        chains.as_ref().ok_or(CertificateError::UnknownIssuer)?.verify_server_cert(leaf, intermediates, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
