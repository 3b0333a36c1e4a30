//! Signals and their handlers. Every operation is sequentially consistent, whatever its name asks.

use std::ffi::c_void;
use std::time::Duration;

use super::{Out, UserData, call};
use crate::signal::{Condition, Kind, Signal, SignalHandle};
use crate::status::{Result, Status};
use crate::topology::AgentHandle;
use crate::watcher::{HANDLERS, Progress};

fn valid(signal: SignalHandle) -> Result<&'static Signal> {
    signal.ok_or(Status::INVALID_SIGNAL)
}

/// Hands the host a signal's `value`, from which it may learn that work has ended.
fn seen(signal: &Signal, value: i64) -> i64 {
    signal.knowledge.pass_to_host();
    value
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_create(
    value: i64,
    _count: u32,
    _consumers: *const c_void,
    signal: Out<&Signal>,
) -> Status {
    call(|| signal.set(Signal::create(Kind::User, value)))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_create(
    value: i64,
    count: u32,
    consumers: *const c_void,
    _attributes: u64,
    signal: Out<&Signal>,
) -> Status {
    hsa_signal_create(value, count, consumers, signal)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_destroy(signal: SignalHandle) -> Status {
    call(|| valid(signal)?.release())
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_value_pointer(signal: SignalHandle, value: Out<*mut i64>) -> Status {
    call(|| value.set(valid(signal)?.value_pointer()))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_load_relaxed(signal: &Signal) -> i64 {
    seen(signal, signal.load())
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_load_scacquire(signal: &Signal) -> i64 {
    seen(signal, signal.load())
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_store_relaxed(signal: &Signal, value: i64) {
    signal.store(value);
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_store_screlease(signal: &Signal, value: i64) {
    signal.store(value);
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_silent_store_relaxed(signal: &Signal, value: i64) {
    signal.store(value);
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_add_relaxed(signal: &Signal, amount: i64) {
    signal.add(amount);
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_subtract_relaxed(signal: &Signal, amount: i64) {
    signal.add(amount.wrapping_neg());
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_wait_scacquire(
    signal: &'static Signal,
    condition: Condition,
    operand: i64,
    timeout: u64,
    _how: u32,
) -> i64 {
    let holds = |value| condition.holds(value, operand);
    seen(signal, signal.wait(Duration::from_nanos(timeout), holds))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_async_handler(
    signal: SignalHandle,
    condition: Condition,
    operand: i64,
    handler: Option<extern "C" fn(i64, UserData) -> bool>,
    data: UserData,
) -> Status {
    call(|| {
        let handler = handler.ok_or(Status::INVALID_ARGUMENT)?;
        let signal = valid(signal)?;
        HANDLERS.submit([signal], move |signals| {
            let value = signals[0].value();
            if !condition.holds(value, operand) {
                Progress::Waiting
            } else if handler(seen(signal, value), data) {
                Progress::Delayed(Duration::ZERO)
            } else {
                Progress::Done
            }
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_async_function(
    function: Option<extern "C" fn(UserData)>,
    data: UserData,
) -> Status {
    call(|| {
        let function = function.ok_or(Status::INVALID_ARGUMENT)?;
        HANDLERS.submit([], move |_| {
            function(data);
            Progress::Done
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_profiling_get_dispatch_time(
    _agent: AgentHandle,
    signal: SignalHandle,
    times: Out<[u64; 2]>,
) -> Status {
    hsa_amd_profiling_get_async_copy_time(signal, times)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_profiling_get_async_copy_time(
    signal: SignalHandle,
    times: Out<[u64; 2]>,
) -> Status {
    call(|| times.set(valid(signal)?.times()))
}
