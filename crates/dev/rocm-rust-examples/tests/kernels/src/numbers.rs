//! Atomics and floats.

use rocm_device::prelude::*;

#[kernel]
pub fn atomics(
    signed: &[Atomic<i32>],
    wide: &[Atomic<u64>],
    singles: &[Atomic<f32>],
    doubles: &[Atomic<f64>],
    own: &SharedAtomics<f32, 1>,
) {
    let i = thread::in_grid().x;
    signed[0].fetch_min(50 - i as i32);
    signed[1].fetch_max(50 - i as i32);
    signed[2].fetch_sub(i as i32);
    signed[3].fetch_add(signed[4].swap(1));
    wide[0].fetch_add(1 << 31);
    wide[1].fetch_or(1 << (i % 40));
    wide[2].fetch_xor(i as u64 * 0x1_0000_0001);
    wide[3].fetch_and(!(1 << (i % 40)));
    singles[0].fetch_add(0.5);
    singles[1].update(|most| most.max(i as f32));
    doubles[0].fetch_add(0.25);
    own[0].fetch_add(2.0);
    block::barrier();
    if thread::rank() == 0 {
        singles[2].fetch_add(own[0].load());
    }
}

/// How many functions the macro below applies.
pub const FUNCTIONS: usize = 33;

/// The host's test expands this too, where the methods are those of `std`.
#[macro_export]
macro_rules! functions {
    ($x:expr, $y:expr, $erf:path, $erfc:path) => {{
        let (x, y) = ($x, $y);
        [
            x.mul_add(y, x),
            x.sqrt(),
            x.floor(),
            x.ceil(),
            x.trunc(),
            x.round(),
            x.round_ties_even(),
            x.cbrt(),
            x.hypot(y),
            x.exp(),
            x.exp2(),
            x.exp_m1(),
            x.ln(),
            x.ln_1p(),
            x.log2(),
            x.log10(),
            x.powf(y),
            x.powi(-3),
            x.sin(),
            x.cos(),
            x.tan(),
            x.asin(),
            x.acos(),
            x.atan(),
            x.atan2(y),
            x.sinh(),
            x.cosh(),
            x.tanh(),
            x.asinh(),
            x.acosh(),
            x.atanh(),
            $erf(x),
            $erfc(x),
        ]
    }};
}

#[kernel]
pub fn singles(x: &[f32], y: &[f32], results: &mut Output<[f32; FUNCTIONS]>) {
    for (i, results) in results {
        *results = functions!(x[i], y[i], Float::erf, Float::erfc);
    }
}

#[kernel]
pub fn doubles(x: &[f64], y: &[f64], results: &mut Output<[f64; FUNCTIONS]>) {
    for (i, results) in results {
        *results = functions!(x[i], y[i], Float::erf, Float::erfc);
    }
}

/// It has the name of a function of C, and uses operators that other processors need a library for.
#[kernel]
pub fn fmod(x: &[u128], y: &[f64], results: &mut Output<[u128; 3]>) {
    for (i, results) in results {
        *results = [
            x[i] / x[0],
            (y[i] % y[0]).to_bits().into(),
            (x[i] as f64).to_bits().into(),
        ];
    }
}

#[kernel]
pub fn halves(scale: f16, x: &[f16], y: &mut Output<f16>, z: &mut Output<bf16>) {
    for ((i, y), (_, z)) in y.iter_mut().zip(z) {
        *y = f16::narrow(x[i].widen() * scale.widen());
        *z = bf16::narrow(z.widen() * scale.widen());
    }
}
