//! The buffers of one product, and the check that they are what its problem needs.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::{fmt, ptr};

use hip::interop::{Extent, Work};
use hip::{DevicePtr, DevicePtrMut, HipView, HipViewMut};

use crate::problem::Elements;
use crate::{DataType, Error, Result, Storage};

/// The buffers, `alpha` and `beta` with which to [run](crate::HipBlasLT::run) a problem.
///
/// They must be exactly those that the [problem](crate::MatmulProblem) names. A buffer may be
/// longer than its layout. The types of A, B, C and D are checked by the compiler:
///
/// ```compile_fail,E0277
/// # use hipblaslt::*;
/// # use hip::HipSlice;
/// fn run(lt: &HipBlasLT, plan: &MatmulPlan<f64>, a: &HipSlice<f64>, d: &mut HipSlice<f32>) {
///     lt.run(plan, MatmulOperands::<f64>::new(a, a, d));
/// }
/// ```
///
/// So is that an output is no other operand:
///
/// ```compile_fail,E0502
/// # use hipblaslt::*;
/// fn run(lt: &HipBlasLT, plan: &MatmulPlan<f32>, a: &mut hip::HipSlice<f32>) {
///     lt.run(plan, MatmulOperands::new(&*a, &*a, &mut *a));
/// }
/// ```
#[must_use = "operands do nothing until they are run"]
pub struct MatmulOperands<'a, A, B = A, C = A, D = C> {
    pub(crate) untyped: Untyped<'a>,
    elements: Elements<A, B, C, D>,
}

impl<'a, A: Storage, B: Storage, C: Storage, D: Storage> MatmulOperands<'a, A, B, C, D> {
    /// The factors and the result, with an `alpha` of 1 and a `beta` of 0.
    #[inline]
    pub fn new(
        a: &'a impl DevicePtr<A>,
        b: &'a impl DevicePtr<B>,
        d: &'a mut impl DevicePtrMut<D>,
    ) -> Self {
        let operands = Self {
            untyped: Untyped::default(),
            elements: PhantomData,
        };
        operands
            .input(Role::A, a)
            .input(Role::B, b)
            .output(Role::D, d)
    }

    /// The factor of `A · B`.
    #[inline]
    pub fn alpha(mut self, alpha: A::Scalar) -> Self {
        self.untyped.alpha = alpha.into();
        self
    }

    /// The factor of C. While it is 0, C has no effect, even if it holds NaN.
    #[inline]
    pub fn beta(mut self, beta: A::Scalar) -> Self {
        self.untyped.beta = beta.into();
        self
    }

    /// The addend of a problem [with a C](crate::MatmulProblem::with_c) of its own. Set
    /// [`beta`](Self::beta) too.
    #[inline]
    pub fn c(self, c: &'a impl DevicePtr<C>) -> Self {
        self.input(Role::C, c)
    }

    /// The vector of a problem [with a bias](crate::MatmulProblem::with_bias).
    #[inline]
    pub fn bias<T: Storage>(self, bias: &'a impl DevicePtr<T>) -> Self {
        self.input(Role::Bias, bias)
    }

    /// The second output of a problem [that has one](crate::MatmulProblem::with_aux).
    #[inline]
    pub fn aux(self, aux: &'a mut impl DevicePtrMut<D>) -> Self {
        self.output(Role::Aux, aux)
    }

    /// The factors of A and B in a problem [with scales](crate::MatmulProblem::with_scales).
    #[inline]
    pub fn scales(self, a: &'a impl DevicePtr<f32>, b: &'a impl DevicePtr<f32>) -> Self {
        self.input(Role::AScale, a).input(Role::BScale, b)
    }

    /// The one factor of a problem that [scales C](crate::MatmulProblem::with_c_scale).
    #[inline]
    pub fn c_scale(self, scale: &'a impl DevicePtr<f32>) -> Self {
        self.input(Role::CScale, scale)
    }

    /// The one factor of a problem that [scales D](crate::MatmulProblem::with_d_scale).
    #[inline]
    pub fn d_scale(self, scale: &'a impl DevicePtr<f32>) -> Self {
        self.input(Role::DScale, scale)
    }

