//! SHA-256, in hexadecimal as Debian writes it.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use ring::digest::{Context, Digest, SHA256, digest};

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hexadecimal(digest(&SHA256, bytes))
}

pub(super) fn of_file(path: &Path) -> io::Result<String> {
    let mut file = BufReader::with_capacity(1 << 20, File::open(path)?);
    let mut context = Context::new(&SHA256);
    while let chunk @ [_, ..] = file.fill_buf()? {
        context.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(hexadecimal(context.finish()))
}

fn hexadecimal(digest: Digest) -> String {
    String::from_iter(digest.as_ref().iter().map(|byte| format!("{byte:02x}")))
}
