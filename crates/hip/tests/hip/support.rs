//! What the tests share.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};

use hip::{
    DevicePtr, DevicePtrMut, HipContext, HipFunction, HipModule, HipStream, Hsaco, LaunchConfig,
};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// Asserts that `$result` is an error that matches `$pattern`.
macro_rules! assert_err {
    ($result:expr, $pattern:pat $(if $guard:expr)?) => {
        match $result {
            Err($pattern) $(if $guard)? => {}
            other => panic!("expected {}, got {:?}", stringify!($pattern), other.map(drop)),
        }
    };
}
pub(crate) use assert_err;

pub(crate) fn device(ordinal: usize) -> Arc<HipContext> {
    HipContext::new(ordinal).unwrap()
}

pub(crate) fn new_stream() -> Arc<HipStream> {
    device(0).new_stream().unwrap()
}

pub(crate) fn new_streams<const N: usize>() -> [Arc<HipStream>; N] {
    std::array::from_fn(|_| new_stream())
}

pub(crate) const MIB: usize = 1 << 20;

/// A buffer that the test does not read before it has written it.
pub(crate) fn uninit(stream: &HipStream, bytes: usize) -> hip::Result<hip::HipSlice<u8>> {
    // SAFETY: the caller reads nothing that it has not written.
    unsafe { stream.alloc(bytes) }
}

pub(crate) fn code() -> &'static Hsaco {
    static CODE: OnceLock<Hsaco> = OnceLock::new();
    CODE.get_or_init(|| hiprtc::compile(include_str!("kernels.hip"), device(0).target()).unwrap())
}

/// A fresh copy of the test kernels, with globals of its own.
pub(crate) fn module(context: &HipContext) -> Arc<HipModule> {
    context.load_module(code()).unwrap()
}

pub(crate) fn kernel(context: &HipContext, name: &str) -> HipFunction {
    module(context).load_function(name).unwrap()
}

pub(crate) fn random_words(seed: u64, len: usize) -> Vec<u32> {
    let mut rng = StdRng::seed_from_u64(seed);
    (0..len).map(|_| rng.random()).collect()
}

/// Launches `function`, which is the kernel `mix`.
pub(crate) fn mix(
    stream: &HipStream,
    function: &HipFunction,
    salt: u32,
    src: &impl DevicePtr<u32>,
    dst: &mut impl DevicePtrMut<u32>,
) -> hip::Result<()> {
    let n = u32::try_from(src.len().min(dst.len())).unwrap();
    let mut launch = stream.launch_builder(function);
    launch.arg(n).arg(salt).arg(src).arg(dst);
    // SAFETY: the kernel stays inside the first `n` elements, and writes only `dst`.
    unsafe { launch.launch(LaunchConfig::new(n.div_ceil(32), 32)) }
}

/// What [`mix`] does, on the host.
pub(crate) fn mix_on_host(salt: u32, src: &[u32], dst: &mut [u32]) {
    for (dst, src) in dst.iter_mut().zip(src) {
        *dst = dst.wrapping_mul(31).wrapping_add(*src).wrapping_add(salt);
    }
}

/// Runs `body` in a process of its own, where every stream has a hardware queue to itself.
#[track_caller]
pub(crate) fn alone(body: impl FnOnce()) {
    alone_with(&[], body);
}

#[track_caller]
pub(crate) fn alone_with(variables: &[(&str, &str)], body: impl FnOnce()) {
    let queues = [
        ("GPU_MAX_HW_QUEUES", "24"),
        ("CUDA_DEVICE_MAX_CONNECTIONS", "32"),
    ];
    testkit::isolated(&[&queues, variables].concat(), body).assert_success();
}

/// Runs `body` [`alone`], with the cache on.
#[track_caller]
pub(crate) fn cached(body: impl FnOnce()) {
    alone_with(&[("ROCM_RS_NO_CACHE", "0")], body);
}

/// Holds up a stream until it is dropped. It blocks HIP's one thread for callbacks, so use it
/// [`alone`].
pub(crate) struct Gate {
    _open_on_drop: Sender<()>,
}

impl Gate {
    pub(crate) fn on(stream: &HipStream) -> Self {
        let (_open_on_drop, closed) = channel();
        stream
            .launch_host_fn(move || closed.iter().for_each(drop))
            .unwrap();
        Self { _open_on_drop }
    }

    /// Opens after the other streams have had time to run ahead, if anything lets them.
    pub(crate) fn open_late(self) {
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
}

/// Makes a stream's first use, which may wait for the device, happen now.
pub(crate) fn warm(stream: &HipStream, mixer: &HipFunction) {
    let (x, mut y) = (
        stream.clone_htod(&[0; 8]).unwrap(),
        stream.alloc_zeros(8).unwrap(),
    );
    stream.fill(&mut y, 0x0102_0304).unwrap();
    stream.memcpy_dtod(&x, &mut y).unwrap();
    mix(stream, mixer, 0, &x, &mut y).unwrap();
    stream.clone_dtoh(&y).unwrap();
}

/// Streams that have run [`mix`] once, and that kernel.
pub(crate) fn warm_streams<const N: usize>() -> ([Arc<HipStream>; N], HipFunction) {
    let (streams, mixer) = (new_streams(), kernel(&device(0), "mix"));
    streams.iter().for_each(|stream| warm(stream, &mixer));
    (streams, mixer)
}

/// Waits for something that happens in the background.
#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !holds() {
        assert!(
            start.elapsed().as_secs() < 60,
            "not within a minute: {what}"
        );
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}
