//! Reduction without loss: lumping and Krylov bases.

use hmmreduce_core::exact::krylov::{self, Limits};
use hmmreduce_core::exact::side::Side;
use hmmreduce_core::exact::{lumping, witness};
use hmmreduce_core::model::{Model, Operators};
use numpy::IntoPyArray;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::call::{Run, execute};
use crate::model::{Array, ModelArrays, Vector, entries, entry_count};

#[pyfunction]
fn coarsest_lumping<'py>(
    run: &Run<'py>,
    model: ModelArrays<'py>,
    tol: f64,
) -> PyResult<(Vector<'py, i64>, Vector<'py, i64>)> {
    let model = model.model()?;
    // One thread does the work, so a pool is worth waking only for the sake of Ctrl-C.
    let (partition, firsts) =
        execute(run, entry_count(&model), |job| lumping::coarsest(job, &model, tol))?;
    Ok((partition.into_pyarray(run.py()), firsts.into_pyarray(run.py())))
}

#[pyfunction]
fn equal_rows<'py>(
    run: &Run<'py>,
    model: ModelArrays<'py>,
    tol: f64,
) -> PyResult<(Vector<'py, i64>, Vector<'py, i64>)> {
    let model = model.model()?;
    let Operators::Factored(matrix, _) = model.operators else {
        return Err(PyValueError::new_err("the model has no single transition matrix"));
    };
    let (partition, firsts) = execute(run, entry_count(&model), |job| {
        lumping::equal_rows(job, matrix, model.n_states, tol)
    })?;
    Ok((partition.into_pyarray(run.py()), firsts.into_pyarray(run.py())))
}

fn side<'a>(model: &'a ModelArrays, sizes: &'a ModelArrays, backward: bool) -> PyResult<Side<'a>> {
    Ok(Side { model: model.model()?, sizes: sizes.model()?, backward })
}

/// About how many operations it takes to apply every operator to a full basis.
fn spin_work(model: &Model) -> f64 {
    entry_count(model) * (model.n_states * model.n_symbols) as f64
}

#[pyclass(frozen, module = "hmmreduce._native.exact")]
struct Span(krylov::Span);

#[pymethods]
impl Span {
    #[new]
    fn new(
        run: &Run<'_>,
        view: (ModelArrays<'_>, ModelArrays<'_>, bool),
        seeds: Array<'_>,
        tol: f64,
        max_rank: usize,
        max_work: f64,
    ) -> PyResult<Self> {
        let (side, seeds) = (side(&view.0, &view.1, view.2)?, entries(&seeds)?);
        let limits = Limits { rank: max_rank, work: max_work };
        execute(run, spin_work(&side.model), |job| krylov::span(job, &side, seeds, tol, limits))
            .map(Self)
    }

    #[getter]
    fn rank(&self) -> usize {
        self.0.pivots().len()
    }

    #[getter]
    fn is_closed(&self) -> bool {
        self.0.is_closed
    }

    #[getter]
    fn growth(&self) -> f64 {
        self.0.growth
    }

    #[getter]
    fn defect(&self) -> f64 {
        self.0.defect()
    }

    fn basis<'py>(&self, py: Python<'py>) -> (Vector<'py>, Vector<'py, i64>) {
        let pivots = Vec::from_iter(self.0.pivots().iter().map(|&pivot| pivot as i64));
        (py.detach(|| self.0.basis()).into_pyarray(py), pivots.into_pyarray(py))
    }

    fn restrict<'py>(
        &self,
        run: &Run<'py>,
        view: (ModelArrays<'py>, ModelArrays<'py>, bool),
    ) -> PyResult<Vec<Vector<'py>>> {
        let (side, py) = (side(&view.0, &view.1, view.2)?, run.py());
        let found = execute(run, spin_work(&side.model), |job| self.0.restrict(job, &side))?;
        let parts = [found.near_end, found.operators, found.far_end]
            .into_iter()
            .flat_map(|part| [part.values.into_pyarray(py), part.sizes.into_pyarray(py)]);
        Ok(parts.collect())
    }
}

#[pyfunction]
fn shortest_witness(
    run: &Run<'_>,
    a: ModelArrays<'_>,
    b: ModelArrays<'_>,
    tol: f64,
    is_strict: bool,
    max_rank: usize,
    max_work: f64,
) -> PyResult<Option<(Vec<usize>, f64)>> {
    let pair = [a.model()?, b.model()?];
    // Even for small models, the words that bring out a rare state may be very long.
    let work = f64::MAX;
    let limits = Limits { rank: max_rank, work: max_work };
    let found = execute(run, work, |job| witness::shortest(job, pair, tol, is_strict, limits))?;
    Ok(found.map(|witness| (witness.word, witness.difference)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(coarsest_lumping, module)?)?;
    module.add_function(wrap_pyfunction!(equal_rows, module)?)?;
    module.add_function(wrap_pyfunction!(shortest_witness, module)?)?;
    module.add_class::<Span>()
}
