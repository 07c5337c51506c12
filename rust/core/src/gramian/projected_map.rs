//! The maps of a projected HMM, whatever the alphabet.
//!
//! Before rounding, its operators are `R[y] = D diag(O[:, y]) Q`, with the dilation `D` and
//! `Q = P * projection`. So `sum_y R[y]' X R[y]` is `Q' ((D' X D) * K) Q`, and likewise against the
//! HMM itself.

use nalgebra::DMatrix;

use super::factored_map::FactoredMap;
use super::moves::Moves;
use super::operator::{Direction, Map};
use super::overlap::overlap_terms;
use super::rounding::Growth;
use super::system::System;
use crate::error::Result;
use crate::linalg::{Real, Shape, View, copied, product, vector, view};
use crate::model::{Operators, Transition};
use crate::parallel::Job;

/// About how many steps the equations for an error take.
const STEPS: usize = 20;

#[derive(Debug, Clone, Copy)]
pub struct Projection<'a> {
    source: &'a System<'a>,
    transition: Transition<'a>,
    dilation: View<'a>,
    moved: View<'a>,
    pub(super) growth: Growth,
}

impl<'a> Projection<'a> {
    /// None unless `source` is an HMM with enough symbols for this to save time.
    pub fn new(
        job: &Job,
        source: &'a System<'a>,
        dilation: View<'a>,
        moved: View<'a>,
    ) -> Result<Option<Self>> {
        let ((k, n), model) = (dilation.shape(), &source.parts[0]);
        let m = model.n_symbols;
        let Operators::Factored(transition, emission) = model.operators else { return Ok(None) };
        if m <= n || m * k * (STEPS * k + n) < 3 * STEPS * n * n {
            return Ok(None);
        }
        let squares = |rows: View| {
            let sizes = copied::<f64, f64>(rows).abs();
            product(job, view(&sizes).transpose(), view(&sizes))
        };
        let both = squares(dilation)?.component_mul(&squares(moved.transpose())?);
        let overlap = source.overlap::<f64>(job)?;
        let growth = Growth {
            terms: n + k + overlap_terms(emission, m).div_ceil(2),
            gain: vector::dot(both.as_slice(), overlap.as_slice()).sqrt(),
        };
        Ok(Some(Self { source, transition, dilation, moved, growth }))
    }

    /// The most by which rounding the operators can move the function, in the l2 norm.
    ///
    /// Let `Z - g T(Z) >= I` have norm at most `z`. In the norm that `Z` defines, the stacked
    /// operators have a size of at most `r = sqrt(1 - 1/z)`, and their rounding errors one of `e`.
    /// So the words of length `L` move by `L e (r + e)^(L - 1)` times the sizes of the two `ends`,
    /// and while `e z <= 1/8` the squares of those sum to less than `6 e^2 z^3`.
    pub(super) fn drift(&self, z: f64, discount: f64, ends: f64) -> f64 {
        let e = f64::rounding(self.moved.nrows()) * self.growth.gain * (discount * z).sqrt();
        if e * z <= 0.125 { 2.5 * e * z.powf(1.5) * ends } else { f64::INFINITY }
    }
}

/// With `Shape::Lower`, between the projection and itself; else between the HMM and the projection.
pub(super) struct ProjectedMap<T> {
    dilation: Moves<T>,
    inner: FactoredMap<T>,
}

impl<T: Real> ProjectedMap<T> {
    pub fn new(job: &Job, projection: &Projection, shape: Shape) -> Result<Self> {
        let Projection { source, transition, dilation, moved, .. } = *projection;
        let (left, right) = match shape {
            Shape::Lower => (Moves::dense(moved), None),
            Shape::Full => (
                Moves::new(transition, moved.nrows(), Direction::Forward)?,
                Some(Moves::dense(moved)),
            ),
        };
        let inner = FactoredMap { left, right, overlap: source.overlap(job)? };
        Ok(Self { dilation: Moves::dense(dilation), inner })
    }
}

impl<T: Real> Map<T> for ProjectedMap<T> {
    fn apply(&self, job: &Job, direction: Direction, x: DMatrix<T>) -> Result<DMatrix<T>> {
        assert_eq!(direction, Direction::Forward, "norms need no other");
        let mut spread = self.dilation.after(job, direction, &x)?;
        if self.inner.right.is_none() {
            spread = self.dilation.before(job, direction, (&spread, Vec::new()), Shape::Full)?;
        }
        self.inner.apply(job, direction, spread)
    }
}
