//! Queues a fill: straight into the buffer, or by way of a stage or a conversion.

use std::ffi::c_void;
use std::ptr;

use hip::HipViewMut;
use hip::interop::Locked;

use crate::convert::Conversion;
use crate::distribution::Distribution;
use crate::engine::Position;
use crate::owned::Generator;
use crate::{Engine, Result, faults};

/// The most numbers that a pseudo-random engine stages at once. It is a whole number of rounds of
/// every engine's threads, so the pieces join up to what one call would give.
const PIECE: usize = 1 << 21;

/// Fills `buffer` from `distribution`, which must be one for elements `T`.
pub(crate) fn fill<T>(
    mut locked: Locked<'_, Generator>,
    buffer: HipViewMut<'_, T>,
    distribution: Distribution,
) -> Result<()> {
    let (options, len) = (locked.state().options, buffer.len());
    let (engine, size) = (options.engine, size_of::<T>());
    let next_point = options.advance(locked.state().next_point, len)?;
    if len == 0 {
        return Ok(());
    }
    if !locked.state().has_kernels {
        locked.make_room_for_kernels()?;
    }
    let conversion = distribution
        .needs_conversion(engine, size)
        .then(|| Conversion::new(distribution, size, options, locked.context()))
        .transpose()?;

    let raw_size = conversion.as_ref().map_or(size, |job| job.word_size);
    let address = buffer.address().as_ptr::<T>().addr();
    let is_staged =
        raw_size != size || !address.is_multiple_of(alignment(engine, distribution, raw_size));
    // The dimensions of a quasi-random fill lie one after another, so it cannot be cut up.
    let piece = match is_staged && !engine.is_quasi_random() {
        true => len.min(PIECE),
        false => len,
    };
    // SAFETY: rocRAND writes each part of the stage before that is read.
    let allocate = || unsafe { locked.stream().alloc::<u8>(piece * raw_size) };
    let mut stage = is_staged.then(allocate).transpose()?;

    let mut work = locked.work();
    if engine.position() != Position::Device {
        work.not_capturable(
            "a fill by an engine that, unlike `Engine::Xorwow`, would repeat itself in every replay",
        );
    }
    // rocRAND builds its table in a host callback.
    if let Distribution::Poisson(_) = distribution {
        work.not_capturable("a Poisson fill");
        work.waits_on_others();
    }
    let flips = locked.state().scramble_flips.as_ref();
    let flips = flips.map_or(ptr::null(), |flips| work.read(flips));
    let stage: Option<*mut c_void> = stage.as_mut().map(|stage| work.write(stage).cast());
    let start = work.write_view(buffer);
    let generator = locked.raw();
    work.submit(|stream| {
        (0..len).step_by(piece).try_for_each(|first| {
            let (out, count) = (start.wrapping_add(first).cast(), piece.min(len - first));
            let raw = stage.unwrap_or(out);
            // SAFETY: the generator is locked, and the work names all three buffers. `raw` is the stage
            // or `out` itself, and holds `count` elements of `raw_size`. Only a fill in one piece has flips.
            unsafe {
                if let Some(conversion) = &conversion {
                    Distribution::Integers.generate(generator, raw, count, raw_size)?;
                    conversion.launch(raw, out, count, flips, stream)?;
                } else {
                    distribution.generate(generator, raw, count, size)?;
                    if raw != out {
                        hip::interop::queue_copy(out, raw, count * size, stream)?;
                    }
                }
            }
            Ok(())
        }) as Result<()>
    })?;
    let state = locked.state_mut();
    (state.next_point, state.has_kernels) = (next_point, true);
    Ok(())
}

/// What an address must be a multiple of, for rocRAND to write there what it would anywhere. Its
/// elements have `size` bytes.
fn alignment(engine: Engine, distribution: Distribution, size: usize) -> usize {
    use Distribution::{LogNormal, Normal};
    let comes_in_pairs = matches!(distribution, Normal(..) | LogNormal(..));
    let takes_one_word_each = size == 4 && !comes_in_pairs && !engine.has_64_bits();
    if takes_one_word_each || engine.is_quasi_random() || !faults::MISALIGNED_VIEWS.is_present() {
        1
    } else if engine == Engine::Threefry4x64 {
        32
    } else {
        16
    }
}
