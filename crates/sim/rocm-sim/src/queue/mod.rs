//! Queues. Each has a thread, as a kernel may spin until another queue's kernel has run.

pub(crate) mod copy;
mod delay;
mod fault;
mod packet;
mod ring;

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{self, JoinHandle};

use rocm_sim_isa::{Device, Dispatch, FaultKind, Region};

use self::delay::Delays;
use self::fault::Failure;
use self::packet::{Command, Packet};
pub(crate) use self::ring::Descriptor;
use self::ring::Ring;
use crate::check::order::Clock;
use crate::check::{verdict, work};
use crate::loader::CodeObject;
use crate::signal::{self, POLL_INTERVAL, SignalHandle, Watch};
use crate::status::{Result, Status};
use crate::sync::Mutex;
use crate::topology::{Gpu, machine};
use crate::{clock, memory};

pub(crate) const MAX_SIZE: u32 = 1 << 17;
pub(crate) const MIN_SIZE: u32 = 64;
/// The `hsa_queue_type_t` of a queue whose kernels need all their workgroups side by side.
const COOPERATIVE: u32 = 2;

static QUEUES: Mutex<Vec<(Arc<Queue>, JoinHandle<()>)>> = Mutex::new(Vec::new());
static NEXT_ID: AtomicU64 = AtomicU64::new(0);

/// Called with the cause and the queue's address when a packet fails.
pub(crate) type ErrorCallback = Box<dyn Fn(Status, u64) + Send + Sync>;

struct Queue {
    gpu: Gpu,
    ring: Ring,
    cooperative: bool,
    on_error: ErrorCallback,
    /// No more kernels run, but packets still complete, so that nothing waits for ever.
    halted: AtomicBool,
    destroyed: AtomicBool,
    /// How many packets are over, their signals included.
    completed: AtomicU64,
}

/// Starts a queue, and returns the address of its descriptor.
pub(crate) fn create(gpu: Gpu, kind: u32, size: u32, on_error: ErrorCallback) -> Result<u64> {
    if !size.is_power_of_two() || size > MAX_SIZE || kind > COOPERATIVE {
        return Err(Status::INVALID_ARGUMENT);
    }
    let id = NEXT_ID.fetch_add(1, Relaxed);
    let queue = Arc::new(Queue {
        gpu,
        ring: Ring::new(kind, size.max(MIN_SIZE), id)?,
        cooperative: kind == COOPERATIVE,
        on_error,
        halted: AtomicBool::new(false),
        destroyed: AtomicBool::new(false),
        completed: AtomicU64::new(0),
    });
    let (address, served) = (queue.ring.address(), queue.clone());
    let builder = thread::Builder::new().name(format!("rocm-sim q{id}"));
    let thread = builder.spawn(move || served.serve(Delays::new(id)));
    let thread = thread.map_err(|_| Status::OUT_OF_RESOURCES)?;
    QUEUES.lock().push((queue, thread));
    Ok(address)
}

/// Ends the queue at `address`, and whatever it is running.
pub(crate) fn destroy(address: u64) -> Result {
    let mut queues = QUEUES.lock();
    let index = queues
        .iter()
        .position(|(queue, _)| queue.ring.address() == address);
    let (queue, thread) = queues.swap_remove(index.ok_or(Status::INVALID_QUEUE)?);
    drop(queues);

    queue.halted.store(true, SeqCst);
    queue.destroyed.store(true, SeqCst);
    thread.thread().unpark();
    // The error callback may end the process, whose exit handlers then come here on this thread.
    if thread.thread().id() != thread::current().id() {
        thread.join().map_err(|_| Status::ERROR)?;
    }
    Ok(())
}

/// Whether every queue has completed all that it was given.
fn all_idle() -> bool {
    let is_idle = |queue: &Queue| queue.completed.load(SeqCst) as i64 > queue.ring.doorbell.load();
    QUEUES.lock().iter().all(|(queue, _)| is_idle(queue))
}

