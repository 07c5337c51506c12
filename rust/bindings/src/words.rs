//! Running a model: word values, likelihoods, filtering and sampling.

use hmmreduce_core::error::Result;
use hmmreduce_core::model::Model;
use hmmreduce_core::parallel::Job;
use hmmreduce_core::words::{self, Absorption, Distance, Wide, Words};
use numpy::{PyArray1, PyReadwriteArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::call::{Run, execute, to_exception};
use crate::model::{Array, ModelArrays, Vector, entries, entry_count};

/// A `hmmreduce.models.words.Words`: the symbols, and where each word starts.
#[derive(FromPyObject)]
struct WordArrays<'py>(Array<'py, u32>, Array<'py, u64>);

impl WordArrays<'_> {
    /// The words, and how many symbols they have.
    fn words(&self) -> PyResult<(Words<'_>, usize)> {
        let symbols = entries(&self.0)?;
        Ok((Words::new(symbols, entries(&self.1)?).map_err(to_exception)?, symbols.len()))
    }
}

/// Runs a kernel that reads or draws this many `symbols`, at `cost` operations each.
fn over_symbols<T: Send>(
    run: &Run<'_>,
    symbols: usize,
    cost: usize,
    kernel: impl FnOnce(&Job) -> Result<T> + Send,
) -> PyResult<T> {
    // These operations are vectorised, so several count as one.
    execute(run, symbols as f64 * cost as f64 / 4.0, |job| {
        job.begin(symbols as u64);
        kernel(job)
    })
}

fn packing_work(model: &Model) -> f64 {
    8.0 * entry_count(model)
}

fn end_to_end(py: Python<'_>, words: Vec<Vec<u32>>) -> (Vector<'_, u32>, Vector<'_, u64>) {
    let lengths = words.iter().map(|word| word.len() as u64);
    (PyArray1::from_vec(py, words.concat()), PyArray1::from_iter(py, lengths))
}

#[pyclass(frozen, module = "hmmreduce._native.words")]
struct Scorer(words::Scorer);

impl Scorer {
    fn values(&self, run: &Run<'_>, words: Words, symbols: usize) -> PyResult<Vec<Wide>> {
        over_symbols(run, symbols + words.count(), self.0.cost(), |job| self.0.values(job, words))
    }
}

#[pymethods]
impl Scorer {
    #[new]
    fn new(run: &Run<'_>, model: ModelArrays<'_>) -> PyResult<Self> {
        let model = model.model()?;
        execute(run, packing_work(&model), |job| words::Scorer::new(job, &model)).map(Self)
    }

    fn prepare_laws(&self, run: &Run<'_>, model: ModelArrays<'_>) -> PyResult<()> {
        let model = model.model()?;
        execute(run, packing_work(&model), |job| self.0.prepare_laws(job, &model))
    }

    fn value(&self, run: &Run<'_>, word: Array<'_, u32>) -> PyResult<(f64, f64)> {
        let word = entries(&word)?;
        let starts = [0, word.len() as u64];
        let words = Words::new(word, &starts).map_err(to_exception)?;
        let value = self.values(run, words, word.len())?[0];
        Ok((value.to_f64(), value.ln_abs()))
    }

    fn log_values<'py>(
        &self,
        run: &Run<'py>,
        words: WordArrays<'py>,
    ) -> PyResult<(Vector<'py>, Option<usize>)> {
        let (words, symbols) = words.words()?;
        let values = self.values(run, words, symbols)?;
        let first_negative = values.iter().position(|value| value.mantissa < 0.0);
        Ok((PyArray1::from_iter(run.py(), values.into_iter().map(Wide::ln_abs)), first_negative))
    }

    fn floored<'py>(
        &self,
        run: &Run<'py>,
        words: WordArrays<'py>,
        floor: f64,
    ) -> PyResult<Vector<'py>> {
        let (words, symbols) = words.words()?;
        let cost = self.0.cost_with_law();
        let logs = over_symbols(run, symbols, cost, |job| self.0.floored(job, words, floor))?;
        Ok(PyArray1::from_vec(run.py(), logs))
    }

    fn count_negatives(&self, run: &Run<'_>, words: WordArrays<'_>) -> PyResult<u64> {
        let (words, symbols) = words.words()?;
        over_symbols(run, symbols, self.0.cost_with_law(), |job| self.0.count_negatives(job, words))
    }

    fn next_law<'py>(&self, run: &Run<'py>, word: Array<'py, u32>) -> PyResult<Vector<'py>> {
        let word = entries(&word)?;
        let cost = self.0.cost() + self.0.cost_with_law() / (2 * word.len() + 2);
        let law = over_symbols(run, word.len() + 1, cost, |job| self.0.next_law(job, word))?;
        Ok(PyArray1::from_vec(run.py(), law))
    }

    fn filter(
        &self,
        run: &Run<'_>,
        word: Array<'_, u32>,
        mut laws: PyReadwriteArray1<'_, f64>,
    ) -> PyResult<()> {
        let (word, laws) = (entries(&word)?, laws.as_slice_mut()?);
        let cost = self.0.cost() + self.0.n_states();
        over_symbols(run, word.len(), cost, |job| self.0.filter(job, word, laws))
    }

    fn sample_laws<'py>(
        &self,
        run: &Run<'py>,
        seed: u64,
        count: usize,
        length: usize,
    ) -> PyResult<(Vector<'py, u32>, Vector<'py, u64>)> {
        let words = over_symbols(run, count * length, self.0.cost_with_law(), |job| {
            self.0.sample_laws(job, seed, count, length)
        })?;
        Ok(end_to_end(run.py(), words))
    }
}

