//! The communicator that the tests share, since RCCL takes seconds to make one.

use std::array;
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock};
use std::time::Duration;

use hip::{HipContext, HipSlice, HipStream, Pod};
use rand::RngExt;
use rand::rngs::StdRng;
use rccl::{Comm, Group};

/// Lets a test that would hang fail instead.
pub(crate) const LONG: Duration = Duration::from_secs(200);

/// Every test takes this first. Kernels of two communicators that wait on each other's devices could
/// deadlock, as HIP's streams share a few queues.
pub(crate) fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    static LOOPBACK: Once = Once::new();
    let turn = hip::interop::lock(&TURN);
    LOOPBACK.call_once(|| {
        for (name, value) in [
            ("NCCL_SOCKET_IFNAME", "lo"),
            ("NCCL_IB_DISABLE", "1"),
            ("NCCL_RAS_ENABLE", "0"),
            ("NCCL_NET_PLUGIN", "none"),
        ] {
            // SAFETY: no test has got past its first line, so no C code is reading the environment.
            unsafe { std::env::set_var(name, value) };
        }
    });
    turn
}

pub(crate) fn stream(ordinal: usize) -> Arc<HipStream> {
    HipContext::new(ordinal).unwrap().new_stream().unwrap()
}

/// Two ranks, on devices 0 and 1.
pub(crate) struct World(pub(crate) [Comm; 2]);

impl World {
    pub(crate) fn shared() -> (MutexGuard<'static, ()>, &'static Self) {
        static SHARED: OnceLock<World> = OnceLock::new();
        (turn(), SHARED.get_or_init(Self::new))
    }

    pub(crate) fn new() -> Self {
        let comms = Comm::from_devices([stream(0), stream(1)]).unwrap();
        comms.iter().for_each(|comm| comm.set_timeout(LONG));
        Self(comms.try_into().unwrap())
    }

    pub(crate) fn upload<T: Pod>(&self, data: &[Vec<T>; 2]) -> [HipSlice<T>; 2] {
        array::from_fn(|rank| self.0[rank].stream().clone_htod(&data[rank]).unwrap())
    }

    pub(crate) fn zeros<T: Pod>(&self, len: usize) -> [HipSlice<T>; 2] {
        self.0
            .each_ref()
            .map(|comm| comm.stream().alloc_zeros(len).unwrap())
    }

    pub(crate) fn download<T: Pod>(&self, buffers: &[HipSlice<T>; 2]) -> [Vec<T>; 2] {
        self.0.iter().for_each(|comm| comm.synchronize().unwrap());
        array::from_fn(|rank| self.0[rank].stream().clone_dtoh(&buffers[rank]).unwrap())
    }

    /// Runs one group, to which `add` adds each rank's part.
    pub(crate) fn each<'a, T>(
        &'a self,
        buffers: &'a mut [HipSlice<T>; 2],
        add: impl Fn(&mut Group<'a>, &'a Comm, &'a mut HipSlice<T>) -> rccl::Result<()>,
    ) -> rccl::Result<()> {
        rccl::group(|group| {
            self.0
                .iter()
                .zip(buffers)
                .try_for_each(|(comm, at)| add(group, comm, at))
        })
    }

    #[track_caller]
    pub(crate) fn assert_works(&self) {
        let mut buffers = self.upload(&[vec![1, 2], vec![30, 40]]);
        let sum = rccl::ReduceOp::Sum;
        self.each(&mut buffers, |group, comm, at| {
            group.all_reduce_in_place(comm, at, sum)
        })
        .unwrap();
        assert_eq!(self.download(&buffers), [[31, 42]; 2]);
    }
}

/// Random data for each rank.
pub(crate) fn random(rng: &mut StdRng, len: usize) -> [Vec<u32>; 2] {
    array::from_fn(|_| (0..len).map(|_| rng.random()).collect())
}

pub(crate) fn sum([a, b]: &[Vec<u32>; 2]) -> Vec<u32> {
    a.iter().zip(b).map(|(a, b)| a.wrapping_add(*b)).collect()
}

/// The kinds of 8-bit floats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fp8 {
    Ocp,
    Fnuz,
}

impl Fp8 {
    /// The kind for which the rank's device has instructions.
    pub(crate) fn of(comm: &Comm) -> Option<Self> {
        match comm.context().target().processor() {
            "gfx950" | "gfx1200" | "gfx1201" => Some(Self::Ocp),
            "gfx942" => Some(Self::Fnuz),
            _ => None,
        }
    }
}
