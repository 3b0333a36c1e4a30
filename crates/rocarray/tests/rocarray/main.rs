//! Every operation against the standard library, on seeded data and buffers of exact sizes.
//!
//! Compiling kernels is most of what these tests cost, so each kernel is put to many uses. Tests that go through
//! the element types give each type one of the two tunings, unless `ROCARRAY_TEST_ALL` is set.

#[macro_use]
mod support;

mod arithmetic;
mod extremes;
mod histogram;
mod indexing;
mod look_back;
mod map;
mod math;
mod ordering;
mod processors;
mod reduce;
mod scan;
mod select;
mod sort;
mod views;
