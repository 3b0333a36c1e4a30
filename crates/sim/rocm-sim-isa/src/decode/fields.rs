//! The operand fields of each instruction format, with the architectures' differences removed.
//!
//! A `u16` operand is a source code: a scalar register, a constant, or [`FIRST_VGPR`] plus a
//! vector register. A `u8` operand is a register number.

/// The source code that stands for the instruction's literal.
pub(crate) const LITERAL: u16 = 255;
/// The source code of `v0`.
pub(crate) const FIRST_VGPR: u16 = 256;
/// The source code of `a0`. No encoding has it: a bit apart says which file a register is in.
pub(crate) const FIRST_AGPR: u16 = 512;
/// The low half of `vcc`.
pub(crate) const VCC: u8 = 106;
/// The first of the trap handler's registers.
pub(crate) const TTMP0: u8 = 108;
/// The register that reads as zero and discards writes.
pub(crate) const NULL: u8 = 124;
pub(crate) const M0: u8 = 125;
/// The low half of `exec`.
pub(crate) const EXEC: u8 = 126;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Fields {
    Scalar(Scalar),
    Immediate(Immediate),
    ScalarMemory(ScalarMemory),
    Vector(Vector),
    /// Two vector operations that issue together, and the second one's mnemonic.
    Dual([Vector; 2], &'static str),
    Matrix(Matrix),
    Lds(Lds),
    Flat(Flat),
    Buffer(Buffer),
}

/// A set of registers with a value for each lane.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum File {
    Vector,
    /// CDNA's second set, for matrix and memory instructions.
    Accumulation,
}

impl File {
    pub(crate) fn new(accumulates: bool) -> Self {
        if accumulates {
            Self::Accumulation
        } else {
            Self::Vector
        }
    }
}

/// SOP1, SOP2 and SOPC. The destination follows the encoded sources, for those that read it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scalar {
    pub(crate) dst: u8,
    pub(crate) src: [u16; 3],
    /// How many of the sources the encoding gives.
    pub(crate) encoded: usize,
}

/// SOPK and SOPP.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Immediate {
    pub(crate) register: u8,
    pub(crate) value: u16,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct ScalarMemory {
    pub(crate) dst: u8,
    pub(crate) base: u8,
    pub(crate) scalar_offset: u8,
    pub(crate) offset: i32,
    /// Whether an atomic returns the old value.
    pub(crate) returns: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum VectorForm {
    /// RDNA's VOP1, VOP2, VOPC and VOPD: masks are in `vcc`, and bit 7 of a 16-bit operand's register
    /// number selects its high half.
    #[default]
    Short,
    /// VOP3, and the short formats of CDNA.
    Long,
    /// VOP3P.
    Packed,
}

/// A vector ALU operation. Modifiers have one bit for each source.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Vector {
    pub(crate) form: VectorForm,
    pub(crate) dst: u8,
    /// Where a carry goes. In VOP3 it shares its bits with `abs` and `op_sel`.
    pub(crate) carry_dst: u8,
    pub(crate) src: [u16; 3],
    pub(crate) neg: u8,
    /// In VOP3P, `neg_hi`.
    pub(crate) abs: u8,
    /// Bit 3 is for the destination.
    pub(crate) op_sel: u8,
    pub(crate) op_sel_hi: u8,
    pub(crate) clamp: bool,
    pub(crate) output_scale: u8,
    pub(crate) dpp: Option<Dpp>,
    pub(crate) sdwa: Option<Sdwa>,
    /// Whether a 16-bit result is extended with zeros, where RDNA keeps the other half.
    pub(crate) clears_high_half: bool,
}

/// Sub-dword addressing: the bytes or halves of its registers that an operation works on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sdwa {
    pub(crate) sources: [BitField; 2],
    /// One bit for each source.
    pub(crate) sign_extends: u8,
    pub(crate) dst: BitField,
    pub(crate) unused: Unused,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct BitField {
    pub(crate) low: u8,
    pub(crate) width: u8,
}

impl BitField {
    pub(crate) const WHOLE: Self = Self { low: 0, width: 32 };
}

/// What becomes of the destination's bits outside the result's field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unused {
    Zeros,
    /// Those above take the result's sign, and those below are zeros.
    Sign,
    Kept,
}

/// A matrix instruction of CDNA. All operands are source codes, from [`FIRST_AGPR`] on for
/// accumulation registers.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Matrix {
    pub(crate) dst: u16,
    /// A, B and C.
    pub(crate) src: [u16; 3],
    /// The logarithm of how many blocks share one block of A.
    pub(crate) cbsz: u8,
    /// Which of those blocks it is.
    pub(crate) abid: u8,
    /// How the lanes of B are permuted. For `f64` on gfx942, which sources are negated.
    pub(crate) blgp: u8,
}

/// A permutation of the first source's lanes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Dpp {
    pub(crate) pattern: DppPattern,
    pub(crate) fetch_inactive: bool,
    /// Whether a lane with no source reads zero, where it would otherwise be left unwritten.
    pub(crate) zero_fill: bool,
    pub(crate) row_mask: u8,
    pub(crate) bank_mask: u8,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum DppPattern {
    /// DPP16's control code.
    Row(u32),
    /// DPP8's eight 3-bit lane numbers.
    Octet(u32),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Lds {
    pub(crate) dst: u8,
    pub(crate) address: u8,
    pub(crate) data: [u8; 2],
    /// Where `dst` and `data` are.
    pub(crate) file: File,
    /// One offset, or one in each byte.
    pub(crate) offset: u16,
    pub(crate) global_data_share: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Segment {
    Flat,
    Scratch,
    Global,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Flat {
    pub(crate) segment: Segment,
    pub(crate) dst: u8,
    pub(crate) data: u8,
    /// Where `dst` and `data` are.
    pub(crate) file: File,
    pub(crate) address: Option<u8>,
    pub(crate) base: Option<u8>,
    pub(crate) offset: i32,
    /// Whether an atomic returns the old value.
    pub(crate) returns: bool,
    /// Whether a load or a store passes the nearest cache by, as volatile and atomic ones do. Some of
    /// those stores have no such mark on gfx1100, and none has on gfx90a.
    pub(crate) is_coherent: bool,
    /// Whether a load goes to LDS in place of `dst`.
    pub(crate) to_lds: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Buffer {
    pub(crate) data: u8,
    /// Where `data` is.
    pub(crate) file: File,
    pub(crate) resource: u8,
    pub(crate) index: Option<u8>,
    pub(crate) vector_offset: Option<u8>,
    pub(crate) scalar_offset: u16,
    pub(crate) offset: u32,
    /// Whether an atomic returns the old value.
    pub(crate) returns: bool,
    pub(crate) reports_residency: bool,
    /// Whether a load goes to LDS in place of `data`.
    pub(crate) to_lds: bool,
}
