//! Runs AMD's rocSOLVER through the safe API, and judges it by residuals that nalgebra computes in `f64`.

/// Makes a module with a test for each element type, of each generic function that takes a `Trial`.
macro_rules! for_each_type {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            for_each_type!(@types $test: f32 = f32, f64 = f64, c32 = rocsolver::Complex<f32>, c64 = crate::host::C64);
        }
    )*};
    (@types $test:ident: $($name:ident = $type:ty),*) => {$(
        #[test]
        fn $name() {
            super::$test(&mut crate::trial::Trial::<$type>::new());
        }
    )*};
}

mod capture;
mod factorizations;
mod failures;
mod faults;
mod host;
mod rank;
mod reflections;
mod refusals;
mod spectra;
mod trial;
