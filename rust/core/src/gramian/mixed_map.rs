//! The map between an HMM and a dense model.
//!
//! Each state of the HMM sees the mixture of the dense operators under its own emission law, so once
//! those are made, the alphabet's size no longer matters.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use nalgebra::DMatrix;

use super::alphabet::summed;
use super::moves::Moves;
use super::operator::{Direction, Map};
use crate::error::Result;
use crate::linalg::{Real, Shape, View, copied, vector, vectorized, view, zeros};
use crate::model::{Emission, Transition, rows_of};
use crate::parallel::Job;

/// Mixed operators are made this many entries at a time, and this many are kept.
const MIXED_CHUNK: usize = 1 << 17;
const MIXED_KEPT: usize = 1 << 25;

pub(super) struct MixedMap<'a, T> {
    moves: Moves<T>,
    emission: Emission<'a>,
    /// One column for each symbol, which holds its operator by rows.
    operators: View<'a>,
    /// For the first chunks of states, the same with one column for each state.
    mixtures: Vec<OnceLock<DMatrix<T>>>,
}

impl<'a, T: Real> MixedMap<'a, T> {
    pub fn new(
        transition: Transition,
        emission: Emission<'a>,
        operators: &'a [f64],
        [n, k]: [usize; 2],
    ) -> Result<Self> {
        let kept = n.min(MIXED_KEPT / (k * k)).div_ceil(states_per_chunk(k));
        Ok(Self {
            moves: Moves::new(transition, n, Direction::Forward)?,
            emission,
            operators: rows_of(operators, k * k).transpose(),
            mixtures: vec![OnceLock::new(); kept],
        })
    }

    fn mixtures_of(&self, job: &Job, states: Range<usize>) -> Result<DMatrix<T>> {
        let (entries, m) = self.operators.shape();
        match self.emission {
            Emission::Dense(laws) => {
                let laws = rows_of(laws, m).subrows(states.start, states.len());
                summed(job, self.operators, laws, Shape::Full)
            }
            Emission::Labels(labels) => Ok(DMatrix::from_fn(entries, states.len(), |entry, i| {
                T::from_f64(self.operators[(entry, labels[states.start + i] as usize)])
            })),
        }
    }

    /// Multiplies each row of `x` by its state's mixture, or by the transpose if going backward.
    fn mix(&self, job: &Job, direction: Direction, x: &DMatrix<T>) -> Result<DMatrix<T>> {
        let k = x.ncols();
        let (rows, mut images) = (copied::<T, T>(view(x).transpose()), zeros(k, x.nrows()));
        let length = states_per_chunk(k) * k;
        let chunks = rows.as_slice().chunks(length).zip(images.as_mut_slice().chunks_mut(length));
        job.for_each(chunks.enumerate(), |(chunk, (rows, images))| {
            let first = chunk * length / k;
            let made = || self.mixtures_of(job, first..first + rows.len() / k);
            let mixtures = match self.mixtures.get(chunk).map(|slot| (slot, slot.get())) {
                Some((_, Some(kept))) => Cow::Borrowed(kept),
                Some((slot, None)) => Cow::Borrowed(made().map(|made| slot.get_or_init(|| made))?),
                None => Cow::Owned(made()?),
            };
            let states = rows.chunks_exact(k).zip(images.chunks_exact_mut(k));
            for ((row, image), mixture) in states.zip(mixtures.as_slice().chunks_exact(k * k)) {
                times(row, mixture, direction, image);
            }
            Ok(())
        })?;
        Ok(copied::<T, T>(view(&images).transpose()))
    }
}

impl<T: Real> Map<T> for MixedMap<'_, T> {
    fn apply(&self, job: &Job, direction: Direction, x: DMatrix<T>) -> Result<DMatrix<T>> {
        let moved = |x: &_| self.moves.before(job, direction, (x, Vec::new()), Shape::Full);
        match direction {
            Direction::Forward => moved(&self.mix(job, direction, &x)?),
            Direction::Backward => self.mix(job, direction, &moved(&x)?),
        }
    }
}

fn states_per_chunk(k: usize) -> usize {
    (MIXED_CHUNK / (k * k)).clamp(1, 288)
}

/// Writes `row * matrix`, or `row * matrix'` if going backward, to `image`, which holds zeros.
fn times<T: Real>(row: &[T], matrix: &[T], direction: Direction, image: &mut [T]) {
    let lines = matrix.chunks_exact(row.len());
    match direction {
        Direction::Forward => vectorized(
            #[inline(always)]
            || {
                for (&weight, line) in row.iter().zip(lines) {
                    image
                        .iter_mut()
                        .zip(line)
                        .for_each(|(sum, &entry)| *sum = *sum + weight * entry);
                }
            },
        ),
        Direction::Backward => {
            image.iter_mut().zip(lines).for_each(|(sum, line)| *sum = vector::dot(row, line))
        }
    }
}
