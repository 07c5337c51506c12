//! Operators together with the vectors that start and end their words.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::operator::Direction;
use super::overlap::OwnOverlap;
use super::projected_map::Projection;
use crate::error::Result;
use crate::linalg::{Real, Wide};
use crate::model::{Emission, Model, Operators};
use crate::parallel::Job;

/// A word model with any number of initial and final vectors, or a direct sum of such models.
#[derive(Debug, Clone)]
pub struct System<'a> {
    /// The diagonal blocks of the operators; dense ones come first.
    pub(super) parts: Vec<Model<'a>>,
    /// Row-major, one initial vector a row.
    inputs: Vec<f64>,
    /// Row-major, one final vector a row.
    outputs: Vec<f64>,
    overlap: Arc<OwnOverlap>,
    /// If there is one, it gives the maps, of which the operators are the rounded form.
    pub(super) projection: Option<Projection<'a>>,
}

impl<'a> System<'a> {
    /// The operators of `model`, with these rows in place of its initial and final vectors.
    pub fn new(model: Model<'a>, inputs: &[f64], outputs: &[f64]) -> Self {
        Self::of_parts(vec![model], inputs.to_vec(), outputs.to_vec())
    }

    fn of_parts(parts: Vec<Model<'a>>, inputs: Vec<f64>, outputs: Vec<f64>) -> Self {
        Self { parts, inputs, outputs, overlap: Arc::default(), projection: None }
    }

    /// With the sums that earlier calls have made over the same emission matrix.
    pub fn sharing(self, overlap: Arc<OwnOverlap>) -> Self {
        Self { overlap, ..self }
    }

    /// Says how the system came from an HMM, which speeds up their distance.
    pub fn made_by(self, projection: Option<Projection<'a>>) -> Self {
        Self { projection, ..self }
    }

    /// The system whose values are those of `self` less those of `other`, up to sign.
    pub fn minus(&self, other: &Self) -> Self {
        let (a, b) = if self.is_factored() { (other, self) } else { (self, other) };
        let joined = |of_a: &[f64], of_b: &[f64], sign: f64| {
            let rows = of_a.chunks(a.n_states()).zip(of_b.chunks(b.n_states()));
            rows.flat_map(|(a, b)| a.iter().copied().chain(b.iter().map(move |b| sign * b)))
                .collect()
        };
        let parts = [&a.parts[..], &b.parts[..]].concat();
        Self::of_parts(
            parts,
            joined(&a.inputs, &b.inputs, 1.0),
            joined(&a.outputs, &b.outputs, -1.0),
        )
    }

    pub fn n_states(&self) -> usize {
        self.parts.iter().map(|part| part.n_states).sum()
    }

    /// About how many operations one step of the solver takes.
    pub fn step_cost(&self) -> f64 {
        let products = if self.is_factored() { 1 } else { self.parts[0].n_symbols };
        let setup = (self.parts[0].n_symbols * self.n_states().pow(2)) as f64 / 16.0;
        3.0 * products as f64 * (self.n_states() as f64).powi(3) + setup
    }

    pub(super) fn is_factored(&self) -> bool {
        matches!(self.parts[0].operators, Operators::Factored(..))
    }

    /// Whether summing over the alphabet takes longer than the steps that follow.
    pub(super) fn has_long_sums(&self) -> bool {
        self.is_factored() && self.parts[0].n_symbols > 16 * self.n_states()
    }

    pub(super) fn lacks_wide_sums(&self) -> bool {
        self.has_long_sums() && !self.overlap.is_wide()
    }

    /// Makes the overlap of a single HMM on all threads, before several equations each want it.
    pub(super) fn sum_alphabet(&self, job: &Job, is_wide: bool) -> Result<()> {
        match &self.parts[..] {
            [model] if self.is_factored() && model.n_symbols > model.n_states => match is_wide {
                true => self.overlap::<Wide>(job).map(drop),
                false => self.overlap::<f64>(job).map(drop),
            },
            _ => Ok(()),
        }
    }

    /// That of a single HMM.
    pub(super) fn overlap<T: Real>(&self, job: &Job) -> Result<DMatrix<T>> {
        let model = &self.parts[0];
        let Operators::Factored(_, emission) = model.operators else { unreachable!() };
        self.overlap.get(job, emission, [model.n_states, model.n_symbols])
    }

    /// For a single HMM with soft emissions, the chance that two draws from a state agree.
    pub(super) fn own_chances(&self) -> Option<&[f64]> {
        let [model] = &self.parts[..] else { return None };
        let Operators::Factored(_, Emission::Dense(laws)) = model.operators else { return None };
        Some(self.overlap.diagonal(laws, model.n_symbols))
    }

    /// The vectors that start the sum in this direction, one after another.
    pub(super) fn vectors(&self, direction: Direction) -> &[f64] {
        match direction {
            Direction::Forward => &self.inputs,
            Direction::Backward => &self.outputs,
        }
    }
}
