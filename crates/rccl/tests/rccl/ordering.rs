//! Operations among other streams, graphs and callbacks.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use hip::HipStream;
use rccl::{Comm, CommId, Error, ReduceOp::Sum};

use crate::world::{World, stream};

/// Holds `stream` back long enough for work that ought to wait for it to overtake.
fn delay(stream: &HipStream) {
    stream
        .launch_host_fn(|| std::thread::sleep(Duration::from_millis(300)))
        .unwrap();
}

#[testkit::needs(two_gpus)]
#[test]
fn a_group_waits_for_other_streams_and_they_for_it() {
    let (_turn, world) = World::shared();
    let (producer, consumer) = (stream(0), stream(1));
    let mut buffers = world.upload(&[vec![0u32; 9], vec![1; 9]]);
    delay(&producer);
    producer.fill(&mut buffers[0], 41).unwrap();
    world
        .each(&mut buffers, |group, comm, at| {
            group.all_reduce_in_place(comm, at, Sum)
        })
        .unwrap();
    assert_eq!(consumer.clone_dtoh(&buffers[1]).unwrap(), [42; 9]);
}

#[testkit::needs(two_gpus)]
#[test]
fn a_dropped_input_is_not_reused_before_the_operation_has_run() {
    let (_turn, world) = World::shared();
    let other = stream(0);
    let send = [
        other.clone_htod(&[1u32; 64]).unwrap(),
        world.0[1].stream().clone_htod(&[2; 64]).unwrap(),
    ];
    let mut recv = world.zeros(64);
    delay(&world.0[0].stream());
    world
        .each(&mut recv, |group, comm, at| {
            group.all_reduce(comm, &send[comm.rank()], at, Sum)
        })
        .unwrap();
    drop(send);
    let _successor = other.clone_htod(&[99u32; 64]).unwrap();
    assert_eq!(world.download(&recv), [[3; 64]; 2]);
}

#[testkit::needs(two_gpus)]
#[test]
fn a_peer_can_read_what_was_written_before_an_unfinished_operation() {
    let (_turn, world) = World::shared();
    let [first, second] = &world.0;
    let mut buffers = world.zeros::<u32>(4);
    let mut earlier = first.stream().alloc_zeros::<u32>(4).unwrap();
    first.stream().fill(&mut earlier, 6).unwrap();
    first.all_reduce_in_place(&mut buffers[0], Sum).unwrap();
    // Were this to wait for all of the first stream, neither rank could finish.
    second
        .stream()
        .memcpy_dtod(&earlier, &mut buffers[1])
        .unwrap();
    second.all_reduce_in_place(&mut buffers[1], Sum).unwrap();
    assert_eq!(world.download(&buffers), [[6; 4]; 2]);
}

#[testkit::needs(two_gpus)]
#[test]
fn a_new_stream_comes_after_the_old_one() {
    let (_turn, world) = World::shared();
    let mut buffers = world.upload(&[vec![1], vec![2]]);
    let old = world.0[0].stream();
    delay(&old);
    world
        .each(&mut buffers, |group, comm, at| {
            group.all_reduce_in_place(comm, at, Sum)
        })
        .unwrap();
    let done = old.record_event(None).unwrap();
    let weak = Arc::downgrade(&old);
    drop(old);

    assert!(world.0[0].set_stream(stream(1)).is_err());
    world.0[0].set_stream(stream(0)).unwrap();
    world.0[0].synchronize().unwrap();
    assert!(done.is_complete().unwrap());
    drop((done, buffers));
    world.assert_works();
    assert!(
        weak.upgrade().is_some(),
        "RCCL may still name the old stream"
    );
}

#[testkit::needs(two_gpus)]
#[test]
fn graphs_replay_operations_and_keep_their_communicators() {
    let _turn = crate::world::turn();
    let world = World::new();
    let streams = world.0.each_ref().map(Comm::stream);
    let mut buffers = world.upload(&[vec![1u32, 2], vec![10, 20]]);
    let graphs = [0, 1].map(|rank| {
        let comm = &world.0[rank];
        let captured = streams[rank].capture(|| {
            assert!(matches!(
                comm.synchronize(),
                Err(Error::Hip(hip::Error::Capture(_)))
            ));
            assert!(matches!(
                Comm::from_devices([stream(0)]),
                Err(Error::Hip(hip::Error::Capture(_)))
            ));
            comm.all_reduce_in_place(&mut buffers[rank], Sum)
        });
        captured.unwrap()
    });
    assert_eq!(world.download(&buffers), [[1, 2], [10, 20]]);
    graphs.iter().for_each(|graph| graph.launch().unwrap());
    assert_eq!(world.download(&buffers), [[11, 22]; 2]);
    world.assert_works();

    drop(world);
    streams
        .iter()
        .for_each(|stream| stream.context().synchronize().unwrap());
    graphs.iter().for_each(|graph| graph.launch().unwrap());
    assert_eq!(streams[1].clone_dtoh(&buffers[1]).unwrap(), [22, 44]);

    drop(graphs);
    for stream in streams {
        stream.context().synchronize().unwrap();
        stream.context().check_err().unwrap();
    }
}

#[testkit::needs(two_gpus)]
#[test]
fn a_host_callback_cannot_enter_rccl() {
    let (_turn, world) = World::shared();
    let (sender, outcomes) = mpsc::channel();
    let [mut buffer, _] = world.zeros::<u32>(1);
    let comm = &world.0[0];
    let calls = move || {
        let all = [
            comm.all_reduce_in_place(&mut buffer, Sum),
            comm.check(),
            comm.abort(),
            CommId::new().map(drop),
        ];
        sender.send(all).unwrap();
    };
    comm.stream().launch_host_fn(calls).unwrap();
    for outcome in outcomes.recv().unwrap() {
        assert!(matches!(outcome, Err(Error::Hip(hip::Error::InCallback))));
    }
    world.assert_works();
}
