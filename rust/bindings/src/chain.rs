//! The graph, the stationary law and the timescales of a chain.

use hmmreduce_core::chain::{self, UNREACHED};
use hmmreduce_core::model::Transition;
use numpy::{Complex64, IntoPyArray, PyArray1, ToPyArray};
use pyo3::prelude::*;

use crate::call::{Run, execute};
use crate::model::{Array, Pattern, SparseArrays, Vector, entries, matrix, sparse_arrays};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Class>()?;
    module.add_function(wrap_pyfunction!(by_elimination, module)?)?;
    module.add_function(wrap_pyfunction!(classes, module)?)?;
    module.add_function(wrap_pyfunction!(components, module)?)?;
    module.add_function(wrap_pyfunction!(distances, module)?)
}

/// What `hmmreduce.models.arrays.kernel_matrix` returns.
#[derive(FromPyObject)]
struct Square<'py>(Array<'py>, Pattern<'py>);

impl Square<'_> {
    /// The matrix, its side, and about how many operations a pass over it takes.
    fn parts(&self) -> PyResult<(Transition<'_>, usize, f64)> {
        let matrix = matrix(&self.0, &self.1)?;
        let n = match matrix {
            Transition::Dense(values) => values.len().isqrt(),
            Transition::Sparse(rows) => rows.n_rows(),
        };
        Ok((matrix, n, (matrix.entries().len() + n) as f64))
    }
}

#[pyfunction]
fn distances<'py>(run: &Run<'py>, graph: Square, starts: Array<bool>) -> PyResult<Vector<'py>> {
    let ((graph, n, work), starts) = (graph.parts()?, entries(&starts)?);
    let starts = (0..n).filter(|&state| starts[state]);
    let (steps, _) = execute(run, work, |job| chain::distances(job, graph, n, starts))?;
    let length = |steps| if steps == UNREACHED { f64::INFINITY } else { f64::from(steps) };
    Ok(PyArray1::from_iter(run.py(), steps.into_iter().map(length)))
}

#[pyfunction]
fn components<'py>(run: &Run<'py>, graph: Square) -> PyResult<Vector<'py, i64>> {
    let (graph, n, work) = graph.parts()?;
    let numbers = execute(run, work, |job| chain::components(job, graph, n))?;
    Ok(PyArray1::from_iter(run.py(), numbers.into_iter().map(i64::from)))
}

#[pyfunction]
fn classes<'py>(run: &Run<'py>, chain: Square) -> PyResult<(Vector<'py>, Vec<Class>)> {
    let (chain, n, work) = chain.parts()?;
    // Balancing a narrow class takes far longer than a pass.
    let work = if n > 1_000 { f64::MAX } else { work };
    let (rates, classes) = execute(run, work, |job| chain::classes(job, chain, n))?;
    Ok((rates.into_pyarray(run.py()), classes.into_iter().map(Class).collect()))
}

#[pyclass(frozen, module = "hmmreduce._native.chain")]
struct Class(chain::Class);

#[pymethods]
impl Class {
    #[getter]
    fn size(&self) -> usize {
        self.0.stay.len()
    }

    #[getter]
    fn n_lasting(&self) -> usize {
        self.0.n_lasting
    }

    #[getter]
    fn is_symmetric(&self) -> bool {
        self.0.is_symmetric
    }

    fn members<'py>(&self, py: Python<'py>) -> Vector<'py, i64> {
        PyArray1::from_iter(py, self.0.members.iter().map(|&state| state as i64))
    }

    fn generator<'py>(&self, py: Python<'py>) -> Vector<'py> {
        self.0.generator().into_pyarray(py)
    }

    fn parts<'py>(&self, py: Python<'py>) -> (SparseArrays<'py>, Vector<'py>) {
        (sparse_arrays(py, self.0.moves.clone()), self.0.stay.to_pyarray(py))
    }

    fn rates<'py>(&self, py: Python<'py>, shifted: Array<Complex64>) -> PyResult<Vector<'py>> {
        Ok(self.0.rates(entries(&shifted)?.iter().map(|z| (z.re, z.im))).into_pyarray(py))
    }
}

#[pyfunction]
fn by_elimination<'py>(run: &Run<'py>, chain: Array) -> PyResult<(Vector<'py>, bool)> {
    let chain = entries(&chain)?;
    let n = chain.len().isqrt();
    let work = (n as f64).powi(3) / 64.0;
    let (law, is_unique) = execute(run, work, |job| chain::by_elimination(job, chain.to_vec(), n))?;
    Ok((law.into_pyarray(run.py()), is_unique))
}
