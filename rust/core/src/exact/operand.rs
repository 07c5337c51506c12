//! One of two models that are compared: its steps beyond the range of floats, and its rounding.

use std::ops::Range;
use std::sync::OnceLock;

use super::pair::Prefix;
use super::step::{self, factors, largest};
use crate::model::{Emission, Model, Operators, Rows, Transition};
use crate::words::Wide;

/// The rounding of one step with signs, for each state, relative to the norms of its factors.
const SIGNED_ROUNDING: f64 = 1e-12;
/// Products below 2 to this power are too near underflow for an `f64`.
pub const LEAST_EXPONENT: i64 = -900;

pub struct Operand<'a> {
    pub model: Model<'a>,
    /// Where its states are in `Prefix::states`.
    pub range: Range<usize>,
    pub is_signed: bool,
    /// Whether the rounding of what cancels in it may explain a difference.
    pub is_excused: bool,
    /// If it is signed, the largest entry of each operator.
    pub norms: Vec<f64>,
    /// The exponent of its least probability of a move; zero if it is signed.
    pub rarest_move: i64,
    /// How far one step and the final weights can lower an entry's exponent.
    least_exponent: i64,
    /// Each dense matrix without its zeros, which make words rare enough for wide steps.
    compressed: Vec<OnceLock<Option<Rows>>>,
}

impl<'a> Operand<'a> {
    pub fn new(model: Model<'a>, start: usize, is_strict: bool) -> Self {
        let (matrices, emission): (&[f64], &[f64]) = match model.operators {
            Operators::Dense(values) => (values, &[]),
            Operators::Factored(transition, emission) => (
                transition.entries(),
                if let Emission::Dense(values) = emission { values } else { &[] },
            ),
        };
        let mut entries = [model.initial, matrices, model.terminal].into_iter().flatten();
        let is_signed = entries.any(|&entry| entry < 0.0);
        let operators = if is_signed { matrices } else { &[] };
        let exponents = [matrices, emission, model.terminal].map(least_exponent);
        Self {
            model,
            range: start..start + model.n_states,
            is_signed,
            is_excused: is_signed && !is_strict,
            norms: operators.chunks(model.n_states.pow(2)).map(largest).collect(),
            rarest_move: if is_signed { 0 } else { exponents[0] },
            least_exponent: exponents.iter().sum(),
            compressed: vec![OnceLock::new(); matrices.len() / model.n_states.pow(2)],
        }
    }

    /// Entries this small mean nothing in a signed model: they are far below its rounding.
    pub fn may_underflow(&self, prefix: &Prefix) -> bool {
        let least = || least_exponent(&prefix.states[self.range.clone()]) + self.least_exponent;
        !self.is_signed && (!prefix.wide.is_empty() || least() < LEAST_EXPONENT)
    }

    pub fn wide_image(&self, prefix: &Prefix, symbol: usize, narrow: &[f64]) -> Vec<Wide> {
        if !self.may_underflow(prefix) {
            return narrow.iter().map(|&entry| entry.into()).collect();
        }
        let Model { n_states: n, n_symbols: m, .. } = self.model;
        let ((matrix, emission), mut image) = (factors(&self.model, symbol), vec![Wide::ZERO; n]);
        let slot = self.compressed.get(if emission.is_some() { 0 } else { symbol });
        let rows =
            slot.and_then(|slot| slot.get_or_init(|| matrix.compressed(n, false).ok()).as_ref());
        let matrix = rows.map_or(matrix, |rows| Transition::Sparse(rows.view()));
        for (from, at) in self.range.clone().enumerate() {
            let mass = prefix.wide.get(at).copied().unwrap_or_else(|| prefix.states[at].into());
            let mass = mass * emission.map_or(1.0, |it| it.get(m, from, symbol)).into();
            if mass.mantissa != 0.0 {
                matrix.for_each_in_row(n, from, |to, it| image[to] = image[to] + mass * it.into());
            }
        }
        image
    }

    pub fn value(&self, states: &[f64], wide: &[Wide]) -> Wide {
        if wide.is_empty() {
            return self.narrow_value(states).into();
        }
        let weights = self.range.clone().zip(self.model.terminal);
        weights.fold(Wide::ZERO, |sum, (at, &weight)| sum + wide[at] * weight.into())
    }

    pub fn narrow_value(&self, states: &[f64]) -> f64 {
        states[self.range.clone()].iter().zip(self.model.terminal).map(|(a, b)| a * b).sum()
    }

    /// The part of `log_rounding` that the final weights cause, on the scale of `states`.
    pub fn last_rounding(&self, states: &[f64]) -> f64 {
        let norms = largest(&states[self.range.clone()]) * largest(self.model.terminal);
        SIGNED_ROUNDING * self.model.n_states as f64 * norms
    }

    /// The logarithm of how far rounding may move a word's value in a signed model.
    ///
    /// An error in one operator reaches the value through the vectors on either side.
    pub fn log_rounding(&self, word: &[usize]) -> f64 {
        let before = self.log_norms(false, word.iter());
        let after = self.log_norms(true, word.iter().rev());
        let steps = word
            .iter()
            .enumerate()
            .map(|(at, &symbol)| before[at] + self.norms[symbol].ln() + after[word.len() - 1 - at]);
        let ends = (before[0] + after[word.len()]).max(before[word.len()] + after[0]);
        steps.fold(ends, f64::max) + (SIGNED_ROUNDING * self.model.n_states as f64).ln()
    }

    /// The logarithm of the norm of an end vector, before each symbol and after the last.
    fn log_norms<'w>(&self, backward: bool, symbols: impl Iterator<Item = &'w usize>) -> Vec<f64> {
        let mut vector = if backward { self.model.terminal } else { self.model.initial }.to_vec();
        let mut logs = vec![largest(&vector).ln()];
        for (at, &symbol) in symbols.enumerate() {
            let top = largest(&vector).max(f64::MIN_POSITIVE);
            vector.iter_mut().for_each(|entry| *entry /= top);
            vector = step::images(&self.model, backward, &[symbol], &vector);
            logs.push(logs[at] + largest(&vector).ln());
        }
        logs
    }
}

/// The exponent of the least entry above zero, if that is below 1.
fn least_exponent(entries: &[f64]) -> i64 {
    let least = entries.iter().filter(|&&entry| entry > 0.0).fold(1.0, |a: f64, &b| a.min(b));
    Wide::from(least).exponent
}
