//! Word values, next-symbol laws and filtering.

use std::sync::OnceLock;

use super::batch::{LANES, read_all, read_one};
use super::bracket::bracketed_values;
use super::chain::{Chain, ChainWalker};
use super::forward::Forward;
use super::panels::Panels;
use super::segments::read_by_segments;
use super::walker::{Endings, Forecast, VectorWalker, Walker};
use super::wide::Wide;
use super::{Pace, Words, normalize};
use crate::error::{Error, Result};
use crate::model::{Emission, Model, Operators};
use crate::parallel::Job;

/// A copy of a model, packed for reading words. Symbols must be below its `n_symbols`.
#[derive(Debug)]
pub struct Scorer {
    n_states: usize,
    n_symbols: usize,
    method: Method,
}

#[derive(Debug)]
enum Method {
    Vectors(Box<Forward>, Box<OnceLock<Endings>>),
    Lists(Chain),
}

impl Scorer {
    pub fn new(job: &Job, model: &Model) -> Result<Self> {
        let with = |method| Self { n_states: model.n_states, n_symbols: model.n_symbols, method };
        let forward = Forward::new(job, model)?;
        if let Operators::Factored(transition, Emission::Labels(labels)) = model.operators {
            let chain = Chain::new(job, model.initial, transition, (labels, model.n_symbols))?;
            if chain.cost < forward.cost {
                return Ok(with(Method::Lists(chain)));
            }
        }
        Ok(with(Method::Vectors(Box::new(forward), Box::default())))
    }

    /// Packs what next-symbol laws need, which may be as large as the rest. It must come before them.
    pub fn prepare_laws(&self, job: &Job, model: &Model) -> Result<()> {
        if let Method::Vectors(_, known) = &self.method
            && known.get().is_none()
        {
            drop(known.set(endings(job, model)?.into()));
        }
        Ok(())
    }

    pub fn n_states(&self) -> usize {
        self.n_states
    }

    pub fn n_symbols(&self) -> usize {
        self.n_symbols
    }

    /// Roughly the operations that reading a symbol takes.
    pub fn cost(&self) -> usize {
        match &self.method {
            Method::Vectors(forward, _) => forward.cost,
            Method::Lists(chain) => chain.cost,
        }
    }

    /// The same, with the next symbol's law.
    pub fn cost_with_law(&self) -> usize {
        let law = match &self.method {
            Method::Vectors(_, endings) => endings.get().map_or(0, |it| it.columns.cost()),
            Method::Lists(chain) => chain.cost,
        };
        self.cost() + law + 16 * self.n_symbols + 512
    }

