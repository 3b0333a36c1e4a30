//! Unpacking a `.deb`: an `ar` archive, one of whose members is a compressed `tar` of the files.

use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::Path;
use std::thread;

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use liblzma::bufread::XzDecoder;
use liblzma::stream::MtStreamBuilder;

/// Each thread of a decoder holds a whole block. Past this many bytes, it uses fewer threads.
const DECODER_MEMORY: u64 = 256 << 20;
const BUFFER: usize = 1 << 20;

/// Unpacks the files of `archive` into `root`. A file that is there is unlinked, never written to.
pub(crate) fn unpack(archive: &Path, root: &Path, progress: &ProgressBar) -> Result<()> {
    fs::create_dir_all(root)?;
    let mut members = ar::Archive::new(progress.wrap_read(File::open(archive)?));
    while let Some(member) = members.next_entry() {
        let member = member?;
        let name = String::from_utf8_lossy(member.header().identifier()).into_owned();
        let files: Box<dyn Read> = match name.strip_prefix("data.tar") {
            None => continue,
            Some("") => Box::new(member),
            Some(".xz") => Box::new(decompress(member)?),
            Some(_) => bail!("its files are in {name}, and only xz is understood"),
        };
        return Ok(tar::Archive::new(BufReader::with_capacity(BUFFER, files)).unpack(root)?);
    }
    bail!("it has no data.tar")
}

/// The contents of an xz stream.
pub(super) fn decompress(compressed: impl Read) -> Result<impl Read> {
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let decoder = MtStreamBuilder::new()
        .threads(u32::try_from(threads)?)
        .memlimit_threading(DECODER_MEMORY)
        .memlimit_stop(u64::MAX)
        .decoder()?;
    let compressed = BufReader::with_capacity(BUFFER, compressed);
    Ok(XzDecoder::new_stream(compressed, decoder))
}
