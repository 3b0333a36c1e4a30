//! Every operation against its definition.

use std::fmt::Debug;
use std::{array, thread};

use hip::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, HipSlice, HipView, HipViewMut, bf16, f16};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rccl::{Comm, Element, ReduceOp, ReduceOp::Sum};

use crate::world::{Fp8, World, random, sum};

const ROUNDS: usize = 20;

/// What a rank starts a round with: two blocks of `block` elements.
struct Round {
    data: [Vec<u32>; 2],
    block: usize,
    root: usize,
}

impl Round {
    fn block(&self, rank: usize, index: usize) -> &[u32] {
        &self.data[rank][index * self.block..][..self.block]
    }

    fn summed_block(&self, index: usize) -> Vec<u32> {
        sum(&self.data)[index * self.block..][..self.block].to_vec()
    }

    fn exchanged(&self, rank: usize) -> Vec<u32> {
        [self.block(0, rank), self.block(1, rank)].concat()
    }
}

/// Runs `call` on a thread for each rank, with that rank's data as its input and as what its output
/// starts as. The output lies at a random offset between guards. `expected` gives it afterwards.
fn check(
    call: impl Fn(&Comm, &Round, HipView<'_, u32>, &mut HipViewMut<'_, u32>) -> rccl::Result<()> + Sync,
    expected: impl Fn(&Round, usize) -> Vec<u32>,
) {
    const GUARD: u32 = 0xdead_beef;
    let (_turn, world) = World::shared();
    let mut rng = StdRng::seed_from_u64(7);
    // Nothing, one element, and enough to make RCCL change its protocol and use several channels.
    let mut blocks = vec![0, 1, 100_003];
    blocks.extend((0..ROUNDS).map(|_| rng.random_range(2..3000)));
    for block in blocks {
        let round = Round {
            data: random(&mut rng, 2 * block),
            block,
            root: rng.random_range(0..2),
        };
        let margins = [(); 2].map(|()| vec![GUARD; rng.random_range(1..6)]);
        let guarded = |rank: usize, data: &[u32]| [&margins[rank], data, &margins[rank]].concat();
        let before = array::from_fn(|rank| guarded(rank, &round.data[rank]));
        let (inputs, mut outputs) = (world.upload(&before), world.upload(&before));
        thread::scope(|scope| {
            for (rank, output) in outputs.iter_mut().enumerate() {
                let inside = margins[rank].len()..margins[rank].len() + 2 * block;
                let (input, mut output) =
                    (inputs[rank].slice(inside.clone()), output.slice_mut(inside));
                let (call, round) = (&call, &round);
                scope.spawn(move || call(&world.0[rank], round, input, &mut output).unwrap());
            }
        });
        let after: [_; 2] = array::from_fn(|rank| guarded(rank, &expected(&round, rank)));
        assert!(
            world.download(&outputs) == after,
            "wrong output with blocks of {block}"
        );
        assert!(
            world.download(&inputs) == before,
            "changed input with blocks of {block}"
        );
    }
}

#[testkit::needs(two_gpus)]
#[test]
fn all_reduce() {
    let expected = |round: &Round, _| sum(&round.data);
    check(
        |comm, _, send, recv| comm.all_reduce(&send, recv, Sum),
        expected,
    );
    check(
        |comm, _, _, buffer| comm.all_reduce_in_place(buffer, Sum),
        expected,
    );
}

#[testkit::needs(two_gpus)]
#[test]
fn broadcast() {
    let expected = |round: &Round, _| round.data[round.root].clone();
    check(
        |comm, round, send, recv| {
            comm.stream().memset_zeros(recv)?;
            comm.broadcast(
                (comm.rank() == round.root).then_some(send),
                recv,
                round.root,
            )
        },
        expected,
    );
    check(
        |comm, round, _, buffer| comm.broadcast_in_place(buffer, round.root),
        expected,
    );
}

#[testkit::needs(two_gpus)]
#[test]
fn reduce() {
    let expected = |round: &Round, rank: usize| match rank == round.root {
        true => sum(&round.data),
        false => round.data[rank].clone(),
    };
    check(
        |comm, round, send, recv| comm.reduce(&send, Some(recv.into()), Sum, round.root),
        expected,
    );
    check(
        |comm, round, _, buffer| comm.reduce_in_place(buffer, Sum, round.root),
        expected,
    );
}

