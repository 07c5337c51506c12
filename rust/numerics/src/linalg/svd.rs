//! All the singular values, and only the leading vectors.
//!
//! faer reduces the matrix to bidiagonal form. A full SVD would then spend more than as long again
//! on vectors that truncation throws away. Where half the digits will do, reducing the symmetric
//! `A' A` takes a third of that time.

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::evd::tridiag;
use faer::linalg::householder::apply_block_householder_sequence_on_the_left_in_place_with_conj as reflect;
use faer::linalg::qr::no_pivoting::factor::recommended_block_size;
use faer::linalg::svd::{self, ComputeSvdVectors, bidiag};
use faer::linalg::temp_mat_scratch;
use faer::{Conj, Par};
use nalgebra::DMatrix;

use super::bidiagonal::Bidiagonal;
use super::{Real, Shape, View, ViewMut, multiply_into, product, vector, view, view_mut, zeros};
use crate::error::{Error, Result};
use crate::parallel::Job;

/// Below this side, squaring saves nothing.
const SQUARED_FROM: usize = 48;

/// A matrix, as orthogonal ones on either side of a bidiagonal one.
pub struct Svd {
    /// Descending.
    pub values: Vec<f64>,
    /// Any sum of their squares may be off by the square of this, beyond the usual rounding.
    pub blur: f64,
    /// The values of `bidiagonal`: larger than `values` if it had to be made definite.
    own_values: Vec<f64>,
    bidiagonal: Bidiagonal,
    reflectors: DMatrix<f64>,
    left: Left,
    right_blocks: DMatrix<f64>,
    /// Whether the matrix was wide, so that the rest is about its transpose.
    is_transposed: bool,
}

/// What gives the left vectors.
enum Left {
    /// The block factors of more reflections.
    Blocks(DMatrix<f64>),
    /// The matrix itself, whose square was reduced.
    Matrix(DMatrix<f64>),
}

/// Singular values, and their vectors as columns.
pub struct Triplets {
    pub values: Vec<f64>,
    pub left: DMatrix<f64>,
    pub right: DMatrix<f64>,
}

impl Svd {
    /// By the quicker method whose `blur` is at most `allowed`.
    pub fn within(job: &Job, matrix: DMatrix<f64>, allowed: f64) -> Result<Self> {
        let is_transposed = matrix.nrows() < matrix.ncols();
        let a = if is_transposed { matrix.transpose() } else { matrix };
        let (rows, n) = a.shape();
        // The rounding of the square and of its reduction, in the nuclear norm.
        let root = (n as f64).sqrt();
        let share = f64::rounding(rows) + root * (8.0 + root) * f64::EPSILON;
        let blur = share.sqrt() * vector::norm(a.as_slice());
        let is_in_range = (1e-100..1e100).contains(&blur);
        let svd = match n >= SQUARED_FROM && blur <= allowed && is_in_range {
            true => Self::by_squares(job, a, blur)?,
            false => Self::directly(job, a)?,
        };
        Ok(Self { is_transposed, ..svd })
    }

    fn by_squares(job: &Job, a: DMatrix<f64>, blur: f64) -> Result<Self> {
        let n = a.ncols();
        let mut square = zeros(n, n);
        multiply_into(
            job,
            view_mut(&mut square),
            Shape::Lower,
            false,
            view(&a).transpose(),
            view(&a),
        )?;
        let (reflectors, right_blocks) = job.library_call(n, move |par| {
            let mut blocks = zeros(recommended_block_size::<f64>(n, n), n - 1);
            let needed = tridiag::tridiag_in_place_scratch::<f64>(n, par, Default::default());
            let (matrix, mut scratch) = (view_mut(&mut square), MemBuffer::new(needed));
            let stack = MemStack::new(&mut scratch);
            tridiag::tridiag_in_place(
                matrix,
                view_mut(&mut blocks),
                par,
                stack,
                Default::default(),
            );
            (square, blocks)
        })?;
        let (bidiagonal, lift) = Bidiagonal::root_of(&reflectors);
        let mut svd = Self::of(job, bidiagonal, reflectors, Left::Matrix(a), right_blocks)?;
        svd.values.iter_mut().for_each(|value| *value = (*value * *value - lift).max(0.0).sqrt());
        Ok(Self { blur, ..svd })
    }

