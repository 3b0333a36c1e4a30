//! Fits a linear model on several GPUs. Each holds a share of the samples and a copy of the weights,
//! and they average their gradients at every step.
//!
//! With no arguments, one process drives every device. With `--id-file`, each process is one rank; the
//! README of the `rccl` crate shows how to start them on several machines.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use clap::{Args, Parser};
use rocm::prelude::*;
use rocm::rccl;

const FEATURES: usize = 16;
const SAMPLES_PER_RANK: usize = 128;
const STEPS: usize = 40;
const LEARNING_RATE: f32 = 0.5;

/// Fits a linear model on all devices, or as one rank of several.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    rank: Option<Rank>,
}

#[derive(Args)]
#[group(requires_all = ["id_file", "world_size", "rank"])]
struct Rank {
    /// A new file that all ranks can reach, through which rank 0 tells them where to meet
    #[arg(long, required = false)]
    id_file: PathBuf,
    /// The number of ranks
    #[arg(long, required = false)]
    world_size: usize,
    /// This process's rank, from 0
    #[arg(long, required = false)]
    rank: usize,
    /// Its device on this machine
    #[arg(long, default_value_t = 0)]
    device: usize,
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: Arguments) -> Result<(), Box<dyn Error>> {
    let comms = match arguments.rank {
        Some(rank) => vec![join(&rank)?],
        None => {
            let streams =
                (0..HipContext::device_count()?).map(|at| HipContext::new(at)?.new_stream());
            Comm::from_devices(streams.collect::<Result<Vec<_>, _>>()?)?
        }
    };
    let replicas = comms.into_iter().map(Replica::new);
    let mut replicas = replicas.collect::<rocm::Result<Vec<_>>>()?;

    // Each rank has drawn other weights; all start from those of rank 0. One thread drives all the
    // ranks of this process, so their parts of an operation go in one group.
    rccl::group(|group| -> rccl::Result<()> {
        for Replica { comm, weights, .. } in &mut replicas {
            group.broadcast_in_place(comm, weights, 0)?;
        }
        Ok(())
    })?;
    for _ in 0..STEPS {
        replicas.iter_mut().try_for_each(Replica::find_gradient)?;
        rccl::group(|group| -> rccl::Result<()> {
            for Replica { comm, gradient, .. } in &mut replicas {
                group.all_reduce_in_place(comm, gradient, ReduceOp::Avg)?;
            }
            Ok(())
        })?;
        replicas.iter_mut().try_for_each(Replica::descend)?;
    }

    for Replica { comm, weights, .. } in &replicas {
        // Unlike the download, this gives up if another rank has died.
        comm.synchronize()?;
        let weights = comm.stream().clone_dtoh(weights)?;
        let (rank, world_size) = (comm.rank(), comm.world_size());
        println!("rank {rank} of {world_size}: {}", comm.context().name());
        let mut pairs = weights.iter().zip(true_weights(world_size));
        if !pairs.all(|(got, truth)| (got - truth).abs() < 1e-3) {
            return Err(format!("training ended at the wrong weights: {weights:?}").into());
        }
    }
    println!("result: the weights equal the best fit to the samples of all ranks");
    Ok(())
}

fn join(this: &Rank) -> Result<Comm, Box<dyn Error>> {
    let stream = HipContext::new(this.device)?.new_stream()?;
    let id = match this.rank {
        0 => publish_id(&this.id_file),
        _ => await_id(&this.id_file),
    };
    let id = id.map_err(|error| format!("{}: {error}", this.id_file.display()))?;
    Ok(Comm::from_rank(stream, this.rank, this.world_size, id)?)
}

fn publish_id(file: &Path) -> Result<CommId, Box<dyn Error>> {
    use io::Write;
    let id = CommId::new()?;
    // An old file would have sent the other ranks to a meeting that is over.
    fs::File::create_new(file)?.write_all(id.as_bytes())?;
    Ok(id)
}

fn await_id(file: &Path) -> Result<CommId, Box<dyn Error>> {
    let deadline = Instant::now() + Duration::from_secs(600);
    while Instant::now() < deadline {
        match fs::read(file) {
            Ok(bytes) if bytes.len() >= CommId::LEN => return Ok(bytes[..].try_into()?),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            _ => thread::sleep(Duration::from_millis(100)),
        }
    }
    Err("rank 0 did not write it".into())
}

/// The weights that explain the samples of `rank`. They differ, so that no rank can find the best fit
/// for all without the others.
fn weights_of(rank: usize) -> [f32; FEATURES] {
    std::array::from_fn(|feature| (feature as f32 - 8.0) / 4.0 + rank as f32)
}

/// All ranks have the same inputs, so the best fit for all is the mean of their weights.
fn true_weights(world_size: usize) -> [f32; FEATURES] {
    weights_of(0).map(|weight| weight + (world_size - 1) as f32 / 2.0)
}

/// One rank's samples and its copy of the model.
struct Replica {
    comm: Comm,
    blas: RocBlas,
    /// One sample to a row.
    inputs: Matrix<f32>,
    targets: HipSlice<f32>,
    weights: HipSlice<f32>,
    gradient: HipSlice<f32>,
}

impl Replica {
    fn new(comm: Comm) -> rocm::Result<Self> {
        let stream = comm.stream();
        let (blas, rng) = (
            RocBlas::new(stream.clone())?,
            RocRand::new(0, stream.clone())?,
        );

        let mut inputs = stream.alloc_zeros(SAMPLES_PER_RANK * FEATURES)?;
        rng.fill_with_normal(&mut inputs, 0.0, 1.0)?;
        let layout = MatrixLayout::column_major(SAMPLES_PER_RANK, FEATURES);
        let inputs = Matrix::from_buffer(inputs, layout)?;
        let explanation = stream.clone_htod(&weights_of(comm.rank()))?;
        let mut targets = stream.alloc_zeros(SAMPLES_PER_RANK)?;
        blas.matvec(1.0, &inputs, &explanation, 0.0, &mut targets)?;

        let mut weights = stream.alloc_zeros(FEATURES)?;
        rng.set_seed(1 + comm.rank() as u64)?;
        rng.fill_with_normal(&mut weights, 0.0, 0.1)?;
        let gradient = stream.alloc_zeros(FEATURES)?;
        Ok(Self {
            comm,
            blas,
            inputs,
            targets,
            weights,
            gradient,
        })
    }

    /// The gradient of half the mean squared error over this rank's samples.
    fn find_gradient(&mut self) -> rocm::Result<()> {
        let (blas, inputs) = (&self.blas, self.inputs.as_view());
        let mut residuals = blas.stream().clone_dtod(&self.targets)?;
        blas.matvec(1.0, inputs, &self.weights, -1.0, &mut residuals)?;
        let (share, gradient) = (1.0 / SAMPLES_PER_RANK as f32, &mut self.gradient);
        Ok(blas.matvec(share, inputs.transposed(), &residuals, 0.0, gradient)?)
    }

    fn descend(&mut self) -> rocm::Result<()> {
        let (blas, weights) = (&self.blas, &mut self.weights);
        Ok(blas.add_scaled(-LEARNING_RATE, &self.gradient, weights)?)
    }
}