#[testkit::needs(two_gpus)]
#[test]
fn all_gather() {
    check(
        |comm, round, send, recv| comm.all_gather(&send.slice(round.block..), recv),
        |round, _| [round.block(0, 1), round.block(1, 1)].concat(),
    );
    check(
        |comm, _, _, buffer| comm.all_gather_in_place(buffer),
        |round, _| [round.block(0, 0), round.block(1, 1)].concat(),
    );
}

#[testkit::needs(two_gpus)]
#[test]
fn reduce_scatter() {
    check(
        |comm, round, send, recv| {
            comm.reduce_scatter(&send, &mut recv.slice_mut(..round.block), Sum)
        },
        |round, rank| [&round.summed_block(rank), round.block(rank, 1)].concat(),
    );
    check(
        |comm, _, _, buffer| comm.reduce_scatter_in_place(buffer, Sum),
        |round, rank| match rank {
            0 => [&round.summed_block(0), round.block(0, 1)].concat(),
            _ => [round.block(1, 0), &round.summed_block(1)].concat(),
        },
    );
}

#[testkit::needs(two_gpus)]
#[test]
fn all_to_all() {
    check(
        |comm, _, send, recv| {
            comm.stream().memset_zeros(recv)?;
            comm.all_to_all(&send, recv)
        },
        Round::exchanged,
    );
    check(
        |comm, _, _, buffer| comm.all_to_all_in_place(buffer),
        Round::exchanged,
    );
}

#[testkit::needs(two_gpus)]
#[test]
fn all_to_all_uneven() {
    // By sender, then by receiver. One block is empty.
    let lens = |round: &Round| {
        [
            [round.block / 3, round.block],
            [round.block + round.block / 2, 0],
        ]
    };
    check(
        |comm, round, send, recv| {
            let (sent, received) = (
                lens(round)[comm.rank()],
                lens(round).map(|to| to[comm.rank()]),
            );
            let send = send.slice(..sent[0] + sent[1]);
            let mut recv = recv.slice_mut(..received[0] + received[1]);
            comm.all_to_all_uneven(&send, &sent, &mut recv, &received)
        },
        |round, rank| {
            let ([[kept, given], [returned, _]], [first, second]) = (lens(round), &round.data);
            let received = match rank {
                0 => [&first[..kept], &second[..returned]].concat(),
                _ => first[kept..][..given].to_vec(),
            };
            [&received, &round.data[rank][received.len()..]].concat()
        },
    );
}

#[testkit::needs(two_gpus)]
#[test]
fn send_and_receive() {
    check(
        |comm, round, send, recv| match comm.rank() == round.root {
            true => comm.send(&send, 1 - round.root),
            false => comm.recv(recv, round.root),
        },
        |round, _| round.data[round.root].clone(),
    );
    check(
        |comm, _, send, recv| {
            rccl::group(|group| {
                group.send(comm, send, 1 - comm.rank())?;
                group.recv(comm, recv, 1 - comm.rank())
            })
        },
        |round, rank| round.data[1 - rank].clone(),
    );
}

#[testkit::needs(two_gpus)]
#[test]
fn data_of_any_type_is_moved() {
    let (_turn, world) = World::shared();
    let mut triples = world.upload(&[vec![[1u8, 2, 3], [0; 3]], vec![[0; 3], [4, 5, 6]]]);
    world
        .each(&mut triples, |group, comm, at| {
            group.all_gather_in_place(comm, at)
        })
        .unwrap();
    assert_eq!(world.download(&triples), [[[1, 2, 3], [4, 5, 6]]; 2]);
}

