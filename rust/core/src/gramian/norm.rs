//! l2 norms and distances, with bounds on their error.
//!
//! `|f - h|^2 = |f|^2 - 2 <f, h> + |h|^2` loses half the digits, so the three equations are refined,
//! into double-double if need be, until the difference itself is known well enough.

use nalgebra::DMatrix;

use super::certified::{FIRST_TRY, Gramian, Stability};
use super::equation::Equation;
use super::factored_map::image_of_square;
use super::operator::Direction;
use super::refinement::Tolerance;
use super::short_words::short_words;
use super::solution::{Effort, Solution};
use super::system::System;
use crate::error::Result;
use crate::linalg::{Real, Wide, symmetric, vector};
use crate::model::Operators;
use crate::parallel::Job;

/// A number that lies within `radius` of `value`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Enclosure {
    pub value: Wide,
    pub radius: f64,
}

/// What one computation can tell the next about a stable system.
#[derive(Debug, Clone, Copy, Default)]
pub struct SquaredNorm {
    pub enclosure: Enclosure,
    /// A bound on the trace of the observability Gramian: the effect of a unit residual.
    pub sensitivity: f64,
}

impl SquaredNorm {
    /// From both Gramians, to this `share` of itself if that is cheap. `leading * leading'` should hold
    /// most of the observability Gramian.
    ///
    /// If `X` has the residual `R`, the squared norm is `<X, outputs' outputs> + <R, Wo>`. So two
    /// Gramians give twice the digits of one, but for the rounding in `R`.
    pub(super) fn of_pair(
        job: &Job,
        equation: &Equation,
        [forward, backward]: &[Gramian; 2],
        leading: &DMatrix<f64>,
        share: f64,
    ) -> Result<Self> {
        let n = leading.nrows();
        let inner = |a: &[Wide], b: &[Wide]| symmetric::inner_product(a, b, n);
        let outputs = backward.source();
        let sensitivity =
            symmetric::inner_product(&forward.envelope, &vector::converted(outputs), n);
        let value = inner(&forward.value(), outputs);
        let radius = share * value.high;
        let plain = Enclosure { value, radius: forward.defect() * sensitivity };
        let (Some(x), Some(y)) = (forward.only_solution(), backward.only_solution()) else {
            return Ok(Self { enclosure: plain, sensitivity });
        };
        let envelope: f64 = symmetric::diagonal(&backward.envelope, n).iter().sum();
        let floor = x.defect() * y.defect() * envelope
            + 2.0
                * equation.rounding::<Wide>(x.discount)
                * equation.norm(&x.x)
                * equation.norm(&y.x);
        let against = |rest: &[Wide], value: Wide| Enclosure {
            value: value + inner(&x.residual, rest),
            radius: floor + x.rounding * equation.norm(rest),
        };
        let mut sharp = against(&y.x, value);
        let model = &equation.left.parts[0];
        if let (Operators::Factored(p, _), true) =
            (model.operators, sharp.radius.min(plain.radius) > radius)
        {
            // Against a thin factor, `<R, L L'>` is cheap to find afresh in double-double.
            let factor = leading.map(Wide::from_f64);
            let (image, square) = job.join(
                || image_of_square(job, p, &equation.left.overlap(job)?, &factor),
                || symmetric::packed_square(job, &factor),
            )?;
            let exact = inner(forward.source(), &square) - inner(&x.x, &square)
                + Wide::from_f64(x.discount) * inner(&x.x, &image);
            let mut rest = y.x.clone();
            vector::add_scaled(&mut rest, Wide::from_f64(-1.0), &square);
            sharp = against(&rest, value + exact);
        }
        let by_plain = plain.radius + (sharp.value - value).high.abs();
        Ok(Self {
            enclosure: Enclosure { radius: sharp.radius.min(by_plain), ..sharp },
            sensitivity,
        })
    }
}

/// The inner product of two systems, or of one with itself, as far as it has been computed.
struct InnerProduct<'a> {
    equation: Equation<'a>,
    source: Vec<Wide>,
    outputs: Vec<Wide>,
    solution: Solution,
    sensitivity: f64,
    /// For a system with itself, a bound on the norm of the matrix that proves it stable.
    envelope: f64,
}

impl<'a> InnerProduct<'a> {
    fn new(job: &Job, a: &'a System, b: Option<&'a System>, discount: f64) -> Result<Self> {
        if b.is_none() {
            a.sum_alphabet(job, false)?;
        }
        let equation = Equation::new(a, b);
        let source = equation.source(job, Direction::Forward)?;
        let mut outputs = equation.source(job, Direction::Backward)?;
        let mut solution = equation.start(Direction::Forward, discount, &source);
        let (mut sensitivity, mut envelope) = (0.0, 0.0);
        if b.is_none() {
            let n = a.n_states();
            symmetric::double_off_diagonal(&mut outputs, n);
            let stability = Stability::prove(job, &equation, n, Direction::Forward, discount)?;
            sensitivity = vector::dot(&stability.envelope, &vector::converted(&outputs));
            equation.head_start(&mut solution, &short_words(job, a, Direction::Forward)?);
            envelope = equation.norm(&stability.envelope);
            solution.effort = stability.effort.unwrap_or(solution.effort);
        }
        Ok(Self { equation, source, outputs, solution, sensitivity, envelope })
    }

    /// Refines to within `radius`, or with `None` as far as is cheap.
    fn enclose(&mut self, job: &Job, radius: Option<f64>) -> Result<Enclosure> {
        if self.sensitivity == 0.0 {
            return Ok(Enclosure::default());
        }
        let tolerance =
            radius.map_or(FIRST_TRY, |radius| Tolerance::Absolute(radius / self.sensitivity));
        self.equation.refine(job, &mut self.solution, &self.source, tolerance)?;
        let value = vector::dot(&self.solution.x, &self.outputs);
        Ok(Enclosure { value, radius: self.solution.defect() * self.sensitivity })
    }
}

