//! Verifying a text that is signed in the clear, as `InRelease` is (RFC 9580, section 7).
//!
//! As with `gpgv`, every key in the keyring is trusted, whatever its age, and one good signature is
//! enough. Keys and signatures are of version 4, with RSA or Ed25519 and SHA-2; others are passed over.
//! `ring`, which TLS needs anyway, does the cryptography. A whole OpenPGP crate would take three times
//! as long to build as all our other dependencies.

mod packet;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result, ensure};
use ring::digest::{self, digest};
use ring::signature::{self as ring_signature, RsaParameters, RsaPublicKeyComponents};

use self::packet::{Reader, dearmour};

const VERSION: usize = 4;
const SIGNATURE_TAG: usize = 2;
/// Those of a primary key and of a subkey.
const KEY_TAGS: [usize; 2] = [6, 14];
const SIGNATURE_OF_TEXT: usize = 1;
const RSA: usize = 1;
const EDDSA: usize = 22;
const ED25519_CURVE: [u8; 9] = [0x2b, 0x06, 0x01, 0x04, 0x01, 0xda, 0x47, 0x0f, 0x01];

#[derive(Debug)]
pub(super) struct Keyring(Vec<Key>);

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// The text that the signature covers, and nothing of what stood around it.
    Signed(String),
    /// The signatures were made of another text.
    Altered,
    UnknownKey,
}

impl Keyring {
    /// Reads what `gpg --export` writes, armoured or not.
    pub(super) fn parse(file: &[u8]) -> Result<Self> {
        let bytes = match str::from_utf8(file) {
            Ok(text) => dearmour(text)?,
            Err(_) => file.to_vec(),
        };
        let keys = Reader(&bytes).packets(&KEY_TAGS)?.into_iter();
        let keys = keys.filter_map(|body| Key::parse(body).transpose());
        let keys = keys.collect::<Result<Vec<_>>>()?;
        ensure!(
            !keys.is_empty(),
            "it holds no OpenPGP key of RSA or Ed25519"
        );
        Ok(Self(keys))
    }

    pub(super) fn verify(&self, file: &[u8]) -> Result<Verdict> {
        let (lines, armour) = split(file).context("it is no signed text")?;
        let text = lines.join("\r\n");
        let (packets, mut verdict) = (dearmour(armour)?, Verdict::UnknownKey);
        for body in Reader(&packets).packets(&[SIGNATURE_TAG])? {
            let Some(signature) = Signature::parse(body, &text)? else {
                continue;
            };
            if self.0.iter().any(|key| key.made(&signature)) {
                return Ok(Verdict::Signed(lines.join("\n")));
            }
            if !signature
                .digest
                .as_ref()
                .starts_with(signature.digest_start)
            {
                verdict = Verdict::Altered;
            }
        }
        Ok(verdict)
    }
}

/// The lines that are signed, and the armoured signatures after them.
fn split(file: &[u8]) -> Option<(Vec<&str>, &str)> {
    let file = str::from_utf8(file).ok()?;
    let file = file.strip_prefix("-----BEGIN PGP SIGNED MESSAGE-----")?;
    let (message, armour) = file.split_at(file.find("\n-----BEGIN PGP SIGNATURE-----")? + 1);
    let lines = message.lines().skip(1);
    let lines = lines.skip_while(|header| !header.is_empty()).skip(1);
    let lines = lines.map(|line| line.strip_prefix("- ").unwrap_or(line));
    let lines = lines.map(|line| line.trim_end_matches([' ', '\t']));
    Some((lines.collect(), armour))
}

#[derive(Debug)]
enum Key {
    Rsa(RsaPublicKeyComponents<Vec<u8>>),
    Ed25519(Vec<u8>),
}

impl Key {
    fn parse(body: &[u8]) -> Result<Option<Self>> {
        let mut body = Reader(body);
        if body.number(1)? != VERSION {
            return Ok(None);
        }
        let _created = body.take(4)?;
        Ok(match body.number(1)? {
            RSA => Some(Self::Rsa(RsaPublicKeyComponents {
                n: body.integer()?.to_vec(),
                e: body.integer()?.to_vec(),
            })),
            EDDSA if body.counted(1)? == ED25519_CURVE => {
                let point = body.integer()?.strip_prefix(&[0x40]);
                point.map(|point| Self::Ed25519(point.to_vec()))
            }
            _ => None,
        })
    }

    fn made(&self, signature: &Signature<'_>) -> bool {
        match (self, signature.integers.as_slice()) {
            (Self::Rsa(key), [value]) => {
                let value = padded(value, key.n.len());
                key.verify(signature.rsa, &signature.message, &value)
                    .is_ok()
            }
            (Self::Ed25519(point), [r, s]) => {
                let key = ring_signature::UnparsedPublicKey::new(&ring_signature::ED25519, point);
                let value = [padded(r, 32), padded(s, 32)].concat();
                key.verify(signature.digest.as_ref(), &value).is_ok()
            }
            _ => false,
        }
    }
}

/// OpenPGP drops the leading zeroes of an integer.
fn padded(integer: &[u8], length: usize) -> Vec<u8> {
    [&vec![0; length.saturating_sub(integer.len())], integer].concat()
}

#[derive(Debug)]
struct Signature<'a> {
    /// The text, and the signature's own fields that are signed with it.
    message: Vec<u8>,
    digest: digest::Digest,
    /// How the signer's digest began. It proves nothing, but tells why a signature fails.
    digest_start: &'a [u8],
    rsa: &'static RsaParameters,
    integers: Vec<&'a [u8]>,
}

impl<'a> Signature<'a> {
    fn parse(body: &'a [u8], text: &str) -> Result<Option<Self>> {
        let mut fields = Reader(body);
        if fields.number(1)? != VERSION || fields.number(1)? != SIGNATURE_OF_TEXT {
            return Ok(None);
        }
        let integers = match fields.number(1)? {
            RSA => 1,
            EDDSA => 2,
            _ => return Ok(None),
        };
        let (hash, rsa) = match fields.number(1)? {
            8 => (&digest::SHA256, &ring_signature::RSA_PKCS1_2048_8192_SHA256),
            9 => (&digest::SHA384, &ring_signature::RSA_PKCS1_2048_8192_SHA384),
            10 => (&digest::SHA512, &ring_signature::RSA_PKCS1_2048_8192_SHA512),
            _ => return Ok(None),
        };
        let _signed_subpackets = fields.counted(2)?;
        let signed = &body[..body.len() - fields.0.len()];
        let _other_subpackets = fields.counted(2)?;
        let length = u32::try_from(signed.len())?.to_be_bytes();
        let message = [text.as_bytes(), signed, &[VERSION as u8, 0xff], &length].concat();
        Ok(Some(Self {
            digest: digest(hash, &message),
            message,
            digest_start: fields.take(2)?,
            rsa,
            integers: (0..integers)
                .map(|_| fields.integer())
                .collect::<Result<_>>()?,
        }))
    }
}
