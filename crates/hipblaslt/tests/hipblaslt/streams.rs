//! Streams, threads and host callbacks.

use std::sync::{Arc, mpsc};
use std::thread;

use hipblaslt::{Error, HipBlasLT, MatmulOperands};

use crate::plans::layer;
use crate::{handle, square};

#[test]
fn threads_with_their_own_handles_share_a_plan() {
    let case = layer();
    let plan = handle().plan(&case.problem()).unwrap();
    thread::scope(|scope| {
        for thread in 0..3 {
            let plan = &plan;
            scope.spawn(move || {
                let lt = handle();
                let mut runs: Vec<_> = (0..12)
                    .map(|round| case.data(&lt.stream(), thread * 100 + round))
                    .collect();
                runs.iter_mut()
                    .for_each(|data| data.with(|operands| lt.run(plan, operands)).unwrap());
                runs.iter().for_each(|data| data.verify());
            });
        }
    });
}

#[test]
fn a_host_callback_gets_errors_and_may_drop_everything() {
    let lt = handle();
    let (stream, plan) = (lt.stream(), lt.plan(&square(2)).unwrap());
    let (x, mut d) = (
        stream.alloc_zeros(4).unwrap(),
        stream.alloc_zeros(4).unwrap(),
    );
    let (send, outcomes) = mpsc::channel();
    let inner = Arc::clone(&stream);
    let callback = move || {
        let outcomes = [
            lt.run(&plan, MatmulOperands::new(&x, &x, &mut d)),
            lt.run_cached(&square(2), MatmulOperands::new(&x, &x, &mut d)),
            lt.time(&plan).map(drop),
            HipBlasLT::new(inner).map(drop),
        ];
        drop((lt, plan));
        send.send(outcomes).unwrap();
    };
    stream.launch_host_fn(callback).unwrap();
    for outcome in outcomes.recv().unwrap() {
        assert!(
            matches!(outcome, Err(Error::Hip(hip::Error::InCallback))),
            "{outcome:?}"
        );
    }
    stream.synchronize().unwrap();
}

#[test]
fn a_host_callback_never_waits_for_a_locked_handle() {
    let lt = Arc::new(handle());
    let (guard, shared) = (lt.lock().unwrap(), lt.clone());
    let (send, outcomes) = mpsc::channel();
    let callback = move || {
        let outcomes = [
            shared.lock().map(drop),
            shared.workspace_limit().map(drop),
            shared.workspace_size().map(drop),
            shared.cached_plan_count().map(drop),
            shared.set_workspace_limit(0),
            shared.set_cache_capacity(std::num::NonZeroUsize::MIN),
        ];
        send.send((shared.stream(), outcomes)).unwrap();
    };
    guard.stream().launch_host_fn(callback).unwrap();
    let (stream, outcomes) = outcomes.recv().unwrap();
    assert_eq!((&stream, guard.handle()), (guard.stream(), lt.handle()));
    for outcome in outcomes {
        assert!(
            matches!(outcome, Err(Error::Hip(hip::Error::InCallback))),
            "{outcome:?}"
        );
    }
    let raw = guard.work().submit(Ok::<_, Error>).unwrap();
    assert_eq!(raw, stream.hip_stream());
}
