//! Solves `X = g T(X) + C` to a stated residual, by iterative refinement in three precisions.
//!
//! GMRES proposes corrections in `f32` for as long as that works, then in `f64` with ever stronger
//! preconditioning. The residual is updated in `f64` or double-double, whichever the tolerance
//! needs, and the rounding in those updates is counted. So digits cost only when they are asked for.

use super::equation::{Equation, Lazy};
use super::gmres::{Cycle, gmres};
use super::solution::{Effort, Solution};
use super::stein::Stein;
use crate::error::{Error, Result};
use crate::linalg::{Real, Wide, vector};
use crate::parallel::Job;

const PLAIN_STEPS: usize = 32;
const MAX_STEPS: usize = 160;
const MAX_BASIS_BYTES: usize = 1 << 30;
const MAX_SWEEPS: usize = 256;
const MAX_CYCLES: usize = 60;

/// A proposed change to a solution.
struct Step {
    change: Vec<f64>,
    /// From a cycle in `f32`: the residual that it leaves, and a bound on the error of that.
    outcome: Option<(Vec<f64>, f64)>,
}

/// How small the defect must be.
#[derive(Debug, Clone, Copy)]
pub(super) enum Tolerance {
    Absolute(f64),
    /// This share of the solution's norm, not counting rounding in `f64`.
    Cheap(f64),
}

impl<'a> Equation<'a> {
    /// Improves `solution` until its defect is within `tolerance` or it is final.
    pub fn refine(
        &self,
        job: &Job,
        solution: &mut Solution,
        source: &[Wide],
        tolerance: Tolerance,
    ) -> Result<()> {
        let mut stein = None;
        for _ in 0..MAX_CYCLES {
            let size = self.norm(&solution.x).max(self.norm(source));
            let in_double = self.rounding::<f64>(solution.discount) * size;
            let is_single =
                solution.rounding > 8.0 * in_double && solution.effort == Effort::Single;
            let (wanted, rounding) = match tolerance {
                Tolerance::Absolute(wanted) => (wanted, solution.rounding),
                Tolerance::Cheap(share) => (share * size, f64::from(is_single) * solution.rounding),
            };
            if solution.residual_norm + rounding <= wanted || solution.is_final() {
                return Ok(());
            }
            let is_cheap = matches!(tolerance, Tolerance::Cheap(_));
            if rounding > wanted / 2.0 && !solution.is_wide {
                match is_single && (is_cheap || in_double <= wanted / 2.0) {
                    true => self.recompute_residual(job, solution, &self.double, source)?,
                    false => self.recompute_residual(job, solution, &self.wide, source)?,
                }
                continue;
            }
            let before = solution.residual_norm;
            let reduction = (wanted - rounding).max(rounding / 4.0) / 2.0 / before;
            let affordable = (wanted / 4.0).max(solution.rounding / 16.0);
            let step = self.correction(job, solution, reduction, &mut stein)?;
            let step_norm = self.norm(&step.change);
            match step.outcome {
                _ if !step_norm.is_finite() => {}
                Some((residual, rounding)) if rounding <= affordable => {
                    solution.residual = vector::converted(&residual);
                    self.record(solution, &step.change, rounding);
                }
                _ if is_cheap
                    || self.rounding::<f64>(solution.discount) * step_norm <= affordable =>
                {
                    self.advance(job, solution, &self.double, &step.change)?;
                }
                _ => self.advance(job, solution, &self.wide, &step.change)?,
            }
            let achieved = solution.residual_norm / before;
            solution.effort = match solution.effort {
                _ if achieved <= (2.0 * reduction).max(1e-3) => solution.effort,
                Effort::Single | Effort::Double => Effort::Sweeps(1),
                Effort::Sweeps(sweeps) if sweeps < MAX_SWEEPS => Effort::Sweeps(4 * sweeps),
                effort if achieved < 0.5 => effort,
                _ => break,
            };
        }
        Err(Error::NotConverged(format!(
            "the Lyapunov-like equation stalled with a relative residual of {:.1e}; a smaller \
             discount makes it easier",
            solution.defect() / self.norm(&solution.x).max(self.norm(source))
        )))
    }

