//! The ranks of one communicator that live in this process.
//!
//! Their kernels write straight into each other's RCCL buffers, and aborting a rank frees its buffers
//! as soon as its own device is idle. So they are aborted together, and each device is first made to
//! wait for the work of all.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use hip::interop::{Handle, Library, Locked, Owned, Retained, lock};

use crate::guard::poll;
use crate::owned::{PATIENCE, RawComm, STUCK};

/// By the number that all ranks of a communicator share.
static FAMILIES: Mutex<Vec<(u64, Weak<Family>)>> = Mutex::new(Vec::new());

#[derive(Default)]
pub(crate) struct Family {
    members: Mutex<Vec<Arc<Handle<RawComm>>>>,
    /// Tells the holders of the members' locks to stop waiting.
    is_aborting: AtomicBool,
    /// Set once an abort has begun.
    holders: OnceLock<Holders>,
}

/// The threads that make each device wait for the work of all. No rank may be freed before they finish.
#[derive(Clone, Default)]
pub(crate) struct Holders(Arc<Vec<JoinHandle<()>>>);

impl Holders {
    fn are_finished(&self) -> bool {
        self.0.iter().all(JoinHandle::is_finished)
    }

    pub(crate) fn wait(&self, timeout: Duration) {
        let _ = poll(timeout, || Ok(self.are_finished()));
    }
}

impl Family {
    pub(crate) fn join(world: u64, member: Arc<Handle<RawComm>>) -> Arc<Self> {
        let mut families = lock(&FAMILIES);
        families.retain(|(_, family)| family.strong_count() > 0);
        let known = families
            .iter()
            .find_map(|(id, family)| family.upgrade().filter(|_| *id == world));
        let family = known.unwrap_or_else(|| {
            let family = Arc::default();
            families.push((world, Arc::downgrade(&family)));
            family
        });
        lock(&family.members).push(member);
        family
    }

    pub(crate) fn is_aborting(&self) -> bool {
        self.is_aborting.load(SeqCst)
    }

    /// Aborts the members whose lock this thread does not hold. A holder aborts its own.
    pub(crate) fn abort_unlocked(&self, patience: Duration) {
        let members = lock(&self.members).clone();
        // One whose guard a caller keeps for raw calls may stay, but can do no more through this crate.
        let _ = poll(patience, || {
            self.interrupt();
            for locked in members.iter().filter_map(|member| member.try_lock()) {
                self.abort_locked(&locked);
            }
            Ok(members.iter().all(|rank| rank.library().raw().is_none()))
        });
    }

    /// Aborts `member`, which is one of this family's.
    pub(crate) fn abort_locked(&self, member: &Locked<'_, RawComm>) {
        if member.raw().is_none() {
            return;
        }
        let holders = self.begin_abort();
        // They wait for room in the queues, which only stopping the stuck ranks can make.
        let _ = poll(PATIENCE, || {
            self.interrupt();
            Ok(holders.are_finished())
        });
        // SAFETY: the member is locked, and the holders are its family's.
        unsafe { member.library().abort(holders.clone()) };
    }

    /// Aborts the members whose holders are stuck in a call, which frees those threads.
    pub(crate) fn interrupt(&self) {
        let (holders, comms) = (self.begin_abort(), self.raw_comms());
        // SAFETY: the holders are this family's.
        let interrupt = |at: usize| unsafe { comms[at].interrupt(holders.clone()) };
        // All are started before any is waited for.
        drop(Vec::from_iter((0..comms.len()).map(interrupt)));
    }

    fn raw_comms(&self) -> Vec<Retained<Owned<RawComm>>> {
        Vec::from_iter(lock(&self.members).iter().map(|member| member.library()))
    }

    /// Refuses all further work, and keeps every device from being idle before the queued work is done.
    fn begin_abort(&self) -> &Holders {
        self.holders.get_or_init(|| {
            self.is_aborting.store(true, SeqCst);
            let comms = self.raw_comms();
            for comm in &comms {
                comm.revoke("its RCCL communicator has been aborted");
            }
            if comms.len() == 1 {
                return Holders::default();
            }
            // A holder of a lock that is still busy after this is stuck.
            let is_busy = || comms.iter().any(|comm| comm.0.is_busy.load(SeqCst));
            let _ = poll(STUCK, || Ok(!is_busy()));
            let hold_back = |comm: &Retained<Owned<RawComm>>| {
                let (comm, comms) = (comm.clone(), comms.clone());
                let body = move || {
                    for context in comms.iter().map(Retained::context) {
                        context.record_err(comm.order_before(&context.default_stream()));
                    }
                };
                // On a thread, as it blocks if a queue is full.
                let thread = thread::Builder::new().name("rccl-abort".into());
                thread.spawn(body).ok()
            };
            let holders = Holders(Arc::new(comms.iter().filter_map(hold_back).collect()));
            holders.wait(STUCK);
            holders
        })
    }
}
