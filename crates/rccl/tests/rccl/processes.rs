//! A rank in each of two processes, which meet on loopback.

use std::time::Duration;
use std::{env, process, thread};

use rand::SeedableRng;
use rand::rngs::StdRng;
use rccl::{Comm, CommId, Error, ReduceOp::Sum};

use crate::world::{LONG, random, stream, sum, turn};

const ID: &str = "RCCL_TEST_ID";
const RANK: &str = "RCCL_TEST_RANK";

/// Runs the calling test again in two processes. They exchange data, and then rank 1 exits, and
/// rank 0 gives `survive` the communicator. Returns what rank 0 printed.
fn two_processes(variables: &[(&str, &str)], survive: fn(&Comm)) -> testkit::Outcome {
    let _turn = turn();
    if let (Ok(id), Ok(rank)) = (env::var(ID), env::var(RANK)) {
        let rank = rank.parse().unwrap();
        let comm = Comm::from_rank(stream(rank), rank, 2, id.parse().unwrap()).unwrap();
        comm.set_timeout(LONG);
        exchange(&comm);
        if rank == 0 {
            survive(&comm);
        }
        process::exit(0);
    }

    let id = CommId::new().unwrap().to_string();
    let test = thread::current().name().unwrap().to_owned();
    let run = |rank| {
        let mut command = testkit::command(testkit::current_exe());
        command
            .args([&test, "--exact", "--nocapture"])
            .envs(variables.iter().copied());
        testkit::run(
            command
                .env(ID, &id)
                .env(RANK, rank)
                .env("NCCL_DEBUG", "INFO"),
        )
    };
    let (first, second) = thread::scope(|scope| {
        let second = scope.spawn(|| run("1"));
        (run("0"), second.join().unwrap())
    });
    first.assert_success();
    second.assert_success();
    first
}

fn exchange(comm: &Comm) {
    let (stream, rank) = (comm.stream(), comm.rank());
    let mut rng = StdRng::seed_from_u64(2);
    for block in [1, 700, 20_001] {
        let data = random(&mut rng, 2 * block);
        let send = stream.clone_htod(&data[rank]).unwrap();
        let [mut summed, mut exchanged] = [(); 2].map(|()| stream.alloc_zeros(2 * block).unwrap());
        comm.all_reduce(&send, &mut summed, Sum).unwrap();
        comm.all_to_all(&send, &mut exchanged).unwrap();
        comm.synchronize().unwrap();
        assert!(stream.clone_dtoh(&summed).unwrap() == sum(&data));
        let ours = data
            .each_ref()
            .map(|theirs| &theirs[rank * block..][..block]);
        assert!(stream.clone_dtoh(&exchanged).unwrap() == ours.concat());
    }
}

fn reduce_without_the_peer(comm: &Comm) -> Error {
    let mut buffer = comm.stream().alloc_zeros::<f32>(100).unwrap();
    let queued = comm.all_reduce_in_place(&mut buffer, Sum);
    let error = queued.and_then(|()| comm.synchronize()).unwrap_err();
    assert!(comm.is_aborted());
    comm.stream().synchronize().unwrap();
    error
}

#[testkit::needs(two_gpus)]
#[test]
fn through_device_memory_until_one_exits() {
    let outcome = two_processes(&[], |comm| {
        comm.set_timeout(Duration::from_secs(3));
        let error = reduce_without_the_peer(comm);
        assert!(matches!(error, Error::TimedOut { .. }), "{error}");
    });
    outcome.assert_stdout("via P2P");
}

#[testkit::needs(two_gpus)]
#[test]
fn through_sockets_until_one_exits() {
    let as_between_machines = [("NCCL_P2P_DISABLE", "1"), ("NCCL_SHM_DISABLE", "1")];
    let outcome = two_processes(&as_between_machines, |comm| {
        let error = reduce_without_the_peer(comm);
        assert!(matches!(error, Error::PeerLost { .. }), "{error}");
    });
    outcome.assert_stdout("via NET/Socket");
}
