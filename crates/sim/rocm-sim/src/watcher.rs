//! A thread that runs jobs once their signals allow it.

use std::sync::{Arc, mpsc};
use std::thread::{self, Thread};
use std::time::Duration;

use crate::signal::{POLL_INTERVAL, Signal, Watch};
use crate::status::{Result, Status};
use crate::sync::Mutex;

/// Runs signal handlers. One thread, as in AMD's runtime: a callback that blocks holds up the rest.
pub(crate) static HANDLERS: Watcher = Watcher::new("rocm-sim events");

/// What became of a job when it was polled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    Done,
    /// To be polled again when one of its signals changes.
    Waiting,
    /// To be polled again after this long.
    Delayed(Duration),
}

type Job = Box<dyn FnMut() -> Progress + Send>;

/// Polls its jobs in the order of their arrival, holding no lock. The thread starts on first use.
pub(crate) struct Watcher {
    name: &'static str,
    running: Mutex<Option<Running>>,
}

#[derive(Clone)]
struct Running {
    thread: Thread,
    arrivals: Arc<Mutex<Vec<Job>>>,
}

impl Watcher {
    pub(crate) const fn new(name: &'static str) -> Self {
        let running = Mutex::new(None);
        Self { name, running }
    }

    /// Has `job` polled with the current values of `signals`, until it is done.
    pub(crate) fn submit(
        &self,
        signals: impl IntoIterator<Item = &'static Signal>,
        mut job: impl FnMut(&[Watch]) -> Progress + Send + 'static,
    ) -> Result {
        let Running { thread, arrivals } = self.start()?;
        let watches = Vec::from_iter(signals.into_iter().map(|s| s.watch(thread.clone())));
        arrivals.lock().push(Box::new(move || job(&watches)));
        thread.unpark();
        Ok(())
    }

    /// Waits, for at most `limit`, until each job that is here now has been polled again. None runs after that.
    pub(crate) fn finish(&self, limit: Duration) {
        let (sender, receiver) = mpsc::channel();
        let last = move |_: &[Watch]| {
            let _ = sender.send(());
            loop {
                thread::park();
            }
        };
        if self.submit([], last).is_ok() {
            let _ = receiver.recv_timeout(limit);
        }
    }

    fn start(&self) -> Result<Running> {
        let mut slot = self.running.lock();
        if let Some(running) = &*slot {
            return Ok(running.clone());
        }
        let arrivals = Arc::<Mutex<Vec<Job>>>::default();
        let theirs = arrivals.clone();
        // Handlers run the program's callbacks, which expect the stack of a C thread.
        let builder = thread::Builder::new()
            .name(self.name.into())
            .stack_size(8 << 20);
        let handle = builder.spawn(move || serve(&theirs));
        let thread = handle
            .map_err(|_| Status::OUT_OF_RESOURCES)?
            .thread()
            .clone();
        Ok(slot.insert(Running { thread, arrivals }).clone())
    }
}

fn serve(arrivals: &Mutex<Vec<Job>>) {
    let mut jobs = Vec::new();
    loop {
        jobs.append(&mut arrivals.lock());
        let mut sleep = POLL_INTERVAL;
        jobs.retain_mut(|job| {
            let progress = job();
            match progress {
                // A job that waited may have used up the token of an `unpark` meant for this loop.
                Progress::Done => sleep = Duration::ZERO,
                Progress::Delayed(time) => sleep = sleep.min(time),
                Progress::Waiting => {}
            }
            progress != Progress::Done
        });
        if jobs.is_empty() && !sleep.is_zero() {
            thread::park();
        } else if !sleep.is_zero() {
            thread::park_timeout(sleep);
        }
    }
}
