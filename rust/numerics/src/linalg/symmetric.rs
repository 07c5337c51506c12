//! Symmetric matrices, and their packed form: the lower triangle, column by column.

use nalgebra::DMatrix;

use super::{Real, Shape, copied, multiply_into, vector, view, view_mut, zeros};
use crate::error::Result;
use crate::parallel::Job;

pub fn pack<T: Real>(matrix: &DMatrix<T>) -> Vec<T> {
    let n = matrix.nrows();
    let mut packed = Vec::with_capacity(n * (n + 1) / 2);
    for (j, column) in matrix.as_slice().chunks(n.max(1)).enumerate() {
        packed.extend_from_slice(&column[j..]);
    }
    packed
}

pub fn unpack<T: Real>(mut packed: &[T], n: usize) -> DMatrix<T> {
    let mut matrix = zeros(n, n);
    for (j, column) in matrix.as_mut_slice().chunks_mut(n.max(1)).enumerate() {
        let entries;
        (entries, packed) = packed.split_at(n - j);
        column[j..].copy_from_slice(entries);
    }
    mirror(&mut matrix);
    matrix
}

/// Copies the lower triangle over the upper one.
pub fn mirror<T: Real>(matrix: &mut DMatrix<T>) {
    // Few enough columns at a time for their cache lines to survive, even if they share a set.
    const STRIP: usize = 8;
    let n = matrix.nrows();
    let entries = matrix.as_mut_slice();
    for first in (0..n).step_by(STRIP) {
        let end = n.min(first + STRIP);
        let (before, strip) = entries.split_at_mut(first * n);
        for (j, column) in before.chunks_exact(n).enumerate() {
            for (offset, &entry) in column[first..end].iter().enumerate() {
                strip[offset * n + j] = entry;
            }
        }
        for i in first..end {
            for j in first..i {
                entries[i * n + j] = entries[j * n + i];
            }
        }
    }
}

pub fn diagonal<T: Real>(packed: &[T], n: usize) -> Vec<T> {
    (0..n).map(|j| packed[column_start(j, n)]).collect()
}

/// The packed matrix with this diagonal and nothing else.
pub fn packed_diagonal<T: Real>(diagonal: &[T]) -> Vec<T> {
    let n = diagonal.len();
    let mut packed = vector::zeros(column_start(n, n));
    diagonal.iter().enumerate().for_each(|(j, &entry)| packed[column_start(j, n)] = entry);
    packed
}

/// `factor * factor'`, packed.
pub fn packed_square<T: Real>(job: &Job, factor: &DMatrix<T>) -> Result<Vec<T>> {
    let (mut square, factor) = (zeros(factor.nrows(), factor.nrows()), view(factor));
    // A product reads its right factor fastest by columns.
    let rows = copied(factor.transpose());
    multiply_into(job, view_mut(&mut square), Shape::Lower, false, factor, view(&rows))?;
    Ok(pack(&square))
}

fn column_start(j: usize, n: usize) -> usize {
    j * (2 * n - j + 1) / 2
}

/// The trace of the product of two packed matrices.
pub fn inner_product<T: Real>(a: &[T], b: &[T], n: usize) -> T {
    let triangle = vector::dot(a, b);
    triangle + triangle - vector::dot(&diagonal(a, n), &diagonal(b, n))
}

/// Prepares a packed matrix so that a plain dot product with another is their [`inner_product`].
pub fn double_off_diagonal<T: Real>(mut packed: &mut [T], n: usize) {
    for length in (1..=n).rev() {
        let column;
        (column, packed) = packed.split_at_mut(length);
        column[1..].iter_mut().for_each(|entry| *entry = *entry + *entry);
    }
}
