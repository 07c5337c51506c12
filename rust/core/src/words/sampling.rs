//! Draws words. Each word has a random stream of its own, so threads cannot change it.

use std::ops::Range;
use std::sync::OnceLock;

use rand::{Rng, RngCore, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::scoring::Scorer;
use super::{PIECE_WORK, Pace, normalize, sum_by};
use crate::error::Result;
use crate::model::{Model, Operators};
use crate::parallel::Job;

/// A word ends once the chance that its chain has not been absorbed is below this.
const DOUBT: f64 = 1e-3;
/// How many filtered words are kept, so that one that is drawn again is not filtered again.
const KEPT_WORDS: usize = 16;

/// A probabilistic model's laws, as tables that give an outcome in constant time.
#[derive(Debug)]
pub struct Sampler {
    initial: AliasTables,
    /// Pairs of a symbol and the next state; the symbol is unused if there are `emissions`.
    moves: AliasTables,
    emissions: Option<AliasTables>,
}

impl Sampler {
    /// Roughly the operations that drawing a symbol takes.
    pub const COST: usize = 128;

    pub fn new(job: &Job, model: &Model) -> Result<Self> {
        let (n, m) = (model.n_states, model.n_symbols);
        let outcome =
            |symbol: usize, state: usize| Outcome { symbol: symbol as u32, state: state as u32 };
        let initial = AliasTables::new(job, 1, |_, law| {
            let possible = model.initial.iter().enumerate().filter(|(_, share)| **share > 0.0);
            law.extend(possible.map(|(state, &share)| (outcome(0, state), share)));
        })?;
        let moves = AliasTables::new(job, n, |from, law| match model.operators {
            Operators::Factored(transition, _) => {
                transition.for_each_in_row(n, from, |to, share| law.push((outcome(0, to), share)));
            }
            Operators::Dense(_) => (0..m).for_each(|y| {
                model.for_each_in_row(y, from, |to, share| law.push((outcome(y, to), share)));
            }),
        })?;
        let emissions = match model.operators {
            Operators::Factored(_, emission) => Some(AliasTables::new(job, n, |state, law| {
                emission.for_each_in_row(m, state, |y, share| law.push((outcome(y, 0), share)));
            })?),
            Operators::Dense(_) => None,
        };
        Ok(Self { initial, moves, emissions })
    }

    /// The endless word number `index` of this seed.
    pub fn word(&self, seed: u64, index: usize) -> impl Iterator<Item = u32> {
        let mut random = stream(seed, index);
        let mut state = self.initial.draw(0, &mut random).state;
        std::iter::repeat_with(move || {
            let emitted = self.emissions.as_ref().map(|laws| laws.draw(state, &mut random));
            let moved = self.moves.draw(state, &mut random);
            state = moved.state;
            emitted.unwrap_or(moved).symbol
        })
    }

    /// Fills `words`, a row of `length` symbols for each, with the first words of this seed.
    pub fn fill<T: From<u32> + Send>(
        &self,
        job: &Job,
        seed: u64,
        length: usize,
        words: &mut [T],
    ) -> Result<()> {
        let length = length.max(1);
        let per_piece = (PIECE_WORK / Self::COST).div_ceil(length);
        job.for_each(words.chunks_mut(per_piece * length).enumerate(), |(piece, words)| {
            let mut pace = Pace::new(job, Self::COST);
            for (at, word) in words.chunks_mut(length).enumerate() {
                for (target, symbol) in word.iter_mut().zip(self.word(seed, piece * per_piece + at))
                {
                    *target = symbol.into();
                    pace.count(1)?;
                }
            }
            Ok(())
        })
    }

    /// The words of these numbers, each cut at `length` symbols, or where it shows its `absorption`.
    ///
    /// The cut depends on the symbols alone. One made by the hidden state would bias a KL rate.
    pub fn until_absorbed(
        &self,
        job: &Job,
        absorption: Absorption,
        seed: u64,
        numbers: Range<usize>,
        length: usize,
    ) -> Result<Vec<Vec<u32>>> {
        let (scorer, marked) = match absorption {
            Absorption::Symbols(marked) => (None, marked),
            Absorption::States(scorer, marked) => (Some(scorer), marked),
        };
        let cost = scorer.map_or(Self::COST, Scorer::cost);
        // A large protocol often has only a few words, and drawing is far cheaper than filtering.
        let slots = if cost > KEPT_WORDS * Self::COST { KEPT_WORDS } else { 0 };
        let kept = vec![OnceLock::<Vec<u32>>::new(); slots];
        job.map(numbers, |index| {
            let is_drawn =
                |word: &&Vec<u32>| word.iter().copied().eq(self.word(seed, index).take(word.len()));
            if let Some(word) = kept.iter().map_while(OnceLock::get).find(is_drawn) {
                Pace::new(job, cost).count(word.len())?;
                return Ok(word.clone());
            }
            let mut walker = scorer.map(Scorer::walker);
            let (mut word, mut pace) = (Vec::new(), Pace::new(job, cost));
            for symbol in self.word(seed, index).take(length) {
                word.push(symbol);
                pace.count(1)?;
                let is_absorbed = match &mut walker {
                    None => marked[symbol as usize],
                    Some(walker) => {
                        walker.step(symbol);
                        let mut totals = [0.0; 2];
                        walker.for_each_weight(|at, weight| {
                            totals[usize::from(marked[at])] += weight
                        });
                        totals[0] < DOUBT * (totals[0] + totals[1])
                    }
                };
                if is_absorbed {
                    break;
                }
            }
            if let Some(slot) = kept.iter().find(|slot| slot.get().is_none()) {
                slot.get_or_init(|| word.clone());
            }
            Ok(word)
        })
    }
}

/// How a word shows that its chain has been absorbed.
#[derive(Debug, Clone, Copy)]
pub enum Absorption<'a> {
    /// It has one of the marked symbols.
    Symbols(&'a [bool]),
    /// Its filter is on the marked states.
    States(&'a Scorer, &'a [bool]),
}

impl Scorer {
    /// Draws from the next-symbol laws with their negative entries set to 0, so it suits any model.
    ///
    /// A word is shorter than `length` if it comes to where there is no law.
    pub fn sample_laws(
        &self,
        job: &Job,
        seed: u64,
        count: usize,
        length: usize,
    ) -> Result<Vec<Vec<u32>>> {
        let serial = Job::serial();
        job.map(0..count, |index| {
            let (mut walker, mut pace) = (self.walker(), Pace::new(job, self.cost_with_law()));
            let (mut random, mut word) = (stream(seed, index), Vec::new());
            while word.len() < length {
                let law = walker.next_values(&serial)?;
                normalize(law);
                let mut left = random.random::<f64>() * sum_by(law, |share| share.max(0.0));
                let passes = |share: &f64| {
                    left -= share.max(0.0);
                    left < 0.0
                };
                let Some(symbol) = law.iter().position(passes) else { break };
                word.push(symbol as u32);
                walker.step(symbol as u32);
                pace.count(1)?;
            }
            Ok(word)
        })
    }
}

fn stream(seed: u64, index: usize) -> Xoshiro256PlusPlus {
    // Seeding takes four outputs of SplitMix64, whose state advances by this for each.
    const INCREMENT: u64 = 0x9e37_79b9_7f4a_7c15;
    Xoshiro256PlusPlus::seed_from_u64(seed.wrapping_add(INCREMENT.wrapping_mul(4 * index as u64)))
}

#[derive(Debug, Clone, Copy)]
struct Outcome {
    symbol: u32,
    state: u32,
}

/// Gives its first outcome with probability `threshold / 2^64`, and else its second.
#[derive(Debug, Clone, Copy)]
struct Bucket {
    threshold: u64,
    outcomes: [Outcome; 2],
}

/// Walker's alias method, for several laws: each is a uniform choice among its buckets.
#[derive(Debug)]
struct AliasTables {
    buckets: Vec<Bucket>,
    starts: Vec<usize>,
}

impl AliasTables {
    /// `list(index, law)` adds the outcomes of one law, with their positive probabilities.
    fn new(
        job: &Job,
        count: usize,
        list: impl Fn(usize, &mut Vec<(Outcome, f64)>),
    ) -> Result<Self> {
        let (mut buckets, mut starts) = (Vec::new(), vec![0]);
        let (mut law, mut light, mut heavy) = (Vec::new(), Vec::new(), Vec::new());
        for index in 0..count {
            job.check()?;
            list(index, &mut law);
            let scale = law.len() as f64 / law.iter().map(|(_, share)| share).sum::<f64>();
            for (outcome, share) in law.drain(..) {
                let load = share * scale;
                if load < 1.0 { &mut light } else { &mut heavy }.push((outcome, load));
            }
            while let Some((outcome, load)) = light.pop().or_else(|| heavy.pop()) {
                let mut outcomes = [outcome; 2];
                if let Some((donor, spare)) = heavy.last_mut().filter(|_| load < 1.0) {
                    outcomes[1] = *donor;
                    *spare -= 1.0 - load;
                    light.extend(heavy.pop_if(|(_, spare)| *spare < 1.0));
                }
                buckets.push(Bucket { threshold: (load * 2f64.powi(64)) as u64, outcomes });
            }
            starts.push(buckets.len());
        }
        Ok(Self { buckets, starts })
    }

    #[inline(always)]
    fn draw(&self, law: u32, random: &mut impl RngCore) -> Outcome {
        let (start, end) = (self.starts[law as usize], self.starts[law as usize + 1]);
        // The whole part of this product picks a bucket, and the fraction an outcome.
        let product = u128::from(random.next_u64()) * (end - start) as u128;
        let bucket = &self.buckets[start + (product >> 64) as usize];
        bucket.outcomes[usize::from(product as u64 >= bucket.threshold)]
    }
}
