//! MFMA, through the compiler's built-in functions.
//!
//! The reference finds each element by the formulas of AMD's Matrix Instruction Calculator.

use half::{bf16, f16};
use hiprtc::CompileOptions;
use rocm_sim_isa::Arch;
use rocm_sim_tests::{Buffer, Config, Launch, Module};

use self::Element::*;
use crate::random_words;

const LANES: usize = 64;
/// Room in each lane for the largest C.
const SUMS: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Element {
    F64,
    F32,
    Xf32,
    F16,
    Bf16,
    I8,
    I32,
    Fp8,
    Bf8,
}

impl Element {
    /// Its size, and its type in C++.
    fn storage(self) -> (usize, &'static str) {
        match self {
            F64 => (8, "double"),
            F32 | Xf32 => (4, "float"),
            I32 => (4, "int"),
            F16 => (2, "_Float16"),
            Bf16 => (2, "short"),
            I8 | Fp8 | Bf8 => (1, "char"),
        }
    }

    /// The bytes of `value`, which it must hold exactly.
    fn encode(self, value: f64) -> Vec<u8> {
        let byte = |fraction_bits: i32, bias: i32| {
            let magnitude = |code: &u8| {
                let (field, steps) = (*code >> fraction_bits, code % (1 << fraction_bits));
                let steps = steps + (u8::from(field > 0) << fraction_bits);
                f64::from(steps) * 2_f64.powi(i32::from(field.max(1)) - bias - fraction_bits)
            };
            let code = (0..128).find(|code| magnitude(code) == value.abs());
            vec![code.map_or(0x80, |code| code | u8::from(value < 0.0) << 7)]
        };
        match self {
            F64 => value.to_le_bytes().into(),
            F32 | Xf32 => (value as f32).to_le_bytes().into(),
            I32 => (value as i32).to_le_bytes().into(),
            F16 => f16::from_f64(value).to_le_bytes().into(),
            Bf16 => bf16::from_f32(value as f32).to_le_bytes().into(),
            I8 => (value as i8).to_le_bytes().into(),
            Fp8 => byte(3, 8),
            Bf8 => byte(2, 16),
        }
    }
}

#[derive(Debug, Clone, Copy)]
struct Case {
    /// The end of the built-in function's name.
    suffix: &'static str,
    factors: [Element; 2],
    side: usize,
    depth: usize,
    blocks: usize,
    /// `cbsz`, `abid` and `blgp`.
    modifiers: [usize; 3],
}

/// Each shape's side, depth and number of blocks.
type Shapes = &'static [[usize; 3]];
const ONE_EACH: Shapes = &[[32, 1, 2], [16, 1, 4], [4, 1, 16], [32, 2, 1], [16, 4, 1]];
const TWO_EACH: Shapes = &[[32, 2, 2], [16, 2, 4], [4, 2, 16], [32, 4, 1], [16, 8, 1]];
const FOUR_EACH: Shapes = &[[32, 4, 2], [16, 4, 4], [4, 4, 16], [32, 8, 1], [16, 16, 1]];
const EIGHT_EACH: Shapes = &[[32, 16, 1], [16, 32, 1]];

fn instructions(arch: Arch) -> Vec<Case> {
    let mut kinds = vec![
        ("f32", [F32; 2], ONE_EACH),
        ("f16", [F16; 2], FOUR_EACH),
        ("bf16_1k", [Bf16; 2], FOUR_EACH),
        ("f64", [F64; 2], &[[16, 4, 1], [4, 4, 4]]),
    ];
    if arch == Arch::Gfx90a {
        kinds.extend([("bf16", [Bf16; 2], TWO_EACH), ("i8", [I8; 2], FOUR_EACH)]);
    } else {
        kinds.extend([
            ("i8", [I8; 2], &FOUR_EACH[..3]),
            ("_i8", [I8; 2], EIGHT_EACH),
            ("_xf32", [Xf32; 2], &TWO_EACH[3..]),
            ("_fp8_fp8", [Fp8, Fp8], EIGHT_EACH),
            ("_fp8_bf8", [Fp8, Bf8], EIGHT_EACH),
            ("_bf8_fp8", [Bf8, Fp8], EIGHT_EACH),
            ("_bf8_bf8", [Bf8, Bf8], EIGHT_EACH),
        ]);
    }
    let cases = kinds.into_iter().flat_map(|(suffix, factors, shapes)| {
        shapes.iter().map(move |&[side, depth, blocks]| Case {
            suffix,
            factors,
            side,
            depth,
            blocks,
            modifiers: [0; 3],
        })
    });
    cases.collect()
}

