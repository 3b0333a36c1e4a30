//! Unpacking a `.deb`: an `ar` archive, one of whose members is a compressed `tar` of the files.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read};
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
        return Ok(unpack_tar(BufReader::with_capacity(BUFFER, files), root)?);
    }
    bail!("it has no data.tar")
}

/// `tar::Archive::unpack`, but that cannot replace a hard link which an interrupted run has left.
fn unpack_tar(files: impl Read, root: &Path) -> io::Result<()> {
    let mut archive = tar::Archive::new(files);
    let mut folders = Vec::new();
    for entry in archive.entries()? {
        let mut entry = entry?;
        let kind = entry.header().entry_type();
        if kind.is_dir() {
            folders.push(entry);
            continue;
        }
        match entry.unpack_in(root) {
            // By now `tar` has found the path to lie inside `root`.
            Err(error) if kind.is_hard_link() && error.kind() == ErrorKind::AlreadyExists => {
                let path = entry.path()?.into_owned();
                fs::remove_file(root.join(path.strip_prefix("/").unwrap_or(&path)))?;
                entry.unpack_in(root)?
            }
            outcome => outcome?,
        };
    }
    // Last, as their modes may forbid writing.
    (folders.iter_mut().rev()).try_for_each(|folder| folder.unpack_in(root).map(drop))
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

#[cfg(test)]
mod tests {
    use tar::EntryType::{self, Directory, Link, Regular, Symlink};

    use super::*;

    /// An archive of empty entries, each with a path and the target of its link.
    fn archive(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
        let mut builder = tar::Builder::new(Vec::new());
        for &(kind, path, target) in entries {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.set_link_name_literal(target).unwrap();
            header.set_entry_type(kind);
            header.set_mode(0o755);
            header.set_size(0);
            header.set_cksum();
            builder.append(&header, io::empty()).unwrap();
        }
        builder.into_inner().unwrap()
    }

    #[test]
    fn every_kind_of_entry_can_be_unpacked_over_itself() {
        let files = archive(&[
            (Directory, "./", ""),
            (Directory, "./empty/", ""),
            (Regular, "./usr/file", ""),
            (Link, "./usr/hard", "./usr/file"),
            (Symlink, "./usr/soft", "file"),
        ]);
        let root = tempfile::tempdir().unwrap();
        for text in ["first", "second"] {
            unpack_tar(&*files, root.path()).unwrap();
            assert!(root.path().join("empty").is_dir());
            fs::write(root.path().join("usr/file"), text).unwrap();
            for link in ["usr/hard", "usr/soft"] {
                assert_eq!(fs::read_to_string(root.path().join(link)).unwrap(), text);
            }
        }
    }

    #[test]
    fn nothing_outside_the_folder_is_changed() {
        let (file, up) = ((Regular, "file", ""), (Symlink, "up", ".."));
        for entries in [
            [file, up, (Regular, "../other", "")],
            [file, up, (Regular, "up/other", "")],
            [file, up, (Link, "../other", "file")],
            [file, up, (Link, "up/other", "file")],
            [file, (Link, "a", "../other"), (Regular, "a", "")],
            [file, (Symlink, "a", "../other"), (Regular, "a", "")],
        ] {
            let dir = tempfile::tempdir().unwrap();
            let [root, other] = ["root", "other"].map(|name| dir.path().join(name));
            fs::create_dir(&root).unwrap();
            fs::write(&other, "kept").unwrap();
            // Some are refused, and some passed over.
            let _ = unpack_tar(&*archive(&entries), &root);
            assert!(root.join("file").exists());
            assert_eq!(fs::read_to_string(other).unwrap(), "kept", "{entries:?}");
        }
    }
}
