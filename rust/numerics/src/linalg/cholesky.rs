//! Cholesky factors of matrices that are singular, or that rounding has made slightly indefinite.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor as llt;
use nalgebra::DMatrix;

use super::{Real, Shape, View, ViewMut, multiply_into, vector, vectorized, view, view_mut, zeros};
use crate::error::Result;
use crate::parallel::Job;

const PANEL: usize = 32;

pub struct Factor<T> {
    /// `L`, with one column for each pivot.
    pub columns: DMatrix<T>,
    /// A bound on the Frobenius norm of `matrix - L L'`; infinite if `max_rank` cut it short.
    pub defect: f64,
}

/// Factors the lower triangle of `matrix`, largest pivot first, down to pivots of `smallest`.
pub fn pivoted_cholesky<T: Real>(
    job: &Job,
    mut matrix: DMatrix<T>,
    smallest: f64,
    max_rank: usize,
) -> Result<Factor<T>> {
    let n = matrix.nrows();
    let mut order: Vec<usize> = (0..n).collect();
    let mut pivots: Vec<T> = (0..n).map(|i| matrix[(i, i)]).collect();
    let trace: f64 = pivots.iter().map(|pivot| pivot.to_f64().abs()).sum();
    // Later swaps leave finished panels alone, so each keeps the order of rows that it ended with.
    let mut panels: Vec<(usize, Vec<usize>)> = Vec::new();
    let (mut rank, mut exhausted) = (0, false);
    while !exhausted && rank < n.min(max_rank) {
        let first = rank;
        while rank < n.min(max_rank).min(first + PANEL) {
            let size = |i: &usize| pivots[*i].to_f64();
            let best = (rank..n).max_by(|a, b| size(a).total_cmp(&size(b))).unwrap_or(rank);
            swap_states(&mut matrix, first, rank, best);
            order.swap(rank, best);
            pivots.swap(rank, best);
            if !eliminate(&mut matrix, &mut pivots, first, rank, smallest) {
                exhausted = true;
                break;
            }
            rank += 1;
        }
        panels.resize(rank, (first, Vec::new()));
        if rank > first {
            panels[first].1.clone_from(&order);
        }
        if rank < max_rank {
            let (done, rest) =
                view_mut(&mut matrix).subrows_mut(rank, n - rank).split_at_col_mut(rank);
            subtract_square(job, rest, done.as_ref().subcols(first, rank - first))?;
        }
    }

    let column = |j: usize| &matrix.as_slice()[j * n + j..(j + 1) * n];
    let mut columns = zeros(n, rank);
    for (j, &(first, _)) in panels.iter().enumerate() {
        let target = &mut columns.as_mut_slice()[j * n..][..n];
        for (&state, &entry) in panels[first].1[j..].iter().zip(column(j)) {
            target[state] = entry;
        }
    }
    let rest: f64 = (rank..n).map(|j| 2.0 * vector::norm(column(j)).powi(2)).sum();
    let complete = exhausted || rank == n;
    let defect = if complete { rest.sqrt() + T::rounding(rank) * trace } else { f64::INFINITY };
    Ok(Factor { columns, defect })
}

/// Turns column `at` into a column of the factor, unless it holds only noise.
fn eliminate<T: Real>(
    matrix: &mut DMatrix<T>,
    pivots: &mut [T],
    first: usize,
    at: usize,
    smallest: f64,
) -> bool {
    let n = matrix.nrows();
    let (done, rest) = matrix.as_mut_slice().split_at_mut(at * n);
    let mut column = rest[at..n].to_vec();
    for earlier in done[first * n..].chunks_exact(n) {
        vector::add_scaled(&mut column, T::default() - earlier[at], &earlier[at..]);
    }
    // In a semidefinite matrix, no entry is larger than the largest on the diagonal.
    let pivot = column[0].to_f64();
    if !(pivot > smallest && column.iter().all(|entry| entry.to_f64().abs() <= 2.0 * pivot)) {
        return false;
    }
    let scale = T::from_wide(column[0].to_wide().inverse_sqrt());
    vectorized(
        #[inline(always)]
        || {
            for ((entry, pivot), &value) in
                rest[at..n].iter_mut().zip(&mut pivots[at..]).zip(&column)
            {
                *entry = value * scale;
                *pivot = *pivot - *entry * *entry;
            }
        },
    );
    true
}

fn subtract_square<T: Real>(job: &Job, target: ViewMut<T>, panel: View<T>) -> Result<()> {
    let negated =
        DMatrix::from_fn(panel.ncols(), panel.nrows(), |j, i| T::default() - panel[(i, j)]);
    multiply_into(job, target, Shape::Lower, true, panel, view(&negated))
}

/// Exchanges the states `early <= late` in the lower triangle, from column `first` on.
fn swap_states<T: Real>(matrix: &mut DMatrix<T>, first: usize, early: usize, late: usize) {
    if early == late {
        return;
    }
    matrix.swap((early, early), (late, late));
    for j in first..early {
        matrix.swap((early, j), (late, j));
    }
    for between in early + 1..late {
        matrix.swap((between, early), (late, between));
    }
    for i in late + 1..matrix.nrows() {
        matrix.swap((i, early), (i, late));
    }
}

/// Whether the lower triangle of `matrix` is that of a positive definite matrix.
pub fn is_positive_definite(job: &Job, matrix: DMatrix<f64>) -> Result<bool> {
    job.library_call(matrix.nrows(), move |_| {
        let n = matrix.nrows();
        let mut matrix = matrix;
        let (par, params) = (faer::Par::Seq, Default::default());
        let needed = llt::cholesky_in_place_scratch::<f64>(n, par, params);
        let mut scratch = MemBuffer::new(needed);
        let stack = MemStack::new(&mut scratch);
        llt::cholesky_in_place(view_mut(&mut matrix), Default::default(), par, stack, params)
            .is_ok()
    })
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::super::{Wide, product};
    use super::*;

    fn recovers_planted_ranks<T: Real>(smallest: f64) {
        let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(2);
        let job = Job::serial();
        for (n, rank) in [(1, 1), (5, 0), (7, 3), (70, 32), (70, 70), (130, 97)] {
            let planted =
                DMatrix::from_fn(n, rank, |_, _| T::from_f64(rng.random_range(-1.0..1.0)));
            let matrix = product(&job, view(&planted), view(&planted).transpose()).unwrap();
            let Factor { columns, defect } =
                pivoted_cholesky(&job, matrix.clone(), smallest, n).unwrap();
            assert_eq!(columns.ncols(), rank);
            let mut rebuilt = product(&job, view(&columns), view(&columns).transpose()).unwrap();
            vector::add_scaled(rebuilt.as_mut_slice(), T::from_f64(-1.0), matrix.as_slice());
            assert!(vector::norm(rebuilt.as_slice()) <= defect && defect < 1e3 * smallest);
        }
    }

    #[test]
    fn factors_reveal_the_rank_and_bound_their_defect() {
        recovers_planted_ranks::<f64>(1e-10);
        recovers_planted_ranks::<Wide>(1e-25);
    }
}
