//! Turns each operation's case into tests of every style, for every type.
//!
//! A case draws a configuration, runs it with [`Trial::run`] and compares with the reference. The
//! simulator faults on any access outside a buffer, and all padding is watched.

use crate::trial::{Data, Style, Trial};

/// The cases of one operation, by name.
pub(crate) type Cases = &'static [(&'static str, fn(&mut Trial<'_>))];

/// For each name, a module of tests over these type arguments, or else over the four scalar
/// types. The constant lists all of the cases.
macro_rules! suite {
    ($all:ident = $($name:ident),*) => {
        suite!($all = $($name),*; [(f32), (f64), (rocblas::Complex<f32>), (rocblas::Complex<f64>)]);
    };
    ($all:ident = $($name:ident),*; $types:tt) => {
        pub(crate) const $all: &[crate::suite::Cases] = &[$($name::CASES),*];
        $(suite!(@module $name $types);)*
    };
    (@module $name:ident [$(($($type:ty),*)),*]) => {
        mod $name {
            use crate::suite::{Cases, run};
            use crate::trial::Style;

            pub(super) const CASES: Cases =
                &[$((stringify!($name<$($type),*>), super::$name::<$($type),*>)),*];

            #[test]
            fn matches_the_reference() {
                run(&[CASES], Style::Odd, 4);
                run(&[CASES], Style::Large, 1);
            }

            #[test]
            fn stays_inside_buffers_that_fit_exactly() {
                run(&[CASES], Style::Edges, 24);
            }

            #[test]
            fn is_right_on_hard_data() {
                crate::suite::run_hard(CASES);
            }

            #[test]
            fn replays_from_a_graph() {
                run(&[CASES], Style::Captured, 1);
                run(&[CASES], Style::CapturedEdges, 4);
            }
        }
    };
}

/// Runs each case on each kind of hard data.
pub(crate) fn run_hard(cases: Cases) {
    use Data::*;
    for data in [LargeMean, Constant, Huge, Tiny, Infinite, NotANumber] {
        run(&[cases], Style::Hard(data), 2);
    }
}

/// Runs `count` trials of each case, times `ROCBLAS_TEST_ROUNDS`.
pub(crate) fn run(operations: &[Cases], style: Style, count: u64) {
    let rounds: u64 = std::env::var("ROCBLAS_TEST_ROUNDS").map_or(1, |text| text.parse().unwrap());
    let (stream, blas) = crate::setup();
    for (name, case) in operations.iter().copied().flatten() {
        for trial in 0..count * rounds {
            let label = format!("{name} {style:?} {trial}");
            println!("{label}");
            let seed = label.bytes().fold(0, |seed: u64, byte| {
                seed.wrapping_mul(131) ^ u64::from(byte)
            });
            // Half of the time it grows to just what rocBLAS asks for, so overruns show there too.
            blas.set_workspace_size(if seed % 2 == 0 { 0 } else { 1 << 20 })
                .unwrap();
            case(&mut Trial::new(&blas, style, seed));
            stream.context().trim().unwrap();
        }
    }
}
