//! The three precisions: `f32`, `f64` and [`Wide`].

use std::ops::{Add, Mul, Sub};

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Par};

use super::{Shape, View, ViewMut, Wide, copied, view};

/// A floating-point type with a fast matrix product.
pub trait Real:
    nalgebra::Scalar
    + bytemuck::Pod
    + Default
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
{
    const IS_WIDE: bool = false;

    fn from_f64(value: f64) -> Self;

    fn to_f64(self) -> f64;

    #[inline(always)]
    fn from_wide(value: Wide) -> Self {
        Self::from_f64(value.high)
    }

    #[inline(always)]
    fn to_wide(self) -> Wide {
        Wide::from_f64(self.to_f64())
    }

    /// The allowance for rounding in a sum of `terms` products, relative to their magnitudes.
    fn rounding(terms: usize) -> f64;

    /// Writes `left * right` to `target`, or adds it, on the calling thread.
    fn gemm(target: ViewMut<Self>, shape: Shape, add: bool, left: View<Self>, right: View<Self>);

    /// The same, for factors in `f64`.
    fn gemm_doubles(target: ViewMut<Self>, shape: Shape, add: bool, left: View, right: View);
}

macro_rules! hardware_real {
    ($float:ty, $negligible:expr, $gemm_doubles:expr) => {
        impl Real for $float {
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                if value.abs() < $negligible { 0.0 } else { value as Self }
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }

            fn rounding(terms: usize) -> f64 {
                (terms + 4) as f64 * f64::from(Self::EPSILON) / 2.0
            }

            fn gemm(
                target: ViewMut<Self>,
                shape: Shape,
                add: bool,
                left: View<Self>,
                right: View<Self>,
            ) {
                let mode = if add { Accum::Add } else { Accum::Replace };
                let full = BlockStructure::Rectangular;
                let wanted = match shape {
                    Shape::Full => full,
                    Shape::Lower => BlockStructure::TriangularLower,
                };
                triangular::matmul(target, wanted, mode, left, full, right, full, 1.0, Par::Seq);
            }

            fn gemm_doubles(target: ViewMut<Self>, shape: Shape, add: bool, a: View, b: View) {
                $gemm_doubles(target, shape, add, a, b);
            }
        }
    };
}

// `f32` only ever makes guesses from data scaled to about 1. Dropping what is negligible there
// keeps products clear of subnormal numbers, which are slow.
hardware_real!(f32, 1e-12, |target, shape, add, left: View, right| {
    f32::gemm(
        target,
        shape,
        add,
        view(&copied(left.transpose())).transpose(),
        view(&copied(right)),
    );
});
hardware_real!(f64, 0.0, f64::gemm);
