//! What each wrong kernel must be reported with.

const OUTPUT: &str = "never written reaches an output";
pub(crate) const IN_SHARED: &str = "race on shared memory";
const IN_GLOBAL: &str = "race on global memory";
const BARRIER: &str = "only part of a workgroup reaches a barrier";

/// The cases whose wrong kernel faults, which ends a process's use of HIP, and what is said of each.
#[rustfmt::skip]
pub(crate) const FAULTS: [(&str, &str); 4] = [
    ("overrun", "0 bytes after the end of the 4096-byte allocation"),
    ("underrun", "4 bytes before the 4096-byte allocation"),
    ("shared_array", "an index is outside its shared or private array"),
    ("private_array", "an index is outside its shared or private array"),
];

/// The other cases, with the check that finds each and a part of its report.
#[rustfmt::skip]
pub(crate) const REPORTS: [(&str, &str, &str); 45] = [
    ("neighbour", "bounds", "leaves its buffer for another"),
    ("dynamic_shared_overrun", "bounds", "at offset 1024 of the workgroup's 1024 bytes"),
    ("dynamic_shared_underrun", "bounds", "at offset -4 of the workgroup's 1024 bytes"),
    ("unwritten_sum", "unwritten", OUTPUT),
    ("unwritten_times_zero", "unwritten", OUTPUT),
    ("unwritten_copy", "unwritten", "it was at offset 0 of the 4096-byte allocation"),
    ("unwritten_index", "unwritten", "never written reaches an address"),
    ("unwritten_flag", "unwritten", "never written reaches a branch"),
    ("unwritten_counter", "unwritten", OUTPUT),
    ("unwritten_shared", "unwritten", "bytes of shared memory"),
    ("unwritten_private", "unwritten", "of the thread's private memory"),
    ("unwritten_variable", "unwritten", "in a variable that has no value yet"),
    ("unwritten_half", "unwritten", OUTPUT),
    ("unwritten_sine", "unwritten", OUTPUT),
    ("unwritten_gap", "unwritten", "it was at offset 3948 of the 4096-byte allocation"),
    ("early_maximum", "races", IN_SHARED),
    ("shared_row", "races", IN_SHARED),
    ("counting", "races", IN_GLOBAL),
    ("halves_collide", "races", IN_GLOBAL),
    ("missing_barrier", "races", IN_SHARED),
    ("tile_reuse", "races", IN_SHARED),
    ("early_overwrite", "races", IN_SHARED),
    ("lockstep", "races", IN_SHARED),
    ("shared_counter", "races", "updates atomically"),
    ("lanes_collide", "races", "thread [4, 0, 0] of workgroup"),
    ("shared_flag", "races", "thread [128, 0, 0] of workgroup"),
    ("lost_update", "races", IN_GLOBAL),
    ("in_place_stencil", "races", "thread [255, 0, 0] of workgroup"),
    ("block_order", "races", IN_GLOBAL),
    ("last_block", "races", "of workgroup [3, 0, 0] reads"),
    ("early_flag", "races", "at offset 256 of the 4096-byte allocation"),
    ("late_reset", "races", "updates atomically"),
    ("repeated_index", "races", "thread [188, 0, 0] of workgroup [2, 0, 0] writes"),
    ("early_gather", "races", "thread [31, 0, 0] of workgroup [0, 0, 0] writes"),
    ("barrier_too_soon", "races", "at offset 4 of the 4096-byte allocation"),
    ("early_scatter", "races", "at offset 20 of the 4096-byte allocation"),
    ("waves_in_global", "races", IN_GLOBAL),
    ("shared_output", "races", IN_GLOBAL),
    ("second_stream", "streams", "nothing orders kernel `produce` and kernel `second_stream_wrong`"),
    ("ignored_signal", "streams", "nothing orders kernel `ignored_signal_wrong` and kernel `produce`"),
    ("copy_beside", "streams", "nothing orders a copy and kernel `copy_beside_wrong`"),
    ("lanes_skip_barrier", "barriers", "thread [16, 0, 0] of workgroup"),
    ("waves_skip_barrier", "barriers", BARRIER),
    ("two_barriers", "barriers", BARRIER),
    ("uneven_loop", "barriers", BARRIER),
];
