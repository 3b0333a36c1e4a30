//! The ways in which a [`SparseMatrix`](crate::SparseMatrix) can store its entries.
//!
//! In each, indices count from 0, entries are sorted, and no two are in the same place.

/// One of this module's four types.
pub trait Format: sealed::Format {}

/// A format whose entries are single values: all but [`Bsr`].
pub trait Unblocked: Format {}

/// A format of offsets and the indices of single values: [`Csr`] or [`Csc`].
pub trait Compressed: Unblocked {}

pub(crate) mod sealed {
    pub trait Format: std::fmt::Debug + Send + Sync + 'static {
        const NAME: &'static str;
        /// Whether what is stored are the rows of the transpose.
        const BY_COLUMNS: bool = false;
        /// Whether the row of each entry is stored too.
        const LISTS_ROWS: bool = false;
    }
}

/// Compressed sparse rows. Every operation is at its fastest in this format.
#[derive(Debug)]
pub enum Csr {}

/// Compressed sparse columns, which are the [`Csr`] of the transpose.
#[derive(Debug)]
pub enum Csc {}

/// Coordinates, sorted by row and then by column. It also keeps the offsets of [`Csr`], and is as fast.
#[derive(Debug)]
pub enum Coo {}

/// Compressed sparse rows of square, row-major blocks.
#[derive(Debug)]
pub enum Bsr {}

impl sealed::Format for Csr {
    const NAME: &'static str = "CsrMatrix";
}

impl sealed::Format for Csc {
    const NAME: &'static str = "CscMatrix";
    const BY_COLUMNS: bool = true;
}

impl sealed::Format for Coo {
    const NAME: &'static str = "CooMatrix";
    const LISTS_ROWS: bool = true;
}

impl sealed::Format for Bsr {
    const NAME: &'static str = "BsrMatrix";
}

impl Format for Csr {}
impl Format for Csc {}
impl Format for Coo {}
impl Format for Bsr {}
impl Unblocked for Csr {}
impl Unblocked for Csc {}
impl Unblocked for Coo {}
impl Compressed for Csr {}
impl Compressed for Csc {}
