//! Distances over all words of one length, summed a tile at a time and never stored.

use std::f64::consts::{LN_2, SQRT_2};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::table::{Cut, Halves, short_words};
use super::wide::{exponent_of, power_of_two};
use super::{Scorer, Words, is_signed};
use crate::error::{Error, Result};
use crate::linalg::vectorized;
use crate::model::Model;
use crate::parallel::Job;

/// The most prefixes and suffixes in a tile, whose values then stay in the nearest cache.
const TILE_HEIGHT: usize = 6;
const TILE_WIDTH: usize = 256;
const MAX_PIECES: usize = 4096;
/// A value below this may have lost digits to underflow.
const TINY: f64 = 1e-290;
/// The total of a signed model's values that is put down to rounding.
const NOISE: f64 = 1e-10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Distance {
    TotalVariation,
    KullbackLeibler,
    Euclidean,
    Largest,
}

/// What a tile, or several, adds to a distance.
#[derive(Debug, Clone, Copy, Default)]
struct Totals {
    distance: f64,
    /// For the KL divergence: the size of the negative values, and what `b` forbids of `a`.
    negative: f64,
    forbidden: f64,
}

impl Distance {
    fn merge(self, totals: Totals, more: Totals) -> Totals {
        Totals {
            distance: match self {
                Self::Largest => totals.distance.max(more.distance),
                Self::Euclidean => totals.distance.hypot(more.distance),
                _ => totals.distance + more.distance,
            },
            negative: totals.negative + more.negative,
            forbidden: totals.forbidden + more.forbidden,
        }
    }

    /// For the KL divergence, this leaves out the words whose second value is below [`TINY`].
    #[inline(always)]
    fn of_tile(self, first: &[f64], second: &[f64]) -> f64 {
        let sum = |x: f64, y: f64| x + y;
        let largest =
            || fold(first, second, |p, q| (p - q).abs(), |x, y| if x > y { x } else { y });
        match self {
            Self::TotalVariation => fold(first, second, |p, q| (p - q).abs(), sum) / 2.0,
            Self::Largest => largest(),
            Self::Euclidean => {
                let squares = fold(first, second, |p, q| (p - q) * (p - q), sum);
                if (TINY..f64::MAX).contains(&squares) {
                    return squares.sqrt();
                }
                let scale = power_of_two(-exponent_of(largest()).min(1022));
                fold(first, second, |p, q| ((p - q) * scale).powi(2), sum).sqrt() / scale
            }
            Self::KullbackLeibler => fold(
                first,
                second,
                #[inline(always)]
                |p, q| if p > 0.0 && q >= TINY { p * ln(p / q) } else { 0.0 },
                sum,
            ),
        }
    }
}

/// The distance between two models on one alphabet, over the words of `length` symbols.
pub fn block_distance(job: &Job, a: &Model, b: &Model, length: u32, kind: Distance) -> Result<f64> {
    let is_kl = kind == Distance::KullbackLeibler;
    let (allowed, exact) = (if is_kl && is_signed(a) { NOISE } else { 0.0 }, OnceLock::new());
    let sum = Sum { job, models: [a, b], length, kind, allowed, exact };
    let totals = if length <= 1 { sum.of_short_words()? } else { sum.by_tiles()? };
    if totals.negative > NOISE {
        return Err(Error::Invalid(format!(
            "the KL divergence needs probabilities, but some of these words have negative values, \
             {:.3e} in all; use another kind, or kl_rate with floor",
            -totals.negative
        )));
    }
    Ok(if totals.forbidden > allowed { f64::INFINITY } else { totals.distance })
}

struct Sum<'a> {
    job: &'a Job,
    models: [&'a Model<'a>; 2],
    length: u32,
    kind: Distance,
    /// How much of the first model the second may forbid, as rounding.
    allowed: f64,
    /// The second model, for the words whose values underflow.
    exact: OnceLock<Result<Scorer>>,
}

