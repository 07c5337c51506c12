//! The matrix product in double-double, at about three times the cost of one in `f64`.
//!
//! Each run of terms is added to an offset larger than their whole sum. The running total then
//! stays within a factor of two of itself, so what a step really added is an exact difference, and
//! a fused multiply-add recovers what it dropped. That takes 4 operations where Dot2 takes 10.

use bytemuck::cast_slice;
use pulp::{Simd, WithSimd};

use super::{Real, Shape, View, ViewMut, Wide};

/// Terms that share an offset. The rounding grows as the square of this.
const RUN: usize = 32;
const DEPTH_BLOCK: usize = 8 * RUN;
const ROW_BLOCK: usize = 96;
/// A tile of the result is this many vectors high and this many columns wide. Its sums and what
/// they dropped take 12 of the 16 registers of AVX2.
const VECTORS: usize = 2;
const COLUMNS: usize = 3;

pub(super) fn rounding(terms: usize) -> f64 {
    (4 * RUN * RUN + terms) as f64 * (f64::EPSILON / 2.0).powi(2)
}

pub(super) fn gemm<T: Real>(
    mut target: ViewMut<Wide>,
    shape: Shape,
    add: bool,
    left: View<T>,
    right: View<T>,
) {
    if !add {
        target.fill(Wide::default());
    }
    pulp::Arch::new().dispatch(Product { target, shape, left, right });
}

struct Product<'a, 'b, T> {
    target: ViewMut<'a, Wide>,
    shape: Shape,
    left: View<'b, T>,
    right: View<'b, T>,
}

impl<T: Real> WithSimd for Product<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let height = VECTORS * S::F64_LANES;
        let ((rows, columns), depth) = (self.target.shape(), self.left.ncols());
        let (mut left, mut right) = (Panels::default(), Panels::default());
        for first_term in (0..depth).step_by(DEPTH_BLOCK) {
            let terms = DEPTH_BLOCK.min(depth - first_term);
            let columns_as_rows = self.right.subrows(first_term, terms).transpose();
            right.pack(columns_as_rows, COLUMNS, |size, entry| size + 4.0 * entry);
            for first_row in (0..rows).step_by(ROW_BLOCK) {
                let block_rows = ROW_BLOCK.min(rows - first_row);
                let block = self.left.submatrix(first_row, first_term, block_rows, terms);
                left.pack(block, height, |size, entry| if size > entry { size } else { entry });
                for column in (0..columns).step_by(COLUMNS) {
                    for row in (first_row..first_row + block_rows).step_by(height) {
                        if self.shape == Shape::Lower && row + height <= column {
                            continue;
                        }
                        let a = left.panel((row - first_row) / height, height, terms);
                        let b = right.panel(column / COLUMNS, COLUMNS, terms);
                        let (highs, lows) = tile(simd, a, b);
                        for j in 0..COLUMNS.min(columns - column) {
                            let entries = self.target.as_mut().col_mut(column + j);
                            let entries = entries.subrows_mut(row, height.min(rows - row));
                            let parts = cast_slice(&highs[j]).iter().zip(cast_slice(&lows[j]));
                            for (entry, (&high, &low)) in entries.iter_mut().zip(parts) {
                                *entry = *entry + Wide { high, low };
                            }
                        }
                    }
                }
            }
        }
    }
}

/// A block of rows, cut into panels of `width` rows each and stored term by term.
#[derive(Default)]
struct Panels {
    high: Vec<f64>,
    low: Vec<f64>,
    /// For each row and run of terms, a bound on its entries: the offset is a product of two.
    sizes: Vec<f64>,
    has_low: bool,
}

impl Panels {
    #[inline(always)]
    fn pack<T: Real>(&mut self, block: View<T>, width: usize, grow: impl Fn(f64, f64) -> f64) {
        let (rows, terms) = block.shape();
        let (padded, runs) = (rows.next_multiple_of(width), terms.div_ceil(RUN));
        self.high.resize(padded * terms, 0.0);
        self.low.resize(padded * terms, 0.0);
        self.sizes.resize(padded * runs, 0.0);
        let mut low_bits = 0;
        // A run at a time, the entries read stay in the cache whichever way the block is stored.
        for (run, first) in
            (0..runs).flat_map(|run| (0..rows).step_by(width).map(move |i| (run, i)))
        {
            let (start, count) = (first * terms + run * RUN * width, RUN.min(terms - run * RUN));
            let highs = self.high[start..][..count * width].chunks_exact_mut(width);
            let lows = self.low[start..][..count * width].chunks_exact_mut(width);
            let mut sizes = [0.0; 16];
            for (term, (high, low)) in (run * RUN..).zip(highs.zip(lows)) {
                for at in 0..width {
                    // SAFETY: both indices are in range. The last row fills what is left of a panel.
                    let entry = *unsafe { block.get_unchecked((first + at).min(rows - 1), term) };
                    high[at] = entry.to_f64();
                    sizes[at] = grow(sizes[at], high[at].abs());
                    if T::IS_WIDE {
                        low[at] = entry.to_wide().low;
                        low_bits |= low[at].to_bits();
                    }
                }
            }
            self.sizes[first * runs + run * width..][..width].copy_from_slice(&sizes[..width]);
        }
        self.has_low = f64::from_bits(low_bits) != 0.0;
    }

