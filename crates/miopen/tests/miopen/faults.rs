//! Faults beneath MIOpen, in HIP and in the compiler.

use hip::HipVersion;
use miopen::*;

use crate::support::*;

/// A limit on the size of files stands in for a full disk: either fails a write, and LLVM exits.
#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_refuses_what_may_compile_and_nothing_that_has_run() {
    let limit_files_to = |bytes| {
        let limit = libc::rlimit {
            rlim_cur: bytes,
            rlim_max: libc::RLIM_INFINITY,
        };
        // SAFETY: it changes only a setting of this process.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
    };
    let outcome = testkit::isolated(&[], || {
        let gpu = Gpu::new();
        let (m, image, filter) = (&gpu.miopen, shape(&[2, 2, 5, 6]), shape(&[4, 2, 3, 3]));
        let plan =
            || m.convolution_plan::<f32>(&Convolution::new(), &image, &filter, Search::Immediate);
        let rnn = m.rnn_plan::<f32>(&Rnn::new(RnnCell::Tanh, 3, 2).without_bias(), &[2, 2]);
        let (convolution, rnn) = (plan().unwrap(), rnn.unwrap());
        let (x, w, mut y) = (
            gpu.random(image).buffer,
            gpu.random(filter).buffer,
            gpu.random(shape(&[120])).buffer,
        );
        let mut run = |case| match case {
            0 => m.scale(shape(&[24]).view_mut(&mut y)?, 2.0),
            1 => m.scale(shape(&[120]).view_mut(&mut y)?, 2.0),
            2 => m.fill(shape(&[24]).view_mut(&mut y)?, 2.0),
            3 => m.activation_in_place(Activation::Sigmoid, image.view_mut(&mut y)?),
            4 => m.activation_in_place(Activation::Tanh, image.view_mut(&mut y)?),
            5 => convolution.forward(
                image.view(&x)?,
                filter.view(&w)?,
                convolution.output_shape().view_mut(&mut y)?,
            ),
            6 => rnn.forward(
                RnnInputs::new(rnn.input_shape().view(&x)?, rnn.weights_shape().view(&w)?),
                RnnOutputs::new(rnn.output_shape().view_mut(&mut y)?),
            ),
            7 => convolution.prepare(Pass::BackwardData).map(drop),
            8 => plan().map(drop),
            9 => m
                .batch_norm_activation_plan::<f32>(
                    BatchNorm::per_channel(),
                    Activation::Sigmoid,
                    &shape(&[3, 2, 3, 4]),
                )
                .map(drop),
            _ => Miopen::new(gpu.stream.clone()).map(drop),
        };
        for case in 0..=10 {
            limit_files_to(1 << 20);
            // A call that was refused has not run, so it is refused again.
            for _ in 0..2 {
                let kind = run(case).map_err(|error| error.kind());
                assert_eq!(kind, Err(ErrorKind::Io), "{case}");
            }
            limit_files_to(libc::RLIM_INFINITY);
            run(case).unwrap();
            limit_files_to(1 << 20);
            assert_eq!(run(case).is_ok(), case < 8, "{case} again");
        }
    });
    outcome.assert_success();
}

/// HIP before 7.1 replays MIOpen's kernels wrongly. Its log shows whose kernels were captured.
#[test]
fn a_graph_holds_miopens_kernels_only_from_hip_7_1() {
    let is_mended = hip::version().unwrap() >= HipVersion::new(7, 1);
    let outcome = testkit::isolated(&[("AMD_LOG_LEVEL", "3"), ("AMD_LOG_MASK", "1")], || {
        let gpu = Gpu::new();
        let (m, image, each) = (&gpu.miopen, shape(&[3, 2, 3, 4]), shape(&[1, 2, 1, 1]));
        let (x, one) = (
            gpu.random::<f32>(image),
            gpu.stream.clone_htod(&[1.0; 2]).unwrap(),
        );
        let (mut sum, mut y) = (gpu.output(image), gpu.output(image));
        let norm = BatchNorm::per_channel().with_epsilon(3.0);
        let graph = gpu.stream.capture(|| {
            m.fill(sum.view_mut(), 2.0)?;
            m.scale(sum.view_mut(), 1.5)?;
            m.transform((4.0, x.view()), (1.0, sum.view_mut()))?;
            m.combine_in_place(
                BinaryOp::Add,
                (1.0, sum.view_mut()),
                (-2.0, each.view(&one)?),
            )?;
            let (affine, statistics) = (Affine::new(&one, &one), Statistics::new(&one, &one));
            m.batch_norm(norm, sum.view(), affine, statistics, y.view_mut())?;
            m.activation_in_place(Activation::Tanh, y.view_mut())
        });
        graph.unwrap().launch().unwrap();
        y.assert_is(&x.host.map(|x| (2.0 * x + 1.0).tanh()), "y");

        // A filter of one tap is a plain matrix product, which even Debian's 6.4 can run.
        let w = gpu.random(shape(&[2, 2, 1, 1]));
        let plan = m.convolution_plan(&Convolution::new(), &image, &w.shape, Search::Immediate);
        let plan = plan.unwrap();
        plan.forward(x.view(), w.view(), y.view_mut()).unwrap();
        let graph = gpu
            .stream
            .capture(|| plan.forward(x.view(), w.view(), y.view_mut()));
        match is_mended {
            true => graph.unwrap().launch().unwrap(),
            false => assert_refused(graph, "HIP before 7.1"),
        }
    });
    let log = &outcome.assert_success().stderr;
    let (_, captured) = log.split_once("hipStreamBeginCapture").unwrap();
    let (captured, _) = captured.split_once("hipStreamEndCapture").unwrap();
    assert_eq!(captured.contains("hipExtModuleLaunchKernel"), is_mended);
}
