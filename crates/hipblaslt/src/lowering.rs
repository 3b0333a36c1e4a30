//! Checks a problem, and restates it as the column-major one that hipBLASLt is given.
//!
//! Some releases ignore the order of a layout, so row-major matrices never reach the library.

use hip::interop::Extent;
use hip::matrix::{MatrixLayout, Order, Product};

use crate::operands::{ByRole, Need, Role};
use crate::problem::Spec;
use crate::{BiasAxis, DataType, Error, Result, Scaling};

/// The kernels take sizes and strides in 32 bits, and the library cuts larger ones silently.
const MAX_SIZE: usize = i32::MAX as usize;
const MAX_BATCH_STRIDE: usize = u32::MAX as usize;

/// A valid problem.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Lowered {
    pub(crate) spec: Spec,
    pub(crate) product: Product,
    /// Like `product.output`, these are column-major and have its shape and batch count.
    pub(crate) c: MatrixLayout,
    pub(crate) aux: Option<MatrixLayout>,
    pub(crate) needs: ByRole<Option<Need>>,
}

impl Lowered {
    pub(crate) fn new(spec: Spec) -> Result<Self> {
        let needs = needs(&spec)?;
        if spec.c.is_none() && spec.types.c != spec.types.d {
            return Err(Error::invalid(
                "C and D differ in type, so C needs its own buffer: see `with_c`",
            ));
        }
        if spec.aux.is_some() && spec.fusion.activation.is_none() {
            return Err(Error::invalid(
                "the auxiliary output is an activation's input, but there is no activation",
            ));
        }
        let d = ordered_for_bias(&spec)?;
        let product = Product::new(spec.a, spec.b, d)?;
        let c = spec.c.map_or(Ok(product.output), |c| {
            beside(d, broadcast(c, d.batch_count()), Role::C)
        })?;
        let aux = spec.aux.map(|aux| beside(d, aux, Role::Aux)).transpose()?;
        let lowered = Self {
            spec,
            product,
            c,
            aux,
            needs,
        };
        if !lowered.is_empty() {
            lowered.check_limits()?;
        }
        Ok(lowered)
    }

    /// Whether D has no element.
    pub(crate) fn is_empty(&self) -> bool {
        self.product.output.extent().is_empty()
    }

    /// `[a, b]` as the library's left and right.
    pub(crate) fn sides<T>(&self, [a, b]: [T; 2]) -> [T; 2] {
        if self.product.swapped { [b, a] } else { [a, b] }
    }

    /// The operand that holds C.
    pub(crate) fn addend(&self) -> Role {
        if self.spec.c.is_some() {
            Role::C
        } else {
            Role::D
        }
    }

    fn check_limits(&self) -> Result<()> {
        let [left, right] = self.sides([Role::A, Role::B]);
        let layouts = [
            Some((left, self.product.left.layout)),
            Some((right, self.product.right.layout)),
            Some((Role::D, self.product.output)),
            Some((Role::C, self.c)),
            self.aux.map(|aux| (Role::Aux, aux)),
        ];
        for (role, layout) in layouts.into_iter().flatten() {
            let batch_stride = layout.batch_stride() * usize::from(layout.batch_count() > 1);
            let limits = [
                ("size", layout.rows().max(layout.cols()), MAX_SIZE),
                ("leading dimension", layout.leading_dimension(), MAX_SIZE),
                ("batch count", layout.batch_count(), MAX_SIZE),
                ("batch stride", batch_stride, MAX_BATCH_STRIDE),
            ];
            if let Some((what, value, most)) =
                limits.into_iter().find(|(_, value, most)| value > most)
            {
                let name = role.name();
                return Err(Error::invalid(format!(
                    "the {name} has a {what} of {value}, but hipBLASLt takes at most {most}"
                )));
            }
        }
        Ok(())
    }
}

