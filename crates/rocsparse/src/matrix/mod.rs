//! Sparse matrices on the device.

pub mod format;
mod from_device;
mod from_host;
#[cfg(feature = "sprs")]
mod sprs;
mod structure;
mod view;

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard};

use hip::interop::{self, Retained};
use hip::{DevicePtr, HipSlice, HipStream, HipView, HipViewMut};

use self::format::{Bsr, Compressed, Coo, Csc, Csr, Format};
pub(crate) use self::structure::{Pattern, Structure, check_dimensions, check_within, flip_if};
pub use self::view::SparseView;
use crate::descriptor::SparseDescriptor;
use crate::rearrange::Entries;
use crate::{Element, Error, Index, Result};

/// A matrix of [compressed sparse rows](Csr).
pub type CsrMatrix<T, I = i32> = SparseMatrix<Csr, T, I>;
/// A matrix of [compressed sparse columns](Csc).
pub type CscMatrix<T, I = i32> = SparseMatrix<Csc, T, I>;
/// A matrix of [coordinates](Coo).
pub type CooMatrix<T, I = i32> = SparseMatrix<Coo, T, I>;
/// A matrix of [compressed sparse rows of blocks](Bsr).
pub type BsrMatrix<T, I = i32> = SparseMatrix<Bsr, T, I>;

/// A sparse matrix on the device, in the [format](mod@format) `F`, with values of type `T` and indices of type `I`.
///
/// Its *structure*, which is where it has entries, was checked when it was made and cannot change. Its
/// values can. Matrices may share a structure, and a plan for one of them then serves all.
///
/// ```
/// use rocsparse::{CsrMatrix, RocSparse};
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// # let sparse = RocSparse::new(stream.clone())?;
/// let mut a = CsrMatrix::<f32>::from_triplets(&sparse, [2, 3], [(1, 2, 1.0), (0, 1, 5.0), (1, 2, 2.0)])?;
/// assert_eq!(stream.clone_dtoh(&a.offsets())?, [0, 1, 2]);
/// stream.fill(&mut a.values_mut().slice_mut(..1), 7.0)?;
/// assert_eq!(a.to_triplets()?, [(0, 1, 7.0), (1, 2, 3.0)]);
/// # Ok::<(), rocsparse::Error>(())
/// ```
pub struct SparseMatrix<F, T, I = i32> {
    pub(crate) storage: Storage<T, I>,
    /// The row of each entry, for a format that lists them. No kernel follows these.
    rows: Arc<HipSlice<I>>,
    format: PhantomData<F>,
}

/// What every format consists of.
#[derive(Debug)]
pub(crate) struct Storage<T, I> {
    pub(crate) structure: Arc<Structure<I>>,
    /// As many as the structure has. The buffer is never replaced, so its address holds.
    pub(crate) values: HipSlice<T>,
    /// For operations without a plan. It is kept, as destroying one is costly.
    descriptor: Mutex<Option<Retained<SparseDescriptor>>>,
}

impl<T: Element, I: Index> Storage<T, I> {
    /// The matrix's descriptor, and the lock to hold while it is in use. Lock the handle first.
    pub(crate) fn descriptor(
        &self,
    ) -> Result<(Retained<SparseDescriptor>, MutexGuard<'_, impl Sized>)> {
        let mut slot = interop::lock(&self.descriptor);
        let descriptor = match &*slot {
            Some(descriptor) => descriptor,
            None => slot.insert(SparseDescriptor::new::<T, I>(
                &self.structure,
                self.values.address(),
            )?),
        };
        Ok((descriptor.clone(), slot))
    }
}

impl<F: Format, T: Element, I: Index> SparseMatrix<F, T, I> {
    /// Puts `values` in `structure`, which for a format by columns is that of the transpose.
    pub(crate) fn new(
        stream: &HipStream,
        structure: Arc<Structure<I>>,
        values: HipSlice<T>,
    ) -> Result<Self> {
        let rows = match F::LISTS_ROWS {
            true => Entries::of(stream, &Pattern::plain(&structure))?.rows,
            false => stream.null()?,
        };
        Self::from_parts(structure, Arc::new(rows), values)
    }

    pub(crate) fn zeros(stream: &HipStream, structure: &Arc<Structure<I>>) -> Result<Self> {
        Self::new(
            stream,
            structure.clone(),
            stream.alloc_zeros(structure.len())?,
        )
    }

    fn from_parts(
        structure: Arc<Structure<I>>,
        rows: Arc<HipSlice<I>>,
        values: HipSlice<T>,
    ) -> Result<Self> {
        if values.len() != structure.len() {
            let (given, wanted) = (values.len(), structure.len());
            return Err(Error::invalid(format!(
                "there are {given} values, but the indices call for {wanted}"
            )));
        }
        let storage = Storage {
            structure,
            values,
            descriptor: Mutex::default(),
        };
        Ok(Self {
            storage,
            rows,
            format: PhantomData,
        })
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.as_view().shape()
    }

