//! Tells which of MIOpen's solvers would get a task wrong. [`faults`] describes each case.

use super::task::{Geometry, Task};
use super::{Algorithm, Pass};
use crate::guard::Guard;
use crate::handle::has_hipblaslt;
use crate::sys::miopenDataType_t;
use crate::{Element, Layout, Result, faults};

// A solver keeps its number from release to release, and a removed one's is not used again.
const NAIVE: std::ops::RangeInclusive<u64> = 85..=87;
const UNFOLDING_DATA_GEMM: u64 = 97;
const UNFOLDING_WEIGHTS_GEMM: u64 = 102;
const ASSEMBLY_CHANNELS_LAST: [u64; 3] = [107, 108, 110];
const WINOGRAD_FURY: u64 = 139;

/// The most workgroups that gfx12 runs along the second axis of a grid.
const GRID_SIDE: usize = 65_535;

/// A solver that MIOpen lists for a task.
#[derive(Debug, Clone, Copy)]
pub(super) struct Offer {
    pub(super) id: u64,
    pub(super) algorithm: Algorithm,
}

impl Offer {
    /// Whether it is MIOpen's last resort, which sums in `f64` and is very slow.
    pub(super) fn is_naive(self) -> bool {
        NAIVE.contains(&self.id)
    }
}

/// Why a solver must not be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Flaw {
    /// It would be right in `f32`. Most round partial sums to the element type.
    HalfOnly,
    /// It computes something else, leaves part out, or faults.
    Wrong,
}

/// The sizes of a task that decide which solvers get it right.
#[derive(Debug, Clone, Copy)]
pub(super) struct Profile<'a> {
    pass: Pass,
    element: miopenDataType_t,
    /// Such as `gfx1201`.
    processor: &'a str,
    layout: Layout,
    images: usize,
    groups: usize,
    /// The size of the largest tensor.
    bytes: usize,
    /// The rows and columns of its column-major matrix product, and the terms of each sum.
    product: [usize; 3],
    has_hipblaslt: bool,
    loses_subnormals: bool,
    /// At least as many as the naive kernel launches.
    naive_workgroups: usize,
}

impl<'a> Profile<'a> {
    pub(super) fn new<T: Element>(task: &Task<'_>, guard: &'a Guard<'_>) -> Result<Self> {
        let geometry @ Geometry { x, w, y, .. } = task.geometry;
        let (layout, groups, result) = (geometry.layout, geometry.groups, task.shapes()[2]);
        let (images, filters) = (x.dims()[0], w.dims()[0]);
        let (positions, taps) = (y.span() / images / filters, w.span() / filters);
        Ok(Self {
            pass: task.pass,
            element: T::DATA_TYPE,
            processor: guard.processor(),
            layout,
            images,
            groups,
            bytes: x.span().max(w.span()).max(y.span()) * size_of::<T>(),
            product: match task.pass {
                Pass::Forward => [positions, filters / groups, taps],
                Pass::BackwardData => [positions, taps, filters / groups],
                Pass::BackwardWeights => [taps, filters / groups, positions],
            },
            has_hipblaslt: has_hipblaslt()?,
            loses_subnormals: guard.loses_subnormals::<T>(),
            naive_workgroups: match (task.pass, layout) {
                (Pass::BackwardWeights, _) => filters,
                (_, Layout::ChannelsFirst) => images * result.dims()[1],
                (_, Layout::ChannelsLast) => images * result.dims()[2] * groups,
            },
        })
    }

    pub(super) fn flaw(&self, offer: Offer) -> Option<Flaw> {
        if self.is_wrong(offer) {
            return Some(Flaw::Wrong);
        }
        let is_half = self.element != miopenDataType_t::miopenFloat;
        let is_inexact = self.rounds_sums(offer) || self.loses_subnormals && !offer.is_naive();
        (is_half && (is_inexact || self.upsets_half_gemm(offer))).then_some(Flaw::HalfOnly)
    }

    /// Whether MIOpen's Find, which runs every solver, could fault or leave an error behind.
    pub(super) fn endangers_find(&self) -> bool {
        self.overflows_naive_grid() || self.overflows_winograd()
    }

    fn is_wrong(&self, offer: Offer) -> bool {
        let is_gfx12 = self.processor.starts_with("gfx12");
        match offer.algorithm {
            Algorithm::Direct => offer.is_naive() && self.overflows_naive_grid(),
            // A tile may be a single column.
            Algorithm::Gemm => {
                is_gfx12
                    && self.product[1] > GRID_SIDE
                    && faults::CONVOLUTION_GEMM_GRID.is_present()
            }
            Algorithm::Winograd => {
                let is_grouped_fury = offer.id == WINOGRAD_FURY && self.groups > 1;
                self.overflows_winograd()
                    || is_grouped_fury && is_gfx12 && faults::WINOGRAD_GROUPS.is_present()
            }
            Algorithm::ImplicitGemm => {
                ASSEMBLY_CHANNELS_LAST.contains(&offer.id)
                    && self.bytes > i32::MAX as usize
                    && faults::IMPLICIT_GEMM_ADDRESSES.is_present()
            }
            Algorithm::Fft | Algorithm::Other => false,
        }
    }

