//! The values of all words of one length, as the product of all prefixes by all suffixes.

use std::borrow::Cow;
use std::ops::Range;

use bytemuck::cast_slice;
use pulp::{Arch, Simd, WithSimd};

use super::batch::LANES;
use super::levels::{Suffixes, longer_prefixes, single_symbols};
use super::panels::{PANEL_WIDTH, Panels};
use crate::error::{Error, Result};
use crate::linalg::{vector, vectorized};
use crate::model::Model;
use crate::parallel::Job;

/// The most numbers in one model's suffixes, and in a block of its prefixes.
const SUFFIX_NUMBERS: usize = 1 << 23;
const PREFIX_NUMBERS: usize = 1 << 21;
/// The most numbers in the shorter prefixes that all blocks share.
const STEM_NUMBERS: usize = 1 << 17;
/// The numbers of a model's suffixes that stay in the cache while a block of prefixes passes.
const CACHED_NUMBERS: usize = 1 << 14;

/// How words are cut in two. Word number `prefix * suffixes + suffix` reads as digits in base `m`.
#[derive(Debug, Clone, Copy)]
pub struct Cut {
    prefix_length: u32,
    suffix_length: u32,
    pub prefixes: usize,
    pub suffixes: usize,
    /// The prefixes to take at a time.
    pub block: usize,
    /// The suffixes to take at a time.
    pub width: usize,
}

impl Cut {
    /// The number of words must fit in a `usize`, and `length` must be at least 2.
    pub fn new(n_states: usize, n_symbols: usize, length: u32) -> Self {
        let fits = |&length: &u32| n_symbols.pow(length) <= SUFFIX_NUMBERS / n_states;
        // Threads share the prefixes' work, but each prefix costs as much as `n` words.
        let are_enough = n_symbols.pow(length / 2) >= 16 * n_states;
        let half = if are_enough { length / 2 } else { length.div_ceil(2) };
        let suffix_length = (2..=half).take_while(fits).last().unwrap_or(1);
        let prefix_length = length - suffix_length;
        let prefixes = n_symbols.pow(prefix_length);
        let block = prefixes.div_ceil(8).next_multiple_of(2 * LANES).min(192);
        Self {
            prefix_length,
            suffix_length,
            prefixes,
            suffixes: n_symbols.pow(suffix_length),
            block: block.min(PREFIX_NUMBERS.div_ceil(n_states)),
            width: CACHED_NUMBERS.div_ceil(n_states).next_multiple_of(PANEL_WIDTH),
        }
    }
}

/// A model with the vectors `A[v] * final` of all its suffixes.
pub struct Halves<'a> {
    model: &'a Model<'a>,
    /// The vectors of all prefixes of some length, and how many symbols they lack.
    stems: (Vec<f64>, u32),
    /// For each `cut.width` suffixes, a row for each state and a column for each suffix.
    suffixes: Vec<Panels>,
    largest: f64,
}

impl<'a> Halves<'a> {
    pub fn new(job: &Job, model: &'a Model, cut: Cut) -> Result<Self> {
        let stems = || {
            let (mut rows, mut lacking) = (model.initial.to_vec(), cut.prefix_length);
            while lacking > 0 && rows.len() * model.n_symbols <= STEM_NUMBERS {
                let count = rows.len() / model.n_states * model.n_symbols;
                (rows, lacking) = (longer_prefixes(job, model, &rows, 0..count)?, lacking - 1);
            }
            Ok((rows, lacking))
        };
        let suffixes = || {
            let shorter = Suffixes::new(job, model, cut.suffix_length - 1)?;
            job.map((0..cut.suffixes).step_by(cut.width), |first| {
                let wanted = first..cut.suffixes.min(first + cut.width);
                let columns = shorter.longer(job, wanted.clone())?;
                Ok((total_size(&columns), Panels::dense(job, &columns, wanted.len())?))
            })
        };
        let (suffixes, stems) = job.join(suffixes, stems)?;
        let (sizes, suffixes): (Vec<f64>, _) = suffixes.into_iter().unzip();
        Ok(Self { model, stems, suffixes, largest: sizes.iter().sum() })
    }

