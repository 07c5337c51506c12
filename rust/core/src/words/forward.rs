//! The forward pass: reads symbols into a state, rescaling it before it can lose an entry.

use pulp::Simd;

use super::is_signed;
use super::panels::{LINE, Line, Panels};
use super::state::{Drift, State};
use super::steps::{Steps, columns_and_ones};
use super::wide::{Wide, exponent_of, least_exponent, power_of_two};
use crate::error::{Error, Result};
use crate::model::{Emission, Model, Operators};
use crate::parallel::Job;

/// A wide product drops the terms below `2^-1022` of an entry, which this keeps negligible.
const MAX_ENTRY: f64 = 1e270;

/// A model packed for the forward pass.
#[derive(Debug)]
pub struct Forward {
    pub n_states: usize,
    steps: Steps,
    terminal: Vec<Wide>,
    ends_in_ones: bool,
    drift: Drift,
    /// Whether rounded states bound a word's value, and are quicker to read than wide ones.
    pub can_round: bool,
    pub start: State,
    /// Roughly the operations in one step.
    pub cost: usize,
}

impl Forward {
    pub fn new(job: &Job, model: &Model) -> Result<Self> {
        let (n, m) = (model.n_states, model.n_symbols);
        let is_signed = is_signed(model);
        let (steps, cost, smallest, growth) = match model.operators {
            Operators::Dense(values) => {
                let mut sum = vec![0.0; n * n];
                for operator in values.chunks(n * n) {
                    sum.iter_mut().zip(operator).for_each(|(total, entry)| *total += entry);
                }
                let largest = values.iter().fold(0.0, |top, entry| entry.abs().max(top));
                if largest > MAX_ENTRY {
                    let text = format!("an operator holds {largest:e}; the limit is {MAX_ENTRY:e}");
                    return Err(Error::TooLarge(text));
                }
                let operators = job.map(values.chunks(n * n).chain([&sum[..]]), |operator| {
                    Panels::dense(job, operator, n)
                })?;
                let cost = operators[m].cost();
                // A sum that cancels can be as small as the last bit of its terms.
                let smallest = least_exponent(values) - if is_signed { 53 } else { 0 };
                let growth = exponent_of(largest * (n * m) as f64) + 1;
                (Steps::Operators(operators), cost, smallest, growth)
            }
            Operators::Factored(transition, emission) => {
                let moves = Panels::of_transition(job, transition, n)?;
                let (cost, smallest) = (moves.cost(), least_exponent(moves.entries()));
                match emission {
                    Emission::Labels(labels) => {
                        let labels: Vec<f64> = labels.iter().map(|&label| label.into()).collect();
                        (
                            Steps::Labelled(moves, columns_and_ones(job, &labels, n, 1)?, m as u32),
                            cost,
                            smallest,
                            1,
                        )
                    }
                    Emission::Dense(values) => {
                        let (columns, least) = job.join(
                            || columns_and_ones(job, values, n, m),
                            || Ok(least_exponent(values)),
                        )?;
                        (Steps::Emitting(moves, columns), cost, smallest + least, 1)
                    }
                }
            }
        };
        let mut forward = Self {
            n_states: n,
            steps,
            terminal: model.terminal.iter().map(|&entry| entry.into()).collect(),
            ends_in_ones: model.terminal.iter().all(|&entry| entry == 1.0),
            drift: Drift { shrink: (-smallest).max(1), growth: growth.max(0) },
            can_round: !is_signed && smallest > -400 && growth < 400,
            start: State::default(),
            cost: cost + 2 * n + 64,
        };
        forward.start = forward.state(model.initial);
        Ok(forward)
    }

    pub fn state(&self, entries: &[f64]) -> State {
        let mut state = State::new(entries);
        self.rescale(&mut state);
        state
    }

    /// Whether a step is an emission and then a move.
    pub fn emits_first(&self) -> bool {
        !matches!(self.steps, Steps::Operators(_))
    }

    /// The value of the word that led to `state`.
    #[inline(always)]
    pub fn value(&self, state: &State) -> Wide {
        if self.ends_in_ones && !state.is_wide {
            return state.plain_sum();
        }
        let terms = || state.entries().zip(&self.terminal);
        let top =
            terms().fold(i64::MIN, |top, (entry, end)| top.max(entry.exponent + end.exponent));
        let aligned = |(entry, end): (Wide, &Wide)| {
            entry.mantissa * end.mantissa * power_of_two(entry.exponent + end.exponent - top)
        };
        Wide::new(terms().map(aligned).sum(), top)
    }

    #[inline(always)]
    pub fn rescale(&self, state: &mut State) {
        state.rescale(self.drift);
    }

    /// Reads as much of `word` as needs no rescaling, at least a symbol, and says how much.
    #[inline(always)]
    pub fn read_some<S: Simd>(&self, simd: S, state: &mut State, word: &[u32]) -> usize {
        if state.steps_left == 0 {
            self.rescale(state);
        }
        let part = &word[..word.len().min(state.steps_left)];
        if state.is_plain() {
            self.plain_steps(simd, [state], [part], part.len());
        } else if state.is_wide {
            for &symbol in part {
                self.steps.wide_step(simd, state, symbol);
            }
            state.steps_left -= part.len();
        }
        part.len()
    }

    /// Reads the first `count` symbols of each word, side by side. Each state must have that many
    /// steps left, and `count` must not be 0.
    #[inline(always)]
    pub fn plain_steps<S: Simd, const R: usize>(
        &self,
        simd: S,
        mut states: [&mut State; R],
        words: [&[u32]; R],
        count: usize,
    ) {
        for state in &mut states {
            state.begin_plain_steps(count);
        }
        let turn = states[0].steps_left + count;
        // `array::map` is not always inlined, so these arrays are filled by loops.
        let mut now: [&mut [Line]; R] = std::array::from_fn(|_| Default::default());
        let mut emitted: [&mut [Line]; R] = std::array::from_fn(|_| Default::default());
        if self.n_states <= LINE {
            // On the stack and of a constant length, the vectors need no pointers and no loops.
            let mut pairs = [[Line::default(); 2]; R];
            for (r, pair) in pairs.iter_mut().enumerate() {
                pair[0] = states[r].now.values[0];
                (now[r], emitted[r]) = pair.split_at_mut(1);
            }
            self.steps.products(simd, (now, emitted), words, count, 1, turn);
            for (state, pair) in states.iter_mut().zip(&pairs) {
                (state.now.values[0], state.emitted.values[0]) = (pair[0], pair[1]);
            }
        } else {
            let lines = self.n_states.div_ceil(LINE);
            for (r, state) in states.iter_mut().enumerate() {
                (now[r], emitted[r]) =
                    (&mut state.now.values[..lines], &mut state.emitted.values[..lines]);
            }
            self.steps.products(simd, (now, emitted), words, count, lines, turn);
        }
        for (state, word) in states.into_iter().zip(words) {
            if state.undo_failed_trial(self.n_states) {
                self.steps.wide_step(simd, state, word[0]);
            }
        }
    }
}