    fn rounds_sums(&self, offer: Offer) -> bool {
        let fault = match (offer.algorithm, self.pass) {
            (Algorithm::Gemm, Pass::BackwardWeights) if self.images > 1 => {
                let is_bf16 = self.element == miopenDataType_t::miopenBFloat16;
                match is_bf16 && offer.id == UNFOLDING_WEIGHTS_GEMM {
                    true => faults::BF16_UNFOLDED_WEIGHT_SUMS,
                    false => faults::HALF_WEIGHT_SUMS,
                }
            }
            (Algorithm::Direct | Algorithm::ImplicitGemm, Pass::BackwardWeights)
                if !offer.is_naive() =>
            {
                faults::HALF_WEIGHT_SUMS
            }
            (Algorithm::Gemm, Pass::BackwardData) if offer.id == UNFOLDING_DATA_GEMM => {
                faults::HALF_DATA_SUMS
            }
            // Channels-last Winograd solvers are the others behind transposes, under new numbers.
            (Algorithm::Winograd, _)
                if self.processor.starts_with("gfx11")
                    && (offer.id == WINOGRAD_FURY || self.layout == Layout::ChannelsLast) =>
            {
                faults::WINOGRAD_HALF_SUMS
            }
            _ => return false,
        };
        fault.is_present()
    }

    /// Whether it is a product that gfx12's kernels for half types get wrong.
    fn upsets_half_gemm(&self, offer: Offer) -> bool {
        if offer.algorithm != Algorithm::Gemm || !self.processor.starts_with("gfx12") {
            return false;
        }
        let [rows, columns, terms] = self.product;
        // No tile has more lines or terms than these.
        let is_ragged = |lines: usize| !lines.is_multiple_of(256) || !terms.is_multiple_of(128);
        let (overreads, workgroups) = match self.pass {
            Pass::Forward => (is_ragged(rows), 0),
            // Some of these kernels have a workgroup for each column and each part of a sum.
            Pass::BackwardData => (
                is_ragged(rows) || is_ragged(columns),
                columns * (terms / 128).clamp(1, 60),
            ),
            Pass::BackwardWeights => (false, 0),
        };
        overreads && self.has_hipblaslt && faults::CONVOLUTION_GEMM_OVERREADS.is_present()
            || workgroups > GRID_SIDE && faults::CONVOLUTION_GEMM_GRID.is_present()
    }

    fn overflows_naive_grid(&self) -> bool {
        // A workgroup has up to 2^10 threads.
        self.naive_workgroups >= 1 << 22 && faults::NAIVE_CONVOLUTION_GRID.is_present()
    }

    fn overflows_winograd(&self) -> bool {
        self.pass == Pass::BackwardWeights
            && self.bytes >= 1 << 30
            && faults::WINOGRAD_ADDRESSES.is_present()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SMALL: Profile<'_> = Profile {
        pass: Pass::Forward,
        element: miopenDataType_t::miopenHalf,
        processor: "gfx1201",
        layout: Layout::ChannelsFirst,
        images: 8,
        groups: 1,
        bytes: 1 << 20,
        product: [196, 64, 64],
        has_hipblaslt: false,
        loses_subnormals: false,
        naive_workgroups: 512,
    };

    /// Debian's build has none of these solvers, or they need a processor that is not simulated.
    #[test]
    fn solvers_that_cannot_be_run_here_are_passed_over_only_for_the_tasks_they_get_wrong() {
        use Algorithm::{Gemm, ImplicitGemm, Winograd};
        use Flaw::{HalfOnly, Wrong};
        type Change = fn(&mut Profile<'_>);
        let if_present = |fault: hip::interop::Fault| fault.is_present().then_some(Wrong);
        let cases: [(u64, Algorithm, Change, Option<Flaw>); 7] = [
            (91, Gemm, |it| it.has_hipblaslt = true, Some(HalfOnly)),
            (139, Winograd, |it| it.processor = "gfx1100", Some(HalfOnly)),
            (
                139,
                Winograd,
                |it| it.groups = 2,
                if_present(faults::WINOGRAD_GROUPS),
            ),
            (
                37,
                Winograd,
                |it| (it.pass, it.bytes) = (Pass::BackwardWeights, 1 << 31),
                if_present(faults::WINOGRAD_ADDRESSES),
            ),
            (
                107,
                ImplicitGemm,
                |it| it.bytes = 1 << 31,
                if_present(faults::IMPLICIT_GEMM_ADDRESSES),
            ),
            (
                156,
                ImplicitGemm,
                |it| it.pass = Pass::BackwardWeights,
                Some(HalfOnly),
            ),
            (88, Gemm, |it| it.product[1] = 65_536, Some(Wrong)),
        ];
        for (id, algorithm, change, flaw) in cases {
            let (offer, mut changed) = (Offer { id, algorithm }, SMALL);
            change(&mut changed);
            assert_eq!(
                [SMALL.flaw(offer), changed.flaw(offer)],
                [None, flaw],
                "{changed:?}"
            );
        }
    }
}
