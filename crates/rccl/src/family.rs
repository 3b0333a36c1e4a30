//! The ranks of one communicator that live in this process.
//!
//! Their kernels write straight into each other's RCCL buffers, and aborting a rank frees its buffers
//! as soon as its own device is idle. So they are aborted together, and each device is first made to
//! wait for the work of all.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, OnceLock, TryLockError, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use hip::interop::Retained;

use crate::comm::lock;
use crate::guard::{Usage, poll};
use crate::owned::{OwnedComm, PATIENCE, STUCK};

/// By the number that all ranks of a communicator share.
static FAMILIES: Mutex<Vec<(u64, Weak<Family>)>> = Mutex::new(Vec::new());

#[derive(Default)]
pub(crate) struct Family {
    members: Mutex<Vec<Arc<Member>>>,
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

pub(crate) struct Member {
    pub(crate) handle: Retained<OwnedComm>,
    /// Its lock also guards all that is behind the handle, and comes before the stream's.
    pub(crate) usage: Mutex<Usage>,
    /// The holder of that lock may be about to queue work.
    pub(crate) is_busy: AtomicBool,
}

impl Family {
    pub(crate) fn join(world: u64, handle: Retained<OwnedComm>) -> (Arc<Self>, Arc<Member>) {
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
        let member = Arc::new(Member {
            handle,
            usage: Mutex::new(Usage::new()),
            is_busy: AtomicBool::new(false),
        });
        lock(&family.members).push(member.clone());
        (family, member)
    }

    pub(crate) fn is_aborting(&self) -> bool {
        self.is_aborting.load(SeqCst)
    }

    fn members(&self) -> Vec<Arc<Member>> {
        lock(&self.members).clone()
    }

    /// Aborts the members whose lock this thread does not hold. A holder aborts its own.
    pub(crate) fn abort_unlocked(&self, patience: Duration) {
        let members = self.members();
        // One whose guard a caller keeps for raw calls may stay, but can do no more through this crate.
        let _ = poll(patience, || {
            self.interrupt();
            for member in &members {
                let usage = member.usage.try_lock();
                if !matches!(usage, Err(TryLockError::WouldBlock)) {
                    // SAFETY: the member is locked, poisoned or not.
                    unsafe { self.abort_locked(member) };
                }
            }
            Ok(members.iter().all(|member| member.handle.raw().is_none()))
        });
    }

    /// # Safety
    ///
    /// This thread must hold the member's lock.
    pub(crate) unsafe fn abort_locked(&self, member: &Member) {
        if member.handle.raw().is_none() {
            return;
        }
        let holders = self.begin_abort();
        // They wait for room in the queues, which only stopping the stuck ranks can make.
        let _ = poll(PATIENCE, || {
            self.interrupt();
            Ok(holders.are_finished())
        });
        // SAFETY: the caller's promise, and the holders are this family's.
        unsafe { member.handle.abort(holders.clone()) };
    }

    /// Aborts the members whose holders are stuck in a call, which frees those threads.
    pub(crate) fn interrupt(&self) {
        let holders = self.begin_abort();
        let members = self.members();
        // SAFETY: the holders are this family's.
        let interrupted = members
            .iter()
            .map(|member| unsafe { member.handle.interrupt(holders.clone()) });
        // All are started before any is waited for.
        drop(Vec::from_iter(interrupted));
    }

    /// Refuses all further work, and keeps every device from being idle before the queued work is done.
    fn begin_abort(&self) -> &Holders {
        self.holders.get_or_init(|| {
            self.is_aborting.store(true, SeqCst);
            let members = self.members();
            for member in &members {
                member
                    .handle
                    .revoke("its RCCL communicator has been aborted");
            }
            if members.len() == 1 {
                return Holders::default();
            }
            // A holder that is still busy then is stuck.
            let _ = poll(STUCK, || {
                Ok(!members.iter().any(|member| member.is_busy.load(SeqCst)))
            });
            let hold_back = |member: &Arc<Member>| {
                let (member, members) = (member.clone(), members.clone());
                let body = move || {
                    for context in members.iter().map(|other| other.handle.context()) {
                        context.record_err(member.handle.order_before(&context.default_stream()));
                    }
                };
                // On a thread, as it blocks if a queue is full.
                thread::Builder::new()
                    .name("rccl-abort".into())
                    .spawn(body)
                    .ok()
            };
            let holders = Holders(Arc::new(members.iter().filter_map(hold_back).collect()));
            holders.wait(STUCK);
            holders
        })
    }
}