    /// Where a problem [with amax](crate::MatmulProblem::with_amax) stores that one number.
    #[inline]
    pub fn amax(self, amax: &'a mut impl DevicePtrMut<f32>) -> Self {
        self.output(Role::Amax, amax)
    }

    #[inline]
    fn input<T: Storage>(mut self, role: Role, buffer: &'a impl DevicePtr<T>) -> Self {
        let bytes = buffer.as_view().transmute(buffer.num_bytes());
        self.untyped.set(role, bytes.map(Bytes::Input), T::STORED);
        self
    }

    #[inline]
    fn output<T: Storage>(mut self, role: Role, buffer: &'a mut impl DevicePtrMut<T>) -> Self {
        let len = buffer.num_bytes();
        let bytes = buffer.as_view_mut().into_transmuted(len);
        self.untyped.set(role, bytes.map(Bytes::Output), T::STORED);
        self
    }
}

impl<A, B, C, D> fmt::Debug for MatmulOperands<'_, A, B, C, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.untyped.fmt(f)
    }
}

/// What a buffer is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    A,
    B,
    C,
    D,
    Bias,
    Aux,
    AScale,
    BScale,
    CScale,
    DScale,
    Amax,
}

impl Role {
    pub(crate) const ALL: [Self; 11] = {
        use Role::*;
        [A, B, C, D, Bias, Aux, AScale, BScale, CScale, DScale, Amax]
    };

    /// Those that every product has.
    const PLAIN: [Self; 3] = [Self::A, Self::B, Self::D];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::A => "matrix A",
            Self::B => "matrix B",
            Self::C => "matrix C",
            Self::D => "output matrix",
            Self::Bias => "bias",
            Self::Aux => "auxiliary output",
            Self::AScale => "scale of A",
            Self::BScale => "scale of B",
            Self::CScale => "scale of C",
            Self::DScale => "scale of D",
            Self::Amax => "amax",
        }
    }
}

/// One value for each role.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct ByRole<T>(pub(crate) [T; Role::ALL.len()]);

impl<T> Index<Role> for ByRole<T> {
    type Output = T;

    #[inline]
    fn index(&self, role: Role) -> &T {
        &self.0[role as usize]
    }
}

impl<T> IndexMut<Role> for ByRole<T> {
    #[inline]
    fn index_mut(&mut self, role: Role) -> &mut T {
        &mut self.0[role as usize]
    }
}

/// The least that a buffer must hold.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Need {
    pub(crate) data_type: DataType,
    pub(crate) bytes: usize,
}

impl ByRole<Option<Need>> {
    /// Those of A, B and D, if there are no others.
    pub(crate) fn plain(&self) -> Option<[Need; 3]> {
        let [a, b, d] = Role::PLAIN.map(|role| self[role]);
        (self.0.iter().flatten().count() == 3).then_some([a?, b?, d?])
    }
}

#[derive(Debug)]
enum Bytes<'a> {
    Input(HipView<'a, u8>),
    Output(HipViewMut<'a, u8>),
}

impl Bytes<'_> {
    #[inline]
    fn view(&self) -> HipView<'_, u8> {
        match self {
            Self::Input(view) => *view,
            Self::Output(view) => view.as_view(),
        }
    }
}

/// Operands without their type parameters.
#[derive(Debug)]
pub(crate) struct Untyped<'a> {
    buffers: ByRole<Option<(Bytes<'a>, Option<DataType>)>>,
    /// Whether there is a buffer besides A, B and D.
    has_others: bool,
    pub(crate) alpha: f64,
    pub(crate) beta: f64,
}

impl Default for Untyped<'_> {
    #[inline]
    fn default() -> Self {
        Self {
            buffers: ByRole::default(),
            has_others: false,
            alpha: 1.0,
            beta: 0.0,
        }
    }
}

