//! The map between two dense models: two products for each batch of symbols.

use std::sync::OnceLock;

use nalgebra::DMatrix;

use super::alphabet::added;
use super::operator::{BATCH_DEPTH, Direction, GROUPS, Map};
use crate::error::Result;
use crate::linalg::{
    Real, Shape, View, copied, copy_into, multiply_into, product, view, view_mut, zeros,
};
use crate::model::rows_of;
use crate::parallel::Job;

pub(super) struct DenseMap<T> {
    left: Stacks<T>,
    /// Unless it is `left` and `X` is symmetric.
    right: Option<Stacks<T>>,
}

/// For each batch of symbols, the operators one above another; going backward, their transposes.
struct Stacks<T> {
    forward: Vec<DMatrix<T>>,
    backward: OnceLock<Vec<DMatrix<T>>>,
}

impl<T: Real> DenseMap<T> {
    pub fn new(job: &Job, [a, b]: [&[f64]; 2], [n, k]: [usize; 2], shape: Shape) -> Result<Self> {
        let batch = (BATCH_DEPTH / n.max(k)).max(1);
        let stacks = |operators: &[f64], n: usize| {
            let stack = |batch| Ok(copied(rows_of(batch, n)));
            let forward = job.map(operators.chunks(batch * n * n), stack)?;
            Ok(Stacks { forward, backward: OnceLock::new() })
        };
        let right = (shape == Shape::Full).then(|| stacks(b, k)).transpose()?;
        Ok(Self { left: stacks(a, n)?, right })
    }
}

impl<T: Real> Stacks<T> {
    fn get(&self, direction: Direction) -> &[DMatrix<T>] {
        let flipped = |stack: &DMatrix<T>| {
            let (mut flipped, n) = (zeros(stack.nrows(), stack.ncols()), stack.ncols());
            for first in (0..stack.nrows()).step_by(n) {
                let operator = view(stack).subrows(first, n);
                copy_into(view_mut(&mut flipped).subrows_mut(first, n), operator.transpose());
            }
            flipped
        };
        match direction {
            Direction::Forward => &self.forward,
            Direction::Backward => {
                self.backward.get_or_init(|| self.forward.iter().map(flipped).collect())
            }
        }
    }
}

impl<T: Real> Map<T> for DenseMap<T> {
    fn apply(&self, job: &Job, direction: Direction, x: DMatrix<T>) -> Result<DMatrix<T>> {
        let (n, k) = x.shape();
        let left = self.left.get(direction);
        let right = self.right.as_ref().map_or(left, |right| right.get(direction));
        let shape = if self.right.is_none() { Shape::Lower } else { Shape::Full };
        let group = left.len().div_ceil(GROUPS);
        let sums = job.map(left.chunks(group).zip(right.chunks(group)), |(left, right)| {
            let mut sum = zeros(n, k);
            for (left, right) in left.iter().zip(right) {
                let count = left.len() / (n * n);
                // One column of a stack, read as `count` columns, is that column of each operator.
                let images = product(
                    job,
                    view(&x),
                    View::from_column_major_slice(right.as_slice(), k, count * k),
                )?;
                let images = View::from_column_major_slice(images.as_slice(), count * n, k);
                let left = view(left).transpose();
                multiply_into(job, view_mut(&mut sum), shape, true, left, images)?;
            }
            Ok(sum)
        })?;
        Ok(sums.into_iter().reduce(added).expect("an alphabet is never empty"))
    }
}