    #[inline(always)]
    fn panel(&self, index: usize, width: usize, terms: usize) -> Panel<'_> {
        let (entries, sizes) = (width * terms, width * terms.div_ceil(RUN));
        Panel {
            high: &self.high[index * entries..][..entries],
            low: &self.low[index * entries..][..if self.has_low { entries } else { 0 }],
            sizes: &self.sizes[index * sizes..][..sizes],
        }
    }
}

struct Panel<'a> {
    high: &'a [f64],
    /// Empty if they are all zero.
    low: &'a [f64],
    sizes: &'a [f64],
}

type Sums<S> = [[<S as Simd>::f64s; VECTORS]; COLUMNS];

/// The high and the low parts of a tile's sums.
#[inline(always)]
fn tile<S: Simd>(simd: S, left: Panel, right: Panel) -> (Sums<S>, Sums<S>) {
    let height = VECTORS * S::F64_LANES;
    let zeros = [[simd.splat_f64s(0.0); VECTORS]; COLUMNS];
    let (mut high, mut low) = (zeros, zeros);
    let sizes = left.sizes.chunks_exact(height).zip(right.sizes.chunks_exact(COLUMNS));
    for (run, (a_size, b_size)) in sizes.enumerate() {
        if b_size.iter().all(|&size| size == 0.0) || a_size.iter().all(|&size| size == 0.0) {
            continue;
        }
        let (a, b) = (run_of(left.high, run, height), run_of(right.high, run, COLUMNS));
        let offsets = plain_sums(simd, zeros, a_size, b_size);
        let (mut sums, mut dropped) = (offsets, zeros);
        for (a, b) in terms::<S>(a, b) {
            for j in 0..COLUMNS {
                let b = simd.splat_f64s(b[j]);
                for i in 0..VECTORS {
                    let next = simd.mul_add_f64s(a[i], b, sums[j][i]);
                    let lost = simd.mul_add_f64s(a[i], b, simd.sub_f64s(sums[j][i], next));
                    (sums[j][i], dropped[j][i]) = (next, simd.add_f64s(dropped[j][i], lost));
                }
            }
        }
        // These have loops of their own, since the one above has no register to spare.
        let small = plain_sums(simd, zeros, run_of(left.low, run, height), b);
        let small = plain_sums(simd, small, a, run_of(right.low, run, COLUMNS));
        for j in 0..COLUMNS {
            for i in 0..VECTORS {
                // Knuth's exact sum, as in `Wide::sum`.
                let added = simd.sub_f64s(sums[j][i], offsets[j][i]);
                let sum = simd.add_f64s(high[j][i], added);
                let from_added = simd.sub_f64s(sum, high[j][i]);
                let lost = simd.add_f64s(
                    simd.sub_f64s(high[j][i], simd.sub_f64s(sum, from_added)),
                    simd.sub_f64s(added, from_added),
                );
                let rest = simd.add_f64s(simd.add_f64s(lost, small[j][i]), dropped[j][i]);
                (high[j][i], low[j][i]) = (sum, simd.add_f64s(low[j][i], rest));
            }
        }
    }
    (high, low)
}

#[inline(always)]
fn run_of(panel: &[f64], run: usize, width: usize) -> &[f64] {
    &panel[panel.len().min(run * RUN * width)..panel.len().min((run + 1) * RUN * width)]
}

#[inline(always)]
fn terms<'a, S: Simd>(
    left: &'a [f64],
    right: &'a [f64],
) -> impl Iterator<Item = (&'a [S::f64s; VECTORS], &'a [f64; COLUMNS])> {
    S::as_simd_f64s(left).0.as_chunks().0.iter().zip(right.as_chunks().0)
}

#[inline(always)]
fn plain_sums<S: Simd>(simd: S, mut sums: Sums<S>, left: &[f64], right: &[f64]) -> Sums<S> {
    for (a, b) in terms::<S>(left, right) {
        for j in 0..COLUMNS {
            for i in 0..VECTORS {
                sums[j][i] = simd.mul_add_f64s(a[i], simd.splat_f64s(b[j]), sums[j][i]);
            }
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;
    use rand::{Rng, SeedableRng};

    use super::super::{view, view_mut, zeros};
    use super::*;

    #[test]
    fn every_instruction_set_agrees_with_scalar_arithmetic() {
        let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
        for case in 0..40 {
            let [rows, depth, columns] = [150, 300, 9].map(|most| rng.random_range(1..most));
            let mut random = |rows, columns, low: bool| {
                DMatrix::from_fn(rows, columns, |_, _| {
                    let high: f64 = rng.random_range(-1.0..1.0);
                    Wide::sum(high, if low { high * rng.random::<f64>() * 1e-16 } else { 0.0 })
                })
            };
            let (a, b) =
                (random(rows, depth, case & 1 == 1), random(depth, columns, case & 2 == 2));
            let mut sets = vec![pulp::Arch::new(), pulp::Arch::Scalar];
            #[cfg(target_arch = "x86_64")]
            sets.extend(pulp::x86::V3::try_new().map(pulp::Arch::V3));
            for set in sets {
                let mut result = zeros(rows, columns);
                let (target, left, right) = (view_mut(&mut result), view(&a), view(&b));
                set.dispatch(Product { target, shape: Shape::Full, left, right });
                for (i, j) in (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j))) {
                    let products = (0..depth).map(|term| a[(i, term)] * b[(term, j)]);
                    let magnitude: f64 = products.clone().map(|term| term.high.abs()).sum();
                    let error = products.fold(-result[(i, j)], |sum, term| sum + term);
                    assert!(error.high.abs() <= Wide::rounding(depth) * magnitude / 8.0);
                }
            }
        }
    }
}
