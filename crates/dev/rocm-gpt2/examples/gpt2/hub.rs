//! Finds a model's files.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Result, ensure};
use hf_hub::api::sync::{ApiBuilder, ApiError};
use hf_hub::{Cache, Repo};
use indicatif::{ProgressBar, ProgressStyle};
use tempfile::NamedTempFile;

/// The file `name` of `model`: from that folder, from the hub's cache, or else from the hub.
pub(crate) fn find(model: &str, name: &str) -> Result<PathBuf> {
    if Path::new(model).is_dir() {
        let path = Path::new(model).join(name);
        ensure!(path.is_file(), "the folder has no such file");
        return Ok(path);
    }
    let folder = Cache::from_env()
        .path()
        .with_file_name("rocm-gpt2")
        .join(Repo::model(model.into()).folder_name());
    if !folder.join(name).is_file() {
        let repository = ApiBuilder::from_env().build()?.model(model.into());
        match repository.get(name) {
            // Some mirrors leave out the headers by which the hub's cache names its files.
            Err(ApiError::MissingHeader(_)) => download(&repository.url(name), &folder, name)?,
            found => return Ok(found?),
        }
    }
    Ok(folder.join(name))
}

/// The file appears only once it is whole.
fn download(url: &str, folder: &Path, name: &str) -> Result<()> {
    let response = ureq::get(url).call()?;
    let len = response
        .header("content-length")
        .and_then(|len| len.parse().ok());
    let style = ProgressStyle::with_template("downloading {wide_bar} {bytes}/{total_bytes}")?;
    let progress = len
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(style);
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    io::copy(&mut progress.wrap_read(response.into_reader()), &mut file)?;
    file.persist(folder.join(name))?;
    Ok(())
}