impl<'a> Untyped<'a> {
    /// Operands of bytes, each of which counts as written.
    pub(crate) fn scratch(buffers: impl IntoIterator<Item = (Role, HipViewMut<'a, u8>)>) -> Self {
        let mut operands = Self::default();
        for (role, bytes) in buffers {
            operands.set(role, Some(Bytes::Output(bytes)), None);
        }
        operands
    }

    #[inline]
    fn set(&mut self, role: Role, bytes: Option<Bytes<'a>>, stored: Option<DataType>) {
        self.buffers[role] = bytes.map(|bytes| (bytes, stored));
        self.has_others |= !matches!(role, Role::A | Role::B | Role::D);
    }

    /// A, B and D, if they meet these needs and there is no other buffer.
    #[inline(always)]
    pub(crate) fn plain(
        &mut self,
        needs: &[Need; 3],
    ) -> Option<(HipView<'a, u8>, HipView<'a, u8>, &mut HipViewMut<'a, u8>)> {
        let [
            Some((Bytes::Input(a), in_a)),
            Some((Bytes::Input(b), in_b)),
            _,
            Some((Bytes::Output(d), in_d)),
            ..,
        ] = &mut self.buffers.0
        else {
            return None;
        };
        let are_met = needs[0].is_met_by(*a, *in_a)
            && needs[1].is_met_by(*b, *in_b)
            && needs[2].is_met_by(d.as_view(), *in_d);
        (are_met && !self.has_others).then_some((*a, *b, d))
    }

    /// Checks that there is a buffer for each need and no other, and that it meets the need.
    pub(crate) fn check(&self, needs: &ByRole<Option<Need>>) -> Result<()> {
        for role in Role::ALL {
            match (needs[role], &self.buffers[role]) {
                (None, None) => {}
                (Some(need), Some((bytes, stored))) => need.check(role, bytes.view(), *stored)?,
                (need, _) => return Err(unpaired(role, need.is_some())),
            }
        }
        Ok(())
    }

    /// Names every buffer in `work`. The address of an absent one is null.
    pub(crate) fn declare<'w>(&'w mut self, work: &mut Work<'w>) -> ByRole<*mut c_void> {
        let mut addresses = ByRole([ptr::null_mut(); Role::ALL.len()]);
        for (address, buffer) in addresses.0.iter_mut().zip(&mut self.buffers.0) {
            match buffer {
                Some((Bytes::Input(view), _)) => *address = work.read_view(*view).cast_mut().cast(),
                Some((Bytes::Output(view), _)) => *address = work.write(view).cast(),
                None => {}
            }
        }
        addresses
    }
}

impl Need {
    #[inline(always)]
    fn is_met_by(self, buffer: HipView<'_, u8>, stored: Option<DataType>) -> bool {
        let has_type = match stored {
            Some(stored) => stored == self.data_type,
            None => buffer.address().get().is_multiple_of(self.data_type.size()),
        };
        has_type && buffer.len() >= self.bytes
    }

    #[inline]
    fn check(self, role: Role, buffer: HipView<'_, u8>, stored: Option<DataType>) -> Result<()> {
        if self.is_met_by(buffer, stored) {
            Ok(())
        } else {
            Err(self.unmet(role, buffer.len(), stored))
        }
    }

    #[cold]
    fn unmet(self, role: Role, bytes: usize, stored: Option<DataType>) -> Error {
        let (name, wanted, size) = (role.name(), self.data_type, self.data_type.size());
        if let Some(stored) = stored.filter(|&stored| stored != wanted) {
            return Error::invalid(format!(
                "the {name} holds {stored}, but the problem says {wanted}"
            ));
        }
        match Extent::contiguous(self.bytes / size).check(name, bytes / size) {
            Err(too_short) => too_short.into(),
            Ok(()) => Error::invalid(format!(
                "the {name} holds {wanted}, so it must be aligned to {size} bytes"
            )),
        }
    }
}

#[cold]
fn unpaired(role: Role, is_needed: bool) -> Error {
    let (has, lacks) = if is_needed {
        ("problem", "operands")
    } else {
        ("operands", "problem")
    };
    Error::invalid(format!(
        "the {} is in the {has}, but not in the {lacks}",
        role.name()
    ))
}