    fn directly(job: &Job, mut a: DMatrix<f64>) -> Result<Self> {
        let (rows, n) = a.shape();
        let (reflectors, left_blocks, right_blocks) = job.library_call(n, move |par| {
            let block = recommended_block_size::<f64>(rows, n);
            let (mut left, mut right) = (zeros(block, n), zeros(block, n.saturating_sub(1)));
            if n > 0 {
                let needed =
                    bidiag::bidiag_in_place_scratch::<f64>(rows, n, par, Default::default());
                let (left, right) = (view_mut(&mut left), view_mut(&mut right));
                let mut scratch = MemBuffer::new(needed);
                let stack = MemStack::new(&mut scratch);
                bidiag::bidiag_in_place(
                    view_mut(&mut a),
                    left,
                    right,
                    par,
                    stack,
                    Default::default(),
                );
            }
            (a, left, right)
        })?;
        Self::of(
            job,
            Bidiagonal::of(&reflectors),
            reflectors,
            Left::Blocks(left_blocks),
            right_blocks,
        )
    }

    fn of(
        job: &Job,
        bidiagonal: Bidiagonal,
        reflectors: DMatrix<f64>,
        left: Left,
        right_blocks: DMatrix<f64>,
    ) -> Result<Self> {
        let values = bidiagonal.singular_values(job)?;
        let (own_values, blur, is_transposed) = (values.clone(), 0.0, false);
        Ok(Self {
            values,
            blur,
            own_values,
            bidiagonal,
            reflectors,
            left,
            right_blocks,
            is_transposed,
        })
    }

    /// The triplets of the `count` largest values, which must be well above rounding.
    pub fn leading(&self, job: &Job, count: usize) -> Result<Triplets> {
        let (reflectors, n) = (view(&self.reflectors), self.values.len());
        let rows = if let Left::Matrix(a) = &self.left { a.nrows() } else { reflectors.nrows() };
        let (mut values, mut left, mut right) = (Vec::new(), zeros(rows, count), zeros(n, count));
        if count > 0 {
            let vectors = self.bidiagonal.right_vectors(job, &self.own_values[..count])?;
            let mut span = thin_svd(job, vectors)?.left;
            let reflect = |span: &mut DMatrix<f64>, basis| {
                apply_reflections(
                    job,
                    basis,
                    &self.right_blocks,
                    view_mut(span).subrows_mut(1, n - 1),
                )
            };
            match &self.left {
                Left::Blocks(blocks) => {
                    left.rows_mut(0, n).copy_from(&self.bidiagonal.times(&span));
                    apply_reflections(job, reflectors, blocks, view_mut(&mut left))?;
                    reflect(&mut span, reflectors.submatrix(0, 1, n - 1, n - 1).transpose())?;
                }
                Left::Matrix(a) => {
                    reflect(&mut span, reflectors.submatrix(1, 0, n - 1, n - 1))?;
                    left = product(job, view(a), view(&span))?;
                }
            }
            // A Rayleigh-Ritz step makes the vectors orthonormal and consistent with each other.
            let ritz = thin_svd(job, left)?;
            (values, left, right) =
                (ritz.values, ritz.left, product(job, view(&span), view(&ritz.right))?);
        }
        let (left, right) = if self.is_transposed { (right, left) } else { (left, right) };
        Ok(Triplets { values, left, right })
    }
}

fn apply_reflections(
    job: &Job,
    basis: View,
    blocks: &DMatrix<f64>,
    mut target: ViewMut,
) -> Result<()> {
    const COLUMNS: usize = 32;
    let mut pieces = Vec::new();
    while target.ncols() > 0 && target.nrows() > 0 {
        let (piece, width);
        width = COLUMNS.min(target.ncols());
        (piece, target) = target.split_at_col_mut(width);
        pieces.push(piece);
    }
    job.for_each(pieces, |piece| {
        let needed: StackReq = temp_mat_scratch::<f64>(blocks.nrows(), piece.ncols());
        reflect(
            basis,
            view(blocks),
            Conj::No,
            piece,
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(needed)),
        );
        Ok(())
    })
}

