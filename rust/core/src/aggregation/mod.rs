//! Merging states: the objectives, greedy merging and the exhaustive search.

pub mod merging;
pub mod pooling;
pub mod search;
