//! candle's kernels compute what a CPU does in `f64`, in waves of 32 and of 64.

mod element;
mod elementwise;
mod quantized;
mod structured;

use std::cell::RefCell;
use std::collections::BTreeSet;

use bytemuck::Pod;
use half::{bf16, f16};
use hip::{HipSlice, LaunchConfig};
use hiprtc::{CompileOptions, Source};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use self::element::Element;
use crate::registry::CANDLE;
use crate::{Loaded, on_both_waves};

/// One of candle's files.
struct File {
    loaded: Loaded,
    random: RefCell<StdRng>,
    /// The kernels whose results were right.
    checked: RefCell<BTreeSet<String>>,
}

/// Launches a kernel of a [`File`].
macro_rules! launch {
    ($file:expr, $name:expr, $config:expr $(, $argument:expr)*) => {{
        let function = $file.loaded.function(&$name);
        let config = $config;
        // SAFETY: each test gives the shapes and the buffers that candle's own launch does.
        unsafe { $file.loaded.stream.launch_builder(&function)$(.arg($argument))*.launch(config) }.unwrap();
    }};
}
use launch;

impl File {
    /// Random numbers from `low` to `high`, as `T` holds them, and a buffer of them.
    fn numbers<T: Element>(&self, len: usize, low: f64, high: f64) -> (Vec<f64>, HipSlice<T>) {
        let mut random = self.random.borrow_mut();
        let values: Vec<_> = (0..len)
            .map(|_| T::nearest(random.random_range(low..high)))
            .collect();
        (
            values.iter().map(|value| value.exact()).collect(),
            self.upload(&values),
        )
    }

    fn upload<T: Pod>(&self, values: &[T]) -> HipSlice<T> {
        self.loaded.stream.clone_htod(values).unwrap()
    }

    fn zeros<T: Pod>(&self, len: usize) -> HipSlice<T> {
        self.loaded.stream.alloc_zeros(len).unwrap()
    }

    fn download<T: Pod>(&self, buffer: &HipSlice<T>) -> Vec<T> {
        self.loaded.stream.clone_dtoh(buffer).unwrap()
    }

    /// Each result must be the `T` that is nearest to the reference.
    fn expect_exact<T: Element>(
        &self,
        kernel: &str,
        out: &HipSlice<T>,
        reference: impl Fn(usize) -> f64,
    ) {
        self.expect(kernel, out, |index| {
            (T::nearest(reference(index)).exact(), 0.0)
        });
    }

    /// `reference` gives each result, and how far from it the kernel may be.
    fn expect<T: Element>(
        &self,
        kernel: &str,
        out: &HipSlice<T>,
        reference: impl Fn(usize) -> (f64, f64),
    ) {
        for (index, found) in self.download(out).into_iter().enumerate() {
            let (found, (expected, bound)) = (found.exact(), reference(index));
            let is_right = (found - expected).abs() <= bound;
            assert!(
                is_right,
                "{kernel}[{index}] is {found}, not {expected} ± {bound}"
            );
        }
        self.checked.borrow_mut().insert(kernel.into());
    }
}

fn grid(blocks: (usize, usize), threads: (usize, usize)) -> LaunchConfig {
    LaunchConfig {
        grid_dim: (blocks.0 as u32, blocks.1 as u32, 1),
        block_dim: (threads.0 as u32, threads.1 as u32, 1),
        shared_mem_bytes: 0,
    }
}

fn for_elements(len: usize) -> LaunchConfig {
    LaunchConfig::for_num_elems(len as u32)
}

/// The generic test for `f32`, `f16` and `bf16`, and then the others.
macro_rules! for_floats {
    ($module:ident::$test:ident $(, $other:expr)*) => {
        &[$module::$test::<f32>, $module::$test::<f16>, $module::$test::<bf16> $(, $other)*]
    };
}

/// Each file, and its tests.
type Tests = (&'static str, &'static [fn(&File)]);

const FILES: [Tests; 11] = [
    ("affine", for_floats!(elementwise::affine)),
    (
        "binary",
        for_floats!(elementwise::binary, elementwise::binary::<element::E4M3>),
    ),
    ("cast", &[elementwise::casts]),
    ("conv", for_floats!(structured::convolutions)),
    ("fill", for_floats!(elementwise::fill)),
    ("indexing", for_floats!(structured::indexing)),
    ("quantized", &[quantized::all]),
    ("reduce", for_floats!(structured::reductions)),
    ("sort", for_floats!(structured::sort)),
    ("ternary", for_floats!(elementwise::ternary)),
    ("unary", for_floats!(elementwise::unary)),
];

on_both_waves!(matches_the_cpu);
fn matches_the_cpu(wave: u32) {
    let folder = CANDLE.unpack();
    let mut total = 0;
    for (name, tests) in FILES {
        let source = Source::from_file(folder.join(format!("src/{name}.cu"))).unwrap();
        let file = File {
            loaded: Loaded::new(CompileOptions::new(), source, wave),
            random: StdRng::seed_from_u64(15).into(),
            checked: RefCell::default(),
        };
        tests.iter().for_each(|test| test(&file));
        total += file.checked.into_inner().len();
    }
    // docs/porting.md gives this number.
    assert_eq!(total, 134);
}