/// The full SVD of a matrix that is at least as tall as it is wide.
fn thin_svd(job: &Job, matrix: DMatrix<f64>) -> Result<Triplets> {
    let (rows, n) = matrix.shape();
    job.library_call(n, move |par| {
        let mut result =
            Triplets { values: vec![0.0; n], left: zeros(rows, n), right: zeros(n, n) };
        let thin = ComputeSvdVectors::Thin;
        let needed = svd::svd_scratch::<f64>(rows, n, thin, thin, par, Default::default());
        svd::svd(
            view(&matrix),
            faer::ColMut::from_slice_mut(&mut result.values).as_diagonal_mut(),
            Some(view_mut(&mut result.left)),
            Some(view_mut(&mut result.right)),
            par,
            MemStack::new(&mut MemBuffer::new(needed)),
            Default::default(),
        )
        .map_err(|_| Error::NotConverged("the SVD did not converge".into()))?;
        Ok(result)
    })?
}

#[cfg(test)]
mod tests {
    use nalgebra::DVector;
    use rand::{Rng, SeedableRng};

    use super::*;

    fn by_squares_agrees(matrix: &DMatrix<f64>, exact: &[f64]) {
        let svd = Svd::within(&Job::serial(), matrix.clone(), 1.0).unwrap();
        assert_eq!(svd.blur > 0.0, exact.len() >= SQUARED_FROM);
        let errors = svd.values.iter().zip(exact).map(|(a, b)| (a * a - b * b).abs());
        assert!(errors.sum::<f64>() <= svd.blur.powi(2));
        let count = exact.iter().take(38).take_while(|&&value| value > 1e-4).count();
        let Triplets { values, left, right } = svd.leading(&Job::serial(), count).unwrap();
        assert!(values.iter().zip(exact).all(|(a, b)| (a - b).abs() < 1e-10));
        let values = DMatrix::from_diagonal(&DVector::from_vec(values));
        assert!((left.transpose() * matrix * right - values).amax() < 2e-14);
    }

    #[test]
    fn planted_values_come_back_with_their_vectors() {
        let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(3);
        let spectra: [fn(usize) -> f64; 4] = [
            |i| 0.5f64.powi(i as i32),
            |i| 0.01f64.powi(i as i32 / 7),
            |_| 1.0,
            |i| if i < 3 { 1.0 } else { 1e-9 * (1.0 - i as f64 * 1e-7) },
        ];
        for (rows, columns) in [(1, 1), (1, 4), (2, 2), (9, 5), (40, 61), (130, 130)] {
            for (spectrum, rotated) in spectra.iter().flat_map(|s| [(s, true), (s, false)]) {
                let n = rows.min(columns);
                let planted = DVector::from_fn(n, |i, _| 3.0 * spectrum(i));
                let mut basis = |size| match rotated {
                    true => DMatrix::from_fn(size, n, |_, _| rng.random_range(-1.0..1.0)).qr().q(),
                    false => DMatrix::identity(size, n),
                };
                let matrix =
                    basis(rows) * DMatrix::from_diagonal(&planted) * basis(columns).transpose();
                let svd = Svd::within(&Job::serial(), matrix.clone(), 0.0).unwrap();
                assert!((DVector::from_vec(svd.values.clone()) - planted).amax() < 2e-14);
                let count = n.min(38);
                by_squares_agrees(&matrix, svd.values.as_slice());
                let Triplets { values, left, right } = svd.leading(&Job::serial(), count).unwrap();
                assert!(values.iter().zip(&svd.values).all(|(a, b)| (a - b).abs() < 2e-14));
                let values = DMatrix::from_diagonal(&DVector::from_vec(values));
                assert!((&matrix * &right - &left * &values).amax() < 2e-14);
                assert!((matrix.transpose() * &left - &right * &values).amax() < 2e-14);
                assert!(
                    (right.transpose() * &right - DMatrix::identity(count, count)).amax() < 2e-14
                );
            }
        }
    }
}