impl Queue {
    fn serve(&self, mut delays: Delays) {
        let _doorbell = self.ring.doorbell.watch(thread::current());
        let mut index = 0;
        let mut known = Clock::new();
        while !self.destroyed.load(SeqCst) {
            let Some(packet) = self.ring.packet(index) else {
                thread::park();
                continue;
            };
            thread::sleep(delays.next());
            let start = clock::now();
            (self.ring.doorbell.knowledge).answer(index as i64, &mut known);
            let execute = || self.execute(packet, index, &mut known);
            let result = panic::catch_unwind(AssertUnwindSafe(execute));
            let bug = |_| Err(Failure::new(Status::EXCEPTION, "the simulator has a bug"));
            if let Err(failure) = result.unwrap_or_else(bug) {
                self.fail(&failure);
            }
            self.ring.retire(index);
            index += 1;
            if let Some(signal) = packet_signal(packet.completion_signal()) {
                signal.complete(start, &known);
            }
            self.completed.store(index, SeqCst);
        }
    }

    fn execute(&self, packet: Packet, index: u64, known: &mut Clock) -> Result<(), Failure> {
        match packet.command() {
            Command::Kernel(dispatch) => return self.run(dispatch, index, known),
            Command::WaitAll(signals) => {
                for signal in signals {
                    self.wait_for_any(&[signal], known, |value| value == 0);
                }
            }
            Command::WaitAny(signals) => self.wait_for_any(&signals, known, |value| value == 0),
            Command::WaitValue {
                signal,
                mask,
                condition,
                operand,
            } => {
                self.wait_for_any(&[signal], known, |value| {
                    condition.holds(value & mask, operand)
                });
            }
            Command::Unknown { header } => {
                let message = format!("unknown packet with the header {header:#x}");
                return Err(Failure::new(Status::INVALID_PACKET_FORMAT, message));
            }
        }
        Ok(())
    }

    fn wait_for_any(&self, signals: &[u64], known: &mut Clock, done: impl Fn(i64) -> bool) {
        let signals = signals.iter().filter_map(|&handle| packet_signal(handle));
        let watches = Vec::from_iter(signals.map(|signal| signal.watch(thread::current())));
        let over = || watches.is_empty() || watches.iter().map(Watch::value).any(&done);
        while !over() && !self.destroyed.load(SeqCst) {
            thread::park_timeout(POLL_INTERVAL);
        }
        (watches.iter()).for_each(|watch| watch.knowledge().pass_to(known));
    }

    fn run<'a>(
        &'a self,
        mut dispatch: Dispatch<'a>,
        index: u64,
        known: &mut Clock,
    ) -> Result<(), Failure> {
        if self.halted.load(SeqCst) {
            return Ok(());
        }
        let object = CodeObject::at(dispatch.kernel_object).ok_or_else(|| {
            let address = dispatch.kernel_object;
            let place = memory::explain(address, self.gpu);
            let message = format!("no kernel is loaded at {address:#x}, which is {place}");
            Failure::new(Status::MEMORY_APERTURE_VIOLATION, message)
        })?;
        dispatch.packet_address = self.ring.packet_address(index);
        dispatch.queue_address = self.ring.address();
        dispatch.dispatch_id = index;
        dispatch.cooperative = self.cooperative;
        dispatch.cancel = Some(&self.halted);
        dispatch.order_seed = machine().ok().and_then(|machine| machine.config.order_seed);
        match work::run_kernel(&object, &dispatch, self.gpu, known) {
            Err(fault) if fault.kind != FaultKind::Cancelled => {
                Err(Failure::of_kernel(&fault, &object, &dispatch, self.gpu))
            }
            _ => Ok(()),
        }
    }

    /// Reports a failure and halts every queue, since any kernel may be spinning for this one.
    fn fail(&self, failure: &Failure) {
        crate::report(format_args!("{}: {}", self.gpu, failure.message));
        verdict::count_mistake();
        fault::drain_at_exit();
        // HIP must know before any work appears to complete.
        fault::without_core_dumps(|| (self.on_error)(failure.status, self.ring.address()));
        for (queue, _) in QUEUES.lock().iter() {
            queue.halted.store(true, SeqCst);
        }
    }
}

fn packet_signal(handle: u64) -> SignalHandle {
    // SAFETY: HSA requires that of the signal fields of a packet.
    unsafe { signal::from_address(handle) }
}

impl Device for Gpu {
    fn region(&self, address: u64) -> Option<Region> {
        memory::resolve(address, Some(*self)).map(memory::Extent::into_region)
    }

    fn interrupt(&self, _event: u32) {
        signal::interrupt();
    }
}
