//! Operations on a matrix and vectors.

mod product;
mod rank_update;
