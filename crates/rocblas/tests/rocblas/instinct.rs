//! What is particular to Instinct GPUs, whichever processor the other tests run as.

use rocblas::*;

use crate::products::MIXED;
use crate::setup;
use crate::suite::run;
use crate::trial::{Data, Style};

const GFX90A: (&str, &str) = ("ROCM_SIM_ARCH", "gfx90a");

#[testkit::needs(set_processor)]
#[test]
fn subnormal_halves_count_on_gfx90a_unless_they_may_be_flushed() {
    testkit::isolated(&[GFX90A], || {
        let (layout, least) = (MatrixLayout::row_major(64, 64), f16::MIN_POSITIVE_SUBNORMAL);
        let sum = f16::from_f32(64.0 * least.to_f32());
        let flushing = setup().1.allow_flushing_subnormals();
        for (blas, expected) in [(setup().1, sum), (flushing, f16::ZERO)] {
            let filled = |value| Matrix::from_host(&blas.stream(), layout, &[value; 4096]).unwrap();
            let (a, b, mut c) = (filled(least), filled(f16::ONE), filled(f16::NAN));
            blas.matmul_views(1.0, &a, &b, 0.0, &mut c).unwrap();
            assert_eq!(c.to_host().unwrap(), [expected; 4096]);
        }

        let halves = Vec::from_iter(MIXED.iter().map(|cases| &cases[..2]));
        run(&halves, Style::Hard(Data::Tiny), 2);
        run(&halves, Style::Edges, 4);
        run(&halves, Style::Captured, 1);
    })
    .assert_success();
}