/// One side of a distance. Its equation is solved only if what is known is not enough.
struct Operand<'a> {
    system: &'a System<'a>,
    known: Option<SquaredNorm>,
    solver: Option<InnerProduct<'a>>,
}

impl<'a> Operand<'a> {
    fn new(
        job: &Job,
        system: &'a System,
        known: Option<SquaredNorm>,
        discount: f64,
    ) -> Result<Self> {
        let solver = known.is_none().then(|| InnerProduct::new(job, system, None, discount));
        Ok(Self { system, known, solver: solver.transpose()? })
    }

    fn sensitivity(&self) -> f64 {
        let solved = self.solver.as_ref().map(|solver| solver.sensitivity);
        solved.or(self.known.map(|known| known.sensitivity)).unwrap_or_default()
    }

    fn enclose(&mut self, job: &Job, radius: Option<f64>, discount: f64) -> Result<Enclosure> {
        match (self.known, &mut self.solver) {
            (_, Some(solver)) => solver.enclose(job, radius),
            (Some(known), _) if radius.is_none_or(|radius| known.enclosure.radius <= radius) => {
                Ok(known.enclosure)
            }
            (_, solver) => solver
                .insert(InnerProduct::new(job, self.system, None, discount)?)
                .enclose(job, radius),
        }
    }
}

/// Calls `enclose` with smaller radii until the value is known to the relative `accuracy`, or the
/// radius stops shrinking.
fn tighten(
    accuracy: f64,
    mut enclose: impl FnMut(Option<f64>) -> Result<Enclosure>,
) -> Result<Enclosure> {
    let mut result = enclose(None)?;
    while result.radius > accuracy * result.value.high {
        let Enclosure { value, radius } = result;
        let least = (value.high - radius).max(1e-6 * radius);
        let wanted = accuracy * least / 2.0;
        result = enclose(Some(wanted))?;
        if result.radius > wanted {
            break;
        }
    }
    Ok(result)
}

pub fn squared_norm(job: &Job, system: &System, discount: f64, accuracy: f64) -> Result<Enclosure> {
    let mut product = InnerProduct::new(job, system, None, discount)?;
    tighten(accuracy, |radius| product.enclose(job, radius))
}

/// `|a - b|^2`, to the relative `accuracy` if double-double can reach it. `known` is about `a`.
pub fn squared_distance(
    job: &Job,
    (a, known): (&System, Option<SquaredNorm>),
    b: &System,
    discount: f64,
    accuracy: f64,
) -> Result<Enclosure> {
    let operands = |b| {
        job.join(|| Operand::new(job, a, known, discount), || Operand::new(job, b, None, discount))
    };
    if let Some(projection) = &b.projection {
        let by_projection = operands(b).and_then(|(of_a, of_b)| {
            let ends = vector::norm(b.vectors(Direction::Forward)) * of_b.sensitivity().sqrt();
            let envelope = of_b.solver.as_ref().map_or(f64::INFINITY, |solver| solver.envelope);
            let drift = projection.drift(envelope, discount, ends);
            let Enclosure { value, radius } = between(job, of_a, of_b, discount, accuracy / 2.0)?;
            let most = (value.high.max(0.0) + radius).sqrt();
            Ok(Enclosure { value, radius: radius + drift * (2.0 * most + drift) })
        });
        match by_projection {
            Ok(it) if it.radius <= accuracy * it.value.high => return Ok(it),
            _ => job.check()?,
        }
    }
    let rounded = b.clone().made_by(None);
    let (of_a, of_b) = operands(&rounded)?;
    between(job, of_a, of_b, discount, accuracy)
}

fn between(
    job: &Job,
    mut of_a: Operand,
    mut of_b: Operand,
    discount: f64,
    accuracy: f64,
) -> Result<Enclosure> {
    let (a, b) = (of_a.system, of_b.system);
    // Side by side, they might each make the same long sum over the alphabet.
    let are_apart = b.projection.is_none();
    let (left, right) = if a.is_factored() { (a, b) } else { (b, a) };
    let mut cross = InnerProduct::new(job, left, Some(right), discount)?;
    cross.sensitivity = (of_a.sensitivity() * of_b.sensitivity()).sqrt();
    if let Some(effort @ Effort::Sweeps(_)) = of_b.solver.as_ref().map(|b| b.solution.effort) {
        cross.solution.effort = effort;
    }
    let difference = |a: Enclosure, cross: Enclosure, b: Enclosure| Enclosure {
        value: (a.value - cross.value) + (b.value - cross.value),
        radius: a.radius + 2.0 * cross.radius + b.radius,
    };
    tighten(accuracy, |radius| {
        let share = |part: f64| radius.map(|radius| part * radius);
        // What is known of `a` may well do once the others are sharper, and its equation is large.
        let first_for_a = if of_a.solver.is_some() { share(0.7) } else { None };
        let (cross, (a, b)) = job.join_if(
            are_apart,
            || cross.enclose(job, share(0.1)),
            || {
                job.join_if(
                    are_apart,
                    || of_a.enclose(job, first_for_a, discount),
                    || of_b.enclose(job, share(0.1), discount),
                )
            },
        )?;
        let result = difference(a, cross, b);
        if result.radius <= accuracy * result.value.high {
            return Ok(result);
        }
        Ok(difference(of_a.enclose(job, share(0.7), discount)?, cross, b))
    })
}
