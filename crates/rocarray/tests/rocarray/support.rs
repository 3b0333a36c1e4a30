//! Devices, data and lengths for the tests.

use std::cmp::Ordering;
use std::sync::{Arc, Once};

use hip::{AllocationMode, DevicePtr, HipContext, HipSlice, HipStream, Pod, bytemuck};
pub(crate) use rand::prelude::*;
use rocarray::{Number, RocArray, Tile, Tuning, WaveSize, bf16, f16};

pub(crate) type Outcome = Result<(), Box<dyn std::error::Error>>;

/// A stream whose buffers have exact sizes, so that the simulator or compute-sanitizer sees any stray byte.
pub(crate) fn stream() -> Arc<HipStream> {
    static EXACT: Once = Once::new();
    let context = HipContext::new(0).unwrap();
    EXACT.call_once(|| {
        context
            .set_allocation_mode(AllocationMode::Uncached)
            .unwrap()
    });
    context.new_stream().unwrap()
}

pub(crate) fn gpu() -> RocArray {
    RocArray::new(stream())
}

/// With small tiles, whose number of waves is no power of two, and in waves of 64 wherever the device has those.
pub(crate) fn other_gpu() -> RocArray {
    let (stream, small) = (stream(), Tile::new(320, 16).unwrap());
    let mut tuning = Tuning::for_device(stream.context().properties());
    (tuning.map, tuning.reduce, tuning.scan) = (small, small, small);
    (tuning.select, tuning.sort) = (small, small);
    let native = RocArray::with_tuning(stream.clone(), tuning).unwrap();
    tuning.wave = WaveSize::Of64;
    let wide = RocArray::with_tuning(stream.clone(), tuning);
    let processor = stream.context().target().processor();
    assert!(wide.is_ok() || !["gfx1100", "gfx1201"].contains(&processor));
    wide.unwrap_or(native)
}

pub(crate) fn both() -> [RocArray; 2] {
    [gpu(), other_gpu()]
}

/// One of the two, by `turn`.
pub(crate) fn either(turn: usize) -> Vec<RocArray> {
    let is_all = std::env::var_os("ROCARRAY_TEST_ALL").is_some();
    let wanted = both()
        .into_iter()
        .zip(0..)
        .filter(|it| is_all || it.1 == turn % 2);
    wanted.map(|(gpu, _)| gpu).collect()
}

/// Calls `$check::<T>(&gpu)` for each type.
macro_rules! for_types {
    ($check:ident: $($type:ty),*) => {{
        let mut turn = 0..;
        $(for gpu in $crate::support::either(turn.next().unwrap()) {
            println!("{} with {:?}", stringify!($type), gpu.tuning().wave);
            $check::<$type>(&gpu)?;
        })*
        Ok(())
    }};
}

/// Lengths on both sides of every size of pack, wave and tile that the two tunings come to for elements of
/// 32 bits, and of several tiles.
pub(crate) fn lengths() -> Vec<usize> {
    let edges = [
        1, 4, 32, 64, 128, 256, 320, 512, 640, 768, 1024, 1280, 2048, 2560, 3072, 4096, 5120, 6144,
        8192, 9216,
    ];
    let around = edges
        .into_iter()
        .flat_map(|edge| [edge - 1, edge, edge + 1]);
    around
        .chain([12_288, 16_384, 16_385, 18_433, 20_481, 45_001])
        .collect()
}

/// Fewer, for tests that go through the types.
pub(crate) const SOME_LENGTHS: [usize; 8] = [0, 1, 33, 641, 4096, 5121, 8192, 21_003];

pub(crate) fn random(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

pub(crate) trait Transfer {
    fn up<T: Pod>(&self, values: &[T]) -> HipSlice<T>;
    fn down<T: Pod>(&self, buffer: &impl DevicePtr<T>) -> Vec<T>;
}

impl Transfer for RocArray {
    fn up<T: Pod>(&self, values: &[T]) -> HipSlice<T> {
        self.stream().clone_htod(values).unwrap()
    }

    fn down<T: Pod>(&self, buffer: &impl DevicePtr<T>) -> Vec<T> {
        self.stream().clone_dtoh(buffer).unwrap()
    }
}

pub(crate) trait Sample: Number {
    /// The values at which operations go wrong.
    fn edges() -> Vec<Self>;
    fn order(&self, other: &Self) -> Ordering;
    fn to_f64(self) -> f64;
    /// As `as` does.
    fn from_f64(value: f64) -> Self;

    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Sample for $type {
            fn edges() -> Vec<Self> {
                let signed = [0i8, 1, 2, 3, 7, 8, 15, 16, 31, 32, 63, 64, -1, -2].map(|it| it as Self);
                [&signed[..], &[Self::MIN, Self::MIN + 1, Self::MAX - 1, Self::MAX]].concat()
            }

            fn order(&self, other: &Self) -> Ordering {
                self.cmp(other)
            }

            fn to_f64(self) -> f64 {
                self as f64
            }

            fn from_f64(value: f64) -> Self {
                value as Self
            }
        }
    )*};
}

