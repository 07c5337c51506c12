//! Merging the states of a model by a given partition.

use hmmreduce_core::aggregation::pooling::{Pooling, rescale_laws, rescale_sparse_laws};
use hmmreduce_core::model::{Operators, Transition};
use numpy::IntoPyArray;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::call::{Run, execute, to_exception};
use crate::model::{Array, ModelArrays, SparseArrays, Vector, entries, entry_count, sparse_arrays};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(mixed_emission, module)?)?;
    module.add_function(wrap_pyfunction!(pooled, module)?)
}

#[derive(FromPyObject)]
enum Dilation<'py> {
    /// A `hmmreduce.analysis.quotients.Dilation`.
    Entries(Array<'py, i64>, Array<'py, i64>, Array<'py>),
    /// The state that stands for each block.
    Kept(Array<'py, i64>),
}

fn pooling(numbers: &Array<i64>, dilation: &Dilation) -> PyResult<Pooling> {
    let narrow =
        |array| entries(array).map(|all: &[i64]| all.iter().map(|&it| it as u32).collect());
    let (blocks, states, shares) = match dilation {
        Dilation::Kept(kept) => return Ok(Pooling::selecting(narrow(numbers)?, narrow(kept)?)),
        Dilation::Entries(blocks, states, shares) => {
            (entries(blocks)?, entries(states)?, entries(shares)?)
        }
    };
    let order = blocks.iter().max().map_or(0, |&last| last as usize + 1);
    let entry = |at: usize| (blocks[at] as usize, states[at] as u32, shares[at]);
    Pooling::new(narrow(numbers)?, order, (0..blocks.len()).map(entry)).map_err(to_exception)
}

#[derive(IntoPyObject)]
enum Moves<'py> {
    Dense(Vector<'py>),
    Sparse(SparseArrays<'py>),
}

#[pyfunction]
fn pooled<'py>(
    run: &Run<'py>,
    model: ModelArrays,
    numbers: Array<i64>,
    dilation: Dilation,
    rescale: bool,
) -> PyResult<(Vector<'py>, Moves<'py>)> {
    let (py, model, pooling) = (run.py(), model.model()?, pooling(&numbers, &dilation)?);
    let (mut initial, k) = (pooling.pool(model.initial), pooling.order());
    if rescale {
        rescale_laws(&mut initial, 1, k);
    }
    let moves = match model.operators {
        Operators::Factored(Transition::Sparse(matrix), _) => {
            let mut rows = execute(run, entry_count(&model), |job| pooling.sparse(job, matrix))?;
            if rescale {
                rescale_sparse_laws(&mut rows);
            }
            Moves::Sparse(sparse_arrays(py, rows))
        }
        Operators::Dense(layers) | Operators::Factored(Transition::Dense(layers), _) => {
            let mut merged = execute(run, layers.len() as f64, |job| pooling.layers(job, layers))?;
            if rescale {
                rescale_laws(&mut merged, k, k);
            }
            Moves::Dense(merged.into_pyarray(py))
        }
    };
    Ok((initial.into_pyarray(py), moves))
}

#[pyfunction]
fn mixed_emission<'py>(
    run: &Run<'py>,
    model: ModelArrays,
    numbers: Array<i64>,
    dilation: Dilation,
) -> PyResult<Vector<'py>> {
    let (model, pooling) = (model.model()?, pooling(&numbers, &dilation)?);
    let Operators::Factored(_, emission) = model.operators else {
        return Err(PyValueError::new_err("the model has no emission matrix"));
    };
    let laws = execute(run, entry_count(&model) / 8.0, |job| {
        let mut laws = pooling.emission(job, emission, model.n_symbols)?;
        rescale_laws(&mut laws, pooling.order(), model.n_symbols);
        Ok(laws)
    })?;
    Ok(laws.into_pyarray(run.py()))
}
