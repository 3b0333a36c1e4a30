use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use hip::matrix::MatrixLayout;

use crate::fusion::Fusion;
use crate::{Activation, BiasAxis, DataType, DataTypes, Element, Precision, Scaling};

/// Everything about a matrix product but its buffers, `alpha` and `beta`.
///
/// With every option set, it computes for each matrix of the batch:
///
/// ```text
/// aux  = alpha · (a_scale · A) · (b_scale · B) + beta · c_scale · C + bias
/// amax = max |activation(aux)|
/// D    = d_scale · activation(aux)
/// ```
///
/// A, B and D may each be row- or column-major, and an input that is one matrix is broadcast over
/// the batch. All matrices of a batch share the bias and the scales. Products are summed in `f32`,
/// except that those of `f64` are summed in `f64` and those of `i8` in `i32`.
///
/// The type parameters are those of the four matrices, and each defaults to an earlier one:
/// `MatmulProblem<f16>` is all `f16`, and `MatmulProblem<i8, i8, i32>` gives `i32`. Nothing is
/// checked until the problem is [planned](crate::HipBlasLT::plan).
#[must_use = "a problem only describes work"]
#[doc(alias = "MatmulDesc", alias = "hipblasLtMatmulDesc_t")]
pub struct MatmulProblem<A, B = A, C = A, D = C> {
    pub(crate) spec: Spec,
    elements: Elements<A, B, C, D>,
}

/// Names the four types without owning a value of any.
pub(crate) type Elements<A, B, C, D> = PhantomData<(fn() -> A, fn() -> B, fn() -> C, fn() -> D)>;

/// A problem without its type parameters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Spec {
    pub(crate) types: DataTypes,
    pub(crate) a: MatrixLayout,
    pub(crate) b: MatrixLayout,
    /// `None` if C is D.
    pub(crate) c: Option<MatrixLayout>,
    pub(crate) d: MatrixLayout,
    pub(crate) aux: Option<MatrixLayout>,
    pub(crate) fusion: Fusion,
}

impl<A: Element, B: Element, C: Element, D: Element> MatmulProblem<A, B, C, D> {
    /// `D = alpha · A · B + beta · D`, where A is `m × k`, B is `k × n` and D is `m × n`.
    #[inline]
    pub fn new(a: MatrixLayout, b: MatrixLayout, d: MatrixLayout) -> Self {
        let types = DataTypes {
            a: A::DATA_TYPE,
            b: B::DATA_TYPE,
            c: C::DATA_TYPE,
            d: D::DATA_TYPE,
        };
        Self::of(types, a, b, d)
    }
}

impl MatmulProblem<u8> {
    /// Like [`new`](Self::new), with types that are chosen at run time.
    ///
    /// The matrices are then buffers of bytes, each aligned for its type. Layouts still count
    /// elements. `alpha` and `beta` are `f64`, and must be whole for a product of integers.
    ///
    /// ```
    /// use hip::matrix::MatrixLayout;
    /// use hipblaslt::{DataType, DataTypes, HipBlasLT, MatmulProblem, MatmulOperands};
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let lt = HipBlasLT::new(stream.clone())?;
    ///
    /// let types = DataTypes::new(DataType::F32, DataType::F32);
    /// let one = MatrixLayout::row_major(1, 1);
    /// let problem = MatmulProblem::with_types(types, one, one, one);
    /// let three = stream.clone_htod(&3f32.to_ne_bytes())?;
    /// let mut square = stream.alloc_zeros::<u8>(types.d.size())?;
    /// lt.run_cached(&problem, MatmulOperands::new(&three, &three, &mut square))?;
    /// assert_eq!(stream.clone_dtoh(&square)?, 9f32.to_ne_bytes());
    /// # Ok::<(), hipblaslt::Error>(())
    /// ```
    #[inline]
    pub fn with_types(types: DataTypes, a: MatrixLayout, b: MatrixLayout, d: MatrixLayout) -> Self {
        Self::of(types, a, b, d)
    }
}

