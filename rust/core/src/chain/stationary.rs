//! The stationary law of a dense chain, by the method of Grassmann, Taksar and Heyman.
//!
//! It never subtracts, so even the rarest state's probability has full relative accuracy.

use crate::error::Result;
use crate::linalg::{Shape, ViewMut, multiply_into, product, vector, vectorized, view};
use crate::model::rows_of;
use crate::parallel::Job;

/// A multiple of the stationary law of the row-major `chain`, and whether every state was seen to
/// lead to the last. If not, the law is right only for an irreducible chain.
pub fn by_elimination(job: &Job, mut chain: Vec<f64>, n: usize) -> Result<(Vec<f64>, bool)> {
    // Wider panels make the products faster, and the steps within them slower.
    let panel = (n / 20).clamp(12, 48);
    let mut leaving = Vec::with_capacity(n);
    for first in (0..n - 1).step_by(panel) {
        let end = (first + panel).min(n - 1);
        for state in first..end {
            let (earlier, rest) = chain.split_at_mut(state * n);
            let row = &mut rest[..n];
            fold_in(row, earlier, first..state, n);
            let exits = &mut row[state + 1..];
            let total = vector::sum(exits);
            vectorized(
                #[inline(always)]
                || exits.iter_mut().for_each(|exit| *exit /= total.max(f64::MIN_POSITIVE)),
            );
            leaving.push(total);
        }
        let (done, rest) = chain.split_at_mut(end * n);
        // Row `i` counts the visits to each of the panel's states that follow one to its state `i`.
        let (width, later) = (end - first, n - end);
        let mut visits = vec![0.0; width * width];
        for (i, row) in visits.chunks_mut(width).enumerate() {
            row[i] = 1.0;
            fold_in(row, &done[first * n + first..], i..width, n);
        }
        let onward = rows_of(done, n).submatrix(first, end, width, later);
        let (into, among) = ViewMut::from_row_major_slice_mut(rest, later, n).split_at_col_mut(end);
        let mut into = into.subcols_mut(first, width);
        let through = product(job, into.as_ref(), rows_of(&visits, width))?;
        into.copy_from(view(&through));
        multiply_into(job, among, Shape::Full, true, view(&through), onward)?;
    }

    // Entry `i` is first what arrives at state `i` from the later ones, and then its weight.
    let mut law = vec![0.0; n];
    for state in (0..n).rev() {
        let (arriving, leaving) =
            (law[state], leaving.get(state).map(|l| l.max(f64::MIN_POSITIVE)));
        law[state] = match leaving {
            Some(leaving) if arriving <= leaving => arriving / leaving,
            // Scaling the others down, not this one up, keeps a steep law from overflowing.
            Some(leaving) => {
                law.iter_mut().for_each(|weight| *weight *= leaving / arriving);
                1.0
            }
            None => 1.0,
        };
        let weight = law[state];
        vector::add_scaled(&mut law[..state], weight, &chain[state * n..][..state]);
    }
    Ok((law, leaving.iter().all(|&total| total > 0.0)))
}

/// Sends on what `row` puts in each eliminated state, by that state's own exits.
fn fold_in(row: &mut [f64], chain: &[f64], eliminated: std::ops::Range<usize>, n: usize) {
    vectorized(
        #[inline(always)]
        || {
            for state in eliminated {
                let (weight, exits) = (row[state], &chain[state * n + state + 1..]);
                if weight != 0.0 {
                    row[state + 1..]
                        .iter_mut()
                        .zip(exits)
                        .for_each(|(sum, exit)| *sum += weight * exit);
                }
            }
        },
    );
}