    /// One cycle of GMRES on the residual, which aims to shrink it by the factor `reduction`.
    fn correction(
        &self,
        job: &Job,
        solution: &Solution,
        reduction: f64,
        stein: &mut Option<Stein>,
    ) -> Result<Step> {
        let Effort::Sweeps(sweeps) = solution.effort else {
            return match solution.effort {
                Effort::Single => {
                    self.cycle(job, solution, &self.single, reduction.max(1e-6), None)
                }
                _ => self.cycle(job, solution, &self.double, reduction.max(1e-14), None),
            };
        };
        let Solution { direction, discount, .. } = *solution;
        let right = self.right.map(|right| &right.parts[..]);
        let stein = match stein {
            Some(built) => built,
            None => stein.insert(Stein::new(job, &self.left.parts, right, direction, discount)?),
        };
        let precondition = |flat: &[f64]| {
            let mut x = flat.to_vec();
            if !stein.is_empty() {
                let mut matrix = self.matrix(flat);
                stein.apply(job, &mut matrix)?;
                x = self.flatten(matrix);
            }
            for _ in 0..sweeps {
                x = self.apply(job, &self.double, direction, &x)?;
                vector::update(
                    &mut x,
                    flat,
                    #[inline(always)]
                    |image, c| c + discount * image,
                );
            }
            Ok(x)
        };
        // Rounding grows with the preconditioner's norm, so shorter cycles waste less.
        self.cycle(job, solution, &self.double, reduction.max(1e-9), Some(&precondition))
    }

    fn cycle<T: Real>(
        &self,
        job: &Job,
        solution: &Solution,
        operator: &Lazy<'a, T>,
        reduction: f64,
        precondition: Option<&Preconditioner<T>>,
    ) -> Result<Step> {
        let scale = vector::norm(&solution.residual);
        let b = vector::mapped(
            &solution.residual,
            #[inline(always)]
            |r: Wide| T::from_f64(r.high * scale.recip()),
        );
        let subtract_image = |x: &[T]| self.subtract_image(job, operator, solution, x);
        let steps = if precondition.is_some() { MAX_STEPS } else { PLAIN_STEPS };
        let steps = steps.min(MAX_BASIS_BYTES / size_of_val(&b[..])).max(8);
        let scaled = |x: &[T]| {
            vector::mapped(
                x,
                #[inline(always)]
                |x: T| x.to_f64() * scale,
            )
        };
        if let Some(map) = precondition {
            let cycle = gmres(b, reduction, steps, |x| subtract_image(&map(x)?))?;
            return Ok(Step { change: scaled(&map(&cycle.x)?), outcome: None });
        }
        let Cycle { x, residual, steps, weight } = gmres(b, reduction, steps, subtract_image)?;
        // Each product was rounded, and so was each of the sums that relate the basis vectors.
        let in_sums = T::rounding(steps * (steps + 8)) * (1.0 + solution.discount * self.gain);
        let rounding = self.rounding::<T>(solution.discount) * weight + in_sums * (1.0 + weight);
        let outcome = || (scaled(&residual), rounding * solution.residual_norm);
        Ok(Step { change: scaled(&x), outcome: (solution.effort == Effort::Single).then(outcome) })
    }

    /// `x - g T(x)`.
    fn subtract_image<T: Real>(
        &self,
        job: &Job,
        operator: &Lazy<'a, T>,
        solution: &Solution,
        x: &[T],
    ) -> Result<Vec<T>> {
        let mut result = self.apply(job, operator, solution.direction, x)?;
        let discount = T::from_f64(solution.discount);
        vector::update(
            &mut result,
            x,
            #[inline(always)]
            |image, x| x - discount * image,
        );
        Ok(result)
    }
}

type Preconditioner<'a, T> = dyn Fn(&[T]) -> Result<Vec<T>> + 'a;
