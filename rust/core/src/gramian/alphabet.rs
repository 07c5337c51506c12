//! Sums over the alphabet that are made once, after which its size no longer matters.

use nalgebra::DMatrix;

use super::operator::{BATCH_DEPTH, GROUPS};
use crate::error::Result;
use crate::linalg::{Real, Shape, View, multiply_doubles_into, symmetric, vector, view_mut, zeros};
use crate::parallel::Job;

/// A sum with more entries than this is shared out by tiles, not by symbols.
const MOST_ENTRIES_GROUPED: usize = 1 << 18;

/// `left * right'`, where each has a column for each symbol. With `Shape::Lower` they are the same.
pub(super) fn summed<T: Real>(
    job: &Job,
    left: View,
    right: View,
    shape: Shape,
) -> Result<DMatrix<T>> {
    let (rows, columns, m) = (left.nrows(), right.nrows(), left.ncols());
    let groups = if rows * columns <= MOST_ENTRIES_GROUPED { GROUPS } else { 1 };
    let starts: Vec<usize> = (0..m).step_by(BATCH_DEPTH).collect();
    let sums = job.map(starts.chunks(starts.len().div_ceil(groups)), |starts| {
        let batches = starts.iter().map(|&first| {
            let (mut sum, depth) = (zeros(rows, columns), BATCH_DEPTH.min(m - first));
            let factors = [left.subcols(first, depth), right.subcols(first, depth).transpose()];
            multiply_doubles_into(job, view_mut(&mut sum), shape, factors)?;
            Ok(sum)
        });
        batches.reduce(|a, b| Ok(added(a?, b?))).expect("a group is never empty")
    })?;
    let mut total = sums.into_iter().reduce(added).expect("an alphabet is never empty");
    if shape == Shape::Lower {
        symmetric::mirror(&mut total);
    }
    Ok(total)
}

pub(super) fn added<T: Real>(mut total: DMatrix<T>, term: DMatrix<T>) -> DMatrix<T> {
    vector::update(
        total.as_mut_slice(),
        term.as_slice(),
        #[inline(always)]
        |a, b| a + b,
    );
    total
}
