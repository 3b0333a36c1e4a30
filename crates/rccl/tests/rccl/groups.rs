//! What a group queues, and when.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::SeedableRng;
use rand::rngs::StdRng;
use rccl::{Error, ReduceOp::Max, ReduceOp::Sum, bf16};

use crate::world::{World, random, sum};

#[testkit::needs(two_gpus)]
#[test]
fn a_group_holds_many_operations_of_many_ranks() {
    let (_turn, world) = World::shared();
    let data = random(&mut StdRng::seed_from_u64(1), 600);
    let mut buffers = world.upload(&data);
    world
        .each(&mut buffers, |group, comm, buffer| {
            let (reduced, rest) = buffer.split_at_mut(400);
            let (outgoing, incoming) = rest.into_split_at(100).unwrap();
            let (first, second) = reduced.into_split_at(7).unwrap();
            group.all_reduce_in_place(comm, first, Sum)?;
            group.send(comm, outgoing, 1 - comm.rank())?;
            group.all_reduce_in_place(comm, second, Sum)?;
            group.recv(comm, incoming, 1 - comm.rank())
        })
        .unwrap();
    let expected = [0, 1].map(|rank| {
        [
            &sum(&data)[..400],
            &data[rank][400..500],
            &data[1 - rank][400..500],
        ]
        .concat()
    });
    assert_eq!(world.download(&buffers), expected);
}

#[testkit::needs(two_gpus)]
#[test]
fn an_error_or_a_panic_queues_nothing_and_leaves_no_group_open() {
    let (_turn, world) = World::shared();
    let data = [vec![1], vec![2]];
    let mut buffers = world.upload(&data);
    let failed = world.each(&mut buffers, |group, comm, buffer| {
        group.all_reduce_in_place(comm, buffer, Sum)?;
        if comm.rank() == 1 {
            Err(Error::Aborted)
        } else {
            Ok(())
        }
    });
    assert!(matches!(failed, Err(Error::Aborted)));
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        world.each(&mut buffers, |group, comm, buffer| {
            group.all_reduce_in_place(comm, buffer, Sum)?;
            panic!("on purpose")
        })
    }));
    assert!(panicked.is_err());
    assert_eq!(world.download(&buffers), data);
    world.assert_works();
}

#[testkit::needs(two_gpus)]
#[test]
fn a_group_inside_another_is_queued_at_its_own_end() {
    let (_turn, world) = World::shared();
    let mut buffers = world.upload(&[vec![1], vec![2]]);
    let outer = world.each(&mut buffers, |group, comm, buffer| {
        world.assert_works();
        group.all_reduce_in_place(comm, buffer, Sum)
    });
    outer.unwrap();
    assert_eq!(world.download(&buffers), [[3]; 2]);
    assert_eq!(rccl::group(|_| Ok::<_, Error>(5)).unwrap(), 5);
}

#[testkit::needs(two_gpus)]
#[test]
fn ranks_that_disagree_within_a_group_are_refused() {
    let (_turn, world) = World::shared();
    let mut buffers = world.zeros::<u32>(4);
    let outcomes = [
        world.each(&mut buffers, |group, comm, at| {
            group.all_reduce_in_place(comm, at.slice_mut(comm.rank()..), Sum)
        }),
        world.each(&mut buffers, |group, comm, at| {
            group.all_reduce_in_place(comm, at, [Sum, Max][comm.rank()])
        }),
        world.each(&mut buffers, |group, comm, at| {
            group.broadcast_in_place(comm, at, comm.rank())
        }),
        world.each(&mut buffers, |group, comm, at| match comm.rank() {
            0 => group.all_reduce_in_place(comm, at, Sum),
            _ => group.all_reduce_in_place(comm, at.transmute_mut::<f32>(4).unwrap(), Sum),
        }),
        // Some releases reduce these `bf16` numbers as `f32`, which must not make the two calls alike.
        world.each(&mut buffers, |group, comm, at| match comm.rank() {
            0 => group.all_reduce_in_place(comm, at.transmute_mut::<bf16>(4).unwrap(), Max),
            _ => group.all_reduce_in_place(comm, at.transmute_mut::<f32>(4).unwrap(), Max),
        }),
        world.each(&mut buffers, |group, comm, at| match comm.rank() {
            0 => group.all_gather_in_place(comm, at),
            _ => group.all_to_all_in_place(comm, at),
        }),
    ];
    for outcome in outcomes {
        let error = outcome.unwrap_err();
        assert!(matches!(error, Error::Mismatch { .. }), "{error}");
        assert!(error.to_string().contains("but rank 1 calls"), "{error}");
    }
    world.assert_works();
}

#[testkit::needs(two_gpus)]
#[test]
fn a_rank_may_be_ahead_of_another_in_its_group() {
    let (_turn, world) = World::shared();
    let [first, second] = &world.0;
    let (mut short, mut long) = (
        world.upload(&[vec![1], vec![2]]),
        world.upload(&[vec![3; 2], vec![4; 2]]),
    );
    first.all_reduce_in_place(&mut short[0], Sum).unwrap();
    let [long_of_first, long_of_second] = &mut long;
    let late = rccl::group(|group| {
        group.all_reduce_in_place(second, &mut short[1], Sum)?;
        group.all_reduce_in_place(first, long_of_first, Sum)
    });
    late.unwrap();
    second.all_reduce_in_place(long_of_second, Sum).unwrap();
    assert_eq!(world.download(&short), [[3]; 2]);
    assert_eq!(world.download(&long), [[7; 2]; 2]);
}

#[testkit::needs(two_gpus)]
#[test]
fn what_a_rank_sends_itself_must_match_what_it_receives() {
    let (_turn, world) = World::shared();
    let comm = &world.0[0];
    let (send, mut recv) = (
        comm.stream().clone_htod(&[5u8; 64]).unwrap(),
        world.zeros::<u8>(64),
    );
    let mut to_itself = |received| {
        rccl::group(|group| {
            group.send(comm, &send, 0)?;
            group.recv(comm, recv[0].slice_mut(..received), 0)
        })
    };
    let error = to_itself(3).unwrap_err().to_string();
    assert!(
        error.contains("sends itself [64] bytes and receives [3]"),
        "{error}"
    );
    to_itself(64).unwrap();
    assert!(matches!(comm.send(&send, 0), Err(Error::Mismatch { .. })));
    assert!(matches!(
        comm.recv(&mut recv[0], 0),
        Err(Error::Mismatch { .. })
    ));
    assert_eq!(world.download(&recv), [[5; 64], [0; 64]]);
}
