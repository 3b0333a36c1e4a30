//! Creating communicators.

use std::ffi::c_int;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;
use std::{env, ptr};

use hip::HipStream;
use hip::interop::{Library, make_room, without_captures};

use crate::comm::Place;
use crate::guard::{HandleGuard, OpenGroup, complete, enter_all, position};
use crate::owned::RawComm;
use crate::sys::{self, NCCL_COMM_NULL, ncclComm_t, ncclConfig_t};
use crate::{Comm, CommId, Error, Result, result};

/// RCCL fills tables for all ranks before it hears from any, so a wild count would exhaust the host.
const MAX_WORLD_SIZE: usize = 1 << 20;
/// With these RCCL lets ranks write to each other's buffers, so that a wrong count would overrun one.
const UNSOUND_VARIABLES: [&str; 2] = ["NCCL_GRAPH_REGISTER", "RCCL_MSCCLPP_ENABLE"];

/// How to create communicators, where [`Comm::from_rank`] and [`Comm::from_devices`] do not serve.
#[derive(Debug, Clone)]
#[must_use]
pub struct CommOptions {
    timeout: Duration,
}

impl Default for CommOptions {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(600),
        }
    }
}

impl CommOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how long to wait for the other ranks to join, which is also the communicators'
    /// [`timeout`](Comm::timeout). It is ten minutes unless set.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Joins the communicator of `world_size` ranks that meets at `id`, as each of `ranks`: a rank's
    /// number, and a stream of its device. It blocks until all ranks have joined, and returns this
    /// call's in the order given.
    ///
    /// # Errors
    ///
    /// If a rank is out of range, two have the same number or device, there are none or more than
    /// 2²⁰, or a stream [is being captured](without_captures). [`Error::TimedOut`] if the others do
    /// not come, and [`Error::Call`] if RCCL cannot reach them; what RCCL had allocated by then is
    /// leaked, as it cannot free half a communicator. Also if a device has less than 256 MiB free, or
    /// the environment [lets ranks write to each other](crate#what-the-ranks-must-agree-on).
    pub fn connect(
        &self,
        id: CommId,
        world_size: usize,
        ranks: impl IntoIterator<Item = (usize, Arc<HipStream>)>,
    ) -> Result<Vec<Comm>> {
        let ranks: Vec<_> = ranks.into_iter().collect();
        check_ranks(world_size, &ranks)?;
        check_variables()?;
        // Linked functions check nothing, and this finds a library of another install.
        sys::library()?;
        for (_, stream) in &ranks {
            make_room(stream.context(), RawComm::NAME, RawComm::ROOM_FOR_KERNELS)?;
            // Older releases of RCCL let the ranks of one process use each other's buffers directly.
            hip::interop::open_virtual_memory_to_peers(stream.context())?;
        }
        let world = digest(id);
        // RCCL copies synchronously as it starts, which would spoil any capture.
        without_captures(ranks[0].1.context(), || {
            let mut comms = Vec::with_capacity(ranks.len());
            let group = OpenGroup::start()?;
            let called = ranks.iter().try_for_each(|&(rank, ref stream)| {
                let place = Place {
                    world,
                    rank,
                    world_size,
                };
                comms.push(self.start(id, place, stream)?);
                Ok(())
            });
            let guards = enter_all(comms.iter())?;
            complete(&guards, called.and(group.end_in_time(&guards)))?;
            for guard in guards {
                guard.raw_comm().0.is_whole.store(true, Release);
            }
            Ok(comms)
        })
    }

    fn start(&self, id: CommId, place: Place, stream: &Arc<HipStream>) -> Result<Comm> {
        let context = stream.context();
        context.bind_to_thread()?;
        let mut config = ncclConfig_t {
            blocking: 0,
            ..sys::NCCL_CONFIG_INITIALIZER
        };
        let (rank, size) = (place.rank as c_int, place.world_size as c_int);
        let mut raw = NCCL_COMM_NULL;
        // SAFETY: RCCL reads the configuration and stores the handle before it returns. That is ours alone.
        let raw = unsafe {
            result::comm_init_rank_config(&mut raw, size, id.raw(), rank, &mut config)?;
            RawComm::new(raw, context.clone())
        };
        Comm::new(raw, place, stream.clone(), self.timeout)
    }
}

fn check_variables() -> Result<()> {
    for name in UNSOUND_VARIABLES {
        if env::var_os(name).is_some_and(|value| !value.is_empty() && value != "0") {
            let message = format!("{name} would let one rank overrun another's buffers; unset it");
            return Err(Error::invalid(message));
        }
    }
    Ok(())
}

fn check_ranks(world_size: usize, ranks: &[(usize, Arc<HipStream>)]) -> Result<()> {
    if ranks.is_empty() {
        return Err(Error::invalid("a communicator needs at least one device"));
    }
    if world_size > MAX_WORLD_SIZE {
        return Err(Error::invalid(format!(
            "a communicator has at most {MAX_WORLD_SIZE} ranks, not {world_size}"
        )));
    }
    for (index, &(rank, ref stream)) in ranks.iter().enumerate() {
        if rank >= world_size {
            return Err(Error::InvalidRank { rank, world_size });
        }
        for (other, others_stream) in &ranks[..index] {
            if *other == rank {
                return Err(Error::invalid(format!("rank {rank} is given twice")));
            }
            if others_stream.context() == stream.context() {
                return Err(Error::invalid(format!(
                    "ranks {other} and {rank} are both on device {}; each needs its own",
                    stream.context().ordinal()
                )));
            }
        }
    }
    Ok(())
}

/// The new communicator that a rank joins in a [split](Comm::split), and its place there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Split {
    color: Option<u32>,
    key: i32,
}

