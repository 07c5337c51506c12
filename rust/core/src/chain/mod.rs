//! What depends on a transition matrix alone: its graph, its stationary law and its timescales.

mod balancing;
mod classes;
mod graph;
mod stationary;

pub use classes::{Class, classes};
pub use graph::{UNREACHED, components, distances};
pub use stationary::by_elimination;
