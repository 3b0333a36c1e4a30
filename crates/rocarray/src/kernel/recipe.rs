//! All that a kernel's code depends on.

use std::hash::{Hash, Hasher};

use bytemuck::{NoUninit, cast_slice};
use smallvec::SmallVec;

use crate::WaveSize;
use crate::expr::Node;
use crate::operand::Kind;
use crate::scalar::Type;
use crate::tuning::Geometry;

/// What is sorted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Sorted {
    /// The unsigned types of their sizes.
    pub(crate) key: Type,
    pub(crate) payload: Option<Type>,
}

/// A file in the folder `kernels`, with the settings that are particular to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kernel {
    Map,
    ReduceRows { is_commutative: bool },
    ReduceColumns,
    Scan,
    Select,
    Histogram,
    Transpose { side: u8 },
    CheckIndices { index: Type },
    Gather { index: Type },
    Scatter { index: Type },
    SortShort(Sorted),
    SortTile(Sorted),
    SortCount(Sorted),
    SortPass(Sorted),
    TopK(Sorted),
}

macro_rules! file {
    ($name:literal) => {
        (
            $name,
            include_str!(concat!("../../kernels/", $name, ".hip")),
        )
    };
}

impl Kernel {
    /// Its name, which is also its file's, and its source.
    pub(super) fn file(self) -> (&'static str, &'static str) {
        match self {
            Self::Map => file!("map"),
            Self::ReduceRows { .. } => file!("reduce_rows"),
            Self::ReduceColumns => file!("reduce_columns"),
            Self::Scan => file!("scan"),
            Self::Select => file!("select"),
            Self::Histogram => file!("histogram"),
            Self::Transpose { .. } => file!("transpose"),
            Self::CheckIndices { .. } => file!("check_indices"),
            Self::Gather { .. } => file!("gather"),
            Self::Scatter { .. } => file!("scatter"),
            Self::SortShort(_) => file!("sort_short"),
            Self::SortTile(_) => file!("sort_tile"),
            Self::SortCount(_) => file!("sort_count"),
            Self::SortPass(_) => file!("sort_pass"),
            Self::TopK(_) => file!("top_k"),
        }
    }

    /// Whether it writes its outputs in packs, for which they must be aligned.
    pub(super) fn writes_packs(self) -> bool {
        matches!(self, Self::Map | Self::Scan)
    }
}

/// The lists of arrays that a kernel has, by their names in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, NoUninit)]
#[repr(u16)]
pub(crate) enum Side {
    Inputs,
    Outputs,
    Rejects,
}

/// How a kernel reaches one array.
#[derive(Debug, Clone, Copy, NoUninit)]
#[repr(C)]
pub(super) struct Access {
    pub(super) side: Side,
    pub(super) ty: Type,
    pub(super) kind: Kind,
    /// The number of strided axes, or zero if it is dense.
    pub(super) rank: u16,
    /// Where its origin is among the words. Its strides follow.
    pub(super) word: u32,
}

/// The functions that a kernel has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Role {
    Compute,
    Identity,
    Start,
    Combine,
    Finish,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Function {
    pub(super) role: Role,
    /// How many of the recipe's nodes are its.
    pub(super) nodes: u32,
    /// Where its scalars start among the words.
    pub(super) word: u32,
}

/// How the words reach the kernel. Only a few sizes are used, as each is a type on the host.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Passing {
    Few,
    Several,
    Many,
    /// Too many for a kernel's arguments.
    InMemory,
}

impl Passing {
    pub(super) const FEW: usize = 8;
    pub(super) const SEVERAL: usize = 32;
    pub(super) const MANY: usize = 256;

    #[inline]
    pub(super) fn of(words: usize) -> Self {
        let fits = |passing: &Self| passing.room().is_some_and(|room| words <= room);
        let by_value = [Self::Few, Self::Several, Self::Many];
        by_value.into_iter().find(fits).unwrap_or(Self::InMemory)
    }

    #[inline]
    pub(super) fn room(self) -> Option<usize> {
        match self {
            Self::Few => Some(Self::FEW),
            Self::Several => Some(Self::SEVERAL),
            Self::Many => Some(Self::MANY),
            Self::InMemory => None,
        }
    }
}

/// Two calls with equal recipes use one kernel.
#[derive(Debug, Clone)]
pub(super) struct Recipe {
    pub(super) device: usize,
    pub(super) wave: WaveSize,
    pub(super) kernel: Kernel,
    pub(super) geometry: Geometry,
    pub(super) passing: Passing,
    pub(super) accesses: SmallVec<[Access; 8]>,
    pub(super) functions: SmallVec<[Function; 5]>,
    /// Those of each function in turn.
    pub(super) nodes: SmallVec<[Node; 24]>,
}

impl Recipe {
    /// Every call hashes and compares its recipe, and as bytes the long lists take few instructions.
    #[inline]
    fn lists(&self) -> [&[u8]; 2] {
        [cast_slice(&self.accesses), cast_slice(&self.nodes)]
    }
}

impl PartialEq for Recipe {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let settings = |it: &Self| (it.device, it.wave, it.kernel, it.geometry, it.passing);
        settings(self) == settings(other)
            && self.functions[..] == other.functions[..]
            && self.lists() == other.lists()
    }
}

impl Eq for Recipe {}

/// It leaves out what seldom tells two recipes apart.
impl Hash for Recipe {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(&self.kernel).hash(state);
        self.lists().iter().for_each(|list| state.write(list));
    }
}