    /// The number of values that are stored, which may include zeros.
    pub fn nnz(&self) -> usize {
        self.storage.values.len()
    }

    /// The stored values, in the format's order.
    pub fn values(&self) -> HipView<'_, T> {
        self.storage.values.as_view()
    }

    /// The stored values, to change.
    pub fn values_mut(&mut self) -> HipViewMut<'_, T> {
        self.storage.values.as_view_mut()
    }

    /// The matrix, as operations read it.
    #[inline]
    pub fn as_view(&self) -> SparseView<'_, T, I> {
        self.into()
    }

    /// The transpose, as operations read it. It moves no data.
    #[inline]
    pub fn transposed(&self) -> SparseView<'_, T, I> {
        self.as_view().transposed()
    }

    /// The conjugate transpose, as operations read it. It moves no data.
    #[inline]
    pub fn adjoint(&self) -> SparseView<'_, T, I> {
        self.as_view().adjoint()
    }

    /// A matrix that shares this one's structure, and has a copy of `values`.
    ///
    /// # Errors
    ///
    /// If there are not [`nnz`](Self::nnz) of them, or memory runs out.
    pub fn with_values<U: Element>(
        &self,
        values: &impl DevicePtr<U>,
    ) -> Result<SparseMatrix<F, U, I>> {
        let values = self.stream().clone_dtod(values)?;
        SparseMatrix::from_parts(self.storage.structure.clone(), self.rows.clone(), values)
    }

    /// A matrix that shares this one's structure, and has a copy of its values.
    ///
    /// # Errors
    ///
    /// If memory runs out.
    pub fn try_clone(&self) -> Result<Self> {
        self.with_values(&self.storage.values)
    }

    /// Waits for the work that writes the matrix, and returns the row, column and value of each stored
    /// entry, in the order of [`values`](Self::values).
    ///
    /// # Errors
    ///
    /// If a copy fails, or the matrix's stream is being captured.
    pub fn to_triplets(&self) -> Result<Vec<(usize, usize, T)>> {
        let (structure, stream) = (&self.storage.structure, self.stream());
        let (offsets, indices) = (
            stream.clone_dtoh(structure.offsets())?,
            stream.clone_dtoh(structure.indices())?,
        );
        let block = structure.block();
        let blocks = offsets.windows(2).enumerate().flat_map(|(row, ends)| {
            let in_row = &indices[ends[0].to_usize()..ends[1].to_usize()];
            in_row
                .iter()
                .map(move |col| [row * block, col.to_usize() * block])
        });
        let places = blocks.flat_map(|[row, col]| {
            (0..block * block)
                .map(move |k| flip_if(F::BY_COLUMNS, [row + k / block, col + k % block]))
        });
        let values = stream.clone_dtoh(&self.storage.values)?;
        Ok(places
            .zip(values)
            .map(|([row, col], value)| (row, col, value))
            .collect())
    }

    fn stream(&self) -> &Arc<HipStream> {
        self.storage.values.stream()
    }
}

impl<F: Compressed, T: Element, I: Index> SparseMatrix<F, T, I> {
    /// Where each row of a CSR matrix, or each column of a CSC one, starts, and lastly [`nnz`](Self::nnz).
    #[doc(alias = "indptr", alias = "row_ptr", alias = "col_ptr")]
    pub fn offsets(&self) -> HipView<'_, I> {
        self.storage.structure.offsets().as_view()
    }

    /// The column of each entry of a CSR matrix, or the row of each of a CSC one.
    pub fn indices(&self) -> HipView<'_, I> {
        self.storage.structure.indices().as_view()
    }
}

impl<T: Element, I: Index> CooMatrix<T, I> {
    /// The row of each entry.
    pub fn row_indices(&self) -> HipView<'_, I> {
        HipSlice::as_view(&self.rows)
    }

    /// The column of each entry.
    pub fn col_indices(&self) -> HipView<'_, I> {
        self.storage.structure.indices().as_view()
    }
}

impl<T: Element, I: Index> BsrMatrix<T, I> {
    /// The number of rows, and equally of columns, in a block.
    pub fn block_size(&self) -> usize {
        self.storage.structure.block()
    }

    /// Where each row of blocks starts, counted in blocks, and lastly their number.
    pub fn offsets(&self) -> HipView<'_, I> {
        self.storage.structure.offsets().as_view()
    }

    /// The column of each block, counted in blocks.
    pub fn indices(&self) -> HipView<'_, I> {
        self.storage.structure.indices().as_view()
    }
}

impl<F: Format, T: Element, I: Index> fmt::Debug for SparseMatrix<F, T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(F::NAME)
            .field("shape", &self.shape())
            .field("values", &self.storage.values)
            .finish_non_exhaustive()
    }
}
