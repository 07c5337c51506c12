//! The Lyapunov-like equations, and balancing by their solutions.

use std::sync::Arc;

use hmmreduce_core::gramian::{
    self, Direction, Enclosure, Goal, OwnOverlap, Projection, Series, SquaredNorm, System,
};
use hmmreduce_core::linalg::{Shape, Wide};
use hmmreduce_core::model::rows_of;
use nalgebra::DMatrix;
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadwriteArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};

use crate::call::{Run, execute};
use crate::model::{Array, ModelArrays, Vector, entries};

/// About how many steps a call takes, over all its equations.
const STEPS: f64 = 40.0;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Lyapunov>()?;
    module.add_class::<Overlap>()?;
    module.add_function(wrap_pyfunction!(balance, module)?)?;
    module.add_function(wrap_pyfunction!(gramians, module)?)?;
    module.add_function(wrap_pyfunction!(project, module)?)?;
    module.add_function(wrap_pyfunction!(squared_error, module)?)?;
    module.add_function(wrap_pyfunction!(squared_l2, module)?)
}

/// Room for an HMM's sums over its alphabet, which several calls can then share.
#[pyclass(frozen, module = "hmmreduce._native.gramian")]
struct Overlap(Arc<OwnOverlap>);

#[pymethods]
impl Overlap {
    #[new]
    fn new() -> Self {
        Self(Arc::default())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, Bound<'py, PyTuple>) {
        (py.get_type::<Self>(), PyTuple::empty(py))
    }
}

/// A `hmmreduce.analysis.system.System`.
#[derive(FromPyObject)]
struct SystemArrays<'py>(ModelArrays<'py>, Array<'py>, Array<'py>, Bound<'py, Overlap>);

impl SystemArrays<'_> {
    fn system(&self) -> PyResult<System<'_>> {
        let system = System::new(self.0.model()?, entries(&self.1)?, entries(&self.2)?);
        Ok(system.sharing(self.3.get().0.clone()))
    }
}

/// The high and low parts of a squared norm, its radius, and its sensitivity.
type KnownNorm = (f64, f64, f64, f64);
type Matrix<'py> = Bound<'py, PyArray2<f64>>;

/// The transpose, which is the same memory read by rows.
fn transposed(py: Python<'_>, matrix: DMatrix<f64>) -> PyResult<Matrix<'_>> {
    let shape = [matrix.ncols(), matrix.nrows()];
    PyArray1::from_vec(py, matrix.data.into()).reshape(shape)
}

/// The Lyapunov-like operator, built once for many products.
#[pyclass(frozen, module = "hmmreduce._native.gramian")]
struct Lyapunov {
    operator: gramian::Lyapunov,
    work: f64,
}

#[pymethods]
impl Lyapunov {
    #[new]
    fn new(run: &Run, system: SystemArrays, packed: bool) -> PyResult<Self> {
        let system = system.system()?;
        let work = system.step_cost() / 10.0;
        let shape = if packed { Shape::Lower } else { Shape::Full };
        let operator = execute(run, work, |job| gramian::Lyapunov::new(job, &system, shape))?;
        Ok(Self { operator, work })
    }

    fn apply<'py>(&self, run: &Run<'py>, x: Array, adjoint: bool) -> PyResult<Vector<'py>> {
        let x = entries(&x)?;
        let direction = if adjoint { Direction::Backward } else { Direction::Forward };
        // The map commutes with transposition, so `x` may be read by columns.
        let image = execute(run, self.work, |job| self.operator.apply(job, direction, x))?;
        Ok(PyArray1::from_vec(run.py(), image))
    }
}

#[pyfunction]
fn gramians<'py>(
    run: &Run<'py>,
    system: SystemArrays,
    discount: f64,
    accuracy: f64,
) -> PyResult<(Matrix<'py>, Matrix<'py>)> {
    let system = system.system()?;
    let [forward, backward] = execute(run, STEPS * system.step_cost(), |job| {
        gramian::gramians(job, &system, discount, accuracy)
    })?;
    Ok((transposed(run.py(), forward)?, transposed(run.py(), backward)?))
}

