//! The same C++ expressions on the host and on the device, for edge and random operands.

use std::fmt::Write;
use std::process::Command;
use std::sync::LazyLock;

use half::f16;
use hiprtc::{CompileOptions, OptLevel};
use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};
use rocm_sim_isa::Arch;
use rocm_sim_tests::{Buffer, Config, Launch, Module};

use crate::{GFX1100, GFX1201};

const HELPERS: &str = include_str!("kernels/expressions.h");
/// Operand triples for each expression. It is no multiple of a wave, so some lanes are inactive.
const SAMPLES: usize = 4001;

struct Group {
    operand: &'static str,
    result: &'static str,
    ulps: u64,
    /// The only family or processor that has the group's instructions.
    only: Option<&'static str>,
    lines: Vec<&'static str>,
    inputs: Vec<[u64; 3]>,
    /// The host's results, by sample and then by line.
    expected: Vec<u64>,
}

static GROUPS: LazyLock<Vec<Group>> = LazyLock::new(|| {
    let mut groups: Vec<Group> = Vec::new();
    for line in include_str!("expressions.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        if let Some(heading) = line.strip_prefix('[') {
            let [operand, result, ulps, ref only @ ..] =
                heading.trim_end_matches(']').split(' ').collect::<Vec<_>>()[..]
            else {
                panic!("bad heading {line}");
            };
            let inputs = inputs(operand, groups.len() as u64);
            groups.push(Group {
                operand,
                result,
                ulps: ulps.parse().unwrap(),
                only: only.first().copied(),
                lines: Vec::new(),
                inputs,
                expected: Vec::new(),
            });
        } else {
            groups.last_mut().unwrap().lines.push(line);
        }
    }
    run_on_host(&mut groups);
    groups
});

fn width(kind: &str) -> u32 {
    kind[1..].parse().unwrap()
}

