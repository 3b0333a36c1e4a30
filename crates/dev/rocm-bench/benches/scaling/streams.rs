//! Programs with many streams.

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Waker};

use anyhow::Result;
use hip::interop::Retained;
use hip::{DevicePtr, DevicePtrMut, HipStream, result};
use rocm_bench::ours;

use crate::growth::{Api, Batch, time};
use crate::kernel::{Buffer, Kernel, new_streams};

/// Orders work that makes no call, so that the device's threads take no part in the time.
fn read(stream: &HipStream, buffer: &impl DevicePtr<i32>) -> Result<()> {
    let mut work = stream.work();
    work.read(buffer);
    work.submit(|_| Ok(()))
}

fn write(stream: &HipStream, buffer: &mut impl DevicePtrMut<i32>) -> Result<()> {
    let mut work = stream.work();
    work.write(buffer);
    work.submit(|_| Ok(()))
}

/// The one raw call of such work.
fn set_device(count: usize) -> Result<f64> {
    time(count, || {
        Ok((0..count).try_for_each(|_| result::device::set_current(0))?)
    })
}

fn read_on_all(streams: &[Arc<HipStream>], buffer: &Buffer) -> Result<()> {
    streams.iter().try_for_each(|stream| read(stream, buffer))
}

/// Each of `count` streams reads a buffer that the others may still be reading.
pub(crate) fn first_read(kernel: &Kernel, count: usize) -> Result<impl Batch> {
    const BUFFERS: usize = 20;
    let streams = new_streams(count)?;
    Ok(move |api| match api {
        Api::Raw => set_device(BUFFERS * count),
        Api::Ours => {
            let buffers = kernel.buffers(BUFFERS)?;
            time(BUFFERS * count, || {
                buffers.iter().try_for_each(|it| read_on_all(&streams, it))
            })
        }
    })
}

/// One stream writes a buffer that `count` others may still be reading, and so waits for each.
pub(crate) fn write_after_readers(kernel: &Kernel, count: usize) -> Result<impl Batch> {
    let (streams, mut buffer, writer) = (new_streams(count)?, kernel.buffer()?, &kernel.stream);
    Ok(move |api| {
        read_on_all(&streams, &buffer)?;
        let events = streams.iter().map(|it| it.record_event(None));
        let events = events.collect::<hip::Result<Vec<_>>>()?;
        // Afterwards HIP has nothing to wait for, which takes the same time whatever the device does.
        result::device::synchronize()?;
        if api == Api::Ours {
            return time(count, || write(writer, &mut buffer));
        }
        let (events, raw) = (
            Vec::from_iter(events.iter().map(|it| it.hip_event())),
            writer.hip_stream(),
        );
        // SAFETY: the stream and the events are alive.
        let wait = |&event| unsafe { result::stream::wait_event(raw, event) };
        time(count, || Ok(events.iter().try_for_each(wait)?))
    })
}

/// Each of `count` streams in turn allocates a buffer, writes it and drops it.
pub(crate) fn new_buffer(count: usize) -> Result<impl Batch> {
    const TURNS: usize = 3000;
    let streams = new_streams(count)?;
    Ok(move |api| match api {
        Api::Raw => set_device(TURNS),
        Api::Ours => time(TURNS, || {
            streams.iter().cycle().take(TURNS).try_for_each(|stream| {
                // SAFETY: it is never read.
                write(stream, &mut unsafe { stream.alloc(256) }?)
            })
        }),
    })
}

/// Awaits `count` events of a busy stream at once. Then it drops something and synchronises, over and over.
pub(crate) fn synchronize_after_futures(count: usize) -> Result<impl Batch> {
    const TURNS: usize = 50;
    let (stream, (open, closed)) = (ours::new_stream()?, mpsc::channel::<()>());
    stream.launch_host_fn(move || _ = closed.recv())?;
    let events = (0..=count)
        .map(|_| stream.record_event(None))
        .collect::<hip::Result<Vec<_>>>()?;
    let futures = Vec::from_iter(events.iter().map(|event| event.completion()));
    drop(open);
    for future in futures {
        let (mut future, mut task) = (pin!(future), Context::from_waker(Waker::noop()));
        loop {
            match future.as_mut().poll(&mut task) {
                Poll::Ready(outcome) => break outcome?,
                Poll::Pending => std::thread::yield_now(),
            }
        }
    }
    Ok(move |api| {
        let raw = stream.hip_stream();
        let turn = |_| {
            if api == Api::Raw {
                // SAFETY: the stream is alive.
                return unsafe { result::stream::synchronize(raw) };
            }
            drop(Retained::new(stream.context(), ()));
            stream.synchronize()
        };
        time(TURNS, || Ok((0..TURNS).try_for_each(turn)?))
    })
}
