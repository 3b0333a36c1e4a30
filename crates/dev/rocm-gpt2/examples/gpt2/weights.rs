//! Brings tensors to the device, from a safetensors file or at random.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rocm::prelude::*;
use safetensors::Dtype;
use safetensors::tensor::Metadata;

pub(crate) struct Weights {
    transfer: BulkTransfer,
    source: Source,
}

enum Source {
    File {
        file: File,
        header: Metadata,
        data_start: u64,
    },
    Random(Box<StdRng>),
}

impl Weights {
    pub(crate) fn open(stream: Arc<HipStream>, path: &Path) -> Result<Self> {
        let source = read_header(path)
            .with_context(|| format!("cannot read {} as safetensors", path.display()))?;
        Ok(Self {
            transfer: BulkTransfer::new(stream),
            source,
        })
    }

    pub(crate) fn random(stream: Arc<HipStream>) -> Self {
        Self {
            transfer: BulkTransfer::new(stream),
            source: Source::Random(Box::new(StdRng::seed_from_u64(0))),
        }
    }

    pub(crate) fn stream(&self) -> &Arc<HipStream> {
        self.transfer.stream()
    }

    /// The tensor `name`, which must have this shape.
    pub(crate) fn tensor(&mut self, name: &str, shape: &[usize]) -> Result<HipSlice<f32>> {
        let len = shape.iter().product();
        match &mut self.source {
            Source::Random(rng) => {
                let values: Vec<f32> = (0..len).map(|_| rng.random_range(-0.05..0.05)).collect();
                Ok(self.transfer.clone_htod(&values)?)
            }
            Source::File {
                file,
                header,
                data_start,
            } => {
                let info = header
                    .info(name)
                    .or(header.info(&format!("transformer.{name}")));
                let info = info.with_context(|| format!("the model has no tensor {name}"))?;
                let (found, wanted) = ((info.dtype, &info.shape[..]), (Dtype::F32, shape));
                ensure!(
                    found == wanted,
                    "the tensor {name} is {found:?}, not {wanted:?}"
                );
                let mut tensor = self.transfer.stream().alloc_zeros(len)?;
                let offset = data_start.saturating_add(info.data_offsets.0 as u64);
                self.transfer
                    .read_file(file, offset, &mut tensor)
                    .with_context(|| format!("cannot load {name}"))?;
                Ok(tensor)
            }
        }
    }
}

/// The file is the length of its header, that header in JSON, and the tensors' bytes.
fn read_header(path: &Path) -> Result<Source> {
    let mut file = File::open(path)?;
    let mut len = [0; 8];
    file.read_exact(&mut len)?;
    let len = u64::from_le_bytes(len);
    ensure!(
        len < file.metadata()?.len(),
        "its header would be longer than the file"
    );
    let mut json = Vec::new();
    (&file).take(len).read_to_end(&mut json)?;
    Ok(Source::File {
        file,
        header: serde_json::from_slice(&json)?,
        data_start: 8 + len,
    })
}
