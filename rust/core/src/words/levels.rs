//! The state vectors of all words of one length, from those of the length before.

use std::ops::Range;

use crate::error::Result;
use crate::linalg::{Shape, View, ViewMut, multiply, multiply_into, vector, vectorized};
use crate::model::{Emission, Model, Operators, Transition, rows_of};
use crate::parallel::Job;

/// The entries of a model that one thread reads in a turn.
const PIECE_ENTRIES: usize = 1 << 19;
const CACHED_SYMBOLS: usize = 1 << 14;

/// Writes the value of each word of one symbol. It is one pass over the model, so nothing is packed.
pub fn single_symbols(job: &Job, model: &Model, values: &mut [f64]) -> Result<()> {
    let (n, m) = (model.n_states, model.n_symbols);
    match model.operators {
        Operators::Factored(_, Emission::Labels(labels)) => {
            values.fill(0.0);
            labels.iter().zip(model.initial).for_each(|(&y, chance)| values[y as usize] += chance);
        }
        Operators::Factored(_, Emission::Dense(laws)) => {
            let width = m.div_ceil(2 * job.threads()).next_multiple_of(8).min(CACHED_SYMBOLS);
            job.for_each(values.chunks_mut(width).enumerate(), |(piece, values)| {
                mix_rows(values, model.initial, (&laws[piece * width..], m));
                Ok(())
            })?;
        }
        Operators::Dense(operators) => {
            let count = PIECE_ENTRIES.div_ceil(n * n);
            job.for_each(
                values.chunks_mut(count).zip(operators.chunks(count * n * n)),
                |(values, operators)| {
                    let mut ends = vec![0.0; values.len() * n];
                    multiply(
                        rows_of_mut(&mut ends, 1),
                        rows_of(operators, n),
                        rows_of(model.terminal, 1),
                    );
                    multiply(rows_of_mut(values, 1), rows_of(&ends, n), rows_of(model.initial, 1));
                    Ok(())
                },
            )?;
        }
    }
    Ok(())
}

/// Writes the sum of the rows, which are `stride` apart, each times its weight.
fn mix_rows(sums: &mut [f64], weights: &[f64], (rows, stride): (&[f64], usize)) {
    const AT_ONCE: usize = 4;
    sums.fill(0.0);
    for (first, weights) in (0..).step_by(AT_ONCE).zip(weights.chunks(AT_ONCE)) {
        let weight = |at: usize| weights.get(at).copied().unwrap_or(0.0);
        let row = |at: usize| &rows[(first + at.min(weights.len() - 1)) * stride..][..sums.len()];
        let ([a, b, c, d], [p, q, r, s]) = ([0, 1, 2, 3].map(weight), [0, 1, 2, 3].map(row));
        vectorized(
            #[inline(always)]
            || {
                for ((((sum, p), q), r), s) in sums.iter_mut().zip(p).zip(q).zip(r).zip(s) {
                    *sum += (a * p + b * q) + (c * r + d * s);
                }
            },
        );
    }
}

/// The vectors `A[v] * final` of some words, as columns, ready for a symbol to be put in front.
pub struct Suffixes<'a> {
    model: &'a Model<'a>,
    /// Row-major. For an HMM, the move before them has been made.
    columns: Vec<f64>,
}

impl<'a> Suffixes<'a> {
    /// Those of all the words of `length` symbols.
    pub fn new(job: &Job, model: &'a Model, length: u32) -> Result<Self> {
        // An HMM's move keeps its final vector, of ones.
        let mut suffixes = Self { model, columns: model.terminal.to_vec() };
        for length in 1..=length {
            let (n, count) = (model.n_states, model.n_symbols.pow(length));
            let longer = suffixes.longer(job, 0..count)?;
            let Operators::Factored(transition, _) = model.operators else {
                suffixes.columns = longer;
                continue;
            };
            suffixes.columns = vec![0.0; longer.len()];
            if let Transition::Dense(matrix) = transition {
                let target = rows_of_mut(&mut suffixes.columns, count);
                product(job, target, rows_of(matrix, n), rows_of(&longer, count))?;
            } else {
                for (from, row) in suffixes.columns.chunks_mut(count).enumerate() {
                    job.check()?;
                    transition.for_each_in_row(n, from, |to, probability| {
                        vector::add_scaled(row, probability, &longer[to * count..]);
                    });
                }
            }
        }
        Ok(suffixes)
    }

