//! The search for a shortest word on which two models differ.
//!
//! Words are tried in order of length, and each is judged by its own two values. A word is
//! extended if
//!
//! - its pair of state vectors is independent of the earlier ones. In exact arithmetic these words
//!   suffice (Tzeng, 1992);
//! - it is among the few of its length that most raise the share of a state that has been rare so
//!   far. This brings out a difference in a state that short words leave too unlikely to matter;
//! - or it is among the few of its length whose values differ most.
//!
//! A rare move shows only in a word that first empties its target, so that nothing but that move
//! fills it, and then makes the target common. If there are such moves, those words come last.

use super::alphabet::live_symbols;
use super::echelon::{Echelon, Vectors};
use super::krylov::Limits;
use super::level::{Level, Word};
use super::pair::{Pair, Prefix};
use super::step::{batch_size, has_many_labels, largest};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::parallel::Job;
use crate::words::Wide;

/// What counts as zero when state vectors are tested for independence.
const INDEPENDENCE: f64 = 1e-12;
/// In binary logarithms: the gain in a state's share that is progress, and the share that is enough.
const RECORD_MARGIN: f64 = 0.3;
const COMMON_SHARE: f64 = -3.0;
/// About how many operations one length may spend on each kind of dependent word.
const BEAM_WORK: usize = 100_000;
/// For how many lengths those words are followed without progress; fewer in a large alphabet.
const BEAM_LENGTHS: usize = 24;
/// A move below 2 to this power can hide a difference from the words that differ most.
const RARE_MOVE: f64 = -16.0;
/// About how many operations the words for rare moves may take in all.
const RARE_MOVE_WORK: usize = 20_000_000;

#[derive(Debug, Clone, PartialEq)]
pub struct Witness {
    pub word: Vec<usize>,
    /// The difference of the two values, as a share of the larger.
    pub difference: f64,
}

struct Search<'a> {
    pair: Pair<'a>,
    tol: f64,
    limits: Limits,
    spellings: Vec<Option<(usize, usize)>>,
    basis: Echelon,
    /// The binary logarithm of the largest share that each state has had, times `sign`.
    records: Vec<f64>,
    /// 1 while shares are being raised, and -1 while they are being lowered; and the record to reach.
    sign: f64,
    enough: f64,
    /// While shares are being lowered, the word that holds each record.
    holders: Vec<Option<Word>>,
    words_left: usize,
}

/// A shortest word whose values differ by more than `tol` of the larger, and than their rounding.
///
/// If `is_strict`, the word is one that the first model allows, and rounding is no excuse.
pub fn shortest(
    job: &Job,
    pair: [Model; 2],
    tol: f64,
    is_strict: bool,
    limits: Limits,
) -> Result<Option<Witness>> {
    let n = pair[0].n_states + pair[1].n_states;
    let mut search = Search {
        pair: Pair::new(pair, is_strict),
        tol,
        limits,
        spellings: Vec::new(),
        basis: Echelon::new(n, INDEPENDENCE),
        records: vec![f64::MIN; n],
        sign: 1.0,
        enough: COMMON_SHARE,
        holders: Vec::new(),
        words_left: usize::MAX,
    };
    let Some(prefix) = search.pair.start() else { return Ok(None) };
    let empty = Word { spelling: None, prefix, is_independent: true };
    match search.follow(job, empty.clone())? {
        None if !is_strict => {
            search.through_rare_moves(job, Word { is_independent: false, ..empty })
        }
        found => Ok(found),
    }
}

