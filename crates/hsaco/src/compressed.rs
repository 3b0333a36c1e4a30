//! The compressed wrapper around an offload bundle (`--offload-compress`).

use std::fmt::Display;
use std::io::Read;

use ruzstd::decoding::StreamingDecoder;

use crate::error::{ensure, integer, slice};
use crate::{Error, Result};

/// The most bytes that a compressed bundle may expand to: 1 GiB.
///
/// A few kilobytes can claim gigabytes, so a bundle that states more is refused unread, and one
/// that yields more than it states is cut off.
const MAX_DECOMPRESSED_LEN: u64 = 1 << 30;

pub(crate) const MAGIC: &[u8] = b"CCOB";
const HASH_LEN: u64 = 8;

pub(crate) fn decompress(bytes: &[u8]) -> Result<Vec<u8>> {
    let field = |offset, size| integer(bytes, offset, size, "compression header");
    let (version, method) = (field(4, 2)?, field(6, 2)?);
    let (total_len, len, hash_at) = match version {
        1 => (bytes.len() as u64, field(8, 4)?, 12),
        2 => (field(8, 4)?, field(12, 4)?, 16),
        3 => (field(8, 8)?, field(16, 8)?, 24),
        _ => {
            return Err(Error::unsupported(format!(
                "its compressed bundle has the unknown version {version}"
            )));
        }
    };
    if len > MAX_DECOMPRESSED_LEN {
        return Err(Error::TooLarge {
            len,
            limit: MAX_DECOMPRESSED_LEN,
        });
    }
    let start = hash_at + HASH_LEN;
    let stream = slice(
        bytes,
        start,
        total_len.saturating_sub(start),
        "compressed data",
    )?;
    let expanded = match method {
        0 => miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(stream, len as usize)
            .map_err(damaged)?,
        1 => zstd(stream, len)?,
        _ => {
            return Err(Error::unsupported(format!(
                "its bundle is compressed by the unknown method {method}"
            )));
        }
    };
    ensure(
        expanded.len() as u64 == len,
        "its bundle does not expand to the size that it states",
    )?;
    Ok(expanded)
}

fn zstd(stream: &[u8], len: u64) -> Result<Vec<u8>> {
    // The decoder fills its window before it yields anything. Clang's is the size of the bundle.
    let max_window = (2 * len).clamp(8 << 20, MAX_DECOMPRESSED_LEN);
    let decoder =
        StreamingDecoder::new_with_max_window_size(stream, max_window).map_err(damaged)?;
    let mut expanded = Vec::new();
    decoder
        .take(len + 1)
        .read_to_end(&mut expanded)
        .map_err(damaged)?;
    Ok(expanded)
}

fn damaged(cause: impl Display) -> Error {
    Error::malformed(format!("its bundle cannot be decompressed: {cause}"))
}