impl Split {
    /// Joins none.
    pub const NONE: Self = Self {
        color: None,
        key: 0,
    };

    /// Joins the ranks that name the same `color`, which is below 2³¹.
    pub const fn color(color: u32) -> Self {
        Self {
            color: Some(color),
            key: 0,
        }
    }

    /// The new ranks are numbered in the order of their keys, and then of their old ranks. The key is
    /// 0 unless set.
    #[must_use]
    pub const fn key(self, key: i32) -> Self {
        Self { key, ..self }
    }

    fn raw_color(self) -> Result<c_int> {
        let Some(color) = self.color else {
            return Ok(sys::NCCL_SPLIT_NOCOLOR);
        };
        let too_large = |_| Error::invalid(format!("a color is below 2^31, and {color} is not"));
        c_int::try_from(color).map_err(too_large)
    }
}

impl Comm {
    /// Creates a communicator of this process's devices alone, with one rank for each of `streams`.
    ///
    /// # Errors
    ///
    /// If two streams are on one device, and as [`CommOptions::connect`].
    #[doc(alias = "ncclCommInitAll")]
    pub fn from_devices(streams: impl IntoIterator<Item = Arc<HipStream>>) -> Result<Vec<Self>> {
        let ranks: Vec<_> = streams.into_iter().enumerate().collect();
        // An id that no one uses would keep listening.
        check_ranks(ranks.len(), &ranks)?;
        CommOptions::new().connect(CommId::new()?, ranks.len(), ranks)
    }

    /// Joins, as `rank` on the device of `stream`, the communicator of `world_size` ranks that meets at
    /// `id`. It blocks until all ranks have joined.
    ///
    /// # Errors
    ///
    /// As [`CommOptions::connect`].
    #[doc(alias = "ncclCommInitRank")]
    pub fn from_rank(
        stream: Arc<HipStream>,
        rank: usize,
        world_size: usize,
        id: CommId,
    ) -> Result<Self> {
        let mut comms = CommOptions::new().connect(id, world_size, [(rank, stream)])?;
        Ok(comms.remove(0))
    }

    /// Divides the ranks among new communicators, and returns this rank's, unless it joins
    /// [none](Split::NONE). Every rank must call it. It first [synchronizes](Self::synchronize).
    ///
    /// The new communicator starts with this one's stream and timeout, and may outlive it.
    ///
    /// # Errors
    ///
    /// If the color is too large, a stream [is being captured](without_captures), and as
    /// [any operation](Self#errors-of-every-operation).
    pub fn split(&self, split: Split) -> Result<Option<Self>> {
        Ok(Self::split_all([(self, split)])?.remove(0))
    }

    /// Like [`split`](Self::split), for all the ranks that one thread drives.
    ///
    /// # Errors
    ///
    /// Also if a rank is given twice.
    pub fn split_all<'a>(
        ranks: impl IntoIterator<Item = (&'a Self, Split)>,
    ) -> Result<Vec<Option<Self>>> {
        let ranks: Vec<_> = ranks.into_iter().collect();
        let Some((first, _)) = ranks.first() else {
            return Ok(Vec::new());
        };
        for (comm, split) in &ranks {
            split.raw_color()?;
            comm.synchronize()?;
        }
        let mut guards = enter_all(ranks.iter().map(|&(comm, _)| comm))?;
        if guards.len() < ranks.len() {
            return Err(Error::invalid("a rank can take only one part in a split"));
        }
        let children = without_captures(first.context(), || split_raw(&guards, &ranks))?;
        let adopt = |(&(parent, split), child): (&(&Self, Split), ncclComm_t)| {
            let at = position(&guards, parent);
            let usage = guards[at].locked.state_mut();
            usage.splits += 1;
            if child.is_null() {
                return Ok(None);
            }
            // SAFETY: the new communicator is whole and of its parent's device, and is ours alone.
            let (place, raw) = unsafe {
                let place = Place {
                    world: digest((parent.place.world, usage.splits, split.color)),
                    rank: result::comm_user_rank(child)? as usize,
                    world_size: result::comm_count(child)? as usize,
                };
                (place, RawComm::new(child, parent.context().clone()))
            };
            raw.0.is_whole.store(true, Release);
            Self::new(raw, place, parent.stream(), parent.timeout()).map(Some)
        };
        // All are adopted before any failure is returned, so that the others are destroyed.
        let comms = Vec::from_iter(ranks.iter().zip(children).map(adopt));
        comms.into_iter().collect()
    }
}

/// Returns each rank's new communicator, or null if it joins none.
fn split_raw(guards: &[HandleGuard<'_>], ranks: &[(&Comm, Split)]) -> Result<Vec<ncclComm_t>> {
    // RCCL stores the handles from another thread, when they are ready.
    let slots = Vec::from_iter(ranks.iter().map(|_| AtomicPtr::default()));
    let group = OpenGroup::start()?;
    let mut parts = ranks.iter().zip(&slots);
    let called = parts.try_for_each(|((comm, split), slot)| {
        let (parent, color) = (guards[position(guards, comm)].handle()?, split.raw_color()?);
        // SAFETY: the parent is locked, and the slot lives until RCCL is done with it.
        unsafe { result::comm_split(parent, color, split.key, slot.as_ptr(), ptr::null_mut()) }
    });
    if let Err(error) = complete(guards, called.and(group.end_in_time(guards))) {
        // Aborting does not wait for RCCL's threads for ever, so they may still write there.
        std::mem::forget(slots);
        return Err(error);
    }
    Ok(slots.iter().map(|slot| slot.load(Acquire)).collect())
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