impl<A, B, C, D> MatmulProblem<A, B, C, D> {
    #[inline]
    fn of(types: DataTypes, a: MatrixLayout, b: MatrixLayout, d: MatrixLayout) -> Self {
        Self::from_spec(Spec {
            types,
            a,
            b,
            c: None,
            d,
            aux: None,
            fusion: Fusion::default(),
        })
    }

    #[inline]
    pub(crate) fn from_spec(spec: Spec) -> Self {
        Self {
            spec,
            elements: PhantomData,
        }
    }

    /// The types of the matrices.
    #[doc(alias = "matrix_type")]
    pub fn types(&self) -> DataTypes {
        self.spec.types
    }

    /// Reads C from [a buffer of its own](crate::MatmulOperands::c), not from D. It has the shape and
    /// order of D.
    #[inline]
    pub fn with_c(mut self, layout: MatrixLayout) -> Self {
        self.spec.c = Some(layout);
        self
    }

    /// Adds a [bias](crate::MatmulOperands::bias) that has the type of D.
    #[inline]
    pub fn with_bias(self, axis: BiasAxis) -> Self {
        self.with_bias_of(self.spec.types.d, axis)
    }

    /// Adds a [bias](crate::MatmulOperands::bias) of another type. Most kernels take `f32`, and none
    /// takes fp8.
    #[inline]
    pub fn with_bias_of(mut self, data_type: DataType, axis: BiasAxis) -> Self {
        self.spec.fusion.bias = Some((axis, data_type));
        self
    }

    /// Applies an activation, or with `None` does not.
    #[inline]
    pub fn with_activation(mut self, activation: impl Into<Option<Activation>>) -> Self {
        self.spec.fusion.activation = activation.into();
        self
    }

    /// Also [stores](crate::MatmulOperands::aux) the activation's input, which a backward pass needs.
    /// It has the type, shape and order of D. Storing it can shift what the activation
    /// sees by half a step of that type.
    #[inline]
    pub fn with_aux(mut self, layout: MatrixLayout) -> Self {
        self.spec.aux = Some(layout);
        self
    }

    /// [Scales](crate::MatmulOperands::scales) A and B, to undo their quantisation to fp8.
    #[inline]
    pub fn with_scales(mut self, scaling: Scaling) -> Self {
        self.spec.fusion.scaling = Some(scaling);
        self
    }

    /// [Scales](crate::MatmulOperands::c_scale) C.
    #[inline]
    pub fn with_c_scale(mut self) -> Self {
        self.spec.fusion.c_scale = true;
        self
    }

    /// [Scales](crate::MatmulOperands::d_scale) the result before it is rounded to the type of D.
    #[inline]
    pub fn with_d_scale(mut self) -> Self {
        self.spec.fusion.d_scale = true;
        self
    }

    /// Also [stores](crate::MatmulOperands::amax) the largest magnitude of the result before D's scale.
    /// That passes over NaN.
    ///
    /// Before ROCm 10.2 the library can get that wrong. It then computes only `alpha · A · B`, into 4
    /// bytes of workspace for each element of D, and a kernel of this crate does the rest.
    #[inline]
    pub fn with_amax(mut self) -> Self {
        self.spec.fusion.amax = true;
        self
    }

    /// Trades accuracy for speed.
    #[inline]
    #[doc(alias = "compute_type")]
    pub fn with_precision(mut self, precision: Precision) -> Self {
        self.spec.fusion.precision = precision;
        self
    }
}

// Derived, these would ask the same of the type parameters, and floats are not `Eq`.

impl<A, B, C, D> Clone for MatmulProblem<A, B, C, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A, B, C, D> Copy for MatmulProblem<A, B, C, D> {}

impl<A, B, C, D> PartialEq for MatmulProblem<A, B, C, D> {
    fn eq(&self, other: &Self) -> bool {
        self.spec == other.spec
    }
}

impl<A, B, C, D> Eq for MatmulProblem<A, B, C, D> {}

impl<A, B, C, D> Hash for MatmulProblem<A, B, C, D> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.spec.hash(state);
    }
}

impl<A, B, C, D> fmt::Debug for MatmulProblem<A, B, C, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MatmulProblem").field(&self.spec).finish()
    }
}
