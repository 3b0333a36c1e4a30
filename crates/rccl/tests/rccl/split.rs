//! Dividing a communicator.

use std::thread;

use rccl::{Comm, ReduceOp::Sum, Split};

use crate::world::{LONG, World};

#[testkit::needs(two_gpus)]
#[test]
fn keys_order_the_new_ranks() {
    let (_turn, world) = World::shared();
    let parts = world
        .0
        .iter()
        .map(|comm| (comm, Split::color(5).key(-(comm.rank() as i32))));
    let children = Comm::split_all(parts)
        .unwrap()
        .into_iter()
        .rev()
        .map(Option::unwrap);
    let reversed = World(Vec::from_iter(children).try_into().unwrap());
    for (rank, comm) in reversed.0.iter().enumerate() {
        assert_eq!(
            (comm.rank(), comm.world_size(), comm.context().ordinal()),
            (rank, 2, 1 - rank)
        );
        assert_eq!(comm.timeout(), LONG);
    }
    let mut buffers = reversed.upload(&[vec![7, 0], vec![0, 8]]);
    reversed
        .each(&mut buffers, |group, comm, at| {
            group.all_gather_in_place(comm, at)
        })
        .unwrap();
    assert_eq!(reversed.download(&buffers), [[7, 8]; 2]);
    world.assert_works();
}

#[testkit::needs(two_gpus)]
#[test]
fn a_rank_may_stay_out() {
    let (_turn, world) = World::shared();
    let (outside, alone) = thread::scope(|scope| {
        let outside = scope.spawn(|| world.0[0].split(Split::NONE).unwrap());
        let alone = world.0[1].split(Split::color(0)).unwrap().unwrap();
        (outside.join().unwrap(), alone)
    });
    assert!(outside.is_none());
    assert_eq!((alone.rank(), alone.world_size()), (0, 1));

    let stream = alone.stream();
    let (send, mut recv) = (
        stream.clone_htod(&[3, 4]).unwrap(),
        stream.alloc_zeros(2).unwrap(),
    );
    alone.all_reduce(&send, &mut recv, Sum).unwrap();
    drop(alone);
    assert_eq!(stream.clone_dtoh(&recv).unwrap(), [3, 4]);
    stream.context().synchronize().unwrap();
    stream.context().check_err().unwrap();
}
