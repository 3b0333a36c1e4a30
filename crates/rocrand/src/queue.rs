//! Queues a fill: straight into the buffer, or by way of a stage or a conversion.

use std::ffi::c_void;
use std::ptr;

use hip::DevicePtrMut;
use hip::interop::Locked;

use crate::convert::{Conversion, Distribution};
use crate::engine::Position;
use crate::owned::Generator;
use crate::sys::rocrand_generator;
use crate::{Engine, Result, faults, result};

/// The most numbers that a pseudo-random engine stages at once. It is a whole number of rounds of
/// every engine's threads, so the pieces join up to what one call would give.
const PIECE: usize = 1 << 21;

/// Fills `buffer` from `distribution`. `generate` must be rocRAND's function for that; it is given
/// the locked generator and room for as many elements as it is asked for.
pub(crate) fn fill<T>(
    locked: &mut Locked<'_, Generator>,
    buffer: &mut impl DevicePtrMut<T>,
    distribution: Distribution,
    generate: impl Fn(rocrand_generator, *mut T, usize) -> Result<()>,
) -> Result<()> {
    let (options, len) = (locked.state().options, buffer.len());
    let (engine, size) = (options.engine, size_of::<T>());
    let next_point = options.advance(locked.state().next_point, len)?;
    if len == 0 {
        return Ok(());
    }
    let context = locked.context();
    if !locked.state().has_kernels {
        locked.make_room_for_kernels()?;
    }
    let conversion = distribution
        .needs_conversion(engine, size)
        .then(|| Conversion::new(distribution, size, options, context))
        .transpose()?;

    let buffer = buffer.as_view_mut();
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
    if let Distribution::Poisson { .. } = distribution {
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
            let Some(conversion) = &conversion else {
                generate(generator, raw.cast(), count)?;
                if raw != out {
                    // SAFETY: the work names both, and each holds `count` elements.
                    unsafe { hip::result::memory::copy_async(out, raw, count * size, stream) }?;
                }
                return Ok(());
            };
            // SAFETY: the generator is locked, and the work names all three buffers. `raw` holds
            // `count` words, and is the stage or `out` itlocked. Only a fill in one piece has flips.
            unsafe {
                match conversion.word_size {
                    8 => result::generate_u64(generator, raw.cast(), count),
                    _ => result::generate_u32(generator, raw.cast(), count),
                }?;
                Ok(conversion.launch(raw, out, count, flips, stream)?)
            }
        }) as Result<()>
    })?;
    let state = locked.state_mut();
    (state.next_point, state.has_kernels) = (next_point, true);
    Ok(())
}

/// What an address must be a multiple of, for rocRAND to write there what it would anywhere. Its
/// elements have `size` bytes.
fn alignment(engine: Engine, distribution: Distribution, size: usize) -> usize {
    let comes_in_pairs = matches!(
        distribution,
        Distribution::Normal { .. } | Distribution::LogNormal { .. }
    );
    let takes_one_word_each = size == 4 && !comes_in_pairs && !engine.has_64_bits();
    if takes_one_word_each || engine.is_quasi_random() || !faults::MISALIGNED_VIEWS.is_present() {
        1
    } else if engine == Engine::Threefry4x64 {
        32
    } else {
        16
    }
}
