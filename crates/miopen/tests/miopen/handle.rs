//! Streams, threads, captures and memory.

use std::ffi::c_void;
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use hip::{CaptureError, HipContext};
use miopen::*;
use static_assertions::assert_impl_all;

use crate::convolution::Case;
use crate::support::*;

assert_impl_all!(Miopen: Send, Sync, Clone);
assert_impl_all!(Error: Send, Sync);
assert_impl_all!((ConvolutionPlan<f32>, RnnPlan<f32>): Send, Sync);
assert_impl_all!((BatchNormActivationPlan<f32>, ConvolutionBiasActivationPlan<f32>): Send, Sync);
assert_impl_all!((PoolingState<f32>, BatchNormState<f32>, LayerNormState<f32>): Send, Sync);
assert_impl_all!((LrnState<f32>, DropoutState<f32>, RnnState<f32>): Send, Sync);

const X: [usize; 4] = [2, 2, 5, 6];
const W: [usize; 4] = [4, 2, 3, 3];

fn plan(miopen: &Miopen, search: Search) -> Result<ConvolutionPlan<f32>> {
    miopen.convolution_plan(&Convolution::new(), &shape(&X), &shape(&W), search)
}

/// Runs `body` in a process of its own, since a capture makes some calls of other tests wait.
fn alone(body: impl FnOnce()) {
    testkit::isolated(&[], body).assert_success();
}

#[test]
fn the_version_is_that_of_the_library() {
    let version = miopen::version().unwrap();
    assert!(version.major() == 3 && version.minor() >= 4, "{version}");
}

#[test]
fn a_handle_keeps_its_stream_alive_and_no_longer_than_itself() {
    let gpu = Gpu::new();
    let stream = gpu.stream.context().new_stream().unwrap();
    let weak = Arc::downgrade(&stream);
    let miopen = Miopen::new(stream).unwrap();
    let mut y = gpu.random::<f32>(shape(&[24]));
    miopen.scale(y.view_mut(), 2.0).unwrap();
    assert!(weak.upgrade().is_some());
    drop(miopen);
    assert!(weak.upgrade().is_none());
    y.assert_is(&y.host.map(|y| 2.0 * y), "after the handle is gone");
    gpu.stream.context().synchronize().unwrap();
    gpu.stream.context().check_err().unwrap();
}

#[testkit::needs(two_gpus)]
#[test]
fn a_handle_works_whichever_device_is_current() {
    let second = HipContext::new(1).unwrap().new_stream().unwrap();
    let miopen = Miopen::new(second.clone()).unwrap();
    let mut y = second.alloc_zeros::<f32>(24).unwrap();
    HipContext::new(0).unwrap().bind_to_thread().unwrap();
    miopen
        .fill(shape(&[24]).view_mut(&mut y).unwrap(), 4.0)
        .unwrap();
    assert_eq!(second.clone_dtoh(&y).unwrap(), [4.0; 24]);
}

#[test]
fn threads_share_a_plan_while_its_stream_changes() {
    let gpu = Gpu::new();
    let (plan, w) = (
        plan(&gpu.miopen, Search::Immediate).unwrap(),
        gpu.random(shape(&W)),
    );
    std::thread::scope(|scope| {
        for _ in 0..3 {
            let (x, mut y) = (gpu.random(shape(&X)), gpu.output(plan.output_shape()));
            let (miopen, plan, w) = (&gpu.miopen, &plan, &w);
            scope.spawn(move || {
                for _ in 0..4 {
                    miopen
                        .set_stream(miopen.context().new_stream().unwrap())
                        .unwrap();
                    plan.forward(x.view(), w.view(), y.view_mut()).unwrap();
                    y.assert_is(
                        &Case::plain(&X, &W).reference(&x.host, &w.host, &y.host)[0],
                        "y",
                    );
                }
            });
        }
    });
}

#[test]
fn a_host_callback_is_refused_and_does_not_wait_for_the_handle() {
    let gpu = Gpu::new();
    let (miopen, (send, outcome)) = (gpu.miopen.clone(), mpsc::channel());
    let _guard = gpu.miopen.lock().unwrap();
    gpu.stream
        .launch_host_fn(move || send.send(miopen.set_profiling(true)).unwrap())
        .unwrap();
    let outcome = outcome.recv_timeout(Duration::from_secs(60)).unwrap();
    assert!(matches!(outcome, Err(Error::Hip(hip::Error::InCallback))));
}

