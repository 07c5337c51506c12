//! Singular values of a bidiagonal matrix by bisection, and its vectors by inverse iteration.

use nalgebra::DMatrix;

use super::{vector, vectorized, zeros};
use crate::error::Result;
use crate::parallel::Job;

/// Values that are bisected side by side: enough to hide the latency of a division.
const LANES: usize = 32;
/// Values lie between these multiples of the largest entry, which are under 2^59 floats apart.
const RANGE: [f64; 2] = [1e-25, 2.0];
const HALVINGS: usize = 59;
/// Inverse iteration alone does not tell apart the vectors of values this close.
const CLUSTER: f64 = 1e-10;

/// An upper bidiagonal matrix: `scale` times the one with these entries, of which none exceeds 1.
pub(super) struct Bidiagonal {
    /// Each diagonal entry, followed by the entry to its right.
    rows: Vec<[f64; 2]>,
    scale: f64,
}

impl Bidiagonal {
    /// The two diagonals of a matrix that is at least as tall as it is wide.
    pub fn of(matrix: &DMatrix<f64>) -> Self {
        let entry = |i: usize, j: usize| matrix.get((i, j)).copied().unwrap_or(0.0);
        Self::scaled((0..matrix.ncols()).map(|i| [entry(i, i), entry(i, i + 1)]).collect())
    }

    /// `B` with `B' B = T + lift I`, for the tridiagonal `T` in a lower triangle; and `lift`.
    ///
    /// `T` is semidefinite but for rounding, and `lift` is about the least that makes up for that.
    pub fn root_of(matrix: &DMatrix<f64>) -> (Self, f64) {
        let mut lift = f64::EPSILON * matrix.diagonal().amax() / 4.0;
        loop {
            let mut beside = 0f64;
            let row = |i: usize| {
                let pivot = matrix[(i, i)] + lift - beside * beside;
                beside = matrix.get((i + 1, i)).unwrap_or(&0.0) / pivot.sqrt();
                (pivot > 0.0).then_some([pivot.sqrt(), beside])
            };
            match (0..matrix.ncols()).map(row).collect() {
                Some(rows) => return (Self::scaled(rows), lift),
                None => lift *= 2.0,
            }
        }
    }

    fn scaled(mut rows: Vec<[f64; 2]>) -> Self {
        let scale = rows.as_flattened().iter().fold(f64::MIN_POSITIVE, |most, x| most.max(x.abs()));
        rows.as_flattened_mut().iter_mut().for_each(|entry| *entry /= scale);
        Self { rows, scale }
    }

    pub fn times(&self, x: &DMatrix<f64>) -> DMatrix<f64> {
        DMatrix::from_fn(x.nrows(), x.ncols(), |i, j| {
            let [diagonal, beside] = self.rows[i];
            self.scale * (diagonal * x[(i, j)] + beside * x.get((i + 1, j)).unwrap_or(&0.0))
        })
    }

    /// Descending.
    pub fn singular_values(&self, job: &Job) -> Result<Vec<f64>> {
        let n = self.rows.len();
        let squares: Vec<[f64; 2]> = self.rows.iter().map(|row| row.map(|x| x * x)).collect();
        let groups = job.map((0..n).step_by(LANES), |first| {
            Ok(vectorized(
                #[inline(always)]
                || bisect(&squares, first),
            ))
        })?;
        Ok(groups.as_flattened()[..n].iter().map(|value| value * self.scale).collect())
    }