fn float_bits(kind: &str, value: f64) -> u64 {
    match kind {
        "f16" => f16::from_f64(value).to_bits().into(),
        "f32" => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// Every pair of edge values, then a mix of edge, moderate and arbitrary ones.
fn inputs(kind: &str, seed: u64) -> Vec<[u64; 3]> {
    let mut random = StdRng::seed_from_u64(seed);
    let (all, sign) = (u64::MAX >> (64 - width(kind)), 1 << (width(kind) - 1));
    let is_float = kind.starts_with('f');
    let infinity = float_bits(kind, f64::INFINITY);
    let edges: Vec<u64> = if is_float {
        let least_normal = 1 << infinity.trailing_zeros();
        let ordinary = [0.0, 0.5, 1.0, 1.5, 2.5, 3.0, 65504.0, 65520.0, f64::NAN]
            .map(|value| float_bits(kind, value));
        let extreme = [1, 3, least_normal - 1, least_normal, infinity - 1, infinity];
        ordinary
            .into_iter()
            .chain(extreme)
            .flat_map(|bits| [bits, bits | sign])
            .collect()
    } else {
        let small = [
            0,
            1,
            2,
            31,
            32,
            64,
            0xff,
            0x8000,
            0xff_ffff,
            0x8000_0000,
            0xffff_ffff,
            sign,
        ];
        small
            .into_iter()
            .flat_map(|bits| [bits & all, !bits & all])
            .collect()
    };
    let mut draw = || match random.random_range(0..8) {
        0 => edges[random.random_range(0..edges.len())],
        1..4 if is_float => float_bits(kind, random.random_range(-8.0..8.0)),
        1..4 => {
            (random.next_u64().cast_signed() >> random.random_range(0..64)).cast_unsigned() & all
        }
        // Signalling NaNs are left out: languages do not say what becomes of them.
        _ => match random.next_u64() & all {
            bits if is_float && bits & !sign > infinity => bits & (sign | infinity),
            bits => bits,
        },
    };
    (0..SAMPLES)
        .map(|sample| match edges.get(sample / edges.len()) {
            Some(&a) => [a, edges[sample % edges.len()], draw()],
            None => [draw(), draw(), draw()],
        })
        .collect()
}

/// Statements that compute sample `i` of each of the group's lines.
fn body(group: &Group, on_host: bool) -> String {
    let Group {
        operand,
        result,
        lines,
        ..
    } = group;
    let mut body = String::new();
    for (index, line) in lines.iter().enumerate() {
        let (device, host) = line.split_once("<=>").unwrap_or((line, line));
        let expression = if on_host { host } else { device };
        // Lines share no operands as far as the compiler knows, or it would share subexpressions
        // where it could have fused them.
        let [a, b, c] = [0, 1, 2]
            .map(|slot| format!("bits<{operand}>(in[3 * i + {slot} + {index} * HIDDEN_ZERO])"));
        let count = lines.len();
        writeln!(body, "{{ {operand} a = {a}, b = {b}, c = {c};").unwrap();
        writeln!(
            body,
            "out[i * {count} + {index}] = bits<u64>(({result})({expression})); }}"
        )
        .unwrap();
    }
    body
}

fn run_on_host(groups: &mut [Group]) {
    let mut source = HELPERS.to_owned();
    for (index, group) in groups.iter().enumerate() {
        let body = body(group, true);
        writeln!(source, "extern \"C\" void group{index}(const u64* in, u64* out) {{ for (int i = 0; i < {SAMPLES}; i++) {{ {body} }} }}").unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("host.cpp"), source).unwrap();
    let compiler = Command::new("g++")
        .args([
            "-shared",
            "-fPIC",
            "-fwrapv",
            "-fno-strict-aliasing",
            "-ffp-contract=off",
            "-o",
            "host.so",
            "host.cpp",
        ])
        .current_dir(&folder)
        .status();
    assert!(compiler.expect("g++ is needed").success());
    // SAFETY: the library is the one just built, whose functions have this type, read `SAMPLES`
    // triples, and write a result for each line and sample.
    unsafe {
        let library = libloading::Library::new(folder.path().join("host.so")).unwrap();
        for (index, group) in groups.iter_mut().enumerate() {
            group.expected = vec![0; SAMPLES * group.lines.len()];
            let function = library.get::<unsafe extern "C" fn(*const [u64; 3], *mut u64)>(
                format!("group{index}").as_str(),
            );
            function.unwrap()(group.inputs.as_ptr(), group.expected.as_mut_ptr());
        }
    }
}

fn agrees(group: &Group, actual: u64, expected: u64) -> bool {
    if !group.result.starts_with('f') {
        return actual == expected;
    }
    let sign = 1 << (width(group.result) - 1);
    let is_nan = |bits: u64| bits & !sign > float_bits(group.result, f64::INFINITY);
    if is_nan(actual) || is_nan(expected) {
        is_nan(actual) == is_nan(expected)
    } else {
        actual.abs_diff(expected) <= group.ulps
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Unit {
    /// A sample for each thread.
    Vector,
    /// A sample for each workgroup, which the compiler gives to the scalar unit where it can.
    Scalar,
}

fn check(config: Config, unit: Unit, level: OptLevel, wanted: impl Fn(&Group) -> bool) {
    let family = if config.arch.is_cdna() {
        "cdna"
    } else {
        "rdna"
    };
    let exists = |group: &Group| {
        group
            .only
            .is_none_or(|only| [family, config.arch.name()].contains(&only))
    };
    let groups = || {
        GROUPS
            .iter()
            .enumerate()
            .filter(|(_, group)| exists(group) && wanted(group))
    };
    let (sample, launch) = match unit {
        Unit::Vector => (
            "blockIdx.x * 128 + threadIdx.x",
            Launch::linear(SAMPLES, 128),
        ),
        Unit::Scalar => ("blockIdx.x", Launch::linear(SAMPLES, 1)),
    };
    let mut source = HELPERS.to_owned();
    for (index, group) in groups() {
        let body = body(group, false);
        writeln!(source, "extern \"C\" __global__ void group{index}(const u64* __restrict__ in, u64* __restrict__ out) {{ u32 i = {sample}; {body} }}").unwrap();
    }
    let module = Module::compile(
        &source,
        config,
        CompileOptions::new()
            .opt_level(level)
            .option("-ffp-contract=off")
            .option("-fno-strict-aliasing"),
    );
    let mut failures = String::new();
    for (index, group) in groups() {
        let output = Buffer::new(&vec![0_u64; group.expected.len()]);
        if let Err(fault) = module.run(
            &format!("group{index}"),
            launch,
            &[&Buffer::new(&group.inputs), &output],
        ) {
            panic!("{config:?}, [{} {}]: {fault}", group.operand, group.result);
        }
        let actual: Vec<u64> = output.read();
        for (number, line) in group.lines.iter().enumerate() {
            let mut slots = (number..actual.len()).step_by(group.lines.len());
            if let Some(slot) =
                slots.find(|&slot| !agrees(group, actual[slot], group.expected[slot]))
            {
                let (inputs, actual, expected) = (
                    group.inputs[slot / group.lines.len()],
                    actual[slot],
                    group.expected[slot],
                );
                writeln!(
                    failures,
                    "{} `{line}` of {inputs:x?} is {actual:x}, not {expected:x}",
                    group.operand
                )
                .unwrap();
            }
        }
    }
    assert!(failures.is_empty(), "{config:?}, {unit:?}:\n{failures}");
}

fn is_exact(group: &Group) -> bool {
    group.ulps == 0
}

#[test]
fn gfx1201_vector_unit() {
    check(GFX1201, Unit::Vector, OptLevel::O3, |_| true);
}

#[test]
fn gfx1100_vector_unit() {
    check(GFX1100, Unit::Vector, OptLevel::O3, |_| true);
}

#[test]
fn gfx90a_vector_unit() {
    check(
        Config::usual(Arch::Gfx90a),
        Unit::Vector,
        OptLevel::O3,
        |_| true,
    );
}

#[test]
fn gfx942_vector_unit() {
    check(
        Config::usual(Arch::Gfx942),
        Unit::Vector,
        OptLevel::O3,
        |_| true,
    );
}

#[test]
fn waves_of_64() {
    for arch in [Arch::Gfx1100, Arch::Gfx1201] {
        check(
            Config { arch, lanes: 64 },
            Unit::Vector,
            OptLevel::O3,
            is_exact,
        );
    }
}

#[test]
fn scalar_unit() {
    for &arch in Arch::ALL {
        check(Config::usual(arch), Unit::Scalar, OptLevel::O3, is_exact);
    }
}

#[test]
fn unoptimised_code() {
    for &arch in Arch::ALL {
        check(Config::usual(arch), Unit::Vector, OptLevel::O0, |group| {
            is_exact(group) && group.operand.ends_with("64")
        });
    }
}
