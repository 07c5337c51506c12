//! Finds, for each block of a large model, the few others that are likely to be cheap partners.
//!
//! Merging `a` and `b` costs about `wa wb / (wa + wb)` times the squared Hellinger distance between
//! their laws. That is a Euclidean distance between square roots, so a short random sketch keeps
//! it, and one matrix product gives it for all pairs.

use std::ops::Range;

use super::joint::{Block, Joint};
use crate::error::Result;
use crate::linalg::{View, ViewMut, multiply, vectorized};
use crate::parallel::Job;

const SKETCH: usize = 256;
const PARTNERS: usize = 8;
const RUN: usize = 128;
const ROWS_A_PIECE: usize = 192;

/// Partners are sought within groups of at most this many blocks, which keeps the time linear.
const GROUP: usize = 20_000;

type Sketch = [f32; SKETCH];

/// Distinct pairs `(a, b)` with `a < b`, among which every block appears.
pub(super) fn likely_pairs(job: &Job, joint: &Joint) -> Result<Vec<(usize, usize)>> {
    let n = joint.n_states();
    // Seeding by the size gives each round of merging a sketch of its own.
    let mut sketches =
        job.map(0..n, |block| Ok((block, sketch(&joint.blocks[block], n as u64))))?;
    if n > GROUP {
        sketches.sort_by_cached_key(|(_, sketch)| (sketch.iter().sum::<f32>() * 1e6) as i64);
    }
    let mut pairs = Vec::new();
    for group in sketches.chunks(n.div_ceil(n.div_ceil(GROUP))) {
        let points: Vec<f32> = group.iter().flat_map(|(_, sketch)| sketch).copied().collect();
        let weights: Vec<f64> = group.iter().map(|(at, _)| joint.blocks[*at].weight).collect();
        for (a, b) in nearest(job, &points, &weights)? {
            let (a, b) = (group[a].0, group[b].0);
            pairs.push((a.min(b), a.max(b)));
        }
    }
    pairs.sort_unstable();
    pairs.dedup();
    Ok(pairs)
}

/// Adds the root of each probability, with a random sign, to two random coordinates.
fn sketch(block: &Block, seed: u64) -> Sketch {
    let mut point = [0.0; SKETCH];
    for (part, row) in [&block.outgoing, &block.incoming, &block.emitted].into_iter().enumerate() {
        let mut total = 0.0;
        row.for_each(|_, mass| total += mass);
        row.for_each(|column, mass| {
            let root = ((mass / total) as f32).sqrt();
            let bits = scrambled((seed << 34) + (column as u64) * 4 + part as u64);
            for bits in [bits as u32, (bits >> 32) as u32] {
                point[bits as usize % SKETCH] += f32::from_bits(root.to_bits() | (bits & 1 << 31));
            }
        });
    }
    point
}

fn scrambled(key: u64) -> u64 {
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let fold = |x: u64| x.wrapping_mul(GOLDEN) ^ (x.wrapping_mul(GOLDEN) >> 32);
    fold(fold(key))
}

/// Each point, with the [`PARTNERS`] others whose estimated cost is least.
fn nearest(job: &Job, points: &[f32], weights: &[f64]) -> Result<Vec<(usize, usize)>> {
    let n = weights.len();
    let all = View::from_row_major_slice(points, n, SKETCH);
    let norms: Vec<f32> = points.chunks(SKETCH).map(|p| p.iter().map(|x| x * x).sum()).collect();
    let lightness: Vec<f64> = weights.iter().map(|weight| 1.0 / weight.max(1e-200)).collect();
    let pieces = job.map((0..n).step_by(ROWS_A_PIECE), |first| {
        let rows = ROWS_A_PIECE.min(n - first);
        let mut products = vec![0.0f32; rows * n];
        let target = ViewMut::from_row_major_slice_mut(&mut products, rows, n);
        multiply(target, all.subrows(first, rows), all.transpose());
        let mut pairs = Vec::new();
        for (a, products) in (first..).zip(products.chunks(n)) {
            let partners = cheapest(a, products, &norms, &lightness);
            pairs.extend(partners.into_iter().filter(|&b| b != a).map(|b| (a, b)));
        }
        Ok(pairs)
    })?;
    Ok(pieces.concat())
}

/// The partners of point `a`, given its `products` with all points; itself if there are too few.
fn cheapest(a: usize, products: &[f32], norms: &[f32], lightness: &[f64]) -> [usize; PARTNERS] {
    let mut best = [(f64::INFINITY, a); PARTNERS];
    let runs = |all: Range<usize>| all.clone().step_by(RUN).map(move |b| b..all.end.min(b + RUN));
    let (norm, light) = (norms[a], lightness[a]);
    // Starting after `a` spreads ties, which would else all go to the first few points.
    for run in runs(a + 1..norms.len()).chain(runs(0..a)) {
        let squares = norms[run.clone()].iter().zip(&products[run.clone()]);
        let distances =
            squares.map(|(other, product)| f64::from((norm + other - 2.0 * product).max(0.0)));
        let costs = distances.zip(lightness[run.clone()].iter().map(|other| light + other));
        // A test without an early exit runs in lanes, and most runs fail it.
        let worst = best[PARTNERS - 1].0;
        let joins = |any, (distance, divisor): (f64, f64)| any | (distance < worst * divisor);
        if vectorized(
            #[inline(always)]
            || costs.clone().fold(false, joins),
        ) {
            for (b, (distance, divisor)) in run.zip(costs) {
                if distance < best[PARTNERS - 1].0 * divisor {
                    best[PARTNERS - 1] = (distance / divisor, b);
                    best.sort_by(|x, y| x.0.total_cmp(&y.0));
                }
            }
        }
    }
    best.map(|(_, b)| b)
}
