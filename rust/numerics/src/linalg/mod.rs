//! Dense linear algebra. nalgebra owns the matrices, and faer does the large products.

mod bidiagonal;
mod cholesky;
mod product;
mod real;
mod svd;
pub mod symmetric;
pub mod vector;
mod wide;
mod wide_product;

pub use cholesky::{Factor, is_positive_definite, pivoted_cholesky};
pub use product::{Shape, multiply, multiply_doubles_into, multiply_into, product};
pub use real::Real;
pub use svd::{Svd, Triplets};
pub use wide::Wide;

/// A borrowed matrix with any strides. Transposes and blocks of it cost nothing.
pub type View<'a, T = f64> = faer::MatRef<'a, T>;
pub type ViewMut<'a, T = f64> = faer::MatMut<'a, T>;

pub fn view<T>(matrix: &nalgebra::DMatrix<T>) -> View<'_, T> {
    View::from_column_major_slice(matrix.as_slice(), matrix.nrows(), matrix.ncols())
}

pub fn view_mut<T>(matrix: &mut nalgebra::DMatrix<T>) -> ViewMut<'_, T> {
    let (rows, columns) = matrix.shape();
    ViewMut::from_column_major_slice_mut(matrix.as_mut_slice(), rows, columns)
}

pub fn zeros<T: Real>(rows: usize, columns: usize) -> nalgebra::DMatrix<T> {
    nalgebra::DMatrix::from_vec(rows, columns, vector::zeros(rows * columns))
}

/// A copy in the precision `T`, stored by columns.
pub fn copied<T: Real, U: Real>(source: View<U>) -> nalgebra::DMatrix<T> {
    let mut copy = zeros(source.nrows(), source.ncols());
    copy_into(view_mut(&mut copy), source);
    copy
}

/// Converts `source`, which is stored by columns or by rows, into `target`, which is by columns.
pub fn copy_into<T: Real, U: Real>(target: ViewMut<T>, source: View<U>) {
    // Few enough rows at a time for their cache lines to survive, even if they share a set.
    const STRIP: usize = 8;
    let converted = |entry: U| T::from_wide(entry.to_wide());
    let by_columns =
        |column| faer::ColMut::try_as_col_major_mut(column).map(|it| it.as_slice_mut());
    let mut columns = Vec::from_iter(target.col_iter_mut().filter_map(by_columns));
    let row = |i: usize| source.row(i).try_as_row_major().expect("one stride is 1").as_slice();
    vectorized(
        #[inline(always)]
        || {
            if let Some(source) = source.try_as_col_major() {
                for (target, column) in columns.iter_mut().zip(source.col_iter()) {
                    target.iter_mut().zip(column.as_slice()).for_each(|(a, &b)| *a = converted(b));
                }
                return;
            }
            let (height, width) = (source.nrows(), columns.len());
            for first in (0..height - height % STRIP).step_by(STRIP) {
                let rows: [&[U]; STRIP] = std::array::from_fn(|at| &row(first + at)[..width]);
                for (j, target) in columns.iter_mut().enumerate() {
                    let target = &mut target[first..][..STRIP];
                    (0..STRIP).for_each(|at| target[at] = converted(rows[at][j]));
                }
            }
            for i in height - height % STRIP..height {
                columns.iter_mut().zip(row(i)).for_each(|(a, &b)| a[i] = converted(b));
            }
        },
    );
}

/// Runs `loops` compiled for the best instructions that this processor has.
///
/// Only inlined code gains, so mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(loops: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(loops)
}
