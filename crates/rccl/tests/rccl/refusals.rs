//! Bad arguments are refused, and cost nothing.

use rccl::{Comm, CommId, CommOptions, Error, ReduceOp::Sum, Split};

use crate::world::{World, stream, turn};

#[track_caller]
fn assert_refused<T>(outcome: rccl::Result<T>, message: &str) {
    let error = outcome.err().expect("it was accepted").to_string();
    assert!(error.contains(message), "{error}");
}

#[testkit::needs(two_gpus)]
#[test]
fn lengths_and_ranks_are_checked() {
    let (_turn, world) = World::shared();
    let comm = &world.0[0];
    let ([four, _], [mut five, mut far]) = (world.zeros::<f32>(4), world.zeros::<f32>(5));

    let unequal = "recv holds 5 elements, but must hold exactly 4";
    assert_refused(comm.all_reduce(&four, &mut five, Sum), unequal);
    assert_refused(comm.broadcast(Some(four.as_view()), &mut five, 0), unequal);
    assert_refused(
        comm.reduce(&four, Some(five.as_view_mut()), Sum, 0),
        unequal,
    );
    assert_refused(comm.all_to_all(&four, &mut five), unequal);
    assert_refused(
        comm.all_gather(&four, &mut five),
        "recv holds 5 elements, but must hold exactly 8",
    );
    assert_refused(
        comm.reduce_scatter(&four, &mut five, Sum),
        "send holds 4 elements, but must hold exactly 10",
    );

    let uneven = "2 ranks cannot share evenly";
    assert_refused(comm.all_gather_in_place(&mut five), uneven);
    assert_refused(comm.reduce_scatter_in_place(&mut five, Sum), uneven);
    assert_refused(comm.all_to_all_in_place(&mut five), uneven);
    assert_refused(
        comm.all_to_all(&four.slice(..3), &mut five.slice_mut(..3)),
        uneven,
    );

    assert_refused(
        comm.all_to_all_uneven(&four, &[4], &mut five, &[2, 3]),
        "send_lens holds 1",
    );
    assert_refused(
        comm.all_to_all_uneven(&four, &[2, 2], &mut five, &[2, 3, 0]),
        "recv_lens holds 3",
    );
    assert_refused(
        comm.all_to_all_uneven(&four, &[2, 3], &mut five, &[2, 3]),
        "send holds 4",
    );
    assert_refused(
        comm.all_to_all_uneven(&four, &[2, 2], &mut five, &[2, 4]),
        "recv holds 5",
    );
    assert_refused(
        comm.all_to_all_uneven(&four, &[5, usize::MAX], &mut five, &[5, 0]),
        "overflows",
    );
    assert_refused(
        comm.all_to_all_uneven(&four, &[3, 1], &mut five, &[2, 3]),
        "sends itself [12]",
    );

    for rank in [2, 1 << 32, usize::MAX] {
        let absent = format!("there is no rank {rank} in a communicator of 2");
        assert_refused(comm.broadcast(None, &mut five, rank), &absent);
        assert_refused(comm.broadcast_in_place(&mut five, rank), &absent);
        assert_refused(comm.reduce(&four, None, Sum, rank), &absent);
        assert_refused(comm.reduce_in_place(&mut five, Sum, rank), &absent);
        assert_refused(comm.send(&four, rank), &absent);
        assert_refused(comm.recv(&mut five, rank), &absent);
    }
    assert_refused(comm.broadcast(None, &mut five, 0), "it needs send");
    assert_refused(comm.reduce(&four, None, Sum, 0), "it needs recv");
    assert_refused(
        comm.all_reduce_in_place(&mut far, Sum),
        "device 0 cannot use",
    );
    assert_refused(comm.split(Split::color(u32::MAX)), "a color is below 2^31");
    assert_refused(Comm::split_all([(comm, Split::NONE); 2]), "only one part");
    world.assert_works();
}

#[testkit::needs(two_gpus)]
#[test]
fn the_ranks_of_a_new_communicator_are_checked() {
    let _turn = turn();
    // It names no address, so nothing could be reached through it.
    let id = CommId::from_bytes([0; CommId::LEN]);
    assert_refused(Comm::from_devices([]), "at least one device");
    assert_refused(
        Comm::from_devices([stream(1), stream(1)]),
        "both on device 1",
    );
    assert_refused(Comm::from_rank(stream(0), 2, 2, id), "no rank 2");
    assert_refused(Comm::from_rank(stream(0), 0, 0, id), "no rank 0");
    assert_refused(Comm::from_rank(stream(0), 0, 1 << 32 | 1, id), "at most");
    let twice = CommOptions::new().connect(id, 2, [(1, stream(0)), (1, stream(1))]);
    assert_refused(twice, "rank 1 is given twice");

    let error = Comm::from_rank(stream(0), 0, 2, id).unwrap_err();
    assert!(matches!(error, Error::Call { .. }), "{error}");
}

#[test]
fn ids_survive_as_bytes_and_as_text() {
    let bytes = std::array::from_fn(|at| (at * 2 + 1) as u8);
    let id = CommId::from_bytes(bytes);
    let text = id.to_string();
    assert!(text.starts_with("01030507090b") && text.ends_with("fdff"));
    assert_eq!(
        format!(" {}\r\n", text.to_uppercase())
            .parse::<CommId>()
            .unwrap(),
        id
    );
    assert_eq!(CommId::try_from(&bytes[..]).unwrap().as_bytes(), &bytes);

    assert_refused(CommId::try_from(&bytes[1..]), "128 bytes, not 127");
    for bad in [
        "",
        &text[1..],
        &format!("{text}0"),
        &format!("+{}", &text[1..]),
        &"é".repeat(128),
    ] {
        assert_refused(bad.parse::<CommId>(), "256 hexadecimal digits");
    }
}

#[test]
fn a_variable_that_lets_ranks_write_to_each_other_is_refused() {
    let _turn = turn();
    let outcome = testkit::isolated(&[("NCCL_GRAPH_REGISTER", "1")], || {
        let nowhere = CommId::from_bytes([0; CommId::LEN]);
        assert_refused(
            Comm::from_rank(stream(0), 0, 1, nowhere),
            "NCCL_GRAPH_REGISTER",
        );
    });
    outcome.assert_success();
}

#[testkit::needs(set_memory)]
#[test]
fn a_device_with_no_room_is_refused() {
    let _turn = turn();
    let outcome = testkit::isolated(&[("ROCM_SIM_MEMORY", "64M")], || {
        let outcome = Comm::from_rank(stream(0), 0, 1, CommId::from_bytes([0; CommId::LEN]));
        assert!(
            matches!(outcome, Err(Error::OutOfMemory { .. })),
            "{outcome:?}"
        );
    });
    outcome.assert_success();
}