integers!(i8, u8, i16, u16, i32, u32, i64, u64, usize);

macro_rules! floats {
    ($($type:ty: $from:expr),*) => {$(
        impl Sample for $type {
            fn edges() -> Vec<Self> {
                let plain = [0.0, 0.5, 1.0, 1.5, 2.5, 127.5, 255.9, 256.0, 65_520.0, 2f64.powi(31), 2f64.powi(63)];
                let special = [Self::from_bits(1), Self::MIN_POSITIVE, Self::MAX, Self::INFINITY, Self::NAN];
                let positive = plain.map(<Self as Sample>::from_f64).into_iter().chain(special);
                positive.flat_map(|value| [value, -value]).collect()
            }

            fn order(&self, other: &Self) -> Ordering {
                self.total_cmp(other)
            }

            fn to_f64(self) -> f64 {
                self.into()
            }

            fn from_f64(value: f64) -> Self {
                $from(value)
            }
        }
    )*};
}

floats! {
    f16: |value| f16::from_bits(nearest(value, 0x7c00, |bits| f16::from_bits(bits).into())),
    bf16: |value| bf16::from_bits(nearest(value, 0x7f80, |bits| bf16::from_bits(bits).into())),
    f32: |value| value as f32,
    f64: |value| value
}

/// The bits of the half float nearest to `value`, found by search, as the `half` crate rounds an `f64` twice.
fn nearest(value: f64, infinity: u16, decode: fn(u16) -> f64) -> u16 {
    if value.is_nan() {
        return 0x7fff;
    }
    let beyond = 2.0 * decode(infinity - 1) - decode(infinity - 2);
    let at = |bits| {
        if bits == infinity {
            beyond
        } else {
            decode(bits)
        }
    };
    let (mut low, mut high) = (0, infinity);
    while high - low > 1 {
        let middle = low.midpoint(high);
        *(if at(middle) <= value.abs() {
            &mut low
        } else {
            &mut high
        }) = middle;
    }
    let magnitude = match value.abs().total_cmp(&at(low).midpoint(at(high))) {
        Ordering::Less => low,
        Ordering::Equal => low + low % 2,
        Ordering::Greater => high,
    };
    magnitude | u16::from(value.is_sign_negative()) << 15
}

/// Random bits, with edge values among them.
pub(crate) fn draw<T: Sample>(random: &mut StdRng, len: usize) -> Vec<T> {
    let (mut values, edges) = (vec![T::ZERO; len], T::edges());
    random.fill_bytes(bytemuck::cast_slice_mut(&mut values));
    for _ in 0..len / 4 {
        values[random.random_range(0..len)] = *edges.choose(random).unwrap();
    }
    values
}

/// Every pair of edge values, and then random pairs.
pub(crate) fn pairs<T: Sample>() -> (Vec<T>, Vec<T>) {
    let (edges, mut random) = (T::edges(), random(1));
    let all = edges
        .iter()
        .flat_map(|&a| edges.iter().map(move |&b| (a, b)));
    all.chain(
        draw(&mut random, 3000)
            .into_iter()
            .zip(draw(&mut random, 3000)),
    )
    .unzip()
}

/// Panics unless both have the same bits.
#[track_caller]
pub(crate) fn assert_identical<T: Sample>(found: &[T], expected: &[T], what: impl std::fmt::Debug) {
    assert_each(found, expected, what, |a, b| a.order(&b).is_eq());
}

/// Panics unless both have the same bits, but for which NaN they have.
#[track_caller]
pub(crate) fn assert_same<T: Sample>(found: &[T], expected: &[T], what: impl std::fmt::Debug) {
    assert_each(found, expected, what, |a, b| {
        a.order(&b).is_eq() || a.is_nan() && b.is_nan()
    });
}

#[track_caller]
fn assert_each<T: Sample>(
    found: &[T],
    expected: &[T],
    what: impl std::fmt::Debug,
    agree: fn(T, T) -> bool,
) {
    assert_eq!(found.len(), expected.len(), "the length, for {what:?}");
    if let Some(at) = (0..found.len()).find(|&at| !agree(found[at], expected[at])) {
        panic!(
            "{what:?}: element {at} of {} is {:?}, not {:?}",
            found.len(),
            found[at],
            expected[at]
        );
    }
}