impl Case {
    fn sum(&self) -> Element {
        match self.factors[0] {
            F64 => F64,
            I8 => I32,
            _ => F32,
        }
    }

    /// How many elements of a factor, and of the sums, a lane holds.
    fn shares(&self) -> [usize; 2] {
        [self.depth, self.side].map(|length| self.blocks * self.side * length / LANES)
    }

    fn kernel(&self, index: usize) -> String {
        let ([terms, sums], [cbsz, abid, blgp]) = (self.shares(), self.modifiers);
        let vector = |element: Element, count| match (element.storage(), count) {
            ((1, _), 4) => "int".into(),
            ((1, _), _) => "long".into(),
            ((_, name), 1) => name.into(),
            ((_, name), _) => format!("Vector<{name}, {count}>"),
        };
        let (factor, sum) = (vector(self.factors[0], terms), vector(self.sum(), sums));
        let name = format!("{:?}_{1}x{1}x{2}", self.sum(), self.side, self.depth).to_lowercase();
        format!(
            "extern \"C\" __global__ void case{index}({factor}* a, {factor}* b, {sum}* c) {{
                int l = threadIdx.x;
                c[l] = __builtin_amdgcn_mfma_{name}{}(a[l], b[l], c[l], {cbsz}, {abid}, {blgp});
            }}\n",
            self.suffix
        )
    }

    /// The lane that holds a term of a row of A or a column of B, and its place among the lane's elements.
    fn factor_position(&self, block: usize, line: usize, term: usize) -> (usize, usize) {
        let [share, _] = self.shares();
        let lane = (term / share * self.blocks + block) * self.side + line;
        (lane, term % share)
    }

    fn sum_position(&self, block: usize, i: usize, j: usize) -> (usize, usize) {
        match (self.sum(), self.side) {
            (F64, 4) => (16 * i + 4 * block + j, 0),
            (F64, _) => (16 * (i % 4) + j, i / 4),
            (_, 4) => (4 * block + j, i),
            (_, 16) => (16 * (i / 4) + j, 4 * block + i % 4),
            _ => (32 * (i / 4 % 2) + j, 16 * block + 4 * (i / 8) + i % 4),
        }
    }

    /// D, given each lane's elements of A, B and C.
    fn reference(&self, [a, b, c]: &[Vec<f64>; 3]) -> Vec<f64> {
        let ([terms, sums], [cbsz, abid, blgp]) = (self.shares(), self.modifiers);
        let sign = |bit: usize| match self.sum() == F64 && blgp >> bit & 1 == 1 {
            true => -1.0,
            false => 1.0,
        };
        let lane_of_b = |lane: usize| match blgp {
            _ if self.sum() == F64 => lane,
            0 => lane,
            1 => lane % 32,
            2 => lane % 32 + 32,
            3 => (lane + 16) % 64,
            _ => lane % 16 + 16 * (blgp - 4),
        };
        let mut d = c.clone();
        for cell in 0..LANES * sums {
            let [block, i, j] = [cell / self.side / self.side, cell / self.side, cell];
            let [i, j] = [i % self.side, j % self.side];
            let term = |k| {
                let (lane, place) = self.factor_position((block >> cbsz << cbsz) + abid, i, k);
                let left = a[lane * terms + place];
                let (lane, place) = self.factor_position(block, j, k);
                sign(0) * left * sign(1) * b[lane_of_b(lane) * terms + place]
            };
            let (lane, place) = self.sum_position(block, i, j);
            let sum = &mut d[lane * sums + place];
            *sum = (0..self.depth).map(term).fold(sign(2) * *sum, |x, y| x + y);
        }
        d
    }

    fn run(&self, module: &Module, index: usize, operands: &[Vec<f64>; 3]) -> Vec<f64> {
        let elements = [self.factors[0], self.factors[1], self.sum()];
        let buffers = [0, 1, 2].map(|operand| {
            let values = operands[operand].iter();
            Buffer::new(&Vec::from_iter(
                values.flat_map(|&value| elements[operand].encode(value)),
            ))
        });
        let launch = Launch::linear(LANES, LANES);
        let stats = module.run(&format!("case{index}"), launch, &buffers.each_ref());
        stats.unwrap_or_else(|fault| panic!("{self:?}: {fault}"));
        let mut d: Vec<f64> = match self.sum() {
            F64 => buffers[2].read(),
            I32 => Vec::from_iter(buffers[2].read::<i32>().into_iter().map(f64::from)),
            _ => Vec::from_iter(buffers[2].read::<f32>().into_iter().map(f64::from)),
        };
        d.truncate(operands[2].len());
        d
    }
}

