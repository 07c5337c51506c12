//! Compression: greedy merging, and fitting a small model to words sampled from a large one.

use hmmreduce_core::aggregation::merging::{self, Joint, MergeTree};
use hmmreduce_core::error::Result;
use hmmreduce_core::parallel::Job;
use hmmreduce_core::refit::{self, Parameters, Phase};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::call::{Run, execute, to_exception};
use crate::model::{Array, ModelArrays, Vector, entries};

/// A model, its weights, and whether its symbols count apart from its states.
type Source<'py> = (ModelArrays<'py>, Array<'py>, bool);

/// Runs `kernel` on the joint law. That is made anew each time: it is larger than the model.
fn on_joint<T: Send>(
    run: &Run<'_>,
    (model, weights, with_symbols): Source<'_>,
    kernel: impl FnOnce(&Job, Joint) -> Result<T> + Send,
) -> PyResult<T> {
    let (model, weights) = (model.model()?, entries(&weights)?);
    let work = 20.0 * (model.n_states as f64).powi(2) * (model.n_states + model.n_symbols) as f64;
    execute(run, work, |job| kernel(job, Joint::new(job, &model, weights, with_symbols)?))
}

#[pyclass(frozen, module = "hmmreduce._native.refit")]
struct Merging(MergeTree);

#[pymethods]
impl Merging {
    #[new]
    fn new(run: &Run<'_>, source: Source<'_>) -> PyResult<Self> {
        on_joint(run, source, merging::merge_without_copy).map(Self)
    }

    fn merges(&self) -> Vec<(usize, usize, f64)> {
        self.0.merges.iter().map(|merge| (merge.left, merge.right, merge.loss)).collect()
    }

    fn partition<'py>(
        &self,
        run: &Run<'py>,
        source: Source<'py>,
        order: usize,
    ) -> PyResult<Vector<'py, i64>> {
        let mut partition = self.0.partition(order);
        on_joint(run, source, |job, joint| {
            merging::improve_information(job, &joint, &mut partition)
        })?;
        Ok(PyArray1::from_iter(run.py(), partition.into_iter().map(i64::from)))
    }
}

#[pyclass(frozen, module = "hmmreduce._native.refit")]
struct Corpus(refit::Corpus);

#[pymethods]
impl Corpus {
    #[new]
    fn new(words: (Array<'_, u32>, Array<'_, u64>), window: usize) -> PyResult<Self> {
        let corpus = refit::Corpus::new(entries(&words.0)?, entries(&words.1)?, window);
        corpus.map(Self).map_err(to_exception)
    }

    fn fit<'py>(
        &self,
        run: &Run<'py>,
        starts: Vec<[Array<'py>; 3]>,
        phases: Vec<(usize, usize, f32, f32, f32)>,
        round: u32,
        scored: usize,
    ) -> PyResult<Vec<([Vector<'py>; 4], f64)>> {
        let starts = starts.iter().map(parameters).collect::<PyResult<Vec<_>>>()?;
        let phases = phases.into_iter().map(|(steps, batch, momentum, floor, symbol_inertia)| {
            Phase { steps, batch, momentum, floor, symbol_inertia }
        });
        let phases = Vec::from_iter(phases);
        let fits = execute(run, f64::MAX, |job| {
            job.map(&starts, |start| {
                let (model, visits) = refit::fit(job, &self.0, start, &phases, round)?;
                let score = refit::score(job, &self.0, (&model, &visits), scored)?;
                Ok(([model.initial, model.transition, model.emission, visits], score))
            })
        })?;
        let to_python = |part| PyArray1::from_vec(run.py(), part);
        Ok(fits.into_iter().map(|(parts, score)| (parts.map(to_python), score)).collect())
    }

    fn merge_losses<'py>(
        &self,
        run: &Run<'py>,
        models: Vec<([Array<'py>; 3], Array<'py>)>,
        symbols: usize,
    ) -> PyResult<Vec<Vector<'py>>> {
        let models =
            models.iter().map(|(parts, visits)| Ok((parameters(parts)?, entries(visits)?)));
        let models = models.collect::<PyResult<Vec<_>>>()?;
        let losses = execute(run, f64::MAX, |job| {
            job.map(&models, |(model, visits)| {
                refit::merge_losses(job, &self.0, (model, visits), symbols)
            })
        })?;
        Ok(losses.into_iter().map(|losses| PyArray1::from_vec(run.py(), losses)).collect())
    }
}

fn parameters(parts: &[Array<'_>; 3]) -> PyResult<Parameters> {
    let [initial, transition, emission] = parts.each_ref().map(|part| entries(part).map(Vec::from));
    Ok(Parameters { initial: initial?, transition: transition?, emission: emission? })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Merging>()?;
    module.add_class::<Corpus>()
}
