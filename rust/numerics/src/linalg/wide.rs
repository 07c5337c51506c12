//! Double-double numbers: about 31 digits, as the unevaluated sum of two `f64`.

use std::ops::{Add, Mul, Neg, Sub};

use bytemuck::{Pod, Zeroable};

use super::{Real, Shape, View, ViewMut, wide_product};

/// The number `high + low`, where `high` is that sum rounded to an `f64`.
///
/// Products need a fused multiply-add, which is only fast inside [`super::vectorized`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Wide {
    pub high: f64,
    pub low: f64,
}

impl Wide {
    /// Knuth's exact sum.
    #[inline(always)]
    pub fn sum(a: f64, b: f64) -> Self {
        let high = a + b;
        let from_b = high - a;
        Self { high, low: (a - (high - from_b)) + (b - from_b) }
    }

    /// Dekker's exact sum, for `|large| >= |small|`.
    #[inline(always)]
    fn ordered_sum(large: f64, small: f64) -> Self {
        let high = large + small;
        Self { high, low: small - (high - large) }
    }

    /// `1 / sqrt(self)`, by one Newton step from the `f64` value.
    pub fn inverse_sqrt(self) -> Self {
        let guess = Self::from_f64(self.high.sqrt().recip());
        let defect = Self::from_f64(1.0) - self * guess * guess;
        guess + guess * defect * Self::from_f64(0.5)
    }
}

impl Add for Wide {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let Self { high, low } = Self::sum(self.high, other.high);
        Self::ordered_sum(high, low + (self.low + other.low))
    }
}

impl Neg for Wide {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}

impl Sub for Wide {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Wide {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let high = self.high * other.high;
        let low = self.high.mul_add(other.high, -high);
        Self::ordered_sum(high, self.high.mul_add(other.low, self.low.mul_add(other.high, low)))
    }
}

impl Real for Wide {
    const IS_WIDE: bool = true;

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        Self { high: value, low: 0.0 }
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.high
    }

    #[inline(always)]
    fn from_wide(value: Wide) -> Self {
        value
    }

    #[inline(always)]
    fn to_wide(self) -> Wide {
        self
    }

    fn rounding(terms: usize) -> f64 {
        wide_product::rounding(terms)
    }

    fn gemm(target: ViewMut<Self>, shape: Shape, add: bool, left: View<Self>, right: View<Self>) {
        wide_product::gemm(target, shape, add, left, right);
    }

    fn gemm_doubles(target: ViewMut<Self>, shape: Shape, add: bool, left: View, right: View) {
        wide_product::gemm(target, shape, add, left, right);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arithmetic_keeps_the_digits_that_f64_drops() {
        let (one, tiny) = (Wide::from_f64(1.0), Wide::from_f64(2f64.powi(-40)));
        assert_eq!(((one + tiny) * (one - tiny) - one).high, -(2f64.powi(-80)));
        let root = Wide::from_f64(3.0).inverse_sqrt();
        assert!((root * root * Wide::from_f64(3.0) - one).high.abs() < 1e-30);
    }
}