#[test]
fn profiling_times_the_last_kernel() {
    let gpu = Gpu::new();
    let mut y = gpu.random::<f32>(shape(&[24]));
    assert_eq!(gpu.miopen.kernel_time().unwrap(), None);
    gpu.miopen.set_profiling(true).unwrap();
    gpu.miopen.scale(y.view_mut(), 2.0).unwrap();
    assert!(gpu.miopen.kernel_time().unwrap() > Some(Duration::ZERO));
    gpu.miopen.set_profiling(false).unwrap();
    assert_eq!(gpu.miopen.kernel_time().unwrap(), None);
}

#[test]
fn profiling_times_a_kernel_that_is_not_miopens() {
    let gpu = Gpu::new();
    let mut y = gpu.random::<f32>(shape(&[24]));
    gpu.miopen.set_profiling(true).unwrap();
    gpu.miopen
        .activation_in_place(Activation::Relu, y.view_mut())
        .unwrap();
    assert!(gpu.miopen.kernel_time().unwrap() > Some(Duration::ZERO));
}

#[test]
fn a_graph_keeps_the_handle_the_workspace_and_saved_state() {
    alone(|| {
        let gpu = Gpu::new();
        let miopen = Miopen::new(gpu.stream.clone()).unwrap();
        let plan = plan(&miopen, Search::Immediate).unwrap();
        assert_eq!(plan.prepare(Pass::Forward).unwrap(), Algorithm::Gemm);
        let (x, w) = (gpu.random(shape(&X)), gpu.random(shape(&W)));
        let [mut y, mut dy, mut kept] = [(); 3].map(|()| gpu.output(plan.output_shape()));
        let mut dw = gpu.output(w.shape);
        // Every kernel but the first is compiled and loaded during the capture.
        let graph = gpu.stream.capture(|| {
            plan.forward(x.view(), w.view(), y.view_mut())?;
            let saved = miopen.dropout(0.0, 1, y.view(), kept.view_mut())?;
            saved.backward(kept.view(), dy.view_mut())?;
            plan.backward_weights(dy.view(), x.view(), dw.view_mut())
        });
        let graph = graph.unwrap();
        let (case, x, w) = (Case::plain(&X, &W), x.host, w.host);
        drop((plan, miopen, kept, dy));
        gpu.stream.context().trim().unwrap();
        assert!(dw.download().data[0].is_nan(), "a capture runs nothing");
        graph.launch().unwrap();
        let [y, ..] = case.reference(&x, &w, &y.host);
        dw.assert_is(&case.reference(&x, &w, &y)[2], "dw");
    });
}

#[test]
fn what_a_capture_cannot_hold_is_refused_and_leaves_it_intact() {
    alone(|| {
        let gpu = Gpu::new();
        let m = &gpu.miopen;
        let rnn = m
            .rnn_plan::<f32>(&Rnn::new(RnnCell::Relu, 1, 1).without_bias(), &[24])
            .unwrap();
        let [x, w] = [rnn.input_shape(), rnn.weights_shape()].map(|shape| gpu.random(shape));
        let (mut y, mut loss) = (gpu.random(x.shape), gpu.output(shape(&[1])));
        let (logits, target) = (
            shape(&[2, 1, 12]),
            CtcTarget {
                labels: &[1],
                steps: 2,
            },
        );
        let other = gpu.stream.context().new_stream().unwrap();
        let graph = gpu.stream.capture(|| {
            m.set_profiling(true)?;
            let timed = m.scale(y.view_mut(), 3.0);
            m.set_profiling(false)?;
            for outcome in [
                timed,
                Miopen::new(gpu.stream.clone()).map(drop),
                plan(m, Search::Find).map(drop),
                m.batch_norm_activation_plan::<f32>(
                    BatchNorm::per_channel(),
                    Activation::Sigmoid,
                    &x.shape,
                )
                .map(drop),
                rnn.forward(
                    RnnInputs::new(x.view(), w.view()),
                    RnnOutputs::new(y.view_mut()),
                ),
                m.ctc_loss(
                    logits.view(&x.buffer)?,
                    0,
                    &[target],
                    &mut loss.buffer,
                    logits.view_mut(&mut y.buffer)?,
                ),
            ] {
                use CaptureError::{InProgress, NotCapturable};
                assert!(
                    matches!(
                        outcome,
                        Err(Error::Hip(hip::Error::Capture(
                            InProgress | NotCapturable(_)
                        )))
                    ),
                    "{outcome:?}"
                );
            }
            m.set_stream(other)?;
            m.set_stream(gpu.stream.clone())?;
            m.scale(y.view_mut(), 2.0)
        });
        graph.unwrap().launch().unwrap();
        y.assert_is(&y.host.map(|y| 2.0 * y), "only the last call");
    });
}

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static LIVE: AtomicIsize = AtomicIsize::new(0);

