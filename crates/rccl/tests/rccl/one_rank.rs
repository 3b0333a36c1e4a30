//! A communicator of one rank, for which RCCL has code of its own. Every operation is then a copy.

use std::fmt::Debug;

use hip::{F8E4M3, F8E4M3Fnuz, bf16, f16};
use rccl::{Comm, Element, ReduceOp};

use crate::world::{Fp8, stream, turn};

fn alone() -> Comm {
    let comm = Comm::from_devices([stream(0)]).unwrap().remove(0);
    comm.set_timeout(crate::world::LONG);
    comm
}

/// The lengths leave RCCL's blocks, of 16 KiB at first, with a remainder.
fn check_reductions<T: Element + PartialEq + Debug>(comm: &Comm, convert: fn(f32) -> T) {
    let stream = comm.stream();
    for len in [
        (16 << 10) / size_of::<T>() + 1,
        (48 << 10) / size_of::<T>() - 1,
        3,
    ] {
        let data = Vec::from_iter((0..len).map(|at| convert((at % 7 + 1) as f32)));
        let send = stream.clone_htod(&data).unwrap();
        for op in [
            ReduceOp::Avg,
            ReduceOp::Sum,
            ReduceOp::Prod,
            ReduceOp::Max,
            ReduceOp::Min,
        ] {
            let mut apart = [(); 4].map(|()| stream.alloc_zeros::<T>(len).unwrap());
            let mut in_place = [(); 3].map(|()| stream.clone_dtod(&send).unwrap());
            let ([a, b, c, d], [e, f, g]) = (&mut apart, &mut in_place);
            comm.all_reduce(&send, a, op).unwrap();
            rccl::group(|group| {
                group.all_reduce(comm, &send, b, op)?;
                group.reduce(comm, &send, Some(c.into()), op, 0)?;
                group.reduce_scatter(comm, &send, d, op)?;
                group.all_reduce_in_place(comm, e, op)?;
                group.reduce_in_place(comm, f, op, 0)?;
                group.reduce_scatter_in_place(comm, g, op)
            })
            .unwrap();
            comm.synchronize().unwrap();
            for (which, result) in apart.iter().chain(&in_place).enumerate() {
                let got = stream.clone_dtoh(result).unwrap();
                let wrong = got.iter().zip(&data).position(|(got, sent)| got != sent);
                assert_eq!(wrong, None, "{op:?} of {len}, operation {which}");
            }
        }
    }
}

/// RCCL alone loses the last element of an average of 4,097 `f32`.
#[test]
fn reductions_keep_every_element() {
    let _turn = turn();
    let comm = alone();
    check_reductions(&comm, |x| x);
    check_reductions(&comm, f64::from);
    check_reductions(&comm, f16::from_f32);
    check_reductions(&comm, bf16::from_f32);
    check_reductions(&comm, |x| x as i8);
    check_reductions(&comm, |x| x as u32);
    check_reductions(&comm, |x| x as i64);
    match Fp8::of(&comm) {
        Some(Fp8::Ocp) => check_reductions(&comm, F8E4M3::from_f32),
        Some(Fp8::Fnuz) => check_reductions(&comm, F8E4M3Fnuz::from_f32),
        None => {}
    }
}

#[test]
fn exchanges_reach_the_rank_itself() {
    let _turn = turn();
    let comm = alone();
    let stream = comm.stream();
    let data = Vec::from_iter(1..=4097u32);
    let send = stream.clone_htod(&data).unwrap();
    let mut results = [(); 3].map(|()| stream.alloc_zeros::<u32>(4097).unwrap());
    let [even, uneven, pieces] = &mut results;
    comm.all_to_all(&send, even).unwrap();
    comm.all_to_all_in_place(even).unwrap();
    comm.all_to_all_uneven(&send, &[4097], uneven, &[4097])
        .unwrap();
    rccl::group(|group| {
        let (head, tail) = pieces.split_at_mut(100);
        group.recv(&comm, head, 0)?;
        group.send(&comm, send.slice(..100), 0)?;
        group.send(&comm, send.slice(100..), 0)?;
        group.recv(&comm, tail, 0)
    })
    .unwrap();
    comm.synchronize().unwrap();
    for result in &results {
        assert!(stream.clone_dtoh(result).unwrap() == data);
    }
}
