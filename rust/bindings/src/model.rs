//! Borrows NumPy arrays, and a model made of them, for the core.

use hmmreduce_core::model::{Emission, Model, Operators, Rows, SparseRows, Transition};
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyReadonlyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pub type Array<'py, T = f64> = PyReadonlyArrayDyn<'py, T>;

/// The entries in row-major order. `as_slice` alone would read a Fortran array transposed.
pub fn entries<'a, T: Element>(array: &'a Array<'_, T>) -> PyResult<&'a [T]> {
    if !array.is_c_contiguous() {
        return Err(PyValueError::new_err("kernels take C-contiguous arrays"));
    }
    Ok(array.as_slice()?)
}

/// The columns of a sparse matrix's values, and the start of each row.
pub type Pattern<'py> = Option<(Array<'py, u32>, Array<'py, u32>)>;

pub fn matrix<'a>(values: &'a Array, pattern: &'a Pattern) -> PyResult<Transition<'a>> {
    let values = entries(values)?;
    let Some((columns, starts)) = pattern else { return Ok(Transition::Dense(values)) };
    Ok(Transition::Sparse(SparseRows {
        values,
        columns: entries(columns)?,
        starts: entries(starts)?,
    }))
}

pub type Vector<'py, T = f64> = Bound<'py, PyArray1<T>>;
pub type SparseArrays<'py> = (Vector<'py>, Vector<'py, u32>, Vector<'py, u32>);

pub fn sparse_arrays(py: Python<'_>, rows: Rows) -> SparseArrays<'_> {
    (rows.values.into_pyarray(py), rows.columns.into_pyarray(py), rows.starts.into_pyarray(py))
}

/// About how many operations one pass over the model takes.
pub fn entry_count(model: &Model) -> f64 {
    let count = match model.operators {
        Operators::Dense(values) => values.len(),
        Operators::Factored(moves, Emission::Dense(laws)) => moves.entries().len() + laws.len(),
        Operators::Factored(moves, Emission::Labels(_)) => moves.entries().len(),
    };
    (count + model.n_states) as f64
}

/// The fields of a `hmmreduce.models.arrays.ModelArrays`, in order.
#[derive(FromPyObject)]
pub struct ModelArrays<'py>(
    usize,
    Array<'py>,
    Array<'py>,
    Option<Array<'py>>,
    Option<Array<'py>>,
    Pattern<'py>,
    Option<Array<'py>>,
    Option<Array<'py, u32>>,
);

impl ModelArrays<'_> {
    pub fn model(&self) -> PyResult<Model<'_>> {
        let Self(n_symbols, initial, terminal, operators, transition, pattern, emission, labels) =
            self;
        let incomplete = || PyValueError::new_err("the model's arrays are incomplete");
        let operators = if let Some(operators) = operators {
            Operators::Dense(entries(operators)?)
        } else {
            let transition = matrix(transition.as_ref().ok_or_else(incomplete)?, pattern)?;
            let emission = match labels {
                Some(labels) => Emission::Labels(entries(labels)?),
                None => Emission::Dense(entries(emission.as_ref().ok_or_else(incomplete)?)?),
            };
            Operators::Factored(transition, emission)
        };
        Ok(Model {
            n_states: initial.len(),
            n_symbols: *n_symbols,
            initial: entries(initial)?,
            operators,
            terminal: entries(terminal)?,
        })
    }
}