#[pyfunction]
fn balance<'py>(
    run: &Run<'py>,
    system: SystemArrays,
    minus: Option<SystemArrays>,
    discount: f64,
    goal: &str,
    target: f64,
) -> PyResult<(Vector<'py>, f64, f64, f64, Matrix<'py>, Matrix<'py>, KnownNorm)> {
    let mut system = system.system()?;
    if let Some(other) = &minus {
        system = system.minus(&other.system()?);
    }
    let (series, goal) = match goal {
        "order" => (Series::Geometric, Goal::Order(target as usize)),
        "error" => (Series::Geometric, Goal::Error(target)),
        "values" => (Series::Geometric, Goal::Values(target)),
        "lower bound" => (Series::SquareRoot, Goal::Bound(target as usize)),
        _ => return Err(PyValueError::new_err(format!("unknown goal {goal}"))),
    };
    let result = execute(run, STEPS * system.step_cost(), |job| {
        gramian::balance(job, &system, discount, series, goal)
    })?;
    let SquaredNorm { enclosure: Enclosure { value, radius }, sensitivity } = result.squared_norm;
    Ok((
        PyArray1::from_vec(run.py(), result.values),
        result.blur,
        result.shift,
        result.least_dropped,
        transposed(run.py(), result.projection.transpose())?,
        transposed(run.py(), result.dilation)?,
        (value.high, value.low, radius, sensitivity),
    ))
}

#[pyfunction]
fn project<'py>(
    run: &Run<'py>,
    model: ModelArrays,
    dilation: Array,
    projection: Array,
    mut operators: PyReadwriteArray1<f64>,
) -> PyResult<Vector<'py>> {
    let (model, operators) = (model.model()?, operators.as_slice_mut()?);
    let dilation = rows_of(entries(&dilation)?, model.n_states);
    let projection = rows_of(entries(&projection)?, dilation.nrows());
    let (n, k) = (model.n_states as f64, dilation.nrows() as f64);
    let work = n * k * (n + k * model.n_symbols as f64);
    let moved =
        execute(run, work, |job| gramian::project(job, &model, dilation, projection, operators))?;
    Ok(PyArray1::from_vec(run.py(), moved))
}

#[pyfunction]
fn squared_l2(
    run: &Run,
    system: SystemArrays,
    minus: Option<SystemArrays>,
    discount: f64,
    accuracy: f64,
) -> PyResult<(f64, f64)> {
    let (system, minus) = (system.system()?, minus.as_ref().map(SystemArrays::system).transpose()?);
    let cost = system.step_cost() + minus.as_ref().map_or(0.0, System::step_cost);
    let Enclosure { value, radius } = execute(run, STEPS * cost, |job| {
        job.describe("l2 norm");
        match &minus {
            Some(other) => {
                gramian::squared_distance(job, (&system, None), other, discount, accuracy)
            }
            None => gramian::squared_norm(job, &system, discount, accuracy),
        }
    })?;
    Ok((value.high, radius))
}

#[pyfunction]
fn squared_error(
    run: &Run,
    original: (SystemArrays, KnownNorm),
    reduced: (SystemArrays, Array, Array),
    discount: f64,
    accuracy: f64,
) -> PyResult<(f64, f64)> {
    let ((system, (high, low, radius, sensitivity)), (reduced, dilation, moved)) =
        (original, reduced);
    let (system, reduced) = (system.system()?, reduced.system()?);
    let enclosure = Enclosure { value: Wide { high, low }, radius };
    let known = Some(SquaredNorm { enclosure, sensitivity });
    let dilation = rows_of(entries(&dilation)?, system.n_states());
    let moved = rows_of(entries(&moved)?, reduced.n_states());
    let cost = system.step_cost() + reduced.step_cost();
    let Enclosure { value, radius } = execute(run, STEPS * cost, |job| {
        job.describe("the error");
        let reduced = reduced.made_by(Projection::new(job, &system, dilation, moved)?);
        gramian::squared_distance(job, (&system, known), &reduced, discount, accuracy)
    })?;
    Ok((value.high, radius))
}
