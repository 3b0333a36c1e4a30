//! AQL packets: the 64-byte commands in a queue.

use rocm_sim_isa::Dispatch;

use crate::signal::Condition;

pub(super) const SIZE: u64 = 64;
/// The type of a slot that holds no packet.
pub(super) const INVALID: u8 = 1;

const VENDOR: u8 = 0;
const KERNEL_DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;
const BARRIER_OR: u8 = 5;
const AMD_BARRIER_VALUE: u8 = 2;

/// Signals appear as their handles, of which 0 stands for none.
#[derive(Debug)]
pub(super) enum Command<'a> {
    Kernel(Dispatch<'a>),
    /// Waits until all of the signals are 0.
    WaitAll([u64; 5]),
    /// Waits until one of the signals is 0.
    WaitAny([u64; 5]),
    /// Waits until the masked value of a signal meets a condition.
    WaitValue {
        signal: u64,
        mask: i64,
        condition: Condition,
        operand: i64,
    },
    Unknown {
        header: u32,
    },
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Packet(pub(super) [u64; 8]);

impl Packet {
    pub(super) fn completion_signal(&self) -> u64 {
        self.0[7]
    }

    pub(super) fn command<'a>(&self) -> Command<'a> {
        let [first, a, b, c, d, e, ..] = self.0;
        let (low, high) = (|word: u64| word as u32, |word: u64| (word >> 32) as u32);
        match first.to_le_bytes() {
            [KERNEL_DISPATCH, ..] => {
                let mut dispatch = Dispatch::default();
                dispatch.workgroup_size = [(first >> 32) as u16, (first >> 48) as u16, a as u16];
                dispatch.grid_size = [high(a), low(b), high(b)];
                dispatch.private_segment_size = low(c);
                dispatch.group_segment_size = high(c);
                dispatch.kernel_object = d;
                dispatch.kernarg_address = e;
                Command::Kernel(dispatch)
            }
            [BARRIER_AND, ..] => Command::WaitAll([a, b, c, d, e]),
            [BARRIER_OR, ..] => Command::WaitAny([a, b, c, d, e]),
            [VENDOR, _, AMD_BARRIER_VALUE, ..] => Command::WaitValue {
                signal: a,
                operand: b as i64,
                mask: c as i64,
                condition: Condition(low(d)),
            },
            _ => Command::Unknown { header: low(first) },
        }
    }
}