#[pyclass(frozen, module = "hmmreduce._native.words")]
struct Sampler(words::Sampler);

#[pymethods]
impl Sampler {
    #[new]
    fn new(run: &Run<'_>, model: ModelArrays<'_>) -> PyResult<Self> {
        let model = model.model()?;
        execute(run, packing_work(&model), |job| words::Sampler::new(job, &model)).map(Self)
    }

    fn fill(
        &self,
        run: &Run<'_>,
        seed: u64,
        length: usize,
        words: Bound<'_, PyAny>,
    ) -> PyResult<()> {
        fn fill_as<T: numpy::Element + From<u32>>(
            sampler: &words::Sampler,
            (run, seed, length): (&Run<'_>, u64, usize),
            mut words: PyReadwriteArray1<'_, T>,
        ) -> PyResult<()> {
            let words = words.as_slice_mut()?;
            over_symbols(run, words.len(), words::Sampler::COST, |job| {
                sampler.fill(job, seed, length, words)
            })
        }
        match words.extract() {
            Ok(words) => fill_as::<i64>(&self.0, (run, seed, length), words),
            Err(_) => fill_as::<u32>(&self.0, (run, seed, length), words.extract()?),
        }
    }

    fn until_absorbed<'py>(
        &self,
        run: &Run<'py>,
        scorer: Option<&Scorer>,
        marked: Array<'py, bool>,
        seed: u64,
        numbers: (usize, usize),
        length: usize,
    ) -> PyResult<(Vector<'py, u32>, Vector<'py, u64>)> {
        let absorption = match scorer {
            Some(scorer) => Absorption::States(&scorer.0, entries(&marked)?),
            None => Absorption::Symbols(entries(&marked)?),
        };
        let words = execute(run, f64::MAX, |job| {
            self.0.until_absorbed(job, absorption, seed, numbers.0..numbers.1, length)
        })?;
        Ok(end_to_end(run.py(), words))
    }
}

/// The integers as positions in an alphabet of `size` symbols, unless one is outside it.
#[pyfunction]
fn narrow<'py>(integers: Array<'py, i64>, size: u32) -> PyResult<Option<Vector<'py, u32>>> {
    let positions = words::narrow(entries(&integers)?, size);
    Ok(positions.map(|positions| PyArray1::from_vec(integers.py(), positions)))
}

/// The operations in the values of all words of one length.
fn table_work(model: &Model, length: u32) -> f64 {
    let (n, words) = (model.n_states as f64, (model.n_symbols as f64).powf(length.into()));
    let halves = if length > 1 { words.sqrt() * n * n } else { 0.0 };
    (words * (n + 16.0) + halves + entry_count(model) * 2.0) / 3.5
}

#[pyfunction]
fn fill_table(
    run: &Run<'_>,
    model: ModelArrays<'_>,
    length: u32,
    mut table: PyReadwriteArray1<'_, f64>,
) -> PyResult<()> {
    let (model, table) = (model.model()?, table.as_slice_mut()?);
    execute(run, table_work(&model, length), |job| words::word_table(job, &model, length, table))
}

#[pyfunction]
fn block_distance(
    run: &Run<'_>,
    a: ModelArrays<'_>,
    b: ModelArrays<'_>,
    length: u32,
    kind: &str,
) -> PyResult<f64> {
    let (a, b) = (a.model()?, b.model()?);
    let kind = match kind {
        "tv" => Distance::TotalVariation,
        "kl" => Distance::KullbackLeibler,
        "l2" => Distance::Euclidean,
        "max" => Distance::Largest,
        _ => return Err(PyValueError::new_err("unknown kind of distance")),
    };
    let work = table_work(&a, length) + table_work(&b, length);
    execute(run, work, |job| words::block_distance(job, &a, &b, length, kind))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fill_table, module)?)?;
    module.add_function(wrap_pyfunction!(block_distance, module)?)?;
    module.add_function(wrap_pyfunction!(narrow, module)?)?;
    module.add_class::<Scorer>()?;
    module.add_class::<Sampler>()
}
