//! The framing of OpenPGP: armour, packets and numbers (RFC 9580, sections 6, 4.2 and 3.2).

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// The bytes in each armoured block of `text`, one after the other.
pub(super) fn dearmour(text: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for block in text.split("-----BEGIN PGP ").skip(1) {
        let lines = block.lines().map(str::trim);
        let data = lines.skip_while(|line| !line.is_empty());
        // The checksum, which starts with `=`, may be left out.
        let data = data.take_while(|line| !line.starts_with(['=', '-']));
        STANDARD.decode_vec(String::from_iter(data), &mut bytes)?;
    }
    Ok(bytes)
}

/// The bytes that are still to be read.
#[derive(Debug)]
pub(super) struct Reader<'a>(pub(super) &'a [u8]);

impl<'a> Reader<'a> {
    pub(super) fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).context("a packet is cut short")
    }

    /// A big-endian number of `length` bytes, at most 4.
    pub(super) fn number(&mut self, length: usize) -> Result<usize> {
        let bytes = self.take(length)?.iter();
        Ok(bytes.fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// The bytes that follow their count, which itself takes `length` bytes.
    pub(super) fn counted(&mut self, length: usize) -> Result<&'a [u8]> {
        let count = self.number(length)?;
        self.take(count)
    }

    /// The big-endian bytes of an integer of any size.
    pub(super) fn integer(&mut self) -> Result<&'a [u8]> {
        let bits = self.number(2)?;
        self.take(bits.div_ceil(8))
    }

    /// The bodies of those packets that have one of these `tags`.
    pub(super) fn packets(mut self, tags: &[usize]) -> Result<Vec<&'a [u8]>> {
        let mut bodies = Vec::new();
        while !self.0.is_empty() {
            let (tag, body) = self.packet()?;
            bodies.extend(tags.contains(&tag).then_some(body));
        }
        Ok(bodies)
    }

    fn packet(&mut self) -> Result<(usize, &'a [u8])> {
        let first = self.number(1)?;
        ensure!(first & 0x80 != 0, "this is not OpenPGP");
        let is_legacy = first & 0x40 == 0;
        if is_legacy {
            ensure!(first & 3 != 3, "a packet has no length");
            return Ok((first >> 2 & 0xf, self.counted(1 << (first & 3))?));
        }
        let length = match self.number(1)? {
            short @ ..192 => short,
            high @ ..224 => ((high - 192) << 8) + self.number(1)? + 192,
            255 => self.number(4)?,
            _ => bail!("a packet has no length"),
        };
        Ok((first & 0x3f, self.take(length)?))
    }
}