extern "C" fn allocate(_: *mut c_void, bytes: usize) -> *mut c_void {
    ALLOCATIONS.fetch_add(1, SeqCst);
    LIVE.fetch_add(1, SeqCst);
    hip::result::memory::malloc(bytes).unwrap()
}

unsafe extern "C" fn free(_: *mut c_void, memory: *mut c_void) {
    LIVE.fetch_sub(1, SeqCst);
    // SAFETY: it came from `allocate`, and `hipFree` waits for the device.
    unsafe { hip::result::memory::free(memory) }.unwrap();
}

#[test]
fn scratch_memory_comes_from_our_allocator_or_a_raw_hook() {
    // MIOpen allocates to time a fusion that it has no record of.
    let records = tempfile::tempdir().unwrap();
    let outcome = testkit::isolated(
        &[
            ("MIOPEN_USER_DB_PATH", records.path().to_str().unwrap()),
            ("MIOPEN_FIND_MODE_FUSION", "NORMAL"),
        ],
        || {
            let gpu = Gpu::new();
            let context = gpu.stream.context();
            let fuse = |batch| {
                let (sigmoid, x) = (Activation::Sigmoid, shape(&[batch, 2, 3, 4]));
                gpu.miopen
                    .batch_norm_activation_plan::<f32>(BatchNorm::per_channel(), sigmoid, &x)
            };
            // SAFETY: the functions hand out and free device memory.
            unsafe {
                gpu.miopen
                    .set_allocator(Some(allocate), Some(free), std::ptr::null_mut())
            }
            .unwrap();
            fuse(1).unwrap();
            assert_ne!(ALLOCATIONS.swap(0, SeqCst), 0);
            assert_eq!(LIVE.load(SeqCst), 0);
            assert_eq!(context.memory_stats().peak_allocated_bytes, 0);

            gpu.miopen.reset_allocator().unwrap();
            context.set_memory_limit(Some(0));
            assert!(matches!(
                fuse(3),
                Err(Error::OutOfMemory { bytes: Some(_), .. })
            ));
            context.set_memory_limit(None);
            fuse(3).unwrap();
            let stats = context.memory_stats();
            assert!(
                stats.peak_allocated_bytes > 0 && stats.live_allocations == 0,
                "{stats:?}"
            );
            assert_eq!(ALLOCATIONS.load(SeqCst), 0);
        },
    );
    outcome.assert_success();
}

#[testkit::needs(set_memory)]
#[test]
fn a_handle_that_does_not_fit_in_memory_is_an_error() {
    let outcome = testkit::isolated(&[("ROCM_SIM_MEMORY", "24M")], || {
        let stream = HipContext::new(0).unwrap().new_stream().unwrap();
        assert!(matches!(
            Miopen::new(stream),
            Err(Error::OutOfMemory { .. })
        ));
    });
    outcome.assert_success();
}

#[testkit::needs(set_memory)]
#[test]
fn kernels_take_their_room_from_the_cache() {
    let outcome = testkit::isolated(&[("ROCM_SIM_MEMORY", "128M")], || {
        let stream = HipContext::new(0).unwrap().new_stream().unwrap();
        let miopen = Miopen::new(stream.clone()).unwrap();
        let mut y = stream.alloc_zeros::<f32>(8).unwrap();
        let mut set = || miopen.fill(shape(&[8]).view_mut(&mut y)?, 1.0);
        let stream = &stream;
        // SAFETY: it is never read.
        let take = |bytes| std::iter::from_fn(move || unsafe { stream.alloc::<u8>(bytes) }.ok());
        let ballast = Vec::from_iter([1 << 20, 1 << 12].into_iter().flat_map(take));
        let _last = testkit::take_last_memory();
        assert!(matches!(set(), Err(Error::OutOfMemory { .. })));
        drop(ballast);
        set().unwrap();
        assert_eq!(stream.clone_dtoh(&y).unwrap(), [1.0; 8]);
    });
    outcome.assert_success();
}

