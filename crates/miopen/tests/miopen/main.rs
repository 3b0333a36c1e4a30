//! Runs the real MIOpen. Forward passes are compared with their definitions in `f64`, and backward
//! passes with finite differences of those.

mod activation;
mod behaviour;
mod convolution;
mod convolution_extremes;
mod ctc;
mod dropout;
mod every_operation;
mod extreme;
mod faults;
mod fusion;
mod handle;
mod host;
mod layer_extremes;
mod normalization;
mod pooling;
mod rnn;
mod support;
mod tensor;
