//! How a tile learns what precedes it, when many earlier tiles are unfinished.
//!
//! That is the rule on a GPU. The simulator runs only a block for each core, so in the other tests a tile
//! nearly always finds the post just before it complete. These run one tile against boards that the host makes up.

use hip::{HipFunction, LaunchConfig};
use hiprtc::CompileOptions;
use rocarray::{RocArray, WaveSize};

use crate::reduce::composed;
use crate::support::*;

/// One wave more than the digits need.
const THREADS: u32 = 320;

macro_rules! sources {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../kernels/", $name)))),*]
    };
}

fn lanes(gpu: &RocArray) -> usize {
    match gpu.tuning().wave {
        WaveSize::Of32 => 32,
        WaveSize::Of64 => 64,
    }
}

fn kernels(gpu: &RocArray) -> [HipFunction; 2] {
    let settings = format!(
        "constexpr u32 WAVE = {}, THREADS = {THREADS}, ITEMS = 1;\n\
         using Key = u32;\nusing Payload = u8;\nconstexpr bool HAS_PAYLOAD = false;\n",
        lanes(gpu)
    );
    let mut options = CompileOptions::new()
        .default_includes(false)
        .header("settings.h", settings);
    for (name, text) in sources![
        "arithmetic.h",
        "keys.h",
        "look_back.h",
        "platform.h",
        "rank.h",
        "record.h",
        "sort_pass.hip",
        "ticket.h",
        "wave.h"
    ] {
        options = options.header(name, text);
    }
    if gpu.tuning().wave == WaveSize::Of64 {
        options = options.option("-mwavefrontsize64");
    }
    let context = gpu.stream().context();
    let code = options.compile(include_str!("look_back.hip"), context.target());
    let module = context.load_module(code.unwrap()).unwrap();
    ["look_back_over_states", "look_back_over_digits"].map(|it| module.load_function(it).unwrap())
}

/// The pieces of `Telling::State` in `look_back.hip`.
type State = [u32; 3];

const IDENTITY: State = [1, 0, 0];
const LINE_WORDS: usize = 16;
const PARTIAL: u64 = 1;
const COMPLETE: u64 = 2;

fn combined(left: State, right: State) -> State {
    let (a, b) = composed((left[0], left[1]), (right[0], right[1]));
    let sum = f32::from_bits(left[2]) + f32::from_bits(right[2]);
    [a, b, sum.to_bits()]
}

fn post(state: State, mark: u64) -> [u64; 3] {
    state.map(|piece| mark << 32 | u64::from(piece))
}

