//! The file that is written.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

/// Spares a long compilation whose result could not be kept.
pub(super) fn check_can_be_a_file(output: &Path) -> Result<()> {
    let name = output.display();
    ensure!(
        !output.is_dir(),
        "cannot write {name}: it is a folder; give --output the name of a file"
    );
    let folder = output.parent().unwrap_or(output);
    ensure!(
        folder.as_os_str().is_empty() || folder.is_dir(),
        "cannot write {name}: there is no folder {}; create it first",
        folder.display()
    );
    Ok(())
}

pub(super) fn check_is_no_input(output: &Path, inputs: &[PathBuf]) -> Result<()> {
    let Ok(existing) = output.canonicalize() else {
        return Ok(());
    };
    let is_output = |input: &PathBuf| input.canonicalize().is_ok_and(|input| input == existing);
    ensure!(
        !inputs.iter().any(is_output),
        "{} is an input of this compilation; give another --output",
        output.display()
    );
    Ok(())
}

/// Writes a file whole or not at all.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A rename would replace a device or a pipe, such as /dev/null.
    if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return fs::write(path, bytes);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    // Opened as any new file is, it gets the usual permissions and not a temporary file's.
    let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), |name| {
        fs::File::create_new(name)
    })?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
