//! Where a memory instruction is about to access memory.

use super::Register;
use super::access::{Accesses, Action, Bank, Data, Operation, Space};
use crate::decode::Instruction;
use crate::decode::fields::{Buffer, Fields, Flat, M0, ScalarMemory, Segment};
use crate::semantics::addressing::flat_addresses;
use crate::semantics::operand::{Scalar, scalar_destination};
use crate::semantics::transfer::{Addresses, Transfer, addresses};
use crate::semantics::{buffer, lds, scalar_memory};
use crate::wave::{LANES, Wave, mask_where};
use crate::{Arch, GROUP_APERTURE_HI, PRIVATE_APERTURE_HI};

#[derive(Debug, Clone, Copy)]
enum Addressing {
    Scalar(ScalarMemory),
    /// A scalar access to a buffer, which only graphics shaders and hand-written assembly make.
    Unfollowed,
    /// The register of the address, unless it is by lane, and the offset. Then a second access with its offset.
    Lds(Option<u8>, u32, Option<(Operation, u32)>),
    Flat(Flat),
    Buffer(Arch, Buffer, Scalar),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct MemoryInstruction {
    addressing: Addressing,
    operation: Operation,
    /// The offset from `m0` at which a load puts its words in LDS.
    to_lds: Option<u32>,
    /// All the registers that it writes.
    pub(crate) result: Option<Data>,
    /// Whether it passes the caches by, as a volatile or an atomic load or store does.
    pub(crate) is_coherent: bool,
    /// Whether it is a load that waits for a flag.
    pub(crate) polls: bool,
    /// Whether it is a load that may be a first guess for an atomic operation on LDS.
    pub(crate) guesses: bool,
    /// For a scalar load, a bit for each word that the program is sure to want.
    pub(super) used_words: u16,
}

/// An ordinary load from LDS, whose addresses are in a register.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LdsLoad {
    pub(crate) register: u8,
    pub(crate) size: u32,
    /// What is added to the register for the first access, and for a second.
    pub(crate) offsets: (u32, Option<u32>),
}

impl MemoryInstruction {
    pub(super) fn new(instruction: &Instruction) -> Option<Self> {
        let &Instruction { arch, name, .. } = instruction;
        let verb = name.split_once('_')?.1;
        let operation = |transfer: Transfer, bank| Operation::new(name, transfer, bank);
        let (mut to_lds, mut is_coherent) = (None, false);
        let (addressing, mut operation) = match instruction.fields {
            Fields::ScalarMemory(fields) => {
                let (verb, dst) = (verb.trim_start_matches("buffer_"), fields.dst);
                let transfer =
                    Transfer::with_atomics(verb, scalar_destination(dst), dst, fields.returns)?;
                let addressing = if name.starts_with("s_buffer_") {
                    Addressing::Unfollowed
                } else {
                    Addressing::Scalar(fields)
                };
                (addressing, operation(transfer, Bank::Scalar))
            }
            Fields::Lds(fields) => {
                let ((first, near), second) = lds::parts(arch, verb, fields)?;
                let bank = Bank::Lanes(fields.file);
                let second = second.map(|(second, far)| (operation(second, bank), far));
                let address = (!name.contains("addtid")).then_some(fields.address);
                let addressing = Addressing::Lds(address, near, second);
                (addressing, operation(first, bank))
            }
            Fields::Flat(fields) => {
                let verb = verb.replace("_lds_", "_").replace("_tr_", "_");
                let transfer =
                    Transfer::with_atomics(&verb, fields.dst, fields.data, fields.returns)?;
                to_lds = fields.to_lds.then_some(fields.offset.cast_unsigned());
                is_coherent = fields.is_coherent;
                let operation = operation(transfer.on(arch), Bank::Lanes(fields.file));
                (Addressing::Flat(fields), operation)
            }
            Fields::Buffer(fields) => {
                let transfer =
                    Transfer::with_atomics(verb, fields.data, fields.data, fields.returns)?;
                to_lds = fields.to_lds.then_some(fields.offset);
                is_coherent = fields.returns;
                let addressing = Addressing::Buffer(arch, fields, buffer::scalar_offset(&fields)?);
                let bank = Bank::Lanes(fields.file);
                (addressing, operation(transfer.on(arch), bank))
            }
            _ => return None,
        };
        let mut result = operation.result.filter(|_| to_lds.is_none());
        if let (Some(result), Addressing::Lds(.., Some(_))) = (&mut result, addressing) {
            result.words *= 2;
        }
        // The bytes of these do not end in the lane that loads them.
        if to_lds.is_some() || name.contains("_load_tr_") {
            operation.result = None;
        }
        Some(Self {
            addressing,
            operation,
            to_lds,
            result,
            is_coherent,
            polls: false,
            guesses: false,
            used_words: u16::MAX,
        })
    }

    pub(crate) fn loads(&self) -> bool {
        self.operation.action == Action::Load
    }

    /// Whether each active lane makes an access, rather than the wave as a whole.
    pub(crate) fn is_for_lanes(&self) -> bool {
        !matches!(
            self.addressing,
            Addressing::Scalar(_) | Addressing::Unfollowed
        )
    }

    /// The registers that an address is the sum of.
    pub(crate) fn address_registers(&self) -> [Register; 2] {
        match self.addressing {
            Addressing::Scalar(fields) => [fields.base, fields.scalar_offset].map(Register::scalar),
            Addressing::Flat(fields) => [
                fields.base.map_or(Register::NONE, Register::scalar),
                fields.address.map_or(Register::NONE, Register::vector),
            ],
            _ => [Register::NONE; 2],
        }
    }

