//! The arithmetic of one symbol: an emission and a move, or an operator.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use pulp::Simd;

use super::panels::{LINE, Line, Panels, zero_lines};
use super::state::State;
use super::wide::{Wide, power_of_two};
use crate::error::Result;
use crate::linalg::{ViewMut, copy_into};
use crate::model::rows_of;
use crate::parallel::Job;

/// What a symbol does to a state vector. The symbol `m` stands for one that was not observed,
/// and is never read beside another word.
#[derive(Debug)]
pub enum Steps {
    Operators(Vec<Panels>),
    /// The transition, and a vector of emission probabilities for each symbol.
    Emitting(Panels, Vec<Line>),
    /// The transition, each state's label as a float, and `m`.
    Labelled(Panels, Vec<Line>, u32),
}

impl Steps {
    /// Takes `count` steps on vectors of `lines` lines. `turn` counts down with the steps.
    #[inline(always)]
    pub fn products<S: Simd, const R: usize>(
        &self,
        simd: S,
        (mut now, mut emitted): ([&mut [Line]; R], [&mut [Line]; R]),
        words: [&[u32]; R],
        count: usize,
        lines: usize,
        turn: usize,
    ) {
        for at in 0..count {
            let (mut symbols, backwards) = ([0; R], (turn - at) % 2 == 1);
            for (symbol, word) in symbols.iter_mut().zip(&words) {
                *symbol = word[at];
            }
            self.emit(simd, symbols, &now, &mut emitted, lines);
            let mut inputs: [&[f64]; R] = [&[]; R];
            for r in 0..R {
                inputs[r] = cast_slice(&emitted[r][..lines]);
            }
            match self {
                Self::Emitting(moves, _) | Self::Labelled(moves, ..) => {
                    moves.multiply(simd, inputs, &mut now, lines, backwards);
                }
                Self::Operators(operators) => {
                    for r in 0..R {
                        let operator = &operators[symbols[r] as usize];
                        operator.multiply(simd, [inputs[r]], &mut [now[r]], lines, backwards);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn emit<S: Simd, const R: usize>(
        &self,
        simd: S,
        symbols: [u32; R],
        inputs: &[&mut [Line]; R],
        outputs: &mut [&mut [Line]; R],
        lines: usize,
    ) {
        match self {
            Self::Emitting(_, emission) => {
                for r in 0..R {
                    let column = &emission[symbols[r] as usize * lines..];
                    combine(
                        outputs[r],
                        (inputs[r], column),
                        lines,
                        #[inline(always)]
                        |x, y| simd.mul_f64s(x, y),
                    );
                }
            }
            Self::Labelled(_, labels, m) if !symbols.contains(m) => {
                for r in 0..R {
                    let (symbol, zero) = (simd.splat_f64s(symbols[r].into()), simd.splat_f64s(0.0));
                    combine(
                        outputs[r],
                        (inputs[r], labels),
                        lines,
                        #[inline(always)]
                        |value, label| {
                            simd.select_f64s(simd.equal_f64s(label, symbol), value, zero)
                        },
                    );
                }
            }
            _ => (0..R).for_each(|r| outputs[r][..lines].copy_from_slice(&inputs[r][..lines])),
        }
    }

    #[inline(always)]
    pub fn wide_step<S: Simd>(&self, simd: S, state: &mut State, symbol: u32) {
        // Lifted, a mantissa cannot underflow when it meets the smallest emission probability.
        const LIFT: i64 = 256;
        let State { now, emitted, .. } = state;
        for value in cast_slice_mut::<_, f64>(&mut now.values) {
            *value *= power_of_two(LIFT);
        }
        let lines = now.values.len();
        self.emit(simd, [symbol], &[&mut now.values], &mut [&mut emitted.values], lines);
        let lines = emitted.values.iter_mut().zip(&mut emitted.exponents);
        for ((Line(values), exponents), before) in lines.zip(&now.exponents) {
            for at in 0..LINE {
                let entry = Wide::new(values[at], before[at] - LIFT);
                (values[at], exponents[at]) = (entry.mantissa, entry.exponent);
            }
        }
        let matrix = match self {
            Self::Emitting(moves, _) | Self::Labelled(moves, ..) => moves,
            Self::Operators(operators) => &operators[symbol as usize],
        };
        matrix.multiply_wide(
            simd,
            (cast_slice(&emitted.values), emitted.exponents.as_flattened()),
            (&mut now.values, now.exponents.as_flattened_mut()),
        );
    }
}

/// Applies `rule` to the vectors `V` that make up the first `lines` lines of two inputs.
#[inline(always)]
fn combine<V: Pod>(
    output: &mut [Line],
    inputs: (&[Line], &[Line]),
    lines: usize,
    rule: impl Fn(V, V) -> V,
) {
    let (output, first, second) = (&mut output[..lines], &inputs.0[..lines], &inputs.1[..lines]);
    for line in 0..lines {
        let target: &mut [V] = cast_slice_mut(&mut output[line..][..1]);
        let (first, second) = (cast_slice(&first[line..][..1]), cast_slice(&second[line..][..1]));
        for at in 0..target.len() {
            target[at] = rule(first[at], second[at]);
        }
    }
}

/// The columns of an `n` by `m` matrix as padded vectors, followed by a vector of ones.
pub fn columns_and_ones(job: &Job, matrix: &[f64], n: usize, m: usize) -> Result<Vec<Line>> {
    const SYMBOLS: usize = 256;
    let lines = n.div_ceil(LINE);
    let mut columns = zero_lines(LINE * lines * (m + 1));
    let (own, ones) = columns.split_at_mut(lines * m);
    ones.fill(Line([1.0; LINE]));
    job.for_each(own.chunks_mut(SYMBOLS * lines).enumerate(), |(piece, target)| {
        let count = target.len() / lines;
        let target =
            ViewMut::from_column_major_slice_mut(cast_slice_mut(target), LINE * lines, count);
        copy_into::<f64, f64>(
            target.subrows_mut(0, n),
            rows_of(matrix, m).subcols(piece * SYMBOLS, count),
        );
        Ok(())
    })?;
    Ok(columns)
}
