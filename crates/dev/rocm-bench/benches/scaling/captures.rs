//! Recording a long capture. Its graph is thrown away, and ending it is not timed.

use anyhow::{Result, bail};
use hip::sys::{self, hipStreamCaptureMode};
use hip::{HipStream, result};

use crate::growth::{Api, Batch, time};
use crate::kernel::{Kernel, new_streams};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Temporaries {
    Kept,
    Dropped,
}

/// Runs `body`, which returns a time, inside a capture by `api`.
fn capturing(stream: &HipStream, api: Api, body: impl FnOnce() -> Result<f64>) -> Result<f64> {
    if api == Api::Ours {
        let mut seconds = Ok(0.0);
        // An error ends the capture without instantiating it.
        let _ = stream.capture(|| -> Result<()> {
            seconds = body();
            bail!("the graph is not wanted")
        });
        return seconds.and_then(|it| {
            if it > 0.0 {
                Ok(it)
            } else {
                bail!("no capture began")
            }
        });
    }
    let (raw, mode) = (
        stream.hip_stream(),
        hipStreamCaptureMode::hipStreamCaptureModeThreadLocal,
    );
    // SAFETY: the stream is alive, only raw calls use it meanwhile, and the graph is ours.
    unsafe {
        result::stream::begin_capture(raw, mode)?;
        let seconds = body()?;
        result::graph::destroy(result::stream::end_capture(raw)?)?;
        Ok(seconds)
    }
}

/// `count` times, allocates a buffer and launches a kernel that writes it. The raw calls only launch.
pub(crate) fn allocation(
    kernel: &Kernel,
    count: usize,
    temporaries: Temporaries,
) -> Result<impl Batch> {
    let (stream, input, output) = (&kernel.stream, kernel.buffer()?, kernel.buffer()?);
    Ok(move |api| {
        let (mut kept, raw) = (Vec::with_capacity(count), stream.hip_stream());
        let mut step = |index: usize| {
            if api == Api::Raw {
                // SAFETY: the stream is alive, and the kernel never runs.
                return unsafe { kernel.launch_raw(raw, &input, &output) };
            }
            // SAFETY: it is never read.
            let mut buffer = unsafe { stream.alloc(256 << (index % 3)) }?;
            kernel.launch(stream, &input, &mut buffer)?;
            kept.extend((temporaries == Temporaries::Kept).then_some(buffer));
            Ok(())
        };
        capturing(stream, api, || {
            time(count, || (0..count).try_for_each(&mut step))
        })
    })
}

/// Launches `count` kernels on `lanes` streams in turn. Each reads what the one before wrote, and so needs an edge.
pub(crate) fn operation(kernel: &Kernel, count: usize, lanes: usize) -> Result<impl Batch> {
    let (streams, origin) = (new_streams(lanes)?, &kernel.stream);
    let (mut from, mut to) = (kernel.buffer()?, kernel.buffer()?);
    let event = origin.context().new_event(None)?;
    // HIP's time depends on which streams they are. After `hip_stream` we would have to ask it more about them.
    let raws = streams.iter().map(|it| it.work().submit(Ok));
    let raws = raws.collect::<hip::Result<Vec<_>>>()?;
    let follow = |stream, earlier| -> Result<()> {
        let add = sys::hipStreamUpdateCaptureDependenciesFlags::hipStreamAddCaptureDependencies;
        // SAFETY: both streams are alive, and part of one capture of this thread's.
        unsafe {
            let nodes = result::stream::capture_dependencies(earlier)?;
            Ok(result::stream::update_capture_dependencies(
                stream, &nodes, add.0 as _,
            )?)
        }
    };
    Ok(move |api| {
        capturing(origin, api, || {
            if api == Api::Ours {
                streams.iter().try_for_each(|lane| lane.join(origin))?;
                return time(count, || {
                    streams.iter().cycle().take(count).try_for_each(|lane| {
                        std::mem::swap(&mut from, &mut to);
                        kernel.launch(lane, &from, &mut to)
                    })
                });
            }
            let mut earlier = origin.hip_stream();
            // SAFETY: the event and the streams are alive, and the kernels never run.
            unsafe {
                result::event::record(event.hip_event(), earlier)?;
                raws.iter()
                    .try_for_each(|&lane| result::stream::wait_event(lane, event.hip_event()))?;
                let seconds = time(count, || {
                    raws.iter().cycle().take(count).try_for_each(|&lane| {
                        follow(lane, std::mem::replace(&mut earlier, lane))?;
                        kernel.launch_raw(lane, &from, &to)
                    })
                })?;
                follow(origin.hip_stream(), earlier).map(|()| seconds)
            }
        })
    })
}
