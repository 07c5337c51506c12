//! The updates of a block of rows by another, which skip zero weights.
//!
//! Each matrix comes with the distance between its rows, and only `width` columns are used.

use crate::error::Result;
use crate::linalg::{Shape, View, ViewMut, multiply_into, vectorized};
use crate::parallel::Job;

/// For fewer vectors than this, a matrix product does not repay its packing.
pub const FEWEST_MULTIPLIED: usize = 4;
/// How much faster a matrix product is than a loop over rows, for each entry.
const PRODUCT_GAIN: usize = 5;
/// From this many operations on, two tasks run side by side.
const SHARED_WORK: usize = 600_000;
/// How many source rows stay in the cache while the targets pass.
const TILE: usize = 16;

/// Runs two tasks of about `work` operations each, side by side if that pays.
pub fn both<A: Send, B: Send>(
    job: &Job,
    work: usize,
    first: impl FnOnce() -> Result<A> + Send,
    second: impl FnOnce() -> Result<B> + Send,
) -> Result<(A, B)> {
    job.join_if(work >= SHARED_WORK, first, second)
}

/// `target += scale * source`, for loops that are already inside `vectorized`.
#[inline(always)]
pub fn add_scaled(target: &mut [f64], scale: f64, source: &[f64]) {
    for (sum, entry) in target.iter_mut().zip(source) {
        *sum += scale * entry;
    }
}

/// Raises each size to `scale` times the other's, if that is larger.
#[inline(always)]
pub fn raise(sizes: &mut [f64], scale: f64, others: &[f64]) {
    for (most, entry) in sizes.iter_mut().zip(others) {
        *most = larger(*most, scale * entry);
    }
}

/// Unlike `f64::max`, one instruction.
#[inline(always)]
pub fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// As `add_product`, with the largest term in place of the sum.
pub fn raise_by_product(
    (target, target_stride): (&mut [f64], usize),
    weights: &[f64],
    (source, stride): (&[f64], usize),
    width: usize,
) {
    let depth = source.len() / stride;
    let mut terms: Vec<(f64, &[f64])> = Vec::new();
    vectorized(
        #[inline(always)]
        || {
            for (first, tile) in (0..).step_by(TILE).zip(source.chunks(TILE * stride)) {
                for (row, weights) in target.chunks_mut(target_stride).zip(weights.chunks(depth)) {
                    let all = weights[first..].iter().copied().zip(tile.chunks(stride));
                    terms.clear();
                    terms.extend(all.filter(|term| term.0 != 0.0));
                    let (row, (fours, rest)) = (&mut row[..width], terms.as_chunks::<4>());
                    for &[(a, p), (b, q), (c, r), (d, s)] in fours {
                        let (p, q, r, s) = (&p[..width], &q[..width], &r[..width], &s[..width]);
                        for at in 0..width {
                            let (low, high) =
                                (larger(a * p[at], b * q[at]), larger(c * r[at], d * s[at]));
                            row[at] = larger(row[at], larger(low, high));
                        }
                    }
                    for &(weight, other) in rest {
                        raise(row, weight, other);
                    }
                }
            }
        },
    );
}

/// `target += weights * source`, and the work that this took.
pub fn add_product(
    job: &Job,
    (target, target_stride): (&mut [f64], usize),
    weights: &[f64],
    (source, source_stride): (&[f64], usize),
    width: usize,
) -> Result<usize> {
    let (count, depth) = (target.len() / target_stride, source.len() / source_stride);
    let used = weights.iter().filter(|&&weight| weight != 0.0).count();
    if count.min(depth).min(width) >= FEWEST_MULTIPLIED && used * PRODUCT_GAIN > weights.len() {
        let target =
            ViewMut::from_column_major_slice_with_stride_mut(target, width, count, target_stride);
        let source = View::from_column_major_slice_with_stride(source, width, depth, source_stride);
        let weights = View::from_column_major_slice(weights, depth, count);
        multiply_into(job, target, Shape::Full, true, source, weights)?;
        return Ok(count * depth * width / PRODUCT_GAIN);
    }
    vectorized(
        #[inline(always)]
        || {
            for (row, weights) in target.chunks_mut(target_stride).zip(weights.chunks(depth.max(1)))
            {
                for (&weight, other) in weights.iter().zip(source.chunks(source_stride)) {
                    if weight != 0.0 {
                        add_scaled(&mut row[..width], weight, other);
                    }
                }
            }
        },
    );
    Ok(used * width)
}
