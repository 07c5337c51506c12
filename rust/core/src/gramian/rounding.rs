//! How much rounding one application of the map can cause.

use super::operator::BATCH_DEPTH;
use super::overlap::overlap_terms;
use super::system::System;
use crate::linalg::{vector, vectorized};
use crate::model::{Emission, Model, Operators, Transition};

/// How rounding in the map grows on one side.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Growth {
    /// Those that it adds to a sum. A sum over the alphabet is shared between the two sides.
    pub terms: usize,
    /// A bound on the square root of the norm of the map with every entry made positive.
    pub gain: f64,
}

impl Growth {
    pub fn of(system: &System) -> Self {
        let of_parts = || system.parts.iter().map(|part| Self::of_part(system, part));
        let larger =
            |a: Self, b: Self| Self { terms: a.terms.max(b.terms), gain: a.gain.max(b.gain) };
        system.projection.map_or_else(|| of_parts().fold(Self::default(), larger), |it| it.growth)
    }

    fn of_part(system: &System, model: &Model) -> Self {
        let (n, m) = (model.n_states, model.n_symbols);
        let mut scratch = Vec::new();
        let mut bound = |matrix: Transition| largest_sums(matrix, n, &mut scratch, f64::abs);
        let (terms, squared_gain) = match model.operators {
            Operators::Dense(values) => {
                let norms = values.chunks(n * n).map(|matrix| bound(Transition::Dense(matrix)));
                let norms = norms.map(|[rows, columns]| rows * columns);
                (n + (m * n).min(BATCH_DEPTH.max(n)) + m * n / BATCH_DEPTH, norms.sum())
            }
            Operators::Factored(transition, emission) => {
                let overlap = match (emission, system.own_chances()) {
                    (_, Some(chances)) => chances.iter().copied().fold(0.0, f64::max),
                    (Emission::Dense(laws), _) => {
                        laws.chunks(m).map(|law| vector::dot(law, law)).fold(0.0, f64::max)
                    }
                    (Emission::Labels(_), _) => 1.0,
                };
                let [rows, columns] = bound(transition);
                // Adding a zero rounds nothing.
                let is_held = |entry: f64| f64::from(entry != 0.0);
                let [a, b] = largest_sums(transition, n, &mut scratch, is_held);
                (
                    a.max(b) as usize + overlap_terms(emission, m).div_ceil(2),
                    overlap * rows * columns,
                )
            }
        };
        Self { terms, gain: f64::sqrt(squared_gain) }
    }
}

/// The largest sum of `size(entry)` over a row, and over a column.
fn largest_sums(
    matrix: Transition,
    n: usize,
    column_sums: &mut Vec<f64>,
    size: impl Fn(f64) -> f64,
) -> [f64; 2] {
    column_sums.clear();
    column_sums.resize(n, 0.0);
    let mut largest_row = 0f64;
    vectorized(
        #[inline(always)]
        || {
            for from in 0..n {
                let (columns, values) = matrix.stored_row(n, from);
                largest_row = largest_row.max(vector::sum_by(values, &size));
                match columns {
                    Some(columns) => (columns.iter().zip(values))
                        .for_each(|(&to, &value)| column_sums[to as usize] += size(value)),
                    None => (column_sums.iter_mut().zip(values))
                        .for_each(|(sum, &value)| *sum += size(value)),
                }
            }
        },
    );
    [largest_row, column_sums.iter().copied().fold(0.0, f64::max)]
}
