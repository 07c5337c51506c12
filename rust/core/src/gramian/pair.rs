//! The two Gramians of a system, their factors, and the SVD of the product of those.
//!
//! With `Wc = Lc Lc'`, `Wo = Lo Lo'` and `Lc' Lo = U S V'`, the dilation is `S^(-1/2) U' Lc'` and the
//! projection is `Lo V S^(-1/2)`.

use nalgebra::DMatrix;

use super::balance::Balance;
use super::blur::{Sensitivity, State};
use super::certified::Gramian;
use super::equation::Equation;
use super::goal::{Goal, tails};
use super::norm::SquaredNorm;
use super::refinement::Tolerance;
use crate::error::Result;
use crate::linalg::{Factor, Real, Svd, Wide, pivoted_cholesky, product, symmetric, vector, view};
use crate::parallel::Job;

/// The squared norm is wanted to this share of the likely squared error.
const SHARE_OF_SQUARED_ERROR: f64 = 3e-4;

/// The controllability and the observability Gramian.
pub(super) struct Pair<'a> {
    job: &'a Job,
    equation: Equation<'a>,
    n: usize,
    gramians: [Gramian; 2],
    sensitivity: Sensitivity,
}

pub(super) struct Factors {
    columns: [DMatrix<f64>; 2],
    /// Those of the Gramians and of their factorisations together.
    defects: [f64; 2],
    pub svd: Svd,
    pub shift: f64,
}

/// The leading states, with a column of each basis.
pub(super) struct Bases {
    projection: DMatrix<f64>,
    dilation: DMatrix<f64>,
    states: Vec<State>,
}

impl<'a> Pair<'a> {
    pub fn new(job: &'a Job, equation: Equation<'a>, n: usize, gramians: [Gramian; 2]) -> Self {
        let sensitivity = Self::whole_sensitivity(&gramians, n);
        Self { job, equation, n, gramians, sensitivity }
    }

    fn whole_sensitivity([forward, backward]: &[Gramian; 2], n: usize) -> Sensitivity {
        let against =
            |own: &Gramian, other: &[f64]| symmetric::inner_product(&own.envelope, other, n);
        Sensitivity {
            whole: [against(forward, &backward.value()), against(backward, &forward.value())]
                .map(|whole| whole.max(0.0)),
            envelopes_product: against(forward, &backward.envelope),
            rounding: f64::rounding(2 * n),
            states: Vec::new(),
        }
    }

    fn defects(&self) -> [f64; 2] {
        self.gramians.each_ref().map(Gramian::defect)
    }

    pub fn blur(&self) -> f64 {
        self.sensitivity.blur(self.defects())
    }

    pub fn total_blur(&self, factors: &Factors) -> f64 {
        self.sensitivity.blur(factors.defects).hypot(factors.svd.blur)
    }

    pub fn refine(&mut self, tolerances: [Tolerance; 2]) -> Result<()> {
        self.job.describe("more digits");
        let Self { job, equation, gramians, sensitivity, n, .. } = self;
        let [forward, backward] = gramians.each_mut();
        let sides = [(forward, tolerances[0]), (backward, tolerances[1])];
        let may_be_wide = matches!(tolerances[0], Tolerance::Absolute(_));
        equation.in_both_directions(job, sides, may_be_wide, |(gramian, tolerance)| {
            gramian.refine(job, equation, tolerance)
        })?;
        sensitivity.whole = Self::whole_sensitivity(gramians, *n).whole;
        Ok(())
    }

    /// Refines the Gramians until their blur is `wanted`; false if there was nothing to do.
    pub fn sharpen(&mut self, wanted: f64) -> Result<bool> {
        let before = self.blur();
        if before <= wanted {
            return Ok(false);
        }
        self.refine(self.sensitivity.affordable(wanted).map(Tolerance::Absolute))?;
        Ok(self.blur() < 0.9 * before)
    }

    /// The blur that the goal seems to need, judging by factors with a few columns.
    pub fn preview(&mut self, goal: Goal, columns: usize) -> Result<f64> {
        let factors = self.factor(columns, 0.0)?;
        let count = goal.states(&factors.svd.values, 0.0, factors.shift);
        self.sensitivity.states = self.bases(&factors, count)?.states;
        Ok(goal.wanted_blur(&factors.svd.values, 0.0, 0.0))
    }

    /// Eliminates as many states as the goal will surely keep, and gives one more than those.
    pub fn eliminate(&mut self, factors: &Factors, goal: Goal) -> Result<Bases> {
        let Factors { svd, shift, .. } = factors;
        let mut count = goal.states(&svd.values, 0.0, *shift);
        let bases = self.bases(factors, if count == 0 { 0 } else { count + 1 })?;
        loop {
            self.sensitivity.states = bases.states[..count].to_vec();
            match goal.states(&svd.values, self.total_blur(factors), *shift) {
                kept if kept < count => count = kept,
                _ => return Ok(bases),
            }
        }
    }

