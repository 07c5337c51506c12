//! Gramians with a proof of stability and a bound on their error.
//!
//! `T` keeps positive semidefinite matrices so. Hence if `Z - g T(Z) >= I` and `Z >= 0`, the map is
//! stable, and a solution whose residual has norm `d` is within `d Z` of the true one.

use nalgebra::DMatrix;

use super::diagonal::diagonal_envelope;
use super::equation::Equation;
use super::operator::Direction;
use super::refinement::Tolerance;
use super::series::Series;
use super::short_words::short_words;
use super::solution::{Effort, Solution};
use super::system::System;
use crate::error::{Error, Result};
use crate::linalg::{Real, Wide, is_positive_definite, product, symmetric, vector, view};
use crate::parallel::Job;

/// A radius this near to 1 counts as 1.
const STABILITY_MARGIN: f64 = 1e-10;

/// What `f32` reaches with one step in `f64`, and with two.
pub(super) const ROUGH_TRY: Tolerance = Tolerance::Cheap(4e-9);
pub(super) const FIRST_TRY: Tolerance = Tolerance::Cheap(1e-11);

/// The packed matrix `Z`.
pub(super) struct Stability {
    pub envelope: Vec<f64>,
    /// How hard it was to find, if that says anything about the other equations.
    pub effort: Option<Effort>,
}

impl Stability {
    pub fn prove(
        job: &Job,
        equation: &Equation,
        n: usize,
        direction: Direction,
        discount: f64,
    ) -> Result<Self> {
        let discount = discount / (1.0 - STABILITY_MARGIN);
        if let Some(diagonal) = diagonal_envelope(equation.left, direction, discount) {
            return Ok(Self { envelope: symmetric::packed_diagonal(&diagonal), effort: None });
        }
        let identity = symmetric::packed_diagonal(&vec![Wide::from_f64(1.0); n]);
        let mut solution = equation.start(direction, discount, &identity);
        equation.refine(job, &mut solution, &identity, Tolerance::Absolute(0.5))?;
        let slack = 1.0 - solution.defect();
        let envelope = vector::mapped(&solution.x, |z: Wide| z.high / slack);
        // The residual leaves two cases: `Z >= I`, or `Z` has an eigenvalue of 0 or less.
        let mut shifted = equation.matrix(&envelope);
        (0..n).for_each(|i| shifted[(i, i)] -= 0.5);
        if slack > 0.0 && is_positive_definite(job, shifted)? {
            return Ok(Self { envelope, effort: Some(solution.effort) });
        }
        Err(Error::Unstable)
    }
}

/// A weighted sum of solutions for several discounts, which can be refined.
pub(super) struct Gramian {
    pub envelope: Vec<f64>,
    source: Vec<Wide>,
    terms: Vec<(f64, Solution)>,
}

impl Gramian {
    pub fn solve(
        job: &Job,
        equation: &Equation,
        direction: Direction,
        discount: f64,
        series: Series,
        first: Tolerance,
    ) -> Result<Self> {
        let n = equation.left.n_states();
        let Stability { envelope, effort } =
            Stability::prove(job, equation, n, direction, discount)?;
        let source = equation.source(job, direction)?;
        let short = short_words(job, equation.left, direction)?;
        let start = |(weight, factor): (f64, f64)| {
            let mut solution = equation.start(direction, discount * factor, &source);
            equation.head_start(&mut solution, &short);
            if factor > 0.99 {
                solution.effort = effort.unwrap_or(solution.effort);
            }
            (weight, solution)
        };
        let terms = series.terms(vector::norm(&envelope)).into_iter().map(start).collect();
        drop(short);
        let mut gramian = Self { envelope, source, terms };
        gramian.refine(job, equation, first)?;
        Ok(gramian)
    }

    pub fn refine(&mut self, job: &Job, equation: &Equation, tolerance: Tolerance) -> Result<()> {
        let mut solutions = self.terms.iter_mut();
        solutions.try_for_each(|(_, term)| equation.refine(job, term, &self.source, tolerance))
    }

    /// The true Gramian is within this multiple of `envelope` of [`Gramian::value`].
    pub fn defect(&self) -> f64 {
        self.terms.iter().map(|(weight, solution)| weight * solution.defect()).sum()
    }

    pub fn source(&self) -> &[Wide] {
        &self.source
    }

    /// The solution, unless this is a sum of several.
    pub fn only_solution(&self) -> Option<&Solution> {
        if let [(1.0, solution)] = &self.terms[..] { Some(solution) } else { None }
    }

    /// `x' Z x` for each column `x`.
    pub fn squared_lengths(&self, job: &Job, columns: &DMatrix<f64>) -> Result<Vec<f64>> {
        if columns.is_empty() {
            return Ok(Vec::new());
        }
        let envelope = symmetric::unpack(&self.envelope, columns.nrows());
        let images = product(job, view(&envelope), view(columns))?;
        Ok(columns.column_iter().zip(images.column_iter()).map(|(x, y)| x.dot(&y)).collect())
    }

    pub fn trace(&self, n: usize) -> f64 {
        let trace = |x: &[Wide]| symmetric::diagonal(x, n).iter().map(|x| x.high).sum::<f64>();
        self.terms.iter().map(|(weight, solution)| weight * trace(&solution.x)).sum()
    }

    /// The packed matrix.
    pub fn value<T: Real>(&self) -> Vec<T> {
        let mut sum = vector::zeros(self.source.len());
        for (weight, solution) in &self.terms {
            let weight = T::from_f64(*weight);
            vector::update(
                &mut sum,
                &solution.x,
                #[inline(always)]
                |sum, x| sum + weight * T::from_wide(x),
            );
        }
        sum
    }
}

/// The controllability and observability Gramians, each proven to `accuracy` times its norm.
pub fn gramians(
    job: &Job,
    system: &System,
    discount: f64,
    accuracy: f64,
) -> Result<[DMatrix<f64>; 2]> {
    system.sum_alphabet(job, false)?;
    let equation = Equation::new(system, None);
    let solve = |direction| {
        let first = Tolerance::Cheap(1e-14);
        let mut gramian =
            Gramian::solve(job, &equation, direction, discount, Series::Geometric, first)?;
        let size = vector::norm(&gramian.value::<f64>()) / equation.norm(&gramian.envelope);
        gramian.refine(job, &equation, Tolerance::Absolute(accuracy * size))?;
        Ok(equation.matrix(&gramian.value()))
    };
    equation.in_both_directions(job, Direction::BOTH, false, solve)
}
