//! Does all that follows the product, where the library's [amax is wrong](crate::faults::WRONG_AMAX) or
//! it is given [wider factors](crate::widening).
//!
//! amax is taken before D is scaled and rounded, so it cannot be had from D. The library therefore
//! leaves the bare product in the workspace, and a kernel of ours makes every output from that.

use std::ffi::c_void;

use hip::matrix::{MatrixLayout, Order};
use hip::sys::hipStream_t;
use hip::{HipContext, HipFunction};
use rocm_kernels::{KernelFile, grid_stride};

use crate::element::Accumulator;
use crate::faults::{self, Platform};
use crate::fusion::Fusion;
use crate::lowering::Lowered;
use crate::operands::{ByRole, Role};
use crate::problem::Spec;
use crate::{DataType, DataTypes, Precision, Result, Scaling, widening};

static KERNELS: KernelFile = KernelFile::new("epilogue.hip", include_str!("epilogue.hip"));

/// Each block ends with an atomic on one word, so a thread takes several elements.
const PER_THREAD: usize = 8;

/// The product that the library computes in place of `problem`, if our kernel is to do the rest.
pub(crate) fn bare_product(problem: &Lowered, platform: Platform) -> Option<Result<Lowered>> {
    let Spec {
        types, fusion, d, ..
    } = problem.spec;
    let bias = fusion.bias_type();
    let is_single = [types.a, types.b, types.c, types.d, bias].map(DataType::accumulator)
        == [Accumulator::F32; 5];
    let order = if problem.product.swapped {
        Order::RowMajor
    } else {
        Order::ColumnMajor
    };
    let mut factors = problem.spec;
    let is_widened = widening::is_needed(&factors, platform);
    if is_widened {
        factors.types = DataTypes::new(DataType::F32, DataType::F32);
        factors.fusion.precision = Precision::Full;
        [factors.a, factors.b] = [factors.a, factors.b].map(widening::layout_of_copy);
    }
    let mends_amax = fusion.amax && platform.is_amd && faults::WRONG_AMAX.is_present();
    (is_single && (mends_amax || is_widened)).then(|| {
        Lowered::new(Spec {
            types: DataTypes {
                c: DataType::F32,
                d: DataType::F32,
                ..factors.types
            },
            c: None,
            d: MatrixLayout::new(d.rows(), d.cols(), order).batched(d.batch_count()),
            aux: None,
            fusion: Fusion {
                precision: factors.fusion.precision,
                ..Fusion::default()
            },
            ..factors
        })
    })
}

/// The kernel's `Matrices`.
#[repr(C)]
struct Matrices(*mut c_void, usize, usize);

/// The kernel's `Arguments`.
#[repr(C)]
struct Arguments {
    sizes: [usize; 3],
    products: *mut c_void,
    c_d_aux: [Matrices; 3],
    bias: *mut c_void,
    scales: [*mut c_void; 4],
    scale_step: usize,
    amax: *mut c_void,
    beta: f32,
    activation: u32,
}

/// The kernel for one problem's types.
pub(crate) struct Epilogue(HipFunction);

// It never changes once loaded, so a panic cannot leave it broken.
impl std::panic::UnwindSafe for Epilogue {}
impl std::panic::RefUnwindSafe for Epilogue {}

impl Epilogue {
    pub(crate) fn new(context: &HipContext, problem: &Lowered) -> Result<Self> {
        let Spec { types, fusion, .. } = problem.spec;
        let bias = fusion.bias_type();
        let expression = format!("finish<{}, {}, {bias}>", types.c, types.d);
        Ok(Self(KERNELS.function(context, &expression)?))
    }

    /// # Safety
    ///
    /// It must be the problem that the kernel is for. `addresses` must be those of operands that meet
    /// its needs, and `products` hold its [`bare_product`], all ordered on `stream`.
    pub(crate) unsafe fn queue(
        &self,
        problem: &Lowered,
        addresses: &ByRole<*mut c_void>,
        products: *mut c_void,
        beta: f32,
        stream: hipStream_t,
    ) -> Result<()> {
        let (fusion, output) = (problem.spec.fusion, problem.product.output);
        let matrices = |role, it: MatrixLayout| {
            Matrices(addresses[role], it.leading_dimension(), it.batch_stride())
        };
        let [row_scales, column_scales] = problem.sides([Role::AScale, Role::BScale]);
        let sizes = [output.rows(), output.cols(), output.batch_count()];
        let mut arguments = Arguments {
            sizes,
            products,
            c_d_aux: [
                matrices(problem.addend(), problem.c),
                matrices(Role::D, output),
                matrices(Role::Aux, problem.aux.unwrap_or(output)),
            ],
            bias: addresses[Role::Bias],
            scales: [row_scales, column_scales, Role::CScale, Role::DScale]
                .map(|role| addresses[role]),
            scale_step: (fusion.scaling == Some(Scaling::PerVector)).into(),
            amax: addresses[Role::Amax],
            beta,
            activation: fusion.activation_code(),
        };
        let config = grid_stride(sizes.iter().product::<usize>().div_ceil(PER_THREAD));
        let (kernel, mut parameters) = (self.0.hip_function(), [(&raw mut arguments).cast()]);
        // SAFETY: `Arguments` has the layout of the kernel's one parameter, and the kernel touches only
        // the elements of the problem's layouts, which the caller vouches for.
        unsafe {
            if fusion.amax {
                hip::result::memory::set_32_async(arguments.amax, 0, 1, stream)?;
            }
            hip::result::module::launch(kernel, config, stream, parameters.as_mut_ptr())?;
        }
        Ok(())
    }
}