/// Runs the tile at `place` in the group `group`. The `unfinished` groups before that one never get beyond partial.
fn look_back_over_states(
    gpu: &RocArray,
    kernel: &HipFunction,
    random: &mut StdRng,
    [group, place, unfinished]: [usize; 3],
) -> Outcome {
    let (tile, wave) = (group * lanes(gpu) + place, lanes(gpu));
    let tiles = tile + 1;
    let start_of = |index: usize| LINE_WORDS * (1 + index);
    let mut early = vec![0; start_of(tiles + group + 1)];
    let mut late = early.clone();
    early[0] = tile as u64;

    // A post goes through `stages`. At first it may be at any, or caught between two with words of both.
    let mut write = |random: &mut StdRng, index: usize, stages: &[[u64; 3]]| {
        let last = stages.len() - 1;
        let lag = usize::from(random.random_ratio(1, 4));
        for piece in 0..3 {
            early[start_of(index) + piece] = stages[last - random.random_range(0..=lag)][piece];
            late[start_of(index) + piece] = stages[last][piece];
        }
    };
    let draw = |random: &mut StdRng, sum: f32| {
        [random.random::<u32>() | 1, random.random(), sum.to_bits()]
    };

    let mut before = IDENTITY;
    for earlier in 0..group {
        let sum = random.random::<f32>() * 2f32.powi(random.random_range(0..8));
        let total = draw(random, sum);
        before = combined(before, total);
        let stages = [[0; 3], post(total, PARTIAL), post(before, COMPLETE)];
        let reached = if earlier + unfinished < group { 3 } else { 2 };
        write(random, tiles + earlier, &stages[..reached]);
    }
    // Within a group the grouping is fixed, so the floats are left out.
    let mut in_group = IDENTITY;
    for earlier in tile - place..tile {
        let total = draw(random, 0.0);
        in_group = combined(in_group, total);
        write(random, earlier, &[[0; 3], post(total, PARTIAL)]);
    }
    let (before, total) = (combined(before, in_group), draw(random, 0.0));

    let (mut board, mut state, late) = (gpu.up(&early), gpu.up(&total), gpu.up(&late));
    let mut launch = gpu.stream().launch_builder(kernel);
    launch.arg(&mut board).arg(&late).arg(late.len() as u32);
    launch.arg(tiles).arg(&mut state);
    // SAFETY: both boards have a post for each tile and group, and the late one has all that the tile waits for.
    unsafe { launch.launch(LaunchConfig::new(1, THREADS)) }?;
    drop(launch);

    let (board, case) = (gpu.down(&board), [wave, group, place, unfinished]);
    assert_eq!(gpu.down(&state), before, "{case:?}");
    assert_eq!(board[start_of(tile)..][..3], post(total, PARTIAL));
    let of_group = match place == wave - 1 {
        true => post(combined(before, total), COMPLETE),
        false => [0; 3],
    };
    assert_eq!(board[start_of(tiles + group)..][..3], of_group, "{case:?}");
    Ok(())
}

/// For each digit, some of the posts before `tile` are partial, and some are at first still those of the pass before.
fn look_back_over_digits(
    gpu: &RocArray,
    kernel: &HipFunction,
    random: &mut StdRng,
    tile: usize,
    pass: u64,
) -> Outcome {
    const DIGITS: usize = 256;
    let marked = |mark: u64, count: u64| (2 * pass + mark) << 56 | count;
    let (mut early, mut late) = (vec![0; tile * DIGITS], vec![0; tile * DIGITS]);
    let ends = Vec::from_iter((0..DIGITS).map(|digit| {
        let (finished, mut end) = (random.random_range(1..=tile), 1 << 33);
        for earlier in 0..tile {
            let (at, count) = (earlier * DIGITS + digit, random.random_range(0..5000));
            end += count;
            late[at] = match earlier < finished {
                true => marked(COMPLETE, end),
                false => marked(PARTIAL, count),
            };
            let is_late = random.random_ratio(1, 8);
            early[at] = if is_late { marked(0, 77) } else { late[at] };
        }
        end
    }));

    let (mut board, late, mut found) = (gpu.up(&early), gpu.up(&late), gpu.up(&[0u64; DIGITS]));
    let mut launch = gpu.stream().launch_builder(kernel);
    launch.arg(&mut board).arg(&late).arg(tile as u32);
    launch.arg(pass as u32).arg(&mut found);
    // SAFETY: both boards have a post for each earlier tile and digit, and the first tile's late ones are complete.
    unsafe { launch.launch(LaunchConfig::new(1, THREADS)) }?;
    drop(launch);
    assert_same(&gpu.down(&found), &ends, (tile, pass));
    Ok(())
}

#[test]
fn posts_that_are_partial_torn_or_late_give_the_same_bits() -> Outcome {
    let mut random = random(28);
    for gpu in both() {
        let ([over_states, over_digits], last) = (kernels(&gpu), lanes(&gpu) - 1);
        for group in [0, 1, 2, 9, last, last + 1, last + 9] {
            for unfinished in [0, 1, 2, 7, last] {
                for place in [0, 5, last] {
                    let case = [group, place, unfinished];
                    look_back_over_states(&gpu, &over_states, &mut random, case)?;
                }
            }
        }
        for (tile, pass) in [(1, 0), (3, 1), (4, 0), (5, 7), (23, 2)] {
            look_back_over_digits(&gpu, &over_digits, &mut random, tile, pass)?;
        }
    }
    Ok(())
}
