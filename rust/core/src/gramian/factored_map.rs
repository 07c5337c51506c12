//! The map between two HMMs: `P' (X * K) Q`, with the overlap `K` and `*` elementwise.
//!
//! It takes two products, whatever the alphabet.

use nalgebra::DMatrix;

use super::moves::Moves;
use super::operator::{Direction, Map};
use crate::error::Result;
use crate::linalg::{Real, Shape, symmetric, vector};
use crate::model::Transition;
use crate::parallel::Job;

pub(super) struct FactoredMap<T> {
    pub left: Moves<T>,
    /// `Q`, unless it is `P` and `X` is symmetric.
    pub right: Option<Moves<T>>,
    pub overlap: DMatrix<T>,
}

impl<T: Real> Map<T> for FactoredMap<T> {
    fn apply(&self, job: &Job, direction: Direction, mut x: DMatrix<T>) -> Result<DMatrix<T>> {
        if direction == Direction::Forward {
            weigh(x.as_mut_slice(), self.overlap.as_slice());
        }
        let half = self.right.as_ref().unwrap_or(&self.left).after(job, direction, &x)?;
        let shape = if self.right.is_none() { Shape::Lower } else { Shape::Full };
        x = self.left.before(job, direction, (&half, x.data.into()), shape)?;
        if direction == Direction::Backward {
            weigh(x.as_mut_slice(), self.overlap.as_slice());
        }
        Ok(x)
    }
}

fn weigh<T: Real>(x: &mut [T], overlap: &[T]) {
    vector::update(
        x,
        overlap,
        #[inline(always)]
        |x, k| x * k,
    );
}

/// `T*(L L')` between an HMM and itself, which for a thin `L` needs only thin products.
pub(super) fn image_of_square<T: Real>(
    job: &Job,
    transition: Transition,
    overlap: &DMatrix<T>,
    factor: &DMatrix<T>,
) -> Result<Vec<T>> {
    let moves = Moves::new(transition, factor.nrows(), Direction::Backward)?;
    let moved = moves.before(job, Direction::Backward, (factor, Vec::new()), Shape::Full)?;
    let mut image = symmetric::packed_square(job, &moved)?;
    weigh(&mut image, &symmetric::pack(overlap));
    Ok(image)
}
