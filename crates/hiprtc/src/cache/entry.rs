//! The bytes of a cache entry. `docs/compiling.md` describes them; a change that an earlier
//! release could misread needs a new [`FORMAT_VERSION`].

use super::Key;
use crate::dependencies::{Dependencies, FileState};
use crate::includes::path_from_bytes;
use crate::program::Output;

pub(super) const FORMAT_VERSION: u32 = 1;
const MAGIC: &[u8] = b"HIPRTCRS";

pub(crate) struct Entry {
    pub(crate) output: Output,
    pub(crate) dependencies: Dependencies,
    /// Whether its kernels' signatures were recorded, which version 0.2.0 did not do.
    pub(crate) has_signatures: bool,
}

impl Entry {
    pub(super) fn encode(&self, key: &Key) -> Vec<u8> {
        let mut body = Writer(Vec::new());
        body.bytes(&self.output.code);
        body.bytes(self.output.log.as_bytes());
        body.number(self.output.names.len() as u64);
        for (expression, name) in &self.output.names {
            body.bytes(expression.as_bytes());
            body.bytes(name.as_bytes());
        }
        body.number(self.dependencies.0.len() as u64);
        for (path, state) in &self.dependencies.0 {
            body.bytes(path.as_os_str().as_encoded_bytes());
            body.bytes(state.as_ref().map_or(&[], |state| state.hash.as_bytes()));
            let stamp = state.and_then(|state| state.stamp);
            body.bytes(
                stamp
                    .map(|stamp| stamp.map(u64::to_le_bytes))
                    .as_ref()
                    .map_or(&[], |stamp| stamp.as_flattened()),
            );
        }
        if self.has_signatures {
            body.number(1);
        }
        [header(key, &body.0), body.0].concat()
    }

    /// `None` unless `bytes` are an intact entry of this format for this key.
    pub(super) fn decode(bytes: &[u8], key: &Key) -> Option<Self> {
        let (found, body) = bytes.split_at_checked(HEADER_LEN)?;
        if found != header(key, body) {
            return None;
        }
        let mut body = Reader(body);
        let (code, log) = (body.bytes()?.to_vec(), body.string()?);
        let names = (0..body.number()?)
            .map(|_| Some((body.string()?, body.string()?)))
            .collect::<Option<_>>()?;
        let dependencies = (0..body.number()?).map(|_| {
            let (path, hash, mut stamp) = (
                path_from_bytes(body.bytes()?),
                body.bytes()?,
                Reader(body.bytes()?),
            );
            let mut read_stamp = || {
                Some([
                    stamp.number()?,
                    stamp.number()?,
                    stamp.number()?,
                    stamp.number()?,
                ])
            };
            let state = blake3::Hash::from_slice(hash).ok().map(|hash| FileState {
                hash,
                stamp: read_stamp(),
            });
            Some((path, state))
        });
        let dependencies = Dependencies(dependencies.collect::<Option<_>>()?);
        Some(Self {
            output: Output { code, log, names },
            dependencies,
            has_signatures: body.number().is_some(),
        })
    }
}

const HEADER_LEN: usize = MAGIC.len() + size_of::<u32>() + 2 * blake3::OUT_LEN;

fn header(key: &Key, body: &[u8]) -> Vec<u8> {
    [
        MAGIC,
        &FORMAT_VERSION.to_le_bytes(),
        key.as_bytes(),
        blake3::hash(body).as_bytes(),
    ]
    .concat()
}

struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, number: u64) {
        self.0.extend_from_slice(&number.to_le_bytes());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.0.extend_from_slice(bytes);
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn number(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.0.split_off(..8)?.try_into().ok()?))
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = usize::try_from(self.number()?).ok()?;
        self.0.split_off(..len)
    }

    fn string(&mut self) -> Option<String> {
        str::from_utf8(self.bytes()?).ok().map(str::to_owned)
    }
}