    /// Factors both Gramians, to `max_rank` columns, in the precision that their defects deserve.
    ///
    /// The SVD may add `spare_blur`, by working on the squares of the values.
    pub fn factor(&self, max_rank: usize, spare_blur: f64) -> Result<Factors> {
        let rounding = f64::rounding(self.n);
        let noise = self.gramians.each_ref().map(|gramian| rounding * gramian.trace(self.n));
        match self.sensitivity.blur(noise) <= 1.2 * self.blur() {
            true => self.factor_in::<f64>(max_rank, spare_blur),
            false => self.factor_in::<Wide>(max_rank, spare_blur),
        }
    }

    fn factor_in<T: Real>(&self, max_rank: usize, spare_blur: f64) -> Result<Factors> {
        let Self { job, n, .. } = *self;
        let factor = |gramian: &Gramian| {
            let matrix = self.equation.matrix(&gramian.value::<T>());
            pivoted_cholesky(job, matrix, gramian.defect() / n as f64, max_rank)
        };
        let (Factor { columns: lc, defect: of_lc }, Factor { columns: lo, defect: of_lo }) =
            job.join(|| factor(&self.gramians[0]), || factor(&self.gramians[1]))?;
        let narrow = |matrix: &DMatrix<T>| matrix.map(T::to_f64);
        let columns = [narrow(&lc), narrow(&lo)];
        let size = vector::norm(lc.as_slice()) * vector::norm(lo.as_slice());
        let (hankel, in_product) = match f64::rounding(n) * size <= 0.05 * self.blur() {
            true => {
                (product(job, view(&columns[0]).transpose(), view(&columns[1]))?, f64::rounding(n))
            }
            false => (narrow(&product(job, view(&lc).transpose(), view(&lo))?), T::rounding(n)),
        };
        let in_svd = (8.0 + (hankel.len() as f64).powf(0.25)) * f64::EPSILON * hankel.norm();
        let [forward, backward] = self.defects();
        Ok(Factors {
            columns,
            defects: [forward + of_lc, backward + of_lo],
            svd: Svd::within(job, hankel, spare_blur)?,
            shift: in_product * size + in_svd,
        })
    }

    /// Up to `count` states; fewer if the values sink into rounding.
    fn bases(&self, Factors { columns, svd, shift, .. }: &Factors, count: usize) -> Result<Bases> {
        let job = self.job;
        let count = svd.values.iter().take(count).take_while(|&value| value > shift).count();
        let leading = svd.leading(job, count)?;
        let basis = |factor: &DMatrix<f64>, vectors: &DMatrix<f64>, gramian: &Gramian| {
            let mut basis = product(job, view(factor), view(vectors))?;
            let scaled = basis.column_iter_mut().zip(&leading.values);
            scaled.for_each(|(mut column, value)| column /= value.sqrt());
            let lengths = gramian.squared_lengths(job, &basis)?;
            Ok((basis, lengths))
        };
        let ((projection, forward), (dilation, backward)) = job.join(
            || basis(&columns[1], &leading.right, &self.gramians[0]),
            || basis(&columns[0], &leading.left, &self.gramians[1]),
        )?;
        let state =
            |i: usize| State { value: leading.values[i], lengths: [forward[i], backward[i]] };
        Ok(Bases { projection, dilation, states: (0..count).map(state).collect() })
    }

    pub fn finish(mut self, factors: Factors, mut bases: Bases, order: usize) -> Result<Balance> {
        let blur = self.total_blur(&factors);
        if order > self.sensitivity.states.len() {
            bases = self.bases(&factors, order + 1)?;
        }
        let Factors { svd: Svd { values, blur: in_svd, .. }, shift, defects, .. } = factors;
        self.sensitivity.states = bases.states.get(..=order).unwrap_or_default().to_vec();
        let by_shares = self.sensitivity.least_last_value(defects);
        self.sensitivity.states.clear();
        let dropped = values.get(order).unwrap_or(&0.0);
        let by_border = (dropped.powi(2) - self.sensitivity.blur(defects).hypot(in_svd).powi(2))
            .max(0.0)
            .sqrt();

        let projection = bases.projection.columns(0, order).into_owned();
        let mut leading = projection.clone();
        leading.column_iter_mut().zip(&values).for_each(|(mut column, s)| column *= s.sqrt());
        let tails = tails(&values);
        let share = SHARE_OF_SQUARED_ERROR * (tails[order] / tails[0]).powi(2);
        let squared_norm =
            SquaredNorm::of_pair(self.job, &self.equation, &self.gramians, &leading, share)?;
        Ok(Balance {
            projection,
            dilation: bases.dilation.columns(0, order).into_owned(),
            least_dropped: by_shares.max(by_border),
            squared_norm,
            values,
            blur,
            shift,
        })
    }
}
