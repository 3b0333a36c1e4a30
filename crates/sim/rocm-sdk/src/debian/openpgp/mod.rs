//! Verifying a text that is signed in the clear, as `InRelease` is.
//!
//! As with `gpgv`, every key in the keyring is trusted, whatever its age, and one good signature is enough.

#[cfg(test)]
mod tests;

use anyhow::{Context, Result, ensure};
use pgp::composed::{CleartextSignedMessage, Deserializable, SignedPublicKey};
use pgp::crypto::hash::HashAlgorithm;
use pgp::packet::Signature;
use pgp::types::VerifyingKey;

const KEY_BLOCK: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";

#[derive(Debug)]
pub(super) struct Keyring(Vec<SignedPublicKey>);

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// The text that the signature covers.
    Signed(String),
    /// A key that we know has signed another text.
    Altered,
    UnknownKey,
}

impl Keyring {
    /// Reads what `gpg --export` writes, armoured or not, or several such files joined.
    pub(super) fn parse(file: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(file);
        let mut keys = Vec::new();
        // `pgp` stops at the end of the first block.
        for (start, _) in text.match_indices(KEY_BLOCK) {
            keys.extend(SignedPublicKey::from_string_many(&text[start..])?.0);
        }
        if keys.is_empty() {
            keys.extend(SignedPublicKey::from_bytes_many(file)?);
        }
        let keys = keys.into_iter().collect::<Result<Vec<_>, _>>();
        let keys = keys.context("it is no file of OpenPGP keys")?;
        ensure!(!keys.is_empty(), "it holds no OpenPGP key");
        Ok(Self(keys))
    }

    pub(super) fn verify(&self, file: &[u8]) -> Result<Verdict> {
        let (message, _) =
            CleartextSignedMessage::from_armor(file).context("it is no signed text")?;
        let text = message.signed_text();
        let mut checks = Vec::new();
        for signature in message.signatures().iter().filter(|s| has_strong_hash(s)) {
            for key in &self.0 {
                checks.extend(check(signature, key, &text));
                let subkeys = key.public_subkeys.iter();
                checks.extend(subkeys.filter_map(|subkey| check(signature, subkey, &text)));
            }
        }
        Ok(if checks.contains(&true) {
            Verdict::Signed(text.replace("\r\n", "\n"))
        } else if checks.is_empty() {
            Verdict::UnknownKey
        } else {
            Verdict::Altered
        })
    }
}

/// `pgp` would take MD5 and SHA-1 too.
fn has_strong_hash(signature: &Signature) -> bool {
    use HashAlgorithm::{Sha3_256, Sha3_512, Sha256, Sha384, Sha512};
    let hash = signature.hash_alg();
    matches!(hash, Some(Sha256 | Sha384 | Sha512 | Sha3_256 | Sha3_512))
}

/// Whether `signature` is right for `text`, if it claims to be of `key`.
fn check(signature: &Signature, key: &impl VerifyingKey, text: &str) -> Option<bool> {
    let is_issuer = signature.issuer_fingerprint().contains(&&key.fingerprint())
        || signature.issuer_key_id().contains(&&key.legacy_key_id());
    is_issuer.then(|| signature.verify(key, text.as_bytes()).is_ok())
}
