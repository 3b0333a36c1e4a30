use super::*;
use crate::decode::fields::FIRST_VGPR;
use crate::semantics::Context;
use crate::{Device, Region};

struct NoMemory;

impl Device for NoMemory {
    fn region(&self, _: u64) -> Option<Region> {
        None
    }
}

/// Every register after `product` has run on random bits, of which those in `mask` are kept.
fn registers_after(kind: Kind, product: Product, lanes: usize, mask: u32) -> Vec<u32> {
    let mut wave = Box::new(Wave::new());
    wave.is_wave64 = lanes == 2 * LANES;
    let cells = || (0..128).flat_map(|register| (0..lanes).map(move |lane| (register, lane)));
    let mut state = u64::from(mask);
    for (register, lane) in cells() {
        state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        *wave.lane_mut(register, lane) = (state >> 32) as u32 & mask;
    }
    kind.step(vec![product])(&mut wave, &mut Context::new(&NoMemory, &Default::default())).unwrap();
    Vec::from_iter(cells().map(|(register, lane)| wave.lane(register, lane)))
}

fn assert_hosts_agree(name: &str, lanes: usize, product: impl Fn() -> Option<Product>) {
    // Anything, NaNs included; finite numbers; mostly subnormal ones.
    for mask in [!0, 0xbfbf_bfbf, 0x807f_847f] {
        let on = |kind| registers_after(kind, product().unwrap(), lanes, mask);
        let expected = on(Kind::Portable);
        for kind in Kind::available() {
            assert!(on(kind) == expected, "{name}, {lanes} lanes, {kind:?}");
        }
    }
}

#[test]
fn wmma_gives_the_same_bits_on_every_host() {
    let fields = Vector {
        dst: 64,
        src: [0, 8, 16].map(|register| FIRST_VGPR + register),
        ..Vector::default()
    };
    for name in [
        "v_wmma_f32_16x16x16_f16",
        "v_wmma_f16_16x16x16_f16",
        "v_wmma_f32_16x16x16_bf16",
        "v_wmma_bf16_16x16x16_bf16",
        "v_wmma_i32_16x16x16_iu8",
        "v_wmma_i32_16x16x32_iu4",
        "v_wmma_f32_16x16x16_fp8_bf8",
    ] {
        for lanes in [LANES, 2 * LANES] {
            let product = || wmma::product(Arch::Gfx1201, name, &fields, lanes);
            assert_hosts_agree(name, lanes, product);
        }
    }
}

#[test]
fn mfma_gives_the_same_bits_on_every_host() {
    let fields = Matrix {
        dst: FIRST_VGPR + 64,
        src: [0, 8, 16].map(|register| FIRST_VGPR + register),
        cbsz: 1,
        abid: 1,
        blgp: 3,
    };
    for name in [
        "v_mfma_f32_32x32x8_f16",
        "v_mfma_f32_16x16x4_4b_f16",
        "v_mfma_f32_4x4x4_16b_f16",
        "v_mfma_f32_16x16x16_bf16",
        "v_mfma_f32_32x32x1_2b_f32",
        "v_mfma_f32_16x16x8_xf32",
        "v_mfma_i32_32x32x16_i8",
        "v_mfma_f32_16x16x32_bf8_fp8",
        "v_mfma_f64_16x16x4_f64",
        "v_mfma_f64_4x4x4_4b_f64",
    ] {
        for arch in [Arch::Gfx90a, Arch::Gfx942] {
            assert_hosts_agree(name, 2 * LANES, || mfma::product(arch, name, &fields));
        }
    }
}
