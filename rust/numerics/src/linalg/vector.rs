//! Vectorised loops over slices. Their sums have a fixed order, whatever the processor.

use super::{Real, vectorized};

const LANES: usize = 32;
/// Partial sums move to double-double this often, so that `f32` keeps its accuracy.
const STRETCH: usize = 128 * LANES;

pub fn zeros<T: Real>(length: usize) -> Vec<T> {
    vec![T::default(); length]
}

pub fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    sum_over(
        a,
        b,
        #[inline(always)]
        |a, b| a * b,
    )
}

pub fn sum<T: Real>(a: &[T]) -> T {
    sum_over(
        a,
        a,
        #[inline(always)]
        |a, _| a,
    )
}

/// A sum in several running totals, which the compiler can keep in vector registers.
///
/// It is for loops that are already inside [`vectorized`].
#[inline(always)]
pub fn sum_by(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (chunks, rest) = values.as_chunks::<4>();
    let mut totals = [0.0; 4];
    for chunk in chunks {
        totals = std::array::from_fn(|at| totals[at] + term(chunk[at]));
    }
    let rest: f64 = rest.iter().map(|&value| term(value)).sum();
    (totals[0] + totals[2]) + (totals[1] + totals[3]) + rest
}

/// The Euclidean norm, to the accuracy of an `f64`.
pub fn norm<T: Real>(a: &[T]) -> f64 {
    sum_over(
        a,
        a,
        #[inline(always)]
        |a, _| a.to_f64() * a.to_f64(),
    )
    .sqrt()
}

#[inline(always)]
fn sum_over<T: Real, U: Real>(a: &[T], b: &[T], term: impl Fn(T, T) -> U) -> U {
    vectorized(
        #[inline(always)]
        || {
            let mut total = super::Wide::default();
            for (a, b) in a.chunks(STRETCH).zip(b.chunks(STRETCH)) {
                let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
                let mut sums = [U::default(); LANES];
                for (a, b) in a.iter().zip(b) {
                    for lane in 0..LANES {
                        sums[lane] = sums[lane] + term(a[lane], b[lane]);
                    }
                }
                let mut sum = U::default();
                for (&a, &b) in a_rest.iter().zip(b_rest) {
                    sum = sum + term(a, b);
                }
                let sum = sums.iter().fold(sum, |sum, &lane| sum + lane);
                total = total + sum.to_wide();
            }
            U::from_wide(total)
        },
    )
}

/// Sets each entry of `target` to `rule(entry, the entry of source beside it)`.
#[inline(always)]
pub fn update<T: Copy, U: Copy>(target: &mut [T], source: &[U], rule: impl Fn(T, U) -> T) {
    vectorized(
        #[inline(always)]
        || {
            for (entry, &other) in target.iter_mut().zip(source) {
                *entry = rule(*entry, other);
            }
        },
    );
}

#[inline(always)]
pub fn mapped<T: Real, U: Copy>(source: &[U], rule: impl Fn(U) -> T) -> Vec<T> {
    let mut result = zeros(source.len());
    update(
        &mut result,
        source,
        #[inline(always)]
        |_, entry| rule(entry),
    );
    result
}

/// `target += scale * source`.
pub fn add_scaled<T: Real>(target: &mut [T], scale: T, source: &[T]) {
    update(
        target,
        source,
        #[inline(always)]
        |entry, other| entry + scale * other,
    );
}

pub fn converted<T: Real, U: Real>(source: &[U]) -> Vec<T> {
    mapped(
        source,
        #[inline(always)]
        |entry| T::from_wide(entry.to_wide()),
    )
}