/// Reduces values for which every step is exact in `T`, or for integers rounds as `convert` does.
fn check_reductions<T: Element + PartialEq + Debug>(
    world: &World,
    values: &[i8],
    convert: fn(f32) -> T,
) {
    let mut rng = StdRng::seed_from_u64(3);
    let mut pick = || f32::from(values[rng.random_range(0..values.len())]);
    let pairs: Vec<[f32; 2]> = (0..131).map(|_| [pick(), pick()]).collect();
    let send =
        world.upload(&[0, 1].map(|rank| pairs.iter().map(|pair| convert(pair[rank])).collect()));
    type Combine = fn(f32, f32) -> f32;
    let definitions: [(_, Combine); 5] = [
        (ReduceOp::Sum, |a, b| a + b),
        (ReduceOp::Prod, |a, b| a * b),
        (ReduceOp::Max, f32::max),
        (ReduceOp::Min, f32::min),
        (ReduceOp::Avg, f32::midpoint),
    ];
    for (op, combine) in definitions {
        let mut recv: [HipSlice<T>; 2] = world.zeros(pairs.len());
        let reduced = world.each(&mut recv, |group, comm, at| {
            group.all_reduce(comm, &send[comm.rank()], at, op)
        });
        reduced.unwrap();
        let expected: Vec<T> = pairs.iter().map(|&[a, b]| convert(combine(a, b))).collect();
        assert_eq!(
            world.download(&recv),
            [expected.clone(), expected],
            "{op:?}"
        );
    }
}

#[testkit::needs(two_gpus)]
#[test]
fn every_type_and_reduction() {
    let (_turn, world) = World::shared();
    let (signed, unsigned) = (&[-11, -4, -1, 2, 7, 10], &[0, 1, 2, 7, 10, 15]);
    check_reductions(world, signed, |x| x as i8);
    check_reductions(world, signed, |x| x as i32);
    check_reductions(world, signed, |x| x as i64);
    check_reductions(world, unsigned, |x| x as u8);
    check_reductions(world, unsigned, |x| x as u32);
    check_reductions(world, unsigned, |x| x as u64);
    check_reductions(world, signed, f16::from_f32);
    check_reductions(world, signed, bf16::from_f32);
    check_reductions(world, signed, |x| x);
    check_reductions(world, signed, f64::from);
}

#[testkit::needs(two_gpus)]
#[test]
fn fp8_is_reduced_only_in_the_format_of_the_device() {
    let (_turn, world) = World::shared();
    let comm = &world.0[0];
    let refuses = |outcome| matches!(outcome, Err(rccl::Error::NotSupported { .. }));
    let format = Fp8::of(comm);
    if format == Some(Fp8::Ocp) {
        check_reductions(world, &[-4, 1, 2], F8E4M3::from_f32);
        check_reductions(world, &[-4, 1, 2], F8E5M2::from_f32);
    } else {
        assert!(refuses(
            comm.all_reduce_in_place(&mut world.zeros::<F8E4M3>(1)[0], Sum)
        ));
    }
    if format == Some(Fp8::Fnuz) {
        check_reductions(world, &[-4, 1, 2], F8E4M3Fnuz::from_f32);
        check_reductions(world, &[-4, 1, 2], F8E5M2Fnuz::from_f32);
    } else {
        assert!(refuses(
            comm.all_reduce_in_place(&mut world.zeros::<F8E4M3Fnuz>(1)[0], Sum)
        ));
    }
}

#[testkit::needs(two_gpus)]
#[test]
fn operands_may_span_pages_of_virtual_memory() {
    const PAGE: usize = (2 << 20) / size_of::<u32>();
    const LEN: usize = 100_002;
    let (_turn, world) = World::shared();
    let data = random(&mut StdRng::seed_from_u64(8), LEN);
    let mut buffers = [0, 1].map(|rank| {
        let stream = world.0[rank].stream();
        let mut pages = stream.alloc_growable::<u32>(2 * PAGE).unwrap();
        pages.reserve(2 * PAGE).unwrap();
        let start = pages.address().byte_add(4 * (PAGE - LEN / 3));
        // SAFETY: the slice takes the only owner of these elements, and they are written next.
        let mut buffer = unsafe { HipSlice::from_foreign(&stream, start, LEN, pages) };
        stream.memcpy_htod(&data[rank], &mut buffer).unwrap();
        buffer
    });
    let summed = world.each(&mut buffers, |group, comm, at| {
        group.all_reduce_in_place(comm, at, Sum)
    });
    summed.unwrap();
    assert!(world.download(&buffers) == [sum(&data), sum(&data)]);
}
