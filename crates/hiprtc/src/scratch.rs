//! The temporary folders of a compilation, ours and the compiler's, and their traces in its output.

use std::fs;
use std::path::{Component, Path, PathBuf};

use rocm_scratch::temp_dir;
use tempfile::TempDir;

use crate::{Error, Result, includes};

/// The compiler needs the temporary folder too, and fails with no message if it is unusable.
pub(crate) fn folder() -> Result<TempDir> {
    let parent = temp_dir();
    if parent.as_os_str().as_encoded_bytes().starts_with(b"-") {
        return Err(Error::invalid(
            format!("the temporary folder {parent:?}"),
            "the compiler would take it for an option; give its absolute path",
        ));
    }
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder
        .prefix("hiprtc-")
        .tempdir_in(&parent)
        .map_err(Error::io(
            "create the compiler's temporary files in",
            parent,
        ))
}

/// How the folders start that the compiler copies the source and the headers from memory into.
fn compiler_scratch() -> String {
    temp_dir().join("comgr-").to_string_lossy().into_owned()
}

/// Removes the compiler's temporary folders from the paths in a log.
pub(crate) fn tidy(log: &str) -> String {
    let scratch = compiler_scratch();
    let mut pieces = log.trim_end().split(&scratch);
    let first = pieces.next().unwrap_or_default();
    // What follows is the rest of the folder's name, `input` or `include`, and the file.
    let rest = pieces.map(|piece| piece.splitn(3, ['/', '\\']).nth(2).unwrap_or(piece));
    [first].into_iter().chain(rest).collect()
}

/// The files in the list, if there is one, without `<built-in>` and the copies of headers from memory.
pub(crate) fn read_header_list(path: &Path) -> Result<Option<Vec<PathBuf>>> {
    let Ok(list) = fs::read(path) else {
        return Ok(None);
    };
    let scratch = compiler_scratch();
    let lines = list
        .split(|&byte| byte == b'\n')
        .map(<[u8]>::trim_ascii_end)
        .filter(|line| !matches!(line, [] | [b'<', .., b'>']));
    let mut files = Vec::new();
    for path in lines.map(|line| includes::path_from_bytes(&unescape(line))) {
        match path.to_string_lossy().strip_prefix(&scratch) {
            // The compiler looks beside its copy of the source first, and from there `../../a.h` is
            // a file in the temporary folder, which any user may have put there.
            Some(rest) if climbs_out(Path::new(rest)) => {
                return Err(Error::invalid(
                    format!("the header {:?}", tidy(&path.to_string_lossy())),
                    format!(
                        "the compiler found a file of that name by way of {}; include it without \
                         `..`, through an include path",
                        temp_dir().display()
                    ),
                ));
            }
            Some(_) if !path.exists() => {}
            _ => files.push(path),
        }
    }
    Ok(Some(files))
}

/// Whether a relative path leaves the folder that it starts with.
fn climbs_out(path: &Path) -> bool {
    let step = |depth: usize, part| match part {
        Component::ParentDir => depth.checked_sub(1),
        _ => Some(depth + 1),
    };
    path.components().skip(1).try_fold(0, step).is_none()
}

/// clang puts a backslash before each backslash and quote in the list.
fn unescape(line: &[u8]) -> Vec<u8> {
    let mut bytes = line.iter().copied();
    std::iter::from_fn(|| {
        bytes.next().and_then(|byte| {
            if byte == b'\\' {
                bytes.next()
            } else {
                Some(byte)
            }
        })
    })
    .collect()
}
