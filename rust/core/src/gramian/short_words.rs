//! The first terms of a Gramian's series, `T^j(C)`, from the state vectors of the shortest words.
//!
//! While those words are far fewer than the states, a term costs a fraction of a step. It is also
//! found in `f64`, and what it leaves for `f32` is smaller, which can spare a step in `f64`.

use nalgebra::DMatrix;

use super::moves::Moves;
use super::operator::Direction;
use super::system::System;
use crate::error::Result;
use crate::linalg::{Shape, View, copied, multiply_into, symmetric, vector, view, view_mut, zeros};
use crate::model::{Emission, Operators, rows_of};
use crate::parallel::Job;

const FEWEST_STATES: usize = 64;
/// A term is taken if there are this many states for each of its words.
const STATES_A_WORD: usize = 3;
const MOST_TERMS: usize = 8;

/// From the factor of one length to that of the next.
type Step<'a> = dyn Fn(&DMatrix<f64>) -> Result<DMatrix<f64>> + 'a;

/// `L L'`, packed, where `L` has a column for each word of one length.
pub(super) struct Term {
    pub square: Vec<f64>,
    pub words: usize,
    /// The squared Frobenius norm of `L`, which bounds that of `|L| |L|'`.
    pub size: f64,
}

/// The terms for the lengths 1, 2, ...; none if that does not pay.
pub(super) fn short_words(job: &Job, system: &System, direction: Direction) -> Result<Vec<Term>> {
    let ([model], None) = (&system.parts[..], &system.projection) else { return Ok(Vec::new()) };
    let (n, m, ends) = (model.n_states, model.n_symbols, system.vectors(direction));
    let pays = |words: usize| n >= FEWEST_STATES && STATES_A_WORD * words * m <= n;
    if !pays(ends.len() / n) {
        return Ok(Vec::new());
    }
    let longer: Box<Step> = match model.operators {
        Operators::Dense(operators) => Box::new(move |x| images(job, operators, direction, x)),
        Operators::Factored(transition, emission) => {
            let moves = Moves::new(transition, n, direction)?;
            let moved = move |x: &_| moves.before(job, direction, (x, Vec::new()), Shape::Full);
            Box::new(move |x| match direction {
                Direction::Forward => moved(&emitted(emission, m, x)),
                Direction::Backward => Ok(emitted(emission, m, &moved(x)?)),
            })
        }
    };
    let (mut factor, mut terms) = (copied(rows_of(ends, n).transpose()), Vec::new());
    while pays(factor.ncols()) && terms.len() < MOST_TERMS {
        factor = longer(&factor)?;
        let (square, size) =
            (symmetric::packed_square(job, &factor)?, vector::norm(factor.as_slice()).powi(2));
        terms.push(Term { square, words: factor.ncols(), size });
    }
    Ok(terms)
}

/// Each column of `x` times each symbol's emission probabilities.
fn emitted(emission: Emission, m: usize, x: &DMatrix<f64>) -> DMatrix<f64> {
    let n = x.nrows();
    let mut all = zeros(n, m * x.ncols());
    for (symbol, block) in all.as_mut_slice().chunks_mut(x.len()).enumerate() {
        let chances = Vec::from_iter((0..n).map(|state| emission.get(m, state, symbol)));
        block.copy_from_slice(x.as_slice());
        block.chunks_mut(n).for_each(|column| {
            vector::update(
                column,
                &chances,
                #[inline(always)]
                |a, b| a * b,
            )
        });
    }
    all
}

/// `A[y]' x` for each symbol going forward, and `A[y] x` going backward.
fn images(
    job: &Job,
    operators: &[f64],
    direction: Direction,
    x: &DMatrix<f64>,
) -> Result<DMatrix<f64>> {
    let (n, count) = x.shape();
    let mut all = zeros(n, operators.len() / (n * n) * count);
    for (symbol, operator) in operators.chunks(n * n).enumerate() {
        let operator: View = rows_of(operator, n);
        let operator =
            if direction == Direction::Forward { operator.transpose() } else { operator };
        let target = view_mut(&mut all).subcols_mut(symbol * count, count);
        multiply_into(job, target, Shape::Full, false, operator, view(x))?;
    }
    Ok(all)
}