    /// The row-major matrix of the `wanted` words among those that are one symbol longer.
    pub fn longer(&self, job: &Job, wanted: Range<usize>) -> Result<Vec<f64>> {
        let Model { n_states: n, n_symbols: m, operators, .. } = *self.model;
        let (count, width) = (self.columns.len() / n, wanted.len());
        let mut longer = vec![0.0; n * width];
        // For each symbol, where its words start in the result, and which suffixes they have.
        let runs = (wanted.start / count..wanted.end.div_ceil(count)).map(|symbol| {
            let (start, end) =
                (wanted.start.max(symbol * count), wanted.end.min((symbol + 1) * count));
            (symbol, start - wanted.start, start - symbol * count..end - symbol * count)
        });
        match operators {
            Operators::Dense(operators) => {
                for (symbol, at, own) in runs {
                    let target = rows_of_mut(&mut longer, width).subcols_mut(at, own.len());
                    let columns = rows_of(&self.columns, count).subcols(own.start, own.len());
                    product(
                        job,
                        target,
                        rows_of(&operators[symbol * n * n..][..n * n], n),
                        columns,
                    )?;
                }
            }
            Operators::Factored(_, emission) => vectorized(
                #[inline(always)]
                || {
                    for (state, row) in longer.chunks_mut(width).enumerate() {
                        for (symbol, at, own) in runs.clone() {
                            let chance = emission.get(m, state, symbol);
                            let moved = &self.columns[state * count..][own];
                            row[at..].iter_mut().zip(moved).for_each(|(it, x)| *it = chance * x);
                        }
                    }
                },
            ),
        }
        job.check().map(|()| longer)
    }
}

/// The prefixes numbered `children`, from their parents, of which the first is the first child's.
pub fn longer_prefixes(
    job: &Job,
    model: &Model,
    parents: &[f64],
    children: Range<usize>,
) -> Result<Vec<f64>> {
    let (n, m) = (model.n_states, model.n_symbols);
    let parent = |child: usize| &parents[(child / m - children.start / m) * n..];
    let mut rows = vec![0.0; children.len() * n];
    match model.operators {
        Operators::Dense(operators) => {
            // The children that end in one symbol are every `m`th row.
            for (at, child) in children.clone().take(m).enumerate() {
                let count = (children.len() - at).div_ceil(m);
                let target = &mut rows[at * n..];
                let target =
                    ViewMut::from_column_major_slice_with_stride_mut(target, n, count, m * n);
                let left = View::from_row_major_slice(&parent(child)[..count * n], count, n);
                let operator = rows_of(&operators[child % m * n * n..][..n * n], n);
                product(job, target.transpose_mut(), left, operator)?;
            }
        }
        Operators::Factored(transition, emission) => {
            let mut emitted = Vec::with_capacity(rows.len());
            for child in children.clone() {
                let (symbol, weights) = (child % m, parent(child)[..n].iter().enumerate());
                emitted
                    .extend(weights.map(|(state, weight)| weight * emission.get(m, state, symbol)));
            }
            if let Transition::Dense(matrix) = transition {
                product(job, rows_of_mut(&mut rows, n), rows_of(&emitted, n), rows_of(matrix, n))?;
            } else {
                for (row, weights) in rows.chunks_mut(n).zip(emitted.chunks(n)) {
                    job.check()?;
                    for (from, weight) in weights.iter().enumerate().filter(|(_, w)| **w != 0.0) {
                        transition.for_each_in_row(n, from, |to, share| row[to] += weight * share);
                    }
                }
            }
        }
    }
    job.check().map(|()| rows)
}

fn product(job: &Job, target: ViewMut, left: View, right: View) -> Result<()> {
    multiply_into(job, target, Shape::Full, false, left, right)
}

fn rows_of_mut(values: &mut [f64], columns: usize) -> ViewMut<'_> {
    let rows = values.len() / columns;
    ViewMut::from_row_major_slice_mut(values, rows, columns)
}
