/// What does not fit a kernel. Arguments are counted from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LaunchProblem {
    /// There are too few or too many arguments.
    #[error("it takes {expected} arguments, but was given {given}")]
    #[non_exhaustive]
    ArgumentCount {
        /// How many the kernel takes.
        expected: usize,
        /// How many there are.
        given: usize,
    },
    /// An argument has another size than the kernel's parameter.
    #[error("argument {index} must have {expected} bytes, but has {given}")]
    #[non_exhaustive]
    ArgumentSize {
        /// Which argument.
        index: usize,
        /// The parameter's size.
        expected: usize,
        /// The argument's size.
        given: usize,
    },
    /// An argument, or a buffer's elements, are another kind or width of number than the kernel
    /// declares. [`KernelArg`](crate::KernelArg) lists what may stand for what.
    #[error("argument {index} has the wrong type")]
    #[non_exhaustive]
    ArgumentType {
        /// Which argument.
        index: usize,
    },
    /// A value that cannot be an address was given for a pointer.
    #[error("argument {index} must be a buffer or a `DeviceAddress`, but was given a value")]
    #[non_exhaustive]
    ExpectedPointer {
        /// Which argument.
        index: usize,
    },
    /// A buffer was given for a value.
    #[error("argument {index} is a value, but was given a buffer")]
    #[non_exhaustive]
    ExpectedValue {
        /// Which argument.
        index: usize,
    },
    /// [`ReadOnly`](crate::ReadOnly) was given for a pointer that the kernel writes through.
    #[error("argument {index} is written, so it cannot be `ReadOnly`")]
    #[non_exhaustive]
    ExpectedMutable {
        /// Which argument.
        index: usize,
    },
    /// A buffer is on a device that the stream's cannot reach.
    #[error("argument {index} is on device {owner}; copy it across, or call `enable_peer_access`")]
    #[non_exhaustive]
    UnreachableArgument {
        /// Which argument.
        index: usize,
        /// The buffer's device.
        owner: usize,
    },
    /// A block has no threads, or too many.
    #[error("a block must have 1 to {max} threads, not {threads}")]
    #[non_exhaustive]
    BlockSize {
        /// The threads in a block.
        threads: u64,
        /// The limit of the kernel and the device.
        max: u32,
    },
    /// A block is too long in one dimension.
    #[error("a block can be {max} threads long in {axis}, not {threads}")]
    #[non_exhaustive]
    BlockDimension {
        /// `'x'`, `'y'` or `'z'`.
        axis: char,
        /// The block's length.
        threads: u32,
        /// The limit.
        max: u32,
    },
    /// The kernel was compiled for another shape of block.
    #[error("it was compiled for blocks of {required:?}")]
    #[non_exhaustive]
    RequiredBlock {
        /// That shape.
        required: (u32, u32, u32),
    },
    /// The grid is too long in one dimension.
    #[error("the grid can be {max} such blocks long in {axis}, not {blocks}")]
    #[non_exhaustive]
    GridDimension {
        /// `'x'`, `'y'` or `'z'`.
        axis: char,
        /// The grid's length.
        blocks: u32,
        /// The limit for blocks of this shape.
        max: u32,
    },
    /// There is not enough shared memory.
    #[error("it can have {max} bytes of dynamic shared memory, not {bytes}")]
    #[non_exhaustive]
    SharedMemory {
        /// What was asked for.
        bytes: u32,
        /// What the kernel's static shared memory leaves.
        max: usize,
    },
    /// A cooperative launch has more blocks than can run at once.
    #[error("{max} such blocks can run at once, so {blocks} cannot cooperate")]
    #[non_exhaustive]
    TooManyCooperating {
        /// The blocks in the grid.
        blocks: u64,
        /// How many fit on the device.
        max: u64,
    },
}
