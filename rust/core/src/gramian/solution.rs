//! An approximate solution of `X = g T(X) + C`, and the account of its residual and its rounding.

use std::ops::Range;

use super::equation::{Equation, Lazy};
use super::operator::Direction;
use super::short_words::Term;
use crate::error::Result;
use crate::linalg::{Real, Wide, vector};
use crate::parallel::Job;

/// Below this many unknowns, `f32` saves less than its restarts cost.
const SINGLE_FROM: usize = 2000;
/// Outside these norms of the map, its entries do not fit in `f32`.
const SINGLE_GAINS: Range<f64> = 1e-8..1e8;

/// How hard GMRES has had to work. It only rises, and passes on to related equations.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Effort {
    Single,
    Double,
    /// With the Stein preconditioner, followed by this many steps of plain iteration.
    Sweeps(usize),
}

/// An approximate solution, with what is known of its error.
pub(super) struct Solution {
    pub x: Vec<Wide>,
    pub effort: Effort,
    pub direction: Direction,
    pub discount: f64,
    pub residual: Vec<Wide>,
    /// The norm of `residual`, and a bound on the norm of its own error.
    pub residual_norm: f64,
    pub rounding: f64,
    /// Whether `rounding` is as small as double-double can make it.
    pub is_wide: bool,
}

impl Solution {
    /// A bound on the Frobenius norm of `C + g T(x) - x`.
    pub fn defect(&self) -> f64 {
        self.residual_norm + self.rounding
    }

    /// Whether no refinement can shrink the defect by much.
    pub fn is_final(&self) -> bool {
        self.is_wide && self.residual_norm <= self.rounding / 4.0
    }
}

impl<'a> Equation<'a> {
    /// The solution zero, for the constant term `source`.
    pub fn start(&self, direction: Direction, discount: f64, source: &[Wide]) -> Solution {
        let residual_norm = self.norm(source);
        Solution {
            x: vector::zeros(source.len()),
            effort: match source.len() < SINGLE_FROM
                || !SINGLE_GAINS.contains(&self.gain)
                || self.is_slow_to_build()
                || self.right.unwrap_or(self.left).projection.is_some()
            {
                true => Effort::Double,
                false => Effort::Single,
            },
            direction,
            discount,
            residual: source.to_vec(),
            residual_norm,
            rounding: Wide::rounding(0) * residual_norm,
            is_wide: true,
        }
    }

    /// Moves a solution that is still zero along the series: to all but the last of the `terms`.
    pub fn head_start(&self, solution: &mut Solution, terms: &[Term]) {
        let (discount, gain) = (solution.discount, solution.discount * self.gain);
        let mut weight = Wide::from_f64(1.0);
        let mut size = vector::norm(self.left.vectors(solution.direction)).powi(2);
        for term in terms {
            vector::update(
                &mut solution.x,
                &solution.residual,
                #[inline(always)]
                |x, last| x + last,
            );
            weight = weight * discount.to_wide();
            vector::update(
                &mut solution.residual,
                &term.square,
                #[inline(always)]
                |_, entry: f64| weight * entry.to_wide(),
            );
            solution.rounding += self.rounding::<f64>(discount) * size;
            size = weight.high * term.size;
            solution.rounding += f64::rounding(term.words) * (1.0 + gain) * size;
            solution.is_wide = false;
        }
        solution.residual_norm = self.norm(&solution.residual);
    }

    /// Adds `change` to the solution, and updates the residual in the precision `T`.
    pub fn advance<T: Real>(
        &self,
        job: &Job,
        solution: &mut Solution,
        operator: &Lazy<'a, T>,
        change: &[f64],
    ) -> Result<()> {
        // Only the map itself is rounded, which matters where it shrinks things a lot.
        let image = self.apply(job, operator, solution.direction, &vector::converted(change))?;
        add_image(solution, &image);
        add(&mut solution.residual, -1.0, change);
        self.record(solution, change, self.rounding::<T>(solution.discount) * self.norm(change));
        Ok(())
    }

    /// Adds `change` to a solution whose residual already allows for it, but for `rounding`.
    pub fn record(&self, solution: &mut Solution, change: &[f64], rounding: f64) {
        add(&mut solution.x, 1.0, change);
        let size = self.norm(&solution.x);
        let stored = f64::EPSILON.powi(2) * (1.0 + solution.discount * self.gain) * size;
        solution.residual_norm = self.norm(&solution.residual);
        solution.rounding += rounding + stored;
        solution.is_wide &=
            solution.rounding <= 4.0 * self.rounding::<Wide>(solution.discount) * size;
    }

    pub fn recompute_residual<T: Real>(
        &self,
        job: &Job,
        solution: &mut Solution,
        operator: &Lazy<'a, T>,
        source: &[Wide],
    ) -> Result<()> {
        let image =
            self.apply(job, operator, solution.direction, &vector::converted(&solution.x))?;
        solution.residual.copy_from_slice(source);
        vector::add_scaled(&mut solution.residual, Wide::from_f64(-1.0), &solution.x);
        add_image(solution, &image);
        solution.residual_norm = self.norm(&solution.residual);
        let size = self.norm(&solution.x).max(self.norm(source));
        solution.rounding = self.rounding::<T>(solution.discount) * size;
        solution.is_wide = T::IS_WIDE;
        Ok(())
    }
}

fn add_image<T: Real>(solution: &mut Solution, image: &[T]) {
    let discount = solution.discount.to_wide();
    vector::update(
        &mut solution.residual,
        image,
        #[inline(always)]
        |residual, image: T| residual + discount * image.to_wide(),
    );
}

fn add(target: &mut [Wide], sign: f64, change: &[f64]) {
    vector::update(
        target,
        change,
        #[inline(always)]
        |entry, change| entry + (sign * change).to_wide(),
    );
}
