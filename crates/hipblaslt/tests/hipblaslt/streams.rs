//! Streams, threads and host callbacks.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use hipblaslt::{Error, HipBlasLT, MatmulOperands};

use crate::plans::layer;
use crate::{handle, square, stream};

#[test]
fn a_new_stream_waits_for_the_products_of_the_old_one() {
    testkit::isolated(&[], || {
        let (lt, case) = (handle(), layer());
        let (old, new) = (lt.stream(), stream());
        case.check(&lt);
        // The two products share no buffer, so only the handle can order them.
        let (mut first, mut second) = (case.data(&old, 1), case.data(&new, 2));
        let (release, released) = mpsc::channel();
        old.launch_host_fn(move || released.recv().unwrap())
            .unwrap();
        first
            .with(|operands| lt.run_cached(&case.problem(), operands))
            .unwrap();
        lt.set_stream(new.clone()).unwrap();
        assert_eq!(lt.stream(), new);
        second
            .with(|operands| lt.run_cached(&case.problem(), operands))
            .unwrap();

        thread::sleep(Duration::from_millis(500));
        assert!(!new.is_idle().unwrap());
        release.send(()).unwrap();
        second.verify();
        first.verify();
    })
    .assert_success();
}

#[test]
fn threads_share_a_handle_while_its_stream_changes() {
    let (lt, case) = (handle(), layer());
    thread::scope(|scope| {
        for thread in 0..4 {
            let lt = &lt;
            scope.spawn(move || {
                let own = stream();
                for round in 0..8 {
                    let mut data = case.data(&own, thread * 100 + round);
                    lt.set_stream(own.clone()).unwrap();
                    data.with(|operands| lt.run_cached(&case.problem(), operands))
                        .unwrap();
                    data.verify();
                }
            });
        }
    });
}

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
