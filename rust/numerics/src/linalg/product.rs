//! Matrix products, in each precision.

use faer::reborrow::ReborrowMut;
use nalgebra::DMatrix;

use super::{Real, View, ViewMut, view_mut, zeros};
use crate::error::Result;
use crate::parallel::Job;

/// Which entries of a product are wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Full,
    /// Those on and below the diagonal of a square; the others may hold anything afterwards.
    Lower,
}

/// The side of the square tiles that threads share out.
const TILE: usize = 512;
/// A product with less work than a cube of this side stays whole.
const WHOLE: usize = 192;

/// Writes `left * right` to `target` on the calling thread.
pub fn multiply<T: Real>(target: ViewMut<T>, left: View<T>, right: View<T>) {
    T::gemm(target, Shape::Full, false, left, right);
}

/// Writes `left * right` to `target`, or adds it, on the job's threads.
pub fn multiply_into<T: Real>(
    job: &Job,
    target: ViewMut<T>,
    shape: Shape,
    add: bool,
    left: View<T>,
    right: View<T>,
) -> Result<()> {
    by_tiles(job, target, shape, [left, right], |tile, shape, a, b| T::gemm(tile, shape, add, a, b))
}

/// Adds the product of two matrices in `f64` to `target`, in the precision of that.
pub fn multiply_doubles_into<T: Real>(
    job: &Job,
    target: ViewMut<T>,
    shape: Shape,
    factors: [View; 2],
) -> Result<()> {
    by_tiles(job, target, shape, factors, |tile, shape, a, b| {
        T::gemm_doubles(tile, shape, true, a, b)
    })
}

fn by_tiles<T: Real, U: Real>(
    job: &Job,
    mut target: ViewMut<T>,
    shape: Shape,
    [left, right]: [View<U>; 2],
    gemm: impl Fn(ViewMut<T>, Shape, View<U>, View<U>) + Sync,
) -> Result<()> {
    let (rows, columns) = target.shape();
    if rows.max(columns) <= TILE && rows * columns * left.ncols() <= WHOLE.pow(3) {
        gemm(target, shape, left, right);
        return job.check();
    }
    // faer's kernels are 12 or 24 rows high, and are slow on what is left over.
    let even_side = |length: usize, least: usize| {
        length.div_ceil(length.div_ceil(TILE).max(least)).next_multiple_of(24)
    };
    let width = even_side(columns, 2);
    let height = if shape == Shape::Lower { width } else { even_side(rows, 1) };
    let mut tiles = Vec::new();
    let mut rest = target.rb_mut();
    while rest.ncols() > 0 {
        let (column, panel_width) = (columns - rest.ncols(), width.min(rest.ncols()));
        let mut panel;
        (panel, rest) = rest.split_at_col_mut(panel_width);
        while panel.nrows() > 0 {
            let (row, tile_height) = (rows - panel.nrows(), height.min(panel.nrows()));
            let tile;
            (tile, panel) = panel.split_at_row_mut(tile_height);
            if shape == Shape::Full || row >= column {
                tiles.push((row, column, tile));
            }
        }
    }
    job.for_each(tiles, |(row, column, tile)| {
        let (left, right) = (left.subrows(row, tile.nrows()), right.subcols(column, tile.ncols()));
        gemm(tile, if row == column { shape } else { Shape::Full }, left, right);
        Ok(())
    })
}

/// `left * right`, on the job's threads.
pub fn product<T: Real>(job: &Job, left: View<T>, right: View<T>) -> Result<DMatrix<T>> {
    let mut result = zeros(left.nrows(), right.ncols());
    multiply_into(job, view_mut(&mut result), Shape::Full, false, left, right)?;
    Ok(result)
}
