//! The map `T` between two systems, in each of three precisions, with a bound on its rounding.

use std::sync::{Arc, Mutex};

use nalgebra::DMatrix;

use super::operator::{Direction, Operator};
use super::rounding::Growth;
use super::system::System;
use crate::error::Result;
use crate::linalg::{Real, Wide, symmetric, vector};
use crate::parallel::Job;

/// Unknowns are flat: by columns or, between a system and itself, symmetric and packed.
pub(super) struct Equation<'a> {
    pub left: &'a System<'a>,
    pub right: Option<&'a System<'a>>,
    terms: usize,
    pub gain: f64,
    pub single: Lazy<'a, f32>,
    pub double: Lazy<'a, f64>,
    pub wide: Lazy<'a, Wide>,
}

pub(super) type Lazy<'a, T> = Mutex<Option<Arc<Operator<'a, T>>>>;

impl<'a> Equation<'a> {
    pub fn new(left: &'a System<'a>, right: Option<&'a System<'a>>) -> Self {
        let a = Growth::of(left);
        let b = right.map_or(a, Growth::of);
        let (single, double, wide) = Default::default();
        Self { left, right, terms: a.terms + b.terms, gain: a.gain * b.gain, single, double, wide }
    }

    /// Whether the map in `f32` would take a long sum over the alphabet of its own.
    pub fn is_slow_to_build(&self) -> bool {
        let sums_itself = self.right.is_some() || self.left.parts.len() > 1;
        sums_itself && self.left.has_long_sums()
    }

    /// Runs a task for each direction: side by side, unless both may make the same long sum.
    pub fn in_both_directions<P: Send, T: Send>(
        &self,
        job: &Job,
        [forward, backward]: [P; 2],
        may_be_wide: bool,
        task: impl Fn(P) -> Result<T> + Sync,
    ) -> Result<[T; 2]> {
        let would_repeat = self.is_slow_to_build() || (may_be_wide && self.left.lacks_wide_sums());
        Ok(job.join_if(!would_repeat, || task(forward), || task(backward))?.into())
    }

    pub fn flatten<T: Real>(&self, matrix: DMatrix<T>) -> Vec<T> {
        if self.right.is_none() { symmetric::pack(&matrix) } else { matrix.data.into() }
    }

    pub fn matrix<T: Real>(&self, flat: &[T]) -> DMatrix<T> {
        let n = self.left.n_states();
        match self.right {
            None => symmetric::unpack(flat, n),
            Some(right) => DMatrix::from_column_slice(n, right.n_states(), flat),
        }
    }

    /// The usual constant term: from the inputs going forward, and the outputs going backward.
    pub fn source(&self, job: &Job, direction: Direction) -> Result<Vec<Wide>> {
        let (left, right) = (self.left, self.right.unwrap_or(self.left));
        let (n, k) = (left.n_states(), right.n_states());
        let mut source = vector::zeros(if self.right.is_none() { n * (n + 1) / 2 } else { n * k });
        for (a, b) in left.vectors(direction).chunks(n).zip(right.vectors(direction).chunks(k)) {
            job.check()?;
            let mut rest = &mut source[..];
            for (j, weight) in b.iter().map(|b| b.to_wide()).enumerate() {
                let entries = &a[if self.right.is_none() { j } else { 0 }..];
                let column = rest.split_off_mut(..entries.len()).expect("it has room for each");
                vector::update(
                    column,
                    if weight.high == 0.0 { &[] } else { entries },
                    #[inline(always)]
                    |sum: Wide, entry: f64| sum + weight * entry.to_wide(),
                );
            }
        }
        Ok(source)
    }

    /// A bound on the Frobenius norm.
    pub fn norm<T: Real>(&self, flat: &[T]) -> f64 {
        vector::norm(flat) * if self.right.is_none() { 2f64.sqrt() } else { 1.0 }
    }

    /// The rounding in `x - g T(x)`, relative to the norm of `x`.
    pub fn rounding<T: Real>(&self, discount: f64) -> f64 {
        T::rounding(self.terms) * discount * self.gain + Wide::rounding(0)
    }

    pub fn apply<T: Real>(
        &self,
        job: &Job,
        operator: &Lazy<'a, T>,
        direction: Direction,
        x: &[T],
    ) -> Result<Vec<T>> {
        // The lock is not held while building: a thread that waited for it might be one that had
        // stolen this very work. At worst, both directions build the operator.
        let built = operator.lock().expect("never held in a panic").clone();
        let built = match built {
            Some(built) => built,
            None => {
                let built = Arc::new(Operator::new(job, self.left, self.right)?);
                operator.lock().expect("never held in a panic").get_or_insert(built).clone()
            }
        };
        job.advance(1);
        Ok(self.flatten(built.apply(job, direction, self.matrix(x))?))
    }
}
