//! The map `X -> sum_y A[y]' X B[y]` and its adjoint, in any precision.
//!
//! A symmetric result is computed only on and below the diagonal.

use nalgebra::DMatrix;

use super::dense_map::DenseMap;
use super::factored_map::FactoredMap;
use super::kronecker_map::KroneckerMap;
use super::mixed_map::MixedMap;
use super::moves::Moves;
use super::overlap::overlap;
use super::projected_map::ProjectedMap;
use super::system::System;
use crate::error::Result;
use crate::linalg::{Real, Shape, symmetric};
use crate::model::{Model, Operators};
use crate::parallel::Job;

/// Symbols are taken in batches whose products have about this many terms.
pub(super) const BATCH_DEPTH: usize = 1024;
/// Batches are summed in at most this many groups, which threads share out.
pub(super) const GROUPS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// `sum_y A[y]' X B[y]`, as in the controllability Gramian.
    Forward,
    /// `sum_y A[y] X B[y]'`, as in the observability Gramian.
    Backward,
}

impl Direction {
    pub(super) const BOTH: [Self; 2] = [Self::Forward, Self::Backward];
}

/// `T` and `T*` for one model, which it does not borrow.
pub struct Lyapunov {
    map: Box<dyn Map<f64>>,
    n: usize,
    shape: Shape,
}

impl Lyapunov {
    /// With `Shape::Lower` it takes and gives packed symmetric matrices, else any square ones.
    pub fn new(job: &Job, system: &System, shape: Shape) -> Result<Self> {
        let model = &system.parts[0];
        let map = map_between_alike(job, model, model, shape, Some(system))?;
        Ok(Self { map, n: model.n_states, shape })
    }

    pub fn apply(&self, job: &Job, direction: Direction, x: &[f64]) -> Result<Vec<f64>> {
        let Self { map, n, shape } = self;
        Ok(match shape {
            Shape::Lower => {
                symmetric::pack(&map.apply(job, direction, symmetric::unpack(x, *n))?)
            }
            Shape::Full => {
                map.apply(job, direction, DMatrix::from_column_slice(*n, *n, x))?.data.into()
            }
        })
    }
}

/// The map between two models, in the form that their structure allows.
pub(super) trait Map<T>: Send + Sync {
    fn apply(&self, job: &Job, direction: Direction, x: DMatrix<T>) -> Result<DMatrix<T>>;
}

/// The map between two direct sums, block by block.
pub(super) struct Operator<'a, T> {
    blocks: Vec<Block<'a, T>>,
}

struct Block<'a, T> {
    corner: (usize, usize),
    size: (usize, usize),
    map: Box<dyn Map<T> + 'a>,
}

impl<'a, T: Real> Operator<'a, T> {
    /// Without `right`, the two sides are the same and `X` is symmetric.
    pub fn new(job: &Job, left: &System<'a>, right: Option<&System<'a>>) -> Result<Self> {
        let shape = if right.is_none() { Shape::Lower } else { Shape::Full };
        let right = right.unwrap_or(left);
        if let Some(projection) = &right.projection {
            let map = Box::new(ProjectedMap::new(job, projection, shape)?);
            let size = (left.n_states(), right.n_states());
            return Ok(Self { blocks: vec![Block { corner: (0, 0), size, map }] });
        }
        let alone = (shape == Shape::Lower && left.parts.len() == 1).then_some(left);
        let mut blocks = Vec::new();
        let mut row = 0;
        for a in &left.parts {
            let mut column = 0;
            for b in &right.parts {
                if shape == Shape::Full || row >= column {
                    let shape = if row == column { shape } else { Shape::Full };
                    let map = map_between(job, a, b, shape, alone)?;
                    blocks.push(Block {
                        corner: (row, column),
                        size: (a.n_states, b.n_states),
                        map,
                    });
                }
                column += b.n_states;
            }
            row += a.n_states;
        }
        Ok(Self { blocks })
    }

    pub fn apply(&self, job: &Job, direction: Direction, mut x: DMatrix<T>) -> Result<DMatrix<T>> {
        if let [only] = &self.blocks[..] {
            return only.map.apply(job, direction, x);
        }
        for Block { corner, size, map } in &self.blocks {
            let mut part = x.view_mut(*corner, *size);
            part.copy_from(&map.apply(job, direction, part.clone_owned())?);
        }
        Ok(x)
    }
}

/// `alone` is the system that `a` and `b` both are, if there is one.
fn map_between<'a, T: Real>(
    job: &Job,
    a: &Model<'a>,
    b: &Model<'a>,
    shape: Shape,
    alone: Option<&System>,
) -> Result<Box<dyn Map<T> + 'a>> {
    match (a.operators, b.operators) {
        (Operators::Factored(p, emission), Operators::Dense(operators)) => {
            Ok(Box::new(MixedMap::new(p, emission, operators, [a.n_states, b.n_states])?))
        }
        _ => map_between_alike(job, a, b, shape, alone),
    }
}

fn map_between_alike<T: Real>(
    job: &Job,
    a: &Model,
    b: &Model,
    shape: Shape,
    alone: Option<&System>,
) -> Result<Box<dyn Map<T>>> {
    use Operators::{Dense, Factored};
    let (sizes, m) = ([a.n_states, b.n_states], a.n_symbols);
    Ok(match (a.operators, b.operators) {
        (Factored(p, of_a), Factored(q, of_b)) => Box::new(FactoredMap {
            left: Moves::new(p, sizes[0], Direction::Forward)?,
            right: (shape == Shape::Full)
                .then(|| Moves::new(q, sizes[1], Direction::Forward))
                .transpose()?,
            overlap: match alone {
                Some(system) => system.overlap(job)?,
                None => overlap(job, [of_a, of_b], sizes, m, shape)?,
            },
        }),
        (Dense(a), Dense(b)) if KroneckerMap::<T>::pays(m, sizes) => {
            Box::new(KroneckerMap::new(job, [a, b], sizes, shape)?)
        }
        (Dense(a), Dense(b)) => Box::new(DenseMap::new(job, [a, b], sizes, shape)?),
        _ => unreachable!("callers put the factored model on the left"),
    })
}