    pub(super) fn walker(&self) -> Walker<'_> {
        match &self.method {
            Method::Vectors(forward, endings) => {
                Walker::Vector(Box::new(VectorWalker::new(forward, endings.get())))
            }
            Method::Lists(chain) => Walker::List(ChainWalker::new(chain)),
        }
    }

    /// The value of each word. It depends neither on the other words nor on the threads.
    pub fn values(&self, job: &Job, words: Words) -> Result<Vec<Wide>> {
        let pieces = match &self.method {
            Method::Vectors(forward, _) => job.map(words.pieces(self.cost(), LANES), |piece| {
                forward_values(job, forward, piece.map(|index| words.get(index)).collect())
            }),
            Method::Lists(chain) => job.map(words.pieces(self.cost(), 1), |piece| {
                let (mut walker, mut pace) = (ChainWalker::new(chain), Pace::new(job, self.cost()));
                piece.map(|index| walker.value(&mut pace, words.get(index))).collect()
            }),
        };
        Ok(pieces?.concat())
    }

    /// Each word's log-likelihood by its next-symbol laws, raised to `floor` and scaled to sum to 1.
    ///
    /// A symbol after which every value would be zero is scored, and then taken as not observed.
    pub fn floored(&self, job: &Job, words: Words, floor: f64) -> Result<Vec<f64>> {
        let times = |likelihood: Wide, Forecast { chance, floored_total }| {
            likelihood * Wide::from(chance.max(floor) / floored_total)
        };
        let likelihoods = self.fold_forecasts(job, words, Some(floor), Wide::ONE, times)?;
        Ok(likelihoods.into_iter().map(Wide::ln_abs).collect())
    }

    /// How many of the symbols have a negative probability, given those before them.
    pub fn count_negatives(&self, job: &Job, words: Words) -> Result<u64> {
        let count = |count: u64, forecast: Forecast| count + u64::from(forecast.chance < 0.0);
        Ok(self.fold_forecasts(job, words, None, 0, count)?.into_iter().sum())
    }

    fn fold_forecasts<T: Copy + Send + Sync>(
        &self,
        job: &Job,
        words: Words,
        floor: Option<f64>,
        start: T,
        combine: impl Fn(T, Forecast) -> T + Sync,
    ) -> Result<Vec<T>> {
        let pieces = job.map(words.pieces(self.cost_with_law(), 1), |piece| {
            let (mut walker, mut pace) = (self.walker(), Pace::new(job, self.cost_with_law()));
            let fold = |index| {
                walker.restart();
                words.get(index).chunks(LANES).try_fold(start, |total, symbols| {
                    pace.count(symbols.len())?;
                    let forecasts = walker.forecast(symbols, floor);
                    Ok(forecasts[..symbols.len()].iter().copied().fold(total, &combine))
                })
            };
            piece.map(fold).collect::<Result<Vec<_>>>()
        })?;
        Ok(pieces.concat())
    }

    /// The values of `word` followed by each symbol, scaled to sum to 1.
    pub fn next_law(&self, job: &Job, word: &[u32]) -> Result<Vec<f64>> {
        let mut walker = self.walker();
        if let (Walker::Vector(walker), Method::Vectors(forward, _)) = (&mut walker, &self.method) {
            walker.state = match read_by_segments(job, forward, word, &mut [])? {
                Some((state, _)) => state,
                None => read_one(job, forward, (&forward.start, word))?,
            };
        } else {
            let mut pace = Pace::new(job, self.cost());
            for &symbol in word {
                walker.step(symbol);
                pace.count(1)?;
            }
        }
        let law = walker.next_values(job)?;
        if !normalize(law) {
            let text = "the word is impossible, or the values of its continuations sum to 0, so \
                        the next symbol has no law";
            return Err(Error::Invalid(text.into()));
        }
        Ok(law.to_vec())
    }

    /// Writes the law of the state given each prefix of `word` to a row of `laws`, which is zero.
    pub fn filter(&self, job: &Job, word: &[u32], laws: &mut [f64]) -> Result<()> {
        // An impossible word is read again, to find where it fails.
        if let Method::Vectors(forward, _) = &self.method
            && let Some((end, _)) = read_by_segments(job, forward, word, laws)?
            && forward.value(&end) != Wide::ZERO
        {
            return Ok(());
        }
        let (mut walker, mut pace) = (self.walker(), Pace::new(job, self.cost() + self.n_states()));
        for (at, (&symbol, law)) in word.iter().zip(laws.chunks_mut(self.n_states())).enumerate() {
            if !walker.filter_step(symbol, law) {
                let text =
                    format!("the word is impossible from position {at}, so it has no filter");
                return Err(Error::Invalid(text));
            }
            pace.count(1)?;
        }
        Ok(())
    }
}

fn forward_values(job: &Job, forward: &Forward, words: Vec<&[u32]>) -> Result<Vec<Wide>> {
    let mut values = vec![Wide::ZERO; words.len()];
    let mut whole = Vec::with_capacity(words.len());
    for (index, word) in words.iter().enumerate() {
        match read_by_segments(job, forward, word, &mut [])? {
            Some((state, scale)) => values[index] = scale * forward.value(&state),
            None => whole.push(index),
        }
    }
    let (mut unfinished, mut rests) = (Vec::new(), Vec::new());
    let mut tasks = whole.iter().map(|&at| (&forward.start, words[at]).into());
    read_all(job, forward, forward.can_round, &mut tasks, &mut |at, state, unread| {
        if unread.is_empty() {
            values[whole[at]] = forward.value(state);
        } else {
            unfinished.push(whole[at]);
            rests.push((state.clone(), unread));
        }
    })?;
    if !rests.is_empty() {
        for (index, value) in unfinished.into_iter().zip(bracketed_values(job, forward, &rests)?) {
            values[index] = value;
        }
    }
    Ok(values)
}

/// The matrix with `A[y] * final` in column `y`, up to a positive factor.
fn endings(job: &Job, model: &Model) -> Result<Panels> {
    let (n, m) = (model.n_states, model.n_symbols);
    match model.operators {
        Operators::Factored(_, emission) => Panels::of_emission(job, emission, m),
        Operators::Dense(values) => {
            let largest = model.terminal.iter().fold(f64::MIN_POSITIVE, |a, b| b.abs().max(a));
            let terminal: Vec<f64> = model.terminal.iter().map(|end| end / largest).collect();
            let mut endings = vec![0.0; n * m];
            for (at, row) in values.chunks(n).enumerate() {
                endings[at % n * m + at / n] = row.iter().zip(&terminal).map(|(a, b)| a * b).sum();
            }
            Panels::dense(job, &endings, m)
        }
    }
}
