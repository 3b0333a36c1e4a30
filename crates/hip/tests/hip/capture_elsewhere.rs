//! Work that a capturing thread gives to another stream of the device.

use hip::{BulkTransfer, CaptureError, Error, result, sys};

use crate::support::*;

#[test]
fn it_is_in_the_graph_and_does_not_run_before() {
    alone(|| {
        let ([stream, second, third], mixer) = warm_streams();
        let (addend, mut expected) = (random_words(1, 64), vec![0; 64]);
        let [mut x, mut y] = [(); 2].map(|()| stream.alloc_zeros::<u32>(64).unwrap());
        let (graph, uploaded) = stream
            .capture_with(|| {
                assert!(second.is_capturing());
                let uploaded = third.clone_htod(&addend)?;
                mix(&second, &mixer, 1, &x, &mut y)?;
                mix(&stream, &mixer, 2, &uploaded, &mut y)?;
                mix(&second, &mixer, 3, &x, &mut y)?;
                Ok::<_, Error>(uploaded)
            })
            .unwrap();
        assert!(!second.is_capturing());
        assert_eq!(second.clone_dtoh(&y).unwrap(), expected);
        assert_err!(
            third.clone_dtoh(&uploaded),
            Error::Capture(CaptureError::NotLaunchedYet)
        );

        for seed in 2..5 {
            let input = random_words(seed, 64);
            third.memcpy_htod(&input, &mut x).unwrap();
            graph.launch().unwrap();
            for (salt, src) in [(1, &input), (2, &addend), (3, &input)] {
                mix_on_host(salt, src, &mut expected);
            }
            assert_eq!(second.clone_dtoh(&y).unwrap(), expected);
        }
    });
}

#[test]
fn what_a_graph_cannot_hold_is_refused_and_the_capture_goes_on() {
    alone(|| {
        let (context, [stream, other]) = (device(0), new_streams());
        let raw = result::stream::create(sys::hipStreamNonBlocking, 0).unwrap();
        // SAFETY: the stream is never destroyed.
        let borrowed = unsafe { context.wrap_borrowed_stream(raw) }.unwrap();
        let mut x = stream.clone_htod(&[1u32; 4]).unwrap();
        let earlier = other.capture(|| other.fill(&mut x, 3)).unwrap();
        let mut bulk = BulkTransfer::new(other.clone());

        let graph = stream.capture(|| {
            let outcomes = [
                other.clone_dtoh(&x).map(drop),
                other.launch_host_fn(|| ()),
                earlier.launch(),
                bulk.memcpy_htod(&[4; 4], &mut x),
                context.default_stream().fill(&mut x, 5),
                context.default_stream().clone_htod(&[6]).map(drop),
                borrowed.fill(&mut x, 7),
            ];
            for outcome in outcomes {
                assert_err!(outcome, Error::Capture(CaptureError::NotCapturable(_)));
            }
            borrowed.join(&stream)?;
            borrowed.fill(&mut x, 2)
        });
        assert_eq!(other.clone_dtoh(&x).unwrap(), [1; 4]);
        graph.unwrap().launch().unwrap();
        assert_eq!(other.clone_dtoh(&x).unwrap(), [2; 4]);
    });
}
