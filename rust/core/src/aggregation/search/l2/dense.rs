//! A probabilistic model that owns its dense, row-major arrays, and its merged forms.

use crate::aggregation::pooling::Pooling;
use crate::error::Result;
use crate::model::{Emission, Model, Operators, Transition};
use crate::parallel::Job;

#[derive(Debug, Clone)]
pub struct Dense {
    pub n_symbols: usize,
    pub initial: Vec<f64>,
    /// The transition matrix, or else one operator for each symbol.
    pub layers: Vec<f64>,
    /// Empty for an edge-emitting model.
    pub emission: Vec<f64>,
    pub ones: Vec<f64>,
}

impl Dense {
    pub fn new(model: &Model) -> Self {
        let (n, m) = (model.n_states, model.n_symbols);
        let (layers, emission) = match model.operators {
            Operators::Dense(values) => (values.to_vec(), Vec::new()),
            Operators::Factored(transition, emission) => {
                let (mut moves, mut emitted) = (vec![0.0; n * n], vec![0.0; n * m]);
                for state in 0..n {
                    transition.for_each_in_row(n, state, |to, p| moves[state * n + to] = p);
                    emission.for_each_in_row(m, state, |y, p| emitted[state * m + y] = p);
                }
                (moves, emitted)
            }
        };
        Self { n_symbols: m, initial: model.initial.to_vec(), layers, emission, ones: vec![1.0; n] }
    }

    pub fn n_states(&self) -> usize {
        self.initial.len()
    }

    pub fn is_edge(&self) -> bool {
        self.emission.is_empty()
    }

    pub fn model(&self) -> Model<'_> {
        let operators = match self.is_edge() {
            true => Operators::Dense(&self.layers),
            false => Operators::Factored(
                Transition::Dense(&self.layers),
                Emission::Dense(&self.emission),
            ),
        };
        let (n_states, n_symbols) = (self.n_states(), self.n_symbols);
        Model { n_states, n_symbols, initial: &self.initial, operators, terminal: &self.ones }
    }

    /// Empties the rows of the states that cannot be reached, which might never stop emitting one
    /// symbol and so make the equations singular.
    pub fn trimmed(mut self) -> Self {
        let n = self.n_states();
        let mut reached: Vec<bool> = self.initial.iter().map(|&p| p > 0.0).collect();
        let mut pending: Vec<usize> = (0..n).filter(|&state| reached[state]).collect();
        if pending.len() == n {
            return self;
        }
        while let Some(from) = pending.pop() {
            for layer in self.layers.chunks_exact(n * n) {
                for to in (0..n).filter(|&to| layer[from * n + to] > 0.0) {
                    if !std::mem::replace(&mut reached[to], true) {
                        pending.push(to);
                    }
                }
            }
        }
        let rows = self.layers.chunks_exact_mut(n).zip(reached.iter().cycle());
        rows.filter(|(_, reached)| !**reached).for_each(|(row, _)| row.fill(0.0));
        self
    }

    pub fn merged(&self, job: &Job, pooling: &Pooling) -> Result<Self> {
        Ok(Self {
            n_symbols: self.n_symbols,
            initial: pooling.pool(&self.initial),
            layers: pooling.layers(job, &self.layers)?,
            emission: pooling.mix_rows(job, &self.emission)?,
            ones: vec![1.0; pooling.order()],
        })
    }
}
