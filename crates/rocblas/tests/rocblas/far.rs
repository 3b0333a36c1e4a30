//! Strides that do not fit 32 bits. The buffers span many gigabytes, of which little is touched.

use rocblas::{Complex, f16};

use crate::products::{self, right_or_unsupported};
use crate::suite::{Cases, run};
use crate::trial::Style;
use crate::{level1, level2, level3};

/// Too much for 32 bits as bytes, as a signed count, and as any count.
const STRIDES: [usize; 3] = [1 << 30, 1 << 31, 1 << 32];

fn with_vast_memory(body: impl FnOnce()) {
    testkit::isolated(&[("ROCM_SIM_MEMORY", "4T")], body).assert_success();
}

#[test]
fn increments_and_leading_dimensions() {
    with_vast_memory(|| {
        for far in STRIDES {
            run(
                &[level1::ALL, level2::ALL, level3::ALL].concat(),
                Style::Far(far),
                2,
            );
        }
    });
}

#[test]
fn leading_dimensions_of_products() {
    const WIDE: Cases = &[
        ("f32", right_or_unsupported::<f32, f32>),
        ("c64", right_or_unsupported::<Complex<f64>, Complex<f64>>),
        ("f16", right_or_unsupported::<f16, f16>),
        ("i8", right_or_unsupported::<i8, i32>),
    ];
    with_vast_memory(|| {
        for power in [16, 22, 24, 26, 28, 29, 30] {
            run(&[WIDE], Style::Far(1 << power), 2);
        }
        let all = [products::UNIFORM, products::MIXED]
            .concat()
            .into_iter()
            .flat_map(|cases| cases.chunks(1));
        let mut cases = Vec::from_iter(all.filter(|case| !case[0].0.ends_with("bf16 >")));
        cases.push(&[("bf16", products::bf16_with_no_beta)]);
        for far in [1 << 31, 1 << 32] {
            run(&cases, Style::Far(far), 2);
        }
    });
}

#[test]
fn batch_strides() {
    let strided = [products::UNIFORM, products::MIXED, level2::ALL]
        .concat()
        .into_iter();
    let strided = Vec::from_iter(strided.filter(|cases| cases[0].0.contains("strided")));
    assert_eq!(strided.len(), 3);
    with_vast_memory(|| {
        STRIDES
            .into_iter()
            .for_each(|far| run(&strided, Style::FarBatches(far), 2))
    });
}