    /// The address of a load into scalar registers.
    pub(crate) fn scalar_load(&self, wave: &Wave) -> Option<u64> {
        match self.addressing {
            Addressing::Scalar(fields) if self.loads() => {
                Some(scalar_memory::address(wave, &fields, self.operation.size))
            }
            _ => None,
        }
    }

    /// `None` unless it is such a load, and neither a flag nor a guess.
    #[inline(always)]
    pub(crate) fn lds_load(&self) -> Option<LdsLoad> {
        let is_ordinary = self.loads() && !(self.is_coherent | self.polls | self.guesses);
        match self.addressing {
            Addressing::Lds(Some(register), near, second) if is_ordinary => Some(LdsLoad {
                register,
                size: self.operation.size,
                offsets: (near, second.map(|(_, far)| far)),
            }),
            _ => None,
        }
    }

    /// Adds to `all` the accesses that `wave` would make now.
    #[inline(always)]
    pub(crate) fn locate(&self, wave: &Wave, all: &mut Vec<Accesses>) {
        for half in wave.halves().filter(|&half| wave.active(half) != 0) {
            let (operation, active) = (self.operation, wave.active(half));
            let mut all = Half {
                all,
                first_lane: half * LANES,
            };
            let by_lane = |offset: u32| {
                let base = (wave.sgprs[M0] & 0xffff).wrapping_add(offset);
                addresses(|lane| u64::from(base) + 4 * (half * LANES + lane) as u64)
            };
            match self.addressing {
                Addressing::Scalar(fields) => {
                    let start = scalar_memory::address(wave, &fields, operation.size);
                    let words = operation.size.div_ceil(4) as u8;
                    let is_used = |word: u8| self.used_words >> word & 1 != 0;
                    let mut first = 0;
                    while first < words {
                        let alike =
                            (first..words).take_while(|&word| is_used(word) == is_used(first));
                        let count = alike.take(4).count() as u8;
                        let part = Operation {
                            may_be_unused: !is_used(first),
                            ..operation.words(first, count)
                        };
                        let address = start.wrapping_add(4 * u64::from(first));
                        let lane = 1 << active.trailing_zeros();
                        all.add(part, Space::Global, lane, [address; LANES]);
                        first += count;
                    }
                    return;
                }
                Addressing::Unfollowed => {}
                Addressing::Lds(None, near, _) => {
                    all.add(operation, Space::Lds, active, by_lane(near))
                }
                Addressing::Lds(Some(register), near, second) => {
                    let row = &wave.vgprs[half][register];
                    let at = |offset| addresses(|lane| row[lane].wrapping_add(offset).into());
                    all.add(operation, Space::Lds, active, at(near));
                    if let Some((second, far)) = second {
                        all.add(second, Space::Lds, active, at(far));
                    }
                }
                Addressing::Flat(fields) => {
                    let addresses = flat_addresses(wave, half, &fields);
                    let within = |high| mask_where(|lane| (addresses[lane] >> 32) as u32 == high);
                    let (lds, scratch) = match fields.segment {
                        Segment::Global => (0, 0),
                        Segment::Scratch => (0, active),
                        Segment::Flat => (within(GROUP_APERTURE_HI), within(PRIVATE_APERTURE_HI)),
                    };
                    all.add(
                        operation,
                        Space::Global,
                        active & !lds & !scratch,
                        addresses,
                    );
                    all.add(operation, Space::Lds, active & lds, addresses);
                    all.add(operation, Space::Scratch, active & scratch, addresses);
                }
                Addressing::Buffer(arch, fields, scalar_offset) => {
                    let access =
                        buffer::BufferAccess::new(arch, wave, half, &fields, scalar_offset);
                    if access.is_interleaved() {
                        all.add(operation, Space::Scratch, active, access.in_scratch(wave));
                    } else {
                        let whole = active & access.in_range(0, operation.size);
                        all.add(operation, Space::Global, whole, access.addresses(0));
                        for word in 0..(operation.size / 4) as u8 {
                            let skip = 4 * u64::from(word);
                            let lanes = active & !whole & access.in_range(skip, 4);
                            let part = operation.words(word, 1);
                            all.add(part, Space::Global, lanes, access.addresses(skip));
                        }
                    }
                }
            }
            if let Some(offset) = self.to_lds {
                let store = Operation {
                    action: Action::Store,
                    size: 4,
                    data: None,
                    result: None,
                    may_be_unused: false,
                };
                all.add(store, Space::Lds, active, by_lane(offset));
            }
        }
    }
}

/// Collects the accesses of one half of a wave.
struct Half<'a> {
    all: &'a mut Vec<Accesses>,
    first_lane: usize,
}

impl Half<'_> {
    #[inline(always)]
    fn add(&mut self, operation: Operation, space: Space, lanes: u32, addresses: Addresses) {
        if lanes != 0 {
            let first_lane = self.first_lane;
            let in_run = |lane| addresses[0].wrapping_add((lane as u32 * operation.size).into());
            let gaps = || (0..LANES).fold(0, |gaps, lane| gaps | addresses[lane] ^ in_run(lane));
            self.all.push(Accesses {
                is_run: addresses[0].checked_add(operation.size.into()) == Some(addresses[1])
                    && addresses[1] < addresses[LANES - 1]
                    && gaps() == 0,
                operation,
                space,
                first_lane,
                lanes,
                addresses,
            });
        }
    }
}
