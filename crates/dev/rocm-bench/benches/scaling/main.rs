//! Costs that must not grow with the size of a program: each at two sizes, less HIP's own share.

mod captures;
mod graphs;
mod growth;
mod kernel;
mod streams;

use std::process::ExitCode;

use anyhow::Result;
use rocm_bench::{Report, ours};

use crate::captures::Temporaries;
use crate::graphs::Shape;
use crate::growth::compare;
use crate::kernel::Kernel;

/// The smaller number of nodes in a graph, and of streams.
const NODES: usize = 500;
const STREAMS: usize = 30;
/// From this many nodes a graph is instantiated on a thread of its own, so both sizes are.
const DEEP: usize = 1024;

fn main() -> Result<ExitCode> {
    println!("{}", ours::describe_device()?);
    println!("Times are CPU time. Our share is our time less that of the same raw calls.");
    let (mut report, kernel) = (Report::from_arguments(), &Kernel::new()?);
    for (title, temporaries) in [
        (
            "An allocation that stays alive in a capture",
            Temporaries::Kept,
        ),
        (
            "An allocation that is dropped in a capture",
            Temporaries::Dropped,
        ),
    ] {
        report.add(title, || {
            compare(NODES, |n| captures::allocation(kernel, n, temporaries))
        })?;
    }
    report.add("An operation in a capture with 4 lanes", || {
        compare(NODES, |n| captures::operation(kernel, n, 4))
    })?;
    report.add("An operation in a capture with many lanes", || {
        compare(STREAMS, |lanes| {
            captures::operation(kernel, 10 * lanes, lanes)
        })
    })?;
    for (title, shape) in [
        ("A node of the builder, in a chain", Shape::Chain),
        (
            "A node of the builder, among readers of one buffer",
            Shape::Wide,
        ),
    ] {
        report.add(title, || compare(NODES, |n| graphs::node(kernel, n, shape)))?;
    }
    for (title, shape) in [
        ("A node's share of instantiating a chain", Shape::Chain),
        ("A node's share of instantiating a wide graph", Shape::Wide),
        ("A node's share of instantiating a fork", Shape::Fork),
        ("A node's share of instantiating diamonds", Shape::Diamonds),
    ] {
        report.add(title, || {
            compare(DEEP, |n| graphs::instantiation(kernel, n, shape))
        })?;
    }
    report.add(
        "A stream's first read of a buffer that many streams read",
        || compare(STREAMS, |n| streams::first_read(kernel, n)),
    )?;
    report.add("A reader's share of the write that follows many", || {
        compare(STREAMS, |n| streams::write_after_readers(kernel, n))
    })?;
    report.add("A new buffer's first use among many streams", || {
        compare(STREAMS, streams::new_buffer)
    })?;
    report.add("Synchronising an idle stream after many futures", || {
        compare(STREAMS, streams::synchronize_after_futures)
    })?;
    Ok(report.finish())
}
