//! `cargo rocm inspect`.

mod description;
mod text;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use hsaco::{Hsaco, Target};
use serde::Serialize;

pub(crate) use self::description::Description;
use crate::exit::Exit;
use crate::output;

#[derive(Debug, Args)]
pub(crate) struct Options {
    /// Code objects or offload bundles (.hsaco, .co), which may be compressed
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Show only the code that a device of this target would load; fail if there is none
    #[arg(short, long, value_parser = named_target)]
    target: Option<Target>,
    /// Show only the kernels with this text in their name; fail if there is none
    #[arg(short, long, value_name = "TEXT")]
    kernel: Option<String>,
    /// Print JSON: an array with an entry for each file
    #[arg(long)]
    json: bool,
}

/// `native`, which `compile` takes, would pass for the name of a processor.
fn named_target(text: &str) -> Result<Target> {
    ensure!(
        text != "native",
        "`inspect` asks no GPU; give the target that `cargo rocm doctor` shows"
    );
    Ok(Target::new(text)?)
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Entry {
    Read(Description),
    Failed { file: String, error: String },
}

/// A bad file does not keep the others from being shown.
pub(crate) fn run(options: &Options) -> Result<Exit> {
    let mut exit = Exit::Success;
    let mut entries = Vec::new();
    for path in &options.files {
        match options.describe(path) {
            Ok(description) if options.json => entries.push(Entry::Read(description)),
            Ok(description) => output::line(description)?,
            Err(error) => {
                exit = Exit::Failure;
                let file = path.display().to_string();
                entries.push(Entry::Failed {
                    file: file.clone(),
                    error: format!("{error:#}"),
                });
                output::error(&error.context(file));
            }
        }
    }
    if options.json {
        output::json(&entries)?;
    }
    Ok(exit)
}

impl Options {
    fn describe(&self, path: &Path) -> Result<Description> {
        // Reading a device might never end.
        let metadata = fs::metadata(path).context("cannot read it")?;
        ensure!(
            metadata.is_file(),
            "it is not a regular file; name a code object, such as kernels.hsaco"
        );
        let hsaco = Hsaco::from_binary(fs::read(path).context("cannot read it")?)?;

        let mut description = Description::of(path, &hsaco);
        if let Some(device) = &self.target {
            match hsaco.code_object_for(device) {
                Err(_) if description.spirv.is_some() => description.code_objects.clear(),
                chosen => {
                    let chosen = chosen?.target().as_str();
                    description
                        .code_objects
                        .retain(|code| code.target == chosen);
                    description.spirv = None;
                }
            }
        }
        if let Some(text) = &self.kernel {
            for code in &mut description.code_objects {
                code.kernels.retain(|kernel| kernel.names.contain(text));
                code.globals.clear();
            }
            description
                .code_objects
                .retain(|code| !code.kernels.is_empty());
            description.spirv.take_if(|spirv| {
                spirv.kernels.retain(|names| names.contain(text));
                spirv.kernels.is_empty()
            });
            ensure!(
                !description.code_objects.is_empty() || description.spirv.is_some(),
                "no kernel has `{text}` in its name; leave out --kernel to see them all"
            );
        }
        Ok(description)
    }
}