    /// The vectors `initial * A[u]` of these prefixes, one a row.
    pub fn prefixes(&self, job: &Job, wanted: Range<usize>) -> Result<Cow<'_, [f64]>> {
        let ((stems, lacking), n) = (&self.stems, self.model.n_states);
        let ancestors = |lacking: u32| {
            let descendants = self.model.n_symbols.pow(lacking);
            wanted.start / descendants..wanted.end.div_ceil(descendants)
        };
        let first = ancestors(*lacking);
        let mut rows = Cow::from(&stems[first.start * n..first.end * n]);
        for lacking in (0..*lacking).rev() {
            rows = longer_prefixes(job, self.model, &rows, ancestors(lacking))?.into();
        }
        require_finite(&rows, self.largest).map(|()| rows)
    }

    /// Writes the values of `prefixes`, each followed by each suffix of one piece of `cut.width`,
    /// in rows `stride` apart.
    pub fn values(&self, prefixes: &[f64], piece: usize, output: &mut [f64], stride: usize) {
        let (n, suffixes) = (self.model.n_states, &self.suffixes[piece]);
        Arch::new().dispatch(Values { n, prefixes, suffixes, output, stride });
    }
}

struct Values<'a> {
    n: usize,
    prefixes: &'a [f64],
    suffixes: &'a Panels,
    output: &'a mut [f64],
    stride: usize,
}

impl WithSimd for Values<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { n, prefixes, suffixes, output, stride } = self;
        let (count, width) = (prefixes.len() / n, suffixes.n_columns());
        for first in (0..count).step_by(LANES) {
            // The last prefix fills the lanes that are left over.
            let (mut rows, mut inputs) = ([0; LANES], [prefixes; LANES]);
            for r in 0..LANES {
                rows[r] = (first + r).min(count - 1);
                inputs[r] = &prefixes[rows[r] * n..][..n];
            }
            suffixes.for_each_run(
                simd,
                inputs,
                0..width,
                #[inline(always)]
                |r, column, run| {
                    let run: &[f64] = cast_slice(run);
                    let target = &mut output[rows[r] * stride + column..];
                    match width - column {
                        left if left >= run.len() => target[..run.len()].copy_from_slice(run),
                        left => target[..left].copy_from_slice(&run[..left]),
                    }
                },
            );
        }
    }
}

/// Writes the value of every word of `length` symbols, in lexicographic order.
pub fn word_table(job: &Job, model: &Model, length: u32, table: &mut [f64]) -> Result<()> {
    if length <= 1 {
        return short_words(job, model, length, table);
    }
    let cut = Cut::new(model.n_states, model.n_symbols, length);
    let halves = Halves::new(job, model, cut)?;
    job.begin(table.len() as u64);
    job.for_each(table.chunks_mut(cut.block * cut.suffixes).enumerate(), |(at, rows)| {
        let first = at * cut.block;
        let prefixes = halves.prefixes(job, first..first + rows.len() / cut.suffixes)?;
        job.advance(rows.len() as u64);
        for (piece, left) in (0..cut.suffixes).step_by(cut.width).enumerate() {
            halves.values(&prefixes, piece, &mut rows[left..], cut.suffixes);
            job.check()?;
        }
        Ok(())
    })
}

/// The same for a `length` of 0 or 1, which is too short to cut.
pub fn short_words(job: &Job, model: &Model, length: u32, table: &mut [f64]) -> Result<()> {
    match length {
        0 => table[0] = vector::dot(model.initial, model.terminal),
        _ => single_symbols(job, model, table)?,
    }
    require_finite(table, 1.0)
}

/// A bound on the entries' sizes, which is not finite if one of them is not.
fn total_size(values: &[f64]) -> f64 {
    vectorized(
        #[inline(always)]
        || vector::sum_by(values, f64::abs),
    )
}

fn require_finite(values: &[f64], factor: f64) -> Result<()> {
    match (total_size(values) * factor).is_finite() {
        true => Ok(()),
        false => Err(Error::Invalid("the values of these words overflow".into())),
    }
}
