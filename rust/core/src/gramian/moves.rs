//! Products with a transition matrix, which skip its zeros if it has enough of them.

use std::sync::OnceLock;

use nalgebra::DMatrix;

use super::operator::Direction;
use crate::error::Result;
use crate::linalg::{
    Real, Shape, View, copied, multiply_into, product, vector, vectorized, view, view_mut, zeros,
};
use crate::model::{Rows, SparseRows, Transition, rows_of};
use crate::parallel::Job;

/// From this many entries for each one that is not zero, a sparse product is the faster.
const SPARSITY: usize = 10;
const PIECE_WORK: usize = 1 << 18;

/// The matrix `M` is `P` going forward, and `P'` going backward.
pub(super) struct Moves<T> {
    first: (Direction, Columns<T>),
    other: OnceLock<Columns<T>>,
}

/// A matrix by columns, which is how a product reads its right factor fastest.
enum Columns<T> {
    Dense(DMatrix<T>),
    Sparse(Rows),
}

enum Factor<'a, T> {
    Dense(View<'a, T>),
    Sparse(SparseRows<'a>),
}

impl<T: Real> Moves<T> {
    /// Any matrix, in place of `P`.
    pub fn dense(matrix: View) -> Self {
        Self { first: (Direction::Forward, Columns::Dense(copied(matrix))), other: OnceLock::new() }
    }

    /// The form for the `first` direction is made now, and the other when it is needed.
    pub fn new(transition: Transition, n: usize, first: Direction) -> Result<Self> {
        let count = vector::sum_by(transition.entries(), |entry| f64::from(entry != 0.0));
        let flips = first == Direction::Backward;
        let columns = match transition {
            _ if SPARSITY * count as usize <= n * n => {
                Columns::Sparse(transition.compressed(n, !flips)?)
            }
            Transition::Dense(values) if flips => {
                Columns::Dense(copied(rows_of(values, n).transpose()))
            }
            Transition::Dense(values) => Columns::Dense(copied(rows_of(values, n))),
            Transition::Sparse(rows) => {
                let mut matrix = zeros(n, n);
                rows.for_each(|i, j, value| {
                    matrix[if flips { (j, i) } else { (i, j) }] = T::from_f64(value)
                });
                Columns::Dense(matrix)
            }
        };
        Ok(Self { first: (first, columns), other: OnceLock::new() })
    }

    fn factor(&self, direction: Direction) -> Factor<'_, T> {
        match &self.first {
            // A product in double-double packs its factors, whatever their layout.
            (first, Columns::Dense(matrix)) if *first != direction && T::IS_WIDE => {
                Factor::Dense(view(matrix).transpose())
            }
            _ => match self.columns(direction) {
                Columns::Dense(matrix) => Factor::Dense(view(matrix)),
                Columns::Sparse(columns) => Factor::Sparse(columns.view()),
            },
        }
    }

    fn columns(&self, direction: Direction) -> &Columns<T> {
        let transposed = || match &self.first.1 {
            Columns::Dense(matrix) => Columns::Dense(copied(view(matrix).transpose())),
            Columns::Sparse(columns) => {
                let rows =
                    Transition::Sparse(columns.view()).compressed(columns.view().n_rows(), true);
                Columns::Sparse(rows.expect("it has as many entries"))
            }
        };
        if direction == self.first.0 { &self.first.1 } else { self.other.get_or_init(transposed) }
    }

    /// `x * M`.
    pub fn after(&self, job: &Job, direction: Direction, x: &DMatrix<T>) -> Result<DMatrix<T>> {
        match self.factor(direction) {
            Factor::Dense(matrix) => product(job, view(x), matrix),
            Factor::Sparse(columns) => sparse_product(job, x, columns, Shape::Full),
        }
    }

    /// `M' * x`. `Shape::Lower` says that this is symmetric. `spare` is memory to use again.
    pub fn before(
        &self,
        job: &Job,
        direction: Direction,
        (x, spare): (&DMatrix<T>, Vec<T>),
        shape: Shape,
    ) -> Result<DMatrix<T>> {
        let matrix = match self.factor(direction) {
            Factor::Dense(matrix) => matrix.transpose(),
            Factor::Sparse(columns) => {
                drop(spare);
                let image = sparse_product(job, &copied(view(x).transpose()), columns, shape)?;
                let is_symmetric = shape == Shape::Lower;
                return Ok(if is_symmetric { image } else { copied(view(&image).transpose()) });
            }
        };
        let mut entries = spare;
        entries.resize(matrix.nrows() * x.ncols(), T::default());
        let mut image = DMatrix::from_vec(matrix.nrows(), x.ncols(), entries);
        multiply_into(job, view_mut(&mut image), shape, false, matrix, view(x))?;
        Ok(image)
    }
}

fn sparse_product<T: Real>(
    job: &Job,
    x: &DMatrix<T>,
    columns: SparseRows,
    shape: Shape,
) -> Result<DMatrix<T>> {
    let (height, n) = x.shape();
    let mut image = zeros(height, n);
    let width = (PIECE_WORK * n).div_ceil(height * columns.values.len().max(n));
    job.for_each(image.as_mut_slice().chunks_mut(width * height).enumerate(), |(piece, block)| {
        vectorized(
            #[inline(always)]
            || {
                for (j, target) in (piece * width..).zip(block.chunks_exact_mut(height)) {
                    let (first, (sources, weights)) =
                        (if shape == Shape::Lower { j } else { 0 }, columns.row(j));
                    for (&source, &weight) in sources.iter().zip(weights) {
                        let weight = T::from_f64(weight);
                        let column = &x.as_slice()[source as usize * height + first..];
                        for (sum, &entry) in target[first..].iter_mut().zip(column) {
                            *sum = *sum + weight * entry;
                        }
                    }
                }
            },
        );
        Ok(())
    })?;
    Ok(image)
}