#[testkit::needs(faults)]
#[test]
fn a_fault_of_the_device_is_not_blamed_on_the_compiler() {
    let outcome = testkit::isolated(&[("ROCM_RS_NO_CACHE", "1")], || {
        let stream = HipContext::new(0).unwrap().new_stream().unwrap();
        let miopen = Miopen::new(stream.clone()).unwrap();
        let short = stream.alloc_zeros::<f32>(8).unwrap();
        let tensor = result::tensor::create().unwrap();
        // SAFETY: the descriptor is live, with one length and one stride.
        unsafe { result::tensor::describe(tensor, f32::DATA_TYPE, 1, &9, &1) }.unwrap();
        let y = (tensor, short.address().as_ptr());
        // SAFETY: it is not, but the simulator stops the kernel at the end of the buffer.
        let overrun = || unsafe { result::tensor::set(miopen.handle(), y, 1.0) };
        // The first call may or may not meet its own fault.
        let again = |()| {
            stream.synchronize().unwrap_err();
            overrun()
        };
        let error = overrun().and_then(again).unwrap_err();
        assert!(
            matches!(
                error,
                Error::Hip(hip::Error::DeviceFault {
                    call: "miopenSetTensor",
                    ..
                })
            ),
            "{error}"
        );
    });
    outcome.assert_success();
}

#[test]
fn a_buffer_without_a_shape_must_have_the_exact_length() {
    let gpu = Gpu::new();
    let mut y = gpu.random::<f32>(shape(&X));
    for wrong in [X[1] - 1, X[1] + 1] {
        let bias = gpu.stream.alloc_zeros(wrong).unwrap();
        let error = gpu.miopen.add_bias(&bias, y.view_mut()).unwrap_err();
        assert!(
            matches!(error, Error::WrongLength { buffer: "bias", len, needed: 2, .. } if len == wrong),
            "{error}"
        );
    }
}

#[test]
fn without_rocblas_kernels_nothing_aborts() {
    let empty = tempfile::tempdir().unwrap();
    let path = empty.path().to_str().unwrap();
    let outcome = testkit::isolated(
        &[
            ("ROCBLAS_TENSILE_LIBPATH", path),
            ("MIOPEN_USER_DB_PATH", path),
        ],
        || {
            let gpu = Gpu::new();
            assert_refused(
                gpu.miopen
                    .rnn_plan::<f32>(&Rnn::new(RnnCell::Lstm, 1, 1), &[1]),
                "rocBLAS has no kernels",
            );
            let found = plan(&gpu.miopen, Search::Find);
            assert!(matches!(found, Err(Error::NoKernels { folder, .. }) if folder.is_dir()));
            let plan = plan(&gpu.miopen, Search::Immediate).unwrap();
            let (x, w, mut y) = (
                gpu.random(shape(&X)),
                gpu.random(shape(&W)),
                gpu.output(plan.output_shape()),
            );
            plan.forward(x.view(), w.view(), y.view_mut()).unwrap();
            y.assert_is(
                &Case::plain(&X, &W).reference(&x.host, &w.host, &y.host)[0],
                "y",
            );
        },
    );
    outcome.assert_success();
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn main_may_return_while_another_thread_compiles() {
    const IS_CHILD: &str = "RETURN_WHILE_COMPILING";
    static HAS_STOPPED: AtomicUsize = AtomicUsize::new(0);
    /// Runs after the libraries' destructors, and leaves the thread time to trip over them.
    extern "C" fn linger() {
        while HAS_STOPPED.load(SeqCst) == 0 {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    if std::env::var_os(IS_CHILD).is_none() {
        let mut child = testkit::command(testkit::current_exe());
        child.args([
            "--exact",
            "--nocapture",
            std::thread::current().name().unwrap(),
        ]);
        let outcome = testkit::run(child.env(IS_CHILD, "1").env("MIOPEN_DISABLE_CACHE", "1"));
        outcome.assert_success().assert_stderr("Some(Exiting)");
        return;
    }
    // SAFETY: the handler only waits.
    assert_eq!(unsafe { libc::atexit(linger) }, 0);
    let gpu = Gpu::new();
    let (miopen, mut y) = (gpu.miopen.clone(), gpu.random::<f32>(shape(&[1 << 10])));
    std::thread::spawn(move || {
        let mut scale = |len| miopen.scale(shape(&[len]).view_mut(&mut y.buffer)?, 2.0);
        eprintln!(
            "{:?}",
            (0..=10).cycle().find_map(|bits| scale(1 << bits).err())
        );
        HAS_STOPPED.store(1, SeqCst);
    });
    std::thread::sleep(Duration::from_millis(100));
}
