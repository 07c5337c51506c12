//! The operators of a model in smaller coordinates.

use super::moves::Moves;
use super::operator::Direction;
use crate::error::Result;
use crate::linalg::{Shape, View, ViewMut, copied, multiply_into, product, vector, view, zeros};
use crate::model::{Emission, Model, Operators, rows_of};
use crate::parallel::Job;

const MAX_TERM_ENTRIES: usize = 1 << 20;

/// Adds `dilation * A[y] * projection` for each symbol to `operators`, which are row-major zeros.
///
/// For an HMM, it returns the rows of the `P * projection` that they are made from.
pub fn project(
    job: &Job,
    model: &Model,
    dilation: View,
    projection: View,
    operators: &mut [f64],
) -> Result<Vec<f64>> {
    let (n, m, k) = (model.n_states, model.n_symbols, dilation.nrows());
    let (transition, emission) = match model.operators {
        Operators::Factored(transition, emission) => (transition, emission),
        Operators::Dense(values) => {
            job.for_each(operators.chunks_mut(k * k).zip(values.chunks(n * n)), |(target, a)| {
                let half = product(job, rows_of(a, n), projection)?;
                let target = ViewMut::from_row_major_slice_mut(target, k, k);
                multiply_into(job, target, Shape::Full, false, dilation, view(&half))
            })?;
            return Ok(Vec::new());
        }
    };
    // Column `i` is row `i` of `P * projection`.
    let moves = Moves::new(transition, n, Direction::Backward)?;
    let moved = moves.after(job, Direction::Backward, &copied(projection.transpose()))?;
    // State `i` adds `dilation[:, i] * moved[:, i]'` to the operator of each symbol that it emits.
    let Emission::Dense(laws) = emission else {
        for (i, row) in moved.as_slice().chunks(k).enumerate() {
            job.check()?;
            emission.for_each_in_row(m, i, |symbol, _| {
                for (a, target) in operators[symbol * k * k..][..k * k].chunks_mut(k).enumerate() {
                    vector::add_scaled(target, dilation[(a, i)], row);
                }
            });
        }
        return Ok(moved.data.into());
    };
    let height = (MAX_TERM_ENTRIES / (n * k)).clamp(1, k);
    for first in (0..k).step_by(height) {
        let mut terms = zeros(height.min(k - first) * k, n);
        let states = terms.column_iter_mut().zip(moved.as_slice().chunks(k));
        for (i, (mut term, row)) in states.enumerate() {
            for (a, target) in term.as_mut_slice().chunks_mut(k).enumerate() {
                vector::add_scaled(target, dilation[(first + a, i)], row);
            }
        }
        let all = ViewMut::from_column_major_slice_mut(operators, k * k, m);
        let target = all.subrows_mut(first * k, terms.nrows());
        multiply_into(job, target, Shape::Full, false, view(&terms), rows_of(laws, m))?;
    }
    Ok(moved.data.into())
}
