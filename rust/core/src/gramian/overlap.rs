//! `K = Oa Ob'`: for each pair of states, the probability that they emit the same symbol.

use std::sync::OnceLock;

use nalgebra::DMatrix;

use super::alphabet::summed;
use super::operator::BATCH_DEPTH;
use crate::error::Result;
use crate::linalg::{Real, Shape, Wide, copied, vector, view};
use crate::model::{Emission, rows_of};
use crate::parallel::Job;

pub(super) fn overlap<T: Real>(
    job: &Job,
    [of_a, of_b]: [Emission; 2],
    [rows, columns]: [usize; 2],
    m: usize,
    shape: Shape,
) -> Result<DMatrix<T>> {
    Ok(match (of_a, of_b) {
        (Emission::Labels(a), _) => {
            DMatrix::from_fn(rows, columns, |i, j| T::from_f64(of_b.get(m, j, a[i] as usize)))
        }
        (_, Emission::Labels(b)) => {
            DMatrix::from_fn(rows, columns, |i, j| T::from_f64(of_a.get(m, i, b[j] as usize)))
        }
        (Emission::Dense(a), Emission::Dense(b)) => {
            summed(job, rows_of(a, m), rows_of(b, m), shape)?
        }
    })
}

/// The most terms in the sum behind an entry.
pub(super) fn overlap_terms(emission: Emission, m: usize) -> usize {
    match emission {
        Emission::Dense(_) => m.min(BATCH_DEPTH) + m / BATCH_DEPTH,
        Emission::Labels(_) => 0,
    }
}

/// That of one HMM with itself, kept between equations if it has more symbols than states.
#[derive(Debug, Default)]
pub struct OwnOverlap {
    double: OnceLock<DMatrix<f64>>,
    wide: OnceLock<DMatrix<Wide>>,
    diagonal: OnceLock<Vec<f64>>,
}

impl OwnOverlap {
    /// No lock is held while it is made: a thread that waited for one might have stolen this work.
    pub(super) fn get<T: Real>(
        &self,
        job: &Job,
        emission: Emission,
        [n, m]: [usize; 2],
    ) -> Result<DMatrix<T>> {
        if m <= n {
            return overlap(job, [emission; 2], [n; 2], m, Shape::Lower);
        }
        if T::IS_WIDE && self.wide.get().is_none() {
            drop(self.wide.set(overlap(job, [emission; 2], [n; 2], m, Shape::Lower)?));
        }
        if let Some(wide) = self.wide.get() {
            return Ok(copied(view(wide)));
        }
        if self.double.get().is_none() {
            drop(self.double.set(overlap(job, [emission; 2], [n; 2], m, Shape::Lower)?));
        }
        Ok(copied(view(self.double.get().expect("it has just been set"))))
    }

    pub(super) fn is_wide(&self) -> bool {
        self.wide.get().is_some()
    }

    pub(super) fn diagonal(&self, laws: &[f64], m: usize) -> &[f64] {
        self.diagonal.get_or_init(|| match self.double.get() {
            Some(known) => known.diagonal().data.into(),
            None => laws.chunks(m).map(|law| vector::dot(law, law)).collect(),
        })
    }
}
