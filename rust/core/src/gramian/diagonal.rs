//! A proof of stability for an HMM with soft emissions, by vectors in place of matrices.
//!
//! Let `k[i]` be the chance that two draws from state `i` emit the same symbol. For a diagonal `Z`
//! and any positive `u`, the Cauchy-Schwarz inequality puts diagonal matrices above the images:
//! `T(Z) <= diag(P' (k * z))` and `T*(Z) <= diag(P (z * P' (k * u)) / u)`, with `*` and `/` elementwise.

use super::operator::Direction;
use super::system::System;
use crate::linalg::{Real, vector};
use crate::model::{Operators, Transition};

/// A chain that needs more is slow, and its envelope would be loose.
const MAX_STEPS: usize = 16;

/// The diagonal of a positive `Z` with `Z - g T(Z) >= I`, if one is quickly found.
pub(super) fn diagonal_envelope(
    system: &System,
    direction: Direction,
    discount: f64,
) -> Option<Vec<f64>> {
    let (chances, model) = (system.own_chances()?, &system.parts[0]);
    let Operators::Factored(transition, _) = model.operators else { return None };
    let (n, m) = (model.n_states, model.n_symbols);
    // The margin covers rounding here, and rows that sum to a little over 1.
    let weight = discount * (1.0 + 8.0 * f64::rounding(n + m));
    let overlaps: Vec<f64> = chances.iter().map(|chance| weight * chance).collect();
    let forward = |z: &[f64]| moved(transition, &times(&overlaps, z), Direction::Forward);
    let u = above_its_image(n, forward)?;
    if direction == Direction::Forward {
        return Some(u);
    }
    let inflow = forward(&u);
    above_its_image(n, |z| {
        let image = moved(transition, &times(z, &inflow), Direction::Backward);
        image.iter().zip(&u).map(|(image, u)| image / u).collect()
    })
}

/// A positive `z` with `z - map(z) >= 1`, for a linear map.
fn above_its_image(n: usize, map: impl Fn(&[f64]) -> Vec<f64>) -> Option<Vec<f64>> {
    let mut z = vec![1.0; n];
    for _ in 0..MAX_STEPS {
        let image = map(&z);
        let slack = z.iter().zip(&image).fold(1.0, |least, (z, image)| f64::min(least, z - image));
        if slack >= 0.5 {
            return Some(z.iter().map(|z| z / slack).collect());
        }
        z = image.iter().map(|image| 1.0 + image).collect();
    }
    None
}

fn times(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

/// `P' x` going forward, and `P x` going backward.
fn moved(transition: Transition, x: &[f64], direction: Direction) -> Vec<f64> {
    let n = x.len();
    let mut image = vec![0.0; n];
    for from in 0..n {
        match (transition, direction) {
            (Transition::Dense(rows), Direction::Forward) => {
                vector::add_scaled(&mut image, x[from], &rows[from * n..][..n]);
            }
            (Transition::Dense(rows), Direction::Backward) => {
                image[from] = vector::dot(&rows[from * n..][..n], x);
            }
            (_, Direction::Forward) => {
                transition.for_each_in_row(n, from, |to, p| image[to] += p * x[from]);
            }
            (_, Direction::Backward) => {
                transition.for_each_in_row(n, from, |to, p| image[from] += p * x[to]);
            }
        }
    }
    image
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;
    use rand::{Rng, SeedableRng};

    use super::super::Lyapunov;
    use super::*;
    use crate::linalg::Shape;
    use crate::model::{Emission, Model};
    use crate::parallel::Job;

    #[test]
    fn the_envelope_exceeds_its_image_by_the_identity() {
        let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(4);
        for (n, m, skew) in [(1, 2, 1), (3, 2, 1), (9, 4, 3), (30, 8, 6)] {
            let mut laws = |width: usize, skew: i32| -> Vec<f64> {
                let rows = DMatrix::from_fn(width, n, |_, _| rng.random::<f64>().powi(skew));
                rows.column_iter().flat_map(|row| Vec::from((row / row.sum()).data)).collect()
            };
            let (transition, emission, ones) = (laws(n, 4 * skew), laws(m, skew), vec![1.0; n]);
            let operators =
                Operators::Factored(Transition::Dense(&transition), Emission::Dense(&emission));
            let model =
                Model { n_states: n, n_symbols: m, initial: &ones, terminal: &ones, operators };
            let system = System::new(model, &ones, &ones);
            let job = Job::serial();
            let map = Lyapunov::new(&job, &system, Shape::Full).unwrap();
            for direction in [Direction::Forward, Direction::Backward] {
                let z = diagonal_envelope(&system, direction, 0.8).unwrap();
                let z = DMatrix::from_diagonal(&z.into());
                let image =
                    DMatrix::from_vec(n, n, map.apply(&job, direction, z.as_slice()).unwrap());
                assert!((z - 0.8 * image).symmetric_eigenvalues().min() >= 1.0 - 1e-12);
            }
        }
    }
}
