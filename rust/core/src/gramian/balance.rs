//! Hankel singular values and balancing bases, by the square-root method.
//!
//! The Gramians are refined only as far as the goal needs.

use nalgebra::DMatrix;

use super::certified::{FIRST_TRY, Gramian, ROUGH_TRY};
use super::equation::Equation;
use super::goal::Goal;
use super::norm::SquaredNorm;
use super::operator::Direction;
use super::pair::Pair;
use super::series::Series;
use super::system::System;
use crate::error::Result;
use crate::parallel::Job;

/// A factor with this many columns past the order is enough to size up the tail.
const PREVIEW_COLUMNS: usize = 24;

/// Singular values. The root of the sum of their squares past the order, `s`, is truly at most
/// `sqrt((s + shift)^2 + blur^2)`. For a goal without bases that holds for any such sum, which is
/// also at least `sqrt((s - shift)^2 - blur^2)`.
pub struct Balance {
    pub values: Vec<f64>,
    /// The effect of errors in the Gramians.
    pub blur: f64,
    /// The effect of rounding in the SVD.
    pub shift: f64,
    /// The first value past the order is truly at least this, less `shift`.
    pub least_dropped: f64,
    /// Each has one column for each state kept; the dilation is transposed.
    pub projection: DMatrix<f64>,
    pub dilation: DMatrix<f64>,
    pub squared_norm: SquaredNorm,
}

pub fn balance(
    job: &Job,
    system: &System,
    discount: f64,
    series: Series,
    goal: Goal,
) -> Result<Balance> {
    job.describe("Gramians");
    system.sum_alphabet(job, matches!(goal, Goal::Values(share) if share < 1e-9))?;
    let (n, equation) = (system.n_states(), Equation::new(system, None));
    // A cheap look at the leading values tells a large model how many digits it needs.
    let preview_columns = match goal {
        Goal::Order(order) | Goal::Bound(order) if 3 * (order + PREVIEW_COLUMNS) <= n => {
            Some(order + PREVIEW_COLUMNS)
        }
        _ => None,
    };
    let first = if preview_columns.is_some() { ROUGH_TRY } else { FIRST_TRY };
    let solve = |direction| Gramian::solve(job, &equation, direction, discount, series, first);
    let gramians = equation.in_both_directions(job, Direction::BOTH, false, solve)?;
    let mut pair = Pair::new(job, equation, n, gramians);

    let mut wanted = 0.0;
    match (goal, preview_columns) {
        (Goal::Order(order) | Goal::Bound(order), _) if order >= n => drop(pair.sharpen(0.0)?),
        (Goal::Values(_), _) => {
            wanted = pair.preview(goal, 4)?;
            pair.sharpen(wanted)?;
        }
        (_, Some(columns)) => {
            wanted = pair.preview(goal, columns)?;
            if pair.blur() > 1.5 * leniency(n) * wanted {
                pair.refine([FIRST_TRY; 2])?;
                wanted = pair.preview(goal, columns)?;
            }
            // Short factors can understate the tail thirtyfold, so only a clear shortfall counts.
            if pair.blur() > 200.0 * wanted {
                pair.sharpen(wanted)?;
            }
        }
        _ => {}
    }
    let for_the_svd = |wanted: f64| 0.6 * leniency(n) * wanted;
    loop {
        job.describe("singular values");
        let factors = pair.factor(n, for_the_svd(wanted))?;
        let bases = pair.eliminate(&factors, goal)?;
        let blur = pair.total_blur(&factors);
        wanted = goal.wanted_blur(&factors.svd.values, blur, factors.shift);
        // The factors' own defect counts too, so the Gramians must do better than `wanted`.
        let aim = wanted * leniency(n).min(1.0) * pair.blur() / blur;
        let is_sharp = blur <= leniency(n) * wanted;
        if is_sharp || !(pair.sharpen(aim)? || factors.svd.blur > for_the_svd(wanted)) {
            let order = goal.states(&factors.svd.values, blur, factors.shift);
            return pair.finish(factors, bases, order);
        }
    }
}

/// By what factor the blur may pass the goal's. More digits cost microseconds for a tiny model, and
/// double the time for a large one, whose upper bound still stays within 1% of its formula.
fn leniency(n: usize) -> f64 {
    match n {
        ..=16 => 0.2,
        17..=600 => 2.0,
        _ => 5.0,
    }
}
