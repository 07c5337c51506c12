//! The kernels of hmmreduce, free of Python.
//!
//! Notation: a model has `n` states and `m` symbols, and gives the word `y1 .. yk` the value
//! `initial * A[y1] * .. * A[yk] * final`.

pub use hmmreduce_numerics::{error, linalg, parallel};

pub mod aggregation;
pub mod chain;
pub mod exact;
pub mod gramian;
pub mod margin;
pub mod model;
pub mod refit;
pub mod text;
pub mod words;
