//! A user's crate. The checks copy it out of the checkout and give it a manifest.

use rocm::prelude::*;

const SOURCE: &str = r#"
extern "C" __global__ void saxpy(unsigned n, float a, const float *x, float *y) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}"#;

/// `a * xs + ys`.
///
/// ```
/// assert_eq!(downstream::saxpy(2.0, &[1.0, 2.0], &[5.0, 7.0])?, [7.0, 11.0]);
/// # Ok::<(), rocm::Error>(())
/// ```
pub fn saxpy(a: f32, xs: &[f32], ys: &[f32]) -> Result<Vec<f32>, rocm::Error> {
    assert_eq!(xs.len(), ys.len());
    let n = u32::try_from(xs.len()).unwrap();
    let ctx = HipContext::new(0)?;
    let stream = ctx.new_stream()?;
    let module = ctx.load_module(rocm::hiprtc::compile(SOURCE, ctx.target())?)?;
    let saxpy = module.load_function("saxpy")?;

    let (x, mut y) = (stream.clone_htod(xs)?, stream.clone_htod(ys)?);
    let mut launch = stream.launch_builder(&saxpy);
    launch.arg(&n).arg(&a).arg(&x).arg(&mut y);
    // SAFETY: the kernel touches the first `n` elements of each buffer.
    unsafe { launch.launch(LaunchConfig::for_num_elems(n)) }?;
    Ok(stream.clone_dtoh(&y)?)
}

/// The square of a column-major matrix of `n` rows.
pub fn square(matrix: &[f32], n: usize) -> Result<Vec<f32>, rocm::Error> {
    let stream = HipContext::new(0)?.new_stream()?;
    let a = stream.clone_htod(matrix)?;
    let mut c = stream.alloc_zeros::<f32>(matrix.len())?;
    let config = GemmConfig {
        transa: Operation::None,
        transb: Operation::None,
        m: n,
        n,
        k: n,
        alpha: 1.0,
        lda: n,
        ldb: n,
        beta: 0.0,
        ldc: n,
    };
    RocBlas::new(stream.clone())?.gemm(config, &a, &a, &mut c)?;
    Ok(stream.clone_dtoh(&c)?)
}

#[test]
fn saxpy_matches_the_cpu() {
    let xs = Vec::from_iter((0..1000u16).map(f32::from));
    let expected = Vec::from_iter(xs.iter().map(|x| 4.0 * x));
    assert_eq!(saxpy(3.0, &xs, &xs).unwrap(), expected);
}
