//! Running a model: word values, likelihoods, filtering and sampling.

mod batch;
mod bracket;
mod chain;
mod distance;
mod forward;
mod levels;
mod panels;
mod sampling;
mod scoring;
mod segments;
mod state;
mod steps;
mod table;
mod walker;
mod wide;

use std::ops::Range;

pub use distance::{Distance, block_distance};
pub use sampling::{Absorption, Sampler};
pub use scoring::Scorer;
pub use table::word_table;
pub use wide::Wide;

use crate::error::{Error, Result};
use crate::linalg::vector::sum_by;
use crate::model::{Model, Operators};
use crate::parallel::Job;

/// Words laid end to end.
#[derive(Debug, Clone, Copy)]
pub struct Words<'a> {
    symbols: &'a [u32],
    /// Word `i` is the range `starts[i]..starts[i + 1]`.
    starts: &'a [u64],
}

impl<'a> Words<'a> {
    pub fn new(symbols: &'a [u32], starts: &'a [u64]) -> Result<Self> {
        if !starts.is_sorted() || starts.last() != Some(&(symbols.len() as u64)) {
            return Err(Error::Invalid("the words' starts do not divide their symbols".into()));
        }
        Ok(Self { symbols, starts })
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn get(&self, index: usize) -> &'a [u32] {
        &self.symbols[self.starts[index] as usize..self.starts[index + 1] as usize]
    }

    /// Runs of words for threads to share, when a symbol takes `cost` operations.
    ///
    /// All but the last hold a multiple of `multiple` words.
    fn pieces(&self, cost: usize, multiple: usize) -> Vec<Range<usize>> {
        let symbols_wanted = (PIECE_WORK / cost) as u64;
        let mut pieces = Vec::new();
        let mut first = 0;
        for end in (multiple..self.count()).step_by(multiple) {
            if self.starts[end] - self.starts[first] + (end - first) as u64 >= symbols_wanted {
                pieces.push(first..end);
                first = end;
            }
        }
        pieces.push(first..self.count());
        pieces
    }
}

/// The integers as positions in an alphabet of `size` symbols, unless one is outside it.
pub fn narrow(integers: &[i64], size: u32) -> Option<Vec<u32>> {
    // The sign bit is set by an integer below 0 or above the last position.
    let (last, mut outside) = (i64::from(size) - 1, 0);
    let narrowed = |&integer: &i64| {
        outside |= integer | last.wrapping_sub(integer);
        integer as u32
    };
    let positions = integers.iter().map(narrowed).collect();
    (outside >= 0).then_some(positions)
}

/// The operations in one thread's turn, and between two checks for cancellation.
const PIECE_WORK: usize = 1 << 22;

/// Counts symbols, and now and then reports them to the job and checks for cancellation.
struct Pace<'a> {
    job: &'a Job,
    interval: usize,
    unreported: usize,
}

impl<'a> Pace<'a> {
    fn new(job: &'a Job, cost: usize) -> Self {
        Self { job, interval: PIECE_WORK.div_ceil(cost), unreported: 0 }
    }

    #[inline(always)]
    fn count(&mut self, symbols: usize) -> Result<()> {
        self.unreported += symbols;
        if self.unreported < self.interval {
            return Ok(());
        }
        self.job.advance(std::mem::take(&mut self.unreported) as u64);
        self.job.check()
    }
}

impl Drop for Pace<'_> {
    fn drop(&mut self) {
        self.job.advance(self.unreported as u64);
    }
}

/// Scales `values` to sum to 1. If they sum to 0 it makes them all 0, and returns false.
#[inline(always)]
fn normalize(values: &mut [f64]) -> bool {
    let factor = 1.0 / sum_by(values, |value| value);
    let usable = if factor.is_finite() { factor } else { 0.0 };
    values.iter_mut().for_each(|value| *value *= usable);
    factor.is_finite()
}

fn is_signed(model: &Model) -> bool {
    let operators = if let Operators::Dense(values) = model.operators { values } else { &[] };
    [operators, model.initial, model.terminal].iter().any(|part| part.iter().any(|&x| x < 0.0))
}