impl Sum<'_> {
    /// `number(at)` is the word of entry `at`.
    fn of_tile(&self, (p, q): (&[f64], &[f64]), number: impl Fn(usize) -> usize) -> Result<Totals> {
        let kind = self.kind;
        let (distance, has_rest) = vectorized(
            #[inline(always)]
            || (kind.of_tile(p, q), kind == Distance::KullbackLeibler && has_rest(p, q)),
        );
        let totals = Totals { distance, ..Totals::default() };
        if !has_rest {
            return Ok(totals);
        }
        let scorer = self.exact.get_or_init(|| Scorer::new(&Job::serial(), self.models[1]));
        let scorer = scorer.as_ref().map_err(Error::clone)?;
        Ok(kind.merge(totals, rest_of_kl(self.job, scorer, (p, q), self.length, number)?))
    }

    fn of_short_words(&self) -> Result<Totals> {
        let table = |model: &Model| {
            let mut table = vec![0.0; model.n_symbols.pow(self.length)];
            short_words(self.job, model, self.length, &mut table).map(|()| table)
        };
        let (p, q) = self.job.join(|| table(self.models[0]), || table(self.models[1]))?;
        self.of_tile((&p, &q), |at| at)
    }

    fn by_tiles(&self) -> Result<Totals> {
        let Self { job, models: [a, b], kind, .. } = *self;
        let mut cut = Cut::new(a.n_states.max(b.n_states), a.n_symbols, self.length);
        cut.width = cut.width.min(TILE_WIDTH);
        let (first, second) = job.join(|| Halves::new(job, a, cut), || Halves::new(job, b, cut))?;
        let stops_early = kind == Distance::KullbackLeibler && !is_signed(a) && !is_signed(b);
        let is_infinite = AtomicBool::new(false);
        let per_piece = cut.block * cut.prefixes.div_ceil(cut.block * MAX_PIECES);
        job.begin((cut.prefixes * cut.suffixes) as u64);
        let pieces = job.map((0..cut.prefixes).step_by(per_piece), |start| {
            let end = cut.prefixes.min(start + per_piece);
            let size = TILE_HEIGHT * cut.width.min(cut.suffixes);
            let (mut p, mut q, mut totals) = (vec![0.0; size], vec![0.0; size], Totals::default());
            for top in (start..end).step_by(cut.block) {
                let rows = top..end.min(top + cut.block);
                let prefixes =
                    (first.prefixes(job, rows.clone())?, second.prefixes(job, rows.clone())?);
                for (piece, left) in (0..cut.suffixes).step_by(cut.width).enumerate() {
                    let width = cut.width.min(cut.suffixes - left);
                    let tiles = (prefixes.0.chunks(TILE_HEIGHT * a.n_states))
                        .zip(prefixes.1.chunks(TILE_HEIGHT * b.n_states));
                    for ((of_a, of_b), top) in tiles.zip(rows.clone().step_by(TILE_HEIGHT)) {
                        let size = of_a.len() / a.n_states * width;
                        let (p, q) = (&mut p[..size], &mut q[..size]);
                        first.values(of_a, piece, p, width);
                        second.values(of_b, piece, q, width);
                        let number =
                            |at: usize| (top + at / width) * cut.suffixes + left + at % width;
                        totals = kind.merge(totals, self.of_tile((p, q), number)?);
                        if totals.forbidden > self.allowed && stops_early {
                            is_infinite.store(true, Relaxed);
                        }
                        if is_infinite.load(Relaxed) {
                            return Ok(totals);
                        }
                    }
                    job.advance((rows.len() * width) as u64);
                    job.check()?;
                }
            }
            Ok(totals)
        })?;
        Ok(pieces.into_iter().fold(Totals::default(), |all, piece| kind.merge(all, piece)))
    }
}

/// Whether [`rest_of_kl`] has anything to add.
#[inline(always)]
fn has_rest(first: &[f64], second: &[f64]) -> bool {
    let is_odd = |(&p, &q): (&f64, &f64)| (p < 0.0) | (q < 0.0) | ((p > 0.0) & (q < TINY));
    first.iter().zip(second).fold(false, |any, pair| any | is_odd(pair))
}

/// The terms with negative or tiny values. Tiny ones are scored again, by `exact`;
/// `number(at)` is the word of entry `at`.
fn rest_of_kl(
    job: &Job,
    exact: &Scorer,
    (first, second): (&[f64], &[f64]),
    length: u32,
    number: impl Fn(usize) -> usize,
) -> Result<Totals> {
    let (m, mut totals) = (exact.n_symbols(), Totals::default());
    for (at, (&p, &q)) in first.iter().zip(second).enumerate() {
        totals.negative -= p.min(0.0) + q.min(0.0);
        if p <= 0.0 || q >= TINY {
            continue;
        }
        // Once the sum is infinite, what a zero stands for no longer matters.
        if q > -TINY && totals.forbidden <= NOISE {
            job.check()?;
            let digit = |place: u32| (number(at) / m.pow(place) % m) as u32;
            let word: Vec<u32> = (0..length).rev().map(digit).collect();
            let value = exact.values(&Job::serial(), Words::new(&word, &[0, length.into()])?)?[0];
            if value.mantissa > 0.0 {
                totals.distance += p * (p.ln() - value.ln_abs());
                continue;
            }
        }
        totals.forbidden += p;
    }
    Ok(totals)
}

/// Combines `term(p, q)` over two slices, in running totals that fill vector registers.
#[inline(always)]
fn fold(
    first: &[f64],
    second: &[f64],
    term: impl Fn(f64, f64) -> f64,
    combine: impl Fn(f64, f64) -> f64,
) -> f64 {
    const WIDTH: usize = 32;
    let mut totals = [0.0; WIDTH];
    let ((first, first_rest), (second, second_rest)) =
        (first.as_chunks::<WIDTH>(), second.as_chunks::<WIDTH>());
    for (p, q) in first.iter().zip(second) {
        for at in 0..WIDTH {
            totals[at] = combine(totals[at], term(p[at], q[at]));
        }
    }
    let rest = first_rest.iter().zip(second_rest).map(|(&p, &q)| term(p, q));
    let quarter = |at: usize| (at..WIDTH).step_by(4).fold(0.0, |all, at| combine(all, totals[at]));
    [0, 1, 2, 3].map(quarter).into_iter().chain(rest).fold(0.0, &combine)
}

/// The logarithm of a normal positive number. Unlike the library's, it can be vectorised.
#[inline(always)]
fn ln(value: f64) -> f64 {
    let exponent = exponent_of(value * SQRT_2);
    let near_one = value * power_of_two(-exponent);
    // ln x = 2 atanh z, and |z| < 0.172, so ten terms of the series reach the last bit.
    let z = (near_one - 1.0) / (near_one + 1.0);
    let (square, mut series) = (z * z, 2.0 / 19.0);
    for odd in [17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = series * square + 2.0 / odd;
    }
    z * series + f64::from(exponent as i32) * LN_2
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_logarithm_agrees_with_the_library() {
        for value in (-7000..7000).map(|step| (0.1003 * f64::from(step)).exp()).chain([1.0 + 1e-9])
        {
            assert!((super::ln(value) - value.ln()).abs() <= 1e-15 * value.ln().abs());
        }
    }
}