impl Search<'_> {
    /// Extends `start`, with no records yet, until nothing has been gained for a while.
    fn follow(&mut self, job: &Job, start: Word) -> Result<Option<Witness>> {
        let (n, m) = (self.records.len(), self.pair.operands[0].model.n_symbols);
        let mut level = Level::new((BEAM_WORK / (m * (self.pair.cost() + 256))).min(n).max(2));
        let patience = (BEAM_WORK / m).clamp(2, BEAM_LENGTHS);
        self.records.fill(f64::MIN);
        let (mut found, mut idle) = (self.judge(job, vec![start], &mut level)?, 0);
        while found.is_none() && idle <= patience {
            let parents = level.take();
            let Some(left) = self.words_left.checked_sub(m * parents.len()) else { break };
            self.words_left = left;
            let sets_record = parents.iter().fold(false, |any, word| self.record(word) | any);
            idle = if sets_record || parents.iter().any(|it| it.is_independent) {
                0
            } else {
                idle + 1
            };
            found = self.extend(job, &parents, &mut level)?;
            job.advance(1);
        }
        Ok(found)
    }

    fn through_rare_moves(&mut self, job: &Job, empty: Word) -> Result<Option<Witness>> {
        let rarest = self.pair.operands.iter().map(|it| it.rarest_move).fold(0, i64::min) as f64;
        if rarest > RARE_MOVE {
            return Ok(None);
        }
        let allowance = RARE_MOVE_WORK / 2 / (self.pair.cost() + 256);
        (self.sign, self.enough, self.words_left) = (-1.0, -rarest - RARE_MOVE, allowance);
        self.holders = vec![None; self.records.len()];
        if let found @ Some(_) = self.follow(job, empty)? {
            return Ok(found);
        }
        let holders = std::mem::take(&mut self.holders).into_iter().zip(&self.records);
        let mut starts = Vec::from_iter(
            holders.filter_map(|(word, &depth)| word.filter(|_| depth > -RARE_MOVE)),
        );
        starts.sort_by_key(|word| word.spelling);
        starts.dedup_by_key(|word| word.spelling);
        (self.sign, self.enough) = (1.0, COMMON_SHARE);
        let share = allowance / starts.len().max(1);
        for start in starts {
            self.words_left = share;
            if let found @ Some(_) = self.follow(job, start)? {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn extend(
        &mut self,
        job: &Job,
        parents: &[Word],
        level: &mut Level,
    ) -> Result<Option<Witness>> {
        let first = self.spellings.len();
        self.spellings.extend(parents.iter().map(|parent| parent.spelling));
        let mut steps = self.continuations(parents);
        loop {
            job.check()?;
            let batch = Vec::from_iter(steps.by_ref().take(batch_size(self.records.len())));
            if batch.is_empty() {
                return Ok(None);
            }
            let prefixes = Vec::from_iter(batch.iter().map(|&(it, at)| (&parents[at].prefix, it)));
            let children = self.pair.extend(job, &prefixes)?.into_iter().zip(batch);
            let words = children.filter_map(|(prefix, (symbol, at))| {
                // Only the continuations of independent words can be independent.
                let (spelling, is_independent) =
                    (Some((first + at, symbol)), parents[at].is_independent);
                Some(Word { spelling, prefix: prefix?, is_independent })
            });
            if let Some(witness) = self.judge(job, words.collect(), level)? {
                return Ok(Some(witness));
            }
        }
    }

    /// Pairs of a symbol and a parent's position, by symbol so that neighbours share an operator.
    fn continuations(&self, parents: &[Word]) -> Box<dyn Iterator<Item = (usize, usize)>> {
        let (count, m) = (parents.len(), self.pair.operands[0].model.n_symbols);
        if !self.pair.operands.iter().all(|operand| has_many_labels(&operand.model)) {
            return Box::new((0..m).flat_map(move |symbol| (0..count).map(move |at| (symbol, at))));
        }
        let mut steps = Vec::new();
        for (at, Word { prefix, .. }) in parents.iter().enumerate() {
            let mantissas = Vec::from_iter(prefix.wide.iter().map(|entry| entry.mantissa));
            let states = if mantissas.is_empty() { &prefix.states } else { &mantissas };
            for operand in &self.pair.operands {
                let live = live_symbols(&operand.model, false, &states[operand.range.clone()]);
                steps.extend(live.into_iter().map(|symbol| (symbol, at)));
            }
        }
        steps.sort_unstable();
        steps.dedup();
        Box::new(steps.into_iter())
    }

    /// The first witness among the words; without one, they compete for a place in `level`.
    fn judge(
        &mut self,
        job: &Job,
        mut words: Vec<Word>,
        level: &mut Level,
    ) -> Result<Option<Witness>> {
        for Word { spelling, prefix, .. } in &mut words {
            if prefix.difference > self.tol && self.pair.confirms(prefix, || self.spell(*spelling))
            {
                return Ok(Some(Witness {
                    word: self.spell(*spelling),
                    difference: prefix.difference,
                }));
            }
        }
        self.test_independence(job, &mut words)?;
        for word in words {
            if word.is_independent {
                level.independent.push(word);
                continue;
            }
            let mut best = None;
            self.for_each_rare_share(&word.prefix, |state, share| {
                let gain = share - self.records[state];
                if best.is_none_or(|(_, most)| gain > most) {
                    best = Some((state, gain));
                }
            });
            level.consider(word, best);
        }
        Ok(None)
    }

    fn spell(&self, mut spelling: Option<(usize, usize)>) -> Vec<usize> {
        let mut symbols = Vec::new();
        while let Some((before, symbol)) = spelling {
            symbols.push(symbol);
            spelling = self.spellings[before];
        }
        symbols.reverse();
        symbols
    }

    fn test_independence(&mut self, job: &Job, words: &mut [Word]) -> Result<()> {
        let mut tested = Vec::from_iter(words.iter_mut().filter(|word| word.is_independent));
        let mut vectors = Vectors::default();
        for word in &mut tested {
            word.is_independent = false;
            vectors.values.extend(&word.prefix.states);
            for operand in &self.pair.operands {
                let half = &word.prefix.states[operand.range.clone()];
                match operand.is_signed {
                    true => vectors.sizes.extend(std::iter::repeat_n(largest(half), half.len())),
                    false => vectors.sizes.extend(half),
                }
            }
        }
        self.basis.offer(job, &vectors, |index, _, _| {
            tested[index].is_independent = true;
            true
        })?;
        if self.basis.rank() <= self.limits.rank && self.basis.work <= self.limits.work {
            return Ok(());
        }
        if self.pair.is_strict {
            // The span has been checked in norm already, so the other words can carry on alone.
            words.iter_mut().for_each(|word| word.is_independent = false);
            return Ok(());
        }
        Err(Error::TooLarge(format!(
            "after lumping the two models have {} states, and no difference showed in the first \
             {} independent words, which is the limit at that size. kl_rate compares large models",
            self.records.len(),
            self.basis.rank()
        )))
    }

    /// Visits the states whose records are not yet enough, with what this prefix scores for them.
    fn for_each_rare_share(&self, prefix: &Prefix, mut visit: impl FnMut(usize, f64)) {
        let log2 = |entry: Wide| entry.exponent as f64 + entry.mantissa - 1.0;
        for operand in self.pair.operands.iter().filter(|operand| !operand.is_signed) {
            let top = largest(&prefix.states[operand.range.clone()]);
            let top = if top > 0.0 { log2(top.into()) } else { 0.0 };
            for state in operand.range.clone().filter(|&at| self.records[at] < self.enough) {
                let entry = prefix.wide.get(state).copied().unwrap_or(prefix.states[state].into());
                if entry.mantissa != 0.0 {
                    visit(state, self.sign * (log2(entry) - top));
                }
            }
        }
    }

    /// Notes the records that a word sets, and says whether it sets any.
    fn record(&mut self, word: &Word) -> bool {
        let mut beaten = Vec::new();
        self.for_each_rare_share(&word.prefix, |state, share| {
            beaten.extend((share > self.records[state] + RECORD_MARGIN).then_some((state, share)));
        });
        for &(state, share) in &beaten {
            self.records[state] = share;
            self.holders.get_mut(state).into_iter().for_each(|holder| *holder = Some(word.clone()));
        }
        !beaten.is_empty()
    }
}
