//! The l2 distance of one partition: first over short words, which often settles it, then in full.

use nalgebra::DMatrix;

use super::super::Problem;
use super::dense::Dense;
use crate::aggregation::pooling::Pooling;
use crate::error::{Error, Result};
use crate::gramian::{SquaredNorm, System, squared_distance, squared_norm};
use crate::linalg::{View, ViewMut, multiply, product};
use crate::model::rows_of;
use crate::parallel::Job;

/// Words are summed length by length up to here, at about the cost of a full solve,
const MAX_LENGTH: usize = 64;
/// or as far as this many operations take the original model.
const MAX_WORK: usize = 4_000_000_000;
const SMALL: usize = 20_000;

pub struct Scorer {
    pub model: Dense,
    pub weights: Vec<f64>,
    pub live: Vec<bool>,
    pub order: usize,
    pub discount: f64,
    trimmed: Dense,
    known: SquaredNorm,
    /// `emission * emission'`; empty for an edge-emitting model.
    overlap: Vec<f64>,
    /// The layers, one above another.
    stack: Vec<f64>,
    /// The model's squared norm over the words of each length from 1.
    energies: Vec<f64>,
}

impl Scorer {
    pub fn new(job: &Job, problem: &Problem, live: &[bool], discount: f64) -> Result<Self> {
        let model = Dense::new(&problem.model);
        let (n, trimmed) = (model.n_states(), model.clone().trimmed());
        let every_start = DMatrix::<f64>::identity(n, n);
        let from_all = System::new(trimmed.model(), every_start.as_slice(), &trimmed.ones);
        let trace = squared_norm(job, &from_all, discount, 0.1)?;
        let known = SquaredNorm {
            enclosure: squared_norm(job, &system(&trimmed), discount, 1e-28)?,
            sensitivity: trace.value.high + trace.radius,
        };
        let mut overlap = Vec::new();
        if !model.is_edge() {
            let emission = rows_of(&model.emission, model.n_symbols);
            overlap = product(job, emission, emission.transpose())?.data.into();
        }
        let stack = stacked(&model.layers, n);
        let mut sums = Levels::new((&stack, &model.initial), (&stack, &model.initial), &overlap);
        let mut energies = Vec::new();
        while energies.len() < MAX_LENGTH.min(MAX_WORK / (n * stack.len())) {
            job.check()?;
            energies.push(sums.next(discount));
            if energies[energies.len() - 1] < 1e-9 {
                break;
            }
        }
        // Short words say little about a slow model.
        if 1.0 + energies.iter().sum::<f64>() < 0.5 * known.enclosure.value.high {
            energies.truncate(4);
        }
        let (weights, live, order) = (problem.weights.to_vec(), live.to_vec(), problem.order);
        Ok(Self { model, weights, live, order, discount, trimmed, known, overlap, stack, energies })
    }

    pub fn squared_norm(&self) -> f64 {
        self.known.enclosure.value.high
    }

    /// The distance to the relative `accuracy`, or `None` if it is proven to be above `cutoff`.
    pub fn score(
        &self,
        job: &Job,
        partition: &[u32],
        cutoff: f64,
        accuracy: f64,
    ) -> Result<Option<f64>> {
        // A small solve is too short to share among threads, or to need stopping.
        let serial = Job::serial();
        let job = if self.stack.len() + self.model.emission.len() < SMALL { &serial } else { job };
        let pooling = Pooling::weighted(partition, self.order, &self.weights, &self.live)?;
        if cutoff.is_finite() && self.short_words_exceed(job, &pooling, cutoff)? {
            return Ok(None);
        }
        let merged = self.model.merged(job, &pooling)?.trimmed();
        let (original, merged) = (system(&self.trimmed), system(&merged));
        let known = Some(self.known);
        match squared_distance(job, (&original, known), &merged, self.discount, accuracy) {
            Ok(squared) => Ok(Some(squared.value.high.max(0.0).sqrt())),
            Err(Error::Unstable) => Ok(Some(f64::INFINITY)),
            Err(other) => Err(other),
        }
    }

