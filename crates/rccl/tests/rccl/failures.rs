//! Ranks that stay away, or disagree.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use rccl::{CommId, CommOptions, Error, ReduceOp::Sum, Split};

use crate::world::{World, stream, turn};

const SHORT: Duration = Duration::from_millis(500);

/// Checks that `rank` refuses all further use, and that its stream has not suffered.
#[track_caller]
fn assert_aborted(world: &World, rank: usize) {
    let comm = &world.0[rank];
    assert!(comm.is_aborted() && comm.handle().is_none());
    let mut buffer = comm.stream().clone_htod(&[1, 2]).unwrap();
    assert!(matches!(
        comm.all_reduce_in_place(&mut buffer, Sum),
        Err(Error::Aborted)
    ));
    assert!(matches!(comm.synchronize(), Err(Error::Aborted)));
    assert!(matches!(comm.check(), Err(Error::Aborted)));
    assert!(matches!(comm.lock(), Err(Error::Aborted)));
    assert!(matches!(comm.split(Split::NONE), Err(Error::Aborted)));
    comm.abort().unwrap();
    assert_eq!(comm.stream().clone_dtoh(&buffer).unwrap(), [1, 2]);
    comm.context().synchronize().unwrap();
    comm.context().check_err().unwrap();
}

#[test]
fn a_rank_that_never_joins_is_a_timeout() {
    let _turn = turn();
    let options = CommOptions::new().timeout(SHORT);
    let outcome = options.connect(CommId::new().unwrap(), 2, [(0, stream(0))]);
    assert!(
        matches!(outcome, Err(Error::TimedOut { timeout: SHORT, .. })),
        "{outcome:?}"
    );
}

#[testkit::needs(two_gpus)]
#[test]
fn a_rank_that_stays_away_is_a_timeout() {
    let _turn = turn();
    let world = World::new();
    let mut buffers = world.zeros::<f32>(100);

    world.0[0]
        .all_reduce_in_place(&mut buffers[0], Sum)
        .unwrap();
    world.0[0].check().unwrap();
    world.0[0].set_timeout(SHORT);
    assert!(matches!(
        world.0[0].synchronize(),
        Err(Error::TimedOut { .. })
    ));
    assert_aborted(&world, 0);
    assert_aborted(&world, 1);
}

#[testkit::needs(two_gpus)]
#[test]
fn a_rank_that_stays_out_of_a_split_is_a_timeout() {
    let _turn = turn();
    let world = World::new();
    world.0[1].set_timeout(SHORT);
    let outcome = world.0[1].split(Split::color(0));
    assert!(
        matches!(outcome, Err(Error::TimedOut { .. })),
        "{outcome:?}"
    );
    assert_aborted(&world, 0);
    assert_aborted(&world, 1);
}

#[testkit::needs(two_gpus)]
#[test]
fn another_thread_can_abort_a_call_that_waits() {
    let _turn = turn();
    let world = World::new();
    let [mut first, mut second] = world.zeros::<f32>(100);
    // A first receive waits on the host, for the sender to connect.
    let connecting = || world.0[0].recv(&mut first, 1);
    let running = || {
        world.0[1]
            .all_reduce_in_place(&mut second, Sum)
            .and_then(|()| world.0[1].synchronize())
    };
    thread::scope(|scope| {
        let waiters = [scope.spawn(connecting), scope.spawn(running)];
        thread::sleep(SHORT);
        assert!(!waiters.iter().any(|waiter| waiter.is_finished()));
        world.0[0].abort().unwrap();
        for waiter in waiters {
            assert!(matches!(waiter.join().unwrap(), Err(Error::Aborted)));
        }
    });
    assert_aborted(&world, 0);
    assert_aborted(&world, 1);
}

#[testkit::needs(two_gpus)]
#[test]
fn another_thread_can_abort_a_call_that_finds_the_queue_full() {
    let _turn = turn();
    let outcome = testkit::isolated(&[("ROC_AQL_QUEUE_SIZE", "8")], || {
        let world = World::new();
        let (comm, [mut buffer, _]) = (&world.0[0], world.zeros::<f32>(1));
        let flood = || {
            std::iter::repeat_with(|| comm.all_reduce_in_place(&mut buffer, Sum))
                .find_map(Result::err)
        };
        thread::scope(|scope| {
            let flood = scope.spawn(flood);
            thread::sleep(4 * SHORT);
            comm.abort().unwrap();
            assert!(matches!(flood.join().unwrap(), Some(Error::Aborted)));
        });
        assert_aborted(&world, 0);
    });
    outcome.assert_success();
}