    /// Columns that span the right singular vectors of `values`, which descend.
    ///
    /// They are half of the eigenvectors of the tridiagonal matrix that has a zero diagonal and our
    /// entries beside it, which avoids squaring the values.
    pub fn right_vectors(&self, job: &Job, values: &[f64]) -> Result<DMatrix<f64>> {
        let n = self.rows.len();
        let clusters = values.chunk_by(|a, b| a - b < CLUSTER * self.scale);
        let eigenvectors = job.map(clusters, |cluster| {
            let mut found: Vec<Vec<f64>> = Vec::new();
            for value in cluster {
                job.check()?;
                let shifted = Tridiagonal::factor(self.rows.as_flattened(), value / self.scale);
                // Any start will do that is unrelated to the matrix and to the other starts.
                let phase = |i: usize| {
                    (i * (i + 7 * found.len() + 3) + found.len()) as f64 * 0.618_033_988_75
                };
                let mut x: Vec<f64> = (0..2 * n).map(|i| phase(i).fract() - 0.5).collect();
                for _ in 0..3 {
                    shifted.solve(&mut x);
                    for earlier in found.iter().chain(&found) {
                        let overlap = vector::dot(earlier, &x);
                        vector::add_scaled(&mut x, -overlap, earlier);
                    }
                    let norm = vector::norm(&x);
                    x.iter_mut().for_each(|entry| *entry /= norm);
                }
                found.push(x);
            }
            Ok(found)
        })?;
        let mut right = zeros(n, values.len());
        for (mut column, x) in right.column_iter_mut().zip(eigenvectors.iter().flatten()) {
            column.iter_mut().zip(x.iter().step_by(2)).for_each(|(entry, &x)| *entry = x);
        }
        Ok(right)
    }
}

/// The values of rank `first`, `first + 1`, ..., counting from the largest.
///
/// The stationary qd transform has as many positive pivots as there are values above its shift.
#[inline(always)]
fn bisect(squares: &[[f64; 2]], first: usize) -> [f64; LANES] {
    const TINY: f64 = 1e-140;
    let [mut low, mut high] = RANGE.map(|end| [end.to_bits(); LANES]);
    for _ in 0..HALVINGS {
        let middle: [u64; LANES] = std::array::from_fn(|lane| low[lane].midpoint(high[lane]));
        let shift = middle.map(|bits| -f64::from_bits(bits).powi(2));
        let (mut carried, mut above) = (shift, [0.0; LANES]);
        for &[diagonal, beside] in squares {
            for lane in 0..LANES {
                let pivot = diagonal + carried[lane];
                let pivot = if pivot.abs() < TINY { TINY } else { pivot };
                above[lane] += if pivot > 0.0 { 1.0 } else { 0.0 };
                carried[lane] = carried[lane] / pivot * beside + shift[lane];
            }
        }
        for (lane, middle) in middle.into_iter().enumerate() {
            let end = if above[lane] > (first + lane) as f64 { &mut low } else { &mut high };
            end[lane] = middle;
        }
    }
    low.map(f64::from_bits)
}

/// The LU factors, with row exchanges, of a tridiagonal matrix.
struct Tridiagonal {
    /// For each step, whether it exchanged two rows, and its multiplier.
    lower: Vec<(bool, f64)>,
    /// For each row, the inverse of its pivot and the two entries to the right of that.
    upper: Vec<[f64; 3]>,
}

impl Tridiagonal {
    /// The symmetric matrix with `-shift` on its diagonal. The last of `beside` is 0.
    fn factor(beside: &[f64], shift: f64) -> Self {
        let (mut lower, mut upper) = (Vec::new(), Vec::new());
        let mut row = [-shift, beside[0], 0.0];
        for (i, &below) in beside.iter().enumerate() {
            let mut next = [below, -shift, beside.get(i + 1).copied().unwrap_or(0.0)];
            let exchanged = below.abs() > row[0].abs();
            if exchanged {
                std::mem::swap(&mut row, &mut next);
            }
            // The shift is an eigenvalue, so some pivot may vanish; within rounding, it does not.
            let inverse = row[0].abs().max(f64::EPSILON).copysign(row[0]).recip();
            let multiplier = next[0] * inverse;
            lower.push((exchanged, multiplier));
            upper.push([inverse, row[1], row[2]]);
            row = [next[1] - multiplier * row[1], next[2] - multiplier * row[2], 0.0];
        }
        Self { lower, upper }
    }

    fn solve(&self, x: &mut [f64]) {
        for (i, &(exchanged, multiplier)) in self.lower[..x.len() - 1].iter().enumerate() {
            if exchanged {
                x.swap(i, i + 1);
            }
            x[i + 1] -= multiplier * x[i];
        }
        let (mut next, mut after) = (0.0, 0.0);
        for (entry, [inverse, first, second]) in x.iter_mut().zip(&self.upper).rev() {
            *entry = (*entry - first * next - second * after) * inverse;
            (next, after) = (*entry, next);
        }
    }
}