fn needs(spec: &Spec) -> Result<ByRole<Option<Need>>> {
    let Spec { types, fusion, .. } = spec;
    let mut needs = ByRole::default();
    let matrices = [
        (Role::A, types.a, Some(spec.a)),
        (Role::B, types.b, Some(spec.b)),
        (Role::C, types.c, spec.c),
        (Role::D, types.d, Some(spec.d)),
        (Role::Aux, types.d, spec.aux),
    ];
    for (role, data_type, layout) in matrices {
        let Some(layout) = layout else { continue };
        match role {
            Role::D | Role::Aux => layout.check_output(role.name(), usize::MAX)?,
            _ => layout.check(role.name(), usize::MAX)?,
        }
        needs[role] = Some(need(role, data_type, &layout.extent())?);
    }

    let [m, n] = spec.d.shape();
    let scales = |vector| {
        fusion.scaling.map(|scaling| match scaling {
            Scaling::PerTensor => (DataType::F32, 1),
            Scaling::PerVector => (DataType::F32, vector),
        })
    };
    let number = |is_used: bool| is_used.then_some((DataType::F32, 1));
    let bias = |(axis, data_type)| (data_type, if axis == BiasAxis::PerRow { m } else { n });
    let vectors = [
        (Role::Bias, fusion.bias.map(bias)),
        (Role::AScale, scales(m)),
        (Role::BScale, scales(n)),
        (Role::CScale, number(fusion.c_scale)),
        (Role::DScale, number(fusion.d_scale)),
        (Role::Amax, number(fusion.amax)),
    ];
    for (role, vector) in vectors {
        let Some((data_type, len)) = vector else {
            continue;
        };
        needs[role] = Some(need(role, data_type, &Extent::contiguous(len))?);
    }
    Ok(needs)
}

fn need(role: Role, data_type: DataType, extent: &Extent) -> Result<Need> {
    let bytes = extent.bytes(role.name(), data_type.size())?;
    Ok(Need { data_type, bytes })
}

/// D in the order that puts the bias along its contiguous axis.
fn ordered_for_bias(spec: &Spec) -> Result<MatrixLayout> {
    let (line, order, word) = match spec.fusion.bias {
        None => return Ok(spec.d),
        Some((BiasAxis::PerRow, _)) => ("row", Order::ColumnMajor, "column"),
        Some((BiasAxis::PerColumn, _)) => ("column", Order::RowMajor, "row"),
    };
    in_order(spec.d, order)
        .ok_or_else(|| Error::invalid(format!("a bias per {line} needs a {word}-major D")))
}

/// The same elements in `order`. A vector may be in both orders, and other matrices are in one.
fn in_order(layout: MatrixLayout, order: Order) -> Option<MatrixLayout> {
    if layout.order() == order {
        return Some(layout);
    }
    let [rows, cols] = layout.shape();
    let [down, across] = layout.strides();
    let is_dense_vector = (rows == 1 && (cols == 1 || across == 1)) || (cols == 1 && down == 1);
    let dense = MatrixLayout::new(rows, cols, order);
    let dense = dense
        .batched(layout.batch_count())
        .with_batch_stride(layout.batch_stride());
    (is_dense_vector || layout.extent().is_empty()).then_some(dense)
}

fn broadcast(layout: MatrixLayout, count: usize) -> MatrixLayout {
    if layout.batch_count() == 1 {
        layout.batched(count).with_batch_stride(0)
    } else {
        layout
    }
}

/// A matrix that goes element by element with `d`, made column-major as `d` is.
fn beside(d: MatrixLayout, layout: MatrixLayout, role: Role) -> Result<MatrixLayout> {
    let describe = |layout: MatrixLayout| {
        let (count, [rows, cols], order) = (layout.batch_count(), layout.shape(), layout.order());
        format!("{count} of {rows} × {cols}, {order:?}")
    };
    let same_shape = layout.shape() == d.shape() && layout.batch_count() == d.batch_count();
    match in_order(layout, d.order()).filter(|_| same_shape) {
        Some(layout) if layout.order() == Order::RowMajor => Ok(layout.transposed()),
        Some(layout) => Ok(layout),
        None => {
            let (name, given, wanted) = (role.name(), describe(layout), describe(d));
            Err(Error::invalid(format!(
                "the {name} ({given}) must match D ({wanted})"
            )))
        }
    }
}