/// Each change of stream queues a wait, and does so with the communicator locked.
#[testkit::needs(two_gpus)]
#[test]
fn another_thread_can_abort_a_change_of_stream_that_finds_the_queue_full() {
    let _turn = turn();
    let outcome = testkit::isolated(&[("ROC_AQL_QUEUE_SIZE", "8")], || {
        let world = World::new();
        let (comm, [mut buffer, _]) = (&world.0[0], world.zeros::<f32>(1));
        let streams = [stream(0), comm.stream()];
        comm.all_reduce_in_place(&mut buffer, Sum).unwrap();
        let changes = AtomicUsize::new(0);
        let change = || comm.set_stream(streams[changes.fetch_add(1, SeqCst) % 2].clone());
        thread::scope(|scope| {
            let flood = scope.spawn(|| std::iter::repeat_with(change).find_map(Result::err));
            thread::sleep(3 * SHORT);
            let before = changes.load(SeqCst);
            thread::sleep(SHORT);
            let was_stuck = changes.load(SeqCst) == before;
            comm.abort().unwrap();
            assert!(matches!(flood.join().unwrap(), Some(Error::Aborted)));
            assert!(was_stuck, "the queue never filled");
        });
        assert_aborted(&world, 0);
    });
    outcome.assert_success();
}

#[testkit::needs(two_gpus)]
#[test]
fn a_timeout_may_fall_in_the_middle_of_starting() {
    let _turn = turn();
    let options = CommOptions::new().timeout(Duration::ZERO);
    let outcome = options.connect(CommId::new().unwrap(), 2, [(0, stream(0)), (1, stream(1))]);
    assert!(
        matches!(outcome, Err(Error::TimedOut { .. })),
        "{outcome:?}"
    );
}

/// Ranks of one process write straight into each other's RCCL buffers, which aborting frees.
#[testkit::needs(two_gpus)]
#[test]
fn aborting_a_rank_aborts_the_others_of_its_process() {
    let _turn = turn();
    let world = World::new();
    let (comm, [_, mut buffer]) = (&world.0[1], world.zeros::<f32>(100));
    // It starts only after RCCL would have freed the first rank's buffers.
    comm.stream()
        .launch_host_fn(|| thread::sleep(6 * SHORT))
        .unwrap();
    comm.all_reduce_in_place(&mut buffer, Sum).unwrap();
    world.0[0].abort().unwrap();
    assert_aborted(&world, 1);
    assert_aborted(&world, 0);
}

#[testkit::needs(two_gpus)]
#[test]
fn a_graph_is_refused_once_its_communicator_is_aborted() {
    let _turn = turn();
    let world = World::new();
    let mut buffers = world.zeros::<f32>(100);
    let comm = &world.0[0];
    let graph = comm
        .stream()
        .capture(|| comm.all_reduce_in_place(&mut buffers[0], Sum))
        .unwrap();
    graph.launch().unwrap();
    world.0[1].abort().unwrap();
    assert!(matches!(graph.launch(), Err(hip::Error::Revoked(_))));
    assert_aborted(&world, 0);
    drop(graph);
    assert_aborted(&world, 0);
}

#[testkit::needs(two_gpus)]
#[test]
fn ranks_that_disagree_stay_inside_their_own_buffers() {
    const LONGER: usize = 300_000;
    let _turn = turn();
    for point_to_point in [false, true] {
        let world = World::new();
        let mut buffers = world.upload(&[vec![1u32; LONGER], vec![2; LONGER]]);
        thread::scope(|scope| {
            for (comm, buffer) in world.0.iter().zip(&mut buffers) {
                // Both are long enough for one protocol, so data does arrive.
                let mut used = buffer.slice_mut(..LONGER >> comm.rank());
                scope.spawn(move || {
                    let queued = match (point_to_point, comm.rank()) {
                        (false, _) => comm.broadcast_in_place(&mut used, 0),
                        (true, 0) => comm.send(&used, 1),
                        (true, _) => comm.recv(&mut used, 0),
                    };
                    queued.unwrap();
                    comm.set_timeout(10 * SHORT);
                    assert!(matches!(
                        comm.synchronize(),
                        Ok(()) | Err(Error::TimedOut { .. } | Error::Aborted)
                    ));
                });
            }
        });
        let received = world.0[1].stream().clone_dtoh(&buffers[1]).unwrap();
        let (inside, outside) = received.split_at(LONGER / 2);
        assert!(inside.contains(&1) && outside.iter().all(|&word| word == 2));
    }
}
