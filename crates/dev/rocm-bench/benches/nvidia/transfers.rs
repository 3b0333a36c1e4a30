//! Large copies between ordinary host memory and the device.

use std::fs::{self, File};
use std::io::Write;
use std::time::Instant;

use anyhow::{Result, ensure};
use cudarc::driver::result as driver;
use hip::BulkTransfer;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rocm_bench::Target::{self, SpeedAtLeast};
use rocm_bench::{Comparison, Unit, ours};

use crate::{peer, raw};

const BYTES: usize = 256 << 20;
const ROUNDS: usize = 15;

fn random_bytes() -> Vec<u8> {
    let mut data = vec![0; BYTES];
    StdRng::seed_from_u64(4).fill(&mut data[..]);
    data
}

/// What `work` returns is dropped after the clock has stopped.
fn time<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let start = Instant::now();
    let value = work()?;
    Ok((start.elapsed().as_secs_f64(), value))
}

fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    Ok(time(work)?.0)
}

/// Memory that is pinned already, and never freed. It shows what the bus can do.
fn pinned(data: &[u8]) -> Result<&'static mut [u8]> {
    // SAFETY: the allocation has the length of `data`, from which it is filled.
    unsafe {
        let start = driver::malloc_host(data.len(), 0)?.cast::<u8>();
        start.copy_from_nonoverlapping(data.as_ptr(), data.len());
        Ok(std::slice::from_raw_parts_mut(start, data.len()))
    }
}

pub(crate) fn upload() -> Result<bool> {
    let data = random_bytes();
    let (raw, peer, stream) = (
        raw::Stream::new()?,
        peer::new_stream()?,
        ours::new_stream()?,
    );
    let (raw_buffer, pinned) = (raw.upload(&data)?, pinned(&data)?);
    let mut peer_buffer = peer.alloc_zeros(BYTES)?;
    let (mut plain_buffer, mut bulk_buffer) =
        (stream.alloc_zeros(BYTES)?, stream.alloc_zeros(BYTES)?);
    let mut bulk = BulkTransfer::new(stream.clone());
    let are_met = Comparison::new(Unit::Bytes(BYTES), ROUNDS)
        .with("raw, pinned already", || {
            seconds(|| {
                // SAFETY: both sides have `BYTES`, and are never freed.
                unsafe { driver::memcpy_htod_async(raw_buffer, pinned, raw.raw) }?;
                raw.synchronize()
            })
        })
        .with("cudarc", || {
            seconds(|| {
                peer.memcpy_htod(&data, &mut peer_buffer)?;
                Ok(peer.synchronize()?)
            })
        })
        .with("ours", || {
            seconds(|| {
                stream.memcpy_htod(&data, &mut plain_buffer)?;
                Ok(stream.synchronize()?)
            })
        })
        .with("ours, BulkTransfer", || {
            seconds(|| {
                bulk.memcpy_htod(&data, &mut bulk_buffer)?;
                Ok(stream.synchronize()?)
            })
        })
        .ratio("ours", "cudarc", SpeedAtLeast(4.0))
        // Where cudarc's upload is fast, four times its speed is more than the bus carries.
        .or_ratio("ours", "raw, pinned already", SpeedAtLeast(0.85))
        .ratio("ours, BulkTransfer", "cudarc", Target::None)
        .run()?;
    for buffer in [plain_buffer, bulk_buffer] {
        ensure!(stream.clone_dtoh(&buffer)? == data, "the upload is wrong");
    }
    Ok(are_met)
}

pub(crate) fn download() -> Result<bool> {
    let data = random_bytes();
    let (raw, peer, stream) = (
        raw::Stream::new()?,
        peer::new_stream()?,
        ours::new_stream()?,
    );
    let (raw_buffer, pinned) = (raw.upload(&data)?, pinned(&data)?);
    let (peer_buffer, buffer) = (peer.clone_htod(&data)?, stream.clone_htod(&data)?);
    let mut bulk = BulkTransfer::new(stream.clone());
    let checked = |(seconds, copy): (f64, Vec<u8>)| {
        ensure!(copy == data, "the download is wrong");
        Ok(seconds)
    };
    Comparison::new(Unit::Bytes(BYTES), ROUNDS)
        .with("raw, pinned already", || {
            seconds(|| {
                // SAFETY: both sides have `BYTES`, and are never freed.
                unsafe { driver::memcpy_dtoh_async(pinned, raw_buffer, raw.raw) }?;
                raw.synchronize()
            })
        })
        .with("cudarc", || {
            checked(time(|| Ok(peer.clone_dtoh(&peer_buffer)?))?)
        })
        .with("ours", || {
            checked(time(|| Ok(stream.clone_dtoh(&buffer)?))?)
        })
        .with("ours, BulkTransfer", || {
            checked(time(|| Ok(bulk.clone_dtoh(&buffer)?))?)
        })
        .ratio("ours", "cudarc", SpeedAtLeast(10.0))
        .ratio("ours, BulkTransfer", "cudarc", Target::None)
        .run()
}

pub(crate) fn upload_file() -> Result<bool> {
    let data = random_bytes();
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(&data)?;
    file.as_file().sync_all()?;
    let (peer, stream) = (peer::new_stream()?, ours::new_stream()?);
    let mut peer_buffer = peer.alloc_zeros(BYTES)?;
    let (mut from_reader, mut from_file) = (
        stream.alloc_zeros::<u8>(BYTES)?,
        stream.alloc_zeros::<u8>(BYTES)?,
    );
    let [mut in_order, mut at_once] = [(); 2].map(|()| BulkTransfer::new(stream.clone()));
    let are_met = Comparison::new(Unit::Bytes(BYTES), ROUNDS)
        .with("fs::read and cudarc", || {
            let (seconds, _contents) = time(|| {
                let contents = fs::read(file.path())?;
                peer.memcpy_htod(&contents, &mut peer_buffer)?;
                peer.synchronize()?;
                Ok(contents)
            })?;
            Ok(seconds)
        })
        .with("ours, as a reader", || {
            seconds(|| {
                in_order.read_from(File::open(file.path())?, &mut from_reader)?;
                Ok(stream.synchronize()?)
            })
        })
        .with("ours, as a file", || {
            seconds(|| {
                at_once.read_file(&File::open(file.path())?, 0, &mut from_file)?;
                Ok(stream.synchronize()?)
            })
        })
        .run()?;
    for buffer in [from_reader, from_file] {
        ensure!(stream.clone_dtoh(&buffer)? == data, "the upload is wrong");
    }
    Ok(are_met)
}