fn compile(arch: Arch, cases: &[Case]) -> Module {
    let mut source =
        "template <class T, int n> using Vector = T __attribute__((ext_vector_type(n)));\n"
            .to_owned();
    source.extend((0..).zip(cases).map(|(index, case)| case.kernel(index)));
    let config = Config { arch, lanes: LANES };
    Module::compile(&source, config, CompileOptions::new())
}

/// Runs each case on random integers, whose sums are exact.
fn check(arch: Arch, cases: &[Case]) {
    let module = compile(arch, cases);
    for (index, case) in cases.iter().enumerate() {
        let most = if case.sum() == I32 { 127 } else { 7 };
        let number = |word: &u32| f64::from(word % (2 * most + 1)) - f64::from(most);
        let operands = [0, 1, 2].map(|seed| {
            let words = random_words(3 * index as u64 + seed, LANES * SUMS);
            Vec::from_iter(words.iter().map(number))
        });
        let (actual, expected) = (
            case.run(&module, index, &operands),
            case.reference(&operands),
        );
        assert!(actual == expected, "{arch}: {case:?}");
    }
}

#[test]
fn every_type_and_shape_multiplies() {
    for arch in [Arch::Gfx90a, Arch::Gfx942] {
        check(arch, &instructions(arch));
    }
}

#[test]
fn blocks_of_a_and_lanes_of_b_are_broadcast_and_doubles_negated() {
    let mut cases = Vec::new();
    for case in instructions(Arch::Gfx942) {
        if matches!(case.suffix, "f32" | "f64") || case.suffix == "f16" && case.blocks > 1 {
            let sizes = if case.sum() == F64 { 1 } else { case.blocks };
            cases.extend((1..8).map(|blgp| {
                let cbsz = blgp % (sizes.ilog2() as usize + 1);
                let modifiers = [cbsz, (blgp * 3 + 2) % (1 << cbsz), blgp];
                Case { modifiers, ..case }
            }));
        }
    }
    check(Arch::Gfx942, &cases);
}

#[test]
fn subnormals_fractions_and_nans_fare_as_the_manuals_say() {
    let [half, single] = [2_f64.powi(-24), 2_f64.powi(-130)];
    let (fraction, huge) = (1.0 + 2_f64.powi(-10), 2_f64.powi(100));
    // The first elements of A, B, C and D.
    let gfx90a = [
        ("f16", [half, 1024.0, 0.0, 0.0]),
        ("f16", [0.0, 0.0, single, 0.0]),
        ("bf16_1k", [huge, single, 1.0, 1.0]),
        ("bf16", [single * huge, 1.0 / huge, 0.0, 0.0]),
        ("f32", [single, huge, 0.0, single * huge]),
    ];
    let gfx942 = [
        ("f16", [half, 1024.0, 0.0, 1024.0 * half]),
        ("bf16_1k", [single, 1.0, single, 2.0 * single]),
        ("_xf32", [fraction + 0.0009, 1.0, 0.0, fraction]),
        ("_fp8_bf8", [240.0, 57344.0, 0.0, 240.0 * 57344.0]),
        ("_bf8_fp8", [half * 128.0, 1.0 / 1024.0, 0.0, half / 8.0]),
        ("_fp8_fp8", [f64::NAN, 1.0, 0.0, f64::NAN]),
        ("_i8", [-128.0, -128.0, 2_147_483_647.0, -2_147_467_265.0]),
    ];
    for (arch, rows) in [(Arch::Gfx90a, &gfx90a[..]), (Arch::Gfx942, &gfx942)] {
        let all = instructions(arch);
        let first = |(suffix, _): &(&str, _)| all.iter().find(|case| case.suffix == *suffix);
        let cases = Vec::from_iter(rows.iter().map(|row| *first(row).unwrap()));
        let module = compile(arch, &cases);
        for (index, (suffix, values)) in rows.iter().enumerate() {
            let mut operands = [(); 3].map(|()| vec![0.0; LANES * SUMS]);
            for (operand, &value) in operands.iter_mut().zip(values) {
                operand[0] = value;
            }
            let actual = cases[index].run(&module, index, &operands)[0];
            let is_right = actual == values[3] || actual.is_nan() && values[3].is_nan();
            assert!(is_right, "{arch} {suffix} {values:?}: {actual}");
        }
    }
}
