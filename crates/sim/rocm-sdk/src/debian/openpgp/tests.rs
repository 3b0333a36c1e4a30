//! GnuPG made the samples. `RSA` and `ED25519` each have an integer that is a byte short, as one in 256 is.

use std::io::Read;

use super::{Keyring, Verdict};

const RSA: (&str, &str) = (
    include_str!("samples/rsa-key.asc"),
    include_str!("samples/rsa-signed.asc"),
);
const ED25519: (&str, &str) = (
    include_str!("samples/ed25519-key.asc"),
    include_str!("samples/ed25519-signed.asc"),
);
const TEXT: &str = "Suite: sid\n-----BEGIN PGP SIGNATURE-----\n\n- a dash";

fn binary(armoured: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut reader = pgp::armor::Dearmor::new(armoured.as_bytes());
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn verify(keys: &str, file: &str) -> Verdict {
    let keyring = Keyring::parse(keys.as_bytes()).unwrap();
    keyring.verify(file.as_bytes()).unwrap()
}

#[test]
fn a_signed_text_is_accepted_however_it_and_the_keys_were_saved() {
    let signed = Verdict::Signed(TEXT.into());
    for (key, file) in [RSA, ED25519] {
        assert_eq!(verify(key, file), signed);
        let [windows_key, windows_file] = [key, file].map(|text| text.replace('\n', "\r\n"));
        assert_eq!(verify(&windows_key, &windows_file), signed);
        assert_eq!(verify(&[RSA.0, ED25519.0].concat(), file), signed);
        assert_eq!(verify(&format!("\u{feff}{key}"), file), signed);
        let binary = Keyring::parse(&binary(key)).unwrap();
        assert_eq!(binary.verify(file.as_bytes()).unwrap(), signed);
    }
}

#[test]
fn another_key_and_another_text_are_told_apart() {
    assert_eq!(verify(RSA.0, ED25519.1), Verdict::UnknownKey);
    assert_eq!(verify(ED25519.0, RSA.1), Verdict::UnknownKey);
    let debians = str::from_utf8(crate::debian::DEBIAN_KEYS).unwrap();
    assert_eq!(verify(debians, RSA.1), Verdict::UnknownKey);
    for (key, file) in [RSA, ED25519] {
        assert_eq!(verify(key, &file.replace("sid", "sad")), Verdict::Altered);
    }
}

#[test]
fn text_that_the_signature_does_not_cover_is_refused() {
    let (key, file) = ED25519;
    let keyring = Keyring::parse(key.as_bytes()).unwrap();
    for padded in [
        format!("Suite: other\n{file}"),
        file.replace("Hash: ", "Suite: other\nHash: "),
        format!("{file}\nSuite: other\n"),
    ] {
        assert!(keyring.verify(padded.as_bytes()).is_err(), "{padded}");
    }
}

#[test]
fn a_signature_over_sha1_does_not_count() {
    let key = include_str!("samples/sha1-key.asc");
    let file = include_str!("samples/sha1-signed.asc");
    assert_eq!(verify(key, file), Verdict::UnknownKey);
}

#[test]
fn no_damage_makes_it_panic_or_accept_another_text() {
    for (key, file) in [RSA, ED25519] {
        let keyring = Keyring::parse(key.as_bytes()).unwrap();
        let mut refused = 0;
        for at in 0..file.len() {
            let mut changed = file.as_bytes().to_vec();
            changed[at] = if changed[at] == b'A' { b'/' } else { b'A' };
            match keyring.verify(&changed) {
                Ok(Verdict::Signed(text)) => assert_eq!(text, TEXT),
                _ => refused += 1,
            }
            if let Ok(Verdict::Signed(text)) = keyring.verify(&file.as_bytes()[..at]) {
                assert_eq!(text, TEXT);
            }
        }
        // The armour's headers, the checksum and the issuer's id are not signed.
        assert!(file.len() - refused < 100, "{refused} of {}", file.len());
    }
}

#[test]
fn a_file_without_keys_is_refused() {
    let cut = &binary(RSA.0)[..100];
    for file in [
        b"".as_slice(),
        b"<html>",
        b"\x00\xff",
        cut,
        RSA.1.as_bytes(),
    ] {
        assert!(Keyring::parse(file).is_err(), "{file:?}");
    }
}
