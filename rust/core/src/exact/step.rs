//! Operators applied to vectors, from either side.

use super::products::{FEWEST_MULTIPLIED, add_scaled};
use crate::linalg::vector::dot;
use crate::linalg::{ViewMut, multiply, vectorized};
use crate::model::{Emission, Model, Operators, Transition, rows_of};

/// For fewer states than this, a matrix product does not repay its packing.
const FEWEST_STATES: usize = 16;

/// How many vectors of `n` entries to take at once: enough for fast products, and few enough to
/// stay in the cache.
pub fn batch_size(n: usize) -> usize {
    ((1 << 18) / n).clamp(1, 48.max(n / 6))
}

/// About how many operations one step takes.
pub fn cost(model: &Model) -> usize {
    factors(model, 0).0.entries().len() + model.n_states
}

/// Each row of `vectors` times the operator of its symbol: `v * A`, or if `backward`, `A * v`.
///
/// Neighbours that share a matrix are multiplied together.
pub fn images(model: &Model, backward: bool, symbols: &[usize], vectors: &[f64]) -> Vec<f64> {
    let (n, m) = (model.n_states, model.n_symbols);
    let shares_matrix = matches!(model.operators, Operators::Factored(..));
    let (mut all, mut start) = (vec![0.0; vectors.len()], 0);
    for run in symbols.chunk_by(|a, b| shares_matrix || a == b) {
        let range = start..start + run.len() * n;
        start = range.end;
        let (vectors, images) = (&vectors[range.clone()], &mut all[range]);
        let is_large = run.len() >= FEWEST_MULTIPLIED && n >= FEWEST_STATES;
        match factors(model, run[0]) {
            (Transition::Dense(matrix), None) if is_large => {
                product(matrix, n, backward, vectors, images);
            }
            (Transition::Dense(matrix), Some(emission)) if is_large && !has_many_labels(model) => {
                let emit = |rows: &mut [f64]| {
                    for (row, &symbol) in rows.chunks_mut(n).zip(run) {
                        for (state, entry) in row.iter_mut().enumerate() {
                            *entry *= emission.get(m, state, symbol);
                        }
                    }
                };
                if backward {
                    product(matrix, n, true, vectors, images);
                    emit(images);
                } else {
                    let mut emitted = vectors.to_vec();
                    emit(&mut emitted);
                    product(matrix, n, false, &emitted, images);
                }
            }
            _ => {
                let step = if backward { add_column } else { add_row };
                for ((&symbol, vector), image) in
                    run.iter().zip(vectors.chunks(n)).zip(images.chunks_mut(n))
                {
                    step(model, symbol, vector, image);
                }
            }
        }
    }
    all
}

/// Whether so few states emit each symbol that skipping the others beats a full product.
pub fn has_many_labels(model: &Model) -> bool {
    matches!(model.operators, Operators::Factored(_, Emission::Labels(_))) && model.n_symbols > 4
}

fn product(matrix: &[f64], n: usize, backward: bool, vectors: &[f64], images: &mut [f64]) {
    let target = ViewMut::from_column_major_slice_mut(images, n, vectors.len() / n);
    let matrix = if backward { rows_of(matrix, n) } else { rows_of(matrix, n).transpose() };
    multiply(target, matrix, rows_of(vectors, n).transpose());
}

/// Adds `vector * A[symbol]` to `image`.
fn add_row(model: &Model, symbol: usize, vector: &[f64], image: &mut [f64]) {
    let n = model.n_states;
    let (matrix, emission) = factors(model, symbol);
    vectorized(
        #[inline(always)]
        || {
            for (from, &mass) in vector.iter().enumerate().filter(|&(_, &mass)| mass != 0.0) {
                let scale = mass * emission.map_or(1.0, |it| it.get(model.n_symbols, from, symbol));
                match matrix {
                    _ if scale == 0.0 => {}
                    Transition::Dense(values) => add_scaled(image, scale, &values[from * n..][..n]),
                    _ => matrix.for_each_in_row(n, from, |to, entry| image[to] += scale * entry),
                }
            }
        },
    );
}

/// Adds `A[symbol] * vector` to `image`, which is zero.
fn add_column(model: &Model, symbol: usize, vector: &[f64], image: &mut [f64]) {
    let n = model.n_states;
    let (matrix, emission) = factors(model, symbol);
    if let (Transition::Dense(values), None, FEWEST_STATES..) = (matrix, emission, n) {
        return product(values, n, true, vector, image);
    }
    for (from, result) in image.iter_mut().enumerate() {
        let emitted = emission.map_or(1.0, |it| it.get(model.n_symbols, from, symbol));
        let mut sum = 0.0;
        match matrix {
            _ if emitted == 0.0 => {}
            Transition::Dense(values) if n >= 64 => sum = dot(&values[from * n..][..n], vector),
            _ => matrix.for_each_in_row(n, from, |to, entry| sum += entry * vector[to]),
        }
        *result += emitted * sum;
    }
}

/// `A[symbol]` as a matrix, and the emission that scales its rows if there is one.
pub fn factors<'a>(model: &Model<'a>, symbol: usize) -> (Transition<'a>, Option<Emission<'a>>) {
    let size = model.n_states.pow(2);
    match model.operators {
        Operators::Dense(values) => (Transition::Dense(&values[symbol * size..][..size]), None),
        Operators::Factored(transition, emission) => (transition, Some(emission)),
    }
}

/// The largest absolute value.
#[inline(always)]
pub fn largest(values: &[f64]) -> f64 {
    // Without their signs, floats are ordered as their bits are, and integers vectorise.
    f64::from_bits(values.iter().map(|value| value.abs().to_bits()).max().unwrap_or(0))
}