    fn short_words_exceed(&self, job: &Job, pooling: &Pooling, cutoff: f64) -> Result<bool> {
        let (model, n, k) = (&self.model, self.model.n_states(), self.order);
        let (stack, initial) =
            (stacked(&pooling.layers(job, &model.layers)?, k), pooling.pool(&model.initial));
        let across = pooling.mix_rows(job, &self.overlap)?;
        let within = pooling.mix_rows(job, &stacked(&across, n))?;
        let mut mixed = Levels::new((&self.stack, &model.initial), (&stack, &initial), &across);
        let mut own = Levels::new((&stack, &initial), (&stack, &initial), &within);
        // Nothing negative is added, so each length adds the same relative rounding.
        let terms = 6 * n + k * self.stack.len() / (n * n) + model.n_symbols + 16;
        let mut bound = 0.0;
        for (length, energy) in (2..).zip(&self.energies) {
            job.check()?;
            let (mixed, own) = (mixed.next(self.discount), own.next(self.discount));
            let rounding = f64::EPSILON * (length * terms) as f64 * 2.0 * (energy + own);
            bound += (energy - 2.0 * mixed + own - rounding).max(0.0);
            if bound > cutoff * cutoff {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn system(model: &Dense) -> System<'_> {
    System::new(model.model(), &model.initial, &model.ones)
}

/// The column-major form of a row-major matrix with `n` columns, such as layers one above another.
fn stacked(layers: &[f64], n: usize) -> Vec<f64> {
    let height = layers.len() / n;
    let mut stack = vec![0.0; layers.len()];
    for (at, row) in layers.chunks_exact(n).enumerate() {
        row.iter().enumerate().for_each(|(column, &value)| stack[column * height + at] = value);
    }
    stack
}

/// The inner products of two models, over the words of one length after another.
struct Levels<'a> {
    /// Each model's stack of layers, and its initial law.
    left: (&'a [f64], &'a [f64]),
    right: (&'a [f64], &'a [f64]),
    overlap: &'a [f64],
    /// The inner product of each pair of states, column-major.
    pairs: Vec<f64>,
    half: Vec<f64>,
}

impl<'a> Levels<'a> {
    fn new(
        left: (&'a [f64], &'a [f64]),
        right: (&'a [f64], &'a [f64]),
        overlap: &'a [f64],
    ) -> Self {
        let (n, k) = (left.1.len(), right.1.len());
        let (pairs, half) = (vec![1.0; n * k], vec![0.0; left.0.len() / n * k]);
        Self { left, right, overlap, pairs, half }
    }

    fn next(&mut self, discount: f64) -> f64 {
        let (n, k) = (self.left.1.len(), self.right.1.len());
        let layers = self.left.0.len() / (n * n);
        multiply(
            ViewMut::from_column_major_slice_mut(&mut self.half, layers * n, k),
            View::from_column_major_slice(self.left.0, layers * n, n),
            View::from_column_major_slice(&self.pairs, n, k),
        );
        // Read with the layers side by side, one product also sums over them.
        multiply(
            ViewMut::from_column_major_slice_mut(&mut self.pairs, n, k),
            View::from_column_major_slice(&self.half, n, layers * k),
            View::from_row_major_slice(self.right.0, layers * k, k),
        );
        self.pairs.iter_mut().for_each(|pair| *pair *= discount);
        self.pairs.iter_mut().zip(self.overlap).for_each(|(pair, overlap)| *pair *= overlap);
        let columns = self.pairs.chunks_exact(n).zip(self.right.1);
        let weighted =
            |column: &[f64]| column.iter().zip(self.left.1).map(|(a, b)| a * b).sum::<f64>();
        columns.map(|(column, start)| start * weighted(column)).sum()
    }
}
